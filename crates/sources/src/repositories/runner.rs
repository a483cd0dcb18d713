//! The one way in which git is run. Whoever wrote a repository may have written its config too.
//!
//! Give it only git's own commands, which no alias can replace, and of those only the ones that read
//! objects and refs. A command that diffs or reads the working tree also obeys `textconv` and filters.

use std::path::Path;
use std::process::{Command, Stdio};

/// What git prints, which is nothing if it fails. `None` if it cannot be started.
pub(super) fn git_output(git_dir: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os() {
        // Inside a git hook these name another repository.
        if name.as_encoded_bytes().starts_with(b"GIT_") {
            command.env_remove(name);
        }
    }
    let output = (command.env("GIT_DIR", git_dir))
        // A partial clone would fetch what it lacks. Older versions know only the second of these.
        .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
        .args(["--no-pager", "-c", "core.fsmonitor=false"])
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        log::debug!("git failed in {}: {said:?}", git_dir.display());
        return Some(String::new());
    }
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The same, as lines.
pub(super) fn git(git_dir: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    let printed = git_output(git_dir, arguments)?;
    Some(printed.lines().map(str::to_owned).collect())
}
