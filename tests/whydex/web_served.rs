//! The pages over HTTP, as `whydex serve` shows them.

use serde_json::json;
use whydex_sources::remote::{Content, Entry, SyncRequest};

use crate::browser::*;
use crate::served::*;
use crate::talk::Talk;
use crate::world::*;

const RETRIES: &str =
    "Retries stop after five attempts because the provider bans senders that go on.";

/// Each route of the pages, its method, and its status for a stranger, for a colleague from whom
/// `shop` is kept, for one with whom it is shared, and for its author.
pub const PAGES: [(&str, &str, [u16; 4]); 14] = [
    ("/assets/icon.svg", "GET", [200; 4]),
    ("/assets/script.js", "GET", [200; 4]),
    ("/assets/style.css", "GET", [200; 4]),
    ("/", "GET", [401, 200, 200, 200]),
    ("/timeline", "GET", [401, 200, 200, 200]),
    ("/projects", "GET", [401, 200, 200, 200]),
    ("/projects/{id}", "GET", [401, 404, 200, 200]),
    ("/notes/{id}", "GET", [401, 404, 200, 200]),
    ("/sessions/{id}", "GET", [401, 404, 200, 200]),
    ("/sessions/{id}/forget", "GET", [401, 404, 403, 200]),
    ("/sessions/{id}/forget", "POST", [401, 404, 403, 303]),
    ("/judge", "POST", [401, 404, 404, 404]),
    ("/sign-in", "POST", [401; 4]),
    ("/sign-out", "POST", [401, 303, 303, 303]),
];

/// The author shares `shop`, and keeps `payroll`.
fn author_on(server: &Server) -> Device {
    let (author, shop, payroll) = (
        server.device("author", "laptop"),
        synced_project("shop"),
        synced_project("payroll"),
    );
    let title = json!({ "session": { "session": "retries", "title": "The zebraword of retries" } });
    let rule = note(
        "lint",
        "Run the linter before every commit",
        "feedback",
        "Run the linter before every commit.",
    );
    let queue = note(
        "queue",
        "Jobs must go through Postgres",
        "project",
        "**Why:** no broker. See [[lint]].",
    );
    author.send(vec![
        turn_entry(
            &shop,
            "retries",
            0,
            ["Why do retries stop after five attempts?", RETRIES],
        ),
        turn_entry(
            &shop,
            "retries",
            1,
            ["Write down the zebraword", "It is written."],
        ),
        Entry::new(vec![shop.clone()], serde_json::from_value(title).unwrap()),
        note_entry(&shop, "queue.md", &queue),
        note_entry(&shop, "lint.md", &rule),
        note_entry(&payroll, "lint.md", &rule),
        turn_entry(
            &payroll,
            "pay",
            0,
            ["Do retries leak the canaryword?", "Yes."],
        ),
    ]);
    author.share(&shop, true);
    author
}

#[test]
fn every_page_against_every_kind_of_caller() {
    let server = Server::new();
    let (author, colleague) = (author_on(&server), server.device("colleague", "desk"));
    let signed_in = |device: &Device| Browser::with_token(&server.url, &device.token);
    let own = signed_in(&author);
    let project = own.get("/projects").link("shop");
    let addresses = [
        own.get(&project).link("queue"),
        own.get("/timeline").link("The zebraword"),
        project,
    ];
    let check = |browser: &Browser, headers: &[(&str, &str)], column: usize| {
        for (pattern, method, statuses) in PAGES {
            let filled = addresses.iter().find_map(|address| {
                let rest = pattern
                    .strip_prefix(address.rsplit_once('/')?.0)?
                    .strip_prefix("/{id}")?;
                Some(format!("{address}{rest}"))
            });
            let path = format!("{}?q=retries", filled.as_deref().unwrap_or(pattern));
            let page = browser.send(
                method,
                &path,
                &[headers, &[("Origin", &server.url)]].concat(),
                "",
            );
            assert_eq!(page.status, statuses[column], "{method} {path} {column}");
            let own_words = ["zebraword", "five attempts", "Postgres", ">shop"];
            assert!(
                column > 1 || !own_words.iter().any(|it| page.html.contains(it)),
                "{path}"
            );
        }
    };
    let (stranger, lost) = (Browser::at(&server.url), server.device("author", "lost"));
    let revoked = signed_in(&lost);
    server.operate(&["token", "revoke", &lost.id()]).ok();
    check(&revoked, &[], 0);
    // A token is traded for a cookie, and opens no page by itself.
    check(
        &stranger,
        &[("Authorization", &format!("Bearer {}", author.token))],
        0,
    );
    check(&signed_in(&colleague), &[], 2);
    author.unshare(&synced_project("shop"));
    check(&signed_in(&colleague), &[], 1);
    check(&own, &[], 3);
}

#[test]
fn signing_in_leads_to_where_the_link_pointed_and_never_to_another_site() {
    let server = Server::new();
    let (token, stranger) = (author_on(&server).token, Browser::at(&server.url));
    let asked = stranger.get("/sessions/retries?page=1");
    assert_eq!(asked.status, 401);
    assert_eq!(
        asked.all("name=\"next\" value=\"([^\"]*)"),
        ["/sessions/retries?page=1"]
    );
    assert_has(
        &stranger.post("/sign-in", "token=whydex_0").html,
        "unknown, or has been revoked",
    );
    assert_eq!(stranger.get(&format!("/sign-in?token={token}")).status, 405);
    let forged = stranger.send(
        "POST",
        "/sign-in",
        &[("Origin", "https://other.test")],
        &format!("token={token}"),
    );
    assert_eq!(forged.status, 403);
    let leads_to = |next| {
        stranger
            .post("/sign-in", &format!("token={token}&next={next}"))
            .header("location")
            .to_owned()
    };
    assert_eq!(
        leads_to("/sessions/retries%3Fpage=1"),
        "/sessions/retries?page=1"
    );
    for elsewhere in [
        "//other.test",
        "/%5Cother.test",
        "/%09/other.test",
        "https://other.test",
        "/%0D%0Aa:b",
        "",
    ] {
        assert_eq!(leads_to(elsewhere), "/");
    }
    assert_lacks(&server.log(), &token);
}

#[test]
fn a_sign_in_holds_on_each_server_until_it_is_ended_or_its_token_is() {
    let (server, mut other) = (Server::new(), Server::new());
    other.kill();
    other.database.clone_from(&server.database);
    other.start();
    let token = author_on(&server).token;
    let [first, second] = [(); 2].map(|()| Browser::with_token(&server.url, &token));
    assert!(
        !server
            .world
            .has_stored(first.cookie.trim_start_matches("whydex="))
    );
    let elsewhere = Browser {
        url: other.url.clone(),
        ..first.clone()
    };
    assert_has(&elsewhere.get("/sessions/retries").ok().text(), RETRIES);
    let account = elsewhere.send("POST", "/v1/sync", &[], "{}");
    assert_eq!(account.status, 401, "a cookie is no token");
    elsewhere.post("/sign-out", "");
    assert_eq!((first.get("/").status, second.get("/").status), (401, 200));

    let id = server
        .operate(&["token", "list", "--json"])
        .rows()
        .remove(0);
    server.operate(&["token", "revoke", text(&id["id"])]).ok();
    assert_eq!(second.get("/sessions/retries").status, 401);
    assert_eq!(
        second.post("/sign-in", &format!("token={token}")).status,
        401
    );
}

#[test]
fn a_sign_in_expires_and_its_cookie_keeps_to_https() {
    let mut server = Server::with(&["--behind-proxy", "https://whydex.test"]);
    let (token, browser) = (
        server.device("author", "laptop").token,
        Browser::at(&server.url),
    );
    let entered = browser.send(
        "POST",
        "/sign-in",
        &[("Origin", "https://whydex.test")],
        &format!("token={token}"),
    );
    assert!(entered.cookie().starts_with("__Host-whydex="));
    assert_has(entered.header("set-cookie"), "; Secure");
    let browser = Browser {
        cookie: entered.cookie(),
        ..browser
    };
    assert_has(
        &browser.get("/").ok().html,
        "whydex remote add https://whydex.test",
    );
    server.kill();
    server.world = std::mem::replace(&mut server.world, World::new()).long_after();
    server.start();
    assert_eq!(browser.get("/").status, 401);
}

#[test]
fn a_colleague_reads_what_is_shared_with_its_author_and_can_change_nothing() {
    let server = Server::new();
    let device = author_on(&server);
    let author = Browser::with_token(&server.url, &device.token);
    let colleague = Browser::with_token(&server.url, &server.device("colleague", "desk").token);
    let project = colleague.get("/projects").link("shop by author");
    let queue = colleague.get(&project).link("queue");
    let lint = colleague.get(&queue).link("lint");
    for (path, part) in [
        ("/?q=why+do+retries+stop", RETRIES),
        ("/?q=retries", "five attempts"),
        ("/sessions/retries", RETRIES),
        ("/timeline", "2026-03-01: 2 turns"),
        (&project, "Jobs must go through Postgres"),
        (&queue, "Links to lint"),
        (&lint, "Linked from queue"),
    ] {
        let page = colleague.get(path).ok();
        assert_has(&page.text(), part);
        assert_has(&page.html, "shop by author");
        for hidden in ["canaryword", "payroll", "/forget", "/judge", "path:line"] {
            assert_lacks(&page.html, hidden);
        }
    }
    assert_has(&author.get(&lint).text(), "Duplicates lint payroll");
    assert_eq!(colleague.get("/sessions/pay").status, 404);
    let forget = author.get("/sessions/retries").link("Forget this session");
    assert_eq!(colleague.post(&forget, "").status, 403);
    assert_has(&colleague.post("/judge?q=why", "").html, "no such judge");
    assert_has(&author.get("/sessions/retries").ok().text(), RETRIES);
    device.unshare(&synced_project("shop"));
    assert_eq!(colleague.get("/sessions/retries").status, 404);
}

#[test]
fn an_author_forgets_a_turn_with_its_title_and_each_machine_is_told() {
    let server = Server::new();
    let device = author_on(&server);
    let author = Browser::with_token(&server.url, &device.token);
    let tombstones = || {
        let request = SyncRequest {
            machine: "machine".into(),
            ..SyncRequest::default()
        };
        let entries = device.call(&request).unwrap().entries;
        entries
            .iter()
            .filter(|it| matches!(it.content, Content::Forgotten(_)))
            .count()
    };
    let session = author.get("/sessions/retries");
    assert_has(&session.html, "The zebraword of retries");
    let [_, turn, whole] = &session.all("href=\"([^\"]*/forget)\"")[..] else {
        panic!("{}", session.html)
    };
    let rest = author.get(author.post(turn, "").header("location")).ok();
    assert_has(&rest.text(), RETRIES);
    assert_lacks(&rest.html, "zebraword");
    assert_eq!(tombstones(), 2);
    author.post(whole, "");
    device.send(vec![turn_entry(
        &synced_project("shop"),
        "retries",
        0,
        ["Again", RETRIES],
    )]);
    assert_eq!(
        (author.get("/sessions/retries").status, tombstones()),
        (404, 3)
    );
    author.get("/sessions/pay").ok();
}

#[test]
fn a_machine_shows_a_colleagues_turns_with_their_author_and_cannot_forget_them() {
    let (server, world) = (Server::new(), World::new());
    let mut rewound = turn_entry(
        &synced_project("shop"),
        "retries",
        2,
        ["Take that back", "No."],
    );
    if let Content::Turn(record) = &mut rewound.content {
        record.turn.is_rewound = true;
    }
    author_on(&server).send(vec![rewound]);
    server.device("colleague", "desk").join(&world);
    let mut web = Web::new(&world);
    let browser = web.browser();
    let address = browser.get("/timeline").ok().link("The zebraword");
    let session = browser.get(&address).ok();
    assert_has(&session.html, "shop by author");
    assert_eq!(
        session.all("class=\"(turn[^\"]*)"),
        ["turn", "turn", "turn rewound"]
    );
    assert_lacks(&session.html, "/forget");
    assert_eq!(browser.post(&format!("{address}/forget"), "").status, 403);
}

#[test]
fn a_turn_that_is_forgotten_on_either_side_goes_from_both() {
    let (server, world) = (Server::new(), World::new());
    let talk = Talk::in_repository(&world, "shop");
    for key in ["a", "b", "c"] {
        talk.turn(key, &format!("please do the job {key}"), "Done.");
    }
    world.enable_archive();
    let token = server.device("owner", "laptop").token;
    finish(
        &mut world.command(&["remote", "add", &server.url, "--yes"]),
        token.as_bytes(),
    )
    .ok();
    world.run(&["sync"]).ok();
    let mut web = Web::new(&world);
    let (here, there) = (web.browser(), Browser::with_token(&server.url, &token));
    let forget = |key| {
        format!(
            "/sessions/{}/forget",
            text(&world.row(&["show", key])["id"])
        )
    };
    let (first, second) = (forget("a"), forget("b"));
    assert_eq!(there.get(&first).status, 200);
    assert_eq!(
        (here.post(&first, "").status, there.get(&first).status),
        (303, 404)
    );
    assert_eq!(there.post(&second, "").status, 303);
    world.run(&["sync"]).ok();
    assert_eq!(world.turns(), ["c"]);

    drop(server);
    assert_has(
        &here.post(&forget("c"), "").text(),
        "the server still has it",
    );
}

#[test]
fn forgetting_a_session_on_a_server_says_how_to_erase_what_was_never_sent() {
    let server = Server::new();
    let author = Browser::with_token(&server.url, &author_on(&server).token);
    let forget = author.get("/sessions/retries").link("Forget this session");
    let (page, id) = (author.get(&forget).ok(), forget.split('/').nth(2).unwrap());
    assert_has(&page.text(), "stays on its machine");
    assert_has(&page.html, &format!("<code>whydex archive forget {id}<"));
    assert_lacks(&page.text(), "on every machine");
}

#[test]
fn projects_of_one_name_are_told_apart() {
    let server = Server::new();
    author_on(&server);
    let (device, mut own) = (server.device("colleague", "desk"), synced_project("other"));
    own.name = "shop".into();
    let said = ["Do retries need the quaggaword?", "No."];
    device.send(vec![turn_entry(&own, "own", 0, said)]);
    let colleague = Browser::with_token(&server.url, &device.token);
    let project = colleague.get(&colleague.get("/projects").link("shop by author"));
    let timeline = colleague.get("/timeline").ok();
    let rows = timeline.all("href=\"\\?project=[^>]*>([^<]*)");
    assert_eq!(rows, ["shop by author", "shop"]);
    let options = timeline.all("<option [^>]*>(shop[^<]*)");
    assert_eq!(options, ["shop", "shop by author"]);
    for path in [
        project.link("2 turns"),
        project.link("Ask about it") + "&q=retries",
        format!("/timeline{}", timeline.link("shop by author")),
    ] {
        let page = colleague.get(&path).ok();
        assert_eq!(page.all(" selected>([^<]*)"), ["shop by author"]);
        assert_has(&page.html, "/sessions/");
        assert_lacks(&page.html, "quaggaword");
    }
    assert_eq!(colleague.get("/projects/shop").status, 404);
}

#[test]
fn a_project_says_on_either_side_how_it_is_shared() {
    let (server, world) = (Server::new(), World::new());
    Talk::in_repository(&world, "shop").turn("a", "please do the job", "Done.");
    world.put("depot", "a", note("a", "A note", "project", "Text."));
    world.put("depot", "MEMORY", "- [a](a.md)\n");
    world.enable_archive();
    let token = server.device("owner", "laptop").token;
    let mut add = world.command(&["remote", "add", &server.url, "--yes"]);
    finish(&mut add, token.as_bytes()).ok();
    world.run(&["sync"]).ok();
    let mut web = Web::new(&world);
    let sides = [web.browser(), Browser::with_token(&server.url, &token)];
    for (flags, said) in [
        (&["--yes"][..], "its notes and conversations"),
        (&["--yes", "--notes-only"], "but not its conversations"),
    ] {
        world
            .run(&[&["remote", "share", "shop"], flags].concat())
            .ok();
        for side in &sides {
            assert_has(&side.get("/projects/shop").ok().text(), said);
            let depot = side.get("/projects/depot").ok().html;
            assert_has(&depot, "<span>1 note</span>");
            assert_lacks(&depot, "Shared:");
        }
    }
}
