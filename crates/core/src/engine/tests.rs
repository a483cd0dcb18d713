//! A viewer and a request in, the reply's notes and its warnings out.

use expect_test::{Expect, expect};

use super::List;
use crate::catalog::Filter;
use crate::tests::Scratch;
use whydex_sources::Viewer;

const FILES: [(&str, &str); 5] = [
    ("shop/toys.md", "plushies"),
    ("shop/undated.md", "---\nmodified: 03/04/2026\n---\nmugs"),
    ("payroll/pay.md", "salaries"),
    ("payroll/binary.md", "\0\0\0"),
    ("config.toml", "private = [\"payroll\"]"),
];

/// Lists the notes for the owner, and for an agent that works in no project.
fn check(files: &[(&str, &str)], filter: &Filter, expected: Expect) {
    let scratch = Scratch::with(files.iter().copied());
    let (home, mut actual) = (scratch.folder.path(), String::new());
    for (who, viewer) in [
        ("owner", Viewer::Owner),
        ("agent", Viewer::Agent(home.into())),
    ] {
        let (filter, order, limit) = (filter.clone(), None, None);
        let (rows, warnings) = scratch.ask(
            &viewer,
            List {
                filter,
                order,
                limit,
            },
        );
        let names = Vec::from_iter(rows.iter().map(|row| &row.note.name));
        let kind = |warning| {
            format!("{warning:?}")
                .split([' ', '('])
                .next()
                .unwrap()
                .to_owned()
        };
        let kinds = Vec::from_iter(warnings.iter().map(kind));
        actual += &format!("{who}: {names:?} {}\n", kinds.join(" "));
    }
    expected.assert_eq(&actual);
}

#[test]
fn an_agent_is_told_of_no_private_file() {
    check(
        &FILES,
        &Filter::default(),
        expect![[r#"
        owner: ["pay", "toys", "undated"] Skipped Undated
        agent: ["toys", "undated"] Withheld Undated
    "#]],
    );
}

#[test]
fn to_an_agent_a_private_project_does_not_exist() {
    let filter = Filter {
        projects: vec!["payroll".into()],
        ..Filter::default()
    };
    check(
        &FILES,
        &filter,
        expect![[r#"
        owner: ["pay"] Skipped
        agent: [] Withheld UnknownProject
    "#]],
    );
}

#[test]
fn a_type_that_no_note_has_is_pointed_out() {
    let filter = Filter {
        kinds: vec!["feedbak".into()],
        ..Filter::default()
    };
    check(
        &FILES[..1],
        &filter,
        expect![[r#"
        owner: [] UnknownType
        agent: [] UnknownType
    "#]],
    );
}

#[test]
fn having_no_memory_is_said_with_its_cause() {
    let files = [FILES[0], ("config.toml", "exclude = [\"shop\"]")];
    check(
        &files,
        &Filter::default(),
        expect![[r#"
        owner: [] AllExcluded NoMemory
        agent: [] AllExcluded NoMemory
    "#]],
    );
}
