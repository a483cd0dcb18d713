use serde_json::Value;

use crate::world::*;

fn members(group: &Value) -> Vec<String> {
    sorted(stems(group["notes"].as_array().unwrap()))
}

fn rule(world: &World, project: &str, name: &str, description: &str, body: &str) {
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
fn one_rule_in_three_wordings_is_one_group_to_promote() {
    let groups = six_notes().rows(&["dupes", "--type", "feedback"]);
    assert_eq!(
        groups.iter().map(members).collect::<Vec<_>>(),
        [["no-db-mocks", "real-database", "testing-policy"]]
    );
    assert_eq!(
        [&groups[0]["relation"], &groups[0]["action"]],
        ["duplicate", "promote"]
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
    let world = six_notes();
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
    ] {
        for rest in [
            "",
            "\n\n**Why:** it keeps the history readable.\n**How to apply:** on every pull request.",
        ] {
            let world = World::new();
            rule(&world, "a", "policy", a, &format!("{a}.{rest}"));
            rule(&world, "b", "policy", b, &format!("{b}.{rest}"));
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
        "Install packages with pnpm and never with npm or yarn.\n\n**Why:** the lockfile is pnpm's.",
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
