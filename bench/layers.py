"""Compares choices of `backbone.layers` by balanced accuracy on validation images.

Each set is a training set from `reverie encode --set backbone.layers=...`, with every layer in it.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from stream_sets import VALIDATION_SHARE, WIDTH, Images

import reverie

SIZES = (10, 200)


def chosen(images: Images, encoded: list[str], layers: str) -> Images:
    vectors = dict(zip(encoded, np.split(images.x, len(encoded), 1), strict=True))
    taps = [word.partition("*") for word in layers.split()]
    return Images(np.hstack([vectors[name] * float(by or 1) for name, _, by in taps]), images.y)


def accuracy(images: Images, size: int, seed: int) -> float:
    pool, scored = images.split(VALIDATION_SHARE, np.random.default_rng(seed))
    learner = reverie.Learner(
        settings={"estimate.share": 0, "backbone.width": WIDTH}, progress=False
    )
    learner.learn(pool.first(dict.fromkeys(np.unique(pool.y), size)).dataset())
    return float(learner.evaluate(scored.dataset())["balanced_accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--encoded", required=True, help="their layers, from the deepest")
    parser.add_argument("--layers", nargs="+", required=True, help="each as 'c12 c9 p6*0.7'")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    files = [np.load(path) for path in arguments.sets]
    sets = [Images(f["features"], np.unique(f["labels"], return_inverse=True)[1]) for f in files]
    print(*(f"{path.stem} of {size}" for path in arguments.sets for size in SIZES), sep=", ")
    for layers in arguments.layers:
        scores = []
        for images in (chosen(each, arguments.encoded.split(), layers) for each in sets):
            seeds = range(max(1, 5000 // len(images)))  # Small sets need more draws.
            scores += [np.mean([accuracy(images, size, seed) for seed in seeds]) for size in SIZES]
        print(*(f"{100 * x:.1f}" for x in [*scores, np.mean(scores)]), layers, flush=True)


if __name__ == "__main__":
    main()
