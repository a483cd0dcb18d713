//! What `setup` and `doctor` need to know of each part.

use anyhow::Result;
use serde::Serialize;

use crate::cli::context::Context;
use whydex_core::tidy::FileDiff;

pub trait SetupPart {
    /// What the command line calls it.
    fn name(&self) -> &'static str;

    fn check(&self, cx: &mut Context) -> Result<Check>;

    /// Few people have most of the clients, so those that are missing are not even named.
    fn is_listed_when_unavailable(&self) -> bool {
        true
    }

    /// The changes to the user's files that turning it on, or off, would make.
    fn diffs(&self, _: &Context, _removes: bool) -> Result<Vec<FileDiff>> {
        Ok(Vec::new())
    }

    /// What turning it on would do, as in "Stop archiving conversations", with no full stop.
    fn offer(&self, cx: &Context) -> String;

    /// What the user should know before agreeing to the offer.
    fn explanation(&self) -> Option<&'static str> {
        None
    }

    /// Whether `--yes` turns it on only where it is named, so that no older script does.
    fn needs_own_consent(&self) -> bool {
        false
    }

    /// Turns it on, or mends it if it is on. Returns what to tell the user.
    fn turn_on(&self, cx: &mut Context) -> Result<String>;

    /// What turning it off would do, in the manner of [`Self::offer`].
    fn offer_removal(&self) -> String;

    /// Returns what to tell the user.
    fn turn_off(&self, cx: &mut Context) -> Result<String>;

    /// Whether an attempt to turn it on has left something behind, though it is off.
    fn has_leftovers(&self, _: &Context) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartState {
    Ok,
    Off,
    /// Its client is not installed.
    Unavailable,
    Problem,
}

#[derive(Serialize)]
pub struct Check {
    pub state: PartState,
    pub message: String,
    /// How to turn it on or to mend it.
    pub fix: Option<String>,
    /// Whether `setup` can do that.
    #[serde(skip)]
    pub needs_setup: bool,
}

impl Check {
    pub fn new(state: PartState, message: impl Into<String>) -> Self {
        Self {
            state,
            message: message.into(),
            fix: None,
            needs_setup: false,
        }
    }

    /// A problem whose message says what is wrong, and that only the user can mend.
    pub fn for_the_user(message: String) -> Self {
        Self::new(PartState::Problem, message)
            .mended_by("Mend that, and run `whydex doctor` again.")
    }

    pub fn mended_by_setup(self, part: &dyn SetupPart) -> Self {
        Self {
            fix: Some(format!("whydex setup {}", part.name())),
            needs_setup: true,
            ..self
        }
    }

    pub fn mended_by(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }
}
