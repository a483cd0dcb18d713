//! Orders that hold only until some day, such as "no merges until the 20th".
//!
//! History reads much the same ("the guide carried this until July"), and so does the term of a
//! contract. Neither runs out, so a sentence counts only if it shows signs of being in force.

use jiff::Timestamp;
use jiff::civil::Date;

use super::deadline::{Deadline, Limit, deadlines};
use super::markdown::{BlockKind, typed_blocks};
use crate::Document;
use crate::lexicon::{PhraseList, list};
use crate::negation::has_negation;
use crate::{fold, is_stop_word, one_line, utc_date};

/// How far a sentence is read on either side of its deadline.
const SENTENCE_BYTES: usize = 240;
const QUOTED_BYTES: usize = 100;
/// "Is not yet released": how far above a participle its auxiliary may stand.
const AUXILIARY_REACH: usize = 3;

pub struct Expiry {
    pub line: u32,
    /// The order, up to and with its deadline.
    pub phrase: String,
    pub ended: Date,
}

impl Document {
    /// The first of [`Self::expiries`].
    pub fn expiry(&self, now: Timestamp) -> Option<Expiry> {
        self.expiries(now).into_iter().next()
    }

    /// The orders whose last day is before the day of `now`, with those of the description last.
    pub fn expiries(&self, now: Timestamp) -> Vec<Expiry> {
        let written = utc_date(self.modified.unwrap_or(now));
        let mut found = Vec::new();
        for block in typed_blocks(&self.body) {
            if block.kind.is_prose() || matches!(block.kind, BlockKind::Heading(_)) {
                let start = block.span.start;
                let line_at = |offset| self.line_at(start + offset);
                found.extend(orders_in(&self.body[block.span], written, line_at));
            }
        }
        if let Some(description) = &self.description {
            found.extend(orders_in(description, written, |_| self.description_line));
        }
        found.retain(|expiry| expiry.ended < utc_date(now));
        found
    }
}

/// The orders with a deadline in one paragraph.
fn orders_in(text: &str, written: Date, line_at: impl Fn(usize) -> u32) -> Vec<Expiry> {
    let mut orders = Vec::new();
    for (limit, deadline) in deadlines(text, written) {
        if let Some(sentence) = LimitedSentence::around(limit, &deadline, text)
            && sentence.is_limited_by(&deadline)
            && sentence.is_in_force(&deadline, written)
        {
            orders.push(Expiry {
                line: line_at(deadline.span.start),
                phrase: sentence.phrase(&text[deadline.span]),
                ended: deadline.last_day,
            });
        }
    }
    orders
}

/// A sentence in which a word such as "until" leads up to a deadline.
struct LimitedSentence<'a> {
    limit: Limit,
    /// What stands before and after the deadline.
    before: &'a str,
    after: &'a str,
    /// The folded words that say what is limited.
    clause: Vec<String>,
}

impl<'a> LimitedSentence<'a> {
    /// `None` if a sentence ends between the two.
    fn around(limit: Limit, deadline: &Deadline, text: &'a str) -> Option<Self> {
        let span = &deadline.span;
        let earliest = text.ceil_char_boundary(span.start.saturating_sub(SENTENCE_BYTES));
        let before = after_last(&text[earliest..span.start], &[". ", ".\n", "; ", "! "]);
        let after = text[span.end..text.floor_char_boundary(span.end + SENTENCE_BYTES)]
            .split([';', '.', '\n'])
            .next()?;
        let before_limit = text.get(span.start - before.len()..limit.start)?;
        // In "CI was red, so no merges until Friday", only the end is the order.
        let mut clause = words(after_last(
            before_limit,
            &[", so ", ", ", ": ", ":** ", " — "],
        ));
        if !opens_with_order(&clause, limit.language) {
            clause = words(before_limit);
        }
        // Other languages often put the verb after the date.
        if clause.is_empty() || limit.language != "en" {
            clause.extend(words(after));
        }
        Some(Self {
            limit,
            before,
            after,
            clause,
        })
    }

    /// Whether the deadline is one day on which something ends.
    fn is_limited_by(&self, deadline: &Deadline) -> bool {
        let words_after = words(self.after);
        let is_weekday = |word: &String| {
            let mut weekdays = list("weekday").phrases().iter();
            weekdays.any(|weekday| weekday.words == [word.trim_end_matches('s')])
        };
        let recurs = !deadline.is_date
            && (self.has(&self.clause, list("recurring"))
                || self.has(&words_after, list("recurring"))
                || self.clause.iter().any(is_weekday));
        let describes_next_word = deadline.may_be_a_word
            && self.after.starts_with(' ')
            && words_after.first().is_some_and(|next| !is_stop_word(next));
        let is_in_code = self.before.trim_end_matches('`').matches('`').count() % 2 == 1;
        let is_struck_out = self.before.matches("~~").count() % 2 == 1;
        !recurs && !describes_next_word && !is_in_code && !is_struck_out
    }

    fn is_in_force(&self, deadline: &Deadline, written: Date) -> bool {
        if self.is_past() {
            return false;
        }
        let (clause, ended) = (self.clause.as_slice(), deadline.last_day);
        let is_present = self.has(clause, list("present-verb"));
        let has_a_term = self.has(clause, list("has-a-term"));
        let is_order = opens_with_order(clause, self.limit.language)
            || self.has(clause, list("order"))
            || is_present && !has_a_term && has_negation(&clause.join(" "));
        if self.limit.is_weak {
            return is_order && !has_a_term && deadline.is_date && ended >= written;
        }
        // A copied file has the day of the copy, so an order may seem to end before it was written.
        if is_order {
            return true;
        }
        // Only in English are the lists full enough to take "not past" for "present".
        let seems_present =
            self.limit.language == "en" && clause.iter().all(|word| word.is_ascii());
        !has_a_term && (is_present && ended >= written || seems_present && ended > written)
    }

    fn is_past(&self) -> bool {
        let (language, clause) = (self.limit.language, self.clause.as_slice());
        let next_word = Vec::from_iter(words(self.after).into_iter().next());
        if self.has(clause, list("past-verb")) || self.has(&next_word, list("past-verb")) {
            return true;
        }
        if (clause.first()).is_some_and(|first| list("imperative").contains_in(language, first)) {
            return false;
        }
        let is_past_verb = |(at, word): (usize, &String)| {
            let has_ending = list("past-ending").entries().iter().any(|&(own, ending)| {
                let stem = word.strip_suffix(ending);
                // "Red" and "need" only look like verbs in the past.
                own == language && stem.is_some_and(|stem| stem.len() > 1 && !stem.ends_with('e'))
            });
            // "Is paused", "the shared host is down" and "no unsigned builds" have adjectives.
            let near = &clause[at.saturating_sub(AUXILIARY_REACH)..];
            let is_adjective = self.has(near, list("present-verb"))
                || language == "en" && at == 1 && clause[0] == "no"
                || list("order").contains_in(language, word) && (at == 0 || at + 1 == clause.len());
            has_ending && !is_adjective
        };
        clause.iter().enumerate().any(is_past_verb)
    }

    fn has(&self, words: &[String], list: &PhraseList) -> bool {
        words
            .iter()
            .any(|word| list.contains_in(self.limit.language, word))
    }

    fn phrase(&self, deadline: &str) -> String {
        let start = self.before.len().saturating_sub(QUOTED_BYTES);
        let before = &self.before[self.before.ceil_char_boundary(start)..];
        one_line(&format!("{before}{deadline}").replace(['*', '`'], ""))
            .trim_start_matches(['-', ' ', '>', '#'])
            .to_owned()
    }
}

fn opens_with_order(clause: &[String], language: &str) -> bool {
    let first = clause.first();
    first
        .is_some_and(|first| list("imperative").contains_in(language, first) || has_negation(first))
}

/// Folded, and with their apostrophes, which the lists of verbs have too.
fn words(text: &str) -> Vec<String> {
    fold(text)
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// What follows the last of any of `marks`, or all of `text`.
fn after_last<'a>(text: &'a str, marks: &[&str]) -> &'a str {
    let ends = marks
        .iter()
        .filter_map(|mark| Some(text.rfind(mark)? + mark.len()));
    &text[ends.max().unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(body: &str) -> Option<String> {
        let note = Document::parse(&format!("---\nmodified: 2026-03-01\n---\n{body}"), "note");
        note.expiries("2026-06-01T00:00:00Z".parse().unwrap())
            .first()
            .map(|expiry| expiry.ended.to_string())
    }

    #[test]
    fn reads_the_last_day_as_its_writer_meant_it() {
        for (body, day) in [
            ("no merges until the 20th", "2026-03-20"),
            ("Freeze until 2026-03-20.", "2026-03-20"),
            ("Freeze until **March 20th**, then ship", "2026-03-20"),
            ("Hold releases till Friday 20 March 2026", "2026-03-20"),
            ("Do not deploy through 20.03.2026", "2026-03-20"),
            ("The freeze expires on Mar 20, 2026", "2026-03-20"),
            ("Use the shared cluster until 2026-03-20", "2026-03-20"),
            ("Until 2026-03-20, deploys go through Kim", "2026-03-20"),
            ("The shared cluster is down until 2026-03-20", "2026-03-20"),
            ("CI was red, so no merges until 2026-03-20", "2026-03-20"),
            ("No unsigned builds until 2026-02-20", "2026-02-20"),
            ("Do not renew the contract until 2026-03-20", "2026-03-20"),
            ("Bis zum 20.03.2026 keine Merges", "2026-03-20"),
            ("Deploys sind bis 20.03.2026 gesperrt", "2026-03-20"),
            ("Pas de déploiement jusqu’au 2026-03-20", "2026-03-20"),
            ("No desplegar hasta el 20/03/2026", "2026-03-20"),
            ("Не деплоить до 20.03.2026", "2026-03-20"),
            (
                "Freeze until\n2026-03-20 because the release was delayed",
                "2026-03-20",
            ),
            ("Staging must not be used until 2026-03-20", "2026-03-20"),
            ("No deploys before 2026-03-20", "2026-03-20"),
            ("The freeze ends 2026-03-20", "2026-03-20"),
            ("Hold the upgrade until April", "2026-04-30"),
            ("Paused until Thursday", "2026-03-05"),
            ("Paused until next Thursday", "2026-03-05"),
            ("Paused until 2026-03-20/21", "2026-03-20"),
            ("Paused until tomorrow", "2026-03-02"),
            ("Paused until next week", "2026-03-15"),
            ("Paused until 2026-03-20T10:00Z", "2026-03-20"),
            ("Paused until Friday (20th of March)", "2026-03-20"),
            ("No deploys until the end of the month", "2026-03-31"),
        ] {
            assert_eq!(ended(body).as_deref(), Some(day), "{body}");
        }
    }

    #[test]
    fn history_and_the_future_have_not_expired() {
        for body in [
            "decided on 2026-03-01",
            "The build was broken until 2026-03-20.",
            "Freeze until 2026-06-01",
            "Freeze until January 5",
            "The logs cover 2026-02-01 through 2026-03-20",
            "Retry until the 3rd attempt",
            "Never deploy from Friday until Monday",
            "The job only runs Monday through Friday",
            "Invoices stay editable until the 5th of each month",
            "We supported IE11 until 2026-03-05",
            "The guide carried this until 2026-03-30",
            "The guide never mentioned Redis until 2026-03-30",
            "The old script kept two copies until 2026-03-30",
            "Until 2026-03-30, the app shipped its own fonts",
            "Nobody noticed until 2026-03-30",
            "(until 2026-03-30) did not pass the flag",
            "Der Leitfaden enthielt das bis 2026-03-30 nicht",
            "Das ist bis 2026-03-30 gesperrt gewesen",
            "Le guide contenait ceci jusqu'au 2026-03-30",
            "La guía no lo decía hasta el 2026-03-30",
            "Не работал до 2026-03-30",
            "指南里有这条 until 2026-03-30",
            "The contract expires on 2026-03-20",
            "Our licence is valid until 2026-03-20",
            "The certificate does not expire until 2026-03-20",
            "Der Vertrag ist bis 20.03.2026 gültig",
            "Wait until may fail",
            "Wait until Jan is back",
            "Run `git log --until 2026-03-05`",
            "~~Freeze until 2026-03-20~~",
            "```\nfreeze until 2026-03-20\n```",
        ] {
            assert_eq!(ended(body), None, "{body}");
        }
    }
}
