from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._data import Dataset, Images, Labels, PathLike, names_of
from ._errors import Error, UsageError
from ._events import Listener, reporting

Settings = Mapping[str, str | int | float | bool] | None


def runtime_of(fields: Mapping[str, Any]) -> _core.Runtime:
    runtime = _core.Runtime()
    for name, value in fields.items():
        setattr(runtime, name, value)
    return runtime


def version_of(path: PathLike) -> bytes:
    """A model file's first bytes, which hold its checksum."""
    try:
        with open(path, "rb") as file:
            return file.read(68)
    except OSError:
        return b""


def methods() -> dict[str, str]:
    """The methods, with a line on each."""
    return dict(_core.methods())


def compare(
    images: Images,
    labels: Labels = None,
    *,
    backbones: Sequence[PathLike] = (),
    per_class: int = 40,
    device: str = "cpu",
    progress: Listener = None,
) -> list[dict[str, Any]]:
    """What `reverie compare` prints as JSON: each backbone's accuracy and time on a sample."""
    data = Dataset(images, labels, part="train")._core
    names = [os.fspath(name) for name in backbones]
    with reporting(progress):
        return list(
            json.loads(_core.compare(data, names, per_class, runtime_of({"device": device})))
        )


class Learner:
    """A classifier that learns one task at a time and keeps none of its images.

    `method`, `backbone`, `budget`, `seed` and `epsilon` are as for `reverie learn`, and `settings`
    is its `--set`. `sample_range`, `bands` and `pages` are its `--range`, `--bands` and `--pages`.
    `progress` is True for a bar, False for none, or a function that takes a Progress; the
    default is a bar in a terminal or notebook. `metrics` is a file for the losses as JSON lines.
    `checkpoint` is a file from which an interrupted `learn` goes on; `save` removes it.

    Images are whatever Dataset takes. A call that raises, as on Ctrl-C, leaves the learner as it
    was. Any method may be called from several threads at once.
    """

    _has_borrowed = False

    def __init__(
        self,
        method: str | None = None,
        *,
        backbone: PathLike | None = None,
        budget: str | None = None,
        seed: int | None = None,
        epsilon: float | None = None,
        settings: Settings = None,
        sample_range: tuple[float, float] | None = None,
        bands: Sequence[int] = (),
        pages: Sequence[int] = (),
        device: str = "cpu",
        threads: int = 0,
        precision: str = "auto",
        skip_unreadable: bool = False,
        progress: Listener = None,
        metrics: PathLike = "",
        checkpoint: PathLike = "",
    ) -> None:
        self.progress = progress
        self._runtime = {
            "device": str(device),
            "threads": threads,
            "precision": precision,
            "skip_unreadable": skip_unreadable,
            "metrics_file": os.fspath(metrics),
            "checkpoint_file": os.fspath(checkpoint),
        }
        self._writing = threading.RLock()
        self._versions: dict[str, bytes] = {}
        self._core = _core.Learner(runtime_of(self._runtime))
        if epsilon is not None:
            if not epsilon > 0:
                raise UsageError(f"epsilon must be above 0, not {epsilon}")
            settings = {**(settings or {}), "privacy.epsilon": epsilon}
        self.configure(
            method=method,
            backbone=backbone,
            budget=budget,
            seed=seed,
            settings=settings,
            sample_range=sample_range,
            bands=bands,
            pages=pages,
        )

    @staticmethod
    def load(path: PathLike, *, backbone: PathLike | None = None, **runtime: Any) -> Learner:
        """Opens a model file. `backbone` is the folder of its backbone, if that has moved.

        The other keywords are the constructor's, from `device` on.
        """
        own = {"method", "budget", "seed", "epsilon", "settings", "sample_range", "bands", "pages"}
        if chosen := runtime.keys() & own:
            raise UsageError(f"a model brings its own {min(chosen)}; change it with configure()")
        learner = Learner(**runtime)
        learner._versions[os.path.realpath(path)] = version_of(path)
        learner._core = _core.Learner.load(path, runtime_of(learner._runtime))
        if backbone is not None:
            learner.configure(backbone=backbone)
        return learner

    def configure(
        self,
        *,
        method: str | None = None,
        backbone: PathLike | None = None,
        budget: str | None = None,
        seed: int | None = None,
        settings: Settings = None,
        sample_range: tuple[float, float] | None = None,
        bands: Sequence[int] = (),
        pages: Sequence[int] = (),
    ) -> None:
        """Changes options; the head's take effect at once. Those that shape a network cannot."""
        texts = {
            name: str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
            for name, value in (settings or {}).items()
        }
        if backbone is not None:
            texts["backbone"] = os.fspath(backbone)
        if seed is not None and seed < 0:
            raise UsageError(f"the seed must be 0 or more, not {seed}")
        with self._changing() as core:
            core.configure(method, budget, seed, texts, sample_range, bands, pages)

    def learn(
        self, images: Images, labels: Labels = None, *, tag: str | None = None
    ) -> list[dict[str, Any]]:
        """Learns new classes, more images of known ones, or both. Returns a record per class.

        With a `tag`, what the images add is kept apart for forget().
        """
        if tag == "":
            raise UsageError("a tag cannot be empty")
        with self._changing() as core:
            learned: list[dict[str, Any]] = json.loads(
                core.learn(Dataset(images, labels, part="train")._core, tag or "")
            )
        return learned

    def tune(
        self,
        held_out: Images | None = None,
        labels: Labels = None,
        *,
        false_alarms: float | None = None,
        normal: str = "",
        alarm: str = "",
        accuracy: float | None = None,
        least_confidence: float | None = None,
        priors: Mapping[str, float] | None = None,
    ) -> dict[str, Any]:
        """Replaces the operating point, as `reverie tune` does; with no target it removes it.

        Returns how the held-out images fare at the new one.
        """
        shares = {str(name): share for name, share in (priors or {}).items()}
        targets = _core.Targets(
            shares, false_alarms, str(normal), str(alarm), accuracy, least_confidence
        )
        with self._changing() as core:
            data = None if held_out is None else Dataset(held_out, labels, part="test")._core
            return dict(json.loads(core.tune(targets, data)))

    @overload
    def predict(self, images: Images) -> list[str]: ...
    @overload
    def predict(self, images: Images, *, top: int) -> list[dict[str, Any]]: ...

    def predict(self, images: Images, *, top: int | None = None) -> list[Any]:
        """The name of each image's class, in input order.

        With `top`, each gets what `reverie predict` prints as JSON: so many guesses, and novelty.
        """
        with reporting(self.progress):
            data = Dataset(images, part="test")._core
            if top is None:
                return self._core.predict(data)
            return list(json.loads(self._core.describe(data, top, False, "")))

    def explain(
        self, images: Images, folder: PathLike = "", *, top: int = 1
    ) -> list[dict[str, Any]]:
        """As predict() with `top`, and the `maps` of each image. `folder` gets them as pictures."""
        with reporting(self.progress):
            data = Dataset(images, part="test")._core
            return list(json.loads(self._core.describe(data, top, True, folder)))

    def predict_proba(self, images: Images) -> NDArray[np.float64]:
        """Probabilities, with a row for each image and a column for each of `classes`."""
        data = Dataset(images, part="test")
        with reporting(self.progress):
            return self._core.probabilities(data._core).reshape(len(data), -1)

    def novelty(self, images: Images) -> NDArray[np.float64]:
        """Each image's distance from the nearest class. Above 1, it is unlike them all."""
        with reporting(self.progress):
            return self._core.novelty(Dataset(images, part="test")._core)

    def encode(self, images: Images) -> NDArray[np.float32]:
        """A feature vector for each image. Before the first task, they are the backbone's."""
        with reporting(self.progress):
            values, length = self._core.encode(Dataset(images, part="train")._core)
        return values.reshape(-1, length)

    def evaluate(
        self, images: Images, labels: Labels = None, *, report: PathLike | None = None
    ) -> dict[str, Any]:
        """What `reverie evaluate` prints as JSON. `report` is an HTML file to write."""
        with reporting(self.progress):
            return dict(
                json.loads(self._core.evaluate(Dataset(images, labels, part="test")._core, report))
            )

    def audit(
        self, training: Images, held_out: Images, *, sheet: PathLike | None = None
    ) -> dict[str, Any]:
        """What `reverie audit` prints as JSON. Give arrays as a Dataset, with their labels."""
        sets = Dataset(training, part="train")._core, Dataset(held_out, part="test")._core
        with reporting(self.progress):
            return dict(json.loads(self._core.audit(*sets, sheet)))

    def dream(self, path: PathLike, *, per_class: int = 12, seed: int = 0) -> None:
        """Writes a PNG with a labelled row of generated images for each class."""
        self._core.dream(path, per_class, seed)

    def export(self, path: PathLike, *, int8: bool = False) -> None:
        """Writes an .onnx file, or a small .reverie model that only predicts.

        With `int8`, ONNX stores each weight in a byte.
        """
        if Path(path).suffix.lower() != ".reverie":
            self._core.export_onnx(path, int8)
        elif int8:
            raise UsageError("int8 is for an .onnx file")
        else:
            self._core.export_predictor(path)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Replaces the file atomically. The model that was there is kept for undo().

        Unless `overwrite` is set, it refuses a file that another writer has changed since this
        learner loaded or saved it, since that change would be lost.
        """
        place = os.path.realpath(path)
        with self._writing:
            lock = _core.WriteLock(path)
            try:
                found = version_of(path)
                if found and found != self._versions.get(place, found) and not overwrite:
                    raise Error(f"another writer has changed '{path}'; load it again, or overwrite")
                self._core.save(path)
                self._versions[place] = version_of(path)
            finally:
                del lock

    @staticmethod
    def undo(path: PathLike) -> None:
        """Puts back the model that the last save to `path` replaced."""
        lock = _core.WriteLock(path)
        try:
            _core.Learner.undo(path)
        finally:
            del lock

    def info(self) -> dict[str, Any]:
        """What `reverie info` prints as JSON."""
        return dict(json.loads(self._core.info()))

    @property
    def classes(self) -> list[str]:
        """The names, in the order learned."""
        return [each["name"] for each in self.info()["classes"]]

    def rename_class(self, old: str, new: str) -> None:
        """Gives a class another name."""
        with self._changing() as core:
            core.rename_class(old, new)

    def join_classes(self, classes: Sequence[str], into: str) -> None:
        """Makes the classes one. Needs `analytic` or `dfgr-plus`."""
        with self._changing() as core:
            core.join_classes(names_of(classes), into)

    def drop_classes(self, classes: Sequence[str]) -> list[str]:
        """Erases the classes, as forget() does a tag."""
        with self._changing() as core:
            return core.drop_classes(names_of(classes))

    def forget(self, tag: str, *more: str) -> list[str]:
        """Erases what was learned under the tags. Returns, in words, anything that remains.

        Files keep it until save(). Needs `analytic` or `dfgr-plus`.
        """
        with self._changing() as core:
            return core.forget([tag, *more])

    def merge(self, other: Learner) -> None:
        """Adds what a model with the same method and features has learned."""
        with self._changing() as core:
            core.merge(other._core)

    def without_classes(self) -> Learner:
        """A learner with these features and settings, whose model can be merged with this one."""
        blank = Learner(progress=self.progress)
        blank._runtime, blank._core = self._runtime, self._core.without_classes()
        blank._has_borrowed = True
        return blank

    @contextmanager
    def _changing(self) -> Iterator[_core.Learner]:
        """Readers go on with the old model until the new one is whole."""
        with self._writing, reporting(self.progress):
            core = self._core.copy()
            yield core
            self._core = core

    def __repr__(self) -> str:
        info = self.info()
        classes, tasks = len(info["classes"]), len(info["tasks"])
        return f"<Learner: {info['method']}, {classes} classes in {tasks} tasks>"

    def __getstate__(self) -> dict[str, Any]:
        info, model = self.info(), None
        if info["tasks"]:
            with tempfile.TemporaryDirectory() as folder:
                self._core.save_copy(Path(folder, "model"))
                model = Path(folder, "model").read_bytes()
        elif self._has_borrowed:
            raise UsageError("a learner from without_classes() can be copied once it has learned")
        options = [info[name] for name in ("method", "budget", "seed", "settings")]
        options += [info["pixels"][name] for name in ("range", "bands", "pages")]
        return {
            "runtime": self._runtime,
            "progress": self.progress,
            "options": options,
            "model": model,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._runtime, self.progress, self._writing = (
            state["runtime"],
            state["progress"],
            threading.RLock(),
        )
        self._versions = {}
        if state["model"] is None:
            self._core = _core.Learner(runtime_of(self._runtime))
            self._core.configure(*state["options"])
            return
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(state["model"])
            self._core = _core.Learner.load(Path(folder, "model"), runtime_of(self._runtime))
