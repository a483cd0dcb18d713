"""A folder of notes or of transcripts, with its labels. docs/evaluation.md gives the formats."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

TITLE_STEP = 10


@dataclass(frozen=True)
class Query:
    text: str
    kind: str
    relevant: tuple[str, ...] = ()
    reason: str = ""


def project_of(path: str) -> str:
    """The project's folder, in a path such as projects/<project>/memory/note.md."""
    return path.split("/")[1]


def letters(text: str) -> str:
    """Reasons are compared without their spaces, signs and case, which printing may change."""
    return "".join(re.findall(r"[^\W_]", text.lower()))


class Labels:
    # Goes before the names of the sections of weights that these labels fit.
    prefix = ""

    def __init__(self, root: Path, folders: list[Path]) -> None:
        self.root, self.folders = root.resolve(), folders
        files = sorted(self.root.glob("*/*/**/*.md"))
        paths = [file.relative_to(self.root).as_posix() for file in files]
        self.notes = [path for path in paths if not path.endswith("/MEMORY.md")]
        self.sizes = Counter(map(project_of, self.notes))
        self.queries = self._queries("queries.jsonl") + self._titles()
        self.questions = self._queries("why.jsonl")
        self.unanswered = [Query(text, "unanswered") for text in self._lines("unanswered.txt")]
        self.quiet = [Query(text, "quiet") for text in self._lines("quiet-prompts.txt")]

    def project(self, note: str) -> str:
        return project_of(note)

    def text(self, note: str) -> str:
        return (self.root / note).read_text("utf-8", "replace")

    def folds(self, count: int) -> list[set[str]]:
        """Whole projects, dealt out from the largest down so that the folds are of like size."""
        projects = sorted(self.sizes, key=lambda project: (-self.sizes[project], project))
        return [set(projects[fold::count]) for fold in range(count)]

    def _lines(self, name: str) -> list[str]:
        files = [folder / name for folder in self.folders if (folder / name).exists()]
        lines = [line for file in files for line in file.read_text("utf-8-sig").split("\n")]
        return [line.strip() for line in lines if line.strip()]

    def _queries(self, name: str) -> list[Query]:
        rows = map(json.loads, self._lines(name))
        return [
            Query(row["query"], row.get("kind", "why"), tuple(row["relevant"]), row.get("reason", ""))
            for row in rows
        ]

    def _titles(self) -> list[Query]:
        """People also search by a note's name, and those queries need no labelling."""
        named: dict[str, list[str]] = defaultdict(list)
        for path in self.notes:
            start = self.text(path)[:400]
            name = re.search(r"^name: *(.+)$", start, re.M)
            words = re.findall(r"[^\W_]+", name[1].lower()) if name else []
            if len(words) >= 3:
                named[" ".join(words)].append(path)
        return [Query(name, "title", tuple(paths)) for name, paths in named.items()][::TITLE_STEP]


class TurnLabels(Labels):
    """Turns are named by their keys. A query with a `reason` is a question for `why` as well."""

    prefix = "turns."

    def __init__(self, root: Path, folders: list[Path]) -> None:
        super().__init__(root, folders)
        labelled = self._queries("queries.jsonl")
        self.queries = [replace(query, reason="") for query in labelled]
        self.questions = [query for query in labelled if query.reason]
        self._turns: dict[str, tuple[str, str]] = {}

    def take_turns(self, export: str) -> None:
        """Clones of one repository are one project, so that no fold is fitted on its own subject."""
        for turn in (line for line in map(json.loads, export.split("\n")[:-1]) if "turn" in line):
            name = re.split(r"[/\\]", turn["workplace"]["repository"])[-1]
            text = "\n".join(part["text"] for part in turn["parts"])
            self._turns[turn["turn"]] = letters(name), text
        self.notes = list(self._turns)
        self.sizes = Counter(map(self.project, self.notes))

    def project(self, note: str) -> str:
        return self._turns[note][0]

    def text(self, note: str) -> str:
        return self._turns[note][1]
