#!/usr/bin/env python3
"""Whole-process ratios from one run: builds against SQLite FTS5, queries against ripgrep. Needs `rg`.

    benches/compare.py target/release/whydex 10000 100000
"""

import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

Job = Callable[[], object]
BUILDS = 3
QUERIES = 21


def elapsed(job: Job) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def race(label: str, heats: Iterable[tuple[Job, Job]]) -> None:
    """The two sides take turns, so that a busy moment costs both alike."""
    times = [(elapsed(ours), elapsed(theirs)) for ours, theirs in heats]
    ratio = statistics.median(ours / theirs for ours, theirs in times)
    ours_ms, theirs_ms = (statistics.median(side) * 1000 for side in zip(*times))
    print(f"  {label:34}{ours_ms:9.1f} ms /{theirs_ms:9.1f} ms = {ratio:.3f}", flush=True)


def topic_files(root: Path) -> Iterable[str]:
    for folder, _, names in os.walk(root):
        yield from (os.path.join(folder, name) for name in names if name != "MEMORY.md")


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def fill_fts5(root: Path, database: Path) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE VIRTUAL TABLE memory USING fts5(file UNINDEXED, text, tokenize = 'porter unicode61')")
        rows = ((path, read(path)) for path in topic_files(root))
        connection.executemany("INSERT INTO memory VALUES (?, CAST(? AS TEXT))", rows)


def compare(binary: Path, notes: int, scratch: Path) -> None:
    root = scratch / "claude"

    def whydex(*arguments: str) -> None:
        environment = {"HOME": str(scratch), "CLAUDE_CONFIG_DIR": str(root)}
        subprocess.run([str(binary), *arguments], env=environment, check=True, capture_output=True)

    def ripgrep(word: str) -> None:
        subprocess.run(["rg", "--files-with-matches", "--ignore-case", "--no-ignore", word, str(root)], capture_output=True)

    print(f"{notes} notes")
    whydex("bench", "--notes", str(notes), "--write-tree", str(root))
    os.sync()
    time.sleep(3)  # Younger files are read again at each refresh.
    build = partial(whydex, "index", "--rebuild")
    race("build / FTS5", [(build, partial(fill_fts5, root, scratch / f"{nth}.db")) for nth in range(BUILDS)])
    race("dupes / build", [(partial(whydex, "dupes", "--json"), build)] * BUILDS)

    chosen = random.Random(1).choices(sorted(topic_files(root)), k=QUERIES)
    descriptions = [read(path).decode().splitlines()[2].split()[1:9] for path in chosen]
    queries = [(partial(whydex, "search", "--json", *words), partial(ripgrep, words[0])) for words in descriptions]
    race("query / ripgrep", queries)
    whydex("daemon", "start")
    try:
        race("query through the daemon / ripgrep", queries)
    finally:
        whydex("daemon", "stop")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for size in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(sys.argv[1]).resolve(), int(size), Path(folder))
