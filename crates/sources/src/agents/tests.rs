mod recorded;
mod sessions;

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const TIME: &str = "2026-05-04T10:00:00.000Z";

fn user(uuid: &str, content: impl Into<Value>) -> Value {
    json!({ "parentUuid": null, "type": "user", "uuid": uuid, "sessionId": "s", "cwd": "/w",
            "timestamp": TIME, "message": { "role": "user", "content": content.into() } })
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

fn assistant(block: Value) -> Value {
    json!({ "parentUuid": null, "type": "assistant", "message": { "content": [block] } })
}

fn says(text: &str) -> Value {
    assistant(json!({ "type": "text", "text": text }))
}

fn calls(name: &str, input: Value) -> Value {
    assistant(json!({ "type": "tool_use", "id": name, "name": name, "input": input }))
}

fn result(name: &str, output: &str) -> Value {
    user(
        "r",
        json!([{ "type": "tool_result", "tool_use_id": name, "content": output }]),
    )
}

fn event(payload: Value) -> Value {
    json!({ "timestamp": TIME, "type": "event_msg", "payload": payload })
}

fn bytes_of(records: &[Value]) -> Vec<u8> {
    let lines = records.iter().map(|record| format!("{record}\n"));
    lines.collect::<String>().into_bytes()
}

/// All that the news of a transcript add up to.
#[derive(Debug, Default, PartialEq)]
struct Reading {
    turns: Vec<SeenTurn>,
    sessions: BTreeMap<String, Session>,
    rewound: BTreeSet<String>,
}

/// Reads as the archive does: the file grows up to each cut in turn, and only the cursor is kept.
/// Returns what was read, and every cursor.
fn follow(agent: &'static dyn Agent, bytes: &[u8], cuts: &[usize]) -> (Reading, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut turns, mut cursors) = (Vec::<SeenTurn>::new(), Vec::<String>::new());
    let (mut sessions, mut rewound) = (BTreeMap::<String, Session>::new(), BTreeSet::new());
    for &end in cuts.iter().chain([&bytes.len()]) {
        std::fs::write(&file, &bytes[..end]).unwrap();
        let transcript = TranscriptFile {
            path: file.path().to_str().unwrap().into(),
            folder: TranscriptFolder {
                path: PathBuf::new(),
                agent,
                root: None,
                account: None,
            },
            slug: String::new(),
            stamp: 0,
            size: end as u64,
            modified: Timestamp::UNIX_EPOCH,
        };
        agent.read(
            &transcript,
            cursors.last().cloned().as_deref(),
            &mut |news| {
                for seen in news.turns {
                    let is_same =
                        |it: &&mut SeenTurn| it.line == seen.line && it.turn.key == seen.turn.key;
                    match turns.iter_mut().find(is_same) {
                        Some(known) => *known = seen,
                        None => turns.push(seen),
                    }
                }
                for new in news.sessions {
                    let known = sessions.entry(new.id).or_default();
                    known.title = new.title.or(known.title.take());
                    known.branch = new.branch.or(known.branch.take());
                    known.parent = new.parent.or(known.parent.take());
                }
                rewound.extend(news.rewound);
                cursors.extend(news.cursor);
                ControlFlow::Continue(())
            },
        );
    }
    (
        Reading {
            turns,
            sessions,
            rewound,
        },
        cursors,
    )
}

fn read_in_pieces(agent: &'static dyn Agent, bytes: &[u8], cuts: &[usize]) -> Vec<SeenTurn> {
    follow(agent, bytes, cuts).0.turns
}

fn line_ends(bytes: &[u8]) -> Vec<usize> {
    memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).collect()
}

/// Each turn as its key and its parts.
fn outline(agent: &'static dyn Agent, bytes: &[u8]) -> Vec<String> {
    let outline = |seen: SeenTurn| {
        let parts = seen.turn.parts.iter();
        let parts = parts.map(|part| format!(" {}: {}", part.kind.title(), part.text));
        seen.turn.key.clone() + &parts.collect::<String>()
    };
    read_in_pieces(agent, bytes, &[])
        .into_iter()
        .map(outline)
        .collect()
}

#[track_caller]
fn check(records: &[Value], expected: &[&str]) {
    assert_eq!(outline(&ClaudeCode, &bytes_of(records)), expected);
}

#[test]
fn the_answer_is_what_follows_the_last_tool() {
    let thinking = assistant(json!({ "type": "thinking", "thinking": "hmm" }));
    let failure = with(says("overloaded"), "isApiErrorMessage", json!(true));
    check(
        &[
            user("a", "go"),
            says("looking"),
            calls("Read", json!({})),
            result("Read", "output"),
            thinking,
            says("one"),
            failure,
            says("two"),
            user("b", "next"),
        ],
        &[
            "a Prompt: go Narration: looking Answer: one\n\ntwo",
            "b Prompt: next",
        ],
    );
}

#[test]
fn only_a_person_begins_a_turn() {
    let others = [
        with(user("x", "task"), "isSidechain", json!(true)),
        with(user("x", "recap"), "isCompactSummary", json!(true)),
        with(user("x", "skill"), "isMeta", json!(true)),
        with(user("x", "wake up"), "origin", json!({ "kind": "task" })),
        with(user("x", "nested"), "type", json!("progress")),
        with(user("x", "hook text"), "type", json!("api-request-blob")),
        user("x", "<task-notification>done</task-notification>"),
        user("x", "Stop hook feedback: go on"),
        user("x", "[Request interrupted by user]"),
        user(
            "x",
            "[Your previous response had no visible output. Go on.]",
        ),
        user("x", "<bash-input>ls</bash-input>"),
        user("x", "<command-name>/clear</command-name>"),
        user("x", "<system-reminder>be brief</system-reminder>"),
    ];
    for other in others {
        check(
            &[user("a", "go"), says("done"), other],
            &["a Prompt: go Answer: done"],
        );
    }
}

#[test]
fn a_prompt_is_the_persons_own_words() {
    let blocks = json!([{ "type": "text", "text": "<ide_opened_file>a.rs</ide_opened_file>" },
                        { "type": "hologram", "text": 3 }, { "type": "text", "text": "fix it" }]);
    let prompts = [
        (blocks, "fix it"),
        (
            json!("<system-reminder>x</system-reminder> fix it"),
            "fix it",
        ),
        (
            json!("see <pasted_content id=1>log</pasted_content>"),
            "see log",
        ),
        (json!([{ "type": "image" }]), "[image]"),
        (
            json!("<command-name>/review</command-name><command-args>12</command-args>"),
            "/review 12",
        ),
    ];
    for (content, prompt) in prompts {
        check(
            &[user("a", content), says("ok")],
            &[&format!("a Prompt: {prompt} Answer: ok")],
        );
    }
}

#[test]
fn a_turn_that_is_woken_keeps_each_closing() {
    check(
        &[
            user("a", "go"),
            says("started"),
            user("x", "<task-notification>"),
            calls("Read", json!({})),
            says("finished"),
        ],
        &["a Prompt: go Answer: started Answer: finished"],
    );
}

#[test]
fn plans_choices_and_asides_are_kept() {
    let question = json!({ "question": "Which?", "options": [
        { "label": "Redis", "description": "Fast." }, { "label": "Files", "description": "Plain." }] });
    let answered = json!({ "questions": [question], "answers": { "Which?": "Files" } });
    let queue = |operation, text| json!({ "type": "queue-operation", "operation": operation, "content": text });
    let refusal = json!([{ "type": "tool_result", "is_error": true,
        "content": "The user doesn't want to proceed. the user said:\nnot that file" }]);
    check(
        &[
            user("a", "go"),
            calls("AskUserQuestion", json!({})),
            with(
                result("AskUserQuestion", "prose"),
                "toolUseResult",
                answered,
            ),
            calls("ExitPlanMode", json!({ "plan": "Write files." })),
            queue("enqueue", "and tests"),
            queue("remove", "and tests"),
            queue("enqueue", "withdrawn"),
            queue("popAll", ""),
            user("r", refusal),
        ],
        &[
            "a Prompt: go Choice: Which?\n\n- Chosen: Files. Plain.\n- Turned down: Redis. Fast. \
           Plan: Write files. Aside: and tests Aside: not that file",
        ],
    );
}

#[test]
fn a_tools_output_is_passed_over_only_where_nothing_else_is_in_its_line() {
    let plain = r#"{"type":"user","message":{"role":"user","content":[{"type":"tool_result","content":"a \"type\":\"text\"}{\""}]},"toolUseResult":{"type":"text"}}"#;
    assert!(claude_code::is_only_tool_output(plain.as_bytes()));
    let aside = plain.replace("}]", r#"},{"type":"text","text":"wait"}]"#);
    let refusal = "The user doesn't want to proceed the user said: wait";
    let refused = plain.replace(r#""a "#, &format!(r#""{refusal}","is_error":true,"b":""#));
    let queued = json!({ "type": "attachment", "attachment":
        { "type": "queued_command", "commandMode": "prompt", "prompt": "wait" } });
    for line in [aside, refused, format!("{plain}{queued}")] {
        let bytes = format!("{}\n{line}\n", user("a", "go")).into_bytes();
        assert_eq!(outline(&ClaudeCode, &bytes), ["a Prompt: go Aside: wait"]);
    }
    let next = r#"{"parentUuid":null,"type":"user","uuid":"b","message":{"content":"next"}}"#;
    let torn = format!("{}\n{}{next}\n", user("a", "go"), &plain[..90]);
    assert_eq!(
        outline(&ClaudeCode, torn.as_bytes()),
        ["a Prompt: go", "b Prompt: next"]
    );
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let line = |uuid| {
        format!(
            r#"{{"parentUuid":null,"type":"user","uuid":"{uuid}","message":{{"content":"go"}}}}"#
        )
    };
    let (a, b, c, d) = (line("a"), line("b"), line("c"), line("d"));
    let text = format!(
        "\u{feff}{a}\r\n\r\n// comment\n{b}{c}\n{}{d}\n{}",
        &a[..30],
        &a[..50]
    );
    let keys = ["a", "b", "c", "d"].map(|key| format!("{key} Prompt: go"));
    assert_eq!(outline(&ClaudeCode, text.as_bytes()), keys);
    assert_eq!(outline(&ClaudeCode, a.as_bytes()), keys[..1]);
}

#[test]
fn a_huge_prompt_keeps_both_ends_and_a_huge_line_its_turn() {
    let prompt = format!("first {} last", "wörd \"\n".repeat(600_000));
    let image = json!([{ "type": "image", "source": "A".repeat(9 << 20) }, { "type": "text", "text": "look" }]);
    let turns = read_in_pieces(
        &ClaudeCode,
        &bytes_of(&[user("a", prompt), user("b", image)]),
        &[],
    );
    let kept = turns[0].turn.prompt();
    assert!(kept.len() <= 32 << 10 && kept.starts_with("first") && kept.ends_with("last"));
    assert_eq!(turns[1].turn.prompt(), "look");
}

#[test]
fn a_line_may_span_any_number_of_buffers() {
    for capacity in 1..12 {
        let mut lines =
            lines::Lines::new(BufReader::with_capacity(capacity, &b"first\n\nlast"[..]));
        for expected in [
            (&b"first"[..], 6, true),
            (b"", 1, true),
            (b"last", 4, false),
        ] {
            let line = lines.next_line().unwrap().unwrap();
            assert_eq!((line.bytes, line.length, line.has_line_end), expected);
        }
        assert!(lines.next_line().unwrap().is_none());
    }
}

#[test]
fn a_value_that_is_masked_once_is_masked_throughout_its_turn() {
    let cases = [
        (
            "the password is Marz1pan77",
            "`Marz1pan77` works",
            "a Prompt: the password is xxxxxxxxxx Answer: `xxxxxxxxxx` works",
        ),
        (
            "try Tiger222x",
            "the password is Tiger222x",
            "a Prompt: try xxxxxxxxx Answer: the password is xxxxxxxxx",
        ),
        (
            "the password is swordfish",
            "a swordfish swims",
            "a Prompt: the password is xxxxxxxxx Answer: a swordfish swims",
        ),
    ];
    for (prompt, answer, expected) in cases {
        check(&[user("a", prompt), says(answer)], &[expected]);
    }
}

#[test]
fn a_cursor_holds_nothing_that_was_said_and_loses_no_secret() {
    let queued = json!({ "type": "queue-operation", "operation": "enqueue", "content": "walrus" });
    let bytes = bytes_of(&[
        user("a", "walrus"),
        says("What is the password?"),
        user("b", "Marz1pan77"),
        says("Marz1pan77 works"),
        queued,
        user("c", "<command-name>/walrus</command-name>"),
        says("walrus"),
    ]);
    let (Reading { turns, .. }, cursors) = follow(&ClaudeCode, &bytes, &line_ends(&bytes));
    assert_eq!(turns[1].turn.text_of(PartKind::Answer), "xxxxxxxxxx works");
    for word in ["walrus", "password", "Marz", "works"] {
        assert!(!cursors.concat().contains(word), "{word}");
    }
}

#[test]
fn a_message_that_stays_in_the_queue_does_not_hold_the_cursor_back() {
    let queued = json!({ "type": "queue-operation", "operation": "enqueue", "content": "lost" });
    let prompts = (0..8).map(|nth| user(&nth.to_string(), "go"));
    let bytes = bytes_of(&Vec::from_iter([queued].into_iter().chain(prompts)));
    let cursor: Value = serde_json::from_str(&follow(&ClaudeCode, &bytes, &[]).1[0]).unwrap();
    assert_eq!(cursor["restart"]["offset"], line_ends(&bytes)[7]);
}

fn codex_records() -> Vec<Value> {
    let item = |kind, text_kind, text| {
        event(
            json!({ "type": "item_completed", "item": { "type": kind, "phase": "final_answer",
            "content": [{ "type": text_kind, "text": text }] } }),
        )
    };
    vec![
        json!({ "type": "session_meta", "payload": { "id": "s", "cwd": "/w", "source": "cli" } }),
        event(json!({ "type": "task_started", "turn_id": "a" })),
        event(json!({ "type": "user_message", "message": "# Tabs\n## My request for Codex:\ngo" })),
        event(json!({ "type": "agent_message", "phase": "commentary", "message": "looking" })),
        event(json!({ "type": "user_message", "message": "and tests" })),
        event(json!({ "type": "task_complete", "last_agent_message": "done" })),
        event(json!({ "type": "task_started", "turn_id": "b" })),
        item("UserMessage", "text", "next"),
        event(json!({ "type": "item_completed", "item": { "type": "Plan", "text": "Steps." } })),
        item("AgentMessage", "Text", "ok"),
        event(json!({ "type": "task_complete", "last_agent_message": "ok" })),
    ]
}

#[test]
fn both_of_codexs_formats_are_read_and_its_subagents_are_not() {
    let mut records = codex_records();
    assert_eq!(
        outline(&Codex, &bytes_of(&records)),
        [
            "a@4fa8510ae7d1 Prompt: go Narration: looking Aside: and tests Answer: done",
            "b@4fa8510ae7d1 Prompt: next Plan: Steps. Answer: ok"
        ]
    );
    records[0]["payload"]["source"] = json!({ "subagent": "review" });
    assert!(outline(&Codex, &bytes_of(&records)).is_empty());
}

fn any_transcript() -> impl Strategy<Value = (&'static dyn Agent, Vec<u8>)> {
    let claude = vec![
        user("a", "é go"),
        user("b", "<command-name>/x</command-name>"),
        user("", "no id"),
        user("x", "<task-notification>"),
        says("done ✓"),
        says("more"),
        says("What is the password?"),
        user("c", "Marz1pan77"),
        says("Marz1pan77 works"),
        json!({ "type": "queue-operation", "operation": "dequeue" }),
        calls("Read", json!({})),
        result("Read", "output"),
        calls("ExitPlanMode", json!({ "plan": "p" })),
        json!({ "type": "queue-operation", "operation": "enqueue", "content": "aside" }),
        json!({ "type": "queue-operation", "operation": "remove" }),
    ];
    let claude = [claude, sessions::claude_records()].concat();
    let codex = [codex_records(), sessions::codex_records()].concat();
    let of = |agent: &'static dyn Agent, records: Vec<Value>| {
        let records = prop::collection::vec(prop::sample::select(records), 0..25);
        records.prop_map(move |records| (agent, bytes_of(&records)))
    };
    prop_oneof![
        of(&ClaudeCode, claude),
        of(&Codex, codex),
        sessions::any_tree()
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_transcript_read_as_it_grows_gives_the_same_turns(
        (agent, bytes) in any_transcript(),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..8),
    ) {
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(bytes.len() + 1)).collect();
        cuts.sort_unstable();
        prop_assert_eq!(follow(agent, &bytes, &cuts).0, follow(agent, &bytes, &[]).0);
    }

    #[test]
    fn a_transcript_with_cut_lines_reads_the_same_as_it_grows(
        (agent, mut bytes) in any_transcript(),
        damage in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 1..4),
    ) {
        for (at, keeps_line_end) in damage {
            let at = at.index(bytes.len() + 1);
            if let Some(length) = memchr::memchr(b'\n', &bytes[at..]).filter(|&it| it > 0) {
                bytes.drain(at..at + length + usize::from(!keeps_line_end));
            }
        }
        prop_assert_eq!(follow(agent, &bytes, &line_ends(&bytes)).0, follow(agent, &bytes, &[]).0);
    }

    #[test]
    fn any_damage_leaves_turns_that_have_a_key_and_a_prompt(
        (agent, mut bytes) in any_transcript(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..12),
    ) {
        for (at, byte) in damage {
            bytes.insert(at.index(bytes.len() + 1), byte);
        }
        for SeenTurn { turn, .. } in read_in_pieces(agent, &bytes, &[bytes.len() / 2]) {
            prop_assert!(!turn.key.is_empty() && !turn.prompt().is_empty());
            prop_assert_eq!(&turn.parts[0].kind, &PartKind::Prompt);
        }
    }
}
