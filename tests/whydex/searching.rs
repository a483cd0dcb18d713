//! What a query finds.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::world::*;

#[test]
fn one_absent_word_never_empties_a_result() {
    let world = World::new();
    world.put("app", "queue", "We ruled out Kafka.");
    world.put("app", "other", "Why did we do what we did?");
    assert_eq!(world.found("why did we reject Kafka?"), ["queue"]);
}

#[test]
fn an_identifier_finds_its_note_ahead_of_those_with_its_parts() {
    let world = World::new();
    let cases = [
        ("DEC-0054", "dec 0054"),
        ("2026.4.10", "2026 4 10"),
        ("--frozen-lockfile", "frozen lockfile"),
        ("src/lib/money.ts", "src lib money ts"),
        ("@acme/ui", "acme ui"),
        ("c++", "c"),
        ("std::fs", "std fs"),
        ("don't", "don t"),
    ];
    for (nth, (whole, parts)) in cases.iter().enumerate() {
        world.put(
            "app",
            &format!("whole{nth}"),
            format!("Among many other words of no weight here stands {whole} once."),
        );
        world.put(
            "app",
            &format!("parts{nth}"),
            note(parts, parts, "project", &format!("{parts} {parts}")),
        );
    }
    for (nth, (whole, _)) in cases.iter().enumerate() {
        assert_eq!(world.found(whole)[0], format!("whole{nth}"), "{whole}");
    }
    world.put("app", "quote", "a 5\" disk");
    assert_eq!(world.found("\""), ["quote"]);
}

#[test]
fn words_find_identifiers_and_identifiers_find_words() {
    let world = World::new();
    for (name, body) in [
        ("camel", "call useAuthToken"),
        ("snake", "set AUTH_TOKEN"),
        ("words", "the auth token"),
        ("none", "other"),
    ] {
        world.put("app", name, body);
    }
    for query in ["auth token", "useAuthToken", "AUTH_TOKEN"] {
        assert_eq!(
            sorted(world.found(query)),
            ["camel", "snake", "words"],
            "{query}"
        );
    }
}

#[test]
fn unspaced_scripts_match_with_or_without_spaces() {
    let world = World::new();
    world.put("app", "zh", "测试必须连接真实数据库而不是模拟");
    world.put("app", "ja", "リリース前に必ずテストを実行する");
    world.put("app", "ko", "배포하기전에확인합니다");
    for (query, name, shown) in [
        ("数据库", "zh", "数据库"),
        ("真实 数据库", "zh", "真实数据库"),
        ("テスト", "ja", "テスト"),
        ("확인", "ko", "확인"),
    ] {
        let hit = world.row(&["search", query]);
        assert_eq!(stem(&hit), name);
        assert_has(text(&hit["snippet"]), shown);
    }
}

#[test]
fn case_accents_and_endings_do_not_matter() {
    let world = World::new();
    world.put("app", "a", "The CAFÉ deployments");
    assert_eq!(
        [world.found("cafe"), world.found("deploying")],
        [["a"], ["a"]]
    );
}

#[test]
fn phrases_filters_and_exclusions() {
    let world = World::new();
    world.put(
        "one",
        "a",
        note("a", "d", "feedback", "ruled out kafka").replace("type", "modified: 2026-01-10\ntype"),
    );
    world.put(
        "two",
        "b",
        note("b", "d", "project", "kafka ruled it out, redis")
            .replace("type", "modified: 2026-02-10T12:00:00Z\ntype"),
    );
    write(
        &world.claude.join("agent-memory/reviewer/c.md"),
        "---\nmodified: 2020-01-01\n---\nkafka",
    );
    for (arguments, expected) in [
        (&["\"ruled out\" redis"][..], "a"),
        (&["kafka", "type:project"], "b"),
        (&["kafka", "--type", "Project"], "b"),
        (&["kafka project:one"], "a"),
        (&["kafka", "--project", "two"], "b"),
        (&["kafka source:agent"], "c"),
        (&["kafka", "--source", "memory", "--not", "redis"], "a"),
        (
            &["kafka", "--since", "2026-02-01", "--until", "2026-02-10"],
            "b",
        ),
        (&["kafka", "--until", "5y"], "c"),
    ] {
        assert_eq!(
            stems(&world.rows(&[&["search"], arguments].concat())),
            [expected],
            "{arguments:?}"
        );
    }
    let ran = world.run(&["search", "kafka", "--project", "three"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.err, "no project matches three");
}

#[test]
fn no_query_is_a_syntax_error_but_one_can_be_too_long() {
    let world = World::new();
    world.put("app", "a", "text");
    for query in [
        "(".repeat(10_000),
        "TODO: fix AND OR NOT".into(),
        "\"open".into(),
        "a^2~ *:* \\".into(),
        "word ".repeat(13_000),
    ] {
        assert_eq!(world.run(&["search", "--", &query]).code, 1);
    }
    world
        .run(&["search", &"x".repeat(65_537)])
        .fails_with("64 KB");
}

#[test]
fn slips_and_unfinished_words_are_made_good_and_owned_up_to() {
    let world = World::new();
    world.put("app", "a", "Terraform runs in kubernetes");
    for typed in ["kuberentes", "kubenetes", "kuber"] {
        let ran = world.run(&["search", "--json", typed]).ok();
        assert_has(
            &ran.err,
            &format!("No note has \"{typed}\"; searched for \"kubernetes\""),
        );
    }
}

#[test]
fn words_that_stand_together_rank_higher() {
    let world = World::new();
    let gap = "lorem ipsum ".repeat(20);
    world.put("app", "apart", format!("purple {gap} walrus"));
    world.put("app", "near", format!("purple walrus {gap}"));
    assert_eq!(world.found("purple walrus"), ["near", "apart"]);
}

#[test]
fn identical_notes_are_one_hit_and_ties_go_by_path() {
    let world = World::new();
    for project in ["b", "a", "c"] {
        world.put(project, "same", "walrus");
        world.put(project, &format!("x{project}"), "zebra");
    }
    let hits = world.rows(&["search", "walrus"]);
    let others: Vec<_> = hits[0]["also_in"]
        .as_array()
        .unwrap()
        .iter()
        .map(|copy| text(&copy["project"]))
        .collect();
    assert_eq!(
        (hits.len(), text(&hits[0]["project"]), others),
        (1, "a", vec!["b", "c"])
    );
    assert_eq!(world.found("zebra"), ["xa", "xb", "xc"]);
}

#[test]
fn an_explanation_adds_up_to_the_score() {
    for hit in World::sample().rows(&["search", "--explain", "real database tests in checkout"]) {
        let sum: f64 = hit["explain"]
            .as_array()
            .unwrap()
            .iter()
            .map(|part| part["points"].as_f64().unwrap())
            .sum();
        assert!((sum - hit["score"].as_f64().unwrap()).abs() < 1e-3, "{hit}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_word_copied_from_a_note_finds_it(
        words in prop::collection::vec("[a-zA-Z]{1,9}|[!-~]{1,12}|[α-ωа-яé]{1,6}|[一-龥ぁ-ん가-힣]{1,4}|the|\\PC{1,3}", 1..6),
    ) {
        let world = World::new();
        world.put("app", "target", format!("start {} end", words.join(" ")));
        world.put("app", "other", "something else");
        for word in words.iter().filter(|word| !word.trim().is_empty()) {
            prop_assert!(world.found(word).contains(&"target".into()), "{word:?}");
        }
    }
}
