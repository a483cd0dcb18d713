//! A scratch home folder, and the ways to run whydex in it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use whydex_sources::platform::real_path;

pub use crate::system::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_whydex");
/// Names a copy of the binary, for a test that runs as a user who cannot reach the original.
pub const BINARY_VARIABLE: &str = "WHYDEX_TEST_BINARY";
pub const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

pub struct World {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub claude: PathBuf,
    pub env: Vec<(String, String)>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn rows(&self) -> Vec<Value> {
        assert!(self.code <= 1, "exit {}: {}", self.code, self.err);
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn fails_with(&self, message: &str) {
        assert_eq!(self.code, 2, "{}{}", self.out, self.err);
        assert_has(&self.err, message);
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn stem(row: &Value) -> String {
    Path::new(text(&row["path"]))
        .file_stem()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned()
}

pub fn stems(rows: &[Value]) -> Vec<String> {
    rows.iter().map(stem).collect()
}

pub fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

pub fn slug(path: &Path) -> String {
    path.to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

pub fn note(name: &str, description: &str, kind: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n{body}\n")
}

/// Put together here, so that no scanner takes this file for a leak.
pub fn made_up_token() -> String {
    ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].concat()
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    native(path)
}

pub fn link(target: impl AsRef<Path>, path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

pub fn arg(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Everything under a folder: each path with its permissions, and its bytes or its target. A
/// running whydex may remove a file that has just been listed.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let entry = |entry: walkdir::DirEntry| {
        let path = entry.path();
        let bytes = fs::read_link(path)
            .map(|target| format!("-> {target:?}").into_bytes())
            .or_else(|_| fs::read(path));
        let mode = mode(&fs::symlink_metadata(path).ok()?);
        Some((
            path.to_owned(),
            (mode, bytes.unwrap_or_default().escape_ascii().to_string()),
        ))
    };
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(entry)
        .collect()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    tree(folder)
        .into_keys()
        .filter(|path| path.is_file())
        .collect()
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran {
        code: output.status.code().unwrap_or(-1),
        out,
        err,
    }
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = real_path(folder.path()).unwrap();
        Self {
            _folder: folder,
            claude: home.join(".claude"),
            home,
            env: Vec::new(),
        }
    }

    /// With a copy of the sample tree.
    pub fn sample() -> Self {
        let (world, sample) = (Self::new(), Path::new(PACKAGE).join("sample"));
        for file in files_in(&sample) {
            write(
                &world.claude.join(file.strip_prefix(&sample).unwrap()),
                fs::read(&file).unwrap(),
            );
        }
        world
    }

    /// A client here fails if the daemon does not answer it, and never does the work itself.
    pub fn daemon_only() -> Self {
        Self::new().with_env("WHYDEX_FAULT", "daemon-only")
    }

    /// By this clock no file is recent, so stamps alone tell what has changed, as on most days.
    pub fn long_after(self) -> Self {
        self.with_env("WHYDEX_NOW", "2200-01-01T00:00:00Z")
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// `{1}` in the line stands for the editor's first argument.
    pub fn with_editor_that_appends(self, line: &str) -> Self {
        let editor = editor_that_appends(&self.home, line);
        self.with_env("EDITOR", &editor)
    }

    /// The memory folder of a project whose path is unknown, and which is shown as `project`.
    pub fn memory(&self, project: &str) -> PathBuf {
        native(
            self.claude
                .join(format!("projects/-home-dev-{project}/memory")),
        )
    }

    pub fn put(&self, project: &str, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        write(&self.memory(project).join(format!("{name}.md")), bytes)
    }

    /// So many notes that say nothing in common with any test's query.
    pub fn fill(&self, notes: usize) {
        for nth in 0..notes {
            self.put(
                &format!("filler{}", nth % 20),
                &format!("filler{nth}"),
                format!("padding w{nth} v{}\n", nth % 7).repeat(20),
            );
        }
    }

    /// A repository that Claude Code knows, and its memory folder.
    pub fn repository(&self, path: &str) -> (PathBuf, PathBuf) {
        let repository = native(self.home.join(path));
        fs::create_dir_all(repository.join(".git")).unwrap();
        (repository.clone(), self.register(&repository))
    }

    pub fn register(&self, repository: &Path) -> PathBuf {
        let file = self.claude.join(".claude.json");
        let mut json: Value =
            serde_json::from_slice(&fs::read(&file).unwrap_or_default()).unwrap_or_default();
        json["projects"][arg(repository)] = serde_json::json!({});
        write(&file, json.to_string());
        self.claude
            .join("projects")
            .join(slug(repository))
            .join("memory")
    }

    pub fn config(&self, toml: impl AsRef<[u8]>) {
        write(&self.config_file(), toml);
    }

    pub fn config_file(&self) -> PathBuf {
        native(self.home.join(FOLDERS.config).join("config.toml"))
    }

    pub fn cache(&self) -> PathBuf {
        native(self.home.join(FOLDERS.cache))
    }

    pub fn data(&self) -> PathBuf {
        native(self.home.join(FOLDERS.data))
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let mut folders = vec![native(Path::new(BINARY).parent().unwrap())];
        if cfg!(target_os = "macos") {
            folders.push(Path::new(PACKAGE).join("tests/fixtures/macos-bin"));
        }
        folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let path = std::env::join_paths(folders).unwrap();
        let mut variables = variables_of(&self.home);
        variables.push(("CLAUDE_CONFIG_DIR".into(), arg(&self.claude).into()));
        variables.push(("PATH".into(), path.into_string().unwrap()));
        variables.push(("TZ".into(), "UTC".into()));
        variables.extend(self.env.clone());
        variables
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let copy = std::env::var(BINARY_VARIABLE);
        self.program(copy.as_deref().unwrap_or(BINARY), arguments)
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(self.variables())
            .current_dir(&self.home);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(&mut self.command(arguments), b"")
    }

    /// `line` must mean the same to sh and to PowerShell, or be one that whydex printed.
    pub fn shell(&self, line: &str) -> Ran {
        finish(&mut self.in_shell(line), b"")
    }

    pub fn in_shell(&self, line: &str) -> Command {
        let words = in_the_shell(line);
        let mut command = self.program(&words[0], &[]);
        command.args(&words[1..]);
        command
    }

    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        self.run(&[&[arguments[0], "--json"], &arguments[1..]].concat())
            .rows()
    }

    pub fn row(&self, arguments: &[&str]) -> Value {
        self.rows(arguments)
            .into_iter()
            .next()
            .unwrap_or_else(|| panic!("{arguments:?} gave nothing"))
    }

    /// The file stems of the hits, best first.
    pub fn found(&self, query: &str) -> Vec<String> {
        stems(&self.rows(&["search", "--limit", "500", "--", query]))
    }

    pub fn listed(&self) -> Vec<String> {
        sorted(stems(&self.rows(&["list"])))
    }

    pub fn daemon(&self) -> Daemon {
        let mut daemon = Daemon(
            self.command(&["daemon", "run"])
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        eventually("the daemon is ready", || {
            assert!(daemon.0.try_wait().unwrap().is_none(), "the daemon ended");
            self.run(&["daemon", "status"]).code == 0
        });
        daemon
    }

    pub fn daemon_status(&self) -> Value {
        self.row(&["daemon", "status"])
    }
}

pub struct Daemon(pub Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs a test without the daemon, and again with one that was there from the start. That one must
/// answer every query, and from events alone.
pub fn with_and_without_daemon(test: impl Fn(&World)) {
    test(&World::new());
    let world = World::daemon_only();
    let _daemon = world.daemon();
    test(&world);
    let status = world.daemon_status();
    assert_ne!(status["answered"], 0, "the daemon was not asked");
    if cfg!(target_os = "linux") {
        assert_eq!(status["mode"], "watching");
        assert_eq!(status["scan_reason"], Value::Null, "it has had to scan");
    }
}
