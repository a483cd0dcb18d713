//! What colleagues have shared, as a machine asks for it and merges it with its own.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use whydex_sources::remote::{Content, Entry, SyncedProject};

use crate::served::*;
use crate::talk::Talk;
use crate::world::*;

const QUEUE: &str = "We decided that background jobs use a Postgres table, not Kafka.\n\n**Why:** nobody on call could run a broker.";
const RETRIES: [&str; 2] = [
    "Why do webhook retries stop after five attempts?",
    "Webhook retries stop after five attempts because the payment provider bans senders that go on.",
];

struct Team {
    server: Server,
    colleague: Device,
    shop: SyncedProject,
}

/// The colleague shares `shop`, and has `payroll` on the server as well.
fn team(world: &World) -> Team {
    let (server, shop, payroll) = (
        Server::new(),
        synced_project("shop"),
        synced_project("payroll"),
    );
    let colleague = server.device("colleague", "laptop");
    colleague.send(vec![
        note_entry(
            &shop,
            "queue.md",
            &note(
                "queue-choice",
                "Jobs go through Postgres, not Kafka",
                "project",
                QUEUE,
            ),
        ),
        turn_entry(&shop, "retries", 0, RETRIES),
        turn_entry(
            &shop,
            "retries",
            1,
            ["Write that down in the runbook", "It is in the runbook."],
        ),
        note_entry(
            &payroll,
            "pay.md",
            &note(
                "pay",
                "Kafka salaries",
                "project",
                "The canaryword is here.",
            ),
        ),
        turn_entry(
            &payroll,
            "pay",
            0,
            ["Do webhook retries leak salaries?", "Only the canaryword."],
        ),
    ]);
    colleague.share(&shop, true);
    server.device("owner", "desktop").join(world);
    Team {
        server,
        colleague,
        shop,
    }
}

fn checkout(world: &World, name: &str) -> PathBuf {
    let folder = world.git_init(&format!("code/{name}"), Some(&origin_of(name)));
    let text = note(
        "colours",
        "Buttons are green",
        "project",
        "All buttons are green.",
    );
    write(&world.register(&folder).join(format!("{name}.md")), text);
    folder
}

fn run_in(world: &World, folder: &Path, arguments: &[&str]) -> Ran {
    finish(world.command(arguments).current_dir(folder), b"")
}

fn prompt_in(world: &World, folder: &Path, prompt: &str) -> String {
    world.hook(&json!({ "hook_event_name": "UserPromptSubmit", "cwd": folder, "prompt": prompt }))
}

fn authors(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|it| it["author"].as_str().unwrap_or("own"))
        .collect()
}

#[test]
fn colleagues_text_is_merged_with_its_author() {
    with_and_without_daemon(|world| {
        let _team = team(world);
        let own = note(
            "kafka-logs",
            "Kafka carries the logs",
            "project",
            "Logs go through Kafka.",
        );
        world.put("blog", "logs.md", own);
        Talk::in_repository(world, "blog").turn("a", "Rename the feed file", "Renamed.");
        world.enable_archive();

        let found = world.rows(&["search", "kafka"]);
        assert_eq!(
            sorted(authors(&found).into_iter().map(String::from).collect()),
            ["colleague", "own"]
        );
        let why = world.rows(&["why", "why do jobs use Postgres and not Kafka in shop"]);
        assert_eq!(why[0]["author"], "colleague");
        assert_has(text(&why[0]["why"]), "nobody on call");
        assert_has(
            &world.run(&["why", "webhook retries stop"]).out,
            "shop by colleague",
        );
        assert_eq!(
            sorted(
                authors(&world.rows(&["log"]))
                    .into_iter()
                    .map(String::from)
                    .collect()
            ),
            ["colleague", "own"]
        );
        let session = world.row(&["log", "--project", "shop", "--file", "src/queue.rs"]);
        assert_eq!(
            (&session["turns"], &session["file_names"]),
            (&json!(2), &json!(["src/queue.rs"]))
        );
        assert_has(
            &world.run(&["show", text(&session["id"])]).ok().out,
            "It is in the runbook.",
        );
        assert_has(
            &world.run(&["show", text(&why[0]["id"])]).ok().out,
            "could run a broker",
        );
        assert_eq!(
            authors(&world.rows(&["decisions", "--project", "shop"])),
            ["colleague"]
        );
        assert_eq!(
            world.rows(&["search", "webhok retries"])[0]["turn"],
            "retries-0"
        );
    });
}

#[test]
fn a_line_leads_to_the_colleagues_turn_that_wrote_it() {
    let world = World::new();
    let (team, shop) = (team(&world), checkout(&world, "shop"));
    let lines = [
        "const MAX_ATTEMPTS: u32 = 5;",
        "const PAUSE_SECONDS: u32 = 90;",
    ];
    write(&shop.join("src/queue.rs"), lines.join("\n"));
    let ask = || run_in(&world, &shop, &["why", "--json", "src/queue.rs:1"]).rows();
    assert!(ask().iter().all(|it| it["connection"] != "wrote-line"));

    let mut entry = turn_entry(&team.shop, "limit", 0, RETRIES);
    let Content::Turn(record) = &mut entry.content else {
        unreachable!()
    };
    let written = record.turn.work.files.values_mut().next().unwrap();
    written.extend(
        lines
            .into_iter()
            .filter_map(whydex_sources::agents::hash_of_masked),
    );
    team.colleague.send(vec![entry]);
    let found = ask();
    assert_eq!(
        [
            &found[0]["connection"],
            &found[0]["author"],
            &found[0]["turn"]
        ],
        ["wrote-line", "colleague", "limit-0"]
    );
}

#[test]
fn what_is_not_shared_leaves_no_trace() {
    let world = World::new();
    let team = team(&world);
    let everything = || {
        let asked: [&[&str]; 6] = [
            &["search", "--json", "--explain", "kafka webhook retries"],
            &["search", "canarywrod"],
            &["search", "canary"],
            &["search", "--project", "payroll", "kafka"],
            &["log", "--json"],
            &["decisions", "--json"],
        ];
        asked
            .map(|it| world.run(it))
            .map(|it| it.out + &it.err)
            .concat()
    };
    let before = everything();
    assert_lacks(&before, "canaryword");
    assert_has(&before, "no project matches payroll");

    // A turn that also worked in a project which is not shared stays hidden too.
    let mut both = turn_entry(
        &team.shop,
        "both",
        0,
        ["Kafka webhook retries", "canaryword"],
    );
    both.projects.push(synced_project("payroll"));
    let more = (0..20).map(|nth| {
        note_entry(
            &synced_project("payroll"),
            &format!("{nth}.md"),
            "Kafka retries",
        )
    });
    team.colleague.send(more.chain([both]).collect());
    assert_eq!(everything(), before);
}

#[test]
fn taking_back_has_effect_at_once() {
    let world = World::new();
    let team = team(&world);
    let found = || world.rows(&["search", "kafka webhook runbook"]).len();
    assert_eq!(found(), 3);
    let tombstone = whydex_sources::archive::tombstone("retries-0");
    team.colleague
        .send(vec![Entry::new(Vec::new(), Content::Forgotten(tombstone))]);
    assert_eq!(found(), 2);
    team.colleague.share(&team.shop, false);
    assert_eq!(found(), 1);
    team.colleague.unshare(&team.shop);
    assert_eq!(found(), 0);
}

#[test]
fn a_server_that_is_gone_costs_one_warning() {
    let world = World::new();
    let mut team = team(&world);
    checkout(&world, "blog");
    team.server.kill();
    for command in [
        &["search", "buttons"][..],
        &["why", "are buttons green"],
        &["why", "--evidence", "buttons"],
    ] {
        let ran = world.run(command);
        assert_has(&ran.out, "green");
        assert_eq!(
            ran.err.matches("cannot reach the server").count(),
            1,
            "{}",
            ran.err
        );
    }
}

#[test]
fn the_hook_gives_colleagues_text_only_in_the_shared_repository() {
    let world = World::new();
    let _team = team(&world);
    let prompt = "move the background jobs from the Postgres table to Kafka";
    let given = prompt_in(&world, &checkout(&world, "shop"), prompt);
    assert_has(&given, "nobody on call");
    assert_has(&given, "shop by colleague");
    assert_eq!(prompt_in(&world, &checkout(&world, "blog"), prompt), "");
}

/// Puts a listener in the server's place, which keeps all that it is sent and answers with nothing.
fn eavesdrop(world: &World, team: &Team) -> Arc<Mutex<String>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (file, url) = (
        world.data().join("remote.json"),
        format!("http://{}", listener.local_addr().unwrap()),
    );
    write(
        &file,
        std::fs::read_to_string(&file)
            .unwrap()
            .replace(&team.server.url, &url),
    );
    let heard = Arc::new(Mutex::new(String::new()));
    let kept = heard.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut request, mut buffer) = (String::new(), [0; 4096]);
            while !request.ends_with('}')
                && let Ok(count @ 1..) = stream.read(&mut buffer)
            {
                request += &String::from_utf8_lossy(&buffer[..count]);
            }
            // The daemon also syncs, which is no question.
            if !request.starts_with("POST /v1/sync") {
                kept.lock().unwrap().push_str(&request);
            }
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}");
        }
    });
    heard
}

#[test]
fn no_secret_and_nothing_of_a_private_project_is_asked() {
    with_and_without_daemon(|world| {
        let team = team(world);
        let heard = eavesdrop(world, &team);
        let (private, open) = (checkout(world, "shop"), checkout(world, "blog"));
        let unseen = world.git_init("clients/new", None);
        let ignored = world.git_init("code/ignored", None);
        write(&ignored.join(".whydexignore"), "");
        write(&private.join("src/a.rs"), "");
        world.config("private = [\"shop\"]\nexclude = [\"~/clients\"]");
        for folder in [&private, &private.join("src"), &unseen, &ignored] {
            for command in [
                &["search", "green buttons"][..],
                &["why", "green buttons"],
                &["log"],
                &["decisions"],
            ] {
                run_in(world, folder, command);
            }
            prompt_in(world, folder, "make the green buttons blue");
        }
        for command in [
            &["search", "--project", "shop", "buttons"][..],
            &["search", "--project", arg(&private), "buttons"],
            &["log", "--file", arg(&private.join("src/a.rs"))],
            &["show", "a name of a note"],
        ] {
            run_in(world, &open, command);
        }
        prompt_in(world, &open, "make the green buttons blue");
        assert_eq!(*heard.lock().unwrap(), "");

        let token = made_up_token();
        run_in(
            world,
            &open,
            &["search", "--project", ".", &format!("buttons \"{token}\"")],
        );
        run_in(world, &open, &["why", "--also", &token, "buttons"]);
        let heard = heard.lock().unwrap();
        assert_eq!(heard.matches("buttons").count(), 2, "{heard}");
        assert_lacks(&heard, &token[8..]);
        assert_lacks(&heard, arg(&open));
    });
}
