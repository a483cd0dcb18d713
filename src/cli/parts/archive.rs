//! The archive of conversations, as a part.

use anyhow::{Result, bail};

use super::part::{Check, Part, State};
use crate::cli::archive::{WHAT_IS_KEPT, describe, start_capturing, stop_capturing};
use crate::cli::context::Context;
use whydex_sources::archive::ArchiveError;
use whydex_text::counted;

pub struct Archive;

impl Part for Archive {
    fn name(&self) -> &'static str {
        "archive"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        match is_on_and_whole(cx) {
            Ok(true) => {}
            Ok(false) => {
                let off = Check::new(State::Off, "New conversations are not archived.");
                return Ok(off.mended_by_setup(self));
            }
            // The error says what can be done, and nothing may be done unasked.
            Err(error) => return Ok(problem(&error.to_string())),
        }
        let status = match cx.refresh() {
            Ok(fresh) => cx.client.engine().archive_status(&fresh, &cx.access(&fresh.catalog.layout)),
            // This is no error of the check, so that a bad config cannot keep the archive on.
            Err(error) => return Ok(problem(&format!("{error:#}"))),
        };
        Ok(match &status.problem {
            Some(why) => problem(why),
            None => Check::new(
                State::Ok,
                format!("It is {}.", describe(&status, &cx.console)),
            ),
        })
    }

    fn offer(&self, _: &Context) -> String {
        "Keep conversations, so that they can be searched after their transcripts expire".into()
    }

    fn explanation(&self) -> Option<&'static str> {
        Some(WHAT_IS_KEPT)
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        // What would fail, such as a bad config, does so before anything is turned on.
        cx.refresh()?;
        let fresh = start_capturing(cx, false)?;
        let status = cx.client.engine().archive_status(&fresh, &cx.access(&fresh.catalog.layout));
        if let Some(problem) = status.problem {
            bail!(problem);
        }
        Ok(format!(
            "Turned the archive on. It holds {}.",
            counted(status.turns, "turn")
        ))
    }

    fn offer_removal(&self) -> String {
        "Stop archiving conversations".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        stop_capturing(cx)?;
        Ok("Turned the archive off. Its turns stay until `whydex archive forget`.".into())
    }
}

/// It reads all of the archive, so that damage is known while a backup may still have the turns.
fn is_on_and_whole(cx: &Context) -> Result<bool, ArchiveError> {
    let Some(archive) = whydex_sources::archive::Archive::open(&cx.client.setup)? else {
        return Ok(false);
    };
    archive.verify()?;
    archive.is_capturing()
}

fn problem(why: &str) -> Check {
    Check::new(State::Problem, format!("It is not working: {why}."))
        .mended_by("Mend that, and run `whydex doctor` again.")
}
