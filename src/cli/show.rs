use anyhow::Result;

use super::context::{Context, Exit, Format, example};
use crate::catalog::Filter;
use crate::engine;
use crate::text::printable;

/// Print one note as it is, secrets and all
#[derive(clap::Args)]
#[command(after_help = example("whydex show 3fa9c1d207"))]
pub struct Show {
    /// A path, or the id printed with a hit
    note: String,
    #[command(flatten)]
    format: Format,
}

/// An id as it is, and a path as an absolute one.
pub fn note_name(typed: &str) -> Result<String> {
    let is_id = typed.chars().all(|c| c.is_ascii_hexdigit());
    Ok(if is_id {
        typed.to_owned()
    } else {
        std::path::absolute(typed)?.display().to_string()
    })
}

impl Show {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let shown = cx.ask(engine::Show {
            note: note_name(&self.note)?,
            filter: Filter::default(),
        })?;
        let console = &mut cx.console;
        match &shown {
            Some(shown) if self.format.json => console.json_lines([shown])?,
            Some(shown) => {
                if console.width.is_some() {
                    console.line(format!(
                        "{}\n{}\n",
                        console.heading(&shown.note),
                        console.location(&shown.note.path, 1)
                    ));
                }
                console.line(printable(
                    shown.text.strip_suffix('\n').unwrap_or(&shown.text),
                ));
            }
            None => {}
        }
        Ok(cx.found(
            shown.is_some(),
            &format!("{} is not the id or path of an indexed note.", self.note),
        ))
    }
}
