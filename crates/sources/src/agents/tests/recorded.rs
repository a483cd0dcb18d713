//! The formats of pi, Qwen Code, Gemini CLI, Copilot CLI and Copilot Chat.

use super::*;

const RECORDED: [&dyn Agent; 5] = [&Pi, &QwenCode, &GeminiCli, &CopilotCli, &CopilotChat];

/// The one of its recorded transcripts that has all three turns.
fn recording(agent: &dyn Agent) -> Vec<u8> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/agents");
    let files = walkdir::WalkDir::new(fixtures.join(agent.name())).into_iter();
    let mut texts = files
        .flatten()
        .flat_map(|it| std::fs::read_to_string(it.path()));
    texts.find(|text| text.contains("gangway")).unwrap().into()
}

/// The parts of each turn, as `kind: text`.
fn parts(agent: &'static dyn Agent, bytes: &[u8]) -> Vec<Vec<String>> {
    let shown = |part: &TurnPart| format!("{}: {}", part.kind.title(), part.text);
    let turns = read_in_pieces(agent, bytes, &[]).into_iter();
    (turns.map(|seen| seen.turn.parts.iter().map(shown).collect())).collect()
}

#[test]
fn every_recording_has_the_same_conversation() {
    for agent in RECORDED {
        let mut turns = parts(agent, &recording(agent));
        let report = turns[1]
            .extract_if(.., |it| it == "Report: I wrote queue.py.")
            .count();
        assert_eq!(
            report == 0,
            matches!(agent.name(), "pi" | "copilot-chat"),
            "{agent:?}"
        );
        let expected = [
            [
                "Prompt: should the ferry timetables be kept in redis or sqlite",
                "Answer: We keep the ferry timetables in SQLite rather than Redis, because the harbour kiosks are often offline.",
            ],
            [
                "Prompt: which queue should carry the receipts",
                "Answer: Receipts go through Postgres, because nobody can run a broker.",
            ],
            [
                "Prompt: what colour is the gangway",
                "Answer: The gangway is painted yellow.",
            ],
        ];
        assert_eq!(turns, expected, "{agent:?}");
    }
}

#[test]
fn a_recording_reads_the_same_however_it_grew_and_no_cursor_holds_its_words() {
    for agent in RECORDED {
        let bytes = recording(agent);
        let (whole, _) = follow(agent, &bytes, &[]);
        for cuts in [
            line_ends(&bytes),
            Vec::from_iter((1..bytes.len()).step_by(211)),
        ] {
            let (pieced, cursors) = follow(agent, &bytes, &cuts);
            assert_eq!(pieced, whole, "{agent:?}");
            assert!(!cursors.concat().contains("timetables"), "{agent:?}");
        }
        let text = String::from_utf8(bytes).unwrap();
        let marked = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"));
        assert_eq!(
            parts(agent, marked.as_bytes()),
            parts(agent, text.as_bytes()),
            "{agent:?}"
        );
    }
}

#[test]
fn a_fork_names_its_parent() {
    for agent in [&Pi as &dyn Agent, &QwenCode, &CopilotCli] {
        let (reading, _) = follow(agent, &recording(agent), &[]);
        let [(id, fork)] = Vec::from_iter(reading.sessions).try_into().unwrap();
        assert!(
            fork.parent.is_some_and(|it| key::is_uuid(&it) && it != id),
            "{agent:?}"
        );
    }
}

#[test]
fn the_answer_to_a_damaged_prompt_joins_no_other_turn() {
    for agent in [&Pi as &dyn Agent, &QwenCode, &GeminiCli, &CopilotCli] {
        let text = String::from_utf8(recording(agent)).unwrap();
        let (before, rest) = text.split_once("should carry the receipts").unwrap();
        let damaged = format!("{before}\n{}", rest.split_once('\n').unwrap().1);
        let turns = parts(agent, damaged.as_bytes());
        assert_eq!(
            (turns[0].len(), &*turns[1][0]),
            (2, "Prompt: [unreadable]"),
            "{agent:?}"
        );
    }
}

#[test]
fn an_edit_that_failed_wrote_nothing() {
    for (agent, success, failure) in [
        (&Pi as &dyn Agent, r#""isError":false"#, r#""isError":true"#),
        (
            &QwenCode,
            r#""response":{"output""#,
            r#""response":{"error""#,
        ),
        (&CopilotCli, r#""success":true"#, r#""success":false"#),
        (&GeminiCli, r#""status":"success""#, r#""status":"error""#),
    ] {
        let text = String::from_utf8(recording(agent)).unwrap();
        let files = |text: &str| {
            read_in_pieces(agent, text.as_bytes(), &[])[0]
                .turn
                .work
                .files
                .len()
        };
        assert_eq!(
            [files(&text), files(&text.replace(success, failure))],
            [1, 0],
            "{agent:?}"
        );
    }
}

#[test]
fn only_what_the_person_typed_is_a_prompt_or_an_aside() {
    let pi = |role: &str, text: &str, stop: &str| json!({ "type": "message", "message": { "role": role, "content": text, "stopReason": stop } });
    let skill = "<skill name=\"ship\" location=\"/s\">\nSteps\n</skill>\n\nnow";
    let pi = vec![
        pi("user", skill, ""),
        pi("assistant", "", "toolUse"),
        pi("user", "wait", ""),
    ];

    let qwen = |subtype: &str, parts: Value| json!({ "type": "user", "subtype": subtype, "message": { "parts": parts } });
    let attached = [
        "/skill:ship now",
        "\n--- Content from referenced files ---",
        "a file",
    ];
    let qwen = vec![
        qwen("", json!(attached.map(|text| json!({ "text": text })))),
        qwen("notification", json!([{ "text": "A task has ended." }])),
        qwen(
            "mid_turn_user_message",
            json!([{ "text": "wait" }, { "text": "<qwen:context>" }]),
        ),
    ];

    let copilot = |text: &str, source: &str, delivery: &str| json!({ "type": "user.message", "data": { "content": text, "source": source, "delivery": delivery } });
    let copilot = vec![
        copilot("/skill:ship now", "", "idle"),
        copilot("Steps", "skill-ship", "steering"),
        copilot("wait", "user", "steering"),
        copilot("Check the build", "schedule-1", "idle"),
        json!({ "type": "assistant.message", "data": { "content": "It is green." } }),
    ];

    for (agent, records) in [
        (&Pi as &dyn Agent, pi),
        (&QwenCode, qwen),
        (&CopilotCli, copilot),
    ] {
        let expected = [["Prompt: /skill:ship now", "Aside: wait"]];
        assert_eq!(parts(agent, &bytes_of(&records)), expected, "{agent:?}");
    }
}

#[test]
fn a_file_that_a_prompt_attaches_is_not_kept_but_counts_as_read() {
    let content = "<file name=\"/payroll/rates\">\nSeven an hour\n</file>\nsum these";
    let event = json!({ "type": "message", "message": { "role": "user", "content": content } });
    let [seen] = read_in_pieces(&Pi, &bytes_of(&[event]), &[])
        .try_into()
        .unwrap();
    assert_eq!(seen.turn.prompt(), "@/payroll/rates\nsum these");
    assert!(seen.folders.given.contains("/payroll/rates"));
}

#[test]
fn a_choice_keeps_what_was_turned_down() {
    let asked = json!({ "questions": [{ "question": "Which?", "options": [{ "label": "A" }, { "label": "B" }] }] });
    let answered = json!({ "response": { "output": r#"{"answers":{"0":"A"}}"# } });
    let gemini = vec![
        json!({ "id": "1", "type": "user", "content": "Go" }),
        json!({ "id": "2", "type": "gemini", "content": "", "toolCalls": [
            { "name": "ask_user", "args": asked, "result": [{ "functionResponse": answered }] }] }),
    ];
    let qwen = vec![
        json!({ "type": "user", "message": { "parts": [{ "text": "Go" }] } }),
        json!({ "type": "assistant", "message": { "parts": [
            { "functionCall": { "name": "ask_user_question", "args": asked } }] } }),
        json!({ "type": "tool_result", "message": { "parts": [{ "functionResponse": {} }] },
                "toolCallResult": { "resultDisplay": { "answers": [{ "question": "Which?", "answer": "A" }] } } }),
    ];
    let copilot = vec![
        json!({ "type": "user.message", "data": { "content": "Go" } }),
        json!({ "type": "tool.execution_start", "data": { "toolCallId": "1", "toolName": "ask_user",
                "arguments": { "question": "Which?", "choices": ["A", "B"] } } }),
        json!({ "type": "tool.execution_complete",
                "data": { "toolCallId": "1", "result": { "content": "User selected: A" } } }),
    ];
    for (agent, records) in [
        (&GeminiCli as &dyn Agent, gemini),
        (&QwenCode, qwen),
        (&CopilotCli, copilot),
    ] {
        let expected = [[
            "Prompt: Go",
            "Choice: Which?\n\n- Chosen: A.\n- Turned down: B.",
        ]];
        assert_eq!(parts(agent, &bytes_of(&records)), expected, "{agent:?}");
    }
}
