//! Asks for what the screen shows, off the thread that reads keys, and again when a note changes.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::view::{BrowserRow, LoadedView, Tab, View};
use crate::daemon::DaemonClient;
use whydex_core::audit::Severity;
use whydex_core::engine::{self, Question};
use whydex_core::inventory::{Order, ProjectInfo, Shown};
use whydex_core::search::{Hit, Query};
use whydex_core::why::{Inquiry, is_a_question};
use whydex_sources::{Viewer, memory_forced};

const HITS: usize = 60;
/// With no query, so many of the newest are listed.
const MAX_LISTED: usize = 5000;
const LOOK_FOR_EDITS: Duration = Duration::from_millis(700);

/// Each view that is sent is loaded, unless a later one is waiting already.
pub(super) fn start(client: Arc<DaemonClient>) -> (Sender<View>, Receiver<LoadedView>) {
    let ((views, wanted), (done, loaded)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || serve(&client, &wanted, &done));
    (views, loaded)
}

fn serve(client: &DaemonClient, wanted: &Receiver<View>, done: &Sender<LoadedView>) {
    let Ok(mut view) = wanted.recv() else { return };
    let (mut revision, mut is_new_view) = (None, true);
    loop {
        let started = Instant::now();
        let now = Some(ask(client, engine::Revision {}).ok());
        // On a huge tree with no daemon, looking should not keep a core busy.
        let pause = LOOK_FOR_EDITS
            .max(started.elapsed() * 10)
            .min(Duration::from_secs(5));
        let has_changed = revision != now;
        revision = now;
        if is_new_view || has_changed {
            let _ = done.send(LoadedView {
                generation: view.generation,
                projects: if has_changed { projects(client) } else { None },
                rows: rows(client, &view),
            });
        }
        (view, is_new_view) = match wanted.recv_timeout(pause) {
            Ok(next) => (wanted.try_iter().last().unwrap_or(next), true),
            Err(RecvTimeoutError::Timeout) => (view, false),
            Err(RecvTimeoutError::Disconnected) => return,
        };
    }
}

pub(super) fn ask<Q: Question>(client: &DaemonClient, question: Q) -> Result<Q::Reply> {
    Ok(client.ask(&Viewer::Owner, question, &|_, _| {})?.reply)
}

pub(super) fn show_turn(client: &DaemonClient, name: &str) -> Result<Option<Shown>> {
    let (note, raw) = (name.to_owned(), false);
    ask(client, engine::Show { note, raw })
}

fn projects(client: &DaemonClient) -> Option<Vec<ProjectInfo>> {
    let memory_forced = memory_forced();
    let mut projects = ask(client, engine::Projects { memory_forced }).ok()?;
    projects.retain(|project| !project.excluded);
    Some(projects)
}

fn rows(client: &DaemonClient, view: &View) -> Result<Vec<BrowserRow>> {
    let filter = view.filter.clone();
    match view.tab {
        Tab::Notes => notes(client, Query::parse(&view.query, filter)?),
        Tab::Duplicates => {
            let groups = ask(client, engine::Dupes::usual(filter))?.into_iter();
            Ok(groups.map(BrowserRow::Group).collect())
        }
        Tab::Audit => {
            let audit = engine::Audit {
                filter,
                checks: Vec::new(),
                severity: Severity::Info,
                all: false,
                memory_forced: memory_forced(),
            };
            let mut findings = ask(client, audit)?;
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            let findings = findings.into_iter().map(Box::new);
            Ok(findings.map(BrowserRow::Finding).collect())
        }
    }
}

fn notes(client: &DaemonClient, query: Query) -> Result<Vec<BrowserRow>> {
    let row = |note, words| BrowserRow::Note {
        note: Box::new(note),
        words,
    };
    if query.text.is_empty() {
        let newest = engine::List {
            filter: query.filter,
            order: Some(Order::Date),
            limit: Some(MAX_LISTED),
        };
        let listed = ask(client, newest)?.into_iter();
        return Ok(listed.map(|it| row(it.note, String::new())).collect());
    }
    let typed = query.text.clone();
    if is_a_question(&typed) {
        let here = std::env::current_dir().ok();
        let inquiry = Inquiry::new(query, Vec::new(), here, client.setup.clock.now())?;
        let pages = ask(client, engine::Evidence { inquiry, pages: 1 })?
            .results
            .hits;
        let mut seen = HashSet::new();
        let firsts = pages
            .into_iter()
            .flatten()
            .filter(|it| seen.insert(it.note.id.clone()));
        return Ok(firsts.map(|it| row(it.note, typed.clone())).collect());
    }
    // What matched may differ from what was typed, as after a correction, and both are marked.
    let with_words = |hit: Hit| {
        let mut words = typed.clone();
        for &[start, end] in &hit.matches {
            words.extend([", ", &hit.snippet[start..end]]);
        }
        row(hit.note, words)
    };
    let search = engine::Search {
        query,
        limit: HITS,
        explain: false,
    };
    let hits = ask(client, search)?.hits;
    Ok(hits.into_iter().map(with_words).collect())
}
