"""What consulting only five experts saves and costs, after 50 short tasks of two colour classes.

It learns 60 images of each class folder, and scores the next 20.
"""

import argparse
import copy
import time
import warnings
from pathlib import Path

import numpy as np

import reverie

SETTINGS = {"generator.steps": 0, "classifier.steps": 120, "expert.steps": 30}


def images_of(folders: list[Path], part: slice) -> reverie.Dataset:
    paths = [path for folder in folders for path in sorted(folder.iterdir())[part]]
    return reverie.Dataset(paths, [path.parent.name for path in paths])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="100 class folders, such as CIFAR-100's")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    folders = sorted(arguments.root.iterdir())
    folders = [folders[i] for i in np.random.default_rng(0).permutation(len(folders))]
    learner = reverie.Learner("dfgr-plus", settings=SETTINGS, progress=False)
    models = {}
    for task in range(1, 51):
        learner.learn(images_of(folders[2 * task - 2 : 2 * task], slice(60)))
        if task in (5, 50):
            models[f"{task} tasks"] = copy.deepcopy(learner)
    learner.configure(settings={"expert.consulted": 0})
    scored = images_of(folders, slice(60, 80))
    for name, model in (models | {"50 tasks, all experts": learner}).items():
        model.predict(images_of(folders, slice(1)))
        start = time.perf_counter()
        accuracy = model.evaluate(scored)["accuracy"]
        milliseconds = 1000 * (time.perf_counter() - start) / len(scored)
        print(f"{name}: {milliseconds:.1f} ms an image, accuracy {100 * accuracy:.1f}", flush=True)


if __name__ == "__main__":
    main()
