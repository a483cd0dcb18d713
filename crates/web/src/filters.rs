//! The filters of a page: read from its address, and shown as the fields of a form.

use anyhow::Result;
use askama::Template;
use askama::filters::HtmlSafe;
use axum::http::StatusCode;

use crate::visit::{Problem, Visit};
use whydex_core::catalog::Filter;
use whydex_sources::agents::{agent_named, agent_names};
use whydex_text::calendar::Period;
use whydex_text::note::Source;
use whydex_text::{fold, local};

#[derive(Template)]
#[template(path = "filters.html")]
pub struct Filters {
    pub filter: Filter,
    pub projects: Vec<(String, String)>,
    menus: Vec<Menu>,
}

struct Menu {
    name: &'static str,
    label: &'static str,
    chosen: String,
    /// Each value, with its label.
    options: Vec<(String, String)>,
}

impl HtmlSafe for Filters {}

impl Filters {
    pub fn of(visit: &Visit<'_>) -> Result<Self> {
        let given = |name| Some(visit.parameter(name)).filter(|it| !it.is_empty());
        let refuse = |message: String| Problem::new(StatusCode::BAD_REQUEST, message);
        let now = local(visit.frame.site.clock.now());
        let period = |name| {
            let period = given(name).map(|it| Period::parse(it, &now)).transpose();
            period.map_err(|forms| refuse(format!("For \"{name}\", {forms}.")))
        };
        let source =
            |name| Source::named(name).ok_or_else(|| refuse(format!("There is no source {name}.")));
        let filter = Filter {
            projects: Vec::from_iter(given("project").map(str::to_owned)),
            agents: Vec::from_iter(given("agent").map(str::to_owned)),
            sources: Vec::from_iter(given("source").map(source).transpose()?),
            ..Filter::default()
        };
        let filter = filter.between(period("since")?, period("until")?);
        let mut projects = visit.frame.site.host.projects(visit.visitor)?;
        projects.sort_by_cached_key(|(_, label)| fold(label));
        let menu = |name, label, mut options: Vec<(String, String)>| {
            let chosen = visit.parameter(name).to_owned();
            if !chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen) {
                options.insert(0, (chosen.clone(), chosen.clone()));
            }
            Menu {
                name,
                label,
                chosen,
                options,
            }
        };
        let agents = agent_names().map(|it| (it.into(), agent_title(it).into()));
        let sources = Source::ALL.map(|it| (it.name().into(), source_title(&it).into()));
        let menus = vec![
            menu("project", "Project", projects.clone()),
            menu("agent", "Agent", agents.collect()),
            menu("source", "Source", sources.into()),
        ];
        Ok(Self {
            filter,
            projects,
            menus,
        })
    }

    pub fn without_source(mut self) -> Self {
        self.menus.retain(|it| it.name != "source");
        self.filter.sources.clear();
        self
    }

    pub fn are_set(&self) -> bool {
        self.filter != Filter::default()
    }
}

pub fn agent_title(name: &str) -> &str {
    agent_named(name).map_or(name, |it| it.title())
}

pub fn source_title(source: &Source) -> &'static str {
    match source {
        Source::Memory => "Note",
        Source::MemoryIndex => "Index of notes",
        Source::Agent => "Subagent's note",
        Source::Instructions => "Instructions",
        Source::Conversation => "Conversation",
        Source::Adr => "Decision record",
        Source::Commit => "Commit",
        Source::Promoted => "Promoted note",
    }
}
