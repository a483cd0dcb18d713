//! Orders that hold only until some day, such as "no merges until the 20th".

use std::sync::LazyLock;

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::Regex;

use super::Note;
use super::sections::prose_lines;
use crate::text::{is_stop_word, parse_date};

const MONTH: &str = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?";
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let (day, weekday) = (r"[0-9]{1,2}(?:st|nd|rd|th)?", WEEKDAYS.join("|"));
    let word = r"until|till|through|thru|expires?|expiring|deadline(?: is)?|bis(?: zum)?|jusqu'au";
    let date = format!(
        r"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{1,2}}[./][0-9]{{1,2}}[./][0-9]{{4}}|{MONTH} {day}(?:,? [0-9]{{4}})?|{day} (?:of )?{MONTH}(?:,? [0-9]{{4}})?|[0-9]{{1,2}}(?:st|nd|rd|th)|{weekday}|tomorrow|next week|end of (?:the )?(?:week|month)"
    );
    let between = format!(r"[ :*`(~]+(?:(?:on|at least|after|about|the|this|{weekday}),? )*");
    Regex::new(&format!(r"(?i-u)\b(?<word>{word}){between}(?<date>{date})(?:\b|T)")).expect("the pattern is fixed")
});

/// A sentence with one of these tells what happened, and orders nothing.
const PAST_WORDS: [&str; 16] = [
    "was", "were", "had", "did", "didn't", "wasn't", "weren't", "ran", "went", "took", "lasted", "stayed", "remained",
    "used", "war", "était",
];
/// Outside an order, "through" and "bis" give ranges of what is done.
const ORDER_WORDS: [&str; 20] = [
    "no", "not", "don't", "never", "avoid", "freeze", "frozen", "hold", "paused", "blocked", "only", "valid", "skip",
    "away", "vacation", "leave", "nicht", "keine", "kein", "pas",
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
        let in_body = prose_lines(&self.body).map(|(_, line)| (line, None));
        let lines = in_body.chain(self.description.as_deref().map(|text| (text, Some(self.description_line))));
        let mut limits =
            lines.flat_map(|(line, number)| LIMIT.captures_iter(line).map(move |found| (line, number, found)));
        limits.find_map(|(line, number, found)| {
            let whole = found.get(0)?.range();
            let start =
                [". ", "; ", "! "].iter().filter_map(|end| line[..whole.start].rfind(end)).max().map_or(0, |at| at + 2);
            let end = line[whole.end..].find([';', '.']).map_or(line.len(), |at| whole.end + at);
            let has = |words: &[&str]| {
                let mut said = line[start..end].split(|c: char| !c.is_alphabetic() && c != '\'');
                said.any(|word| words.iter().any(|listed| listed.eq_ignore_ascii_case(word)))
            };
            // "The 3rd attempt" is no day.
            let next_word =
                line[whole.end..].strip_prefix(' ').and_then(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
            if found["date"].len() <= 4 && next_word.is_some_and(|word| word.len() > 3 && !is_stop_word(word)) {
                return None;
            }
            let ended = last_day(&found["date"].to_ascii_lowercase(), written)?;
            // A copied file has the day of the copy, so an order may seem to end before it was written.
            let is_plain_limit =
                ended >= written && !["through", "thru", "bis"].contains(&&*found["word"].to_ascii_lowercase());
            let is_expiry = found["word"].to_ascii_lowercase().starts_with("expir");
            (ended < today && !has(&PAST_WORDS) && (is_plain_limit || is_expiry || has(&ORDER_WORDS))).then(|| {
                let from = line.ceil_char_boundary(start.max(whole.start.saturating_sub(80)));
                let phrase = line[from..whole.end].replace(['*', '`'], "");
                let phrase = phrase.trim_start_matches(['-', ' ', '>', '#']).trim_end_matches('T').to_owned();
                Expiry { line: number.unwrap_or_else(|| self.line_of(line)), phrase, ended }
            })
        })
    }
}

/// A day that is named in part is the next such day after the note was written.
fn last_day(named: &str, written: Date) -> Option<Date> {
    let parse = |text: &str| Some(TimeZone::UTC.to_datetime(parse_date(text)?).date());
    let named = named.replace(" of ", " ").replace("sept ", "sep ").replace(". ", " ");
    if let Some(nth) = WEEKDAYS.iter().position(|weekday| *weekday == named) {
        return written.nth_weekday(1, Weekday::from_monday_zero_offset(nth as i8).ok()?).ok();
    }
    if let Some(day) = named.get(..named.len() - 2).filter(|_| named.len() <= 4).and_then(|day| day.parse::<i8>().ok())
    {
        return written.series(1.day()).take(62).find(|date| date.day() == day);
    }
    match named.as_str() {
        "tomorrow" => written.tomorrow().ok(),
        "next week" => written.checked_add(2.weeks()).ok(),
        _ if named.ends_with("week") => written.checked_add(1.week()).ok(),
        _ if named.ends_with("month") => Some(written.last_of_month()),
        _ => parse(&named).or_else(|| {
            let in_year = |year: i16| parse(&format!("{named} {year}"));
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
        note.expiry("2026-06-01T00:00:00Z".parse().unwrap()).map(|expiry| expiry.ended.to_string())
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
            "```\nfreeze until 2026-03-20\n```",
        ] {
            assert_eq!(ended(body), None, "{body}");
        }
    }
}
