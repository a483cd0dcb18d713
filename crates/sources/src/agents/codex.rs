//! Codex: where its rollouts are, and what each of their records means for the turn.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::choice::choice_text;
use super::codex_fork::Fork;
use super::codex_work::{add_work_of_subagents, changes_in, read_call, settle_call};
use super::instructions::{LoadedFiles, Loading, Start};
use super::json::{
    LenientText, MessageContent, Piece, RawRecord, for_each_piece, holds_any, list_at, strings_at,
    text_at,
};
use super::jsonl::{self, LineParser};
use super::key::{is_uuid, scoped_key};
use super::prompt::{element, is_from_a_program, is_from_an_outsider};
use super::recorder::{LOST_PROMPT, Recorder};
use super::session::TitleSource;
use super::turn::PartKind;
use super::{
    Agent, AgentFolders, AgentMemory, Environment, Finder, MemoryScope, NewsSink, TranscriptFile,
};
use crate::discovery::disk::{Disk, Scope};
use crate::platform::real_path;

/// In each folder it loads only the first of these that is there.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
/// A rollout is filed by year, month and day.
const ROLLOUT_DEPTH: usize = 4;
/// The editor extension lists the open files first, and then this heading.
const REQUEST_HEADING: &str = "## My request for Codex:";
/// A person may write this one too, so it counts only in a message that begins as context does.
const SHORT_REQUEST_HEADING: &str = "## My request:";
const QUESTION_REPLY: &str = "send_user_message_question_reply";
/// What is left of a record that has one of these was no prompt.
const MARKS_OF_NO_PROMPT: [&str; 4] = [
    r#""response_item""#,
    r#""turn_context""#,
    r#""token_count""#,
    r#""agent_message""#,
];
/// How a message from another agent begins.
const DELEGATION: &str = "<codex_delegation";

#[derive(Debug)]
pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = environment.path_or("CODEX_HOME", ".codex");
        let transcripts = vec![home.join("sessions"), home.join("archived_sessions")];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &[
            "CODEX_THREAD_ID",
            "CODEX_SESSION_ID",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
            "CODEX_CI",
        ]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        finder.files_below(&finder.folder.path, ROLLOUT_DEPTH, &jsonl::is_named_so)
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        jsonl::follow::<CodexParser>(transcript, cursor, &mut |mut news| {
            add_work_of_subagents(transcript, &mut news.turns);
            sink(news)
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("codex resume {session}"))
    }

    /// The raw memories are what the rest is written from, and a skill is a procedure.
    fn memory(&self, folders: &AgentFolders, _: Disk<'_>) -> Vec<AgentMemory> {
        vec![AgentMemory {
            path: folders.home.join("memories"),
            about: MemoryScope::Global,
            left_out: &["raw_memories.md", "skills"],
        }]
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        INSTRUCTION_FILES.into()
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &INSTRUCTION_FILES
    }

    /// It reads its own folder, and those from the top of the repository down to where it starts.
    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let mut loaded = LoadedFiles::default();
        for folder in start.folders_in_repository().chain(start.agent_home) {
            let mut loading = Loading::Always;
            for name in INSTRUCTION_FILES {
                if let Ok(real) = real_path(folder.join(name)) {
                    // In its own folder, an empty file overrides nothing.
                    let is_empty = real.metadata().is_ok_and(|it| it.len() == 0);
                    loaded.add(real, loading);
                    if !(is_empty && start.agent_home == Some(folder)) {
                        loading = Loading::SetAside;
                    }
                }
            }
        }
        loaded
    }

    /// It records each folder that the user was asked to trust.
    fn known_folders(&self, home: &Path, disk: Disk<'_>) -> Vec<PathBuf> {
        let text = disk.within(Scope::Clues).read(&home.join("config.toml"));
        let config: toml::Table = text.unwrap_or_default().parse().unwrap_or_default();
        let projects = config.get("projects").and_then(toml::Value::as_table);
        let folders = projects.into_iter().flat_map(toml::Table::keys);
        folders.map(PathBuf::from).collect()
    }

    fn without_context<'a>(&self, prompt: &'a str) -> &'a str {
        if prompt.trim_start().starts_with(DELEGATION) {
            return "";
        }
        let has_context = prompt.trim_start().starts_with(['#', '<']);
        let request = (prompt.split_once(REQUEST_HEADING)).or_else(|| {
            prompt
                .split_once(SHORT_REQUEST_HEADING)
                .filter(|_| has_context)
        });
        request.map_or(prompt, |(_, request)| request).trim()
    }

    /// The app ends an answer with lines such as `::git-push{…}`.
    fn without_directives<'a>(&self, mut answer: &'a str) -> &'a str {
        while let Some((rest, last)) = answer.rsplit_once("\n::")
            && last.ends_with('}')
            && !last.contains('\n')
        {
            answer = rest.trim_end();
        }
        answer
    }
}

/// Enough to tell whether the rest is worth reading.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexRecord {
    timestamp: LenientText,
    #[serde(rename = "type")]
    kind: LenientText,
    payload: CodexPayload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexPayload {
    #[serde(rename = "type")]
    kind: LenientText,
    name: LenientText,
    call_id: LenientText,
    cwd: LenientText,
    /// Those of a call: JSON, JavaScript or a patch.
    #[serde(alias = "input")]
    arguments: LenientText,
    item: Option<CodexItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexItem {
    #[serde(rename = "type")]
    kind: LenientText,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct CodexParser {
    has_header: bool,
    /// The task that is running. Older clients have none, and each prompt begins a turn.
    task: Option<CodexTask>,
    has_final_answer: bool,
    #[serde(skip)]
    questions: Option<AskedQuestions>,
    /// The calls whose outputs name subagents, and may have their reports.
    subagent_calls: Vec<String>,
    /// A new goal, which is the prompt of the next task that has none.
    #[serde(skip)]
    objective: Option<String>,
    /// A goal is recorded again at each step towards it. This hash is too short to tell what it says.
    last_objective: Option<u16>,
    /// Whether a damaged record may have been the prompt that the agent now replies to.
    is_after_damage: bool,
    fork: Option<Fork>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CodexTask {
    turn_id: String,
    has_prompt: bool,
}

#[derive(Clone)]
struct AskedQuestions {
    call_id: String,
    arguments: String,
}

impl LineParser for CodexParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        // A reviewer or a worker may replay its parent's turns.
        if !recorder.session.is_subagent {
            for_each_piece(line, |piece| match piece {
                Piece::Record(record, raw) => self.read_record(&record, raw, recorder),
                Piece::Damage(rest) => {
                    self.is_after_damage |=
                        !self.has_prompt() && !holds_any(rest, &MARKS_OF_NO_PROMPT);
                }
            });
        }
    }

    fn holds_text(&self) -> bool {
        self.questions.is_some() || self.objective.is_some()
    }
}

impl CodexParser {
    fn read_record(&mut self, record: &CodexRecord, raw: RawRecord<'_>, recorder: &mut Recorder) {
        let payload = &record.payload;
        let whole = || raw.whole()["payload"].take();
        let item = payload.item.as_ref().map_or("", |item| &item.kind.0);
        recorder.set_time(&record.timestamp.0);
        if let Some(fork) = &mut self.fork {
            match (&*record.kind.0, &*payload.kind.0) {
                ("session_meta", _) => fork.note_header(&whole()),
                (_, "task_started" | "turn_started") => {
                    fork.start_task(&whole(), recorder.session.time)
                }
                _ => {}
            }
            recorder.session.time = fork.true_time(recorder.session.time);
        }
        let is_agents = matches!(
            &*payload.kind.0,
            "agent_message" | "function_call" | "custom_tool_call"
        );
        if is_agents || matches!(item, "AgentMessage" | "Plan") {
            self.begin_without_message(recorder);
        }
        match (&*record.kind.0, &*payload.kind.0, item) {
            ("session_meta", ..) if !self.has_header => self.header(&whole(), recorder),
            ("turn_context", ..) => {
                recorder.set_folder(&payload.cwd.0);
                // Before a task's prompt, the turn that is open is still the one before it.
                if self.has_prompt()
                    && let Some(folders) = recorder.folders()
                {
                    folders.visit(&payload.cwd.0);
                }
            }
            ("event_msg", "task_started" | "turn_started", _) => {
                self.task = Some(CodexTask {
                    turn_id: text_at(&whole()["turn_id"]).to_owned(),
                    has_prompt: false,
                });
                (self.has_final_answer, self.questions) = (false, None);
                self.is_after_damage = false;
                self.subagent_calls.clear();
                recorder.close();
            }
            ("event_msg", "task_complete" | "turn_complete", _) => {
                let whole = whole();
                let last = text_at(&whole["last_agent_message"]);
                if !self.has_final_answer && !last.is_empty() {
                    self.begin_without_message(recorder);
                    recorder.conclude(last);
                }
                self.task = None;
                recorder.close();
            }
            ("event_msg", "turn_aborted", _) => self.task = None,
            ("event_msg", "thread_rolled_back", _) => {
                let count = whole()["num_turns"].as_u64().unwrap_or(0);
                recorder.take_back(count.try_into().unwrap_or(usize::MAX));
            }
            ("event_msg", "thread_name_updated", _) => {
                recorder.set_title(TitleSource::Person, text_at(&whole()["thread_name"]));
            }
            ("event_msg", "thread_goal_updated", _) => {
                let goal = &whole()["goal"];
                let objective = text_at(&goal["objective"]).trim();
                let hash = Some(xxh3_64(objective.as_bytes()) as u16);
                if !objective.is_empty() && hash != self.last_objective {
                    (self.objective, self.last_objective) = (Some(objective.to_owned()), hash);
                }
            }
            ("event_msg", "patch_apply_end", _) => {
                recorder.add_work(changes_in(&whole(), &recorder.session.folder))
            }
            ("event_msg", "item_completed", "FileChange") => {
                recorder.add_work(changes_in(&whole()["item"], &recorder.session.folder))
            }
            ("event_msg", "user_message", _) => {
                let whole = whole();
                recorder.session.has_drifted |= !whole["message"].is_string();
                let has_image = ["images", "local_images"]
                    .iter()
                    .any(|key| !list_at(&whole[key]).is_empty());
                self.user(text_at(&whole["message"]), has_image, recorder);
            }
            ("event_msg", "item_completed", "UserMessage") => {
                let content = content_of(&whole()["item"]);
                let has_image = content.has("image") || content.has("local_image");
                self.user(&joined(&content), has_image, recorder);
            }
            ("event_msg", "agent_message", _) => {
                let whole = whole();
                self.agent(text_at(&whole["message"]), &whole, recorder);
            }
            ("event_msg", "item_completed", "AgentMessage") => {
                let item = &whole()["item"];
                self.agent(&joined(&content_of(item)), item, recorder);
            }
            ("event_msg", "item_completed", "Plan") => {
                recorder.add(PartKind::Plan, text_at(&whole()["item"]["text"]));
            }
            ("response_item", "function_call" | "custom_tool_call", _) => {
                recorder.use_tool();
                self.call(payload, recorder);
            }
            ("response_item", "message", _) if holds_any(raw.0, &["\"<subagent_notification>"]) => {
                add_reports(text_at(&whole()["content"][0]["text"]), recorder);
            }
            ("response_item", "function_call_output" | "custom_tool_call_output", _) => {
                let settle = |calls| settle_call(&payload.call_id.0, raw.0, calls);
                let work = recorder.calls().map(settle).unwrap_or_default();
                recorder.add_work(work);
                if let Some(at) =
                    (self.subagent_calls.iter()).position(|id| *id == payload.call_id.0)
                {
                    self.subagent_calls.remove(at);
                    add_reports(text_at(&whole()["output"]), recorder);
                }
                if let Some(asked) = self.questions.take_if(|it| it.call_id == payload.call_id.0) {
                    add_choices(&asked.arguments, text_at(&whole()["output"]), recorder);
                }
            }
            _ => {}
        }
    }

    fn header(&mut self, header: &Value, recorder: &mut Recorder) {
        self.has_header = true;
        recorder.session.is_subagent = header["source"].get("subagent").is_some();
        recorder.set_version(text_at(&header["cli_version"]));
        recorder.set_session(text_at(&header["id"]));
        recorder.set_folder(text_at(&header["cwd"]));
        recorder.set_remote(text_at(&header["git"]["repository_url"]));
        recorder.set_branch(text_at(&header["git"]["branch"]));
        recorder.set_parent(text_at(&header["forked_from_id"]));
        self.fork = Fork::of(header, recorder.session.time);
    }

    fn has_prompt(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.has_prompt)
    }

    fn call(&mut self, call: &CodexPayload, recorder: &mut Recorder) {
        let (id, arguments) = (&call.call_id.0, &call.arguments.0);
        let folder = recorder.session.folder.clone();
        let read = |folders| read_call(id, &call.name.0, arguments, &folder, folders);
        if let (Some(call), Some(calls)) = (recorder.folders().map(read), recorder.calls()) {
            calls.push(call);
        }
        match &*call.name.0 {
            "request_user_input" => {
                self.questions = Some(AskedQuestions {
                    call_id: id.clone(),
                    arguments: arguments.clone(),
                });
            }
            "request_user_input_async" => {
                note_questions(
                    &serde_json::from_str(arguments).unwrap_or_default(),
                    recorder,
                );
            }
            "spawn_agent" | "send_input" | "wait_agent" | "wait" => {
                note_subagents(arguments, recorder);
                self.subagent_calls.push(id.clone());
            }
            _ => {}
        }
    }

    fn user(&mut self, message: &str, has_image: bool, recorder: &mut Recorder) {
        let message = message.trim_start();
        if is_from_an_outsider(message) && !self.has_prompt() {
            return recorder.leave_turn();
        }
        if message.starts_with(&format!("<{QUESTION_REPLY}>")) {
            let answers = add_replies(message, recorder);
            if !self.has_prompt() && !answers.trim().is_empty() {
                self.begin(&answers, recorder);
            }
            return;
        }
        let text = match Codex.without_context(message) {
            "" if has_image => "[image]",
            text => text,
        };
        if text.is_empty() || is_from_a_program(message) {
            return;
        }
        if self.has_prompt() {
            recorder.add(PartKind::Aside, text);
        } else {
            self.begin(text, recorder);
        }
    }

    /// Any other task without a message goes on with the turn before it.
    fn begin_without_message(&mut self, recorder: &mut Recorder) {
        if self.has_prompt() {
            return;
        }
        if let Some(objective) = self.objective.take() {
            self.begin(&objective, recorder);
        } else if self.is_after_damage {
            self.begin(LOST_PROMPT, recorder);
        }
    }

    fn begin(&mut self, prompt: &str, recorder: &mut Recorder) {
        match &mut self.task {
            Some(task) => task.has_prompt = true,
            None => self.has_final_answer = false,
        }
        (self.objective, self.is_after_damage) = (None, false);
        let id = self.task.as_ref().map_or("", |task| &task.turn_id);
        let key = scoped_key(id, &recorder.session.id, &recorder.session.launched_in);
        let mut turn = recorder.turn(&key, prompt);
        turn.origin.is_inherited = self.fork.as_ref().is_some_and(Fork::is_replaying);
        recorder.begin(turn);
    }

    /// A message with no phase is the answer unless a tool follows it.
    fn agent(&mut self, text: &str, message: &Value, recorder: &mut Recorder) {
        let Some(phase) = message["phase"].as_str() else {
            return recorder.say(text);
        };
        self.has_final_answer |= phase == "final_answer";
        recorder.use_tool();
        note_questions(message, recorder);
        if phase == "final_answer" && message["delivery"] != "async" {
            recorder.add(PartKind::Answer, text);
        } else {
            recorder.add(PartKind::Narration, text);
        }
    }
}

fn note_questions(asking: &Value, recorder: &mut Recorder) {
    if let Some(questions) = recorder.questions() {
        questions.extend_from_slice(list_at(&asking["questions"]));
    }
}

/// Adds the choices in a reply to questions that the agent did not wait for. Returns the answers.
fn add_replies(message: &str, recorder: &mut Recorder) -> String {
    let json = element(message, QUESTION_REPLY).unwrap_or_default();
    let replies: Value = serde_json::from_str(json).unwrap_or_default();
    let mut answers = Vec::new();
    for reply in list_at(&replies).iter().chain([&replies]) {
        let (asked, answer) = (&reply["question"], text_at(&reply["answer"]));
        let questions = recorder.questions().map_or(&[][..], |it| it.as_slice());
        let known = questions
            .iter()
            .rfind(|it| it["title"] == *asked || it["question"] == *asked);
        let question = json!({ "question": asked, "options": known.map(|it| &it["options"]) });
        recorder.add(PartKind::Choice, &choice_text(&question, &[answer]));
        answers.push(whydex_text::mask_reply(text_at(asked), answer));
    }
    answers.join("\n")
}

/// The status of a subagent that is done is `{"completed": its report}`.
fn add_reports(statuses: &str, recorder: &mut Recorder) {
    note_subagents(statuses, recorder);
    for report in strings_at(statuses.as_bytes(), r#""completed""#) {
        recorder.add(PartKind::Report, &report);
    }
}

fn content_of(item: &Value) -> MessageContent {
    MessageContent::deserialize(&item["content"]).unwrap_or_default()
}

fn joined(content: &MessageContent) -> String {
    content.texts().collect::<Vec<_>>().join("\n")
}

fn add_choices(arguments: &str, output: &str, recorder: &mut Recorder) {
    let [arguments, output]: [Value; 2] =
        [arguments, output].map(|json| serde_json::from_str(json).unwrap_or_default());
    for question in list_at(&arguments["questions"]) {
        let answers = &output["answers"][text_at(&question["id"])]["answers"];
        let answers: Vec<&str> = list_at(answers).iter().map(text_at).collect();
        recorder.add(PartKind::Choice, &choice_text(question, &answers));
    }
}

fn note_subagents(text: &str, recorder: &mut Recorder) {
    let ids = text.split('"').filter(|word| is_uuid(word));
    ids.for_each(|id| recorder.add_subagent(id));
}
