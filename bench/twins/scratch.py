"""The trunk that the default method trains from scratch, with its augmentation and Muon."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .dfgr import Weights, norm

# Each convolution's name, and whether the map is halved before it.
STAGES = {"early.0": 0, "early.3": 0, "early.7": 1, "early.10": 0, "fifth.1": 1, "sixth.0": 0}
SHIFT = 2


def augmented(pixels: Tensor, turns: Tensor) -> Tensor:
    """[images, height, width, channels] bytes, shifted, mirrored and turned, as the input."""
    count, side = pixels.shape[:2]
    offsets = torch.randint(-SHIFT, SHIFT + 1, (2, count, 1))
    rows, columns = (torch.arange(side) + offsets).clamp(0, side - 1)
    columns = torch.where(torch.rand(count, 1) < 0.5, columns.flip(1), columns)
    index = torch.arange(count)
    pixels = pixels[index[:, None, None], rows[:, :, None], columns[:, None]]
    pixels = torch.stack([pixels.rot90(k, (1, 2)) for k in range(4)])[turns, index]
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


def loss(w: Weights, x: Tensor, labels: Tensor) -> Tensor:
    for name, halves in STAGES.items():
        part, position = name.split(".")
        weight = w[f"trunk.{name}.weight"]
        side = weight.shape[2]
        x = F.conv2d(F.avg_pool2d(x, 2) if halves else x, weight, None, side // 2, side // 2)
        x = F.relu(norm(w, f"trunk.{part}.{int(position) + 1}", x, True))
    logits = F.linear(x.mean((2, 3)), w["trunk.head.weight"], w["trunk.head.bias"])
    return F.cross_entropy(logits.float(), labels, label_smoothing=0.1)


def muon(weight: Tensor, gradient: Tensor, momentum: Tensor, precision: torch.dtype) -> None:
    x = gradient.lerp(momentum.lerp_(gradient, 0.2), 0.8).to(precision).flatten(1)
    is_tall = x.shape[0] > x.shape[1]
    x = (x.mT if is_tall else x) / (x.norm() + 1e-12)
    for _ in range(3):
        square = x @ x.mT
        terms = torch.addmm(square, square, square, beta=-4.775, alpha=2.0315)
        x = torch.addmm(x, terms, x, beta=3.4445)
    weight.mul_(len(weight) ** 0.5 / weight.norm())
    weight.add_((x.mT if is_tall else x).reshape_as(weight).float(), alpha=-0.01)
