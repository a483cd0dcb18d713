//! The stretch of time that a question or a filter names, such as "yesterday" or "in March".

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::{NamedTime, named_time};
use crate::dates::{Spelled, spelled};
use crate::lexicon::{self, strip_words};
use crate::{Word, words};

const MAX_WORDS_READ: usize = 100;
/// In a question, an earlier year is more likely some other number.
const FIRST_YEAR: i16 = 2020;
const MAX_YEARS_BETWEEN_LEAP_DAYS: i16 = 8;
const FORMS: &str = "give a date such as 2026-03-01, words such as today, yesterday, monday, \
                     march, \"march 2026\" or \"last week\", or an age such as 12h, 30d, 2w, 6m or 1y";

/// Its first and its last second, and the user's days on which they fall. With both, whoever gets
/// it has no need of the user's zone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Period {
    pub since: Timestamp,
    pub until: Timestamp,
    pub first_day: Date,
    pub last_day: Date,
}

/// A period in a question.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mention {
    /// The words that say it.
    pub span: Range<usize>,
    pub period: Period,
}

/// People misremember, so "last week" is wider in a question than in a filter.
#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Rough,
    Exact,
}

/// The first and the last day of a period, and where its words end in the text.
struct Days {
    first: Date,
    last: Date,
    end: usize,
}

impl Period {
    /// Reads the whole of a filter's value. The error says what may be given.
    pub fn parse(text: &str, now: &ZonedDateTime) -> Result<Self, &'static str> {
        let (text, zone) = (text.trim(), now.time_zone());
        let period = match spelled(text) {
            Some(Spelled::Instant(time)) => Some(Self::at(time, zone)),
            Some(Spelled::WithoutZone(time)) if text.contains(':') || time.hour() > 0 => zone
                .to_timestamp(time)
                .ok()
                .map(|time| Self::at(time, zone)),
            Some(Spelled::WithoutZone(day)) => Self::of_days(day.date(), day.date(), zone),
            None => Self::in_words(text, now).or_else(|| {
                Some(Self::at(
                    now.checked_sub(age(text)?).ok()?.timestamp(),
                    zone,
                ))
            }),
        };
        period.ok_or(FORMS)
    }

    fn in_words(text: &str, now: &ZonedDateTime) -> Option<Self> {
        let (given, today) = (words(text), now.date());
        let days = relative(&given, today, Precision::Exact)
            .or_else(|| named(text, 0, today))
            .or_else(|| after_preposition(text, &given, today))
            .filter(|days| days.end == text.len())?;
        Self::of_days(days.first, days.last, now.time_zone())
    }

    fn at(time: Timestamp, zone: &TimeZone) -> Self {
        let day = zone.to_datetime(time).date();
        Self {
            since: time,
            until: time,
            first_day: day,
            last_day: day,
        }
    }

    /// A day ends where the next begins, since not every day has 24 hours.
    fn of_days(first_day: Date, last_day: Date, zone: &TimeZone) -> Option<Self> {
        let start = |day: Date| zone.to_timestamp(day.into()).ok();
        Some(Self {
            since: start(first_day)?,
            until: start(last_day.tomorrow().ok()?)?
                .checked_sub(1.second())
                .ok()?,
            first_day,
            last_day,
        })
    }
}

pub fn period_in(question: &str, now: &ZonedDateTime) -> Option<Mention> {
    let (asked, today) = (words(question), now.date());
    let is_plausible = |days: &Days| (FIRST_YEAR..=today.year()).contains(&days.first.year());
    (0..asked.len().min(MAX_WORDS_READ)).find_map(|start| {
        let rest = &asked[start..];
        let days = relative(rest, today, Precision::Rough)
            .or_else(|| after_preposition(question, rest, today).filter(is_plausible))?;
        let is_hedged = start > 0 && lexicon::list("about-time").contains(&asked[start - 1].text);
        Some(Mention {
            span: asked[start - usize::from(is_hedged)].span.start..days.end,
            period: Period::of_days(days.first, days.last, now.time_zone())?,
        })
    })
}

/// "12h" or "2w".
fn age(text: &str) -> Option<Span> {
    // Notes are days old, so `6m` is months.
    match text.strip_suffix('m').map(str::parse::<i32>) {
        Some(Ok(months)) => Span::new().try_months(months).ok(),
        _ => text.parse::<Span>().ok().map(Span::abs),
    }
}

/// "Yesterday", "last week", "three months ago".
fn relative(asked: &[Word], today: Date, precision: Precision) -> Option<Days> {
    let back = |days: i64| today.checked_sub(days.days()).ok();
    let days = |(first, last), rest: &[Word]| {
        let end = asked[asked.len() - rest.len() - 1].span.end;
        Some(Days { first, last, end })
    };
    if let Some((value, rest)) = lexicon::list("days-ago").strip_from(asked) {
        let mut value = value.split(' ');
        let (least, most) = (value.next()?.parse().ok()?, value.next()?.parse().ok()?);
        let bounds = match value.next().filter(|_| precision == Precision::Exact) {
            Some(unit) if least == 0 => unit_around(today, unit)?,
            Some(unit) => unit_around(unit_around(today, unit)?.0.yesterday().ok()?, unit)?,
            None => (back(most)?, back(least)?),
        };
        return days(bounds, rest);
    }
    let mut phrases = lexicon::list("units-ago").phrases().iter();
    phrases.find_map(|phrase| {
        let slot = phrase.words.iter().position(|word| word == "n")?;
        let (count, after_number) = number(strip_words(&phrase.words[..slot], asked)?)?;
        let rest = strip_words(&phrase.words[slot + 1..], after_number)?;
        let unit: i64 = phrase.value.parse().ok()?;
        let ago = count * unit;
        if precision == Precision::Exact {
            let span = match unit {
                30 => count.months(),
                365 => count.years(),
                _ => ago.days(),
            };
            let day = today.checked_sub(span).ok()?;
            return days((day, day), rest);
        }
        // People round to the unit, and are vaguer about what is further back.
        let slack = (unit / 2).max(ago / 6);
        days((back(ago + slack)?, back((ago - slack).max(0))?), rest)
    })
}

/// The first and the last day of the week, the month or the year. A week starts on Monday.
fn unit_around(day: Date, unit: &str) -> Option<(Date, Date)> {
    match unit {
        "week" => {
            let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
            Some((monday, monday.saturating_add(6.days())))
        }
        "month" => Some((day.first_of_month(), day.last_of_month())),
        "year" => Some((day.first_of_year(), day.last_of_year())),
        _ => None,
    }
}

fn number(asked: &[Word]) -> Option<(i64, &[Word])> {
    match lexicon::list("number").strip_from(asked) {
        Some((number, rest)) => Some((number.parse().ok()?, rest)),
        None => Some((asked.first()?.text.parse::<u8>().ok()?.into(), &asked[1..])),
    }
}

/// "In March", "on Tuesday", "last Tuesday", "in 2025", "on 2026-03-12".
fn after_preposition(text: &str, asked: &[Word], today: Date) -> Option<Days> {
    let (_, after) = lexicon::list("in-time").strip_from(asked)?;
    let start = after.first()?.span.start;
    let days = named(text, start, today)?;
    // Said on a Tuesday, "on Tuesday" is a week ago. Said in March, only "last March" is a year ago.
    let is_weekday = matches!(named_time(&text[start..])?.0, NamedTime::Weekday(_));
    if days.last >= today && (is_weekday || asked[0].text == "last") {
        return named(text, start, days.first.yesterday().ok()?);
    }
    Some(days)
}

/// The month, weekday, year or date at `start`. Named in part, it is the last to begin by `latest`.
fn named(text: &str, start: usize, latest: Date) -> Option<Days> {
    let (time, rest) = named_time(&text[start..])?;
    let (first, last) = match time {
        NamedTime::Month(month) => match month.year {
            Some(year) => month.days_in(year)?,
            None => (0..=MAX_YEARS_BETWEEN_LEAP_DAYS)
                .filter_map(|back| month.days_in(latest.year() - back))
                .find(|&(first, _)| first <= latest)?,
        },
        NamedTime::Year(year) => unit_around(Date::new(year, 1, 1).ok()?, "year")?,
        NamedTime::Weekday(weekday) => {
            let day = latest.tomorrow().ok()?.nth_weekday(-1, weekday).ok()?;
            (day, day)
        }
        NamedTime::Ordinal(_) => return None,
    };
    let end = text.len() - rest.len();
    Some(Days { first, last, end })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 18:30 on Monday 2 November in Los Angeles, the day after the clocks went back.
    fn monday_evening() -> ZonedDateTime {
        let now: Timestamp = "2026-11-03T02:30:00Z".parse().unwrap();
        now.to_zoned_datetime(TimeZone::posix("PST8PDT,M3.2.0,M11.1.0").unwrap())
    }

    #[test]
    fn a_filter_names_exact_days() {
        for (text, expected) in [
            ("today", "2026-11-02 2026-11-02"),
            ("Yesterday", "2026-11-01 2026-11-01"),
            ("monday", "2026-11-02 2026-11-02"),
            ("last monday", "2026-10-26 2026-10-26"),
            ("friday", "2026-10-30 2026-10-30"),
            ("march", "2026-03-01 2026-03-31"),
            ("december", "2025-12-01 2025-12-31"),
            ("last november", "2025-11-01 2025-11-30"),
            ("march 2025", "2025-03-01 2025-03-31"),
            ("nov 20", "2025-11-20 2025-11-20"),
            ("feb 29", "2024-02-29 2024-02-29"),
            ("2019", "2019-01-01 2019-12-31"),
            ("this week", "2026-11-02 2026-11-08"),
            ("last week", "2026-10-26 2026-11-01"),
            ("letzte Woche", "2026-10-26 2026-11-01"),
            ("last month", "2026-10-01 2026-10-31"),
            ("last year", "2025-01-01 2025-12-31"),
            ("this year", "2026-01-01 2026-12-31"),
            ("two months ago", "2026-09-02 2026-09-02"),
            ("3 days ago", "2026-10-30 2026-10-30"),
            ("6m", "2026-05-02 2026-05-02"),
        ] {
            let period = Period::parse(text, &monday_evening()).expect(text);
            let days = format!("{} {}", period.first_day, period.last_day);
            assert_eq!(days, expected, "{text}");
        }
        for text in [
            "",
            "soon",
            "march madness",
            "feb 30",
            "last",
            "01/02/2026",
            "99999y",
        ] {
            assert!(Period::parse(text, &monday_evening()).is_err(), "{text}");
        }
    }

    #[test]
    fn bounds_are_those_of_the_users_clocks() {
        for (text, since, until) in [
            ("yesterday", "11-01T07:00:00", "11-02T07:59:59"),
            ("2026-03-08", "03-08T08:00:00", "03-09T06:59:59"),
            ("2026-11-02 09:00", "11-02T17:00:00", "11-02T17:00:00"),
            ("2026-11-02 09:00 UTC", "11-02T09:00:00", "11-02T09:00:00"),
            ("2026-11-02T00:00:00Z", "11-02T00:00:00", "11-02T00:00:00"),
            ("12h", "11-02T14:30:00", "11-02T14:30:00"),
        ] {
            let period = Period::parse(text, &monday_evening()).expect(text);
            assert_eq!(period.since.to_string(), format!("2026-{since}Z"));
            assert_eq!(period.until.to_string(), format!("2026-{until}Z"));
        }
    }

    #[test]
    fn reads_times_as_people_say_them() {
        let friday: Timestamp = "2026-06-19T10:00:00Z".parse().unwrap();
        let friday = friday.to_zoned_datetime(TimeZone::UTC);
        let read = |question: &str| {
            let Mention { span, period } = period_in(question, &friday)?;
            let (first, last) = (period.first_day, period.last_day);
            Some(format!("{} {first} {last}", &question[span]))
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
