//! What is particular to the agents that keep their sessions in SQLite: opencode, OpenClaw and Cursor.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::recorded::{ferry, recording};
use crate::world::*;

const OPENCLAW: &str = "agents/main/agent/openclaw-agent.sqlite";
const CURSOR: &str = "globalStorage/state.vscdb";
/// Some time after the recorded turns.
const LATER: i64 = 1_777_900_000_000;

/// Makes it anew, and leaves it as a program does that has ended.
pub fn put_database(path: &Path, sql: &str) {
    write(path, "");
    open(path).execute_batch(sql).unwrap();
}

fn open(path: &Path) -> Connection {
    let database = Connection::open(path).unwrap();
    let sql = "PRAGMA journal_mode = wal; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF";
    database.execute_batch(sql).unwrap();
    database
}

/// The exported turns, oldest first.
fn turns(world: &World) -> Vec<Value> {
    let mut turns = world.run(&["archive", "export"]).ok().rows();
    turns.retain(|it| it["parts"].is_array());
    turns.sort_by_key(|it| text(&it["time"]).parse::<jiff::Timestamp>().unwrap());
    turns
}

fn parts(turn: &Value) -> Vec<String> {
    let parts = turn["parts"].as_array().unwrap().iter();
    (parts.map(|it| format!("{}: {}", text(&it["kind"]), text(&it["text"])))).collect()
}

/// The first session of opencode 2, while the program has the database open.
struct Opencode(Connection);

impl Opencode {
    fn start(world: &World) -> Self {
        let recording = recording("opencode-2");
        recording.put(world, str::to_owned);
        Self(open(&recording.path(world, "opencode.db")))
    }

    fn set(&self, seq: i64, kind: &str, data: &Value) {
        let sql = "REPLACE INTO session_message SELECT 'msg_' || ?1, id, ?2, ?1, ?3, ?3, ?4
                   FROM session_v2 WHERE title = 'Ferry timetables'";
        (self
            .0
            .execute(sql, (seq, kind, LATER + seq, data.to_string())))
        .unwrap();
    }

    fn answer(&self, seq: i64, content: &Value) {
        let message = json!({ "time": { "completed": LATER + seq }, "content": content });
        self.set(seq, "assistant", &message);
    }

    fn turn(&self, seq: i64, prompt: &str, answer: &str) {
        self.set(seq, "user", &json!({ "text": prompt }));
        self.answer(seq + 1, &json!([{ "type": "text", "text": answer }]));
    }
}

#[test]
fn a_database_is_followed_while_it_is_written() {
    with_and_without_daemon(|world| {
        world.git_init("code/ferry", None);
        let opencode = Opencode::start(world);
        assert_eq!(world.enable_archive().turns().len(), 3);

        opencode.turn(100, "name the tug", "The tug is");
        opencode.0.execute_batch("BEGIN IMMEDIATE").unwrap();
        opencode.turn(100, "name the tug", "The tug is Petrel.");
        assert_eq!(parts(&turns(world)[3])[1], "answer: The tug is");
        opencode.0.execute_batch("COMMIT").unwrap();
        assert_has(&world.run(&["search", "petrel"]).out, "Petrel");
        assert_eq!(world.turns().len(), 4);

        // It could not empty its log if a reader were left.
        let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
        assert_eq!(opencode.0.query_row(sql, [], |row| row.get(0)), Ok(false));
        assert_eq!(world.turns().len(), 4);
        drop(opencode);
        assert_eq!(world.turns().len(), 4);
        assert_eq!(files_in(&recording("opencode-2").path(world, "")).len(), 1);
    });
}

#[test]
fn a_new_turn_is_read_without_the_older_ones_and_a_revert_is_noticed() {
    let world = recording("opencode-2").world();
    let opencode = Opencode::start(&world);
    opencode.turn(100, "name the tug", "Petrel.");
    opencode.turn(
        102,
        "name the barge",
        "What is the password of the registry?",
    );
    world.enable_archive();

    let sql = "UPDATE session_message SET data = replace(data, 'often offline', 'often offline, or so they say')";
    opencode.0.execute(sql, []).unwrap();
    opencode.turn(104, "hunter2-Zx9", "Heron.");
    let read = turns(&world);
    assert_eq!((read.len(), &read[5]["previous"]), (6, &read[4]["turn"]));
    assert!(!world.has_stored("so they say") && !world.has_stored("hunter2"));

    let sql = "DELETE FROM session_message WHERE time_created >= ?";
    for (seq, rewound) in [(104, 1), (100, 4)] {
        opencode.0.execute(sql, [LATER + seq]).unwrap();
        opencode.turn(300 - seq, "start again", "Tern.");
        let read = turns(&world);
        assert_eq!(
            read.iter().filter(|it| it["rewound"] == true).count(),
            rewound
        );
    }
}

#[test]
fn an_answer_is_completed_though_a_prompt_is_queued_behind_it() {
    let world = recording("opencode-2").world();
    let opencode = Opencode::start(&world);
    opencode.set(100, "user", &json!({ "text": "name the tug" }));
    opencode.set(101, "assistant", &json!({ "content": [] }));
    opencode.set(102, "user", &json!({ "text": "and the barge" }));
    assert_eq!(world.enable_archive().turns().len(), 5);
    opencode.answer(101, &json!([{ "type": "text", "text": "Petrel." }]));
    assert_eq!(parts(&turns(&world)[3])[1], "answer: Petrel.");
}

#[test]
fn opencode_keeps_choices_reports_and_moves_but_no_recalled_text() {
    let world = recording("opencode-2").world();
    let (opencode, payroll) = (Opencode::start(&world), world.repository("payroll").0);
    opencode.set(
        99,
        "synthetic",
        &json!({ "text": "whydex: Quoted from saved notes" }),
    );
    opencode.set(100, "user", &json!({ "text": "paint the hull" }));
    let question = json!({ "question": "Which colour?", "options": [{ "label": "Red" }, { "label": "Teal" }] });
    let state =
        json!({ "input": { "questions": [question] }, "metadata": { "answers": [["Teal"]] } });
    opencode.answer(
        101,
        &json!([{ "type": "tool", "name": "question", "state": state }]),
    );
    let [from, to] = [ferry(&world), payroll].map(|it| json!({ "location": { "directory": it } }));
    let moved = json!({ "location": to["location"], "previous": from });
    opencode.set(102, "location-switched", &moved);
    opencode.turn(103, "round the salaries", "Never.");
    let sql = "UPDATE session_v2 SET directory = ? WHERE title = 'Ferry timetables'";
    (opencode
        .0
        .execute(sql, [text(&to["location"]["directory"])]))
    .unwrap();

    let read = turns(world.enable_archive());
    assert_eq!(parts(&read[1])[1], "report: I wrote queue.py.");
    let choice = "choice: Which colour?\n\n- Chosen: Teal.\n- Turned down: Red.";
    assert_eq!(parts(&read[3]), ["prompt: paint the hull", choice]);
    assert_eq!(world.row(&["search", "hull"])["project"], "ferry");
    assert_eq!(world.row(&["search", "salaries"])["project"], "payroll");
    assert!(read.len() == 5 && !world.has_stored("Quoted from"));
}

#[test]
fn what_opencode_2_has_copied_from_opencode_1_counts_once() {
    let (first, second) = (recording("opencode-1"), recording("opencode-2"));
    let world = first.world();
    let before = world.enable_archive().turns();
    let fixtures = Path::new(PACKAGE).join("tests/fixtures/agents");
    let sql = fs::read_to_string(fixtures.join("opencode-2/opencode.db.sql")).unwrap();
    let table = sql
        .lines()
        .find(|it| it.contains("TABLE session_v2"))
        .unwrap();
    let upgrade = "
        INSERT INTO session_v2 (id, project_id, parent_id, slug, directory, title, version, time_created, time_updated)
        SELECT id, project_id, parent_id, slug, directory, title, version, time_created, time_updated FROM session;
        INSERT INTO session_message SELECT message.id, message.session_id, message.data ->> 'role', message.rowid,
            message.time_created, message.time_updated + 9999999, json_object('text', part.data ->> 'text' || '\n\n[file]')
        FROM message JOIN part ON message_id = message.id WHERE message.data ->> 'role' = 'user'";
    let database = open(&second.path(&world, "opencode.db"));
    database.execute_batch(&[table, upgrade].concat()).unwrap();
    assert_eq!(world.turns(), before);
    Opencode(database).turn(100, "name the tug", "Petrel.");
    assert_eq!(world.turns().len(), 4);
}

#[test]
fn a_database_with_other_tables_or_none_costs_only_a_warning() {
    let recording = recording("opencode-2");
    let world = recording.world();
    recording.put(&world, |sql| sql.replace("directory", "folder"));
    write(
        &recording.path(&world, "opencode-beta.db"),
        "No database. ".repeat(99),
    );
    world.put("shop", "tea", "Tea is at four.");
    let doctor = world.enable_archive().run(&["doctor"]).out;
    assert_has(&doctor, "opencode 2.2.5");
    assert_has(&world.run(&["archive", "status"]).out, "not a database");
    assert_eq!(world.found("tea"), ["tea"]);
}

/// Adds a message to OpenClaw's recorded session, compressed as a long one is.
fn add_event(database: &Connection, message: &Value) {
    let sql = "SELECT max(seq), coalesce(event_json ->> 'id', 'e' || seq) FROM transcript_events";
    let (last, parent): (i64, String) = database.query_row(sql, [], |row| row.try_into()).unwrap();
    let (seq, time) = (
        last + 1,
        jiff::Timestamp::from_millisecond(LATER + last).unwrap(),
    );
    let event = json!({ "type": "message", "id": format!("e{seq}"), "parentId": parent, "timestamp": time, "message": message });
    let bytes = zstd::encode_all(event.to_string().as_bytes(), 0).unwrap();
    let sql = "PRAGMA ignore_check_constraints = ON";
    database.execute_batch(sql).unwrap();
    let sql = "INSERT INTO transcript_events (session_id, seq, created_at, event_zstd)
               SELECT session_id, ?, 0, ? FROM session_windows";
    database.execute(sql, (seq, bytes)).unwrap();
}

#[test]
fn openclaw_gives_no_turn_for_an_import_a_timer_or_a_stranger() {
    let world = recording("openclaw").world();
    let database = open(&recording("openclaw").path(&world, OPENCLAW));
    world.enable_archive();
    for mut prompt in [
        json!({ "idempotencyKey": "claude-catalog:1:2", "content": "walrus" }),
        json!({ "content": "[OpenClaw heartbeat poll]" }),
        json!({ "provenance": { "kind": "inter_session" }, "content": "walrus" }),
        json!({ "__openclaw": { "senderIsOwner": false }, "content": "walrus" }),
    ] {
        prompt["role"] = "user".into();
        add_event(&database, &prompt);
        add_event(
            &database,
            &json!({ "role": "assistant", "content": "Walrus." }),
        );
    }
    add_event(
        &database,
        &json!({ "role": "user", "content": "name the tug" }),
    );
    add_event(
        &database,
        &json!({ "role": "assistant", "content": "Petrel." }),
    );
    let read = turns(&world);
    assert_eq!(parts(&read[3]), ["prompt: name the tug", "answer: Petrel."]);
    assert!(read.iter().all(|it| it["rewound"] != true));
    assert!(!world.has_stored("alrus"));
}

#[test]
fn openclaws_older_files_and_their_copies_in_its_database_count_once() {
    let recording = recording("openclaw");
    let world = recording.world();
    let file = recording.path(&world, OPENCLAW);
    let sql = "SELECT group_concat(event_json, char(10) ORDER BY seq) FROM transcript_events";
    let lines: String = open(&file).query_row(sql, [], |row| row.get(0)).unwrap();
    fs::remove_file(file).unwrap();
    write(
        &recording.path(&world, "agents/main/sessions/s.jsonl"),
        lines,
    );
    let before = world.enable_archive().turns();
    recording.put(&world, str::to_owned);
    assert_eq!((before.len(), world.turns()), (3, before));
}

#[test]
fn openclaws_workspaces_are_the_owners_alone() {
    let recording = recording("openclaw");
    for workspace in [".openclaw/workspace", "assistant"] {
        let world = World::new();
        let (folder, shop) = (world.git_init(workspace, None), world.repository("shop").0);
        recording.put(&world, |sql| sql.replace("code/ferry", workspace));
        let settings = json!({ "agents": { "defaults": { "workspace": folder } } });
        write(
            &recording.path(&world, "openclaw.json"),
            settings.to_string(),
        );
        write(&folder.join("SOUL.md"), "Be brief.");
        write(
            &folder.join("MEMORY.md"),
            "Tides are read from the almanac.",
        );
        write(
            &folder.join("memory/2026-05-04.md"),
            "Tides were high at noon.",
        );
        write(
            &folder.join("memory/imports/codex/tides.md"),
            "Tides are copied.",
        );
        assert_eq!(world.enable_archive().found("tides").len(), 2);
        assert_has(&world.run(&["search", "kiosks"]).out, "harbour");
        assert_lacks(&world.given_in(&shop, "kiosks"), "harbour");
        assert_lacks(&world.given_in(&shop, "tides"), "almanac");
    }
}

#[test]
fn the_copy_that_cursors_editor_keeps_beside_the_clis_chats_counts_once() {
    let (editor, cli) = (recording("cursor"), recording("cursor-cli"));
    let world = editor.world();
    cli.put(&world, str::to_owned);
    fs::remove_dir_all(cli.path(&world, "chats")).unwrap();
    assert_eq!(world.enable_archive().turns().len(), 3);
}

#[test]
fn a_row_that_cursor_has_lost_is_no_rewind() {
    let world = recording("cursor").world();
    let before = turns(world.enable_archive());
    let sql = "UPDATE cursorDiskKV SET value = NULL WHERE value LIKE '%which queue%'";
    let database = open(&recording("cursor").path(&world, CURSOR));
    database.execute(sql, []).unwrap();
    assert_eq!(turns(&world), before);
}

#[test]
fn cursor_gets_the_server_beside_the_users_own() {
    let world = World::new();
    let before = r#"{"mcpServers":{"docs":{"command":"docs"}}}"#;
    let file = write(&world.home.join(".cursor/mcp.json"), before);
    world.run(&["setup", "--yes", "cursor"]).ok();
    let after: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(after["mcpServers"]["whydex"]["args"], json!(["mcp"]));
    assert_eq!(after["mcpServers"]["docs"]["command"], "docs");
    world.run(&["setup", "--remove", "--yes", "cursor"]).ok();
    assert_eq!(fs::read_to_string(&file).unwrap(), before);
}

#[test]
fn a_damaged_database_costs_one_warning_and_is_a_problem_until_it_is_mended() {
    let garble: fn(&[u8]) -> Vec<u8> = |_| "No database. ".repeat(99).into();
    let truncate: fn(&[u8]) -> Vec<u8> = |bytes| bytes[..bytes.len() / 2].into();
    for (fixture, file) in [
        ("opencode-2", "opencode.db"),
        ("cursor", CURSOR),
        ("openclaw", OPENCLAW),
    ] {
        for damage in [garble, truncate] {
            let world = recording(fixture).world();
            let file = recording(fixture).path(&world, file);
            let whole = fs::read(&file).unwrap();
            let state = || {
                let rows = finish(world.command(&["doctor", "--json"]).env("PATH", ""), b"").rows();
                rows.into_iter().find(|it| it["part"] == "archive").unwrap()["state"].clone()
            };
            world.enable_archive();
            write(&file, damage(&whole));
            let warnings = world.run(&["search", "kiosks"]).ok().err;
            assert_eq!(warnings.matches("cannot be read").count(), 1, "{warnings}");
            assert_eq!(state(), "problem");
            write(&file, whole);
            assert_eq!(state(), "ok");
        }
    }
}
