//! No command but `show --raw`, no tool and no hook gives out any part of a secret.

use serde_json::json;

use crate::mcp::Session;
use crate::talk::Talk;
use crate::world::*;

const SECRET: &str = "Vq7mZp2xLw9kT4hRb8NcY3sDf6Gj";
const SUBJECT: &str = "purple walrus migration";

/// All that whydex says of the notes on `SUBJECT`, to people and to agents.
fn all_output(world: &World, path: &str) -> String {
    let mut output = String::new();
    for command in [
        &["search", SUBJECT][..],
        &["why", SUBJECT],
        &["dupes"],
        &["dupes", "--like", SUBJECT],
        &["list"],
        &["projects"],
        &["audit"],
        &["show", path],
    ] {
        for format in [&[][..], &["--json"]] {
            let ran = world.run(&[command, format].concat());
            assert!(ran.code <= 1, "{}", ran.err);
            output += &(ran.out + &ran.err);
        }
    }
    output += &world.run(&["forget", "--dry-run", path]).ok().out;
    let mut session = Session::start(world.command(&["mcp"]), false);
    for (tool, arguments) in [
        ("search", json!({ "query": SUBJECT })),
        ("why", json!({ "question": SUBJECT })),
        ("read_note", json!({ "note": path })),
        ("find_similar", json!({ "text": SUBJECT })),
        ("digest", json!({})),
        ("tidy", json!({})),
        ("audit", json!({})),
    ] {
        output += &session.call(tool, arguments);
    }
    let event = json!({ "prompt": format!("plan the {SUBJECT}") }).to_string();
    let mut hook = world.command(&["hook"]);
    hook.env("WHYDEX_FAULT", "deadline:60000");
    output + &finish(&mut hook, event.as_bytes()).ok().out
}

#[test]
fn no_part_of_a_secret_is_given_out_wherever_it_stands() {
    let with_reason = |reason: &str| {
        let body = format!("Do the {SUBJECT} at night.\n\n**Why:** {reason}");
        note("plan", SUBJECT, "project", &body)
    };
    let key =
        format!("-----BEGIN PRIVATE KEY-----\n\n{SECRET}\n\n{SECRET}\n-----END PRIVATE KEY-----");
    // Each of these fields is shortened in the middle of the secret.
    let at_cut = |limit: usize| format!("{},password={SECRET}", "y".repeat(limit - 20));
    for file in [
        with_reason(&format!("the password for the {SUBJECT} is \"{SECRET}\".")),
        with_reason(&key.replace('\n', "\n> ")),
        with_reason(&format!(
            "see\n| User | Password |\n|-|-|\n| {SUBJECT} | {SECRET} |"
        )),
        with_reason(&format!(
            "pass\u{200b}word: {}\u{ad}{}",
            &SECRET[..9],
            &SECRET[9..]
        )),
        note(&at_cut(300), &at_cut(2000), &at_cut(40), SUBJECT),
        format!(
            "---\ntype: AKIA{SECRET}\nmodified: {}\n---\n{SUBJECT}",
            at_cut(40)
        ),
    ] {
        let world = World::new();
        let path = world.put("app", "plan", &file);
        world.put("other", "plan", &file);
        let output = all_output(&world, arg(&path)).to_lowercase();
        assert_has(&output, "walrus");
        for start in 0..=SECRET.len() - 6 {
            assert_lacks(&output, &SECRET[start..start + 6].to_lowercase());
        }
        assert!(
            !world.rows(&["audit", "--check", "secret"]).is_empty(),
            "{file}"
        );
        assert_has(
            &world.run(&["show", "--raw", arg(&path)]).ok().out,
            &SECRET[9..],
        );
    }
}

#[test]
fn a_mask_changes_neither_the_fields_nor_the_lines_of_a_note() {
    let world = World::new();
    let body = format!(
        "Password:\n{SECRET}\n\n**Why:** the password is **{SECRET}** for a walrus.\n\n**How to apply:** ask."
    );
    let description = format!("\"use password=\\\"{SECRET}\\\" here\"");
    world.put("app", "a", note("a", &description, "project", &body));
    let (hit, mask) = (world.row(&["search", "walrus"]), "x".repeat(SECRET.len()));
    assert_eq!(hit["description"], format!("use password=\"{mask}\" here"));
    assert_eq!(
        hit["why"],
        format!("the password is **{mask}** for a walrus.")
    );
    assert_eq!(hit["line"], 9);
}

#[test]
fn no_search_spells_out_a_secret() {
    let world = World::new();
    world.put("app", "env", "For the walrus:\nDB_PASS=marzipanquokka\n");
    assert_eq!(world.found("walrus"), ["env"]);
    for query in ["marzipanquokka", "marzi", "marzipanquokkb"] {
        assert!(world.found(query).is_empty(), "{query}");
    }
    assert!(!world.has_stored("marzipan"));
}

#[test]
fn the_reply_to_a_request_for_a_password_is_masked() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "app");
    talk.turn(
        "a",
        "the password is required",
        "What is the staging password?",
    );
    // The question is archived by one run, and the reply by the next.
    world.enable_archive();
    talk.turn("b", "Xk9#mQ2$vL7pW", "Signed in. Which token shall I use?");
    talk.turn("c", SECRET, "Done.")
        .turn("d", "the password is swordfish", "Yes.");
    let prompts = ["a", "b", "c", "d"].map(|key| world.row(&["show", key])["prompt"].clone());
    assert_eq!(prompts[0], "the password is required");
    assert_eq!(prompts[1], "xxxxxxxxxxxxx");
    for secret in ["mQ2$vL7pW", SECRET, "swordfish"] {
        assert!(!world.has_stored(secret), "{secret}");
    }
}
