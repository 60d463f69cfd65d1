"""Times small updates to large models through the command, with their peak memory."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

COMMAND = Path(__file__).parents[1] / "build/bin/reverie"
PHOTOS = 10_000
NEW_PHOTOS = 10
AUDITED_PHOTOS = 60


def timed(case: str, *words: str | Path | int) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        [COMMAND, *map(str, words), "--quiet"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    figures = {
        "status": status,
        "seconds": round(time.perf_counter() - start, 2),
        "core_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "gigabytes": round(usage.ru_maxrss / 1e6, 2),
    }
    print(json.dumps({"case": case, **figures}), flush=True)


def many_classes(folder: Path, classes: int) -> None:
    """One picture of coloured blocks for each class, at a size that is quick to encode."""
    random = np.random.default_rng(0)
    for name, labels in (("all", np.arange(classes)), ("one", np.array([7]))):
        blocks = random.integers(0, 256, (len(labels), 4, 4, 3), np.uint8)
        np.savez(folder / f"{name}.npz", x=blocks.repeat(7, 1).repeat(7, 2), y=labels)
    model = folder / f"{classes}.reverie"
    timed(f"{classes} classes", "learn", model, folder / "all.npz", "--set=size=28")
    timed(f"one more image at {classes} classes", "learn", model, folder / "one.npz")


def grown_folder(folder: Path, photos: list[Path]) -> None:
    """Crops of the photos. They are learned at a small size, which only shortens the first task."""

    def add(numbers: range) -> None:
        for number in numbers:
            source, crop = photos[number % len(photos)], number // len(photos)
            target = folder / "grown" / source.parent.name / f"{number}.jpg"
            target.parent.mkdir(parents=True, exist_ok=True)
            with Image.open(source) as image:
                image.crop((4 * crop, 0, *image.size)).convert("RGB").save(target)

    add(range(PHOTOS))
    words = "learn", folder / "grown.reverie", folder / "grown"
    timed(f"{PHOTOS} photos", *words, "--set=size=56")
    add(range(PHOTOS, PHOTOS + NEW_PHOTOS))
    timed(f"{NEW_PHOTOS} more in that folder", *words)


def audit(folder: Path, photos: list[Path]) -> None:
    for number, source in enumerate(photos[: 2 * AUDITED_PHOTOS]):
        target = folder / ("learned" if number < AUDITED_PHOTOS else "unseen") / source.parent.name
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    model = folder / "audited.reverie"
    timed(f"{AUDITED_PHOTOS} photos", "learn", model, folder / "learned")
    timed("their audit", "audit", model, folder / "learned", "--held-out", folder / "unseen")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="class folders with 1,000 JPEG files or more")
    photos = sorted(parser.parse_args().photos.glob("*/*.jpg"), key=lambda path: path.name)
    with tempfile.TemporaryDirectory() as folder:
        audit(Path(folder), photos)
        for classes in (10_000, 30_000):
            many_classes(Path(folder), classes)
        grown_folder(Path(folder), photos)


if __name__ == "__main__":
    main()
