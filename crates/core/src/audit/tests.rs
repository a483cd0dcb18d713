//! A few files in, findings out.

use std::fmt::Write;

use expect_test::{Expect, expect};

use super::{Options, Severity, audit};
use crate::catalog::{Access, Filter};
use crate::engine::Refresh;
use crate::tests::Scratch;
use whydex_sources::Viewer;
use whydex_sources::store::kept::Kept;

/// Audits one memory folder with these files on 1 June 2026. Each finding is a line, which ends in
/// `[fix]` if `--fix` can mend it.
fn check(files: &[(&str, &str)], expected: Expect) {
    let scratch = Scratch::with(
        files
            .iter()
            .map(|&(name, text)| (format!("app/{name}"), text)),
    );
    let catalog = scratch
        .engine
        .refresh(Refresh::Scan, &|_, _| {})
        .unwrap()
        .catalog;
    let access = Access::of(&Viewer::Owner, &catalog.layout);
    let selection = Filter::default().select(&catalog.layout, &access);
    let options = Options {
        checks: &[],
        severity: Severity::Info,
        kept: &Kept::default(),
        all: true,
        memory_forced: None,
        now: "2026-06-01T12:00:00Z".parse().unwrap(),
    };
    let mut actual = String::new();
    for finding in audit(&catalog, &selection, &options) {
        let file = finding.path.file_name().unwrap().display();
        let (line, check, message) = (finding.line, finding.check.name(), &finding.message);
        let fix = if finding.repair.is_some() {
            " [fix]"
        } else {
            ""
        };
        writeln!(actual, "{file}:{line} {check}: {message}{fix}").unwrap();
    }
    expected.assert_eq(&actual);
}

#[test]
fn a_note_is_listed_by_a_link_a_name_or_a_list_that_the_index_links() {
    let index = "- [A](a.md)\n- [[b]]\n- Read deploy-steps first\n- [More](more.md)\n";
    check(
        &[
            ("MEMORY.md", index),
            ("a.md", "Ask first."),
            ("b.md", "Tag first."),
            ("deploy-steps.md", "Test, then deploy."),
            ("more.md", "- [C](c.md)"),
            ("c.md", "Squash."),
            ("archive/old.md", "Merge by hand."),
            ("lost.md", "Rebase."),
        ],
        expect![[r#"
            lost.md:1 unlisted: MEMORY.md has no line for this note, so Claude is never told that it exists. [fix]
        "#]],
    );
}

#[test]
fn a_folder_with_no_index_has_no_unlisted_notes() {
    check(&[("a.md", "Ask first.")], expect![[""]]);
}

#[test]
fn an_entry_is_dead_unless_the_index_says_where_its_file_went() {
    let index = "- [A](a.md) — ask\n- [Gone](gone.md) — tag\n- ~~[Old](old.md)~~\n\n\
                 Moved to .claude/rules/:\n- [Rule](rule.md)\n";
    check(
        &[("MEMORY.md", index), ("a.md", "Ask.")],
        expect![[r#"
        MEMORY.md:2 dead-link: This line points at gone.md, which is not there. Claude acts on the summary alone. [fix]
    "#]],
    );
}

#[test]
fn a_wikilink_that_names_nothing_is_reported_once() {
    let links = "See [[Tag_First]], [[1234]] and [[nowhere]].\nAgain [[nowhere]].";
    check(
        &[("a.md", links), ("tag-first.md", "Tag.")],
        expect![[r#"
        a.md:1 unresolved-wikilink: No note here is called [[nowhere]], so the link leads Claude nowhere.
    "#]],
    );
}

#[test]
fn only_a_value_in_the_frontmatter_can_be_mended() {
    check(
        &[
            ("a.md", "---\ndescription: Mind this: ask\n---\nAsk."),
            ("b.md", "---\nmodified: last week\n---\nTag."),
        ],
        expect![[r#"
            a.md:2 frontmatter: Here the frontmatter is not valid YAML (mapping values are not allowed in this context), so a strict reader loses what the note is about. [fix]
            b.md:2 frontmatter: `last week` is not one clear date, so the note is dated by its file.
        "#]],
    );
}

#[test]
fn an_order_expires_when_its_day_has_passed() {
    check(
        &[
            ("a.md", "Do not deploy until 2026-03-20."),
            ("b.md", "Do not merge until 2026-09-20."),
        ],
        expect![[r#"
            a.md:1 expired: "Do not deploy until 2026-03-20" ran out on 2026-03-20, and Claude may still follow it.
        "#]],
    );
}

#[test]
fn an_index_is_near_its_limit_and_then_past_it() {
    let index = |lines| "A line.\n".repeat(lines) + "- [A](a.md)\n";
    let with_note =
        |lines, expected| check(&[("MEMORY.md", &index(lines)), ("a.md", "Ask.")], expected);
    with_note(100, expect![[""]]);
    with_note(
        170,
        expect![[r#"
        MEMORY.md:171 index-near-limit: MEMORY.md has 171 lines and 1371 characters, where 200 and 25000 are the limits. What goes past either will not load.
    "#]],
    );
    with_note(
        200,
        expect![[r#"
        MEMORY.md:201 index-overflow: MEMORY.md has 201 lines and 1611 characters, where 200 and 25000 are the limits. Nothing from this line on loads, so Claude never hears of a.md. [fix]
    "#]],
    );
}
