//! `merge` and `promote`, which take the same arguments.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::consent::{Consent, named_notes};
use super::context::{Context, Exit, Format, example};
use whydex_core::catalog::Catalog;
use whydex_core::dupes::Verdicts;
use whydex_core::tidy::{self, Plan, Wording};
use whydex_sources::platform;

/// Far more than any rule, and well within what a note may be.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Make one note of several, and mend the entries and links that lead to them
///
/// The result takes the first note's place. It has the opening that the notes share, and then
/// the rest of each under its own heading.
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex merge 3fa9c1d207 81be02c4aa\nwhydex merge 3fa9c1d207 81be02c4aa --name deploys --edit"
))]
pub struct MergeArgs {
    #[command(flatten)]
    arguments: Arguments,
}

/// Turn notes into one rule that every project loads
///
/// The rule goes to rules/ in the Claude Code folder, and the notes to whydex's data folder, where
/// `why` still finds them. It is the judge's draft if `tidy` has made one, and else all that the
/// notes say.
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex promote 3fa9c1d207 81be02c4aa\nwhydex promote 3fa9c1d207 --name ask-first --edit"
))]
pub struct PromoteArgs {
    #[command(flatten)]
    arguments: Arguments,
}

#[derive(clap::Args)]
struct Arguments {
    /// Paths, or the ids printed with hits
    #[arg(required = true, value_name = "NOTE")]
    notes: Vec<String>,
    /// The name of the result, in place of the first note's
    #[arg(long)]
    name: Option<String>,
    /// Take the text of the result from this file, or from stdin if it is -
    #[arg(long, value_name = "FILE", conflicts_with = "edit")]
    text: Option<PathBuf>,
    /// Open the text of the result in $EDITOR first
    #[arg(long)]
    edit: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

impl MergeArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        self.arguments.run(cx, tidy::merge)
    }
}

impl PromoteArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        self.arguments.run(cx, tidy::promote)
    }
}

impl Arguments {
    fn run(
        self,
        cx: &mut Context,
        plan: fn(&Catalog, &[String], Wording<'_>) -> Result<Plan>,
    ) -> Result<Exit> {
        let supplied = self.text.as_deref().map(read_text).transpose()?;
        if self.edit {
            // The user must not learn only after editing that the work cannot be saved.
            self.consent.ensure_can_be_given()?;
        }
        let revise = |drafted: &[u8]| match &supplied {
            Some(text) => Ok(text.clone()),
            None => platform::edit_text(drafted),
        };
        let wording = Wording {
            name: self.name.as_deref(),
            revise: (self.edit || supplied.is_some()).then_some(&revise),
            verdicts: &Verdicts::load(&cx.client.setup.cache_dir),
        };
        let (catalog, names) = named_notes(cx, &self.notes)?;
        let plan = plan(&catalog, &names, wording)?;
        self.consent.carry_out(cx, &plan, self.format.json)
    }
}

/// The file may be a pipe, as in `--text <(command)`.
fn read_text(path: &Path) -> Result<Vec<u8>> {
    let failed = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(failed)?)
    };
    let mut bytes = Vec::new();
    let read = source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes);
    ensure!(
        read.with_context(failed)? as u64 <= MAX_TEXT_BYTES,
        "{} is larger than the limit of {} MB",
        path.display(),
        MAX_TEXT_BYTES >> 20
    );
    Ok(bytes)
}
