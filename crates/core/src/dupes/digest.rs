//! Every rule in one line, with like rules adjacent, for a language model to judge.

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::content::start_of;
use super::rule::{Rule, is_users, quoted};
use crate::catalog::{Catalog, DocumentInfo, Filter, Selection};
use crate::index::Row;
use whydex_models::Vectors;
use whydex_text::note::Source;
use whydex_text::{day, fold, one_line, quoted_for_agent, shorten};

/// With an id, a project and a date, about 50 tokens. Bytes measure that alike in every script.
const RULE_BYTES: usize = 150;
const PROJECT_CHARS: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DigestLine {
    #[serde(flatten)]
    pub note: DocumentInfo,
    pub rule: String,
}

impl DigestLine {
    /// A page of this many lines stays under the 10,000 tokens at which Claude Code warns.
    const PER_PAGE: usize = 150;

    /// The lines of `page`, counted from 1, and how many pages there are.
    pub fn page(lines: &[Self], page: usize) -> anyhow::Result<(&[Self], usize)> {
        let pages = lines.len().div_ceil(Self::PER_PAGE).max(1);
        anyhow::ensure!(
            (1..=pages).contains(&page),
            "there is no page {page}; the pages are 1 to {pages}"
        );
        let found = lines.chunks(Self::PER_PAGE).nth(page - 1);
        Ok((found.unwrap_or_default(), pages))
    }

    /// Safe to put in a prompt.
    pub fn text(&self) -> String {
        let note = &self.note;
        let mark = match note.source {
            Source::Instructions => "(instruction file) ",
            _ => "",
        };
        let project = match note.colleague() {
            Some(_) => note.whose().into(),
            None => shorten(&note.project, PROJECT_CHARS),
        };
        let date = day(note.time());
        let line = format!("{} {project} {date} {mark}{}", note.id, self.rule);
        quoted_for_agent(&one_line(&line))
    }
}

/// The selected notes. Unless the filter names its sources, the paragraphs of the user's own
/// instruction files stand among them, and those of other long files do not.
pub fn digest(
    catalog: &Catalog,
    filter: &Filter,
    selection: &Selection,
    vectors: Option<&Vectors>,
) -> Vec<DigestLine> {
    let is_listed = |row: &Row| match row.source {
        _ if !filter.sources.is_empty() => selection.admits(row),
        Source::Instructions => is_users(catalog, row) && selection.admits_place(row.place),
        source => source.holds_one_subject() && selection.admits(row),
    };
    let comparison = Comparison::of(catalog, vectors, is_listed);

    let clusters = comparison.clusters(0.0);
    let mut lines = Vec::new();
    for &at in clusters.iter().flat_map(|cluster| &cluster.items) {
        let rule = &comparison.rules[at];
        lines.extend(rule.copies.iter().map(|copy| DigestLine {
            note: copy.note.clone(),
            rule: in_one_line(rule, RULE_BYTES),
        }));
    }
    lines
}

/// A short description often names only a subject, so the first paragraph fills the room left.
pub(super) fn in_one_line(rule: &Rule<'_>, bytes: usize) -> String {
    let plain = |text: &str| quoted(text).replace("**", "").replace('`', "");
    let (headline, statement) = (plain(&rule.headline), plain(&rule.statement));
    let has_room = headline.len() < bytes * 2 / 3 && !statement.is_empty();
    let text = if !has_room {
        headline
    } else if fold(&statement).starts_with(&fold(headline.trim_end_matches('.'))) {
        statement
    } else {
        format!("{headline} | {statement}")
    };
    let chars = start_of(&text, bytes).chars().count();
    shorten(&text, chars).into_owned()
}
