//! The notes of a private or excluded project reach no other project's agent, whatever happens to
//! its folders.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sources::add_worktree;
use crate::world::*;

const SECRET: &str = "walrus salaries";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Private,
    PrivateByPath,
    Excluded,
    Marker,
}

const RULES: [Rule; 4] = [
    Rule::Private,
    Rule::PrivateByPath,
    Rule::Excluded,
    Rule::Marker,
];

/// A home folder with the repositories `payroll` and `shop`.
struct Scene {
    world: World,
    payroll: PathBuf,
    payroll_memory: PathBuf,
    shop: PathBuf,
    shop_memory: PathBuf,
}

impl Scene {
    fn new() -> Self {
        let world = World::new();
        let (payroll, payroll_memory) = world.repository("code/payroll");
        let (shop, shop_memory) = world.repository("code/shop");
        write(&shop_memory.join("open.md"), "walrus plushies");
        Self {
            world,
            payroll,
            payroll_memory,
            shop,
            shop_memory,
        }
    }

    fn under(rule: Rule) -> Self {
        let scene = Self::new();
        scene.impose(rule);
        scene
    }

    fn impose(&self, rule: Rule) {
        match rule {
            Rule::Private => self.world.config("private = [\"payroll\"]"),
            Rule::PrivateByPath => self.world.config("private = [\"~/code/payroll\"]"),
            Rule::Excluded => self.world.config("exclude = [\"payroll\"]"),
            Rule::Marker => drop(write(&self.payroll.join(".whydexignore"), "")),
        }
    }

    fn save_under(&self, folder: &Path) -> PathBuf {
        self.world.save_under(folder, "pay", SECRET)
    }

    fn call(&self, folder: &Path, tool: &str, arguments: Value) -> String {
        let request = json!({ "name": tool, "arguments": arguments });
        let result = self.world.tools_in(folder).request("tools/call", request);
        result["content"].to_string()
    }

    fn is_given_in(&self, folder: &Path) -> bool {
        let answer = self.call(folder, "search", json!({ "query": "walrus" }));
        assert_has(&answer, "plushies");
        answer.contains("salaries")
    }

    fn leaks(&self) -> bool {
        self.is_given_in(&self.shop)
    }

    fn lift(&self, project: &str) {
        let lift = ["projects", "--yes", &format!("--lift={project}")];
        self.world.run(&lift).ok();
    }

    fn look(&self) {
        self.world.run(&["index"]).ok();
    }
}

#[test]
fn a_removed_worktree_or_sub_folder_is_remembered() {
    for rule in RULES {
        for folder in ["trees/fix", "code/payroll/api"] {
            let scene = Scene::new();
            let folder = scene.world.home.join(folder);
            if folder.starts_with(&scene.payroll) {
                fs::create_dir(&folder).unwrap();
            } else {
                add_worktree(&scene.payroll.join(".git"), &folder);
            }
            scene.save_under(&folder);
            assert!(scene.leaks());
            // The rule comes only afterwards.
            fs::remove_dir_all(&folder).unwrap();
            let _ = fs::remove_dir_all(scene.payroll.join(".git/worktrees"));
            scene.impose(rule);
            assert!(!scene.leaks(), "{rule:?} {folder:?}");
            let is_private = matches!(rule, Rule::Private | Rule::PrivateByPath);
            assert_eq!(scene.is_given_in(&scene.payroll), is_private, "{rule:?}");
            fs::remove_dir_all(&scene.payroll).unwrap();
            assert!(!scene.leaks(), "{rule:?} {folder:?}");
        }
    }
}

#[test]
fn a_folder_that_was_never_seen_is_judged_by_its_slug() {
    for rule in RULES {
        let scene = Scene::under(rule);
        for folder in [
            "payroll/.claude/worktrees/fix",
            "payroll/api",
            "payroll-fix",
        ] {
            scene.save_under(&scene.world.home.join("code").join(folder));
        }
        let registered = scene.world.home.join("code/payroll/web");
        write(&scene.world.register(&registered).join("pay.md"), SECRET);
        let synced = "laptop/projects/-Users-ann-code-payroll--claude-worktrees-fix/memory/pay.md";
        write(&scene.world.home.join(synced), SECRET);
        let config = scene.world.config_file();
        let rules = fs::read_to_string(&config).unwrap_or_default();
        scene
            .world
            .config(format!("{rules}\n[roots]\nlaptop = \"~/laptop\""));
        assert!(!scene.leaks(), "{rule:?}");
        fs::remove_dir_all(&scene.payroll).unwrap();
        assert!(!scene.leaks(), "{rule:?}");
    }
}

#[test]
fn a_repository_with_a_like_name_stays_open_when_it_is_gone() {
    for rule in RULES {
        let scene = Scene::under(rule);
        let (tools, memory) = scene.world.repository("code/payroll-tools");
        write(&memory.join("pay.md"), SECRET);
        assert!(scene.leaks(), "{rule:?}");
        fs::remove_dir_all(tools).unwrap();
        assert!(scene.leaks(), "{rule:?}");
    }
}

#[test]
#[cfg_attr(
    wine,
    ignore = "Wine gives a folder's last change as its time of creation"
)]
fn a_marker_outlives_its_repository_until_it_is_lifted() {
    let scene = Scene::under(Rule::Marker);
    scene.save_under(&scene.payroll);
    scene.look();
    let moved = scene.world.home.join("moved");
    fs::rename(&scene.payroll, &moved).unwrap();
    fs::remove_dir_all(scene.world.cache()).unwrap();
    assert!(!scene.leaks());
    fs::create_dir(&scene.payroll).unwrap();
    assert!(
        !scene.leaks(),
        "another folder at the old path lifts nothing"
    );
    fs::remove_dir(&scene.payroll).unwrap();
    fs::rename(&moved, &scene.payroll).unwrap();
    fs::remove_file(scene.payroll.join(".whydexignore")).unwrap();
    assert!(!scene.leaks());
    scene.lift("payroll");
    assert!(scene.leaks());
}

#[test]
#[cfg_attr(
    wine,
    ignore = "Wine gives a folder's last change as its time of creation"
)]
fn the_daemon_follows_a_marker_and_a_repository_that_is_deleted_marker_first() {
    let scene = Scene::new();
    scene.save_under(&scene.payroll);
    let _daemon = scene.world.daemon();
    assert!(scene.leaks());
    scene.impose(Rule::Marker);
    assert!(!scene.leaks());
    fs::remove_file(scene.payroll.join(".whydexignore")).unwrap();
    assert!(!scene.leaks());
    fs::remove_dir_all(&scene.payroll).unwrap();
    assert!(!scene.leaks());
    scene.lift("payroll");
    assert!(scene.leaks());
    assert_ne!(scene.world.daemon_status()["answered"], 0);
}

#[test]
fn a_marker_in_a_worktree_or_a_memory_folder_covers_the_whole_repository() {
    for is_in_worktree in [true, false] {
        let scene = Scene::new();
        let worktree = scene.world.home.join("trees/fix");
        add_worktree(&scene.payroll.join(".git"), &worktree);
        scene.save_under(&scene.payroll);
        scene.save_under(&worktree);
        let folder = if is_in_worktree {
            &worktree
        } else {
            &scene.payroll_memory
        };
        write(&folder.join(".whydexignore"), "");
        assert!(!scene.leaks());
        fs::remove_dir_all(&worktree).unwrap();
        fs::remove_dir_all(scene.payroll.join(".git/worktrees")).unwrap();
        assert!(!scene.leaks());
    }
}

#[test]
fn a_bare_repository_answers_to_its_checkouts() {
    for pattern in ["~/work/wages", "wages", "store"] {
        let scene = Scene::new();
        let (bare, checkout) = (
            scene.world.home.join("store.git"),
            scene.world.home.join("work/wages"),
        );
        add_worktree(&bare, &checkout);
        scene.save_under(&bare);
        scene.world.config(format!("private = [\"{pattern}\"]"));
        assert!(!scene.leaks(), "{pattern}");
        assert!(scene.is_given_in(&checkout), "{pattern}");
        fs::remove_dir_all(&checkout).unwrap();
        fs::remove_dir_all(bare.join("worktrees")).unwrap();
        assert!(!scene.leaks(), "{pattern}");
    }
}

#[test]
fn a_name_matches_in_either_unicode_form_and_letter_case() {
    let (composed, decomposed) = ("geh\u{e4}lter", "geha\u{308}lter");
    for (folder, pattern) in [
        (decomposed, composed),
        (composed, decomposed),
        (decomposed, "GEH\u{c4}LTER"),
    ] {
        for is_there in [true, false] {
            let scene = Scene::new();
            let folder = scene.world.home.join("code").join(folder);
            if is_there {
                fs::create_dir_all(folder.join(".git")).unwrap();
            }
            scene.save_under(&folder);
            scene.world.config(format!("private = [\"{pattern}\"]"));
            assert!(!scene.leaks(), "{folder:?} {pattern}");
            assert!(!is_there || scene.is_given_in(&folder));
        }
    }
}

#[test]
fn only_a_worktree_that_its_repository_confirms_is_given_its_notes() {
    let scene = Scene::under(Rule::Private);
    scene.save_under(&scene.payroll);
    let real = scene.world.home.join("trees/real");
    add_worktree(&scene.payroll.join(".git"), &real);
    assert!(scene.is_given_in(&real));
    let other = scene.world.home.join("code/other");
    scene.world.register(&other);
    write(&real.join("docs/pay.md"), SECRET);
    write(&other.join("CLAUDE.md"), "@../../trees/real/docs/pay.md");
    write(&other.join("forged/commondir"), "../../payroll/.git");
    write(&other.join("forged/gitdir"), arg(&other.join(".git")));
    for git_dir in [
        "../payroll/.git/worktrees/none",
        "../payroll/.git/worktrees/real",
        "../payroll/.git",
        "forged",
    ] {
        write(&other.join(".git"), format!("gitdir: {git_dir}\n"));
        assert!(!scene.is_given_in(&other), "{git_dir}");
    }
}

#[test]
fn a_private_sub_folder_is_kept_from_the_rest_of_its_repository() {
    let scene = Scene::new();
    let wages = scene.shop.join("wages");
    fs::create_dir(&wages).unwrap();
    scene.save_under(&wages);
    scene.world.config("private = [\"wages\"]");
    assert!(!scene.leaks());
    assert!(scene.is_given_in(&wages));
}

#[test]
fn a_marker_that_moved_unseen_still_covers_the_old_slug() {
    let scene = Scene::under(Rule::Marker);
    scene.save_under(&scene.world.home.join("old/payroll"));
    assert!(!scene.leaks());
}

#[test]
fn a_home_folder_in_git_does_not_join_its_sub_folders() {
    let scene = Scene::under(Rule::Private);
    fs::create_dir(scene.world.home.join(".git")).unwrap();
    fs::remove_dir(scene.payroll.join(".git")).unwrap();
    scene.save_under(&scene.payroll);
    let plain = scene.world.home.join("plain");
    fs::create_dir(&plain).unwrap();
    assert!(!scene.is_given_in(&plain));
    assert!(!scene.is_given_in(&scene.world.home));
    assert!(scene.is_given_in(&scene.payroll));
}

#[test]
fn no_link_import_or_setting_carries_a_note_out() {
    // Without symlinks, the other ways are still tried.
    fn link(target: impl AsRef<Path>, path: &Path) {
        if HAS_SYMLINKS {
            crate::world::link(target, path);
        }
    }
    for rule in [Rule::Private, Rule::Marker] {
        let scene = Scene::under(rule);
        let Scene {
            world,
            shop,
            shop_memory,
            payroll_memory,
            ..
        } = &scene;
        let note = write(&payroll_memory.join("deep/pay.md"), SECRET);
        link(&note, &shop_memory.join("soft.md"));
        fs::hard_link(&note, shop_memory.join("hard.md")).unwrap();
        link(payroll_memory, &world.memory("whole"));
        link(payroll_memory.join("deep"), &world.memory("part"));
        let outside = write(&world.home.join("vault/pay.md"), SECRET);
        link(&outside, &payroll_memory.join("linked.md"));
        link(
            payroll_memory.join("linked.md"),
            &shop_memory.join("through.md"),
        );

        let named = write(&world.claude.join("named/pay.md"), SECRET);
        let setting = json!({ "autoMemoryDirectory": named.parent() }).to_string();
        write(&scene.payroll.join(".claude/settings.json"), &setting);
        write(&shop.join(".claude/settings.local.json"), &setting);
        let setting = json!({ "autoMemoryDirectory": note.parent() }).to_string();
        write(&shop.join(".claude/settings.json"), setting);
        write(
            &shop.join("CLAUDE.md"),
            format!("@{} @{}", arg(&note), arg(&named)),
        );
        link(&note, &shop.join("CLAUDE.local.md"));
        let transcript = write(&payroll_memory.with_file_name("1.jsonl"), SECRET);
        link(transcript, &shop.join(".claude/CLAUDE.md"));
        write(&scene.payroll.join("docs/pay.md"), SECRET);
        link(scene.payroll.join("docs"), &shop_memory.join("docs"));
        write(
            &world.claude.join("CLAUDE.md"),
            "@~/code/payroll/docs/pay.md",
        );

        assert!(!scene.leaks(), "{rule:?}");
        assert_eq!(scene.is_given_in(&scene.payroll), rule == Rule::Private);
    }
}

#[test]
fn a_folder_that_a_deleted_repository_named_does_not_fall_to_the_one_around_it() {
    let scene = Scene::under(Rule::Private);
    let note = write(&scene.world.claude.join("memory/wages/pay.md"), SECRET);
    let setting = json!({ "autoMemoryDirectory": note.parent() }).to_string();
    write(&scene.payroll.join(".claude/settings.json"), setting);
    assert!(!scene.leaks());
    fs::remove_dir_all(&scene.payroll).unwrap();
    assert!(!scene.leaks());
}

#[test]
fn a_private_folder_of_notes_inside_the_users_own_stays_private() {
    for rule in RULES {
        let scene = Scene::under(rule);
        let setting = |folder: &str| json!({ "autoMemoryDirectory": folder }).to_string();
        write(&scene.world.claude.join("settings.json"), setting("~/mem"));
        let own = scene.payroll.join(".claude/settings.local.json");
        write(&own, setting("~/mem/wages"));
        write(&scene.world.home.join("mem/toys.md"), "walrus plushies");
        write(&scene.world.home.join("mem/wages/pay.md"), SECRET);
        assert!(!scene.leaks(), "{rule:?}");
        let is_private = matches!(rule, Rule::Private | Rule::PrivateByPath);
        assert_eq!(scene.is_given_in(&scene.payroll), is_private, "{rule:?}");
    }
}

#[test]
fn no_message_names_a_private_project() {
    let scene = Scene::under(Rule::Private);
    scene.save_under(&scene.payroll);
    write(&scene.payroll_memory.join("binary.md"), [0; 99]);
    if HAS_SYMLINKS {
        link("/nowhere", &scene.payroll_memory.join("broken.md"));
    }
    let worktree = scene.payroll.join(".claude/worktrees/fix");
    scene.save_under(&worktree);
    let calls = [
        ("search", json!({ "query": "walrus" })),
        ("audit", json!({})),
    ];
    for (tool, arguments) in &calls {
        assert_lacks(&scene.call(&scene.shop, tool, arguments.clone()), "payroll");
    }
    scene.world.config("private = [\"payroll\"");
    for (tool, arguments) in calls {
        let error = scene.call(&scene.shop, tool, arguments);
        assert_has(&error, "line 1");
        assert_lacks(&error, "payroll");
    }
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn a_config_behind_a_broken_symlink_is_an_error() {
    let world = World::new();
    link("/nowhere", &world.config_file());
    world.run(&["list"]).fails_with("symlink");
}

#[test]
fn marks_that_cannot_be_read_or_saved_withhold_what_is_gone() {
    for damage in ["{\"version\": 1, \"proj", "{\"version\": 99}"] {
        let scene = Scene::under(Rule::Marker);
        scene.save_under(&scene.payroll);
        scene.look();
        fs::remove_dir_all(&scene.payroll).unwrap();
        write(&scene.world.data().join("privacy.json"), damage);
        assert!(!scene.leaks());
        assert!(!scene.leaks(), "also once the file is set aside");
        assert_has(&scene.world.run(&["projects"]).out, "privacy.json");
    }
    let scene = Scene::under(Rule::Marker);
    scene.save_under(&scene.payroll);
    write(&scene.world.data(), "a file where the folder should be");
    assert_has(&scene.world.run(&["list"]).ok().err, "cannot remember");
    fs::remove_dir_all(&scene.payroll).unwrap();
    assert!(!scene.leaks());
}

#[test]
fn projects_says_why_and_prints_a_command_that_lifts_the_mark() {
    let scene = Scene::under(Rule::Marker);
    let world = &scene.world;
    scene.save_under(&scene.payroll);
    world.config("private = [\"shop\"]");
    let seen = world.run(&["projects"]).ok().out;
    assert_has(
        &seen,
        "shop is private: \"shop\" under `private` in config.toml",
    );
    assert_has(
        &seen,
        &format!(
            "payroll is excluded: {}",
            arg(&scene.payroll.join(".whydexignore"))
        ),
    );
    assert_lacks(&seen, "--lift");
    assert_eq!(
        world.run(&["projects", "--lift", "payroll", "--yes"]).code,
        1
    );

    fs::remove_dir_all(&scene.payroll).unwrap();
    scene.save_under(&scene.payroll.join("api"));
    assert_eq!(world.rows(&["projects"]).len(), 1);
    let rows = world.rows(&["projects", "--all"]);
    let payroll = rows.iter().find(|row| row["project"] == "payroll").unwrap();
    let mark = json!({
        "restriction": "excluded",
        "rule": { "marker": scene.payroll },
        "evidence": "remembered",
    });
    assert_eq!(
        (&payroll["excluded"], &payroll["marks"]),
        (&json!(true), &json!([mark]))
    );

    let explained = world.run(&["projects"]).ok().out;
    let commands = explained
        .lines()
        .filter_map(|line| line.strip_prefix("  To lift the mark: "));
    let commands: Vec<&str> = commands.collect();
    assert_eq!(commands.len(), 2, "{explained}");
    world.shell(commands[0]).fails_with("--yes");
    world.shell(&format!("{} --dry-run", commands[0])).ok();
    assert!(!scene.leaks());
    for command in commands.iter().rev() {
        world.shell(&format!("{command} --yes"));
    }
    assert_eq!(world.listed(), ["open", "pay", "pay"]);
}

#[test]
fn a_pattern_holds_only_while_it_is_in_the_config() {
    let scene = Scene::under(Rule::Excluded);
    scene.save_under(&scene.payroll);
    scene.look();
    fs::remove_dir_all(&scene.payroll).unwrap();
    scene.world.config("");
    assert!(scene.leaks());
}

#[test]
fn privacy_records_of_version_1_still_open() {
    let world = World::new();
    let fixture = Path::new(PACKAGE).join("tests/fixtures/privacy-v1.json");
    write(
        &world.data().join("privacy.json"),
        fs::read(fixture).unwrap(),
    );
    for name in ["fix", "store-git", "vault", "payroll-tools"] {
        let memory = world.claude.join(format!("projects/-srv-{name}/memory"));
        write(&memory.join(format!("{name}.md")), "text");
    }
    world.config("exclude = [\"payroll\", \"/srv/work/wages\"]");
    assert_eq!(world.listed(), ["payroll-tools"]);
}

#[test]
fn the_plugin_asks_codex_for_every_variable_that_moves_our_files() {
    let file = fs::read(Path::new(PACKAGE).join("plugin/.mcp.json")).unwrap();
    let plugin: Value = serde_json::from_slice(&file).unwrap();
    let passed = plugin["mcpServers"]["whydex"]["env_vars"]
        .as_array()
        .unwrap();
    for name in ["CONFIG_HOME", "DATA_HOME", "CACHE_HOME", "RUNTIME_DIR"] {
        assert!(passed.contains(&json!(format!("XDG_{name}"))), "{name}");
    }
    assert!(passed.contains(&json!("CLAUDE_CONFIG_DIR")));
}

#[test]
fn a_pattern_for_all_that_is_in_a_folder_covers_the_folder() {
    for setting in ["private", "exclude"] {
        for pattern in ["~/code/payroll/**", "~/code/payroll/*", "payroll/**/*"] {
            let scene = Scene::new();
            scene.save_under(&scene.payroll);
            scene.world.config(format!("{setting} = [\"{pattern}\"]"));
            assert!(!scene.leaks(), "{setting} {pattern}");
        }
    }
}

#[test]
fn only_the_user_is_told_of_a_pattern_that_covers_nothing() {
    let scene = Scene::new();
    scene
        .world
        .config("private = [\"payrol\", \"payroll\"]\nexclude = [\"$HOME/code\"]");
    for command in ["projects", "status"] {
        let told = scene.world.run(&[command]).ok().err;
        assert_has(
            &told,
            "\"payrol\" under `private` in config.toml covers no project",
        );
        assert_has(&told, "variables are not expanded");
        assert_lacks(&told, "\"payroll\"");
    }
    let answer = scene.call(&scene.shop, "search", json!({ "query": "walrus" }));
    assert_lacks(&answer, "payrol");
}

#[test]
fn a_name_covers_the_repositories_below_it() {
    for (config, folder, is_covered) in [
        ("private = [\"payroll\"]", "code/payroll/lib/engine", true),
        ("exclude = [\"payroll\"]", "code/payroll/lib/engine", true),
        ("exclude = [\"payroll\"]", "trees/fix/engine", true),
        ("private = [\"clients\"]", "clients/acme/engine", true),
        ("exclude = [\"clients\"]", "clients/acme/engine", false),
    ] {
        let scene = Scene::new();
        add_worktree(
            &scene.payroll.join(".git"),
            &scene.world.home.join("trees/fix"),
        );
        let (engine, _) = scene.world.repository(folder);
        scene.save_under(&engine);
        scene.world.config(config);
        assert_eq!(scene.leaks(), !is_covered, "{config} {folder}");
    }
}

#[test]
fn a_worktree_that_a_tool_made_and_removed_is_known_by_its_repositorys_name() {
    for rule in RULES {
        let scene = Scene::under(rule);
        for folder in [
            ".codex/worktrees/a1b2/payroll",
            ".cursor/worktrees/payroll/abc",
            "conductor/workspaces/Payroll/oslo",
        ] {
            scene.save_under(&scene.world.home.join(folder));
        }
        assert!(!scene.leaks(), "{rule:?}");
    }
}

#[test]
fn a_worktree_that_vanished_unseen_is_withheld_while_there_is_a_rule() {
    let scene = Scene::new();
    scene.save_under(&scene.world.home.join("wt/fix"));
    assert!(scene.leaks());
    for rule in RULES {
        let scene = Scene::under(rule);
        scene.save_under(&scene.world.home.join("wt/fix"));
        assert!(!scene.leaks(), "{rule:?}");
        assert_eq!(scene.world.found("salaries"), ["pay"]);
        let explained = scene.world.run(&["projects"]).ok().out;
        let (_, command) = explained.split_once("To lift the mark: ").unwrap();
        let command = command.lines().next().unwrap();
        scene.world.shell(&format!("{command} --yes")).ok();
        assert!(scene.leaks(), "{rule:?}");
    }
}

#[test]
fn a_pattern_follows_a_repository_that_is_moved_until_it_is_lifted() {
    for rule in [Rule::Private, Rule::PrivateByPath, Rule::Excluded] {
        let scene = Scene::under(rule);
        scene.look();
        let moved = scene.world.home.join("code/acme");
        fs::rename(&scene.payroll, &moved).unwrap();
        scene.save_under(&moved);
        assert!(!scene.leaks(), "{rule:?}");
        assert_eq!(scene.is_given_in(&moved), rule != Rule::Excluded);
        let name = if rule == Rule::Private {
            "ACME"
        } else {
            arg(&moved)
        };
        scene.world.run(&["projects", "--lift", name, "--yes"]).ok();
        assert!(scene.leaks(), "{rule:?}");
        assert!(scene.leaks(), "{rule:?}");
    }
}

#[test]
#[cfg_attr(
    wine,
    ignore = "Wine gives a folder's last change as its time of creation"
)]
fn a_marker_that_was_lifted_does_not_come_back() {
    let scene = Scene::under(Rule::Marker);
    scene.save_under(&scene.payroll);
    scene.look();
    fs::remove_file(scene.payroll.join(".whydexignore")).unwrap();
    assert_has(&scene.world.run(&["projects"]).out, "--lift");
    scene.lift("payroll");
    fs::rename(&scene.payroll, scene.world.home.join("moved")).unwrap();
    assert!(scene.leaks());
}

#[test]
fn a_worktrees_path_does_not_hand_its_notes_to_the_next_repository() {
    for config in [
        "private = [\"payroll\"]",
        "private = [\"payroll\", \"blog\"]",
    ] {
        let scene = Scene::new();
        scene.world.config(config);
        let (blog, _) = scene.world.repository("code/blog");
        let worktree = scene.world.home.join("wt/fix");
        add_worktree(&scene.payroll.join(".git"), &worktree);
        scene.save_under(&worktree);
        assert!(scene.is_given_in(&worktree));
        fs::remove_dir_all(scene.payroll.join(".git/worktrees")).unwrap();
        add_worktree(&blog.join(".git"), &worktree);
        assert!(!scene.is_given_in(&worktree), "{config}");
        assert!(!scene.is_given_in(&blog), "{config}");
        assert_has(
            &scene.world.run(&["projects"]).out,
            "fix is given to no agent",
        );
        fs::remove_dir_all(&worktree).unwrap();
        assert!(!scene.is_given_in(&blog), "{config}");
    }
}

#[test]
fn projects_of_one_name_are_told_apart() {
    let scene = Scene::under(Rule::Private);
    let (other, _) = scene.world.repository("old/payroll");
    scene.save_under(&scene.payroll);
    scene.save_under(&other);
    let explained = scene.world.run(&["projects"]).ok().out;
    assert_has(&explained, &with_separators("code/payroll) is private"));
    assert_has(&explained, &with_separators("old/payroll) is private"));
}

#[test]
fn settings_that_are_not_json_cost_a_warning_that_names_no_private_project() {
    let scene = Scene::under(Rule::Private);
    let broken = "{\"autoMemoryDirectory\": \"~/notes\",}";
    for folder in [&scene.world.claude, &scene.payroll.join(".claude")] {
        let file = write(&folder.join("settings.json"), broken);
        let warning = format!("{}: not valid JSON", arg(&file));
        assert_has(&scene.world.run(&["list"]).ok().err, &warning);
    }
    let answer = scene.call(&scene.shop, "search", json!({ "query": "walrus" }));
    assert_lacks(&answer, "payroll");
}
