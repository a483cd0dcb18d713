//! Sends the judge a prompt, whichever kind it is, and returns its reply.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish};

use super::endpoint::{self, MOST_MEGABYTES};
use super::failure::{Cause, Failure};
use crate::clients::{CLIENTS, Sandbox, find_program};
use whydex_sources::{JudgeKind, JudgeSettings, Setup};
use whydex_text::{mask_secrets, one_line, shorten};

const DEFAULT_TIMEOUT_SECONDS: u32 = 60;
const MOST_QUOTED_CHARACTERS: usize = 200;

pub struct Judge {
    pub settings: JudgeSettings,
    setup: Setup,
}

impl Judge {
    pub fn new(settings: JudgeSettings, setup: &Setup) -> Self {
        Self {
            settings,
            setup: setup.clone(),
        }
    }

    pub fn configured(setup: &Setup) -> Result<Option<Self>> {
        Ok(JudgeSettings::load(setup)?.map(|settings| Self::new(settings, setup)))
    }

    pub fn name(&self) -> String {
        one_line(&match &self.settings.kind {
            JudgeKind::Client(name) => name.clone(),
            JudgeKind::Url(url) => endpoint::host_of(url),
            JudgeKind::Command(words) => Path::new(&words[0])
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        })
    }

    /// The private projects whose text it may be sent, each by its whole name, id or path.
    pub fn allowed_projects(&self) -> &[String] {
        &self.settings.allow
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(
            self.settings
                .timeout
                .unwrap_or(DEFAULT_TIMEOUT_SECONDS)
                .into(),
        )
    }

    /// Checks what can be checked without calling it.
    pub fn ensure_present(&self) -> Result<()> {
        let found = match &self.settings.kind {
            JudgeKind::Client(name) => self.find(name),
            JudgeKind::Command(words) => self.find(&words[0]),
            JudgeKind::Url(_) => return Ok(()),
        };
        found.map(drop).map_err(|failure| self.explain(failure))
    }

    /// An error is one line that is fit to show.
    pub fn ask(&self, instructions: &str, prompt: &str) -> Result<String> {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.set_message(format!("Asking {}", self.name()));
        spinner.enable_steady_tick(Duration::from_millis(100));
        let (started, timeout) = (Instant::now(), self.timeout());
        let failure = match self.reply_to(instructions, prompt) {
            Ok(reply) if !reply.trim().is_empty() => return Ok(reply),
            Ok(_) => Cause::Failed.because("its reply is empty"),
            Err(failure) if failure.cause == Cause::Slow || started.elapsed() >= timeout => {
                Cause::Slow.because(format!(
                    "no reply in {timeout:?}; `timeout` under [judge] sets that"
                ))
            }
            Err(failure) => failure,
        };
        Err(self.explain(failure))
    }

    fn reply_to(&self, instructions: &str, prompt: &str) -> Result<String, Failure> {
        let (model, timeout) = (self.settings.model.as_deref(), self.timeout());
        match &self.settings.kind {
            JudgeKind::Url(url) => endpoint::ask(url, model, instructions, prompt, timeout),
            JudgeKind::Command(words) => {
                let sandbox = Sandbox::new(self.find(&words[0])?, timeout, &self.setup)?;
                let input = format!("{instructions}\n\n{prompt}");
                Ok(sandbox.run(sandbox.command().args(&words[1..]), &input, MOST_MEGABYTES)?)
            }
            JudgeKind::Client(name) => {
                let client = CLIENTS
                    .iter()
                    .find(|it| it.command() == name)
                    .context("it is no client")?;
                let sandbox = Sandbox::new(self.find(name)?, timeout, &self.setup)?;
                let mut command = client.judge_command(&sandbox, instructions)?;
                command.args(model.map(|model| format!("--model={model}")));
                // A client takes a prompt that starts with a slash for one of its own commands.
                let guard = if prompt.trim_start().starts_with('/') {
                    "Input:\n"
                } else {
                    ""
                };
                Ok(sandbox.run(&mut command, &format!("{guard}{prompt}"), MOST_MEGABYTES)?)
            }
        }
    }

    fn find(&self, program: &str) -> Result<PathBuf, Failure> {
        find_program(program, &self.setup)
            .ok_or_else(|| Cause::Missing.because("its program was not found"))
    }

    fn explain(&self, Failure { cause, detail }: Failure) -> anyhow::Error {
        // A colour code that touches a secret would hide it from the masker.
        let detail = one_line(&mask_secrets(&strip_str(&detail).to_string()));
        anyhow!(
            "the judge {} {cause}: {}",
            self.name(),
            shorten(&detail, MOST_QUOTED_CHARACTERS)
        )
    }
}
