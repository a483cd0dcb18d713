use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use whydex_core::engine;
use whydex_core::search::{Hit, Query};
use whydex_text::note::Source;
use whydex_text::one_line;

/// Find notes and archived turns by words, best first
///
/// Words need not all match. "A phrase" in double quotes must, exactly. type:T, project:P, agent:A
/// and source:S work as the flags do. A word that starts with a dash goes after `--`.
#[derive(clap::Args)]
#[command(after_help = example("whydex search why did we drop kafka\nwhydex search '\"skip locked\"' type:project\nwhydex search -- --frozen-lockfile"))]
pub struct SearchArgs {
    /// What to look for
    #[arg(required = true)]
    words: Vec<String>,
    /// Show at most this many notes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Leave out notes that hold this word
    #[arg(long, value_name = "WORD")]
    not: Vec<String>,
    /// Print only the notes' paths
    #[arg(long, conflicts_with_all = ["json", "explain"])]
    paths: bool,
    /// Print each hit on one line, as path:line:column:text, for editors and fzf
    #[arg(long, conflicts_with_all = ["json", "explain", "paths"])]
    vimgrep: bool,
    /// Show where each score came from
    #[arg(long)]
    explain: bool,
    /// Rank by words alone, even if search by meaning is on
    #[arg(long)]
    no_semantic: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl SearchArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let text = self.words.join(" ");
        ensure!(
            !text.trim().is_empty(),
            "the query is empty; `whydex list` shows every note"
        );
        let query = Query {
            excluded: self.not,
            words_only: self.no_semantic,
            ..Query::parse(&text, self.filters.into())?
        };
        let asks_for_turns = query.filter.sources.contains(&Source::Conversation);
        let mut results = cx.ask(engine::Search {
            query,
            limit: self.limit as usize,
            explain: self.explain,
        })?;
        cx.console.say_guesses(&results);
        let mut otherwise = format!("{} matches.", results.no_document());
        if asks_for_turns && !cx.client.setup.archive_file().exists() {
            otherwise += " Conversations are kept only after `whydex archive enable`.";
        }
        if (self.vimgrep || self.paths) && !results.hits.is_empty() {
            results.hits.retain(|hit| hit.note.path.is_file());
            otherwise =
                "Only commits or shared notes match, or turns whose transcripts are gone.".into();
        }
        if self.format.json {
            cx.console.json_lines(&results.hits)?;
        } else if self.vimgrep {
            for Hit { note, snippet, .. } in &results.hits {
                let (path, text) = (
                    note.path.display(),
                    one_line(&format!("{}: {snippet}", note.name)),
                );
                cx.console
                    .line(cx.console.plain(format!("{path}:{}:1:{text}", note.line)));
            }
        } else if self.paths {
            // Several turns may be from one transcript.
            let mut printed = HashSet::new();
            for path in results.hits.iter().map(|hit| &hit.note.path) {
                if printed.insert(path) {
                    cx.console.line(cx.console.plain(path.display()));
                }
            }
        } else {
            cx.console.hits(&results.hits);
        }
        Ok(cx.found(!results.hits.is_empty(), &otherwise))
    }
}
