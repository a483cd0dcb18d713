use anyhow::{Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use super::consent::Consent;
use super::console::{BOLD, Console};
use super::context::{Context, Exit, Format, example};
use super::diffs::print_diffs;
use super::parts::{PartState, SetupPart, all_parts};
use whydex_core::tidy::FileDiff;

/// Offer to install whydex in each agent, and offer the archive, the models, a judge and the daemon
///
/// It asks about each part that is off or needs mending, so run it again after an upgrade.
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex setup\nwhydex setup --yes claude-code daemon\nwhydex setup --remove"
))]
pub struct SetupArgs {
    /// Only these parts
    #[arg(value_name = "PART", value_parser = PossibleValuesParser::new(all_parts().map(SetupPart::name)))]
    parts: Vec<String>,
    /// Turn the parts off. Notes, archived conversations and models are kept
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum SetupOutcome {
    Changed,
    Unchanged,
    /// Its client is not installed.
    Skipped,
    Planned,
    Declined,
    Failed,
}

#[derive(Serialize)]
struct PartOutcome {
    part: &'static str,
    outcome: SetupOutcome,
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<FileDiff>,
}

impl SetupArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        ensure!(
            cx.client.setup.roots.is_empty(),
            "the plugin cannot be given --root; add the folder to [roots] in {}",
            cx.client.setup.config_in_use().display()
        );
        self.consent.ensure_can_be_given()?;
        let mut outcomes = Vec::new();
        for part in all_parts() {
            if !self.parts.is_empty() && !self.names(part) {
                continue;
            }
            // The parts do not depend on each other, so one that fails stops no other.
            let mut files = Vec::new();
            let (outcome, message) = self
                .offer(part, cx, &mut files)
                .unwrap_or_else(|error| (SetupOutcome::Failed, format!("{error:#}")));
            if outcome == SetupOutcome::Skipped && !part.is_listed_when_unavailable() {
                continue;
            }
            outcomes.push(outcome);
            let row = PartOutcome {
                part: part.name(),
                outcome,
                message,
                files,
            };
            self.print(&row, &mut cx.console)?;
        }
        if self.consent.dry_run && !self.format.json {
            cx.console.line("Nothing was changed.");
        }
        if outcomes.contains(&SetupOutcome::Failed) {
            return Ok(Exit::Failure);
        }
        Ok(Exit::found(
            outcomes.contains(&SetupOutcome::Changed)
                || !outcomes.contains(&SetupOutcome::Declined),
        ))
    }

    fn names(&self, part: &dyn SetupPart) -> bool {
        self.parts.iter().any(|name| name == part.name())
    }

    /// `files` is given the changes that were shown.
    fn offer(
        &self,
        part: &dyn SetupPart,
        cx: &mut Context,
        files: &mut Vec<FileDiff>,
    ) -> Result<(SetupOutcome, String)> {
        let check = part.check(cx)?;
        if check.state == PartState::Unavailable {
            if self.names(part) {
                bail!(check.message);
            }
            return Ok((SetupOutcome::Skipped, check.message));
        }
        let has_work = if self.remove {
            check.state != PartState::Off || part.has_leftovers(cx)
        } else {
            let is_unasked = self.consent.yes && !self.names(part);
            check.needs_setup && !(is_unasked && part.needs_own_consent())
        };
        if !has_work {
            let message = match check.fix {
                Some(fix) if !self.remove => format!("{} {fix}", check.message),
                _ => check.message,
            };
            return Ok((SetupOutcome::Unchanged, message));
        }

        if let Some(explanation) = part.explanation()
            && !self.remove
            && !self.format.json
        {
            let label = label(part.name(), &cx.console);
            cx.console.wrapped(&label, explanation);
        }
        *files = part.diffs(cx, self.remove)?;
        if !self.format.json {
            print_diffs(&mut cx.console, files);
        }
        let offer = match check.state {
            _ if self.remove => part.offer_removal(),
            PartState::Off => part.offer(cx),
            _ => format!("{} {}", check.message, part.offer(cx)),
        };
        if self.consent.dry_run {
            Ok((SetupOutcome::Planned, format!("{offer}.")))
        } else if !self.consent.agrees(cx, &format!("{offer}?"))? {
            Ok((SetupOutcome::Declined, "Left as it is.".into()))
        } else if self.remove {
            Ok((SetupOutcome::Changed, part.turn_off(cx)?))
        } else {
            Ok((SetupOutcome::Changed, part.turn_on(cx)?))
        }
    }

    fn print(&self, row: &PartOutcome, console: &mut Console) -> Result<()> {
        if row.outcome == SetupOutcome::Failed {
            console.error(&format!("{}: {}", row.part, row.message));
        }
        if self.format.json {
            console.json_lines([row])?;
        } else if row.outcome != SetupOutcome::Failed {
            console.wrapped(&label(row.part, console), &console.plain(&row.message));
        }
        console.flush()
    }
}

fn label(part: &str, console: &Console) -> String {
    console.paint(BOLD, format!("{part:13}"))
}
