//! The user's editor.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs `$VISUAL` or `$EDITOR` and waits for it. No shell sees the path.
pub fn edit_file(path: &Path, line: Option<u32>) -> Result<()> {
    let mut values = ["VISUAL", "EDITOR"].iter().flat_map(std::env::var);
    let named = values.find(|value| !value.trim().is_empty());
    let words = shlex::split(named.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, arguments) = words
        .split_first()
        .context("cannot read $EDITOR as a command")?;
    let mut command = Command::new(program);
    command.args(arguments);
    let at = |line: u32| format!("{}:{line}", path.display());
    let editor = Path::new(program)
        .file_name()
        .and_then(|name| name.to_str());
    match (editor, line) {
        (_, None) => command.arg(path),
        (Some("code" | "codium" | "cursor"), Some(line)) => command.args(["--goto", &at(line)]),
        (Some("subl" | "zed" | "hx"), Some(line)) => command.arg(at(line)),
        (_, Some(line)) => command.arg(format!("+{line}")).arg(path),
    };
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}; set $EDITOR"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// Lets the user edit a Markdown text. The editor's backups go with the temporary folder.
pub fn edit_text(text: &[u8]) -> Result<Vec<u8>> {
    let failed = "cannot write a temporary file for the editor";
    let folder = tempfile::Builder::new()
        .prefix("whydex-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
        .context(failed)?;
    let path = folder.path().join("draft.md");
    fs::write(&path, text).context(failed)?;
    edit_file(&path, None)?;
    fs::read(&path).context("cannot read the edited text")
}
