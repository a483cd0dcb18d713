"""`why`: whether the reason is shown, the answer right, and nothing invented."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from engine import Engine, Example
from labels import Query, letters
from regression import logistic, probability, softmax
from table import Weights
from task import Outcomes

FIRST_SCREEN = 1500
# The threshold is the lowest at which the training projects stay within these rates.
MAX_WRONG = {"words": 0.15, "english": 0.08, "multilingual": 0.08}
MAX_INVENTED = {"words": 0.22, "english": 0.2, "multilingual": 0.2}
# What is invented from turns adds to what is from notes.
MAX_INVENTED_FROM_TURNS = 0.08
# One model of sentences serves both embedders, and it is fitted with the default one.
SENTENCE_SECTIONS = {"words": "why.sentence.words", "english": "why.sentence.reader"}


@dataclass
class Asked:
    question: Query
    tree: str
    candidates: list[Example]


class Why:
    def __init__(self, engine: Engine) -> None:
        # The reader takes too long to be asked everything again for each size of tree.
        self.engine, self.with_small_trees = engine, engine.model == "words"
        self.questions = engine.labels.questions + engine.labels.unanswered
        self.sections = {"note": f"{engine.labels.prefix}why.note.{engine.model}"}
        if engine.model in SENTENCE_SECTIONS and not engine.of_turns:
            self.sections["sentence"] = SENTENCE_SECTIONS[engine.model]
        self._asked: list[Asked] = []

    def signals(self, weights: Weights) -> list[str]:
        names = [f"{level}.{name}" for level, section in self.sections.items() for name in weights[section]]
        return [name for name in names if not name.endswith((".bias", ".threshold"))]

    def asked(self, weights: Weights) -> list[Asked]:
        """The features do not depend on the weights that are fitted here, so they are got once."""
        if self._asked:
            return self._asked
        self.engine.use(weights)
        # Questions that only name their note's subject are easier, and as real.
        others = [query for query in self.engine.labels.queries if query.kind in ("why", "cross")]
        others = [query for query in others if query.kind == "why" or self.engine.model == "multilingual"]
        others = [] if self.engine.of_turns else others
        for tree, projects in self.engine.trees(self.with_small_trees):
            for question in self.questions + others:
                if self.engine.project(question) in projects:
                    # Many people type no capitals, and then nothing shows which words are names.
                    text = question.text.lower() if tree == "150 notes" else question.text
                    examples = self.engine.examples("why", text)
                    self._asked.append(Asked(question, tree, examples))
        return self._asked

    def fit(self, weights: Weights, projects: set[str], without: Collection[str] = ()) -> Weights:
        fitted: Weights = {}
        asked = [one for one in self.asked(weights) if self.engine.project(one.question) in projects]
        for level, section in self.sections.items():
            names = [name for name in weights[section] if name not in ("bias", "threshold")]
            kept = [name for name in names if f"{level}.{name}" not in without]
            if level == "note":
                model = fit_notes(asked, self.engine.model, kept, self.engine.prior(weights, section))
            else:
                model = fit_sentences(asked, self.engine.model, kept)
            fitted[section] = dict.fromkeys(names, 0.0) | model
        return fitted

    def measure(self, weights: Weights, projects: set[str]) -> Outcomes:
        self.engine.use(weights)
        outcomes: Outcomes = defaultdict(list)
        for tree, present in self.engine.trees(self.with_small_trees):
            suffix = "" if tree == "whole" else f", {tree}"
            for question in self.questions:
                project = self.engine.project(question)
                if project in projects & present:
                    for name, value in self._outcome(question, tree == "whole").items():
                        figure, _, baseline = name.partition(" ")
                        outcomes[f"{figure}{suffix} {baseline}".strip()].append((project, value))
        return outcomes

    def _outcome(self, question: Query, with_baseline: bool) -> dict[str, bool]:
        """The baseline calls FTS5's first hit the answer, and prints the start of its file."""
        reply = self.engine.run("why", question.text)
        answers = [self.engine.name(hit) for hit in reply["hits"] if hit["role"] == "answer"]
        outcome = judged(question, answers, reply["screen"])
        if with_baseline:
            first = self.engine.baseline(question.text)[:1]
            text = "".join(map(self.engine.labels.text, first))
            outcome |= {f"{name} baseline": value for name, value in judged(question, first, text).items()}
        return outcome


def judged(question: Query, answers: list[str], screen: str) -> dict[str, bool]:
    if not question.relevant:
        return {"invented": bool(answers)}
    first_screen = " ".join(screen.split())[:FIRST_SCREEN]
    is_right = any(path in question.relevant for path in answers)
    is_shown = letters(question.reason) in letters(first_screen)
    return {"shown": is_shown, "right": is_right, "wrong": bool(answers) and not is_right}


def fit_notes(asked: list[Asked], mode: str, names: list[str], prior: dict[str, float] | None) -> dict[str, float]:
    notes = [(one, note) for one in asked for note in one.candidates if note.mode == mode]
    outcomes = [note.name in one.question.relevant for one, note in notes]
    weights = logistic([note.features for _, note in notes], outcomes, names, prior=prior)
    full = defaultdict(float, weights)

    answerable, unanswerable = [], []
    for one in asked:
        judged_notes = [(probability(full, n.features), n.name) for n in one.candidates if n.mode == mode]
        if one.tree == "whole" and judged_notes:
            best, name = max(judged_notes)
            if one.question.reason:
                answerable.append(0.0 if name in one.question.relevant else best)
            elif not one.question.relevant:
                unanswerable.append(best)
    max_invented = MAX_INVENTED_FROM_TURNS if prior else MAX_INVENTED[mode]
    threshold = max(quantile(answerable, MAX_WRONG[mode]), quantile(unanswerable, max_invented))
    return weights | {"threshold": threshold}


def quantile(values: list[float], share_above: float) -> float:
    return sorted(values, reverse=True)[int(share_above * len(values))] if values else 0.0


def fit_sentences(asked: list[Asked], mode: str, names: list[str]) -> dict[str, float]:
    lists, chosen = [], []
    for one in asked:
        reason = letters(one.question.reason)
        for note in one.candidates if reason and one.tree == "whole" else []:
            # A reason may run over the end of a sentence, so its middle is looked for.
            middle = reason[len(reason) // 4 : len(reason) - len(reason) // 4]
            holding = [at for at, sentence in enumerate(note.parts) if middle in letters(sentence.name)]
            if holding and note.mode == mode and note.name in one.question.relevant:
                lists.append([sentence.features for sentence in note.parts])
                chosen.append(holding[0])
    return softmax(lists, chosen, names)
