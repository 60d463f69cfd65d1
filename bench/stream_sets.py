"""Saves a data set for streams.py: photos as DINOv2 features, small grey images as they are."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import reverie

Array = NDArray[Any]
WIDTH = 384  # Of DINOv2-small's last layer.
TEST_SHARE = 0.3
VALIDATION_SHARE = 0.3
MOST_SCORED = 200


@dataclass
class Images:
    """Feature vectors or pixels, with class numbers."""

    x: Array
    y: Array

    def __getitem__(self, chosen: Any) -> "Images":
        return Images(self.x[chosen], self.y[chosen])

    def __add__(self, other: "Images") -> "Images":
        return Images(np.concatenate([self.x, other.x]), np.concatenate([self.y, other.y]))

    def __len__(self) -> int:
        return len(self.y)

    def of(self, classes: Any) -> "Images":
        return self[np.isin(self.y, list(classes))]

    def dataset(self) -> reverie.Dataset:
        if self.x.ndim == 2:
            return reverie.Dataset.from_vectors(self.x, self.y)
        return reverie.Dataset(self.x, self.y)

    def split(self, share: float, random: np.random.Generator) -> tuple["Images", "Images"]:
        """The rest, shuffled, and about that share of each class, up to MOST_SCORED."""
        mixed = self[random.permutation(len(self))]
        taken = np.zeros(len(self), bool)
        for label in np.unique(self.y):
            own = np.flatnonzero(mixed.y == label)
            taken[own[: min(round(share * len(own)), MOST_SCORED)]] = True
        return mixed[~taken], mixed[taken]

    def first(self, sizes: dict[int, int]) -> "Images":
        """At most so many of each class."""
        return self[np.concatenate([np.flatnonzero(self.y == k)[:n] for k, n in sizes.items()])]


def load(path: Path, part: str, random: np.random.Generator) -> tuple[Images, Images]:
    """Images to draw lessons from, and others to score on. Validation never reads the test part."""
    with np.load(path) as saved:
        pool = Images(saved["x"], saved["y"])
        if part == "validation":
            return pool.split(VALIDATION_SHARE, random)
        return pool.split(0, random)[0], Images(saved["test_x"], saved["test_y"])


def read(source: str, side: int) -> Images:
    if source.endswith(".npz") and not side:
        with np.load(source) as saved:
            return Images(saved["features"], np.unique(saved["labels"], return_inverse=True)[1])
    data = reverie.Dataset(source)
    if side:
        x: Array = data._core.pixels(side, side, 1).reshape(-1, side, side)
    else:
        x = reverie.Learner(backbone="facebook/dinov2-small").encode(data)
    return Images(x, np.unique(data.labels, return_inverse=True)[1])


def save(path: Path, train: Images, test: Images | None) -> None:
    if test is None:
        train, test = train.split(TEST_SHARE, np.random.default_rng(0))
    np.savez(path, x=train.x, y=train.y, test_x=test.x, test_y=test.y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="FOLDER/NAME.npz")
    parser.add_argument("train", help="any DATA, or a file from `reverie encode`")
    parser.add_argument("test", nargs="?", help="else 30%% of the training images are set aside")
    parser.add_argument("--grey", type=int, default=0, help="keep pixels, at this side")
    arguments = parser.parse_args()
    test = read(arguments.test, arguments.grey) if arguments.test else None
    save(arguments.out, read(arguments.train, arguments.grey), test)


if __name__ == "__main__":
    main()
