//! What a call of a tool changes. Most agents have the same few tools, under slightly different names.

use serde_json::Value;

use super::calls::{Call, may_commit};
use super::folders::{ToolInput, seen_from};
use super::json::{list_at, text_at};
use super::recorder::Recorder;
use super::work::Work;

const PATH: [&str; 4] = ["path", "file_path", "filePath", "notebook_path"];
const OLD_TEXT: [&str; 4] = ["oldText", "oldString", "old_string", "old_str"];
const NEW_TEXT: [&str; 7] = [
    "newText",
    "newString",
    "new_string",
    "new_str",
    "new_source",
    "content",
    "file_text",
];
const WORKING_FOLDER: [&str; 3] = ["directory", "dir_path", "workdir"];

impl Recorder {
    /// Notes where a tool works. What it changes counts once [`Self::finish_call`] confirms it.
    pub fn start_call(&mut self, id: &str, tool: &str, input: &Value) {
        self.use_tool();
        let session_folder = &self.session.folder;
        let folder = seen_from(session_folder, first_of(input, &WORKING_FOLDER));
        let folder = folder.unwrap_or_else(|| session_folder.clone());
        let (mut edits, mut command) = (Work::default(), "");
        match tool {
            "write" | "write_file" | "create" | "edit" | "replace" | "notebook_edit" => {
                for edit in list_at(&input["edits"]).iter().chain([input]) {
                    let (old, new) = (first_of(edit, &OLD_TEXT), first_of(edit, &NEW_TEXT));
                    edits.add_edit(&folder, first_of(input, &PATH), old, new);
                }
            }
            "apply_patch" => {
                let patch = input.as_str();
                edits.add_patch(
                    &folder,
                    patch.unwrap_or_else(|| first_of(input, &["input", "patch", "patchText"])),
                );
            }
            "bash" | "powershell" | "exec" | "run_shell_command" => {
                command = text_at(&input["command"]);
                edits.add_command(&folder, command);
            }
            _ => {}
        }
        if let Some(folders) = self.folders() {
            folders.note_input(&folder, &ToolInput::new(input.to_string().as_bytes()));
            folders.given.extend(edits.files.keys().cloned());
        }
        if let Some(calls) = self.calls() {
            calls.push(Call {
                id: id.to_owned(),
                edits,
                may_commit: may_commit(command.as_bytes()),
            });
        }
    }

    /// `result` is searched for commits. A call that writes a whole file holds the lines that it keeps
    /// too, so a unified `diff`, where the agent has recorded one, tells better what was written.
    pub fn finish_call(&mut self, id: &str, result: &Value, has_succeeded: bool, diff: &str) {
        let Some(calls) = self.calls().filter(|calls| !calls.is_empty()) else {
            return;
        };
        let settled = calls.settle(id, result.to_string().as_bytes(), || has_succeeded);
        let mut work = settled.unwrap_or_default();
        if work.files.len() == 1
            && let Some((_, hunks)) = diff.split_once("\n@@ ")
            && let Some((path, _)) = work.files.pop_first()
        {
            work.add_diff("", &path, hunks);
        }
        self.add_work(work);
    }
}

fn first_of<'a>(input: &'a Value, keys: &[&str]) -> &'a str {
    let mut texts = keys.iter().filter_map(|key| input[key].as_str());
    texts.next().unwrap_or_default()
}
