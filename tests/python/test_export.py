import json
from pathlib import Path

import backbones
import numpy as np
import onnxruntime
import pytest
from helpers import METHODS, command, task, tiny

import reverie


def check_export(learner, shape):
    learner.learn(*task("zb", 30, shape=shape))
    learner.learn(*task(["é", "b"], 30, shape=shape, seed=1))
    learner.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    (given,) = session.get_inputs()
    assert (given.name, given.type, given.shape[3]) == ("images", "tensor(uint8)", shape[2])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == learner.classes

    # Blends of the classes, so that the answers are not all certain.
    images = task(["z", "b", "é", "other"], 250, shape=shape, seed=2)[0]
    images = (images * 0.6 + np.roll(images, 400, 0) * 0.4).astype(np.uint8)
    theirs, ours = session.run(None, {"images": images})[0], learner.predict_proba(images)
    assert np.mean(theirs.argmax(1) == ours.argmax(1)) >= 0.995
    assert np.abs(theirs - ours).mean() < 2e-3
    np.testing.assert_allclose(session.run(None, {"images": images[:1]})[0], theirs[:1], atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_onnx_runtime_agrees_for_every_method(method):
    check_export(reverie.Learner(method, settings=tiny(method, 30), precision="fp32"), (21, 26, 3))


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("naive", {"backbone": "mlp", "colour": "grey"}),
        ("naive", {"backbone": "cnn"}),
        ("wgn", {"generator.activation": "tanh"}),
        ("wgn", {"generator.activation": "sigmoid"}),
    ],
)
def test_onnx_runtime_agrees_for_other_networks(method, settings):
    check_export(
        reverie.Learner(method, settings=tiny(method, 30) | settings, precision="fp32"), (16, 16, 3)
    )


@pytest.mark.parametrize("shapes", [backbones.dinov2(), backbones.dinov2(True), backbones.resnet()])
def test_onnx_runtime_agrees_for_every_backbone(shapes):
    folder = backbones.write_backbone("net", shapes)
    check_export(
        reverie.Learner(backbone=folder, settings={"size": 24}, precision="fp32"), (8, 9, 1)
    )


def test_a_model_is_never_overwritten():
    learner = reverie.Learner(settings=tiny("analytic"))
    learner.learn([*task("a", 2)[0], *task("b", 2, shape=(9, 30))[0]], list("aabb"))
    learner.save("model")
    assert ".onnx" in command("export", "model", "--out", "model", status=2).stderr
    command("export", "model", "--out", "model.onnx")
    assert onnxruntime.InferenceSession("model.onnx").get_inputs()[0].shape[3] == 1


@pytest.mark.parametrize("method", ["analytic", "dfgr-plus"])
def test_any_size_gives_the_learners_answers_and_novelty(method):
    learner = reverie.Learner(method, settings=tiny(method, 30), precision="fp32")
    learner.learn(*task("abc", 30, shape=(20, 30, 3)))
    learner.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    for shape in (30, 20, 3), (9, 9, 3), (120, 77, 3):
        images = task(["a", "b", "other"], 5, shape=shape)[0]
        probabilities, novelty = session.run(["probabilities", "novelty"], {"images": images})
        assert list(probabilities[:10].argmax(1)) == list(
            learner.predict_proba(images[:10]).argmax(1)
        )
        np.testing.assert_allclose(novelty, learner.novelty(images), rtol=0.15)


def test_the_graph_keeps_the_models_range():
    images, labels = task("abc", 30, shape=(16, 16, 1))
    samples = 29000 + images.astype(np.uint16)
    learner = reverie.Learner("analytic", settings=tiny("analytic"), precision="fp32")
    learner.learn(samples, labels)
    learner.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    (novelty,) = session.run(["novelty"], {"images": samples})
    np.testing.assert_allclose(novelty, learner.novelty(samples), rtol=0.02)


def test_int8_is_about_a_quarter_of_the_size():
    folder = backbones.write_backbone("net", backbones.dinov2())
    learner = reverie.Learner(backbone=folder, settings={"size": 16}, precision="fp32")
    images, labels = task("abc", 30, shape=(16, 16, 3))
    learner.learn(images, labels)
    learner.save("model")
    command("export", "model", "--out", "whole.onnx")
    command("export", "model", "--out", "small.onnx", "--int8")
    assert Path("small.onnx").stat().st_size < 0.33 * Path("whole.onnx").stat().st_size
    (probabilities,) = onnxruntime.InferenceSession("small.onnx").run(
        ["probabilities"], {"images": images}
    )
    assert [learner.classes[best] for best in probabilities.argmax(1)] == list(labels)


def test_onnx_runtime_consults_the_same_experts():
    settings = tiny("dfgr-plus", 30) | {"expert.consulted": 2, "generator.steps": 0}
    learner = reverie.Learner("dfgr-plus", settings=settings, precision="fp32")
    for names in ("pq", "rs"):
        learner.learn(*task(names, 30, shape=(21, 26, 3)))
    check_export(learner, (21, 26, 3))
    images = task("prz", 9, shape=(21, 26, 3), seed=1)[0] // 2
    gated = learner.predict_proba(images)
    np.testing.assert_allclose(learner.predict_proba(images[:1]), gated[:1], atol=1e-4)
    learner.configure(settings={"expert.consulted": 0})
    assert not np.array_equal(learner.predict_proba(images), gated)
