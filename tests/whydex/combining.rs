//! `merge` and `promote`: nothing that a note says is lost, and it loads wherever it did.

use std::fs;
use std::path::PathBuf;

use crate::tidy::{awkward, index, read};
use crate::world::*;

fn ask(world: &World, project: &str, name: &str, body: &str) -> PathBuf {
    world.put(
        project,
        name,
        note(name, "Ask before pushing", "feedback", body),
    )
}

#[test]
fn promote_writes_one_rule_with_every_instruction_and_overwrites_none() {
    let world = World::new();
    let a = ask(&world, "app", "a", "Ask first.\n\n**Why:** CI costs money.");
    let b = ask(
        &world,
        "api",
        "b",
        "Ask first. Never push tags either.\n\n**Why:** tags deploy.",
    );
    let index = world.put(
        "api",
        "MEMORY",
        b"caf\xe9\n- [B](b.md) - not even on Sundays\n",
    );
    let existing = write(&world.claude.join("rules/a.md"), "mine");
    world.run(&["promote", "--yes", arg(&a), arg(&b)]).ok();
    assert_eq!(
        read(&world.claude.join("rules/a-2.md")),
        "Ask before pushing\n\n# a (from app)\n\nAsk first.\n\n**Why:** CI costs money.\n\n\
         # b (from api)\n\nAsk first. Never push tags either.\n\n**Why:** tags deploy.\n\n\
         **In short:** not even on Sundays\n"
    );
    assert_eq!(read(&existing), "mine");
    assert!(!a.exists() && !b.exists());
    assert_eq!(fs::read(index).unwrap(), b"caf\xe9\n");
}

#[test]
fn long_descriptions_stray_bytes_and_other_fields_survive() {
    let long = format!("{}and never on Fridays", "Ask before pushing, ".repeat(150));
    let fields = format!("description: {long}\nscope: only the release branch\nstars: 3");
    let text = [
        b"---\n",
        fields.as_bytes(),
        b"\n---\nMeet at the caf\xe9.\n",
    ]
    .concat();
    for (verb, result) in [
        ("promote", "rules/a.md"),
        ("merge", "projects/-home-dev-app/memory/a.md"),
    ] {
        let world = World::new();
        let (a, b) = (
            ask(&world, "app", "a", "Ask."),
            world.put("app", "b", &text),
        );
        let remarks = world.run(&[verb, "--yes", arg(&a), arg(&b)]).ok().err;
        let result = world.claude.join(result);
        assert_has(&read(&result), &long);
        assert_has(&read(&result), "only the release branch");
        assert_has(
            &fs::read(result).unwrap().escape_ascii().to_string(),
            "caf\\xe9.",
        );
        assert_has(&remarks, "not UTF-8");
        assert_has(&remarks, "The field `stars`");
    }
}

#[test]
fn a_note_gives_the_same_rule_however_it_was_saved() {
    let clean = note(
        "a",
        "Ask",
        "feedback",
        "Ask first.\n\n- one\n- two\n\n**Why:** so.",
    );
    let windows = format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let rules = [clean.into_bytes(), windows.into_bytes(), utf16].map(|bytes| {
        let world = World::new();
        world
            .run(&["promote", "--yes", arg(&world.put("app", "a", bytes))])
            .ok();
        read(&world.claude.join("rules/a.md"))
    });
    assert_eq!([&rules[1], &rules[2]], [&rules[0], &rules[0]]);
}

#[test]
fn each_claude_code_folder_gets_the_rule() {
    let world = World::new();
    let work = world.home.join("work");
    let a = ask(&world, "app", "a", "Ask first.");
    let b = write(&work.join("projects/-home-dev-api/memory/b.md"), "No tags.");
    let roots = ["--root", arg(&world.claude), "--root", arg(&work)];
    let run = |verb| world.run(&[&roots[..], &[verb, "--yes", arg(&a), arg(&b)]].concat());
    run("merge").fails_with("another Claude Code folder");
    assert_has(&run("promote").ok().err, "each gets the whole rule");
    for root in [&world.claude, &work] {
        assert_has(
            &read(&root.join("rules/a.md")),
            "Ask first.\n\n# b (from api)\n\nNo tags.",
        );
    }
}

#[test]
fn a_promoted_note_imports_nothing_and_its_links_still_lead_somewhere() {
    let world = World::new();
    let b = world.put("app", "b", "text");
    let a = world.put(
        "app",
        "a",
        "Read @~/.ssh/config, not `@acme/ui` or d@example.com. [B](b.md)",
    );
    world.run(&["promote", "--yes", arg(&a)]).ok();
    assert_has(
        &read(&world.claude.join("rules/a.md")),
        &format!(
            "Read `@~/.ssh/config`, not `@acme/ui` or d@example.com. [B]({})",
            arg(&b).replace('\\', "/")
        ),
    );
}

#[test]
fn promote_warns_of_the_opposite_rule_in_another_project() {
    let world = World::new();
    world.fill(40);
    let rule = |text: &str| note("squash-merges", text, "feedback", text);
    let a = world.put(
        "app",
        "squash",
        rule("Always squash commits when merging a pull request."),
    );
    world.put(
        "api",
        "squash",
        rule("Never squash commits when merging a pull request."),
    );
    let plan = world.row(&["promote", "--dry-run", arg(&a)]);
    assert_has(text(&plan["remarks"][0]), "api has the opposite rule");
}

#[test]
fn secrets_and_private_notes_do_not_leave_their_project() {
    let (world, [a, .., other]) = awkward();
    let leaky = world.put("third", "leaky", made_up_token());
    let supplied = write(&world.home.join("rule.md"), made_up_token());
    world.config("private = [\"other\"]");
    let before = tree(&world.claude);
    for verb in ["promote", "merge"] {
        let run = |first, second| world.run(&[verb, "--yes", arg(first), arg(second)]);
        run(&a, &leaky).fails_with("holds a secret");
        run(&a, &other).fails_with("private");
        run(&other, &a).fails_with("private");
    }
    world
        .run(&["promote", "--yes", arg(&a), "--text", arg(&supplied)])
        .fails_with("holds a secret");
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn the_user_names_the_rule_and_supplies_or_edits_its_text() {
    let world = World::new().with_editor_that_appends("Ask twice.");
    let a = ask(&world, "app", "a", "Ask first.\n\nNo tags.");
    let promote = |more: &[&str], input: &str| {
        let arguments = [&["promote", "--yes", arg(&a)], more].concat();
        finish(&mut world.command(&arguments), input.as_bytes())
    };
    write(&world.claude.join("rules/taken.md"), "mine");
    let before = tree(&world.claude);
    promote(&["--name", "../escape"], "").fails_with("a name starts with");
    promote(&["--name", "taken"], "").fails_with("exists");
    promote(&["--text", "-"], " \n").fails_with("empty");
    promote(&["--text", "missing.md"], "").fails_with("cannot read missing.md");
    promote(&["--text", "-"], "---\npaths: src/**\n---\nAsk.").fails_with("would not load");
    assert_eq!(tree(&world.claude), before);

    let remarks = promote(&["--name", "Ask me", "--text", "-"], "Ask first.\r\n")
        .ok()
        .err;
    assert_eq!(read(&world.claude.join("rules/Ask-me.md")), "Ask first.\n");
    assert_has(&remarks, "seems to leave out: No tags.");
    world.run(&["undo", "--yes"]).ok();
    promote(&["--edit"], "").ok();
    assert_has(
        &read(&world.claude.join("rules/a.md")),
        "No tags.\nAsk twice.",
    );
}

#[test]
fn an_editor_that_fails_changes_nothing() {
    let (world, [a, b, ..]) = awkward();
    let world = world.with_env("EDITOR", "whydex show --no-such-flag");
    let before = tree(&world.claude);
    world
        .run(&["merge", "--yes", "--edit", arg(&a), arg(&b)])
        .fails_with("whydex ended with");
    world
        .run(&["merge", "--yes", arg(&a), arg(&a)])
        .fails_with("two or more");
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn merge_makes_one_note_and_mends_entries_and_links() {
    let world = World::new();
    let a = ask(&world, "app", "a", "Ask first.\n\n**Why:** CI costs money.");
    let b = ask(&world, "app", "b", "Ask first.\n\nNever push tags either.");
    let c = world.put(
        "app",
        "c",
        "See [[b|the rule]], [that](b.md#why) and [[a]].\r\n",
    );
    world.put(
        "app",
        "MEMORY",
        "- [B](b.md) — no tags\n- [C](c.md) — like [[b]]\n- [A](a.md) — ask\n",
    );
    let before = tree(&world.claude);

    world.run(&["merge", "--yes", arg(&a), arg(&b)]).ok();
    let body = "Ask first.\n\n# a\n\n**Why:** CI costs money.\n\n# b\n\nNever push tags either.";
    assert_eq!(read(&a), note("a", "Ask before pushing", "feedback", body));
    assert_eq!(
        read(&c),
        "See [[a|the rule]], [that](a.md#why) and [[a]].\r\n"
    );
    assert_eq!(
        index(&world),
        "- [C](c.md) — like [[a]]\n- [A](a.md) — ask; no tags\n"
    );
    assert_eq!(world.listed(), ["a", "c"]);
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(tree(&world.claude), before);

    let merge = |name| {
        let arguments = [
            "merge",
            "--yes",
            arg(&a),
            arg(&b),
            "--name",
            name,
            "--text",
            "-",
        ];
        finish(&mut world.command(&arguments), b"Ask.")
    };
    merge("c").fails_with("exists");
    merge("memory").fails_with("name of the index");
    merge("pushing").ok();
    assert_eq!(
        read(&world.memory("app").join("pushing.md")),
        note("pushing", "\"Ask.\"", "feedback", "Ask.")
    );
    assert_eq!(
        read(&c),
        "See [[pushing|the rule]], [that](pushing.md#why) and [[pushing]].\r\n"
    );
    assert_eq!(world.listed(), ["c", "pushing"]);
}

#[test]
fn the_entry_that_stays_is_one_that_loads() {
    let world = World::new();
    let (a, b) = (
        ask(&world, "app", "a", "One."),
        ask(&world, "app", "b", "Two."),
    );
    let filler = "line\n".repeat(250);
    world.put(
        "app",
        "MEMORY",
        format!("- [B](b.md)\n{filler}- [A](a.md)\n"),
    );
    world.run(&["merge", "--yes", arg(&a), arg(&b)]).ok();
    assert_eq!(index(&world), format!("- [B](a.md)\n{filler}"));
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn after_a_merge_across_projects_each_still_reaches_the_note() {
    let world = World::new();
    let a = ask(&world, "app", "a", "Ask.\n\n**Why:** one.");
    let b = ask(&world, "api", "b", "Ask.\n\n**Why:** two.");
    let unlisted = ask(&world, "web", "c", "No tags.");
    let index = world.put("api", "MEMORY", "- [B](b.md) — ask\n");
    let alias = world.memory("docs").join("alias.md");
    link(&b, &alias);

    let remarks = world
        .run(&["merge", "--yes", arg(&a), arg(&b), arg(&unlisted)])
        .ok()
        .err;
    assert_has(
        &read(&a),
        "one.\n\n# b (from api)\n\nAsk.\n\n**Why:** two.\n\n# c (from web)\n\nNo tags.",
    );
    assert_eq!(
        read(&index),
        "- [B](../../-home-dev-app/memory/a.md) — ask\n"
    );
    assert_eq!([read(&alias), read(&unlisted)], [read(&a), read(&a)]);
    for project in ["api", "web", "docs"] {
        assert_has(
            &remarks,
            &format!("{project} will read the whole merged note in app"),
        );
    }
    assert!(world.rows(&["audit", "--check", "dead-link"]).is_empty());
}

#[test]
fn a_plan_warns_when_its_own_notes_conflict() {
    let world = World::new();
    let rule = |project, text| world.put(project, "sq", note("sq", text, "feedback", text));
    let a = rule("app", "Always squash-merge pull requests");
    let b = rule("api", "Never squash-merge pull requests");
    let c = rule("web", "Squash-merge pull requests");
    for verb in ["merge", "promote"] {
        let remarks = |other| world.run(&[verb, "--dry-run", arg(&a), arg(other)]).err;
        assert_has(&remarks(&b), "These notes conflict");
        assert!(!remarks(&c).contains("These notes conflict"));
    }
}

#[test]
fn a_summary_that_only_reorders_words_is_named_or_kept() {
    let world = World::new();
    let body = "Use pnpm in the web app. Use npm in the CLI.";
    let (a, b) = (ask(&world, "app", "a", body), ask(&world, "app", "b", body));
    let entries = "- [A](a.md) — use npm in the CLI\n- [B](b.md) — use npm in the web app\n";
    world.put("app", "MEMORY", entries);
    let remarks = world.run(&["promote", "--dry-run", arg(&a), arg(&b)]).err;
    assert_has(&remarks, "says \"use npm in the web app\"");
    assert!(!remarks.contains("in the CLI"));
    assert_has(&remarks, "adds 3 lines to every session");

    world.put(
        "app",
        "MEMORY",
        "- [A](a.md) — tabs, not spaces\n- [B](b.md) — spaces, not tabs\n",
    );
    world.run(&["merge", "--yes", arg(&a), arg(&b)]).ok();
    assert_eq!(
        index(&world),
        "- [A](a.md) — tabs, not spaces; spaces, not tabs\n"
    );
}

#[test]
fn links_among_the_notes_become_words_and_file_names_stay() {
    for (verb, result) in [
        ("promote", "rules/a.md"),
        ("merge", "projects/-home-dev-app/memory/a.md"),
    ] {
        let world = World::new();
        let a = ask(
            &world,
            "app",
            "a",
            "Read `b.md` first, as [[b]] and [the plan](b.md) say.",
        );
        let b = ask(&world, "app", "b", "See [[a|the mandate]].");
        let remarks = world.run(&[verb, "--yes", arg(&a), arg(&b)]).ok().err;
        assert_has(
            &read(&world.claude.join(result)),
            "Read `b.md` first, as b and the plan say.\n\n# b\n\nSee the mandate.",
        );
        assert_has(&remarks, "speaks of b.md");
    }
}

#[test]
fn links_to_a_promoted_note_lead_to_the_rule() {
    let world = World::new();
    let a = ask(&world, "app", "a", "Ask first.");
    let c = world.put("app", "c", "See [[a]], [that](a.md) and `a.md`.\n");
    world.put("app", "MEMORY", "- [A](a.md)\n- [C](c.md) — like [[a]]\n");
    let before = tree(&world.claude);
    let remarks = world.run(&["promote", "--yes", arg(&a)]).ok().err;
    let rule = "../../../rules/a.md";
    assert_eq!(
        read(&c),
        format!("See [a]({rule}), [that]({rule}) and `a.md`.\n")
    );
    assert_eq!(index(&world), format!("- [C](c.md) — like [a]({rule})\n"));
    assert_has(&remarks, "c.md:1 also speaks of it");
    let checks = [
        "audit",
        "--check",
        "dead-link",
        "--check",
        "unresolved-wikilink",
    ];
    assert!(world.rows(&checks).is_empty());
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn no_text_moves_into_or_out_of_team_memory() {
    let world = World::new();
    let shared = ask(&world, "app", "team/shared", "Ask first.");
    let own = ask(&world, "app", "own", "Ask first. The lead is touchy.");
    let before = tree(&world.claude);
    for command in ["merge", "promote"] {
        for [first, second] in [[&shared, &own], [&own, &shared]] {
            let ran = world.run(&[command, "--yes", arg(first), arg(second)]);
            ran.fails_with("team memory");
        }
    }
    assert_eq!(tree(&world.claude), before);
    let advice = world.run(&["dupes"]).ok().out;
    assert_lacks(&advice, "whydex merge");
    assert_lacks(&advice, "whydex promote");
}
