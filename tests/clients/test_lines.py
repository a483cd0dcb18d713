"""`why` traces what the real clients write."""

import json

from clients import ClaudeCode, Codex
from home import Home, write
from model import Call


def test_lines_that_both_clients_write_are_traced(home: Home, claude: ClaudeCode, codex: Codex) -> None:
    home.whydex("archive", "enable", "--yes")
    ferry = home.repository("ferry")
    file = ferry / "timetable.py"
    write(file, "BY_HAND = 'north pier'\n")
    write(home.claude / "settings.json", json.dumps({"permissions": {"allow": ["Write"]}}))
    write(home.codex / "config.toml", 'sandbox_mode = "workspace-write"\n' + (home.codex / "config.toml").read_text())

    reading = Call("Read", {"file_path": str(file)})
    writing = Call("Write", {"file_path": str(file), "content": file.read_text() + "BOARDING_MINUTES = 17\n"})
    claude.turn(ferry, "Set the time", [reading, writing], "Boarding takes 17 minutes, because the ramp is slow.")
    patch = "*** Begin Patch\n*** Update File: timetable.py\n@@\n+LAST_SAILING = 2140\n*** End Patch"
    patching = Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")
    codex.turn(ferry, "Set the last one", [patching], "The last sailing is early, because the lock closes.")
    home.run("git", "add", "--all", cwd=ferry)
    home.run("git", "-c", "user.name=Dana", "-c", "user.email=dana@test", "commit", "-m", "Timetable", cwd=ferry)

    assert "wrote-line" not in [hit["connection"] for hit in home.whydex("why", f"{file}:1")]
    for line, client, reason in [(2, claude, "the ramp is slow"), (3, codex, "the lock closes")]:
        hit = home.whydex("why", f"{file}:{line}")[0]
        [transcript] = client.transcripts()
        assert (hit["connection"], hit["agent"]) == ("wrote-line", client.part)
        assert hit["session"] in transcript.name and reason in hit["why"]
