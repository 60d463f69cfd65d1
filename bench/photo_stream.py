"""Learns ROOT/train a few classes at a time, and scores the other folders on the classes so far."""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from command import Command

SCORES = ("balanced_accuracy", "calibration_error")


def long_tail_shares(sizes: dict[str, int], ratio: float, seed: int) -> dict[str, float]:
    """Class sizes fall evenly in log, from the largest to 1 / ratio of it. Ties rank at random."""
    ranked = sorted(sizes)
    random.Random(f"tail {seed}" if seed else 0).shuffle(ranked)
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
    parser.add_argument("--order", type=int, default=0, help="a seed; 0 is alphabetical")
    parser.add_argument(
        "--after", type=int, nargs="+", default=[], help="also score after these tasks"
    )
    reverie = Command(parser)
    arguments = reverie.arguments

    train = arguments.root / "train"
    sizes = {folder.name: len(list(folder.iterdir())) for folder in sorted(train.iterdir())}
    shares = long_tail_shares(sizes, arguments.long_tail, arguments.order)
    if arguments.long_tail == 1:
        shares = dict.fromkeys(sizes, 1.0)
    names = list(sizes)
    if arguments.order:
        random.Random(arguments.order).shuffle(names)
    step = -(-len(names) // arguments.tasks)
    result: dict[str, Any] = {"tasks": 0, "images": 0, "seconds": 0}
    for end in range(step, len(names) + step, step):
        entries = [f"{name}:{shares[name]}" for name in names[end - step : end]]
        task = reverie.learn(train, "--classes", ",".join(entries))
        result["tasks"] += 1
        result["images"] += sum(each["images"] for each in task["classes"])
        result["seconds"] += task["seconds"]
        if end < len(names) and result["tasks"] not in arguments.after:
            continue
        result["bytes"] = arguments.model.stat().st_size
        for part in ("validation", "test"):
            if (folder := arguments.root / part).is_dir():
                scores = reverie.evaluate(folder, "--classes", ",".join(names[:end]))
                result[part] = {key: scores[key] for key in SCORES}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
