//! The time that a question names, as in "two weeks ago", "yesterday" or "in March".

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use whydex_text::{Word, lexicon, words};

pub struct Period {
    /// The words that say it.
    pub span: Range<usize>,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// The first and the last day of a period, and how many words it took to say.
struct Days {
    first: Date,
    last: Date,
    word_count: usize,
}

/// Days are those of UTC, in which notes are dated.
pub fn period_in(question: &str, now: Timestamp) -> Option<Period> {
    let today = TimeZone::UTC.to_datetime(now).date();
    let asked = words(question);
    let phrases = Phrases::from_lexicon();
    (0..asked.len().min(MAX_WORDS_READ)).find_map(|start| {
        let rest = &asked[start..];
        let days = phrases
            .relative(rest, today)
            .or_else(|| phrases.in_calendar(rest, today))?;
        let is_hedged = start > 0 && phrases.hedges.contains(&&*asked[start - 1].text);
        let midnight = |day: Date| TimeZone::UTC.to_timestamp(day.into()).ok();
        Some(Period {
            span: asked[start - usize::from(is_hedged)].span.start
                ..rest[days.word_count - 1].span.end,
            since: midnight(days.first)?,
            until: midnight(days.last.tomorrow().ok()?)? - 1.second(),
        })
    })
}

const MAX_WORDS_READ: usize = 100;

/// An entry `phrase = value` of the lexicon.
struct Phrase {
    words: Vec<String>,
    value: &'static str,
}

struct Phrases {
    days_ago: Vec<Phrase>,
    units_ago: Vec<Phrase>,
    numbers: Vec<Phrase>,
    months: Vec<Phrase>,
    weekdays: Vec<Phrase>,
    prepositions: Vec<&'static str>,
    hedges: Vec<&'static str>,
}

impl Phrases {
    fn from_lexicon() -> Self {
        let phrases = |name: &str| {
            let entries = lexicon::list(name)
                .into_iter()
                .filter_map(|entry| entry.split_once(" = "));
            let phrase = |(phrase, value): (&str, _)| Phrase {
                words: words(phrase).into_iter().map(|word| word.text).collect(),
                value,
            };
            let mut phrases: Vec<Phrase> = entries.map(phrase).collect();
            phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.words.len()));
            phrases
        };
        Self {
            days_ago: phrases("days-ago"),
            units_ago: phrases("units-ago"),
            numbers: phrases("number"),
            months: phrases("month"),
            weekdays: phrases("weekday"),
            prepositions: lexicon::list("in-time"),
            hedges: lexicon::list("about-time"),
        }
    }

    /// "Yesterday", "last week", "three months ago".
    fn relative(&self, asked: &[Word], today: Date) -> Option<Days> {
        let back = |days: i64| today.checked_sub(days.days()).ok();
        if let Some(phrase) = starting(&self.days_ago, asked) {
            let (latest, earliest) = phrase.value.split_once(' ')?;
            let (first, last) = (back(earliest.parse().ok()?)?, back(latest.parse().ok()?)?);
            return Some(Days {
                first,
                last,
                word_count: phrase.words.len(),
            });
        }
        self.units_ago.iter().find_map(|phrase| {
            let slot = phrase.words.iter().position(|word| word == "n")?;
            let after_slot = strip(&phrase.words[..slot], asked)?;
            let (count, after_number) = self.number(after_slot)?;
            let rest = strip(&phrase.words[slot + 1..], after_number)?;
            let unit: i64 = phrase.value.parse().ok()?;
            // People round to the unit, and are vaguer about what is further back.
            let (days, slack) = (count * unit, (unit / 2).max(count * unit / 6));
            let (first, last) = (back(days + slack)?, back((days - slack).max(0))?);
            Some(Days {
                first,
                last,
                word_count: asked.len() - rest.len(),
            })
        })
    }

    fn number<'a>(&self, asked: &'a [Word]) -> Option<(i64, &'a [Word])> {
        match starting(&self.numbers, asked) {
            Some(phrase) => Some((phrase.value.parse().ok()?, &asked[phrase.words.len()..])),
            None => Some((asked.first()?.text.parse::<u8>().ok()?.into(), &asked[1..])),
        }
    }

    /// "In March", "in March 2025", "on Tuesday", "in 2025", "on 2026-03-12".
    fn in_calendar(&self, asked: &[Word], today: Date) -> Option<Days> {
        let (preposition, rest) = asked.split_first()?;
        if !self.prepositions.contains(&&*preposition.text) {
            return None;
        }
        let number = |at: usize| rest.get(at)?.text.parse::<i16>().ok();
        let year = |at: usize| number(at).filter(|year| (2020..=today.year()).contains(year));
        if let Some(month) = starting(&self.months, rest) {
            let (length, month) = (month.words.len(), month.value.parse::<i8>().ok()?);
            let latest = today.year() - i16::from(month > today.month());
            let first = Date::new(year(length).unwrap_or(latest), month, 1).ok()?;
            let day =
                number(length).and_then(|day| first.with().day(day.try_into().ok()?).build().ok());
            let word_count = 1 + length + usize::from(year(length).is_some() || day.is_some());
            let last = day.unwrap_or(first.last_of_month());
            return Some(Days {
                first: day.unwrap_or(first),
                last,
                word_count,
            });
        }
        if let Some(weekday) = starting(&self.weekdays, rest) {
            let wanted = jiff::civil::Weekday::from_monday_one_offset(weekday.value.parse().ok()?);
            let day = today.nth_weekday(-1, wanted.ok()?).ok()?;
            return Some(Days {
                first: day,
                last: day,
                word_count: 1 + weekday.words.len(),
            });
        }
        let year = year(0)?;
        let small = |at: usize| i8::try_from(number(at)?).ok();
        if let Some(day) = small(1)
            .zip(small(2))
            .and_then(|(month, day)| Date::new(year, month, day).ok())
        {
            return Some(Days {
                first: day,
                last: day,
                word_count: 4,
            });
        }
        let first = Date::new(year, 1, 1).ok()?;
        // "In 2026.4" is a version.
        number(1).is_none().then(|| Days {
            first,
            last: first.last_of_year(),
            word_count: 2,
        })
    }
}

fn starting<'a>(phrases: &'a [Phrase], asked: &[Word]) -> Option<&'a Phrase> {
    phrases
        .iter()
        .find(|phrase| strip(&phrase.words, asked).is_some())
}

fn strip<'a>(prefix: &[String], asked: &'a [Word]) -> Option<&'a [Word]> {
    let (start, rest) = asked.split_at_checked(prefix.len())?;
    start
        .iter()
        .map(|word| &word.text)
        .eq(prefix)
        .then_some(rest)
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
