use anyhow::Result;

use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use crate::catalog::NoteInfo;
use crate::engine;
use crate::text::day;

/// List notes, by project and path
#[derive(clap::Args)]
#[command(after_help = example("whydex list --project . --type feedback\nwhydex list --until 6m"))]
pub struct List {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let notes = cx.ask(engine::List {
            filter: self.filters.into(),
        })?;
        let has_room_for_paths = cx.console.width.is_none();
        let row = |note: &NoteInfo| {
            let kind = match &note.kind {
                Some(kind) => kind.as_str(),
                None if note.source.counts_as_note() => "-",
                None => note.source.name(),
            };
            let mut cells = vec![
                note.id.clone(),
                day(note.modified),
                note.project.clone(),
                kind.to_owned(),
                note.name.clone(),
            ];
            if has_room_for_paths {
                cells.push(note.path.display().to_string());
            }
            cells
        };
        if self.format.json {
            cx.console.json_lines(&notes)?;
        } else if !notes.is_empty() {
            cx.console.table(
                &["ID", "DATE", "PROJECT", "TYPE", "NAME"],
                &[],
                notes.iter().map(row),
            );
        }
        Ok(cx.found(!notes.is_empty(), "No note matches."))
    }
}
