//! The pages over HTTP, as `whydex web` shows them.

use serde_json::json;

use crate::browser::*;
use crate::decisions::Judge;
use crate::talk::Talk;
use crate::world::*;

const WHY: &str = "/?q=why+did+we+drop+kafka";
const BROKER: &str = "nobody on call could run a broker";

fn id_of(world: &World, name: &str) -> String {
    text(&world.row(&["show", name])["id"]).to_owned()
}

#[test]
fn it_is_for_the_owner_and_for_loopback() {
    let world = World::new();
    (world.run_as_agent(&world.home, &["web", "--no-open"])).fails_with("`web`");
    (world.run(&["web", "--listen", "0.0.0.0:0"])).fails_with("loopback only");
}

#[test]
fn a_link_signs_in_one_browser_and_its_cookie_keeps_to_a_secret_path() {
    let world = World::sample();
    let mut web = Web::new(&world);
    let (stranger, link) = web.link();
    for wrong in ["/sign-in", "/sign-in?token=", "/sign-in?token=0"] {
        assert_eq!(stranger.get(wrong).status, 401);
    }
    let entered = stranger.get(&link);
    let root = entered.header("location").trim_end_matches('/').to_owned();
    assert_eq!(root.len(), 33);
    assert_has(
        entered.header("set-cookie"),
        &format!("; Path={root}/; HttpOnly; SameSite=Lax"),
    );
    assert_has(&stranger.get(&link).html, "That link has been used");

    for path in ["/", WHY, "/timeline", "/nothing"] {
        let refused = stranger.get(path);
        assert_eq!(refused.status, 401);
        assert_lacks(&(refused.head + &refused.html), &root);
    }
    let mut owner = Browser { root, ..stranger };
    assert_eq!(owner.get(WHY).status, 401);
    owner.cookie = format!("other=\u{e9}; {}", entered.cookie());
    assert_has(&owner.get(WHY).ok().text(), BROKER);

    let second = web.browser();
    assert_has(
        owner.post("/sign-out", "").header("set-cookie"),
        "Max-Age=0",
    );
    assert_eq!((owner.get("/").status, second.get("/").status), (401, 200));
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_given_a_private_file_and_no_secret() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let opener = crate::stand_in::StandIn::new(&world.home.join("bin"), "xdg-open");
    let mut command = world.command(&["web"]);
    command.env("PATH", world.home.join("bin"));
    let (mut web, mut calls) = (Web::of(command), Vec::new());
    let (browser, link) = web.link();
    eventually("the browser is opened", || {
        calls.extend(opener.changes());
        !calls.is_empty()
    });
    let file = std::path::Path::new(&calls[0]);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(&std::fs::read_to_string(file).unwrap(), &link);
    assert_eq!(browser.get(&link).status, 303);
    assert!(!file.exists());
}

#[test]
fn another_site_can_neither_read_nor_act() {
    let world = World::sample();
    world.enable_archive();
    let mut web = Web::new(&world);
    let (owner, turns) = (web.browser(), world.turns());
    let rebound = owner.send("GET", WHY, &[("Host", "other.test")], "");
    assert_eq!(rebound.status, 403);
    assert_lacks(&rebound.html, &owner.root);

    let forget = format!("/sessions/{}/forget", id_of(&world, &turns[0]));
    for path in [&*forget, "/sign-out", "/judge?q=why"] {
        assert_eq!(owner.send("POST", path, &[], "").status, 403);
        for origin in ["null", "https://other.test", "http://127.0.0.1:1"] {
            assert_eq!(
                owner.send("POST", path, &[("Origin", origin)], "").status,
                403
            );
        }
    }
    assert_has(&owner.get(&forget).ok().html, "Forget this turn?");
    assert_eq!(world.turns(), turns);

    for site in ["cross-site", "same-site"] {
        let get = |dest| {
            owner.send(
                "GET",
                WHY,
                &[("Sec-Fetch-Site", site), ("Sec-Fetch-Dest", dest)],
                "",
            )
        };
        assert_eq!((get("image").status, get("iframe").status), (403, 403));
        let linked = get("document").ok();
        assert_has(&linked.html, "value=\"why did we drop kafka\"");
        assert_lacks(&linked.text(), BROKER);
    }
    for page in [owner.get("/"), owner.get("/nothing"), rebound] {
        let policy = page.header("content-security-policy");
        assert_has(policy, "default-src 'none'");
        assert_has(policy, "frame-ancestors 'none'");
        assert_lacks(policy, "unsafe");
        assert_eq!(page.header("cache-control"), "no-store");
        assert_eq!(page.header("referrer-policy"), "same-origin");
    }
}

#[test]
fn hostile_text_stays_text_on_every_page() {
    let world = World::new();
    let tag = "\"><img src=x onerror=alert(1)>";
    let body = format!(
        "zebra {tag} because\u{202e} {}\n\n<script>alert(1)</script>\n\n**Why:** {tag}\n\n\
         [a](javascript:alert(1)) [b](<java\tscript:alert(1)>) <javascript:alert(1)> [c][d] [e](//other.test) \
         [f](/sign-out) ![g](https://other.test/g.png) ![h](data:image/png,x) [i](https://other.test/\"onx=\")\n\n\
         [d]: JAVASCRIPT:alert(1)\n\n```\"><b onx=1>\n{tag}\n```\n\n```html\n{tag}\n```\n\n| a |\n|--:|\n| {tag} |\n\n- [x] done\n",
        made_up_token()
    );
    let described = format!("'zebra must {tag}'");
    world.put(
        "shop",
        "bad.md",
        note(&described, &described, "project", &body),
    );
    Talk::in_repository(&world, "talk").turn("a", &format!("zebra {tag}"), &body);
    world.enable_archive();
    let mut web = Web::new(&world);
    let owner = web.browser();
    let mut paths = Vec::from(["/", "/?q=zebra", "/?q=why+zebra", "/timeline"].map(String::from));
    paths.push("/?q=%22%3E%3Cimg+src=x%3E&project=%22%3E%3Cimg+src=x%3E&%22%3E%3Cimg=1".into());
    paths.extend(owner.get("/?q=zebra").all("<h3><a href=\"([^\"]*)"));
    paths.extend(
        owner
            .get("/projects")
            .all("href=\"([^\"]*/projects/[^\"]*)"),
    );
    assert_eq!(paths.len(), 9);
    for path in &paths {
        let page = owner.get(path).ok();
        assert_eq!(
            page.all(" src=\"([^\"]*)\""),
            ["/assets/script.js", "/assets/icon.svg"]
        );
        assert_eq!(page.all("<(img|script)"), ["script", "img"], "{path}");
        assert_eq!(page.all("<[^>]*( on\\w+=| style=)"), [""; 0], "{path}");
        for address in page.all("href=\"([^\"]*)") {
            let starts = [
                &*owner.root,
                "/assets/",
                "?",
                "#main",
                "https://other.test/",
            ];
            assert!(starts.iter().any(|it| address.starts_with(it)), "{address}");
        }
        assert_lacks(&page.html, &made_up_token());
        assert_lacks(&page.html, "\u{202e}");
    }
    for path in &paths[5..7] {
        assert_has(
            &owner.get(path).html,
            "&lt;script&gt;alert(1)&lt;/script&gt;",
        );
    }
}

#[test]
fn a_question_is_answered_and_words_are_searched_for() {
    with_and_without_daemon(|world| {
        let reason = format!("We ruled out Kafka.\n\n**Why:** {BROKER}.");
        world.put(
            "shop",
            "queue.md",
            note("queue", "We dropped Kafka", "project", &reason),
        );
        for nth in 0..12 {
            let said = format!("Topic {nth} is about zebras.");
            world.put(
                "depot",
                &format!("{nth}.md"),
                note(&format!("topic-{nth}"), "A topic", "project", &said),
            );
        }
        let mut web = Web::new(world);
        let owner = web.browser();
        let answer = owner
            .get(WHY)
            .ok()
            .all("(?s)class=\"answer\">(.*?)</article>")
            .concat();
        assert_has(&answer, BROKER);
        assert_has(&answer, "<mark>Kafka</mark>");

        let hits = |page: &Page| page.all("<h3><a href=\"([^\"]*)");
        let first = owner.get("/?q=zebras").ok();
        let second = owner.get(&format!("/{}", first.link("More matches"))).ok();
        let mut all = sorted([hits(&first), hits(&second)].concat());
        all.dedup();
        assert_eq!((hits(&first).len(), all.len()), (10, 12));
        assert_lacks(&second.html, "rel=\"next\"");
        assert_eq!(hits(&owner.get("/?q=zebras&page=99")), hits(&second));
        for (filter, count) in [
            ("project=shop", 0),
            ("project=depot", 10),
            ("source=conversation", 0),
            ("agent=codex", 0),
            ("until=2001-01-01", 0),
        ] {
            assert_eq!(
                hits(&owner.get(&format!("/?q=zebras&{filter}")).ok()).len(),
                count,
                "{filter}"
            );
        }
    });
}

#[cfg(not(wine))]
#[test]
fn a_line_leads_to_the_turn_that_wrote_it() {
    let world = World::new();
    let (shop, code) = (world.repository("shop").0, "CHUNK_BYTES = 36_000\n");
    let talk = Talk::new(&world, &shop, "chunks");
    let input = json!({ "file_path": write(&shop.join("upload.py"), code), "content": code });
    let result = json!([{ "type": "tool_result", "tool_use_id": "1", "content": "Done" }]);
    talk.prompt("a", "send scans in chunks")
        .append(talk.call("Write", &input));
    talk.append(talk.record("user", "result", result))
        .answer("It is 36,000 because base64 adds a third.");
    world.enable_archive();
    let mut command = world.command(&["web", "--no-open"]);
    command.current_dir(&shop);
    let mut web = Web::of(command);
    let owner = web.browser();
    let page = owner.get("/?q=upload.py:1").ok();
    assert_has(&page.text(), "base64 adds a third");
    assert_has(&owner.get("/?q=upload.py:0").html, "counted from 1");
    let session = owner.get(&page.link("send scans")).ok();
    assert_has(&session.html, "<li>upload.py</li>");
    assert_has(&session.html, "--resume chunks");
}

#[test]
fn a_long_session_opens_at_the_hit_and_is_paged() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    for nth in 1..=45 {
        talk.prompt(
            &format!("t{nth}"),
            &format!("please take step{nth} of the work"),
        );
        talk.answer("Looking first.")
            .append(talk.call("Read", &json!({})));
        talk.answer("Done.\n\n```rust\nfn main() {}\n```");
    }
    world.enable_archive();
    let mut web = Web::new(&world);
    let owner = web.browser();
    let numbers = |page: &Page| page.all(">Turn (\\d+)<").join(" ");
    let range = |turns: std::ops::RangeInclusive<u8>| {
        Vec::from_iter(turns.map(|it| it.to_string())).join(" ")
    };
    let id = id_of(&world, "t27");
    let page = owner.get(&format!("/sessions/{id}?q=step27")).ok();
    assert_eq!(numbers(&page), range(21..=40));
    assert_eq!(page.all("id=\"turn-(\\w+)\" class=\"turn asked"), [&*id]);
    for part in [
        "<mark>step27</mark>",
        "<details><summary>1 remark between tools",
        "hl-storage",
    ] {
        assert_has(&page.html, part);
    }
    let later = owner.get(&format!("/sessions/{id}{}", page.link("Later turns")));
    assert_eq!(numbers(&later), range(41..=45));
    assert_lacks(&later.html, "Later turns");
    assert_eq!(numbers(&owner.get("/sessions/shop")), range(1..=20));
    assert_eq!(
        numbers(&owner.get("/sessions/shop?page=18446744073709551615")),
        range(41..=45)
    );
    assert_has(
        owner.get(&format!("/notes/{id}")).header("location"),
        "/sessions/",
    );
}

#[test]
fn the_timeline_is_filtered_and_pages_through_sessions_of_one_second() {
    let world = World::new();
    let (shop, depot) = (world.repository("shop").0, world.repository("depot").0);
    for nth in 0..46 {
        let mut talk = Talk::new(
            &world,
            if nth < 43 { &shop } else { &depot },
            &format!("s{nth}"),
        );
        talk.time = format!("2026-05-0{}T10:00:00.000Z", if nth < 43 { 4 } else { 6 });
        talk.turn(&format!("t{nth}"), &format!("please do job {nth}"), "Done.");
    }
    world.enable_archive();
    let mut web = Web::new(&world);
    let owner = web.browser();
    let (mut page, jobs) = (owner.get("/timeline").ok(), |page: &Page| {
        page.all("do job (\\d+)")
    });
    assert_eq!(
        page.all("<title>(2026[^<]*)"),
        ["2026-05-04: 43 turns", "2026-05-06: 3 turns"]
    );
    assert_has(&page.html, "Wednesday, 6 May 2026");
    let mut all = jobs(&page);
    while page.html.contains("Older sessions") {
        page = owner
            .get(&format!("/timeline{}", page.link("Older sessions")))
            .ok();
        all.extend(jobs(&page));
    }
    assert_eq!(
        sorted(all),
        sorted(Vec::from_iter((0..46).map(|it| it.to_string())))
    );
    for filter in ["project=depot", "since=2026-05-05"] {
        assert_eq!(
            sorted(jobs(&owner.get(&format!("/timeline?{filter}")))),
            ["43", "44", "45"]
        );
    }
    assert_has(
        &owner.get("/timeline?agent=codex").html,
        "No session matches",
    );
}

#[test]
fn a_projects_decisions_are_paged_in_the_order_of_the_command() {
    let world = World::new();
    let mut talk = Talk::in_repository(&world, "shop");
    for nth in 0..59 {
        // The latest plans are all one, so that more turns must be read than decisions are shown.
        let plan = format!(
            "Implement the following plan:\n\n# Build part {}",
            nth.min(34)
        );
        talk.time = format!("2026-05-04T10:{nth:02}:00.000Z");
        talk.turn(&format!("t{nth}"), &plan, "Done.");
    }
    world.enable_archive().config("private = [\"shop\"]");
    let mut web = Web::new(&world);
    let owner = web.browser();
    let address = owner.get("/projects").link("shop");
    let pages = [1, 2, 3].map(|number| owner.get(&format!("{address}?page={number}")).ok());
    let shown = pages
        .each_ref()
        .map(|it| it.all(">(Build part \\d+)<"))
        .concat();
    let rows = world.rows(&["decisions"]);
    assert_eq!(
        shown,
        Vec::from_iter(rows.iter().map(|it| text(&it["decision"])))
    );
    assert_eq!(shown.len(), 35);
    assert_eq!(
        pages
            .each_ref()
            .map(|it| it.html.contains("Older decisions")),
        [true, true, false]
    );
    assert_has(&pages[0].text(), "Private: other projects");
}

#[test]
fn a_note_has_its_links_and_duplicates_and_its_project_its_load() {
    let world = World::sample();
    let mut web = Web::new(&world);
    let owner = web.browser();
    let note = |name: &str| owner.get(&format!("/notes/{}", id_of(&world, name))).ok();
    let queue = note("queue-choice");
    assert_has(
        &owner.get(&queue.link("on-call-rota")).text(),
        "Linked from queue-choice",
    );
    assert_has(&note("ask-before-push").text(), "Duplicates");
    let copy = world.memory("twin").join("queue.md");
    write(&copy, text(&world.row(&["show", "queue-choice"])["text"]));
    assert_has(&note(arg(&copy)).text(), "Duplicates queue-choice checkout");
    let project = owner.get(&queue.link("checkout")).ok().text();
    for part in [
        "in force",
        BROKER,
        "MEMORY.md uses",
        "All of it loads",
        "on-call-rota",
        "Open:",
    ] {
        assert_has(&project, part);
    }
}

#[test]
fn a_turn_and_a_session_are_forgotten() {
    with_and_without_daemon(|world| {
        let shop = world.repository("shop").0;
        let talk = Talk::new(world, &shop, "first");
        talk.turn("a", "keep this one", "Kept.")
            .turn("b", "drop the zebraword", "Dropped.");
        Talk::new(world, &shop, "second").turn("c", "another session entirely", "Yes.");
        world.enable_archive();
        let mut web = Web::new(world);
        let (owner, id) = (web.browser(), id_of(world, "b"));
        assert_eq!(
            owner.post(&format!("/sessions/{id:.6}/forget"), "").status,
            404
        );
        let done = owner.post(&format!("/sessions/{id}/forget"), "");
        let session = owner.get(done.header("location")).ok();
        assert_has(&session.html, "The turn is forgotten");
        assert_eq!(world.turns(), ["a", "c"]);
        assert!(!world.has_stored("zebraword"));
        assert_eq!(owner.get(&format!("/sessions/{id}")).status, 404);
        assert_eq!(
            owner.post(&session.link("Forget this session"), "").status,
            303
        );
        assert_eq!(world.turns(), ["c"]);
    });
}

#[test]
fn forgetting_a_turn_lands_at_its_neighbour() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    for nth in 1..=25 {
        talk.turn(&format!("t{nth}"), &format!("please do job {nth}"), "Done.");
    }
    world.enable_archive();
    let mut web = Web::new(&world);
    let owner = web.browser();
    for (turn, neighbour) in [("t22", "t23"), ("t25", "t24")] {
        let done = owner.post(&format!("/sessions/{}/forget", id_of(&world, turn)), "");
        let page = owner.get(done.header("location")).ok();
        let asked = page.all("id=\"turn-(\\w+)\" class=\"turn asked");
        assert_eq!(asked, [id_of(&world, neighbour)]);
    }
}

#[test]
fn what_only_looks_like_a_line_of_a_file_is_searched_for() {
    let world = World::new();
    let said = "The mock listens on localhost:8080.";
    world.put("shop", "mock", note("mock", "A mock", "project", said));
    let mut web = Web::new(&world);
    let page = web.browser().get("/?q=localhost:8080").ok();
    assert_has(&page.text(), "The mock listens");
}

#[test]
fn the_judge_runs_only_from_its_button() {
    let world = World::sample();
    let mut web = Web::new(&world);
    let owner = web.browser();
    assert_lacks(&owner.get(WHY).html, "/judge");
    let judge = Judge::new(&world, "", "", |_| {
        Some(json!({ "queries": ["broker"], "passage": 1, "quote": BROKER }))
    });
    let button = owner.get(WHY).all("action=\"([^\"]*/judge[^\"]*)").concat();
    owner.get(&format!("{WHY}&view=judged")).ok();
    assert_eq!((owner.get(&button).status, judge.sent().len()), (405, 0));
    let judged = owner.post(&button, "");
    assert_eq!(judge.sent().len(), 2);
    for _ in 0..2 {
        assert_has(
            &owner.get(judged.header("location")).text(),
            "chose this quotation",
        );
    }
    assert_eq!(judge.sent().len(), 0);

    let _liar = Judge::new(&world, "", "", |_| {
        Some(json!({ "queries": [], "passage": 1, "quote": "It was made up." }))
    });
    assert_has(&owner.post(&button, "").text(), "not in the evidence");
}

#[test]
fn an_empty_memory_and_an_error_say_what_to_do() {
    let world = World::new();
    let mut web = Web::new(&world);
    let owner = web.browser();
    for path in ["/", WHY, "/timeline", "/projects"] {
        assert_has(&owner.get(path).ok().html, "whydex archive enable");
    }
    for (path, status, advice) in [
        ("/sessions/0123456789", 404, "start from the search"),
        ("/notes/0123456789", 404, "no such note"),
        ("/projects/none", 404, "no such project"),
        ("/nothing", 404, "no such page"),
        ("/timeline?since=then", 400, "give a date such as"),
        ("/?source=then", 400, "no source then"),
        ("/?q=src/gone.rs:3", 200, "Nothing matches"),
    ] {
        let page = owner.get(path);
        assert_eq!(page.status, status, "{path}");
        assert_has(&page.html, advice);
    }
}
