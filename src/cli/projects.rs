use anyhow::Result;

use super::{Context, Exit, Format, example};
use crate::engine;
use crate::inventory::ProjectInfo;
use crate::sources::memory_forced;
use crate::text::day;

/// List projects: their paths, their notes, and how full each MEMORY.md is
#[derive(clap::Args)]
#[command(after_help = example("whydex projects"))]
pub struct Projects {
    #[command(flatten)]
    format: Format,
}

impl Projects {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let projects = cx.ask(engine::Projects {
            memory_forced: memory_forced(),
        })?;
        let row = |project: &ProjectInfo| {
            let mut types: Vec<_> = project
                .types
                .iter()
                .map(|(kind, &count)| (count, kind.as_str()))
                .collect();
            types.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
            types.extend(
                (project.instruction_files > 0)
                    .then_some((project.instruction_files, "instructions")),
            );
            let path = match (&project.project_path, project.resolution.as_deref()) {
                (Some(path), Some("missing")) => format!("{} (missing)", cx.console.path(path)),
                (Some(path), _) => cx.console.path(path),
                (None, resolution) => resolution.unwrap_or("-").to_owned(),
            };
            vec![
                project.project.clone(),
                project.notes.to_string(),
                project.modified.map_or_else(|| "-".into(), day),
                project
                    .load_share
                    .map_or_else(|| "-".into(), |share| format!("{:.0}%", share * 100.0)),
                format!(
                    "{}{}",
                    if project.memory_enabled { "on" } else { "off" },
                    if project.private { ", private" } else { "" }
                ),
                path,
                types
                    .iter()
                    .map(|(count, kind)| format!("{count} {kind}"))
                    .collect::<Vec<_>>()
                    .join(", "),
            ]
        };
        let rows: Vec<_> = projects.iter().map(row).collect();
        if self.format.json {
            cx.console.json_lines(&projects)?;
        } else if !rows.is_empty() {
            cx.console.table(
                &[
                    "PROJECT", "NOTES", "CHANGED", "LOAD", "MEMORY", "PATH", "TYPES",
                ],
                &[1, 3],
                rows.into_iter(),
            );
        }
        Ok(Exit::found(!projects.is_empty()))
    }
}
