"""`why` with no judge: whether the reason is in the evidence and is shown, the answer right, and nothing invented."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from engine import Engine
from labels import Query, letters
from regression import Features, logistic, probability, softmax
from table import Weights, changed
from task import Outcomes

FIRST_SCREEN = 1500
# The threshold is the lowest at which the training projects stay within these rates.
MAX_WRONG = 0.045
MAX_INVENTED = 0.125
# The passages that are least likely under the present weights teach nothing.
PASSAGES_FITTED = 200
UNFITTED = ("answer.bias", "answer.threshold", "passage.narration", "passage.rejection")


class Why:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.questions = engine.labels.questions + engine.labels.unanswered
        self.sections = {level: f"{engine.labels.prefix}why.{level}" for level in ("passage", "answer")}
        self._passages: dict[Query, tuple[list[Features], int]] = {}

    def signals(self, weights: Weights) -> list[str]:
        return [f"{level}.{name}" for level in self.sections for name in self._names(weights, level, ())]

    def _names(self, weights: Weights, level: str, without: Collection[str]) -> list[str]:
        names = weights[self.sections[level]]
        return [name for name in names if f"{level}.{name}" not in (*UNFITTED, *without)]

    def fit(self, weights: Weights, projects: set[str], without: Collection[str] = ()) -> Weights:
        """One set of weights serves with every model, and it is fitted by words."""
        if self.engine.model != "words":
            return {}
        fitted = {section: dict.fromkeys(self._names(weights, level, ()), 0.0) for level, section in self.sections.items()}
        known = [one for question, one in self.passages(weights).items() if self.engine.project(question) in projects]
        lists, chosen = [features for features, _ in known], [at for _, at in known]
        fitted[self.sections["passage"]] |= softmax(lists, chosen, self._names(weights, "passage", without))
        # The features of an answer depend on the weights of its passages.
        self.engine.use(changed(weights, fitted))
        fitted[self.sections["answer"]] |= self._fit_answers(weights, projects, without)
        return fitted

    def passages(self, weights: Weights) -> dict[Query, tuple[list[Features], int]]:
        """For each question whose reason was retrieved, its passages, and which of them holds the reason."""
        if self._passages:
            return self._passages
        self.engine.use(weights)
        present = weights[self.sections["passage"]]
        for question in self.engine.labels.questions:
            # A reason may run over the end of a passage, so its middle is looked for.
            reason = letters(question.reason)
            middle = reason[len(reason) // 4 : len(reason) - len(reason) // 4]
            rows = [
                (document.name in question.relevant and middle in letters(part.name), part.features)
                for document in self.engine.examples("passage", question.text)
                for part in document.parts
                if not part.features["narration"]
            ]
            rows.sort(key=lambda row: (row[0], sum(present[name] * x for name, x in row[1].items())), reverse=True)
            if rows and rows[0][0]:
                self._passages[question] = [features for _, features in rows[:PASSAGES_FITTED]], 0
        return self._passages

    def _fit_answers(self, weights: Weights, projects: set[str], without: Collection[str]) -> Features:
        asked = []
        for tree, present in self.engine.trees():
            for question in self.questions:
                if self.engine.project(question) in projects & present:
                    # Many people type no capitals, and then nothing shows which words are names.
                    text = question.text.lower() if tree == "150 notes" else question.text
                    for best in self.engine.examples("answer", text)[:1]:
                        asked.append((tree, question, best.features, best.name in question.relevant))
        prior = self.engine.prior(weights, self.sections["answer"])
        names = self._names(weights, "answer", without)
        model = logistic([row[2] for row in asked], [row[3] for row in asked], names, prior=prior)
        wrong: list[float] = []
        invented: list[float] = []
        for tree, question, features, is_right in asked:
            if tree == "whole":
                odds = 0.0 if is_right else probability(defaultdict(float, model), features)
                (wrong if question.relevant else invented).append(odds)
        return model | {"threshold": max(quantile(wrong, MAX_WRONG), quantile(invented, MAX_INVENTED))}

    def measure(self, weights: Weights, projects: set[str]) -> Outcomes:
        self.engine.use(weights)
        outcomes: Outcomes = defaultdict(list)
        for tree, present in self.engine.trees(self.engine.model == "words"):
            suffix = "" if tree == "whole" else f", {tree}"
            for question in self.questions:
                project = self.engine.project(question)
                if project in projects & present:
                    for name, value in self._outcome(question, tree == "whole").items():
                        figure, _, baseline = name.partition(" ")
                        outcomes[f"{figure}{suffix} {baseline}".strip()].append((project, value))
        return outcomes

    def _outcome(self, question: Query, is_whole_tree: bool) -> dict[str, bool]:
        """The baseline calls FTS5's first hit the answer, and prints the start of its file."""
        reply = self.engine.run("why", question.text)
        answers = [self.engine.name(hit) for hit in reply["hits"] if hit["role"] == "answer"]
        outcome = judged(question, answers, reply["screen"])
        if is_whole_tree:
            first = self.engine.baseline(question.text)[:1]
            text = "".join(map(self.engine.labels.text, first))
            outcome |= {f"{name} baseline": value for name, value in judged(question, first, text).items()}
        if is_whole_tree and question.relevant:
            outcome["evidence"] = letters(question.reason) in letters(self.engine.run("evidence", question.text))
        return outcome


def judged(question: Query, answers: list[str], screen: str) -> dict[str, bool]:
    if not question.relevant:
        return {"invented": bool(answers)}
    first_screen = " ".join(screen.split())[:FIRST_SCREEN]
    is_right = any(path in question.relevant for path in answers)
    is_shown = letters(question.reason) in letters(first_screen)
    return {"shown": is_shown, "right": is_right, "wrong": bool(answers) and not is_right}


def quantile(values: list[float], share_above: float) -> float:
    return sorted(values, reverse=True)[int(share_above * len(values))] if values else 0.0
