//! Search by meaning. The ignored tests need the real model: `.ci/run` fetches it and sets `WHYDEX_TEST_MODEL`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use crate::world::*;

const IN_OTHER_WORDS: &str = "puppy or kitten";

fn model() -> String {
    std::env::var("WHYDEX_TEST_MODEL").expect("WHYDEX_TEST_MODEL names the model's folder")
}

/// A hub on the loopback interface, which gives each file name the status and bytes that `respond` chooses.
fn with_hub(world: World, respond: impl Fn(&str) -> (u16, Vec<u8>) + Send + 'static) -> World {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = respond(
                head[0]
                    .split(' ')
                    .nth(1)
                    .unwrap()
                    .rsplit('/')
                    .next()
                    .unwrap(),
            );
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    world.with_env("HF_ENDPOINT", &endpoint)
}

fn enabled() -> World {
    let world = World::sample();
    world
        .run(&["semantic", "enable", "--model-dir", &model()])
        .ok();
    world
}

#[test]
fn a_failed_or_wrong_download_gives_one_message_and_leaves_it_off() {
    for (status, cause) in [(404, "404"), (200, "SHA-256")] {
        let world = with_hub(World::sample(), move |_| (status, b"not a model".to_vec()));
        let ran = world.run(&["semantic", "enable"]);
        ran.fails_with(cause);
        assert_eq!(ran.err.lines().count(), 1);
        assert_eq!(world.row(&["semantic", "status"])["enabled"], false);
        assert_eq!(world.run(&["search", "kafka"]).ok().err, "");
    }
}

#[test]
fn a_missing_model_gives_one_warning_and_words_go_on() {
    let world = World::sample();
    write(
        &world.data().join("semantic.json"),
        r#"{"version":1,"enabled":true}"#,
    );
    let ran = world.run(&["search", "kafka"]).ok();
    assert_eq!(ran.err.lines().count(), 1);
    assert_has(&ran.err, "whydex semantic enable");
    assert_eq!(world.run(&["search", "--no-semantic", "kafka"]).err, "");
    world.run(&["semantic", "disable"]).ok();
    assert_eq!(world.run(&["search", "kafka"]).err, "");
}

#[test]
#[ignore = "needs the model"]
fn downloads_and_then_finds_a_note_in_other_words() {
    let world = with_hub(World::sample(), |name| {
        (200, fs::read(Path::new(&model()).join(name)).unwrap())
    });
    world.put("app", "pets", "Dogs and cats are welcome in the office.");
    let by_words = world.found(IN_OTHER_WORDS);
    assert!(by_words.is_empty());
    assert_eq!(world.row(&["semantic", "enable"])["pending"], 0);
    assert_eq!(world.found(IN_OTHER_WORDS)[0], "pets");
    assert_eq!(
        stems(&world.rows(&["search", "--no-semantic", "--limit", "500", IN_OTHER_WORDS])),
        by_words
    );
    for (query, first) in [
        ("useAuthToken", "auth-token-hook"),
        ("郵便番号", "address-format-ja"),
        ("src/lib/money.ts", "money-as-integers"),
    ] {
        assert_eq!(world.found(query)[0], first);
    }
    assert!(world.found("xylophone").is_empty());
    assert_eq!(world.rows(&["dupes"]).len(), 4);
    world.run(&["semantic", "disable"]).ok();
    assert_eq!(world.found(IN_OTHER_WORDS), by_words);
}

#[test]
#[ignore = "needs the model"]
fn a_rebuild_or_a_move_costs_no_embedding_and_a_backlog_hides_no_note() {
    let world = enabled();
    fs::rename(
        world.memory("courier").join("offline-first.md"),
        world.memory("platform").join("moved.md"),
    )
    .unwrap();
    assert_eq!(world.row(&["index", "--rebuild"])["embedded"], 0);
    world.fill(20);
    assert_eq!(
        world
            .found("padding")
            .iter()
            .filter(|name| name.starts_with("filler"))
            .count(),
        20
    );
    assert_eq!(world.row(&["semantic", "status"])["pending"], 16);
    assert_eq!(world.row(&["index"])["embedded"], 16);
}

#[test]
#[ignore = "needs the model"]
fn the_daemon_embeds_new_notes_unasked() {
    let world = enabled();
    let _daemon = world.daemon();
    world.put("app", "pets", "Dogs and cats are welcome in the office.");
    eventually("the note is embedded", || {
        world.row(&["semantic", "status"])["pending"] == 0
    });
    assert_eq!(world.found(IN_OTHER_WORDS)[0], "pets");
}

#[test]
#[ignore = "needs the model"]
fn a_damaged_model_is_reported_and_enable_mends_it() {
    let world = enabled();
    let weights = world.cache().join("model/model_quantized.onnx");
    let mut bytes = fs::read(&weights).unwrap();
    bytes[1_000_000] ^= 1;
    write(&weights, bytes);
    assert_has(&world.run(&["search", "kafka"]).ok().err, "damaged");
    world
        .run(&["semantic", "enable", "--model-dir", &model()])
        .ok();
    assert_eq!(world.run(&["search", "kafka"]).ok().err, "");
}
