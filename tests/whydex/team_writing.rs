//! Decision records and commit messages, in repositories that git itself makes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::world::*;

const POSTGRES: &str = "# 2. Queue jobs in Postgres\n\nDate: 2024-03-01\n\n## Status\n\nAccepted\n\n\
    ## Context\n\nNobody on call can run a Kafka broker for receipts.\n\n\
    ## Decision\n\nReceipts go through a Postgres table.\n";

impl World {
    fn known_repository(&self, path: &str) -> PathBuf {
        let repository = self.git_init(path, Some(&format!("git@git.test:acme/{path}")));
        self.register(&repository);
        repository
    }

    fn commit_with(&self, repository: &Path, message: &str, flags: &[&str]) {
        let arguments = ["commit", "--allow-empty", "-m", message];
        self.git(repository, &[&arguments, flags].concat());
    }

    fn names_from(&self, source: &str) -> Vec<String> {
        sorted(column(&self.rows(&["list", "--source", source]), "name"))
    }
}

fn column(rows: &[Value], field: &str) -> Vec<String> {
    rows.iter().map(|it| text(&it[field]).to_owned()).collect()
}

#[test]
fn records_are_found_in_each_folder_with_their_status_and_are_always_fresh() {
    with_and_without_daemon(|world| {
        let shop = world.known_repository("shop");
        assert!(world.names_from("adr").is_empty());
        let queue = write(&shop.join("docs/adr/0002-queue.md"), POSTGRES);
        let madr = "---\nstatus: proposed\ndate: 2025-01-05\n---\n# Cents\n\n## Decision Outcome\n\n\
                    Chosen option: \"integers\", because floats round.\n";
        write(&shop.join("docs/decisions/money/0001-cents.md"), madr);
        write(&shop.join("doc/adr/0003-mail/README.md"), "# Mail");
        write(&shop.join("design/0004-email-template.md"), "# Email");
        write(&shop.join(".adr-dir"), "design\r\n");
        for name in [
            "README",
            "index",
            "template",
            "adr-template-bare",
            "0000-template",
        ] {
            write(&shop.join(format!("docs/adr/{name}.md")), "# No record");
        }
        let all = ["2. Queue jobs in Postgres", "Cents", "Email", "Mail"];
        assert_eq!(world.names_from("adr"), all);
        assert!(world.listed().is_empty());

        let hit = world.row(&[
            "search",
            "kafka",
            "--project",
            "shop",
            "--until",
            "2024-03-01",
        ]);
        assert_eq!(hit["source"], "adr");
        assert_eq!(hit["modified"], "2024-03-01T00:00:00Z");
        assert_has(text(&hit["why"]), "Nobody on call");
        assert!(
            world
                .rows(&["search", "kafka", "--since", "2024-03-02"])
                .is_empty()
        );
        assert_has(&world.run(&["search", "floats"]).out, "· adr · proposed ·");
        write(&queue, POSTGRES.replace("Accepted", "Deprecated"));
        assert_eq!(
            world.row(&["show", text(&hit["id"])])["status"],
            "deprecated"
        );

        write(&shop.join(".adr-dir"), ".");
        write(&shop.join("0005-top.md"), "# Top");
        write(&shop.join("CONTRIBUTING.md"), "# No record");
        assert_eq!(world.names_from("adr")[2..], ["Mail", "Top"]);
    });
}

#[test]
fn a_superseded_record_gives_way_whichever_of_the_two_says_so() {
    for (old, new, is_replaced) in [
        (
            "Superseded by [7. Outbox](0007-outbox.md)",
            "Accepted",
            true,
        ),
        ("Superseded by ADR-0007", "Accepted", true),
        (
            "Accepted",
            "Accepted\n\nSupersedes [2. Queue](./0002-queue.md)",
            true,
        ),
        (
            "Accepted",
            "Accepted\n\n**Supersedes:** ADR 1 and ADR 2",
            true,
        ),
        ("Accepted", "Proposed\n\nSupersedes ADR-2", false),
        (
            "Accepted",
            "Accepted\n\nIt replaces 2 servers. See ADR-2.",
            false,
        ),
        ("Partly superseded by ADR-7", "Accepted", false),
    ] {
        let world = World::new();
        let shop = world.repository("shop").0;
        write(
            &shop.join("doc/adr/0002-queue.md"),
            POSTGRES.replace("Accepted", old),
        );
        let outbox = format!("# 7. Outbox\n\n## Status\n\n{new}\n\n## Decision\n\nAn outbox.\n");
        write(&shop.join("doc/adr/0007-outbox.md"), outbox);
        let given = world.hook_in(&shop, "should receipts go through a Kafka broker?");
        assert_has(
            &given,
            if is_replaced {
                "0007-outbox"
            } else {
                "0002-queue"
            },
        );
    }
}

#[test]
fn why_quotes_a_records_decision_with_its_status_and_keeps_its_options_apart() {
    let world = World::new();
    let shop = world.repository("shop").0;
    let record = "# 3. Broker\n\nDate: 2026-02-01\n\n## Status\n\nRejected\n\n## Context\n\n\
                  Receipts get lost with no broker.\n\n## Decision\n\nWe will run one.\n\n\
                  ### Kafka\n\n* Bad: this broker for receipts needs ZooKeeper\n";
    write(&shop.join("doc/adr/0003-broker.md"), record);
    let out = world
        .run(&["why", "--full", "a broker for receipts"])
        .ok()
        .out;
    for part in [
        "This record is rejected.",
        "Decision  We will run one.",
        "Kafka\n",
    ] {
        assert_has(&out, part);
    }
}

#[test]
fn nothing_that_tidies_touches_a_record() {
    let world = World::new();
    let shop = world.repository("shop").0;
    let rule = "Never deploy the payment service on a Friday afternoon";
    let record = format!(
        "# Deploys\n\n{rule}\n\ntoken: {}\n[[gone]]",
        made_up_token()
    );
    let paths =
        ["0001-a", "0002-b"].map(|it| write(&shop.join(format!("doc/adr/{it}.md")), &record));
    world.save_under(&shop, "deploys", &note("deploys", rule, "feedback", rule));
    for command in [
        &["dupes"][..],
        &["dupes", "--source", "adr"],
        &["dupes", "--like", rule],
        &["audit"],
        &["audit", "--fix", "--yes"],
    ] {
        assert_lacks(&world.run(command).out, "adr");
    }
    for verb in ["forget", "promote"] {
        (world.run(&[verb, arg(&paths[0]), "--yes"])).fails_with("not a memory note");
    }
    assert_eq!(fs::read_to_string(&paths[0]).unwrap(), record);
    assert_lacks(
        &world.run(&["show", arg(&paths[0])]).ok().out,
        &made_up_token(),
    );
}

#[test]
fn a_commit_with_a_body_is_a_document_and_others_are_none() {
    let world = World::new();
    let shop = world.known_repository("shop");
    let token = made_up_token();
    let message =
        format!("Retry uploads\n\nThe proxy drops idle sockets. Use {token}.\n\nCc: a@b.test");
    let ann = [
        "--author",
        "Ann Lee <ann@test>",
        "--date",
        "2024-05-06T07:08:09Z",
    ];
    world.commit_with(&shop, &message, &ann);
    world.commit_with(
        &shop,
        "Only signed\n\nCo-authored-by: B <b@test>",
        &["--signoff"],
    );
    world.commit_with(
        &shop,
        "Bump\n\nBumps the proxy.",
        &["--author", "dependabot[bot] <b@test>"],
    );
    world.git(&shop, &["checkout", "-b", "side"]);
    world.commit_with(&shop, "Aside", &[]);
    world.git(&shop, &["checkout", "-"]);
    world.git(
        &shop,
        &["merge", "--no-ff", "side", "-m", "Merge\n\nFor the proxy."],
    );
    assert_eq!(world.names_from("commit"), ["Retry uploads"]);
    assert!(world.listed().is_empty());

    let hit = world.row(&[
        "search",
        "proxy",
        "--project",
        "shop",
        "--until",
        "2024-05-06",
    ]);
    assert_eq!(hit["author"], "Ann Lee");
    assert_eq!(hit["modified"], "2024-05-06T07:08:09Z");
    assert!(
        world
            .rows(&["search", "proxy", "--since", "2024-05-07"])
            .is_empty()
    );
    assert!(
        world
            .rows(&["search", "proxy", "--source", "memory"])
            .is_empty()
    );
    assert_eq!(
        world.row(&["why", "why do we retry uploads"])["id"],
        hit["id"]
    );
    let hash = text(&hit["commit"]);
    for name in [text(&hit["id"]), hash, &hash[..7]] {
        let shown = world.run(&["show", "--raw", name]).ok().out;
        assert_has(&shown, "Retry uploads\n\nThe proxy drops idle sockets.");
        assert!(!shown.contains(&token) && !shown.contains("Cc:"), "{shown}");
    }
    assert!(world.found(&token[4..]).is_empty());
    world.run(&["edit", hash]).fails_with("is a commit");
    let read = world
        .tools_in(&shop)
        .call("read_note", json!({ "note": hash }));
    assert_has(&read, "> The proxy drops");
    assert_eq!(
        world.hook_in(&shop, "the proxy drops idle sockets of uploads"),
        ""
    );
}

#[test]
fn a_rewritten_history_leaves_nothing_stale_or_doubled() {
    with_and_without_daemon(|world| {
        let shop = world.known_repository("shop");
        let expect = |names: &[&str]| {
            assert_eq!(world.names_from("commit"), names);
            assert_eq!(
                sorted(column(&world.rows(&["search", "walrus"]), "name")),
                names
            );
        };
        world.commit_with(&shop, "One\n\nA walrus.", &[]);
        expect(&["One"]);
        world.git(&shop, &["branch", "backup"]);
        world.commit_with(&shop, "First\n\nA walrus.", &["--amend"]);
        world.git(&shop, &["pack-refs", "--all"]);
        expect(&["First"]);
        let worktree = world.git_worktree(&shop, "shop-fix");
        world.commit_with(&worktree, "Second\n\nA walrus too.", &[]);
        world.register(&world.git_clone(&shop, "shop-copy", None));
        expect(&["First", "Second"]);
        let rebase = ["-c", "user.name=other", "rebase", "--force-rebase", "HEAD~"];
        world.git(&shop, &rebase);
        expect(&["First", "Second"]);
        world.git(&worktree, &["reset", "--hard", "HEAD~"]);
        expect(&["First"]);
        world.run(&["index", "--rebuild"]).ok();
        expect(&["First"]);
    });
}

#[test]
fn both_are_a_repositorys_text_with_its_privacy() {
    with_and_without_daemon(|world| {
        let [payroll, shop] = ["payroll", "shop"].map(|it| world.known_repository(it));
        world.commit_with(&payroll, "Round\n\nKafka receipts hold salaries.", &[]);
        write(&payroll.join("docs/adr/0002-queue.md"), POSTGRES);
        let hash = text(&world.row(&["list", "--source", "commit"])["commit"]).to_owned();
        let seen_in = |folder: &Path| {
            let shown = world.run_as_agent(folder, &["show", &hash]).out;
            let given = world.given_in(folder, "Kafka receipts") + &shown;
            ["salaries", "Nobody on call"].map(|it| given.contains(it))
        };
        assert_eq!([seen_in(&payroll), seen_in(&shop)], [[true; 2], [false; 2]]);
        world.config("shared = [\"payroll\", \"shop\"]");
        assert_eq!(seen_in(&shop), [true; 2]);

        // Neither a setting nor a `.git` file makes them another folder's.
        world.config("shared = [\"*\"]\nprivate = [\"payroll\"]");
        write(&shop.join(".adr-dir"), "../payroll/docs/adr");
        let forged = world.home.join("forged");
        write(
            &forged.join(".git"),
            format!("gitdir: {}", arg(&payroll.join(".git"))),
        );
        world.register(&forged);
        assert_eq!([seen_in(&shop), seen_in(&forged)], [[false; 2]; 2]);

        write(&payroll.join("docs/.whydexignore"), "");
        assert_eq!(seen_in(&payroll), [true, false]);
        world.config("exclude = [\"payroll\"]");
        assert!(world.found("Kafka").is_empty());
        world.config("");
        assert_eq!(world.names_from("commit"), ["Round"]);
        write(&payroll.join(".whydexignore"), "");
        assert!(world.found("Kafka").is_empty());
    });
}

#[test]
fn a_worktree_with_a_rule_of_its_own_lends_its_repository_no_commit() {
    let world = World::new();
    let shop = world.known_repository("shop");
    world.commit_with(
        &world.git_worktree(&shop, "merger"),
        "Buy\n\nThe walrus firm.",
        &[],
    );
    assert_eq!(world.names_from("commit"), ["Buy"]);
    world.config("private = [\"merger\"]");
    assert!(world.names_from("commit").is_empty());
}

#[test]
fn a_repository_that_only_codex_knows_is_read() {
    let world = World::new();
    let shop = world.git_init("shop", None);
    world.commit_with(&shop, "One\n\nA reason.", &[]);
    write(&shop.join("docs/adr/0001-a.md"), "# A");
    let trusted = format!("[projects.'{}']\ntrust_level = \"trusted\"", arg(&shop));
    write(&world.home.join(".codex/config.toml"), trusted);
    assert_eq!(
        [world.names_from("adr"), world.names_from("commit")],
        [["A"], ["One"]]
    );
}

#[test]
fn they_take_few_places_from_notes() {
    let world = World::new();
    let shop = world.known_repository("shop");
    let subject = "Kafka broker for receipts";
    for nth in 0..6 {
        world.commit_with(&shop, &format!("{subject} {nth}\n\n{subject}."), &[]);
        let record = format!("# {subject} {nth}\n\n{subject}.");
        write(&shop.join(format!("docs/adr/000{nth}-a.md")), record);
    }
    world.save_under(&shop, "note", &format!("# {subject}\n\n{subject}."));
    let sources = column(&world.rows(&["search", subject]), "source");
    assert_eq!((sources.len(), &*sources[0]), (4, "memory"));
    assert_eq!(
        world.rows(&["search", subject, "--source", "commit"]).len(),
        6
    );
    assert_has(&world.run(&["search", "zebra"]).err, "No note matches");
    let given = world.hook_in(&shop, &format!("should we use a {subject}?"));
    let (note, record) = given.split_once("note.md").unwrap();
    assert_eq!([note, record].map(|it| it.matches("-a.md").count()), [0, 1]);
}

/// Gives a repository so many more commits, each with a body.
fn import_commits(world: &World, repository: &Path, count: usize) {
    let commit = |nth| {
        let who = format!("committer dev <dev@test> {} +0000", 1_700_000_000 + nth);
        format!("commit refs/heads/many\n{who}\ndata <<END\nStep\n\nFor w{nth}x.\nEND\n\n")
    };
    let stream: String = (0..count).map(commit).collect();
    let mut import = world.program("git", &["fast-import", "--quiet"]);
    finish(import.current_dir(repository), stream.as_bytes()).ok();
    world.git(repository, &["checkout", "many"]);
}

#[test]
fn one_query_reads_a_bounded_part_and_index_or_the_daemon_reads_the_rest() {
    for has_daemon in [false, true] {
        let world = World::new();
        let large = world.known_repository("a-large");
        import_commits(&world, &large, 5001);
        world.commit_with(&world.known_repository("small"), "One\n\nA walrus.", &[]);
        let first = world.run(&["search", "\"w1x\""]).ok();
        assert_has(&first.err, "the commit messages of 1 project are left out");
        let daemon = has_daemon.then(|| world.daemon());
        if daemon.is_none() {
            world.run(&["index"]).ok();
        }
        assert_eq!(
            world
                .run(&["search", "walrus"])
                .ok()
                .err
                .matches("left out")
                .count(),
            0
        );
        assert!(world.found("\"w0x\"").is_empty());
    }
}

#[cfg(unix)]
mod programs {
    use super::*;

    fn script(path: &Path, lines: &str) {
        set_mode(&write(path, format!("#!/bin/sh\n{lines}\n")), 0o755).unwrap();
    }

    #[test]
    fn git_runs_only_when_a_head_has_moved_and_never_for_the_hook() {
        let world = World::new();
        let shop = world.known_repository("shop");
        world.commit_with(&shop, "One\n\nA walrus.", &[]);
        world.run(&["index"]).ok();
        let (ran, folder) = (world.home.join("ran"), world.home.join("bin"));
        script(
            &folder.join("git"),
            &format!("echo \"$@\" >> '{}'", arg(&ran)),
        );
        let search = || {
            finish(
                world.command(&["search", "walrus"]).env("PATH", &folder),
                b"",
            )
        };
        assert_has(&search().out, "A walrus.");
        assert!(!ran.exists());

        world.commit_with(&shop, "Two\n\nAnother.", &[]);
        let event = json!({ "cwd": shop, "prompt": "where is the walrus kept" }).to_string();
        finish(
            world.command(&["hook"]).env("PATH", &folder),
            event.as_bytes(),
        )
        .ok();
        let histories_read = || {
            fs::read_to_string(&ran)
                .unwrap_or_default()
                .matches("--max-count")
                .count()
        };
        assert_eq!(histories_read(), 0);
        search();
        search();
        assert_eq!(histories_read(), 1);
    }

    #[test]
    fn a_repositorys_config_runs_nothing() {
        let world = World::new();
        let shop = world.known_repository("shop");
        write(&shop.join(".gitattributes"), "* diff=own filter=own");
        write(&shop.join("HEAD"), "A file can have a revision's name.");
        world.git(&shop, &["add", "."]);
        world.commit_with(&shop, "One\n\nA walrus.", &[]);
        let git = |arguments: &[&str], input: &str| {
            let ran = finish(
                world.program("git", arguments).current_dir(&shop),
                input.as_bytes(),
            );
            ran.ok().out.trim().to_owned()
        };
        let signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----";
        let plain = git(&["cat-file", "commit", "HEAD"], "");
        let signed = plain.replacen("\n\n", &format!("\n{signature}\n\n"), 1);
        let signed = git(&["hash-object", "-t", "commit", "-w", "--stdin"], &signed);
        git(&["update-ref", "HEAD", &signed], "");
        world.git_worktree(&shop, "--output=x");

        let (ran, program) = (world.home.join("ran"), world.home.join("program"));
        script(&program, &format!("touch '{}'", arg(&ran)));
        let program = arg(&program);
        let config = format!(
            "[core]\nfsmonitor = {program}\npager = {program}\n[pager]\nrev-list = {program}\n\
             [alias]\nrev-list = !{program}\n[log]\nshowSignature = true\n[gpg]\nprogram = {program}\n\
             [diff]\nexternal = {program}\n[diff \"own\"]\ntextconv = {program}\n\
             [filter \"own\"]\nclean = {program}\n[protocol]\nallow = always\n\
             [remote \"lazy\"]\nurl = {}\nuploadpack = {program}\npromisor = true\n",
            arg(&shop)
        );
        let file = shop.join(".git/config");
        write(&file, fs::read_to_string(&file).unwrap() + &config);
        assert_eq!(world.names_from("commit"), ["One"]);

        // A partial clone fetches a commit that it lacks.
        write(&shop.join(".git/HEAD"), "12".repeat(20));
        world.run(&["index", "--rebuild"]).ok();
        assert!(!ran.exists());
        finish(
            world
                .program("git", &["rev-list", "HEAD", "--"])
                .current_dir(&shop),
            b"",
        );
        assert!(ran.exists(), "plain git would have run it");
    }
}
