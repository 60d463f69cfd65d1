"""The magnetic tile defects: accuracy, a tuned false-alarm rate, and heat maps against the masks.

Each draw splits the tiles at random, and learns the six classes in three tasks.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from PIL import Image
from rivals import logistic_accuracy, megabytes
from stream_sets import WIDTH, Array, Images

import reverie

FALSE_ALARMS = 0.05
BACKBONE = "facebook/dinov2-small"


def learned(images: Images, random: np.random.Generator) -> reverie.Learner:
    learner = reverie.Learner(settings={"backbone.width": WIDTH}, progress=False)
    for classes in np.array_split(random.permutation(np.unique(images.y)), 3):
        learner.learn(images.of(classes).dataset())
    return learner


def from_features(tiles: Images, seed: int) -> dict[str, float]:
    """Accuracy learns 70%. Thresholds learn half, are tuned on a quarter, and score the rest."""
    random = np.random.default_rng(seed)
    training, scored = tiles.split(0.3, random)
    learner = learned(training, random)
    whole = {
        "balanced accuracy": learner.evaluate(scored.dataset())["balanced_accuracy"],
        "logistic regression": logistic_accuracy(learner, training, scored),
        "MB": megabytes(learner) / 100,  # Every figure is printed times 100.
    }
    parts = random.permutation(len(tiles)) % 4
    learner, scored = learned(tiles[parts < 2], random), tiles[parts == 3]
    learner.tune(tiles[parts == 2].dataset(), false_alarms=FALSE_ALARMS, normal="MT_Free")
    alarms = np.not_equal(learner.predict(scored.dataset()), "MT_Free")
    return whole | {
        "false alarms": alarms[scored.y == "MT_Free"].mean(),
        "caught": alarms[scored.y != "MT_Free"].mean(),
    }


def touches(heat: Array, mask_file: Path) -> bool:
    mask = np.asarray(Image.open(mask_file).convert("L")) > 127
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    band = np.array_split(mask, heat.shape[0])[row]
    return bool(np.array_split(band, heat.shape[1], axis=1)[column].any())


def pointing(paths: Array, labels: Array, seed: int) -> list[bool]:
    """For each rightly named defect among 30% of the tiles: whether its hottest patch is on it."""
    random = np.random.default_rng(seed)
    training, scored = Images(paths, labels).split(0.3, random)
    learner = reverie.Learner(backbone=BACKBONE, progress=False)
    for classes in np.array_split(random.permutation(np.unique(labels)), 3):
        learner.learn(list(training.of(classes).x), training.of(classes).y)
    defects = scored[scored.y != "MT_Free"]
    return [
        touches(np.array(answer["maps"]["evidence"]), path.with_suffix(".png"))
        for answer, path, label in zip(
            learner.explain(list(defects.x)), defects.x, defects.y, strict=True
        )
        if answer["label"] == label
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds MT_Free and the others")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--map-draws", type=int, default=1, help="each encodes the tiles again")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = np.array(sorted(arguments.root.glob("MT_*/Imgs/*.jpg")))
    labels = np.array([path.parts[-3] for path in paths])
    if arguments.draws:
        tiles = Images(
            reverie.Learner(backbone=BACKBONE, progress=False).encode(list(paths)), labels
        )
        draws = [from_features(tiles, seed) for seed in range(100, 100 + arguments.draws)]
        for name in draws[0]:
            values = 100 * np.array([each[name] for each in draws])
            ends = f"from {values.min():.1f} to {values.max():.1f}"
            print(f"{name}: {values.mean():.1f} ± {values.std():.1f}, {ends}", flush=True)
    for seed in range(100, 100 + arguments.map_draws):
        hits = pointing(paths, labels, seed)
        print(f"hottest patch on the mask: {100 * np.mean(hits):.1f} of {len(hits)} defects")


if __name__ == "__main__":
    main()
