"""Reverie as a scikit-learn estimator."""

from __future__ import annotations

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._data import Dataset, names_of
from ._errors import UsageError
from ._learner import Learner, Settings


class ReverieClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Each call to `partial_fit` is a task, and may bring new classes.

    X is N x D feature vectors, for the method `analytic`, or images as Learner takes them. The
    parameters are Learner's, and the fitted `learner_` can be saved.
    """

    def __init__(
        self,
        method: str = "auto",
        backbone: str | None = None,
        budget: str = "standard",
        seed: int = 0,
        settings: Settings = None,
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.budget = budget
        self.seed = seed
        self.settings = settings

    def fit(self, X: Any, y: Any) -> ReverieClassifier:
        """Forgets everything, and learns one task."""
        return self._learn(X, y, anew=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> ReverieClassifier:
        """Learns one more task.

        `classes` is not needed. If given, it must hold `y`, and all of it joins `classes_`; those
        without images yet have no probability.
        """
        return self._learn(X, y, anew=not hasattr(self, "learner_"), classes=classes)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """With a column for each of `classes_`."""
        check_is_fitted(self, "learner_")
        learned = {name: column for column, name in enumerate(self.learner_.classes)}
        # Two spellings of one name are one class to the learner. The first takes its probability.
        names = [unicodedata.normalize("NFC", name) for name in names_of(self.classes_)]
        columns = [learned.pop(name, -1) for name in names]
        found = self.learner_.predict_proba(self._dataset(X, None, reset=False))
        return np.pad(found, ((0, 0), (0, 1)))[:, columns]

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels of the type that was learned."""
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])

    def _learn(self, X: Any, y: Any, anew: bool, classes: Any = None) -> ReverieClassifier:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        named = np.unique(y if classes is None else classes)
        if len(unnamed := np.setdiff1d(y, named)) > 0:
            raise UsageError(f"y has labels that classes lacks: {unnamed.tolist()}")
        learner = Learner(**self.get_params(), progress=False) if anew else self.learner_
        learner.learn(self._dataset(X, y, reset=anew))
        self.classes_: NDArray[Any] = named if anew else np.union1d(self.classes_, named)
        self.learner_: Learner = learner
        return self

    def _dataset(self, X: Any, y: Any, reset: bool) -> Dataset:
        if hasattr(X, "iloc") and X.ndim == 1:  # A pandas Series.
            X = X.tolist()
        first: Any = X[0] if isinstance(X, list | tuple | np.ndarray) and len(X) > 0 else None
        is_image = isinstance(first, str) or hasattr(first, "__fspath__") or np.ndim(first) >= 2
        if is_image or getattr(X, "ndim", 0) > 2:
            return Dataset(X, y)
        return Dataset.from_vectors(validate_data(self, X, reset=reset), y)
