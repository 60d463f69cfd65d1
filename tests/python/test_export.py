import json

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
    assert (given.name, given.type, given.shape[1:]) == ("images", "tensor(uint8)", list(shape))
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


def test_mixed_sizes_give_the_networks_and_a_model_is_never_overwritten():
    learner = reverie.Learner(settings=tiny("analytic"))
    learner.learn([*task("a", 2)[0], *task("b", 2, shape=(9, 30))[0]], list("aabb"))
    learner.save("model")
    assert ".onnx" in command("export", "model", "--out", "model", status=2).stderr
    command("export", "model", "--out", "model.onnx")
    assert onnxruntime.InferenceSession("model.onnx").get_inputs()[0].shape[1:] == [16, 16, 1]
