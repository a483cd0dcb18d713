use anyhow::{Result, ensure};

use super::context::{Context, Exit, example};
use super::show::{no_such_note, note_name};
use whydex_core::engine;
use whydex_sources::platform;

/// Open a note in $VISUAL or $EDITOR
#[derive(clap::Args)]
#[command(after_help = example("whydex edit queue-choice"))]
pub struct EditArgs {
    /// The id or the name printed with a hit, or a path with or without a line
    note: String,
}

impl EditArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        // An editor is given the file as it is, secrets and all.
        cx.viewer.ensure_owner("`edit`")?;
        let name = note_name(&self.note)?;
        let request = engine::Show {
            note: name.clone(),
            raw: false,
        };
        let Some(shown) = cx.ask(request)? else {
            return Ok(cx.found(false, &no_such_note(&self.note)));
        };
        ensure!(
            shown.note.source.has_files(),
            "{} is a {}, which cannot be edited; `whydex show` prints it",
            self.note,
            match shown.note.turn {
                Some(_) => "turn of a conversation",
                None => shown.note.noun(),
            }
        );
        shown.note.ensure_is_here()?;
        let line = match name.rsplit_once(':') {
            Some((path, line)) if std::path::Path::new(path).is_absolute() => line.parse().ok(),
            _ => None,
        };
        platform::edit_file(&shown.note.path, line)?;
        Ok(Exit::Done)
    }
}
