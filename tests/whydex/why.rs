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
    assert_eq!(world.row(&["why", "terraform"])["role"], "weak");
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
        stems(&world.rows(&["why", "why did we drop kafka"]))[..2],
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
        "---\nmetadata:\n  originSessionId: 0b1c-22\n---\nWe ruled out Kafka because of its cost.",
    );
    assert_eq!(world.row(&["why", "kafka"])["resume"], json!(null));
    write(
        &memory.with_file_name("0b1c-22.jsonl"),
        json!({ "cwd": repository }).to_string(),
    );
    let folder = arg(&repository);
    let command = if cfg!(windows) {
        format!("cd -LiteralPath '{folder}'; if ($?) {{ claude --resume 0b1c-22 }}")
    } else {
        format!("cd '{folder}' && claude --resume 0b1c-22")
    };
    assert_has(&world.run(&["why", "kafka"]).out, &command);

    write(
        &memory.join("a.md"),
        "---\noriginSessionId: x; reboot\n---\nWe ruled out Kafka because of its cost.",
    );
    write(&memory.with_file_name("x; reboot.jsonl"), "{}");
    assert_eq!(world.row(&["why", "kafka"])["resume"], json!(null));
}

fn dated(name: &str, date: &str, body: &str) -> String {
    format!("---\nname: {name}\nmodified: {date}\ntype: project\n---\n{body}\n")
}

fn answer(world: &World, question: &str) -> Option<serde_json::Value> {
    let rows = world.rows(&["why", question]);
    rows.into_iter().find(|row| row["role"] == "answer")
}

#[test]
fn a_projects_name_says_where_to_look_and_is_no_evidence() {
    let world = World::sample();
    let body = "In shop-api we dropped the cron job.\n\n**Why:** shop-api has a queue now.";
    world.put(
        "shop-api",
        "shop-api-jobs",
        note("shop-api jobs", "Dropped cron in shop-api", "project", body),
    );
    let ran = world.run(&["why", "--strict", "why did we drop redis in shop-api"]);
    assert_eq!(ran.code, 1);
    assert_eq!(answer(&world, "why did we drop redis in shop-api"), None);
    assert_eq!(answer(&world, "why did shop-api drop redis"), None);
    // Another project's decision does not answer for this one.
    assert_eq!(answer(&world, "why did we drop kafka in shop-api"), None);

    let ran = world
        .run(&["why", "--strict", "why did we drop cron in shop-api"])
        .ok();
    assert_has(&ran.out, "Looked in the project shop-api.");
    assert_eq!(
        answer(&world, "why kafka in warehouse").unwrap()["project"],
        "warehouse"
    );
    assert_eq!(
        answer(&world, "In the checkout repo, why kafka?").unwrap()["project"],
        "checkout"
    );
}

#[test]
fn an_option_that_no_note_mentions_is_named_and_means_no_answer() {
    let world = World::sample();
    for (nth, subject) in ["scenes", "signals", "exports", "shaders", "tiles"]
        .iter()
        .enumerate()
    {
        let body =
            format!("We pick Godot {subject} for the game.\n\n**Why:** Godot has them built in.");
        world.put(
            "game",
            &format!("godot{nth}"),
            note(&format!("godot {subject}"), "Godot", "project", &body),
        );
    }
    for question in [
        "why did we pick Godot over Unity",
        "why did we pick godot over unity",
    ] {
        assert_eq!(answer(&world, question), None, "{question}");
        let out = world.run(&["why", question]).ok().out.to_lowercase();
        assert_has(&out, " \"unity\". the likeliest passages");
        assert_has(&out, "godot has them built in");
    }
}

#[test]
fn a_replaced_decision_gives_way_to_the_one_that_replaces_it() {
    let old = "We chose SQLite for storage.\n\n**Why:** one file is easy to back up.";
    let new = "Storage is Postgres now.\n\n**Why:** two writers kept locking each other out.";
    for (old, new) in [
        (
            old.to_owned(),
            format!("{new}\n\nThis supersedes [[db-choice]]."),
        ),
        (
            old.to_owned(),
            format!("Replaces the earlier note [storage](db-choice.md).\n\n{new}"),
        ),
        (
            format!("{old}\n\nSuperseded by [[postgres-move]]."),
            new.to_owned(),
        ),
    ] {
        let world = World::sample();
        world.put("app", "db-choice", dated("db-choice", "2026-01-05", &old));
        world.put(
            "app",
            "postgres-move",
            dated("postgres-move", "2026-05-05", &new),
        );
        let rows = world.rows(&["why", "why did we choose sqlite for storage"]);
        assert_eq!(
            (stem(&rows[0]), text(&rows[0]["role"])),
            ("postgres-move".into(), "answer"),
            "{new}"
        );
        assert_eq!(rows[0]["why"], "two writers kept locking each other out.");
        let replaced = rows.iter().find(|row| stem(row) == "db-choice").unwrap();
        assert_eq!(replaced["connection"], "replaced");
        assert_eq!(replaced["replaced_by"]["name"], "postgres-move");
        assert_has(
            &world.run(&["why", "why sqlite for storage"]).out,
            "Replaced by postgres-move",
        );

        let prompt = "we chose sqlite for storage, so back up its one file";
        let event =
            json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt });
        let mut hook = world.command(&["hook"]);
        let context = finish(
            hook.env("WHYDEX_FAULT", "deadline:60000"),
            event.to_string().as_bytes(),
        )
        .out;
        assert_has(&context, "two writers kept locking");
        assert_has(&context, "Replaced by the later note");
        assert_lacks(&context, "easy to back up");
    }
}

#[test]
fn a_link_that_only_mentions_replacing_replaces_nothing() {
    for mention in [
        "This does not supersede [[db-choice]].",
        "This partly replaces [[db-choice]].",
        "Redis replaces the cache (see [[db-choice]]).",
    ] {
        let world = World::new();
        world.put("app", "db-choice", "We chose SQLite.\n\n**Why:** one file.");
        world.put("app", "cache", mention);
        assert_eq!(
            stem(&answer(&world, "why sqlite").unwrap()),
            "db-choice",
            "{mention}"
        );
    }
}

#[test]
fn a_time_in_the_question_chooses_among_like_notes_and_is_not_searched() {
    let world = World::sample().with_env("WHYDEX_NOW", "2026-06-19T10:00:00Z");
    for (name, date, reason) in [
        (
            "a",
            "2026-03-10",
            "the vendor was down for two weeks, long ago",
        ),
        ("b", "2026-06-04", "yesterday's build was broken"),
        ("c", "2026-06-18", "the march of patches never ended"),
    ] {
        let body = format!("We postponed the gateway rollout.\n\n**Why:** {reason}.");
        world.put("app", name, dated(name, date, &body));
    }
    for (when, expected) in [
        ("in March", "a"),
        ("two weeks ago", "b"),
        ("yesterday", "c"),
    ] {
        let found = answer(
            &world,
            &format!("why did we postpone the gateway rollout {when}"),
        )
        .unwrap();
        assert_eq!(
            (&*stem(&found), text(&found["understood"]["time"])),
            (expected, when)
        );
    }
    let question = "why did we postpone the gateway rollout in January";
    assert_eq!(answer(&world, question), None);
    let out = world
        .run(&["why", "why did we postpone the gateway rollout in March"])
        .out;
    assert_has(&out, "Took \"in March\" as about 2026-03-01 to 2026-03-31.");
}

#[test]
fn the_askers_repository_chooses_among_like_notes_but_a_better_note_wins() {
    let world = World::sample();
    let mut repositories = Vec::new();
    for name in ["alpha", "beta", "gamma"] {
        let (repository, memory) = world.repository(name);
        let body = format!("We pin the compiler version.\n\n**Why:** {name} broke on an upgrade.");
        write(
            &memory.join("pin.md"),
            note("pin", "Pin the compiler", "project", &body),
        );
        repositories.push((name, repository));
    }
    let body = "We pin the compiler to a nightly for the fuzzer.\n\n**Why:** it needs sanitizers.";
    world.put(
        "other",
        "nightly",
        note(
            "nightly",
            "Nightly compiler for the fuzzer",
            "project",
            body,
        ),
    );
    for (name, repository) in repositories {
        let ask = |question| {
            let mut command = world.command(&["why", "--json", question]);
            finish(command.current_dir(&repository), b"")
                .rows()
                .remove(0)
        };
        assert_eq!(ask("why do we pin the compiler")["project"], name);
        assert_eq!(
            stem(&ask("why do we pin a nightly compiler for the fuzzer")),
            "nightly"
        );
    }
}

#[test]
fn in_a_long_note_a_label_about_another_decision_is_not_the_reason() {
    let world = World::sample();
    let others: String = (0..40)
        .map(|nth| format!("- Service {nth} listens on its own port.\n"))
        .collect();
    let body = format!(
        "We deploy from tags.\n\n**Why:** branches moved under us.\n\n## Other decisions\n\n{others}\
         - Thumbnails are made with libvips because ImageMagick ran out of memory.\n\
         - Invoices are rendered by Typst. The browser took nine seconds for each.\n\
         - Fonts come from Bunny.\n{others}"
    );
    world.put(
        "app",
        "decisions",
        note("decisions", "How the app is built", "project", &body),
    );

    let found = answer(&world, "why are thumbnails made with libvips").unwrap();
    assert_has(text(&found["why"]), "because ImageMagick ran out of memory");
    let out = world
        .run(&["why", "why are invoices rendered by Typst"])
        .out;
    assert_has(&out, "The browser took nine seconds");
    assert_lacks(&out, "does not say");
    assert!(out.len() < 1900, "{out}");
    assert_eq!(answer(&world, "why do fonts come from Bunny"), None);
}

#[test]
fn a_reason_is_taken_from_the_note_that_the_decision_links_to() {
    let world = World::new();
    world.put(
        "app",
        "freeze",
        "We froze the schema.\n\n**Why:** see [[audit]].",
    );
    world.put(
        "app",
        "audit",
        "Nothing changes until May.\n\n**Why:** the auditors compare snapshots.",
    );
    let found = answer(&world, "why did we freeze the schema").unwrap();
    assert_eq!(found["why"], "the auditors compare snapshots.");
    assert_eq!(found["why_from"]["name"], "audit");
}

#[test]
fn a_link_to_a_file_in_another_folder_is_no_link_to_its_namesake() {
    let world = World::new();
    world.put("app", "queue", "We ruled out Kafka.\n\n**Why:** too heavy for what the team can run. See [it](archive/plan.md).");
    world.put("app", "plan", "The present one.");
    let old = world.put("app", "archive/plan", "The old one.");
    let rows = world.rows(&["why", "kafka"]);
    assert_eq!(
        rows[1..]
            .iter()
            .map(|row| text(&row["path"]))
            .collect::<Vec<_>>(),
        [arg(&old)]
    );
}

#[test]
fn a_long_answer_fits_one_screen_and_the_rest_is_a_flag_away() {
    let world = World::new();
    let reasons: String = (0..40)
        .map(|nth| format!("Broker fault number {nth} woke the whole team at night. "))
        .collect();
    world.put(
        "app",
        "queue",
        format!("We ruled out Kafka.\n\n**Why:** {reasons}"),
    );
    let out = world.run(&["why", "kafka"]).ok().out;
    assert!(out.len() < 1600, "{out}");
    assert_has(&world.run(&["why", "--full", "kafka"]).out, reasons.trim());
    assert_eq!(world.row(&["why", "kafka"])["why"], reasons.trim());
}

#[test]
fn a_short_question_is_not_answered_by_a_note_that_only_mentions_its_word() {
    let world = World::sample();
    world.put(
        "app",
        "pay",
        "Payments use Mollie.\n\n**Why:** it has SEPA mandates.",
    );
    world.put(
        "app",
        "worker",
        "The worker is written in Zig.\n\n**Why:** static binaries.",
    );
    for nth in 0..7 {
        let text = format!("Pin the Podman image of job{nth}.\n\n**Why:** latest broke job{nth}.");
        let head = if nth == 0 { "Podman pins" } else { "Pins" };
        world.put(
            "ops",
            &format!("n{nth}"),
            note(head, head, "project", &text),
        );
    }
    for question in [
        "why did we drop mollie",
        "why is the worker written in haskell",
        "why did we choose podman",
    ] {
        assert_eq!(answer(&world, question), None, "{question}");
    }
    assert_eq!(
        stem(&answer(&world, "why do we use mollie").unwrap()),
        "pay"
    );

    let text = "We chose Podman.\n\n**Why:** it needs no root.";
    world.put(
        "ops",
        "engine",
        note("podman", "Podman over Docker", "project", text),
    );
    assert_eq!(
        stem(&world.rows(&["why", "why did we choose podman"])[0]),
        "engine"
    );
}

#[test]
fn the_reasons_of_other_sections_are_not_quoted() {
    let world = World::sample();
    let text = "## Uploads\n\nUploads are capped at ten megabytes.\n\n## Sessions\n\n\
                Sessions expire hourly.\n\n**Why:**\n- the auditor demands it.\n";
    world.put("app", "architecture", text);
    let out = world.run(&["why", "why are uploads capped"]).out;
    assert_has(&out, "capped at ten megabytes");
    let found = world.rows(&["why", "why are uploads capped"]).remove(0);
    assert_eq!(
        (&found["why"], &found["role"]),
        (&json!(null), &json!("weak"))
    );
    let out = world.run(&["why", "why do sessions expire hourly"]).out;
    assert!(
        out.starts_with("Why       - the auditor demands it."),
        "{out}"
    );
    assert_lacks(&out, "**Why:**");
}

#[test]
fn hints_are_told_from_the_subject() {
    let world = World::sample();
    let text = "The fiscal year ends in June.\n\n**Why:** the parent company's does.";
    world.put("owner-ledger-sync", "year", text);
    let found = answer(
        &world,
        "why does the fiscal year end in june in ledger-sync",
    )
    .unwrap();
    assert_eq!(found["understood"]["time"], json!(null));
    assert_eq!(found["understood"]["project"], "owner-ledger-sync");
}
