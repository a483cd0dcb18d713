"""Two servers and two nodes take writes and searches, while the feeding server is paused and then killed,
and a node is killed. A search may be refused meanwhile. One that is answered must be right."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import http.client
import json
import os
import signal
import threading
import urllib.error
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from served import DIRECT, Device, Server, new_database, query, turn, wait_until

TURNS_PER_ROUND = 20


class Load:
    """Each round writes turns with a word of its own, to a shared and a hidden project, and forgets one."""

    def __init__(self, servers: list[Server]) -> None:
        self.servers, self.rounds = servers, 0
        self.owner, self.colleague = servers[0].device("owner"), servers[0].device("colleague")
        self.outcomes: Counter[str] = Counter()
        self.is_over = threading.Event()
        self.owner.share("shared")

    def on_any_server(self, device: Device, call: Callable[[Device], Any], chooser: Random) -> Any:
        """Only a server that is gone may fail to answer."""
        while True:
            server = chooser.choice(self.servers)
            try:
                return call(replace(device, url=server.url))
            except urllib.error.HTTPError:
                raise
            except (OSError, http.client.HTTPException):
                server.process.wait(5)

    def write(self) -> None:
        chooser = Random(1)
        while not self.is_over.wait(0.5):
            word = f"round{self.rounds}x"
            turns = [
                turn(project, f"{project}{self.rounds}", nth, word, "It is done.")
                for project in ("shared", "hidden")
                for nth in range(TURNS_PER_ROUND)
            ]
            forgotten = {"projects": [], "masker": 2, "content": {"forgotten": tombstone(f"shared{self.rounds}-0")}}
            self.on_any_server(self.owner, lambda it: it.send(turns), chooser)
            self.on_any_server(self.owner, lambda it: it.send([forgotten]), chooser)
            self.rounds += 1

    def search(self, seed: int) -> None:
        chooser = Random(seed)
        while not self.is_over.wait(0.05):
            if self.rounds:
                nth = chooser.choice([self.rounds - 1, chooser.randrange(self.rounds)])
                self.outcomes["right" if self.is_answered(nth, chooser) else "refused"] += 1

    def is_answered(self, nth: int, chooser: Random) -> bool:
        extract = self.on_any_server(self.colleague, lambda it: it.search(f"round{nth}x", TURNS_PER_ROUND - 1), chooser)
        if extract:
            found = {it["entry"]["content"]["turn"]["turn"] for it in extract["entries"]}
            assert found == {f"shared{nth}-{it}" for it in range(1, TURNS_PER_ROUND)}, (nth, found)
            assert extract["turns"]["frequencies"][f"round{nth}x"] == len(found), (nth, extract["turns"])
        return bool(extract)

    def goes_on(self, what: str) -> None:
        rounds = self.rounds + 5
        wait_until(f"writes go on {what}", lambda: self.rounds > rounds)
        wait_until(f"they are found {what}", lambda: self.is_answered(rounds, Random()))
        print(f"{what}: {self.rounds} rounds, searches {dict(self.outcomes)}", flush=True)


def tombstone(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def has_lease(server: Server, database: str) -> bool:
    return query(database, "SELECT lease FROM feeding").startswith(f"{server.process.pid} ")


def pause_the_feeder(servers: list[Server], database: str) -> Server:
    """It is caught with the lease, and outside any transaction that would hold up the other's writes."""
    for server in (it for it in servers * 1000 if has_lease(it, database)):
        server.process.send_signal(signal.SIGSTOP)
        is_writing = query(database, "SELECT pid FROM pg_locks WHERE locktype = 'advisory'")
        if not is_writing and has_lease(server, database):
            return server
        server.process.send_signal(signal.SIGCONT)
    raise TimeoutError("no server was caught feeding")


def is_green(node: str) -> bool:
    with DIRECT.open(f"{node}/_cluster/health") as reply:
        health = json.load(reply)
    return bool(health["status"] == "green" and health["active_shards"] == 2 * health["active_primary_shards"] > 0)


def print_logs(servers: list[Server]) -> None:
    for server in servers:
        print(*(line for line in server.log.read_text().splitlines() if "/v1/" not in line), "", sep="\n")


def disturb(load: Load, database: str, arguments: argparse.Namespace) -> None:
    both = load.servers
    load.goes_on("at the start")
    both[0].operate("reindex")
    wait_until("the index is rebuilt", lambda: sum(it.log.read_text().count("is full") for it in both) > 1)
    load.goes_on("after a rebuild")

    # The paused server wakes with a batch that the other has overtaken.
    paused = pause_the_feeder(both, database)
    load.servers = [it for it in both if it is not paused]
    wait_until("the other takes over", lambda: not has_lease(paused, database))
    wait_until("it has caught up", lambda: load.is_answered(load.rounds - 1, Random()))
    paused.process.send_signal(signal.SIGCONT)
    load.servers = both
    load.goes_on("after a pause of the feeder")

    wait_until("every shard has a replica", lambda: is_green(arguments.nodes[-1]))
    os.kill(arguments.first_node_pid, signal.SIGKILL)
    load.goes_on("after the death of a node")
    pause_the_feeder(both, database).process.kill()
    load.goes_on("after the death of the feeder")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("first_node_pid", type=int)
    parser.add_argument("nodes", nargs=2)
    arguments, database = parser.parse_args(), new_database()
    with contextlib.ExitStack() as stack:
        flags = (database, "--opensearch", ",".join(arguments.nodes))
        servers = [Server(arguments.binary, arguments.scratch / name, *flags) for name in ("first", "second")]
        pool = stack.enter_context(ThreadPoolExecutor())
        load = Load([stack.enter_context(it) for it in servers])
        stack.callback(print_logs, servers)
        clients = [pool.submit(load.write), *(pool.submit(load.search, seed) for seed in range(3))]
        try:
            disturb(load, database, arguments)
        finally:
            load.is_over.set()
        for client in clients:
            client.result()
        wait_until("the last round is found", lambda: load.is_answered(load.rounds - 1, Random()))
        assert all(load.is_answered(nth, Random()) for nth in range(load.rounds))
    print(f"All of {load.rounds} rounds are found, and no answer was wrong: {dict(load.outcomes)}")


if __name__ == "__main__":
    main()
