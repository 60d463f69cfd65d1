"""Times Reverie beside its PyTorch twins, in turns, and writes build/bench.json."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

BUILD = Path(__file__).resolve().parents[1] / "build"
REVERIE = BUILD / "bin/reverie"
PHOTOS = 32
# Two operations for each product of the convolutions and dense layers as the papers write them.
GIGAFLOP = {
    "generator-step": 128 * (3 * 0.187 + 2 * 0.168),
    "replay-step": 64 * 3 * 0.168 + 32 * 0.187,
    "ewgn-step": 32 * 3 * 2 * 33 * 103189 / 1e9,
    "scratch-step": 128 * 3 * 0.0779,
    "predict-one": 0.168,
    "photos": PHOTOS * 12.25,
    "start": 0.168,
}
TUNED = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "TORCHINDUCTOR_FREEZING": "1",
    "TORCHINDUCTOR_CPP_WRAPPER": "0",
    "CXX": os.environ.get("CXX", str(Path(sys.executable).with_name("g++"))),
}
PEAK = """
import time, torch
from twins.worker import HAS_BF16
x = torch.randn(64, 128, 16, 16).to(torch.bfloat16 if HAS_BF16 else torch.float32)
w = torch.randn(128, 128, 3, 3).to(x.dtype)
x, w = (t.contiguous(memory_format=torch.channels_last) for t in (x, w))
def seconds():
    start = time.perf_counter()
    torch.conv2d(x, w, padding=1)
    return time.perf_counter() - start
print(int(HAS_BF16), 2 * w.numel() * 64 * 256 / min(seconds() for _ in range(100)) / 1e9)
"""


def environment(style: str) -> dict[str, str]:
    extra = TUNED if style in ("tuned", "compiled") else {}
    return {
        **os.environ,
        **extra,
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path[1:]]),
        "PYTHONWARNINGS": "ignore",
        "CI": "true",  # Keeps OpenVINO and NNCF from sending telemetry.
    }


class Worker:
    """A process that times one round of its work for each line that it is sent."""

    def __init__(self, command: list[Any], style: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment(style))

    def milliseconds(self) -> float:
        assert self.process.stdin and self.process.stdout
        time.sleep(0.3)  # The last worker's threads spin for 0.2 s before they sleep.
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        return float(self.process.stdout.readline())

    def finish(self) -> float:
        """Its peak memory in MB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.communicate()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Launcher:
    """Times a whole process."""

    def __init__(self, command: list[Any], style: str) -> None:
        self.command, self.style, self.megabytes = command, style, 0.0

    def milliseconds(self) -> float:
        start = time.perf_counter()
        process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, env=environment(self.style)
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status != 0:
            raise subprocess.CalledProcessError(status, self.command)
        self.megabytes = usage.ru_maxrss / 1024
        return 1000 * (time.perf_counter() - start)

    def finish(self) -> float:
        return self.megabytes


def write_photos(folder: Path) -> None:
    """JPEG files of 640 x 480, with detail at every scale, as photos have."""
    random = np.random.default_rng(0)
    for index in range(PHOTOS):
        layers = [
            Image.fromarray(random.integers(0, 256, (s, s, 3), np.uint8)) for s in (4, 16, 64, 256)
        ]
        pixels = np.mean([np.asarray(layer.resize((640, 480))) for layer in layers], axis=0)
        path = folder / f"photos/{index % 4}/{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(path, quality=90)


def prepare_photos(folder: Path) -> None:
    write_photos(folder)
    np.savez(
        folder / "first.npz",
        x=np.random.default_rng(0).integers(0, 256, (4, 224, 224, 3), np.uint8),
        y=range(4),
    )
    model = folder / "photos.reverie"
    for words in (
        ("learn", model, folder / "first.npz"),
        ("learn", folder / "quick.reverie", folder / "first.npz", "--budget", "quick"),
        ("export", model, "--out", folder / "photos.onnx"),
    ):
        subprocess.run([REVERIE, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    weights = subprocess.check_output([BUILD / "bin/reverie_case", "backbone", folder], text=True)
    os.environ["DINOV2_WEIGHTS"] = weights.strip()


def contestants(case: str, folder: Path, styles: list[str]) -> Mapping[str, Worker | Launcher]:
    if case == "start":
        image = folder / "small.png"
        Image.effect_noise((28, 28), 64).save(image)
        words = [folder / "dfgr.reverie", image]
        return {"reverie": Launcher([REVERIE, "predict", *words], "reverie")} | {
            style: Launcher([sys.executable, "-m", "twins.start", *words], style)
            for style in styles
            if style != "compiled"  # Compiling for one image only loses time.
        }
    ours = {"reverie": case}
    if case == "photos":
        prepare_photos(folder)
        styles = [*styles, "onnx", "onnx_int8", "openvino", "openvino_int8"]
        ours["quick"] = "quick-photos"
    return {
        name: Worker([BUILD / "bin/reverie_case", work, folder], "reverie")
        for name, work in ours.items()
    } | {
        style: Worker([sys.executable, "-m", "twins.worker", case, style, folder], style)
        for style in styles
    }


def measure(
    case: str, folder: Path, styles: list[str], rounds: int, peak: float
) -> dict[str, float]:
    players = contestants(case, folder, styles)
    turns = [
        {name: each.milliseconds() for name, each in players.items()} for _ in range(1 + rounds)
    ]
    times = {name: statistics.median(turn[name] for turn in turns[1:]) for name in players}
    result = {f"{name}_ms": value for name, value in times.items()}
    result |= {f"{name}_peak_mb": each.finish() for name, each in players.items()}
    result["uncompiled_ms"] = times["tuned"]
    result["tuned_ms"] = min(times[style] for style in styles if style in times)
    tuned = min((style for style in styles[1:] if style in times), key=times.__getitem__)
    best = min(times.keys() - {"reverie", "quick"}, key=times.__getitem__)
    result["best_peer_ms"] = times[best]
    ratios = {
        "over_eager": ("eager", "reverie"),
        "over_tuned": (tuned, "reverie"),
        "over_best_peer": (best, "reverie"),
    }
    if "quick" in times:
        ratios["quick_over_best_peer"] = (best, "quick")
    for name, (peer, ours) in ratios.items():
        each = [turn[peer] / turn[ours] for turn in turns[1:]]
        result |= {
            name: times[peer] / times[ours],
            f"{name}_low": min(each),
            f"{name}_high": max(each),
        }
    result["share_of_peak"] = 1000 * GIGAFLOP[case] / times["reverie"] / peak
    return {name: round(value, 3) for name, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=GIGAFLOP, help="default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    arguments = parser.parse_args()
    styles = ["eager", "tuned"] + ([] if arguments.no_compile else ["compiled"])

    bf16, peak = subprocess.check_output(
        [sys.executable, "-c", PEAK], env=environment("tuned")
    ).split()
    results: dict[str, object] = {"bf16": bf16 == b"1", "peak_gflops": round(float(peak))}
    if not results["bf16"]:
        print("This processor has no bf16: all ratios are of fp32.")
    with tempfile.TemporaryDirectory() as name:
        subprocess.run([BUILD / "bin/reverie_case", "prepare", name], check=True)
        subprocess.run(
            [sys.executable, "-m", "twins.check", name], check=True, env=environment("eager")
        )
        for case in arguments.cases or GIGAFLOP:
            results[case] = measure(case, Path(name), styles, arguments.rounds, float(peak))
            print(case, json.dumps(results[case]), flush=True)
            (BUILD / "bench.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
