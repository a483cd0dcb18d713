//! Where a judge's program runs: in an empty folder, for a limited time, leaving nothing behind.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::program::{text_of, trusted_path, wait_or_kill};
use whydex_sources::Setup;
use whydex_sources::platform::{Tether, create_private_dir};
use whydex_text::mask_secrets;

pub struct Sandbox<'a> {
    pub setup: &'a Setup,
    /// A private folder for the program's settings. It does not run there.
    pub files: PathBuf,
    program: PathBuf,
    deadline: Instant,
    // Fields are dropped in order, so the processes end before their folder goes.
    tether: Tether,
    _folder: TempDir,
}

impl<'a> Sandbox<'a> {
    pub fn new(program: PathBuf, timeout: Duration, setup: &'a Setup) -> Result<Self> {
        let folder = TempDir::with_prefix("whydex-judge-")?;
        let files = folder.path().join("private");
        create_private_dir(&files)?;
        create_private_dir(&files.join("empty"))?;
        let (tether, deadline) = (Tether::new(folder.path())?, Instant::now() + timeout);
        Ok(Self {
            setup,
            files,
            program,
            deadline,
            tether,
            _folder: folder,
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(self.files.join("empty"))
            .env("PATH", trusted_path(self.setup));
        command
    }

    /// Returns what it printed. Its streams are files, since a pipe blocks when nobody reads it.
    pub fn run(&self, command: &mut Command, input: &str, most_megabytes: u64) -> Result<String> {
        let (mut stdin, stdout, stderr) = (
            tempfile::tempfile()?,
            tempfile::tempfile()?,
            tempfile::tempfile()?,
        );
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let mut child = self.tether.spawn(command).context("it cannot be started")?;
        let is_too_long = |file: &std::fs::File| {
            file.metadata()
                .is_ok_and(|it| it.len() > most_megabytes * 1_000_000)
        };
        let floods = || is_too_long(&stdout) || is_too_long(&stderr);
        let status = wait_or_kill(&mut child, || floods() || Instant::now() > self.deadline)?;
        ensure!(!floods(), "its reply is over {most_megabytes} MB");
        let status = status.context("it did not end")?;
        if !status.success() {
            // Earlier lines may echo the prompt. A secret of many lines is only recognised whole.
            let last_line = |text: String| {
                mask_secrets(&text)
                    .trim()
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .to_owned()
            };
            bail!(
                "{} {} ({status})",
                last_line(text_of(stderr)?),
                last_line(text_of(stdout)?)
            );
        }
        Ok(text_of(stdout)?)
    }
}
