"""scikit-learn, and researchers' own learners."""

from pathlib import Path

import numpy as np
import pytest
from helpers import task, tiny, write_classes
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import reverie
from reverie.sklearn import ReverieClassifier


def test_the_estimator_passes_scikit_learns_checks():
    results = check_estimator(ReverieClassifier(), on_fail=None, on_skip=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_vectors_are_learned_in_parts_as_at_once():
    vectors, digits = load_digits(return_X_y=True)
    assert cross_val_score(ReverieClassifier(), vectors, digits, cv=3).mean() > 0.88
    parts = ReverieClassifier()
    for wanted in ([7, 8, 9], [0], [1, 2, 3, 4, 5, 6]):
        parts.partial_fit(vectors[np.isin(digits, wanted)], digits[np.isin(digits, wanted)])
    whole = ReverieClassifier().fit(vectors, digits)
    np.testing.assert_allclose(
        parts.predict_proba(vectors), whole.predict_proba(vectors), atol=1e-3
    )
    parts.learner_.save("model")
    labels = reverie.Learner.load("model").predict(reverie.Dataset.from_vectors(vectors))
    assert labels == [str(digit) for digit in whole.predict(vectors)]


def test_the_estimator_takes_images():
    model = (
        ReverieClassifier(settings=tiny("analytic"))
        .partial_fit(*task("zb"))
        .partial_fit(*task("a"))
    )
    assert list(model.classes_) == ["a", "b", "z"]
    assert model.score(*task("abz", seed=1)) == 1


class NearestMean:
    def __init__(self):
        self.means = {}

    def learn(self, images, labels):
        self.means |= {name: images[labels == name].mean(0) for name in np.unique(labels)}

    def predict_proba(self, images):
        distances = np.stack(
            [np.abs(images - mean).sum((1, 2, 3)) for mean in self.means.values()], 1
        )
        return np.eye(len(self.means))[distances.argmin(1)]


class Misshapen(NearestMean):
    def predict_proba(self, images):
        return np.ones((1, 1))


def test_run_takes_a_researchers_own_learner():
    write_classes(Path("own/train"), "abcd", 5)
    write_classes(Path("own/test"), "abcd", 2, seed=1)
    Path("plan.toml").write_text("seeds = [0, 1]\n[[stream]]\ndata = 'own'\ntasks = ['c,d', 'a,b']")
    learners = {
        "object": NearestMean(),
        "class": NearestMean,
        "ours": lambda seed: reverie.Learner(seed=seed, settings=tiny("analytic")),
    }
    rows = reverie.run("plan.toml", "out", learners=learners)
    assert {
        row["variant"]: row["mean"] for row in rows if row["metric"] == "accuracy"
    } == dict.fromkeys(learners, 1)
    assert Path("out/report.html").exists()
    with pytest.raises(reverie.UsageError, match="shape"):
        reverie.run("plan.toml", "out", learners={"bad": Misshapen})
