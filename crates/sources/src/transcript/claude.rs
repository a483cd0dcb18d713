//! What each record of a Claude Code transcript means for the turn.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::json::{Block, Content, Flag, Raw, Text, for_each_record, list_at, text_at};
use super::markup::{is_from_a_program, is_local_command, own_words, slash_command};
use super::recorder::{Recorder, SeenTurn};
use super::tool_output::{REJECTION, is_only_tool_output};
use super::turn::{Agent, Part, PartKind};

const MAX_QUEUED: usize = 16;
const MAX_OPEN_QUESTIONS: usize = 16;
const REJECTION_WORDS: &str = "the user said:";
/// The client's own words, in the places where the person's otherwise stand.
const CLIENT_REMARKS: [&str; 2] = ["Tool loaded.", "The user wants to clarify these questions."];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: Text,
    uuid: Text,
    session_id: Text,
    timestamp: Text,
    cwd: Text,
    is_sidechain: Flag,
    is_meta: Flag,
    is_compact_summary: Flag,
    is_api_error_message: Flag,
    origin: Value,
    message: Option<Message>,
    attachment: Option<Attachment>,
    operation: Text,
    content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    model: Text,
    content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    #[serde(rename = "type")]
    kind: Text,
    command_mode: Text,
    prompt: Content,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Claude {
    /// A slash command, which becomes a turn only if the model replies to it.
    command: Option<SeenTurn>,
    /// What was typed while the agent was at work. A program's message is an empty text.
    queue: VecDeque<String>,
    /// The ids of the tool calls whose results hold a decision.
    open_questions: VecDeque<String>,
    pub is_subagent: bool,
}

impl Claude {
    pub fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        let needs_results = !self.open_questions.is_empty() || recorder.launched_in().is_empty();
        if !needs_results && is_only_tool_output(line) {
            for folder in Raw(line).strings_at(r#""cwd""#) {
                recorder.visit(&folder);
            }
            return;
        }
        for_each_record(line, |record: Record, raw| {
            let folder = record.cwd.0.clone();
            // What a client writes between two turns may name the folder of the next.
            let is_work = record.kind.0 == "assistant"
                || record.is_sidechain.0
                || (record.message.as_ref()).is_some_and(|it| it.content.has("tool_result"));
            self.read_record(record, raw, recorder);
            if is_work {
                recorder.visit(&folder);
                note_files(raw, recorder);
            }
        });
    }

    pub fn drop_texts(&mut self) {
        self.command = None;
        self.queue.iter_mut().for_each(String::clear);
    }

    fn read_record(&mut self, mut record: Record, raw: Raw<'_>, recorder: &mut Recorder) {
        let kind = std::mem::take(&mut record.kind.0);
        if record.is_sidechain.0 {
            self.is_subagent = recorder.launched_in().is_empty();
            return;
        }
        if !["user", "assistant", "attachment", "queue-operation"].contains(&&*kind) {
            return;
        }
        recorder.set_time(&record.timestamp.0);
        recorder.set_session(&record.session_id.0);
        recorder.set_folder(&record.cwd.0);
        match (&*kind, &record.message, &record.attachment) {
            ("user", Some(message), _) if message.content.has("tool_result") => {
                self.tool_results(&message.content, raw, recorder);
            }
            ("user", Some(message), _) => self.user(&record, &message.content, recorder),
            ("assistant", Some(message), _)
                if !record.is_api_error_message.0 && message.model.0 != "<synthetic>" =>
            {
                self.assistant(&message.content, raw, recorder);
            }
            ("attachment", _, Some(attachment))
                if attachment.kind.0 == "queued_command"
                    && attachment.command_mode.0 == "prompt" =>
            {
                recorder.add(PartKind::Aside, &aside_in(&attachment.prompt));
            }
            ("queue-operation", ..) => self.queue_operation(&record, recorder),
            _ => {}
        }
    }

    fn user(&mut self, record: &Record, content: &Content, recorder: &mut Recorder) {
        let text = own_words(content.texts());
        let origin = record.origin["kind"].as_str();
        if record.is_compact_summary.0
            || origin.is_some_and(|kind| kind != "human")
            || is_from_a_program(&text)
        {
            // The agent is woken, and the same turn may close again.
            self.command = None;
            recorder.close();
        } else if record.is_meta.0 {
            recorder.close();
        } else if is_local_command(&text) {
            self.command = None;
        } else if let Some(command) = slash_command(&text) {
            self.command = Some(recorder.turn(Agent::ClaudeCode, &record.uuid.0, &command));
        } else if !text.is_empty() || content.has("image") {
            self.command = None;
            self.is_subagent = false;
            let prompt = if text.is_empty() { "[image]" } else { &text };
            recorder.begin(recorder.turn(Agent::ClaudeCode, &record.uuid.0, prompt));
        }
    }

    fn assistant(&mut self, content: &Content, raw: Raw<'_>, recorder: &mut Recorder) {
        if let Some(command) = self.command.take() {
            recorder.begin(command);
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

    fn tool_use(&mut self, block: &Block, raw: Raw<'_>, recorder: &mut Recorder) {
        if !["AskUserQuestion", "ExitPlanMode"].contains(&&*block.name.0) {
            return;
        }
        if self.open_questions.len() == MAX_OPEN_QUESTIONS {
            self.open_questions.pop_front();
        }
        self.open_questions.push_back(block.id.0.clone());
        // A plan that is declined has no result to be read from.
        let record = raw.whole();
        for call in list_at(&record["message"]["content"]) {
            if call["id"] == *block.id.0 {
                recorder.add(PartKind::Plan, text_at(&call["input"]["plan"]));
            }
        }
    }

    fn tool_results(&mut self, content: &Content, raw: Raw<'_>, recorder: &mut Recorder) {
        let is_decision = |block: &Block| self.open_questions.contains(&block.tool_use_id.0);
        if content.0.iter().any(is_decision) {
            add_decisions(&raw.whole()["toolUseResult"], recorder);
            let is_answered = |id: &String| content.0.iter().any(|it| it.tool_use_id.0 == *id);
            self.open_questions.retain(|id| !is_answered(id));
        }
        if content.0.iter().any(|block| block.is_error.0) {
            for result in list_at(&raw.whole()["message"]["content"]) {
                recorder.add(PartKind::Aside, &words_of_rejection(&result["content"]));
            }
        }
        recorder.add(PartKind::Aside, &aside_in(content));
    }

    /// In older clients, the queue has the only copy of what is said during a turn.
    fn queue_operation(&mut self, record: &Record, recorder: &mut Recorder) {
        let text = Part::new(PartKind::Aside, &aside_in(&record.content)).text;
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

/// An agent in `~/code` can read and edit `~/code/payroll` without ever changing its folder.
fn note_files(raw: Raw<'_>, recorder: &mut Recorder) {
    for file in raw.strings_at(r#""file_path""#) {
        recorder.touch(
            file.rsplit_once(['/', '\\'])
                .map_or("", |(folder, _)| folder),
        );
    }
    for folder in raw.strings_at(r#""path""#) {
        recorder.touch(&folder);
    }
}

fn add_decisions(result: &Value, recorder: &mut Recorder) {
    recorder.add(PartKind::Plan, text_at(&result["plan"]));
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
    let content = Content::deserialize(content).unwrap_or_default();
    let rejection = content.texts().find(|text| text.starts_with(REJECTION));
    let Some((_, words)) = rejection.and_then(|text| text.split_once(REJECTION_WORDS)) else {
        return String::new();
    };
    let words = words.split("\n\nNote: The user's next message").next();
    persons_words(own_words(words.into_iter()))
}

fn aside_in(content: &Content) -> String {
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
