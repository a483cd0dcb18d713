//! Where notes are found, and whose they are.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::world::*;

/// Writes what `git worktree add` does.
pub fn add_worktree(git_dir: &Path, worktree: &Path) {
    let own = git_dir
        .join("worktrees")
        .join(worktree.file_name().unwrap());
    write(&worktree.join(".git"), format!("gitdir: {}\n", arg(&own)));
    write(&own.join("gitdir"), format!("{}/.git\n", arg(worktree)));
    write(&own.join("commondir"), "../..\n");
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(PACKAGE).join("tests/fixtures").join(name)).unwrap()
}

fn listed_from(world: &World, folder: &Path) -> Vec<String> {
    let mut command = world.command(&["list", "--json", "--project", "."]);
    sorted(stems(&finish(command.current_dir(folder), b"").rows()))
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn symlinked_folders_are_indexed_once_and_bad_links_cost_a_warning() {
    let world = World::new();
    write(&world.home.join("synced/a.md"), "text");
    link(world.home.join("synced"), &world.memory("one"));
    link(world.home.join("synced"), &world.memory("two"));
    link("/nowhere", &world.memory("dangling"));
    link(".", &world.home.join("synced/loop"));
    let ran = world.run(&["list", "--json"]);
    assert_eq!(stems(&ran.rows()), ["a"]);
    assert_has(&ran.err, "broken symlink");
    assert_has(&ran.err, "symlink loop");
    assert_eq!(world.run(&["dupes"]).code, 1);
}

#[test]
fn a_drive_letter_in_either_case_is_one_project() {
    let world = World::new();
    write(&world.claude.join("projects/C--p-x/memory/a.md"), "text");
    write(&world.claude.join("projects/c--p-x/memory/b.md"), "text");
    let projects = world.rows(&["projects"]);
    assert_eq!((projects.len(), &projects[0]["notes"]), (1, &json!(2)));
}

#[test]
fn a_dot_means_the_main_checkout_and_never_the_home_folder() {
    let world = World::new();
    let (repository, memory) = world.repository("code/my_app");
    write(&memory.join("own.md"), "text");
    write(&world.register(&world.home).join("home.md"), "text");
    let worktree = world.home.join("trees/feature");
    add_worktree(&repository.join(".git"), &worktree);
    for (folder, expected) in [
        (repository.join("src/deep"), vec!["own"]),
        (worktree, vec!["own"]),
        (world.home.join("other"), vec![]),
    ] {
        fs::create_dir_all(&folder).unwrap();
        assert_eq!(listed_from(&world, &folder), expected);
    }
}

#[test]
fn a_path_learned_from_a_transcript_outlives_it_and_the_cache() {
    let world = World::new();
    let gone = world.home.join("gone").join("my_app");
    let project = world.claude.join("projects").join(slug(&gone));
    write(&project.join("memory/a.md"), "text");
    let record = json!({ "cwd": gone.join("src") });
    let transcript = write(
        &project.join("1.jsonl"),
        format!("{{\"type\":\"summary\"}}\n{record}\n"),
    );
    assert_eq!(world.row(&["list"])["project"], "my_app");
    fs::remove_file(transcript).unwrap();
    fs::remove_dir_all(world.cache()).unwrap();
    assert_eq!(world.row(&["list"])["project_path"], arg(&gone));
}

#[test]
fn remembered_paths_of_version_1_still_open_and_are_added_to() {
    let world = World::new();
    for slug in ["-srv-my-app", "-srv-a-b", "C--Code-tool"] {
        write(
            &world.claude.join("projects").join(slug).join("memory/a.md"),
            "text",
        );
    }
    write(&world.repository("code/new").1.join("a.md"), "text");
    let file = write(
        &world.data().join("repositories.json"),
        fixture("repositories-v1.json"),
    );
    for _ in 0..2 {
        let projects = world.rows(&["projects"]);
        let found: Vec<_> = projects
            .iter()
            .map(|row| [&row["project"], &row["resolution"]])
            .collect();
        let expected = [
            ["my.app", "missing"],
            ["new", "resolved"],
            ["srv-a-b", "ambiguous"],
            ["tool", "missing"],
        ];
        assert_eq!(json!(found), json!(expected));
    }
    let saved = fs::read_to_string(file).unwrap();
    assert_has(&saved, "\"version\": 1");
    assert_has(&saved.replace(r"\\", "/"), "code/new");
}

#[test]
fn every_setting_of_the_first_release_still_works() {
    let world = World::new();
    world.config(fixture("config-0.1.0.toml"));
    for name in ["code/scratch-1", "clients/acme", "code/payroll"] {
        write(&world.repository(name).1.join("own.md"), "text");
    }
    let (team, _) = world.repository("code/team-web");
    write(
        &team.join(".claude/settings.json"),
        r#"{"autoMemoryDirectory": "~/notes/claude"}"#,
    );
    write(&world.home.join("notes/claude/allowed.md"), "text");
    for root in [".claude-work", "sync/laptop/.claude"] {
        write(
            &world.home.join(root).join("projects/-p/memory/far.md"),
            "text",
        );
    }
    assert_eq!(world.listed(), ["allowed", "far", "far", "own"]);
    let mut private = world.rows(&["projects"]);
    private.retain(|row| row["private"] == true);
    assert_eq!(
        (private.len(), &private[0]["project"]),
        (1, &json!("payroll"))
    );
}

#[test]
fn a_root_may_be_any_of_three_folders() {
    let world = World::new();
    world.put("default", "hidden", "text");
    let other = world.home.join("other");
    write(&other.join("projects/-p/memory/a.md"), "text");
    for root in ["other", "other/projects", "other/projects/-p/memory"] {
        assert_eq!(
            stems(&world.rows(&["list", "--root", root])),
            ["a"],
            "{root}"
        );
    }
    world.config("\u{feff}[roots]\r\nlaptop = \"~/other\"\r\n");
    assert_eq!(world.listed(), ["a", "hidden"]);
    assert_eq!(world.row(&["list", "--project", "laptop:-p"])["name"], "a");
}

#[test]
fn projects_are_excluded_by_glob_or_marker() {
    let world = World::new();
    let (repository, memory) = world.repository("code/marked");
    write(&memory.join("a.md"), "text");
    write(&repository.join(".whydexignore"), "");
    world.put("client-x", "b", "text");
    world.put("folder", "c", "text");
    write(&world.memory("folder").join(".whydexignore"), "");
    write(&world.repository("work/deep/repo").1.join("d.md"), "text");
    world.put("kept", "e", "text");
    world.config("exclude = [\"client-*\", \"~/work\"]");
    assert_eq!(world.listed(), ["e"]);
    assert_eq!(world.row(&["status"])["excluded_projects"], 4);
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn a_pattern_may_go_through_a_symlink_or_give_part_of_a_path() {
    let world = World::new();
    write(&world.repository("disk/real/acme").1.join("a.md"), "text");
    link(world.home.join("disk/real"), &world.home.join("clients"));
    assert_eq!(
        stems(&world.rows(&["list", "--project", "~/clients/acme"])),
        ["a"]
    );
    for pattern in ["~/clients", "~/clients/a*", "real/*"] {
        world.config(format!("exclude = [\"{pattern}\"]"));
        let ran = world.run(&["list"]);
        assert_eq!(ran.code, 1, "{pattern}");
        assert_has(&ran.err, "excludes 1 project");
    }
}

#[test]
fn a_mistake_in_the_config_is_an_error_that_names_it() {
    let world = World::new();
    world.config("exlude = [\"x\"]");
    world.run(&["list"]).fails_with("exlude");
}

#[test]
fn with_no_memory_it_says_where_it_looked() {
    let world = World::new();
    let ran = world.run(&["search", "anything"]);
    assert_eq!((ran.code, &*ran.out), (1, ""));
    assert_has(&ran.err, arg(&world.claude));
    assert_has(&ran.err, "--root");
}

#[test]
fn every_source_is_found_and_labelled() {
    with_and_without_daemon(|world| {
        let (repository, _) = world.repository("code/app");
        world.rows(&["list"]);
        write(
            &world.claude.join("settings.json"),
            r#"{"autoMemoryDirectory": "~/notes"}"#,
        );
        write(
            &repository.join(".claude/settings.local.json"),
            json!({"autoMemoryDirectory": repository.join("notes")}).to_string(),
        );
        let files = [
            (world.home.join("notes/a.md"), "memory"),
            (repository.join("notes/a.md"), "memory"),
            (world.claude.join("agent-memory/one/a.md"), "agent"),
            (repository.join(".claude/agent-memory/two/a.md"), "agent"),
            (
                repository.join(".claude/agent-memory-local/three/a.md"),
                "agent",
            ),
            (world.claude.join("CLAUDE.md"), "instructions"),
            (world.claude.join("rules/deep/a.md"), "instructions"),
            (repository.join("AGENTS.md"), "instructions"),
            (repository.join("CLAUDE.md"), "instructions"),
            (repository.join(".claude/CLAUDE.md"), "instructions"),
            (repository.join("CLAUDE.local.md"), "instructions"),
            (repository.join(".claude/rules/a.md"), "instructions"),
        ];
        for (nth, (path, source)) in files.iter().enumerate() {
            write(path, format!("word{nth}x"));
            let hit = world.row(&["search", &format!("word{nth}x")]);
            assert_eq!(
                (text(&hit["path"]), text(&hit["source"])),
                (arg(&native(path)), *source)
            );
        }
    });
}

#[test]
fn a_long_instruction_file_answers_with_its_section() {
    let world = World::new();
    write(
        &world.claude.join("CLAUDE.md"),
        format!(
            "# Style\n{}\n## Releases\n\nTag on Tuesdays.\n",
            "- a rule\n".repeat(300)
        ),
    );
    let hit = world.row(&["search", "tuesday"]);
    assert_eq!(
        (&hit["name"], &hit["line"]),
        (&json!("Releases"), &json!(305))
    );
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn a_repository_cannot_point_outside_itself_unless_the_config_allows_it() {
    let world = World::new();
    let (repository, _) = world.repository("code/cloned");
    write(&world.home.join("diary/a.md"), "confidential");
    write(
        &repository.join(".claude/settings.json"),
        r#"{"autoMemoryDirectory": "~/diary"}"#,
    );
    link(world.home.join("diary/a.md"), &repository.join("CLAUDE.md"));
    link(
        world.home.join("diary"),
        &repository.join(".claude/rules/out"),
    );
    let ran = world.run(&["search", "confidential"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.err, "allow_folders");
    world.config("allow_folders = [\"~/diary\"]");
    assert!(!world.found("confidential").is_empty());
}

#[test]
fn projects_shows_types_load_and_whether_memory_is_on() {
    let world = World::new();
    let (repository, memory) = world.repository("code/app");
    write(
        &memory.join("a.md"),
        note("a", "d", "feedback", "text").replace("type", "modified: 2026-02-01\ntype"),
    );
    write(&memory.join("MEMORY.md"), "- [a](a.md)\n".repeat(50));
    write(
        &repository.join(".claude/settings.json"),
        r#"{"autoMemoryEnabled": false}"#,
    );
    let project = world.row(&["projects"]);
    assert_eq!(
        json!(
            [
                "project_path",
                "types",
                "modified",
                "load_share",
                "memory_enabled"
            ]
            .map(|field| &project[field])
        ),
        json!([repository, {"feedback": 1}, "2026-02-01T00:00:00Z", 0.25, false])
    );
}

#[test]
fn imports_are_followed_within_the_folders_allowed() {
    with_and_without_daemon(|world| {
        let (repository, _) = world.repository("code/app");
        write(
            &repository.join("AGENTS.md"),
            "See @docs/style.md, not `@docs/quoted.md`.",
        );
        write(
            &repository.join("docs/style.md"),
            "@../AGENTS.md @~/diary/outside.md",
        );
        for file in [
            "docs/quoted.md",
            "docs/ruled.md",
            "../../diary/outside.md",
            "../../mine.md",
        ] {
            write(&repository.join(file), "text");
        }
        write(&repository.join("CLAUDE.md"), "nothing yet");
        assert_eq!(world.listed(), ["AGENTS", "CLAUDE"]);
        write(&repository.join("CLAUDE.md"), "\u{feff}@AGENTS.md\r\n");
        assert_eq!(world.listed(), ["AGENTS", "CLAUDE", "style"]);
        assert_has(&world.run(&["list"]).err, "allow_folders");
        write(
            &repository.join(".claude/rules/deep/rule.md"),
            "@../../../docs/ruled.md",
        );
        write(
            &world.claude.join("CLAUDE.md"),
            "@~/mine.md @rules/twice.md @missing.md",
        );
        write(&world.claude.join("rules/twice.md"), "text");
        let all = [
            "AGENTS", "CLAUDE", "CLAUDE", "mine", "rule", "ruled", "style", "twice",
        ];
        assert_eq!(world.listed(), all);
    });
}

#[test]
fn files_that_claude_md_excludes_switches_off_are_not_indexed() {
    with_and_without_daemon(|world| {
        let (repository, _) = world.repository("code/app");
        write(&repository.join("CLAUDE.md"), "@imported.md");
        for file in [
            "imported.md",
            ".claude/rules/kept.md",
            ".claude/rules/old/off.md",
        ] {
            write(&repository.join(file), "text");
        }
        assert_eq!(world.listed(), ["CLAUDE", "imported", "kept", "off"]);
        write(
            &repository.join(".claude/settings.local.json"),
            r#"{"claudeMdExcludes": ["**/rules/old/**"]}"#,
        );
        assert_eq!(world.listed(), ["CLAUDE", "imported", "kept"]);
        write(
            &world.claude.join("settings.json"),
            r#"{"claudeMdExcludes": ["**/app/CLAUDE.md"]}"#,
        );
        assert_eq!(world.listed(), ["kept"]);
    });
}

#[test]
fn subagent_memory_in_a_worktree_is_found_but_not_what_git_copied_there() {
    with_and_without_daemon(|world| {
        let (repository, _) = world.repository("code/app");
        let committed = ".claude/agent-memory/reviewer/committed.md";
        write(&repository.join(committed), "text");
        assert_eq!(world.listed(), ["committed"]);
        for worktree in [
            repository.join(".claude/worktrees/a"),
            world.home.join("trees/b"),
        ] {
            add_worktree(&repository.join(".git"), &worktree);
            write(&worktree.join(committed), "text");
            write(
                &worktree.join(".claude/agent-memory/reviewer/new.md"),
                "text",
            );
        }
        assert_eq!(world.listed(), ["committed", "new", "new"]);
        assert_eq!(world.rows(&["projects"]).len(), 1);
        write(&repository.join(committed), "edited");
        assert_eq!(world.listed().len(), 5);
    });
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn another_machines_slug_may_be_a_symlink_in_either_direction() {
    for is_live_the_link in [false, true] {
        let world = World::new();
        let (repository, memory) = world.repository("code/app");
        let other = world.register(Path::new("/Aaa/gone/app"));
        let mut folders = [memory.parent().unwrap(), other.parent().unwrap()];
        if is_live_the_link {
            folders.reverse();
        }
        write(&folders[0].join("memory/a.md"), "text");
        link(folders[0], folders[1]);
        let projects = world.rows(&["projects"]);
        assert_eq!(
            (projects.len(), &projects[0]["project_path"]),
            (1, &json!(repository))
        );
        assert_lacks(&world.run(&["audit"]).out, "orphaned");
    }
}

#[test]
#[cfg_attr(wine, ignore = "Wine resolves no path of over 260 characters")]
fn paths_that_share_200_characters_are_told_apart_by_their_hash() {
    let world = World::new();
    // On Windows a working folder's path holds 258 characters.
    let above = world.home.join("x".repeat(200 - arg(&world.home).len()));
    for name in ["one", "two"] {
        let folder = above.join(name);
        fs::create_dir_all(folder.join(".git")).unwrap();
        let bytes = arg(&folder).bytes();
        let hash = bytes.fold(0_i32, |hash, byte| {
            hash.wrapping_mul(31).wrapping_add(byte.into())
        });
        let (mut rest, mut digits) = (hash.unsigned_abs(), String::new());
        while rest > 0 {
            digits.insert(0, char::from_digit(rest % 36, 36).unwrap());
            rest /= 36;
        }
        let project = format!("projects/{}-{digits}", &slug(&folder)[..200]);
        write(
            &world.claude.join(project).join(format!("memory/{name}.md")),
            "text",
        );
    }
    // The first round finds them on disk, and the second by what was remembered.
    for name in ["one", "two"] {
        assert_eq!(listed_from(&world, &above.join(name)), [name]);
    }
    assert_eq!(world.rows(&["projects"]).len(), 2);
    assert_lacks(&world.run(&["audit"]).out, "slug-collision");
}

#[test]
#[cfg_attr(wine, ignore = "Wine has no git")]
fn real_git_worktrees_of_a_bare_repository_share_the_project_named_after_its_folder() {
    let world = World::new();
    let git = |arguments: &str| {
        let arguments: Vec<&str> = arguments.split(' ').collect();
        finish(&mut world.program("git", &arguments), b"").ok();
    };
    git("init -q seed");
    git("-C seed -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first");
    git("clone -q --bare seed proj/.bare");
    write(&world.home.join("proj/.git"), "gitdir: ./.bare\n");
    git("-C proj worktree add -q -b work main");
    let proj = world.home.join("proj");
    write(&world.register(&proj.join(".bare")).join("a.md"), "text");
    write(&proj.join("main/CLAUDE.md"), "text");
    assert_eq!(world.row(&["projects"])["project"], "proj");
    assert_eq!(listed_from(&world, &proj.join("main")), ["CLAUDE", "a"]);
}

#[test]
fn plain_folders_use_the_memory_of_a_home_folder_in_git() {
    let world = World::new();
    fs::create_dir(world.home.join(".git")).unwrap();
    write(&world.register(&world.home).join("home.md"), "text");
    let (repository, memory) = world.repository("code/app");
    write(&memory.join("own.md"), "text");
    assert_eq!(listed_from(&world, &world.home.join("code")), ["home"]);
    assert_eq!(listed_from(&world, &repository), ["own"]);
}

#[test]
fn the_settings_of_the_sub_folder_that_was_launched_in_count() {
    with_and_without_daemon(|world| {
        let (repository, memory) = world.repository("code/app");
        write(&memory.join("own.md"), "text");
        let api = repository.join("services/api");
        world.register(&api);
        write(&repository.join("notes/api.md"), "text");
        assert_eq!(world.listed(), ["own"]);
        let setting = json!({ "autoMemoryDirectory": repository.join("notes") });
        write(&api.join(".claude/settings.json"), setting.to_string());
        assert_eq!(listed_from(world, &api), ["api", "own"]);
        assert_lacks(&world.run(&["audit"]).out, "not-loaded");
    });
}
