//! The projects, and one project's decisions and notes.

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use crate::markdown::Markup;
use crate::visit::{Frame, Pager, Problem, Visit, render};
use whydex_core::catalog::Filter;
use whydex_core::decisions::{Decision, Status};
use whydex_core::engine::{self, Decisions, List};
use whydex_core::inventory::{Listed, Order, ProjectInfo};
use whydex_sources::remote::Share;
use whydex_text::note::Source;

const PROJECTS_PER_PAGE: usize = 50;
const DECISIONS_PER_PAGE: usize = 15;
const NOTES_PER_PAGE: usize = 15;

#[derive(Template)]
#[template(path = "projects.html")]
struct Projects<'a> {
    frame: &'a Frame<'a>,
    projects: Vec<ProjectInfo>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "project.html")]
struct Project<'a> {
    frame: &'a Frame<'a>,
    project: ProjectInfo,
    /// What a filter calls it.
    choice: &'a str,
    share: Option<Share>,
    /// Each with the options that were turned down for it.
    decisions: Vec<(&'a Decision, &'a [Decision])>,
    decisions_pager: Pager,
    notes: Vec<Listed>,
    notes_pager: Pager,
}

impl Projects<'_> {
    fn has_a_namesake(&self, project: &ProjectInfo) -> bool {
        let whose = project.whose();
        let mut alike = self.projects.iter().filter(|it| it.whose() == whose);
        alike.nth(1).is_some()
    }
}

impl Project<'_> {
    fn percent_loaded(&self) -> Option<u32> {
        Some((self.project.load_share? * 100.0).ceil() as u32)
    }
}

fn all(visit: &Visit<'_>) -> Result<Vec<ProjectInfo>> {
    let memory_forced = None;
    visit.ask(engine::Projects { memory_forced })
}

pub fn list(visit: &Visit<'_>) -> Result<Response> {
    let mut all = all(visit)?;
    all.retain(|it| it.notes + it.turns > 0 || it.excluded);
    all.sort_by_key(|it| std::cmp::Reverse(it.modified));
    let (projects, pager) = visit.paged("page", PROJECTS_PER_PAGE, all);
    render(&Projects {
        frame: &visit.frame,
        projects,
        pager,
    })
}

pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let (all, site) = (all(visit)?, visit.frame.site);
    let only_one_called = |name: &str| {
        let mut named = all.iter().filter(|it| it.project == name);
        named.next().filter(|_| named.next().is_none())
    };
    let project = all.iter().find(|it| it.project_id == visit.id);
    let project = project.or_else(|| only_one_called(&visit.id));
    let project = project.ok_or_else(|| Problem::not_found("project"))?;
    let choice = match only_one_called(&project.project) {
        Some(_) if !site.is_a_server() => &project.project,
        _ => &project.project_id,
    };
    let (mut decisions, mut notes) = (Vec::new(), Vec::new());
    if !project.excluded {
        let filter = Filter {
            projects: vec![project.project_id.clone()],
            ..Filter::default()
        };
        let at_least = Some(visit.page_number("page") * DECISIONS_PER_PAGE + 1);
        decisions = visit.ask(Decisions {
            filter: filter.clone(),
            status: None,
            with_verdicts: true,
            at_least,
        })?;
        let sources = vec![Source::Memory, Source::Agent, Source::Instructions];
        let limit = Some(visit.page_number("notes") * NOTES_PER_PAGE + 1);
        notes = visit.ask(List {
            filter: Filter { sources, ..filter },
            order: Some(Order::Date),
            limit,
        })?;
    }
    let decisions = Vec::from_iter(Decision::with_alternatives(&decisions));
    let (decisions, decisions_pager) = visit.paged("page", DECISIONS_PER_PAGE, decisions);
    let (notes, notes_pager) = visit.paged("notes", NOTES_PER_PAGE, notes);
    render(&Project {
        frame: &visit.frame,
        share: site.host.share(visit.visitor, &project.project_id)?,
        project: project.clone(),
        choice,
        decisions,
        decisions_pager,
        notes,
        notes_pager,
    })
}
