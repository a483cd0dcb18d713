//! Trees and archives of a few documents, whose statistics say nothing of any word.

use serde_json::json;

use crate::talk::Talk;
use crate::world::*;

const REJECTED: &str = "I am rejecting Kafka for receipts, because nobody on call can run a broker. \
    We use a Postgres table, and the tests pass.";
const RELATED: [&str; 3] = [
    "should we use Kafka for receipts here?",
    "what about kafka for receipts?",
    "I plan to send the receipts through Kafka",
];
const UNRELATED: [&str; 7] = [
    "write a haiku about autumn",
    "should we use tabs or spaces here?",
    "make the table on the pricing page wider",
    "why do the tests fail?",
    "run the tests",
    "print the receipts in a larger font",
    "sounds good",
];

fn assert_speaks_only_on_the_subject(world: &World) {
    let (other, _) = world.repository("code/other");
    let given = |prompt| world.hook(&json!({ "cwd": other, "prompt": prompt }));
    for prompt in RELATED {
        assert!(given(prompt).contains("nobody on call"), "{prompt}");
    }
    for prompt in UNRELATED {
        assert_eq!(given(prompt), "", "{prompt}");
    }
}

#[test]
fn the_hook_works_on_an_archive_of_any_size() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    talk.turn("a", "how should we queue the receipts?", REJECTED);
    world.enable_archive();
    for more in [0..0, 0..2, 2..20] {
        for nth in more {
            talk.turn(
                &format!("t{nth}"),
                &format!("rename w{nth}"),
                "It has its new name.",
            );
        }
        assert_speaks_only_on_the_subject(&world);
    }
}

#[test]
fn the_hook_works_on_a_tree_of_any_size() {
    let world = World::new();
    world.put(
        "shop",
        "queue",
        note("queue", REJECTED, "project", REJECTED),
    );
    for others in [0, 2, 20] {
        world.fill(others);
        assert_speaks_only_on_the_subject(&world);
    }
}

#[test]
fn a_fourth_note_moves_up_once_three_have_been_given() {
    let world = World::new();
    for (name, fact) in [
        ("a", "are partitioned by merchant"),
        ("b", "expire after ninety days"),
        ("c", "carry an Avro schema"),
        ("d", "get replayed each morning"),
    ] {
        world.put(name, name, format!("Kafka receipts {fact}."));
    }
    let event = json!({ "cwd": world.home, "session_id": "1", "prompt": RELATED[1] });
    let counts = [(); 3].map(|()| world.hook(&event).matches("Kafka receipts").count());
    assert_eq!(counts, [3, 1, 0]);
}

#[test]
fn a_real_word_is_not_corrected() {
    let world = World::new();
    world.put("app", "a", "The severity of outages in data centres.");
    for word in ["seven", "cents"] {
        assert!(world.found(word).is_empty(), "{word}");
    }
    assert_eq!(world.found("sevreity"), ["a"]);
}

#[test]
fn a_type_may_stand_in_node_type() {
    let world = World::new();
    for (name, keys) in [
        ("only", "metadata:\n  node_type: feedback"),
        ("plain", "node_type: memory"),
        ("typed", "type: project\nnode_type: feedback"),
    ] {
        world.put("app", name, format!("---\nname: {name}\n{keys}\n---\ntext"));
    }
    let rows = world.rows(&["list", "--sort", "name"]);
    let kinds = Vec::from_iter(rows.iter().map(|row| row["type"].as_str()));
    assert_eq!(kinds, [Some("feedback"), None, Some("project")]);
}

#[test]
fn a_link_into_a_vanished_project_is_dead_and_a_numbered_name_is_not() {
    let world = World::new();
    world.put("api", "there", "text");
    world.put("app", "project_412_retry_budget", "text");
    world.put(
        "app",
        "linking",
        "See [[412-retry-budget]] and [[413-retry-budget]].",
    );
    let index = "- [Gone](../../-home-dev-old/memory/gone.md)\n\
        - [There](../../-home-dev-api/memory/there.md)\n- [Docs](/srv/app/docs/plan.md)\n";
    world.put("app", "MEMORY", index);
    for (check, target) in [("dead-link", "gone.md"), ("unresolved-wikilink", "413")] {
        let findings = world.rows(&["audit", "--check", check]);
        assert_eq!(findings.len(), 1, "{findings:?}");
        assert_has(text(&findings[0]["message"]), target);
    }
}
