"""Floors for the default learner on the demo's real images, in the streams that people have."""

import copy

import numpy as np
import pytest
from helpers import garments

import reverie

LARGE = [0, 2, 5, 8]
RARE = {1: 10, 7: 5, 4: 1}


def lesson(sizes, part="train", start=0):
    images = [garments(part, label, start + size)[start:] for label, size in sizes.items()]
    labels = np.repeat(list(sizes), [len(each) for each in images])
    return reverie.Dataset(np.concatenate(images), labels)


def score(learner, classes):
    return learner.evaluate(lesson(dict.fromkeys(classes, 100), "t10k"))


@pytest.fixture(scope="module")
def first():
    learner = reverie.Learner(budget="quick", settings={"filters.width": 4})
    learner.learn(lesson(dict.fromkeys(LARGE, 100)))
    return learner


@pytest.fixture
def learner(first):
    return copy.deepcopy(first)


def test_rare_classes_are_learned_at_little_cost_to_large_ones(learner):
    before = score(learner, LARGE)["accuracy"]
    learner.learn(lesson(RARE))
    assert before > 0.94
    assert score(learner, LARGE)["accuracy"] > before - 0.03
    assert score(learner, [1, 7])["accuracy"] > 0.6


def test_images_one_at_a_time_do_as_well_as_in_one_call(learner):
    at_once = copy.deepcopy(learner)
    at_once.learn(lesson({1: 12, 7: 12}))
    for index in range(12):
        learner.learn(lesson({1: 1, 7: 1}, start=index))
    classes = [*LARGE, 1, 7]
    assert score(learner, classes)["accuracy"] > score(at_once, classes)["accuracy"] - 0.02


def test_confidence_and_estimates_match_the_accuracy(learner):
    learner.learn(lesson({1: 100, 3: 40, 4: 100, 6: 40, 7: 20, 9: 10}))
    result = score(learner, range(10))
    assert result["accuracy"] > 0.78
    assert result["calibration_error"] < 0.08
    covered = []
    for each in learner.info()["classes"]:
        truth = result["per_class"][each["name"]]
        # The scored images are a sample too.
        error = (truth["accuracy"] * (1 - truth["accuracy"]) / truth["images"]) ** 0.5
        low, high = each["estimate_low"] - error, each["estimate_high"] + error
        covered.append(low <= truth["accuracy"] <= high)
    assert sum(covered) >= 8


def test_foreign_images_are_unknown_and_known_ones_are_not(learner):
    noise = np.random.default_rng(0).integers(0, 256, (20, 28, 28))
    stripes = np.tile(np.arange(28) // 3 % 2 * 255, (1, 28, 1))
    assert (learner.novelty(np.concatenate([noise, stripes])) > 1).all()
    known = lesson(dict.fromkeys(LARGE, 100), "t10k")
    # A trunk packs its own training images too tightly: about 8% of others are flagged here.
    assert (learner.novelty(known) > 1).mean() <= 0.11
    without_trunk = reverie.Learner("analytic", settings={"filters.width": 4})
    without_trunk.learn(lesson(dict.fromkeys(LARGE, 100)))
    assert (without_trunk.novelty(known) > 1).mean() <= 0.06


def test_a_corrected_image_is_then_answered_rightly():
    # Without a trunk, whose training would make each machine pick other mistakes.
    learner = reverie.Learner("analytic", settings={"filters.width": 8}, precision="fp32")
    learner.learn(lesson(dict.fromkeys([*LARGE, 6], 100)))
    before = score(learner, [*LARGE, 6])["accuracy"]
    shirts = garments("train", 6, 200)[100:]
    wrong = shirts[np.array(learner.predict(shirts)) != "6"][:5]
    for image in wrong:
        learner.learn([image], [6])
    assert len(wrong) == 5
    assert learner.predict(wrong).count("6") >= 4
    assert score(learner, [*LARGE, 6])["accuracy"] > before - 0.015


def test_frames_of_a_few_scenes_do_not_inflate_the_estimate(learner):
    stills = garments("train", 6, 3).astype(int)
    frames = stills.repeat(30, 0) + np.random.default_rng(0).integers(0, 6, (90, 28, 28))
    with pytest.warns(reverie.ReverieWarning, match="near-duplicates of only 3"):
        (record,) = learner.learn(frames.clip(0, 255), [6] * 90)
    assert record["distinct_images"] == 3
    assert record["estimate_low"] <= score(learner, [6])["accuracy"]


def test_learn_names_a_batch_that_contradicts_the_model(learner):
    with pytest.warns(reverie.ReverieWarning, match="given as '8' contradict the model.*'5'"):
        learner.learn(garments("t10k", 5, 30), [8] * 30)
