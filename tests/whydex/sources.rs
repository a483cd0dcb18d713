//! Where notes are found, and whose they are.

use std::fs;

use serde_json::json;

use crate::world::*;

#[test]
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
    write(
        &worktree.join(".git"),
        format!("gitdir: {}/.git/worktrees/feature\n", arg(&repository)),
    );
    write(
        &repository.join(".git/worktrees/feature/commondir"),
        "../..\n",
    );
    for (folder, expected) in [
        (repository.join("src/deep"), vec!["own"]),
        (worktree, vec!["own"]),
        (world.home.join("other"), vec![]),
    ] {
        fs::create_dir_all(&folder).unwrap();
        let ran = finish(
            world
                .command(&["list", "--json", "--project", "."])
                .current_dir(folder),
            b"",
        );
        assert_eq!(stems(&ran.rows()), expected);
    }
}

#[test]
fn a_path_learned_from_a_transcript_outlives_it_and_the_cache() {
    let world = World::new();
    let project = world.claude.join("projects/-srv-gone-my-app");
    write(&project.join("memory/a.md"), "text");
    let transcript = write(
        &project.join("1.jsonl"),
        "{\"type\":\"summary\"}\n{\"cwd\":\"/srv/gone/my_app/src\"}\n",
    );
    assert_eq!(world.row(&["list"])["project"], "my_app");
    fs::remove_file(transcript).unwrap();
    fs::remove_dir_all(world.cache()).unwrap();
    assert_eq!(world.row(&["list"])["project_path"], "/srv/gone/my_app");
}

#[test]
fn remembered_paths_of_version_1_still_open() {
    let world = World::new();
    write(
        &world.claude.join("projects/-srv-my-app/memory/a.md"),
        "text",
    );
    write(
        &world.data().join("repositories.json"),
        r#"{"version":1,"repositories":{"-srv-my-app":["/srv/my.app"]}}"#,
    );
    assert_eq!(world.row(&["list"])["project"], "my.app");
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
                (arg(path), *source)
            );
        }
        assert!(
            world.found("word7x").is_empty(),
            "AGENTS.md counts only where there is no CLAUDE.md"
        );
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
