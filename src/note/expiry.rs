//! Orders that hold only until some day, such as "no merges until the 20th".

use std::sync::LazyLock;

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::{Captures, Regex};

use super::Note;
use super::sections::blocks;
use crate::text::{is_stop_word, one_line, parse_date};

const SENTENCE_BYTES: usize = 240;
const MONTH: &str = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?";
const MONTHS_IN_FULL: &str =
    "january|february|march|april|may|june|july|august|september|october|november|december";
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let (day, weekday) = (r"[0-9]{1,2}(?:st|nd|rd|th)?", WEEKDAYS.join("|"));
    let word = r"until|till|through|thru|before|ends|expires?|expiring|deadline(?: is)?|bis(?: zum)?|jusqu'au";
    let date = format!(
        r"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{1,2}}[./][0-9]{{1,2}}[./][0-9]{{4}}|{MONTH} {day}(?:,? [0-9]{{4}})?|{day} (?:of )?{MONTH}(?:,? [0-9]{{4}})?|[0-9]{{1,2}}(?:st|nd|rd|th)|{MONTHS_IN_FULL}|{weekday}|tomorrow|next week|end of (?:the )?(?:week|month)"
    );
    let between =
        format!(r"[ \n:*`(~]+(?:(?:on|at least|after|about|the|this|next|eod|{weekday}),? )*");
    Regex::new(&format!(
        r"(?i-u)\b(?<word>{word}){between}(?<date>{date})(?:\b|T)"
    ))
    .expect("the pattern is fixed")
});

/// Before the limit, one of these tells what happened, and orders nothing.
const PAST_WORDS: [&str; 15] = [
    "was", "were", "had", "did", "didn't", "wasn't", "weren't", "ran", "went", "took", "lasted",
    "stayed", "remained", "war", "était",
];
const SUBJECTS: [&str; 6] = ["we", "i", "it", "they", "nobody", "one"];
/// A limit that comes round again never runs out.
const RECURRING_WORDS: [&str; 7] = [
    "each", "every", "weekly", "monthly", "daily", "always", "weekends",
];
/// These give a limit only within an order. Elsewhere they give a range, or a date in some history.
const WEAK_LIMITS: [&str; 5] = ["through", "thru", "bis", "before", "ends"];
const ORDER_WORDS: [&str; 20] = [
    "no", "not", "don't", "never", "avoid", "freeze", "frozen", "hold", "paused", "blocked",
    "only", "valid", "skip", "away", "vacation", "leave", "nicht", "keine", "kein", "pas",
];

pub struct Expiry {
    pub line: u32,
    pub phrase: String,
    pub ended: Date,
}

impl Note {
    /// The first order whose last day is before the day of `now`.
    pub fn expiry(&self, now: Timestamp) -> Option<Expiry> {
        let day_of = |time| TimeZone::UTC.to_datetime(time).date();
        let (today, written) = (day_of(now), day_of(self.modified.unwrap_or(now)));
        let paragraphs = blocks(&self.body)
            .into_iter()
            .map(|span| &self.body[span])
            .filter(|text| !text.trim_start().starts_with(['`', '~']) || !text.contains('\n'));
        let texts = paragraphs.map(|text| (text, None)).chain(
            self.description
                .as_deref()
                .map(|text| (text, Some(self.description_line))),
        );
        let mut limits = texts.flat_map(|(text, line)| {
            LIMIT
                .captures_iter(text)
                .map(move |found| (text, line, found))
        });
        limits.find_map(|(text, line, found)| {
            let (phrase, ended) =
                order_limited_by(&found, text, written).filter(|(_, ended)| *ended < today)?;
            let limit = &text[found.get(0)?.start()..];
            Some(Expiry {
                line: line.unwrap_or_else(|| self.line_of(limit)),
                phrase,
                ended,
            })
        })
    }
}

/// The order and its last day, if the limit that was `found` in `text` is that of an order.
fn order_limited_by(found: &Captures<'_>, text: &str, written: Date) -> Option<(String, Date)> {
    let limit = found.get(0)?.range();
    let near = text.ceil_char_boundary(limit.start.saturating_sub(SENTENCE_BYTES));
    let sentence_end = [". ", ".\n", "; ", "! "]
        .iter()
        .filter_map(|end| text[near..limit.start].rfind(end))
        .max();
    let before = &text[near + sentence_end.map_or(0, |at| at + 2)..limit.start];
    let after = text[limit.end..text.floor_char_boundary(limit.end + SENTENCE_BYTES)]
        .split([';', '.', '\n'])
        .next()?;
    let words_of = |text: &str| {
        text.to_lowercase()
            .split(|c: char| !c.is_alphabetic() && c != '\'')
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (words_before, words_after) = (words_of(before), words_of(after));
    let has =
        |words: &[String], listed: &[&str]| words.iter().any(|word| listed.contains(&&**word));
    let (word, named) = (
        found["word"].to_ascii_lowercase(),
        found["date"].to_ascii_lowercase().replace('\n', " "),
    );

    let is_past = has(&words_before, &PAST_WORDS)
        || words_before.windows(2).any(|pair| {
            SUBJECTS.contains(&&*pair[0]) && pair[1].ends_with("ed") && pair[1] != "need"
        });
    let is_dated = named.len() > 4 && named.contains(|c: char| c.is_ascii_digit());
    let recurs = !is_dated
        && (has(&words_before, &RECURRING_WORDS)
            || has(&words_after, &RECURRING_WORDS)
            || has(&words_before, &WEEKDAYS)
            || has(&words_before, &["never"]));
    // "The 3rd attempt" is no day, and "until may fail" no month.
    let is_no_day = named.len() <= 4
        && after.starts_with(' ')
        && words_after.first().is_some_and(|next| {
            next.len() > 3 && !is_stop_word(next) && !next.starts_with("while")
        });
    let is_quoted = before.ends_with('-') || before.matches("~~").count() % 2 == 1;
    if is_past || recurs || is_no_day || is_quoted {
        return None;
    }
    let ended = last_day(&named, written)?;
    let is_order = has(&words_before, &ORDER_WORDS);
    let counts = match &*word {
        _ if word.starts_with("expir") => true,
        _ if WEAK_LIMITS.contains(&&*word) => {
            is_order && is_dated && (ended >= written || word != "before")
        }
        // A copied file has the day of the copy, so an order may seem to end before it was written.
        _ => ended >= written || is_order,
    };
    let phrase = one_line(
        &format!(
            "{}{}",
            &before[before.ceil_char_boundary(before.len().saturating_sub(80))..],
            &text[limit]
        )
        .replace(['*', '`'], ""),
    );
    counts.then(|| {
        (
            phrase
                .trim_start_matches(['-', ' ', '>', '#'])
                .trim_end_matches('T')
                .to_owned(),
            ended,
        )
    })
}

/// A day that is named in part is the next such day after the note was written.
fn last_day(named: &str, written: Date) -> Option<Date> {
    let parse = |text: &str| Some(TimeZone::UTC.to_datetime(parse_date(text)?).date());
    let named = named
        .replace(" of ", " ")
        .replace("sept ", "sep ")
        .replace(". ", " ");
    if let Some(nth) = WEEKDAYS.iter().position(|weekday| *weekday == named) {
        return written
            .nth_weekday(1, Weekday::from_monday_zero_offset(nth as i8).ok()?)
            .ok();
    }
    if let Some(day) = named
        .get(..named.len() - 2)
        .filter(|_| named.len() <= 4)
        .and_then(|day| day.parse::<i8>().ok())
    {
        return written
            .series(1.day())
            .take(62)
            .find(|date| date.day() == day);
    }
    match named.as_str() {
        "tomorrow" => written.tomorrow().ok(),
        "next week" => written.checked_add(2.weeks()).ok(),
        _ if named.ends_with("week") => written.checked_add(1.week()).ok(),
        _ if named.ends_with("month") => Some(written.last_of_month()),
        _ => parse(&named).or_else(|| {
            let in_year = |year: i16| {
                parse(&format!("{named} {year}"))
                    .or_else(|| Some(parse(&format!("{named} 1 {year}"))?.last_of_month()))
            };
            in_year(written.year())
                .filter(|&date| date >= written.saturating_sub(1.month()))
                .or_else(|| in_year(written.year() + 1))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(body: &str) -> Option<String> {
        let note = Note::parse(&format!("---\nmodified: 2026-03-01\n---\n{body}"), "note");
        note.expiry("2026-06-01T00:00:00Z".parse().unwrap())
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
            ("The trial expires on Mar 20, 2026", "2026-03-20"),
            (
                "Freeze until\n2026-03-20 because the release was delayed",
                "2026-03-20",
            ),
            ("Staging must not be used until 2026-03-20", "2026-03-20"),
            ("No deploys before 2026-03-20", "2026-03-20"),
            ("The freeze ends 2026-03-20", "2026-03-20"),
            ("Hold the upgrade until April", "2026-04-30"),
            ("Paused until Thursday", "2026-03-05"),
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
            "Run `git log --until 2026-03-05`",
            "~~Freeze until 2026-03-20~~",
            "```\nfreeze until 2026-03-20\n```",
        ] {
            assert_eq!(ended(body), None, "{body}");
        }
    }
}
