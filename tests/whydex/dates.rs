//! Dates are the user's own, in filters, in questions and on screen. JSON stays in UTC.

use serde_json::json;

use crate::mcp::Session;
use crate::talk::{Talk, keys};
use crate::world::*;

// Rules, unlike names, need no zone data.
const LOS_ANGELES: &str = "PST8PDT,M3.2.0,M11.1.0";
const AUCKLAND: &str = "NZST-12NZDT,M9.5.0,M4.1.0/3";

/// At noon on Tuesday 3 November in Los Angeles, with three turns of yesterday and one of today.
fn with_turns(world: World) -> World {
    let world = world.with_env("WHYDEX_NOW", "2026-11-03T20:00:00Z");
    let mut talk = Talk::in_repository(&world, "shop");
    for (key, time) in [
        ("afternoon", "00:00:00.000"),
        ("evening", "02:30:00.000"),
        ("last", "07:59:59.900"),
        ("next", "08:00:00.000"),
    ] {
        talk.time = format!("2026-11-03T{time}Z");
        let answer = format!("We dropped Kafka, because the {key} shift cannot run it.");
        talk.turn(key, &format!("Should the {key} job use Kafka?"), &answer);
    }
    world.enable_archive();
    world
}

fn assert_days_of_los_angeles(world: &World) {
    let turns = |flags: &[&str]| {
        let list = [&["list", "--source", "conversation"], flags].concat();
        sorted(keys(&world.rows(&list)))
    };
    for day in ["2026-11-02", "yesterday", "monday", "Nov 2"] {
        let found = turns(&["--since", day, "--until", day]);
        assert_eq!(found, ["afternoon", "evening", "last"], "{day}");
    }
    assert_eq!(turns(&["--since", "today"]), ["next"]);
    assert!(turns(&["--until", "last week"]).is_empty());
    let list = ["list", "--source", "conversation", "--until", "yesterday"];
    let shown = world.run(&list).ok().out;
    assert_has(&shown, "2026-11-02");
    assert_lacks(&shown, "2026-11-03");
    let row = world.row(&["search", "evening"]);
    assert_eq!(row["modified"], "2026-11-03T02:30:00Z");
    let why = world.run(&["why", "why did we drop kafka yesterday"]);
    assert_has(&(why.out + &why.err), "2026-11-02 to 2026-11-02");
}

#[test]
fn a_turn_is_of_the_users_day() {
    let world = with_turns(World::new()).with_env("TZ", LOS_ANGELES);
    assert_days_of_los_angeles(&world);
    if std::path::Path::new("/usr/share/zoneinfo/America/Los_Angeles").exists() {
        assert_days_of_los_angeles(&world.with_env("TZ", "America/Los_Angeles"));
    }
}

#[test]
fn the_zone_of_the_daemon_does_not_matter() {
    let world = with_turns(World::new()).with_env("TZ", AUCKLAND);
    let _daemon = world.daemon();
    let world = world.with_env("WHYDEX_FAULT", "daemon-only");
    assert_days_of_los_angeles(&world.with_env("TZ", LOS_ANGELES));
}

#[test]
fn a_zone_with_no_data_is_utc() {
    let world = with_turns(World::new()).with_env("TZ", "Nowhere/Land");
    let rows = world.rows(&["list", "--source", "conversation", "--since", "today"]);
    assert_eq!(rows.len(), 4);
}

#[test]
fn a_bare_date_is_that_day_in_every_zone() {
    for zone in [LOS_ANGELES, AUCKLAND, "UTC"] {
        let world = World::new().with_env("TZ", zone);
        world.put("app", "a", "---\nmodified: 2026-03-01\n---\nUse tabs.\n");
        let row = world.row(&["list", "--since", "2026-03-01", "--until", "2026-03-01"]);
        assert_eq!(row["modified"], "2026-03-01T00:00:00Z");
        assert!(world.rows(&["list", "--until", "february 2026"]).is_empty());
        assert!(world.rows(&["list", "--since", "2026-03-02"]).is_empty());
        for command in [&["list"][..], &["projects"], &["why", "use tabs"]] {
            assert_has(&world.run(command).out, "2026-03-01");
        }
    }
}

#[test]
fn a_bad_time_is_an_error_that_gives_the_forms() {
    let ran = World::new().run(&["list", "--since", "march madness"]);
    ran.fails_with("today, yesterday, monday");
}

#[test]
fn tools_take_times_and_refuse_unknown_arguments() {
    let world = with_turns(World::new()).with_env("TZ", LOS_ANGELES);
    world.put("app", "a", "---\nmodified: 2026-03-01\n---\nUse tabs.\n");
    let mut session = Session::start(world.command(&["mcp"]), false);
    for (tool, subject) in [("search", "query"), ("why", "question")] {
        let arguments = json!({ subject: "kafka", "since": "", "until": "yesterday" });
        let found = session.call(tool, arguments);
        assert_has(&found, "2026-11-02");
        assert_lacks(&found, "2026-11-03");
        let refused = session.call(tool, json!({ subject: "kafka", "since": "soon" }));
        assert!(refused.starts_with("error: "), "{refused}");
        assert_has(&refused, "`since` is not a time");
    }
    let mut digest = |since| session.call("digest", json!({ "since": since }));
    assert_has(&digest("march"), "2026-03-01");
    assert_has(&digest("april"), "no rules");
    for (tool, known) in [
        ("search", "since"),
        ("why", "until"),
        ("digest", "page"),
        ("audit", "severity"),
        ("read_note", "offset"),
        ("find_similar", "text"),
    ] {
        let refused = session.call(tool, json!({ "after": "monday" }));
        assert!(refused.starts_with("error: "), "{refused}");
        assert_has(&refused, "`after`");
        assert_has(&refused, &format!("`{known}`"));
    }
}
