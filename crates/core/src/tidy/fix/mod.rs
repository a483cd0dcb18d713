//! The plan for `audit --fix`: any number of repairs as one diff and one undo.

mod listing;
mod moving;
mod overflow;
mod rewriting;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::draft::Draft;
use super::plan::Plan;
use crate::audit::{Finding, NewEntry, Repair};
use whydex_text::counted;

/// Mends those of `findings` that have a repair. The plan is empty if none can be made.
pub fn fix(findings: &[Finding]) -> Result<Plan> {
    let mut rewrites = BTreeMap::<&Path, Vec<&Finding>>::new();
    let mut entries = BTreeMap::<&Path, Vec<&NewEntry>>::new();
    let (mut overlong, mut moves) = (Vec::new(), Vec::new());
    for finding in findings {
        match &finding.repair {
            Some(Repair::Cut(_) | Repair::Redact(_) | Repair::Quote) => {
                rewrites.entry(&finding.path).or_default().push(finding);
            }
            Some(Repair::List { index, entry }) => entries.entry(index).or_default().push(entry),
            Some(Repair::Shorten) => overlong.push(&finding.path),
            Some(Repair::Move { from, to }) => moves.push((from, to)),
            None => {}
        }
    }
    // Room is made for new entries before they are added, and a folder moves once it is mended.
    let mut draft = Draft::default();
    let mut fixed = 0;
    for (path, findings) in rewrites {
        fixed += rewriting::rewrite(&mut draft, path, &findings)?;
    }
    for index in overlong {
        fixed += usize::from(overflow::move_excess(&mut draft, index)?);
    }
    for (index, entries) in entries {
        fixed += listing::add_entries(&mut draft, index, &entries)?;
    }
    for (from, to) in moves {
        fixed += usize::from(moving::move_folder(&mut draft, from, to)?);
    }
    Ok(draft.into_plan(format!("fix {}", counted(fixed, "finding"))))
}
