#!/usr/bin/env python3
"""Times whole commands on a synthetic tree, beside ripgrep, SQLite FTS5 and an older whydex. Needs `rg`."""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

STARTS = 200
BUILDS = 3
QUERIES = 41
HOOKS_AT_ONCE = 10
WAVES_OF_HOOKS = 10
SECONDS_TO_SETTLE = 3  # Younger files are read again at each refresh.


@dataclass(frozen=True)
class Whydex:
    """A binary with a home of its own."""

    binary: Path
    home: Path
    root: Path

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        environment = {"HOME": str(self.home), "CLAUDE_CONFIG_DIR": str(self.root)}
        command = [str(self.binary), *arguments]
        done = subprocess.run(command, input=stdin, env=environment, cwd=self.home, capture_output=True)
        if done.returncode not in (0, 1):
            raise SystemExit(f"{self.binary} {arguments[0]}: {done.stderr.decode()}")
        return done.stdout

    def hook(self, prompt: str) -> bool:
        """Whether it gave a note."""
        event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
        return bool(self.run("hook", stdin=json.dumps(event).encode()))

    @contextmanager
    def daemon(self) -> Iterator[None]:
        try:
            self.run("daemon", "start")
            yield
        finally:
            self.run("daemon", "stop")


@dataclass(frozen=True)
class Baseline:
    name: str
    run: Callable[[str], object]


def milliseconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return (time.perf_counter() - started) * 1000


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def race(
    label: str, tools: Sequence[Whydex], job: Callable[[Whydex, str], object], baseline: Baseline, inputs: Iterable[str]
) -> None:
    """All take turns, so that a busy moment costs them alike. The first tool is the one under test."""
    runners: list[Callable[[str], object]] = [partial(job, tool) for tool in tools]
    runners.insert(1, baseline.run)
    heats = [[milliseconds(partial(runner, text)) for runner in runners] for text in inputs]
    own = median(heat[0] for heat in heats)
    to_baseline, *to_older = (median(heat[0] / heat[nth] for heat in heats) for nth in range(1, len(runners)))
    print_row(label, f"{own:.1f} ms", f"{to_baseline:.3f} of {baseline.name}", *(f"{it:.2f}" for it in to_older))


def topic_files(root: Path) -> Iterable[str]:
    for folder, _, names in os.walk(root):
        yield from (os.path.join(folder, name) for name in names if name != "MEMORY.md")


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def fill_fts5(root: Path, database: str) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE VIRTUAL TABLE memory USING fts5(file UNINDEXED, text, tokenize = 'porter unicode61')")
        rows = ((path, read(path)) for path in topic_files(root))
        connection.executemany("INSERT INTO memory VALUES (?, CAST(? AS TEXT))", rows)


def ripgrep(*arguments: str) -> None:
    subprocess.run(["rg", *arguments], input=b"", capture_output=True)


def answered_in_a_crowd(tool: Whydex, prompts: Sequence[str]) -> str:
    """Only prompts that get a note when they come alone are sent, so silence means that a hook gave up."""
    answerable = [prompt for prompt in prompts if tool.hook(prompt)]
    if not answerable:
        return "none answers alone"
    chosen, answered = random.Random(1), 0
    with ThreadPoolExecutor(HOOKS_AT_ONCE) as pool:
        for _ in range(WAVES_OF_HOOKS):
            answered += sum(pool.map(tool.hook, chosen.choices(answerable, k=HOOKS_AT_ONCE)))
    return f"{answered} of {HOOKS_AT_ONCE * WAVES_OF_HOOKS} answer"


def compare(binaries: Sequence[Path], notes: int, scratch: Path) -> None:
    root = scratch / "claude"
    tools = [Whydex(binary.resolve(), Path(tempfile.mkdtemp(dir=scratch)), root) for binary in binaries]
    tools[0].run("bench", "--notes", str(notes), "--write-tree", str(root))
    os.sync()
    time.sleep(SECONDS_TO_SETTLE)
    chosen = random.Random(1).choices(sorted(topic_files(root)), k=QUERIES)
    descriptions = [read(path).decode().splitlines()[2].removeprefix("description: ") for path in chosen]
    queries = [" ".join(description.split()[:8]) for description in descriptions]
    databases = [str(scratch / f"{nth}.db") for nth in range(BUILDS)]
    starting = Baseline("`rg --version`", ripgrep)
    fts5 = Baseline("SQLite FTS5", partial(fill_fts5, root))
    grep = Baseline("ripgrep", lambda text: ripgrep("-ilF", "--no-ignore", "--", text.split()[0], str(root)))

    def race_queries(how: str) -> None:
        race(f"`search`, {how}", tools, lambda tool, query: tool.run("search", "--json", "--", query), grep, queries)
        race(f"The hook, {how}", tools, Whydex.hook, grep, descriptions)

    print_row(f"{notes:,} notes", "Time", "Ratio", *("To the older" for _ in tools[1:]))
    print("|---" * (2 + len(tools)) + "|")
    race("`whydex --version`", tools, Whydex.run, starting, ["--version"] * STARTS)
    race("A cold build", tools, lambda tool, _: tool.run("index", "--rebuild"), fts5, databases)
    race_queries("with no daemon")
    with ExitStack() as daemons:
        for tool in tools:
            daemons.enter_context(tool.daemon())
        race_queries("through the daemon")
    own, *older = (answered_in_a_crowd(tool, descriptions) for tool in tools)
    print_row(f"{HOOKS_AT_ONCE} hooks at once, with no daemon", own, "", *older)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("notes", type=int, nargs="*", default=[10_000], help="sizes of tree (default: 10000)")
    parser.add_argument("--older", type=Path, help="another whydex to time beside it")
    arguments = parser.parse_args()
    binaries = [arguments.binary, *filter(None, [arguments.older])]
    for notes in arguments.notes:
        with tempfile.TemporaryDirectory() as folder:
            compare(binaries, notes, Path(folder))


if __name__ == "__main__":
    main()
