//! GitHub Copilot CLI: where its sessions are, and what each of their events means for the turn.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::choice::choice_text;
use super::folders::ToolInput;
use super::json::{list_at, text_at};
use super::jsonl::{self, LineParser};
use super::key::{is_uuid, scoped_key};
use super::recorder::Recorder;
use super::session::TitleSource;
use super::truncation::with_rewinds;
use super::turn::PartKind;
use super::{Agent, AgentFolders, Environment, Finder, NewsSink, TranscriptFile};
use crate::discovery::disk::Disk;

/// How the source of a message begins that starts an exchange in which the person has no part.
const OUTSIDERS: [&str; 3] = ["agent", "schedule", "command"];

#[derive(Debug)]
pub struct CopilotCli;

impl Agent for CopilotCli {
    fn name(&self) -> &'static str {
        "copilot-cli"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = environment.path_or("COPILOT_HOME", ".copilot");
        let transcripts = vec![home.join("session-state")];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let events = |session: PathBuf| finder.file(&session.join("events.jsonl"));
        let sessions = finder.folders_in(&finder.folder.path);
        sessions.into_iter().filter_map(events).collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        with_rewinds(cursor, sink, |cursor, sink| {
            jsonl::follow::<CopilotParser>(transcript, cursor, sink);
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("copilot --resume={session}"))
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec![
            ".github/copilot-instructions.md",
            ".github/instructions",
            "AGENTS.md",
            "CLAUDE.md",
            "GEMINI.md",
        ]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &["copilot-instructions.md", "instructions"]
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct CopilotParser {
    /// A fork's older events are copies.
    started: Timestamp,
}

impl LineParser for CopilotParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        recorder.read_records(line, r#""type":"user.message""#, |event, recorder| {
            recorder.set_time(text_at(&event["timestamp"]));
            let (kind, data) = (text_at(&event["type"]), &event["data"]);
            if event["agentId"].is_string() || data["parentToolCallId"].is_string() {
                read_subagents(kind, data, recorder);
            } else {
                self.read_event(text_at(&event["id"]), kind, data, recorder);
            }
        });
    }

    fn holds_text(&self) -> bool {
        false
    }
}

impl CopilotParser {
    fn read_event(&mut self, id: &str, kind: &str, data: &Value, recorder: &mut Recorder) {
        let text = |key: &str| text_at(&data[key]);
        match kind {
            "session.start" => {
                self.started = recorder.session.time;
                recorder.set_session(text("sessionId"));
                recorder.set_version(text("copilotVersion"));
                read_context(&data["context"], recorder);
            }
            "session.resume" => read_context(&data["context"], recorder),
            "session.context_changed" => read_context(data, recorder),
            "session.info" if text("message").starts_with("Forked from") => {
                let ids = text("message").rsplit(['(', ')']).filter(|it| is_uuid(it));
                recorder.set_parent(ids.take(2).last().unwrap_or_default());
            }
            "session.shutdown" => read_name(recorder),
            "user.message" | "assistant.message" if !data["content"].is_string() => {
                recorder.session.has_drifted = true;
            }
            "user.message" => self.user(id, data, recorder),
            "assistant.message" => recorder.say(text("content")),
            // In autopilot the answer is the argument of a tool.
            "session.task_complete" => recorder.say(text("summary")),
            _ => read_tool(kind, data, recorder),
        }
    }

    fn user(&self, id: &str, message: &Value, recorder: &mut Recorder) {
        let (source, text) = (text_at(&message["source"]), text_at(&message["content"]));
        let is_steering = message["delivery"] == "steering";
        if !matches!(source, "" | "user") || message["isAutopilotContinuation"] == true {
            if !is_steering && OUTSIDERS.iter().any(|it| source.starts_with(it)) {
                recorder.leave_turn();
            }
            return;
        }
        if is_steering {
            recorder.add(PartKind::Aside, text);
        } else {
            let key = scoped_key(id, &recorder.session.id, &recorder.session.launched_in);
            let mut turn = recorder.turn(&key, if text.is_empty() { "[image]" } else { text });
            turn.origin.is_inherited = recorder.session.time < self.started;
            recorder.begin(turn);
            read_name(recorder);
        }
        let (folder, attached) = (recorder.session.folder.clone(), &message["attachments"]);
        if let Some(folders) = recorder.folders() {
            folders.note_input(&folder, &ToolInput::new(attached.to_string().as_bytes()));
        }
    }
}

fn read_context(context: &Value, recorder: &mut Recorder) {
    recorder.set_folder(text_at(&context["cwd"]));
    recorder.set_branch(text_at(&context["branch"]));
    let [host, repository] = ["repositoryHost", "repository"].map(|key| text_at(&context[key]));
    let is_where_it_began = recorder.session.folder == recorder.session.launched_in;
    if is_where_it_began && !host.is_empty() && !repository.is_empty() {
        recorder.set_remote(&format!("https://{host}/{repository}"));
    }
}

/// No event has the session's name. One that the person did not give is the first prompt, cut short.
fn read_name(recorder: &mut Recorder) {
    let file = recorder.transcript.with_file_name("workspace.yaml");
    let facts = Disk::UNWATCHED.read(&file).unwrap_or_default();
    let fact = |key: &str| facts.lines().find_map(|line| line.strip_prefix(key));
    if let (Some(name), Some("true")) = (fact("name: "), fact("user_named: ")) {
        recorder.set_title(TitleSource::Person, name.trim_matches(['"', '\'']));
    }
}

fn read_subagents(kind: &str, data: &Value, recorder: &mut Recorder) {
    if kind == "assistant.message" && list_at(&data["toolRequests"]).is_empty() {
        recorder.add(PartKind::Report, text_at(&data["content"]));
    } else if kind.starts_with("tool.") {
        // One that works in the background must not turn the answer into narration.
        recorder.close();
        read_tool(kind, data, recorder);
    }
}

fn read_tool(kind: &str, data: &Value, recorder: &mut Recorder) {
    let (id, input, result) = (
        text_at(&data["toolCallId"]),
        &data["arguments"],
        &data["result"],
    );
    if kind == "tool.execution_start" {
        let tool = text_at(&data["toolName"]);
        recorder.start_call(id, tool, input);
        let folder = recorder.session.folder.clone();
        if let Some(folders) = recorder.folders() {
            folders.visit(&folder);
        }
        if let ("ask_user", Some(asked)) = (tool, recorder.questions()) {
            let question = input.get("question").unwrap_or(&input["message"]);
            asked.push(json!({ "id": id, "question": question, "options": input["choices"] }));
        }
    } else if kind == "tool.execution_complete" {
        let has_succeeded = data["success"] == true;
        let diff = text_at(&result["detailedContent"]);
        recorder.finish_call(id, &result["content"], has_succeeded, diff);
        let asked = recorder.questions();
        if let Some(question) = asked.and_then(|asked| asked.pop_if(|it| it["id"] == id)) {
            // The answer follows a label, as in "User selected: SQLite".
            let (_, answer) = text_at(&result["content"])
                .split_once(": ")
                .unwrap_or_default();
            recorder.add(PartKind::Choice, &choice_text(&question, &[answer]));
        }
    }
}
