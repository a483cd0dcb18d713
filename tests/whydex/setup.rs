//! `setup` and `doctor`, with stand-ins for the clients and nothing else on the PATH.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::talk::Talk;
use crate::world::*;

const LIST: &str = "plugin list --json";
const ADD: &str = "plugin marketplace add";

struct Scene {
    world: World,
    claude: StandIn,
    codex: StandIn,
}

impl Scene {
    fn new() -> Self {
        let world = World::sample();
        let bin = world.home.join("clients");
        let scene = Self {
            claude: StandIn::new(&bin, "claude"),
            codex: StandIn::new(&bin, "codex"),
            world: world
                .with_env("PATH", arg(&bin))
                .with_env("PATHEXT", ".EXE;.CMD")
                .with_env("WHYDEX_FAULT", "deadline:60000"),
        };
        scene.claude.replies(LIST, json!([]));
        scene.codex.replies(LIST, json!({ "installed": [] }));
        scene
    }

    /// With the plugin in both clients.
    fn installed() -> Self {
        let scene = Self::new();
        scene.setup(&["claude-code", "codex"]).ok();
        scene.list_in_claude(json!({}));
        let row = json!({ "pluginId": "whydex@whydex", "version": scene.version("codex") });
        scene.codex.replies(LIST, json!({ "installed": [row] }));
        scene.claude.changes();
        scene.codex.changes();
        scene
    }

    /// Has Claude Code list the plugin that was last written, but for `differences`.
    fn list_in_claude(&self, differences: Value) {
        let mut row = json!({
            "id": "whydex@whydex", "version": self.version("claude"), "scope": "user", "enabled": true
        });
        for (key, value) in differences.as_object().unwrap() {
            row[key] = value.clone();
        }
        self.claude
            .replies(LIST, json!([{ "id": "other@builtin" }, row]));
    }

    fn setup(&self, arguments: &[&str]) -> Ran {
        self.world.run(&[&["setup", "--yes"], arguments].concat())
    }

    fn folder(&self, client: &str) -> PathBuf {
        let folders = fs::read_dir(self.world.data().join("plugin")).unwrap();
        let mut folders = folders.map(|entry| entry.unwrap().path());
        folders
            .find(|path| arg(path.file_name().unwrap().as_ref()).starts_with(client))
            .unwrap()
    }

    fn json(&self, client: &str, file: &str) -> Value {
        let path = self.folder(client).join("plugin").join(file);
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    }

    fn version(&self, client: &str) -> Value {
        self.json(client, ".claude-plugin/plugin.json")["version"].clone()
    }

    /// A copy of whydex in a folder whose name needs quoting.
    fn copy_of_whydex(&self) -> PathBuf {
        let folder = self.world.home.join("Dev's $own tools");
        fs::create_dir(&folder).unwrap();
        let copy = folder.join(format!("whydex{EXE_SUFFIX}"));
        // Windows may refuse to remove any name of a program that is running.
        if cfg!(windows) || fs::hard_link(BINARY, &copy).is_err() {
            fs::copy(BINARY, &copy).unwrap();
        }
        copy
    }

    #[track_caller]
    fn assert_problem(&self, part: &str, message: &str, fix: &str) {
        let ran = self.world.run(&["doctor", "--json"]);
        assert_eq!(ran.code, 1, "{}{}", ran.out, ran.err);
        let row = row_of(&ran, part);
        assert_eq!(row["state"], "problem", "{row}");
        assert_has(text(&row["message"]), message);
        assert_has(text(&row["fix"]), fix);
    }
}

fn row_of(ran: &Ran, part: &str) -> Value {
    let mut rows = ran.out.lines().map(|line| line.parse::<Value>().unwrap());
    rows.find(|row| row["part"] == part).unwrap()
}

fn names_in(folder: &Path) -> Vec<PathBuf> {
    let files = files_in(folder).into_iter();
    files
        .map(|file| file.strip_prefix(folder).unwrap().to_owned())
        .collect()
}

#[test]
fn each_client_gets_the_whole_plugin_through_its_own_commands() {
    let scene = Scene::new();
    let ran = scene.setup(&["claude-code", "codex", "--json"]).ok();
    assert_eq!(row_of(&ran, "codex")["outcome"], "changed");
    let add = |client| format!("{ADD} {}", scene.folder(client).display());
    assert_eq!(
        scene.claude.changes(),
        [
            &add("claude"),
            "plugin install whydex@whydex",
            "plugin update whydex@whydex"
        ]
    );
    assert_eq!(
        scene.codex.changes(),
        [&add("codex"), "plugin add whydex@whydex"]
    );
    for folder in [scene.folder("claude"), scene.folder("codex")] {
        for name in ["plugin", ".claude-plugin"] {
            let original = Path::new(PACKAGE).join(name);
            assert_eq!(names_in(&folder.join(name)), names_in(&original));
        }
    }
}

#[test]
fn the_plugin_runs_a_whydex_that_is_not_on_the_path() {
    let scene = Scene::new();
    let (world, copy) = (&scene.world, scene.copy_of_whydex());
    let arguments = ["setup", "--yes", "claude-code"];
    finish(&mut world.program(arg(&copy), &arguments), b"").ok();
    let server = &scene.json("claude", ".mcp.json")["mcpServers"]["whydex"];
    assert_eq!(server["command"], arg(&copy));

    let hooks = scene.json("claude", "hooks/hooks.json");
    let hook = &hooks["hooks"]["UserPromptSubmit"][0]["hooks"][0];
    let mut command = match hook["args"].as_array() {
        Some(args) => world.program(text(&hook["command"]), &[text(&args[0])]),
        None => world.program("/bin/sh", &["-c", text(&hook["command"])]),
    };
    let event = json!({ "prompt": "should we move the background jobs to kafka" });
    let ran = finish(&mut command, event.to_string().as_bytes()).ok();
    assert_has(&ran.out, "queue-choice");
    for groups in hooks["hooks"].as_object().unwrap().values() {
        assert_eq!(&groups[0]["hooks"][0], hook);
    }

    scene.list_in_claude(json!({}));
    scene.assert_problem("claude-code", "another whydex", "whydex setup claude-code");
    fs::remove_file(&copy).unwrap();
    scene.assert_problem("claude-code", "which is gone", "whydex setup claude-code");
    let old_version = scene.version("claude");
    scene.setup(&["claude-code"]).ok();
    assert_ne!(scene.version("claude"), old_version);
}

/// Making a symlink on Windows takes a privilege.
#[cfg(unix)]
#[test]
fn the_plugin_names_the_link_on_the_path_and_not_its_target() {
    let scene = Scene::new();
    let path = scene.world.home.join("clients/whydex");
    link(BINARY, &path);
    scene.setup(&["codex"]).ok();
    let servers = scene.json("codex", ".mcp.json");
    assert_eq!(servers["mcpServers"]["whydex"]["command"], arg(&path));
}

#[test]
fn a_second_run_changes_nothing_and_doctor_finds_all_well() {
    let scene = Scene::installed();
    let ran = scene.setup(&["claude-code", "codex", "--json"]).ok();
    let doctor = scene.world.run(&["doctor", "--json"]).ok();
    for (part, client) in [("claude-code", &scene.claude), ("codex", &scene.codex)] {
        assert_eq!(row_of(&ran, part)["outcome"], "unchanged");
        assert_eq!(row_of(&doctor, part)["state"], "ok");
        assert!(client.changes().is_empty());
    }
    assert_eq!(row_of(&doctor, "notes")["state"], "ok");
    assert_eq!(row_of(&doctor, "daemon")["state"], "off");
    assert_eq!(row_of(&doctor, "semantic")["fix"], "whydex setup semantic");
}

#[test]
fn nothing_happens_without_consent() {
    let scene = Scene::new();
    scene.world.run(&["setup"]).fails_with("pass --yes");
    let rows = scene.world.rows(&["setup", "--dry-run"]);
    assert!(rows.len() >= 5);
    assert!(rows.iter().all(|row| row["outcome"] == "planned"));
    assert!(scene.claude.changes().is_empty() && scene.codex.changes().is_empty());
    assert!(!scene.world.data().exists());
    scene.setup(&["--root", "notes"]).fails_with("[roots]");
}

/// Wine has no pseudo-terminal that a test could read.
#[cfg(unix)]
#[test]
fn it_asks_about_each_part() {
    let scene = Scene::new();
    let arguments = ["setup", "claude-code", "codex"];
    let mut terminal = crate::terminal::Terminal::open(&scene.world, &arguments, (200, 30));
    for (client, answer) in [("in Claude Code", "\r"), ("in Codex", "y\r")] {
        eventually("it asks", || terminal.text().contains(client));
        terminal.press(answer);
    }
    assert!(terminal.child.wait().unwrap().success());
    assert!(scene.claude.changes().is_empty());
    assert_eq!(scene.codex.changes().len(), 2);
}

#[test]
fn a_missing_client_is_skipped_unless_it_was_named() {
    let world = World::sample().with_env("PATH", "");
    let ran = world.run(&["setup", "--dry-run", "--json"]).ok();
    assert_eq!(row_of(&ran, "codex")["outcome"], "skipped");
    world
        .run(&["setup", "--yes", "codex"])
        .fails_with("`codex` is not on the PATH");
    let ran = world.run(&["doctor", "--json"]).ok();
    assert_eq!(row_of(&ran, "claude-code")["state"], "unavailable");
}

#[test]
fn a_part_that_fails_is_quoted_and_stops_no_other() {
    let mut scene = Scene::new();
    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || hub.incoming().for_each(drop));
    scene.world.env.push(("HF_ENDPOINT".into(), endpoint));
    scene.claude.fails_once(ADD, "blocked by policy");
    let ran = scene.setup(&["claude-code", "codex", "semantic", "--json"]);
    assert_eq!(row_of(&ran, "claude-code")["outcome"], "failed");
    assert_eq!(row_of(&ran, "codex")["outcome"], "changed");
    assert_eq!(row_of(&ran, "semantic")["outcome"], "failed");
    ran.fails_with("blocked by policy");
    assert_eq!(scene.claude.changes().len(), 1);

    // What the failure left behind is removed, though the client knows nothing of it.
    let folder = scene.folder("claude");
    let uninstall = "plugin uninstall whydex@whydex";
    scene
        .claude
        .fails_once(uninstall, "Plugin \"whydex@whydex\" not found");
    scene.setup(&["--remove", "claude-code"]).ok();
    assert!(!folder.exists());
}

#[test]
fn a_marketplace_from_a_clone_is_replaced() {
    let scene = Scene::new();
    let row = json!({ "pluginId": "whydex@whydex", "version": "0.1.0", "enabled": true });
    scene.codex.replies(LIST, json!({ "installed": [row] }));
    scene.assert_problem("codex", "not installed by", "whydex setup codex");
    let complaint = "marketplace 'whydex' is already added from a different source";
    scene.codex.fails_once(ADD, complaint);
    scene.setup(&["codex"]).ok();
    let changes = scene.codex.changes();
    assert_eq!(changes[1], "plugin marketplace remove whydex");
    assert_eq!(changes[2], changes[0]);
}

#[test]
fn doctor_finds_a_broken_plugin_and_setup_mends_it() {
    let scene = Scene::installed();
    let fix = "whydex setup claude-code";
    for (differences, message) in [
        (json!({ "enabled": false }), "disabled"),
        (json!({ "version": "0.0.1+0" }), "another release"),
        (json!({ "errors": ["cache-miss"] }), "cache-miss"),
    ] {
        scene.list_in_claude(differences);
        scene.assert_problem("claude-code", message, fix);
        scene.setup(&["claude-code"]).ok();
        assert_eq!(scene.claude.changes().len(), 3);
    }
    scene.list_in_claude(json!({}));
    fs::remove_dir_all(scene.folder("claude").join("plugin/hooks")).unwrap();
    scene.assert_problem("claude-code", "missing or changed", fix);
    scene.setup(&["claude-code"]).ok();
    scene.world.run(&["doctor"]).ok();

    let complaint = "failed to load marketplace(s): - `whydex` at /gone";
    scene.codex.fails_once(LIST, complaint);
    scene.assert_problem("codex", "folder is gone", "whydex setup codex");
    scene.codex.replies(LIST, "Usage: codex");
    scene.assert_problem("codex", "cannot read the list", "again");
}

#[test]
fn doctor_names_what_only_the_user_can_mend() {
    let scene = Scene::installed();
    let hooks = |status| {
        let ours = json!({ "pluginId": "whydex@whydex", "trustStatus": status });
        let other = json!({ "pluginId": "other@other", "trustStatus": "untrusted" });
        json!({ "id": 2, "result": { "data": [{ "hooks": [other, ours] }] } })
    };
    scene.codex.replies("app-server", hooks("untrusted"));
    scene.assert_problem("codex", "until you trust them", "/hooks");
    scene.codex.replies("app-server", hooks("trusted"));
    scene.world.run(&["doctor"]).ok();

    let settings = scene.world.claude.join("settings.json");
    let by_hand = fs::read(Path::new(PACKAGE).join("plugin/hooks/hooks.json")).unwrap();
    write(&settings, by_hand);
    scene.assert_problem("claude-code", "runs twice", "settings.json");
    write(&settings, r#"{"disableAllHooks":true}"#);
    scene.assert_problem("claude-code", "turned off", "disableAllHooks");
    assert_has(&scene.setup(&["claude-code"]).ok().out, "disableAllHooks");
    assert!(scene.claude.changes().is_empty());
}

#[test]
fn doctor_goes_on_past_a_bad_config_and_missing_models() {
    let scene = Scene::installed();
    scene.world.config("exclude = ");
    scene.assert_problem("notes", "config.toml", "again");
    let switch = r#"{"version":1,"enabled":true}"#;
    write(&scene.world.data().join("semantic.json"), switch);
    scene.assert_problem("semantic", "is on, but", "whydex setup semantic");
    scene.world.config("");
    scene.setup(&["--remove", "semantic"]).ok();
    scene.world.run(&["doctor"]).ok();
}

#[test]
fn removing_keeps_the_folder_until_the_client_has_let_go_of_it() {
    let scene = Scene::installed();
    let folders = [scene.folder("claude"), scene.folder("codex")];
    let forget = "plugin marketplace remove whydex";
    scene.claude.fails_once(forget, "settings are locked");
    scene.setup(&["--remove"]).fails_with("settings are locked");
    assert!(folders[0].exists() && !folders[1].exists());
    assert_eq!(
        scene.codex.changes(),
        ["plugin remove whydex@whydex", forget]
    );

    scene.claude.replies(LIST, json!([]));
    scene.codex.replies(LIST, json!({ "installed": [] }));
    scene.setup(&["--remove"]).ok();
    assert!(!folders[0].exists());
    let rows = scene.setup(&["--remove", "--json"]).rows();
    assert!(rows.iter().all(|row| row["outcome"] == "unchanged"));
}

#[test]
fn the_archive_is_explained_turned_on_checked_and_turned_off() {
    let scene = Scene::new();
    let world = &scene.world;
    let talk = Talk::in_repository(world, "ferry");
    talk.turn("first", "where do timetables go", "Into SQLite.");
    let plan = world.run(&["setup", "--dry-run", "archive"]).ok();
    assert_has(&plan.out, "your prompt and the final answer");
    assert!(!world.archive_file().exists());

    let ran = scene.setup(&["archive"]).ok();
    let kept = world.turns();
    assert!(kept.contains(&"first".to_owned()), "{kept:?}");
    assert_has(&ran.out, &format!("holds {} turns", kept.len()));
    let again = scene.setup(&["archive", "--json"]).ok();
    assert_eq!(row_of(&again, "archive")["outcome"], "unchanged");
    let doctor = world.run(&["doctor", "--json"]).ok();
    assert_eq!(row_of(&doctor, "archive")["state"], "ok");

    // A config that cannot be read does not keep it on.
    world.config("exclude = ");
    scene.setup(&["--remove", "archive"]).ok();
    world.config("");
    talk.turn("second", "and where do fares go", "Into a spreadsheet.");
    assert_eq!(world.turns(), kept);
    let doctor = world.run(&["doctor", "--json"]).ok();
    assert_eq!(row_of(&doctor, "archive")["fix"], "whydex setup archive");
}

#[test]
fn a_damaged_archive_is_a_problem_that_setup_leaves_alone() {
    let scene = Scene::new();
    let damaged = "not a database ".repeat(100);
    let file = write(&scene.world.archive_file(), &damaged);
    scene.assert_problem("archive", "restore it from a backup", "again");
    assert_has(&scene.setup(&["archive"]).out, "is damaged");
    assert_eq!(fs::read_to_string(file).unwrap(), damaged);
}

#[test]
fn the_daemon_is_started_mended_and_removed() {
    struct StopsDaemon<'a>(&'a World);
    impl Drop for StopsDaemon<'_> {
        fn drop(&mut self) {
            self.0.run(&["setup", "--remove", "--yes", "daemon"]);
        }
    }
    let scene = Scene::new();
    let world = &scene.world;
    let _guard = StopsDaemon(world);
    scene.setup(&["daemon"]).ok();
    assert_eq!(world.daemon_status()["state"], "ready");
    if cfg!(target_os = "linux") {
        let link = ".config/systemd/user/default.target.wants/whydex.service";
        let unit = fs::read_to_string(world.home.join(link)).unwrap();
        assert_has(&unit, "ExecStart");
    }
    world.run(&["daemon", "stop"]).ok();
    scene.assert_problem("daemon", "not running", "whydex setup daemon");
    scene.setup(&["daemon"]).ok();
    world.run(&["doctor"]).ok();

    let copy = scene.copy_of_whydex();
    finish(&mut world.program(arg(&copy), &["daemon", "install"]), b"").ok();
    scene.assert_problem("daemon", "another whydex", "whydex setup daemon");
    scene.setup(&["daemon"]).ok();
    world.run(&["doctor"]).ok();

    scene.setup(&["--remove"]).ok();
    let doctor = world.run(&["doctor", "--json"]).ok();
    assert_eq!(row_of(&doctor, "daemon")["state"], "off");
}

#[test]
fn doctor_warns_when_nothing_would_archive_a_transcript_before_it_expires() {
    let warns = |world: &World| world.run(&["doctor"]).err.contains("cleanupPeriodDays");
    let scene = Scene::new();
    assert!(!warns(&scene.world));
    let doctor = scene.world.enable_archive().run(&["doctor"]).ok();
    assert_has(&doctor.err, "whydex setup daemon");
    let _daemon = scene.world.daemon();
    assert!(!warns(&scene.world));

    let scene = Scene::new();
    scene.setup(&["claude-code", "archive"]).ok();
    scene.list_in_claude(json!({}));
    assert!(!warns(&scene.world));
    let settings = scene.world.claude.join("settings.json");
    write(&settings, r#"{"hooks": "whydex hook"}"#);
    assert!(!warns(&scene.world));
    write(&settings, r#"{"disableAllHooks": true}"#);
    assert!(warns(&scene.world));
}

#[test]
fn doctor_says_when_notes_have_moved_to_cloud_memory() {
    let world = World::sample();
    assert_lacks(&world.run(&["doctor"]).out, "cloud memory");
    let backup = world
        .memory("checkout")
        .join(".cloud-memory-backups/1/a.md");
    write(&backup, "narwhal");
    assert_has(&world.run(&["doctor"]).out, "moved to cloud memory");
    assert!(world.found("narwhal").is_empty());
}
