//! `remote` and `sync` between real machines and a real server.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whydex_sources::remote::{Content, Entry, SyncRequest, SyncedNote};

use crate::served::*;
use crate::talk::*;
use crate::terminal::Terminal;
use crate::world::*;

const QUEUE: &str = "Background jobs use a Postgres table, not Kafka.\n\n**Why:** nobody on call could run a broker.";

pub struct Machine {
    pub world: World,
    pub device: Device,
    /// Each machine keeps its checkouts in a folder of its own name.
    name: String,
}

impl std::ops::Deref for Machine {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Machine {
    /// It reaches the server at `url`.
    pub fn at(url: &str, server: &Server, user: &str, name: &str) -> Self {
        let machine = Self {
            world: World::new(),
            device: server.device(user, name),
            name: name.into(),
        };
        machine.enable_archive();
        machine.add(url).ok();
        machine
    }

    fn new(server: &Server, user: &str, name: &str) -> Self {
        Self::at(&server.url, server, user, name)
    }

    fn add(&self, url: &str) -> Ran {
        let mut add = self.command(&["remote", "add", url, "--yes"]);
        finish(&mut add, format!("{}\r\n", self.device.token).as_bytes())
    }

    pub fn checkout(&self, project: &str) -> PathBuf {
        native(self.home.join(&self.name).join(project))
    }

    pub fn start(&self, project: &str) {
        let path = format!("{}/{project}", self.name);
        self.register(&self.git_init(&path, Some(&origin_of(project))));
    }

    pub fn clone_from(&self, other: &Self, project: &str) {
        let (path, origin) = (format!("{}/{project}", self.name), origin_of(project));
        self.register(&self.git_clone(&other.checkout(project), &path, Some(&origin)));
    }

    pub fn note(&self, project: &str, name: &str, body: &str) -> PathBuf {
        let file = self.register(&self.checkout(project));
        let text = note(name, "What was decided", "project", body);
        write(&file.join(format!("{name}.md")), text)
    }

    pub fn talk(&self, project: &str, session: &str) -> Talk {
        Talk::new(self, &self.checkout(project), session)
    }

    fn sync(&self) -> Value {
        self.row(&["sync"])
    }

    /// All that the server would give to a new machine of this user.
    pub fn log(&self) -> String {
        let request = SyncRequest {
            machine: "reader".into(),
            ..SyncRequest::default()
        };
        serde_json::to_string(&self.device.call(&request).unwrap().entries).unwrap()
    }

    fn agent_finds(&self, folder: &Path, word: &str) -> usize {
        let mut search = self.command(&["search", "--json", word]);
        let search = search.current_dir(folder).env("CLAUDECODE", "1");
        finish(search, b"").rows().len()
    }
}

/// Both have a checkout of `shop`, in which the laptop has a note and a turn.
fn two_machines() -> (Server, Machine, Machine) {
    let server = Server::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|it| Machine::new(&server, "owner", it));
    laptop.start("shop");
    desktop.clone_from(&laptop, "shop");
    laptop.note("shop", "queue", QUEUE);
    let talk = laptop.talk("shop", "retries");
    talk.turn(
        "first",
        "Why do retries stop?",
        "The provider bans senders.",
    );
    (server, laptop, desktop)
}

fn title(talk: &Talk, title: &str) {
    let line = json!({ "type": "custom-title", "customTitle": title, "sessionId": talk.session });
    talk.append(format!("{line}\n"));
}

#[test]
fn notes_turns_and_titles_reach_another_machine_and_nothing_comes_back() {
    let (mut server, laptop, desktop) = two_machines();
    let secret = made_up_token();
    let deploy = laptop.note("shop", "deploy", &format!("Deploy with {secret} at noon."));
    title(&laptop.talk("shop", "retries"), "Webhook limits");
    write(&laptop.claude.join("CLAUDE.md"), "Never force a push.\n");
    write(
        &laptop.checkout("shop").join("CLAUDE.md"),
        "Carried by git.\n",
    );

    assert_has(
        &laptop.run(&["sync", "--dry-run"]).ok().out,
        "It would send 1 turn, 3 notes.",
    );
    assert_eq!(laptop.log(), "[]");
    assert_has(
        &laptop.run(&["sync"]).ok().out,
        "Sent 1 turn, 3 notes. Received nothing.",
    );
    for hidden in [&*secret, "Carried by git"] {
        assert_lacks(&laptop.log(), hidden);
    }
    let before = tree(&desktop.claude);
    let synced = desktop.sync();
    assert_eq!(
        (&synced["received"]["notes"], &synced["sent"]["turns"]),
        (&json!(3), &json!(0))
    );
    assert_eq!(tree(&desktop.claude), before);
    for machine in [&laptop, &desktop] {
        assert_eq!(machine.sync()["requests"], 1);
    }

    fs::remove_file(deploy).unwrap();
    laptop.note("shop", "queue", "Jobs moved to a broker after all.");
    let talk = laptop.talk("shop", "retries");
    title(
        talk.answer("Five attempts are the most."),
        "A cap on webhooks",
    );
    laptop.sync();
    desktop.sync();
    server.kill();
    let hit = desktop.row(&[
        "search",
        "broker",
        "--project",
        arg(&desktop.checkout("shop")),
    ]);
    assert_eq!(
        (text(&hit["machine"]), text(&hit["name"])),
        ("laptop", "queue")
    );
    assert!(Path::new(text(&hit["path"])).starts_with(desktop.data()));
    assert_eq!(keys(&desktop.rows(&["search", "five attempts"])), ["first"]);
    assert_eq!(desktop.row(&["log"])["title"], "A cap on webhooks");
    assert!(!desktop.has_stored("at noon"));
    assert_eq!(
        desktop.row(&["search", "force a push"])["source"],
        "instructions"
    );

    desktop.run(&["sync"]).fails_with("cannot reach the server");
    assert_has(&desktop.run(&["status"]).ok().out, "the last sync failed");
    let checks = desktop.rows(&["doctor"]);
    assert!(
        checks
            .iter()
            .any(|it| it["part"] == "remote" && it["state"] == "problem")
    );
}

#[test]
fn another_machines_note_is_read_only_and_no_duplicate() {
    let (_server, laptop, desktop) = two_machines();
    laptop.note(
        "shop",
        "cache",
        "The cache expires hourly. See [[nowhere]].",
    );
    desktop.note("shop", "queue", QUEUE);
    for machine in [&laptop, &desktop, &laptop] {
        machine.sync();
    }
    for machine in [&laptop, &desktop] {
        let hits = machine.rows(&["search", "kafka"]);
        assert_eq!((hits.len(), &hits[0]["machine"]), (1, &Value::Null));
        assert_eq!(machine.rows(&["list", "--source", "memory"]).len(), 2);
        assert_eq!(machine.rows(&["dupes"]).len(), 0);
        assert_has(&machine.run(&["show", "queue"]).ok().out, "Kafka");
    }
    let copies = tree(&desktop.data().join("remote/notes"));
    for command in [
        &["edit", "cache"][..],
        &["forget", "cache", "--yes"],
        &["promote", "cache", "--yes"],
        &["merge", "queue", "cache", "--yes"],
    ] {
        desktop
            .run(command)
            .fails_with("cache is a note of shop on laptop");
    }
    assert_lacks(&desktop.run(&["audit"]).out, "nowhere");
    desktop.run(&["audit", "--fix", "--yes"]);
    assert_eq!(tree(&desktop.data().join("remote/notes")), copies);
    let prompt = json!({ "prompt": "When does the cache expire, hourly or daily?", "cwd": desktop.checkout("shop") });
    (0..40)
        .for_each(|nth| drop(desktop.put("other", &format!("n{nth}"), format!("padding w{nth}"))));
    assert_has(&desktop.hook(&prompt), "project shop on laptop");
}

#[test]
fn what_is_forgotten_goes_everywhere_and_a_dead_server_is_named() {
    let (mut server, laptop, desktop) = two_machines();
    laptop.sync();
    desktop.sync();
    let forgot = laptop.run(&["forget", "queue", "--yes"]).ok();
    assert_has(&forgot.err, "every machine");
    assert_lacks(&laptop.log(), "queue");

    server.kill();
    let forgot = desktop.run(&["archive", "forget", "first", "--yes"]).ok();
    assert_has(&forgot.err, "every machine");
    assert_has(&forgot.err, "forgotten only here");
    server.start();
    desktop.sync();
    assert_eq!(laptop.sync()["received"]["removed"], 1);
    for machine in [&laptop, &desktop] {
        assert_eq!(machine.turns(), [""; 0]);
        assert!(!machine.has_stored("bans senders"));
    }
    assert_eq!(desktop.found("kafka"), [""; 0]);
    assert_lacks(&laptop.log(), "bans senders");
}

#[test]
fn a_mark_withdraws_a_project_and_lifting_it_sends_it_again() {
    let (_server, laptop, desktop) = two_machines();
    let (shop, elsewhere) = (desktop.checkout("shop"), &desktop.home);
    laptop.sync();
    desktop.sync();
    laptop.config("private = [\"shop\"]");
    laptop.sync();
    assert_lacks(&laptop.log(), "shop");

    desktop.note("shop", "meanwhile", "Written under the mark.");
    assert_eq!(desktop.sync()["sent"]["marks"], 0);
    assert_lacks(&laptop.log(), "shop");
    assert_has(
        &desktop.run(&["projects"]).ok().out,
        "another of your machines",
    );
    for word in ["kafka", "provider", "meanwhile"] {
        let found = [&shop, elsewhere].map(|it| desktop.agent_finds(it, word));
        assert_eq!(found, [1, 0], "{word}");
    }
    desktop
        .run(&["remote", "share", "shop", "--yes"])
        .fails_with("shop is private");

    // A rule that still fits brings its mark back.
    desktop.run(&["projects", "--lift", "shop", "--yes"]).ok();
    desktop.sync();
    assert_has(&laptop.log(), "Written under the mark");
    laptop.sync();
    assert_lacks(&laptop.log(), "shop");
    desktop.sync();
    assert_eq!(desktop.agent_finds(elsewhere, "kafka"), 0);

    laptop.config("");
    laptop.sync();
    desktop.sync();
    for text in ["Kafka", "bans senders", "Written under the mark"] {
        assert_has(&laptop.log(), text);
    }
    assert_eq!(desktop.agent_finds(elsewhere, "kafka"), 1);
}

#[test]
fn a_turn_that_turns_out_private_leaves_the_server_with_its_title() {
    let (_server, laptop, _) = two_machines();
    let diary = write(&laptop.home.join("diary/today.txt"), "");
    let talk = laptop.talk("shop", "retries");
    talk.prompt("second", "Read my canaryword");
    talk.append(talk.call("Read", &json!({ "file_path": diary })));
    title(talk.answer("It is read."), "The canarytitle");
    laptop.sync();
    assert_has(&laptop.log(), "canaryword");
    assert_has(&laptop.log(), "canarytitle");

    laptop.config("private = [\"~/diary\"]");
    laptop.sync();
    assert_lacks(&laptop.log(), "canary");
    assert_has(&laptop.log(), "bans senders");

    laptop.config("");
    laptop.sync();
    assert_has(&laptop.log(), "canaryword");
    assert_has(&laptop.log(), "canarytitle");
}

#[test]
fn a_turn_that_searched_above_a_private_repository_leaves_the_server() {
    let (_server, laptop, desktop) = two_machines();
    laptop.start("payroll");
    laptop.note("payroll", "pay", "Salaries go out monthly.");
    let talk = laptop.talk("shop", "search");
    talk.prompt("second", "Find the canaryword");
    talk.append(talk.call("Bash", &json!({ "command": "grep -r salary .." })));
    talk.answer("It is found.");
    laptop.sync();
    assert_has(&laptop.log(), "canaryword");
    desktop.sync();
    write(&laptop.checkout("payroll").join(".whydexignore"), "");
    laptop.sync();
    // The other machine keeps its copy, and does not send that along with the rest of the project.
    for config in ["private = [\"shop\"]", ""] {
        desktop.config(config);
        desktop.sync();
    }
    assert_eq!(desktop.turns(), ["first", "second"]);
    assert!(!laptop.log().contains("canaryword") && !laptop.log().contains("Salaries"));
    assert_has(&laptop.log(), "bans senders");
}

#[test]
fn a_turn_that_searched_above_other_projects_is_shown_to_no_colleague() {
    let (server, laptop, desktop) = two_machines();
    let colleague = Machine::new(&server, "colleague", "tower");
    laptop.start("payroll");
    laptop.note("payroll", "pay", "Salaries go out monthly.");
    let talk = laptop.talk("shop", "search");
    talk.prompt("second", "Find the canaryword");
    talk.append(talk.call("Bash", &json!({ "command": "grep -r salary .." })));
    laptop.run(&["remote", "share", "shop", "--yes"]).ok();
    desktop.sync();
    assert_eq!(desktop.turns(), ["first", "second"]);
    assert_eq!(
        crate::talk::keys(&colleague.rows(&[
            "search",
            "--source",
            "conversation",
            "canaryword senders"
        ])),
        ["first"]
    );
}

/// The tests' machines share a disk, so here the first one's folders are put out of reach.
#[test]
fn text_of_folders_that_a_machine_lacks_is_matched_marked_and_shared() {
    let (server, laptop, desktop) = two_machines();
    let [bare, colleague] = [("owner", "bare"), ("colleague", "tower")]
        .map(|(user, name)| Machine::new(&server, user, name));
    fs::create_dir_all(laptop.checkout("plain")).unwrap();
    laptop.note("plain", "garden", "Tulips go in before frost.");
    laptop
        .talk("plain", "garden")
        .turn("bulbs", "When do tulips go in?", "In October.");
    let away = |work: &dyn Fn()| {
        laptop.sync();
        let (folder, aside) = (laptop.home.join("laptop"), laptop.home.join("aside"));
        fs::rename(&folder, &aside).unwrap();
        desktop.sync();
        bare.sync();
        work();
        fs::rename(aside, folder).unwrap();
    };
    away(&|| {
        let in_shop = desktop.rows(&["list", "--project", arg(&desktop.checkout("shop"))]);
        assert_eq!(in_shop.len(), 2);
        assert_eq!(bare.rows(&["list", "--project", "plain"]).len(), 2);
        bare.run(&["remote", "share", "shop", "plain", "--yes"])
            .ok();
        assert_eq!(
            ["kafka", "provider", "tulips"].map(|it| colleague.found(it).len()),
            [1, 1, 2]
        );
    });
    laptop.config("private = [\"shop\", \"plain\"]");
    away(&|| {
        for (word, count) in [("kafka", 1), ("provider", 1), ("tulips", 2)] {
            for machine in [&desktop, &bare] {
                assert_eq!(machine.found(word).len(), count);
                assert_eq!(machine.agent_finds(&machine.home, word), 0, "{word}");
            }
            assert_eq!(colleague.found(word).len(), 0);
        }
        assert_eq!(desktop.agent_finds(&desktop.checkout("shop"), "kafka"), 1);
    });
}

#[test]
fn a_fork_arrives_with_the_turns_that_it_repeats() {
    let (_server, laptop, desktop) = two_machines();
    laptop.sync();
    let fork = laptop.talk("shop", "fork");
    fork.turn(
        "first",
        "Why do retries stop?",
        "The provider bans senders.",
    );
    fork.turn("second", "And refunds?", "They take a week.");
    laptop.sync();
    desktop.sync();
    let sessions = desktop.rows(&["log"]);
    assert_eq!(sessions.len(), 2);
    assert_has(&desktop.run(&["show", "fork"]).ok().out, "bans senders");
    assert_eq!(laptop.sync()["requests"], 1);
}

#[test]
fn with_its_marks_out_of_reach_a_machine_sends_no_text_and_takes_none_back() {
    let (_server, laptop, _) = two_machines();
    laptop.start("payroll");
    laptop.note("payroll", "pay", "The canaryword.");
    let marker = write(&laptop.checkout("payroll").join(".whydexignore"), "");
    laptop.sync();
    let log = laptop.log();
    fs::remove_file(marker).unwrap();
    write(&laptop.data().join("privacy.json"), "{");
    assert_has(&laptop.run(&["sync"]).ok().err, "no text was sent");
    assert_eq!(laptop.log(), log);
}

#[test]
fn colleagues_see_what_is_shared_and_no_more() {
    let (server, laptop, desktop) = two_machines();
    let colleague = Machine::new(&server, "colleague", "tower");
    // It has the same root commit, as a repository from the same template has.
    let sibling = laptop.git_clone(
        &laptop.checkout("shop"),
        "laptop/blog",
        Some(&origin_of("blog")),
    );
    laptop.note("blog", "sibling", "The canaryword of a sibling.");
    let talk = laptop.talk("shop", "both");
    talk.prompt("mixed", "Compare the canaryword");
    talk.append(talk.call("Read", &json!({ "file_path": sibling.join("README") })));
    talk.answer("They differ.");
    desktop.note("shop", "cache", "The cache expires hourly.");
    desktop.sync();
    let sees = || ["kafka", "hourly", "provider", "canaryword"].map(|it| colleague.found(it).len());

    let plan = laptop
        .run(&["remote", "share", "shop", "--dry-run"])
        .ok()
        .out;
    assert_has(&plan, "will see 1 note and 1 turn of shop");
    assert_has(&plan, "will not see 1 turn");
    laptop
        .run(&["remote", "share", "sho", "--yes"])
        .fails_with("no project is called");
    laptop.run(&["remote", "share", "shop"]).fails_with("--yes");
    assert_eq!(sees(), [0; 4]);
    laptop
        .run(&["remote", "share", "shop", "--notes-only", "--yes"])
        .ok();
    assert_eq!(sees(), [1, 1, 0, 0]);
    laptop.run(&["remote", "share", "shop", "--yes"]).ok();
    assert_eq!(sees(), [1, 1, 1, 0]);
    assert_has(
        &laptop.run(&["remote", "status"]).ok().out,
        "shop, notes and conversations",
    );
    desktop.run(&["remote", "unshare", "shop"]).ok();
    assert_eq!(sees(), [0; 4]);
}

#[test]
fn another_account_neither_sends_nor_sees() {
    let (_server, laptop, desktop) = two_machines();
    laptop.sync();
    desktop.sync();
    let other = desktop.home.join(".claude-work");
    let as_other = |arguments: &[&str]| {
        finish(
            desktop.command(arguments).env("CLAUDE_CONFIG_DIR", &other),
            b"",
        )
    };
    let mut talk = desktop.talk("shop", "work");
    talk.path = other.join("projects/-w-shop/work.jsonl");
    talk.turn("other", "The canaryword", "It is noted.");
    write(
        &other.join("projects/-w-shop/memory/work.md"),
        "The canaryword.",
    );
    as_other(&["archive", "enable", "--yes"]).ok();
    assert_eq!(
        as_other(&["search", "--json", "kafka", "provider"])
            .rows()
            .len(),
        0
    );
    as_other(&["sync"]).fails_with("there is no remote");

    desktop.config(format!("[roots]\nwork = {:?}", arg(&other)));
    assert_eq!(desktop.found("canaryword").len(), 2);
    desktop.sync();
    assert_lacks(&desktop.log(), "canaryword");
}

#[test]
fn adding_says_what_is_sent_and_keeps_the_token_to_itself() {
    let (server, laptop, _) = two_machines();
    let (url, token) = (&*server.url, &*laptop.device.token);
    laptop.sync();
    let file = laptop.data().join("remote.json");
    let machine =
        || serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap()["machine"].take();
    let id = machine();
    assert!(id.is_string() && (cfg!(windows) || mode(&file.metadata().unwrap()) & 0o77 == 0));
    for command in [
        &["remote", "status", "--json"][..],
        &["status", "--json"],
        &["doctor"],
    ] {
        let out = laptop.run(command).out;
        assert!(out.contains(url) && !out.contains(token), "{out}");
    }
    laptop.run(&["remote", "remove", "--yes"]).ok();
    assert!(!laptop.has_stored(token));

    let plan = laptop.run(&["remote", "add", url, "--dry-run"]).ok().out;
    assert_has(&plan, "1 note and 1 turn, of shop");
    let add = |url: &str, flag: &str, input: &str| {
        finish(
            &mut laptop.command(&["remote", "add", url, flag]),
            input.as_bytes(),
        )
    };
    add(url, "--json", token).fails_with("--yes");
    add(url, "--yes", "").fails_with("give the token on stdin");
    add(url, "--yes", "wrong").fails_with("refused");
    add("ftp://127.0.0.1", "--yes", token).fails_with("https://");
    for command in [
        &["remote", "add", url, "--yes"],
        &["remote", "share", "shop", "--yes"],
    ] {
        finish(
            laptop.command(command).env("CLAUDECODE", "1"),
            token.as_bytes(),
        )
        .fails_with("agent's shell");
    }
    assert_eq!(laptop.run(&["remote", "status"]).code, 1);

    let mut terminal = Terminal::open(&laptop, &["remote", "add", url], (200, 40));
    terminal.shows("Token").press(token).press("\r");
    terminal
        .shows("Sync as owner?")
        .press("y\r")
        .shows("Added, as owner on laptop");
    assert_eq!(terminal.exit_code(), 0);
    assert_lacks(&terminal.text(), &token[token.len() - 10..]);
    // The server knows the machine again, and so loses the note that went meanwhile.
    fs::remove_file(laptop.note("shop", "queue", "")).unwrap();
    laptop.sync();
    assert_eq!(machine(), id);
    assert_lacks(&laptop.log(), "Kafka");
}

#[test]
fn the_first_format_of_the_settings_is_read() {
    let world = World::new();
    let fixture = fs::read(format!("{PACKAGE}/tests/fixtures/remote-v1.json")).unwrap();
    write(&world.data().join("remote.json"), fixture);
    let status = world.row(&["remote", "status"]);
    assert_eq!(
        (text(&status["machine"]), text(&status["accounts"][1])),
        ("laptop", "codex:~/.codex")
    );
    assert_eq!(
        status["shares"],
        json!([{ "owner": "owner", "project": "shop", "conversations": false }])
    );
}

fn changed_note(text: &str, change: impl FnOnce(&mut SyncedNote)) -> Entry {
    let mut entry = note_entry(&synced_project("shop"), "note.md", text);
    if let Content::Note(note) = &mut entry.content {
        change(note);
    }
    entry
}

#[test]
fn no_name_from_the_server_leads_out_of_the_data_folder() {
    let (_server, laptop, desktop) = two_machines();
    let outside = desktop.home.join("outside.md");
    let paths = [
        "../../../../../../outside.md",
        arg(&outside),
        r"..\..\a.md",
        "..",
        "NUL.md",
        ".hidden.md",
        "a/A.md",
        "b/a.md",
    ];
    let entries = paths.iter().enumerate().map(|(nth, path)| {
        changed_note(&format!("Hostile number{nth}"), |note| {
            (note.path, note.folder) = (path.to_string(), "../../..".into());
            note.machine_name = "../\x1b[2J".into();
        })
    });
    laptop.device.send(entries.collect());
    desktop.sync();
    let hits = desktop.rows(&["search", "hostile"]);
    assert_eq!(hits.len(), paths.len());
    let holds = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|it| it.starts_with("Hostile"));
    let files = Vec::from_iter(files_in(&desktop.home).into_iter().filter(holds));
    assert_eq!(files.len(), paths.len());
    assert!(
        files
            .iter()
            .all(|it| it.starts_with(desktop.data().join("remote/notes")))
    );
    assert_lacks(&desktop.run(&["search", "hostile"]).out, "\x1b");
}

#[test]
fn what_a_sandbox_remembers_reaches_a_machine_and_is_held_to_its_privacy_rules() {
    let (server, laptop, _desktop) = two_machines();
    laptop.start("payroll");
    laptop.config("private = ['payroll']");
    laptop.sync();
    let sandbox = server.device("owner", "sandbox");
    let remember = |decision: &str, project: &str| {
        let arguments =
            json!({ "decision": decision, "reason": "the auditors ask", "project": project });
        sandbox.tool("remember", arguments)
    };
    assert_has(&remember("Invoices are kept", "shop"), "the user's project");
    assert_has(
        &remember("Salaries are kept", "payroll"),
        "a project of its own",
    );
    laptop.sync();
    assert_eq!(laptop.row(&["search", "invoices"])["project"], "shop");
    assert_eq!(laptop.row(&["search", "salaries"])["project"], "payroll");
    assert_eq!(laptop.agent_finds(&laptop.checkout("shop"), "salaries"), 0);
    laptop.sync();
    assert_has(
        &remember("Bonuses are kept", "payroll"),
        "nothing was saved",
    );
}

#[test]
fn a_mark_loses_no_remembered_note_that_is_yet_to_be_fetched() {
    let (server, laptop, desktop) = two_machines();
    let sandbox = server.device("owner", "sandbox");
    let arguments =
        json!({ "decision": "Invoices are kept", "reason": "auditors", "project": "shop" });
    sandbox.tool("remember", arguments);
    let on_the_server = || {
        sandbox
            .tool("search", json!({ "query": "invoices" }))
            .contains("auditors")
    };
    laptop.config("private = ['shop']");
    laptop.sync();
    desktop.sync();
    assert!(!on_the_server());
    for machine in [&laptop, &desktop] {
        assert_eq!(machine.found("invoices").len(), 1);
        assert_eq!(machine.agent_finds(&machine.home, "invoices"), 0);
    }
    laptop.config("");
    laptop.sync();
    assert!(on_the_server());
}

#[test]
fn a_files_log_has_the_sessions_of_another_machine() {
    let (_server, laptop, desktop) = two_machines();
    let (talk, file) = (
        laptop.talk("shop", "edit"),
        laptop.checkout("shop").join("src/up.py"),
    );
    talk.prompt("second", "Write the uploader");
    talk.append(talk.call(
        "Write",
        &json!({ "file_path": file, "content": "CHUNK_BYTES = 36_000" }),
    ));
    let result = json!([{ "type": "tool_result", "tool_use_id": "1", "content": "Done" }]);
    talk.append(talk.record("user", "result", result));
    talk.answer("Written.");
    laptop.sync();
    fs::remove_dir_all(laptop.checkout("shop")).unwrap();
    desktop.sync();
    let sessions = |name: &str| {
        let file = write(&desktop.checkout("shop").join(name), "");
        desktop.rows(&["log", "--file", arg(&file)]).len()
    };
    assert_eq!([sessions("src/up.py"), sessions("up.py")], [1, 0]);
}

#[test]
fn a_remembered_note_is_forgotten_on_any_machine() {
    let (_server, laptop, desktop) = two_machines();
    let remembered = changed_note("Invoices are kept ten years.", |note| {
        note.machine = "remembered".into()
    });
    laptop.device.send(vec![remembered]);
    laptop.sync();
    desktop.sync();
    let id = desktop.row(&["search", "invoices"])["id"].take();
    desktop.run(&["forget", text(&id), "--yes"]).ok();
    laptop.sync();
    assert_lacks(&laptop.log(), "Invoices");
    assert!(!laptop.has_stored("ten years") && !desktop.has_stored("ten years"));
}

#[test]
fn machines_refill_a_server_from_an_old_backup_and_revive_nothing() {
    let (mut server, laptop, desktop) = two_machines();
    // Only SQLite's database is a file.
    if server.database.starts_with("postgres") {
        return;
    }
    laptop.start("payroll");
    laptop.note("payroll", "pay", "The canaryword.");
    laptop.sync();
    server.kill();
    let folder = Path::new(&server.database).parent().unwrap().to_owned();
    let backup = server.world.copy(&folder, "backup");
    server.start();

    laptop
        .talk("shop", "later")
        .turn("later", "What of refunds?", "They take a week.");
    laptop.note("shop", "cache", "The cache expires hourly.");
    laptop.config("private = [\"payroll\"]");
    laptop.run(&["forget", "queue", "--yes"]).ok();
    laptop.run(&["archive", "forget", "first", "--yes"]).ok();
    laptop.run(&["remote", "share", "shop", "--yes"]).ok();
    desktop.sync();
    server.kill();
    fs::remove_dir_all(&folder).unwrap();
    fs::rename(backup, folder).unwrap();
    server.start();

    // The ledger was put back too, so a token is held until another device has been heard.
    assert_has(&desktop.run(&["sync"]).err, "restored from a backup");
    laptop.device.send(Vec::new());
    assert_eq!(desktop.sync()["refilled"], true);
    let log = desktop.log();
    assert_has(&log, "take a week");
    assert!(
        !log.contains("bans senders") && !log.contains("canaryword"),
        "{log}"
    );
    assert_has(&laptop.run(&["sync"]).ok().err, "ended the sharing of shop");
    assert_has(&laptop.log(), "hourly");
    assert_lacks(&laptop.log(), "Kafka");
    desktop.sync();
    assert_eq!(
        (desktop.turns(), desktop.found("kafka").len()),
        (vec!["later".to_owned()], 0)
    );
    assert_eq!(laptop.sync()["requests"], 1);
}

#[test]
fn a_kill_or_a_lost_file_loses_nothing() {
    let (_server, laptop, desktop) = two_machines();
    let talk = laptop.talk("shop", "long");
    let turn = |nth| talk.record("user", &format!("t{nth}"), json!(format!("Step {nth}")));
    // They take two pages, and the title comes on the first.
    title(
        laptop
            .talk("shop", "short")
            .turn("short", "Is it short?", "Yes."),
        "Early title",
    );
    laptop.sync();
    talk.append(String::from_iter((0..SyncRequest::MAX_ENTRIES).map(turn)));
    laptop.sync();
    laptop.talk("shop", "short").answer("Very.");
    laptop.sync();
    for step in 0..2 {
        let fault = format!("kill-in-archive:{step}");
        assert_ne!(
            finish(desktop.command(&["sync"]).env("WHYDEX_FAULT", fault), b"").code,
            0
        );
    }
    let is_whole = || {
        desktop.sync();
        assert_eq!(
            desktop.row(&["archive", "status"])["turns"],
            SyncRequest::MAX_ENTRIES + 2
        );
        assert_has(&desktop.run(&["log"]).out, "Early title");
        assert_eq!(desktop.found("kafka"), ["queue"]);
    };
    is_whole();
    fs::remove_file(desktop.archive_file()).unwrap();
    is_whole();
    for file in ["remote/ledger-1.db", "remote/notes/notes.json"] {
        write(&desktop.data().join(file), "damaged ".repeat(100));
    }
    is_whole();
}

#[test]
fn the_daemon_and_the_end_of_a_session_sync_by_themselves() {
    let (_server, laptop, mut desktop) = two_machines();
    let has_synced = |machine: &Machine| machine.row(&["remote", "status"])["synced"].is_string();
    laptop.hook(&json!({ "hook_event_name": "SessionEnd", "cwd": laptop.checkout("shop") }));
    eventually("the laptop has synced", || has_synced(&laptop));

    desktop
        .world
        .env
        .push(("WHYDEX_FAULT".into(), "no-pause".into()));
    let daemon = desktop.daemon();
    eventually("the note is here", || desktop.found("kafka") == ["queue"]);
    desktop.note("shop", "cache", "The cache expires hourly.");
    eventually("the change is sent", || desktop.log().contains("hourly"));
    drop(daemon);
    // It waits for a sync that the daemon has started.
    desktop.run(&["remote", "remove", "--yes"]).ok();
    assert_eq!(desktop.found("kafka"), [""; 0]);
}

#[test]
fn a_busy_server_is_waited_out_and_what_it_withholds_is_told() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = World::new().with_env("WHYDEX_FAULT", "no-pause");
    let account = json!({ "user": "owner", "shares": [] });
    let url = format!("http://{}", listener.local_addr().unwrap());
    let remote = json!({ "url": url, "token": "any", "account": account, "revoked": ["earlier"] });
    write(
        &world.data().join("remote.json"),
        json!({ "version": 1, "remote": remote }).to_string(),
    );
    let reply = json!({ "cursor": "", "entries": [], "has_more": true, "must_refill": false,
        "withheld_because": "it was restored", "account": account, "revoked": ["later"] });
    let busy = json!({ "error": "too many requests" });
    let replies = [
        (429, busy.clone()),
        (503, busy),
        (200, reply.clone()),
        (200, reply),
    ];
    let server = std::thread::spawn(move || {
        replies.map(|(status, body)| {
            let (mut stream, mut request) = (listener.accept().unwrap().0, Vec::new());
            while !request.ends_with(b"]}") {
                let mut byte = [0];
                stream.read_exact(&mut byte).unwrap();
                request.push(byte[0]);
            }
            let (body, head) = (body.to_string(), "connection: close\r\ncontent-length");
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{head}: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
            String::from_utf8(request).unwrap()
        })
    });
    assert_has(&world.run(&["sync"]).ok().err, "it was restored");
    world.run(&["sync"]).ok();
    assert_has(&server.join().unwrap()[3], r#"["earlier","later"]"#);
}
