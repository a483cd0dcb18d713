//! Runs a client's command line, and never waits on it for ever.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use whydex_sources::{Setup, expand_home};
use whydex_text::{decode, one_line};

const PATIENCE: Duration = Duration::from_secs(90);
/// How long a server has to end once its input is closed.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

pub struct Program {
    name: &'static str,
    path: PathBuf,
    /// It runs in the home folder, so that no repository's settings have a say.
    folder: PathBuf,
}

impl Program {
    pub fn find(name: &'static str, setup: &Setup) -> Option<Self> {
        Some(Self {
            name,
            path: find_program(name, setup)?,
            folder: setup.home.clone(),
        })
    }

    /// Returns what it printed. If it fails, the error quotes it.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let line = format!("`{} {}`", self.name, arguments.join(" "));
        // A pipe would stay open for as long as any process that the client leaves behind.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child = self
            .command(arguments)
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()
            .with_context(|| format!("cannot run {}", self.path.display()))?;
        let Some(status) = wait_or_kill(&mut child, after(PATIENCE))? else {
            bail!("{line} did not end in {} seconds", PATIENCE.as_secs());
        };
        let printed = text_of(stdout)?;
        if !status.success() {
            let complaint = one_line(&format!("{printed} {}", text_of(stderr)?));
            bail!("{line} failed ({status}): {}", complaint.trim());
        }
        Ok(printed)
    }

    /// Sends JSON-RPC messages, a line each, and returns the reply to the last of them.
    pub fn call(&self, arguments: &[&str], messages: &[Value]) -> Result<Value> {
        let id = messages.last().context("there is no request")?["id"].clone();
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut input = child.stdin.take().context("stdin was not piped")?;
        let output = child.stdout.take().context("stdout was not piped")?;
        for message in messages {
            // A server that has ended is noticed below, by its silence.
            let _ = writeln!(input, "{message}");
        }
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                let message: Value = serde_json::from_str(&line).unwrap_or_default();
                if message["id"] == id {
                    let _ = sender.send(message);
                }
            }
        });
        let reply = replies.recv_timeout(PATIENCE);
        drop(input);
        wait_or_kill(&mut child, after(GRACE))?;
        reply.with_context(|| format!("{} gave no reply", self.name))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        log::debug!("running {} {arguments:?}", self.path.display());
        let mut command = Command::new(&self.path);
        command.args(arguments).current_dir(&self.folder);
        command
    }
}

/// `which` also finds the `.cmd` files that npm makes on Windows, and `Command` does not.
pub fn find_program(name: &str, setup: &Setup) -> Option<PathBuf> {
    let name = expand_home(Path::new(name), &setup.home);
    let found = which::which_in(name, Some(trusted_path(setup)), &setup.home);
    found.ok().filter(|path| path.is_absolute())
}

/// The PATH without entries such as `.`, by which a repository could supply a program.
pub(super) fn trusted_path(setup: &Setup) -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).map(|it| expand_home(&it, &setup.home));
    env::join_paths(folders.filter(|it| it.is_absolute())).unwrap_or_default()
}

fn after(patience: Duration) -> impl Fn() -> bool {
    let started = Instant::now();
    move || started.elapsed() > patience
}

/// `None` if it had to be killed.
pub(super) fn wait_or_kill(
    child: &mut Child,
    gives_up: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    while !gives_up() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(POLL);
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

pub(super) fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(decode(&bytes).to_string())
}
