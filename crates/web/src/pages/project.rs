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
    /// Each with the options that were turned down for it.
    decisions: Vec<(&'a Decision, &'a [Decision])>,
    decisions_pager: Pager,
    notes: Vec<Listed>,
    notes_pager: Pager,
}

impl Projects<'_> {
    fn has_a_namesake(&self, project: &ProjectInfo) -> bool {
        self.projects
            .iter()
            .filter(|it| it.whose() == project.whose())
            .count()
            > 1
    }
}

impl Project<'_> {
    fn percent_loaded(&self) -> Option<u32> {
        Some((self.project.load_share? * 100.0).ceil() as u32)
    }
}

pub fn list(visit: &Visit<'_>) -> Result<Response> {
    let mut all = visit.ask(engine::Projects {
        memory_forced: None,
    })?;
    all.sort_by_key(|it| std::cmp::Reverse(it.modified));
    let (projects, pager) = visit.paged("page", PROJECTS_PER_PAGE, all);
    render(&Projects {
        frame: &visit.frame,
        projects,
        pager,
    })
}

pub fn show(visit: &Visit<'_>) -> Result<Response> {
    let mut projects = visit
        .ask(engine::Projects {
            memory_forced: None,
        })?
        .into_iter();
    let project = projects.find(|it| it.project_id == visit.id);
    let project = project.ok_or_else(|| Problem::not_found("project"))?;
    let (mut decisions, mut notes) = (Vec::new(), Vec::new());
    if !project.excluded {
        let filter = Filter {
            projects: vec![visit.id.clone()],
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
    let (decisions, decisions_pager) = visit.paged(
        "page",
        DECISIONS_PER_PAGE,
        Decision::with_alternatives(&decisions),
    );
    let (notes, notes_pager) = visit.paged("notes", NOTES_PER_PAGE, notes);
    render(&Project {
        frame: &visit.frame,
        project,
        decisions,
        decisions_pager,
        notes,
        notes_pager,
    })
}
