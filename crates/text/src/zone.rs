//! The user's time zone. A daemon's may differ, so only the process that asks may use it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

const SECONDS_IN_A_DAY: i64 = 86_400;

/// The time on the user's clocks, or in UTC on a machine with no zone data.
pub fn local(time: Timestamp) -> ZonedDateTime {
    static ZONE: LazyLock<TimeZone> =
        LazyLock::new(|| zone_from_its_file().unwrap_or_else(TimeZone::system));
    time.to_zoned_datetime(ZONE.clone())
}

/// `TimeZone::system` first lists over a thousand files, which the hook should not wait for.
fn zone_from_its_file() -> Option<TimeZone> {
    if !cfg!(unix) || std::env::var_os("TZDIR").is_some() {
        return None;
    }
    let file = match std::env::var_os("TZ") {
        Some(name) => Path::new("/usr/share/zoneinfo").join(name),
        None => PathBuf::from("/etc/localtime"),
    };
    TimeZone::tzif("Local", &std::fs::read(file).ok()?).ok()
}

/// "2026-03-01", in the user's zone. A note's date goes through [`note_time`] first.
pub fn day(of: Timestamp) -> String {
    local(of).date().to_string()
}

pub fn utc_date(of: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(of).date()
}

/// A note's date with no time of day is kept as midnight in UTC, and means that day in every zone.
pub fn is_bare_date(unix_seconds: i64) -> bool {
    unix_seconds % SECONDS_IN_A_DAY == 0
}

/// The time to show for a note's `modified`. A bare date is the start of the user's own day.
pub fn note_time(modified: Timestamp) -> Timestamp {
    if !is_bare_date(modified.as_second()) {
        return modified;
    }
    let midnight = utc_date(modified).into();
    let start = local(modified).time_zone().to_timestamp(midnight);
    start.unwrap_or(modified)
}
