//! How an answer and the evidence look in a terminal.

use std::path::PathBuf;

use crate::cli::console::{BOLD, Console, DIM, MATCH, PROJECT, indent_under};
use whydex_core::why::{
    Connection, Excerpt, Length, NAME_CHARS, Quotation, QuotationKind, Reference, Role, WhyHit,
    WhyReply,
};
use whydex_sources::platform::Clock;
use whydex_text::note::without_marker;
use whydex_text::{age, day, shorten};

const LABEL_WIDTH: usize = 10;
/// On one screen, so many documents with nothing quoted are listed under each title.
const LISTED_ON_ONE_SCREEN: usize = 2;
const DESCRIPTION_CHARS: usize = 75;

/// What `why` prints into a pipe, for `eval/` to measure.
pub fn why_screen(reply: &WhyReply) -> String {
    let mut console = Console::new(clap::ColorChoice::Never, PathBuf::new(), Clock::SYSTEM);
    Screen {
        console: &mut console,
        length: Length::OneScreen,
    }
    .print(reply);
    console.into_pending()
}

pub fn evidence(console: &mut Console, excerpts: &[Excerpt]) {
    for (nth, excerpt) in excerpts.iter().enumerate() {
        if nth > 0 {
            console.line("");
        }
        let (note, mark) = (&excerpt.note, if excerpt.later { ", later" } else { "" });
        let origin = console.provenance(note, &format!("{}{mark}", day(note.time())));
        console.wrapped(
            "",
            &format!("{}  {origin}", console.paint(BOLD, &note.name)),
        );
        warn_of_replacement(console, excerpt.replaced_by.as_ref());
        console.quotation("  ", &excerpt.text);
    }
}

pub struct Screen<'a> {
    pub console: &'a mut Console,
    pub length: Length,
}

impl Screen<'_> {
    pub fn print(&mut self, reply: &WhyReply) {
        let Some((first, rest)) = reply.results.hits.split_first() else {
            return;
        };
        let hints = reply
            .understood
            .sentences(Some(&first.hit.note.project))
            .join(" ");
        if first.role != Role::Answer {
            return self.weak_matches(reply, &hints);
        }
        self.remark(
            "Replaced",
            &reply.remark_on_replacement().unwrap_or_default(),
        );
        let status = first
            .hit
            .note
            .status
            .as_ref()
            .filter(|it| *it != "accepted");
        self.remark(
            "Status",
            &status
                .map(|it| format!("This record is {it}."))
                .unwrap_or_default(),
        );
        self.answer(first);
        match (&first.judged_by, &reply.judge) {
            (Some(judge), _) => self.remark("Judge", judge),
            (None, Some(_)) => self.remark("Judge", "Not judged, since its project is private."),
            (None, None) => self.remark("Lacks", &first.lacks.join(", ")),
        }
        self.remark("Read as", &hints);
        self.related(reply, first, rest);
    }

    fn label(&self, name: &str) -> String {
        self.console.paint(BOLD, name) + &" ".repeat(LABEL_WIDTH - name.len())
    }

    fn remark(&mut self, label: &str, text: &str) {
        if !text.is_empty() {
            self.console
                .wrapped(&self.label(label), &self.console.paint(DIM, text));
        }
    }

    fn answer(&mut self, answer: &WhyHit) {
        let (note, asks_for_a_fact) = (&answer.hit.note, answer.understood.asks_for_a_fact);
        if answer.hit.why.is_none() && !asks_for_a_fact {
            self.remark(
                "Why",
                &format!("The {} marks no sentence as the reason.", note.noun()),
            );
        }
        for passages in answer.passages.chunk_by(|a, b| a.kind == b.kind) {
            let label = match passages[0].kind {
                QuotationKind::Reason if asks_for_a_fact && answer.judged_by.is_some() => "Answer",
                QuotationKind::Reason => "Why",
                // In a turn, the sentence on the subject is as often a question or a complaint.
                QuotationKind::Decision if note.turn.is_some() => "About",
                QuotationKind::Decision => "Decision",
                QuotationKind::HowToApply => "Apply",
                QuotationKind::Context => "Also",
            };
            self.passages(&self.label(label), passages);
        }
        let when = format!(
            "{}, {}",
            day(note.time()),
            age(note.time(), self.console.clock.now())
        );
        let origin = format!(
            "{}  {}",
            self.console.plain(&note.name),
            self.console.provenance(note, &when)
        );
        self.console.wrapped(&self.label("From"), &origin);
        if note.turn.is_none() || note.resume.is_none() {
            self.console
                .line(self.label("") + &self.console.whereabouts(note));
        }
        self.console.copies(&answer.hit, &self.label(""));
        if let Some(Reference { id, name, .. }) = &answer.why_from {
            let source = if note.turn.is_some() {
                "the turn before".into()
            } else {
                format!("the linked note {name}")
            };
            self.remark("", &format!("The reason is quoted from {source}, {id}."));
        }
        if let Some(command) = &note.resume {
            self.console
                .line(self.label("Resume") + &self.console.plain(command));
        }
    }

    /// An ellipsis stands wherever some of the note is left out between two passages.
    fn passages(&mut self, label: &str, passages: &[Quotation]) {
        let mut label = label.to_owned();
        for (nth, passage) in passages.iter().enumerate() {
            let is_an_item = without_marker(&passage.text) != passage.text;
            let has_gap = nth > 0 && !is_an_item && passage.text.starts_with(char::is_alphanumeric);
            if let Some(heading) = passage
                .heading
                .as_ref()
                .filter(|_| nth == 0 || passage.heading != passages[nth - 1].heading)
            {
                self.console.wrapped(
                    &label,
                    &self.console.paint(DIM, self.console.plain(heading)),
                );
                label = indent_under(&label);
            }
            let text = passage.text.trim_start_matches("> ").replace("\n> ", "\n");
            self.console.quotation(
                &label,
                &format!("{}{text}", if has_gap { "… " } else { "" }),
            );
            label = indent_under(&label);
        }
    }

    fn related(&mut self, reply: &WhyReply, answer: &WhyHit, related: &[WhyHit]) {
        use Connection::*;
        let groups: [(&str, &[Connection]); 6] = [
            ("Said later", &[Later]),
            ("The turn before", &[TurnBefore]),
            ("The turn after", &[TurnAfter]),
            ("It replaces", &[Replaced]),
            ("On the same subject", &[SameSubject]),
            ("Linked notes", &[LinkedFromAnswer, LinksToAnswer]),
        ];
        let mut left_out = 0;
        for (title, connections) in groups {
            let group = related
                .iter()
                .filter(|hit| hit.connection.is_some_and(|it| connections.contains(&it)));
            for (nth, hit) in group.enumerate() {
                if nth == 0 {
                    self.console
                        .line(format!("\n{}", self.console.paint(BOLD, title)));
                } else if nth >= LISTED_ON_ONE_SCREEN
                    && hit.passages.is_empty()
                    && self.length == Length::OneScreen
                {
                    left_out += 1;
                    continue;
                }
                let is_later = connections == [SameSubject]
                    && day(hit.hit.note.time()) > day(answer.hit.note.time());
                self.other(reply, "  ", hit, is_later);
                if self.length == Length::Full {
                    self.console
                        .line(format!("    {}", self.console.whereabouts(&hit.hit.note)));
                }
            }
        }
        if left_out > 0 {
            self.console.line(
                self.console
                    .paint(DIM, format!("--full lists {left_out} more.")),
            );
        }
    }

    /// Where each is comes last, so that the passages fit the first screen.
    fn weak_matches(&mut self, reply: &WhyReply, hints: &str) {
        let nothing = reply.results.no_document();
        let mut verdict = vec![match &reply.judge {
            Some(judge) => format!("{nothing} answers this, as far as {judge} has read."),
            None => format!("{nothing} answers this well."),
        }];
        verdict.extend(reply.remark_on_absent_words());
        verdict.extend(
            [hints, "The likeliest passages:"]
                .into_iter()
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
        );
        self.console
            .wrapped("", &self.console.plain(verdict.join(" ")));
        let numbered = || (1..).map(|it| format!("{it:<2}")).zip(&reply.results.hits);
        for (number, hit) in numbered() {
            self.console.line("");
            self.other(
                reply,
                &number,
                hit,
                hit.connection == Some(Connection::Later),
            );
        }
        self.console.line("");
        for (number, hit) in numbered() {
            let (id, place) = (
                self.console.paint(DIM, &hit.hit.note.id),
                self.console.whereabouts(&hit.hit.note),
            );
            self.console.line(format!("{number}{id}  {place}"));
        }
    }

    fn other(&mut self, reply: &WhyReply, label: &str, hit: &WhyHit, is_later: bool) {
        let note = &hit.hit.note;
        let marks = [
            (is_later, ", later"),
            (reply.judge != hit.judged_by, ", not judged"),
        ];
        let mut marks = String::from_iter(marks.into_iter().filter(|it| it.0).map(|it| it.1));
        if hit.role != Role::Weak {
            marks += &format!(" · {}", note.id);
        }
        self.console.wrapped(label, &self.heading(hit, &marks));
        warn_of_replacement(self.console, hit.replaced_by.as_ref());
        if hit.passages.is_empty() {
            let summary = note.description.as_deref().unwrap_or(&hit.hit.snippet);
            let limit = if self.length == Length::Full {
                usize::MAX
            } else {
                DESCRIPTION_CHARS
            };
            self.console
                .wrapped("    ", &self.console.plain(shorten(summary, limit)));
        }
        self.passages("    ", &hit.passages);
    }

    fn heading(&self, hit: &WhyHit, marks: &str) -> String {
        let note = &hit.hit.note;
        // A turn's name is the start of its prompt, which says less than its passages do.
        let is_quoted_turn = note.turn.is_some() && hit.role == Role::Weak;
        let name = if is_quoted_turn {
            "conversation"
        } else {
            &note.name
        };
        let facts = format!("· {}{marks}", day(note.time()));
        let (name, project) = (
            self.console.plain(shorten(name, NAME_CHARS)),
            self.console.paint(PROJECT, note.whose()),
        );
        format!("{name}  {project} {}", self.console.paint(DIM, facts))
    }
}

fn warn_of_replacement(console: &mut Console, newer: Option<&Reference>) {
    if let Some(Reference { name, id, .. }) = newer {
        console.wrapped(
            "    ",
            &console.paint(MATCH, format!("Replaced by {name} ({id})")),
        );
    }
}
