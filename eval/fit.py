#!/usr/bin/env python3
"""Refits the weights on every project of a labelled folder of notes, and rewrites their table."""

import options
import table


def main() -> None:
    weights = table.read()
    for engine, tasks in options.tasks(options.parser(__doc__).parse_args()):
        for name, task in tasks.items():
            weights = table.changed(weights, task.fit(weights, set(engine.labels.sizes)))
            table.write(weights)
            print(f"fitted {name} ({engine.model})", flush=True)


if __name__ == "__main__":
    main()
