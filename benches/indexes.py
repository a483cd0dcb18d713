"""Measures a server's two indexes on made-up turns. `benches/indexes` starts what this needs."""

from __future__ import annotations

import argparse
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from urllib.request import Request

from served import DIRECT, Device, Server, new_database, query, turn, wait_until

USERS, PROJECTS_PER_USER, TURNS_PER_SESSION, TURNS_PER_REQUEST = 10, 10, 20, 2000
STOP_WORDS = "the a to of and in is for it that on with not when as by from or this before".split()
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
WORDS_PER_PHRASE, PHRASES = 8, 400_000
QUERIES, CLIENTS, SECONDS_UNDER_LOAD = 100, 8, 10


class Language:
    """Words are drawn from a power law. Turns are made of ready phrases, which is quick."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.phrases = [" ".join(self._word() for _ in range(WORDS_PER_PHRASE)) for _ in range(PHRASES)]

    def _word(self) -> str:
        if self.random.random() < 0.35:
            return self.random.choice(STOP_WORDS)
        rank, word = int(60 * self.random.paretovariate(0.6)), ""
        while rank:
            rank, digit = divmod(rank, len(SYLLABLES))
            word += SYLLABLES[digit]
        return word + "n"

    def entry(self, number: int) -> Any:
        """About 1 KB of text, with a hash that no other turn has."""
        session, nth = divmod(number, TURNS_PER_SESSION)
        phrases = self.random.choices(self.phrases, k=24)
        answer = f"{'. '.join(phrases[3:])} in {self.random.getrandbits(40):x}."
        return turn(f"project{session % PROJECTS_PER_USER}", f"s{session}", nth, " ".join(phrases[:3]), answer)


def load(owners: list[Device], language: Language, numbers: range) -> None:
    cursors: dict[Device, str] = {}

    def send(start: int) -> None:
        owner = owners[start // TURNS_PER_REQUEST % USERS]
        entries = [language.entry(it) for it in range(start, min(start + TURNS_PER_REQUEST, numbers.stop))]
        cursors[owner] = owner.send(entries, cursors.get(owner))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, numbers[::TURNS_PER_REQUEST]))


def searching(device: Device, language: Language) -> list[str]:
    """No query is asked twice, so that no cache has its answer."""

    def milliseconds() -> float:
        started, extract = time.perf_counter(), device.search(language.random.choice(language.phrases))
        assert extract and extract["entries"], "a search failed"
        return (time.perf_counter() - started) * 1000

    def count_until(deadline: float) -> int:
        count = 0
        while time.monotonic() < deadline:
            milliseconds()
            count += 1
        return count

    def per_second() -> float:
        started = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            counts = list(pool.map(count_until, [started + SECONDS_UNDER_LOAD] * CLIENTS))
        return sum(counts) / (time.monotonic() - started)

    per_second()  # Java compiles what it runs often, and the disk's cache fills.
    times = [milliseconds() for _ in range(QUERIES)]
    return [f"{median(times):.0f} ms", f"{quantiles(times, n=20)[-1]:.0f} ms", f"{per_second():.0f}"]


def bytes_of_index(server: Server, cluster: str | None) -> int:
    if cluster is None:
        return sum(file.stat().st_size for file in (server.home / ".cache").rglob("*") if file.is_file())
    # Until a flush, the cluster counts the files that its merges have replaced.
    DIRECT.open(f"{cluster}/_flush", b"").close()
    with DIRECT.open(f"{cluster}/whydex-*/_stats/store") as reply:
        return int(json.load(reply)["_all"]["primaries"]["store"]["size_in_bytes"])


def measure(server: Server, cluster: str | None, language: Language) -> list[str]:
    """The server has just started, and has no index."""
    started, device = time.monotonic(), server.device("colleague")
    wait_until("all is indexed", lambda: device.search("absent"), seconds=24 * 3600)
    seconds, figures = time.monotonic() - started, searching(device, language)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
    return [f"{seconds:.0f} s", f"{bytes_of_index(server, cluster) / 1e6:.0f} MB", f"{int(peak) / 1e3:.0f} MB", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("opensearch")
    parser.add_argument("turns", type=int, nargs="+")
    arguments = parser.parse_args()
    language, loaded, cluster, database = Language(), 0, arguments.opensearch, new_database()

    def server(name: str, *flags: str) -> Server:
        return Server(arguments.binary, arguments.scratch / name, database, *flags)

    print("| Turns | Index | Time to index | Size | Server's peak memory | Median | 95th percentile | Searches a second |")
    print("|---|---|---|---|---|---|---|---|", flush=True)
    for turns in sorted(arguments.turns):
        # This one is given a path of the cluster that does not exist, so that it indexes nothing.
        with server("loading", "--opensearch", f"{cluster}/no/such/path") as loading:
            owners = [loading.device(f"user{nth}") for nth in range(USERS)]
            load(owners, language, range(loaded, turns))
            for owner in owners:
                for nth in range(1, PROJECTS_PER_USER):
                    owner.share(f"project{nth}")
        loaded = turns
        # Otherwise PostgreSQL would do this by itself, while an index is timed.
        query(database, "VACUUM ANALYZE records, sightings")
        for name, url in (("embedded", None), ("OpenSearch", cluster)):
            with server(f"{name}-{turns}", *(("--opensearch", url, "--shards", "2") if url else ())) as it:
                print("|", " | ".join([f"{turns:,}", name, *measure(it, url, language)]), "|", flush=True)
        DIRECT.open(Request(f"{cluster}/whydex-*", method="DELETE")).close()


if __name__ == "__main__":
    main()
