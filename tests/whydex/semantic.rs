//! The models. The ignored tests need the real ones: `.ci/run` fetches them and sets
//! `WHYDEX_TEST_MODEL` to the folder in which `semantic enable` installed them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::world::*;

const IN_OTHER_WORDS: &str = "puppy or kitten";
const PETS: &str = "Dogs and cats are welcome in the office.";

const RELEASED_FILES: [&str; 2] = ["model_quantized.onnx", "tokenizer.json"];

fn models() -> PathBuf {
    let folder = std::env::var_os("WHYDEX_TEST_MODEL");
    folder.expect("WHYDEX_TEST_MODEL names the models").into()
}

/// Copies the files that version 0.1 downloaded, and no others, into `folder`.
fn copy_released_files(folder: &Path) {
    for name in RELEASED_FILES {
        write(&folder.join(name), fs::read(models().join(name)).unwrap());
    }
}

/// A hub on the loopback interface, which answers each path with a status and bytes.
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
            let (status, body) = respond(head[0].split(' ').nth(1).unwrap());
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    world.with_env("HF_ENDPOINT", &endpoint)
}

/// Serves the real files, and only to a client that names a commit.
fn real_file(path: &str) -> (u16, Vec<u8>) {
    let parts: Vec<&str> = path.split('/').collect();
    let (repository, revision, name) = (parts[2], parts[4], parts[parts.len() - 1]);
    if revision.len() != 40 {
        return (404, Vec::new());
    }
    let file = fs::read(models().join(repository).join(name));
    (200, file.or(fs::read(models().join(name))).unwrap())
}

/// With the English model, which is the quickest to install.
fn enable(world: &World) {
    let folder = world.home.join("downloads");
    copy_released_files(&folder);
    world
        .run(&["semantic", "enable", "--model-dir", arg(&folder)])
        .ok();
}

fn three_notes() -> World {
    let world = World::new();
    for name in ["deploys", "money", "pets"] {
        world.put("app", name, released(&format!("notes/{name}.md")));
    }
    world
}

fn released(name: &str) -> Vec<u8> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/semantic-v1");
    fs::read(fixtures.join(name)).unwrap()
}

/// Three notes, with the switch that version 0.1 wrote.
fn as_released() -> World {
    let world = three_notes();
    write(
        &world.data().join("semantic.json"),
        released("semantic.json"),
    );
    world
}

fn status(world: &World) -> Value {
    world.row(&["semantic", "status"])
}

#[test]
fn a_download_never_bypasses_a_proxy() {
    const SOCKS_5: u8 = 5;
    for (variables, opening) in [
        (&[("ALL_PROXY", "socks5")][..], Some(SOCKS_5)),
        (
            &[("ALL_PROXY", "socks5h"), ("HTTPS_PROXY", "http")],
            Some(SOCKS_5),
        ),
        (
            &[("ALL_PROXY", "socks5"), ("http_proxy", "http")],
            Some(b'C'),
        ),
        (&[("ALL_PROXY", "gopher")], None),
    ] {
        let mut world = with_hub(World::new(), |_| (418, Vec::new()));
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = proxy.local_addr().unwrap();
        for (name, scheme) in variables {
            world = world.with_env(name, &format!("{scheme}://{address}"));
        }
        let (sender, first_bytes) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for stream in proxy.incoming().flatten() {
                let _ = sender.send(BufReader::new(&stream).fill_buf().unwrap()[0]);
            }
        });
        let ran = world.run(&["semantic", "enable"]);
        assert_eq!(ran.code, 2);
        assert_lacks(&ran.err, " 418");
        assert_eq!(first_bytes.try_recv().ok(), opening, "{}", ran.err);
    }
}

#[test]
fn a_failed_or_wrong_download_gives_one_message_and_leaves_it_off() {
    for (code, cause) in [(404, "404"), (200, "SHA-256")] {
        let world = with_hub(three_notes(), move |_| (code, b"not a model".to_vec()));
        for model in ["english", "multilingual"] {
            let ran = world.run(&["semantic", "enable", "--model", model]);
            ran.fails_with(cause);
            assert_eq!(ran.err.lines().count(), 1);
        }
        assert_eq!(status(&world)["enabled"], false);
        assert_eq!(status(&world)["model_name"], "english");
        assert_eq!(world.run(&["search", "friday"]).ok().err, "");
    }
}

#[test]
fn a_wrong_folder_or_model_name_is_named() {
    let world = three_notes();
    let folder = world.home.join("downloads");
    let enable = ["semantic", "enable", "--model-dir", arg(&folder)];
    world
        .run(&enable)
        .fails_with(&with_separators("downloads/tokenizer.json"));
    write(&folder.join("tokenizer.json"), "{}");
    world.run(&enable).fails_with("SHA-256");
    let ran = world.run(&["semantic", "enable", "--model", "klingon"]);
    assert_has(&ran.err, "english, multilingual");

    write(
        &world.data().join("semantic.json"),
        r#"{"version":1,"enabled":true,"model":"klingon"}"#,
    );
    assert_has(
        &world.run(&["search", "friday"]).ok().err,
        "unknown model klingon",
    );
}

#[test]
fn a_missing_model_gives_one_warning_and_words_go_on() {
    let world = as_released();
    let ran = world.run(&["search", "friday"]).ok();
    assert_eq!(ran.err.lines().count(), 1);
    assert_has(&ran.err, "whydex semantic enable");
    assert_eq!(world.run(&["search", "--no-semantic", "friday"]).err, "");
    world.run(&["semantic", "disable"]).ok();
    assert_eq!(world.run(&["search", "friday"]).err, "");
}

#[test]
fn the_released_switch_opens_and_is_left_as_it_is() {
    let world = as_released();
    for _ in 0..2 {
        let status = status(&world);
        assert_eq!(status["enabled"], true);
        assert_eq!(status["model"], "Xenova/all-MiniLM-L6-v2");
        assert_eq!(status["reader"], Value::Null);
        assert_eq!([&status["embedded"], &status["pending"]], [0, 3]);
    }
    let switch = fs::read(world.data().join("semantic.json")).unwrap();
    assert_eq!(switch, released("semantic.json"));
}

#[test]
fn the_choice_of_model_is_kept_while_it_is_off() {
    let world = as_released();
    write(
        &world.data().join("semantic.json"),
        released("../semantic-v1-multilingual.json"),
    );
    assert_eq!(status(&world)["pending"], 3);
    let off = world.row(&["semantic", "disable"]);
    assert_eq!(off["enabled"], false);
    assert_eq!(off["model_name"], "multilingual");
    assert!(off["languages"].as_array().unwrap().contains(&json!("ja")));
}

#[test]
fn the_multilingual_model_is_suggested_when_the_notes_call_for_it() {
    let world = three_notes();
    assert_eq!(status(&world)["suggested_model"], Value::Null);
    assert_lacks(&world.run(&["semantic", "status"]).out, "multilingual");

    world.put("app", "logs", "Die Logs werden nach einer Woche gelöscht.");
    assert_eq!(status(&world)["suggested_model"], "multilingual");
    let said = world.run(&["semantic", "status"]).out;
    assert_has(&said, "25% of the notes");
    assert_has(&said, "whydex semantic enable --model multilingual");
    assert_eq!(world.run(&["search", "logs"]).ok().err, "");
}

#[test]
#[ignore = "needs the models"]
fn downloads_and_then_finds_a_note_in_other_words() {
    let world = with_hub(World::sample(), real_file);
    world.put("app", "pets", PETS);
    assert!(world.found(IN_OTHER_WORDS).is_empty());

    let ran = world.run(&["semantic", "enable", "--json"]).ok();
    assert_has(&ran.err, "Xenova/all-MiniLM-L6-v2 (24 MB)");
    assert_eq!(ran.rows()[0]["pending"], 0);
    assert_eq!(ran.rows()[0]["problem"], Value::Null);

    assert_eq!(world.found(IN_OTHER_WORDS)[0], "pets");
    let by_words = world.rows(&["search", "--no-semantic", IN_OTHER_WORDS]);
    assert!(by_words.is_empty());
    for (query, first) in [
        ("useAuthToken", "auth-token-hook"),
        ("郵便番号", "address-format-ja"),
        ("src/lib/money.ts", "money-as-integers"),
    ] {
        assert_eq!(world.found(query)[0], first);
    }
    assert!(world.found("xylophone").is_empty());
    world.run(&["semantic", "disable"]).ok();
    assert!(world.found(IN_OTHER_WORDS).is_empty());
    assert_lacks(&world.run(&["semantic", "enable"]).ok().err, "Downloading");
}

#[test]
#[ignore = "needs the models"]
fn the_multilingual_model_finds_notes_across_languages() {
    let world = three_notes();
    world.put("app", "token-hook", "Read the token with `useAuthToken`.");
    world.put("app", "pets", "Собак и кошек можно приводить в офис.");
    world.put("app", "lunch", "毎週水曜日はチーム全員で昼ごはんを食べる。");
    let models = models();
    let enabled = world.row(&[
        "semantic",
        "enable",
        "--model=multilingual",
        "--model-dir",
        arg(&models),
    ]);
    assert_eq!(enabled["model_name"], "multilingual");
    assert_eq!(enabled["suggested_model"], Value::Null);
    for (query, first) in [
        ("may I bring dogs and cats along", "pets"),
        ("¿puedo llevar mi perro a la oficina?", "pets"),
        ("gemeinsames Mittagessen am Mittwoch", "lunch"),
        ("为什么周五不发布", "deploys"),
        ("useAuthToken", "token-hook"),
    ] {
        assert_eq!(world.found(query)[0], first, "{query}");
    }
}

#[test]
#[ignore = "needs the models"]
fn whoever_enabled_it_under_the_release_keeps_it_offline() {
    let world = with_hub(as_released(), |_| (503, Vec::new()));
    copy_released_files(&world.cache().join("model"));

    let first = world.run(&["search", "--json", IN_OTHER_WORDS]).ok();
    assert_eq!(stem(&first.rows()[0]), "pets");
    assert_eq!(first.err, "");

    assert_eq!(world.run(&["semantic", "enable"]).ok().err, "");
    assert_eq!(world.found(IN_OTHER_WORDS)[0], "pets");
}

#[test]
#[ignore = "needs the models"]
fn a_rebuild_or_a_move_costs_no_embedding_and_a_backlog_hides_no_note() {
    let world = three_notes();
    enable(&world);
    let folder = world.memory("app");
    fs::rename(folder.join("pets.md"), folder.join("moved.md")).unwrap();
    assert_eq!(world.row(&["index", "--rebuild"])["embedded"], 0);

    world.fill(20);
    let found = world.found("padding");
    let fillers = found.iter().filter(|name| name.starts_with("filler"));
    assert_eq!(fillers.count(), 20);
    assert_eq!(status(&world)["pending"], 16);
    assert_eq!(world.row(&["index"])["embedded"], 16);
}

#[test]
#[ignore = "needs the models"]
fn the_daemon_embeds_new_notes_unasked() {
    let world = three_notes();
    enable(&world);
    let _daemon = world.daemon();
    world.put(
        "app",
        "lunch",
        "The whole team eats together on Wednesdays.",
    );
    eventually("the note is embedded", || {
        world.row(&["status"])["semantic"]["pending"] == 0
    });
    assert_eq!(world.found("shared midday meal")[0], "lunch");
}

#[test]
fn the_hook_answers_by_words_while_the_model_cannot_be_had_in_time() {
    let world = World::sample();
    write(
        &world.data().join("semantic.json"),
        released("semantic.json"),
    );
    // Loading waits for this lock, as it does while another process installs the model.
    let lock = fs::File::open(write(&world.cache().join("model/lock"), "")).unwrap();
    lock.lock().unwrap();
    let event = json!({ "prompt": "should we move the background jobs to kafka?" });
    let ran = finish(
        world
            .command(&["hook"])
            .env("WHYDEX_FAULT", "deadline:60000"),
        event.to_string().as_bytes(),
    );
    assert_has(&ran.ok().out, "queue-choice.md");
}

#[test]
#[ignore = "needs the models"]
fn damage_is_mended_offline_or_reported_and_enable_mends_the_rest() {
    let world = three_notes();
    let models = models();
    let enable = ["semantic", "enable", "--model-dir", arg(&models)];
    world.run(&enable).ok();
    let damage = |name: &str| {
        let path = world.cache().join("model").join(name);
        let whole = fs::read(&path).unwrap();
        let mut bytes = whole.clone();
        bytes[50_000] ^= 1;
        write(&path, bytes);
        move || fs::read(&path).unwrap() == whole
    };

    let is_whole = damage("pieces.fst");
    assert_eq!(status(&world)["problem"], Value::Null);
    assert!(is_whole());

    let is_model_whole = damage("model_quantized.onnx");
    assert_has(&world.run(&["search", "friday"]).ok().err, "damaged");

    world.run(&enable).ok();
    assert!(is_model_whole());
    assert_eq!(world.run(&["search", "friday"]).ok().err, "");
}
