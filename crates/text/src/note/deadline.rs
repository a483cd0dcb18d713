//! Finds the days that a text names, such as "2026-03-20", "the 20th" and "Thursday".

use std::ops::Range;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use regex::{Captures, Regex};

use crate::parse_date;

const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

static DAY: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?";
    let day = r"[0-9]{1,2}(?:st|nd|rd|th)?";
    let weekday = WEEKDAYS.join("|");
    let pattern = format!(
        r"(?ix-u) \b (?:
            (?:(?:{weekday}),?\s\(?)? (?<date>
                [0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}
              | [0-9]{{1,2}}[./][0-9]{{1,2}}[./][0-9]{{4}}
              | {month} \s {day} (?:,?\s[0-9]{{4}})?
              | {day} \s (?:of\s)? {month} (?:,?\s[0-9]{{4}})? )
          | (?<ordinal> [0-9]{{1,2}}) (?:st|nd|rd|th)
          | (?<month> january|february|march|april|may|june|july|august|september|october
              |november|december) (?:\s(?<year>[0-9]{{4}}))?
          | (?<weekday> {weekday})
          | (?<tomorrow> tomorrow)
          | (?<next_week> next\sweek)
          | end\sof\s(?:the\s)? (?: (?<this_week>week) | month )
        ) (?:\b|(?<time>T))"
    );
    Regex::new(&pattern).expect("the pattern is fixed")
});

/// A day as a text names it, which may be only in part.
pub(super) struct Deadline<'a>(Captures<'a>);

pub(super) fn deadlines(text: &str) -> impl Iterator<Item = Deadline<'_>> {
    DAY.captures_iter(text).map(Deadline)
}

pub(super) fn is_weekday(word: &str) -> bool {
    WEEKDAYS.contains(&word.trim_end_matches('s'))
}

impl Deadline<'_> {
    pub fn span(&self) -> Range<usize> {
        let whole = self.0.get_match();
        whole.start()..self.0.name("time").map_or(whole.end(), |time| time.start())
    }

    /// Whether it has both a month and a day, so that it does not come round again.
    pub fn is_date(&self) -> bool {
        self.0.name("date").is_some()
    }

    /// Whether it may be an ordinary word, as in "the 3rd attempt" and "may fail".
    pub fn may_be_a_word(&self) -> bool {
        self.0.name("ordinal").is_some() || self.0[0].eq_ignore_ascii_case("may")
    }

    /// A day that is named in part is the next such day after it was `written`.
    pub fn last_day(&self, written: Date) -> Option<Date> {
        let part = |name| Some(self.0.name(name)?.as_str().to_ascii_lowercase());
        if let Some(date) = part("date") {
            let date = date.replace('\n', " ").replace(". ", " ");
            let date = date.replace(" of ", " ").replace("sept ", "sep ");
            parse(&date)
                .or_else(|| in_nearest_year(written, |year| parse(&format!("{date} {year}"))))
        } else if let Some(month) = part("month") {
            let in_year = |year: i16| Some(parse(&format!("{month} 1 {year}"))?.last_of_month());
            match part("year") {
                Some(year) => in_year(year.parse().ok()?),
                None => in_nearest_year(written, in_year),
            }
        } else if let Some(ordinal) = part("ordinal") {
            let day: i8 = ordinal.parse().ok()?;
            let mut two_months = written.series(1.day()).take(62);
            two_months.find(|date| date.day() == day)
        } else if let Some(weekday) = part("weekday") {
            let nth = WEEKDAYS.iter().position(|name| *name == weekday)?;
            let weekday = Weekday::from_monday_zero_offset(nth as i8).ok()?;
            written.nth_weekday(1, weekday).ok()
        } else if part("tomorrow").is_some() {
            written.tomorrow().ok()
        } else if part("next_week").is_some() {
            written.checked_add(2.weeks()).ok()
        } else if part("this_week").is_some() {
            written.checked_add(1.week()).ok()
        } else {
            Some(written.last_of_month())
        }
    }
}

fn parse(text: &str) -> Option<Date> {
    Some(TimeZone::UTC.to_datetime(parse_date(text)?).date())
}

/// A month's grace allows for a note that was saved again after its day had passed.
fn in_nearest_year(written: Date, in_year: impl Fn(i16) -> Option<Date>) -> Option<Date> {
    in_year(written.year())
        .filter(|&date| date >= written.saturating_sub(1.month()))
        .or_else(|| in_year(written.year() + 1))
}
