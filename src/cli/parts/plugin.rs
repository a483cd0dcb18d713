//! The plugin in a client, as a part.

use anyhow::{Context as _, Result};

use super::part::{Check, PartState, SetupPart};
use crate::cli::context::Context;
use crate::clients::{Client, Obstacle, Plugin, PluginState};

impl SetupPart for &'static dyn Client {
    fn name(&self) -> &'static str {
        self.agent().name()
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let Some(plugin) = Plugin::of(*self, &cx.client.setup) else {
            return Ok(Check::new(PartState::Unavailable, not_found(*self)));
        };
        let check = match plugin.state()? {
            PluginState::Current => return Ok(check_obstacles(&plugin)),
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
            self.title()
        )
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        let plugin = find(*self, cx)?;
        plugin.install()?;
        let mut message = format!(
            "Installed the plugin, for when {} next starts.",
            self.title()
        );
        for Obstacle { problem, fix } in plugin.obstacles() {
            message.push_str(&format!(" {problem} {fix}"));
        }
        Ok(message)
    }

    fn offer_removal(&self) -> String {
        format!("Remove the plugin from {}", self.title())
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        find(*self, cx)?.remove()?;
        Ok("Removed the plugin.".into())
    }

    fn has_leftovers(&self, cx: &Context) -> bool {
        Plugin::of(*self, &cx.client.setup).is_some_and(|plugin| plugin.folder.exists())
    }
}

fn find(client: &'static dyn Client, cx: &Context) -> Result<Plugin> {
    Plugin::of(client, &cx.client.setup).with_context(|| not_found(client))
}

fn not_found(client: &dyn Client) -> String {
    format!("`{}` is not on the PATH.", client.command())
}

fn check_obstacles(plugin: &Plugin) -> Check {
    let obstacles = plugin.obstacles().into_iter();
    let (problems, fixes): (Vec<_>, Vec<_>) = obstacles.map(|it| (it.problem, it.fix)).unzip();
    if problems.is_empty() {
        return Check::new(PartState::Ok, "The plugin is installed and up to date.");
    }
    Check::new(PartState::Problem, problems.join(" ")).mended_by(fixes.join(" "))
}
