//! Lets `eval/` run the real engine under other weights. Each line of stdin is a command in JSON,
//! and gets one line on stdout.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::{Catalog, Filter};
use crate::engine::{Embedding, Engine, Fresh, Refresh, Request};
use crate::search::{self, Meaning, Notes, Query};
use crate::sources::Setup;
use crate::weights::Weights;
use crate::why::{self, Helpers, Length, Question, Reader};
use crate::{cli, models, recall};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Command {
    /// Use these from now on.
    Weights(Weights),
    /// Look at the disk and the config again.
    Refresh,
    /// Any request, as the daemon takes it.
    Request(Box<Request>),
    Run {
        task: Task,
        text: String,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    RankingExamples,
    HookExamples,
    WhyExamples,
    Hook,
    /// The hits of `why`, and the screen that it prints.
    Why,
}

pub fn probe() -> Result<()> {
    let engine = Engine::new(Setup::from_environment(&[])?);
    let mut fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
    let mut probe = Probe {
        reader: RememberingReader::open(&engine)?,
        engine,
        queries: HashMap::new(),
    };
    for line in std::io::stdin().lock().lines() {
        let reply = match serde_json::from_str(&line?)? {
            Command::Weights(weights) => {
                fresh.catalog.weights = Box::leak(Box::new(weights));
                Value::Null
            }
            Command::Refresh => {
                let weights = fresh.catalog.weights;
                fresh = probe.engine.refresh(Refresh::Scan, &|_, _| {})?;
                fresh.catalog.weights = weights;
                Value::Null
            }
            Command::Request(request) => probe.answer(&request, &fresh)?,
            Command::Run { task, text } => probe.run(&task, &text, &fresh.catalog)?,
        };
        writeln!(std::io::stdout(), "{reply}")?;
    }
    Ok(())
}

struct Probe {
    engine: Engine,
    reader: Option<RememberingReader>,
    queries: HashMap<String, models::Vector>,
}

impl Probe {
    fn answer(&self, request: &Request, fresh: &Fresh) -> Result<Value> {
        Ok(json!(
            self.engine
                .answer(request, fresh, Embedding::InBackground)?
                .reply
        ))
    }

    fn run(&mut self, task: &Task, text: &str, catalog: &Catalog) -> Result<Value> {
        let now = self.engine.setup.clock.now();
        let selection = Filter::default().select(&catalog.layout);
        let query = Query::plain(text, Filter::default())?;
        let question = Question::understand(&query, None, catalog, &selection, now);
        let is_why = matches!(task, Task::Why | Task::WhyExamples);
        let text = if is_why { &question.subject.text } else { text };

        let embedder = self.engine.semantic.models.embedder(&mut Vec::new());
        let vectors = embedder.as_ref().map(|embedder| embedder.vectors());
        if let Some(embedder) = &embedder
            && !self.queries.contains_key(text)
        {
            self.queries.insert(text.to_owned(), embedder.embed(text)?);
        }
        let meaning = vectors.as_deref().map(|vectors| Meaning {
            query: self.queries[text],
            vectors,
        });
        let meaning = meaning.as_ref();
        let reader = self.reader.as_ref().filter(|_| meaning.is_some());
        let helpers = Helpers {
            meaning,
            reader: reader.map(|reader| reader as &dyn Reader),
        };
        let notes = Notes::new(catalog, &selection);
        Ok(match task {
            Task::RankingExamples => json!(search::ranking_examples(&notes, &query, meaning)?),
            Task::HookExamples => json!(recall::examples(&notes, &query, meaning)?),
            Task::Hook => json!(recall::recall(catalog, &query, &selection, meaning, now)?),
            Task::WhyExamples => json!(why::examples(catalog, &question, &selection, helpers)?),
            Task::Why => {
                let reply = why::why(catalog, &question, &selection, helpers, Length::OneScreen)?;
                json!({ "screen": cli::why_screen(&reply, now), "hits": reply.results.hits })
            }
        })
    }
}

/// A fit asks the same questions many times over, so the reader's logits are kept in the cache.
struct RememberingReader {
    reader: std::sync::Arc<models::Reader>,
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
