//! A repository is one project wherever it lies, and its marks go with it. Wine has no git.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::talk::*;
use crate::world::*;

const PAYROLL: &str = "git@git.test:acme/payroll.git";
const RULES: [&str; 3] = [
    "private = [\"payroll\"]",
    "private = [\"~/code/payroll\"]",
    "exclude = [\"payroll\"]",
];

fn payroll_and_shop(world: &World, origin: Option<&str>) -> (PathBuf, PathBuf) {
    let payroll = world.git_init("code/payroll", origin);
    let shop = world.git_init("code/shop", None);
    world.save_under(&payroll, "pay", "walrus salaries");
    world.save_under(&shop, "toys", "walrus plushies");
    (payroll, shop)
}

fn turns_of(world: &World, folder: &Path) -> Vec<String> {
    let list = ["list", "--json", "--source=conversation", "--project=."];
    sorted(keys(&world.run_in(folder, &list).rows()))
}

#[test]
fn a_copy_or_a_clone_is_private_whatever_its_name() {
    for (rule, origin) in RULES.into_iter().zip([None, Some(PAYROLL), Some(PAYROLL)]) {
        let world = World::new();
        let (payroll, shop) = payroll_and_shop(&world, origin);
        world.config(rule);
        let over_https = origin.map(|_| "https://git.test/Acme/payroll");
        let others = [
            world.copy(&payroll, "code/spare"),
            world.git_clone(&payroll, "code/local", None),
            world.git_clone(&payroll, "code/remote", over_https),
        ];
        for (nth, other) in others.iter().enumerate() {
            world.save_under(other, "more", "walrus bonuses");
            Talk::new(&world, other, "s").turn(&nth.to_string(), "walrus bonuses", "Paid.");
        }
        let given = world.enable_archive().given_in(&shop, "walrus");
        assert_has(&given, "plushies");
        assert_lacks(&given, "bonuses");
        // Excluding one checkout does not stop the archiving of the others.
        assert_eq!(turns_of(&world, &others[0]), ["0", "1", "2"], "{rule}");
        assert_has(&world.given_in(&others[0], "walrus"), "bonuses");
        assert_has(&world.run(&["status"]).err, "3 projects that no rule names");
    }
}

#[test]
fn two_repositories_from_one_template_stay_apart() {
    let world = World::new();
    let template = world.git_init("template", None);
    let [payroll, shop] = ["payroll", "shop"].map(|name| {
        let origin = format!("https://git.test/acme/{name}");
        let folder = world.git_clone(&template, &format!("code/{name}"), Some(&origin));
        world.save_under(&folder, name, &format!("walrus of {name}"));
        folder
    });
    world.config(RULES[0]);
    assert_lacks(&world.given_in(&shop, "walrus"), "of payroll");
    assert_has(&world.given_in(&payroll, "walrus"), "of shop");
    let listed = world.run_in(&shop, &["list", "--json", "--project=."]);
    assert_eq!(stems(&listed.rows()), ["shop"]);
}

#[test]
fn naming_a_private_repository_as_a_remote_grants_nothing() {
    let world = World::new();
    let (payroll, shop) = payroll_and_shop(&world, Some(PAYROLL));
    world.config(RULES[0]);
    world.git(&shop, &["remote", "add", "origin", "unset"]);
    for url in [PAYROLL, arg(&payroll)] {
        world.git(&shop, &["remote", "set-url", "origin", url]);
        assert_lacks(&world.given_in(&shop, "walrus"), "salaries");
    }
}

#[test]
fn git_clean_lifts_no_mark() {
    let world = World::new();
    let (payroll, shop) = payroll_and_shop(&world, None);
    let marker = write(&payroll.join(".whydexignore"), "");
    world.run(&["index"]).ok();
    world.git(&payroll, &["clean", "-fd"]);
    assert!(!marker.exists());
    assert_lacks(&world.given_in(&shop, "walrus"), "salaries");
}

#[test]
fn a_renamed_repository_keeps_its_turns() {
    with_and_without_daemon(|world| {
        let (shop, store) = (world.git_init("shop", None), world.home.join("store"));
        Talk::new(world, &shop, "old").turn("a", "one", "1");
        assert_eq!(world.enable_archive().turns(), ["a"]);
        fs::rename(&shop, &store).unwrap();
        Talk::new(world, &store, "new").turn("b", "two", "2");
        assert_eq!(turns_of(world, &store), ["a", "b"]);
    });
}

#[test]
fn the_turns_of_removed_worktrees_are_their_repositorys() {
    let (world, url) = (World::new(), "https://git.test/acme/depot.git");
    let depot = world.git_init("depot", Some(url));
    Talk::new(&world, &depot, "main").turn("a", "one", "1");
    let beside = world.home.join("depot.worktrees/feat/retry");
    Talk::new(&world, &beside, "retry").turn("b", "two", "2");
    let folder = world.home.join(".codex/worktrees/1a4b/depot");
    let git = format!("\"git\":{},\"cwd\"", json!({ "repository_url": url }));
    let lines = rollout(&folder, UUID, "three", "3").replace("\"cwd\"", &git);
    write(&world.home.join(".codex/sessions/rollout-1.jsonl"), lines);
    world.enable_archive();
    assert_eq!(turns_of(&world, &depot), ["a", "b", UUID]);
    for row in world.rows(&["list", "--source=conversation"]) {
        assert_eq!(row["project"], "depot");
    }
}

#[test]
fn another_machines_checkout_is_the_same_project() {
    let (laptop, desk) = (World::new(), World::new());
    let there = laptop.git_init("src/payroll-api", Some(PAYROLL));
    let here = desk.git_clone(&there, "wages", Some("https://git.test/acme/payroll"));
    Talk::new(&laptop, &there, "there").turn("a", "one", "1");
    Talk::new(&desk, &here, "here").turn("b", "two", "2");
    let lines = laptop.enable_archive().export(&[]);
    drop(laptop);
    desk.enable_archive().import(&lines).ok();
    assert_eq!(turns_of(&desk, &here), ["a", "b"]);
    let rows = desk.rows(&["list", "--source=conversation"]);
    assert!(rows.iter().all(|row| row["project"] == "wages"));
}

#[test]
fn marks_travel_with_an_export() {
    for flags in [&[][..], &["--private"]] {
        let (laptop, desk) = (World::new(), World::new());
        let (payroll, shop) = payroll_and_shop(&laptop, Some(PAYROLL));
        Talk::new(&laptop, &payroll, "p").turn("a", "walrus bonuses", "Paid.");
        Talk::new(&laptop, &shop, "s").turn("b", "walrus mugs", "Sold.");
        laptop.config(RULES[0]);
        let lines = laptop.enable_archive().export(flags);
        assert_eq!(lines.contains("payroll"), !flags.is_empty());
        let wages = desk.git_clone(&payroll, "wages", Some(PAYROLL));
        desk.save_under(&wages, "tax", "walrus taxes");
        drop(laptop);
        desk.import(&lines).ok();
        let given = desk.given_in(&desk.git_init("blog", None), "walrus");
        assert_has(&given, "mugs");
        assert_lacks(&given, "bonuses");
        assert_lacks(&given, "taxes");
        let at_home = desk.given_in(&wages, "walrus");
        assert_eq!(at_home.contains("bonuses"), !flags.is_empty());
        assert_lacks(&desk.export(&[]), "bonuses");
    }
}

#[test]
fn a_repository_inside_a_private_one_is_that_ones_and_marks_no_checkout_outside() {
    for (rule, is_submodule) in [(RULES[0], true), (RULES[1], false)] {
        let world = World::new();
        let (payroll, shop) = payroll_and_shop(&world, Some(PAYROLL));
        let blog = world.git_init("code/blog", None);
        let nested = native(payroll.join("vendor/shop"));
        if is_submodule {
            let allow = "protocol.file.allow=always";
            world.git(
                &payroll,
                &["-c", allow, "submodule", "add", arg(&shop), "vendor/shop"],
            );
        } else {
            world.git_clone(&shop, "code/payroll/vendor/shop", None);
        }
        world.save_under(&nested, "vendored", "walrus patches");
        Talk::new(&world, &nested, "inside").turn("a", "walrus bonuses", "Paid.");
        let reader = Talk::new(&world, &payroll, "reader");
        let input = json!({ "file_path": nested.join("README") });
        let read = json!([{ "type": "tool_use", "id": "1", "name": "Read", "input": input }]);
        reader.prompt("b", "walrus pensions");
        reader.append(reader.record("assistant", "r", read));
        reader.answer("Raised.");
        world.config(rule);
        world.enable_archive();
        for is_removed in [false, true] {
            if is_removed {
                fs::remove_dir_all(&nested).unwrap();
            }
            let listed = |folder| world.run_as_agent(folder, &["search", "walrus"]).ok().out;
            let (at_home, outside) = (listed(&payroll), listed(&shop));
            for word in ["patches", "bonuses", "pensions"] {
                assert_has(&at_home, word);
                assert_lacks(&outside, word);
            }
            assert_has(&listed(&blog), "plushies");
        }
        let desk = World::new();
        let its_shop = desk.git_clone(&shop, "store", None);
        desk.git(&its_shop, &["remote", "remove", "origin"]);
        desk.save_under(&its_shop, "mugs", "walrus mugs");
        desk.import(&world.export(&["--private"])).ok();
        assert_has(
            &desk.run_as_agent(&desk.home, &["search", "walrus"]).out,
            "mugs",
        );
    }
}

#[test]
fn a_clone_of_an_excluded_repository_does_not_say_that_the_pattern_is_under_private() {
    let world = World::new();
    let (payroll, _) = payroll_and_shop(&world, None);
    world.save_under(&world.git_clone(&payroll, "code/hr", None), "more", "text");
    world.config(RULES[2]);
    let explained = world.run(&["projects"]).ok().out;
    assert_has(&explained, "hr is private");
    assert_lacks(&explained, "`private`");
}

#[test]
fn no_root_gives_an_agent_the_files_of_a_restricted_project() {
    let markers = ["code/payroll", "memory"];
    for (nth, rule) in RULES.into_iter().chain(markers).enumerate() {
        let world = World::new();
        let (payroll, shop) = payroll_and_shop(&world, Some(PAYROLL));
        let note = world.save_under(&payroll, "deep/more", "walrus salaries");
        let memory = note.ancestors().nth(2).unwrap();
        match rule {
            "code/payroll" => drop(write(&payroll.join(".whydexignore"), "")),
            "memory" => drop(write(&memory.join(".whydexignore"), "")),
            _ => world.config(rule),
        }
        world.git_clone(&payroll, "code/hr", Some(PAYROLL));
        world.git_worktree(&payroll, "trees/fix");
        for file in [
            "code/payroll/CLAUDE.md",
            "code/payroll/docs/pay.md",
            "code/payroll/.claude/CLAUDE.md",
            "code/payroll/apps/one/memory/pay.md",
            "code/hr/pay.md",
            "trees/fix/pay.md",
        ] {
            write(&world.home.join(file), "walrus salaries");
        }
        write(&shop.join("README.md"), "walrus plushies");
        write(&world.home.join("notes/toys.md"), "walrus plushies");
        write(&world.home.join("notes/old/.whydexignore"), "");
        write(&world.home.join("notes/old/pay.md"), "walrus salaries");
        if HAS_SYMLINKS {
            link(payroll.join("docs"), &world.home.join("notes/docs"));
            link(&note, &world.home.join("notes/linked.md"));
        }
        // The second round has the records of an ordinary run.
        for _ in 0..2 {
            for (root, has_open_notes) in [
                ("~/code/payroll/docs", false),
                (arg(note.parent().unwrap()), false),
                ("~/trees", false),
                ("~/notes", true),
                ("~/code", true),
                ("~", true),
                ("~/code/payroll/.claude", false),
                ("~/code/payroll/apps", false),
                ("~/code/hr", false),
            ] {
                let given = world.run_as_agent(&shop, &["--root", root, "search", "walrus"]);
                let case = format!("{rule} {root}: {}{}", given.out, given.err);
                assert!(given.code <= 1 && !given.out.contains("salaries"), "{case}");
                assert_eq!(given.out.contains("plushies"), has_open_notes, "{case}");
            }
            world.run(&["index"]).ok();
        }
        let rules = fs::read_to_string(world.config_file()).unwrap_or_default();
        world.config(format!("{rules}\n[roots]\nall = \"~/code\""));
        assert_lacks(&world.given_in(&shop, "walrus"), "salaries");
        let of_one_root = world.rows(&["list", "--root", "~/code/shop"]);
        assert_eq!(stems(&of_one_root), ["README"], "{rule}");
        let for_the_user = world.run(&["--root", "~/code", "search", "salaries"]).out;
        assert_eq!(for_the_user.contains("CLAUDE.md"), nth < 2, "{rule}");
    }
}
