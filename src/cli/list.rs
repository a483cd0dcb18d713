use anyhow::Result;
use bytesize::ByteSize;

use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use whydex_core::engine;
use whydex_core::inventory::{Listed, Order};
use whydex_text::day;

/// List notes by project and path, and then archived turns
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex list --since 1w --sort date --source memory\nwhydex list --project . --type feedback\nwhydex list --sort size --limit 10"
))]
pub struct ListArgs {
    /// Sort by this
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<Order>,
    /// Show at most this many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl ListArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let rows = cx.ask(engine::List {
            filter: self.filters.into(),
            order: self.sort,
            limit: self.limit.map(|limit| limit as usize),
        })?;
        let is_piped = cx.console.width.is_none();
        let shows_size = !is_piped && self.sort == Some(Order::Size);
        let cells = |Listed { note, bytes }: &Listed| {
            let kind = match note.kind.as_ref().or(note.status.as_ref()) {
                Some(kind) => kind.as_str(),
                None if note.source.is_memory_note() => "-",
                None => note.source.name(),
            };
            let mut cells = vec![
                note.id.clone(),
                day(note.time()),
                note.project.clone(),
                kind.to_owned(),
                note.name.clone(),
            ];
            cells.extend(is_piped.then(|| note.path.display().to_string()));
            cells.extend(shows_size.then(|| ByteSize(*bytes as u64).display().si().to_string()));
            cells.push(note.description.clone().unwrap_or_default());
            cells
        };
        if self.format.json {
            cx.console.json_lines(&rows)?;
        } else if !rows.is_empty() {
            let mut headings = vec!["ID", "DATE", "PROJECT", "TYPE", "NAME"];
            headings.extend(shows_size.then_some("SIZE"));
            headings.push("DESCRIPTION");
            cx.console.table(&headings, &[], rows.iter().map(cells));
        }
        Ok(cx.found(!rows.is_empty(), "No note matches."))
    }
}
