"""Runs the DFGR paper's streams as a user would: one process a task, and no file of an earlier one.

Each task's images are written to an IDX file of their own, learned, and deleted.
"""

import argparse
import gzip
import json
import struct
import tempfile
from pathlib import Path

from command import Command

TASKS = [{3: 1.0, 4: 0.6, 9: 0.3}, {5: 0.9, 6: 0.4, 0: 0.2}, {1: 0.5, 2: 0.7, 8: 0.1, 7: 0.8}]
SIDE = 28


def write_task(source: Path, shares: dict[int, float], folder: Path) -> Path:
    images = gzip.decompress((source / "train-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((source / "train-labels-idx1-ubyte.gz").read_bytes())[8:]
    chosen: list[int] = []
    for wanted, share in shares.items():
        members = [i for i, label in enumerate(labels) if label == wanted]
        chosen += members[: round(share * len(members))]
    pixels = b"".join(images[i * SIDE**2 : (i + 1) * SIDE**2] for i in chosen)
    path = folder / "task-images-idx3-ubyte"
    path.write_bytes(struct.pack(">4I", 0x803, len(chosen), SIDE, SIDE) + pixels)
    (folder / "task-labels-idx1-ubyte").write_bytes(
        struct.pack(">2I", 0x801, len(chosen)) + bytes(labels[i] for i in chosen)
    )
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of a set's four gzipped IDX files")
    parser.add_argument("--balanced", action="store_true")
    reverie = Command(parser)
    arguments = reverie.arguments

    seconds = 0.0
    accuracies = []
    seen: list[str] = []
    for task in TASKS:
        shares = dict.fromkeys(task, 1.0) if arguments.balanced else task
        with tempfile.TemporaryDirectory() as folder:
            images = write_task(arguments.data, shares, Path(folder))
            seconds += reverie.learn(images)["seconds"]
        seen += map(str, task)
        test = arguments.data / "t10k-images-idx3-ubyte.gz"
        accuracies.append(reverie.evaluate(test, "--classes", ",".join(seen))["accuracy"])
    print(json.dumps({"accuracy_after_each_task": accuracies, "seconds": round(seconds, 1)}))


if __name__ == "__main__":
    main()
