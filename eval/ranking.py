"""Search: MRR@10 beside SQLite FTS5."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection
from statistics import mean

from engine import Engine, Example
from labels import Query
from regression import softmax
from table import Weights, changed
from task import Outcomes

# The values tried for each parameter of retrieval, one parameter at a time. The search starts from
# the first values, which are the textbook's or a plain guess, whatever the table holds.
GRID = {
    "body_b": [0.75, 0.9],
    "k1": [1.2, 1.8],
    "head_weight": [2.0, 1.5, 3.0, 1.0],
}
MIN_GAIN = 0.002
# Whoever chooses the multilingual model does so for queries across languages, so each counts more.
CROSS_WEIGHT = 4
# Leaving out a kind of concept, or a word list, means giving it this weight.
LEFT_OUT = {
    "synonym": 0.0,
    "guess": 0.0,
    "deciding_verb": 1.0,
    "piece": 0.0,
    "character": 0.0,
    "keyword_pair": 0.0,
}
# The user who types only an identifier has said what must come first. That is not for a fit to say.
FIXED = {"word", "exact_query"}


def reciprocal_rank(query: Query, found: list[str]) -> float:
    return next((1 / rank for rank, path in enumerate(found[:10], 1) if path in query.relevant), 0.0)


class Ranking:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.section = engine, f"{engine.labels.prefix}ranking.{engine.model}"
        self.bm25f = f"{engine.labels.prefix}bm25f"
        self.queries = engine.labels.queries + ([] if engine.of_turns else engine.labels.questions)
        # The questions with a reason were written to favour long notes, so they are only measured.
        # Only the multilingual model can be expected to cross languages.
        crosses = engine.model == "multilingual"
        self.fitted_on = [query for query in engine.labels.queries if query.kind != "cross" or crosses]
        self._examples: dict[str, dict[Query, list[Example]]] = defaultdict(dict)

    def examples(self, weights: Weights, queries: list[Query]) -> list[list[Example]]:
        known = self._examples[json.dumps([weights[name] for name in ("query", self.bm25f, self.section)])]
        self.engine.use(weights)
        for query in queries:
            if query not in known:
                known[query] = self.engine.examples("ranking", query.text)
        return [known[query] for query in queries]

    def signals(self, weights: Weights) -> list[str]:
        names = [name for name in weights[self.section] if name not in FIXED]
        if self.engine.model == "words":
            return [name for name in names if not name.startswith("meaning")] + list(LEFT_OUT)
        crosses = self.engine.model == "multilingual"
        return [name for name in names if name != "meaning_across" or crosses]

    def fit(self, weights: Weights, projects: set[str], without: Collection[str] = ()) -> Weights:
        queries = [query for query in self.fitted_on if self.engine.project(query) in projects]
        names = [name for name in self.signals(weights) if name not in LEFT_OUT]
        start = {name: 1.5 if name.startswith("meaning") else 0.5 for name in names}
        fitted: Weights = {self.section: start}
        if self.engine.model == "words":
            fitted |= self._fit_retrieval(changed(weights, fitted), queries)
            fitted["query"] = {name: LEFT_OUT[name] for name in without if name in LEFT_OUT}
        examples = self.examples(changed(weights, fitted), queries)
        kept = [name for name in names if name not in without]
        fitted[self.section] = dict.fromkeys(names, 0.0) | fit_signals(queries, examples, kept)
        return fitted

    def _fit_retrieval(self, weights: Weights, queries: list[Query]) -> Weights:
        def mrr(parameters: Weights) -> float:
            found = self.examples(changed(weights, parameters), queries)
            return mean(reciprocal_rank(q, [e.name for e in hits]) for q, hits in zip(queries, found))

        best: Weights = {self.bm25f: {name: values[0] for name, values in GRID.items()}}
        for name, values in GRID.items():
            for value in values[1:]:
                tried = changed(best, {self.bm25f: {name: value}})
                if mrr(tried) > mrr(best) + MIN_GAIN:
                    best = tried
        return best

    def measure(self, weights: Weights, projects: set[str]) -> Outcomes:
        queries = [query for query in self.queries if self.engine.project(query) in projects]
        outcomes: Outcomes = defaultdict(list)
        for query, hits in zip(queries, self.examples(weights, queries)):
            found = [hit.name for hit in hits]
            if self.engine.archives:
                found = [self.engine.name(hit) for hit in self.engine.run("search", query.text)]
            ours = reciprocal_rank(query, found)
            theirs = reciprocal_rank(query, self.engine.baseline(query.text))
            is_counted = query.kind not in ("title", "cross") and not query.reason
            if is_counted:
                outcomes["mrr"].append((self.engine.project(query), ours))
                outcomes["mrr baseline"].append((self.engine.project(query), theirs))
            outcomes[f"mrr {query.kind}"].append((self.engine.project(query), ours))
            outcomes[f"mrr {query.kind} baseline"].append((self.engine.project(query), theirs))
        return outcomes


def fit_signals(queries: list[Query], examples: list[list[Example]], names: list[str]) -> dict[str, float]:
    """Weights relative to that of the words. Scores are taken as shares of the query's best score,
    so that long queries do not count for more. No weight may be negative."""
    lists, chosen = [], []
    for query, hits in zip(queries, examples):
        right = [at for at, hit in enumerate(hits) if hit.name in query.relevant]
        if right:
            scale = max(hit.features["word"] + hit.features["meaning"] / 2 for hit in hits) + 1
            rest = [hit for at, hit in enumerate(hits) if at not in right[1:]]
            rows = [{name: value / scale for name, value in hit.features.items()} for hit in rest]
            times = CROSS_WEIGHT if query.kind == "cross" else 1
            lists += [rows] * times
            chosen += [right[0]] * times
    while True:
        weights = softmax(lists, chosen, [*sorted(FIXED), *names], penalty=0.3)
        worst = min(names, key=weights.__getitem__, default=None)
        if worst is None or weights[worst] >= 0:
            return {name: weights[name] / weights["word"] for name in names}
        names = [name for name in names if name != worst]
