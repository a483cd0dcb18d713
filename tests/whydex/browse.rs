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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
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

/// Two notes of one project that say the same, and a MEMORY.md that lists a third which is gone.
fn untidy() -> World {
    let world = World::new().with_editor_that_appends("Also on Sundays.");
    let rule = note(
        "ask",
        "Ask before pushing",
        "feedback",
        "Ask before pushing to main.",
    );
    world.put("app", "a", &rule);
    world.put("app", "b", &rule);
    world.put(
        "app",
        "MEMORY",
        "- [A](a.md)\n- [B](b.md)\n- [Gone](gone.md)\n",
    );
    world
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn forgets_and_undoes_after_asking() {
    let world = untidy();
    let before = tree(&world.claude);
    let mut terminal = browse(&world);
    terminal.shows("2 notes").press(FORGET).shows("forget ask?");
    terminal
        .press("n")
        .until(|screen| !screen.contains("y yes"));
    assert_eq!(tree(&world.claude), before);
    terminal
        .press(FORGET)
        .shows("y yes")
        .press("y")
        .shows("1 note");
    terminal
        .press(UNDO)
        .shows("undo forget ask?")
        .press("y")
        .shows("2 notes");
    terminal.press(UNDO).shows("nothing to undo");
    assert_eq!(tree(&world.claude), before);
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn a_group_is_kept_merged_or_promoted_with_a_key() {
    let world = untidy();
    let before = tree(&world.claude);
    let mut terminal = browse(&world);
    terminal
        .press("\t")
        .shows("1 group")
        .press("k")
        .shows("0 groups");
    assert_eq!(world.rows(&["keep", "--list"]).len(), 1);
    terminal.press("u").shows("1 group");
    assert!(world.rows(&["keep", "--list"]).is_empty());

    terminal.press("m").shows("merge ask and 1 other note?");
    terminal.press("y").shows("0 groups");
    assert_eq!(world.listed().len(), 1);
    terminal
        .press("u")
        .shows("undo merge")
        .press("y")
        .shows("1 group");

    terminal.press(PROMOTE).shows("e edit the text").press("e");
    terminal
        .shows("+Also on Sundays.")
        .press("y")
        .shows("0 groups");
    let rules = files_in(&world.claude.join("rules"));
    assert_has(&fs::read_to_string(&rules[0]).unwrap(), "Also on Sundays.");
    terminal
        .press("u")
        .shows("undo promote")
        .press("y")
        .shows("1 group");
    assert_eq!(tree(&world.claude), before);
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn a_finding_is_kept_or_fixed_with_a_key() {
    let world = untidy();
    let mut terminal = browse(&world);
    terminal
        .press("\x1b[Z")
        .shows("1 finding")
        .press("k")
        .shows("0 findings");
    world.run(&["audit"]).ok();
    terminal
        .press("u")
        .shows("1 finding")
        .press("x")
        .shows("-- [Gone](gone.md)");
    terminal.press("y").shows("0 findings");
    assert_eq!(crate::tidy::index(&world), "- [A](a.md)\n- [B](b.md)\n");
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn opens_the_editor_at_the_line() {
    let world = World::new().with_editor_that_appends("edited at {1}");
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
            .trim_end()
            .ends_with("edited at +5")
            && !world.home.join("x").exists()
    );
}

/// Windows has no such signal.
#[test]
#[cfg(unix)]
fn gives_the_terminal_back_when_it_is_told_to_end() {
    let world = World::sample();
    let mut terminal = browse(&world);
    signal(terminal.child.process_id().unwrap(), Signal::TERM);
    terminal.exit_code();
}

#[test]
fn refuses_a_pipe() {
    World::sample()
        .run(&["browse"])
        .fails_with("needs a terminal");
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn undoing_a_keep_selects_its_row_again() {
    let world = World::new();
    world.put("app", "MEMORY", "- [One](one.md)\n- [Two](two.md)\n");
    let mut terminal = browse(&world);
    terminal.press("\x1b[Z").shows("2 findings");
    terminal.press("k").shows("1 finding");
    terminal.press("u").shows("2 findings");
    terminal.press("x").shows("-- [One](one.md)");
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn a_turn_opens_in_its_session() {
    let world = World::new();
    crate::talk::Talk::in_repository(&world, "shop")
        .turn("a", "Which queue should we use?", "Postgres is enough.")
        .turn("b", "What about the walrus cache?", "It stays in memory.")
        .turn("c", "How do we deploy it all?", "With one container.");
    world.enable_archive();
    browse(&world)
        .press("walrus")
        .shows("It stays in memory.")
        .shows("A turn in the middle → at 10:00, in session shop")
        .press("\x1b[C\x1b[C")
        .shows("With one container.")
        .shows("The last turn")
        .press("\x1b[D\x1b[D")
        .shows("Postgres is enough.")
        .shows("The first turn")
        .press("?")
        .shows("the previous and the next turn");
}
