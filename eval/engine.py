"""Runs the real engine on a folder of notes, in a home folder of its own."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labels import Labels, Query, TurnLabels
from table import Weights

SMALL_TREES = (30, 150)


@dataclass
class Example:
    """A note or a sentence, with the features that the engine gave it."""

    name: str
    mode: str
    features: dict[str, float]
    parts: list[Example]


class Engine:
    def __init__(self, labels: Labels, binaries: Path, home: Path, model: str, archives: bool) -> None:
        """`model` is words, english or multilingual. Models are downloaded into `home`."""
        self.labels, self.model, self.home = labels, model, home.resolve()
        self.of_turns, self.archives = isinstance(labels, TurnLabels), archives
        self._config = self.home / ".config/whydex/config.toml"
        self._config.parent.mkdir(parents=True, exist_ok=True)
        self._config.write_text("")
        own = ("XDG_", "CLAUDE", "CODEX_", "WHYDEX_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        env |= {"HOME": str(self.home), "CODEX_HOME": str(labels.root / "codex")}
        env |= {"CLAUDE_CONFIG_DIR": str(labels.root)}

        def whydex(*arguments: str) -> str:
            return subprocess.check_output([binaries / "whydex", *arguments], env=env, encoding="utf-8")

        if archives:
            whydex("archive", "enable", "--yes")
        if isinstance(labels, TurnLabels):
            labels.take_turns(whydex("archive", "export"))
        if model != "words":
            whydex("semantic", "enable", "--model", model)
            whydex("index")
        pipe = subprocess.PIPE
        probe = [str(binaries / "examples/probe")]
        self._probe = subprocess.Popen(probe, env=env, stdin=pipe, stdout=pipe, encoding="utf-8")
        self._projects: dict[Query, str] = {}
        self._fts5: sqlite3.Connection | None = None

    def close(self) -> None:
        self._probe.communicate()

    def _send(self, command: Any) -> Any:
        assert self._probe.stdin and self._probe.stdout
        print(json.dumps(command), file=self._probe.stdin, flush=True)
        return json.loads(self._probe.stdout.readline())

    def use(self, weights: Weights) -> None:
        self._send({"weights": weights})

    def prior(self, weights: Weights, section: str) -> dict[str, float] | None:
        """Turns have few labels, so their weights are drawn towards those of the notes."""
        return weights[section.removeprefix(self.labels.prefix)] if self.of_turns else None

    def request(self, name: str, **fields: Any) -> Any:
        """The reply to one of the requests of crates/core/src/engine/request.rs."""
        return self._send({"request": {name: fields}})[name]

    def pairs(self, words_only: bool) -> Any:
        """The pairs that `dupes` judges, with their features."""
        return self._send({"pairs": {"words_only": words_only}})

    def run(self, task: str, text: str) -> Any:
        return self._send({"run": {"task": task, "text": text, "of_turns": self.of_turns}})

    def examples(self, task: str, text: str) -> list[Example]:
        """Each is named by its note's path within the root."""

        def example(row: Any, name: str) -> Example:
            parts = [example(part, part["name"]) for part in row["parts"]]
            return Example(name, row["mode"], row["features"], parts)

        rows = self.run(f"{task}_examples", text)
        return [example(row, self.relative(row["name"])) for row in rows]

    def relative(self, path: str) -> str:
        """A turn's key is left as it is."""
        return Path(path).relative_to(self.labels.root).as_posix() if Path(path).is_absolute() else path

    def name(self, hit: Any) -> str:
        return self.relative(hit.get("turn") or hit["path"])

    def baseline(self, text: str) -> list[str]:
        """The best ten by SQLite FTS5, with Porter stemming and any of the query's words."""
        if self._fts5 is None:
            self._fts5 = sqlite3.connect(":memory:")
            columns = "path unindexed, body, tokenize='porter unicode61'"
            self._fts5.execute(f"create virtual table notes using fts5({columns})")
            for path in self.labels.notes:
                self._fts5.execute("insert into notes values (?, ?)", (path, self.labels.text(path)))
        words = "".join(c if c.isalnum() else " " for c in text).split()
        select = "select path from notes where notes match ? order by rank limit 10"
        rows = self._fts5.execute(select, (" OR ".join(f'"{word}"' for word in words or [""]),))
        return [row[0] for row in rows]

    def project(self, query: Query) -> str:
        """A query that no note answers belongs to the project that it comes nearest to."""
        if query not in self._projects:
            notes = query.relevant or self.baseline(query.text) or self.labels.notes
            self._projects[query] = self.labels.project(notes[0])
        return self._projects[query]

    def trees(self, with_small: bool = True) -> Iterator[tuple[str, set[str]]]:
        """Shows the engine the whole tree, and then each of some smaller ones in turn. Yields the
        kind of tree and its projects."""
        sizes = self.labels.sizes
        yield "whole", set(sizes)
        # Excluding a project hides its turns, and leaves them in the statistics.
        for size in SMALL_TREES if with_small and not self.of_turns else ():
            projects: set[str] = set()
            for project in sorted(sizes):
                projects.add(project)
                if sum(sizes[name] for name in projects) >= size:
                    with self._only(projects):
                        yield f"{size} notes", projects
                    projects = set()
        self._send("refresh")

    @contextlib.contextmanager
    def _only(self, projects: set[str]) -> Iterator[None]:
        others = sorted(set(self.labels.sizes) - projects)
        ids = others + [f"@agent/{name}" for name in others]
        self._config.write_text(f"exclude = {json.dumps(ids)}")
        self._send("refresh")
        try:
            yield
        finally:
            self._config.write_text("")
