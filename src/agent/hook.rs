//! The prompt hook. It stands between a person and their prompt, so it is quick, silent and never fails.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::conversation::{self, Conversation};
use super::{agent_filter, quote};
use crate::catalog::Filter;
use crate::daemon::Client;
use crate::engine::Recall;
use crate::note::Source;
use crate::recall::Recalled;
use crate::search::Query;
use crate::sources::Setup;
use crate::text::{Role, is_stop_word, shorten, tokenize};
use crate::{fault, platform};

/// Leaves time to start and to end within 500 ms.
const DEADLINE: Duration = Duration::from_millis(440);
const DAEMON_PATIENCE: Duration = Duration::from_millis(160);
const MAX_EVENT_BYTES: u64 = 16 << 20;
/// What is asked comes before or after what is pasted, so both ends of a long prompt are read.
const PROMPT_END_BYTES: usize = 2048;
const MAX_CONTEXT_CHARS: usize = 2000;

#[derive(Deserialize)]
struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    prompt: Option<String>,
    source: Option<String>,
}

struct Addition {
    context: String,
    conversation: Option<Conversation>,
    keys: Vec<String>,
}

/// Returns by the deadline, whatever the work is doing. The process must then end.
pub fn run(setup: &Setup, started: Instant) {
    let (done, outcome) = mpsc::channel();
    let is_searching = Arc::new(AtomicBool::new(false));
    let (own_setup, searching) = (setup.clone(), is_searching.clone());
    thread::spawn(move || done.send(respond(own_setup, &searching)).is_ok());
    let deadline = fault::injected("deadline")
        .and_then(|time| time.parse().ok())
        .map_or(DEADLINE, Duration::from_millis);
    match outcome.recv_timeout(deadline.saturating_sub(started.elapsed())) {
        Ok(Ok(Some(Addition {
            context,
            conversation,
            keys,
        }))) => {
            let output = json!({ "hookSpecificOutput": { "hookEventName": "UserPromptSubmit", "additionalContext": context } });
            if writeln!(io::stdout(), "{output}").is_ok() {
                conversation.map(|conversation| conversation.add(&keys));
            }
        }
        Err(RecvTimeoutError::Timeout) if is_searching.load(Ordering::Relaxed) => {
            drop(finish_index_in_background(setup))
        }
        _ => {}
    }
}

fn respond(setup: Setup, is_searching: &AtomicBool) -> Result<Option<Addition>> {
    assert!(fault::injected("panic").is_none());
    let mut input = Vec::new();
    io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut input)?;
    let event: Event = serde_json::from_str(&crate::text::decode(&input))?;
    let conversation = event
        .session_id
        .as_deref()
        .map(|id| Conversation::new(&setup, id));
    let prompt = match (event.hook_event_name.as_deref(), event.source.as_deref()) {
        (Some("UserPromptSubmit") | None, _) => event.prompt.as_deref().and_then(request_in),
        (Some("SessionStart"), Some("clear" | "compact")) => {
            return Ok(conversation.map(|earlier| earlier.start_over()).and(None));
        }
        (Some("SessionStart"), _) => {
            conversation::remove_old(&setup);
            None
        }
        _ => None,
    };
    let Some(prompt) = prompt else {
        return Ok(None);
    };

    is_searching.store(true, Ordering::Relaxed);
    let filter = Filter {
        sources: vec![Source::Memory, Source::Agent, Source::MemoryIndex],
        ..agent_filter(event.cwd)
    };
    let client = Client::with_patience(setup, DAEMON_PATIENCE);
    let mut notes = client
        .ask(
            Recall {
                query: Query::plain(&prompt, filter)?,
            },
            &|_, _| {},
        )?
        .reply;
    // The process is about to end, and taking the index apart would count against the deadline.
    std::mem::forget(client);
    let given = conversation
        .as_ref()
        .map(Conversation::given)
        .unwrap_or_default();
    notes.retain(|note| !note.keys.iter().any(|key| given.contains(key)));
    Ok(context_of(notes).map(|(context, keys)| Addition {
        context,
        conversation,
        keys,
    }))
}

/// What a person asked for, if a person asked for anything.
fn request_in(prompt: &str) -> Option<String> {
    let prompt = prompt.trim();
    let element = prompt
        .strip_prefix('<')
        .and_then(|rest| rest.split(['>', ' ', '\n']).next());
    if element.is_some_and(|name| name.contains('-') && prompt.ends_with(&format!("</{name}>"))) {
        return None;
    }
    let (first, rest) = prompt
        .split_once(char::is_whitespace)
        .unwrap_or((prompt, ""));
    let prompt = if first.rfind('/') == Some(0) {
        rest
    } else {
        prompt
    };
    let head = prompt.floor_char_boundary(PROMPT_END_BYTES);
    let tail = prompt.ceil_char_boundary(prompt.len().saturating_sub(PROMPT_END_BYTES).max(head));
    let request = [&prompt[..head], &prompt[tail..]].join(if tail > head { "\n" } else { "" });
    let mut telling = 0;
    tokenize(&request, |token| {
        telling += usize::from(token.role != Role::Character && !is_stop_word(token.text))
    });
    (telling >= 2).then_some(request)
}

/// The text to add, and the keys of the notes that fit in it.
fn context_of(notes: Vec<Recalled>) -> Option<(String, Vec<String>)> {
    let now = Timestamp::now();
    let (mut context, mut keys) = (format!("whydex: {}", quote::PREAMBLE), Vec::new());
    for (nth, recalled) in notes.iter().enumerate() {
        let expired = recalled
            .expired
            .as_ref()
            .map(|phrase| format!("\n  Expired: \"{}\" has passed.", quote::line(phrase, 90)));
        let source = format!(
            "{}\n  From {}: {}",
            expired.unwrap_or_default(),
            quote::origin(&recalled.note, now),
            quote::path(&recalled.note.path)
        );
        let share = (MAX_CONTEXT_CHARS - units(&context)) / (notes.len() - nth);
        let Some(room) = share
            .checked_sub(units(&source) + "\n- \"\"\n  Why: \"\"".len())
            .filter(|room| *room >= 60)
        else {
            continue;
        };
        let summary = fitted(
            &recalled.summary,
            if recalled.reason.is_some() {
                room / 2
            } else {
                room
            }
            .min(400),
        );
        let reason = recalled.reason.as_ref().map(|reason| {
            format!(
                "\n  Why: \"{}\"",
                fitted(reason, (room - units(&summary)).min(500))
            )
        });
        context += &format!("\n- \"{summary}\"{}{source}", reason.unwrap_or_default());
        keys.extend_from_slice(&recalled.keys);
    }
    (!keys.is_empty()).then_some((context, keys))
}

/// Length as JavaScript counts it, which is never less than any other way.
fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn fitted(text: &str, limit: usize) -> String {
    let line = quote::line(text, limit);
    let excess = units(&line).saturating_sub(limit);
    shorten(&line, line.chars().count() - excess).into_owned()
}

/// The child inherits a lock as its stdin and holds it for life, so there is never a second.
fn finish_index_in_background(setup: &Setup) -> Result<()> {
    let folder = setup.instance_cache_dir();
    platform::create_private_dir_and_parent(&folder)?;
    let lock = platform::private_file().open(folder.join("background.lock"))?;
    lock.try_lock()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(setup.root_arguments())
        .args(["index", "--detached"])
        .envs(setup.environment())
        .stdin(lock);
    platform::detached(&mut command).spawn()?;
    Ok(())
}
