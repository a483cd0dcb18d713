use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::console::{BOLD, DIM, PATH};
use super::context::{Context, Exit, Format, example};
use whydex_core::audit::Severity;
use whydex_core::catalog::Filter;
use whydex_core::engine;
use whydex_core::tidy::{keep_finding, keep_group};
use whydex_sources::memory_forced;
use whydex_sources::store::kept::{FINDING_PREFIX, GROUP_PREFIX, Kept, KeptItem};
use whydex_text::{counted, day};

/// Leave a group of duplicates or a finding as it is, and stop reporting it
///
/// It is reported again when its text changes. `dupes --all` and `audit --all` still show it.
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex keep g-5d41402abc f-7c211433f0\nwhydex keep --list\nwhydex keep --remove g-5d41402abc"
))]
pub struct KeepArgs {
    /// The keys that `dupes` and `audit` print
    #[arg(required_unless_present = "list", value_name = "KEY")]
    keys: Vec<String>,
    /// Show what is kept
    #[arg(long, conflicts_with_all = ["keys", "remove"])]
    list: bool,
    /// Report these again
    #[arg(long)]
    remove: bool,
    /// Do not ask. This command never does, since it changes no note
    #[arg(long, short)]
    yes: bool,
    /// Show what would be kept or removed, and record nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

impl KeepArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let data_dir = cx.client.setup.data_dir.clone();
        let kept = Kept::load(&data_dir);
        if let Some(warning) = &kept.warning {
            cx.console.warn(warning);
        }
        let are_visible = cx.visible_paths()?;
        let is_visible =
            |it: &KeptItem| are_visible(&Vec::from_iter(it.paths.iter().map(AsRef::as_ref)));
        if self.list {
            let mut records: Vec<KeptItem> = kept.records().cloned().collect();
            records.retain(is_visible);
            records.sort_by_key(|record| std::cmp::Reverse(record.time));
            self.print(cx, &records, None)?;
            return Ok(cx.found(!records.is_empty(), "Nothing is kept."));
        }

        let keys: Vec<String> = self
            .keys
            .iter()
            .map(|key| key.trim().to_lowercase())
            .collect();
        let reported = reported(cx, &kept, &keys)?;
        let mut records = if self.remove {
            to_remove(&kept, &reported, &keys)?
        } else {
            to_keep(&kept, &reported, &keys)?
        };
        records.retain(is_visible);
        records.sort_by(|a, b| a.key.cmp(&b.key));
        records.dedup_by(|a, b| a.key == b.key);
        if !self.dry_run {
            let warning = if self.remove {
                let keys: Vec<String> = records.iter().map(|record| record.key.clone()).collect();
                Kept::update(&data_dir, &[], &keys)?
            } else {
                Kept::update(&data_dir, &records, &[])?
            };
            if let Some(warning) = warning {
                cx.console.warn(&warning);
            }
        }
        self.print(cx, &records, Some(!self.dry_run))?;
        if !self.format.json {
            cx.console.line(self.conclusion(records.len()));
        }
        Ok(Exit::Done)
    }

    fn conclusion(&self, count: usize) -> String {
        let keys = counted(count, "key");
        if self.dry_run {
            "Nothing was changed.".to_owned()
        } else if self.remove {
            format!("Removed {keys}.")
        } else {
            format!("Kept {keys} until the text changes. `whydex keep --remove KEY` takes it back.")
        }
    }

    fn print(&self, cx: &mut Context, records: &[KeptItem], applied: Option<bool>) -> Result<()> {
        let console = &mut cx.console;
        if self.format.json {
            return console.json_lines(records.iter().map(|record| {
                let mut row = json!({
                    "key": record.key,
                    "time": record.time,
                    "summary": record.summary,
                    "paths": record.paths,
                });
                if let Some(applied) = applied {
                    row["applied"] = applied.into();
                }
                row
            }));
        }
        for record in records {
            console.line(format!(
                "{}  {}  {}",
                console.paint(BOLD, &record.key),
                console.plain(&record.summary),
                console.paint(DIM, day(record.time))
            ));
            for path in &record.paths {
                console.line(format!("  {}", console.paint(PATH, console.path(path))));
            }
        }
        Ok(())
    }
}

fn to_keep(kept: &Kept, reported: &[KeptItem], keys: &[String]) -> Result<Vec<KeptItem>> {
    let find = |key: &String| {
        let record = kept
            .get(key)
            .or(reported.iter().find(|record| record.key == *key));
        record.cloned().with_context(|| {
            format!(
                "no group or finding has the key {key}, so nothing was kept; \
                 a key changes with its text, and `whydex dupes` and `whydex audit` print them"
            )
        })
    };
    keys.iter().map(find).collect()
}

fn to_remove(kept: &Kept, reported: &[KeptItem], keys: &[String]) -> Result<Vec<KeptItem>> {
    let mut records = Vec::new();
    for key in keys {
        // A group may be quiet because it is a part of one that was kept under another key.
        let group = reported.iter().find(|record| record.key == *key);
        let members = group.map_or(&[][..], |group| &group.members);
        let is_meant = |record: &&KeptItem| {
            let shared = members
                .iter()
                .filter(|member| record.members.contains(member));
            record.key == *key || shared.count() > 1
        };
        let meant: Vec<KeptItem> = kept.records().filter(is_meant).cloned().collect();
        ensure!(
            !meant.is_empty(),
            "{key} is not kept, so nothing was changed; `whydex keep --list` shows what is"
        );
        records.extend(meant);
    }
    Ok(records)
}

/// Looks up the keys that are not kept yet among the groups and findings that are reported now.
fn reported(cx: &mut Context, kept: &Kept, keys: &[String]) -> Result<Vec<KeptItem>> {
    let now = cx.client.setup.clock.now();
    let unknown = |prefix: &str| -> Vec<String> {
        let is_unknown = |key: &&String| key.starts_with(prefix) && !kept.has(key);
        keys.iter().filter(is_unknown).cloned().collect()
    };
    let mut records = Vec::new();
    let group_keys = unknown(GROUP_PREFIX);
    if !group_keys.is_empty() {
        let groups = cx.ask(engine::GroupsWithKeys { keys: group_keys })?;
        records.extend(groups.iter().map(|group| keep_group(group, now)));
    }
    let finding_keys = unknown(FINDING_PREFIX);
    if !finding_keys.is_empty() {
        let mut findings = cx.ask(engine::Audit {
            filter: Filter::default(),
            checks: Vec::new(),
            severity: Severity::Info,
            memory_forced: memory_forced(),
            all: true,
        })?;
        findings.retain(|finding| finding_keys.contains(&finding.key));
        records.extend(findings.iter().map(|finding| keep_finding(finding, now)));
    }
    Ok(records)
}
