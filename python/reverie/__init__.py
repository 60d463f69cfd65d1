"""An image classifier that learns new classes without keeping the old images."""

from typing import TYPE_CHECKING, Any

from reverie_launcher import load_runtime

load_runtime()

from ._core import __version__ as __version__
from ._data import Dataset
from ._errors import Error, ReverieWarning, UsageError
from ._events import Progress
from ._experiment import run
from ._learner import Learner, compare, methods

if TYPE_CHECKING:
    from .sklearn import ReverieClassifier as ReverieClassifier

__all__ = [
    "Dataset",
    "Error",
    "Learner",
    "Progress",
    "ReverieWarning",
    "UsageError",
    "compare",
    "methods",
    "run",
]


def __getattr__(name: str) -> Any:
    if name != "ReverieClassifier":
        raise AttributeError(f"module 'reverie' has no attribute {name!r}")
    from .sklearn import ReverieClassifier  # scikit-learn is optional.

    return ReverieClassifier
