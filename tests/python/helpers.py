import gzip
import json
import os
import subprocess
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

import reverie

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REVERIE_BUILD", ROOT / "build"))
COMMAND = BUILD / "bin/reverie"
METHODS = [name for name in reverie.methods() if name not in ("rehearsal", "joint")]


def pictures(name, count, shape=(16, 16), seed=0):
    """Noisy copies of a blocky picture that depends only on the name."""
    key = zlib.crc32(name.encode())
    blocks = np.random.RandomState(key).randint(0, 200, (4, 4, *shape[2:]))
    picture = blocks[np.arange(shape[0]) * 4 // shape[0]][:, np.arange(shape[1]) * 4 // shape[1]]
    noise = np.random.RandomState((key + 1 + seed) % 2**32).randint(0, 56, (count, *shape))
    return (picture + noise).astype(np.uint8)


def task(names, count=12, **more):
    return np.concatenate([pictures(name, count, **more) for name in names]), np.repeat(
        list(names), count
    )


def garments(part, wanted, count):
    """Real images of one class, from the demo's."""

    def read(kind, start):
        return np.frombuffer(
            gzip.decompress((ROOT / f"demo/data/{part}-{kind}-ubyte.gz").read_bytes()),
            np.uint8,
            offset=start,
        )

    return read("images-idx3", 16).reshape(-1, 28, 28)[read("labels-idx1", 8) == wanted][:count]


def write_classes(root, names, count=12, **more):
    for name in names:
        (root / name).mkdir(parents=True)
        for index, pixels in enumerate(pictures(name, count, **more)):
            Image.fromarray(pixels).save(root / name / f"{index}.png")
    return root


def tiny(method, steps=4, width=4):
    """Settings for small networks and short phases."""
    names = reverie.Learner(method).info()["settings"]
    values = {
        "steps": steps,
        "width": width,
        "hidden": 4 * width,
        "batch": 16,
        "pool": 64,
        "size": 16,
    }
    settings = {name: values[end] for name in names if (end := name.split(".")[-1]) in values}
    if "gate.features" in names:
        settings["gate.features"] = 8 * width
    return settings | ({"backbone": "none"} if method == "analytic" else {})


def flags(method, settings):
    return ["--method", method, *(f"--set={name}={value}" for name, value in settings.items())]


def command(*words, status=0, program=(COMMAND,), **options):
    done = subprocess.run([*program, *map(str, words)], capture_output=True, text=True, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def json_of(*words):
    return [json.loads(line) for line in command(*words, "--format", "json").stdout.splitlines()]
