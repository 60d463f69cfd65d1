"""One case in one style: worker.py CASE STYLE FOLDER. Each line of input asks for a timed round.

The styles are `eager` (fp32), `tuned` (bf16 where the processor has it, channels-last, fused Adam,
frozen weights), `compiled` (that, under torch.compile), and for photos `onnx`, `openvino` and their
`_int8` forms.
"""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from . import dfgr, dinov2, engines, ewgn, scratch

Work = Callable[[], object]
CPU = Path("/proc/cpuinfo").read_text()
# Without AMX, Intel's bf16 is slower than its fp32.
HAS_BF16 = "avx512_bf16" in CPU and ("AuthenticAMD" in CPU or "amx_bf16" in CPU)
STEPS_DRAWN_AT_ONCE = 10
CONSTANT = ("mean", "variance", "singular", "brightness")


def trainable(w: dfgr.Weights, part: str) -> list[Tensor]:
    chosen = [name for name in w if name.startswith(part) and not name.endswith(CONSTANT)]
    return [w[name].requires_grad_() for name in chosen]


class Twin:
    def __init__(self, style: str, folder: Path) -> None:
        self.style = style
        self.tuned = style != "eager"
        self.folder = folder

    def load(self, name: str) -> dfgr.Weights:
        return {key: self.laid_out(value) for key, value in load_file(self.folder / name).items()}

    def laid_out(self, x: Tensor) -> Tensor:
        last = self.tuned and x.dim() == 4
        return x.clone(memory_format=torch.channels_last if last else torch.contiguous_format)

    def fast(self, function: Callable[..., Any]) -> Callable[..., Any]:
        inner = torch.compile(function) if self.style == "compiled" else function
        return torch.autocast("cpu", enabled=self.tuned and HAS_BF16)(inner)

    def stepper(
        self, parameters: list[Tensor], loss: Callable[[], Tensor], before_adam: Work = lambda: None
    ) -> Work:
        adam = torch.optim.Adam(parameters, 1e-4, (0.5, 0.999), fused=self.tuned)

        def step() -> None:
            adam.zero_grad()
            torch.autograd.backward(loss())
            with torch.no_grad():
                before_adam()
            adam.step()

        return step

    def generator_step(self) -> Work:
        w = self.load("dfgr.reverie")
        loss = self.fast(lambda labels, noise: dfgr.generator_loss(w, labels, noise, self.tuned))
        return self.stepper(
            trainable(w, "generator"), lambda: loss(torch.randint(6, (128,)), torch.randn(128, 112))
        )

    def replay_step(self) -> Work:
        w = self.load("dfgr.reverie")
        real = torch.randint(256, (600, 1, 32, 32), dtype=torch.uint8)
        draw = self.fast(lambda labels, noise: dfgr.generator(w, labels, noise, False, self.tuned))
        classify = self.fast(lambda images, labels: dfgr.replay_loss(w, images, labels))

        ahead: list[tuple[Tensor, Tensor]] = []

        def loss() -> Tensor:
            if not ahead:
                wanted = torch.randint(6, (32 * STEPS_DRAWN_AT_ONCE,))
                with torch.no_grad():
                    parts = [draw(some, torch.randn(len(some), 112)) for some in wanted.split(64)]
                ahead.extend(zip(torch.cat(parts).split(32), wanted.split(32), strict=True))
            replayed, old = ahead.pop()
            labels = torch.cat([torch.randint(6, (32,)), old])
            images = torch.cat([real[torch.randint(600, (32,))] / 127.5 - 1, replayed])
            result: Tensor = classify(self.laid_out(images), labels)
            return result

        return self.stepper(trainable(w, "classifier"), loss)

    def ewgn_step(self) -> Work:
        w = ewgn.matrices(self.load("ewgn.reverie"))
        images = torch.randint(256, (600, 1, 28, 28), dtype=torch.uint8)
        loss = self.fast(lambda pixels, labels: ewgn.loss(w, pixels, labels))
        parameters = trainable(w, "generator")
        pulls = [(each, each.detach().clone(), torch.rand_like(each)) for each in parameters]

        def add_pull(gradient: Tensor, value: Tensor, anchor: Tensor, importance: Tensor) -> None:
            gradient.addcmul_(importance, value - anchor, value=0.5)

        pull = self.fast(add_pull)
        return self.stepper(
            parameters,
            lambda: loss(images[torch.randint(600, (32,))], torch.randint(20, (32,))),
            lambda: [pull(each[0].grad, *each) for each in pulls],
        )

    def scratch_step(self) -> Work:
        w = self.load("scratch-step.check")
        images = torch.randint(256, (2000, 32, 32, 3), dtype=torch.uint8)
        classify = self.fast(lambda x, labels: scratch.loss(w, x, labels))
        parameters = trainable(w, "trunk")
        momenta = [(each, torch.zeros_like(each)) for each in parameters if each.dim() == 4]
        precision = torch.bfloat16 if self.tuned and HAS_BF16 else torch.float32

        def loss() -> Tensor:
            turns = torch.randint(4, (128,))
            x = self.laid_out(scratch.augmented(images[torch.randint(2000, (128,))], turns))
            result: Tensor = classify(x, 4 * torch.randint(10, (128,)) + turns)
            return result

        def step_convolutions() -> None:
            for weight, momentum in momenta:
                assert weight.grad is not None
                scratch.muon(weight, weight.grad, momentum, precision)
                weight.grad = None

        return self.stepper(parameters, loss, step_convolutions)

    def predict_one(self) -> Work:
        torch.set_grad_enabled(False)
        w = self.load("dfgr.reverie")
        pixels = torch.randint(256, (1, 1, 32, 32), dtype=torch.uint8)

        class Network(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.names = [name for name in w if name.startswith("classifier")]
                self.values = torch.nn.ParameterList(w[name] for name in self.names)

            def forward(self, pixels: Tensor) -> Tensor:
                own = dict(zip(self.names, self.values, strict=True))
                return dfgr.classifier(own, pixels / 127.5 - 1, False)[1].softmax(1)

        network = Network().eval().requires_grad_(False)
        if self.style == "tuned" and HAS_BF16:
            for value in network.values:
                value.data = value.bfloat16() if value.dim() == 4 else value
        predict = self.fast(network)
        return lambda: predict(pixels).argmax().item()

    def photos(self) -> Work:
        torch.set_grad_enabled(False)
        paths = sorted((self.folder / "photos").glob("*/*.jpg"))
        pool = ThreadPoolExecutor(torch.get_num_threads())

        def decode(path: Path) -> Any:
            image = Image.open(path)
            if self.tuned:
                image.draft("RGB", (448, 448))
            return np.asarray(image.convert("RGB").resize((224, 224), Image.Resampling.BICUBIC))

        int8 = self.style.endswith("_int8")
        batch = 4 if self.tuned else 16
        if self.style.startswith("onnx"):
            predict = engines.onnx_runtime(self.folder / "photos.onnx", int8)
        elif self.style.startswith("openvino"):
            sample = [decode(path) for path in paths]
            predict, batch = engines.openvino(self.classifier(True), sample, int8), len(paths)
        else:
            predict = self.dinov2()

        def work() -> object:
            images = np.stack(list((pool.map if self.tuned else map)(decode, paths)))
            return [
                predict(images[at : at + batch]).argmax(1) for at in range(0, len(paths), batch)
            ]

        return work

    def classifier(self, fused_attention: bool) -> torch.nn.Module:
        backbone = load_file(os.environ["DINOV2_WEIGHTS"])
        return dinov2.Classifier(backbone, self.load("photos.reverie"), fused_attention).eval()

    def dinov2(self) -> Callable[[Any], Any]:
        narrow = self.tuned and HAS_BF16
        # Without AMX, the fused attention kernel is the slower one in bf16.
        network = self.classifier(not narrow)
        for layer in network.modules():
            if narrow and isinstance(layer, torch.nn.Linear):
                layer.bfloat16()
        predict = self.fast(network)
        return lambda images: predict(torch.from_numpy(images).permute(0, 3, 1, 2))


def main() -> None:
    case, style, folder = sys.argv[1:]
    times = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The engines' logs must not come between the times.
    work = getattr(Twin(style, Path(folder)), case.replace("-", "_"))()
    steps_in_a_cycle = STEPS_DRAWN_AT_ONCE if case == "replay-step" else 1
    for _ in sys.stdin:
        start, rounds = time.perf_counter(), 0
        while rounds % steps_in_a_cycle != 0 or time.perf_counter() - start < 0.5:
            work()
            rounds += 1
        print(1000 * (time.perf_counter() - start) / rounds, file=times, flush=True)


if __name__ == "__main__":
    main()
