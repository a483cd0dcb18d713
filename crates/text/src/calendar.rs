//! The one grammar of dates in prose: "2026-03-20", "Friday 20 March", "March 2025", "the 20th".
//!
//! A date is often named only in part. A question then means the last such date and a deadline the
//! next one, so each caller fills in the rest.

mod period;

use jiff::civil::{Date, Weekday};

use super::dates::{parse_date, without_ordinal};
use super::fold::{fold, is_unspaced};
use super::lexicon::{self, PhraseList};
use super::zone::utc_date;
pub use period::{Mention, Period, period_in};

#[derive(Clone, Copy)]
pub enum NamedTime {
    Month(NamedMonth),
    Year(i16),
    Weekday(Weekday),
    /// "20th", with no month.
    Ordinal(i8),
}

/// A month, or one day of it.
#[derive(Clone, Copy)]
pub struct NamedMonth {
    pub year: Option<i16>,
    pub month: i8,
    pub day: Option<i8>,
}

impl NamedMonth {
    /// Its first and its last day, if it is in `year`.
    pub fn days_in(self, year: i16) -> Option<(Date, Date)> {
        let first = Date::new(year, self.month, self.day.unwrap_or(1)).ok()?;
        match self.day {
            Some(_) => Some((first, first)),
            None => Some((first, first.last_of_month())),
        }
    }
}

// Each function below reads the start of `text`, and also gives the text that is left.

pub fn named_time(text: &str) -> Option<(NamedTime, &str)> {
    if let Some((nth, rest)) = name_in(lexicon::list("weekday"), text) {
        let next = after_space(rest, ',').map(|next| next.trim_start_matches('('));
        return match next.and_then(month) {
            Some((month, rest)) if month.day.is_some() => Some((NamedTime::Month(month), rest)),
            _ => {
                let weekday = Weekday::from_monday_one_offset(nth).ok()?;
                Some((NamedTime::Weekday(weekday), rest))
            }
        };
    }
    if let Some((month, rest)) = month(text) {
        return Some((NamedTime::Month(month), rest));
    }
    if let Some((day, rest)) = day(text) {
        let has_ending = !text[..text.len() - rest.len()].ends_with(char::is_numeric);
        return has_ending.then_some((NamedTime::Ordinal(day), rest));
    }
    // "2026.4" is a version.
    let (year, rest) = year(text)?;
    let next = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    (!next.starts_with(char::is_numeric)).then_some((NamedTime::Year(year), rest))
}

fn month(text: &str) -> Option<(NamedMonth, &str)> {
    date_in_digits(text).or_else(|| month_by_name(text))
}

/// "2026-03-20" or "20.03.2026".
fn date_in_digits(text: &str) -> Option<(NamedMonth, &str)> {
    let after_number = |text| str::trim_start_matches(text, |c: char| c.is_ascii_digit());
    let second = after_number(text).strip_prefix(['-', '/', '.'])?;
    let third = after_number(second).strip_prefix(['-', '/', '.'])?;
    let rest = after_number(third);
    let date = utc_date(parse_date(&text[..text.len() - rest.len()])?);
    let month = NamedMonth {
        year: Some(date.year()),
        month: date.month(),
        day: Some(date.day()),
    };
    Some((month, rest))
}

/// "March", "Mar. 20th" or "20th of March", each with or without a year.
fn month_by_name(text: &str) -> Option<(NamedMonth, &str)> {
    let months = lexicon::list("month");
    let (month, day, rest) = if let Some((month, rest)) = name_in(months, text) {
        match after_space(rest, '.').and_then(day) {
            Some((day, rest)) => (month, Some(day), rest),
            None => (month, None, rest),
        }
    } else {
        let (day, rest) = day(text)?;
        let rest = rest.strip_prefix(char::is_whitespace)?;
        let (month, rest) = name_in(months, rest.trim_start_matches("of "))?;
        (month, Some(day), rest)
    };
    let (year, rest) = match after_space(rest, ',').and_then(year) {
        Some((year, rest)) => (Some(year), rest),
        None => (None, rest),
    };
    Some((NamedMonth { year, month, day }, rest))
}

/// "20" or "20th".
fn day(text: &str) -> Option<(i8, &str)> {
    let (word, rest) = first_word(text);
    let day = without_ordinal(&word).parse().ok()?;
    (1..=31).contains(&day).then_some((day, rest))
}

fn year(text: &str) -> Option<(i16, &str)> {
    let (word, rest) = first_word(text);
    let year = word.parse().ok()?;
    (1970..2100).contains(&year).then_some((year, rest))
}

/// The number of a month or a weekday.
fn name_in<'a>(names: &PhraseList, text: &'a str) -> Option<(i8, &'a str)> {
    let (word, rest) = first_word(text);
    let name = names.phrases().iter().find(|name| name.words == [&*word])?;
    Some((name.value.parse().ok()?, rest))
}

fn first_word(text: &str) -> (String, &str) {
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() && !is_unspaced(c));
    (fold(&text[..text.len() - rest.len()]), rest)
}

/// The `mark` before the space may be left out.
fn after_space(text: &str, mark: char) -> Option<&str> {
    let text = text.strip_prefix(mark).unwrap_or(text);
    text.strip_prefix(char::is_whitespace)
}
