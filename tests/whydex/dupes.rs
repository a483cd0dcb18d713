use std::fs;

use serde_json::Value;

use crate::world::*;

pub fn members(group: &Value) -> Vec<String> {
    sorted(stems(group["notes"].as_array().unwrap()))
}

pub fn rule(world: &World, project: &str, name: &str, description: &str, body: &str) {
    world.put(project, name, note(name, description, "feedback", body));
}

fn six_notes() -> World {
    let world = World::new();
    rule(
        &world,
        "a",
        "no-db-mocks",
        "Don't mock the database in tests",
        "Tests must not mock the database.\n\n**Why:** a mocked test passed and the migration failed.",
    );
    rule(
        &world,
        "b",
        "real-database",
        "Integration tests hit a real database, not mocks",
        "Run integration tests on a real database.\n\n**Why:** mocks hid a broken migration.",
    );
    rule(
        &world,
        "c",
        "testing-policy",
        "Use the real database for tests instead of mocking it",
        "Never replace the database with a mock in a test.",
    );
    rule(
        &world,
        "a",
        "short-replies",
        "Keep replies short",
        "No summary at the end.\n\n**Why:** the diff says it.",
    );
    rule(
        &world,
        "b",
        "tabs",
        "Indent with tabs",
        "The formatter expects tabs.",
    );
    rule(
        &world,
        "c",
        "changelog",
        "Update the changelog with each release",
        "Customers read it.",
    );
    world
}

#[test]
fn one_rule_in_three_wordings_is_one_group_that_needs_a_draft() {
    let groups = six_notes().rows(&["dupes", "--type", "feedback"]);
    assert_eq!(
        groups.iter().map(members).collect::<Vec<_>>(),
        [["no-db-mocks", "real-database", "testing-policy"]]
    );
    assert_eq!(
        [&groups[0]["relation"], &groups[0]["action"]],
        ["duplicate", "review"]
    );
    assert!(
        groups[0]["shared"]
            .as_array()
            .unwrap()
            .contains(&"database".into())
    );
}

#[test]
fn the_printed_command_does_what_the_advice_says() {
    let world = World::new();
    for (project, name) in [("a", "lint"), ("b", "linter")] {
        sentence(&world, project, name, "Run the linter before every commit");
    }
    world
        .shell(&format!(
            "{} --yes",
            text(&world.row(&["dupes"])["command"])
        ))
        .ok();
    assert_eq!(world.run(&["dupes"]).code, 1);
    assert_eq!(files_in(&world.claude.join("rules")).len(), 1);
}

#[test]
fn opposite_rules_are_a_conflict_even_when_all_else_is_alike() {
    for (a, b) in [
        ("Always squash commits", "Never squash commits"),
        ("Ask before pushing", "Push without asking"),
        ("Use tabs, not spaces", "Use spaces, not tabs"),
        ("Agents can push", "Agents can't push"),
        ("Agents may push to main", "Agents cannot push to main"),
        ("Всегда сжимай", "Никогда не сжимай"),
        ("Commits immer squashen", "Commits niemals squashen"),
        ("总是压缩提交", "不要压缩提交"),
    ] {
        for rest in [
            "",
            "\n\n**Why:** it keeps the history readable.\n**How to apply:** on every pull request.",
        ] {
            let world = World::new();
            rule(&world, "a", "older-way", a, &format!("{a}.{rest}"));
            rule(&world, "b", "latest", b, &format!("{b}.{rest}"));
            let relations: Vec<_> = world
                .rows(&["dupes"])
                .iter()
                .map(|group| group["relation"].clone())
                .collect();
            assert_eq!(relations, ["conflict"], "{a}{rest}");
        }
    }
}

#[test]
fn a_note_that_repeats_an_instruction_cites_its_line() {
    let world = six_notes();
    let instructions = write(
        &world.claude.join("CLAUDE.md"),
        "# Rules\n\n- Write commit subjects in the imperative.\n- Install packages with pnpm and never with npm or yarn.\n- Prefer small functions with clear names.\n",
    );
    rule(
        &world,
        "a",
        "package-manager",
        "Use pnpm",
        "Install packages with pnpm and never with npm or yarn.",
    );
    let groups = world.rows(&["dupes", "--type", "feedback"]);
    let group = groups
        .iter()
        .find(|group| members(group) == ["CLAUDE", "package-manager"])
        .unwrap();
    assert_eq!(
        (
            text(&group["notes"][1]["path"]),
            group["notes"][1]["line"].as_u64()
        ),
        (arg(&instructions), Some(4))
    );
    assert_eq!(
        (text(&group["action"]), text(&group["command"])),
        (
            "drop",
            &*format!("whydex forget {}", text(&group["notes"][0]["id"]))
        )
    );
}

#[test]
fn a_shared_template_or_vocabulary_is_not_a_shared_rule() {
    let world = World::new();
    let subjects = [
        ("invoices", "rounded per line"),
        ("logs", "kept for thirty days"),
        ("images", "converted to WebP"),
        ("exports", "zipped overnight"),
        ("passwords", "hashed with argon2"),
        ("emails", "sent in batches"),
    ];
    for (nth, (subject, fact)) in subjects.iter().enumerate() {
        let template = format!(
            "The user corrected this during a session.\n\n{subject} are {fact}.\n\n**Why:** the user asked for this explicitly after an incident.\n**How to apply:** follow this in all future work."
        );
        rule(
            &world,
            &format!("p{nth}"),
            &format!("feedback_{subject}"),
            &format!("{subject} are {fact}"),
            &template,
        );
        let (other, _) = subjects[nth];
        rule(
            &world,
            "acme",
            &format!("acme-{nth}"),
            &format!(
                "Acme billing gateway: {}",
                [
                    "retry twice",
                    "mask cards",
                    "cache rates",
                    "page oncall",
                    "pin openssl",
                    "sign webhooks"
                ][nth]
            ),
            &format!(
                "In the Acme billing gateway, mind item {}.",
                other.len() + nth
            ),
        );
    }
    assert_eq!(
        world
            .rows(&["dupes"])
            .iter()
            .map(members)
            .collect::<Vec<_>>(),
        Vec::<Vec<String>>::new()
    );
}

#[test]
fn groups_do_not_chain() {
    let world = World::new();
    let words = [
        "walrus", "zebra", "heron", "otter", "badger", "ferret", "marmot", "osprey", "puffin",
        "gecko", "lemur", "bison", "tapir", "newt",
    ];
    for (nth, window) in words.windows(4).enumerate() {
        rule(
            &world,
            &format!("p{nth}"),
            &format!("n{nth}"),
            &window.join(" "),
            &window.join(" "),
        );
    }
    let groups = world.rows(&["dupes"]);
    assert!(
        !groups.is_empty() && groups.iter().all(|group| members(group).len() <= 4),
        "{:?}",
        groups.iter().map(members).collect::<Vec<_>>()
    );
}

#[test]
fn a_rule_saved_thirty_times_is_still_one_group() {
    let world = World::new();
    for nth in 0..30 {
        rule(
            &world,
            &format!("p{nth}"),
            "no-trailer",
            "Leave the co-author trailer out of commits",
            &format!("No co-author trailer in repository{nth}."),
        );
    }
    assert_eq!(
        world
            .rows(&["dupes"])
            .iter()
            .map(|group| members(group).len())
            .collect::<Vec<_>>(),
        [30]
    );
}

#[test]
fn the_strongest_come_first_and_the_threshold_trades_them_off() {
    let world = World::sample();
    let groups = world.rows(&["dupes"]);
    let relations: Vec<_> = groups
        .iter()
        .map(|group| text(&group["relation"]))
        .collect();
    assert_eq!(
        relations,
        ["identical", "duplicate", "duplicate", "conflict"]
    );
    for filter in [&["dupes"][..], &["dupes", "--type", "feedback"]] {
        assert!(world.rows(filter).iter().any(|group| members(group)
            == [
                "ask-before-push",
                "no-unasked-pushes",
                "push-needs-approval"
            ]));
    }
    assert!(groups[1]["score"].as_f64() > groups[2]["score"].as_f64());
    assert_eq!(world.rows(&["dupes", "--threshold", "1"]).len(), 1);
    assert!(world.rows(&["dupes", "--threshold", "0.01"]).len() > groups.len());
    world
        .run(&["dupes", "--threshold", "2"])
        .fails_with("from 0 to 1");
}

#[test]
fn copies_within_a_project_are_to_be_merged() {
    let world = World::new();
    rule(
        &world,
        "a",
        "lint-first",
        "Run the linter before every commit",
        "Run the linter first.",
    );
    rule(
        &world,
        "a",
        "linter",
        "Always run the linter before committing",
        "Lint, then commit.",
    );
    assert_eq!(world.row(&["dupes"])["action"], "merge");
}

#[test]
fn like_answers_whether_a_rule_is_already_saved() {
    let world = World::sample();
    assert!(
        stems(&world.rows(&["dupes", "--like", "don't push until I say so, ask first"]))
            .contains(&"ask-before-push".into())
    );
    let verdicts: Vec<_> = world
        .rows(&["dupes", "--like", "never squash-merge a pull request"])
        .iter()
        .map(|hit| format!("{} {}", stem(hit), text(&hit["relation"])))
        .collect();
    assert_eq!(
        sorted(verdicts),
        ["keep-commit-history duplicate", "squash-merge conflict"]
    );
    assert_eq!(
        world
            .run(&["dupes", "--like", "name the database columns in French"])
            .code,
        1
    );
}

/// A feedback note whose description is its one sentence.
pub fn sentence(world: &World, project: &str, name: &str, said: &str) {
    rule(world, project, name, said, &format!("{said}."));
}

#[test]
fn a_shared_word_form_or_reason_is_not_a_shared_rule() {
    for (a, b) in [
        (
            "Ask before any destructive command",
            "Ask before DROP TABLE on staging",
        ),
        (
            "Run the tests before each commit",
            "Run the formatter before each commit",
        ),
        ("Build in Docker", "Cache the build"),
    ] {
        let world = World::new();
        sentence(&world, "a", "build-one", a);
        sentence(&world, "b", "build-two", b);
        assert_eq!(world.rows(&["dupes"]), [Value::Null; 0], "{a}");
    }

    let world = World::new();
    let reason = "Staging shares its database with the demo";
    sentence(&world, "a", "staging", reason);
    let explained = format!("Announce each migration.\n\n**Why:** {reason}.");
    rule(&world, "b", "announce", "Announce migrations", &explained);
    let promoted = format!("Take a snapshot every night.\n\n**Why:** {reason}.");
    write(&world.claude.join("rules/snapshots.md"), promoted);
    assert_eq!(world.rows(&["dupes"]), [Value::Null; 0]);
}

#[test]
fn a_key_survives_filters_rebuilds_and_moved_lines_but_not_an_edit() {
    let world = World::new();
    let said = "Run the linter before every commit";
    let instructions = write(&world.claude.join("CLAUDE.md"), format!("- {said}\n"));
    for project in ["alpha", "bravo", "delta"] {
        sentence(&world, project, &format!("lint-{project}"), said);
    }
    let key = |filter: &[&str]| world.row(&[&["dupes"], filter].concat())["key"].clone();
    let first = key(&[]);
    assert_eq!(key(&["--type", "feedback"]), first);
    assert_eq!(key(&["--project", "alpha", "--project", "delta"]), first);
    fs::remove_dir_all(world.cache()).unwrap();
    write(&instructions, format!("# Rules\n\n- Be brief\n- {said}\n"));
    assert_eq!(key(&[]), first);
    rule(
        &world,
        "alpha",
        "lint-alpha",
        said,
        &format!("{said}, please."),
    );
    assert_ne!(key(&[]), first);
}

#[test]
fn involving_shows_which_of_a_projects_rules_exist_elsewhere() {
    let world = World::new();
    for (project, said) in [
        ("alpha", "Run the linter before every commit"),
        ("bravo", "Run the linter before every commit"),
        ("bravo", "Write release notes in German"),
        ("delta", "Write release notes in German"),
    ] {
        sentence(&world, project, &format!("{project}-{}", said.len()), said);
    }
    let groups = world.rows(&["dupes", "--involving", "alpha"]);
    assert_eq!(
        groups.iter().map(members).collect::<Vec<_>>(),
        [["alpha-34", "bravo-34"]]
    );
    assert_eq!(world.rows(&["dupes", "--involving", "bravo"]).len(), 2);
    let unknown = world.run(&["dupes", "--involving", "nowhere"]);
    assert!(unknown.code != 0 && unknown.out.is_empty());
    assert_has(&unknown.err, "nowhere");
}
