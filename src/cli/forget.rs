use anyhow::Result;

use super::consent::{Consent, named_notes};
use super::context::{Context, Exit, Format, example};
use whydex_core::tidy;

/// Remove notes, and their entries in MEMORY.md
#[derive(clap::Args)]
#[command(after_help = example("whydex forget 3fa9c1d207 --dry-run"))]
pub struct ForgetArgs {
    /// Paths, or the ids printed with hits
    #[arg(required = true, value_name = "NOTE")]
    notes: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

impl ForgetArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let (catalog, names) = named_notes(cx, &self.notes)?;
        let plan = tidy::forget(&catalog, &names)?;
        self.consent.carry_out(cx, &plan, self.format.json)
    }
}
