//! The user's editor.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::family::files::create_private_dir;
use super::paths::with_forward_slashes;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Runs `$VISUAL` or `$EDITOR` and waits for it. No shell sees the path.
pub fn edit_file(path: &Path, line: Option<u32>) -> Result<()> {
    let mut values = ["VISUAL", "EDITOR"].iter().flat_map(std::env::var);
    let named = values.find(|value| !value.trim().is_empty());
    let words = words_of(named.as_deref().unwrap_or(DEFAULT_EDITOR));
    let (program, arguments) = words
        .split_first()
        .context("cannot read $EDITOR as a command")?;
    // Windows finds only `.exe` files by itself, and `code` is a `.cmd` file.
    let status = Command::new(which::which(program).unwrap_or_else(|_| program.into()))
        .args(arguments)
        .args(arguments_to_open(program, path, line))
        .status()
        .with_context(|| format!("cannot run {program}; set $EDITOR"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// A path in `Program Files` is often given without quotes, and its backslashes escape nothing.
pub(super) fn words_of(command: &str) -> Vec<String> {
    if Path::new(command).is_absolute() && Path::new(command).is_file() {
        return vec![command.to_owned()];
    }
    shlex::split(&with_forward_slashes(command)).unwrap_or_default()
}

fn arguments_to_open(program: &str, path: &Path, line: Option<u32>) -> Vec<OsString> {
    let Some(line) = line else {
        return vec![path.into()];
    };
    let at_line = || format!("{}:{line}", path.display()).into();
    let editor = Path::new(program).file_stem().unwrap_or_default();
    match editor.to_string_lossy().to_lowercase().as_str() {
        "code" | "codium" | "cursor" => vec!["--goto".into(), at_line()],
        "subl" | "zed" | "hx" => vec![at_line()],
        "notepad" => vec![path.into()],
        "notepad++" => vec![format!("-n{line}").into(), path.into()],
        _ => vec![format!("+{line}").into(), path.into()],
    }
}

/// Lets the user edit a Markdown text. The editor's backups go with the temporary folder.
pub fn edit_text(text: &[u8]) -> Result<Vec<u8>> {
    let failed = "cannot write a temporary file for the editor";
    let scratch = tempfile::Builder::new()
        .prefix("whydex-")
        .tempdir()
        .context(failed)?;
    let folder = scratch.path().join("private");
    create_private_dir(&folder).context(failed)?;
    let path = folder.join("draft.md");
    fs::write(&path, text).context(failed)?;
    edit_file(&path, None)?;
    fs::read(&path).context("cannot read the edited text")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        for (program, expected) in [
            ("C:/bin/Code.cmd", &["--goto", "a.md:7"][..]),
            ("notepad.exe", &["a.md"]),
            ("notepad++", &["-n7", "a.md"]),
            ("/usr/bin/vim", &["+7", "a.md"]),
        ] {
            assert_eq!(
                arguments_to_open(program, Path::new("a.md"), Some(7)),
                expected
            );
        }
    }

    #[test]
    fn a_program_with_spaces_in_its_path_is_one_word() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("my editor.exe");
        fs::write(&program, "").unwrap();
        let written = program.to_str().unwrap();
        assert_eq!(words_of(written), [written]);
        let words = words_of(&format!("\"{written}\" --wait"));
        assert_eq!((Path::new(&words[0]), &*words[1]), (&*program, "--wait"));
    }
}
