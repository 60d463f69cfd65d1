"""DFGR's networks and losses, as functions of the tensors in a Reverie model file."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

Weights = dict[str, Tensor]
Moments = tuple[Tensor, Tensor]
# From a 3 x 3 kernel after nearest upsampling to the 4 x 4 one of a transposed convolution.
FOLD = torch.kron(*2 * [torch.tensor([[0.0, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]])])


def norm(w: Weights, name: str, x: Tensor, training: bool) -> Tensor:
    mean, variance = w[f"{name}.mean"], w[f"{name}.variance"]
    return F.batch_norm(x, mean, variance, w[f"{name}.gain"], w[f"{name}.shift"], training)


def classifier(
    w: Weights, x: Tensor, training: bool, gaps: list[Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """Features and logits. `gaps` collects each batch norm's term of equation 2."""

    def activate(name: str, x: Tensor) -> Tensor:
        if gaps is not None:
            gaps.append(moment_distance(moments(x), (w[f"{name}.mean"], w[f"{name}.variance"])))
        return F.leaky_relu(norm(w, name, x, training))

    def conv(name: str, x: Tensor) -> Tensor:
        weight = w[f"{name}.weight"]
        return F.conv2d(x, weight, w.get(f"{name}.bias"), padding=weight.shape[2] // 2)

    at = "classifier.trunk.0"
    x = activate(f"{at}.main.1", conv(f"{at}.main.0", x)) + conv(f"{at}.shortcut.0", x)
    for block in range(1, 5):
        at = f"classifier.trunk.{block}"
        main = activate(f"{at}.main.3", conv(f"{at}.main.2", activate(f"{at}.main.0", x)))
        x = F.avg_pool2d(main, 2) + conv(f"{at}.shortcut.1", F.avg_pool2d(x, 2))
    features = F.leaky_relu(x).mean((2, 3)).float()
    logits = F.linear(features, w["classifier.head.weight"], w["classifier.head.bias"])
    return features, logits.float()


def spectral(w: Weights, name: str, training: bool) -> Tensor:
    weight, left = w[f"{name}.weight"], w[f"{name}.singular"]
    matrix = weight.flatten(1)
    with torch.autocast("cpu", enabled=False):
        with torch.no_grad():
            right = F.normalize(matrix.t().mv(left), dim=0)
            if training:
                left.copy_(F.normalize(matrix.mv(right), dim=0))
        return weight / left.clone().dot(matrix.mv(right))


def generator(w: Weights, labels: Tensor, noise: Tensor, training: bool, tuned: bool) -> Tensor:
    """`tuned` keeps the maps channels-last, and folds each upsampling into its convolution."""

    def conv(name: str, x: Tensor) -> Tensor:
        weight = spectral(w, name, training)
        return F.conv2d(x, weight, w.get(f"{name}.bias"), padding=weight.shape[2] // 2)

    def enlarging_conv(name: str, x: Tensor) -> Tensor:
        if not tuned:
            return conv(name, F.interpolate(x, scale_factor=2))
        weight = spectral(w, name, training)
        with torch.autocast("cpu", enabled=False):
            taps = (weight.flatten(2) @ FOLD).unflatten(2, (4, 4)).transpose(0, 1)
        return F.conv_transpose2d(x, taps, w.get(f"{name}.bias"), stride=2, padding=1)

    def conditional(name: str, x: Tensor, condition: Tensor) -> Tensor:
        gain = F.linear(condition, spectral(w, f"{name}.gain", training)) + 1
        shift = F.linear(condition, spectral(w, f"{name}.shift", training))
        normal = norm(w, f"{name}.norm", x, training)
        return F.leaky_relu(torch.addcmul(shift[..., None, None], normal, gain[..., None, None]))

    def block(name: str, x: Tensor, part: int) -> Tensor:
        condition = torch.cat([embedded, noise[:, 64 + 16 * part : 80 + 16 * part]], 1)
        main = enlarging_conv(f"{name}.main.3", conditional(f"{name}.main.0", x, condition))
        main = conditional(f"{name}.main.4", main, condition)
        shortcut = F.interpolate(conv(f"{name}.shortcut.0", x), scale_factor=2)
        return conv(f"{name}.main.6", main) + shortcut

    def attention(name: str, x: Tensor) -> Tensor:
        queries = conv(f"{name}.query", x).flatten(2).mT
        keys = F.max_pool2d(conv(f"{name}.key", x), 2).flatten(2)
        values = F.max_pool2d(conv(f"{name}.value", x), 2).flatten(2).mT
        mixed = (queries @ keys).softmax(-1) @ values
        gated = mixed.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2) * w[f"{name}.gate"].to(x.dtype)
        return x + conv(f"{name}.output", gated)

    at = "generator.body"
    embedded = w["generator.embeddings"][labels]
    x = F.linear(noise[:, :64], w[f"{at}.0.weight"], w[f"{at}.0.bias"])
    x = x.view(len(labels), 4, 4, -1).permute(0, 3, 1, 2)
    x = block(f"{at}.3", block(f"{at}.2", x if tuned else x.contiguous(), 0), 1)
    x = block(f"{at}.5", attention(f"{at}.4", x), 2)
    return conv(f"{at}.8", F.leaky_relu(norm(w, f"{at}.6", x, training))).float().tanh()


def moments(x: Tensor) -> Moments:
    # Two plain means are several times faster than var_mean here, and so is their gradient.
    axes = [0, *range(2, x.dim())]
    mean = x.mean(axes, dtype=torch.float32)
    return mean, x.square().mean(axes, dtype=torch.float32) - mean.square()


def moment_distance(found: Moments, wanted: Moments) -> Tensor:
    return torch.dist(found[0], wanted[0]) + torch.dist(found[1], wanted[1])


def generator_loss(w: Weights, labels: Tensor, noise: Tensor, tuned: bool) -> Tensor:
    """Equation 8, with every weight at 1."""
    images = generator(w, labels, noise, True, tuned)
    gaps: list[Tensor] = []
    features, logits = classifier(w, images, False, gaps)
    with torch.autocast("cpu", enabled=False):
        means, variances = w["statistics.means"][labels], w["statistics.variances"][labels]
        wanted = means.mean(0), variances.mean(0) + means.var(0, correction=0)
        half = len(labels) // 2
        p = images[: 2 * half // 3].flatten(1).log_softmax(1)
        q = images[half : half + 2 * half // 3].flatten(1).log_softmax(1)
        taps = torch.tensor([math.exp(-0.25), 1, math.exp(-0.25)])
        kernel = torch.outer(taps, taps) / taps.sum() ** 2
        blurred = F.conv2d(F.pad(images, (1, 1, 1, 1), mode="reflect"), kernel[None, None])
        return (
            F.cross_entropy(logits, labels)
            + moment_distance(moments(features), wanted)
            + torch.stack(gaps).sum()
            - 0.5 * ((p.exp() - q.exp()) * (p - q)).sum(1).mean()
            + F.mse_loss(images, blurred)
        )


def replay_loss(w: Weights, images: Tensor, labels: Tensor) -> Tensor:
    """Equation 10, for half real and half replayed images, and half of the classes old."""
    real, replayed = F.cross_entropy(
        classifier(w, images, True)[1], labels, reduction="none"
    ).chunk(2)
    return (((1 - (-real).exp()).square() * real).mean() + replayed.mean()) / 2
