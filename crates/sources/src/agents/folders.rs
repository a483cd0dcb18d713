//! Where a turn worked. An agent in `~/code/shop` can read `../payroll/README` without ever changing
//! its folder, so the paths in what it gives to its tools count too.

use std::collections::BTreeSet;

use serde_json::Value;

use super::json::list_at;

/// A longer id or path is no real one.
const MAX_FIELD_BYTES: usize = 4096;

/// How the names end of the fields of a tool's input, as in `notebook_path`.
const PATH_FIELDS: [&str; 10] = [
    "uri",
    "path",
    "paths",
    "Path",
    "file",
    "files",
    "filename",
    "dir",
    "directory",
    "folder",
];
const GLOB_FIELDS: [&str; 2] = ["pattern", "glob"];
const COMMAND_FIELDS: [&str; 2] = ["command", "cmd"];
/// They read all that is below a folder.
const SEARCHING_PROGRAMS: [&str; 6] = ["ack", "ag", "fd", "find", "grep", "rg"];
const WILDCARDS: [char; 3] = ['*', '?', '{'];

/// Paths are as the agent's system wrote them. None is relative, but one may begin with `~`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TurnFolders {
    pub at_prompt: String,
    pub launched_in: String,
    /// The URL of the repository that the session was launched in, if the agent recorded it.
    pub remote: Option<String>,
    /// The working folders after the prompt.
    pub visited: BTreeSet<String>,
    /// The files and folders that its tools were given.
    pub given: BTreeSet<String>,
    /// The words of its shell commands that look like paths.
    pub mentioned: BTreeSet<String>,
    /// The paths below which a command may have read any file, by a search or a wildcard.
    pub searched: BTreeSet<String>,
}

impl TurnFolders {
    pub(super) fn visit(&mut self, folder: &str) {
        if is_field(folder) && folder != self.at_prompt {
            self.visited.insert(folder.to_owned());
        }
    }

    pub(super) fn give(&mut self, folder: &str, path: &str) {
        self.given.extend(seen_from(folder, path));
    }

    /// Notes the paths in the `input` of a tool that runs in `folder`.
    pub(super) fn note_input(&mut self, folder: &str, input: &ToolInput<'_>) {
        // The tools of pi take `@../payroll` for `../payroll`, and to others the `@` is part of a name.
        let written = input.strings(&PATH_FIELDS);
        let bare = written.iter().filter_map(|it| it.strip_prefix('@'));
        let paths = Vec::from_iter(bare.chain(written.iter().map(String::as_str)));
        let globs = input.strings(&GLOB_FIELDS);
        // A pattern with no slash names no folder, and may be the text that Grep looks for.
        for glob in globs.iter().filter(|it| it.contains('/') || is_rooted(it)) {
            let start = paths.first().and_then(|path| seen_from(folder, path));
            let fixed = glob.split('*').next().unwrap_or_default();
            self.give(start.as_deref().unwrap_or(folder), fixed);
        }
        for path in &paths {
            match path.strip_prefix("file://") {
                Some(path) => self.give(folder, path),
                None if path.contains("://") => {}
                None => self.give(folder, path),
            }
        }
        for command in input.strings(&COMMAND_FIELDS) {
            self.note_command(folder, &command);
        }
    }

    /// After `cd ..`, the paths that follow are found from there.
    fn note_command(&mut self, folder: &str, command: &str) {
        let homes = ["\"$HOME\"/", "${HOME}/", "$HOME/"];
        let command = homes
            .iter()
            .fold(command.to_owned(), |all, it| all.replace(it, "~/"));
        let mut folder = folder.to_owned();
        for step in command.split(['&', ';', '\n']) {
            let paths = paths_in_command(step).filter_map(|path| seen_from(&folder, path));
            self.mentioned.extend(paths);
            self.searched
                .extend(searched_by(step).filter_map(|path| seen_from(&folder, path)));
            if !["cd ", "pushd ", "-C", "\\ "]
                .iter()
                .any(|it| step.contains(it))
            {
                continue;
            }
            let words = shlex::split(step.trim_start_matches([' ', '('])).unwrap_or_default();
            for (at, word) in words.iter().enumerate() {
                let before = at.checked_sub(1).map_or("", |before| &words[before]);
                let is_folder = matches!(before, "cd" | "pushd" | "-C")
                    || word.contains(' ') && has_slash(word);
                let path = word.strip_prefix("-C").or(is_folder.then_some(word));
                if let Some(path) = path.filter(is_local).and_then(|it| seen_from(&folder, it)) {
                    self.mentioned.insert(path.clone());
                    if before == "cd" || before == "pushd" {
                        folder = path;
                    }
                }
            }
        }
    }
}

fn searched_by(step: &str) -> impl Iterator<Item = &str> {
    let mut words = step
        .split('|')
        .next()
        .unwrap_or_default()
        .split_ascii_whitespace();
    let is_search = words
        .next()
        .is_some_and(|it| SEARCHING_PROGRAMS.contains(&it));
    let arguments = words.filter(move |it| is_search && !it.starts_with('-'));
    let arguments = arguments.map(|it| it.trim_matches(['"', '\'']));
    let arguments = arguments.filter(|it| has_slash(it) || ["..", "~"].contains(it));
    let expanded = paths_in_command(step).filter_map(|path| {
        let fixed = &path[..path.find(WILDCARDS)?];
        Some(
            fixed
                .rsplit_once(['/', '\\'])
                .map_or(".", |(folder, _)| folder),
        )
    });
    (arguments.chain(is_search.then_some(".")).chain(expanded)).filter(is_local)
}

fn paths_in_command(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split_ascii_whitespace().filter(|it| has_slash(it));
    let words = words
        .flat_map(|word| word.split(['"', '\'', '`', ';', '|', '&', '<', '>', '(', ')', '=', ',']));
    let words = words.filter(|it| has_slash(it));
    // A path in quotes may have spaces.
    let quoted = command.split(['"', '\'']);
    let quoted = quoted.filter(|text| is_rooted(text) || text.starts_with("../"));
    words.chain(quoted).filter(is_local).flat_map(|word| {
        // A colon parts the paths of `-v ../app:/app`, unless it follows a drive's letter.
        word.splitn(if word.get(1..2) == Some(":") { 1 } else { 8 }, ':')
    })
}

/// Two slashes begin a comment, or a share that Windows would sign in to if we looked at it.
fn is_local(path: &&str) -> bool {
    path.len() - path.trim_start_matches(['/', '\\']).len() < 2 && !path.contains("://")
}

/// The fields that hold a string or a list, in JSON or JavaScript. Each is the bytes before its colon
/// and those after. Only the wanted ones are parsed, since an input may hold a whole file.
pub(super) struct ToolInput<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> ToolInput<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let fields = memchr::memchr_iter(b':', input).filter_map(|colon| {
            let after = input[colon + 1..].trim_ascii_start();
            matches!(after, [b'"' | b'[', ..]).then(|| {
                let before = input[..colon].trim_ascii_end();
                (before.strip_suffix(b"\"").unwrap_or(before), after)
            })
        });
        Self(fields.collect())
    }

    /// The strings of each field whose name has one of the `endings`.
    pub fn strings(&self, endings: &[&str]) -> Vec<String> {
        let mut strings = Vec::new();
        for (before, after) in &self.0 {
            if endings.iter().any(|it| before.ends_with(it.as_bytes())) {
                let mut values = serde_json::Deserializer::from_slice(after).into_iter();
                let value: Value = values.next().and_then(Result::ok).unwrap_or_default();
                let items = list_at(&value).iter().chain([&value]);
                strings.extend(items.filter_map(Value::as_str).map(str::to_owned));
            }
        }
        strings
    }
}

/// `path` as it is found from `folder`. `Path::join` would know only this system's paths.
pub(super) fn seen_from(folder: &str, path: &str) -> Option<String> {
    if !is_field(path) {
        None
    } else if is_rooted(path) {
        Some(path.to_owned())
    } else {
        is_field(folder).then(|| format!("{folder}/{path}"))
    }
}

fn has_slash(word: &str) -> bool {
    memchr::memchr2(b'/', b'\\', word.as_bytes()).is_some()
}

fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":")
}

pub(super) fn is_field(text: &str) -> bool {
    !text.is_empty() && text.len() <= MAX_FIELD_BYTES
}
