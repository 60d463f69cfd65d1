"""Models of every format version open and answer as they did. Run this file to add missing ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import METHODS, ROOT, task, tiny
from safetensors import safe_open

import reverie

MODELS = ROOT / "tests/models"
VERSION = 1


def answers(learner):
    images = task("abc", 1, seed=1)[0]
    return learner.predict_proba(images // 2 + images[::-1] // 2)


def test_every_method_has_a_stored_model():
    assert {path.name for path in MODELS.glob(f"*.v{VERSION}.reverie")} == {
        f"{method}.v{VERSION}.reverie" for method in METHODS
    }


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.reverie")), ids=lambda path: path.stem)
def test_a_stored_model_opens_whole_and_learns_on(path):
    learner = reverie.Learner.load(path, precision="fp32")
    np.testing.assert_allclose(
        answers(learner), json.loads((MODELS / "answers.json").read_text())[path.name], atol=1e-3
    )
    learner.save("again")
    with safe_open(path, "np") as before, safe_open("again", "np") as after:
        assert json.loads(before.metadata()["model"])["classes"] == ["a", "b", "c"]
        assert before.keys() == after.keys()
        assert all(
            np.array_equal(before.get_tensor(name), after.get_tensor(name))
            for name in before.keys()
        )
    learner.learn(*task("d"))
    assert learner.classes == ["a", "b", "c", "d"]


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
