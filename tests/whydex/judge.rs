//! How the judge is chosen and reached, with a scripted command and a mock on loopback.
//! `.ci/clients` runs the real clients as judges.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::world::*;

const READY: &str = r#"{"choices":[{"message":{"content":"Ready."}}]}"#;

/// No client is on its PATH until a test puts one in `bin`.
fn world() -> World {
    let world = World::new().with_env("PATHEXT", ".EXE;.CMD");
    let bin = world.home.join("bin");
    world.with_env("PATH", arg(&bin))
}

fn config_of(world: &World) -> String {
    fs::read_to_string(world.config_file()).unwrap()
}

fn enable(world: &World, arguments: &[&str]) -> Ran {
    world.run(&[&["judge", "enable", "--yes"], arguments].concat())
}

fn tried(world: &World) -> Value {
    world.row(&["judge", "status", "--try"])
}

#[track_caller]
fn problem(world: &World) -> String {
    let ran = world.run(&["judge", "status", "--try", "--json"]);
    assert_eq!((ran.code, &*ran.err), (1, ""), "{}", ran.out);
    text(&ran.rows()[0]["problem"]).to_owned()
}

struct Mock {
    port: u16,
    requests: Receiver<String>,
}

impl Mock {
    /// `head` is the status, and any headers. If it is empty, the mock never answers.
    fn new(head: &str, body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (sender, requests)) = (listener.local_addr().unwrap().port(), mpsc::channel());
        let reply = format!(
            "HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let hangs = head.is_empty();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut request) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut request).unwrap() > 2 {}
                let lower = request.to_lowercase();
                let length = lower
                    .lines()
                    .find_map(|it| it.strip_prefix("content-length: "));
                let length = length.map_or(0, |it| it.parse().unwrap());
                (&mut reader)
                    .take(length)
                    .read_to_string(&mut request)
                    .unwrap();
                let _ = sender.send(request);
                if hangs {
                    let _ = reader.read_to_end(&mut Vec::new());
                }
                let _ = (&stream).write_all(reply.as_bytes());
            }
        });
        Self { port, requests }
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn judging(&self, world: World) -> World {
        enable(&world, &[&self.url(), "--model", "small"]).ok();
        world
    }

    fn was_called(&self) -> bool {
        self.requests.try_recv().is_ok()
    }
}

#[test]
fn enabling_explains_asks_and_calls_nothing() {
    let (world, mock) = (world(), Mock::new("200 OK", READY));
    let url = mock.url();
    world
        .run(&["judge", "enable", &url])
        .fails_with("pass --yes");
    let plan = world.run(&["judge", "enable", &url, "--dry-run"]).ok().out;
    for part in [
        "16,000 characters",
        "7,000 tokens",
        &url,
        "Nothing was changed",
    ] {
        assert_has(&plan, part);
    }
    world.run(&["judge", "disable"]).ok();
    assert!(!world.config_file().exists());

    let row = &enable(&world, &[&url, "--allow", "payroll", "--json"])
        .ok()
        .rows()[0];
    let expected = json!({
        "enabled": true, "name": "127.0.0.1", "model": null, "timeout": 60, "allow": ["payroll"],
        "problem": null, "seconds": null,
    });
    assert_eq!(row, &expected);
    assert_has(&world.run(&["doctor"]).ok().out, "The judge is 127.0.0.1.");
    world.run(&["judge", "disable", "--dry-run"]).ok();
    assert_eq!(world.row(&["judge", "status"]), expected);
    assert!(!mock.was_called());
}

#[test]
fn only_the_judges_lines_of_the_config_change() {
    let (world, new) = (world(), "[judge]\nurl = \"http://localhost:1\"\n");
    for (before, enabled, disabled) in [
        (
            "private=[ 'a' ] # mine",
            "private=[ 'a' ] # mine\n@",
            "private=[ 'a' ] # mine\n",
        ),
        (
            "# one\n[judge]\nclient = 'codex'\n# two\nallow = [\n 'a',\n]\n\n[roots] # three\n",
            "# one\n@# two\n\n[roots] # three\n",
            "# one\n# two\n\n[roots] # three\n",
        ),
        (
            "[judge]\ntimeout = 9\nclient = 'codex'",
            "@timeout = 9\n",
            "",
        ),
        (
            "judge = { client = 'codex' }\nprivate = []\n",
            "private = []\n@",
            "private = []\n",
        ),
        (
            "judge.client = 'nobody'\nprivate = []\njudge.model = 'm'\n",
            "private = []\n@",
            "private = []\n",
        ),
        (
            "\u{feff}private = []\n",
            "\u{feff}private = []\n@",
            "\u{feff}private = []\n",
        ),
    ] {
        for line_end in ["\n", "\r\n"]
            .into_iter()
            .filter(|it| *it == "\n" || before.contains('\n'))
        {
            let written = |text: &str| text.replace('@', new).replace('\n', line_end);
            world.config(written(before));
            enable(&world, &["http://localhost:1"]).ok();
            assert_eq!(config_of(&world), written(enabled));
            world.run(&["judge", "disable"]).ok();
            assert_eq!(config_of(&world), written(disabled));
        }
    }
    world.config("private = [");
    enable(&world, &["http://localhost:1"]).fails_with("line 1");
    assert_eq!(config_of(&world), "private = [");
}

#[cfg(unix)]
#[test]
fn a_symlinked_config_stays_a_symlink() {
    let world = world();
    let target = world.home.join("dotfiles/whydex.toml");
    link(&target, &world.config_file());
    enable(&world, &["http://localhost:1"]).fails_with("symlink");
    let before = mode(&write(&target, "# mine\n").metadata().unwrap());
    enable(&world, &["http://localhost:1"]).ok();
    assert!(world.config_file().is_symlink());
    assert_has(&fs::read_to_string(&target).unwrap(), "# mine\n[judge]");
    assert_eq!(mode(&target.metadata().unwrap()), before);
}

#[test]
fn a_mistake_gives_its_line_and_quotes_nothing() {
    let world = world();
    for (settings, expected) in [
        ("timeout = 5", "line 1: [judge] takes exactly one"),
        (
            "client = 'codex'\ncommand = ['payroll']",
            "line 1: [judge] takes exactly one",
        ),
        (
            "client = 'payroll'",
            "line 2: `client` must be claude or codex",
        ),
        ("client = 'codex'\ntimeout = 0", "line 3: `timeout`"),
        (
            "client = 'codex'\nallow = 'payroll'",
            "line 3: `allow` must be a list",
        ),
        ("client = 'codex'\nprivate = ['payroll']", "go above it"),
        (
            "url = 'http://me:payroll@localhost'",
            "line 2: the judge's URL",
        ),
        ("url = 'http://localhost/?key=payroll'", "WHYDEX_JUDGE_KEY"),
        ("url = 'payroll:80'", "line 2: the judge's URL"),
        ("command = []", "line 2: the judge's program"),
        ("command = ['./payroll']", "line 2: the judge's program"),
        ("command = ['bin/payroll']", "line 2: the judge's program"),
        ("command = ['payroll']\nmodel = 'm'", "takes no `model`"),
    ] {
        world.config(format!("[judge]\n{settings}\n"));
        for command in [["judge", "status"], ["search", "word"]] {
            let ran = world.run(&command);
            assert_lacks(&ran.err, "payroll");
            ran.fails_with(expected);
        }
    }
    let ran = enable(&world, &["http://me:payroll@localhost"]);
    assert_lacks(&format!("{}{}", ran.out, ran.err), "payroll");
    ran.fails_with("WHYDEX_JUDGE_KEY");
    enable(&world, &["gemini"]).fails_with("claude, codex, a URL");
    enable(&world, &["claude"]).fails_with("is missing");
}

#[test]
fn an_agent_cannot_enable_or_try_it_or_learn_what_is_allowed() {
    let world = world();
    StandIn::new(&world.home.join("bin"), "claude");
    let world = world.with_env("CLAUDECODE", "1");
    enable(&world, &["claude"]).fails_with("agent's shell");
    world
        .run(&["setup", "--yes", "judge"])
        .fails_with("agent's shell");
    world.config("[judge]\nclient = 'claude'\nallow = ['payroll']\n");
    world
        .run(&["judge", "status", "--try"])
        .fails_with("agent's shell");
    assert_lacks(&world.run(&["judge", "status"]).ok().out, "payroll");
    assert_lacks(
        &world.run(&["judge", "status", "--json"]).ok().out,
        "payroll",
    );
}

#[test]
fn setup_turns_it_on_only_when_it_is_named() {
    let world = world();
    let codex = StandIn::new(&world.home.join("bin"), "codex");
    codex.replies("plugin list --json", json!({ "installed": [] }));
    let outcome = |arguments: &[&str]| {
        let rows = world.rows(&[&["setup"], arguments].concat());
        rows.into_iter().find(|row| row["part"] == "judge").unwrap()["outcome"].clone()
    };
    assert_eq!(outcome(&["--dry-run"]), "planned");
    assert_eq!(outcome(&["--dry-run", "--yes"]), "unchanged");
    assert_eq!(outcome(&["--yes", "judge"]), "changed");
    assert_eq!(config_of(&world), "[judge]\nclient = \"codex\"\n");

    fs::remove_dir_all(world.home.join("bin")).unwrap();
    let doctor = world.run(&["doctor"]);
    assert_eq!(doctor.code, 1);
    assert_has(&doctor.out, "the judge codex is missing");
    assert_eq!(outcome(&["--yes", "--remove", "judge"]), "changed");
    assert_eq!(config_of(&world), "");
}

#[test]
fn a_url_gets_the_prompt_and_only_its_own_key() {
    let mock = Mock::new("200 OK", READY);
    let world = mock.judging(world().with_env("OPENAI_API_KEY", "not-for-it"));
    assert!(tried(&world)["seconds"].is_number());
    let request = mock.requests.recv().unwrap();
    assert_has(&request, "POST /v1/chat/completions ");
    assert_lacks(&request, "not-for-it");
    let body: Value = request.lines().last().unwrap().parse().unwrap();
    assert_eq!(body["model"], "small");
    assert_eq!(body["messages"][0]["role"], "system");
    assert_eq!(body["messages"][1]["content"], "Say ready.");

    let world = mock.judging(world.with_env("WHYDEX_JUDGE_KEY", "sesame"));
    tried(&world);
    assert_has(&mock.requests.recv().unwrap(), "Bearer sesame");
    assert_lacks(&format!("{:?}", tree(&world.home)), "sesame");
}

#[test]
fn each_failure_of_a_url_is_named() {
    let (elsewhere, flood) = (Mock::new("200 OK", READY), "x".repeat(1_100_000));
    let redirect = format!("307 Temporary Redirect\r\nLocation: {}", elsewhere.url());
    let noise = format!("\x1b[2J{}\n{}", made_up_token(), "word ".repeat(500));
    for (head, body, expected) in [
        (
            "401 Unauthorized",
            r#"{"error":{"message":"sesame is wrong"}}"#,
            "refused: HTTP 401",
        ),
        ("403 Forbidden", "", "refused: HTTP 403"),
        ("429 Too Many Requests", "", "is rate-limited"),
        ("500 Internal Server Error", &*noise, "failed: HTTP 500"),
        ("200 OK", "<html>", "no completion"),
        ("200 OK", &*flood, "over 1 MB"),
        (&*redirect, "", "failed: HTTP 307"),
    ] {
        let world = Mock::new(head, body).judging(world().with_env("WHYDEX_JUDGE_KEY", "sesame"));
        let problem = problem(&world);
        assert_has(&problem, expected);
        assert!(problem.len() < 300, "{problem}");
        for hidden in ["sesame", "\x1b", "\n", &made_up_token()] {
            assert_lacks(&problem, hidden);
        }
    }
    assert!(!elsewhere.was_called());

    let world = Mock::new("", "").judging(world());
    world.config(config_of(&world) + "timeout = 1\n");
    assert_has(&problem(&world), "is too slow");
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    enable(&world, &[&format!("http://{closed}")]).ok();
    assert_has(&problem(&world), "is missing");
}

#[test]
fn only_loopback_goes_around_a_proxy() {
    let (mock, proxy) = (Mock::new("200 OK", READY), Mock::new("502 Bad Gateway", ""));
    let world = mock.judging(world().with_env("HTTP_PROXY", &proxy.url()));
    tried(&world);
    assert!(mock.was_called() && !proxy.was_called());

    // This address is not loopback, though a direct request to it would reach the mock.
    enable(&world, &[&format!("http://0.0.0.0:{}", mock.port)]).ok();
    problem(&world);
    assert!(proxy.was_called());
    assert_has(
        &problem(&world.with_env("HTTP_PROXY", "gopher://localhost")),
        "HTTP_PROXY",
    );
    assert!(!mock.was_called());
}

#[cfg(unix)]
mod scripted {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use super::*;
    use crate::terminal::Terminal;

    /// It starts a child, and says who the two are and where they run.
    const HANGS: &str =
        r#"trap '' INT TERM; sleep 300 & echo $$ $! "$PWD" >~/told; mv ~/told ~/running; wait"#;

    fn script(path: &Path, body: &str) {
        write(path, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn judged_by(body: &str) -> World {
        let world = world();
        script(&world.home.join("judge.sh"), body);
        enable(&world, &["--", "./judge.sh", "two words; $HOME", "."]).ok();
        world
    }

    fn assert_nothing_is_left(world: &World) {
        let running = fs::read_to_string(world.home.join("running")).unwrap();
        let words: Vec<&str> = running.trim().splitn(3, ' ').collect();
        for process in &words[..2] {
            let id = rustix::process::Pid::from_raw(process.parse().unwrap()).unwrap();
            // A container may have nothing that reaps orphans.
            let is_zombie = || {
                fs::read_to_string(format!("/proc/{process}/stat"))
                    .is_ok_and(|it| it.contains(") Z"))
            };
            eventually("it has ended", || {
                rustix::process::test_kill_process(id).is_err() || is_zombie()
            });
        }
        eventually("its folder is gone", || !Path::new(words[2]).exists());
    }

    #[test]
    fn a_command_reads_stdin_in_an_empty_folder() {
        let world = judged_by(r#"{ echo "$1$2"; ls -A; cat; } >~/given; echo Ready."#);
        let row = tried(&world);
        assert_eq!(
            (text(&row["name"]), &row["problem"]),
            ("judge.sh", &Value::Null)
        );
        let given = fs::read_to_string(world.home.join("given")).unwrap();
        assert_eq!(
            given,
            "two words; $HOME.\nReply with one word.\n\nSay ready."
        );
        fs::remove_file(world.home.join("judge.sh")).unwrap();
        assert_has(&problem(&world), "the judge judge.sh is missing");
    }

    #[test]
    fn each_failure_of_a_command_is_named() {
        let leaks = format!("printf 'oh \\033[2J{}' >&2; exit 3", made_up_token());
        for (body, expected) in [
            ("echo 'Not logged in'; exit 1", "refused: Not logged in"),
            ("echo 'HTTP 429' >&2; exit 1", "is rate-limited"),
            (
                "echo 'the prompt said 401' >&2; echo broken >&2; exit 1",
                "failed: broken",
            ),
            (&leaks, "failed: oh"),
            ("true", "its reply is empty"),
            ("yes", "over 1 MB"),
            ("yes >&2", "over 1 MB"),
        ] {
            let problem = problem(&judged_by(body));
            assert_has(&problem, expected);
            assert_lacks(&problem, &made_up_token());
            assert_lacks(&problem, "\x1b");
        }
    }

    #[test]
    fn a_slow_command_ends_with_all_that_it_started() {
        let world = judged_by(HANGS);
        world.config(config_of(&world) + "timeout = 3\n");
        assert_has(&problem(&world), "is too slow: no reply in 3s");
        assert_nothing_is_left(&world);
    }

    #[test]
    fn ctrl_c_ends_whydex_and_the_judge() {
        let world = judged_by(HANGS);
        let mut terminal = Terminal::open(&world, &["judge", "status", "--try"], (80, 10));
        terminal.shows("Asking judge.sh");
        eventually("it runs", || world.home.join("running").exists());
        assert_ne!(terminal.press("\x03").exit_code(), 0);
        assert_nothing_is_left(&world);
    }

    #[test]
    fn a_repository_cannot_supply_the_judge() {
        let world = world().with_env("PATH", ".::tools");
        let (repository, _) = world.repository("code/app");
        for file in ["claude", "tools/claude"] {
            script(&repository.join(file), "echo Ready.");
        }
        world.config("[judge]\nclient = 'claude'\n");
        let mut command = world.command(&["judge", "status", "--try"]);
        assert_has(
            &finish(command.current_dir(&repository), b"").out,
            "is missing",
        );
    }

    #[test]
    fn the_user_may_say_no_or_yes_at_the_prompt() {
        let world = world();
        script(&world.home.join("bin/claude"), "echo Ready.");
        for (arguments, answer, code) in [
            (&["judge", "enable", "claude"][..], "\r", 1),
            (&["setup", "judge"], "y\r", 0),
        ] {
            let mut terminal = Terminal::open(&world, arguments, (200, 30));
            terminal.shows("Send passages to claude").shows("16,000");
            assert_eq!(terminal.press(answer).exit_code(), code);
            assert_eq!(world.config_file().exists(), code == 0);
        }
    }
}
