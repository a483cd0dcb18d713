//! `why` for lines, files and commits, in repositories that git makes.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::talk::{TIME, Talk};
use crate::world::*;

const RETRY: &str = "func retry(send Sender) error {
\tfor attempt := range maxAttempts {
\t\terr := send(attempt)
\t\tif err != nil {
\t\t\ttime.Sleep(sevenSeconds)
\t\t}
\t}
}
";
const FLUSH: &str = "func flush(queue Queue) error {
\terr := queue.DrainOldestFirst()
\t\tif err != nil {
\t\tlog.Print(\"the queue is stuck\")
\t}
}
";
const UNKNOWN: &str = "No conversation is known to have written this.";

/// A checkout, and a clock that each turn and commit moves on by ten minutes.
struct Repo<'a> {
    world: &'a World,
    top: PathBuf,
    minutes: Cell<i64>,
}

impl<'a> Repo<'a> {
    fn new(world: &'a World, name: &str) -> Self {
        world.enable_archive();
        Self {
            world,
            top: world.git_init(name, Some(&format!("https://git.test/{name}"))),
            minutes: Cell::new(0),
        }
    }

    fn at(&self, top: PathBuf) -> Self {
        Self {
            top,
            minutes: self.minutes.clone(),
            ..*self
        }
    }

    fn tick(&self) -> String {
        self.minutes.set(self.minutes.get() + 10);
        (TIME.parse::<Timestamp>().unwrap() + SignedDuration::from_mins(self.minutes.get()))
            .to_string()
    }

    fn git(&self, arguments: &[&str]) -> String {
        let (mut git, time) = (
            self.world.program(
                "git",
                &["-c", "user.name=Dana", "-c", "user.email=dana@test"],
            ),
            self.tick(),
        );
        git.env("GIT_AUTHOR_DATE", &time)
            .env("GIT_COMMITTER_DATE", &time);
        finish(git.args(arguments).current_dir(&self.top), b"")
            .ok()
            .out
    }

    fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "-m", message])
    }

    fn put(&self, file: &str, text: &str) {
        write(&self.top.join(file), text);
    }

    fn append(&self, file: &str, text: &str) {
        self.put(
            file,
            &(fs::read_to_string(self.top.join(file)).unwrap_or_default() + text),
        );
    }

    /// A turn of Claude Code with one call of a tool.
    fn turn(&self, session: &str, said: [&str; 2], tool: &str, input: &Value, result: &Value) {
        let mut talk = Talk::new(self.world, &self.top, session);
        talk.time = self.tick();
        let block =
            json!([{ "type": "tool_result", "tool_use_id": "1", "content": result["stdout"] }]);
        let mut record: Value =
            serde_json::from_str(&talk.record("user", "result", block)).unwrap();
        record["toolUseResult"] = result.clone();
        talk.prompt(&format!("{session}-{}", self.minutes.get()), said[0]);
        talk.append(talk.call(tool, input))
            .append(format!("{record}\n"))
            .answer(said[1]);
    }

    fn claude_writes(&self, session: &str, file: &str, text: &str) {
        let input = json!({ "file_path": self.top.join(file), "content": text });
        let said = [
            "the uploads fail whenever the depot is busy, please see to that",
            "I tidied the imports.\n\nIt sleeps for seven seconds, because the depot bans faster clients.",
        ];
        self.turn(session, said, "Write", &input, &json!({}));
        self.put(file, text);
    }

    fn claude_commits(&self, session: &str) {
        let mut talk = Talk::new(self.world, &self.top, session);
        talk.time = self.tick();
        let result =
            json!([{ "type": "tool_result", "tool_use_id": "1", "content": self.commit("Work") }]);
        talk.prompt(&format!("{session}-{}", self.minutes.get()), "commit");
        talk.append(talk.call("Bash", &json!({ "command": "git commit -am Work" })));
        talk.append(talk.record("user", "result", result))
            .answer("Committed.");
    }

    fn codex_appends(&self, session: &str, file: &str, text: &str) {
        let added = String::from_iter(text.lines().map(|line| format!("+{line}\n")));
        let patch = format!("*** Begin Patch\n*** Update File: {file}\n@@\n{added}*** End Patch");
        let records = [
            ("session_meta", json!({ "id": session, "cwd": self.top })),
            (
                "event_msg",
                json!({ "type": "task_started", "turn_id": session }),
            ),
            (
                "event_msg",
                json!({ "type": "user_message", "message": "empty the queue" }),
            ),
            (
                "response_item",
                json!({ "type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": patch }),
            ),
            (
                "response_item",
                json!({ "type": "custom_tool_call_output", "call_id": "1", "output": "Success. Updated" }),
            ),
            (
                "event_msg",
                json!({ "type": "task_complete", "last_agent_message": "The oldest go first, since they expire." }),
            ),
        ];
        let time = self.tick();
        let line = |(kind, payload)| {
            format!(
                "{}\n",
                json!({ "timestamp": time, "type": kind, "payload": payload })
            )
        };
        write(
            &self
                .world
                .home
                .join(format!(".codex/sessions/rollout-{session}.jsonl")),
            records.map(line).concat(),
        );
        self.append(file, text);
    }

    fn why(&self, arguments: &[&str]) -> Ran {
        self.world
            .run_in(&self.top, &[&["why"], arguments].concat())
    }

    /// Each hit as its connection and its session.
    fn ties(&self, question: &str) -> Vec<String> {
        let tie = |hit: &Value| {
            format!(
                "{} {}",
                text(&hit["connection"]),
                hit["session"].as_str().unwrap_or("-")
            )
        };
        self.why(&["--json", "--", question])
            .rows()
            .iter()
            .map(tie)
            .collect()
    }

    /// For each line, the first letter of the session that wrote it, or a dot.
    fn authors(&self, file: &str) -> String {
        let count = fs::read_to_string(self.top.join(file))
            .unwrap()
            .lines()
            .count();
        let mut authors = vec!['.'; count];
        let ran = self.why(&["--json", "--", &format!("{file}:1-{count}")]);
        assert!(ran.code <= 1, "{}", ran.err);
        for hit in ran
            .rows()
            .iter()
            .filter(|it| it["connection"] == "wrote-line")
        {
            for line in hit["lines"].as_array().unwrap() {
                authors[line.as_u64().unwrap() as usize - 1] =
                    text(&hit["session"]).chars().next().unwrap();
            }
        }
        authors.into_iter().collect()
    }
}

#[test]
fn a_line_leads_to_its_request_reason_commit_and_notes() {
    with_and_without_daemon(|world| {
        let repo = Repo::new(world, "shop");
        repo.claude_writes("alpha", "src/up.go", RETRY);
        assert_has(
            &repo.why(&["src/up.go:5"]).ok().out,
            "It is not committed yet.",
        );
        repo.commit("Retry uploads\n\nThe depot is often busy.");
        world.save_under(&repo.top, "uploads", "Keep `src/up.go` free of globals.");
        world.save_under(&repo.top, "namesakes", "See tools/up.go and setup.go.");
        let elsewhere = world.git_init("other", None);
        world.save_under(&elsewhere, "others", "src/up.go is generated.");

        assert_eq!(
            repo.ties("src/up.go:5"),
            ["wrote-line alpha", "commit -", "names-file -"]
        );
        let hits = repo.why(&["--json", "src/up.go:5"]).rows();
        assert_eq!(hits[0]["role"], "answer");
        assert_has(text(&hits[0]["why"]), "bans faster clients");
        let plain = world.row(&["why", "globals"]);
        for (hit, field) in hits
            .iter()
            .flat_map(|hit| plain.as_object().unwrap().keys().map(move |it| (hit, it)))
        {
            assert!(hit.get(field).is_some(), "{field} is not in {hit}");
        }
        let absolute = format!("{}:5:2", arg(&repo.top.join("src").join("up.go")));
        let mut tools = world.tools_in(&repo.top);
        let from_below = world
            .run_in(&repo.top.join("src"), &["why", "up.go:5"])
            .ok()
            .out;
        assert_has(&from_below, "claude --resume alpha");
        for said in [
            world.run(&["why", &absolute]).ok().out,
            repo.why(&["--evidence", "src/up.go:5"]).ok().out,
            tools.call("why", json!({ "question": "src/up.go:5 seven seconds" })),
        ] {
            for part in [
                "uploads fail",
                "bans faster",
                "often busy",
                "free of globals",
            ] {
                assert_has(&said, part);
            }
        }
        fs::remove_dir_all(world.claude.join("projects").join(slug(&repo.top))).unwrap();
        assert_eq!(repo.authors("src/up.go"), "aaaaaaaa");
    });
}

#[test]
fn two_sessions_and_a_person_keep_their_lines_through_a_rebase_a_squash_and_a_rename() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.git(&["branch", "-M", "main"]);
    repo.git(&["checkout", "-b", "topic"]);
    repo.claude_writes("alpha", "up.go", RETRY);
    repo.claude_commits("alpha");
    repo.codex_appends("codex", "up.go", FLUSH);
    repo.commit("Flush");
    repo.append("up.go", "const addedByHand = 31\n");
    repo.commit("Add a limit\n\nThe lawyers asked for it.");
    let original = fs::read_to_string(repo.top.join("up.go")).unwrap();
    let whole = format!("{original}var lastFlush time.Time\n");
    let result = json!({ "type": "update", "originalFile": original, "structuredPatch": [] });
    repo.turn(
        "delta",
        ["note the time", "Noted."],
        "Write",
        &json!({ "file_path": "up.go", "content": whole }),
        &result,
    );
    repo.put("up.go", &whole);
    repo.claude_commits("delta");
    let expected = "aaaaaaaacccccc.d";
    assert_eq!(repo.authors("up.go"), expected);
    let by_hand = repo.why(&["up.go:15"]).ok().out;
    [UNKNOWN, "The lawyers asked", "Dana"]
        .iter()
        .for_each(|it| assert_has(&by_hand, it));
    assert_eq!(repo.why(&["--strict", "up.go:15"]).code, 1);

    repo.git(&["checkout", "main"]);
    repo.put("other.txt", "Meanwhile\n");
    repo.commit("Meanwhile");
    repo.git(&["rebase", "main", "topic"]);
    assert_eq!(repo.authors("up.go"), expected);
    repo.git(&["checkout", "main"]);
    repo.git(&["merge", "--squash", "topic"]);
    repo.commit("All of it");
    assert_eq!(repo.authors("up.go"), expected);
    assert_eq!(
        repo.ties("HEAD"),
        [
            "wrote-commit alpha",
            "wrote-commit codex",
            "wrote-commit delta",
            "commit -"
        ]
    );
    repo.git(&["mv", "up.go", "upload.go"]);
    repo.commit("Rename");
    repo.put(
        "upload.go",
        &format!("// A heading by hand.\n{whole}").replace('\n', "\r\n"),
    );
    assert_eq!(repo.authors("upload.go"), format!(".{expected}"));
    let story = [
        "commit -",
        "commit -",
        "edited-file delta",
        "edited-file codex",
        "edited-file alpha",
    ];
    assert_eq!(repo.ties("upload.go"), story);
    assert_eq!(repo.ties("upload.go oldest"), ["edited-file codex"]);
}

#[test]
fn writing_a_line_again_or_moving_it_makes_no_author_and_copying_it_does() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.claude_writes("alpha", "up.go", RETRY);
    repo.claude_writes("beta", "up.go", &format!("{RETRY}{FLUSH}"));
    repo.claude_commits("beta");
    assert_eq!(repo.authors("up.go"), "aaaaaaaabbbbbb");
    repo.claude_writes("mover", "up.go", &format!("{FLUSH}{RETRY}"));
    repo.claude_commits("mover");
    assert_eq!(repo.authors("up.go"), "bbbbbbaaaaaaaa");
    repo.put("up.go", FLUSH);
    repo.claude_writes("mover", "retry.go", RETRY);
    repo.claude_commits("mover");
    assert_eq!(repo.authors("retry.go"), "aaaaaaaa");
    repo.codex_appends(
        "codex",
        "up.go",
        "func second() {\n\terr := queue.DrainOldestFirst()\n}\n",
    );
    repo.commit("Again");
    assert_eq!(repo.authors("up.go"), "bbbbbbccc");
}

#[test]
fn a_formatter_is_seen_through_before_the_commit_and_after_it() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    let written = "const host = 'depot.test'\nconnect(host, retries, timeout)\n";
    let formatted = "const host = \"depot.test\";\nconnect(\n  host,\n  retries,\n  timeout,\n);\n";
    repo.claude_writes("alpha", "early.js", written);
    repo.put("early.js", formatted);
    repo.claude_writes("beta", "late.js", written);
    repo.claude_writes("gamma", "listed.js", "const double = x => x * factor\n");
    repo.commit("Connect");
    repo.put("late.js", formatted);
    assert_eq!(repo.authors("late.js"), "bbbbbb");
    repo.put("listed.js", "const double = (x) => x * factor\n");
    repo.commit("Format");
    assert_eq!(
        ["early.js", "late.js", "listed.js"].map(|it| repo.authors(it)),
        ["aaaaaa", "bbbbbb", "."]
    );
    repo.git(&["config", "blame.ignoreRevsFile", "missing"]);
    assert_eq!(repo.authors("late.js"), "bbbbbb");
    repo.put(".git-blame-ignore-revs", &repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(repo.authors("listed.js"), "g");
    repo.put(".git-blame-ignore-revs", "no hash\n");
    assert_eq!(repo.authors("late.js"), "bbbbbb");
}

#[test]
fn nothing_is_claimed_that_is_not_shown() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.claude_writes("alpha", "up.go", RETRY);
    repo.append("up.go", "const addedByHand = 31\n");
    repo.put("hand.go", FLUSH);
    repo.claude_commits("alpha");
    assert_eq!(repo.authors("up.go"), "aaaaaaaa.");
    assert_eq!(repo.ties("hand.go:2"), ["made-commit alpha", "commit -"]);
    assert_eq!(repo.ties("up.go:9")[0], "wrote-commit alpha");

    repo.append("up.go", "\t\tif err != nil {\n");
    repo.commit("A common line");
    repo.claude_writes("late", "hand.go", FLUSH);
    Repo::new(&world, "other").claude_writes("other", "hand.go", FLUSH);
    assert_eq!(repo.authors("up.go"), "aaaaaaaa..");
    assert_eq!(repo.authors("hand.go"), "......");

    repo.claude_writes("rewound", "gone.go", RETRY);
    let export = world
        .export(&[])
        .replace(r#""agent""#, r#""rewound":true,"agent""#);
    let fresh = World::new();
    fresh.import(&export).ok();
    assert_has(&fresh.run_in(&repo.top, &["why", "gone.go:5"]).out, UNKNOWN);
}

#[test]
fn a_session_that_made_the_commit_wrote_its_short_lines_and_outranks_a_discarded_attempt() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.claude_writes(
        "discarded",
        "a.py",
        "import datetime\nuse_the_wall_clock()\nand_hope_for_the_best()\n",
    );
    repo.claude_writes("kept", "a.py", "import datetime\nuse_a_steady_clock()\n");
    repo.commit("Clock");
    repo.claude_writes("short", "port.txt", "80\n");
    repo.claude_commits("short");
    assert_eq!(
        [repo.authors("a.py"), repo.authors("port.txt")],
        ["kk", "s"]
    );
}

#[test]
fn an_edit_of_a_part_of_a_line_writes_that_line() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.put("a.py", "timeout_seconds = 30\n");
    repo.commit("Wait");
    let input = json!({ "file_path": "a.py", "old_string": "30", "new_string": "45" });
    let lines = ["-timeout_seconds = 30", "+timeout_seconds = 45"];
    let result = json!({ "structuredPatch": [{ "lines": lines }] });
    repo.turn("edit", ["wait longer", "Done."], "Edit", &input, &result);
    repo.put("a.py", "timeout_seconds = 45\n");
    repo.commit("Wait longer");
    assert_eq!(repo.authors("a.py"), "e");
}

#[test]
fn a_value_that_is_put_back_is_the_last_edits_and_a_changed_string_or_number_is_no_formatting() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    let rest = "FIELD_SEPARATOR = \",\"\nPAGE_SIZES = [1, 25]\nBACKOFF_SECONDS = 7\n";
    repo.claude_writes("alpha", "a.py", &format!("RETRY_LIMIT = 3\n{rest}"));
    repo.commit("Start");
    for (session, old, new) in [("beta", 3, 9), ("gamma", 9, 3)] {
        let [old, new] = [old, new].map(|it| format!("RETRY_LIMIT = {it}"));
        let input = json!({ "file_path": "a.py", "old_string": old, "new_string": new });
        let answer = format!("BACKOFF stays because it works. {new} because of {session}.");
        repo.turn(
            session,
            [
                "change the limit on retries to what the acquirer has asked for",
                &answer,
            ],
            "Edit",
            &input,
            &json!({}),
        );
        repo.put("a.py", &format!("{new}\n{rest}"));
        repo.commit("Change");
    }
    assert_eq!(repo.authors("a.py"), "gaaa");
    let rows = repo.why(&["--json", "a.py:1"]).rows();
    assert_eq!(rows[0]["why"], "RETRY_LIMIT = 3 because of gamma.");

    let changed = rest.replace("\",\"", "\";\"").replace("1, 25", "12, 5");
    repo.put("a.py", &format!("RETRY_LIMIT = 3\n{changed}"));
    repo.commit("Spreadsheets need semicolons");
    assert_eq!(repo.authors("a.py"), "g..a");
}

#[test]
fn worktrees_clones_and_other_machines_count() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    let worktree = repo.at(world.git_worktree(&repo.top, "wt"));
    let clone = repo.at(world.git_clone(&repo.top, "clone", Some("https://git.test/shop")));
    worktree.claude_writes("worktree", "a.go", RETRY);
    worktree.commit("In a worktree");
    assert_eq!(worktree.authors("a.go"), "wwwwwwww");
    clone.claude_writes("clone", "b.go", FLUSH);
    let far = World::new();
    let laptop = Repo {
        world: far.enable_archive(),
        ..repo.at(far.git_clone(&repo.top, "work/s", Some("https://git.test/shop")))
    };
    laptop.claude_writes("laptop", "c.go", "const onTheLaptop = true\n");
    world.import(&far.export(&[])).ok();
    drop(far);
    let vanished = repo.at(world.home.join("vanished"));
    vanished.claude_writes("vanished", "d.go", RETRY);
    vanished.claude_writes("vanished", "e.go", "package boilerplate\n");
    fs::remove_dir_all(&vanished.top).unwrap();
    repo.git(&["worktree", "remove", arg(&worktree.top)]);

    let files = [
        ("a.go", RETRY),
        ("b.go", FLUSH),
        ("c.go", "const onTheLaptop = true\n"),
        ("d.go", RETRY),
        ("e.go", "package boilerplate\n"),
    ];
    files.iter().for_each(|(file, text)| repo.put(file, text));
    repo.commit("All of it");
    assert_eq!(
        files.map(|it| repo.authors(it.0)),
        ["wwwwwwww", "cccccc", "l", "vvvvvvvv", "."]
    );
}

#[test]
fn words_stay_a_question_and_bad_places_get_a_clear_message() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.claude_writes("alpha", "tests/up.go", RETRY);
    repo.put("image.png", "\0\n");
    repo.commit("Retry");
    world.save_under(
        &repo.top,
        "words",
        "Tests fail on node.js 18 at deadbeef, in CI/CD, on HEAD requests.",
    );
    for question in [
        "tests fail",
        "node.js",
        "deadbeef",
        "CI/CD",
        "node:18 fails",
        "HEAD requests",
    ] {
        let hits = repo.why(&["--json", question]).rows();
        assert!(
            !hits.is_empty() && hits.iter().all(|it| it.get("basis").is_none()),
            "{question}"
        );
    }
    write(&world.home.join("loose.txt"), "A line\n");
    for (question, message) in [
        ("src/gone.go:31", "there is no file src/gone.go"),
        ("gone.go:31 so slow", "there is no file gone.go"),
        ("Makefile:3", "there is no file Makefile"),
        ("src/gone.go", "there is no file"),
        ("tests/up.go:9", "has only 8 lines"),
        ("tests/up.go:0", "counted from 1"),
        ("tests/up.go:5-2", "FIRST-LAST"),
        ("image.png:1", "is not text"),
        ("../loose.txt:1", "is not in a git repository"),
    ] {
        repo.why(&[question]).fails_with(message);
    }
    let hash = repo.git(&["rev-parse", "--short", "HEAD"]);
    assert_eq!(repo.ties(&hash), ["wrote-commit alpha", "commit -"]);
    repo.git(&["clone", "--depth=1", "--no-local", ".", "../shallow"]);
    assert_has(
        &world.run(&["why", "shallow/tests/up.go:5"]).ok().out,
        "This clone is shallow",
    );
}

#[test]
fn a_reply_brings_the_turn_before_and_words_choose_the_passage() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    Talk::new(&world, &repo.top, "alpha").turn(
        "first",
        "what can we do about the depot?",
        "We could back off.",
    );
    let filler = String::from_iter((0..9).map(|nth| {
        format!("Step {nth} of the work went as it was planned, with no surprise.\n\n")
    }));
    let answer = format!(
        "{filler}The sleep is long, because the depot bans us.\n\nJitter is left out, since there is one client."
    );
    repo.turn(
        "alpha",
        ["yes, do it", &answer],
        "Write",
        &json!({ "file_path": "up.go", "content": RETRY }),
        &json!({}),
    );
    repo.put("up.go", RETRY);
    assert_eq!(
        repo.ties("up.go:5"),
        ["wrote-line alpha", "turn-before alpha"]
    );
    assert_has(&repo.why(&["up.go:5"]).out, "We could back off.");
    let reason = |words: &[&str]| {
        repo.why(&[&["--json", "up.go:5"], words].concat()).rows()[0]["why"].to_string()
    };
    assert_has(&reason(&[]), "depot bans us");
    assert_has(&reason(&["no", "jitter"]), "one client");
}

#[test]
fn an_agent_is_told_nothing_of_a_private_or_excluded_repository() {
    for rule in ["private", "exclude"] {
        with_and_without_daemon(|world| {
            let [payroll, shop, blog] =
                ["payroll", "shop", "blog"].map(|name| Repo::new(world, name));
            world.config(format!("{rule} = ['payroll']"));
            payroll.claude_writes("walrus", "pay.go", "const walrusSalary = 9000\n");
            payroll.commit("Pay the walrus");
            blog.claude_writes(
                "blog",
                "up.go",
                &format!("{RETRY}token = \"{}\"\n", made_up_token()),
            );
            blog.commit(&format!("Retry with {}", made_up_token()));
            shop.claude_writes("shop", "up.go", RETRY);
            world.git_worktree(&payroll.top, "wt");
            world.git_clone(&payroll.top, "copy", None);
            write(
                &world.home.join("forged/.git"),
                format!("gitdir: {}", arg(&payroll.top.join(".git"))),
            );
            write(&world.home.join("forged/pay.go"), "");
            link(payroll.top.join("pay.go"), &shop.top.join("link.go"));

            let mut tools = world.tools_in(&shop.top);
            for file in [
                "../payroll/pay.go",
                "../wt/pay.go",
                "../copy/pay.go",
                "../forged/pay.go",
                "link.go",
            ] {
                for question in [file.to_owned(), format!("{file}:1")] {
                    let ran = world.run_as_agent(&shop.top, &["why", &question]);
                    assert_eq!(ran.code, 2, "{question}: {}", ran.out);
                    assert_lacks(
                        &(ran.err + &tools.call("why", json!({ "question": question }))),
                        "walrus",
                    );
                }
            }
            // The tool says the same of a file, whether or not it is there.
            let note = write(&world.register(&payroll.top).join("plan.md"), "A plan\n");
            for file in [write(&payroll.top.join("plans/layoffs.go"), "x\n"), note] {
                let questions = ["", ":1", ":0", ":9 so slow", " retries"]
                    .map(|rest| format!("{}{rest}", arg(&file)));
                let mut answers = || {
                    questions
                        .each_ref()
                        .map(|it| tools.call("why", json!({ "question": it })))
                };
                let while_it_is_there = answers();
                fs::remove_file(&file).unwrap();
                assert_eq!(while_it_is_there, answers());
            }
            assert_has(
                &tools.call("why", json!({ "question": "../blog/up.go:9" })),
                "Tie to the code",
            );
            assert_eq!(
                world
                    .run_as_agent(&world.home.join("forged"), &["why", "HEAD"])
                    .code,
                2
            );
            let open = world
                .run_as_agent(&shop.top, &["why", "../blog/up.go:9"])
                .ok()
                .out;
            assert_has(&open, "--resume blog");
            assert_lacks(&open, &made_up_token());
            assert_has(&payroll.why(&["pay.go:1"]).ok().out, "Pay the walrus");
            let own = world.run_as_agent(&payroll.top, &["why", "pay.go:1"]);
            assert_eq!(own.out.contains("--resume walrus"), rule == "private");
        });
    }
}

#[cfg(unix)]
fn script(path: &std::path::Path, body: &str) -> PathBuf {
    use std::os::unix::fs::PermissionsExt;
    write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    path.to_owned()
}

#[test]
#[cfg(unix)]
fn a_judge_may_point_at_a_turn_or_a_commit_and_is_sent_nothing_private() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.claude_writes("alpha", "up.go", RETRY);
    repo.commit("Retry uploads\n\nThe depot is often busy.");
    let (sent, reply) = (world.home.join("sent"), world.home.join("reply"));
    let judge = script(
        &world.home.join("judge"),
        &format!("cat >>'{}'; cat '{}'", arg(&sent), arg(&reply)),
    );
    let config = format!("[judge]\ncommand = ['{}']", arg(&judge));
    world.config(&config);
    for (quote, connection) in [
        ("I tidied the imports.", "wrote-line"),
        ("The depot is often busy.", "commit"),
    ] {
        write(&reply, json!({ "passage": 1, "quote": quote }).to_string());
        let hits = repo.why(&["--json", "up.go:5"]).rows();
        assert_eq!(
            ["role", "why", "connection"].map(|it| text(&hits[0][it])),
            ["answer", quote, connection]
        );
        assert!(hits.iter().any(|it| it["connection"] == "wrote-line"));
    }
    assert_has(
        &fs::read_to_string(&sent).unwrap(),
        "time.Sleep(sevenSeconds)",
    );
    fs::remove_file(&sent).unwrap();
    world.config(format!("private = ['shop']\n{config}"));
    assert_has(&repo.why(&["up.go:5"]).ok().out, "bans faster");
    assert!(!sent.exists());
}

#[test]
#[cfg(unix)]
fn no_name_is_an_option_or_a_pattern() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    let names = [
        "--output=x",
        "-L1,1",
        ":(top)a",
        ":!b",
        "*.go",
        "größe 値.go",
        "q\"uo\tte",
        "a.go",
        "HEAD",
    ];
    for (session, name) in ('a'..).zip(names) {
        repo.claude_writes(
            &session.to_string(),
            name,
            &format!("{}\n", session.to_string().repeat(20)),
        );
        repo.commit(name);
    }
    for (session, name) in ('a'..).zip(names) {
        assert_eq!(
            repo.ties(&format!("{name}:1")),
            [&format!("wrote-line {session}"), "commit -"],
            "{name}"
        );
        assert_eq!(
            repo.ties(name),
            ["commit -", &format!("edited-file {session}")],
            "{name}"
        );
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
#[cfg(unix)]
fn a_repositorys_config_runs_nothing() {
    let world = World::new();
    let repo = Repo::new(&world, "shop");
    repo.put(".gitattributes", "* filter=trap diff=trap\n");
    repo.claude_writes("alpha", "up.go", RETRY);
    repo.commit("Retry");
    repo.codex_appends("codex", "up.go", FLUSH);
    repo.commit("Flush");
    let signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n\n";
    let signed = write(
        &world.home.join("signed"),
        repo.git(&["cat-file", "commit", "HEAD"])
            .replacen("\n\n", signature, 1),
    );
    repo.git(&[
        "reset",
        repo.git(&["hash-object", "-w", "-t", "commit", arg(&signed)])
            .trim(),
    ]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.git(&[
        "clone",
        "--filter=blob:none",
        "--no-local",
        ".",
        "../partial",
    ]);
    let partial = repo.at(world.home.join("partial"));
    repo.append("up.go", "const addedByHand = 31\n");

    let sprung = world.home.join("sprung");
    let trap = script(
        &world.home.join("trap"),
        &format!("touch '{}'", arg(&sprung)),
    );
    let keys = "core.fsmonitor core.pager pager.blame pager.log diff.external diff.trap.textconv diff.trap.command \
                filter.trap.clean filter.trap.smudge filter.trap.process gpg.program remote.origin.uploadpack";
    for checkout in [&repo, &partial] {
        for key in keys.split(' ') {
            checkout.git(&["config", key, arg(&trap)]);
        }
        checkout.git(&["config", "log.showSignature", "true"]);
        checkout.git(&["config", "color.ui", "always"]);
        for question in ["up.go:1-14", "up.go", "HEAD"] {
            checkout.why(&[question]);
        }
    }
    assert_eq!(repo.authors("up.go"), "aaaaaaaacccccc.");
    partial.why(&["up.go:5"]).fails_with("partial clone");
    assert!(!sprung.exists());
    repo.git(&["log", "-1"]);
    assert!(sprung.exists(), "the trap does not work");
}
