//! The plan for `audit --fix`: any number of repairs as one diff and one undo.

mod listing;
mod moving;
mod rewriting;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::draft::Draft;
use super::plan::Plan;
use crate::audit::{Entry, Finding, Repair};
use rewriting::Rewrite;
use whydex_text::counted;

/// Mends those of `findings` that have a repair. The plan is empty if none can be made.
pub fn fix(findings: &[Finding]) -> Result<Plan> {
    let mut rewrites = BTreeMap::<&Path, Rewrite>::new();
    let mut entries = BTreeMap::<&Path, Vec<&Entry>>::new();
    let mut moves = Vec::new();
    for finding in findings {
        let file = finding.path.as_path();
        match &finding.repair {
            Some(Repair::Cut { spans, of }) => rewrites.entry(file).or_default().cut(spans, *of),
            Some(Repair::Redact { span, of }) => {
                rewrites.entry(file).or_default().redact(span, *of)
            }
            Some(Repair::Quote) => rewrites.entry(file).or_default().quote(finding.line),
            Some(Repair::List { index, entry }) => entries.entry(index).or_default().push(entry),
            Some(Repair::Move { from, to }) => moves.push((from, to)),
            None => {}
        }
    }
    // Dead entries go first, to make room for new ones, and a folder moves once it is mended.
    let mut draft = Draft::default();
    let mut fixed = 0;
    for (path, rewrite) in rewrites {
        fixed += rewrite.add_to(&mut draft, path)?;
    }
    for (index, entries) in entries {
        fixed += listing::add_entries(&mut draft, index, &entries)?;
    }
    for (from, to) in moves {
        fixed += usize::from(moving::move_folder(&mut draft, from, to)?);
    }
    Ok(draft.into_plan(format!("fix {}", counted(fixed, "finding"))))
}
