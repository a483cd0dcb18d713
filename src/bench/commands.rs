//! Times searches and hooks as whole processes.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::spread::Spread;
use super::stopwatch::timed;
use super::trial::Trial;
use crate::daemon::{self, DaemonState};
use whydex_sources::Setup;

/// So many of the queries are also timed as whole commands.
const COMMANDS: usize = 15;

pub(super) fn measure(trial: &mut Trial, setup: &Setup, queries: &[String]) -> Result<()> {
    let over_queries = |time: &dyn Fn(&String) -> Result<f64>| {
        let times: Result<_> = queries.iter().take(COMMANDS).map(time).collect();
        times.map(Spread::of)
    };
    let search = |query: &String| wall_time(setup, &["search", "--json", "--", query], "");
    let hook = |query: &String| wall_time(setup, &["hook"], &json!({"prompt": query}).to_string());
    trial.record("search_ms", over_queries(&search)?.median);
    trial.record("slowest_hook_ms", over_queries(&hook)?.max);

    let mut running = KilledOnDrop(start(setup, &["daemon", "run"])?);
    while daemon::status(setup).state != DaemonState::Ready {
        ensure!(running.0.try_wait()?.is_none(), "the daemon did not start");
        std::thread::sleep(Duration::from_millis(50));
    }
    trial.record("search_through_daemon_ms", over_queries(&search)?.median);
    Ok(())
}

fn start(setup: &Setup, arguments: &[&str]) -> Result<Child> {
    Ok(Command::new(std::env::current_exe()?)
        .args(setup.root_arguments())
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?)
}

fn wall_time(setup: &Setup, arguments: &[&str], input: &str) -> Result<f64> {
    let (cost, status) = timed(|| {
        let mut child = start(setup, arguments)?;
        let stdin = child.stdin.as_mut().context("it has no stdin")?;
        stdin.write_all(input.as_bytes())?;
        Ok(child.wait()?)
    })?;
    let has_answered = matches!(status.code(), Some(0 | 1));
    ensure!(has_answered, "`whydex {}` failed", arguments[0]);
    Ok(cost.wall)
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
