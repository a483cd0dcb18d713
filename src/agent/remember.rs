//! The MCP tool that saves a decision on a server, as a note like those that agents write.

use anyhow::{Result, ensure};
use rmcp::schemars;
use serde::Deserialize;
use serde_json::Value;

use super::call::{NO_CURRENT_PROJECT, ToolCall};
use super::host::Served;
use super::quote;
use whydex_server::Service;
use whydex_text::{mask_secrets, one_line, shorten};

const MAX_DECISION_CHARS: usize = 1000;
const MAX_REASON_CHARS: usize = 4000;
const MAX_PROJECT_CHARS: usize = 200;
const DESCRIPTION_CHARS: usize = 200;
const NAME_WORDS: usize = 6;
const NAME_CHARS: usize = 50;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RememberInput {
    /// What was decided, in a sentence or two that stand alone.
    decision: String,
    /// Why, with what was turned down.
    #[serde(alias = "why")]
    reason: String,
    project: Option<String>,
}

pub(super) fn remember(call: &ToolCall, served: &Served, input: RememberInput) -> Result<String> {
    let decision = clean("decision", &input.decision, MAX_DECISION_CHARS)?;
    let reason = clean("reason", &input.reason, MAX_REASON_CHARS)?;
    let project = input.project.filter(|it| !it.trim().is_empty());
    let project = (project.map(|it| clean("project", &it, MAX_PROJECT_CHARS))).transpose()?;
    let is_a_path = |it: &str| {
        it.starts_with(['/', '~'])
            || it.contains('\\')
            || it.split('/').any(|it| matches!(it, "." | ".."))
    };
    ensure!(
        !project.as_deref().is_some_and(is_a_path),
        NO_CURRENT_PROJECT
    );

    let name = name_of(&decision);
    let text = note(&name, &decision, &reason);
    let Served {
        service, caller, ..
    } = served;
    let saved = (service.store).remember(caller, project.as_deref(), &name, text, call.now);
    let saved = saved.map_err(Service::for_a_caller)?;
    Ok(format!(
        "{} as the note {} in {} \"{}\". The user's machines get it at their next sync. {}",
        if saved.is_new {
            "Saved"
        } else {
            "That is saved already,"
        },
        saved.id,
        if saved.has_own_project {
            "a project of its own,"
        } else {
            "the user's project"
        },
        quote::inline(&saved.project, MAX_PROJECT_CHARS),
        match saved.is_shared {
            true => "That project is shared, so colleagues will see it.",
            false => "That project is not shared, so colleagues will not see it.",
        }
    ))
}

/// Masked, and on one line. Some secrets are known by their lines, and some only once they are joined.
fn clean(argument: &str, text: &str, limit: usize) -> Result<String> {
    ensure!(
        text.chars().nth(limit).is_none(),
        "`{argument}` is longer than the limit of {limit} characters; nothing was saved"
    );
    let line = mask_secrets(&one_line(&mask_secrets(text))).into_owned();
    ensure!(!line.is_empty(), "`{argument}` is empty; nothing was saved");
    Ok(line)
}

fn name_of(decision: &str) -> String {
    let lower = decision.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|it| !it.is_empty()).take(NAME_WORDS));
    match words[..] {
        [] => "decision".into(),
        _ => words.join("-").chars().take(NAME_CHARS).collect(),
    }
}

/// No line begins with the caller's text, and a JSON string is one in YAML too. So nothing that the
/// caller says can be read as a key or a fence.
fn note(name: &str, decision: &str, reason: &str) -> String {
    let statement = format!("Decided: {decision}");
    format!(
        "---\nname: {}\ndescription: {}\nmetadata:\n  type: project\n---\n{statement}\n\n**Why:** {reason}\n",
        Value::from(name),
        Value::from(shorten(&statement, DESCRIPTION_CHARS)),
    )
}
