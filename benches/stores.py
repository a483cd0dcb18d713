#!/usr/bin/env python3
"""A server's ratios from one run: a first sync against `archive import`, and its searches against the daemon's.

    .ci/postgres benches/stores.py target/release/whydex 200000

It measures SQLite, and also the PostgreSQL that WHYDEX_TEST_POSTGRES names, whose own memory is not counted.
"""

import http.client
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

CLIENTS = 20
# As many as a machine asks for.
CANDIDATES = 30
SECONDS_OF_SEARCH = 20
TURNS_PER_SESSION = 100
SESSIONS_PER_PROJECT = 40
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
WORDS = ["".join(parts) for parts in itertools.islice(itertools.product(SYLLABLES, repeat=3), 0, None, 3)]
# As in a language, the nth word is n times as rare as the first.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))

# Says whether it was answered in full.
Search = Callable[[str], bool]
Connect = Callable[[], AbstractContextManager[Search]]
Job = Callable[[], object]


@dataclass
class Cost:
    seconds: float
    megabytes: float


@dataclass
class Machine:
    binary: Path
    home: Path

    def start(self, *arguments: str, **streams: Any) -> "subprocess.Popen[str]":
        self.home.mkdir(exist_ok=True)
        folders = {"HOME": self.home, "CLAUDE_CONFIG_DIR": self.home / ".claude", "CODEX_HOME": self.home / ".codex"}
        return subprocess.Popen([self.binary, *arguments], env=folders, cwd=self.home, text=True, **streams)

    def run(self, *arguments: str, given: str = "") -> str:
        process = self.start(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, errors = process.communicate(given)
        if process.returncode != 0:
            sys.exit(f"whydex {' '.join(arguments)}: {errors}")
        return out

    def begin_to_sync(self) -> None:
        """Stops it after the time of a search, since beside so many clients a first sync takes minutes."""
        with self.start("sync", stdout=subprocess.DEVNULL) as process:
            try:
                process.wait(SECONDS_OF_SEARCH)
            except subprocess.TimeoutExpired:
                return process.kill()
        if process.returncode != 0:
            sys.exit("a sync failed")

    def cost_of(self, *arguments: str) -> Cost:
        started = time.perf_counter()
        megabytes = peak_megabytes(self.start(*arguments, stdout=subprocess.DEVNULL))
        return Cost(time.perf_counter() - started, megabytes)


def peak_megabytes(process: "subprocess.Popen[str]") -> float:
    """Waits for it to end."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{process.args!r} failed")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def prose(chance: random.Random, sentences: int) -> str:
    return " ".join(" ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=12)) + "." for _ in range(sentences))


def write_transcripts(claude: Path, turns: int) -> None:
    """A turn has about 1,500 bytes."""
    chance = random.Random(1)
    for session, first in enumerate(range(0, turns, TURNS_PER_SESSION)):
        project = f"talk{session // SESSIONS_PER_PROJECT}"
        path = claude / f"projects/-synthetic-{project}/session-{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            for turn in range(first, min(first + TURNS_PER_SESSION, turns)):
                when = datetime.fromtimestamp(1_750_000_000 + 60 * turn, timezone.utc).isoformat()
                common = {"cwd": f"/synthetic/{project}", "sessionId": path.stem, "timestamp": when}
                said = [("user", prose(chance, 2)), ("assistant", [{"type": "text", "text": prose(chance, 16)}])]
                for nth, (role, content) in enumerate(said):
                    uuid = f"00000000-0000-4000-800{nth}-{turn:012}"
                    record = {**common, "type": role, "uuid": uuid, "message": {"role": role, "content": content}}
                    print(json.dumps(record, separators=(",", ":")), file=file)


def tool_call(words: str) -> dict[str, Any]:
    parameters = {"name": "search", "arguments": {"query": words}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}


def is_a_success(reply: dict[str, Any]) -> bool:
    return "result" in reply and not reply["result"].get("isError") and "index is behind" not in str(reply)


@contextmanager
def through_the_daemon(machine: Machine) -> Iterator[Search]:
    with machine.start("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def exchange(message: dict[str, Any]) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if "id" in message else None

        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        exchange({"id": 0, "method": "initialize", "params": client})
        exchange({"method": "notifications/initialized"})
        yield lambda words: is_a_success(exchange(tool_call(words)))


@contextmanager
def through_the_server(address: str, token: str, path: str) -> Iterator[Search]:
    """/mcp gives a whole answer, as the daemon does. /v1/extract gives what a machine then ranks itself."""
    kinds = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with closing(http.client.HTTPConnection(address)) as connection:

        def search(words: str) -> bool:
            extract = {"wanted": {"matching": {"texts": [words], "phrases": [], "limit": CANDIDATES}}}
            body = json.dumps(tool_call(words) if path == "/mcp" else extract).encode()
            try:
                connection.request("POST", path, body, {"authorization": f"Bearer {token}", **kinds})
                reply = connection.getresponse().read()
            except (OSError, http.client.HTTPException):
                connection.close()
                return False
            return is_a_success(json.loads(reply)) if path == "/mcp" else reply.endswith(b'"shortfall":null}')

        yield search


def search_flat_out(connect: Connect, meanwhile: Job) -> tuple[float, int]:
    """Returns the answers a second, and how many failed."""
    is_over = False

    def client(seed: int) -> list[bool]:
        chance, outcomes = random.Random(seed), []
        with connect() as search:
            while not is_over:
                outcomes.append(search(" ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=4))))
        return outcomes

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, seed) for seed in range(CLIENTS)]
        try:
            meanwhile()
        finally:
            is_over = True
    outcomes = [outcome for it in clients for outcome in it.result()]
    return outcomes.count(True) / (time.perf_counter() - started), outcomes.count(False)


class Server:
    def __init__(self, machine: Machine, database: str) -> None:
        self.machine, self.database, self.log = machine, database, machine.home.with_suffix(".log")
        self.address, self.megabytes = "127.0.0.1:0", 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.log.open("w") as log:
            process = self.machine.start("serve", "--database", self.database, "--listen", self.address, stderr=log)
        try:
            while "Listening on" not in self.log.read_text():
                if process.poll() is not None:
                    sys.exit(self.log.read_text())
                time.sleep(0.05)
            self.address = self.log.read_text().split("Listening on http://")[1].split()[0]
            yield
        finally:
            process.terminate()
        self.megabytes = peak_megabytes(process)

    def add(self, user: str, original: Machine) -> tuple[Machine, str]:
        """A copy of the `original` that has yet to sync, and its token."""
        machine = Machine(original.binary, self.machine.home / user)
        token = self.machine.run("serve", "--database", self.database, "token", "add", user).strip()
        shutil.copytree(original.home, machine.home, ignore=shutil.ignore_patterns("*.sock"))
        machine.run("remote", "add", f"http://{self.address}", "--yes", given=token)
        return machine, token

    def calls(self) -> int:
        return self.log.read_text().count(" /v1/")


def row(label: str, figures: str) -> None:
    print(f"  {label:42}{figures}", flush=True)


def measure(server: Server, original: Machine, imported: Cost, daemon: float) -> None:
    with server.running():
        owner, token = server.add("owner", original)
        started, synced = time.perf_counter(), owner.cost_of("sync")
        connect = partial(through_the_server, server.address, token)
        with connect("/v1/extract") as search:
            while not search(WORDS[0]) and time.perf_counter() < started + 20 * synced.seconds:
                time.sleep(0.1)
        searchable, before = time.perf_counter() - started, server.calls()
        owner.run("sync")
        calls = server.calls() - before
    for label, seconds in [("first sync", synced.seconds), ("and until it is searchable", searchable)]:
        row(f"{label} / import", f"{seconds:.1f} s / {imported.seconds:.1f} s = {seconds / imported.seconds:.2f}")
    row("its peak memory", f"{synced.megabytes:.0f} MB on the machine, {server.megabytes:.0f} MB on the server")
    row("requests of a sync with nothing new", str(calls))
    with server.running():
        for path in ["/v1/extract", "/mcp"]:
            colleague, _ = server.add(f"colleague-{Path(path).name}", original)
            rate, failures = search_flat_out(partial(connect, path), colleague.begin_to_sync)
            ratio = f"{rate:.1f}/s / {daemon:.1f}/s = {rate / daemon:.2f}"
            row(f"{path} beside a first sync / daemon", f"{ratio}, and {failures} failed")
    row("the server's peak memory then", f"{server.megabytes:.0f} MB")


def compare(binary: Path, turns: int, scratch: Path) -> None:
    original, export = Machine(binary, scratch / "original"), scratch / "export.jsonl"
    write_transcripts(original.home / ".claude", turns)
    original.run("archive", "enable", "--yes")
    with export.open("w") as file:
        peak_megabytes(original.start("archive", "export", stdout=file))
    original.run("search", WORDS[0])
    imported = Machine(binary, scratch / "importer").cost_of("archive", "import", "--yes", str(export))
    original.run("daemon", "start")
    try:
        pause = partial(time.sleep, SECONDS_OF_SEARCH)
        daemon, failures = search_flat_out(partial(through_the_daemon, original), pause)
    finally:
        original.run("daemon", "stop")
    if failures:
        sys.exit(f"{failures} searches through the daemon failed")

    databases = {"SQLite": str(scratch / "server.db")}
    if postgres := os.environ.get("WHYDEX_TEST_POSTGRES"):
        name = f"bench_{os.getpid()}_{turns}"
        subprocess.run(["psql", "--quiet", f"{postgres}/postgres", "--command", f"CREATE DATABASE {name}"], check=True)
        databases["PostgreSQL"] = f"{postgres}/{name}"
    for store, database in databases.items():
        print(f"{turns} turns on {store}", flush=True)
        measure(Server(Machine(binary, scratch / store), database), original, imported, daemon)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for size in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(sys.argv[1]).resolve(), int(size), Path(folder))
