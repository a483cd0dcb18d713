//! A date that is the whole of a value, as people and programs spell it. `calendar` reads prose.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;

use super::zone::day;

const DAY_FORMATS: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%Y年%m月%d日",
    "%B %d %Y",
    "%b %d %Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%A %B %d %Y",
    "%a %b %d %Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
];
const TIME_FORMATS: [&str; 6] = [
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S%.f %z",
];

#[derive(PartialEq)]
pub(super) enum Spelled {
    Instant(Timestamp),
    WithoutZone(DateTime),
}

/// A time without a zone is UTC. A date that can be read in two ways, like 01/02/2026, is `None`.
pub fn parse_date(text: &str) -> Option<Timestamp> {
    match spelled(text)? {
        Spelled::Instant(time) => Some(time),
        Spelled::WithoutZone(time) => TimeZone::UTC.to_timestamp(time).ok(),
    }
}

pub(super) fn spelled(text: &str) -> Option<Spelled> {
    let text = text.trim();
    if let Ok(time) = text.parse() {
        return Some(Spelled::Instant(time));
    }
    if let Ok(time) = text.parse() {
        return Some(Spelled::WithoutZone(time));
    }
    if let Some(Ok(time)) = text.strip_suffix(" UTC").map(str::parse) {
        return TimeZone::UTC.to_timestamp(time).ok().map(Spelled::Instant);
    }
    if text.len() > 60 {
        return None;
    }
    match (text.len(), text.parse()) {
        (10, Ok(seconds)) => return Timestamp::from_second(seconds).ok().map(Spelled::Instant),
        (13, Ok(milliseconds)) => {
            return Timestamp::from_millisecond(milliseconds)
                .ok()
                .map(Spelled::Instant);
        }
        _ => {}
    }
    if let Ok(time) = rfc2822::parse(text) {
        return Some(Spelled::Instant(time.timestamp()));
    }
    let plain = text
        .replace(',', "")
        .split_whitespace()
        .map(without_ordinal)
        .collect::<Vec<_>>()
        .join(" ");
    let mut readings = DAY_FORMATS.iter().filter_map(|day| {
        TIME_FORMATS.iter().find_map(|time| {
            let parsed = strtime::parse(format!("{day}{time}"), &plain).ok()?;
            let date: Date = parsed.to_date().ok().filter(|date| date.year() >= 1970)?;
            Some(match parsed.to_timestamp() {
                Ok(time) => Spelled::Instant(time),
                Err(_) => {
                    Spelled::WithoutZone(date.to_datetime(parsed.to_time().unwrap_or_default()))
                }
            })
        })
    });
    let first = readings.next()?;
    readings.all(|other| other == first).then_some(first)
}

/// "3 days ago".
pub fn age(of: Timestamp, now: Timestamp) -> String {
    const UNITS: [(&str, i64); 6] = [
        ("year", 31_557_600),
        ("month", 2_629_800),
        ("week", 604_800),
        ("day", 86_400),
        ("hour", 3600),
        ("minute", 60),
    ];
    let seconds = now.as_second() - of.as_second();
    match UNITS.into_iter().find(|(_, length)| seconds >= *length) {
        Some((unit, length)) => {
            format!("{} ago", super::counted((seconds / length) as usize, unit))
        }
        None if seconds < -86_400 => format!("dated {}", day(of)),
        None => "just now".into(),
    }
}

/// "20" for "20th".
pub(super) fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending));
    number
        .filter(|number| number.parse::<u8>().is_ok())
        .unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::parse_date;

    #[test]
    fn reads_every_unambiguous_spelling() {
        for text in [
            "2026-03-21",
            "2026-03-21T00:00:00.000Z",
            "2026-03-21 01:00:00+01:00",
            "2026/3/21",
            "21.03.2026",
            "March 21st, 2026",
            "21 Mar 2026",
            "21/03/2026",
            "3/21/2026 12:00 AM",
            "1774051200",
            "20260321",
            "Sat, 21 Mar 2026 00:00:00 +0000",
            "2026年3月21日",
        ] {
            assert_eq!(
                parse_date(text).map(|t| t.to_string()).as_deref(),
                Some("2026-03-21T00:00:00Z"),
                "{text}"
            );
        }
        for text in ["01/02/2026", "soon", "2026-13-01", "21.03.26", ""] {
            assert_eq!(parse_date(text), None, "{text}");
        }
    }
}
