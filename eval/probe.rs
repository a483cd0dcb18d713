//! Lets `eval/` run the real engine under other weights. Each line of stdin is a command in JSON,
//! and gets one line on stdout.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use whydex_core::catalog::{Access, Filter};
use whydex_core::engine::{Embedding, Engine, Fresh, Refresh, Request};
use whydex_core::recall;
use whydex_core::search::{self, Collection, Query};
use whydex_core::weights::Weights;
use whydex_core::why::{self, Length, Question, Reader};
use whydex_sources::{Setup, Viewer};
use whydex_text::calendar::period_in;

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
    WhyExamples,
    Search,
    Hook,
    /// The hits of `why`, and the screen that it prints.
    Why,
}

fn main() -> Result<()> {
    let engine = Engine::new(Setup::from_environment(&[])?);
    let mut fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
    let mut probe = Probe {
        reader: RememberingReader::open(&engine)?,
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
    reader: Option<RememberingReader>,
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
        let query = Query::plain(text, Filter::default())?;
        let time = period_in(text, &now.to_zoned_datetime(jiff::tz::TimeZone::UTC));
        let question = Question::understand(&query, None, catalog, &selection, time);
        let is_why = matches!(task, Task::Why | Task::WhyExamples);
        let text = if is_why { &question.subject.text } else { text };

        let embedder = self.engine.semantic.models.embedder(&mut Vec::new());
        if let Some(embedder) = &embedder
            && !self.queries.contains_key(text)
        {
            self.queries.insert(text.to_owned(), embedder.embed(text)?);
        }
        let reader = embedder.as_ref().and(self.reader.as_ref());
        let reader = reader.map(|reader| reader as &dyn Reader);
        let embedded = embedder.map(|embedder| (embedder, self.queries[text]));
        let all = Collection::all(fresh.catalogs(), &selection, embedded);
        let one = &all[usize::from(of_turns)];
        Ok(match task {
            Task::RankingExamples => json!(search::ranking_examples(one, &query)?),
            Task::HookExamples => json!(recall::examples(one, &query)?),
            Task::WhyExamples => json!(why::examples(one, &question, reader)?),
            Task::Search => json!(search::search(&all, &query, 10, false)?.hits),
            Task::Hook => json!(recall::recall(&all, &query, now)?),
            Task::Why => {
                let reply = why::why(&all, &question, reader, Length::OneScreen)?;
                json!({ "screen": whydex::why_screen(&reply, now), "hits": reply.results.hits })
            }
        })
    }
}

/// A fit asks the same questions many times over, so the reader's logits are kept in the cache.
struct RememberingReader {
    reader: std::sync::Arc<whydex_models::Reader>,
    file: PathBuf,
    logits: RefCell<HashMap<u64, f32>>,
}

impl RememberingReader {
    fn open(engine: &Engine) -> Result<Option<Self>> {
        let Some(reader) = engine.semantic.models.reader()? else {
            return Ok(None);
        };
        let file = engine.setup.cache_dir.join("probe-logits.jsonl");
        let saved = std::fs::read_to_string(&file).unwrap_or_default();
        let logits = saved
            .lines()
            .filter_map(|line| serde_json::from_str::<(u64, f32)>(line).ok());
        Ok(Some(Self {
            reader,
            file,
            logits: RefCell::new(logits.collect()),
        }))
    }
}

impl Reader for RememberingReader {
    fn can_read(&self, text: &str) -> bool {
        self.reader.can_read(text)
    }

    fn scores(&self, question: &str, passages: &[String]) -> Result<Vec<f32>> {
        let key = |passage: &String| {
            xxhash_rust::xxh3::xxh3_64(format!("{question}\0{passage}").as_bytes())
        };
        let mut logits = self.logits.borrow_mut();
        let unread: Vec<&String> = passages
            .iter()
            .filter(|passage| !logits.contains_key(&key(passage)))
            .collect();
        if !unread.is_empty() {
            let mut lines = String::new();
            for (passage, logit) in unread.iter().zip(self.reader.scores(question, &unread)?) {
                logits.insert(key(passage), logit);
                lines += &format!("{}\n", json!((key(passage), logit)));
            }
            let mut file = std::fs::File::options()
                .create(true)
                .append(true)
                .open(&self.file)?;
            file.write_all(lines.as_bytes())?;
        }
        Ok(passages
            .iter()
            .map(|passage| logits[&key(passage)])
            .collect())
    }
}
