"""Each real program in tests/agents makes a decision against the mock, and is given one. Run it by .ci/agents.

As a script, it prints the packages that npm must install.
"""

import importlib
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from clients import ClaudeCode
from home import PROMPT, REASON, Home, write
from mock_chat import ChatModel
from openclaw import OpenClaw
from program import Program

for file in sorted(Path(__file__).with_name("agents").glob("*.py")):
    importlib.import_module(file.stem)
PROGRAMS = Program.__subclasses__()

QUESTION = "should the ferry timetables be kept in redis or sqlite"
DECISION = "We keep the ferry timetables in SQLite rather than Redis, because the harbour kiosks are often offline."
COMMIT = "git add --all && git -c user.name=dev -c user.email=dev@example.com commit -m 'Add the store'"


@pytest.fixture(params=PROGRAMS, ids=lambda kind: kind.__module__)
def program(request: pytest.FixtureRequest) -> Iterator[Program]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "The programs must have no network but loopback."
    model = ChatModel()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield request.param(Home(Path(folder).resolve()), model)
    model.stop()


def decide(program: Program, repository: Path) -> Path:
    """Has it write a file, edit it, commit it and say why. Returns the file."""
    file = repository / "store.py"
    steps = [
        *program.steps_to_write(file, "TIMETABLE_STORE = 'sqlite'\nSYNC_MINUTES = 5\n"),
        *program.steps_to_replace(file, "SYNC_MINUTES = 5", "SYNC_MINUTES = 17"),
        *program.steps_to_run(COMMIT),
    ]
    program.turn(repository, QUESTION, steps, DECISION)
    assert "SYNC_MINUTES = 17" in program.home.run("git", "show", "HEAD", cwd=repository)
    return file


def test_claude_code_is_given_its_decision_in_another_repository(program: Program) -> None:
    home = program.home
    file = decide(program, home.repository("ferry"))
    home.whydex("archive", "enable", "--yes")
    for line in [1, 2]:
        hit = home.whydex("why", f"{file}:{line}")[0]
        assert (hit["connection"], hit["agent"]) == ("wrote-line", program.name), hit
        assert "harbour kiosks" in hit["why"]

    claude = ClaudeCode(home, program.model)
    claude.set_up()
    sent = claude.turn(home.repository("buses"), "should we keep the bus timetables in redis or sqlite").sent
    assert "harbour kiosks" in sent


def test_it_recalls_after_setup_and_not_after_its_removal(program: Program) -> None:
    home, ferry = program.home, program.home.repository("ferry")
    asking = program.steps_to_use("why", {"question": "why did we drop kafka"})
    assert home.whydex("setup", "--yes", program.name)[0]["outcome"] == "changed"
    assert home.whydex("setup", "--yes", program.name)[0]["outcome"] == "unchanged"
    assert REASON in program.turn(ferry, "Go", asking)
    assert (REASON in program.turn(ferry, PROMPT)) == program.has_prompt_hook

    assert home.whydex("setup", "--remove", "--yes", program.name)[0]["outcome"] == "changed"
    sent = program.turn(home.repository("buses"), PROMPT)
    assert REASON not in sent and "find_similar" not in sent


@pytest.mark.parametrize("program", [OpenClaw], indirect=True)
def test_openclaw_tells_a_group_nothing(program: OpenClaw) -> None:
    program.home.whydex("setup", "--yes", program.name)
    program.session_key = "agent:main:telegram:group:1"
    asking = program.steps_to_use("why", {"question": "why did we drop kafka"})
    sent = program.turn(program.home.repository("ferry"), "Go", asking)
    assert REASON not in sent and "never in a group" in sent


def test_removal_leaves_its_settings_as_they_were(program: Program) -> None:
    home = program.home
    before = {file: file.read_bytes() for file in home.folder.glob(".*/**/*.json")}
    home.whydex("setup", "--yes", program.name)
    home.whydex("setup", "--remove", "--yes", program.name)
    assert {file: file.read_bytes() for file in before} == before
    left = [*home.folder.glob(".*/**/*.json"), *home.folder.glob(".*/**/*.js")]
    assert not [file for file in left if "whydex" in file.read_text()]


def test_its_shell_is_not_the_users(program: Program) -> None:
    home = program.home
    home.put_on_path(home.binary)
    write(home.folder / "config/whydex/config.toml", 'private = ["payroll"]')
    write(home.memory_of(home.repository("payroll")) / "exports.md", "Salary exports go through the Zanzibar ledger.")
    sent = program.turn(home.repository("ferry"), "Look it up", program.steps_to_run("whydex search salary exports"))
    assert "Zanzibar" not in sent and "withheld" in sent


if __name__ == "__main__":
    print(*(kind.package for kind in PROGRAMS), sep="\n")
