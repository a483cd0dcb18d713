//! `whydex daemon`, and the daemon as a part that `setup` starts at login.

use anyhow::Result;
use serde_json::json;

use super::context::{Context, Exit, example};
use super::parts::{Check, PartState, SetupPart};
use crate::daemon::{self, DaemonState, DaemonStatus, LoginService, WatchMode};
use whydex_sources::platform::Launcher;

const RUNS_ANOTHER: &str = "It is set to start at login, but from another whydex than this one.";
const NOT_RUNNING: &str = "It is set to start at login, but is not running.";

/// Run the optional daemon, which makes answers faster
#[derive(clap::Args)]
#[command(after_help = example("whydex daemon start"))]
pub struct DaemonArgs {
    #[command(subcommand)]
    action: DaemonAction,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum DaemonAction {
    /// Run in the foreground, until it is stopped or Ctrl-C is pressed
    #[command(after_help = example("whydex daemon run"))]
    Run {
        /// Leave the terminal's session first
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Start it in the background, and wait until it is ready
    #[command(after_help = example("whydex daemon start"))]
    Start,
    /// Stop it
    #[command(after_help = example("whydex daemon stop"))]
    Stop,
    /// Show its state. Exits 1 unless it is ready
    #[command(after_help = example("whydex daemon status --json"))]
    Status,
    /// Write the systemd user unit, launchd agent or Startup script that starts it at login
    #[command(after_help = example("whydex daemon install"))]
    Install,
    /// Stop it, and remove what `install` wrote
    #[command(after_help = example("whydex daemon uninstall"))]
    Uninstall,
}

impl DaemonArgs {
    /// Whether this process is to be the daemon, which keeps a log of its own.
    pub fn is_the_daemon(&self) -> bool {
        matches!(self.action, DaemonAction::Run { .. })
    }

    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let setup = &cx.client.setup;
        let mut exit = Exit::Done;
        let (json, message) = match self.action {
            DaemonAction::Run { detached } => {
                return daemon::run(setup.clone(), detached).map(|()| Exit::Done);
            }
            DaemonAction::Start => {
                let (status, is_new) = daemon::start(setup)?;
                let verb = if is_new { "is" } else { "was already" };
                let message = format!("The daemon {verb} {}", describe(&status));
                (json!(status), message)
            }
            DaemonAction::Stop => {
                let message = match daemon::stop(setup)? {
                    Some(pid) => format!("Stopped the daemon, process {pid}."),
                    None => "No daemon was running.".into(),
                };
                (json!(daemon::status(setup)), message)
            }
            DaemonAction::Status => {
                let status = daemon::status(setup);
                exit = Exit::found(status.state == DaemonState::Ready);
                let message = format!("The daemon is {}", describe(&status));
                (json!(status), message)
            }
            DaemonAction::Install => {
                let service = LoginService::of(setup)?;
                service.install()?;
                let message = format!(
                    "Wrote {}. To start it now and at each login: {}",
                    service.file.display(),
                    service.command_to_enable()
                );
                (json!({ "path": service.file, "installed": true }), message)
            }
            DaemonAction::Uninstall => {
                let service = LoginService::of(setup)?;
                let message = if service.uninstall()? {
                    daemon::stop(setup)?;
                    format!("Removed {}.", service.file.display())
                } else {
                    format!("There is no {}.", service.file.display())
                };
                (json!({ "path": service.file, "installed": false }), message)
            }
        };
        if self.json {
            cx.console.json_lines([json])?;
        } else {
            cx.console.line(cx.console.plain(message));
        }
        Ok(exit)
    }
}

pub fn describe(status: &DaemonStatus) -> String {
    let process = status.pid.map(|pid| format!(" (process {pid})"));
    let process = process.unwrap_or_default();
    match (status.state, status.mode, &status.scan_reason) {
        (DaemonState::Stopped, ..) => "not running; each query checks the disk itself".into(),
        (DaemonState::Starting, ..) => format!("starting{process}"),
        (DaemonState::Unresponsive, ..) => {
            format!("not responding{process}; `whydex daemon start` replaces it")
        }
        (DaemonState::OtherVersion, ..) => {
            let version = status.version.as_deref().unwrap_or("unknown");
            format!(
                "another build, of version {version}{process}, and is not used; \
                 `whydex daemon start` replaces an older one"
            )
        }
        (DaemonState::Ready, Some(WatchMode::Scanning), Some(reason)) => {
            format!("ready{process}, but scans for every query because {reason}")
        }
        (DaemonState::Ready, _, Some(reason)) => {
            format!("ready{process} and watching; it last had to scan because {reason}")
        }
        (DaemonState::Ready, ..) => format!("ready{process} and watching"),
    }
}

pub struct DaemonPart;

impl SetupPart for DaemonPart {
    fn name(&self) -> &'static str {
        "daemon"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let setup = &cx.client.setup;
        let status = daemon::status(setup);
        let service = LoginService::of(setup)?;
        let is_enabled = service.is_enabled();
        let it_is = format!("It is {}.", describe(&status));
        let (state, message) = match status.state {
            _ if is_enabled && !service.runs_this_program() => {
                (PartState::Problem, RUNS_ANOTHER.into())
            }
            DaemonState::Ready | DaemonState::Starting if is_enabled => {
                return Ok(Check::new(PartState::Ok, format!("{it_is} {}", at_login())));
            }
            DaemonState::Ready | DaemonState::Starting => (
                PartState::Ok,
                format!("{it_is} It does not start at login."),
            ),
            DaemonState::Stopped if is_enabled => (PartState::Problem, NOT_RUNNING.into()),
            DaemonState::Stopped => (PartState::Off, it_is),
            DaemonState::Unresponsive | DaemonState::OtherVersion => (PartState::Problem, it_is),
        };
        Ok(Check::new(state, message).mended_by_setup(self))
    }

    fn offer(&self, _: &Context) -> String {
        "Start the daemon, now and at each login, for faster answers".into()
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        let setup = &cx.client.setup;
        let service = LoginService::of(setup)?;
        service.install()?;
        service.enable()?;
        daemon::start(setup)?;
        Ok(format!("Started the daemon. {}", at_login()))
    }

    fn offer_removal(&self) -> String {
        "Stop the daemon, and no longer start it at login".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        let setup = &cx.client.setup;
        LoginService::of(setup)?.uninstall()?;
        daemon::stop(setup)?;
        Ok("The daemon is stopped, and does not start at login.".into())
    }

    fn has_leftovers(&self, cx: &Context) -> bool {
        LoginService::of(&cx.client.setup).is_ok_and(|service| service.file.exists())
    }
}

fn at_login() -> &'static str {
    if Launcher::NATIVE.is_running() {
        "It starts at each login."
    } else {
        "Without systemd, it starts at login only if your shell's profile runs `whydex daemon start`."
    }
}
