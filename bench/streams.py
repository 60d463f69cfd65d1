"""Small, uneven and repeated updates on real sets that stream_sets.py has saved.

Half of a set's classes, in a random order, are the first task. Figures are percentages, and the
mean of the draws. `logistic` is a logistic regression on all the images at once: for
photos, on the last layer.
"""

import argparse
import copy
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from rivals import logistic_accuracy, megabytes
from stream_sets import WIDTH, Array, Images, load

import reverie

Figures = dict[str, float]
LARGE = 200
RARE = (10, 5, 1)
STREAMED_CLASSES = 5
STREAMED_IMAGES = 20
CORRECTIONS = 10
AUDITED_SIZES = (5, 20, 100, 300)


class Draw:
    """One class order and one choice of images."""

    def __init__(self, path: Path, part: str, seed: int, settings: dict[str, str]) -> None:
        self.path, self.settings = path, settings
        random = np.random.default_rng(seed)
        self.pool, self.scored = load(path, part, random)
        if self.pool.x.ndim == 2:
            self.settings = {"backbone.width": str(WIDTH)} | settings
        self.classes = [int(label) for label in random.permutation(np.unique(self.pool.y))]
        half = (len(self.classes) + 1) // 2
        self.old, self.new = self.classes[:half], self.classes[half:]
        self.first_task = self.pool.first(dict.fromkeys(self.old, LARGE))

    def learned(self, *tasks: Images, start: reverie.Learner | None = None) -> reverie.Learner:
        learner = copy.deepcopy(start or reverie.Learner(settings=self.settings, progress=False))
        for task in tasks:
            learner.learn(task.dataset())
        return learner

    @cached_property
    def base(self) -> reverie.Learner:
        return self.learned(self.first_task)

    def accuracy(self, learner: reverie.Learner, classes: list[int]) -> float:
        return float(learner.evaluate(self.scored.of(classes).dataset())["balanced_accuracy"])

    def scores(self, learner: reverie.Learner, training: Images) -> Figures:
        scored = self.scored.of(np.unique(training.y))
        result = learner.evaluate(scored.dataset())
        estimated = [each for each in learner.info()["classes"] if each.get("estimate_images")]
        truths, counts = (
            np.array([result["per_class"][each["name"]][key] for each in estimated])
            for key in ("accuracy", "images")
        )
        accuracy, low, high = (
            np.array([each[key] for each in estimated])
            for key in ("estimated_accuracy", "estimate_low", "estimate_high")
        )
        # The scored images are a sample too.
        slack = 2 * np.sqrt(accuracy * (1 - accuracy) / counts) + 1e-9
        return {
            "accuracy": result["balanced_accuracy"],
            "logistic": logistic_accuracy(learner, training, scored),
            "calibration": result["calibration_error"],
            "overconfidence": float(learner.predict_proba(scored.dataset()).max(1).mean())
            - result["accuracy"],
            "estimate bias": float(np.mean(accuracy - truths)),
            "in interval": float(np.mean((low - slack <= truths) & (truths <= high + slack))),
        }

    def foreign(self) -> list[Images]:
        """A hundred images of each other set of the same kind in the folder."""
        sets = []
        for path in sorted(set(self.path.parent.glob("*.npz")) - {self.path}):
            with np.load(path) as saved:
                if saved["x"].shape[1:] == self.pool.x.shape[1:]:
                    sets.append(Images(saved["x"], saved["y"])[:: len(saved["y"]) // 100])
        return sets


def balanced(draw: Draw) -> Figures:
    second = draw.pool.first(dict.fromkeys(draw.new, LARGE))
    return draw.scores(draw.learned(second, start=draw.base), draw.first_task + second)


def few(draw: Draw) -> Figures:
    """Five images of every class."""
    first, second = (draw.pool.first(dict.fromkeys(each, 5)) for each in (draw.old, draw.new))
    return draw.scores(draw.learned(first, second), first + second)


def rare(draw: Draw) -> Figures:
    """Classes of 10, 5 and 1 join the large ones."""
    second = draw.pool.first({label: RARE[i % 3] for i, label in enumerate(draw.new)})
    learner = draw.learned(second, start=draw.base)
    loss = draw.accuracy(draw.base, draw.old) - draw.accuracy(learner, draw.old)
    return {"large lose": loss, **draw.scores(learner, draw.first_task + second)}


def tail(draw: Draw) -> Figures:
    """Class sizes fall evenly in log, from 200 to 4, in the order of the set's own sizes."""
    ranked = sorted(draw.classes, key=lambda label: -np.sum(draw.pool.y == label))
    sizes = dict(zip(ranked, np.geomspace(LARGE, 4, len(ranked)).round().astype(int), strict=True))
    first, second = (draw.pool.first({k: sizes[k] for k in each}) for each in (draw.old, draw.new))
    return draw.scores(draw.learned(first, second), first + second)


def singles(draw: Draw) -> Figures:
    """Up to five new classes get 20 images each: in one call, or one image a call."""
    new = draw.new[:STREAMED_CLASSES]
    second = draw.pool.first(dict.fromkeys(new, STREAMED_IMAGES))
    order = np.random.default_rng(0).permutation(len(second))
    streamed = draw.learned(*(second[[i]] for i in order), start=draw.base)
    return {
        "one call": draw.accuracy(draw.learned(second, start=draw.base), draw.old + new),
        **draw.scores(streamed, draw.first_task + second),
    }


def corrections(draw: Draw) -> Figures:
    """Ten misclassified images are taught, one a call, and all are asked for at the end."""
    second = draw.pool.first(dict.fromkeys(draw.new, LARGE))
    before = draw.learned(second, start=draw.base)
    answers = np.array(before.predict(draw.scored.dataset()), int)
    wrong = np.random.default_rng(0).permutation(np.flatnonzero(answers != draw.scored.y))
    wrong = wrong[:CORRECTIONS]
    if len(wrong) == 0:
        return {}
    after = draw.learned(*(draw.scored[[i]] for i in wrong), start=before)
    rest = draw.scored[np.delete(np.arange(len(draw.scored)), wrong)].dataset()
    return {
        "then right": after.evaluate(draw.scored[wrong].dataset())["accuracy"],
        "cost": before.evaluate(rest)["accuracy"] - after.evaluate(rest)["accuracy"],
    }


def unknown(draw: Draw) -> Figures:
    """The share that is called unknown. `foreign` is that of the other set with the least."""

    def flagged(images: Images) -> float:
        return float(np.mean(draw.base.novelty(images.dataset()) > 1))

    return {
        "known": flagged(draw.scored.of(draw.old)),
        "unlearned": flagged(draw.scored.of(draw.new)),
        "foreign": min(map(flagged, draw.foreign()), default=np.nan),
    }


def factory(draw: Draw) -> Figures:
    """For tiles: 200 good ones and 50 of two defects, and then 10, 5 and 3 of the other three."""
    if draw.path.stem != "tiles":
        return {}
    blowhole, broken, crack, fray, free, uneven = range(6)
    first = draw.pool.first({free: 200, blowhole: 50, uneven: 50})
    learner = draw.learned(first, draw.pool.first({broken: 10, crack: 5, fray: 3}))
    probabilities = learner.predict_proba(draw.scored.dataset())
    column = learner.classes.index(str(free))
    doubt: Array = np.delete(probabilities, column, 1).sum(1)
    good = draw.scored.y == free
    return {
        "false alarms": float(np.mean(probabilities[good].argmax(1) != column)),
        "caught at 5%": float(np.mean(doubt[~good] > np.quantile(doubt[good], 0.95))),
    }


def in_ten_tasks(draw: Draw, images: Images) -> Figures:
    tasks = [images.of(each) for each in np.array_split(draw.classes, min(10, len(draw.classes)))]
    learner = draw.learned(*tasks)
    result = learner.evaluate(draw.scored.dataset())
    return {
        "accuracy": result["balanced_accuracy"],
        "calibration": result["calibration_error"],
        "logistic": logistic_accuracy(learner, images, draw.scored),
        "MB": megabytes(learner) / 100,  # Every figure is printed times 100.
    }


def whole(draw: Draw) -> Figures:
    """All the images, in ten tasks or one for each class."""
    return in_ten_tasks(draw, draw.pool)


def long_tail(draw: Draw) -> Figures:
    """As `whole`, with class sizes that fall evenly in log to a hundredth of the largest."""
    largest = np.bincount(draw.pool.y).max()
    sizes = np.geomspace(largest, largest / 100, len(draw.classes)).round().astype(int)
    ranked = np.random.default_rng(draw.classes).permutation(draw.classes)
    return in_ten_tasks(draw, draw.pool.first(dict(zip(ranked, sizes, strict=True))))


def membership(draw: Draw) -> Figures:
    """The audit's AUCs for classes of several sizes, and for dropped ones. Not for pixels."""
    figures: Figures = {}
    for size in AUDITED_SIZES if draw.pool.x.ndim == 2 else ():
        enough = [label for label in draw.classes if np.sum(draw.pool.y == label) >= size][:10]
        if len(enough) < 2:
            continue
        training = draw.pool.first(dict.fromkeys(enough, size))
        learner = draw.learned(training)
        audit = learner.audit(training.dataset(), draw.scored.dataset())
        figures |= {
            f"of {size}": audit["membership_auc"],
            f"informed {size}": audit["informed_auc"],
        }
        if size == 100:
            gone = enough[: len(enough) // 2]
            learner.drop_classes([str(label) for label in gone])
            audit = learner.audit(training.of(gone).dataset(), draw.scored.of(gone).dataset())
            figures["dropped"] = audit["membership_auc"]
    return figures


CASES: dict[str, Callable[[Draw], Figures]] = {
    case.__name__: case
    for case in (
        balanced,
        few,
        rare,
        tail,
        singles,
        corrections,
        unknown,
        factory,
        whole,
        long_tail,
        membership,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="files from stream_sets.py")
    parser.add_argument("--part", choices=["validation", "test"], default="validation")
    parser.add_argument(
        "--cases",
        choices=CASES,
        nargs="+",
        default=[case for case in CASES if case not in ("whole", "long_tail")],
    )
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--sweep", help="an option and its values, as head.ridge=0.5,1,2")
    parser.add_argument("--epsilon", help="for differential privacy")
    arguments = parser.parse_args()
    if arguments.sweep and arguments.part == "test":
        parser.error("settings are chosen on the validation part")
    warnings.simplefilter("ignore")
    name, _, values = (arguments.sweep or "").partition("=")
    for path in arguments.sets:
        for settings in [{name: value} for value in values.split(",")] if name else [{}]:
            if arguments.epsilon:
                settings["privacy.epsilon"] = arguments.epsilon
            draws = [Draw(path, arguments.part, seed, settings) for seed in range(arguments.draws)]
            for case in arguments.cases:
                if results := [figures for draw in draws if (figures := CASES[case](draw))]:
                    means = {key: np.mean([each[key] for each in results]) for key in results[0]}
                    text = ", ".join(f"{key} {100 * value:.1f}" for key, value in means.items())
                    print(f"{path.stem:10} {case:12} {text}", settings or "", flush=True)


if __name__ == "__main__":
    main()
