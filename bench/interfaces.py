"""Times the same work through the command and through Python, in turns, after start-up."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import reverie

SHORT = {"classifier.steps": 100, "generator.steps": 100}
CASES: dict[str, tuple[str, dict[str, Any], str]] = {
    "analytic, 300 images": ("analytic", {}, "0:0.1,1:0.1,2:0.1"),
    "analytic, 10,000 images": ("analytic", {}, "0,1,2,3,4,5,6,7,8,9"),
    "dfgr": ("dfgr", SHORT, "0,1,2"),
    "dfgr-plus": ("dfgr-plus", SHORT | {"expert.steps": 100}, "0,1,2"),
    "ewgn": ("ewgn", {"generator.steps": 300}, "0,1,2"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reverie", default="build/bin/reverie")
    parser.add_argument("--data", default="fashion-mnist:test")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name, (method, settings, classes) in CASES.items():
        flags = [
            f"--method={method}",
            f"--classes={classes}",
            *(f"--set={k}={v}" for k, v in settings.items()),
        ]
        command, python = [], []
        for _ in range(arguments.rounds):
            with tempfile.TemporaryDirectory() as folder:
                call = [arguments.reverie, "learn", Path(folder, "a"), arguments.data, *flags]
                command.append(
                    json.loads(subprocess.check_output([*call, "--quiet", "--format=json"]))[
                        "seconds"
                    ]
                )
                start = time.perf_counter()
                learner = reverie.Learner(method, settings=settings, progress=False)
                learner.learn(reverie.Dataset(arguments.data).select(classes))
                learner.save(Path(folder, "b"))
                python.append(time.perf_counter() - start)
        first, second = statistics.median(command), statistics.median(python)
        print(f"{name}: command {first:.2f} s, Python {second:.2f} s", flush=True)


if __name__ == "__main__":
    main()
