use serde_json::json;

use crate::world::*;

#[test]
fn the_reason_is_the_first_line_and_a_later_reversal_is_shown() {
    let world = World::sample();
    let out = world.run(&["why", "why did we drop kafka"]).ok().out;
    assert!(
        out.starts_with("Why       nobody on call could run a broker."),
        "{out}"
    );
    for part in [
        "We ruled out Kafka",
        "add workers before",
        "checkout",
        "2026-03-12",
        "queue-choice.md:12",
        "2026-09-15, later",
    ] {
        assert_has(&out, part);
    }
    let rows: Vec<_> = world
        .rows(&["why", "why did we drop kafka"])
        .iter()
        .map(|row| json!([stem(row), row["role"], row["connection"]]))
        .collect();
    assert_eq!(rows[0], json!(["queue-choice", "answer", null]));
    assert!(
        rows.contains(&json!(["on-call-rota", "related", "linked-from-answer"])),
        "{rows:?}"
    );
    assert!(
        rows.contains(&json!(["event-stream", "related", "same-subject"])),
        "{rows:?}"
    );
}

#[test]
fn notes_that_link_to_the_answer_are_shown() {
    let world = World::new();
    world.put(
        "app",
        "project_queue_choice",
        "We ruled out Kafka.\n\n**Why:** too heavy.",
    );
    world.put("app", "workers", "See [[queue-choice]].");
    let rows = world.rows(&["why", "kafka"]);
    assert_eq!(
        (stem(&rows[1]), &rows[1]["connection"]),
        ("workers".into(), &json!("links-to-answer"))
    );
}

#[test]
fn with_no_why_section_it_quotes_a_reason_or_admits_there_is_none() {
    let world = World::new();
    world.put(
        "app",
        "a",
        "We use pnpm.\n\nWe left npm for pnpm because installs were slow.",
    );
    world.put("app", "b", "We use Terraform.");
    assert_eq!(
        world.row(&["why", "pnpm"])["why"],
        "We left npm for pnpm because installs were slow."
    );
    assert_eq!(world.row(&["why", "terraform"])["why"], json!(null));
    assert_has(
        &world.run(&["why", "terraform"]).out,
        "The note does not say.",
    );
}

#[test]
fn in_a_note_of_several_decisions_it_quotes_the_one_asked_about() {
    for heading in ["", "## Next\n"] {
        let world = World::new();
        let decision = |tool, reason| {
            format!(
                "{heading}We use {tool}.\n\n**Why:** {reason}.\n\n**How to apply:** add {tool}.\n\n"
            )
        };
        world.put(
            "app",
            "stack",
            decision("pnpm", "hoisting broke")
                + &decision("luxon", "zones are hard")
                + &decision("vite", "it is quick"),
        );
        let answer = world.row(&["why", "why do we use luxon"]);
        assert_eq!(
            [&answer["decision"], &answer["why"], &answer["how_to_apply"]],
            ["We use luxon.", "zones are hard.", "add luxon."]
        );
        assert_eq!(world.row(&["search", "vite"])["why"], "it is quick.");
    }
}

#[test]
fn a_reason_is_whole_with_its_sub_headings_and_its_code() {
    let world = World::new();
    for (text, reason) in [
        (
            "Kafka is out.\n\n## Why\n\n### Cost\nToo high.\n\n## Later\nx",
            "### Cost\nToo high.",
        ),
        (
            "Kafka is out.\n\n**Why:** it fails:\n```\na\n\nb\n```\n\nUnrelated.",
            "it fails:\n```\na\n\nb\n```",
        ),
        ("---\nwhy: too heavy\n---\nKafka is out.", "too heavy"),
    ] {
        world.put("app", "a", text);
        assert_eq!(world.row(&["why", "kafka"])["why"], reason);
    }
}

#[test]
fn the_subject_outweighs_the_verb_and_a_reversal_at_home_is_shown() {
    let world = World::new();
    let dated = |name, description, date| {
        note(
            name,
            description,
            "project",
            &format!("{description}.\n\n**Why:** cost."),
        )
        .replace("type", &format!("modified: {date}\ntype"))
    };
    world.put(
        "app",
        "graphql",
        dated("drop-graphql", "Drop GraphQL", "2026-01-01"),
    );
    world.put(
        "app",
        "queue",
        dated("queue", "We ruled out Kafka", "2026-01-01"),
    );
    world.put(
        "app",
        "stream",
        dated(
            "stream",
            "Clicks now go through Kafka after all",
            "2026-06-01",
        ),
    );
    assert_eq!(
        stems(&world.rows(&["why", "why did we drop kafka"])),
        ["queue", "stream"]
    );
}

#[test]
fn a_poor_fit_is_labelled_weak() {
    let world = World::sample();
    let question = ["why", "why do we use elasticsearch for product search"];
    assert!(
        world
            .run(&question)
            .out
            .starts_with("No note answers this well.")
    );
    assert!(
        world
            .rows(&question)
            .iter()
            .all(|row| row["role"] == "weak")
    );
    assert_eq!(world.run(&["why", "xylophone"]).code, 1);
}

#[test]
fn the_resume_command_is_given_while_the_transcript_exists() {
    let world = World::new();
    let (repository, memory) = world.repository("code/my app");
    write(
        &memory.join("a.md"),
        "---\nmetadata:\n  originSessionId: 0b1c-22\n---\nWe ruled out Kafka.",
    );
    assert_eq!(world.row(&["why", "kafka"])["resume"], json!(null));
    write(
        &memory.with_file_name("0b1c-22.jsonl"),
        json!({ "cwd": repository }).to_string(),
    );
    assert_has(
        &world.run(&["why", "kafka"]).out,
        &format!("cd '{}' && claude --resume 0b1c-22", arg(&repository)),
    );

    write(
        &memory.join("a.md"),
        "---\noriginSessionId: x; reboot\n---\nWe ruled out Kafka.",
    );
    write(&memory.with_file_name("x; reboot.jsonl"), "{}");
    assert_eq!(world.row(&["why", "kafka"])["resume"], json!(null));
}
