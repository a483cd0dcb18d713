//! Finds the last days that a text sets, as in "until 2026-03-20" and "before Thursday".

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use jiff::ToSpan;
use jiff::civil::Date;
use regex::Regex;

use crate::calendar::{NamedTime, named_time};
use crate::lexicon::{self, Language};
use crate::{TokenRole, tokenize, words};

/// Room for a phrase such as "end of the month".
const MAX_PHRASE_BYTES: usize = 40;

/// Each word such as "until", with its language.
static LIMITS: LazyLock<HashMap<&str, Language>> = LazyLock::new(|| {
    let lists = [lexicon::list("limit"), lexicon::list("weak-limit")];
    let entries = lists.into_iter().flat_map(|list| list.entries());
    entries.map(|&(language, word)| (word, language)).collect()
});

/// Saves cutting most paragraphs into words. An accented or a Cyrillic letter must be folded first.
static MAY_HAVE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let plain: Vec<&str> = LIMITS.keys().copied().filter(|it| it.is_ascii()).collect();
    let pattern = format!(r"(?i-u:\b(?:{})\b)|[\u{{c0}}-\u{{4ff}}]", plain.join("|"));
    Regex::new(&pattern).expect("the limits are plain words")
});

/// The word that leads up to a deadline.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub start: usize,
    pub language: Language,
    /// Whether it is one such as "before", which sets a deadline only within an order.
    pub is_weak: bool,
}

pub(super) struct Deadline {
    pub span: Range<usize>,
    pub last_day: Date,
    /// Whether it has both a month and a day, so that it does not come round again.
    pub is_date: bool,
    /// Whether it may be an ordinary word, as in "the 3rd attempt" and "may fail".
    pub may_be_a_word: bool,
}

/// A day that is named in part is the next such day after the text was `written`.
pub(super) fn deadlines(text: &str, written: Date) -> Vec<(Limit, Deadline)> {
    if !MAY_HAVE_LIMIT.is_match(text) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut pending: Option<Limit> = None;
    tokenize(text, |token| {
        if token.role != TokenRole::Word {
            return;
        }
        let start = token.span.start;
        if let Some(limit) = pending {
            let deadline =
                named_at(text, start, written).or_else(|| ahead_at(text, start, written));
            found.extend(deadline.map(|deadline| (limit, deadline)));
            if !lexicon::list("limit-filler").contains_in(limit.language, token.text) {
                pending = None;
            }
        }
        if let Some(&language) = LIMITS.get(token.text) {
            pending = Some(Limit {
                start,
                language,
                is_weak: lexicon::list("weak-limit").contains(token.text),
            });
        }
    });
    found
}

fn named_at(text: &str, start: usize, written: Date) -> Option<Deadline> {
    let (time, rest) = named_time(&text[start..])?;
    let span = start..text.len() - rest.len();
    let is_may = text[span.clone()].eq_ignore_ascii_case("may");
    let last_day = match time {
        // "Until Jan is back" names a person.
        NamedTime::Month(_) if span.len() == 3 && !is_may => return None,
        NamedTime::Month(month) => {
            let last_in = |year| month.days_in(year).map(|(_, last)| last);
            // A month's grace allows for a note that was saved again after its day had passed.
            let is_ahead = last_in(written.year()) >= Some(written.saturating_sub(1.month()));
            last_in(month.year.unwrap_or(written.year() + i16::from(!is_ahead)))?
        }
        NamedTime::Weekday(weekday) => written.nth_weekday(1, weekday).ok()?,
        NamedTime::Ordinal(day) => written.series(1.day()).find(|date| date.day() == day)?,
        NamedTime::Year(_) => return None,
    };
    Some(Deadline {
        span,
        last_day,
        is_date: matches!(time, NamedTime::Month(month) if month.day.is_some()),
        may_be_a_word: is_may || matches!(time, NamedTime::Ordinal(_)),
    })
}

/// "Tomorrow", "next week" or "end of the month".
fn ahead_at(text: &str, start: usize, written: Date) -> Option<Deadline> {
    let near = words(&text[start..text.floor_char_boundary(start + MAX_PHRASE_BYTES)]);
    let (last_day, rest) = match lexicon::list("days-ahead").strip_from(&near) {
        Some((days, rest)) => (
            written.saturating_add(days.parse::<i8>().ok()?.days()),
            rest,
        ),
        None => {
            let (_, rest) = lexicon::list("month-end").strip_from(&near)?;
            (written.last_of_month(), rest)
        }
    };
    Some(Deadline {
        span: start..start + near[near.len() - rest.len() - 1].span.end,
        last_day,
        is_date: false,
        may_be_a_word: false,
    })
}
