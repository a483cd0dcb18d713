//! Who gets what from a server, and what it refuses.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use whydex_sources::remote::{Refusal, ShareRequest, SyncRequest, WhoAmI, random_secret};

use crate::served::*;
use crate::world::*;

const CANARY: &str = "canaryword";

/// Whom a route gives the owner's text.
#[derive(Clone, Copy, PartialEq)]
enum Gives {
    /// It needs no token either.
    NothingToAnyone,
    NoText,
    OwnText,
    OwnAndSharedText,
}

struct Route {
    /// As the server names it.
    pattern: &'static str,
    /// A request that asks for the owner's text, as `POST /v1/sync`.
    target: &'static str,
    body: Value,
    gives: Gives,
}

/// A route that is missing here fails the test.
fn routes() -> Vec<Route> {
    let route = |pattern, target, body, gives| Route {
        pattern,
        target,
        body,
        gives,
    };
    vec![
        route(
            "/healthz",
            "GET /healthz",
            json!({}),
            Gives::NothingToAnyone,
        ),
        route("/v1/account", "POST /v1/account", json!({}), Gives::NoText),
        route(
            "/v1/shares",
            "POST /v1/shares",
            json!(ShareRequest::default()),
            Gives::NoText,
        ),
        route(
            "/v1/sync",
            "POST /v1/sync",
            json!(sync_of(Vec::new())),
            Gives::OwnText,
        ),
        route(
            "/v1/extract",
            "POST /v1/extract",
            json!(matching("queue")),
            Gives::OwnAndSharedText,
        ),
    ]
}

impl Route {
    /// So many failed sign-ins would soon be refused for their number alone.
    fn call(&self, server: &Server, query: &str, header: &str) -> RawReply {
        let (target, body) = (format!("{}{query}", self.target), self.body.to_string());
        loop {
            let reply = server.raw(&target, &["content-type: application/json", header], &body);
            if reply.status != 429 {
                return reply;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

fn refusal(reply: &RawReply) -> (u16, String) {
    let Refusal { error } = serde_json::from_str(&reply.body).expect(&reply.body);
    (reply.status, error)
}

#[test]
fn every_route_against_every_kind_of_caller() {
    let mut server = Server::unstarted(World::new().with_env("WHYDEX_LOG", "debug"));
    server.start();
    let log = server.log();
    let served = log
        .lines()
        .filter_map(|it| Some(it.split_once(" serving ")?.1));
    let listed = routes().into_iter().map(|it| it.pattern);
    assert_eq!(BTreeSet::from_iter(served), BTreeSet::from_iter(listed));

    let [owner, revoked] = ["laptop", "lost"].map(|name| server.device("owner", name));
    let (colleague, shop) = (server.device("colleague", "laptop"), synced_project("shop"));
    owner.send(vec![
        note_entry(&shop, "queue.md", &format!("The queue is {CANARY}.")),
        turn_entry(&shop, "queue", 0, ["Which queue?", CANARY]),
    ]);
    server.operate(&["token", "revoke", &revoked.id()]).ok();
    let (token, none) = (&owner.token, || "accept: */*".to_owned());
    let strangers = [
        (String::new(), none()),
        (String::new(), "authorization: Bearer".into()),
        (String::new(), format!("authorization: Basic {token}")),
        (
            String::new(),
            format!("authorization: Bearer {}", whydex_text::sha256(token)),
        ),
        (
            String::new(),
            format!("authorization: Bearer whydex_{}", random_secret().unwrap()),
        ),
        (String::new(), revoked.header()),
        (format!("?access_token={token}&token={token}"), none()),
    ];
    for is_shared in [false, true] {
        if is_shared {
            owner.share(&shop, true);
        }
        for route in routes() {
            let check = |query: &str, header: &str, status: u16, sees: bool| {
                let reply = route.call(&server, query, header);
                let outcome = (reply.status, reply.body.contains(CANARY));
                assert_eq!(outcome, (status, sees), "{}{query} {header}", route.target);
            };
            let status = if route.gives == Gives::NothingToAnyone {
                200
            } else {
                401
            };
            for (query, header) in &strangers {
                check(query, header, status, false);
            }
            let gives_shared = route.gives == Gives::OwnAndSharedText;
            check(
                "",
                &owner.header(),
                200,
                gives_shared || route.gives == Gives::OwnText,
            );
            check("", &colleague.header(), 200, gives_shared && is_shared);
        }
    }
    let log = server.log();
    assert_has(&log, "/v1/extract 200 colleague 127.0.0.1 ");
    assert_has(&log, "/v1/sync 401 - 127.0.0.1 ");
    for hidden in [CANARY, "queue", &token[7..], &revoked.token[7..]] {
        assert_lacks(&log, hidden);
    }
}

#[test]
fn no_user_can_overwrite_or_erase_the_record_of_another() {
    let (server, shop) = (Server::new(), synced_project("shop"));
    let [owner, colleague, reader] =
        ["owner", "colleague", "reader"].map(|it| server.device(it, "laptop"));
    let written = |text| {
        vec![
            note_entry(&shop, "queue.md", text),
            turn_entry(&shop, "queue", 0, ["Which queue?", text]),
        ]
    };
    owner.send(written("The queue is a table."));
    owner.share(&shop, true);
    let seen = || {
        (
            owner.whole_log(),
            owner.search("queue"),
            reader.search("queue"),
        )
    };
    let before = seen();
    assert_eq!(before.2.matches("is a table").count(), 2);

    colleague.send(written("The queue is a broker, in a longer answer."));
    assert_eq!(seen(), before);
    colleague.unshare(&shop);
    colleague.send(vec![forgetting("queue-0"), removing(&shop, "queue.md")]);
    colleague.send(vec![marking(&shop, false)]);
    let revoking = SyncRequest {
        revoked: vec![owner.id(), String::new(), "%".into()],
        ..sync_of(Vec::new())
    };
    colleague.call(&revoking).unwrap();
    assert_eq!(seen(), before);
}

#[test]
fn a_turn_keeps_a_project_that_only_another_machine_knew_of() {
    let (server, shop) = (Server::new(), synced_project("shop"));
    let [owner, colleague] = ["owner", "colleague"].map(|it| server.device(it, "laptop"));
    let turn = |answer| turn_entry(&shop, "queue", 0, ["Which queue?", answer]);
    let mut both = turn("A");
    both.projects.push(synced_project("payroll"));
    owner.send(vec![both]);
    owner.share(&shop, true);
    for answer in ["A table", "A table, at last"] {
        let request = SyncRequest {
            machine: "other".into(),
            ..sync_of(vec![turn(answer)])
        };
        owner.call(&request).unwrap();
        assert_eq!(colleague.search("queue"), "[]");
    }
}

#[test]
fn each_refusal_says_why() {
    let server = Server::with(&["--behind-proxy", "https://whydex.test"]);
    let owner = server.device("owner", "laptop");
    let call = |target, header, body| server.raw(target, &[&owner.header(), header], body);
    let usual = "host: WHYDEX.test:443";
    assert_eq!(call("POST /v1/account", usual, "{}").status, 200);
    assert_eq!(call("GET /healthz", "host: balancer.test", "").body, "ok\n");
    for (target, header, body, status, reason) in [
        (
            "POST /v1/account",
            "host: rebound.test",
            "{}",
            421,
            "not known by that name",
        ),
        (
            "POST /v1/account",
            "host: whydex.test.rebound.test",
            "{}",
            421,
            "that name",
        ),
        ("POST /v1/sync", usual, "{", 400, "not what /v1/sync takes"),
        (
            "POST /v1/shares",
            usual,
            r#"{"begin":[],"has_conversations":true,"end":["\u0000"]}"#,
            400,
            "a key",
        ),
        ("GET /v1/sync", usual, "", 405, "method not allowed"),
        ("GET /nothing/here", usual, "", 404, "no such route"),
        (
            "POST /v0/sync",
            usual,
            "",
            404,
            "upgrade whydex on this machine",
        ),
        (
            "POST /v2/sync",
            usual,
            "",
            404,
            "ask its operator to upgrade",
        ),
        // No body follows, so these are answered only if it is not waited for.
        (
            "POST /v1/extract",
            "content-length: 1048577",
            "",
            413,
            "1 MB at most",
        ),
        (
            "POST /v1/sync",
            "content-length: 16777217",
            "",
            413,
            "16 MB at most",
        ),
    ] {
        let (given, message) = refusal(&call(target, header, body));
        assert_eq!(given, status, "{target} {header}");
        assert_has(&message, reason);
    }
    let shop = synced_project("shop");
    let notes = |count, text: &str| {
        (0..count)
            .map(|nth| note_entry(&shop, &format!("{nth}.md"), text))
            .collect()
    };
    assert_eq!(owner.status_of(&sync_of(notes(2001, "text"))), 413);

    // The reason reaches a machine that has much to send, too.
    let large = sync_of(notes(8, &" ".repeat(1 << 20)));
    server.operate(&["token", "revoke", &owner.id()]).ok();
    assert_eq!(owner.status_of(&large), 401);
}

#[test]
fn failed_sign_ins_are_limited_and_lock_nobody_out() {
    let server = Server::with(&["--behind-proxy", "https://whydex.test"]);
    let owner = server.device("owner", "laptop");
    let from = |address: &str, header: &str| {
        let forwarded = format!("x-forwarded-for: 192.0.2.9, {address}");
        server.raw("POST /v1/account", &[&forwarded, header], "{}")
    };
    let guess = "authorization: Bearer guess";
    let mut replies = std::iter::repeat_with(|| from("192.0.2.1", guess)).take(1000);
    let limited = replies.find(|it| it.status != 401).unwrap();
    assert_eq!(refusal(&limited).0, 429);
    assert_has(&limited.head, "retry-after: 1");
    assert_eq!(from("192.0.2.1", &owner.header()).status, 200);
    let other = from("192.0.2.2", guess);
    assert_eq!(other.status, 401);
    assert_has(&other.head, "www-authenticate: bearer");
}

#[test]
fn tokens_are_added_listed_and_revoked() {
    let server = Server::new();
    let added = server.operate(&["token", "add", "Owner", "--device", "laptop", "--json"]);
    let added = added.ok().rows().remove(0);
    let (id, token) = (text(&added["id"]), text(&added["token"]));
    let device = Device {
        url: server.url.clone(),
        token: token.into(),
    };
    assert_eq!(device.call(&WhoAmI {}).unwrap().user, "owner");
    assert_lacks(
        &whydex_text::mask_secrets(&format!("use {token} there")),
        &token[7..15],
    );
    for file in files_in(&server.world.home) {
        let bytes = std::fs::read(file).unwrap_or_default();
        assert_lacks(&String::from_utf8_lossy(&bytes), &token[7..]);
    }

    let mistaken = server.operate(&["token", "revoke", token]);
    mistaken.fails_with("no token has that id");
    assert_lacks(&mistaken.err, token);
    server
        .operate(&["token", "add", "two words"])
        .fails_with("letters, digits");
    let revoked = server.operate(&["token", "revoke", id]).ok();
    assert_eq!(
        revoked.out,
        format!("Token {id}, of owner on laptop, is revoked.\n")
    );
    assert_eq!(device.status_of(&WhoAmI {}), 401);
    server
        .operate(&["token", "confirm", id])
        .fails_with("is revoked");
    let listed = server
        .operate(&["token", "list", "--json"])
        .rows()
        .remove(0);
    assert_eq!(
        (&listed["revoked"], &listed["token"]),
        (&json!(true), &Value::Null)
    );
}
