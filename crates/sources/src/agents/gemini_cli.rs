//! Gemini CLI: where its chats and its memory are, and what each record means for the turn.
//!
//! A message is written again whenever one of its tools moves on. `$patch`, and `$set` with messages,
//! only change what the model is shown from then on, so the conversation is read without them.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::gemini_parts::{diff_in, prompt_in, texts, without_attached_files};
use super::instructions::{LoadedFiles, Start};
use super::json::{list_at, strings_at, text_at, whole_text};
use super::jsonl::{self, LineParser};
use super::key::scoped_key;
use super::recorder::{OpenTurn, Recorder};
use super::session::TitleSource;
use super::subagent::add_runs_in;
use super::turn::PartKind;
use super::{
    Agent, AgentFolders, AgentMemory, Environment, Finder, MemoryScope, NewsSink, Replay,
    TranscriptFile,
};
use crate::discovery::disk::Disk;

const INSTRUCTIONS: &str = "GEMINI.md";

#[derive(Debug)]
pub struct GeminiCli;

impl Agent for GeminiCli {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let users = environment.path("GEMINI_CLI_HOME");
        let home = users.as_deref().unwrap_or(environment.home).join(".gemini");
        let transcripts = vec![home.join("tmp")];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["GEMINI_CLI"]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let is_chat = |name: &str| name.ends_with(".jsonl") || name.ends_with(".json");
        let chats = |project: PathBuf| finder.files_below(&project.join("chats"), 1, &is_chat);
        let projects = finder.folders_in(&finder.folder.path);
        projects.into_iter().flat_map(chats).collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        if transcript.path.ends_with(".json") {
            let mut replay = Replay::new(transcript, None, sink);
            let outcome = read_older_chat(transcript, &mut replay);
            return replay.finish(outcome);
        }
        let chats = Path::new(&transcript.path).with_file_name("");
        jsonl::follow::<GeminiParser>(transcript, cursor, &mut |mut news| {
            add_runs_in(&chats, transcript, &mut news.turns, read_tools);
            sink(news)
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("gemini --resume {session}"))
    }

    /// It writes in the user's GEMINI.md by itself, from any project.
    fn memory(&self, folders: &AgentFolders, disk: Disk<'_>) -> Vec<AgentMemory> {
        let mut memories = vec![AgentMemory {
            path: folders.home.join(INSTRUCTIONS),
            about: MemoryScope::Global,
            left_out: &[],
        }];
        memories.extend(projects_in(&folders.home, disk).map(|project| AgentMemory {
            path: project.join("memory"),
            about: MemoryScope::of_folder(root_of(&project, disk)),
            left_out: &["skills", ".inbox"],
        }));
        memories
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec![INSTRUCTIONS]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &[]
    }

    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let mut loaded = LoadedFiles::default();
        let folders = start.folders_in_repository().chain(start.agent_home);
        loaded.add_named(folders, &[INSTRUCTIONS]);
        loaded
    }

    fn known_folders(&self, home: &Path, disk: Disk<'_>) -> Vec<PathBuf> {
        let roots = projects_in(home, disk).filter_map(|project| root_of(&project, disk));
        roots.map(PathBuf::from).collect()
    }

    fn without_context<'a>(&self, prompt: &'a str) -> &'a str {
        without_attached_files(prompt)
    }
}

fn projects_in(home: &Path, disk: Disk<'_>) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = home.join("tmp");
    let entries = disk.list(&folder).unwrap_or_default().into_iter();
    entries.filter_map(move |(name, kind)| kind.is_dir().then(|| folder.join(name)))
}

/// The folder that one of its folders of chats and memory is about.
fn root_of(project: &Path, disk: Disk<'_>) -> Option<String> {
    let root = disk.read(&project.join(".project_root")).ok()?;
    Some(root.trim().to_owned()).filter(|root| !root.is_empty())
}

/// It is one object: the header, with all the messages in it.
fn read_older_chat(transcript: &TranscriptFile, replay: &mut Replay<'_>) -> io::Result<()> {
    let chat: Value = serde_json::from_str(&whole_text(&transcript.path)?)?;
    let _ = replay.session(|recorder| {
        let mut parser = GeminiParser::default();
        for record in [&chat].into_iter().chain(list_at(&chat["messages"])) {
            recorder.start_line();
            parser.read_record(record, recorder);
        }
        if let Some(turn) = parser.waiting {
            recorder.begin(turn);
        }
    });
    Ok(())
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct GeminiParser {
    /// Compressing a chat writes its last messages again, under new ids. Only the record after a
    /// prompt tells whether it is such a copy.
    #[serde(skip)]
    waiting: Option<OpenTurn>,
}

impl LineParser for GeminiParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        let prompt_mark = r#""type":"user","content":[{"text""#;
        recorder.read_records(line, prompt_mark, |record, recorder| {
            self.read_record(record, recorder);
        });
    }

    fn holds_text(&self) -> bool {
        self.waiting.is_some()
    }
}

impl GeminiParser {
    fn read_record(&mut self, record: &Value, recorder: &mut Recorder) {
        let is_copy =
            record["type"] == "gemini" && record["model"].is_null() && record["content"].is_array();
        let follows_a_copy = is_copy || record.get("$patch").is_some();
        if let Some(turn) = self.waiting.take().filter(|_| !follows_a_copy) {
            recorder.begin_with_mentions(turn);
        }
        if let Some(first_removed) = record["$rewindTo"].as_str() {
            recorder.rewind_to(first_removed);
        } else if let Some(id) = record["id"].as_str() {
            if !recorder.session.is_subagent {
                self.message(id, record, is_copy, recorder);
            }
        } else {
            facts(record.get("$set").unwrap_or(record), recorder);
        }
    }

    fn message(&mut self, id: &str, message: &Value, is_copy: bool, recorder: &mut Recorder) {
        let is_new = !recorder.history.has_record(id);
        if is_new {
            recorder.history.note_record(id);
            recorder.set_time(text_at(&message["timestamp"]));
        }
        let content = &message["content"];
        match text_at(&message["type"]) {
            "user" | "gemini" if !content.is_string() && !content.is_array() => {
                recorder.session.has_drifted = true;
            }
            "user" if is_new => {
                let shown = message.get("displayContent").filter(|it| !it.is_null());
                let key = scoped_key(id, &recorder.session.id, &recorder.session.launched_in);
                let prompt =
                    prompt_in(content).map(|sent| shown.and_then(prompt_in).unwrap_or(sent));
                self.waiting = prompt.map(|prompt| recorder.turn(&key, &prompt));
            }
            "gemini" => {
                if is_new && !is_copy {
                    recorder.say(&String::from_iter(texts(content)));
                }
                read_tools(message, recorder);
            }
            _ => {}
        }
    }
}

fn facts(facts: &Value, recorder: &mut Recorder) {
    recorder.set_session(text_at(&facts["sessionId"]));
    recorder.set_title(TitleSource::Model, text_at(&facts["summary"]));
    recorder.session.is_subagent |= facts["kind"] == "subagent";
    if facts.get("projectHash").is_some() {
        let project = recorder.transcript.ancestors().nth(2);
        let root = project.and_then(|project| root_of(project, Disk::UNWATCHED));
        recorder.set_folder(&root.unwrap_or_default());
    }
}

fn read_tools(message: &Value, recorder: &mut Recorder) {
    for call in list_at(&message["toolCalls"]) {
        let (id, tool) = (text_at(&call["id"]), text_at(&call["name"]));
        let (display, has_succeeded) = (&call["resultDisplay"], call["status"] == "success");
        recorder.start_call(id, tool, &call["args"]);
        recorder.finish_call(id, display, has_succeeded, diff_in(display));
        let output = text_at(&call["result"][0]["functionResponse"]["response"]["output"]);
        match tool {
            "invoke_agent" if has_succeeded => {
                // Some subagents report in JSON.
                let report = text_at(&display["result"]);
                let response = strings_at(report.as_bytes(), r#""response""#).next();
                recorder.add(PartKind::Report, response.as_deref().unwrap_or(report));
            }
            "ask_user" => {
                let output: Value = serde_json::from_str(output).unwrap_or_default();
                for (nth, question) in list_at(&call["args"]["questions"]).iter().enumerate() {
                    let answer = text_at(&output["answers"][nth.to_string()]);
                    recorder.add(PartKind::Choice, &choice_text(question, &[answer]));
                }
            }
            _ => {}
        }
    }
}
