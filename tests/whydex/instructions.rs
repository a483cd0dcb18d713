//! Which instruction files are found, by whom, and which of them the hook gives to each client.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::talk::rollout;
use crate::world::*;

const RULE: &str = "Kiosk firmware is flashed only after the midnight sailing.";
const PROMPT: &str = "can the kiosk firmware be flashed now?";

fn known_repository(world: &World, path: &str) -> (PathBuf, PathBuf) {
    let repository = world.git_init(path, None);
    let memory = world.register(&repository);
    (repository, memory)
}

/// The paths that are listed, from the home folder.
fn paths(world: &World, rows: &[Value]) -> Vec<String> {
    let below_home = |row: &Value| {
        let path = Path::new(text(&row["path"])).strip_prefix(&world.home);
        arg(path.unwrap()).replace('\\', "/")
    };
    sorted(rows.iter().map(below_home).collect())
}

fn indexed(world: &World) -> Vec<String> {
    paths(world, &world.rows(&["list"]))
}

fn seen_from(world: &World, folder: &Path) -> Vec<String> {
    let mut list = world.command(&["list", "--json"]);
    let ran = finish(list.env("CLAUDECODE", "1").current_dir(folder), b"");
    paths(world, &ran.rows())
}

fn in_claude(world: &World, folder: &Path) -> String {
    let transcript = world.claude.join("projects/any/1.jsonl");
    world.hook(&json!({ "cwd": folder, "prompt": PROMPT, "transcript_path": transcript }))
}

fn in_codex(world: &World, folder: &Path) -> String {
    world.hook(&json!({ "cwd": folder, "prompt": PROMPT, "turn_id": "1", "transcript_path": null }))
}

/// Whether Claude Code is given the rule, and whether Codex is.
fn is_given(world: &World, folder: &Path) -> [bool; 2] {
    [in_claude, in_codex].map(|client| client(world, folder).contains("midnight"))
}

#[test]
fn every_file_that_a_client_loads_is_found_at_once() {
    with_and_without_daemon(|world| {
        let (app, _) = known_repository(world, "code/app");
        let mut expected = Vec::new();
        for file in [
            "CLAUDE.md",
            "code/CLAUDE.md",
            "code/.claude/rules/above.md",
            "code/app/CLAUDE.md",
            "code/app/AGENTS.md",
            "code/app/AGENTS.override.md",
            "code/app/.claude/AGENTS.md",
            "code/app/api/CLAUDE.md",
            "code/app/web/src/AGENTS.md",
            "code/app/docs/.claude/rules/style.md",
            ".codex/AGENTS.md",
        ] {
            write(&world.home.join(file), "text");
            world.git(&app, &["add", "."]);
            expected.push(file.to_owned());
            assert_eq!(indexed(world), sorted(expected.clone()));
        }
        let of_sub_folder = write(&app.join("api/CLAUDE.md"), "walrus");
        assert_eq!(world.row(&["search", "walrus"])["project"], "app");
        fs::remove_file(of_sub_folder).unwrap();
        assert_eq!(indexed(world).len(), expected.len() - 1);
    });
}

#[test]
fn an_untracked_folder_counts_once_an_agent_has_worked_there() {
    with_and_without_daemon(|world| {
        let (app, _) = known_repository(world, "code/app");
        let [trusted, talked] = ["trusted", "talked"].map(|name| world.git_init(name, None));
        for folder in [&app.join("local"), &trusted, &talked] {
            write(&folder.join("AGENTS.md"), "text");
        }
        assert!(indexed(world).is_empty());
        world.register(&app.join("local"));
        let config = format!("[projects.'{}']\ntrust_level = 'trusted'", arg(&trusted));
        write(&world.home.join(".codex/config.toml"), config);
        assert_eq!(
            indexed(world),
            ["code/app/local/AGENTS.md", "trusted/AGENTS.md"]
        );
        let turn = rollout(&talked, "a", "hello there", "Hello.");
        write(&world.home.join(".codex/sessions/rollout-a.jsonl"), turn);
        world.enable_archive();
        assert!(indexed(world).contains(&"talked/AGENTS.md".into()));
    });
}

#[test]
#[cfg(unix)]
fn the_managed_file_is_everyones() {
    let world = World::new();
    let policy = write(&world.home.join("policy/CLAUDE.md"), RULE);
    let fault = format!(
        "managed-settings:{}",
        arg(&policy.with_file_name("managed-settings.json"))
    );
    let world = world.with_env("WHYDEX_FAULT", &fault);
    assert_eq!(seen_from(&world, &world.home), ["policy/CLAUDE.md"]);
}

#[test]
#[cfg(unix)]
fn listing_a_repository_runs_no_program_that_it_names() {
    let world = World::new();
    let (app, _) = known_repository(&world, "app");
    write(&app.join("api/CLAUDE.md"), "text");
    world.git(&app, &["add", "."]);
    let trace = world.home.join("ran");
    world.git(
        &app,
        &[
            "config",
            "core.fsmonitor",
            &format!("touch {}", arg(&trace)),
        ],
    );
    assert_eq!(indexed(&world), ["app/api/CLAUDE.md"]);
    assert!(!trace.exists());
}

#[test]
fn imports_go_four_hops() {
    let world = World::new();
    write(&world.claude.join("CLAUDE.md"), "@1.md");
    for hop in 1..=5 {
        write(
            &world.claude.join(format!("{hop}.md")),
            format!("@{}.md", hop + 1),
        );
    }
    assert_eq!(world.listed(), ["1", "2", "3", "4", "CLAUDE"]);
}

#[test]
fn a_file_above_a_repository_is_only_for_the_agents_below_it() {
    let world = World::new();
    let (payroll, _) = known_repository(&world, "clients/payroll");
    let (shop, _) = known_repository(&world, "clients/shop");
    let (other, _) = known_repository(&world, "code/other");
    write(
        &world.home.join("clients/CLAUDE.md"),
        "@style.md @payroll/pay.md",
    );
    write(&world.home.join("clients/style.md"), "text");
    write(&payroll.join("pay.md"), "text");
    world.config("private = ['payroll']");
    for below in [&payroll, &shop] {
        assert_eq!(
            seen_from(&world, below),
            ["clients/CLAUDE.md", "clients/style.md"]
        );
    }
    assert!(seen_from(&world, &other).is_empty());
    world.config("private = ['~/clients']");
    assert_eq!(seen_from(&world, &shop), ["clients/CLAUDE.md"]);
    assert!(seen_from(&world, &other).is_empty());
    for rule in ["exclude = ['payroll', 'shop']", "exclude = ['~/clients']"] {
        world.config(rule);
        assert!(indexed(&world).is_empty(), "{rule}");
    }
}

#[test]
fn a_sub_folder_or_a_nested_repository_keeps_its_own_rules() {
    with_and_without_daemon(|world| {
        let (app, _) = known_repository(world, "app");
        for folder in ["hr/pay", "junk", "ignored/deep"] {
            write(&app.join(folder).join("CLAUDE.md"), "text");
        }
        write(&app.join("ignored/.whydexignore"), "");
        write(&app.join("CLAUDE.md"), "@hr/pay/CLAUDE.md @junk/CLAUDE.md");
        world.git(&app, &["add", "."]);
        let (nested, _) = known_repository(world, "app/vendor/lib");
        write(&nested.join("CLAUDE.md"), "text");
        world.config("private = ['~/app/hr']\nexclude = ['~/app/junk']");
        let [top, pay, lib] =
            ["app", "app/hr/pay", "app/vendor/lib"].map(|it| format!("{it}/CLAUDE.md"));
        assert_eq!(indexed(world), [&*top, &pay, &lib]);
        assert_eq!(seen_from(world, &app), [&*top]);
        assert_eq!(seen_from(world, &app.join("hr/pay")), [&*top, &pay]);
        assert_eq!(seen_from(world, &nested), [&*top, &lib]);
    });
}

#[test]
fn each_client_is_given_what_it_has_not_loaded() {
    let both = json!({ "pluginConfigs": { "agents-md@builtin":
        { "options": { "instructionFiles": "claude-md-and-agents-md" } } } });
    let both = both.to_string();
    let switched_off = r#"{"claudeMdExcludes": ["**/AGENTS.md"]}"#;
    let (claude_md, settings) = ("code/app/CLAUDE.md", ".claude/settings.json");
    let copy = format!("# Claude\n{RULE}");
    for (file, others, expected) in [
        (".claude/rules/kiosks.md", &[][..], [false, true]),
        (".codex/AGENTS.md", &[], [true, false]),
        ("code/CLAUDE.md", &[], [false, true]),
        (claude_md, &[], [false, true]),
        ("code/app/api/CLAUDE.md", &[], [false, true]),
        ("code/app/api/AGENTS.md", &[], [false, true]),
        ("code/app/AGENTS.override.md", &[], [true, false]),
        (
            "code/app/more.md",
            &[(claude_md, "@more.md")],
            [false, true],
        ),
        (
            "code/app/AGENTS.md",
            &[(".claude/CLAUDE.md", "text")],
            [false, false],
        ),
        ("code/app/AGENTS.md", &[(claude_md, "text")], [true, false]),
        (
            "code/app/AGENTS.md",
            &[("code/CLAUDE.md", "text")],
            [true, false],
        ),
        (
            "code/app/AGENTS.md",
            &[(claude_md, "@AGENTS.md")],
            [false, false],
        ),
        ("code/app/AGENTS.md", &[(claude_md, &copy)], [false, false]),
        (
            "code/app/AGENTS.md",
            &[(claude_md, "text"), (settings, &both)],
            [false, false],
        ),
        (
            "code/app/AGENTS.md",
            &[(claude_md, "text"), (settings, switched_off)],
            [false, false],
        ),
        (
            "code/app/AGENTS.md",
            &[("code/app/AGENTS.override.md", "text")],
            [false, false],
        ),
    ] {
        let world = World::new();
        let (app, _) = known_repository(&world, "code/app");
        for (file, text) in others.iter().chain([&(file, RULE)]) {
            write(&world.home.join(file), text);
        }
        world.git(&app, &["add", "."]);
        assert_eq!(is_given(&world, &app), expected, "{file} {others:?}");
    }
}

#[test]
fn codex_is_given_a_promoted_rule_and_its_projects_memory() {
    with_and_without_daemon(|world| {
        let (app, memory) = known_repository(world, "app");
        let index = write(&memory.join("MEMORY.md"), RULE);
        assert_eq!(is_given(world, &app), [false, true]);
        fs::remove_file(index).unwrap();
        let body = format!("{RULE}\n\n**Why:** passengers queue all day.");
        let path = world.put("other", "kiosks", note("kiosks", RULE, "feedback", &body));
        world.run(&["promote", "--yes", arg(&path)]).ok();
        assert_eq!(is_given(world, &app), [false, true]);
        assert_has(&in_codex(world, &app), "passengers queue");
    });
}

#[test]
fn the_event_tells_the_client_before_the_environment_does() {
    let world = World::new().with_env("CLAUDECODE", "1");
    write(&world.claude.join("CLAUDE.md"), RULE);
    assert_eq!(is_given(&world, &world.home), [false, true]);
    let bare = json!({ "cwd": world.home, "prompt": PROMPT });
    assert_eq!(world.hook(&bare), "");
    let world = world
        .with_env("CLAUDECODE", "")
        .with_env("CODEX_THREAD_ID", "1");
    assert_has(&world.hook(&bare), "midnight");
}

#[test]
fn no_client_is_given_another_repositorys_instructions_or_its_worktrees_own() {
    let world = World::new();
    let (app, _) = known_repository(&world, "app");
    let others = "- Use tabs, and keep every line short.\n".repeat(30);
    write(
        &app.join("CLAUDE.md"),
        format!("{others}- {RULE}\n{others}"),
    );
    world.git(&app, &["add", "."]);
    world.git(&app, &["commit", "-m", "Add rules"]);
    world.config("shared = ['app']");
    assert_eq!(
        is_given(&world, &world.git_worktree(&app, "trees/a")),
        [false, true]
    );
    for other in ["other", "app/vendor/lib"] {
        let (other, _) = known_repository(&world, other);
        assert_eq!(is_given(&world, &other), [false, false]);
    }
}

#[test]
#[cfg(unix)]
fn a_note_is_dropped_only_for_a_file_that_claude_code_always_loads() {
    let off = |glob: &str| json!({ "claudeMdExcludes": [glob] }).to_string();
    let (claude_md, settings) = ("app/CLAUDE.md", "app/.claude/settings.json");
    let (of_rule, of_target) = (off("**/rules/kiosks.md"), off("**/shared/*.md"));
    for (file, linked_from, others, is_dropped) in [
        (claude_md, None, &[][..], true),
        ("app/AGENTS.md", None, &[], true),
        ("app/AGENTS.md", Some(claude_md), &[], true),
        ("shared/a.md", Some(".claude/rules/kiosks.md"), &[], true),
        ("app/AGENTS.md", None, &[(claude_md, "text")], false),
        ("app/AGENTS.md", None, &[("CLAUDE.md", "text")], false),
        ("app/AGENTS.md", Some("app/CLAUDE.local.md"), &[], false),
        (
            "app/AGENTS.md",
            None,
            &[(settings, &*off("**/AGENTS.md"))],
            false,
        ),
        ("app/AGENTS.override.md", None, &[], false),
        (".codex/AGENTS.md", None, &[], false),
        ("app/api/CLAUDE.md", None, &[], false),
        (
            ".claude/rules/kiosks.md",
            None,
            &[(settings, &of_rule)],
            false,
        ),
        (
            "shared/a.md",
            Some(".claude/rules/kiosks.md"),
            &[(settings, &of_rule)],
            false,
        ),
        (
            "shared/a.md",
            Some(".claude/rules/kiosks.md"),
            &[(settings, &of_target)],
            false,
        ),
        (
            "app/shared/a.md",
            Some(claude_md),
            &[(settings, &of_target)],
            false,
        ),
        (
            "shared/a.md",
            None,
            &[
                (".claude/CLAUDE.md", "@~/shared/a.md"),
                (settings, &of_target),
            ],
            false,
        ),
    ] {
        let world = World::new();
        let (app, memory) = known_repository(&world, "app");
        write(
            &memory.join("kiosks.md"),
            note("kiosks", RULE, "feedback", RULE),
        );
        for (file, text) in others.iter().chain([&(file, RULE)]) {
            write(&world.home.join(file), text);
        }
        if let Some(name) = linked_from {
            link(world.home.join(file), &world.home.join(name));
        }
        world.git(&app, &["add", "."]);
        let drops = world
            .rows(&["dupes"])
            .iter()
            .any(|it| it["action"] == "drop");
        assert_eq!(drops, is_dropped, "{file} {linked_from:?} {others:?}");
    }
}
