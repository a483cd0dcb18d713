//! The daemon itself: a thread for each connection, one that applies changes early, one that embeds.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::Paths;
use super::log::Log;
use super::protocol::{Call, Envelope, HEARTBEAT, Health, MAX_REQUEST_BYTES, Response, VERSION};
use super::watcher::Watcher;
use crate::catalog::Catalog;
use crate::engine::{Embedding, Engine, Fresh, Refresh};
use crate::platform::{self, FileState, Stream};
use crate::sources::Setup;
use crate::text::counted;

/// A client that is turned away works the answer out itself.
const MAX_CONNECTIONS: usize = 128;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(2);
/// Lets a burst of writes end, so that it costs one commit.
const SETTLE: Duration = Duration::from_millis(150);
const IDLE_CHECK: Duration = Duration::from_secs(2);
/// New notes go ahead of an old backlog after this many.
const EMBEDDING_BATCH: usize = 64;

struct Daemon {
    engine: Engine,
    watcher: Watcher,
    log: Log,
    started: Timestamp,
    connections: AtomicUsize,
    answered: AtomicU64,
    /// The newest catalog, while it has not been looked through for notes to embed.
    to_embed: Mutex<Option<Catalog>>,
    wake_embedder: SyncSender<()>,
}

/// Serves until it is told to end, or until its socket is taken away.
pub fn run(setup: Setup, is_detached: bool) -> Result<()> {
    if is_detached {
        platform::leave_session();
    }
    let paths = Arc::new(Paths::of(&setup));
    let _lock = become_the_daemon(&paths)?;
    let _ = fs::remove_file(&paths.socket);
    let (wake_embedder, embedder_woken) = mpsc::sync_channel(1);
    let daemon = Arc::new(Daemon {
        started: setup.clock.now(),
        engine: Engine::new(setup),
        watcher: Watcher::new(&paths.markers)
            .with_context(|| format!("cannot make {}", paths.markers.display()))?,
        log: Log::new(paths.log.clone(), !is_detached),
        connections: AtomicUsize::new(0),
        answered: AtomicU64::new(0),
        to_embed: Mutex::default(),
        wake_embedder,
    });
    let (ending, files) = (daemon.clone(), paths.clone());
    // Every write is safe to interrupt, so there is nothing to wait for.
    platform::on_termination(move |_| {
        let _ = fs::remove_file(&files.socket);
        ending.log.write("stopped");
        std::process::exit(0)
    })?;

    let fresh = daemon.refresh()?;
    let listener = platform::listen(&paths.socket)
        .with_context(|| format!("cannot listen on {}", paths.socket.display()))?;
    let socket_state = || {
        walkdir::metadata(&paths.socket)
            .ok()
            .map(|metadata| FileState::of(&metadata).inode)
    };
    let our_socket = socket_state();
    daemon.log.write(&format!(
        "whydex {VERSION} is ready, with {}",
        counted(fresh.catalog.files().count(), "file")
    ));
    drop(fresh);
    let (embedding, serving) = (daemon.clone(), daemon.clone());
    thread::spawn(move || embedding.embed_in_background(&embedder_woken));
    thread::spawn(move || {
        listener
            .incoming()
            .for_each(|stream| serving.accept(stream))
    });

    while our_socket.is_some() && socket_state() == our_socket {
        if daemon.watcher.wait_for_work(IDLE_CHECK) {
            thread::sleep(SETTLE);
            if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(|| daemon.refresh())) {
                daemon.log.write(&format!("{error:#}"));
            }
        }
    }
    daemon.log.write("stopped, because its socket was removed");
    Ok(())
}

fn become_the_daemon(paths: &Paths) -> Result<File> {
    let open = || {
        platform::create_private_dir_and_parent(&paths.folder)?;
        platform::private_file().open(&paths.lock)
    };
    let mut lock = open().with_context(|| format!("cannot write in {}", paths.folder.display()))?;
    // `daemon status` holds the lock for an instant, to see whether it is free.
    let started = Instant::now();
    while lock.try_lock().is_err() {
        if started.elapsed() > Duration::from_millis(200) {
            bail!("a daemon is already running for these roots");
        }
        thread::sleep(Duration::from_millis(5));
    }
    lock.set_len(0)
        .and_then(|()| write!(lock, "{}", std::process::id()))
        .with_context(|| format!("cannot write {}", paths.lock.display()))?;
    Ok(lock)
}

impl Daemon {
    fn refresh(&self) -> Result<Fresh> {
        let fresh = self
            .engine
            .refresh(Refresh::Watched(&self.watcher), &|_, _| {})?;
        let blind_spot = self
            .watcher
            .health()
            .0
            .map(|because| format!("scanning for every query, because {because}"));
        fresh
            .warnings
            .iter()
            .chain(fresh.cache_failure.as_ref().or(blind_spot.as_ref()))
            .for_each(|warning| self.log.write(warning));
        *self.to_embed.lock().unwrap_or_else(PoisonError::into_inner) = Some(fresh.catalog.clone());
        let _ = self.wake_embedder.try_send(());
        Ok(fresh)
    }

    fn embed_in_background(&self, woken: &Receiver<()>) {
        let newest = || {
            self.to_embed
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take()
        };
        let semantic = &self.engine.semantic;
        for () in woken {
            // Lets the query that woke us be answered first.
            thread::sleep(SETTLE);
            let Some(catalog) = newest().filter(|_| semantic.is_enabled(&mut Vec::new())) else {
                continue;
            };
            let is_outdated = || self.to_embed.lock().is_ok_and(|newer| newer.is_some());
            let embed = || {
                semantic.warm_up()?;
                for batch in semantic.backlog(&catalog).chunks(EMBEDDING_BATCH) {
                    semantic.embed_notes(&catalog, batch, 1, &|_, _| {})?;
                    if is_outdated() || !semantic.is_enabled(&mut Vec::new()) {
                        break;
                    }
                }
                semantic.compact(&catalog)
            };
            if let Err(error) = embed() {
                self.log.write(&format!("{error:#}"));
            }
        }
    }

    fn accept(self: &Arc<Self>, stream: io::Result<Stream>) {
        // Most likely out of file descriptors, which retrying at once would not mend.
        let Ok(stream) = stream else {
            return thread::sleep(Duration::from_millis(50));
        };
        let daemon = self.clone();
        let serve = move || {
            let _ = daemon.serve(&stream);
            daemon.connections.fetch_sub(1, Ordering::SeqCst);
        };
        if self.connections.fetch_add(1, Ordering::SeqCst) >= MAX_CONNECTIONS
            || thread::Builder::new().spawn(serve).is_err()
        {
            self.connections.fetch_sub(1, Ordering::SeqCst);
        }
    }

    fn serve(self: &Arc<Self>, mut stream: &Stream) -> io::Result<()> {
        stream.set_write_timeout(Some(CLIENT_TIMEOUT))?;
        let Some(call) = Envelope::<Call>::parse(&read_request(stream)?)?.body else {
            return Envelope::<Response>::send(None, stream);
        };
        let (done, outcome) = mpsc::channel();
        let daemon = self.clone();
        thread::Builder::new().spawn(move || done.send(daemon.respond(call)).is_ok())?;
        loop {
            match outcome.recv_timeout(HEARTBEAT) {
                Err(RecvTimeoutError::Timeout) => stream.write_all(b"\n")?,
                response => return Envelope::send(response.ok().and_then(Result::ok), stream),
            }
        }
    }

    fn respond(&self, call: Call) -> Result<Response> {
        let Call::Ask(request) = call else {
            let (scanning_because, last_scan_because, watches) = self.watcher.health();
            let answered = self.answered.load(Ordering::Relaxed);
            return Ok(Response::Health(Health {
                started: self.started,
                scanning_because,
                last_scan_because,
                watches,
                answered,
            }));
        };
        self.watcher.catch_up();
        let answer = self
            .engine
            .answer(&request, &self.refresh()?, Embedding::InBackground)?;
        self.answered.fetch_add(1, Ordering::Relaxed);
        Ok(Response::Answer(answer.into()))
    }
}

/// One line, whole within the time and size allowed.
fn read_request(mut stream: &Stream) -> io::Result<Vec<u8>> {
    let deadline = Instant::now() + CLIENT_TIMEOUT;
    let (mut line, mut buffer) = (Vec::new(), [0; 8192]);
    while line.last() != Some(&b'\n') {
        // A timeout of zero is an error, which is what a passed deadline should be.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match stream.read(&mut buffer)? {
            count if count > 0 && line.len() as u64 <= MAX_REQUEST_BYTES => {
                line.extend_from_slice(&buffer[..count])
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
    Ok(line)
}
