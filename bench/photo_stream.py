"""Learns ROOT/train a few classes at a time, in alphabetical order, and scores the rest."""

import argparse
import json
import random
from pathlib import Path

from command import Command


def long_tail_shares(sizes: dict[str, int], ratio: float) -> dict[str, float]:
    """Class sizes fall evenly in log, from the largest to 1 / ratio of it. Ties rank at random."""
    ranked = sorted(sizes)
    random.Random(0).shuffle(ranked)
    ranked.sort(key=lambda name: -sizes[name])
    largest = sizes[ranked[0]]
    return {
        name: min(1.0, largest * ratio ** (-rank / (len(ranked) - 1)) / sizes[name])
        for rank, name in enumerate(ranked)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--tasks", type=int, required=True)
    parser.add_argument("--long-tail", type=float, default=1)
    reverie = Command(parser)
    arguments = reverie.arguments

    train = arguments.root / "train"
    sizes = {folder.name: len(list(folder.iterdir())) for folder in sorted(train.iterdir())}
    shares = dict.fromkeys(sizes, 1.0)
    if arguments.long_tail > 1:
        shares = long_tail_shares(sizes, arguments.long_tail)
    entries = [f"{name}:{shares[name]}" for name in sizes]
    step = -(-len(entries) // arguments.tasks)
    tasks = [
        reverie.learn(train, "--classes", ",".join(entries[first : first + step]))
        for first in range(0, len(entries), step)
    ]
    result = {
        "images": sum(each["images"] for task in tasks for each in task["classes"]),
        "seconds": round(sum(task["seconds"] for task in tasks), 1),
    }
    for part in ("validation", "test"):
        if (arguments.root / part).is_dir():
            scores = reverie.evaluate(arguments.root / part)
            result[part] = {key: scores[key] for key in ("balanced_accuracy", "calibration_error")}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
