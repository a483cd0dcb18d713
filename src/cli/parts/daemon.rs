//! The daemon and its start at login, as a part.

use anyhow::Result;

use super::part::{Check, Part, State};
use crate::cli::context::Context;
use crate::cli::daemon::describe;
use crate::daemon::{self, Service};
use whydex_sources::platform::Launcher;

pub struct Daemon;

impl Part for Daemon {
    fn name(&self) -> &'static str {
        "daemon"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let setup = &cx.client.setup;
        let status = daemon::status(setup);
        let service = Service::of(setup)?;
        let is_enabled = service.is_enabled();
        let it_is = format!("It is {}.", describe(&status));
        let check = match status.state {
            _ if is_enabled && !service.runs_this_program() => Check::new(
                State::Problem,
                "It is set to start at login, but from another whydex than this one.",
            ),
            daemon::State::Ready | daemon::State::Starting if is_enabled => {
                return Ok(Check::new(State::Ok, format!("{it_is} {}", at_login())));
            }
            daemon::State::Ready | daemon::State::Starting => {
                Check::new(State::Ok, format!("{it_is} It does not start at login."))
            }
            daemon::State::Stopped if is_enabled => Check::new(
                State::Problem,
                "It is set to start at login, but is not running.",
            ),
            daemon::State::Stopped => Check::new(State::Off, it_is),
            daemon::State::Unresponsive | daemon::State::OtherVersion => {
                Check::new(State::Problem, it_is)
            }
        };
        Ok(check.mended_by_setup(self))
    }

    fn offer(&self, _: &Context) -> String {
        "Start the daemon, now and at each login, for faster answers".into()
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        let setup = &cx.client.setup;
        let service = Service::of(setup)?;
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
        Service::of(setup)?.uninstall()?;
        daemon::stop(setup)?;
        Ok("The daemon is stopped, and does not start at login.".into())
    }

    fn has_leftovers(&self, cx: &Context) -> bool {
        Service::of(&cx.client.setup).is_ok_and(|service| service.file.exists())
    }
}

fn at_login() -> &'static str {
    if Launcher::NATIVE.is_running() {
        "It starts at each login."
    } else {
        "Without systemd, it starts at login only if your shell's profile runs `whydex daemon start`."
    }
}
