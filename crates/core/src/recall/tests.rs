//! A prompt in, what the agent is told out.

use expect_test::{Expect, expect};

use crate::catalog::Filter;
use crate::engine::Recall;
use crate::search::Query;
use crate::tests::Scratch;
use whydex_sources::Viewer;

const KAFKA: &str = "---\ndescription: Background jobs stay in Postgres, not Kafka\n---\n\
    Background jobs stay in Postgres, not Kafka.\n\n**Why:** nobody on call knows Kafka.";
const ABOUT_KAFKA: &str = "should the background jobs move from postgres to kafka?";

/// The notes stand among others on unrelated subjects, as the hook's judgement expects.
fn check(notes: &[(&str, &str)], prompt: &str, expected: Expect) {
    let others =
        Vec::from_iter((0..40).map(|nth| (format!("other/{nth}.md"), format!("word{nth} filler"))));
    let others = others.iter().map(|(name, text)| (&**name, &**text));
    let scratch = Scratch::with(notes.iter().copied().chain(others));
    let query = Query::plain(prompt, Filter::default()).unwrap();
    let viewer = Viewer::Agent(scratch.folder.path().to_owned());
    let (recalled, _) = scratch.ask(
        &viewer,
        Recall {
            query,
            listener: Default::default(),
        },
    );
    let line = |it: &super::Recalled| {
        let (name, reason, newer) = (&it.note.name, &it.reason, &it.replaced_by);
        format!("{name}: {reason:?}, replaced by {newer:?}\n")
    };
    expected.assert_eq(&String::from_iter(recalled.iter().map(line)));
}

#[test]
fn a_note_on_the_subject_comes_with_its_reason() {
    check(
        &[("app/queue.md", KAFKA)],
        ABOUT_KAFKA,
        expect![[r#"
        queue: Some("nobody on call knows Kafka."), replaced by None
    "#]],
    );
}

#[test]
fn one_shared_word_is_not_worth_an_interruption() {
    let prompt = "make the background of the login page a lighter shade of grey";
    check(&[("app/queue.md", KAFKA)], prompt, expect![[""]]);
}

#[test]
fn a_repeated_note_is_given_once() {
    check(
        &[("app/queue.md", KAFKA), ("api/queue.md", KAFKA)],
        ABOUT_KAFKA,
        expect![[r#"
            queue: Some("nobody on call knows Kafka."), replaced by None
        "#]],
    );
}

#[test]
fn a_replaced_note_follows_its_replacement_and_loses_its_reason() {
    let newer = "Supersedes [[queue]]. We run a broker.\n\n**Why:** three teams read the events.";
    check(
        &[("app/queue.md", KAFKA), ("app/broker.md", newer)],
        ABOUT_KAFKA,
        expect![[r#"
            broker: Some("three teams read the events."), replaced by None
            queue: None, replaced by Some("broker")
        "#]],
    );
}
