from pathlib import Path

import numpy as np
import pytest
from helpers import METHODS, garments, json_of, task, tiny, write_classes
from PIL import Image
from safetensors.numpy import load_file

import reverie

BAG = 8


@pytest.mark.parametrize("method", METHODS)
def test_a_model_holds_no_pixels_paths_or_record_per_image(method):
    images = task("ab", 37)[0].reshape(74, -1)
    learner = reverie.Learner(method, settings=tiny(method))
    learner.learn(write_classes(Path("whereabouts"), "ab", 37))
    learner.save("model")
    stored = Path("model").read_bytes()
    assert b"whereabouts" not in stored and b".png" not in stored
    assert not any(image[:32].tobytes() in stored for image in images)
    for name, tensor in load_file("model").items():
        assert not {37, 74} & set(tensor.shape), name
        if tensor.ndim > 1 and tensor.shape[-1] == images.shape[1]:
            rows = tensor.reshape(-1, images.shape[1])
            assert np.abs(np.corrcoef(rows, images)[: len(rows), len(rows) :]).max() < 0.6, name


def audit(count, veiled):
    np.savez("train.npz", x=garments("train", BAG, count + 2)[2:], y=[BAG] * count)
    np.savez("others.npz", x=garments("t10k", BAG, 100), y=[BAG] * 100)
    learner = reverie.Learner("analytic", settings={"filters.width": 8, "privacy.veil": veiled})
    learner.learn("train.npz")
    learner.save("model")
    return json_of("audit", "model", "train.npz", "--held-out", "others.npz", "--out", "pairs.png")[
        0
    ]


@pytest.mark.parametrize("count", [1, 5, 24])
def test_the_audit_rebuilds_images_only_without_the_veil(count):
    assert audit(count, veiled=False)["copies"] > 0
    assert audit(count, veiled=True)["copies"] == 0
    assert Image.open("pairs.png").height > 28


def test_the_audit_tells_a_model_that_memorises_from_chance():
    def noise(seed):
        return reverie.Dataset(
            np.random.default_rng(seed).integers(0, 256, (100, 16, 16)), [0, 1] * 50
        )

    learner = reverie.Learner("naive", settings=tiny("naive", 600, 16) | {"backbone": "mlp"})
    learner.learn(noise(0))
    assert learner.audit(noise(0), noise(1))["membership_auc"] > 0.85
    assert learner.audit(noise(2), noise(1))["membership_auc"] == pytest.approx(0.5, abs=0.12)
