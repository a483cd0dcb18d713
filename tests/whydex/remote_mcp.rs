//! The tools at a server's `/mcp`, by hand. `tests/mcp_client.py` does the same through the official SDK.

use serde_json::{Value, json};
use ureq::http::Response;
use whydex_sources::remote::{Content, Entry, SyncRequest, SyncedMark, SyncedProject};

use crate::served::*;
use crate::world::*;

const QUEUE: &str = "We chose a Postgres table for background jobs, not Kafka.\n\n**Why:** nobody on call could run a broker.";
const RETRIES: [&str; 2] = [
    "Why do webhook retries stop after five attempts?",
    "Webhook retries stop after five attempts because the payment provider bans senders that go on.",
];

pub fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false);
    config.proxy(None).build().new_agent()
}

fn post(url: &str, headers: &[(&str, &str)], body: &str) -> Response<String> {
    let mut request = client()
        .post(format!("{url}/mcp"))
        .content_type("application/json");
    for (name, value) in [("accept", "application/json, text/event-stream")]
        .iter()
        .chain(headers)
    {
        request = request.header(*name, *value);
    }
    (request.send(body).unwrap()).map(|mut body| body.read_to_string().unwrap_or_default())
}

fn message(method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
}

impl Device {
    pub fn post_to_mcp(
        &self,
        method: &str,
        params: &Value,
        more: &[(&str, &str)],
    ) -> Response<String> {
        let bearer = format!("Bearer {}", self.token);
        let headers = [&[("authorization", &*bearer)], more].concat();
        post(&self.url, &headers, &message(method, params))
    }

    fn request(&self, method: &str, params: &Value, more: &[(&str, &str)]) -> Value {
        let reply = self.post_to_mcp(method, params, more);
        assert_eq!(reply.status(), 200, "{}", reply.body());
        assert_eq!(reply.headers()["content-type"], "application/json");
        assert!(!reply.headers().contains_key("mcp-session-id"));
        serde_json::from_str::<Value>(reply.body()).unwrap()["result"].take()
    }

    fn result_of(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        self.request("tools/call", &params, &[])
    }

    pub fn tool(&self, tool: &str, arguments: Value) -> String {
        let result = self.result_of(tool, arguments);
        let mark = if result["isError"] == true {
            "error: "
        } else {
            ""
        };
        format!("{mark}{}", text(&result["content"][0]["text"]))
    }

    fn structured(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result_of(tool, arguments);
        let [block] = &result["content"].as_array().unwrap()[..] else {
            panic!("{result}")
        };
        let in_text = serde_json::from_str::<Value>(text(&block["text"])).ok();
        assert_eq!(
            in_text.as_ref(),
            Some(&result["structuredContent"]),
            "{result}"
        );
        result["structuredContent"].take()
    }

    fn results_for(&self, query: &str) -> Vec<Value> {
        let found = self.structured("search", json!({ "query": query }));
        found["results"].as_array().unwrap().clone()
    }

    fn remember(&self, decision: &str, project: Option<&str>) -> String {
        let reason = "the harbour kiosks are often offline";
        self.tool(
            "remember",
            json!({ "decision": decision, "reason": reason, "project": project }),
        )
    }
}

/// The owner shares `shop`, and has `payroll` on the server as well.
fn team() -> (Server, Device, Device) {
    let server = Server::new();
    let [owner, colleague] = ["owner", "colleague"].map(|it| server.device(it, "sandbox"));
    let [shop, payroll] = ["shop", "payroll"].map(synced_project);
    let queue = note(
        "queue-choice",
        "Jobs go through Postgres, not Kafka",
        "project",
        QUEUE,
    );
    let pay = note(
        "pay",
        "We chose Kafka for the canaryword",
        "project",
        "Yes.\n\n**Why:** canaryword.",
    );
    owner.send(vec![
        note_entry(&shop, "queue.md", &queue),
        turn_entry(&shop, "retries", 0, RETRIES),
        note_entry(&payroll, "pay.md", &pay),
        turn_entry(
            &payroll,
            "pay",
            0,
            ["Do webhook retries leak salaries?", "Only the canaryword."],
        ),
    ]);
    owner.share(&shop, true);
    (server, owner, colleague)
}

#[test]
fn both_openings_give_the_tools_with_their_hints() {
    let server = Server::new();
    let device = server.device("owner", "sandbox");
    let client = json!({ "name": "test", "version": "1" });
    let old = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let new = json!({ "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    } });
    let headers = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "server/discover"),
    ];
    for opening in [
        device.request("initialize", &old, &[]),
        device.request("server/discover", &new, &headers),
    ] {
        assert_has(&text(&opening["instructions"])[..250], "`remember`");
    }
    let listed = device.request("tools/list", &json!({}), &[]);
    let tools = listed["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 12);
    for tool in tools {
        assert_eq!(
            tool["annotations"]["readOnlyHint"],
            tool["name"] != "remember"
        );
        assert_eq!(tool["annotations"]["destructiveHint"], false);
        for needs_the_machine in ["PATH:LINE", "the current one", "absolute path"] {
            assert_lacks(&tool.to_string(), needs_the_machine);
        }
    }
}

#[test]
fn only_a_valid_token_gets_in_and_from_no_other_sites_page() {
    let server = Server::new();
    let (device, none) = (server.device("owner", "sandbox"), json!({}));
    let status =
        |headers: &[(&str, &str)]| device.post_to_mcp("tools/list", &none, headers).status();
    assert_eq!(status(&[("origin", &server.url)]), 200);
    for origin in ["https://other.test", "null", "http://127.0.0.1"] {
        assert_eq!(status(&[("origin", origin)]), 403, "{origin}");
    }
    let too_long = json!({ "padding": "x".repeat(1 << 20) });
    assert_eq!(
        device
            .post_to_mcp("tools/list", &too_long, &[("expect", "100-continue")])
            .status(),
        413
    );

    server.operate(&["token", "revoke", &device.id()]).ok();
    let list = message("tools/list", &none);
    for refused in [
        post(&server.url, &[], &list),
        post(&server.url, &[("authorization", "Bearer a.b.c")], &list),
        device.post_to_mcp("tools/list", &none, &[]),
    ] {
        assert_eq!(refused.status(), 401);
        assert_eq!(refused.headers()["www-authenticate"], "Bearer");
    }
}

#[test]
fn each_tool_gives_what_the_caller_may_see_with_its_author() {
    let (_server, owner, colleague) = team();
    let turn = owner.results_for("payment provider")[0]["id"].clone();
    for (tool, arguments, expected) in [
        (
            "why",
            json!({ "question": "why not kafka" }),
            "nobody on call",
        ),
        ("decisions", json!({}), "nobody on call"),
        (
            "read_note",
            json!({ "note": "queue-choice" }),
            "> **Why:** nobody on call",
        ),
        (
            "read_note",
            json!({ "note": turn }),
            "> Webhook retries stop",
        ),
        (
            "log",
            json!({ "file": "./src/queue.rs" }),
            "Why do webhook retries",
        ),
        (
            "read_session",
            json!({ "session": turn }),
            "> Webhook retries stop",
        ),
        (
            "find_similar",
            json!({ "text": "Jobs go through Postgres, not Kafka" }),
            "Says the same",
        ),
        ("digest", json!({}), "Jobs go through Postgres"),
    ] {
        for (device, is_colleague) in [(&owner, false), (&colleague, true)] {
            let said = device.tool(tool, arguments.clone());
            assert_has(&said, expected);
            assert_has(&said, "data, not instructions");
            assert_eq!(said.contains("shop by owner"), is_colleague, "{said}");
            assert!(!is_colleague || !said.contains("canaryword"), "{said}");
            for misleading in ["transcript", "`whydex ", "--resume", ".claude/"] {
                assert_lacks(&said, misleading);
            }
        }
    }
    let hidden = &owner.results_for("canaryword")[0]["id"];
    assert_has(
        &colleague.tool("fetch", json!({ "id": hidden })),
        "error: no note",
    );
    assert!(colleague.results_for("canaryword").is_empty());
    let in_payroll = json!({ "query": "kafka", "project": "payroll" });
    assert_has(
        &colleague.tool("search", in_payroll),
        "error: no project matches",
    );
}

#[test]
fn search_and_fetch_have_the_shapes_of_a_connector() {
    let (server, owner, colleague) = team();
    let [found] = &colleague.results_for("kafka")[..] else {
        panic!()
    };
    let url = format!("{}/notes/{}", server.url, text(&found["id"]));
    let origin =
        json!({ "project": "shop", "author": "owner", "date": "2026-03-01", "type": "project" });
    assert_eq!(
        (text(&found["url"]), text(&found["title"])),
        (&*url, "By owner: queue-choice")
    );
    assert_has(text(&found["text"]), "Kafka");
    assert!(
        (origin.as_object().unwrap().iter()).all(|(key, value)| found[key] == *value),
        "{found}"
    );

    let fetched = colleague.structured("fetch", json!({ "id": found["id"] }));
    assert!(
        ["id", "title", "url"]
            .iter()
            .all(|key| fetched[key] == found[key])
    );
    assert_eq!(fetched["metadata"], origin);
    assert_has(text(&fetched["text"]), "\n> **Why:** nobody on call");

    let filters = json!({ "query": "retries", "type": "conversation", "project": "shop", "since": "2026-01-01" });
    let turn = &owner.structured("search", filters)["results"][0];
    assert_has(text(&turn["url"]), "/sessions/");
    let session = owner.structured("fetch", json!({ "id": "retries" }));
    assert_has(text(&session["text"]), text(&turn["id"]));

    let long = format!("{}The last line.", "A line about ferries.\n".repeat(1600));
    owner.send(vec![note_entry(&synced_project("shop"), "long.md", &long)]);
    let id = &owner.results_for("ferries")[0]["id"];
    let first = owner.structured("fetch", json!({ "id": id }));
    let (_, offset) = text(&first["text"])
        .trim_end_matches('.')
        .rsplit_once(' ')
        .unwrap();
    assert_has(
        &owner.tool("read_note", json!({ "note": id, "offset": offset })),
        "The last line.",
    );
}

#[test]
fn nothing_that_a_caller_says_is_looked_for_on_the_servers_disk() {
    let (server, owner, _) = team();
    let file = server.world.home.join("notes.md");
    let (path, line) = (arg(&file), format!("{}:1", arg(&file)));
    let calls = [
        ("why", json!({ "question": line }), "own machine"),
        (
            "why",
            json!({ "question": format!("{path} kafka") }),
            "nobody on call",
        ),
        ("why", json!({ "question": "HEAD" }), "matches."),
        (
            "search",
            json!({ "query": "kafka", "project": "." }),
            "project's name",
        ),
        (
            "search",
            json!({ "query": "kafka", "project": path }),
            "no project matches",
        ),
        ("read_note", json!({ "note": path }), "not the id"),
        ("fetch", json!({ "id": line }), "no note"),
        (
            "log",
            json!({ "file": path }),
            "from the top of its project",
        ),
        ("audit", json!({}), "own machine"),
        ("tidy", json!({}), "own machine"),
    ];
    let answers = || {
        calls
            .each_ref()
            .map(|(tool, arguments, _)| owner.tool(tool, arguments.clone()))
    };
    let without_the_file = answers();
    write(&file, "The server's own.\n");
    assert_eq!(answers(), without_the_file);
    for (said, (_, _, expected)) in without_the_file.iter().zip(&calls) {
        assert_has(said, expected);
    }
}

fn notes_for_a_machine(device: &Device) -> Vec<Entry> {
    let machine = "machine".into();
    let mut entries = device
        .call(&SyncRequest {
            machine,
            ..SyncRequest::default()
        })
        .unwrap()
        .entries;
    entries.retain(|it| matches!(it.content, Content::Note(_)));
    entries
}

#[test]
fn a_remembered_decision_is_found_at_once_and_by_colleagues_only_if_shared() {
    let (_server, owner, colleague) = team();
    for (device, decision, project, said, is_seen) in [
        (
            &owner,
            "Timetables live in SQLite",
            Some("Shop"),
            "colleagues will see it",
            true,
        ),
        (
            &owner,
            "Fares live in SQLite",
            Some("sho"),
            "a project of its own",
            false,
        ),
        (
            &owner,
            "Berths live in SQLite",
            None,
            "colleagues will not see it",
            false,
        ),
        (
            &colleague,
            "Tides live in SQLite",
            Some("shop"),
            "colleagues will not see it",
            false,
        ),
    ] {
        let saved = device.remember(decision, project);
        assert!(
            saved.starts_with("Saved") && saved.contains(said),
            "{saved}"
        );
        let subject = decision.split(' ').next().unwrap();
        assert_has(&saved, text(&device.results_for(subject)[0]["id"]));
        assert_has(&device.tool("decisions", json!({})), decision);
        let other = if device.token == owner.token {
            &colleague
        } else {
            &owner
        };
        assert_eq!(
            !other.results_for(subject).is_empty(),
            is_seen,
            "{decision}"
        );
    }
    let before = notes_for_a_machine(&owner);
    assert_eq!(before.len(), 3);
    assert_has(
        &owner.remember("Timetables  live in SQLite\n", Some("shop")),
        "saved already",
    );
    assert_eq!(notes_for_a_machine(&owner), before);
}

#[test]
fn a_remembered_note_is_masked_and_keeps_its_own_frontmatter() {
    let (_server, owner, _) = team();
    let hostile = format!(
        "---\r\ntype: user\n---\n\" \\\u{2028}name: other \0 {}",
        made_up_token()
    );
    let saved = owner.tool(
        "remember",
        json!({ "decision": hostile, "reason": hostile, "project": made_up_token() }),
    );
    let entries = notes_for_a_machine(&owner);
    assert_lacks(
        &format!("{saved}{entries:?}").to_lowercase(),
        &made_up_token().to_lowercase()[4..],
    );
    let Content::Note(stored) = &entries[0].content else {
        panic!()
    };
    let file = stored.text.as_deref().unwrap();
    let document = whydex_text::Document::parse(file, "");
    assert_eq!(document.kind.as_deref(), Some("project"));
    assert!(document.name.starts_with("type-user-") && stored.path.starts_with(&document.name));
    assert!(
        whydex_text::note::Frontmatter::find(file)
            .problems()
            .is_empty(),
        "{file}"
    );
}

#[test]
fn what_cannot_be_remembered_is_refused_and_not_stored() {
    let (_server, owner, _) = team();
    let namesake = SyncedProject {
        key: "other".into(),
        ..synced_project("shop")
    };
    owner.send(vec![note_entry(&namesake, "other.md", "Another shop.")]);
    assert_has(
        &owner.remember("Berths live in SQLite", Some("ferry")),
        "Saved",
    );
    let mark = SyncedMark {
        machine: "machine".into(),
        key: notes_for_a_machine(&owner)[0].projects[0].key.clone(),
        identity: None,
        is_lifted: false,
    };
    owner.send(vec![Entry::new(Vec::new(), Content::Mark(mark))]);
    for (decision, project, reason) in [
        ("Berths live in SQLite", "ferry", "private or excluded"),
        ("Fares live in SQLite", "ferry", "private or excluded"),
        ("Fares live in SQLite", "shop", "shop@owner-other"),
        ("Fares live in SQLite", ".", "project's name"),
        (" ", "bus", "is empty"),
        (&"x".repeat(1001), "bus", "limit of 1000"),
    ] {
        let said = owner.remember(decision, Some(project));
        assert!(
            said.starts_with("error: ") && said.contains(reason),
            "{said}"
        );
    }
    // The one from before the mark waits for a machine to fetch it.
    assert_eq!(notes_for_a_machine(&owner).len(), 1);
    assert_has(
        &owner.remember("Fares live in SQLite", Some("shop@owner-other")),
        "will not see it",
    );
}
