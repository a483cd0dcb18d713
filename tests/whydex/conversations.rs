//! Turns are searched, quoted and recalled beside the notes.

use std::fs;

use serde_json::json;

use crate::mcp::Session;
use crate::talk::*;
use crate::terminal::Terminal;
use crate::world::*;

const QUESTION: &str = "did we reject mongodb for the invoice ledger";
const REASON: &str = "it cannot lock two accounts in one transaction";

/// The sample, and a decision in a repository of its own.
fn with_a_decision() -> (World, Talk) {
    let world = World::sample();
    let talk = Talk::in_repository(&world, "billing");
    let options = format!(
        "1. MongoDB for the invoice ledger. I would reject MongoDB, because {REASON}.\n\
         2. SQLite with an append-only table."
    );
    talk.turn(
        "asked",
        "Where should the invoice ledger be stored from now on?",
        &options,
    );
    talk.turn(
        "agreed",
        "yes, do 2",
        "The entries now go into `ledger.sqlite`.",
    );
    world.enable_archive();
    (world, talk)
}

#[test]
fn the_reason_for_a_rejection_outlives_its_transcript() {
    let (world, talk) = with_a_decision();
    let answer = world.row(&["why", QUESTION]);
    for (field, value) in [
        ("role", "answer"),
        ("source", "conversation"),
        ("turn", "asked"),
        ("agent", "claude-code"),
        ("session", "billing"),
        ("project", "billing"),
        ("modified", "2026-05-04T10:00:00Z"),
        ("path", arg(&talk.path)),
    ] {
        assert_eq!(answer[field], value);
    }
    assert_has(text(&answer["resume"]), "claude --resume billing");

    talk.expire();
    fs::remove_dir_all(world.cache()).unwrap();
    let mut why = world.command(&["why", "--strict", QUESTION, "two weeks ago"]);
    why.current_dir(world.repository("other").0)
        .env("WHYDEX_NOW", "2026-05-18T12:00:00Z");
    let screen = finish(&mut why, b"").ok().out;
    for part in [
        REASON,
        "billing · conversation · 2026-05-04",
        "The turn after",
        "yes, do 2",
    ] {
        assert_has(&screen, part);
    }
    assert_lacks(&screen, "--resume");
}

#[test]
fn a_proposal_is_given_with_the_words_that_overruled_it() {
    let world = World::sample();
    let overruling =
        "No, you have that wrong, and we go with MongoDB as the operators run nothing else.";
    let proposal = format!("I would reject MongoDB for the invoice ledger, because {REASON}.");
    Talk::in_repository(&world, "billing")
        .turn(
            "asked",
            "Where should the invoice ledger be stored?",
            &proposal,
        )
        .turn("overruled", overruling, "Done.");
    world.enable_archive();
    let screen = world.run(&["why", QUESTION]).ok().out;
    assert_has(&screen, REASON);
    assert_has(&screen, "we go with MongoDB");
    let prompt = json!({ "prompt": "should the invoice ledger be stored in mongodb" });
    assert_has(&world.hook(&prompt), overruling);
}

#[test]
fn a_turn_that_only_asked_the_same_is_no_answer() {
    for (answer, code) in [
        ("I have no record.", 1),
        ("We rejected Tailwind because it doubled the build time.", 0),
    ] {
        let world = World::sample();
        Talk::in_repository(&world, "shop").turn("asked", "Why did we reject Tailwind?", answer);
        world.enable_archive();
        let ran = world.run(&["why", "--strict", "did we reject tailwind"]);
        assert_eq!(ran.code, code, "{}", ran.out);
        assert_eq!(world.run(&["why", "--strict", "why?"]).code, 1);
    }
}

#[test]
fn a_turn_is_shown_by_its_name_and_never_erased_by_it() {
    let (world, _) = with_a_decision();
    let name = "where should the invoice ledger be stored from now on?";
    assert_eq!(world.row(&["show", name])["turn"], "asked");
    world
        .run(&["show", "yes, do 2"])
        .fails_with("2 turns are called");
    world
        .run(&["archive", "forget", "--yes", name])
        .fails_with("is not the id");
}

#[test]
fn a_short_reply_is_found_by_the_answer_before_it() {
    let (world, _) = with_a_decision();
    assert_eq!(
        keys(&world.rows(&["search", "append"])),
        ["asked", "agreed"]
    );
    let shown = world.row(&["show", "agreed"]);
    assert_eq!(shown["prompt"], "yes, do 2");
    assert_eq!(shown["previous"], world.row(&["show", "asked"])["id"]);
    let screen = world
        .run(&["why", "do the entries go into ledger.sqlite"])
        .ok()
        .out;
    assert_has(&screen, REASON);
}

#[test]
fn a_note_that_answers_as_well_comes_first() {
    let (world, _) = with_a_decision();
    let body = format!("We rejected MongoDB for the invoice ledger.\n\n**Why:** {REASON}.");
    world.put(
        "billing",
        "ledger",
        note("ledger", "Ledger storage", "project", &body),
    );
    let hits = world.rows(&["why", QUESTION]);
    assert_eq!(
        (&hits[0]["role"], &hits[0]["name"]),
        (&json!("answer"), &json!("ledger"))
    );
    assert_eq!(keys(&hits), ["asked"]);
    assert_eq!(
        world.row(&["search", "mongodb invoice ledger"])["name"],
        "ledger"
    );
}

#[test]
fn why_says_when_neither_knows() {
    let (world, _) = with_a_decision();
    let ran = world.run(&["why", "--strict", "did we pick MongoDB over Cassandra"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.out, "No note or conversation mentions \"Cassandra\"");
}

#[test]
fn a_word_of_a_conversation_is_not_corrected_to_one_of_a_note() {
    let (world, talk) = with_a_decision();
    world.put("app", "tools", "We build with gradle.");
    talk.turn("c", "and the phone holder", "It sits in a grable.");
    let ran = world.run(&["search", "--json", "grable"]);
    assert_eq!((ran.rows().len(), &*ran.err), (1, ""));
}

#[test]
fn filters_choose_among_turns_and_tidying_leaves_them_alone() {
    let (world, talk) = with_a_decision();
    let found =
        |filter: &[&str]| keys(&world.rows(&[&["search", "mongodb"], filter].concat())).len();
    assert_eq!(found(&["--project", "billing", "--until", "2026-05-04"]), 2);
    for filter in [
        ["--project", "checkout"],
        ["--since", "2026-05-05"],
        ["--source", "memory"],
        ["--type", "project"],
    ] {
        assert_eq!(found(&filter), 0, "{filter:?}");
    }
    let id = world.row(&["show", "asked"])["id"].clone();
    for name in [text(&id), arg(&talk.path)] {
        world
            .run(&["forget", "--yes", name])
            .fails_with("of an indexed note");
    }
    assert_eq!(
        world.row(&["show", &format!("{}:1", arg(&talk.path))])["id"],
        id
    );
}

fn recalled(world: &World, folder: &str, session: &str) -> String {
    let prompt = "should the invoice ledger be stored in mongodb?";
    world.hook(&json!({ "session_id": session, "cwd": world.home.join(folder), "prompt": prompt }))
}

#[test]
fn the_hook_gives_a_turn_to_other_conversations_only() {
    let (world, _) = with_a_decision();
    assert_eq!(recalled(&world, "billing", "billing"), "");
    let context = recalled(&world, "other", "one");
    assert_has(&context, REASON);
    assert_has(&context, "project billing, conversation, 2026-05-04");
    for prompt in [
        "write a haiku about autumn",
        "fix the typo in the header",
        "yes, do 2",
    ] {
        assert_eq!(world.hook(&json!({ "prompt": prompt })), "", "{prompt}");
    }
}

#[test]
fn an_agent_can_ask_for_turns_alone_and_hears_when_a_transcript_is_gone() {
    let (world, talk) = with_a_decision();
    let mut session = Session::start(world.command(&["mcp"]), false);
    let asked = json!({ "query": "mongodb lock accounts", "type": "conversation" });
    assert_has(&session.call("search", asked), "cannot lock two");
    let mut read = || session.call("read_note", json!({ "note": "asked" }));
    assert_lacks(&read(), "is gone");
    fs::remove_file(&talk.path).unwrap();
    assert_has(&read(), "Its transcript is gone");
}

#[test]
fn agents_get_turns_unless_the_project_is_private() {
    let (world, talk) = with_a_decision();
    let mut session = Session::start(world.command(&["mcp"]), false);
    let id = world.row(&["show", "asked"])["id"].clone();
    let mut ask_all = || {
        [
            session.call("why", json!({ "question": QUESTION })),
            session.call("search", json!({ "query": "mongodb lock accounts" })),
            session.call("read_note", json!({ "note": id })),
            session.call("read_note", json!({ "note": "asked" })),
            recalled(&world, "other", &fastrand::u64(..).to_string()),
        ]
    };
    ask_all()
        .iter()
        .for_each(|reply| assert_has(reply, "cannot lock two"));
    world.config("private = ['billing']");
    assert_has(&recalled(&world, "billing", "its own"), REASON);
    fs::remove_dir_all(world.home.join("billing")).unwrap();
    fs::remove_dir_all(talk.path.parent().unwrap()).unwrap();
    ask_all()
        .iter()
        .for_each(|reply| assert_lacks(reply, "cannot lock two"));
    assert_has(&world.run(&["why", QUESTION]).out, REASON);
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn the_browser_previews_a_turn_and_does_not_change_it() {
    let (world, _) = with_a_decision();
    Terminal::open(&world, &["browse", "mongodb", "lock"], (100, 30))
        .shows("conversation · 2026-05-04")
        .shows("# Answer")
        .press("\x06")
        .shows("archive forget");
}

#[test]
fn a_blank_project_erases_nothing() {
    let (world, _) = with_a_decision();
    let before = world.turns();
    for name in ["", " "] {
        world
            .run(&["archive", "forget", "--project", name, "--yes"])
            .fails_with("is empty");
    }
    assert_eq!(world.turns(), before);
}

#[test]
fn a_transcript_that_is_gone_is_not_given_as_a_place() {
    let (world, talk) = with_a_decision();
    talk.expire();
    for flag in ["--paths", "--vimgrep"] {
        let ran = world.run(&["search", flag, "mongodb"]);
        assert_eq!((ran.code, &*ran.out), (1, ""));
        assert_has(&ran.err, "transcripts are gone");
    }
    let mut session = Session::start(world.command(&["mcp"]), false);
    assert_lacks(
        &session.call("search", json!({ "query": "mongodb" })),
        ".jsonl",
    );
}

#[test]
fn a_search_of_turns_says_that_there_is_no_archive() {
    let ran = World::sample().run(&["search", "--source", "conversation", "websockets"]);
    assert_has(&ran.err, "archive enable");
}

#[test]
fn a_setup_that_fails_leaves_the_archive_off() {
    let world = World::sample();
    world.config("exclude = 'x'");
    assert_eq!(world.run(&["setup", "archive", "--yes"]).code, 2);
    assert!(!world.archive_file().exists());
}

#[test]
fn a_stock_reply_does_not_recall_the_last_time_that_it_was_typed() {
    let (world, talk) = with_a_decision();
    talk.turn("stock", "sounds splendid", "The splendid index is built.");
    assert_eq!(world.hook(&json!({ "prompt": "sounds splendid" })), "");
}
