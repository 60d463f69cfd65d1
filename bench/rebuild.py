"""Learns one class of 1, 5, 20 and 1,000 images, and audits each model.

With --method dfgr or dfgr-plus the audit also covers the generator.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `learn`.")
    parser.add_argument("images", help="an .npy file of at least 1,100 images of one class")
    parser.add_argument("sheets", help="how the names of the PNG files of nearest pairs start")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 5, 20, 1000])
    parser.add_argument("--reverie", default="build/bin/reverie")
    arguments, flags = parser.parse_known_args()
    images = np.load(arguments.images)
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            model, training, others = (
                f"{Path(folder, name)}" for name in ("model", "a.npz", "b.npz")
            )
            for path, part in ((training, images[:size]), (others, images[max(arguments.sizes) :])):
                np.savez(path, x=part, y=[0] * len(part))
            subprocess.check_output(
                [arguments.reverie, "learn", model, training, "--quiet", *flags]
            )
            audit = [
                model,
                training,
                "--held-out",
                others,
                "--out",
                f"{arguments.sheets}{size}.png",
            ]
            result = subprocess.check_output(
                [arguments.reverie, "audit", *audit, "--quiet", "--format=json"]
            )
        print(json.dumps({"size": size, **json.loads(result)}), flush=True)


if __name__ == "__main__":
    main()
