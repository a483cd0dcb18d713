//! The daemon itself. It has a thread for each connection, one that applies changes ahead of the
//! next query, and one that embeds.

use std::fs;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::build::Build;
use super::embedder::BackgroundEmbedder;
use super::lock::DaemonLock;
use super::logging;
use super::paths::Paths;
use super::protocol::{
    self, Asked, CLIENT_TIMEOUT, Call, CallError, Declined, HEARTBEAT, Health, Response,
};
use super::syncer::BackgroundSyncer;
use super::watcher::Watcher;
use whydex_core::engine::{Answer, Embedding, Engine, Fresh, Refresh, Warning};
use whydex_sources::Setup;
use whydex_sources::fault;
use whydex_sources::platform::{self, FileId, Listener, Stream};
use whydex_text::counted;

/// A client that is turned away works the answer out itself.
const MAX_CONNECTIONS: usize = 128;
/// Lets a burst of writes end, so that it costs one commit.
const SETTLE: Duration = Duration::from_millis(150);
const IDLE_CHECK: Duration = Duration::from_secs(2);
/// Transcripts change all the time, so no event in them wakes the daemon. Each query catches up too.
const TRANSCRIPT_CHECK: Duration = Duration::from_secs(60);

struct Daemon {
    engine: Engine,
    watcher: Watcher,
    embedder: BackgroundEmbedder,
    started: Timestamp,
    is_ready: AtomicBool,
    has_unread_histories: AtomicBool,
    /// How often a build has reported progress.
    progress: AtomicU64,
    connections: AtomicUsize,
    answered: AtomicU64,
    places_scanned: AtomicU64,
    /// One of these two changes whenever a note is written or removed, or a rule changes.
    files_read: AtomicU64,
    shape: AtomicU64,
}

/// Serves until it is told to end, or until its socket is taken away.
pub fn run(setup: Setup, is_detached: bool) -> Result<()> {
    if is_detached {
        platform::leave_session();
    }
    platform::keep_new_files_private();
    let paths = Paths::of(&setup);
    let mut lock = DaemonLock::acquire(&paths)?;
    logging::log_to_file(&setup, is_detached)?;
    let daemon = Arc::new(Daemon::new(setup, &paths)?);

    // It listens before it builds, so that a long build can be told from a frozen one.
    let (listener, socket) = SocketFile::listen(&paths.socket)
        .with_context(|| format!("cannot listen on {}", paths.socket.display()))?;
    let to_remove = socket.clone();
    // Every write is safe to interrupt, so there is nothing to wait for.
    platform::on_termination(move |_| {
        to_remove.remove();
        log::info!("stopped");
        std::process::exit(0)
    })?;
    let serving = daemon.clone();
    thread::spawn(move || serving.accept_all(listener));

    fault::hang_if_injected("hang-in-first-build");
    let built = daemon.refresh().inspect_err(|_| socket.remove())?;
    let files = counted(built.catalog.files().count(), "file");
    let has_histories = !built.catalog.layout.commit_places.is_empty();
    (daemon.has_unread_histories).store(has_histories, Ordering::SeqCst);
    drop(built);
    log::info!("whydex {} is ready, with {files}", Build::current());
    daemon.is_ready.store(true, Ordering::SeqCst);
    let embedding = daemon.clone();
    thread::spawn(move || embedding.embedder.run(&embedding.engine));

    let archive = daemon.engine.setup.archive_file();
    let (mut refreshed, mut syncer) = (Instant::now(), BackgroundSyncer::default());
    while socket.is_in_place() {
        lock.restore(&paths);
        let is_due = refreshed.elapsed() > TRANSCRIPT_CHECK || fault::is_injected("no-pause");
        if daemon.watcher.wait_for_work(IDLE_CHECK) || (is_due && archive.exists()) {
            refreshed = Instant::now();
            thread::sleep(SETTLE);
            // A failure has been logged, and the next query scans everything.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| daemon.refresh()));
        }
        let notes = [&daemon.files_read, &daemon.shape].map(|it| it.load(Ordering::Relaxed));
        syncer.start_if_due(&daemon.engine.setup, notes);
        if daemon.has_unread_histories.swap(false, Ordering::SeqCst) {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| daemon.read_some_histories()));
        }
    }
    log::info!("stopped, because its socket was removed");
    Ok(())
}

/// The socket's file, which a later daemon may replace with its own.
#[derive(Clone)]
struct SocketFile {
    path: PathBuf,
    id: FileId,
}

impl SocketFile {
    fn listen(path: &Path) -> io::Result<(Listener, Self)> {
        let _ = fs::remove_file(path);
        let listener = platform::listen(path)?;
        let file = Self {
            path: path.to_owned(),
            id: FileId::at(path)?,
        };
        Ok((listener, file))
    }

    fn is_in_place(&self) -> bool {
        FileId::at(&self.path).is_ok_and(|id| id == self.id)
    }

    fn remove(&self) {
        if self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Daemon {
    fn new(setup: Setup, paths: &Paths) -> Result<Self> {
        let watcher = Watcher::new(&paths.markers)
            .with_context(|| format!("cannot make {}", paths.markers.display()))?;
        Ok(Self {
            started: setup.clock.now(),
            engine: Engine::new(setup),
            watcher,
            embedder: BackgroundEmbedder::default(),
            is_ready: AtomicBool::new(false),
            has_unread_histories: AtomicBool::new(false),
            progress: AtomicU64::new(0),
            connections: AtomicUsize::new(0),
            answered: AtomicU64::new(0),
            places_scanned: AtomicU64::new(0),
            files_read: AtomicU64::new(0),
            shape: AtomicU64::new(0),
        })
    }

    fn refresh(&self) -> Result<Fresh> {
        let count_progress = |_, _| {
            self.progress.fetch_add(1, Ordering::Relaxed);
        };
        let fresh = self
            .engine
            .refresh(Refresh::Watched(&self.watcher), &count_progress)
            .inspect_err(|error| log::error!("cannot bring the index up to date: {error:#}"))?;
        self.places_scanned
            .fetch_add(fresh.report.places_scanned as u64, Ordering::Relaxed);
        let (notes, files_read) = (&fresh.catalog, fresh.report.files_read as u64);
        self.files_read.fetch_add(files_read, Ordering::Relaxed);
        let shape = notes.layout.digest ^ u64::from(notes.snapshot.document_count());
        self.shape.store(shape, Ordering::Relaxed);
        self.embedder.offer(fresh.catalogs().cloned().collect());
        Ok(fresh)
    }

    /// A few at a time, so that queries get in between.
    fn read_some_histories(&self) {
        let read = |fresh: Fresh| {
            self.engine
                .read_some_histories(&fresh.catalog.layout, false)
        };
        match self.refresh().and_then(read) {
            Ok(0) => {}
            Ok(_) => self.has_unread_histories.store(true, Ordering::SeqCst),
            Err(error) => log::warn!("cannot read commit messages: {error:#}"),
        }
    }

    fn accept_all(self: &Arc<Self>, mut listener: Listener) {
        loop {
            match listener.accept() {
                Ok(stream) => self.serve_on_new_thread(stream),
                // It is most likely out of file descriptors, which retrying at once would not mend.
                Err(error) => {
                    log::warn!("cannot accept a connection: {error}");
                    thread::sleep(Duration::from_millis(50));
                }
            }
        }
    }

    /// Only the accepting thread calls this, so the count cannot grow between its check and its
    /// use.
    fn serve_on_new_thread(self: &Arc<Self>, stream: Stream) {
        if self.connections.load(Ordering::SeqCst) >= MAX_CONNECTIONS {
            log::warn!("turned a client away, as {MAX_CONNECTIONS} are connected");
            return;
        }
        self.connections.fetch_add(1, Ordering::SeqCst);
        let daemon = self.clone();
        let spawned = thread::Builder::new().spawn(move || {
            if let Err(error) = daemon.serve(&stream) {
                log::debug!("dropped a client: {error}");
            }
            daemon.connections.fetch_sub(1, Ordering::SeqCst);
        });
        if let Err(error) = spawned {
            log::warn!("cannot start a thread for a client: {error}");
            self.connections.fetch_sub(1, Ordering::SeqCst);
        }
    }

    fn serve(self: &Arc<Self>, stream: &Stream) -> Result<(), CallError> {
        stream.set_write_timeout(Some(CLIENT_TIMEOUT))?;
        let response = match protocol::receive_call(stream) {
            Ok(Call::Health) => Response::Health(self.health()),
            Ok(Call::Ask(asked)) => match self.answer_with_heartbeats(*asked, stream)? {
                Ok(answer) => Response::Answer(answer.into()),
                Err(reason) => {
                    log::debug!("gave no answer, because {reason}");
                    Response::Declined(reason)
                }
            },
            Err(CallError::OtherBuild(build)) => {
                log::debug!("was called by whydex {build}");
                Response::Declined(Declined::OtherBuild)
            }
            Err(error) => return Err(error),
        };
        Ok(protocol::send(&response, stream)?)
    }

    fn answer_with_heartbeats(
        self: &Arc<Self>,
        asked: Asked,
        mut stream: &Stream,
    ) -> io::Result<Result<Answer, Declined>> {
        let (done, outcome) = mpsc::channel();
        let daemon = self.clone();
        thread::Builder::new().spawn(move || {
            let _ = done.send(daemon.answer(&asked));
        })?;
        loop {
            match outcome.recv_timeout(HEARTBEAT) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => stream.write_all(b"\n")?,
                Err(RecvTimeoutError::Disconnected) => return Ok(Err(Declined::Panicked)),
            }
        }
    }

    fn answer(&self, asked: &Asked) -> Result<Answer, Declined> {
        if !self.is_ready.load(Ordering::SeqCst) {
            return Err(Declined::Starting);
        }
        let started = Instant::now();
        self.watcher.catch_up();
        let mut fresh = self.refresh().map_err(|_| Declined::RefreshFailed)?;
        if format!("{:?}", self.engine.setup.agent_folders) != asked.agent_folders {
            return Err(Declined::OtherAgentHomes);
        }
        let refreshing = started.elapsed();
        let (viewer, request) = (&asked.viewer, &asked.request);
        (self.engine).ask_team(&mut fresh, viewer, &asked.folder, request);
        let answer = self
            .engine
            .answer(viewer, request, &fresh, Embedding::InBackground)
            .map_err(|_| Declined::RequestFailed)?;
        if (answer.warnings.iter()).any(|it| matches!(it, Warning::UnreadHistories(_))) {
            self.has_unread_histories.store(true, Ordering::SeqCst);
        }
        self.answered.fetch_add(1, Ordering::Relaxed);
        log::debug!(
            "answered in {:.1?}, of which {refreshing:.1?} went into catching up",
            started.elapsed()
        );
        Ok(answer)
    }

    fn health(&self) -> Health {
        let coverage = self.watcher.coverage();
        Health {
            started: self.started,
            is_ready: self.is_ready.load(Ordering::SeqCst),
            progress: self.progress.load(Ordering::Relaxed) + coverage.looks,
            scanning_because: coverage.scanning_because,
            last_scan_because: coverage.last_scan_because,
            watches: coverage.watches,
            answered: self.answered.load(Ordering::Relaxed),
            places_scanned: self.places_scanned.load(Ordering::Relaxed),
        }
    }
}
