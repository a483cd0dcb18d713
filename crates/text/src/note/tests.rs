use super::*;
use crate::Document;

fn parse(text: &str) -> Document {
    Document::parse(text, "stem")
}

#[test]
fn values_are_read_as_their_writer_meant_them() {
    for (written, meant) in [
        (
            "workaround for #412 timeouts",
            "workaround for #412 timeouts",
        ),
        ("order: database first", "order: database first"),
        (r#""say "done" late""#, r#"say "done" late"#),
        (r#""tab\there \"quoted\"""#, "tab\there \"quoted\""),
        (r#""fast" mode is off"#, r#""fast" mode is off"#),
        ("'it''s fine'", "it's fine"),
        (">-\n  folded over\n  two: lines", "folded over two: lines"),
        ("runs on\n  to the next line", "runs on to the next line"),
        ("[draft] `code` first", "[draft] `code` first"),
    ] {
        let note = parse(&format!(
            "---\nname: n\ndescription: {written}\ntype: user\n---\nBody"
        ));
        assert_eq!(note.description.as_deref(), Some(meant));
        assert_eq!((note.kind.as_deref(), &*note.body), (Some("user"), "Body"));
    }
}

#[test]
fn keys_are_found_at_the_top_and_under_metadata_only() {
    for block in [
        "type: user",
        "Type: User # who",
        "metadata:\n  type: user",
        "metadata: {type: user}",
        "metadata: \n\ttype: \"user\"",
    ] {
        let note = parse(&format!(
            "---\nname: n\n{block}\nowner:\n  name: other\n  type: team\n---\n"
        ));
        assert_eq!(
            (&*note.name, note.kind.as_deref()),
            ("n", Some("user")),
            "{block}"
        );
    }
}

#[test]
fn a_banner_is_kept_and_a_quotation_above_a_rule_is_no_banner() {
    let note = parse("> Replaced by b.\n\n---\nname: n\n---\nOne.\n\nTwo.");
    assert_eq!((&*note.name, &*note.extra), ("n", "> Replaced by b."));
    assert_eq!(note.line_of(&note.body[6..]), 8);
    let text = "> A motto.\n\n---\nStatus: open\n---\nMore.";
    assert_eq!(parse(text).body, text);
}

#[test]
fn a_rule_is_not_a_fence() {
    let note = parse("---\nname: n\n\nFirst part.\n\n---\nSecond part.");
    assert_eq!(
        (&*note.name, &*note.body, note.body_line),
        ("n", "First part.\n\n---\nSecond part.", 4)
    );
    assert_eq!(
        parse("---\nJust prose.\n---\nMore.").body,
        "---\nJust prose.\n---\nMore."
    );
    assert_eq!(
        parse("---\nname: n\n---\n---\nStatus: open\n---\n").body,
        "---\nStatus: open\n---"
    );
}

#[test]
fn every_spelling_of_the_label_gives_the_same_reason() {
    for label in [
        "**Why:** ",
        "**Why**: ",
        "## Why\n\n",
        "**Why it matters:** ",
        "**Why：**",
        "Why: ",
        "- **why:** ",
        "*Why:* ",
        "**Pourquoi :** ",
        "**原因**：",
        "**Why**\n",
    ] {
        let note = parse(&format!(
            "Use a table.\n\n{label}nobody runs a broker.\n\n**How to apply:** add workers.\n\nSee also."
        ));
        assert_eq!(note.statement(), Some("Use a table."), "{label}");
        assert_eq!(note.reason(), Some("nobody runs a broker."), "{label}");
        assert_eq!(note.how_to_apply(), Some("add workers."), "{label}");
    }
}

#[test]
fn a_reason_is_whole_and_no_more() {
    for (body, reason) in [
        (
            "Do it. **Why:** cost. **How to apply:** now.",
            Some("cost."),
        ),
        (
            "**Why:** one.\n\nAnd two.\n\n**How to apply:** now.",
            Some("one.\n\nAnd two."),
        ),
        (
            "**Why:**\n- **cost:** high\n- risk\n\nUnrelated.",
            Some("- **cost:** high\n- risk"),
        ),
        (
            "**Why not a hook:** too slow.",
            Some("**Why not a hook:** too slow."),
        ),
        ("```\n# Why\n```\nNobody asked why: it works.", None),
        ("**Reasonable defaults:** none.", None),
    ] {
        assert_eq!(parse(body).reason(), reason);
    }
}

#[test]
fn links_of_every_kind_are_found_outside_code() {
    let text = "- [A](a%20b.md#x), [[fish|shell]], `c.md`, [D](my d.md) [web](https://x.test/e.md)\n`[[code]]` [[:space:]]\n```\nf.md\n```";
    let targets: Vec<_> = links(text).into_iter().map(|link| link.target).collect();
    assert_eq!(targets, ["a b.md", "fish", "c.md", "my d.md"]);
    assert_eq!(link_key("feedback_Fish_shell.md"), link_key("fish-shell"));
}

#[test]
fn any_text_parses() {
    let pieces = [
        "---\n",
        "\n",
        "name: ",
        "metadata:",
        "  ",
        "**Why:**",
        "**",
        "# ",
        "[[",
        "]]",
        "](",
        "a.md",
        ")",
        "[",
        "```",
        "é",
        "：",
        "\"",
        "<!--",
        "-->",
        "- ",
        "How to apply:",
        "> ",
        "<<<<<<< a\n",
        "=======\n",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..16))
            .filter_map(|_| random.choice(pieces))
            .collect();
        let note = parse(&text);
        for part in [note.reason(), note.how_to_apply(), note.statement()]
            .into_iter()
            .flatten()
        {
            assert!(text.contains(part));
        }
        assert!(
            Frontmatter::find(&text)
                .problems()
                .iter()
                .all(|problem| problem.line >= 1)
        );
        assert!(
            note.into_searchable(Source::MemoryIndex)
                .iter()
                .all(|section| section.line >= 1)
        );
    }
}
