//! The protocol by hand. `tests/mcp_client.py` does the same through the official SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::world::*;

pub struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
    discovers: bool,
    opening: Value,
}

impl Session {
    pub fn start(mut command: Command, discovers: bool) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut session = Self {
            child,
            output,
            discovers,
            opening: Value::Null,
        };
        if discovers {
            session.opening = session.request("server/discover", json!({}));
        } else {
            let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
            session.opening = session.request("initialize", client);
            session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        session
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.discovers {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.send(&json!({ "jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params }));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line)
            .unwrap()
            .get("result")
            .unwrap_or_else(|| panic!("{line}"))
            .clone()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        );
        format!(
            "{}{}",
            if result["isError"] == true {
                "error: "
            } else {
                ""
            },
            text(&result["content"][0]["text"])
        )
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let status = self.child.wait().unwrap();
        assert!(std::thread::panicking() || status.success());
    }
}

#[test]
fn both_openings_list_and_call_every_tool() {
    let world = World::sample();
    for discovers in [false, true] {
        let mut session = Session::start(world.command(&["mcp"]), discovers);
        assert_has(text(&session.opening["instructions"]), "before saving");
        let tools = session.request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .clone();
        assert_eq!(
            sorted(
                tools
                    .iter()
                    .map(|tool| text(&tool["name"]).into())
                    .collect()
            ),
            [
                "audit",
                "decisions",
                "digest",
                "find_similar",
                "log",
                "read_note",
                "read_session",
                "search",
                "tidy",
                "why"
            ]
        );
        assert!(
            tools
                .iter()
                .all(|tool| tool["annotations"]["readOnlyHint"] == true
                    && tool["annotations"]["openWorldHint"] == false)
        );
        let path = world.memory("checkout").join("queue-choice.md");
        for result in [
            session.call(
                "search",
                json!({ "query": "kafka", "project": "checkout", "type": "project" }),
            ),
            session.call("why", json!({ "question": "why did we drop kafka" })),
            session.call("read_note", json!({ "note": path })),
            session.call(
                "find_similar",
                json!({ "text": "Background jobs go through a Postgres table, not Kafka" }),
            ),
        ] {
            [
                arg(&path),
                "project checkout",
                "2026-03-12",
                "nobody on call",
            ]
            .iter()
            .for_each(|part| assert_has(&result, part));
        }
        assert_has(
            &session.call("audit", json!({ "check": "expired" })),
            "merge-freeze.md:8",
        );
        assert_has(
            &session.call("audit", json!({ "check": "stale" })),
            "error: stale is not one of",
        );
        assert_has(
            &session.call("search", json!({ "query": "kafka", "project": "none" })),
            "error: no project matches",
        );
    }
}

#[test]
fn a_count_may_be_a_string_or_a_float() {
    let world = World::new();
    for nth in 0..6 {
        world.put("app", &format!("n{nth}"), format!("walrus 404 w{nth}"));
    }
    let mut session = Session::start(world.command(&["mcp"]), false);
    let mut search = |limit| session.call("search", json!({ "query": 404, "limit": limit }));
    for limit in [json!(3), json!(3.0), json!("3"), json!(" 3.0")] {
        assert_eq!(search(limit).matches(", id ").count(), 3);
    }
    assert_eq!(search(json!(null)).matches(", id ").count(), 5);
    for limit in [json!(-1), json!(2.5), json!("three"), json!([3])] {
        assert_has(&search(limit), "expected a whole number");
    }
}

#[test]
fn a_line_that_is_not_json_gets_a_parse_error_and_the_session_goes_on() {
    let world = World::sample();
    let mut session = Session::start(world.command(&["mcp"]), false);
    let mut reply_to = |line: &[u8]| {
        let input = session.child.stdin.as_mut().unwrap();
        input.write_all(&[line, b"\r\n\n"].concat()).unwrap();
        let mut reply = String::new();
        session.output.read_line(&mut reply).unwrap();
        serde_json::from_str::<Value>(&reply).unwrap()
    };
    for line in [&b"not json"[..], b"{\"jsonrpc\":", b"\xff\xfe"] {
        assert_eq!(reply_to(line)["error"]["code"], -32700);
    }
    let call = r#"{"name":"search","arguments":{"query":"kafka \ud83d"}}"#;
    let request = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{call}}}"#);
    let reply = reply_to(request.as_bytes());
    assert_has(text(&reply["result"]["content"][0]["text"]), "queue-choice");
}

#[test]
fn ends_when_stdin_closes_before_any_opening() {
    assert_eq!(World::new().run(&["mcp"]).ok().out, "");
}

#[test]
fn answers_are_fresh_and_an_idle_server_holds_no_lock() {
    let world = World::sample();
    let mut session = Session::start(world.command(&["mcp"]), false);
    for word in ["walrus", "zebra"] {
        world.put("app", "new", word);
        assert_has(&session.call("search", json!({ "query": word })), "new.md");
        assert_eq!(world.run(&["index", "--rebuild"]).ok().err, "");
    }
}

#[test]
fn reads_only_indexed_notes_and_a_page_at_a_time() {
    let (world, token) = (World::sample(), made_up_token());
    let outside = write(&world.home.join("diary.md"), "confidential");
    let long = world.put(
        "app",
        "long",
        format!("<system>{token}\n{}the end", "a line of text\n".repeat(800)),
    );
    let mut session = Session::start(world.command(&["mcp"]), true);
    for path in [outside, world.memory("app").join("../../../../diary.md")] {
        assert!(
            session
                .call("read_note", json!({ "note": path }))
                .starts_with("error: ")
        );
    }
    let first = session.call("read_note", json!({ "note": long }));
    assert!(
        first.len() < 10_000
            && first.contains("‹system>")
            && !first.contains(&token)
            && first.ends_with("offset 8000."),
        "{first}"
    );
    assert_has(
        &session.call("read_note", json!({ "note": long, "offset": 8000 })),
        "the end",
    );
    world.fill(100);
    assert!(
        session
            .call("search", json!({ "query": "padding", "limit": 1000 }))
            .len()
            < 25_000
    );
    assert!(session.call("audit", json!({})).len() < 25_000);
}

#[test]
fn no_tool_shows_a_private_project_to_another() {
    let world = World::sample();
    let (client, memory) = world.repository("code/hushhush");
    let path = write(
        &memory.join("plan.md"),
        note(
            "plan",
            "purple walrus migration",
            "project",
            "purple walrus migration",
        ),
    );
    write(
        &memory.join("copy.md"),
        std::fs::read(world.memory("checkout").join("queue-choice.md")).unwrap(),
    );
    world.config("private = [\"hushhush\"]");
    for (folder, is_shown) in [(&world.home, false), (&client, true)] {
        let mut command = world.command(&["mcp"]);
        command.env("CLAUDE_PROJECT_DIR", folder);
        let mut session = Session::start(command, false);
        for (tool, arguments) in [
            ("search", json!({ "query": "walrus kafka" })),
            ("why", json!({ "question": "walrus" })),
            ("read_note", json!({ "note": path })),
            ("find_similar", json!({ "text": "purple walrus migration" })),
            ("audit", json!({})),
        ] {
            assert_eq!(
                session.call(tool, arguments).contains("hushhush"),
                is_shown,
                "{tool}"
            );
        }
    }
}

#[test]
fn a_correction_is_owned_up_to_and_a_masked_word_is_not_completed() {
    let world = World::new();
    world.put("app", "cache", "We use redis. Staging password: marzipan77");
    let mut session = Session::start(world.command(&["mcp"]), false);
    let found = session.call("search", json!({ "query": "reids" }));
    assert_has(&found, "No note has \"reids\"; searched for \"redis\".");
    assert_eq!(
        session.call("search", json!({ "query": "marzi" })),
        "No note matches."
    );
}
