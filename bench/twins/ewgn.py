"""EWGN's network, as a function of the tensors in a Reverie model file."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .dfgr import Weights


def matrices(w: Weights) -> Weights:
    """With each generated layer as the plain matrix that PyTorch multiplies fastest."""
    layers = ("generator.hidden", "generator.output")
    return w | {name: w[name].transpose(0, 1).contiguous() for name in layers}


def loss(w: Weights, pixels: Tensor, labels: Tensor) -> Tensor:
    background = F.interpolate(w["generator.brightness"][None], pixels.shape[2:], mode="bilinear")
    x = (pixels / 255 - background).flatten(1)
    code = F.linear(x, w["generator.encoder.0.weight"], w["generator.encoder.0.bias"]).tanh()
    code = F.pad(code, (0, 1), value=1)

    def generated(layer: Tensor, x: Tensor) -> Tensor:
        weights = (-(code @ layer.flatten(1)).square()).exp().unflatten(1, layer.shape[1:])
        return 0.3 * (weights * F.pad(x, (0, 1), value=1).to(weights.dtype)[:, None]).sum(2)

    units = generated(w["generator.hidden"], x - x.mean(1, keepdim=True)).relu()
    return F.cross_entropy(generated(w["generator.output"], units).to(torch.float32), labels + 1)
