import copy
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._data import PathLike, _as_numpy, names_of
from ._errors import UsageError
from ._events import Listener, reporting
from ._learner import runtime_of

MIXED_SIDE = 224


class OwnLearner(Protocol):
    """Images come as N x H x W x C bytes, and labels as their names."""

    def learn(self, images: NDArray[np.uint8], labels: NDArray[np.str_], /) -> object: ...

    def predict_proba(self, images: NDArray[np.uint8], /) -> Any: ...


class Adapter:
    """Gives the runner what it asks of a learner."""

    def __init__(self, given: Any, seed: int) -> None:
        if isinstance(given, type):
            self.learner = given()
        else:
            self.learner = copy.deepcopy(given) if hasattr(given, "learn") else given(seed)
        self.seen: dict[str, None] = {}
        self.shape: list[int] = []

    def learn(self, task: _core.Dataset) -> None:
        if not self.shape:
            self.shape = [size or MIXED_SIDE for size in task.native_shape()]
        labels = task.labels()
        self.seen |= dict.fromkeys(
            sorted(
                set(labels),
                key=lambda name: (0, int(name), "") if name.isdecimal() else (1, 0, name),
            )
        )
        self.learner.learn(self.pixels(task), np.array(labels))

    @property
    def classes(self) -> list[str]:
        own = getattr(self.learner, "classes_", getattr(self.learner, "classes", None))
        return list(self.seen) if own is None else names_of(own)

    def probabilities(self, images: _core.Dataset) -> NDArray[np.float64]:
        result = np.ascontiguousarray(
            _as_numpy(self.learner.predict_proba(self.pixels(images))), float
        )
        if result.shape != (wanted := (len(images), len(self.classes))):
            raise UsageError(f"predict_proba gave the shape {result.shape}, not {wanted}")
        return result

    def pixels(self, images: _core.Dataset) -> NDArray[np.uint8]:
        return images.pixels(*self.shape).reshape(len(images), *self.shape)


def run(
    experiment: PathLike,
    out: PathLike,
    *,
    learners: Mapping[str, OwnLearner | type[OwnLearner] | Callable[[int], OwnLearner]]
    | None = None,
    seeds: Sequence[int] = (),
    budget: str | None = None,
    only: Sequence[str] = (),
    device: str = "cpu",
    threads: int = 0,
    precision: str = "auto",
    progress: Listener = None,
) -> list[dict[str, Any]]:
    """Runs a TOML file or a shipped experiment into the folder `out`, as `reverie run` does.

    `learners` adds your own, by name. Each is an object with `learn(images, labels)` and
    `predict_proba(images)`, which is copied for every run; or its class; or a function from a seed
    to one. The columns of its probabilities follow its `classes_` or `classes`, if it has either,
    and else the order in which the classes came, sorted within each task.

    Returns a record for each stream, variant and metric.
    """
    outside = {name: partial(Adapter, given) for name, given in (learners or {}).items()}
    runtime = runtime_of({"device": device, "threads": threads, "precision": precision})
    with reporting(progress):
        return list(
            json.loads(_core.run(os.fspath(experiment), out, seeds, budget, only, outside, runtime))
        )
