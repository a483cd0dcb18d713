//! How notes, hits and tables look.

use comfy_table::{CellAlignment, ContentArrangement, Table};
use jiff::Timestamp;

use super::console::{BOLD, Console, DIM, MATCH, PATH, PROJECT, indent_under};
use whydex_core::catalog::DocumentInfo;
use whydex_core::inventory::SessionInfo;
use whydex_core::search::{Hit, Results};
use whydex_text::note::{Source, blocks};
use whydex_text::{age, one_line, shorten};

const PROJECTS_NAMED: usize = 8;

impl Console {
    /// Title, project, type, age and id.
    pub fn heading(&self, note: &DocumentInfo) -> String {
        format!(
            "{}  {}",
            self.paint(BOLD, &note.name),
            self.provenance(note, &age(note.time(), self.clock.now()))
        )
    }

    pub fn provenance(&self, note: &DocumentInfo, when: &str) -> String {
        let source = (note.source != Source::Memory).then(|| note.source.name());
        let facts: Vec<&str> = source
            .into_iter()
            .chain(note.kind.as_deref())
            .chain(note.status.as_deref())
            .chain(note.is_rewound().then_some("rewound"))
            .chain([when, &note.id])
            .collect();
        format!(
            "{} {}",
            self.paint(PROJECT, note.whose()),
            self.paint(DIM, format!("· {}", facts.join(" · ")))
        )
    }

    /// Project, agent, length and id.
    pub fn session_facts(&self, session: &SessionInfo) -> String {
        let facts = format!(
            "· {} · {} · {}",
            session.agent,
            session.length(),
            session.id
        );
        format!(
            "{} {}",
            self.paint(PROJECT, session.whose()),
            self.paint(DIM, facts)
        )
    }

    /// Where a note is, or how to get back to a turn. Its transcript is nothing to open.
    pub fn whereabouts(&self, note: &DocumentInfo) -> String {
        if let (Some(_), Some(author)) = (&note.commit, &note.author) {
            return self.paint(PATH, format!("By {author}, in {}", self.path(&note.path)));
        }
        match (&note.turn, &note.resume) {
            (None, _) => self.location(&note.path, note.line),
            (Some(_), Some(command)) => self.paint(PATH, command),
            (Some(_), None) if let Some(address) = note.address() => self.paint(PATH, address),
            (Some(_), None) => {
                let reason = match note.path.is_file() {
                    _ if note.author.is_some() => "It is on the server",
                    true => "No command resumes it",
                    false if note.turn.as_ref().is_some_and(|it| it.imported) => {
                        "It is from another machine"
                    }
                    false => "Its transcript is gone",
                };
                self.paint(
                    DIM,
                    format!("{reason}. `whydex show {}` prints the turn.", note.id),
                )
            }
        }
    }

    pub fn hits(&mut self, hits: &[Hit]) {
        for (nth, hit) in hits.iter().enumerate() {
            if nth > 0 {
                self.line("");
            }
            self.hit(hit);
        }
    }

    fn hit(&mut self, hit: &Hit) {
        self.wrapped("", &self.heading(&hit.note));
        self.line(format!("  {}", self.whereabouts(&hit.note)));
        if !hit.snippet.is_empty() {
            self.wrapped("  ", &self.marked(&hit.snippet, &hit.matches));
        }
        self.copies(hit, "  ");
        if let Some(parts) = &hit.explain {
            let label =
                |part: &whydex_core::search::Contribution| match (&part.word, part.signal.as_str())
                {
                    (Some(word), "word") => format!("\"{word}\""),
                    (Some(word), signal) => format!("{signal} \"{word}\""),
                    (None, signal) => signal.to_owned(),
                };
            let terms: Vec<String> = parts
                .iter()
                .map(|part| format!("{} {:.2}", label(part), part.points))
                .collect();
            self.wrapped(
                "  ",
                &self.paint(
                    DIM,
                    format!("score {:.2} = {}", hit.score, terms.join(" + ")),
                ),
            );
        }
    }

    pub fn copies(&mut self, hit: &Hit, indent: &str) {
        let mut projects: Vec<&str> = hit
            .also_in
            .iter()
            .map(|copy| copy.project.as_str())
            .collect();
        projects.dedup();
        let more = projects.split_off(projects.len().min(PROJECTS_NAMED)).len();
        if !projects.is_empty() {
            let more = if more > 0 {
                format!(" and {more} more")
            } else {
                String::new()
            };
            self.wrapped(
                indent,
                &self.paint(DIM, format!("also in {}{more}", projects.join(", "))),
            );
        }
    }

    pub fn marked(&self, text: &str, marks: &[[usize; 2]]) -> String {
        let mut painted = String::new();
        let mut done = 0;
        for &[start, end] in marks {
            painted.extend([
                self.plain(&text[done..start]),
                self.paint(MATCH, &text[start..end]),
            ]);
            done = end;
        }
        painted + &self.plain(&text[done..])
    }

    /// Markdown from a note, a paragraph or list item at a time, under a label.
    pub fn quotation(&mut self, label: &str, text: &str) {
        let mut label = label.to_owned();
        for block in blocks(text).into_iter().map(|span| &text[span]) {
            let is_code = block.trim_start().starts_with("```");
            for piece in if is_code {
                block.lines().map(str::to_owned).collect()
            } else {
                vec![one_line(block)]
            } {
                self.wrapped(&label, &self.plain(piece));
                label = indent_under(&label);
            }
        }
    }

    pub fn say_guesses<H>(&self, results: &Results<H>) {
        if self.width.is_some()
            && !results.hits.is_empty()
            && (1..=3).contains(&results.absent.len())
        {
            self.remark(&format!(
                "{} has \"{}\".",
                results.no_document(),
                results.absent.join("\" or \"")
            ));
        }
        if let Some(read) = results.stopped_after {
            self.warn(&format!(
                "only the likeliest {read} notes were read for the exact text; a rarer word or a filter narrows the search"
            ));
        }
        self.say_corrections(results);
    }

    pub fn say_corrections<H>(&self, results: &Results<H>) {
        for remark in results.remarks_on_corrections() {
            self.remark(&remark);
        }
    }

    /// In a terminal, aligned and cut to its width. In a pipe, tab-separated with no heading.
    pub fn table(
        &mut self,
        headings: &[&str],
        numeric: &[usize],
        rows: impl Iterator<Item = Vec<String>>,
    ) {
        let rows = rows.map(|row| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>());
        let Some(width) = self.width else {
            return rows.for_each(|row| self.line(row.join("\t")));
        };
        let mut table = Table::new();
        table
            .load_style(comfy_table::presets::NOTHING)
            .set_truncation_indicator("…");
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width as u16);
        for cells in std::iter::once(
            headings
                .iter()
                .map(|heading| (*heading).to_owned())
                .collect(),
        )
        .chain(rows)
        {
            let mut row = comfy_table::Row::from(cells);
            row.max_height(1);
            table.add_row(row);
        }
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            column.set_cell_alignment(if numeric.contains(&at) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        for (nth, line) in table.lines().enumerate() {
            self.line(if nth == 0 {
                self.paint(BOLD, line.trim_end())
            } else {
                line.trim_end().to_owned()
            });
        }
    }
}

/// The user's own time of day, as 14:05.
pub fn time_of_day(time: Timestamp) -> String {
    whydex_text::local(time).strftime("%H:%M").to_string()
}

/// On one line of so many columns, of which a character may take two.
pub fn fitted(text: &str, columns: usize) -> String {
    let text = one_line(text);
    let mut shorter = (1..=columns).rev().map(|chars| shorten(&text, chars));
    let fitting = shorter.find(|it| textwrap::core::display_width(it) <= columns);
    fitting.unwrap_or_default().into_owned()
}
