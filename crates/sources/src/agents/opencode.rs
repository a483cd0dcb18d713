//! opencode: where its databases are, and what their messages mean for the turn.

use serde_json::Value;

use super::choice::choice_text;
use super::json::{list_at, text_at};
use super::key::key_by_start;
use super::prompt::{element, is_from_a_program, own_words};
use super::recorder::Recorder;
use super::session_tables;
use super::turn::PartKind;
use super::{Agent, AgentFolders, Environment, Finder, NewsSink, TranscriptFile};

#[derive(Debug)]
pub struct Opencode;

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "opencode"
    }

    /// It has Linux's folders on every system.
    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let config = environment.path_or("XDG_CONFIG_HOME", ".config");
        let data = (environment.path_or("XDG_DATA_HOME", ".local/share")).join("opencode");
        AgentFolders {
            home: (environment.path("OPENCODE_CONFIG_DIR")).unwrap_or(config.join("opencode")),
            transcripts: vec![environment.path_from("OPENCODE_DB", &data).unwrap_or(data)],
        }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["OPENCODE"]
    }

    /// Each channel of releases has a database, unless a variable names one.
    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let start = &finder.folder.path;
        let is_database = |name: &str| name.starts_with("opencode") && name.ends_with(".db");
        let inside = finder.files_below(start, 1, &is_database);
        let paths = inside.iter().map(|it| it.path.as_ref()).chain([&**start]);
        paths.filter_map(|path| finder.database(path)).collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        session_tables::follow::<Self>(transcript, cursor, sink);
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("opencode --session {session}"))
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec!["AGENTS.md"]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &["AGENTS.md"]
    }
}

/// What a plugin or opencode has added to a prompt is synthetic.
pub(super) fn user(message: &Value, parts: &[Value], recorder: &mut Recorder) {
    let typed = |part: &&Value| {
        part["type"] == "text" && part["synthetic"] != true && part["ignored"] != true
    };
    let texts = parts.iter().filter(typed).chain([message]);
    let words = own_words(texts.map(|it| text_at(&it["text"])));
    let files = parts.iter().filter(|part| part["type"] == "file");
    let files = Vec::from_iter(files.chain(list_at(&message["files"])));
    let words = if words.is_empty() && !files.is_empty() {
        "[image]"
    } else {
        &words
    };
    recorder.close();
    if words.is_empty() || is_from_a_program(words) {
        return;
    }
    // A fork's copy has another id.
    let time = recorder.session.time.as_millisecond().to_string();
    let key = key_by_start(&time, &recorder.session.folder, words);
    recorder.begin(recorder.turn(&key, words));
    for file in files {
        recorder.start_call("", "read", file);
    }
}

pub(super) fn assistant(message: &Value, parts: &[Value], recorder: &mut Recorder) {
    if message["summary"] == true {
        return;
    }
    let folder = recorder.session.folder.clone();
    if let Some(folders) = recorder.folders() {
        folders.visit(message["path"]["cwd"].as_str().unwrap_or(&folder));
    }
    for part in parts {
        match (text_at(&part["type"]), part["text"].as_str()) {
            ("text", Some(text)) if part["synthetic"] != true => recorder.say(text),
            ("text", None) | ("", _) => recorder.session.has_drifted = true,
            ("tool", _) => tool(
                text_at(part.get("tool").unwrap_or(&part["name"])),
                &part["state"],
                recorder,
            ),
            _ => {}
        }
    }
}

pub(super) fn subagent_of(part: &Value) -> Option<String> {
    let metadata = &part["state"]["metadata"];
    let id = metadata.get("sessionId").or(metadata.get("sessionID"))?;
    id.as_str().map(str::to_owned)
}

/// A call and its result are one row.
fn tool(name: &str, state: &Value, recorder: &mut Recorder) {
    let (input, metadata) = (&state["input"], &state["metadata"]);
    let output = state.get("output").unwrap_or(&state["content"][0]["text"]);
    let diff = metadata
        .get("diff")
        .unwrap_or(&metadata["files"][0]["patch"]);
    let has_succeeded =
        state["status"] == "completed" && metadata["exit"].as_i64().unwrap_or(0) == 0;
    let name = match name {
        "shell" => "bash",
        "patch" => "apply_patch",
        "multiedit" => "edit",
        name => name,
    };
    recorder.start_call("", name, input);
    recorder.finish_call("", output, has_succeeded, text_at(diff));
    let output = text_at(output);
    let report = element(output, "task_result").or_else(|| {
        let (_, report) = output.strip_prefix("<subagent ")?.split_once('\n')?;
        report.strip_suffix("</subagent>")
    });
    match name {
        "task" | "subagent" => recorder.add(PartKind::Report, report.unwrap_or_default()),
        "question" => {
            for (question, answers) in list_at(&input["questions"])
                .iter()
                .zip(list_at(&metadata["answers"]))
            {
                let answers = Vec::from_iter(list_at(answers).iter().map(text_at));
                recorder.add(PartKind::Choice, &choice_text(question, &answers));
            }
        }
        _ => {}
    }
}
