//! The flags that choose among notes.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use whydex_core::catalog::Filter;
use whydex_sources::agents::agent_names;
use whydex_sources::platform::Clock;
use whydex_text::calendar::Period;
use whydex_text::local;
use whydex_text::note::Source;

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
    /// Only this agent's turns, and the notes in its own folders
    #[arg(long = "agent", value_name = "AGENT", hide_possible_values = true, value_parser = PossibleValuesParser::new(agent_names()))]
    agents: Vec<String>,
    /// Only from this time on, in your zone: 2026-03-01, today, yesterday, monday, march, "last
    /// week", or an age such as 12h, 30d, 2w, 6m, 1y
    #[arg(long, value_name = "DATE|AGE", value_parser = period)]
    since: Option<Period>,
    /// Only up to the end of this time: `--until yesterday` includes all of yesterday
    #[arg(long, value_name = "DATE|AGE", value_parser = period)]
    until: Option<Period>,
}

impl From<Filters> for Filter {
    fn from(
        Filters {
            kinds,
            projects,
            sources,
            agents,
            since,
            until,
        }: Filters,
    ) -> Self {
        let mut filter = Self {
            kinds,
            projects,
            sources,
            agents,
            ..Self::default()
        };
        filter.anchor_projects();
        filter.between(since, until)
    }
}

fn source_parser() -> impl TypedValueParser<Value = Source> {
    PossibleValuesParser::new(Source::ALL.map(Source::name))
        .try_map(|name| Source::named(&name).ok_or("no such source"))
}

pub(super) fn period(text: &str) -> Result<Period, &'static str> {
    // A bad clock is reported by the command itself, before any filter is used.
    let now = Clock::from_environment().unwrap_or(Clock::SYSTEM).now();
    Period::parse(text, &local(now))
}
