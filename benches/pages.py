#!/usr/bin/env python3
"""The time of each page of `whydex web`, beside that of a search through the daemon as a whole command.

    benches/pages.py target/release/whydex 200000   # needs 6 GB of disk
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from functools import partial
from pathlib import Path
from statistics import median

from compare import QUERIES, milliseconds, print_row


def compare(binary: Path, turns: int, scratch: Path) -> None:
    root = scratch / "claude"
    environment = {"HOME": str(scratch), "CLAUDE_CONFIG_DIR": str(root), "CODEX_HOME": str(scratch / "codex")}
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

    def whydex(*arguments: str) -> list[str]:
        ran = subprocess.run([str(binary), *arguments], env=environment, cwd=scratch, check=True, capture_output=True)
        return ran.stdout.decode().splitlines()

    def newest(source: str) -> list[dict[str, str]]:
        return [json.loads(it) for it in whydex("list", "--json", "--source", source, "--sort=date", f"--limit={QUERIES}")]

    def read(address: str) -> bytes:
        with browser.open(address) as page:
            return bytes(page.read())

    print(f"{turns} turns; each page / a search")
    whydex("bench", "--turns", str(turns), "--write-tree", str(root))
    whydex("archive", "enable", "--yes")
    os.sync()
    time.sleep(3)  # Younger files are read again at each refresh.
    said, notes, quoted = newest("conversation"), newest("memory"), partial(urllib.parse.quote, safe="")
    queries = [" ".join(turn["name"].split()[:8]) for turn in said]
    searches = [partial(whydex, "search", "--json", "--", query) for query in queries]
    pages = {
        "home": [""] * QUERIES,
        "search": [f"?view=matches&q={quoted(query)}" for query in queries],
        "question": [f"?view=answer&q=why+{quoted(query)}" for query in queries],
        "session": [f"sessions/{turn['id']}" for turn in said],
        "timeline": ["timeline"] * QUERIES,
        "projects": ["projects"] * QUERIES,
        "project with turns": [f"projects/{quoted(turn['project_id'])}" for turn in said],
        "project with notes": [f"projects/{quoted(note['project_id'])}" for note in notes],
        "note": [f"notes/{note['id']}" for note in notes],
    }
    whydex("daemon", "start")
    web = subprocess.Popen([str(binary), "web", "--no-open"], env=environment, cwd=scratch, stdout=subprocess.PIPE)
    try:
        assert web.stdout
        start = browser.open(web.stdout.readline().decode().strip()).url
        for name, paths in pages.items():
            heats = [(milliseconds(partial(read, start + it)), milliseconds(job)) for it, job in zip(paths, searches)]
            own, ratio = median(page for page, _ in heats), median(page / search for page, search in heats)
            print_row(name, f"{own:.1f} ms", f"{ratio:.2f}")
    finally:
        web.terminate()
        web.wait()
        whydex("daemon", "stop")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for size in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(sys.argv[1]).resolve(), int(size), Path(folder))
