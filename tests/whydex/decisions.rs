//! `decisions`: what is explicit, what a judge adds, and the page for a team.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::talk::Talk;
use crate::terminal::Terminal;
use crate::world::*;

const KAFKA: &str = "Receipts go through `Kafka`.";
const POSTGRES: &str = "Receipts go through Postgres from now on.";
const REASON: &str = "Nobody on call can run a broker.";
const SALARIES: &str = "Salaries are rounded up.";

/// A judge on loopback.
pub struct Judge {
    prompts: Receiver<String>,
}

impl Judge {
    /// With no reply, it hangs.
    pub fn new(
        world: &World,
        config: &str,
        settings: &str,
        reply: fn(&str) -> Option<Value>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        world.config(format!(
            "{config}\n[judge]\nurl = \"http://{address}\"\nmodel = \"m\"\n{settings}"
        ));
        let (sender, prompts) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let head = (&mut reader).lines().map(|it| it.unwrap().to_lowercase());
                let length = (head.take_while(|it| !it.is_empty()))
                    .filter_map(|it| it.strip_prefix("content-length: ")?.parse().ok())
                    .last();
                let request: Value =
                    serde_json::from_reader((&mut reader).take(length.unwrap())).unwrap();
                let prompt = text(&request["messages"][1]["content"]);
                let _ = sender.send(prompt.to_owned());
                let Some(reply) = reply(prompt) else {
                    let _ = reader.read_to_end(&mut Vec::new());
                    continue;
                };
                let body = json!({ "choices": [{ "message": { "content": reply.to_string() } }] })
                    .to_string();
                let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}", body.len());
                let _ = write!(&stream, "{head}\r\n\r\n{body}");
            }
        });
        Self { prompts }
    }

    /// Those since it was last asked.
    pub fn sent(&self) -> Vec<String> {
        self.prompts.try_iter().collect()
    }
}

/// It copies without Markdown, miscounts the passages, and has Postgres replace Kafka.
fn honest(prompt: &str) -> Option<Value> {
    let number = |text| Some(prompt.lines().position(|it| it.contains(text))? + 1);
    let pair = number(KAFKA).zip(number(POSTGRES));
    let pair = pair.map(|(earlier, later)| json!({ "earlier": earlier, "later": later }));
    let said = [KAFKA, POSTGRES, SALARIES]
        .into_iter()
        .filter(|it| prompt.contains(it));
    let claim = |it: &str| json!({ "passage": 9, "quote": it.replace('`', ""), "why": REASON });
    Some(json!({ "decisions": Vec::from_iter(said.map(claim)), "replaced": Vec::from_iter(pair) }))
}

fn listed(world: &World, flags: &[&str]) -> Vec<String> {
    let rows = world.rows(&[&["decisions"], flags].concat());
    let line = |row: &Value| format!("{}: {}", text(&row["status"]), text(&row["decision"]));
    rows.iter().map(line).collect()
}

fn dated(name: &str, description: &str, day: u8, body: &str) -> String {
    note(
        name,
        description,
        &format!("project\nmodified: 2026-03-{day:02}"),
        body,
    )
}

fn tool_result(talk: &Talk, tool: &str, input: &Value, result: Value) {
    let block = json!([{ "type": "tool_result", "tool_use_id": "1", "content": "", "is_error": result.is_string() }]);
    let mut record: Value = serde_json::from_str(&talk.record("user", "result", block)).unwrap();
    record["toolUseResult"] = result;
    talk.append(talk.call(tool, input))
        .append(format!("{record}\n"));
}

fn choose(talk: &Talk, question: &str, answer: &str) {
    let options = json!([{ "label": "Redis", "description": "Fast." }, { "label": "Files", "description": "No server." }]);
    let questions = json!([{ "question": question, "options": options }]);
    let result = json!({ "questions": questions, "answers": { question: answer } });
    tool_result(talk, "AskUserQuestion", &json!({}), result);
}

/// In `shop`, one session chooses Kafka and a later one Postgres.
fn two_sessions(world: &World) -> (PathBuf, Talk) {
    let (shop, memory) = world.repository("shop");
    write(
        &memory.join("cents.md"),
        dated(
            "cents",
            "Money must be in cents",
            1,
            "**Why:** floats drift.",
        ),
    );
    let answer = format!("{KAFKA} Its token is {}", made_up_token());
    Talk::new(world, &shop, "first").turn("a", "which queue?", &answer);
    let mut second = Talk::new(world, &shop, "second");
    second.time = "2026-05-06T10:00:00.000Z".into();
    second.turn("b", "rethink the queue", &format!("{POSTGRES} {REASON}"));
    world.enable_archive();
    (shop, second)
}

#[test]
fn notes_with_a_reason_are_listed_newest_first_with_their_status() {
    let world = &World::new();
    for (day, name, description, body) in [
        (
            1,
            "kafka",
            "Jobs must go through Kafka",
            "**Why:** it replays.",
        ),
        (
            2,
            "postgres",
            "Jobs must go through Postgres",
            "Supersedes [[kafka]].\n\n**Why:** no broker.",
        ),
        (
            3,
            "graphql",
            "Rejected: a GraphQL API",
            "**Why:** one client.",
        ),
        (
            4,
            "audit-log",
            "How events are kept",
            "We keep the log for a year, because the law says so.",
        ),
        (5, "no-reason", "Never deploy on Fridays", "It is a rule."),
        (5, "fact", "The linter rejects tabs", "**Why:** it is old."),
        (5, "idea", "Nice-to-have: add a cache", "**Why:** speed."),
        (
            5,
            "regions",
            "Hosting",
            "We run in one region. We decided against two. It is cheap.\n\n**Why:** cost.",
        ),
        (
            6,
            "pages",
            "Pages render on the server",
            "**Why:** speed.\n\n**How to apply:** keep names out of them. See the wiki.",
        ),
        (
            6,
            "migration-status",
            "Half of the tables have moved",
            "**Why:** to keep track.",
        ),
        (
            7,
            "wasm",
            "Plugins in WASM",
            "Status: proposed\n\n**Why:** safety.",
        ),
        (
            8,
            "freeze",
            "Do not merge until 2026-03-20",
            "**Why:** the release.",
        ),
    ] {
        world.put("shop", name, dated(name, description, day, body));
    }
    world.put(
        "shop",
        "terse",
        note("terse", "Be terse", "feedback", "**Why:** time."),
    );
    let expected = [
        "in-force: Pages render on the server … keep names out of them.",
        "in-force: We run in one region. We decided against two.",
        "in-force: We keep the log for a year, because the law says so.",
        "rejected: Rejected: a GraphQL API",
        "in-force: Jobs must go through Postgres",
        "replaced: Jobs must go through Kafka",
    ];
    assert_eq!(listed(world, &[]), expected);
    let ran = world.run(&[
        "decisions",
        "--json",
        "--status",
        "replaced",
        "--until",
        "2026-03-01",
    ]);
    assert_eq!(ran.out.matches("\"status\"").count(), 1);
    let row = &ran.rows()[0];
    assert_eq!(
        (stem(row), stem(&row["replaced_by"])),
        ("kafka".into(), "postgres".into())
    );
    assert_eq!(row["why"], "it replays.");
    assert_has(
        &world.run(&["decisions"]).ok().out,
        "Replaced by: Jobs must go through Postgres",
    );
    assert_eq!(world.run(&["decisions", "--since", "2026-04-01"]).code, 1);
}

#[test]
fn a_record_has_its_own_status() {
    let world = World::new();
    let (shop, memory) = world.repository("shop");
    write(&memory.join("a.md"), "text");
    for (nth, status) in (1..).zip(["Superseded by ADR-2", "Accepted", "Rejected", "Proposed"]) {
        let text = format!(
            "# R\nDate: 2026-03-0{nth}\n\nStatus: {status}\n\n## Context\n\nLoad.\n\n## Decision\n\nUse {nth}."
        );
        write(&shop.join(format!("docs/adr/000{nth}-r.md")), text);
    }
    assert_eq!(
        listed(&world, &[]),
        ["rejected: Use 3.", "in-force: Use 2.", "replaced: Use 1."]
    );
    let page = world.run(&["decisions", "--markdown"]).ok().out;
    assert_has(
        &page,
        "Use 1.\n  - Why: Load.\n  - Replaced by: Use 2.\n  - Source: the record docs/adr/0001-r.md\n",
    );
}

#[test]
fn answered_questions_and_accepted_plans_are_decisions() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    let plan = |title: &str| json!({ "plan": format!("# Plan: {title}\n\n## Context\n\nIt is slow.\n\n## Steps\n\n- Go") });
    choose(talk.prompt("a", "add a cache"), "Which store?", "Files");
    choose(
        talk.prompt("b", "and sessions"),
        "Which one here?",
        "what is the difference?",
    );
    choose(&talk, "What would you like to do next?", "Redis");
    tool_result(
        talk.prompt("c", "plan it"),
        "ExitPlanMode",
        &plan("Shard"),
        json!("Error: declined"),
    );
    talk.answer("What should I change?");
    tool_result(
        talk.prompt("d", "again"),
        "ExitPlanMode",
        &plan("Index"),
        plan("Index"),
    );
    talk.turn(
        "e",
        &format!(
            "Implement the following plan:\n\n{}",
            text(&plan("Index")["plan"])
        ),
        "Done.",
    );
    tool_result(
        talk.prompt("f", "more"),
        "ExitPlanMode",
        &plan("Batch"),
        json!("Error: declined"),
    );
    talk.turn("g", "Implement the plan.", "Done.");
    world.enable_archive();
    assert_eq!(
        listed(&world, &[]),
        [
            "in-force: Files",
            "rejected: Redis",
            "in-force: Index",
            "in-force: Batch"
        ]
    );
    let reasons = Vec::from_iter(
        world
            .rows(&["decisions"])
            .iter()
            .map(|it| it["why"].clone()),
    );
    assert_eq!(
        json!(reasons),
        json!(["No server.", null, "It is slow.", "It is slow."])
    );
    let told = world.tools_in(&world.home).call("decisions", json!({}));
    assert_has(
        &told,
        "Asked: \"Which store?\"\n  Why: \"No server.\"\n  Turned down: \"Redis\"",
    );
}

#[test]
fn each_rejected_option_stands_alone_with_the_one_that_was_chosen() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    let options = ["Redis", "Files", "Kafka"].map(|it| json!({ "label": it, "description": "" }));
    let questions = json!([{ "question": "Which store?", "options": options }]);
    let result = json!({ "questions": questions, "answers": { "Which store?": "Files" } });
    tool_result(
        talk.prompt("a", "add a cache"),
        "AskUserQuestion",
        &json!({}),
        result,
    );
    talk.answer("Done.");
    world.enable_archive();
    let asked = json!({ "status": "rejected" });
    for printed in [
        world.run(&["decisions", "--status", "rejected"]).ok().out,
        world
            .run(&["decisions", "--status", "rejected", "--markdown"])
            .ok()
            .out,
        world
            .tools_in(&world.home)
            .call("decisions", asked)
            .replace('"', ""),
    ] {
        assert_eq!(
            printed.matches("Chosen instead: Files").count(),
            2,
            "{printed}"
        );
        assert_lacks(&printed, "Turned down");
    }
    assert_eq!(
        listed(&world, &["--status", "rejected"]),
        ["rejected: Redis", "rejected: Kafka"]
    );
}

#[test]
fn a_rewound_turn_is_no_decision_even_if_the_judge_has_read_it() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    let prompt_after_the_start = |key: &str| {
        let mut record: Value =
            serde_json::from_str(&talk.record("user", key, json!("which queue?"))).unwrap();
        record["parentUuid"] = json!("reply");
        talk.append(format!("{record}\n"))
    };
    talk.turn("start", "hello", "Hello.");
    choose(prompt_after_the_start("a"), "Which store?", "Redis");
    talk.answer(KAFKA);
    world.enable_archive();
    let judge = Judge::new(&world, "", "", honest);
    assert_eq!(listed(&world, &["--yes"]).len(), 3);
    judge.sent();
    prompt_after_the_start("b").answer(POSTGRES);
    assert_eq!(
        listed(&world, &["--yes"]),
        [format!("in-force: {POSTGRES}")]
    );
    assert_lacks(&judge.sent().concat(), "Kafka");
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn the_judge_is_sent_each_session_once_and_only_with_consent() {
    let world = World::new();
    let (shop, second) = two_sessions(&world);
    let judge = Judge::new(&world, "", "", honest);
    for flags in [&[][..], &["--dry-run", "--yes"]] {
        let ran = world.run(&[&["decisions"], flags].concat()).ok();
        assert_has(&ran.err, "has 2 sessions to read");
        assert_has(&ran.out, "Money must be in cents");
    }
    let mut asked = Terminal::open(&world, &["decisions", "--json"], (200, 50));
    assert_eq!(asked.shows("Send it? [y/N]").press("n\r").exit_code(), 0);
    listed(&world, &["--yes", "--no-judge"]);
    world.run_as_agent(&shop, &["decisions", "--yes"]).ok();
    world.tools_in(&shop).call("decisions", json!({}));
    assert!(judge.sent().is_empty());

    let expected = [
        format!("in-force: {POSTGRES}"),
        format!("replaced: {KAFKA}"),
        "in-force: Money must be in cents".into(),
    ];
    assert_eq!(listed(&world, &["--yes"]), expected);
    let sent = judge.sent();
    assert_eq!(sent.len(), 3);
    assert_lacks(&sent.concat(), &made_up_token());
    let rows = world.rows(&["decisions", "--yes"]);
    assert_eq!(
        [&rows[0]["why"], &rows[1]["why"]],
        [&json!(REASON), &Value::Null]
    );
    assert_eq!(rows[1]["replaced_by"]["id"], rows[0]["id"]);
    assert_has(
        &world
            .tools_in(&shop)
            .call("decisions", json!({ "status": "replaced" })),
        KAFKA,
    );
    world.run(&["index", "--rebuild"]).ok();
    assert_eq!(world.run(&["decisions", "--yes"]).err, "");

    second.turn(
        "c",
        "now please paint the big button on the front page in green",
        "It is green.",
    );
    assert_eq!(listed(&world, &["--yes"]), expected);
    let sent = judge.sent();
    assert!(sent.len() == 1 && !sent[0].contains("Postgres"), "{sent:?}");
}

#[test]
fn a_judge_strikes_out_what_decides_nothing_and_adds_what_is_not_explicit() {
    let world = World::new();
    let (fact, rule) = ("The linter never finishes", "Receipts are queued");
    world.put("shop", "a", dated("a", fact, 1, "**Why:** it reads all."));
    world.put("shop", "b", dated("b", rule, 2, "**Why:** mail is slow."));
    let by_words = [format!("in-force: {fact}")];
    let _liar = Judge::new(&world, "", "", |_| {
        Some(json!({ "not_decisions": [1, 3], "replaced": [] }))
    });
    assert_eq!(listed(&world, &["--yes"]), by_words);
    let _judge = Judge::new(&world, "", "", |_| {
        Some(json!({ "not_decisions": [1], "replaced": [] }))
    });
    assert_eq!(listed(&world, &["--yes"]), [format!("in-force: {rule}")]);
    assert_eq!(listed(&world, &["--no-judge"]), by_words);
}

#[test]
fn striking_out_one_decision_of_a_turn_keeps_the_others() {
    let world = World::new();
    Talk::in_repository(&world, "shop").turn("a", "go on", &format!("{KAFKA} {SALARIES}"));
    world.enable_archive();
    let _judge = Judge::new(&world, "", "", |prompt| {
        let mut reply = honest(prompt)?;
        reply["not_decisions"] = json!([1]);
        Some(reply)
    });
    assert_eq!(
        listed(&world, &["--yes"]),
        [format!("in-force: {SALARIES}")]
    );
}

#[test]
fn an_exact_repeat_is_listed_once_as_of_its_last_time() {
    let world = World::new();
    let (shop, _) = world.repository("shop");
    for (session, day) in [("first", 6), ("second", 7)] {
        let mut talk = Talk::new(&world, &shop, session);
        talk.time = format!("2026-05-0{day}T10:00:00.000Z");
        choose(talk.prompt(session, "add a cache"), "Which store?", "Files");
    }
    world.enable_archive();
    let expected = ["in-force: Files", "rejected: Redis"];
    assert_eq!(listed(&world, &[]), expected);
    assert_eq!(listed(&world, &["--since", "2026-05-07"]), expected);
}

#[test]
fn forgetting_a_turn_erases_its_verdicts_and_no_others() {
    let world = World::new();
    two_sessions(&world);
    let judge = Judge::new(&world, "", "", honest);
    let id = text(&world.row(&["decisions", "--yes"])["id"]).to_owned();
    let number = u64::from_str_radix(&id, 16).unwrap().to_string();
    assert!(judge.sent().len() == 3 && world.has_stored(&number));
    world.run(&["archive", "forget", "--yes", &id]).ok();
    assert!(!world.has_stored(&number) && !world.has_stored(REASON));
    assert_eq!(
        listed(&world, &["--yes"]),
        [
            &format!("in-force: {KAFKA}"),
            "in-force: Money must be in cents"
        ]
    );
    assert!(judge.sent().is_empty());
}

#[test]
fn a_private_project_reaches_no_judge_agent_or_page_unasked() {
    let world = World::new();
    let payroll = world.repository("payroll").0;
    let talk = Talk::new(&world, &payroll, "pay");
    choose(
        talk.prompt("p", "round them"),
        "Where do salaries go?",
        "Files",
    );
    talk.answer(SALARIES);
    let (shop, _) = two_sessions(&world);
    let private = "private = [\"payroll\"]";
    let judge = Judge::new(&world, private, "", honest);
    listed(&world, &["--yes"]);
    assert_lacks(&judge.sent().concat(), "alaries");

    let _judge = Judge::new(&world, private, "allow = [\"payroll\"]", honest);
    assert_has(&listed(&world, &["--yes"]).concat(), SALARIES);
    let given = |folder| {
        world.run_as_agent(folder, &["decisions"]).out
            + &world.tools_in(folder).call("decisions", json!({}))
    };
    assert_lacks(&given(&shop), "alaries");
    assert_eq!(given(&payroll).matches(SALARIES).count(), 2);
    assert_lacks(&world.run(&["decisions", "--markdown"]).ok().out, "alaries");
    assert_has(
        &world
            .run(&["decisions", "--markdown", "--project", "payroll"])
            .out,
        SALARIES,
    );
    world.config("exclude = [\"payroll\"]");
    assert_lacks(&world.run(&["decisions"]).ok().out, "alaries");
}

#[test]
fn a_judge_that_lies_hangs_or_fails_costs_one_warning_and_is_asked_again() {
    let world = World::new();
    two_sessions(&world);
    let replies: [fn(&str) -> Option<Value>; 3] = [
        |_| Some(json!({ "decisions": [{ "passage": 1, "quote": "We chose MongoDB for it." }] })),
        |_| Some(json!("I cannot help with that.")),
        |_| None,
    ];
    for reply in replies {
        let _judge = Judge::new(&world, "", "timeout = 1", reply);
        let ran = world.run(&["decisions", "--yes", "--json"]).ok();
        assert_eq!(ran.err.matches("warning:").count(), 1, "{}", ran.err);
        assert_eq!(stems(&ran.rows()), ["cents"]);
    }
    let _judge = Judge::new(&world, "", "", honest);
    assert_eq!(listed(&world, &["--yes"]).len(), 3);
}

#[test]
fn the_page_is_masked_inert_and_the_same_on_any_day_and_machine() {
    let page = |now: &str| {
        let world = World::new().with_env("WHYDEX_NOW", now);
        let (shop, memory) = world.repository("shop");
        let why = format!(
            "**Why:** see {} and {}, with {}\n<script>x</script> ![a](http://e.example/a)\u{1b}[2J",
            shop.join("a.rs").display(),
            world.home.join("notes").join("b.txt").display(),
            made_up_token()
        );
        write(
            &memory.join("cents.md"),
            dated("cents", "Money must be in `cents`", 1, &why),
        );
        world.run(&["decisions", "--markdown"]).ok().out
    };
    let first = page("2026-04-01T00:00:00Z");
    assert_eq!(first, page("2027-04-01T00:00:00Z"));
    assert_has(
        &first,
        "## shop\n\n### In force\n\n- **2026-03-01** Money must be in cents\n",
    );
    assert_has(&first, "a.rs and …/b.txt, with ");
    assert_has(
        &first,
        r"&lt;script>x&lt;/script> \!\[a\]\(http\://e.example/a)",
    );
    assert_lacks(&first, &made_up_token()[4..]);
    assert_lacks(&first, "\u{1b}");
}
