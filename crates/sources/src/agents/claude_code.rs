//! Claude Code: where its transcripts are, and what each of their records means for the turn.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::claude_instructions::{self, AGENTS_FILES, CLAUDE_FILES, RULES, USER_FILES};
use super::claude_work::{add_work_of_subagents, calls_a_tool, note_calls, settle_calls};
use super::folders::ToolInput;
use super::history::Origin;
use super::instructions::{LoadedFiles, Start};
use super::json::{
    ContentBlock, LenientFlag, LenientText, MessageContent, Piece, RawRecord, for_each_piece,
    holds_any, list_at, strings_at, text_at,
};
use super::jsonl::{self, LineParser};
use super::prompt::{
    element, is_from_a_program, is_from_an_outsider, is_local_command, own_words, slash_command,
};
use super::recorder::{LOST_PROMPT, OpenTurn, Recorder};
use super::session::TitleSource;
use super::turn::PartKind;
use super::{
    Agent, AgentFolders, Environment, NewsSink, TranscriptFile, is_session_id, resume_command,
};
use crate::{Project, has_drive, platform};

const MAX_QUEUED: usize = 16;
/// What is still queued after so many turns was lost in a crash, and would hold the cursor back.
const MAX_TURNS_IN_QUEUE: u8 = 4;
const MAX_AWAITED: usize = 64;
const REJECTION: &str = "The user doesn't want to proceed";
const REJECTION_WORDS: &str = "the user said:";
/// The client's own words, in the places where the person's otherwise stand.
const CLIENT_REMARKS: [&str; 2] = ["Tool loaded.", "The user wants to clarify these questions."];
/// What is left of a record that has one of these was no prompt.
const MARKS_OF_NO_PROMPT: [&str; 6] = [
    r#":"system""#,
    r#""attachment""#,
    r#""tool_use_id""#,
    r#""tool_result""#,
    r#":"assistant""#,
    r#":"progress""#,
];

#[derive(Debug)]
pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        AgentFolders {
            home: environment.path_or("CLAUDE_CONFIG_DIR", ".claude"),
            transcripts: Vec::new(),
        }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["CLAUDECODE"]
    }

    /// What lies deeper in a project's folder, or is called `agent-*`, is a subagent's or a tool's.
    fn transcripts(&self, finder: super::Finder<'_>) -> Vec<TranscriptFile> {
        let is_wanted = |name: &str| jsonl::is_named_so(name) && !name.starts_with("agent-");
        let projects = finder.folders_in(&finder.folder.path);
        let files = projects.par_iter().flat_map_iter(|project| {
            let slug = project.file_name().unwrap_or_default().to_string_lossy();
            let files = finder.files_below(project, 1, &is_wanted).into_iter();
            files.map(move |file| TranscriptFile {
                slug: slug.to_string(),
                ..file
            })
        });
        files.collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        jsonl::follow::<ClaudeParser>(transcript, cursor, &mut |mut news| {
            add_work_of_subagents(transcript, &mut news.turns);
            sink(news)
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("claude --resume {session}"))
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        [&CLAUDE_FILES[..], &AGENTS_FILES, &[RULES]].concat()
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &USER_FILES
    }

    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        claude_instructions::loaded_at(start)
    }

    fn loads_on_demand(&self) -> bool {
        true
    }

    fn loads_memory_index(&self) -> bool {
        true
    }
}

impl ClaudeCode {
    /// The command that reopens the session in which a note of `project` was written, while its
    /// transcript is there.
    pub fn resume_for_note(project: &Project, session: &str) -> Option<String> {
        let name = is_session_id(session).then(|| format!("{session}.jsonl"))?;
        let projects = project.claude_dir.as_ref()?.join("projects");
        // A transcript is filed by the folder that the session ran in, which may be any worktree.
        let others = projects.read_dir().ok()?.flatten();
        let transcript = std::iter::once(projects.join(&project.slug))
            .chain(others.map(|entry| entry.path()))
            .map(|folder| folder.join(&name))
            .find(|path| path.is_file())?;
        let repository = || Some(project.repository.path()?.to_str()?.to_owned());
        let folder = transcript_folder(&transcript).or_else(repository);
        resume_command(Self.name(), session, &folder.unwrap_or_default())
    }
}

/// The working folder that a transcript names in its first lines.
pub(crate) fn transcript_folder(transcript: &Path) -> Option<String> {
    const LINES_READ: usize = 40;
    const BYTES_READ: u64 = 1 << 20;
    #[derive(Deserialize)]
    struct WithFolder {
        cwd: String,
    }
    let (file, _) = platform::open_regular(transcript).ok()?;
    BufReader::new(file.take(BYTES_READ))
        .split(b'\n')
        .take(LINES_READ)
        .map_while(Result::ok)
        .find_map(|line| serde_json::from_slice::<WithFolder>(&line).ok())
        .map(|line| line.cwd)
}

/// The folder of a project's notes and transcripts that `path` lies in, such as
/// `/home/dev/.claude/projects/-home-dev-shop`, and its slug.
pub(crate) fn project_folder_around(path: &str) -> Option<(&str, &str)> {
    let (mut end, mut parent) = (0, "");
    for name in path.split(['/', '\\']) {
        end += name.len();
        if parent == "projects" && (name.starts_with('-') || has_drive(name)) {
            return Some((&path[..end], name));
        }
        (end, parent) = (end + 1, name);
    }
    None
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeRecord {
    #[serde(rename = "type")]
    kind: LenientText,
    uuid: LenientText,
    parent_uuid: LenientText,
    session_id: LenientText,
    forked_from: Value,
    git_branch: LenientText,
    turn_origin: LenientText,
    custom_title: LenientText,
    ai_title: LenientText,
    summary: LenientText,
    leaf_uuid: LenientText,
    timestamp: LenientText,
    cwd: LenientText,
    is_sidechain: LenientFlag,
    is_meta: LenientFlag,
    is_compact_summary: LenientFlag,
    is_api_error_message: LenientFlag,
    origin: Value,
    message: Option<ClaudeMessage>,
    attachment: Option<Attachment>,
    operation: LenientText,
    content: MessageContent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeMessage {
    model: LenientText,
    content: MessageContent,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    #[serde(rename = "type")]
    kind: LenientText,
    command_mode: LenientText,
    prompt: MessageContent,
    origin: Value,
    is_meta: LenientFlag,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct ClaudeParser {
    /// A slash command or a lost prompt, which becomes a turn only if the model replies to it.
    #[serde(skip)]
    command: Option<OpenTurn>,
    /// What was typed while the agent was at work. A program's message is an empty text.
    queue: VecDeque<String>,
    /// How many turns have begun since the queue last had no text.
    turns_in_queue: u8,
    /// The ids of the tool calls whose results are kept.
    awaited: VecDeque<(String, Awaited)>,
    /// Whether the last record was damaged, and may have been a prompt.
    is_after_damage: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Awaited {
    Decision,
    Report,
    /// A background task's output, which is a report only if the task is a subagent.
    TaskOutput,
}

impl LineParser for ClaudeParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        let is_awaited = |(id, _): &(String, Awaited)| holds_any(line, &[id]);
        let is_needed = self.is_after_damage || recorder.session.launched_in.is_empty();
        if !is_needed && is_only_tool_output(line) && !self.awaited.iter().any(is_awaited) {
            if let Some(folders) = recorder.folders() {
                strings_at(line, r#""cwd""#).for_each(|folder| folders.visit(&folder));
            }
            strings_at(line, r#""uuid""#).for_each(|id| recorder.history.note_record(&id));
            return note_results(RawRecord(line), recorder);
        }
        for_each_piece(line, |piece: Piece<'_, ClaudeRecord>| match piece {
            Piece::Record(record, raw) => {
                self.read_record(&record, raw, recorder);
                note_work(&record, raw, recorder);
                recorder.history.note_record(&record.uuid.0);
            }
            Piece::Damage(rest) => self.is_after_damage |= !holds_any(rest, &MARKS_OF_NO_PROMPT),
        });
    }

    fn holds_text(&self) -> bool {
        self.command.is_some() || self.queue.iter().any(|text| !text.is_empty())
    }
}

impl ClaudeParser {
    fn read_record(&mut self, record: &ClaudeRecord, raw: RawRecord<'_>, recorder: &mut Recorder) {
        let kind = &*record.kind.0;
        if record.is_sidechain.0 {
            recorder.session.is_subagent = recorder.session.launched_in.is_empty();
            return;
        }
        // What was lost was no prompt if the next record follows one that was read.
        if (record.message.is_some() || !record.uuid.0.is_empty())
            && std::mem::take(&mut self.is_after_damage)
            && !(record.message.as_ref()).is_some_and(|it| it.content.has("tool_result"))
            && !recorder.history.require_record(&record.parent_uuid.0)
        {
            recorder.set_time(&record.timestamp.0);
            self.command = Some(recorder.turn(&record.parent_uuid.0, LOST_PROMPT));
        }
        if !["user", "assistant", "attachment", "queue-operation"].contains(&kind) {
            return note_title(record, recorder);
        }
        recorder.set_time(&record.timestamp.0);
        recorder.set_session(&record.session_id.0);
        recorder.set_folder(&record.cwd.0);
        recorder.set_branch(&record.git_branch.0);
        recorder.set_parent(text_at(&record.forked_from["sessionId"]));
        match (kind, &record.message, &record.attachment) {
            ("user", Some(message), _) if message.content.has("tool_result") => {
                self.tool_results(&message.content, raw, recorder);
            }
            ("user", Some(message), _) => self.user(record, &message.content, recorder),
            ("assistant", Some(message), _)
                if !record.is_api_error_message.0 && message.model.0 != "<synthetic>" =>
            {
                self.assistant(&message.content, raw, recorder);
            }
            ("attachment", _, Some(attachment)) if attachment.kind.0 == "queued_command" => {
                self.queued_command(record, attachment, recorder);
            }
            ("queue-operation", ..) => self.queue_operation(record, recorder),
            _ => {}
        }
    }

    fn user(&mut self, record: &ClaudeRecord, content: &MessageContent, recorder: &mut Recorder) {
        let text = own_words(content.texts());
        let origin = record.origin["kind"].as_str();
        if record.turn_origin.0 == "scheduled"
            || matches!(origin, Some("peer" | "channel"))
            || is_from_an_outsider(&text)
        {
            self.command = None;
            recorder.leave_turn();
        } else if record.is_compact_summary.0
            || origin.is_some_and(|kind| kind != "human")
            || is_from_a_program(&text)
        {
            // The agent is woken, and the same turn may close again.
            self.command = None;
            recorder.close();
            add_notified_reports(&text, recorder);
        } else if record.is_meta.0 {
            recorder.close();
        } else if is_local_command(&text) {
            self.command = None;
        } else if let Some(command) = slash_command(&text) {
            self.command = Some(record.turn(&command, recorder));
        } else if !text.is_empty() || content.has("image") {
            self.command = None;
            let prompt = if text.is_empty() { "[image]" } else { &text };
            self.begin(record.turn(prompt, recorder), recorder);
        }
    }

    fn queued_command(
        &mut self,
        record: &ClaudeRecord,
        command: &Attachment,
        recorder: &mut Recorder,
    ) {
        let text = own_words(command.prompt.texts());
        add_notified_reports(&text, recorder);
        if command.command_mode.0 != "prompt" {
            return;
        }
        let mut origins = [&command.origin, &record.origin].into_iter();
        let has_other_origin =
            origins.any(|it| it["kind"].as_str().is_some_and(|it| it != "human"));
        if !(has_other_origin
            || command.is_meta.0
            || record.is_meta.0
            || is_from_an_outsider(&text))
        {
            return recorder.add(PartKind::Aside, &persons_words(text));
        }
        // The queue's own records do not say who sent it.
        (self.queue.iter_mut().filter(|it| **it == text)).for_each(String::clear);
        recorder.retract_aside(&text);
        // An agent that is still at work owes the person an answer.
        if recorder.has_answered() {
            recorder.leave_turn();
        }
    }

    fn begin(&mut self, turn: OpenTurn, recorder: &mut Recorder) {
        if self.turns_in_queue == MAX_TURNS_IN_QUEUE {
            self.queue.iter_mut().for_each(String::clear);
        }
        self.turns_in_queue = if self.holds_text() {
            self.turns_in_queue + 1
        } else {
            0
        };
        self.awaited.clear();
        recorder.begin(turn);
    }

    fn assistant(&mut self, content: &MessageContent, raw: RawRecord<'_>, recorder: &mut Recorder) {
        if let Some(command) = self.command.take() {
            self.begin(command, recorder);
        }
        for block in &content.0 {
            match &*block.kind.0 {
                "text" => recorder.say(&block.text.0),
                "tool_use" | "server_tool_use" => {
                    recorder.use_tool();
                    self.tool_use(block, raw, recorder);
                }
                _ => {}
            }
        }
    }

    fn tool_use(&mut self, block: &ContentBlock, raw: RawRecord<'_>, recorder: &mut Recorder) {
        let awaited = match &*block.name.0 {
            "AskUserQuestion" | "ExitPlanMode" => Awaited::Decision,
            "Task" | "Agent" => Awaited::Report,
            "TaskOutput" => Awaited::TaskOutput,
            _ => return,
        };
        if self.awaited.len() == MAX_AWAITED {
            self.awaited.pop_front();
        }
        self.awaited.push_back((block.id.0.clone(), awaited));
        if block.name.0 != "ExitPlanMode" {
            return;
        }
        // A plan that is declined has no result to be read from.
        let record = raw.whole();
        for call in list_at(&record["message"]["content"]) {
            if call["id"] == *block.id.0 {
                recorder.add(PartKind::Plan, text_at(&call["input"]["plan"]));
            }
        }
    }

    fn tool_results(
        &mut self,
        content: &MessageContent,
        raw: RawRecord<'_>,
        recorder: &mut Recorder,
    ) {
        for block in &content.0 {
            let at = self
                .awaited
                .iter()
                .position(|it| it.0 == block.tool_use_id.0);
            let Some((id, awaited)) = at.and_then(|at| self.awaited.remove(at)) else {
                continue;
            };
            let record = raw.whole();
            let task = &record["toolUseResult"]["task"];
            match awaited {
                Awaited::Decision => add_decisions(&record["toolUseResult"], recorder),
                Awaited::Report if !block.is_error.0 => {
                    recorder.add(PartKind::Report, &report_in(&record, &id));
                }
                Awaited::TaskOutput if task["task_type"] == "local_agent" => {
                    recorder.add(PartKind::Report, text_at(&task["result"]));
                }
                _ => {}
            }
        }
        if content.0.iter().any(|block| block.is_error.0) {
            for result in list_at(&raw.whole()["message"]["content"]) {
                recorder.add(PartKind::Aside, &words_of_rejection(&result["content"]));
            }
        }
        recorder.add(PartKind::Aside, &aside_in(content));
    }

    /// In older clients, the queue has the only copy of what is said during a turn.
    fn queue_operation(&mut self, record: &ClaudeRecord, recorder: &mut Recorder) {
        let text = aside_in(&record.content);
        match &*record.operation.0 {
            "enqueue" => {
                if self.queue.len() == MAX_QUEUED {
                    self.queue.pop_front();
                }
                self.queue.push_back(text);
            }
            "dequeue" => drop(self.queue.pop_front()),
            "remove" => {
                let at = if record.content.0.is_empty() {
                    Some(0)
                } else {
                    self.queue.iter().position(|queued| *queued == text)
                };
                if let Some(queued) = at.and_then(|at| self.queue.remove(at)) {
                    recorder.add(PartKind::Aside, &queued);
                }
            }
            "popAll" => self.queue.clear(),
            _ => {}
        }
    }
}

impl ClaudeRecord {
    fn turn(&self, prompt: &str, recorder: &Recorder) -> OpenTurn {
        let mut turn = recorder.turn(&self.uuid.0, prompt);
        turn.origin = Origin {
            parent: self.parent_uuid.0.clone(),
            is_inherited: self.forked_from.is_object(),
        };
        turn
    }
}

fn note_title(record: &ClaudeRecord, recorder: &mut Recorder) {
    let (named, current) = (&record.session_id.0, &recorder.session.id);
    if !named.is_empty() && !current.is_empty() && named != current {
        return;
    }
    match &*record.kind.0 {
        "custom-title" => recorder.set_title(TitleSource::Person, &record.custom_title.0),
        "ai-title" => recorder.set_title(TitleSource::Model, &record.ai_title.0),
        "summary" => recorder.add_summary(&record.leaf_uuid.0, &record.summary.0),
        _ => {}
    }
}

/// Notes the folder of a record and the paths in it, if it is of the open turn's work.
fn note_work(record: &ClaudeRecord, raw: RawRecord<'_>, recorder: &mut Recorder) {
    let folder = match &*record.cwd.0 {
        "" => recorder.session.folder.clone(),
        folder => folder.to_owned(),
    };
    let Some(folders) = recorder.folders() else {
        return;
    };
    let is_reply = record.kind.0 == "assistant" || record.is_sidechain.0;
    // What the client writes between two turns may name the folder of the next.
    if is_reply || (record.message.as_ref()).is_some_and(|it| it.content.has("tool_result")) {
        folders.visit(&record.cwd.0);
    }
    // A `progress` record repeats a subagent's call, and `@../payroll/README` becomes an attachment.
    let is_call = (is_reply || record.kind.0 == "progress") && calls_a_tool(raw.0);
    let attachment = record.attachment.as_ref().map_or("", |it| &it.kind.0);
    if is_call || ["file", "directory"].contains(&attachment) {
        folders.note_input(&folder, &ToolInput::new(raw.0));
    }
    if is_call && let Some(calls) = recorder.calls() {
        note_calls(raw, &folder, calls);
    } else if ["user", "progress"].contains(&&*record.kind.0) {
        note_results(raw, recorder);
    }
}

fn note_results(raw: RawRecord<'_>, recorder: &mut Recorder) {
    if let Some(work) = recorder.calls().map(|calls| settle_calls(raw, calls)) {
        recorder.add_work(work);
    }
}

/// A subagent that is launched in the background has nothing to report yet.
fn report_in(record: &Value, call: &str) -> String {
    let result = &record["toolUseResult"];
    let mut blocks = list_at(&record["message"]["content"]).iter();
    // The client's own copy lacks the remarks that it adds for the model.
    let content = match blocks.find(|block| block["tool_use_id"] == call) {
        Some(block) if result.is_null() => &block["content"],
        _ => &result["content"],
    };
    let content = MessageContent::deserialize(content).unwrap_or_default();
    let is_report =
        |text: &&str| !text.starts_with("Async agent launched") && !text.starts_with("agentId: ");
    own_words(content.texts().filter(is_report))
}

/// The notification of a background command has no result, and that of a subagent has its report.
fn add_notified_reports(message: &str, recorder: &mut Recorder) {
    if message.starts_with("<task-notification") {
        let notifications = message.split("</task-notification>");
        for report in notifications.filter_map(|it| element(it, "result")) {
            recorder.add(PartKind::Report, report);
        }
    }
}

fn add_decisions(result: &Value, recorder: &mut Recorder) {
    let plan = text_at(&result["plan"]).trim_start();
    recorder.add(PartKind::Plan, plan);
    recorder.add(PartKind::Approval, plan.lines().next().unwrap_or_default());
    let Some(answers) = result["answers"].as_object() else {
        return;
    };
    for (asked, answer) in answers {
        let mut questions = list_at(&result["questions"]).iter();
        let bare = serde_json::json!({ "question": asked });
        let question = questions.find(|it| it["question"] == **asked);
        let mut said: Vec<&str> = list_at(answer).iter().map(text_at).collect();
        said.extend([answer, &result["annotations"][asked]["notes"]].map(text_at));
        let text = choice_text(question.unwrap_or(&bare), &said);
        recorder.add(PartKind::Choice, &text);
    }
}

/// What the person said on refusing a tool. Any other error is the tool's own output.
fn words_of_rejection(content: &Value) -> String {
    let content = MessageContent::deserialize(content).unwrap_or_default();
    let rejection = content.texts().find(|text| text.starts_with(REJECTION));
    let Some((_, words)) = rejection.and_then(|text| text.split_once(REJECTION_WORDS)) else {
        return String::new();
    };
    let words = words.split("\n\nNote: The user's next message").next();
    persons_words(own_words(words.into_iter()))
}

fn aside_in(content: &MessageContent) -> String {
    persons_words(own_words(content.texts()))
}

/// The text if a person wrote it to the agent, and else nothing.
fn persons_words(text: String) -> String {
    let is_bare_command = text.starts_with('/') && !text.contains(' ');
    let is_clients = is_from_a_program(&text)
        || is_local_command(&text)
        || text.starts_with("{\"task_id\"")
        || CLIENT_REMARKS.iter().any(|remark| text.starts_with(remark));
    if is_bare_command || is_clients {
        String::new()
    } else {
        text
    }
}

struct LineMarks {
    result: Finder<'static>,
    user: Finder<'static>,
    message: Finder<'static>,
    /// The client's own copy of the result, which follows the message.
    copy: Finder<'static>,
    /// Words of the person's, beside the result or in place of it.
    words: [Finder<'static>; 2],
    /// A second record, after a whole one or after half of one.
    another_record: [Finder<'static>; 2],
}

static MARKS: LazyLock<LineMarks> = LazyLock::new(|| LineMarks {
    result: Finder::new(r#""type":"tool_result""#),
    user: Finder::new(r#""role":"user""#),
    message: Finder::new(r#""message":{"#),
    copy: Finder::new(r#","toolUseResult":"#),
    words: [r#""type":"text""#, REJECTION].map(Finder::new),
    another_record: [r#"}{""#, r#"{"parentUuid":"#].map(Finder::new),
});

/// Such lines are nearly all of a transcript, so they are known without being parsed. Within a JSON
/// string every quote is escaped, so a mark with a bare quote can only match the structure. A line
/// that is in any doubt is left to the parser.
pub(super) fn is_only_tool_output(line: &[u8]) -> bool {
    /// The type of the first block is this near the start of its line.
    const OPENING_BYTES: usize = 2048;
    let marks = &*MARKS;
    let holds_any = |marks: &[Finder<'_>], bytes| marks.iter().any(|it| it.find(bytes).is_some());
    let opening = &line[..line.len().min(OPENING_BYTES)];
    // A tool's input may hold a result too, but is never the user's.
    let (Some(result), Some(_)) = (marks.result.find(opening), marks.user.find(opening)) else {
        return false;
    };
    let copy = marks.copy.find(&line[result..]);
    let message = &line[..copy.map_or(line.len(), |length| result + length)];
    // A line that is cut short may have lost the flag of an error.
    line.trim_ascii_end().ends_with(b"}")
        && marks.message.find_iter(line).nth(1).is_none()
        && !holds_any(&marks.words, message)
        && !holds_any(&marks.another_record, &line[1..])
}
