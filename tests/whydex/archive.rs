//! The archive is the only copy of a turn: what it takes in, keeps, erases and exchanges.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::mcp::Session;
use crate::talk::*;
use crate::world::*;

fn status(world: &World) -> serde_json::Value {
    world.row(&["archive", "status"])
}

#[test]
fn nothing_is_read_or_kept_until_it_is_agreed_to() {
    let world = World::sample();
    let plan = world.run(&["archive", "enable", "--dry-run"]).ok().out;
    for part in [
        "no tool output",
        "2 transcripts",
        arg(&world.archive_file()),
    ] {
        assert_has(&plan, part);
    }
    world.run(&["archive", "enable"]).fails_with("--yes");
    assert!(world.turns().is_empty() && !world.archive_file().exists());
    assert!(!world.has_stored("websocket"));
    assert_has(&world.run(&["why", "websockets"]).err, "archive enable");
    assert_has(
        &world.run(&["why", "kafka over rabbitmq"]).out,
        "archive enable",
    );

    assert_eq!(world.enable_archive().turns().len(), 5);
    assert!(!world.has_stored("proxy_read_timeout"));
    assert_lacks(
        &world.run(&["why", "kafka over rabbitmq"]).out,
        "archive enable",
    );
}

#[test]
fn each_query_has_the_turns_written_before_it() {
    with_and_without_daemon(|world| {
        let talk = Talk::in_repository(world, "app");
        assert!(world.enable_archive().turns().is_empty());
        talk.prompt("a", "pick a walrus");
        assert_eq!(world.row(&["show", "a"])["answer"], "");

        let answer = talk.record("assistant", "r", json!("The grey one."));
        let (half, rest) = answer.split_at(40);
        talk.append(half);
        assert!(world.rows(&["search", "grey"]).is_empty());
        talk.append(rest.trim_end());
        assert_eq!(keys(&world.rows(&["search", "grey"])), ["a"]);
        talk.append("\n")
            .turn("b", "and an otter", "The brown one.");
        assert_eq!(world.turns(), ["a", "b"]);
        assert_eq!(world.row(&["show", "b"])["line"], 3);
    });
}

#[test]
fn what_has_been_read_is_not_read_again() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    let padding = talk.record("progress", "", json!("x".repeat(5000)));
    let hidden = talk.record("usex", "hidden", json!("in the middle"));
    talk.append(&padding)
        .append(hidden)
        .append(&padding)
        .turn("a", "one", "1");
    world.enable_archive();
    // Only a reader that goes back over old bytes could see this turn.
    let text = fs::read_to_string(&talk.path).unwrap();
    write(&talk.path, text.replace("usex", "user"));
    talk.turn("b", "two", "2");
    assert_eq!(world.turns(), ["a", "b"]);
}

#[test]
fn a_transcript_that_is_cut_rewritten_forked_or_compressed_loses_and_repeats_nothing() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    talk.turn("a", "one", "1").turn("b", "two", "2");
    let codex = world
        .home
        .join(".codex/sessions/2026/05/04/rollout-1.jsonl");
    let rollout = rollout(&world.home.join("app"), UUID, "from codex", "3");
    write(&codex, &rollout);
    assert_eq!(world.enable_archive().turns(), ["a", "b", UUID]);

    write(&talk.path, "");
    talk.prompt("a", "one");
    assert_eq!(world.row(&["show", "a"])["answer"], "1");
    write(&talk.path, "");
    talk.turn("c", &"longer than all before ".repeat(50), "4");
    Talk::new(&world, &world.home.join("app"), "fork")
        .turn("a", "one", "1")
        .turn("d", "five", "5");
    fs::remove_file(&codex).unwrap();
    let compressed = native(codex.with_extension("jsonl.zst"));
    write(
        &compressed,
        zstd::encode_all(rollout.as_bytes(), 1).unwrap(),
    );
    assert_eq!(world.turns(), ["a", "b", "c", "d", UUID]);
    let shown = world.row(&["show", UUID]);
    assert_eq!(
        (&shown["agent"], &shown["path"]),
        (&json!("codex"), &json!(compressed))
    );
    assert_has(text(&shown["resume"]), "codex resume 0199-codex");
}

#[test]
fn every_root_is_archived_and_another_root_has_its_own_archive() {
    let world = World::new();
    let mut talk = Talk::in_repository(&world, "app");
    talk.turn("a", "one", "1");
    talk.path = world.home.join("work/projects/-app/w.jsonl");
    talk.turn("w", "two", "2");
    talk.path = world.home.join("other/projects/-app/o.jsonl");
    talk.turn("o", "three", "3");
    world.config("[roots]\nwork = '~/work'");
    assert_eq!(world.enable_archive().turns(), ["a", "w"]);
    world
        .run(&["--root", "other", "archive", "enable", "--yes"])
        .ok();
    assert_eq!(keys(&world.rows(&["list", "--root", "other"])), ["o"]);
    assert_eq!(world.turns(), ["a", "w"]);
}

#[test]
fn hooks_and_the_daemon_archive_for_a_user_who_runs_no_command() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    world.enable_archive();
    for event in ["Stop", "SessionEnd", "SessionStart"] {
        talk.turn(event, "go", "done");
        let event = json!({ "hook_event_name": event, "transcript_path": "/missing" });
        assert_eq!(world.hook(&event), "");
        talk.expire();
    }
    assert_eq!(world.turns(), ["SessionEnd", "SessionStart", "Stop"]);

    let world = world.with_env("WHYDEX_FAULT", "no-pause");
    let _daemon = world.daemon();
    talk.turn("d", "a narwhal", "done");
    eventually("the daemon has archived it", || {
        world.has_stored("a narwhal")
    });
}

#[test]
fn disabling_stops_capture_and_keeps_what_is_there() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    world.enable_archive();
    talk.turn("a", "one", "1");
    assert_eq!(world.row(&["archive", "disable"])["enabled"], false);
    talk.turn("b", "two", "2");
    assert_eq!(world.turns(), ["a"]);
    talk.turn("c", "three", "3");
    assert_eq!(world.enable_archive().turns(), ["a"]);
    talk.turn("d", "four", "4");
    fs::remove_dir_all(world.cache()).unwrap();
    assert_eq!(world.turns(), ["a", "d"]);
    assert_eq!(status(&world)["skipped"], 2);
    assert!(!world.has_stored("three"));
    let backup = world.export(&["--private"]);
    fs::remove_file(world.archive_file()).unwrap();
    world.import(&backup).ok();
    assert_eq!(world.enable_archive().turns(), ["a", "d"]);
    world
        .run(&["archive", "enable", "--backfill", "--yes"])
        .ok();
    assert_eq!(world.turns(), ["a", "b", "c", "d"]);
}

#[test]
fn status_counts_transcripts_that_gave_no_turn() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    talk.turn("a", "one", "1");
    let drifted = write(
        &talk.path.with_file_name("new.jsonl"),
        "{\"kind\":\"human\"}\n",
    );
    write(
        &talk.path.with_file_name("agent-1.jsonl"),
        talk.record("user", "sub", json!("task")),
    );
    assert_eq!(world.enable_archive().turns(), ["a"]);
    assert_eq!(status(&world)["unreadable"][0]["path"], json!(drifted));
    assert_has(
        &world.run(&["status"]).out,
        "1 of 2 transcripts gave no turn",
    );
}

#[test]
fn a_kill_or_a_full_disk_at_any_step_loses_and_repeats_no_turn() {
    for fault in ["kill-in-archive", "full-archive", "kill-in-commit"] {
        for step in 0..3 {
            let world = World::new();
            let talk = Talk::in_repository(&world, "app");
            talk.prompt("a", "one");
            world.enable_archive();
            talk.answer("1").turn("b", "two", "2");
            let mut faulty = world.command(&["list"]);
            let ran = finish(faulty.env("WHYDEX_FAULT", format!("{fault}:{step}")), b"");
            if (fault, step) == ("full-archive", 0) {
                assert_has(&ran.ok().err, "new turns are not archived yet");
            }
            assert_eq!(world.turns(), ["a", "b"], "{fault}:{step}");
            assert_eq!(world.row(&["show", "a"])["answer"], "1");
        }
    }
}

#[test]
fn commands_that_run_at_once_archive_each_turn_once() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    world.enable_archive();
    let start = |nth: usize| {
        talk.turn(&format!("t{nth}"), "go", "done");
        let mut command = world.command(&["list", "--json"]);
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let running: Vec<_> = (0..8).map(start).collect();
    for (nth, child) in running.into_iter().enumerate() {
        let output = child.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_has(
            &String::from_utf8_lossy(&output.stdout),
            &format!("\"t{nth}\""),
        );
    }
    assert_eq!(
        world.turns(),
        (0..8).map(|nth| format!("t{nth}")).collect::<Vec<_>>()
    );
}

#[test]
fn a_damaged_archive_is_reported_and_left_as_it_is() {
    let world = World::sample();
    let whole = fs::read(world.enable_archive().archive_file()).unwrap();
    let mut flipped = whole.clone();
    flipped[memchr::memmem::find(&whole, b"upgraded connection").unwrap()] ^= 1;
    for damaged in [
        &whole[..whole.len() / 3],
        b"",
        b"no database, and no short one",
        &flipped,
    ] {
        write(&world.archive_file(), damaged);
        let ran = world.run(&["search", "kafka websockets"]).ok();
        assert_has(&ran.out, "queue-choice");
        assert_has(&ran.err, "is damaged");
        world.run(&["archive", "status"]).fails_with("is damaged");
        world
            .run(&["archive", "enable", "--yes"])
            .fails_with("is damaged");
        assert_eq!(fs::read(world.archive_file()).unwrap(), damaged);
    }
    let saved = world.run(&["archive", "export"]);
    assert_eq!(
        (saved.code, saved.out.matches("\"parts\":").count()),
        (2, 4)
    );
}

#[test]
fn an_older_backup_is_caught_up_with() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    talk.turn("a", "one", "1");
    let backup = fs::read(world.enable_archive().archive_file()).unwrap();
    talk.turn("b", "two", "2");
    assert_eq!(world.turns(), ["a", "b"]);
    write(&world.archive_file(), backup);
    assert_eq!(world.turns(), ["a", "b"]);
}

#[test]
fn the_first_version_opens_whole_and_a_later_one_is_left_alone() {
    let fixture =
        |name: &str| fs::read(Path::new(PACKAGE).join("tests/fixtures").join(name)).unwrap();
    let lines = String::from_utf8(fixture("archive-v1.jsonl")).unwrap();
    let (world, other) = (World::new(), World::new());
    let mut bytes = fixture("archive-v1.db");
    write(&world.archive_file(), &bytes);
    let upgraded = (lines.replace("{\"version\":1,", "{\"version\":2,"))
        .replace(",\"workplace\":", ",\"reader\":0,\"workplace\":")
        + &format!("{{\"version\":2,\"end\":{}}}\n", lines.lines().count());
    assert_eq!(world.export(&[]), upgraded);
    other.import(&lines).ok();
    assert_eq!(other.export(&[]), upgraded);
    assert_has(
        &world.run(&["why", "did we reject websockets"]).out,
        "60 seconds",
    );

    // This is the last byte of SQLite's `user_version`.
    bytes[63] = 3;
    write(&world.archive_file(), &bytes);
    world
        .run(&["archive", "enable", "--yes"])
        .fails_with("newer whydex");
    assert_eq!(fs::read(world.archive_file()).unwrap(), bytes);
}

#[test]
fn secrets_are_masked_before_anything_is_stored() {
    let (world, token) = (World::new(), made_up_token());
    let talk = Talk::in_repository(&world, "app");
    talk.turn("a", &format!("use {token}"), &format!("I used {token}."));
    assert_has(
        text(&world.enable_archive().row(&["show", "a"])["answer"]),
        "I used ",
    );
    assert!(!world.has_stored(&token[4..]) && !world.has_stored(&token[4..].to_lowercase()));
}

#[test]
fn a_secret_is_masked_in_an_answer_that_is_read_later_than_its_prompt() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    talk.prompt("told", "the password is Marz1pan77");
    world.enable_archive();
    talk.answer("`Marz1pan77` works. What is the password of the replica?");
    world.turns();
    talk.prompt("asked", "Tiger222y");
    world.turns();
    talk.answer("Connected, `Tiger222y` works.");
    let shown = world.row(&["show", "asked"]);
    assert_eq!(shown["answer"], "Connected, `xxxxxxxxx` works.");
    for secret in ["Marz1pan77", "Tiger222y"] {
        assert!(!world.has_stored(secret) && !world.has_stored(&secret.to_lowercase()));
    }
}

#[test]
fn an_unknown_agent_or_kind_of_part_is_kept_and_shown() {
    let (source, world) = (World::new(), World::new());
    Talk::in_repository(&source, "app").turn("a", "pick one", "The walrus.");
    let lines = (source.enable_archive().export(&[]))
        .replace("\"claude-code\"", "\"gemini\"")
        .replace("\"answer\"", "\"narration\"");
    world.import(&lines).ok();
    assert_eq!(world.export(&[]), lines);
    assert_eq!(keys(&world.rows(&["search", "walrus"])), ["a"]);
    let shown = world.row(&["show", "a"]);
    assert_has(text(&shown["text"]), "# Narration\n\nThe walrus.");
    assert!(shown["agent"] == "gemini" && shown["resume"].is_null());
    assert!(status(&world)["problem"].is_null());
}

#[test]
fn an_excluded_project_is_not_archived_until_the_exclusion_ends() {
    let world = World::new();
    Talk::in_repository(&world, "payroll").turn("a", "the walrus salary", "It is high.");
    Talk::in_repository(&world, "marked").turn("b", "the walrus bonus", "It is low.");
    write(&world.home.join("marked/.whydexignore"), "");
    world.config("exclude = ['payroll']");
    assert!(world.enable_archive().turns().is_empty() && !world.has_stored("walrus"));
    world.config("");
    assert_eq!(world.turns(), ["a"]);
}

#[test]
fn a_project_that_is_excluded_later_is_hidden_even_with_its_folders_gone() {
    with_and_without_daemon(|world| {
        let talk = Talk::in_repository(world, "payroll");
        talk.turn("a", "the walrus salary", "It is high.");
        assert_eq!(world.enable_archive().turns(), ["a"]);
        fs::remove_dir_all(world.home.join("payroll")).unwrap();
        fs::remove_dir_all(talk.path.parent().unwrap()).unwrap();
        world.config("exclude = ['payroll']");
        for command in [
            &["list"][..],
            &["search", "walrus"],
            &["why", "walrus salary"],
            &["show", "a"],
        ] {
            assert!(world.rows(command).is_empty(), "{command:?}");
        }
        assert_eq!(
            (world.export(&[]), &status(world)["hidden"]),
            ("{\"version\":2,\"end\":0}\n".into(), &json!(1))
        );
        world
            .run(&["archive", "forget", "--project", "payroll", "--yes"])
            .ok();
        assert!(!world.has_stored("walrus"));
    });
}

#[test]
fn a_worktrees_turns_belong_to_its_repository_when_it_is_gone() {
    let world = World::new();
    let (repository, worktree) = (world.repository("shop").0, world.home.join("elsewhere"));
    let git_dir = repository.join(".git/worktrees/fix");
    write(&git_dir.join("gitdir"), arg(&worktree.join(".git")));
    write(&git_dir.join("commondir"), "../..");
    write(&worktree.join(".git"), format!("gitdir: {}", arg(&git_dir)));
    Talk::new(&world, &worktree, "one").turn("a", "one", "1");
    Talk::new(&world, &repository.join(".claude/worktrees/gone"), "two").turn("b", "two", "2");
    world.enable_archive();
    [worktree, git_dir]
        .iter()
        .for_each(|folder| fs::remove_dir_all(folder).unwrap());
    assert_eq!(
        sorted(keys(&world.rows(&["list", "--project", "shop"]))),
        ["a", "b"]
    );
    assert_eq!(world.row(&["projects"])["turns"], 2);
    world.config("exclude = ['shop']");
    assert!(world.turns().is_empty());
}

#[test]
fn a_forgotten_turn_leaves_no_trace_and_never_comes_back() {
    with_and_without_daemon(|world| {
        let talk = Talk::in_repository(world, "app");
        talk.turn("a", "where is it", "Under the zqxwalrus.")
            .turn("b", "ok", "Fine.");
        talk.turn("c", "and the zqxwalrus key", "Lost.");
        let before = world.enable_archive().export(&[]);
        let id = world.row(&["show", "a"])["id"].clone();
        world
            .run(&["archive", "forget", "--yes"])
            .fails_with("give ids or a filter");
        world
            .run(&["archive", "forget", "--project", "ap", "--yes"])
            .fails_with("no project");
        world
            .run(&["archive", "forget", text(&id), "c", "--dry-run"])
            .ok();
        assert_eq!(world.turns(), ["a", "b", "c"]);

        world
            .run(&["archive", "forget", text(&id), "c", "--yes"])
            .ok();
        assert!(!world.has_stored("zqxwalrus"));
        talk.answer("The zqxwalrus again.");
        world.import(&before).ok();
        world.run(&["index", "--rebuild"]).ok();
        assert_eq!(world.turns(), ["b"]);
        assert!(!world.has_stored("zqxwalrus"));
    });
}

#[test]
fn a_turn_is_erased_from_an_index_that_an_idle_server_has_mapped() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    world.enable_archive();
    let mut session = Session::start(world.command(&["mcp"]), false);
    let mut search = |word: &str| session.call("search", json!({ "query": word }));
    talk.turn("kept", "an otter", "It is brown.");
    for key in ["a", "b"] {
        talk.turn(key, "zqxwalrus", "It is grey.");
        assert_has(&search("zqxwalrus"), "grey");
        world.run(&["archive", "forget", key, "--yes"]).ok();
        assert!(!world.has_stored("zqxwalrus"));
        assert_lacks(&search("grey"), "zqxwalrus");
        assert_has(&search("otter"), "brown");
    }
}

#[test]
fn erasing_that_is_cut_short_is_finished_by_the_next_command() {
    let world = World::new();
    Talk::in_repository(&world, "app")
        .turn("a", "the zqxwalrus", "1")
        .turn("b", "two", "2");
    let mut forget = world
        .enable_archive()
        .command(&["archive", "forget", "a", "--yes"]);
    assert_ne!(
        finish(forget.env("WHYDEX_FAULT", "kill-in-archive:1"), b"").code,
        0
    );
    assert_eq!(world.turns(), ["b"]);
    assert!(!world.has_stored("zqxwalrus"));
}

#[test]
fn archives_merge_the_same_in_any_order_and_any_number_of_times() {
    let (laptop, desk) = (World::new(), World::new());
    Talk::in_repository(&laptop, "app")
        .turn("a", "one", "1")
        .turn("gone", "x", "y")
        .prompt("b", "two");
    Talk::in_repository(&desk, "app")
        .turn("b", "two", "2")
        .turn("gone", "x", "y");
    laptop
        .enable_archive()
        .run(&["archive", "forget", "gone", "--yes"])
        .ok();
    let exports = [laptop.export(&[]), desk.enable_archive().export(&[])];
    let merged = |order: &[usize]| {
        let world = World::new();
        order
            .iter()
            .for_each(|&nth| drop(world.import(&exports[nth]).ok()));
        assert_eq!(world.turns(), ["a", "b"]);
        assert_eq!(world.row(&["show", "b"])["answer"], "2");
        world.export(&[])
    };
    assert_eq!(merged(&[0, 1]), merged(&[1, 0, 1, 0]));

    let file = write(&desk.home.join("laptop.jsonl"), &exports[0]);
    desk.run(&["archive", "import", arg(&file)])
        .fails_with("would erase 1 turn");
    assert_eq!(desk.turns(), ["b", "gone"]);
}

#[test]
fn what_travels_or_is_erased_is_named_beforehand() {
    let world = World::new();
    for (folder, key) in [("work/app", "a"), ("play/app", "b")] {
        Talk::new(&world, &world.repository(folder).0, key).turn(key, "Hello", "Hi");
    }
    world.config("private = [\"~/work/app\"]");
    world.enable_archive();
    let plan = world.run(&["archive", "forget", "--project", "app", "--dry-run"]);
    assert_eq!(plan.out.matches("1 turn of app, in ").count(), 2);
    let exported = world.run(&["archive", "export"]).ok();
    assert_has(&exported.err, "1 turn of private projects");
    let imported = World::new().import(&exported.out).ok();
    assert_has(&imported.err, "whydex archive enable");
}

#[test]
fn an_export_is_read_as_people_save_it_or_refused_whole() {
    let (source, world) = (World::sample(), World::new());
    let lines = source.enable_archive().export(&[]);
    world
        .import(&format!("{lines}{{\"version\":1,\"turn\":"))
        .fails_with(&format!("line {}", lines.lines().count() + 1));
    world
        .import(&lines.replace("\"version\":2", "\"version\":3"))
        .fails_with("newer whydex");
    assert!(!world.archive_file().exists());
    world
        .import(&format!("\u{feff}\r\n{}", lines.replace('\n', "\r\n")))
        .ok();
    assert_eq!(world.export(&[]), lines);
    assert_eq!(status(&world)["enabled"], false);
}

#[test]
fn an_empty_input_is_called_so_and_ones_own_export_updates_nothing() {
    let world = World::new();
    assert_has(&world.import("\n").ok().err, "the input is empty");
    assert!(!world.archive_file().exists());
    Talk::in_repository(&world, "app").turn("a", "one", "1");
    world.config("private = ['app']");
    let backup = world.enable_archive().export(&["--private"]);
    assert_has(&world.import(&backup).ok().out, "1 turn, 1 already here");
}

#[test]
fn a_secret_is_masked_in_the_paths_that_a_turn_and_its_subagents_wrote() {
    let (world, token, password) = (World::new(), made_up_token(), "Xk29fjq0Zp81Lm");
    let [talk, mut subagent] = ["app"; 2].map(|it| Talk::in_repository(&world, it));
    subagent.path = talk.path.with_extension("").join("subagents/agent-1.jsonl");
    talk.prompt("a", &format!("use DB_PASSWORD={password}"));
    let names = [
        format!("{password}.txt"),
        token.clone(),
        format!("{password}.md"),
    ];
    for (writer, name) in [&talk, &talk, &subagent].into_iter().zip(names) {
        let input = json!({ "file_path": world.home.join("app").join(name), "content": "" });
        let result = json!([{ "type": "tool_result", "tool_use_id": "1", "content": "ok" }]);
        writer.append(writer.call("Write", &input) + &writer.record("user", "result", result));
    }
    let shown = world.enable_archive().row(&["show", "a"]);
    assert_eq!(shown["files"].as_array().unwrap().len(), 3);
    let other = World::new();
    let edited = (world.export(&[])).replace(&"x".repeat(password.len()), password);
    other.import(&edited).ok();
    assert!(!world.has_stored(password) && !world.has_stored(&token[4..]));
    assert!(!other.has_stored(password));
}

#[test]
fn a_session_is_forgotten_by_its_short_id_and_no_cursor_names_it() {
    let world = World::new();
    let app = world.repository("app").0;
    let talk = Talk::new(&world, &app, "zqxsession");
    talk.turn("a", "one", "1").turn("b", "two", "2");
    let id = world.enable_archive().row(&["log"])["id"].clone();
    Talk::new(&world, &app, "zqxsecond").turn("c", "three", "3");
    world
        .run(&["archive", "forget", "zqxse", "--yes"])
        .fails_with("more than one session");
    world.run(&["archive", "forget", text(&id), "--yes"]).ok();
    assert_eq!(world.turns(), ["c"]);
    assert!(!world.has_stored("zqxsession"));
    talk.turn("d", "four", "4");
    assert_eq!(world.turns(), ["c", "d"]);
}
