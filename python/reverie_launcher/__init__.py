"""Finds LibTorch for the package and the command: the wheel's own, or the installed torch's."""

import importlib.util
import os
import re
import signal
import sys
from pathlib import Path

TORCH = "2.14"
IS_BUNDLED = Path(__file__).with_name("reverie-bundle").is_dir()


def torch_problem(version: str) -> str | None:
    """Why this version of torch cannot be used, or None."""
    if version.split(".")[:2] == TORCH.split("."):
        return None
    return (
        f"Reverie was built for torch {TORCH}, and torch {version} is installed; "
        f"run: pip install 'torch=={TORCH}.*'"
    )


def load_runtime() -> None:
    """Comes before the extension, which another version's libraries could crash."""
    if not IS_BUNDLED:
        if problem := torch_problem(str(importlib.import_module("torch").__version__)):
            raise ImportError(problem)


def point_at_torch() -> None:
    """Without importing it, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"error: Reverie needs torch; run: pip install 'torch=={TORCH}.*'")
    torch = Path(spec.origin).parent
    found = re.search(r"__version__\s*=\s*['\"](.+?)['\"]", (torch / "version.py").read_text())
    if problem := torch_problem(found[1] if found else "of an unknown version"):
        sys.exit(f"error: {problem}")

    def prepend(variable: str, path: Path) -> None:
        os.environ[variable] = os.pathsep.join(filter(None, [str(path), os.environ.get(variable)]))

    prepend("LD_LIBRARY_PATH", torch / "lib")
    wants_gpu = any(re.fullmatch(r"(--device=)?cuda(:\d+)?", word) for word in sys.argv)
    if wants_gpu and (torch / "lib/libtorch_cuda.so").exists():
        prepend("LD_PRELOAD", Path("libtorch_cuda.so"))


def main() -> None:
    if not IS_BUNDLED:
        point_at_torch()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
    os.execv(Path(__file__).with_name("reverie"), ["reverie", *sys.argv[1:]])
