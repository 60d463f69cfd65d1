"""Tiny networks with the published tensor names."""

from pathlib import Path

import torch
from safetensors.torch import save_file


def dinov2(gated=False):
    shapes = {"embeddings.cls_token": (1, 1, 128), "embeddings.position_embeddings": (1, 17, 128)}
    layers = {"embeddings.patch_embeddings.projection": (128, 3, 4, 4), "layernorm": (128,)}
    for at in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layers[f"{at}.attention.{part}"] = (128, 128)
        for number in "12":
            layers[f"{at}.norm{number}"] = (128,)
            shapes[f"{at}.layer_scale{number}.lambda1"] = (128,)
        up, down = ("weights_in", "weights_out") if gated else ("fc1", "fc2")
        layers |= {f"{at}.mlp.{up}": (64 if gated else 32, 128), f"{at}.mlp.{down}": (128, 32)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def resnet():
    shapes = {}
    for conv, norm, shape in (
        ("conv1", "bn1", (16, 3, 7, 7)),
        ("layer2.0.conv1", "layer2.0.bn1", (32, 16, 3, 3)),
        ("layer2.0.conv2", "layer2.0.bn2", (32, 32, 3, 3)),
        ("layer2.0.downsample.0", "layer2.0.downsample.1", (32, 16, 1, 1)),
    ):
        shapes[f"{conv}.weight"] = shape
        shapes |= {
            f"{norm}.{part}": shape[:1]
            for part in ("weight", "bias", "running_mean", "running_var")
        }
    return shapes


def write_backbone(folder, shapes):
    torch.manual_seed(0)
    tensors = {name: torch.randn(shape) / 8 for name, shape in shapes.items()}
    for name, tensor in tensors.items():
        tensor += name.endswith(("running_var", "weight")) and tensor.dim() == 1
    Path(folder).mkdir(parents=True)
    save_file(tensors, Path(folder, "model.safetensors"))
    return folder
