"""Models of every format version open and answer as they did. Run this file to add missing ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import METHODS, ROOT, task, tiny
from safetensors import safe_open

import reverie

MODELS = ROOT / "tests/models"
VERSION = 1  # The last one that was released.
MIGRATED = {
    "statistics.scatter",
    "statistics.variances",
    "statistics.directions",
    "statistics.noise",
}


def answers(learner):
    images = task("abc", 1, seed=1)[0]
    return learner.predict_proba(images // 2 + images[::-1] // 2)


def test_every_method_has_a_stored_model():
    assert all((MODELS / f"{method}.v{VERSION}.reverie").exists() for method in METHODS)


def test_a_stored_model_depends_on_attention():
    """At 16 pixels the last map is one cell, so lwm.v1 has the weights of lwf.v1."""

    def answers_after_a_task(attention):
        learner = reverie.Learner.load(MODELS / "lwm-attention.v1.reverie", precision="fp32")
        learner.configure(settings={"distill.attention": attention})
        learner.learn(*task("d"))
        return answers(learner)

    assert np.abs(answers_after_a_task(1) - answers_after_a_task(0)).max() > 1e-4


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.reverie")), ids=lambda path: path.stem)
def test_a_stored_model_opens_whole_and_learns_on(path):
    learner = reverie.Learner.load(path, precision="fp32")
    np.testing.assert_allclose(
        answers(learner), json.loads((MODELS / "answers.json").read_text())[path.name], atol=1e-3
    )
    learner.save("again")
    np.testing.assert_array_equal(
        answers(reverie.Learner.load("again", precision="fp32")), answers(learner)
    )
    with safe_open(path, "np") as before, safe_open("again", "np") as after:
        assert json.loads(before.metadata()["model"])["classes"] == ["a", "b", "c"]
        for name in set(before.keys()) - MIGRATED:
            np.testing.assert_array_equal(before.get_tensor(name), after.get_tensor(name), name)
    learner.learn(*task("d"))
    assert learner.classes == ["a", "b", "c", "d"]
    if path.name.split(".")[0] in ("analytic", "dfgr-plus"):
        learner.learn(*task("a", seed=2))
        assert learner.evaluate(*task("abcd", seed=1))["accuracy"] == 1


if __name__ == "__main__":
    index = Path(MODELS / "answers.json")
    known = json.loads(index.read_text()) if index.exists() else {}
    for method in METHODS:
        if (name := f"{method}.v{VERSION}.reverie") not in known:
            made = reverie.Learner(method, settings=tiny(method, 20, width=1), precision="fp32")
            made.learn(*task("ab", 24))
            made.learn(*task("c", 24))
            made.save(MODELS / name)
            known[name] = answers(made).round(5).tolist()
    index.write_text("{\n" + ",\n".join(f'"{name}": {known[name]}' for name in known) + "\n}\n")
