"""Compares Reverie's losses and gradients, in fp32, with the twins': check.py FOLDER."""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from . import dfgr, ewgn, scratch
from .worker import trainable

TOLERANCE = 5e-3


def compare(path: Path, part: str, loss: Callable[[dfgr.Weights], Tensor]) -> bool:
    w = load_file(path)
    trainable(w, part)
    found = loss(w)
    torch.autograd.backward(found)
    names = [name for name in w if f"gradient.{name}" in w]
    theirs = torch.cat([g.flatten() for name in names if (g := w[name].grad) is not None])
    ours = torch.cat([w[f"gradient.{name}"].flatten() for name in names])
    errors = (torch.dist(found, w["loss"]) / found.abs(), torch.dist(ours, theirs) / theirs.norm())
    print(
        f"{path.stem}: loss within {errors[0].item():.1e}, gradients within {errors[1].item():.1e}"
    )
    return all(error < TOLERANCE for error in errors)


def main() -> None:
    folder = Path(sys.argv[1])
    agree = [
        compare(
            folder / "generator-step.check",
            "generator",
            lambda w: dfgr.generator_loss(w, w["labels"], w["noise"], True),
        ),
        compare(
            folder / "replay-step.check",
            "classifier",
            lambda w: dfgr.replay_loss(w, w["pixels"] / 127.5 - 1, w["labels"]),
        ),
        compare(
            folder / "ewgn-step.check",
            "generator",
            lambda w: ewgn.loss(ewgn.matrices(w), w["pixels"], w["labels"]),
        ),
        compare(
            folder / "scratch-step.check",
            "trunk",
            lambda w: scratch.loss(w, w["pixels"] / 127.5 - 1, w["labels"]),
        ),
    ]
    sys.exit(0 if all(agree) else "the twins disagree with Reverie")


if __name__ == "__main__":
    main()
