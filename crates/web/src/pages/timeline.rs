//! Sessions by day, under a chart of each project's turns.

use std::cmp::Reverse;

use anyhow::Result;
use askama::Template;
use axum::response::Response;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::filters::Filters;
use crate::visit::{Frame, Pager, Visit, render};
use whydex_core::catalog::Filter;
use whydex_core::engine::{Activity, Log};
use whydex_core::inventory::Logged;
use whydex_text::local;

const SESSIONS_PER_PAGE: usize = 20;
/// So many sessions that end in the same second can be paged through.
const MAX_SKIPPED: usize = 10_000;
const DAYS: i64 = 84;
const PROJECTS_IN_THE_CHART: usize = 6;
const BAR_HEIGHT: f32 = 20.0;

#[derive(Template)]
#[template(path = "timeline.html")]
struct Timeline<'a> {
    frame: &'a Frame<'a>,
    visit: &'a Visit<'a>,
    filters: Filters,
    chart: Option<Chart>,
    /// Each with its heading.
    days: Vec<(String, &'a [Logged])>,
    pager: Pager,
}

struct Chart {
    since: Timestamp,
    until: Timestamp,
    rows: Vec<Row>,
}

struct Row {
    project: String,
    total: usize,
    bars: Vec<Bar>,
}

struct Bar {
    nth: u32,
    day: Date,
    turns: usize,
    height: f32,
}

/// A page begins at the time `from`, after the first `skip` sessions of that very second.
pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let filters = Filters::of(visit)?.without_source();
    let from = visit.parameter("from").parse().ok();
    let from = from.and_then(|it| Timestamp::from_second(it).ok());
    let skip = MAX_SKIPPED.min(visit.parameter("skip").parse().unwrap_or(0));
    let until = filters.filter.until.into_iter().chain(from).min();
    let (filter, end) = (
        Filter {
            until,
            ..filters.filter.clone()
        },
        skip + SESSIONS_PER_PAGE,
    );
    let all = visit
        .ask(Log {
            filter,
            file: None,
            folder: Default::default(),
            limit: end + 1,
        })?
        .sessions;
    let shown = all.get(skip..end.min(all.len())).unwrap_or_default();
    let older = |next: &Logged| {
        let skip = all[..end]
            .iter()
            .filter(|it| it.active == next.active)
            .count();
        visit.query_with(&[
            ("from", &next.active.as_second().to_string()),
            ("skip", &skip.to_string()),
        ])
    };
    let days = shown.chunk_by(|a, b| local(a.active).date() == local(b.active).date());
    let heading = |day: &[Logged]| local(day[0].active).strftime("%A, %-d %B %Y").to_string();
    render(&Timeline {
        frame: &visit.frame,
        chart: shown
            .first()
            .map(|it| Chart::ending(it.active, &filters.filter, visit))
            .transpose()?,
        days: days.map(|day| (heading(day), day)).collect(),
        pager: Pager {
            previous: from.map(|_| visit.query_with(&[("from", ""), ("skip", "")])),
            next: all.get(end).map(older),
        },
        visit,
        filters,
    })
}

impl Timeline<'_> {
    fn label<'a>(&'a self, project: &'a str) -> &'a str {
        let known = self.filters.projects.iter().find(|it| it.0 == project);
        known.map_or(project, |it| &it.1)
    }

    fn address_of_project(&self, project: &str) -> String {
        self.visit.query_with(&[("project", project), ("skip", "")])
    }
}

impl Chart {
    /// It has the weeks up to the day of `time`, whatever dates the filter has.
    fn ending(time: Timestamp, filter: &Filter, visit: &Visit<'_>) -> Result<Self> {
        let first = local(time).checked_sub((DAYS - 1).days())?.start_of_day()?;
        let (since, until) = (first.timestamp(), local(time).end_of_day()?.timestamp());
        let filter = Filter {
            since: Some(since),
            until: Some(until),
            ..filter.clone()
        };
        let mut projects = Vec::from_iter(visit.ask(Activity { filter })?.0);
        projects.sort_by_cached_key(|(_, days)| Reverse(days.values().sum::<usize>()));
        projects.truncate(PROJECTS_IN_THE_CHART);
        let counts = projects.iter().flat_map(|(_, days)| days.values().copied());
        let most = counts.max().unwrap_or(1);
        let bar = |(&nth, &turns): (&u32, &usize)| Bar {
            day: first.date().saturating_add(i64::from(nth).days()),
            // Even one turn must show.
            height: (BAR_HEIGHT * turns as f32 / most as f32).max(1.5),
            nth,
            turns,
        };
        let rows = projects.iter().map(|(project, days)| Row {
            project: project.clone(),
            total: days.values().sum(),
            bars: days.iter().map(bar).collect(),
        });
        Ok(Self {
            since,
            until: time,
            rows: rows.collect(),
        })
    }
}
