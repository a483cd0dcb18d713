//! Files as people really save them.

use std::fs;

use serde_json::{Value, json};

use crate::world::*;

const CLEAN: &str = "---\nname: queue\ndescription: Jobs go through Postgres\ntype: feedback\nmodified: 2026-03-21\n---\nUse a table.\n\n**Why:** nobody runs a broker.\n";

const CONFLICT: &str = "<<<<<<< HEAD\nmodified: 2026-03-21\n||||||| base\nmodified: 2026-01-05\n=======\nmodified: 2026-02-10\n>>>>>>> laptop\n";

fn essentials(hit: &Value) -> Value {
    json!([
        hit["name"],
        hit["description"],
        hit["type"],
        hit["modified"],
        hit["why"]
    ])
}

#[test]
fn every_way_of_saving_a_note_reads_as_the_clean_one() {
    let utf16 = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        format!("\n\n{CLEAN}"),
        format!("<!-- synced -->\n{CLEAN}"),
        format!("> **Archived.** Do not edit.\n\n{CLEAN}"),
        format!("<!-- synced -->\n> [!NOTE]\n> Synced from\nthe laptop.\n{CLEAN}"),
        format!("# Queue\n\n{CLEAN}"),
        CLEAN.replace("modified: 2026-03-21\n", CONFLICT),
        CLEAN.replace(
            "type: feedback\nmodified: 2026-03-21\n",
            &format!(
                "metadata:\n  type: feedback\n{}",
                CONFLICT.replace("modified", "  modified")
            ),
        ),
        CLEAN.replace(
            "name: queue\n",
            "<<<<<<< HEAD\nname: old\n=======\nname: queue\n>>>>>>> laptop\n",
        ),
        format!("---\npermalink: x\n---\n\n{CLEAN}"),
        CLEAN.replace("type: feedback", "Type: Feedback"),
        CLEAN.replace(
            "type: feedback\nmodified",
            "metadata:\n  type: feedback\n  modified",
        ),
        CLEAN.replace("2026-03-21", "March 21, 2026"),
        CLEAN.replace("2026-03-21\n---\n", "2026-03-21\n\n"),
        CLEAN.replace("**Why:**", "**Why**:"),
        CLEAN.replace("**Why:**", "**Why：**"),
        CLEAN.replace("**Why:**", "**Why it matters:**"),
        CLEAN.replace("**Why:** ", "## Why\n"),
    ];
    let stray = [
        &CLEAN.as_bytes()[..CLEAN.find("table").unwrap()],
        b"\xff ",
        &CLEAN.as_bytes()[CLEAN.find("table").unwrap()..],
    ]
    .concat();
    let world = World::new();
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, stray])
    {
        world.put("app", "note", &bytes);
        let expected = json!([
            "queue",
            "Jobs go through Postgres",
            "feedback",
            "2026-03-21T00:00:00Z",
            "nobody runs a broker."
        ]);
        assert_eq!(
            essentials(&world.row(&["search", "table"])),
            expected,
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn frontmatter_that_yaml_rejects_or_cuts_is_read_as_it_was_meant() {
    let world = World::new();
    for (written, read) in [
        (
            "workaround for #412 timeouts",
            "workaround for #412 timeouts",
        ),
        ("order: database first", "order: database first"),
        (r#""say "done" late""#, r#"say "done" late"#),
    ] {
        world.put("app", "note", note("n", written, "project", "body"));
        assert_eq!(
            essentials(&world.row(&["search", "body"]))
                .as_array()
                .unwrap()[..3],
            ["n", read, "project"]
        );
    }
}

#[test]
fn a_title_comes_from_the_heading_or_the_file_name() {
    let world = World::new();
    world.put("app", "a", "---\nname: \"\"\n---\n# The heading\ntext");
    world.put("app", "plain-file", "text");
    let names: Vec<_> = world
        .rows(&["list"])
        .iter()
        .map(|row| row["name"].clone())
        .collect();
    assert_eq!(names, ["The heading", "plain-file"]);
}

#[test]
fn a_note_with_no_date_of_its_own_has_its_files() {
    let world = World::new();
    let path = world.put("app", "a", "---\nmodified: 01/02/2026\n---\ntext");
    fs::File::open(path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_774_051_200))
        .unwrap();
    let ran = world.run(&["list", "--json"]);
    assert_eq!(ran.rows()[0]["modified"], "2026-03-21T00:00:00Z");
    assert_has(&ran.err, "01/02/2026");
}

#[test]
fn audit_names_a_merge_conflict_in_the_frontmatter() {
    let world = World::new();
    world.put(
        "app",
        "a",
        CLEAN.replace("modified: 2026-03-21\n", CONFLICT),
    );
    let findings = world.rows(&["audit", "--check", "frontmatter"]);
    assert_eq!((findings.len(), &findings[0]["line"]), (1, &json!(5)));
    assert_has(text(&findings[0]["message"]), "merge conflict");
    assert_eq!(world.found("laptop"), [""; 0]);
}

#[test]
fn claude_codes_bookkeeping_matches_nothing() {
    let world = World::new();
    let keys = [
        "node_type: memory",
        "type: user",
        "pinned: true",
        "originSessionId: 0b1c77aa",
        "modified: 2026-03-21",
        "owner: walrus",
    ];
    for block in [
        keys.join("\n"),
        format!("metadata:\n  {}", keys.join("\n  ")),
        format!("metadata: {{{}}}", keys.join(", ")),
    ] {
        world.put("app", "a", format!("---\nname: a\n{block}\n---\ntext"));
        for word in [
            "node", "memory", "type", "metadata", "pinned", "session", "0b1c77aa", "modified",
        ] {
            assert_eq!(world.found(word), [""; 0], "{word} in {block}");
        }
        assert_eq!(world.found("walrus"), ["a"]);
    }
}

#[test]
fn unknown_frontmatter_is_searchable() {
    let world = World::new();
    world.put(
        "app",
        "a",
        "---\nname: a\ntags: [zebra]\nmetadata:\n  owner: walrus\n---\ntext",
    );
    assert_eq!(
        [world.found("zebra"), world.found("walrus")],
        [["a"], ["a"]]
    );
}

#[test]
fn prose_in_the_index_file_is_found_at_its_line_and_a_pointer_is_not() {
    let world = World::new();
    world.put(
        "app",
        "MEMORY",
        "# Memory\n- [Queue](queue.md) — kafka kafka kafka\n\nStaging is reset every Monday.\n",
    );
    world.put("app", "queue", "We ruled out kafka.");
    assert_eq!(world.found("kafka"), ["queue"]);
    let hit = world.row(&["search", "staging"]);
    assert_eq!(
        (stem(&hit), &hit["line"], &hit["source"]),
        ("MEMORY".into(), &json!(4), &json!("memory-index"))
    );
}

#[test]
fn prose_that_links_a_note_is_found_but_below_a_note_that_says_as_much() {
    let world = World::new();
    world.put(
        "app",
        "MEMORY",
        "- Deploys are on Tuesdays because all of support is in, see [the rota](rota.md)\n",
    );
    world.put(
        "app",
        "rota",
        "All of support is in on Tuesdays, and half of it on the other days of the week.",
    );
    assert_eq!(world.found("deploys"), ["MEMORY"]);
    assert_eq!(world.found("tuesdays support"), ["rota", "MEMORY"]);
}

#[test]
fn leftovers_and_transcripts_are_not_notes() {
    let world = World::new();
    let folder = world.memory("app");
    for name in [
        "a.md",
        "a.md.tmp.41.ab12cd",
        ".consolidate-lock",
        "../1.jsonl",
        "../session/tool.md",
    ] {
        write(&folder.join(name), "text");
    }
    world.put("app", "sub/folder/b", "text");
    assert_eq!(world.listed(), ["a", "b"]);
}

#[test]
fn a_file_past_a_limit_costs_one_warning_and_hides_no_other() {
    let world = World::new();
    world.put("app", "good", "text");
    world.put("app", "huge", "text ".repeat(1_700_000));
    world.put("app", &format!("{}deep", "d/".repeat(17)), "text");
    let mut causes = vec![
        "huge.md: larger than the limit of 8 MB",
        "limit of 16 folders",
    ];
    // Windows keeps its pipes and devices out of folders.
    if cfg!(unix) {
        world
            .shell(&format!("mkfifo {}/pipe.md", arg(&world.memory("app"))))
            .ok();
        link("/dev/zero", &world.memory("app").join("device.md"));
        causes.extend(["pipe.md: not a regular", "device.md: not a regular"]);
    }
    for _ in 0..2 {
        let ran = world.run(&["search", "--json", "text"]).ok();
        assert_eq!(stems(&ran.rows()), ["good"]);
        assert_eq!(ran.err.lines().count(), causes.len(), "{}", ran.err);
        for cause in &causes {
            assert_has(&ran.err, cause);
        }
    }
    assert_eq!(
        world.row(&["status"])["skipped"].as_array().unwrap().len(),
        causes.len()
    );
}

#[test]
fn hostile_frontmatter_leaves_the_body_searchable() {
    let world = World::new();
    let aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0},*a{0},*a{0},*a{0}]\n", n - 1))
        .collect();
    world.put(
        "app",
        "nested",
        format!(
            "---\nname: x\nmetadata: {}\n---\nneedle one",
            "[".repeat(200_000)
        ),
    );
    world.put(
        "app",
        "aliases",
        format!("---\na0: &a0 x\n{aliases}---\nneedle two"),
    );
    assert_eq!(sorted(world.found("needle")), ["aliases", "nested"]);
    assert!(stems(&world.rows(&["audit", "--check", "frontmatter"])).contains(&"nested".into()));
}

#[test]
fn reading_commands_change_nothing() {
    let world = World::sample();
    let before = tree(&world.claude);
    for command in [
        "index",
        "list",
        "projects",
        "status",
        "dupes",
        "audit",
        "search kafka",
        "why kafka",
    ] {
        assert!(world.shell(&format!("whydex {command}")).code <= 1);
    }
    assert_eq!(tree(&world.claude), before);
}

/// Asking for a list that the lexicon lacks panics, and not every call is reached by another test.
#[test]
fn every_list_that_the_source_names_is_in_the_lexicon() {
    let call = regex::Regex::new(r#"(?:lexicon::|[ (])list\("([^"]+)"\)"#).unwrap();
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut calls = 0;
    for entry in ["src", "crates"]
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(top.join(folder)))
    {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        for found in call.captures_iter(&source) {
            assert!(!whydex_text::lexicon::list(&found[1]).entries().is_empty());
            calls += 1;
        }
    }
    assert!(calls > 50);
}
