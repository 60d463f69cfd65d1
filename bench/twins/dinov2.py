"""DINOv2 from its published tensors, read at the layers that Reverie reads."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .dfgr import Weights

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
LAYERS = 12
TAPPED = (6, 9, 12)
DETAIL = 0.4


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight, False), nn.Parameter(bias, False)
    return layer


def layer_norm(w: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(w[f"{name}.bias"]), eps=1e-6).requires_grad_(False)
    layer.load_state_dict({part: w[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer


class Block(nn.Module):
    def __init__(self, w: Weights, index: int, fused_attention: bool) -> None:
        super().__init__()
        at = f"encoder.layer.{index}"
        self.fused_attention = fused_attention

        def scaled(name: str, scale: str) -> nn.Linear:
            factors = w[f"{at}.{scale}.lambda1"]
            return linear(
                w[f"{at}.{name}.weight"] * factors[:, None], w[f"{at}.{name}.bias"] * factors
            )

        parts = [f"{at}.attention.attention.{part}" for part in ("query", "key", "value")]
        self.qkv = linear(
            *(torch.cat([w[f"{p}.{kind}"] for p in parts]) for kind in ("weight", "bias"))
        )
        self.output = scaled("attention.output.dense", "layer_scale1")
        self.up = linear(w[f"{at}.mlp.fc1.weight"], w[f"{at}.mlp.fc1.bias"])
        self.down = scaled("mlp.fc2", "layer_scale2")
        self.norm1, self.norm2 = layer_norm(w, f"{at}.norm1"), layer_norm(w, f"{at}.norm2")

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        if self.fused_attention:
            mixed = F.scaled_dot_product_attention(q, k, v)
        else:
            mixed = ((q / 8) @ k.mT).softmax(-1) @ v
        x = x + self.output(mixed.transpose(1, 2).flatten(2))
        result: Tensor = x + self.down(F.gelu(self.up(self.norm2(x))))
        return result


class Classifier(nn.Module):
    """From [images, 3, 224, 224] bytes to probabilities."""

    def __init__(self, w: Weights, model: Weights, fused_attention: bool) -> None:
        super().__init__()
        at = "embeddings.patch_embeddings.projection"
        self.patches = linear(w[f"{at}.weight"].flatten(1), w[f"{at}.bias"])
        trained = w["embeddings.position_embeddings"][0]
        grid = F.interpolate(trained[1:].t().reshape(1, -1, 37, 37), 16, mode="bicubic")
        self.positions = grid[0].flatten(1).t().contiguous()
        self.token = w["embeddings.cls_token"] + trained[0]
        self.blocks = nn.ModuleList(Block(w, index, fused_attention) for index in range(LAYERS))
        self.norm = layer_norm(w, "layernorm")
        self.head = linear(model["head.weight"], model["head.bias"])

    def forward(self, pixels: Tensor) -> Tensor:
        x = ((pixels / 255 - MEAN) / DEVIATION).unfold(2, 14, 14).unfold(3, 14, 14)
        x = self.patches(x.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)) + self.positions
        x = torch.cat([self.token.expand(x.shape[0], 1, -1), x], 1)
        taps: list[Tensor] = []
        for depth, block in enumerate(self.blocks, 1):
            x = block(x)
            if depth in TAPPED:
                taps = [F.normalize(self.norm(v)) for v in (x[:, 0], x[:, 1:].mean(1))] + taps
        logits: Tensor = self.head(torch.cat([taps[0], DETAIL * torch.cat(taps[1:], 1)], 1))
        return logits.float().softmax(1)
