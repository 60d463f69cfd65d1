"""What a model's accuracy should be read beside: its size, and a rival that keeps every image."""

import tempfile
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from stream_sets import WIDTH, Images

import reverie


def logistic_accuracy(learner: reverie.Learner, training: Images, scored: Images) -> float:
    """Of a logistic regression on all the images at once: for photos, on the last layer."""
    features = learner.encode((training + scored).dataset())
    if features.shape[1] > WIDTH and training.x.ndim == 2:
        features = features[:, :WIDTH]
    features = (features - features.mean(0)) / features.var(0).mean() ** 0.5
    logistic = LogisticRegression(class_weight="balanced", max_iter=100)
    logistic.fit(features[: len(training)], training.y)
    return float(balanced_accuracy_score(scored.y, logistic.predict(features[len(training) :])))


def megabytes(learner: reverie.Learner) -> float:
    with tempfile.TemporaryDirectory() as folder:
        learner.save(file := Path(folder, "model"))
        return file.stat().st_size / 1e6
