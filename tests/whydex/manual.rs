//! The README and the help say what the program does.

use std::fs;
use std::path::MAIN_SEPARATOR;

use regex::Regex;

use crate::world::*;

fn doc(name: &str) -> String {
    fs::read_to_string(format!("{PACKAGE}/{name}")).unwrap()
}

/// Ids depend on where the tree is, and ages on the day. A terminal wraps lines and a pipe does
/// not.
fn comparable(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Regex::new(r"\b[0-9a-f]{10}\b|\d+ \w+ ago")
        .unwrap()
        .replace_all(&text, "_")
        .into_owned()
}

#[test]
fn the_readmes_examples_print_what_it_shows() {
    let (world, readme) = (World::sample(), doc("README.md"));
    let blocks = readme
        .split("```console\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap());
    let examples: Vec<_> = blocks
        .flat_map(|block| block.split("$ ").skip(1))
        .map(|example| example.split_once('\n').unwrap())
        .collect();
    assert!(examples.len() >= 4);
    for (command, shown) in examples {
        let is_a_script = command.starts_with("scripts/");
        if is_a_script && cfg!(windows) {
            continue;
        }
        let ran = match is_a_script {
            true => finish(world.in_shell(command).current_dir(PACKAGE), b""),
            false => world.shell(command),
        };
        assert!(ran.code <= 1, "{command}: {}", ran.err);
        let printed = comparable(
            &ran.out
                .replace(arg(&world.home), "~")
                .replace(MAIN_SEPARATOR, "/"),
        );
        // A line of `…` stands for lines that are left out, and timings are not compared.
        let mut rest = &*printed;
        for part in shown.split("\n…\n").map(comparable) {
            rest = rest
                .split_once(&part)
                .unwrap_or_else(|| panic!("`{command}` does not print\n{part}\nbut\n{printed}"))
                .1;
        }
    }
}

#[test]
fn the_first_command_works_in_a_fresh_clone() {
    let (world, readme) = (World::new(), doc("README.md"));
    let arguments = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo run --release -- "))
        .unwrap();
    let mut command = world.in_shell(&format!("whydex {arguments}"));
    let ran = finish(command.current_dir(PACKAGE), b"");
    assert_has(&ran.ok().out, "nobody on call");
}

#[test]
fn every_command_has_an_example_and_is_in_the_reference_with_its_flags() {
    let (world, reference) = (World::new(), doc("docs/commands.md"));
    let mut commands = vec![Vec::<String>::new()];
    while let Some(command) = commands.pop() {
        let words: Vec<&str> = command.iter().map(String::as_str).collect();
        let help = world.run(&[&words[..], &["--help"]].concat()).ok().out;
        assert_has(&help, "Example:");
        words.iter().for_each(|word| assert_has(&reference, word));
        let options = help
            .lines()
            .filter(|line| line.trim_start().starts_with('-'))
            .filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        options.for_each(|flag| assert_has(&reference, flag));
        let listed = help
            .split_once("Commands:\n")
            .map_or("", |(_, rest)| rest)
            .lines()
            .take_while(|line| !line.is_empty());
        let names = listed
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| [&command[..], &[name.to_owned()]].concat()));
    }
}
