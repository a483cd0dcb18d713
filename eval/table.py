"""The table of weights, which is read and rewritten with its comments in place."""

from __future__ import annotations

import re
from pathlib import Path

FILE = Path(__file__).resolve().parent.parent / "crates/core/src/weights/weights.toml"
SECTION = re.compile(r"\[([\w.]+)\]")
WEIGHT = re.compile(r"(\w+) = (-?[\d.]+) *(#.*)?")
COMMENT_COLUMN = 24

Weights = dict[str, dict[str, float]]


def read() -> Weights:
    weights: Weights = {}
    for line in FILE.read_text("utf-8").splitlines():
        if heading := SECTION.fullmatch(line):
            section = weights.setdefault(heading[1], {})
        elif weight := WEIGHT.fullmatch(line):
            section[weight[1]] = float(weight[2])
    return weights


def write(weights: Weights) -> None:
    lines = []
    for line in FILE.read_text("utf-8").splitlines():
        if heading := SECTION.fullmatch(line):
            section = weights[heading[1]]
        elif weight := WEIGHT.fullmatch(line):
            line = f"{weight[1]} = {round(section[weight[1]], 2) + 0.0}"
            if weight[3]:
                line = f"{line:{COMMENT_COLUMN - 1}} {weight[3]}"
        lines.append(line)
    FILE.write_text("\n".join(lines) + "\n", "utf-8")


def changed(weights: Weights, changes: Weights) -> Weights:
    return {name: section | changes.get(name, {}) for name, section in weights.items()}
