//! Finds what patches and shell commands write.

use std::sync::LazyLock;

use regex::Regex;

use super::folders::seen_from;
use super::work::Work;

pub(super) const PATCH_OPENING: &str = "*** Begin Patch";

static HERE_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^<])(<<-?[ \t]*['"\\]?([A-Za-z_][A-Za-z0-9_-]*)['"]?)"#)
        .expect("the pattern is valid")
});

impl Work {
    /// A patch in Codex's own format.
    pub(super) fn add_patch(&mut self, folder: &str, patch: &str) {
        let mut path = "";
        for section in patch.split("\n*** ") {
            let (heading, diff) = section.split_once('\n').unwrap_or((section, ""));
            match heading.split_once(": ") {
                Some(("Add File" | "Update File" | "Delete File" | "Move to", named)) => {
                    path = named.trim();
                }
                _ if heading.starts_with("End of File") => {}
                _ => continue,
            }
            self.add_diff(folder, path, diff);
        }
    }

    pub(super) fn add_diff(&mut self, folder: &str, path: &str, diff: &str) {
        // The lines around the new ones stay while it is masked, since they may label a secret.
        let lines = diff.lines().filter(|line| line.starts_with(['+', ' ']));
        let (marks, lines): (Vec<&str>, Vec<&str>) = lines.map(|line| line.split_at(1)).unzip();
        self.add_lines(folder, path, &lines.join("\n"), |nth| {
            marks.get(nth) == Some(&"+")
        });
    }

    /// The here-documents that a command gives to `cat`, `tee` or `apply_patch`.
    pub(super) fn add_command(&mut self, folder: &str, command: &str) {
        if !command.contains("<<") {
            return;
        }
        let (mut folder, mut lines) = (folder.to_owned(), command.lines());
        while let Some(line) = lines.next() {
            for step in line.split(';').flat_map(|it| it.split("&&")) {
                if let Some(target) = step
                    .trim_start_matches([' ', '\t', '('])
                    .strip_prefix("cd ")
                {
                    let target = words(target).into_iter().next().filter(|it| is_literal(it));
                    folder = (target.and_then(|it| seen_from(&folder, &it))).unwrap_or_default();
                }
                let Some(found) = HERE_DOCUMENT.captures(step) else {
                    continue;
                };
                let body = lines.by_ref().take_while(|it| it.trim() != &found[2]);
                let body = Vec::from_iter(body).join("\n");
                if let Some(path) = written_file(&step.replacen(&found[1], " ", 1)) {
                    self.add_edit(&folder, &path, "", &body);
                } else if step.contains("apply_patch") {
                    self.add_patch(&folder, &body);
                }
            }
        }
    }
}

/// The file in `cat > f`, `tee -a f` or `cat | tee f`.
fn written_file(step: &str) -> Option<String> {
    let words = words(&step.replace(" 2>", " -").replace('>', " > "));
    let after = |name: &str| Some(&words[words.iter().position(|it| it == name)? + 1..]);
    let rest = after("tee")
        .or_else(|| after("cat").filter(|it| it.first().is_some_and(|it| it == ">")))?;
    let path = rest.iter().find(|it| *it != ">" && !it.starts_with('-'))?;
    (is_literal(path) && !path.starts_with("/dev/")).then(|| path.clone())
}

fn words(text: &str) -> Vec<String> {
    shlex::split(text).unwrap_or_default()
}

/// Whether the shell takes the word as it stands.
fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`', '&', '|']) && word != "-"
}
