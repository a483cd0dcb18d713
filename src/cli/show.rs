use std::path::Path;

use anyhow::Result;

use super::console::DIM;
use super::context::{Context, Exit, Format, example};
use crate::agent::quote;
use whydex_core::engine;
use whydex_text::printable;

/// Print one note or one archived turn, with secrets masked
#[derive(clap::Args)]
#[command(after_help = example("whydex show 3fa9c1d207"))]
pub struct ShowArgs {
    /// The id or the name printed with a hit, or a path
    note: String,
    /// Print a note as it is, secrets and all
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    format: Format,
}

/// A path as an absolute one, and an id or a name as it is. A name may have a slash in it, so a
/// relative path counts as one only if the file is there.
pub fn note_name(typed: &str) -> Result<String> {
    let without_line = typed.rsplit_once(':').map_or(typed, |(path, _)| path);
    let is_file = [typed, without_line]
        .iter()
        .any(|path| Path::new(path).is_file());
    let is_id = typed.chars().all(|c| c.is_ascii_hexdigit());
    Ok(if is_file && !is_id {
        std::path::absolute(typed)?.display().to_string()
    } else {
        typed.to_owned()
    })
}

pub fn no_such_note(typed: &str) -> String {
    format!("{typed} is not the id, name or path of an indexed note.")
}

impl ShowArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let shown = cx.ask(engine::Show {
            note: note_name(&self.note)?,
            raw: self.raw,
        })?;
        let (console, is_agent) = (&mut cx.console, cx.viewer.is_agent());
        match &shown {
            Some(shown) if self.format.json => console.json_lines([shown])?,
            // An answer could imitate the heading of a prompt.
            Some(shown) if is_agent && shown.exchange.is_some() => {
                console.line(quote::whole(shown).trim_end());
            }
            Some(shown) => {
                if console.width.is_some() {
                    console.line(format!(
                        "{}\n{}\n",
                        console.heading(&shown.note),
                        console.whereabouts(&shown.note)
                    ));
                }
                console.line(printable(
                    shown.text.strip_suffix('\n').unwrap_or(&shown.text),
                ));
                if console.width.is_some()
                    && let Some(exchange) = &shown.exchange
                {
                    for (side, id) in [("Before", &exchange.previous), ("After", &exchange.next)] {
                        if let Some(id) = id {
                            console
                                .line(console.paint(DIM, format!("{side} it: whydex show {id}")));
                        }
                    }
                }
            }
            None => {}
        }
        Ok(cx.found(shown.is_some(), &no_such_note(&self.note)))
    }
}
