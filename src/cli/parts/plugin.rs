//! The plugin in a client, as a part.

use anyhow::{Context as _, Result};

use super::part::{Check, PartState, SetupPart};
use crate::cli::context::Context;
use crate::clients::{Client, Installer, Obstacle, Plugin, PluginState, Settings};
use whydex_core::tidy::FileDiff;

enum Installation {
    Plugin(Plugin),
    Settings(Settings),
}

impl SetupPart for &'static dyn Client {
    fn name(&self) -> &'static str {
        self.agent().name()
    }

    fn is_listed_when_unavailable(&self) -> bool {
        matches!(self.installer(), Installer::Plugin(_))
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        if !self.is_installed(&cx.client.setup) {
            return Ok(Check::new(PartState::Unavailable, not_found(*self)));
        }
        let installation = find(*self, cx)?;
        let state = match &installation {
            Installation::Plugin(plugin) => plugin.state()?,
            Installation::Settings(settings) => settings.state()?,
        };
        let check = match state {
            PluginState::Current => return Ok(check_obstacles(&installation)),
            PluginState::Missing => Check::new(PartState::Off, "The plugin is not installed."),
            PluginState::Disabled => Check::new(PartState::Problem, "The plugin is disabled."),
            PluginState::Stale(why) => Check::new(
                PartState::Problem,
                format!("The plugin is installed, but {why}."),
            ),
        };
        Ok(check.mended_by_setup(self))
    }

    fn offer(&self, _: &Context) -> String {
        format!(
            "Install the plugin in {}, so that it can recall the notes of every project that is \
             not private",
            self.agent().title()
        )
    }

    fn diffs(&self, cx: &Context, removes: bool) -> Result<Vec<FileDiff>> {
        match find(*self, cx)? {
            Installation::Plugin(_) => Ok(Vec::new()),
            Installation::Settings(settings) => settings.diffs(removes),
        }
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        let installation = find(*self, cx)?;
        match &installation {
            Installation::Plugin(plugin) => plugin.install()?,
            Installation::Settings(settings) => settings.install()?,
        }
        let mut message = format!(
            "Installed the plugin, for when {} next starts.",
            self.agent().title()
        );
        for Obstacle { problem, fix } in installation.obstacles() {
            message.push_str(&format!(" {problem} {fix}"));
        }
        Ok(message)
    }

    fn offer_removal(&self) -> String {
        format!("Remove the plugin from {}", self.agent().title())
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        match find(*self, cx)? {
            Installation::Plugin(plugin) => plugin.remove()?,
            Installation::Settings(settings) => settings.remove()?,
        }
        Ok("Removed the plugin.".into())
    }

    fn has_leftovers(&self, cx: &Context) -> bool {
        matches!(find(*self, cx), Ok(Installation::Plugin(plugin)) if plugin.folder.exists())
    }
}

impl Installation {
    fn obstacles(&self) -> Vec<Obstacle> {
        match self {
            Self::Plugin(plugin) => plugin.obstacles(),
            Self::Settings(_) => Vec::new(),
        }
    }
}

fn find(client: &'static dyn Client, cx: &Context) -> Result<Installation> {
    let setup = &cx.client.setup;
    Ok(match client.installer() {
        Installer::Plugin(host) => {
            Installation::Plugin(Plugin::of(host, setup).with_context(|| not_found(client))?)
        }
        Installer::Settings(list) => Installation::Settings(Settings::of(client, list, setup)?),
    })
}

fn not_found(client: &dyn Client) -> String {
    format!("`{}` is not on the PATH.", client.command())
}

fn check_obstacles(installation: &Installation) -> Check {
    let obstacles = installation.obstacles().into_iter();
    let (problems, fixes): (Vec<_>, Vec<_>) = obstacles.map(|it| (it.problem, it.fix)).unzip();
    if problems.is_empty() {
        return Check::new(PartState::Ok, "The plugin is installed and up to date.");
    }
    Check::new(PartState::Problem, problems.join(" ")).mended_by(fixes.join(" "))
}
