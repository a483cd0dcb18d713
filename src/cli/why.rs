use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::console::{BOLD, Console, DIM, MATCH};
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use whydex_core::engine;
use whydex_core::search::Query;
use whydex_core::why::{Connection, Length, Passage, PassageKind, Role, WhyHit, WhyReply};
use whydex_sources::platform::Clock;
use whydex_text::calendar::period_in;
use whydex_text::{age, day, local, shorten};

const LABEL_WIDTH: usize = 10;
/// On one screen, so many notes are listed for each kind of connection.
const LISTED_ON_ONE_SCREEN: usize = 2;
const DESCRIPTION_CHARS: usize = 75;
const ARCHIVE_OFFER: &str =
    "Many reasons are only in conversations. `whydex archive enable` keeps and searches those too.";

/// Ask why something was decided, and read the reason
///
/// The reason is quoted from a note or an archived conversation, or whydex says that none gives it. A project or a time in
/// the question, such as "in shop-api" or "two weeks ago", says where to look.
#[derive(clap::Args)]
#[command(after_help = example("whydex why did we drop kafka\nwhydex why are amounts integers in checkout"))]
pub struct WhyArgs {
    /// The question, in your own words
    #[arg(required = true)]
    question: Vec<String>,
    /// Quote more than one screen, and list every related note
    #[arg(long)]
    full: bool,
    /// Exit 1 unless a note answers the question
    #[arg(long)]
    strict: bool,
    /// Rank by words alone, even if search by meaning is on
    #[arg(long)]
    no_semantic: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl WhyArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let text = self.question.join(" ");
        ensure!(!text.trim().is_empty(), "the question is empty");
        let query = Query {
            words_only: self.no_semantic,
            ..Query::plain(&text, self.filters.into())?
        };
        let length = if self.full {
            Length::Full
        } else {
            Length::OneScreen
        };
        let reply = cx.ask(engine::Why {
            query,
            asked_in: std::env::current_dir().ok(),
            time: period_in(&text, &local(cx.client.setup.clock.now())),
            length,
        })?;
        let hits = &reply.results.hits;
        cx.console.say_corrections(&reply.results);
        if self.format.json {
            cx.console.json_lines(hits)?;
        } else {
            Screen {
                console: &mut cx.console,
                length,
                now: cx.client.setup.clock.now(),
            }
            .print(&reply);
        }
        let has_archive = cx.client.setup.archive_file().exists();
        if hits.is_empty() {
            let mut remarks = vec![format!("{} matches.", reply.results.no_document())];
            remarks.extend(reply.understood.sentences(None));
            cx.found(false, &remarks.join(" "));
            if !has_archive {
                cx.console.remark(ARCHIVE_OFFER);
            }
            return Ok(Exit::Negative);
        }
        if !reply.has_answer() && !has_archive && !self.format.json {
            cx.console.line("");
            cx.console
                .wrapped("", &cx.console.paint(DIM, ARCHIVE_OFFER));
        }
        Ok(Exit::found(!self.strict || reply.has_answer()))
    }
}

/// What `why` prints into a pipe, for `eval/` to measure.
pub fn why_screen(reply: &WhyReply, now: Timestamp) -> String {
    let mut console = Console::new(
        clap::ColorChoice::Never,
        std::path::PathBuf::new(),
        Clock::SYSTEM,
    );
    Screen {
        console: &mut console,
        length: Length::OneScreen,
        now,
    }
    .print(reply);
    console.into_pending()
}

struct Screen<'a> {
    console: &'a mut Console,
    length: Length,
    now: Timestamp,
}

impl Screen<'_> {
    fn print(&mut self, reply: &WhyReply) {
        let Some((first, rest)) = reply.results.hits.split_first() else {
            return;
        };
        let hints = reply
            .understood
            .sentences(Some(&first.hit.note.project))
            .join(" ");
        if first.role == Role::Answer {
            let replacement = reply.remark_on_replacement().unwrap_or_default();
            self.remark("Replaced", &self.console.plain(replacement));
            self.answer(first);
            let lacking = self.console.plain(first.lacks.join(", "));
            self.remark("Lacks", &lacking);
            self.remark("Read as", &hints);
            self.related(first, rest);
        } else {
            self.weak_matches(reply, &hints);
        }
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
        self.remark(
            if answer.hit.why.is_none() { "Why" } else { "" },
            answer.remark_on_missing_reason().unwrap_or_default(),
        );
        for passages in answer.passages.chunk_by(|a, b| a.kind == b.kind) {
            let label = match passages[0].kind {
                PassageKind::Reason => "Why",
                PassageKind::Decision => answer.label_of_decision(),
                PassageKind::HowToApply => "Apply",
                PassageKind::Context => "Also",
            };
            self.passages(&self.label(label), passages);
        }
        let note = &answer.hit.note;
        let when = format!("{}, {}", day(note.time()), age(note.time(), self.now));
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
        if note.turn.is_some()
            && let Some(before) = &answer.why_from
        {
            self.remark(
                "",
                &format!("The reason is quoted from the turn before, {}.", before.id),
            );
        } else if let Some(linked) = &answer.why_from {
            self.remark(
                "",
                &format!("The reason is quoted from the linked note {}:", linked.name),
            );
            self.console
                .line(self.label("") + &self.console.location(&linked.path, linked.line));
        }
        if let Some(command) = &note.resume {
            self.console
                .line(self.label("Resume") + &self.console.plain(command));
        }
    }

    /// An ellipsis stands wherever some of the note is left out between two passages.
    fn passages(&mut self, label: &str, passages: &[Passage]) {
        let mut label = label.to_owned();
        for (nth, passage) in passages.iter().enumerate() {
            let gap = if nth > 0 && passage.text.starts_with(char::is_alphanumeric) {
                "… "
            } else {
                ""
            };
            let text = passage.text.trim_start_matches("> ").replace("\n> ", "\n");
            self.console.quotation(&label, &format!("{gap}{text}"));
            label = " ".repeat(textwrap::core::display_width(&label));
        }
    }

    fn related(&mut self, answer: &WhyHit, related: &[WhyHit]) {
        let title = |hit: &WhyHit| match hit.connection {
            Some(Connection::Replaced) => "It replaces",
            Some(Connection::LinkedFromAnswer | Connection::LinksToAnswer) => "Linked notes",
            Some(Connection::TurnBefore) => "The turn before",
            Some(Connection::TurnAfter) => "The turn after",
            Some(Connection::SameSubject) | None => "On the same subject",
        };
        let mut left_out = 0;
        for wanted in [
            "The turn before",
            "The turn after",
            "It replaces",
            "On the same subject",
            "Linked notes",
        ] {
            let mut group: Vec<&WhyHit> =
                related.iter().filter(|hit| title(hit) == wanted).collect();
            if self.length == Length::OneScreen {
                // What is quoted matters most, and then the newest, which may reverse the answer.
                group.sort_by_key(|hit| {
                    (
                        hit.passages.is_empty(),
                        std::cmp::Reverse(hit.hit.note.modified),
                    )
                });
                left_out += group.len().saturating_sub(LISTED_ON_ONE_SCREEN);
                group.truncate(LISTED_ON_ONE_SCREEN);
            }
            if !group.is_empty() {
                self.console.line("");
                self.console.line(self.console.paint(BOLD, wanted));
            }
            for hit in group {
                let is_later = day(hit.hit.note.time()) > day(answer.hit.note.time());
                self.other_note(
                    hit,
                    is_later && hit.connection == Some(Connection::SameSubject),
                );
            }
        }
        if left_out > 0 {
            self.console.line(
                self.console
                    .paint(DIM, format!("--full lists {left_out} more.")),
            );
        }
    }

    fn weak_matches(&mut self, reply: &WhyReply, hints: &str) {
        let mut verdict = vec![format!(
            "{} answers this well.",
            reply.results.no_document()
        )];
        verdict.extend(reply.remark_on_lacking_words());
        if !hints.is_empty() {
            verdict.push(hints.to_owned());
        }
        verdict.push("These are weak matches:".to_owned());
        self.console
            .wrapped("", &self.console.plain(verdict.join(" ")));
        for hit in &reply.results.hits {
            self.console.line("");
            self.other_note(hit, false);
        }
    }

    fn other_note(&mut self, hit: &WhyHit, is_later: bool) {
        let note = &hit.hit.note;
        let when = format!(
            "{}{}",
            day(note.time()),
            if is_later { ", later" } else { "" }
        );
        let heading = format!(
            "{}  {}",
            self.console.plain(&note.name),
            self.console.provenance(note, &when)
        );
        self.console.wrapped("  ", &heading);
        if let Some(newer) = &hit.replaced_by {
            let warning = format!("Replaced by {} ({})", newer.name, newer.id);
            self.console
                .wrapped("    ", &self.console.paint(MATCH, warning));
        }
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
        let mut passages = hit.passages.clone();
        passages.sort_by_key(|passage| passage.line);
        self.passages("    ", &passages);
        if self.length == Length::Full || hit.role == Role::Weak {
            self.console
                .line(format!("    {}", self.console.whereabouts(note)));
        }
    }
}
