//! The flags that choose among notes.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

use whydex_core::catalog::Filter;
use whydex_sources::platform::Clock;
use whydex_text::note::Source;
use whydex_text::parse_date;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only notes of this type, such as feedback or project
    #[arg(long = "type", value_name = "TYPE")]
    kinds: Vec<String>,
    /// Only this project: a name, an id, or a path such as `.`
    #[arg(long = "project", value_name = "NAME|PATH", allow_hyphen_values = true)]
    projects: Vec<String>,
    /// Only notes from this kind of file
    #[arg(long = "source", value_name = "SOURCE", ignore_case = true, value_parser = source_parser())]
    sources: Vec<Source>,
    /// Only notes dated on or after this: 2026-03-01, or an age such as 12h, 30d, 2w, 6m, 1y
    #[arg(long, value_name = "DATE|AGE", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only notes dated on or before this
    #[arg(long, value_name = "DATE|AGE", value_parser = last_moment)]
    until: Option<Timestamp>,
}

impl From<Filters> for Filter {
    fn from(
        Filters {
            kinds,
            projects,
            sources,
            since,
            until,
        }: Filters,
    ) -> Self {
        let mut filter = Self {
            kinds,
            projects,
            sources,
            since,
            until,
        };
        filter.anchor_projects();
        filter
    }
}

fn source_parser() -> impl TypedValueParser<Value = Source> {
    PossibleValuesParser::new(Source::ALL.map(Source::name))
        .try_map(|name| Source::named(&name).ok_or("no such source"))
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || {
        // A bad clock is reported by the command itself, before any filter is used.
        let now = Clock::from_environment().unwrap_or(Clock::SYSTEM).now();
        let then = now.to_zoned_datetime(TimeZone::UTC).checked_sub(age(text)?);
        Some(then.ok()?.timestamp())
    };
    parse_date(text)
        .or_else(ago)
        .ok_or("give a date such as 2026-03-01, or an age such as 12h, 30d, 2w, 6m or 1y")
}

/// A day with no time of day lasts to its end.
fn last_moment(text: &str) -> Result<Timestamp, &'static str> {
    let start = moment(text)?;
    let is_whole_day =
        parse_date(text).is_some() && !text.contains(':') && start.as_second() % 86_400 == 0;
    Ok(if is_whole_day {
        start.checked_add(86_399.seconds()).unwrap_or(start)
    } else {
        start
    })
}

fn age(text: &str) -> Option<Span> {
    // Notes are days old, so `6m` is months.
    match text.strip_suffix('m').map(str::parse::<i32>) {
        Some(Ok(months)) => Span::new().try_months(months).ok(),
        _ => text.parse::<Span>().ok().map(Span::abs),
    }
}
