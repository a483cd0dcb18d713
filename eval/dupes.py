"""Duplicates: pairwise precision and recall of the groups, against a key of feedback notes."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine import Engine
from labels import project_of
from regression import Features, logistic
from table import Weights
from task import Outcomes

KIND = "feedback"
THRESHOLD = 0.5
# A pair scores 0.5 where its odds of being a duplicate are this. Most pairs above that are far
# above it, so precision is near 0.9, which leaves a margin over 0.8 for other people's notes.
ODDS_AT_THRESHOLD = 0.75
# The features are differences of cosines, which are small numbers that need large weights.
PENALTY = 0.01
BASELINE_CHARACTERS = 700

Pair = frozenset[str]


@dataclass
class Key:
    same: set[Pair]
    opposite: set[Pair]
    borderline: set[Pair]

    @staticmethod
    def read(engine: Engine) -> Key:
        key = Key(set(), set(), set())
        for file in (folder / "duplicates.json" for folder in engine.labels.folders):
            if file.exists():
                labels = json.loads(file.read_text("utf-8-sig"))
                key.same.update(*(pairs_of(group["notes"]) for group in labels["same"]))
                key.opposite.update(map(frozenset, labels["opposite"]))
                key.borderline.update(map(frozenset, labels["borderline"]))
        return key


def pairs_of(paths: Collection[str]) -> set[Pair]:
    return {frozenset(pair) for pair in itertools.combinations(set(paths), 2)}


def owner(pair: Pair) -> str:
    """A pair is measured with the project of its first note, and so exactly once."""
    return project_of(min(pair))


def lies_in(pair: Pair, projects: set[str]) -> bool:
    return all(project_of(path) in projects for path in pair)


class Dupes:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.key = engine, Key.read(engine)
        self.words_only = engine.model == "words"
        self.section = "dupes.words" if self.words_only else "dupes.meaning"
        self.filter = {"kinds": [KIND], "projects": [], "sources": [], "agents": []}
        paths = (engine.relative(note["path"]) for note in engine.request("List", filter=self.filter))
        self.notes = sorted(path for path in paths if path.startswith("projects/"))
        self._examples: dict[Pair, Features] = {}
        self._baseline: list[Pair] = []

    def signals(self, weights: Weights) -> list[str]:
        return [name for name in weights[self.section] if name != "bias"]

    def examples(self, weights: Weights) -> dict[Pair, Features]:
        """The labelled pairs that the model decides on. Their wording has ruled out the others."""
        if not self._examples:
            self.engine.use(weights)
            notes, names = set(self.notes), set(self.signals(weights))
            for row in self.engine.pairs(self.words_only):
                pair = frozenset(map(self.engine.relative, row["paths"]))
                is_labelled = pair <= notes and pair not in self.key.borderline
                if is_labelled and row["relation"] == "duplicate" and set(row["features"]) == names:
                    self._examples[pair] = row["features"]
        return self._examples

    def fit(self, weights: Weights, projects: set[str], without: Collection[str] = ()) -> Weights:
        # Cosines are put on one scale, so one model serves both embedders. It is the default one's.
        if self.engine.model == "multilingual":
            return {}
        examples = self.examples(weights)
        pairs = [pair for pair in examples if lies_in(pair, projects)]
        names = self.signals(weights)
        model = dict.fromkeys(names, 0.0) | logistic(
            [examples[pair] for pair in pairs],
            [pair in self.key.same for pair in pairs],
            [name for name in names if name not in without],
            PENALTY,
        )
        model["bias"] -= math.log(ODDS_AT_THRESHOLD)
        return {self.section: model}

    def measure(self, weights: Weights, projects: set[str]) -> Outcomes:
        """Any two notes of a group are a claimed pair. Borderline pairs count for nothing."""
        self.engine.use(weights)
        claimed: set[Pair] = set()
        conflicts: set[Pair] = set()
        request = {"threshold": THRESHOLD, "words_only": self.words_only, "all": True, "with_verdicts": False}
        for group in self.engine.request("Dupes", filter=self.filter, **request):
            paths = {self.engine.relative(note["path"]) for note in group["notes"]}
            found = conflicts if group["relation"] == "conflict" else claimed
            found |= pairs_of(paths.intersection(self.notes))

        outcomes: Outcomes = defaultdict(list)

        def record(figure: str, pairs: set[Pair], right: set[Pair]) -> None:
            for pair in pairs - self.key.borderline:
                if owner(pair) in projects:
                    outcomes[figure].append((owner(pair), pair in right))

        for suffix, pairs in (("", claimed), (" baseline", self.baseline())):
            record(f"precision{suffix}", pairs, self.key.same)
            record(f"recall{suffix}", self.key.same, pairs)
            record(f"opposite as same{suffix}", self.key.opposite, pairs)
        record("opposite found", self.key.opposite, conflicts)
        record("conflict precision", conflicts, self.key.opposite)
        return outcomes

    def baseline(self) -> set[Pair]:
        """The nearest pairs by plain TF-IDF. The key itself chooses how many, which flatters them:
        the number that gives the best F1."""
        if not self._baseline:
            texts = [self.start_of(path) for path in self.notes]
            ranked = [frozenset(self.notes[at] for at in pair) for pair in nearest_pairs(texts)]
            ranked = [pair for pair in ranked if pair not in self.key.borderline]
            right = np.cumsum([pair in self.key.same for pair in ranked])
            f1 = 2 * right / (np.arange(1, len(ranked) + 1) + len(self.key.same))
            self._baseline = ranked[: int(f1.argmax()) + 1] if ranked else []
        return set(self._baseline)

    def start_of(self, path: str) -> str:
        """The note's first characters, without the keys of its frontmatter."""
        text = (self.engine.labels.root / path).read_text("utf-8-sig", "replace")
        text = re.sub(r"(?m)^ *(type|metadata|modified|originSessionId|node_type):.*\n", "", text)
        return re.sub(r"(?m)^(name|description):", "", text)[:BASELINE_CHARACTERS]


def nearest_pairs(texts: list[str]) -> list[tuple[int, int]]:
    """As many pairs as there are texts, by falling cosine of their TF-IDF vectors."""
    counts = [Counter(re.findall(r"[^\W_]+", text.lower())) for text in texts]
    holders = Counter(word for count in counts for word in count)
    columns = {word: column for column, word in enumerate(holders)}
    vectors = np.zeros((len(texts), len(columns)), dtype=np.float32)
    for row, count in enumerate(counts):
        for word, times in count.items():
            vectors[row, columns[word]] = math.log1p(times) * math.log(len(texts) / holders[word])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    firsts, seconds = np.triu_indices(len(texts), 1)
    order = np.argsort(-(vectors @ vectors.T)[firsts, seconds])[: len(texts)]
    return [(int(firsts[at]), int(seconds[at])) for at in order]
