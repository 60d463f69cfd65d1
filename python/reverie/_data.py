"""Turns what Python users hold into the library's data sets."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeGuard, Union

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from . import _core
from ._errors import UsageError

if TYPE_CHECKING:
    import torch

PathLike = str | os.PathLike[str]
Array = Union[NDArray[Any], "torch.Tensor"]
Labels = Iterable[Any] | None
Channels = Literal["first", "last"] | None
_Options = tuple[str, str, str, str, PathLike]


class Dataset:
    """Images, with a class each or with none. Learners make one themselves from the same arguments.

    `images` is a path or a known set, as the command takes; a NumPy array or torch tensor of shape
    N x H x W (grey), N x H x W x C or N x C x H x W; a PIL image; or a list of paths, PIL images or
    arrays of one image each. Colour is RGB, and samples are scaled as a file's are. `channels` says
    where they are, if the shape leaves that open. A contiguous array with its channels last may not
    be copied, so it must not change while it is in use.

    The last four keywords are the command's `--class-pattern`, `--path-column`, `--label-column`
    and `--images`.
    """

    def __init__(
        self,
        images: Images,
        labels: Labels = None,
        *,
        channels: Channels = None,
        part: str = "",
        class_pattern: str = "",
        path_column: str = "",
        label_column: str = "",
        image_folder: PathLike = "",
    ) -> None:
        if channels not in ("first", "last", None):
            raise UsageError(f"channels must be 'first' or 'last', not {channels!r}")
        options = (part, class_pattern, path_column, label_column, image_folder)
        self._core: _core.Dataset = _open(
            images, [] if labels is None else names_of(labels), channels, options
        )

    @staticmethod
    def from_vectors(vectors: Any, labels: Labels = None) -> Dataset:
        """N x D features of your own, for the method `analytic`."""
        values = np.ascontiguousarray(_as_numpy(vectors), np.float32)
        if values.ndim != 2:
            raise UsageError(f"vectors must have the shape N x D, not {values.shape}")
        return Dataset(
            _core.Dataset.view_vectors(values, [] if labels is None else names_of(labels))
        )

    def select(self, classes: str) -> Dataset:
        """Some classes, and the first share of each: "3,4:0.6,9:0.3"."""
        return Dataset(self._core.select(classes))

    def with_label(self, label: str | int) -> Dataset:
        """All the images, as one class."""
        return Dataset(self._core.with_label(_name_of(label)))

    @property
    def labels(self) -> list[str]:
        """Each image's class, or "" if it has none."""
        return self._core.labels()

    def __len__(self) -> int:
        return len(self._core)


Images = Dataset | _core.Dataset | PathLike | Array | Image.Image | Sequence[Any]


def names_of(labels: Iterable[Any]) -> list[str]:
    """Numbers are named by their digits."""
    if isinstance(labels, str):
        raise UsageError("labels must be a list, with one for each image")
    if _is_array(labels):
        array = _as_numpy(labels)
        labels = np.atleast_1d(array[:, 0] if array.shape[1:] == (1,) else array).tolist()
    names = [_name_of(label) for label in labels]
    if not names:
        raise UsageError("there are no labels")
    return names


def _name_of(label: Any) -> str:
    if (isinstance(label, np.generic) or _is_tensor(label)) and label.ndim == 0:
        label = label.item()
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    if not isinstance(label, str | int):
        raise UsageError(f"a label must be text or a whole number, not {label!r}")
    return str(label)


def _open(images: Images, names: list[str], channels: Channels, options: _Options) -> _core.Dataset:
    if isinstance(images, Dataset | _core.Dataset | str | os.PathLike):
        if names and isinstance(images, str | os.PathLike) and os.path.isfile(images):
            return _core.Dataset.from_files([images], names)
        if names:
            raise UsageError(
                "a data set or folder brings its own labels; give it one with Dataset.with_label()"
            )
        if isinstance(images, str | os.PathLike):
            return _core.Dataset.open(images, *options)
        return images._core if isinstance(images, Dataset) else images
    if _is_array(images) and not _holds_objects(images):
        return _core.Dataset.view_samples(_batch(_as_numpy(images), channels), names)
    if isinstance(images, Image.Image) and len(names) < 2:
        return _from_pil(images, names)
    if not isinstance(images, Image.Image | Iterable):
        raise UsageError(
            f"expected a path, an array or a list of images, not {type(images).__name__}"
        )

    items: list[Any] = [images] if isinstance(images, Image.Image) else list(images)
    if not items:
        raise UsageError("there are no images")
    if names and len(names) != len(items):
        raise UsageError(f"{len(names)} labels came with {len(items)} images")
    if names and all(isinstance(item, str | os.PathLike) for item in items):
        return _core.Dataset.from_files(items, names)
    return _core.Dataset.join(
        [_open(_one(item), names[i : i + 1], channels, options) for i, item in enumerate(items)]
    )


def _is_tensor(value: Any) -> TypeGuard[torch.Tensor]:
    """The wheel does not need torch, and whoever has a tensor has imported it."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_array(value: Any) -> TypeGuard[Array]:
    return isinstance(value, np.ndarray) or _is_tensor(value)


def _holds_objects(array: Array) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "OU" and array.ndim == 1


def _one(item: Any) -> PathLike | Image.Image | NDArray[Any]:
    """An array becomes a batch of one."""
    if isinstance(item, str | os.PathLike | Image.Image):
        return item
    if not _is_array(item) or item.ndim not in (2, 3):
        raise UsageError("a list must hold paths, PIL images, or arrays of one image each")
    return _as_numpy(item)[None]


def _from_pil(image: Image.Image, names: list[str]) -> _core.Dataset:
    image = ImageOps.exif_transpose(image) or image
    grey = image.mode in ("1", "L", "LA", "La")
    if not image.mode.startswith(("I", "F")):
        if image.has_transparency_data:  # As a file, so that one rule chooses the background.
            image.convert("LA" if grey else "RGBA").save(file := io.BytesIO(), "TIFF")
            return _core.Dataset.from_encoded(file.getvalue(), names)
        image = image.convert("L" if grey else "RGB")
    return _core.Dataset.view_samples(_samples(np.atleast_3d(np.asarray(image))[None]), names)


def _as_numpy(array: Any) -> NDArray[Any]:
    if _is_tensor(array):
        array = array.detach().cpu()
        array = (array.float() if str(array.dtype) == "torch.bfloat16" else array).numpy()
    return np.asarray(array)


def _batch(array: NDArray[Any], channels: Channels) -> NDArray[Any]:
    shape = array.shape
    if array.ndim == 3:
        if shape[2] <= 4 and channels is None:
            raise UsageError(
                f"an array of shape {shape} is ambiguous: it may be one image with channels, or a "
                "grey batch; give [array] for one image, or array[..., None] for a batch"
            )
        if channels is not None:
            raise UsageError(
                f"an array of shape {shape} is a grey batch; give [array] for one image"
            )
        return _samples(array[..., None])
    if array.ndim != 4:
        raise UsageError(
            f"an array of shape {shape} is no batch of images; give [array] for one image, or "
            "Dataset.from_vectors(array) for features"
        )
    fits = {"first": shape[1] in (1, 3), "last": shape[3] in (1, 3)}
    if channels is None and all(fits.values()):
        raise UsageError(
            f"an array of shape {shape} is ambiguous: give Dataset(array, channels=...)"
        )
    order = channels or ("first" if fits["first"] else "last")
    if not fits[order]:
        raise UsageError(f"an array of shape {shape} has neither 1 nor 3 channels")
    return _samples(array.transpose(0, 2, 3, 1) if order == "first" else array)


def _samples(array: NDArray[Any]) -> NDArray[Any]:
    """In the nearest type that the library takes."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "fiub":
        raise UsageError(f"pixels must be numbers, not {array.dtype}")
    if kind == "b" or (kind == "u" and size <= 2):
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    fits = kind != "f" and (array.size == 0 or max(-int(array.min()), int(array.max())) < 2**31)
    return np.ascontiguousarray(array, np.int32 if fits else np.float32)
