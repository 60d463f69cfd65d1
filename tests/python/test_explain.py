from pathlib import Path

import backbones
import numpy as np
import pytest
from helpers import command, json_of, tiny, write_classes
from PIL import Image

import reverie


def marked(count, seed, colour=None):
    """Grey noise, with a coloured square in one cell of 4 x 4."""
    random = np.random.default_rng(seed)
    images = random.integers(100, 140, (count, 16, 16, 3), np.uint8)
    cells = random.integers(0, 16, count)
    for image, (row, column) in zip(images, zip(*divmod(cells, 4), strict=True), strict=True):
        if colour:
            image[4 * row : 4 * row + 4, 4 * column : 4 * column + 4] = colour
    return images, cells


def learner_of(kind):
    if kind == "filters":
        return reverie.Learner("analytic", settings=tiny("analytic"))
    net = backbones.write_backbone("net", backbones.dinov2())
    adapters = {"adapter.always": True, "adapter.steps": 2 if kind == "adapted" else 0}
    return reverie.Learner(backbone=net, settings={"size": 16} | adapters)


@pytest.mark.parametrize("kind", ["transformer", "adapted", "filters"])
def test_the_hottest_patch_is_the_mark_that_decides_or_is_new(kind):
    learner = learner_of(kind)
    images = np.concatenate([marked(150, 0)[0], marked(150, 1, (255, 0, 0))[0]])
    learner.learn(images, np.repeat(["plain", "marked"], 150))
    for name, colour in ("evidence", (255, 0, 0)), ("novelty", (0, 0, 255)):
        images, cells = marked(20, 2, colour)
        answers = learner.explain(images)
        assert [each["label"] for each in answers] == learner.predict(images)
        assert np.mean([np.argmax(each["maps"][name]) for each in answers] == cells) >= 0.6, name


def test_the_command_draws_each_image_that_it_can_read():
    write_classes(Path("data"), "ab", 2, shape=(30, 60, 3))
    learner = reverie.Learner("naive", settings=tiny("naive"))
    learner.learn("data")
    learner.save("model")
    answers = json_of("predict", "model", "data", "--explain", "why/now")
    pictures = {Path(each["maps"]["picture"]) for each in answers}
    assert len(pictures) == 4 and pictures == set(Path("why/now").iterdir())
    assert answers[0]["maps"]["novelty"] is None
    assert Image.open(pictures.pop()).width > 2 * 384

    Path("data/a/0.png").write_text("damaged")
    command("predict", "model", "data", "--explain", "again", status=1)
    assert len(list(Path("again").iterdir())) == 3
