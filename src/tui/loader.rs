//! Asks for what the screen shows, off the thread that reads keys, and again when a note changes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::view::{Answer, Entry, Tab, View};
use crate::daemon::Client;
use whydex_core::audit::Severity;
use whydex_core::dupes::DEFAULT_THRESHOLD;
use whydex_core::engine::{self, Question};
use whydex_core::inventory::Order;
use whydex_core::search::Query;
use whydex_sources::{Viewer, memory_forced};

const HITS: usize = 60;
/// With no query, so many of the newest are listed.
const MAX_LISTED: usize = 5000;
const LOOK_FOR_EDITS: Duration = Duration::from_millis(700);

pub(super) struct Loader {
    views: Sender<View>,
    loaded: Receiver<Answer>,
}

impl Loader {
    pub fn start(client: Arc<Client>) -> Self {
        let ((views, wanted), (done, loaded)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || serve(&client, &wanted, &done));
        Self { views, loaded }
    }

    pub fn load(&self, view: View) {
        let _ = self.views.send(view);
    }

    pub fn newest(&self) -> Option<Answer> {
        self.loaded.try_iter().reduce(|older, newer| Answer {
            projects: newer.projects.or(older.projects),
            ..newer
        })
    }
}

fn serve(client: &Client, wanted: &Receiver<View>, done: &Sender<Answer>) {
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
            let projects = if has_changed {
                let memory_forced = memory_forced();
                let mut projects = ask(client, engine::Projects { memory_forced }).ok();
                projects
                    .iter_mut()
                    .for_each(|all| all.retain(|it| !it.excluded));
                projects
            } else {
                None
            };
            let _ = done.send(Answer {
                generation: view.generation,
                entries: entries(client, &view),
                projects,
            });
        }
        (view, is_new_view) = match wanted.recv_timeout(pause) {
            Ok(next) => (wanted.try_iter().last().unwrap_or(next), true),
            Err(RecvTimeoutError::Timeout) => (view, false),
            Err(RecvTimeoutError::Disconnected) => return,
        };
    }
}

fn ask<Q: Question>(client: &Client, question: Q) -> Result<Q::Reply> {
    Ok(client.ask(&Viewer::Owner, question, &|_, _| {})?.reply)
}

fn entries(client: &Client, view: &View) -> Result<Vec<Entry>> {
    let filter = view.filter.clone();
    Ok(match view.tab {
        Tab::Notes => {
            let query = Query::parse(&view.query, filter)?;
            if query.text.is_empty() {
                let notes = ask(
                    client,
                    engine::List {
                        filter: query.filter,
                        order: Some(Order::Date),
                        limit: Some(MAX_LISTED),
                    },
                )?;
                return Ok(notes
                    .into_iter()
                    .map(|listed| Entry::Note {
                        note: listed.note,
                        words: String::new(),
                    })
                    .collect());
            }
            let typed = query.text.clone();
            let hits = ask(
                client,
                engine::Search {
                    query,
                    limit: HITS,
                    explain: false,
                },
            )?
            .hits;
            let entry = |hit: whydex_core::search::Hit| {
                let words = hit
                    .matches
                    .iter()
                    .fold(typed.clone(), |words, &[start, end]| {
                        words + ", " + &hit.snippet[start..end]
                    });
                Entry::Note {
                    note: hit.note,
                    words,
                }
            };
            hits.into_iter().map(entry).collect()
        }
        Tab::Duplicates => ask(
            client,
            engine::Dupes {
                filter,
                threshold: DEFAULT_THRESHOLD,
                words_only: false,
                all: false,
                involving: None,
            },
        )?
        .into_iter()
        .map(Entry::Group)
        .collect(),
        Tab::Audit => {
            let mut findings = ask(
                client,
                engine::Audit {
                    filter,
                    checks: Vec::new(),
                    severity: Severity::Info,
                    all: false,
                    memory_forced: memory_forced(),
                },
            )?;
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            findings
                .into_iter()
                .map(Box::new)
                .map(Entry::Finding)
                .collect()
        }
    })
}
