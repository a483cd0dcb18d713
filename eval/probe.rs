//! Lets `eval/` run the real engine under other weights. Each line of stdin is a command in JSON,
//! and gets one line on stdout.

use std::collections::HashMap;
use std::io::{BufRead, Write};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use whydex_core::catalog::{Access, Filter};
use whydex_core::engine::{Embedding, Engine, Fresh, Refresh, Request};
use whydex_core::recall;
use whydex_core::search::{self, Collection, Query};
use whydex_core::weights::Weights;
use whydex_core::why::{self, Evidence, Inquiry, Length, Question};
use whydex_sources::{Setup, Viewer};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Command {
    /// Use these from now on.
    Weights(Weights),
    /// Look at the disk and the config again.
    Refresh,
    /// Any request, as the daemon takes it.
    Request(Box<Request>),
    /// The pairs that `dupes` judges, with their features.
    Pairs { words_only: bool },
    Run {
        task: Task,
        text: String,
        /// Whether examples are of turns, and not of notes.
        of_turns: bool,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    RankingExamples,
    HookExamples,
    PassageExamples,
    AnswerExamples,
    Search,
    Hook,
    /// The hits of `why`, and the screen that it prints.
    Why,
    /// The text of the first page.
    Evidence,
}

fn main() -> Result<()> {
    let engine = Engine::new(Setup::from_environment(&[])?);
    let mut fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
    let mut probe = Probe {
        engine,
        weights: ["notes", "turns"].map(Weights::of_corpus),
        queries: HashMap::new(),
    };
    for line in std::io::stdin().lock().lines() {
        let reply = match serde_json::from_str(&line?)? {
            Command::Weights(weights) => {
                probe.weights =
                    ["notes", "turns"].map(|it| &*Box::leak(weights.applied_to(it).into()));
                Value::Null
            }
            Command::Refresh => {
                fresh = probe.engine.refresh(Refresh::Scan, &|_, _| {})?;
                Value::Null
            }
            Command::Request(request) => probe.answer(&request, &fresh)?,
            Command::Pairs { words_only } => {
                let embedder = probe.engine.semantic.embedder(&mut Vec::new());
                let vectors = if words_only {
                    None
                } else {
                    embedder.map(|it| it.vectors())
                };
                json!(whydex_core::dupes::candidate_pairs(
                    &fresh.catalog,
                    vectors.as_deref()
                ))
            }
            Command::Run {
                task,
                text,
                of_turns,
            } => probe.run(&task, &text, of_turns, &fresh)?,
        };
        let catalogs = std::iter::once(&mut fresh.catalog).chain(&mut fresh.turns);
        for (catalog, weights) in catalogs.zip(probe.weights) {
            catalog.weights = weights;
        }
        writeln!(std::io::stdout(), "{reply}")?;
    }
    Ok(())
}

struct Probe {
    engine: Engine,
    /// For the notes, and for the turns.
    weights: [&'static Weights; 2],
    queries: HashMap<String, whydex_models::Vector>,
}

impl Probe {
    fn answer(&self, request: &Request, fresh: &Fresh) -> Result<Value> {
        Ok(json!(
            self.engine
                .answer(&Viewer::Owner, request, fresh, Embedding::InBackground)?
                .reply
        ))
    }

    fn run(&mut self, task: &Task, text: &str, of_turns: bool, fresh: &Fresh) -> Result<Value> {
        let catalog = &fresh.catalog;
        let now = self.engine.setup.clock.now();
        let selection = Filter::default().select(
            &catalog.layout,
            &Access::of(&Viewer::Owner, &catalog.layout),
        );
        let selection = selection.without_rewound_turns();
        let query = Query::plain(text, Filter::default())?;
        let inquiry = Inquiry::new(query.clone(), Vec::new(), None, now)?;
        let question = Question::understand(&inquiry, catalog, None, &selection)?;
        let is_why = matches!(
            task,
            Task::Why | Task::Evidence | Task::PassageExamples | Task::AnswerExamples
        );
        let text = if is_why { &question.subject.text } else { text };

        let embedder = self.engine.semantic.models.embedder(&mut Vec::new());
        if let Some(embedder) = &embedder
            && !self.queries.contains_key(text)
        {
            self.queries.insert(text.to_owned(), embedder.embed(text)?);
        }
        let embedded = embedder.map(|embedder| (embedder, self.queries[text]));
        let all = Collection::all(fresh.catalogs(), &selection, embedded);
        let one = &all[usize::from(of_turns)];
        Ok(match task {
            Task::RankingExamples => json!(search::ranking_examples(one, &query)?),
            Task::HookExamples => json!(recall::examples(one, &query)?),
            Task::PassageExamples => json!(why::examples(one, &question, true)?),
            Task::AnswerExamples => json!(why::examples(one, &question, false)?),
            Task::Evidence => {
                let pages = why::pages(Evidence::gather(&all, &question)?, 1)?
                    .results
                    .hits;
                json!(String::from_iter(
                    pages.into_iter().flatten().map(|it| it.text)
                ))
            }
            Task::Search => json!(search::search(&all, &query, 10, false)?.hits),
            Task::Hook => json!(recall::recall(&all, &query, now)?),
            Task::Why => {
                let reply = why::why(Evidence::gather(&all, &question)?, Length::OneScreen, None)?;
                json!({ "screen": whydex::why_screen(&reply), "hits": reply.results.hits })
            }
        })
    }
}
