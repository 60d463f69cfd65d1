"""Reverie as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._data import Dataset, names_of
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
        """Learns one more task. `classes` is accepted and not needed."""
        return self._learn(X, y, anew=not hasattr(self, "learner_"))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """With a column for each of `classes_`."""
        check_is_fitted(self, "learner_")
        learned = {name: column for column, name in enumerate(self.learner_.classes)}
        columns = [learned[name] for name in names_of(self.classes_)]
        return self.learner_.predict_proba(self._dataset(X, None, reset=False))[:, columns]

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels of the type that was learned."""
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])

    def _learn(self, X: Any, y: Any, anew: bool) -> ReverieClassifier:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        learner = Learner(**self.get_params(), progress=False) if anew else self.learner_
        learner.learn(self._dataset(X, y, reset=anew))
        self.classes_: NDArray[Any] = np.unique(y) if anew else np.union1d(self.classes_, y)
        self.learner_: Learner = learner
        return self

    def _dataset(self, X: Any, y: Any, reset: bool) -> Dataset:
        first: Any = X[0] if isinstance(X, list | tuple | np.ndarray) and len(X) > 0 else None
        is_image = isinstance(first, str) or hasattr(first, "__fspath__") or np.ndim(first) >= 2
        if is_image or getattr(X, "ndim", 0) > 2:
            return Dataset(X, y)
        return Dataset.from_vectors(validate_data(self, X, reset=reset), y)
