//! Narration, reports, work, titles and rewinds.

use super::*;

const LINE: &str = "let total = price * count;";

fn read(agent: &'static dyn Agent, records: &[Value]) -> Reading {
    let bytes = bytes_of(records);
    let whole = follow(agent, &bytes, &[]).0;
    assert_eq!(follow(agent, &bytes, &line_ends(&bytes)).0, whole);
    whole
}

fn after(parent: &str, uuid: &str, record: Value) -> Value {
    with(
        with(record, "parentUuid", json!(parent)),
        "uuid",
        json!(uuid),
    )
}

fn failure(name: &str) -> Value {
    user(
        "r",
        json!([{ "type": "tool_result", "tool_use_id": name, "is_error": true, "content": "no" }]),
    )
}

fn item(payload: Value) -> Value {
    json!({ "timestamp": TIME, "type": "response_item", "payload": payload })
}

fn header() -> Value {
    super::codex_records().remove(0)
}

fn task(id: &str) -> Value {
    event(json!({ "type": "task_started", "turn_id": id }))
}

fn asks(message: &str) -> Value {
    event(json!({ "type": "user_message", "message": message }))
}

fn answers(message: &str) -> Value {
    event(json!({ "type": "agent_message", "phase": "final_answer", "message": message }))
}

fn goal(objective: &str) -> Value {
    event(json!({ "type": "thread_goal_updated", "goal": { "objective": objective } }))
}

fn rolls_back(count: u32) -> Value {
    event(json!({ "type": "thread_rolled_back", "num_turns": count }))
}

fn codex_call(name: &str, arguments: impl ToString) -> Value {
    item(
        json!({ "type": "function_call", "name": name, "call_id": "c", "arguments": arguments.to_string() }),
    )
}

fn codex_output(output: &str) -> Value {
    item(json!({ "type": "function_call_output", "call_id": "c", "output": output }))
}

fn reply() -> Value {
    let tag = "send_user_message_question_reply";
    asks(&format!(
        "<{tag}>\n[{}]\n</{tag}>",
        json!({ "question": "Which?", "answer": "Files" })
    ))
}

fn patch() -> String {
    format!(
        "*** Begin Patch\n*** Update File: a.rs\n@@\n an unchanged line\n-a removed line\n+{LINE}\n*** End Patch"
    )
}

fn wrote_line(path: &str) -> BTreeMap<String, BTreeSet<u32>> {
    [(path.to_owned(), [line_hash(LINE).unwrap()].into())].into()
}

/// Each turn's parts.
fn codex_outline(records: &[Value]) -> Vec<String> {
    read(&Codex, records);
    let turns = outline(&Codex, &bytes_of(records)).into_iter();
    turns
        .map(|it| it.split_once(' ').unwrap().1.to_owned())
        .collect()
}

#[test]
fn reports_are_kept_where_they_arrive() {
    let launched = json!({ "status": "async_launched", "prompt": "look" });
    check(
        &[
            user("a", "go"),
            calls("Task", json!({})),
            result("Task", "Found one."),
            calls("Agent", json!({})),
            with(result("Agent", "launched"), "toolUseResult", launched),
            says("waiting"),
            user(
                "x",
                "<task-notification><result>Found two.</result></task-notification>",
            ),
        ],
        &["a Prompt: go Report: Found one. Answer: waiting Report: Found two."],
    );
    let statuses = r#"{"status":{"x":{"completed":"Found."}}}"#;
    let records = [
        task("a"),
        asks("go"),
        codex_call("wait_agent", "{}"),
        codex_output(statuses),
    ];
    assert_eq!(codex_outline(&records), ["Prompt: go Report: Found."]);
}

#[test]
fn a_full_turn_gives_up_narration_first() {
    let mut records = vec![user("a", "go")];
    for nth in 0..40 {
        records.push(says(&format!("{nth} {}", "word ".repeat(8000))));
        records.push(calls(
            "ExitPlanMode",
            json!({ "plan": format!("Plan {nth}") }),
        ));
    }
    records.push(says("done"));
    let turn = read_in_pieces(&ClaudeCode, &bytes_of(&records), &[])
        .remove(0)
        .turn;
    assert!(turn.bytes() <= 1 << 20);
    assert_eq!(turn.text_of(PartKind::Plan).matches("Plan").count(), 40);
    assert_eq!(turn.text_of(PartKind::Answer), "done");
}

#[test]
fn an_edit_counts_once_it_has_succeeded() {
    let edit = json!({ "file_path": "/w/a.rs", "old_string": "an unchanged line",
                       "new_string": format!("an unchanged line\n\t{LINE}\n}}") });
    let shell = |command: &str| json!({ "command": format!("{command}\n{LINE}\nEOF\nls") });
    let cases = [
        ("Edit", edit.clone()),
        (
            "MultiEdit",
            json!({ "file_path": "/w/a.rs", "edits": [edit] }),
        ),
        ("Write", json!({ "file_path": "./a.rs", "content": LINE })),
        (
            "NotebookEdit",
            json!({ "notebook_path": "/w/a.rs", "new_source": LINE }),
        ),
        ("Bash", shell("cat > a.rs <<'EOF'")),
        ("Bash", shell("cd src && cat <<-EOF >>\"../a.rs\"")),
        ("Bash", shell("cat << EOF | sudo tee -a /w/a.rs >/dev/null")),
    ];
    for (name, input) in cases {
        let work = |end: Value| {
            let records = [user("a", "go"), calls(name, input.clone()), end];
            read(&ClaudeCode, &records).turns.remove(0).turn.work
        };
        assert_eq!(
            work(result(name, "ok")).files,
            wrote_line("/w/a.rs"),
            "{input}"
        );
        assert!(work(failure(name)).is_empty() && work(says("no result")).is_empty());
    }
}

#[test]
fn a_lines_hash_tells_nothing_of_a_secret() {
    assert_eq!(
        line_hash("password = \"Marz1pan77\""),
        line_hash(" password = \"Tiger222xy\"")
    );
    assert_eq!(line_hash("    return x;     "), None);
}

#[test]
fn commits_come_from_commands_that_make_them() {
    let run = |command: &str, output: &str| {
        [
            calls("Bash", json!({ "command": command })),
            result("Bash", output),
        ]
    };
    let records = [
        &[user("a", "go")][..],
        &run(
            "git commit -m \"$(cat <<'EOF'\nA long subject\nEOF\n)\"",
            "ok\n[main (root-commit) abc1234] A",
        ),
        &run("git cherry-pick x", "[detached HEAD 1234abc] B"),
        &run("cat log", "[main fff1234] C"),
    ];
    let work = read(&ClaudeCode, &records.concat())
        .turns
        .remove(0)
        .turn
        .work;
    assert!(work.files.is_empty());
    assert_eq!(Vec::from_iter(work.commits), ["1234abc", "abc1234"]);
}

#[test]
fn a_subagents_edits_are_its_turns() {
    let id = "019d86e7-5440-7680-8845-0a2c35dea146";
    let write = calls("Write", json!({ "file_path": "/w/a.rs", "content": LINE }));
    let spawned = codex_output(&json!({ "agent_id": id }).to_string());
    let cases: [(&'static dyn Agent, _, _, _); 2] = [
        (
            &ClaudeCode,
            vec![user("a", "go")],
            "s/subagents/agent-1",
            vec![write, result("Write", "ok")],
        ),
        (
            &Codex,
            vec![
                task("a"),
                asks("go"),
                codex_call("spawn_agent", "{}"),
                spawned,
            ],
            id,
            vec![
                header(),
                codex_call("apply_patch", patch()),
                codex_output("Exit code: 0"),
            ],
        ),
    ];
    for (agent, main, name, subagents) in cases {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("p/s/subagents")).unwrap();
        for (name, records) in [("s", main), (name, subagents)] {
            let text = String::from_utf8(bytes_of(&records)).unwrap();
            // A subagent's file is read only if it was written after the turn began.
            let text = text.replace(TIME, "2001-01-01T00:00:00Z");
            std::fs::write(folder.path().join(format!("p/{name}.jsonl")), text).unwrap();
        }
        let files = agent.transcripts(Finder::unwatched(&TranscriptFolder {
            path: folder.path().into(),
            agent,
            root: None,
            account: None,
        }));
        let main = files.iter().find(|it| it.path.ends_with("s.jsonl"));
        let mut turns = Vec::new();
        agent.read(main.unwrap(), None, &mut |news| {
            turns.extend(news.turns);
            ControlFlow::Continue(())
        });
        assert_eq!(turns[0].turn.work.files, wrote_line("/w/a.rs"));
    }
}

#[test]
fn each_form_of_codexs_patches_is_read() {
    let work = |end: &[Value]| {
        let records = [&[header(), task("a"), asks("go")], end].concat();
        read(&Codex, &records).turns.remove(0).turn.work.files
    };
    for call in [
        codex_call("apply_patch", patch()),
        codex_call("apply_patch", json!({ "input": patch() })),
        codex_call("shell", json!({ "command": ["apply_patch", patch()] })),
        codex_call(
            "exec_command",
            json!({ "cmd": format!("apply_patch <<'E'\n{}\nE", patch()) }),
        ),
        codex_call(
            "exec",
            format!("await tools.apply_patch({});", json!(patch())),
        ),
    ] {
        assert_eq!(
            work(&[call.clone(), codex_output("Exit code: 0")]),
            wrote_line("/w/a.rs")
        );
        assert!(work(&[call, codex_output("apply_patch verification failed")]).is_empty());
    }
    let changes =
        json!({ "/w/a.rs": { "type": "update", "unified_diff": format!("@@\n+{LINE}") } });
    let applied = event(json!({ "type": "patch_apply_end", "success": true, "changes": changes }));
    assert_eq!(work(&[applied]), wrote_line("/w/a.rs"));
}

#[test]
fn a_session_has_its_best_title_its_branch_and_its_parent() {
    let first = with(
        user("a", "the password is Marz1pan77"),
        "gitBranch",
        json!("main"),
    );
    let mut records = vec![with(first, "forkedFrom", json!({ "sessionId": "p" }))];
    for (record, title) in [
        (
            json!({ "type": "ai-title", "aiTitle": "Use Marz1pan77" }),
            "Use xxxxxxxxxx",
        ),
        (
            json!({ "type": "summary", "summary": "Sum", "leafUuid": "a" }),
            "Use xxxxxxxxxx",
        ),
        (user("b", "next"), "Use xxxxxxxxxx"),
        (
            json!({ "type": "ai-title", "aiTitle": "Use Marz1pan77" }),
            "Use xxxxxxxxxx",
        ),
        (
            json!({ "type": "custom-title", "customTitle": "Mine" }),
            "Mine",
        ),
        (user("c", "next"), "Mine"),
        (json!({ "type": "ai-title", "aiTitle": "Later" }), "Mine"),
    ] {
        records.push(record);
        let session = read(&ClaudeCode, &records).sessions.remove("s").unwrap();
        assert_eq!(
            [session.title, session.branch, session.parent],
            [title, "main", "p"].map(|it| Some(it.into()))
        );
    }
    let summary = |text, leaf| json!({ "type": "summary", "summary": text, "leafUuid": leaf });
    let records = [
        user("a", "go"),
        user("b", "go"),
        summary("Ours", "a"),
        summary("Theirs", "z"),
    ];
    assert_eq!(
        read(&ClaudeCode, &records).sessions["s"].title.as_deref(),
        Some("Ours")
    );
}

#[test]
fn a_rewind_takes_back_the_abandoned_branch() {
    let records = [
        user("a", "go"),
        after("a", "1", says("Which?")),
        after("1", "b", user("", "Kafka")),
        after("b", "2", says("ok")),
        after("2", "c", user("", "more")),
        after("c", "3", says("ok")),
        after("1", "d", user("", "Postgres")),
        after("d", "4", calls("Read", json!({}))),
        after("4", "5", result("Read", "one")),
        after("4", "6", result("Read", "two")),
        after("5", "e", user("", "thanks")),
    ];
    let reading = read(&ClaudeCode, &records);
    assert_eq!(Vec::from_iter(reading.rewound), ["b", "c"]);
    assert_eq!(reading.turns[3].turn.previous.as_deref(), Some("a"));
    assert_eq!(reading.turns[4].turn.previous.as_deref(), Some("d"));
}

#[test]
fn a_rollback_takes_back_so_many_turns() {
    let turn = |id| [task(id), asks(id), answers("ok")];
    let records = [
        &turn("a")[..],
        &turn("b"),
        &turn("c"),
        &[rolls_back(2)],
        &turn("d"),
    ];
    let Reading { turns, rewound, .. } = read(&Codex, &records.concat());
    assert_eq!(
        Vec::from_iter(&rewound),
        [&turns[1].turn.key, &turns[2].turn.key]
    );
    assert_eq!(turns[3].turn.previous.as_ref(), Some(&turns[0].turn.key));
}

#[test]
fn a_fork_keeps_the_dates_of_what_it_replays_and_cannot_take_it_back() {
    let mut fork = with(header(), "timestamp", json!(TIME));
    fork["payload"]["forked_from_id"] = json!("p");
    let old = "019d86e7-5440-7680-8845-0a2c35dea146";
    let records = [
        fork,
        task(old),
        asks("old"),
        answers("ok"),
        rolls_back(1),
        task("01ffffff-5440-7680-8845-0a2c35dea146"),
        asks("new"),
    ];
    let Reading {
        turns,
        sessions,
        rewound,
    } = read(&Codex, &records);
    assert!(
        turns[0]
            .turn
            .extent
            .until
            .to_string()
            .starts_with("2026-04-13")
    );
    assert_eq!(turns[0].turn.time, turns[0].turn.extent.until);
    assert_eq!(turns[1].turn.time, TIME.parse().unwrap());
    assert_eq!(sessions["s"].parent.as_deref(), Some("p"));
    assert!(rewound.is_empty());
}

#[test]
fn a_damaged_line_gives_no_answer_to_another_question() {
    let around = |middle: &str| {
        let text = format!(
            "{}\n{}\n{middle}\n{}\n",
            user("a", "go"),
            says("one"),
            says("two")
        );
        outline(&ClaudeCode, text.as_bytes())
    };
    let prompt = user("b", "next").to_string();
    for cut in 1..prompt.len() {
        let turns = around(&prompt[..cut]);
        assert_eq!(turns[0], "a Prompt: go Answer: one");
        assert!(turns[1].ends_with("Prompt: [unreadable] Answer: two"));
    }
    for record in
        [result("Read", "output"), says("lost"), user("x", "lost")].map(|it| it.to_string())
    {
        for cut in 1..record.len() {
            let turns = around(&format!("{}{prompt}", &record[..cut]));
            assert_eq!(
                turns,
                ["a Prompt: go Answer: one", "b Prompt: next Answer: two"],
                "{cut}"
            );
        }
    }
    let before = bytes_of(&[task("a"), asks("go"), answers("one"), task("b")]);
    let bytes = [before, b"{\"timest\n".into(), bytes_of(&[answers("two")])].concat();
    assert!(outline(&Codex, &bytes)[1].ends_with("Prompt: [unreadable] Answer: two"));
}

fn outsiders() -> [Value; 3] {
    let command = json!({ "type": "queued_command", "commandMode": "prompt", "prompt": "aside",
                          "origin": { "kind": "peer" } });
    [
        with(
            user("x", "check the build"),
            "turnOrigin",
            json!("scheduled"),
        ),
        user("x", "<cross-session-message>hello</cross-session-message>"),
        json!({ "type": "attachment", "attachment": command }),
    ]
}

#[test]
fn the_answer_to_an_outsider_joins_no_turn() {
    for outsider in outsiders() {
        check(
            &[
                user("a", "go"),
                says("one"),
                outsider,
                says("two"),
                user("b", "next"),
                says("three"),
            ],
            &["a Prompt: go Answer: one", "b Prompt: next Answer: three"],
        );
    }
}

#[test]
fn codexs_goals_headings_and_questions_are_read() {
    let questions = json!({ "questions": [{ "title": "Which?", "options": ["Redis", "Files"] }] });
    let mut question = answers("Which?");
    question["payload"]["delivery"] = json!("async");
    let records = [
        task("a"),
        asks("# Files mentioned\n\n## My request:\ngo"),
        codex_call("request_user_input_async", questions),
        question,
        reply(),
        answers("done"),
        goal("Ship it"),
        task("b"),
        answers("one"),
        goal("Ship it"),
        task("c"),
        answers("two"),
    ];
    assert_eq!(
        codex_outline(&records),
        [
            "Prompt: go Narration: Which? Choice: Which?\n\n- Chosen: Files.\n- Turned down: Redis. Answer: done",
            "Prompt: Ship it Answer: one Answer: two"
        ]
    );
}

pub(super) fn claude_records() -> Vec<Value> {
    let mut records = Vec::from(outsiders());
    records.extend([
        calls(
            "Bash",
            json!({ "command": format!("cd é; cat >a <<E\n{LINE}\nE\ngit commit") }),
        ),
        result("Bash", "[main abc1234] A"),
        failure("Bash"),
        calls("Task", json!({})),
        result("Task", "Found."),
        json!({ "type": "ai-title", "aiTitle": "Theirs" }),
        json!({ "type": "custom-title", "customTitle": "Mine" }),
    ]);
    records
}

pub(super) fn codex_records() -> Vec<Value> {
    vec![
        goal("Ship it"),
        rolls_back(1),
        rolls_back(3),
        reply(),
        asks("<codex_delegation>"),
        codex_call("apply_patch", patch()),
        codex_call("wait_agent", "{}"),
        codex_output(r#"{"exit_code":0,"completed":"Found."}"#),
        event(json!({ "type": "thread_name_updated", "thread_name": "Mine" })),
    ]
}

/// A conversation in which any record may follow any earlier one.
pub(super) fn any_tree() -> impl Strategy<Value = (&'static dyn Agent, Vec<u8>)> {
    let kinds = vec![
        user("", "go"),
        user("", "<command-name>/x</command-name>"),
        says("done"),
        result("Read", "output"),
        json!({ "type": "queue-operation", "operation": "enqueue", "content": "aside" }),
    ];
    let steps = prop::collection::vec((prop::sample::select(kinds), 1..8_usize), 0..25);
    steps.prop_map(|steps| {
        let records = steps.into_iter().enumerate().map(|(nth, (record, back))| {
            after(
                &nth.saturating_sub(back).to_string(),
                &nth.to_string(),
                record,
            )
        });
        (
            &ClaudeCode as &dyn Agent,
            bytes_of(&Vec::from_iter(records)),
        )
    })
}

fn line_hash(line: &str) -> Option<u32> {
    crate::agents::hash_of_masked(&whydex_text::mask_secrets(line))
}
