#!/usr/bin/env python3
"""Prints the MRR@10 of a labelled folder's notes or conversations: on their owner's machine, and for a colleague
who is shared all of them, through a server with each index."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from labels import Labels, Query
from ranking import reciprocal_rank
from served import Server, environment, wait_until


class Machine:
    def __init__(self, binary: Path, home: Path, root: Path | None = None) -> None:
        self.binary, self.home, self.env = binary.resolve(), home, environment(home, root)

    def run(self, *arguments: str, given: str = "") -> str:
        command = [str(self.binary), *arguments]
        ran = subprocess.run(command, input=given, env=self.env, cwd=self.home, capture_output=True, encoding="utf-8")
        if ran.returncode > 1 or "left out" in ran.stderr and arguments[0] == "search":
            raise SystemExit(f"whydex {arguments[0]}: {ran.stderr}")
        return ran.stdout

    def rows(self, command: str, *arguments: str) -> list[Any]:
        return [json.loads(line) for line in self.run(command, "--json", *arguments).split("\n") if line]

    def join(self, server: Server, user: str) -> None:
        self.run("remote", "add", "--yes", server.url, given=server.device(user).token)

    def ranks(self, queries: list[Query], root: Path) -> list[float]:
        def name(hit: Any) -> str:
            """A colleague's note has its owner's machine before its path."""
            return str(hit.get("turn") or hit["path"].split(f"{root.as_posix()}/")[-1])

        found = (self.rows("search", "--limit", "10", "--", query.text) for query in queries)
        return [reciprocal_rank(query, list(map(name, hits))) for query, hits in zip(queries, found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a Claude Code folder")
    parser.add_argument("labels", type=Path, help="a folder with queries.jsonl")
    parser.add_argument("--conversations", action="store_true", help="the labels name turns")
    parser.add_argument("--binary", type=Path, default=Path("target/release/whydex"))
    parser.add_argument("--opensearch", metavar="URL", help="also measure with this cluster")
    parser.add_argument("--misses", action="store_true", help="list the queries that a server answers worse")
    arguments = parser.parse_args()
    labels = Labels(arguments.root, [arguments.labels])
    queries = [query for query in labels.queries if query.kind not in ("title", "cross")]
    with tempfile.TemporaryDirectory() as folder:
        scratch, database = Path(folder), f"{folder}/server.db"
        owner = Machine(arguments.binary, scratch / "owner", labels.root)
        if arguments.conversations:
            owner.run("archive", "enable", "--yes")
        alone = owner.ranks(queries, labels.root)
        print(f"one machine  {mean(alone):.3f} of {len(queries)}", flush=True)
        with Server(arguments.binary, scratch / "filled", database) as server:
            owner.join(server, "owner")
            owner.run("sync")
            owner.run("remote", "share", "--yes", "--", *(it["project_id"] for it in owner.rows("projects")))
        indexes: dict[str, list[str]] = {"embedded": []}
        if arguments.opensearch:
            indexes["OpenSearch"] = ["--opensearch", arguments.opensearch]
        for index, flags in indexes.items():
            with Server(arguments.binary, scratch / index, database, *flags) as server:
                device, colleague = server.device("colleague"), Machine(arguments.binary, scratch / f"{index}-colleague")
                wait_until("all is indexed", lambda: device.search("anything"), seconds=3600)
                colleague.join(server, "colleague")
                ranks = colleague.ranks(queries, labels.root)
            print(f"{index:13}{mean(ranks):.3f}", flush=True)
            for query, before, after in zip(queries, alone, ranks):
                if arguments.misses and after < before:
                    print(f"  {before:.2f} to {after:.2f}  {query.text}")


if __name__ == "__main__":
    main()
