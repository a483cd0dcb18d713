//! The stores in tests/fixtures/agents, each through every command.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::databases::put_database;
use crate::talk::Talk;
use crate::world::*;

const VS_CODE: &str = if cfg!(windows) {
    "AppData/Roaming/Code/User"
} else if cfg!(target_os = "macos") {
    "Library/Application Support/Code/User"
} else {
    ".config/Code/User"
};
const CURSOR: &str = if cfg!(windows) {
    "AppData/Roaming/Cursor/User"
} else if cfg!(target_os = "macos") {
    "Library/Application Support/Cursor/User"
} else {
    ".config/Cursor/User"
};
const QUESTION: &str = "why are the ferry timetables kept in sqlite";
const REASON: &str = "harbour kiosks";
const SECOND_PROMPT: &str = "which queue should carry";

pub struct Recording {
    agent: &'static str,
    fixture: &'static str,
    home: &'static str,
    resume: Option<&'static str>,
    shell_variable: &'static str,
    /// Whether the third turn is in a fork, which has copies of the other two.
    has_fork: bool,
    /// Makes of the transcript with all three turns what the agent does on a rewind to before the second.
    rewind: fn(&str) -> String,
    /// A text of the format, and what a later release might have in its place.
    drift: [&'static str; 2],
    version: &'static str,
    instructions: &'static str,
    /// Where it keeps notes on the repository, and where on none.
    memory: Option<[&'static str; 2]>,
}

const RECORDINGS: [Recording; 10] = [
    Recording {
        agent: "pi",
        fixture: "pi",
        home: ".pi/agent",
        resume: Some("pi --session "),
        shell_variable: "PI_CODING_AGENT",
        has_fork: true,
        rewind: |log| {
            let parent = &second_prompt(log)["parentId"];
            appended(
                log,
                &json!({ "type": "branch_summary", "id": "b", "parentId": parent }),
            )
        },
        drift: [r#""content":"#, r#""blocks":"#],
        version: "format-3",
        instructions: "AGENTS.md",
        memory: None,
    },
    Recording {
        agent: "qwen-code",
        fixture: "qwen-code",
        home: ".qwen",
        resume: Some("qwen --resume "),
        shell_variable: "QWEN_CODE",
        has_fork: true,
        rewind: |log| {
            let parent = &second_prompt(log)["parentUuid"];
            appended(
                log,
                &json!({ "type": "system", "subtype": "rewind", "parentUuid": parent }),
            )
        },
        drift: [r#""parts":"#, r#""blocks":"#],
        version: "0.24.4",
        instructions: "QWEN.md",
        memory: Some([
            "projects/-home-dev-code-ferry/memory/buoys.md",
            "memories/tides.md",
        ]),
    },
    Recording {
        agent: "gemini-cli",
        fixture: "gemini-cli",
        home: ".gemini",
        resume: Some("gemini --resume "),
        shell_variable: "GEMINI_CLI",
        has_fork: false,
        rewind: |log| appended(log, &json!({ "$rewindTo": second_prompt(log)["id"] })),
        drift: [r#""content":"#, r#""blocks":"#],
        version: "",
        instructions: "GEMINI.md",
        memory: Some(["tmp/ferry/memory/buoys.md", "GEMINI.md"]),
    },
    Recording {
        agent: "copilot-cli",
        fixture: "copilot-cli",
        home: ".copilot",
        resume: Some("copilot --resume="),
        shell_variable: "COPILOT_CLI",
        has_fork: true,
        rewind: |log| lines_before(log, SECOND_PROMPT).to_owned(),
        drift: [r#""content":"#, r#""blocks":"#],
        version: "1.0.102",
        instructions: ".github/instructions/python.instructions.md",
        memory: None,
    },
    Recording {
        agent: "copilot-chat",
        fixture: "copilot-chat",
        home: VS_CODE,
        resume: None,
        shell_variable: "COPILOT_AGENT",
        has_fork: false,
        rewind: |log| appended(log, &json!({ "kind": 2, "k": ["requests"], "i": 1 })),
        drift: [r#""message":"#, r#""prompt":"#],
        version: "0.48.1",
        instructions: ".github/copilot-instructions.md",
        memory: Some([
            "workspaceStorage/4f1c9a/GitHub.copilot-chat/memory-tool/memories/repo/buoys.md",
            "globalStorage/github.copilot-chat/memory-tool/memories/tides.md",
        ]),
    },
    Recording {
        fixture: "opencode-1",
        rewind: |sql| {
            format!(
                "{sql} DELETE FROM message WHERE session_id IN (SELECT id FROM session WHERE title LIKE '%fork%')
                 AND time_created >= (SELECT min(message.time_created) FROM message JOIN part
                     ON message.id = message_id WHERE part.data LIKE '%which queue%');
                 INSERT INTO message SELECT 'm', id, 1777867400000, 1777867400000, json_object('role', 'user')
                     FROM session WHERE title LIKE '%fork%';
                 INSERT INTO part VALUES ('p', 'm', '', 0, 0, json_object('type', 'text', 'text', 'Start again'))"
            )
        },
        version: "1.19.5",
        ..OPENCODE
    },
    OPENCODE,
    Recording {
        agent: "openclaw",
        fixture: "openclaw",
        home: ".openclaw",
        resume: Some("openclaw agent --session-id "),
        shell_variable: "OPENCLAW_SHELL",
        has_fork: false,
        rewind: |sql| {
            format!(
                "{sql} INSERT INTO transcript_events (session_id, seq, created_at, event_json)
                 SELECT session_id, 99, 0, json_set(event_json, '$.id', 'b', '$.message.content', 'Start again')
                 FROM transcript_events WHERE event_json LIKE '%which queue%'"
            )
        },
        drift: [r#""content":"#, r#""blocks":"#],
        version: "2026.9.6",
        instructions: "AGENTS.md",
        memory: None,
    },
    Recording {
        agent: "cursor",
        fixture: "cursor",
        home: CURSOR,
        resume: None,
        shell_variable: "CURSOR_AGENT",
        has_fork: false,
        rewind: |sql| {
            format!(
                "{sql} INSERT INTO cursorDiskKV SELECT key, json_set(value, '$.fullConversationHeadersOnly', json_array(
                     value -> '$.fullConversationHeadersOnly[0]',
                     json_object('type', 1, 'text', 'Start again', 'createdAt', '2026-05-04T11:00:00Z')))
                 FROM cursorDiskKV WHERE value LIKE '%Harbour storage%'"
            )
        },
        drift: [r#""text":"#, r#""words":"#],
        version: "format-16",
        instructions: ".cursor/rules/python.mdc",
        memory: None,
    },
    Recording {
        agent: "cursor-cli",
        fixture: "cursor-cli",
        home: ".cursor",
        resume: Some("cursor-agent --resume "),
        shell_variable: "CURSOR_AGENT",
        has_fork: false,
        rewind: |log| lines_before(log, SECOND_PROMPT).to_owned(),
        drift: [r#""content":"#, r#""blocks":"#],
        version: "",
        instructions: "AGENTS.md",
        memory: None,
    },
];

const OPENCODE: Recording = Recording {
    agent: "opencode",
    fixture: "opencode-2",
    home: ".local/share/opencode",
    resume: Some("opencode --session "),
    shell_variable: "OPENCODE",
    has_fork: true,
    rewind: |sql| {
        format!(
            "{sql} DELETE FROM session_message WHERE session_id IN (SELECT id FROM session_v2 WHERE title LIKE '%fork%')
             AND seq >= (SELECT min(seq) FROM session_message WHERE data LIKE '%which queue%');
             INSERT INTO session_message SELECT 'm', id, 'user', 99, 1777867400000, 1777867400000,
                 json_object('text', 'Start again') FROM session_v2 WHERE title LIKE '%fork%'"
        )
    },
    drift: [r#""text":"#, r#""words":"#],
    version: "2.2.5",
    instructions: "AGENTS.md",
    memory: None,
};

pub fn recording(fixture: &str) -> &'static Recording {
    RECORDINGS.iter().find(|it| it.fixture == fixture).unwrap()
}

fn second_prompt(log: &str) -> Value {
    serde_json::from_str(log.lines().find(|it| it.contains(SECOND_PROMPT)).unwrap()).unwrap()
}

fn appended(log: &str, record: &Value) -> String {
    format!("{log}{record}\n")
}

fn lines_before<'a>(log: &'a str, words: &str) -> &'a str {
    let before = &log[..log.find(words).unwrap_or(log.len())];
    &before[..before.rfind('\n').map_or(0, |end| end + 1)]
}

pub fn ferry(world: &World) -> PathBuf {
    native(world.home.join("code/ferry"))
}

/// The repository, as the recorded turns left it.
fn make_ferry(world: &World) -> PathBuf {
    let ferry = world.git_init("code/ferry", None);
    write(
        &ferry.join("store.py"),
        "TIMETABLE_STORE = 'sqlite'\nSYNC_MINUTES = 17\n",
    );
    write(&ferry.join("queue.py"), "RECEIPT_QUEUE = 'postgres'\n");
    world.git(&ferry, &["add", "--all"]);
    let identity = ["-c", "user.name=dev", "-c", "user.email=dev@test"];
    let mut commit = world.program(
        "git",
        &[&identity[..], &["commit", "-m", "Add the store"]].concat(),
    );
    commit
        .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-05-04T05:00:00Z")));
    finish(commit.current_dir(&ferry), b"").ok();
    ferry
}

impl Recording {
    pub fn path(&self, world: &World, below_home: &str) -> PathBuf {
        let below_home = below_home.replace("-home-dev-code-ferry", &slug(&ferry(world)));
        world.home.join(self.home).join(below_home)
    }

    /// Puts its files in the world, with each transcript as `edit` makes it.
    pub fn put(&self, world: &World, edit: impl Fn(&str) -> String) {
        let fixtures = Path::new(PACKAGE)
            .join("tests/fixtures/agents")
            .join(self.fixture);
        let home = arg(&world.home).replace('\\', "/");
        let uri = format!("file:///{}", home.trim_start_matches('/'));
        for file in files_in(&fixtures) {
            let text = fs::read_to_string(&file).unwrap();
            let text = text
                .replace("file:///home/dev", &uri)
                .replace("/home/dev", &home);
            let is_transcript = file.extension().is_some_and(|it| it == "jsonl");
            let path = self.path(world, arg(file.strip_prefix(&fixtures).unwrap()));
            if file.extension().is_some_and(|it| it == "sql") {
                put_database(&path.with_extension(""), &edit(&text));
            } else {
                write(&path, if is_transcript { edit(&text) } else { text });
            }
        }
    }

    pub fn world(&self) -> World {
        println!("{}", self.fixture);
        let world = World::new();
        make_ferry(&world);
        self.put(&world, str::to_owned);
        world
    }
}

#[test]
fn each_is_searched_asked_traced_and_logged() {
    for recording in &RECORDINGS {
        let world = recording.world();
        let stored = tree(&world.home.join(recording.home));
        assert_eq!(world.enable_archive().turns().len(), 3);
        assert_eq!(world.row(&["search", "gangway"])["agent"], recording.agent);

        assert_lacks(&world.run(&["search", "gangway"]).out, "is gone");

        let answer = world.row(&["why", QUESTION]);
        assert_has(text(&answer["why"]), REASON);
        assert_eq!(answer["project"], "ferry");
        match recording.resume {
            Some(command) => assert_has(
                text(&answer["resume"]),
                &format!("{command}{}", text(&answer["session"])),
            ),
            None => assert_eq!(answer["resume"], Value::Null),
        }

        for (line, reason) in [
            ("store.py:1", REASON),
            ("store.py:2", REASON),
            ("queue.py:1", "broker"),
        ] {
            let hit = world.row(&["why", arg(&ferry(&world).join(line))]);
            assert_eq!(hit["connection"], "wrote-line", "{line}");
            assert_has(text(&hit["why"]), reason);
        }
        let commits = world.export(&[]).matches(r#""commits":[""#).count();
        assert_eq!(commits, usize::from(recording.agent != "cursor-cli"));

        let sessions = world.rows(&["log"]);
        assert_eq!(sessions.len(), 1 + usize::from(recording.has_fork));
        let is_named = sessions.iter().any(|it| it["title"] == "Harbour storage");
        assert_eq!(
            is_named,
            matches!(recording.agent, "pi" | "copilot-chat" | "cursor")
        );
        assert_eq!(tree(&world.home.join(recording.home)), stored);
    }
}

#[test]
fn an_unfinished_turn_is_completed_and_a_rewound_one_is_marked() {
    for recording in &RECORDINGS {
        println!("{}", recording.fixture);
        with_and_without_daemon(|world| {
            make_ferry(world);
            recording.put(world, |log| lines_before(log, REASON).to_owned());
            assert_eq!(world.enable_archive().turns().len(), 1);
            assert!(world.found("kiosks").is_empty());

            recording.put(world, str::to_owned);
            assert_has(&world.run(&["search", "kiosks"]).out, REASON);
            assert_eq!(world.turns().len(), 3);

            let rewind = |log: &str| {
                if log.contains("gangway") {
                    (recording.rewind)(log)
                } else {
                    log.to_owned()
                }
            };
            recording.put(world, rewind);
            let export = world.export(&[]);
            let is_rewound = |words| {
                export
                    .lines()
                    .any(|it| it.contains(words) && it.contains(r#""rewound":true"#))
            };
            // What a fork has copied still stands in its parent.
            assert_eq!(
                [REASON, "broker", "gangway"].map(is_rewound),
                [false, !recording.has_fork, true]
            );
        });
    }
}

#[test]
fn each_keeps_a_private_project_to_itself() {
    for recording in &RECORDINGS {
        let world = recording.world();
        let shop = world.repository("shop").0;
        world.config("private = [\"ferry\"]");
        world.enable_archive();
        assert_has(&world.given_in(&ferry(&world), QUESTION), REASON);
        assert_lacks(&world.given_in(&shop, QUESTION), REASON);
        assert_has(&world.run_in(&shop, &["search", "kiosks"]).out, REASON);
        let world = world.with_env(recording.shell_variable, "1");
        assert_lacks(&world.run_in(&shop, &["search", "kiosks"]).out, REASON);
    }
}

#[test]
fn a_turn_whose_tool_or_subagent_worked_in_a_private_project_is_private() {
    for recording in &RECORDINGS {
        let world = recording.world();
        let [shop, _] = ["shop", "code/payroll"].map(|name| world.repository(name).0);
        world.config("private = [\"payroll\"]");
        recording.put(&world, |log| {
            log.replace("ferry/queue.py", "payroll/queue.py")
        });
        world.enable_archive();
        assert_has(&world.given_in(&shop, QUESTION), REASON);
        assert_lacks(&world.given_in(&shop, "receipts postgres"), "broker");
    }
}

#[test]
fn secrets_are_masked_and_a_forgotten_turn_stays_gone() {
    for recording in &RECORDINGS {
        let (world, token) = (recording.world(), made_up_token());
        let leaky = |log: &str| log.replace("redis or sqlite", &format!("redis or sqlite {token}"));
        recording.put(&world, leaky);
        let id = world.enable_archive().row(&["search", "kiosks"])["id"].clone();
        assert!(world.has_stored(REASON) && !world.has_stored(&token));

        world.run(&["archive", "forget", text(&id), "--yes"]).ok();
        recording.put(&world, |log| format!("\n{}", leaky(log)));
        assert_eq!(world.turns().len(), 2);
        assert!(!world.has_stored(REASON));
    }
}

#[test]
fn a_format_that_has_drifted_is_named_with_its_version() {
    for recording in &RECORDINGS {
        let world = recording.world();
        recording.put(&world, |log| {
            log.replace(recording.drift[0], recording.drift[1])
        });
        let rows = world.enable_archive().rows(&["doctor"]);
        let messages = rows.iter().map(|row| text(&row["message"]));
        let [warning] = Vec::from_iter(messages.filter(|it| it.contains("format")))
            .try_into()
            .unwrap();
        assert_has(warning, recording.version);
    }
}

#[test]
fn instructions_and_memory_are_found_and_global_memory_is_no_other_agents() {
    for recording in &RECORDINGS {
        let world = recording.world();
        let shop = world.repository("shop").0;
        write(
            &ferry(&world).join(recording.instructions),
            "Lifeboat drills are logged.",
        );
        world.enable_archive();
        assert_eq!(world.row(&["search", "lifeboat"])["project"], "ferry");
        let Some([of_project, global]) = recording.memory else {
            continue;
        };
        write(
            &recording.path(&world, of_project),
            "Buoys are repainted in spring.",
        );
        write(
            &recording.path(&world, global),
            "Tides are read from the almanac.",
        );
        assert_eq!(world.row(&["search", "buoys"])["project"], "ferry");
        assert_eq!(world.found("tides").len(), 1);
        assert_has(&world.given_in(&shop, "buoys"), "spring");
        assert_lacks(&world.given_in(&shop, "tides"), "almanac");
    }
}

#[test]
fn older_chats_that_are_one_object_are_read() {
    let world = World::new();
    let messages = json!([
        { "id": "1", "type": "user", "content": "paint the bow" },
        { "id": "2", "type": "gemini", "content": "The bow is crimson." },
    ]);
    let gemini = json!({ "sessionId": "g", "projectHash": "0", "messages": messages });
    write(
        &world.home.join(".gemini/tmp/0/chats/session-g.json"),
        format!("{gemini:#}"),
    );
    let request = json!({ "requestId": "request_1", "message": "paint the stern", "response": ["It is crimson."] });
    let chat = json!({ "sessionId": "c", "requests": [request] });
    let without_folder = world
        .home
        .join(VS_CODE)
        .join("globalStorage/emptyWindowChatSessions");
    write(&without_folder.join("c.json"), format!("{chat:#}"));
    assert_eq!(world.enable_archive().found("crimson").len(), 2);
}

#[test]
fn each_hook_answers_its_own_client_in_that_clients_words() {
    let world = World::sample().with_env("WHYDEX_FAULT", "deadline:60000");
    let ask = |client: &str, event: &str, transcript: &str, is_in_copilot: bool| {
        let prompt = "should we move the background jobs to kafka";
        let event =
            json!({ "hook_event_name": event, "prompt": prompt, "transcript_path": transcript });
        let mut hook = world.command(&["hook", "--client", client]);
        hook.envs(is_in_copilot.then_some(("COPILOT_CLI", "1")));
        let printed = finish(&mut hook, event.to_string().as_bytes()).ok().out;
        serde_json::from_str(&printed).unwrap_or(Value::Null)
    };
    let (own, claudes, submit) = ("/p/chats/s.jsonl", "/p/s.jsonl", "UserPromptSubmit");
    for reply in [
        &ask("gemini-cli", "BeforeAgent", own, false)["hookSpecificOutput"],
        &ask("qwen-code", submit, own, false)["hookSpecificOutput"],
        &ask("copilot-cli", submit, "", true),
    ] {
        assert_has(text(&reply["additionalContext"]), "broker");
    }
    for client in ["gemini-cli", "qwen-code", "copilot-cli"] {
        assert_eq!(ask(client, submit, claudes, false), Value::Null);
    }
}

#[test]
fn vs_code_gets_the_server_beside_the_users_own() {
    let world = World::new();
    let before = "{\n\t// Mine.\n\t\"servers\": { \"docs\": { \"command\": \"docs\" } }\n}\n";
    let file = write(&world.home.join(VS_CODE).join("mcp.json"), before);
    world.run(&["setup", "--yes", "copilot-chat"]).ok();
    let after = fs::read_to_string(&file).unwrap();
    for part in ["// Mine.", "\"docs\"", "\"whydex\"", "\"stdio\""] {
        assert_has(&after, part);
    }
    world
        .run(&["setup", "--remove", "--yes", "copilot-chat"])
        .ok();
    assert_eq!(fs::read_to_string(&file).unwrap(), before);
}

#[test]
fn a_turn_that_read_another_agents_memory_is_as_private_as_that() {
    let world = World::new();
    let (payroll, shop) = (world.repository("payroll").0, world.repository("shop").0);
    let talk = Talk::in_repository(&world, "blog");
    world.config("private = [\"payroll\"]");
    let workspace = format!("{VS_CODE}/workspaceStorage/1");
    let uri = format!(
        "file:///{}",
        arg(&payroll).replace('\\', "/").trim_start_matches('/')
    );
    write(
        &world.home.join(&workspace).join("workspace.json"),
        json!({ "folder": uri }).to_string(),
    );
    write(
        &world.home.join(".gemini/tmp/one/.project_root"),
        arg(&payroll),
    );
    write(
        &world.home.join(".gemini/tmp/two/.project_root"),
        arg(&shop),
    );
    let copilots = format!("{workspace}/GitHub.copilot-chat/memory-tool/memories/repo/a.md");
    // Each has whether an agent in `shop` is given the turn, and whether one in `payroll` is.
    let cases = [
        (".gemini/tmp/one/memory/MEMORY.md", [false, true]),
        (".gemini/tmp/one/chats/session.txt", [false, true]),
        (&copilots, [false, true]),
        (".gemini/tmp/two/memory/MEMORY.md", [true, true]),
        (".gemini/tmp/three/memory/MEMORY.md", [false, false]),
        (".codex/memories/MEMORY.md", [false, false]),
        (".openclaw/workspace/MEMORY.md", [false, false]),
        (".qwen/QWEN.md", [false, false]),
        (".codex/config.toml", [true, true]),
    ];
    let read = |key: &str, tool: &str, input: Value| {
        talk.prompt(key, "look up the bonus")
            .append(talk.call(tool, &input))
            .answer(&format!("It is {key}."));
    };
    for (nth, (path, _)) in cases.iter().enumerate() {
        let file = write(&world.home.join(path), "");
        read(&format!("read{nth}"), "Read", json!({ "file_path": file }));
        read(
            &format!("cat{nth}"),
            "Bash",
            json!({ "command": format!("cat '~/{path}'") }),
        );
    }
    read("marked", "Read", json!({ "path": "@../payroll/README" }));
    world.enable_archive();

    let world = world.with_env("AI_AGENT", "1");
    let given = |folder: &Path| {
        crate::talk::keys(
            &world
                .run_in(folder, &["list", "--json", "--source", "conversation"])
                .rows(),
        )
    };
    let given = [given(&shop), given(&payroll)];
    let is_given = |key: &str| given.each_ref().map(|keys| keys.iter().any(|it| it == key));
    for (nth, (path, expected)) in cases.iter().enumerate() {
        assert_eq!(is_given(&format!("read{nth}")), *expected, "{path}");
        assert_eq!(is_given(&format!("cat{nth}")), *expected, "{path}");
    }
    assert_eq!(is_given("marked"), [false, true]);
}

#[test]
fn an_agents_own_global_memory_withholds_its_turns_only_beside_a_private_project() {
    for (agent, is_given) in [("gemini-cli", true), ("pi", false)] {
        let (recording, world) = (recording(agent), World::new());
        let shop = world.repository("shop").0;
        make_ferry(&world);
        write(&world.home.join(".gemini/GEMINI.md"), "Be brief.");
        recording.put(&world, |log| {
            log.replace("git add --all", "cat ~/.gemini/GEMINI.md")
        });
        let given = world.enable_archive().given_in(&shop, QUESTION);
        assert_eq!(given.contains(REASON), is_given, "{agent}");

        write(&world.repository("payroll").1.join("pay.md"), "A note.");
        world.config("private = [\"payroll\"]");
        assert_lacks(&world.given_in(&shop, QUESTION), REASON);
    }
}

#[test]
fn opening_an_agents_global_memory_opens_no_projects() {
    for rule in ["private", "exclude"] {
        let world = World::new();
        let [payroll, blog] = ["payroll", "blog"].map(|it| world.git_init(it, None));
        let shop = world.repository("shop").0;
        world.config(format!("{rule} = [\"payroll\"]"));
        let qwens = |folder: &Path| format!(".qwen/projects/{}/memory/a.md", slug(folder));
        for (path, word) in [
            (qwens(&payroll), "walrus"),
            (qwens(&payroll.join("gone")), "walrus"),
            (".gemini/tmp/lost/memory/a.md".into(), "walrus"),
            (qwens(&blog), "heron"),
            (".qwen/QWEN.md".into(), "petrel"),
            (".gemini/GEMINI.md".into(), "tern"),
        ] {
            write(
                &world.home.join(path),
                format!("Salaries follow the {word} rule."),
            );
        }
        assert_eq!(world.row(&["search", "heron"])["project"], "blog");
        let given = || {
            let mut search = world.command(&["search", "salaries"]);
            let out = finish(search.env("AI_AGENT", "1").current_dir(&shop), b"").out;
            ["walrus", "heron", "petrel", "tern"].map(|it| out.contains(&format!("the {it} rule")))
        };
        assert_eq!(given(), [false, true, false, false]);
        for agent in ["qwen-code", "gemini-cli"] {
            world.run(&["projects", "--lift", agent, "--yes"]).ok();
        }
        assert_eq!(given(), [false, true, true, true]);
    }
}

#[test]
fn consent_is_withdrawn_by_agent_and_what_is_said_meanwhile_stays_out() {
    let (pi, qwen, world) = (recording("pi"), recording("qwen-code"), World::new());
    let talk = Talk::in_repository(&world, "shop");
    let archive = |arguments: &[&str]| world.run(&[&["archive"], arguments].concat()).ok();
    let counts = || {
        ["pi", "qwen-code", "claude-code"].map(|agent| {
            world
                .rows(&["list", "--source", "conversation", "--agent", agent])
                .len()
        })
    };
    for recording in [pi, qwen] {
        recording.put(&world, |log| lines_before(log, SECOND_PROMPT).to_owned());
    }
    talk.turn("a", "name the tug", "Petrel.");
    world.enable_archive();

    archive(&["disable", "--agent", "pi", "--agent", "claude-code"]);
    for recording in [pi, qwen] {
        recording.put(&world, str::to_owned);
    }
    talk.turn("b", "name the barge", "Heron.");
    assert_eq!(counts(), [1, 3, 1]);
    let mut by_an_agent = world.command(&["archive", "enable", "--yes"]);
    finish(by_an_agent.env("AI_AGENT", "1"), b"").fails_with("agent's shell");
    archive(&["enable", "--yes"]);
    talk.turn("c", "name the raft", "Tern.");
    assert_eq!(counts(), [1, 3, 2]);

    archive(&["disable"]);
    archive(&["enable", "--yes", "--agent", "pi", "--backfill"]);
    assert_eq!(counts(), [3, 3, 3]);
    let unread = &world.row(&["archive", "status"])["unread_agents"];
    assert_eq!(
        (text(&unread[0]["agent"]), &unread[1]),
        ("qwen-code", &Value::Null)
    );
}

#[test]
fn a_turn_of_cursors_cli_keeps_its_key_when_earlier_ones_are_dropped() {
    let recording = recording("cursor-cli");
    let world = recording.world();
    let id = world.enable_archive().row(&["search", "broker"])["id"].clone();
    world.run(&["archive", "forget", text(&id), "--yes"]).ok();
    let before = world.turns();
    recording.put(&world, |log| {
        log[lines_before(log, SECOND_PROMPT).len()..].to_owned()
    });
    assert_eq!(world.turns(), before);
    assert!(!world.has_stored("broker"));
}

#[test]
fn removal_puts_back_an_entry_that_the_user_had_written() {
    let before = r#"{"theme":"dark","servers":{"whydex":{"command":"my-wrapper"}}}"#;
    for theme in ["dark", "light"] {
        let world = World::new();
        let file = write(&world.home.join(VS_CODE).join("mcp.json"), before);
        world.run(&["setup", "--yes", "copilot-chat"]).ok();
        let installed = fs::read_to_string(&file).unwrap();
        assert_lacks(&installed, "my-wrapper");
        write(&file, installed.replace("dark", theme));
        world
            .run(&["setup", "--remove", "--yes", "copilot-chat"])
            .ok();
        let [left, expected] = [
            fs::read_to_string(&file).unwrap(),
            before.replace("dark", theme),
        ]
        .map(|it| serde_json::from_str::<Value>(&it).unwrap());
        assert_eq!(left, expected);
    }
}
