"""Times each job on an `analytic` model through the command, C++ and Python, in seconds.

Each loads its model, and saves it if it changes. The command's time is its whole process.
"""

import argparse
import contextlib
import random
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from reverie import Learner

PROGRAMS = Path(__file__).resolve().parents[1] / "build/bin"
SECOND_TASK = 12
# For each job: the command's words, and what Python does with the model.
READING: dict[str, tuple[str, Callable[[Learner], object]]] = {
    "predict": ("predict model.reverie others", lambda model: model.predict("others")),
    "evaluate": ("evaluate model.reverie others", lambda model: model.evaluate("others")),
    "encode": (
        "encode others --model model.reverie --out new.npz",
        lambda model: model.encode("others"),
    ),
    "explain": (
        "predict model.reverie one --explain maps",
        lambda model: model.explain("one", "maps"),
    ),
    "audit": (
        "audit model.reverie first --held-out others",
        lambda model: model.audit("first", "others"),
    ),
    "export": ("export model.reverie --out model.onnx", lambda model: model.export("model.onnx")),
    "info": ("info model.reverie", lambda model: model.info()),
}
CHANGING: dict[str, tuple[str, Callable[[Learner], object]]] = {
    "learn": (
        "learn new.reverie first --method analytic --tag first",
        lambda model: model.learn("first", tag="first"),
    ),
    "learn one": ("learn model.reverie one", lambda model: model.learn("one")),
    "tune": (
        "tune model.reverie others --accuracy 0.5",
        lambda model: model.tune("others", accuracy=0.5),
    ),
    "forget": ("forget model.reverie --tag second", lambda model: model.forget("second")),
    "merge": (
        "merge new.reverie model.reverie other.reverie",
        lambda model: model.merge(Learner.load("other.reverie")),
    ),
    "classes": (
        "classes model.reverie --rename 0 renamed",
        lambda model: model.rename_class("0", "renamed"),
    ),
}
JOBS = CHANGING | READING


def prepare(source: Path, count: int, folder: Path) -> None:
    """Parts of the source with numbered classes, and two models with the same features."""
    classes = sorted(each for each in source.iterdir() if each.is_dir())
    files = [(label, path) for label, each in enumerate(classes) for path in sorted(each.iterdir())]
    random.Random(0).shuffle(files)
    sizes = {"first": count, "others": count, "second": SECOND_TASK, "third": SECOND_TASK, "one": 1}
    for part, size in sizes.items():
        for label, path in (files.pop() for _ in range(size)):
            (folder / part / str(label)).mkdir(parents=True, exist_ok=True)
            (folder / part / str(label) / path.name).symlink_to(path.resolve())
    model = Learner("analytic", settings={"adapter.steps": 0}, progress=False)
    model.learn(folder / "first", tag="first")
    other = model.without_classes()
    other.learn(folder / "third")
    other.save(folder / "other.reverie")
    model.learn(folder / "second", tag="second")
    model.save(folder / "model.reverie")


def by_command(job: str) -> float:
    start = time.perf_counter()
    subprocess.run([PROGRAMS / "reverie", *JOBS[job][0].split()], check=True, capture_output=True)
    return time.perf_counter() - start


def by_library(job: str) -> float:
    call = [str(PROGRAMS / "reverie_job"), job]
    return float(subprocess.run(call, check=True, capture_output=True).stdout)


def by_python(job: str) -> float:
    start = time.perf_counter()
    model = Learner("analytic") if job == "learn" else Learner.load("model.reverie")
    model.progress = False
    JOBS[job][1](model)
    if job in CHANGING:
        model.save("new.reverie")
    return time.perf_counter() - start


def in_a_copy(folder: Path, timed: Callable[[str], float], job: str) -> float:
    with tempfile.TemporaryDirectory() as copy, contextlib.chdir(copy):
        for each in folder.iterdir():
            if each.is_dir():
                Path(each.name).symlink_to(each)
            else:
                shutil.copy(each, each.name)
        time.sleep(0.3)  # This process's threads spin for 0.2 s before they sleep.
        return timed(job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="class folders")
    parser.add_argument("count", type=int, help="images to learn, and others to ask about")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        prepare(arguments.source, arguments.count, Path(name))
        print(f"{'job':10} command     C++  Python")
        for job in arguments.jobs:
            times = (in_a_copy(Path(name), way, job) for way in (by_command, by_library, by_python))
            print(f"{job:10}", *(f"{each:7.2f}" for each in times), flush=True)


if __name__ == "__main__":
    main()
