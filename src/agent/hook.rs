//! The hook. It stands between a person and their prompt, and between an agent and its next step,
//! so it is quick and never fails.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::context::HookText;
use super::conversation::{self, Conversation};
use super::event::Event;
use super::prompt::request_in;
use super::scope::{of_agent, viewer_of_hook};
use super::written;
use crate::clients::Client;
use crate::daemon::{DaemonClient, sync_in_background};
use whydex_core::catalog::Filter;
use whydex_core::engine::{CatchUp, Recall, Written};
use whydex_core::recall::Listener;
use whydex_core::search::Query;
use whydex_sources::fault;
use whydex_sources::platform;
use whydex_sources::{Setup, Viewer};

/// Leaves time to start and to end within 500 ms.
const DEADLINE: Duration = Duration::from_millis(440);
const DAEMON_PATIENCE: Duration = Duration::from_millis(160);

/// An event that needs the index.
enum Errand {
    /// A prompt that is worth a search.
    Prompt(Box<Recall>, Option<Conversation>),
    Written(Written),
    /// Transcripts may have grown. When a session starts or ends, new turns are embedded too.
    CatchUp {
        embeds: bool,
    },
}

/// Returns by the deadline, whatever the work is doing. The process must then end.
pub fn run(setup: &Setup, client: Option<String>, started: Instant) {
    if let Err(error) = respond(setup, client, started) {
        log::debug!("the hook added nothing: {error:#}");
    }
}

fn respond(setup: &Setup, client: Option<String>, started: Instant) -> Result<()> {
    // Tests lift the deadline, or have the search overrun it, so that none depends on a clock.
    let overruns = fault::injected("overrun").is_some();
    let allowed = match fault::injected("deadline") {
        Some(milliseconds) => Duration::from_millis(milliseconds.parse()?),
        None if overruns => Duration::MAX,
        None => DEADLINE,
    };
    let time_left = || allowed.saturating_sub(started.elapsed());

    let own_setup = setup.clone();
    let read = move || -> Result<_> {
        assert!(fault::injected("panic").is_none());
        let (client, event) = Event::read(io::stdin(), client.as_deref())?;
        let viewer = viewer_of_hook(
            &own_setup,
            event.cwd.as_deref(),
            event.session_id.as_deref(),
        );
        Ok((client, viewer, handle_event(&own_setup, client, event)?))
    };
    let (client, viewer, Some(errand)) = within(time_left(), read)?? else {
        return Ok(());
    };

    let (event_name, conversation) = match &errand {
        Errand::Prompt(_, conversation) => ("UserPromptSubmit", conversation.clone()),
        Errand::Written(_) => ("PostToolUse", None),
        Errand::CatchUp { .. } => ("", None),
    };
    let own_setup = setup.clone();
    let searched = if overruns {
        Err(RecvTimeoutError::Timeout)
    } else {
        within(time_left(), move || search(own_setup, &viewer, errand))
    };
    if matches!(searched, Err(RecvTimeoutError::Timeout)) {
        return finish_index_in_background(setup);
    }
    let Some(context) = searched?? else {
        return Ok(());
    };

    writeln!(io::stdout(), "{}", client.reply(event_name, &context.text))?;
    if let Some(conversation) = conversation {
        conversation.add(&context.keys)?;
    }
    Ok(())
}

/// Does `work` on a thread of its own, which is abandoned if it takes longer than `time`.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RecvTimeoutError> {
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || {
        // Sending fails only when the time is up and nobody waits any more.
        let _ = done.send(work());
    });
    outcome.recv_timeout(time)
}

/// Does all that the event calls for except a search.
fn handle_event(setup: &Setup, client: &dyn Client, event: Event) -> Result<Option<Errand>> {
    let conversation = event
        .session_id
        .as_ref()
        .map(|id| Conversation::new(setup, id));
    let catch_up = |embeds| {
        setup
            .archive_file()
            .exists()
            .then_some(Errand::CatchUp { embeds })
    };
    match event.hook_event_name.as_deref() {
        Some("UserPromptSubmit") | None => {
            let Some(request) = event.prompt.as_deref().and_then(request_in) else {
                return Ok(None);
            };
            let query = of_agent(Query::plain(&request, Filter::default())?);
            let cwd = (event.cwd)
                .or_else(|| std::env::current_dir().ok())
                .unwrap_or_default();
            let started_in = client.started_in().filter(|it| cwd.starts_with(it));
            let listener = Listener {
                session: event.session_id,
                agent: client.agent().name().to_owned(),
                folder: started_in.unwrap_or(cwd),
                given: conversation.iter().flat_map(Conversation::given).collect(),
            };
            let request = Box::new(Recall { query, listener });
            Ok(Some(Errand::Prompt(request, conversation)))
        }
        Some("PostToolUse") => Ok(event.written_markdown().map(|path| {
            Errand::Written(Written {
                path: path.display().to_string(),
            })
        })),
        Some("SessionStart") => {
            match (event.source.as_deref(), conversation) {
                (Some("clear" | "compact"), Some(conversation)) => conversation.start_over(),
                _ => conversation::remove_old(setup),
            }
            Ok(catch_up(true))
        }
        Some("SessionEnd") => {
            if let Err(error) = sync_in_background(setup) {
                log::debug!("no sync was started: {error:#}");
            }
            Ok(catch_up(true))
        }
        Some("Stop") => Ok(catch_up(false)),
        Some(_) => Ok(None),
    }
}

fn search(setup: Setup, viewer: &Viewer, errand: Errand) -> Result<Option<HookText>> {
    let now = setup.clock.now();
    // The process is about to end, and taking the index apart would count against the deadline.
    let client = ManuallyDrop::new(DaemonClient::with_patience(setup, DAEMON_PATIENCE));
    match errand {
        Errand::Prompt(request, _) => {
            let notes = client.ask(viewer, *request, &|_, _| {})?.reply;
            Ok(HookText::of(&notes, now))
        }
        Errand::Written(request) => {
            let remarks = client.ask(viewer, request, &|_, _| {})?.reply;
            Ok(written::context(&remarks, now))
        }
        Errand::CatchUp { embeds } => {
            let has_model = client.ask(viewer, CatchUp {}, &|_, _| {})?.reply;
            if embeds && has_model {
                finish_index_in_background(&client.setup)?;
            }
            Ok(None)
        }
    }
}

/// The child inherits a lock as its stdin and holds it for life, so there is never a second.
fn finish_index_in_background(setup: &Setup) -> Result<()> {
    let folder = setup.instance_cache_dir();
    platform::create_private_dir_and_parent(&folder)?;
    let lock = platform::lock_for_a_child(&folder.join("background.lock"))?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(setup.root_arguments())
        .args(["index", "--detached"])
        .envs(setup.environment())
        .stdin(lock);
    platform::detached(&mut command).spawn()?;
    Ok(())
}
