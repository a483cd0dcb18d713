//! The browser, in a real pseudo-terminal.

use std::fs;

use crate::terminal::Terminal;
use crate::world::*;

const FORGET: &str = "\x06";
const PROMOTE: &str = "\x10";
const UNDO: &str = "\x15";

fn browse(world: &World) -> Terminal {
    let mut terminal = Terminal::open(world, &["browse"], (80, 24));
    terminal.shows("type to search");
    terminal
}

#[test]
fn finds_as_you_type_and_marks_the_matches_and_the_reason() {
    let world = World::sample();
    let mut terminal = browse(&world);
    terminal
        .shows("32 notes")
        .press("ruled out kaf")
        .shows("nobody on call");
    assert!(terminal.cell_of("Kafka").underline());
    assert_has(&terminal.text(), "▌Why: nobody on call");
    terminal
        .press("?")
        .shows("undo the last change")
        .press(" ")
        .until(|screen| !screen.contains("undo the last"));
    terminal.press("\x1b").shows("type to search");
    assert_eq!(terminal.press("\x1b").exit_code(), 0);
}

#[test]
fn filters_by_project_and_type() {
    let world = World::sample();
    browse(&world)
        .press("\x12cour\r")
        .shows("project:courier")
        .shows("5 notes")
        .press("\x14feed\r")
        .shows("type:feedback")
        .shows("push-needs-approval")
        .shows("1 note");
}

#[test]
fn shows_outside_edits_and_survives_any_size() {
    let (world, token) = (World::sample(), made_up_token());
    let mut terminal = browse(&world);
    terminal.press("walrus").shows("No note matches.");
    world.put(
        "app",
        "wide",
        format!("walrus {token} \x1b[2J {}", "日本語の長い文章🦀".repeat(30)),
    );
    terminal.shows("日本語の長い文章");
    assert_lacks(&terminal.text(), &token);
    for size in [(20, 5), (2, 2), (160, 50), (81, 24)] {
        terminal.resize(size);
        terminal.press("\t\t\t? ");
    }
    terminal.until(|screen| {
        screen
            .lines()
            .last()
            .is_some_and(|line| line.contains("? keys"))
            && screen.contains("日本語")
    });
    assert_eq!(terminal.press("\x03").exit_code(), 0);
}

#[test]
fn forgets_promotes_and_undoes_after_asking() {
    let world = World::sample();
    let before = tree(&world.claude);
    let mut terminal = browse(&world);
    terminal
        .press("\t\t")
        .shows("3 findings")
        .press("\x1b[B")
        .shows("ran out on 2026-03-20");
    terminal
        .press(FORGET)
        .shows("forget merge-freeze?")
        .press("n")
        .until(|screen| !screen.contains("y yes"));
    assert_eq!(tree(&world.claude), before);
    terminal
        .press(FORGET)
        .shows("y yes")
        .press("y")
        .shows("2 findings");
    assert!(!world.memory("platform").join("merge-freeze.md").exists());

    terminal.press("\x1b[Z").shows("4 groups").press("\x1b[B");
    terminal.until(|screen| {
        screen.lines().any(|line| {
            line.contains("warehouse no-mocked") && line.contains("checkout real-database")
        })
    });
    terminal
        .press(PROMOTE)
        .shows("and 1 other note?")
        .press("y")
        .shows("3 groups");
    assert_eq!(files_in(&world.claude.join("rules")).len(), 1);
    terminal
        .press(UNDO)
        .shows("undo promote")
        .press("y")
        .shows("4 groups");
    terminal
        .press(UNDO)
        .shows("undo forget merge-freeze?")
        .press("y")
        .shows("Done: undo forget");
    terminal.press(UNDO).shows("nothing to undo");
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn opens_the_editor_at_the_line() {
    let world = World::new().with_env("EDITOR", "sh editor.sh");
    write(
        &world.home.join("editor.sh"),
        "echo \"edited at $1\" >> \"$2\"",
    );
    let path = world.put("app", "a $(touch x)", "one\n\ntwo\n\nwalrus\n");
    browse(&world)
        .press("walrus")
        .shows(".md:5")
        .press("\r")
        .shows("edited at +5")
        .shows("Duplicates");
    assert!(
        fs::read_to_string(path)
            .unwrap()
            .ends_with("edited at +5\n")
            && !world.home.join("x").exists()
    );
}

#[test]
fn gives_the_terminal_back_when_it_is_told_to_end() {
    let world = World::sample();
    let mut terminal = browse(&world);
    signal(
        terminal.child.process_id().unwrap(),
        rustix::process::Signal::TERM,
    );
    terminal.exit_code();
    world.run(&["browse"]).fails_with("needs a terminal");
}
