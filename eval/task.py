"""What every task has: a way to fit its weights on some projects, and to measure on others."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol

from table import Weights

# For each figure, its value for each item, with the item's project. The figure is their mean.
Outcomes = dict[str, list[tuple[str, float]]]


class Task(Protocol):
    def fit(self, weights: Weights, projects: set[str], without: Collection[str] = ()) -> Weights:
        """The sections that it refits from these projects. Features in `without` get no weight."""

    def measure(self, weights: Weights, projects: set[str]) -> Outcomes:
        """Runs the real engine under these weights on these projects' labels."""

    def signals(self, weights: Weights) -> list[str]:
        """The names that `without` may hold."""
