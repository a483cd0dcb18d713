//! `whydex judge`, and the judge as a part that `setup` turns on.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::consent::Consent;
use super::context::{Context, Exit, example};
use super::parts::{Check, PartState, SetupPart};
use crate::clients::find_program;
use crate::judge::Judge;
use whydex_sources::{JudgeKind, JudgeSettings, platform};
use whydex_text::mask_secrets;

const WHAT_IS_SENT: &str = "For each question that you ask in a terminal, whydex will send the judge the question, the \
    names and languages of your open projects, and up to 16,000 characters of passages, with secrets masked. Nothing of \
    a private project is sent unless you allow that project. A question takes two or three calls and about 3,000 to \
    7,000 tokens, which count against your plan or are billed by your provider. A local model costs only time. \
    `whydex tidy` sends your rules and `whydex decisions` whole sessions. Each first says how much.";

/// Choose the model that reads the evidence for `why`
#[derive(clap::Args)]
#[command(after_help = example("whydex judge enable claude"))]
pub struct JudgeArgs {
    #[command(subcommand)]
    action: JudgeAction,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum JudgeAction {
    Enable(EnableArgs),
    /// Stop sending anything to the judge. It never asks
    #[command(after_help = example("whydex judge disable"))]
    Disable(Consent),
    /// Show which judge is set. Exits 1 if it has a problem
    #[command(after_help = example("whydex judge status --try"))]
    Status {
        /// Send it a tiny fixed prompt, and report the time or the cause of failure
        #[arg(long = "try")]
        tries: bool,
    },
}

/// Send questions and masked passages to a model of yours, from now on
#[derive(clap::Args)]
#[command(after_help = example(
    "whydex judge enable claude --model haiku\n\
     whydex judge enable http://localhost:11434/v1 --model qwen3 --allow payroll\n\
     whydex judge enable -- llm --no-log"
))]
struct EnableArgs {
    /// claude, codex, or the URL of an OpenAI-compatible API, whose key goes in WHYDEX_JUDGE_KEY
    #[arg(required_unless_present = "command")]
    judge: Option<String>,
    /// The model to ask for
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A private project whose text may be sent, by its whole name, id or path
    #[arg(long, value_name = "PROJECT")]
    allow: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    /// A program that reads the prompt on stdin and prints the reply
    #[arg(last = true, conflicts_with_all = ["judge", "model"])]
    command: Vec<String>,
}

impl JudgeArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let (is_changed, is_dry_run) = match &self.action {
            JudgeAction::Status { tries } => return status(cx, *tries, self.json),
            JudgeAction::Enable(enable) => (enable.run(cx, self.json)?, enable.consent.dry_run),
            JudgeAction::Disable(consent) if consent.dry_run => {
                cx.console
                    .remark(&format!("{}.", JudgePart.offer_removal()));
                (false, true)
            }
            JudgeAction::Disable(_) => (JudgePart.turn_off(cx).map(|_| true)?, false),
        };
        if is_changed || self.json {
            status(cx, false, self.json)?;
        } else {
            cx.console.line("Nothing was changed.");
        }
        Ok(Exit::found(is_changed || is_dry_run))
    }
}

impl EnableArgs {
    /// Returns whether the user agreed.
    fn run(&self, cx: &mut Context, json: bool) -> Result<bool> {
        cx.viewer.ensure_owner("enabling a judge")?;
        let setup = cx.client.setup.clone();
        let kind = match &self.judge {
            Some(name) if JudgeKind::CLIENTS.contains(&&**name) => {
                Ok(JudgeKind::Client(name.clone()))
            }
            Some(url) if url.contains(':') => JudgeKind::url(url),
            Some(_) => Err("the judge must be claude, codex, a URL, or a command after `--`"),
            None => JudgeKind::command(anchored(&self.command, Path::is_file), &setup.home),
        };
        let settings = JudgeSettings {
            kind: kind.map_err(anyhow::Error::msg)?,
            model: self.model.clone(),
            // Projects were allowed for the former judge only, so nothing else is carried over.
            timeout: JudgeSettings::load(&setup)
                .ok()
                .flatten()
                .and_then(|it| it.timeout),
            allow: anchored(&self.allow, Path::is_dir),
        };
        let judge = Judge::new(settings, &setup);
        judge.ensure_present()?;
        if !json {
            let console = &mut cx.console;
            console.wrapped("", WHAT_IS_SENT);
            console.line(format!(
                "\nIn {}:",
                console.plain(console.path(&setup.config_in_use()))
            ));
            for line in mask_secrets(&judge.settings.to_toml()?).lines() {
                console.line(format!("  {}", console.plain(line)));
            }
        }
        let agrees = self
            .consent
            .agrees(cx, &format!("Send passages to {}?", judge.name()))?;
        if agrees {
            JudgeSettings::save(Some(&judge.settings), &setup)?;
        }
        Ok(agrees)
    }
}

/// `./judge.sh` must mean the same in the config as where it was typed. `is_meant` tells a path from
/// a word that only looks like one, as in `jq .`.
fn anchored(typed: &[String], is_meant: fn(&Path) -> bool) -> Vec<String> {
    let anchor = |word: &String| {
        let path = Path::new(word);
        let is_relative = (path.starts_with(".") || path.starts_with("..")) && is_meant(path);
        // A program may go by the name of the symlink that runs it, so only a folder is resolved.
        let whole = if path.is_dir() {
            platform::real_path(path)
        } else {
            std::path::absolute(path)
        };
        whole
            .ok()
            .filter(|_| is_relative)
            .map_or(word.clone(), |it| it.display().to_string())
    };
    typed.iter().map(anchor).collect()
}

fn status(cx: &mut Context, tries: bool, json: bool) -> Result<Exit> {
    if tries {
        cx.viewer.ensure_owner("`--try`")?;
    }
    let (judge, started) = (Judge::configured(&cx.client.setup)?, Instant::now());
    let problem = match &judge {
        Some(judge) if tries => judge.ask("Reply with one word.", "Say ready.").err(),
        Some(judge) => judge.ensure_present().err(),
        None => None,
    };
    let seconds =
        (tries && judge.is_some() && problem.is_none()).then(|| started.elapsed().as_secs_f64());
    // The list names private projects.
    let allowed = judge
        .as_ref()
        .filter(|_| !cx.viewer.is_agent())
        .map(Judge::allowed_projects);
    if json {
        cx.console.json_lines([json!({
            "enabled": judge.is_some(),
            "name": judge.as_ref().map(Judge::name),
            "model": judge.as_ref().map(|it| &it.settings.model),
            "timeout": judge.as_ref().map(|it| it.timeout().as_secs()),
            "allow": allowed,
            "problem": problem.as_ref().map(ToString::to_string),
            "seconds": seconds,
        })])?;
    } else {
        let allowed = allowed.filter(|it| !it.is_empty());
        let lines = [
            Some(judge.as_ref().map_or(
                "There is no judge. `whydex judge enable` sets one.".into(),
                describe,
            )),
            allowed.map(|it| format!("Private projects that it may be sent: {}", it.join(", "))),
            seconds.map(|it| format!("It replied in {it:.1} s.")),
            problem.as_ref().map(|it| format!("Problem: {it}")),
        ];
        for line in lines.into_iter().flatten() {
            cx.console.line(cx.console.plain(line));
        }
    }
    Ok(Exit::found(
        problem.is_none() && (judge.is_some() || !tries),
    ))
}

fn describe(judge: &Judge) -> String {
    let model = judge
        .settings
        .model
        .as_ref()
        .map(|it| format!(", with the model {it}"));
    format!(
        "The judge is {}{}.",
        judge.name(),
        model.unwrap_or_default()
    )
}

fn installed_client(cx: &Context) -> Option<&'static str> {
    JudgeKind::CLIENTS
        .into_iter()
        .find(|name| find_program(name, &cx.client.setup).is_some())
}

pub struct JudgePart;

impl SetupPart for JudgePart {
    fn name(&self) -> &'static str {
        "judge"
    }

    fn check(&self, cx: &mut Context) -> Result<Check> {
        let present = |judge: Judge| judge.ensure_present().map(|()| describe(&judge));
        Ok(
            match Judge::configured(&cx.client.setup).and_then(|it| it.map(present).transpose()) {
                Ok(Some(description)) => Check::new(PartState::Ok, description),
                Err(error) => Check::for_the_user(format!("It is not working: {error:#}.")),
                Ok(None) if installed_client(cx).is_some() => {
                    Check::new(PartState::Off, "There is no judge.").mended_by_setup(self)
                }
                Ok(None) => Check::new(
                    PartState::Unavailable,
                    "There is no judge, and no client to be one.",
                )
                .mended_by("`whydex judge enable` also takes a URL or a command."),
            },
        )
    }

    fn offer(&self, cx: &Context) -> String {
        format!(
            "Send passages to {}, so that `why` answers better",
            installed_client(cx).unwrap_or_default()
        )
    }

    fn explanation(&self) -> Option<&'static str> {
        Some(WHAT_IS_SENT)
    }

    fn needs_own_consent(&self) -> bool {
        true
    }

    fn turn_on(&self, cx: &mut Context) -> Result<String> {
        cx.viewer.ensure_owner("enabling a judge")?;
        let name = installed_client(cx).context("no client is on the PATH")?;
        let settings = JudgeSettings {
            kind: JudgeKind::Client(name.into()),
            model: None,
            timeout: None,
            allow: Vec::new(),
        };
        JudgeSettings::save(Some(&settings), &cx.client.setup)?;
        Ok(format!("The judge is {name}."))
    }

    fn offer_removal(&self) -> String {
        "Stop sending passages to the judge".into()
    }

    fn turn_off(&self, cx: &mut Context) -> Result<String> {
        if !matches!(JudgeSettings::load(&cx.client.setup), Ok(None)) {
            JudgeSettings::save(None, &cx.client.setup)?;
        }
        Ok("Turned the judge off.".into())
    }
}
