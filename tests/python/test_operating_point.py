import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import command, garments, json_of, task, tiny, write_classes

import reverie

NAMES = ["good", "dent", "crack"]


def vectors(count, seed):
    """Three classes that overlap."""
    labels = np.arange(3 * count) % 3
    values = 1.5 * np.eye(3, 8)[labels] + np.random.default_rng(seed).normal(size=(3 * count, 8))
    return reverie.Dataset.from_vectors(values.astype(np.float32), np.array(NAMES)[labels])


@pytest.fixture
def learner():
    made = reverie.Learner()
    made.learn(vectors(300, 0))
    return made


def point_of(learner):
    return learner.info()["operating_point"]


@pytest.mark.parametrize("rate", [0.02, 0.6])
@pytest.mark.parametrize("role", ["normal", "alarm"])
def test_a_false_alarm_rate_holds_on_other_images(learner, role, rate):
    result = learner.tune(
        vectors(3000, 1), false_alarms=rate, priors={"dent": 0.1}, **{role: "good"}
    )
    learner.save("model")
    others = vectors(3000, 2)
    is_good = np.equal(others.labels, "good")
    called_good = np.equal(reverie.Learner.load("model").predict(others), "good")
    harmless, alarms = (is_good, ~called_good) if role == "normal" else (~is_good, called_good)
    assert rate - 0.002 < result["false_alarms"] <= rate
    assert alarms[harmless].mean() == pytest.approx(rate, abs=0.01 + rate / 20)
    assert alarms[~harmless].mean() == pytest.approx(result["caught"], abs=0.03)


def test_an_accuracy_holds_on_the_answers_that_are_kept(learner):
    result = learner.tune(vectors(3000, 1), accuracy=0.95)
    others = vectors(3000, 2)
    answers = learner.predict(others, top=2)
    kept = [
        each["label"] == truth
        for each, truth in zip(answers, others.labels, strict=True)
        if not each["review"]
    ]
    assert np.mean(kept) == pytest.approx(0.95, abs=0.015)
    assert len(kept) / 9000 == pytest.approx(result["coverage"], abs=0.03)
    assert result["coverage"] > 0.2
    assert learner.evaluate(others)["unreviewed"]["accuracy"] == pytest.approx(np.mean(kept))
    assert len(answers[0]["top"]) == 2 and answers[0]["novelty"] >= 0


def test_priors_follow_bayes_rule_and_can_be_removed(learner):
    images = vectors(20, 1)
    plain = learner.predict_proba(images)
    learner.tune(priors={"good": 0.8})
    weighted = plain * [0.8 if name == "good" else 0.1 for name in learner.classes]
    np.testing.assert_allclose(
        learner.predict_proba(images), weighted / weighted.sum(1, keepdims=True), atol=1e-5
    )
    learner.tune()
    np.testing.assert_array_equal(learner.predict_proba(images), plain)


def test_a_target_that_cannot_be_met_or_makes_no_sense_changes_nothing(learner):
    before = point_of(learner)
    for cause, targets in {
        "at least 99 held-out images of 'good', and there are 20": {
            "false_alarms": 0.01,
            "normal": "good",
        },
        "between 0 and 1": {"false_alarms": 5, "normal": "good"},
        "one class": {"false_alarms": 0.1},
        "did you mean 'good'": {"false_alarms": 0.1, "alarm": "god"},
        "no confidence gives": {"accuracy": 0.999},
        "more than 1": {"priors": {"good": 0.9, "dent": 0.2}},
        "above 0": {"priors": {"good": float("nan")}},
    }.items():
        with pytest.raises(reverie.Error, match=cause):
            learner.tune(vectors(20, 1), **targets)
    assert point_of(learner) == before


def test_it_follows_changes_to_the_classes(learner):
    learner.learn(vectors(20, 3).with_label("rust"), tag="later")
    learner.tune(
        vectors(99, 1),
        false_alarms=0.1,
        normal="good",
        priors={"dent": 0.1, "crack": 0.2, "rust": 0.1},
    )
    assert "thresholds" in learner.forget("later")[0]
    learner.rename_class("good", "fine")
    with pytest.warns(reverie.ReverieWarning, match="tune them again"):
        learner.join_classes(["dent", "crack"], "bad")
    learner.save("model")
    point = point_of(reverie.Learner.load("model"))
    assert (list(point["biases"]), point["priors"]) == (["fine"], {"bad": pytest.approx(0.3)})


def test_the_command_onnx_and_a_predictor_decide_alike():
    def save(name, part):
        images = [garments(part, label, 60) for label in (0, 2, 6)]
        np.savez(name, x=np.concatenate(images), y=np.repeat([0, 2, 6], [*map(len, images)]))
        return np.concatenate(images)

    save("train.npz", "train")
    images = save("held.npz", "t10k")
    command(
        "learn",
        "model",
        "train.npz",
        "--method=analytic",
        "--set=filters.width=4",
        "--precision=fp32",
    )
    plain = json_of("predict", "model", "held.npz")
    result = json_of(
        "tune",
        "model",
        "held.npz",
        "--false-alarms=0.05",
        "--normal=6",
        "--accuracy=0.8",
        "--precision=fp32",
    )[0]
    command("export", "model", "--out", "small.reverie")
    command("export", "model", "--out", "model.onnx")
    answers = json_of("predict", "small.reverie", "held.npz", "--precision=fp32")
    labels, reviews = ([each[key] for each in answers] for key in ("label", "review"))
    assert labels != [each["label"] for each in plain]
    assert np.mean(np.not_equal(labels[-60:], "6")) == pytest.approx(result["false_alarms"])
    assert 1 - np.mean(reviews) == pytest.approx(result["coverage"])

    session = onnxruntime.InferenceSession("model.onnx")
    probabilities, marks = session.run(["probabilities", "review"], {"images": images[..., None]})
    classes = np.array(json.loads(session.get_modelmeta().custom_metadata_map["classes"]))
    assert np.mean(classes[probabilities.argmax(1)] == labels) > 0.98
    assert np.mean(marks == reviews) > 0.98
    header = command("predict", "model", "held.npz", "--format=csv").stdout.split()[0]
    assert header == "input,label,confidence,unknown,review"
    command("tune", "model", "--clear")
    assert json_of("predict", "model", "held.npz") == plain


def test_only_a_class_that_has_images_is_warned_of():
    learner = reverie.Learner("analytic", settings=tiny("analytic"))
    learner.learn(*task("ab", 30))
    learner.save("model")
    held = write_classes(Path("held"), "abcd", 9, seed=1)
    said = command("tune", "model", held, "--classes=a,b,c", "--least-confidence=0.5").stderr
    assert "no class 'c'" in said and "'d'" not in said


def test_learned_images_cannot_set_a_threshold():
    learner = reverie.Learner("analytic", settings=tiny("analytic"))
    learner.learn(write_classes(Path("data"), "ab", 30))
    with pytest.raises(reverie.Error, match="has learned all these"):
        learner.tune("data", accuracy=0.9)
    assert learner.tune(*task("ab", 30, seed=1), accuracy=0.9)["coverage"] == 1


def test_an_evaluation_gives_precision_reliability_and_coverage(learner):
    images = vectors(200, 1)
    result = learner.evaluate(images, report="report.html")
    answers, truths = np.array(learner.predict(images)), np.array(images.labels)
    assert result["per_class"]["dent"]["precision"] == pytest.approx(
        np.mean(truths[answers == "dent"] == "dent")
    )
    confidences = learner.predict_proba(images).max(1)
    assert sum(each["images"] for each in result["reliability"]) == 600
    half = result["coverage"][24]
    assert half["images"] == 300
    assert half["accuracy"] == pytest.approx(
        np.mean((answers == truths)[confidences > np.median(confidences)])
    )
    for title in ("Precision", "Reliability", "Accuracy against coverage"):
        assert title in Path("report.html").read_text()
