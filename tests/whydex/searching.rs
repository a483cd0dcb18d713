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
        "word ".repeat(6_000),
    ] {
        assert_eq!(world.run(&["search", "--", &query]).code, 1);
    }
    // A command line on Windows holds 32,767 characters, and each of these is three bytes.
    let of_bytes = |bytes: usize| world.run(&["search", &"語".repeat(bytes / 3)]);
    assert_eq!(of_bytes(65_535).code, 1);
    of_bytes(65_538).fails_with("64 KB");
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

#[test]
fn a_name_is_no_stop_word() {
    let world = World::new();
    world.put("app", "go", "The importer was rewritten in Go.");
    world.put("app", "switch", "The switch was replaced.");
    world.put(
        "app",
        "mit",
        "The library is under the MIT licence, as agreed with the others.",
    );
    world.put("app", "apache", "Apache licence.");
    world.put("app", "who", "The figures come from the WHO.");
    assert_eq!(world.found("why did we switch to Go")[0], "go");
    assert_eq!(
        [
            &world.found("MIT licence")[0],
            &world.found("mit licence")[0]
        ],
        ["mit", "mit"]
    );
    assert_eq!(world.found("data of the WHO"), ["who"]);
    assert_eq!(world.found("warum ist das mit apache so"), ["apache"]);
}

#[test]
fn a_slip_in_a_word_that_ends_in_is_is_corrected_to_a_real_word_only() {
    let world = World::new();
    world.put("app", "cache", "Redis holds the analysis.");
    world.put("app", "state", "The build is ready.");
    assert_eq!(
        [world.found("reids"), world.found("anaylsis")],
        [["cache"], ["cache"]]
    );
    world.put("app", "cache", "Nothing.");
    assert_eq!(world.found("redis"), [""; 0]);
}

#[test]
fn a_hash_is_found_at_any_length() {
    let (world, hash) = (World::new(), "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b");
    world.put("app", "long", format!("Fixed in {hash}."));
    world.put("app", "short", "Reverts 9f86d08.");
    world.put("app", "other", "See 9f86d09.");
    assert_eq!(world.found("9f86d08"), ["short", "long"]);
    assert_eq!(world.found(hash), ["long", "short"]);
}

#[test]
fn a_word_finds_the_compounds_that_it_starts_or_ends() {
    let world = World::new();
    world.put("app", "de", "Die Datenbankmigration läuft nachts.");
    for query in ["migration", "Migration", "datenbank"] {
        assert_eq!(world.found(query), ["de"], "{query}");
    }
}

#[test]
fn optional_vowel_marks_do_not_matter() {
    let world = World::new();
    for (marked, plain) in [
        ("בְּרֵאשִׁ֖ית", "בראשית"),
        ("שָׁלוֹם", "שלום"),
        ("هٰذَا", "هذا"),
        ("أَحْمَد", "احمد"),
        ("كتـــاب", "كتاب"),
        ("ܫܠܳܡܳܐ", "ܫܠܡܐ"),
        ("замо́к", "замок"),
        ("λόγος", "λογος"),
        ("ज़रूर", "जरूर"),
    ] {
        world.put("app", "a", format!("start {marked} end"));
        assert_eq!(world.found(plain), ["a"], "{plain}");
        world.put("app", "a", format!("start {plain} end"));
        assert_eq!(world.found(marked), ["a"], "{marked}");
    }
}

#[test]
fn the_exact_spelling_comes_first_however_many_notes_have_another() {
    let world = World::new();
    for nth in 0..60 {
        let name = format!("frozen_lockfile {nth}");
        world.put(
            "app",
            &format!("n{nth}"),
            note(&name, &name, "project", "frozen_lockfile, frozen_lockfile"),
        );
    }
    world.put(
        "app",
        "exact",
        format!(
            "{} Pass --frozen-lockfile.",
            "Many other words. ".repeat(30)
        ),
    );
    assert_eq!(
        stem(&world.row(&["search", "--", "--frozen-lockfile"])),
        "exact"
    );
}

#[test]
fn a_word_that_is_only_in_a_notes_entry_finds_the_note() {
    let world = World::new();
    world.put("app", "a", "Deploy on Fridays.");
    world.put("app", "b", "Something else.");
    world.put(
        "app",
        "MEMORY",
        "- [A](a.md) — the walrus rule\n- [B](b.md) — other\n",
    );
    assert_eq!(world.found("walrus"), ["a"]);
    assert_eq!(world.found("friday walruses"), ["a"]);
}

#[test]
fn the_first_hits_do_not_depend_on_the_limit() {
    let world = World::sample();
    let mut random = fastrand::Rng::with_seed(3);
    for nth in 0..70 {
        let words = ["red", "fox", "jumps", "over", "dog", "red-fox", "and"];
        let body: Vec<_> = (0..random.usize(3..60))
            .map(|_| words[random.usize(..words.len())])
            .collect();
        world.put(&format!("p{}", nth % 5), &format!("n{nth}"), body.join(" "));
    }
    world.put(
        "p1",
        "MEMORY",
        "The red fox is explained at some length in this [note](n1.md) of ours.",
    );
    for query in ["red fox", "fox-red", "\"red fox\" dog", "tests database"] {
        let first = |limit| world.rows(&["search", "--limit", limit, query]);
        let (few, many) = (first("10"), first("50"));
        assert_eq!(few, many[..few.len()], "{query}");
    }
}

#[test]
fn a_search_for_a_phrase_stops_at_its_limit_and_says_so() {
    let world = World::new();
    let sections: String = (0..5100)
        .map(|nth| format!("# S{nth}\nred fox\n"))
        .collect();
    write(&world.claude.join("CLAUDE.md"), sections);
    let ran = world.run(&["search", "\"fox red\""]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.err, "only the likeliest 5000 notes were read");
}

#[test]
fn scores_by_word_are_those_of_plain_bm25f() {
    let table: toml::Table = include_str!("../../crates/core/src/weights/weights.toml")
        .parse()
        .unwrap();
    let weight = |name: &str| table["bm25f"][name].as_float().unwrap();
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(5));
    let mut words = |most| -> Vec<String> {
        let count = random.usize(1..most);
        (0..count)
            .map(|_| format!("w{}", random.u8(..30).min(random.u8(..30))))
            .collect()
    };
    let notes: Vec<[Vec<String>; 2]> = (0..60).map(|_| [words(5), words(80)]).collect();
    for (nth, [head, body]) in notes.iter().enumerate() {
        // The file's name is one more word of the head.
        world.put(
            "app",
            &format!("n{nth}"),
            format!("---\nname: {}\n---\n{}", head.join(" "), body.join(" ")),
        );
    }
    let length = |note: &[Vec<String>; 2], zone: usize| (note[zone].len() + 1 - zone) as f64;
    let mean = |zone| notes.iter().map(|note| length(note, zone)).sum::<f64>() / 60.0;
    let plain = |note: &[Vec<String>; 2], word: &str| {
        let holding = notes
            .iter()
            .filter(|note| note.concat().iter().any(|held| held == word))
            .count() as f64;
        let idf = (1.0 + (60.0 - holding + 0.5) / (holding + 0.5)).ln();
        let frequency = |zone: usize, b: f64| {
            note[zone].iter().filter(|held| *held == word).count() as f64
                / (1.0 - b + b * length(note, zone) / mean(zone))
        };
        let pooled =
            weight("head_weight") * frequency(0, weight("head_b")) + frequency(1, weight("body_b"));
        idf * pooled * (weight("k1") + 1.0) / (pooled + weight("k1"))
    };
    let hits = world.rows(&["search", "--explain", "--limit", "60", "w1, w12, w25"]);
    assert!(hits.len() > 40);
    for hit in hits {
        let note = &notes[stem(&hit)[1..].parse::<usize>().unwrap()];
        let parts = hit["explain"].as_array().unwrap();
        for word in ["w1", "w12", "w25"] {
            let ours = parts
                .iter()
                .find(|part| part["word"] == word)
                .map_or(0.0, |part| part["points"].as_f64().unwrap());
            assert!((ours - plain(note, word)).abs() < 1e-3, "{word} in {hit}");
        }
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

#[test]
fn a_word_is_not_corrected_to_another_that_only_shares_a_made_up_stem() {
    let world = World::new();
    world.put("app", "log", "Our decisions on the migration are logged.");
    assert_eq!(world.found("decimals"), [""; 0]);
    for slip in ["decisoins", "migartions", "loggde"] {
        assert_eq!(world.found(slip), ["log"], "{slip}");
    }
}
