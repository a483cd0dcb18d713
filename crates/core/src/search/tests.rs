//! A query in, the notes that it finds out.

use expect_test::{Expect, expect};

use super::Query;
use crate::catalog::Filter;
use crate::engine::Search;
use crate::tests::Scratch;
use whydex_sources::Viewer;

const NOTES: [(&str, &str); 7] = [
    (
        "app/queue.md",
        "Jobs wait in Postgres, and workers take them with SKIP LOCKED.",
    ),
    (
        "app/audit.md",
        "A locked row is never a reason to skip the audit.",
    ),
    (
        "app/install.md",
        "Install with `--frozen-lockfile` on the build server.",
    ),
    (
        "app/frozen.md",
        "The lockfile is frozen during a release. A frozen lockfile helps.",
    ),
    (
        "app/hook.md",
        "Components get the session from useAuthToken.",
    ),
    (
        "api/queue.md",
        "Jobs wait in Postgres, and workers take them with SKIP LOCKED.",
    ),
    (
        "api/ferries.md",
        "---\ntype: feedback\n---\nNever migrate the database on Fridays.",
    ),
];

/// A line for each query: its hits, best first, and what was made of its words.
fn check(queries: &[&str], expected: Expect) {
    let scratch = Scratch::with(NOTES);
    let line = |text: &&str| {
        let query = Query::parse(text, Filter::default()).unwrap();
        let (limit, explain) = (3, false);
        let (results, _) = scratch.ask(
            &Viewer::Owner,
            Search {
                query,
                limit,
                explain,
            },
        );
        let mut line = format!("{text} =>");
        for hit in &results.hits {
            line += &format!(" {}{}", hit.note.name, "+".repeat(hit.also_in.len()));
        }
        for (typed, found) in &results.corrections {
            line += &format!(" ({typed} as {found})");
        }
        for word in &results.absent {
            line += &format!(" (no {word})");
        }
        line + "\n"
    };
    expected.assert_eq(&String::from_iter(queries.iter().map(line)));
}

#[test]
fn words_need_not_all_match_and_a_phrase_must() {
    check(
        &[
            "skip locked",
            "\"skip locked\"",
            "postgres narwhal",
            "\"locked skip\"",
        ],
        expect![[r#"
            skip locked => queue+ audit
            "skip locked" => queue+
            postgres narwhal => queue+ (no narwhal)
            "locked skip" =>
        "#]],
    );
}

#[test]
fn an_identifier_is_found_by_its_spelling_and_by_its_parts() {
    check(
        &[
            "--frozen-lockfile",
            "frozen lockfile",
            "auth token",
            "useAuthToken",
        ],
        expect![[r#"
            --frozen-lockfile => install frozen
            frozen lockfile => frozen install
            auth token => hook
            useAuthToken => hook
        "#]],
    );
}

#[test]
fn a_word_that_no_note_has_is_guessed() {
    check(
        &["postgers", "compon", "migrating"],
        expect![[r#"
        postgers => queue+ (postgers as postgres)
        compon => hook
        migrating => ferries
    "#]],
    );
}

#[test]
fn filters_narrow_the_hits_and_their_copies() {
    check(
        &[
            "jobs project:app",
            "jobs type:feedback",
            "fridays type:feedback",
        ],
        expect![[r#"
            jobs project:app => queue
            jobs type:feedback => (no jobs)
            fridays type:feedback => ferries
        "#]],
    );
}
