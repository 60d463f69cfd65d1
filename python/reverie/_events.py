"""Carries progress and warnings from the C++ library to the call that is running."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ._errors import ReverieWarning


class Progress(NamedTuple):
    """How far one phase of the work has come."""

    phase: str
    done: int
    total: int
    loss: float | None


Listener = bool | Callable[[Progress], object] | None


class Bar:
    """A tqdm bar for each phase that takes over a second."""

    def __init__(self) -> None:
        self.task = ""
        self.last = Progress("", 0, 0, None)
        self.bar: Any = None

    def __call__(self, now: Progress) -> None:
        if now.phase != self.last.phase or now.done <= self.last.done:
            self.close()
        self.last = now
        if self.bar is None and now.done < now.total:
            # Text, unlike a widget, shows in every notebook.
            from tqdm import tqdm

            self.bar = tqdm(desc=self.task + now.phase, total=now.total, delay=1, leave=False)
        if self.bar is not None:
            self.bar.set_postfix_str("" if now.loss is None else f"loss {now.loss:.4g}", False)
            self.bar.update(now.done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None


_listener: ContextVar[Callable[[Progress], object] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(to: Listener) -> Iterator[None]:
    if to is None:
        to = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = Bar()
    token = _listener.set(to if callable(to) else bar if to else None)
    try:
        yield
    finally:
        _listener.reset(token)
        bar.close()


def progress(phase: str, done: int, total: int, loss: float | None) -> None:
    if (listener := _listener.get()) is not None:
        listener(Progress(phase, done, total, loss))


def task(name: str) -> None:
    if isinstance(bar := _listener.get(), Bar):
        bar.task = f"{name}: "


def warning(text: str) -> None:
    warnings.warn(text, ReverieWarning, stacklevel=3)
