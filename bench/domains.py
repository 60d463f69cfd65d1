"""A domain a task, beside all domains at once. The images lie in DOMAIN/CLASS/ folders."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from stream_sets import Images

import reverie


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path, help="a file from `reverie encode`")
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with np.load(arguments.features) as saved:
        images = Images(saved["features"], saved["labels"])
        domains = np.array([Path(each).parts[-3] for each in saved["inputs"]])
        settings = {"backbone.width": int(saved["width"].item())}

    def accuracy(tasks: list[Images], scored: Images) -> float:
        learner = reverie.Learner(settings=settings, progress=False)
        for task in tasks:
            learner.learn(task.dataset())
        return float(learner.evaluate(scored.dataset())["balanced_accuracy"])

    results = []
    for seed in range(arguments.draws):
        random = np.random.default_rng(seed)
        held = random.random(len(images)) < 0.3
        tasks = [
            images[~held & (domains == each)] for each in random.permutation(np.unique(domains))
        ]
        results.append([accuracy(each, images[held]) for each in (tasks, [images[~held]])])
    print("a domain a task {:.1f}, all at once {:.1f}".format(*100 * np.mean(results, 0)))


if __name__ == "__main__":
    main()
