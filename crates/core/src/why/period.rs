//! The time that a question names, as in "two weeks ago", "yesterday" or "in March".

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use whydex_text::calendar::{NamedTime, named_time};
use whydex_text::lexicon::{self, strip_words};
use whydex_text::{Word, utc_date, words};

const MAX_WORDS_READ: usize = 100;
/// An earlier year is more likely some other number.
const FIRST_YEAR: i16 = 2020;

pub struct Period {
    /// The words that say it.
    pub span: Range<usize>,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// The first and the last day of a period, and where its words end in the question.
struct Days {
    first: Date,
    last: Date,
    end: usize,
}

/// Days are those of UTC, in which notes are dated.
pub fn period_in(question: &str, now: Timestamp) -> Option<Period> {
    let (asked, today) = (words(question), utc_date(now));
    (0..asked.len().min(MAX_WORDS_READ)).find_map(|start| {
        let rest = &asked[start..];
        let days = relative(rest, today).or_else(|| in_calendar(question, rest, today))?;
        let is_hedged = start > 0 && lexicon::list("about-time").contains(&asked[start - 1].text);
        let midnight = |day: Date| TimeZone::UTC.to_timestamp(day.into()).ok();
        Some(Period {
            span: asked[start - usize::from(is_hedged)].span.start..days.end,
            since: midnight(days.first)?,
            until: midnight(days.last.tomorrow().ok()?)? - 1.second(),
        })
    })
}

/// "Yesterday", "last week", "three months ago".
fn relative(asked: &[Word], today: Date) -> Option<Days> {
    let days_back = |most: i64, least: i64, rest: &[Word]| {
        Some(Days {
            first: today.checked_sub(most.days()).ok()?,
            last: today.checked_sub(least.days()).ok()?,
            end: asked[asked.len() - rest.len() - 1].span.end,
        })
    };
    if let Some((days, rest)) = lexicon::list("days-ago").strip_from(asked) {
        let (least, most) = days.split_once(' ')?;
        return days_back(most.parse().ok()?, least.parse().ok()?, rest);
    }
    let mut phrases = lexicon::list("units-ago").phrases().iter();
    phrases.find_map(|phrase| {
        let slot = phrase.words.iter().position(|word| word == "n")?;
        let (count, after_number) = number(strip_words(&phrase.words[..slot], asked)?)?;
        let rest = strip_words(&phrase.words[slot + 1..], after_number)?;
        let unit: i64 = phrase.value.parse().ok()?;
        // People round to the unit, and are vaguer about what is further back.
        let (days, slack) = (count * unit, (unit / 2).max(count * unit / 6));
        days_back(days + slack, (days - slack).max(0), rest)
    })
}

fn number(asked: &[Word]) -> Option<(i64, &[Word])> {
    match lexicon::list("number").strip_from(asked) {
        Some((number, rest)) => Some((number.parse().ok()?, rest)),
        None => Some((asked.first()?.text.parse::<u8>().ok()?.into(), &asked[1..])),
    }
}

/// "In March", "in March 2025", "on Tuesday", "in 2025", "on 2026-03-12".
fn in_calendar(question: &str, asked: &[Word], today: Date) -> Option<Days> {
    let (_, after) = lexicon::list("in-time").strip_from(asked)?;
    let (time, rest) = named_time(&question[after.first()?.span.start..])?;
    let (first, last) = match time {
        NamedTime::Month(month) => {
            let latest = today.year() - i16::from(month.month > today.month());
            month.days_in(month.year.unwrap_or(latest))?
        }
        NamedTime::Year(year) => (Date::new(year, 1, 1).ok()?, Date::new(year, 12, 31).ok()?),
        NamedTime::Weekday(weekday) => {
            let day = today.nth_weekday(-1, weekday).ok()?;
            (day, day)
        }
        NamedTime::Ordinal(_) => return None,
    };
    let end = question.len() - rest.len();
    let is_plausible = (FIRST_YEAR..=today.year()).contains(&first.year());
    is_plausible.then_some(Days { first, last, end })
}

#[cfg(test)]
mod tests {
    use super::*;
    use whydex_text::day;

    #[test]
    fn reads_times_as_people_say_them() {
        let friday = "2026-06-19T10:00:00Z".parse().unwrap();
        let read = |question: &str| {
            let Period { span, since, until } = period_in(question, friday)?;
            Some(format!("{} {} {}", &question[span], day(since), day(until)))
        };
        for expected in [
            "yesterday 2026-06-18 2026-06-18",
            "about two weeks ago 2026-06-02 2026-06-08",
            "3 days ago 2026-06-16 2026-06-16",
            "a couple of months ago 2026-04-05 2026-05-05",
            "last week 2026-06-06 2026-06-16",
            "in March 2026-03-01 2026-03-31",
            "in November 2025-11-01 2025-11-30",
            "back in March 2025 2025-03-01 2025-03-31",
            "on March 12 2026-03-12 2026-03-12",
            "on 12 March 2025 2025-03-12 2025-03-12",
            "last Tuesday 2026-06-16 2026-06-16",
            "on 2026-03-12 2026-03-12 2026-03-12",
            "in 2025 2025-01-01 2025-12-31",
            "vor zwei Wochen 2026-06-02 2026-06-08",
            "im März 2026-03-01 2026-03-31",
            "两周前 2026-06-02 2026-06-08",
            "вчера 2026-06-18 2026-06-18",
        ] {
            let words = &expected[..expected.len() - 22];
            assert_eq!(
                read(&format!("why kafka {words}?")).as_deref(),
                Some(expected)
            );
        }
        for question in [
            "why may it fail",
            "why keep logs two weeks",
            "why in 2026.4",
            "why on 8080",
        ] {
            assert_eq!(read(question), None);
        }
    }
}
