use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::consent::{Consent, named_notes};
use super::context::{Context, Exit, Format, example};
use super::remote::sync_at_once;
use whydex_core::catalog::Catalog;
use whydex_core::tidy;
use whydex_sources::remote::Remote;
use whydex_text::counted;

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
        let remembered = remembered_among(cx, &catalog, &names)?;
        let exit = if remembered.is_empty() {
            let plan = tidy::forget(&catalog, &names)?;
            tell_of_other_machines(cx);
            self.consent.carry_out(cx, &plan, self.format.json)?
        } else {
            tell_of_other_machines(cx);
            self.forget_remembered(cx, &remembered)?
        };
        if exit == Exit::Done && !self.consent.dry_run {
            reach_other_machines(cx);
        }
        Ok(exit)
    }

    fn forget_remembered(&self, cx: &mut Context, paths: &[PathBuf]) -> Result<Exit> {
        let summary = format!("forget {}", counted(paths.len(), "remembered note"));
        for path in paths.iter().filter(|_| !self.format.json) {
            cx.console.line(cx.console.plain(cx.console.path(path)));
        }
        let question = format!("Go ahead and {summary}? `undo` cannot take that back.");
        let agreed = self.consent.agrees(cx, &question)?;
        if agreed {
            cx.client.engine().forget_remembered(paths)?;
        }
        match (self.format.json, agreed) {
            (true, _) => cx.console.json_lines([json!({
                "id": null, "summary": summary, "applied": agreed, "files": [], "remarks": [], "left": [],
            })])?,
            (_, true) => cx.console.line("Done."),
            (_, false) => cx.console.line("Nothing was changed."),
        }
        Ok(Exit::found(agreed || self.consent.dry_run))
    }
}

/// The files of the named notes, if those were written on the server and so are no machine's own.
fn remembered_among(cx: &Context, catalog: &Catalog, names: &[String]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for name in names {
        let doc = catalog.find(name, |_| true)?;
        let mirrored = doc.filter(|&doc| catalog.is_mirrored(doc));
        paths.extend(mirrored.map(|doc| catalog.path(doc)).transpose()?);
    }
    if paths.is_empty() {
        return Ok(paths);
    }
    let remembered = cx.client.engine().remembered_among(&paths)?;
    ensure!(
        remembered.is_empty()
            || paths.len() == names.len() && paths.iter().all(|it| remembered.contains(it)),
        "notes that were written on the server have no undo, so forget them apart from others"
    );
    Ok(remembered)
}

pub(super) fn tell_of_other_machines(cx: &Context) {
    if let Ok(Some(Remote { url, .. })) = Remote::load(&cx.client.setup) {
        cx.console.remark(&format!(
            "This reaches {url}, your colleagues there, and every machine that syncs with it."
        ));
    }
}

pub(super) fn reach_other_machines(cx: &mut Context) {
    let at_stake =
        "it is forgotten only here until `whydex sync` succeeds, and the server still has it";
    sync_at_once(cx, at_stake);
}
