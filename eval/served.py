"""Runs a real server on loopback, in a home folder of its own, and calls it as a device does."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(home: Path, root: Path | None = None) -> dict[str, str]:
    """`root` is a Claude Code folder, with Codex's in `codex`."""
    home.mkdir(parents=True, exist_ok=True)
    root = root or home / ".claude"
    folders = {"HOME": home, "CLAUDE_CONFIG_DIR": root, "CODEX_HOME": root / "codex"}
    kept = {name: os.environ[name] for name in ("PATH", "WHYDEX_FAULT") if name in os.environ}
    return kept | {name: str(folder) for name, folder in folders.items()}


def new_database() -> str:
    """In the PostgreSQL that `.ci/postgres` has started."""
    postgres = os.environ["WHYDEX_TEST_POSTGRES"]
    query(f"{postgres}/postgres", "CREATE DATABASE whydex")
    return f"{postgres}/whydex"


def query(database: str, statement: str) -> str:
    return subprocess.check_output(["psql", database, "-XAtc", statement], encoding="utf-8").strip()


def wait_until(what: str, holds: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.1)


class Server:
    def __init__(self, binary: Path, home: Path, database: str, *arguments: str) -> None:
        self.home, self.env, self.log = home, environment(home), home / "serve.log"
        self._serve = [str(binary.resolve()), "serve", "--database", database]
        with self.log.open("w") as log:
            command = [*self._serve, "--listen", "127.0.0.1:0", *arguments]
            self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stderr=log)
        wait_until("the server listens", lambda: self._urls() or self.process.poll() is not None)
        if not self._urls():
            raise SystemExit(self.log.read_text("utf-8"))
        self.url = self._urls()[0]

    def _urls(self) -> list[str]:
        return re.findall(r"Listening on (\S+)\n", self.log.read_text("utf-8"))

    def operate(self, *arguments: str) -> str:
        command = [*self._serve, *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8", check=True).stdout.strip()

    def device(self, user: str) -> Device:
        return Device(self.url, self.operate("token", "add", user))

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Device:
    url: str
    token: str

    def call(self, name: str, body: Any) -> Any:
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        request = urllib.request.Request(f"{self.url}/v1/{name}", json.dumps(body).encode(), headers)
        with DIRECT.open(request, timeout=120) as reply:
            return json.load(reply)

    def send(self, entries: list[Any], cursor: str | None = None) -> str:
        """Returns the next cursor. With none, the server looks through all of the user's log."""
        flags = {"has_more": False, "wants_own": False, "revoked": []}
        return str(self.call("sync", {"machine": "machine", "cursor": cursor, "entries": entries, **flags})["cursor"])

    def share(self, name: str) -> None:
        self.call("shares", {"begin": [project(name)], "has_conversations": True, "end": []})

    def search(self, text: str, limit: int = 30) -> Any:
        """The extract, or None if the server says that it cannot give a whole one."""
        try:
            extract = self.call("extract", {"wanted": {"matching": {"texts": [text], "phrases": [], "limit": limit}}})
        except urllib.error.HTTPError as error:
            if error.code == 503:
                return None
            raise
        return None if extract.get("shortfall") else extract


def project(name: str) -> Any:
    return {"key": name, "name": name, "identity": None}


def turn(project_name: str, session: str, nth: int, prompt: str, answer: str) -> Any:
    """An entry for `Device.send`. The turn's key is SESSION-NTH."""
    folder, said_at = f"/work/{project_name}", f"2026-03-01T12:{nth:02}:00Z"
    record = {
        "turn": f"{session}-{nth}",
        "previous": f"{session}-{nth - 1}" if nth else None,
        "agent": "claude-code",
        "time": said_at,
        "extent": {"until": said_at, "records": 2},
        "parts": [{"kind": "prompt", "text": prompt}, {"kind": "answer", "text": answer}],
        "files": {},
        "workplace": {"repository": folder, "folder": folder, "launched_in": folder, "slug": ""},
        "sightings": [{"session": session, "transcript": f"/{session}.jsonl", "line": 2 * nth + 1}],
    }
    return {"projects": [project(project_name)], "masker": 2, "content": {"turn": record}}
