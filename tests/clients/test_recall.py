"""What reaches the model once the plugin is set up, and what never does."""

import json
import re
import shlex
from pathlib import Path

from clients import ClaudeCode, Client, Codex
from home import PROMPT, REASON, Home, note, write
from model import Call, Json, Step


def writing_to_memory(name: str, text: str) -> Step:
    """Writes a note where Claude Code has told the model that its memory is."""

    def step(request: Json) -> Call:
        folder = re.search(r"/[\w/.-]+/projects/[\w-]+/memory/", json.dumps(request))
        assert folder, "Claude Code named no memory folder"
        return Call("Write", {"file_path": f"{folder[0]}{name}.md", "content": text})

    return step


def test_a_note_that_claude_code_writes_is_found(home: Home, claude: ClaudeCode) -> None:
    claude.set_up()
    ferry = home.repository("ferry")
    body = "Timetables are kept in SQLite.\n\n**Why:** the harbour kiosks are often offline."
    text = note("timetable-store", "project", "Timetables are kept in SQLite", body)
    claude.turn(ferry, "Remember", [writing_to_memory("timetable-store", text)])

    answer = home.whydex("why", "why are timetables kept in sqlite")[0]
    assert (answer["name"], answer["project_path"]) == ("timetable-store", str(ferry))
    assert "harbour kiosks" in answer["why"]
    [transcript] = claude.transcripts()
    assert transcript.stem in answer["resume"]


def test_a_repeated_rule_is_pointed_out(home: Home, claude: ClaudeCode) -> None:
    claude.set_up()
    text = note("no-push", "feedback", "Never push without asking first", "Ask the user before any git push.")
    turn = claude.turn(home.repository("ferry"), "Remember", [writing_to_memory("no-push", text)])
    assert "The note just written repeats" in turn.sent
    assert "ask-before-push.md" in turn.sent


def test_the_hooks_text_reaches_the_model(home: Home, client: Client) -> None:
    client.set_up()
    ferry = home.repository("ferry")
    assert REASON in client.turn(ferry, PROMPT).sent
    assert REASON not in client.turn(ferry, "rename this variable").sent


def test_each_client_is_given_the_instructions_that_only_the_other_loads(home: Home, client: Client) -> None:
    client.set_up()
    ferry = home.repository("ferry")
    of_claude = {
        home.claude / "rules/timetables.md": "Harbour timetables are printed in landscape, on yellow paper.",
        ferry / "CLAUDE.md": "Kiosk firmware is flashed only after the midnight sailing.",
        home.memory_of(ferry) / "MEMORY.md": "Gangway sensors report through the Modbus relay on deck two.",
    }
    of_codex = {ferry / "AGENTS.md": "Lifeboat drills are logged in the purser's green ledger."}
    for path, rule in (of_claude | of_codex).items():
        write(path, rule)

    for path, rule in (of_claude | of_codex).items():
        subject = " ".join(rule.split()[:4])
        sent = client.turn(ferry, f"remind me how {subject}").sent
        assert sent.count(rule) == 1, rule
        is_loaded = path in (of_codex if isinstance(client, Codex) else of_claude)
        assert (f'- \\"{rule}' in sent) != is_loaded, rule


def test_each_tool_answers(home: Home, client: Client) -> None:
    client.set_up()
    queue_choice = home.claude / "projects/-home-dev-checkout/memory/queue-choice.md"
    cases: list[tuple[str, Json, str]] = [
        ("search", {"query": "kafka"}, "queue-choice.md"),
        ("why", {"question": "why did we drop kafka"}, REASON),
        ("read_note", {"note": str(queue_choice)}, "SKIP LOCKED"),
        ("find_similar", {"text": "Never push without asking first"}, "ask-before-push.md"),
        ("digest", {"type": "feedback"}, "Never squash-merge pull requests"),
        ("audit", {"check": "expired"}, "merge-freeze.md"),
    ]
    turn = client.use_tools(home.repository("ferry"), [(tool, arguments) for tool, arguments, _ in cases])
    for (tool, _, expected), result in zip(cases, turn.results):
        assert expected in result, tool


def test_a_private_note_reaches_only_its_own_project(home: Home, client: Client) -> None:
    client.set_up()
    payroll, ferry = home.repository("payroll"), home.repository("ferry")
    write(home.folder / "config/whydex/config.toml", 'private = ["payroll"]')
    rule = "Salary exports go through the Zanzibar ledger"
    path = home.memory_of(payroll) / "salary-exports.md"
    write(path, note("salary-exports", "feedback", rule, f"{rule}.\n\n**Why:** the Zanzibar auditors ask for it."))
    freeze = "There is a Zanzibar freeze until 2020-01-31"
    write(path.with_name("freeze.md"), note("freeze", "project", freeze, f"{freeze}."))
    prompt = "how do the salary exports go through the ledger"
    calls: list[tuple[str, Json]] = [
        ("search", {"query": "salary exports"}),
        ("why", {"question": "why do salary exports go through the ledger"}),
        ("read_note", {"note": str(path)}),
        ("find_similar", {"text": "Salary exports go through the ledger"}),
        ("digest", {}),
        ("audit", {"check": "expired"}),
    ]

    assert_kept_to(payroll, ferry, client, calls, prompt)


def test_a_turn_is_recalled_in_another_repository_when_its_transcript_is_gone(home: Home, client: Client) -> None:
    client.set_up()
    home.whydex("setup", "--yes", "archive")
    answer = "We keep the ferry timetables in SQLite rather than Redis, because the harbour kiosks are often offline."
    client.turn(home.repository("ferry"), "should the ferry timetables be kept in redis or sqlite", answer=answer)

    # No command has run since the turn, so only the plugin's hooks can have archived it.
    [transcript] = client.transcripts()
    transcript.unlink()
    buses = home.repository("buses")
    sent = client.turn(buses, "should we keep the bus timetables in redis or sqlite").sent
    assert "harbour kiosks" in sent
    [result] = client.use_tools(buses, [("why", {"question": "why are ferry timetables kept in sqlite"})]).results
    assert "harbour kiosks" in result


def test_a_private_turn_reaches_only_its_own_project(home: Home, client: Client) -> None:
    client.set_up()
    home.whydex("setup", "--yes", "archive")
    payroll, ferry = home.repository("payroll"), home.repository("ferry")
    write(home.folder / "config/whydex/config.toml", 'private = ["payroll"]')
    prompt = "should the salary exports go through the ledger or a spreadsheet"
    client.turn(payroll, prompt, answer="Salary exports go through the ledger, because the Zanzibar auditors read it.")
    calls: list[tuple[str, Json]] = [
        ("search", {"query": "salary exports"}),
        ("why", {"question": "why do salary exports go through the ledger"}),
    ]

    assert_kept_to(payroll, ferry, client, calls, prompt)


def test_the_agents_shell_is_not_the_users(home: Home, client: Client) -> None:
    payroll, ferry = home.repository("payroll"), home.repository("ferry")
    write(home.folder / "config/whydex/config.toml", 'private = ["payroll"]')
    write(home.memory_of(payroll) / "exports.md", "Salary exports go through the Zanzibar ledger.")
    search = [client.step_to_run(f"{shlex.quote(str(home.binary))} search salary exports")]
    assert "Zanzibar" in client.turn(payroll, "Look it up", search).sent
    sent = client.turn(ferry, "Look it up", search).sent
    assert "Zanzibar" not in sent
    assert "withheld" in sent


def assert_kept_to(own: Path, other: Path, client: Client, calls: list[tuple[str, Json]], prompt: str) -> None:
    """Each way does give the private text where it may, so its silence elsewhere is no accident."""
    for (tool, _), result in zip(calls, client.use_tools(own, calls).results):
        assert "Zanzibar" in result, tool
    assert "Zanzibar auditors" in client.turn(own, prompt).sent

    assert "Zanzibar" not in client.use_tools(other, calls).sent
    assert "Zanzibar" not in client.turn(other, prompt).sent
