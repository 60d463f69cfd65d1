from pathlib import Path

import numpy as np
import pytest
from helpers import METHODS, garments, json_of, task, tiny, write_classes
from PIL import Image
from safetensors.numpy import load_file

import reverie

BAG = 8


def likeness(values, patterns):
    """The highest correlation of a pattern with any run of the values, at any scale."""
    runs = np.lib.stride_tricks.sliding_window_view(values, patterns.shape[1])
    patterns = patterns - patterns.mean(1, keepdims=True)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
    best = 0
    for some in np.array_split(runs, len(runs) // 4096 + 1):
        lengths = some.std(1, keepdims=True) * patterns.shape[1] ** 0.5
        best = max(best, np.abs(some @ patterns.T / (lengths + 1e-6)).max())
    return best


@pytest.mark.parametrize("method", METHODS)
def test_a_model_holds_no_pixels_paths_or_record_per_image(method):
    images = task("ab", 37)[0].reshape(74, -1)
    learner = reverie.Learner(method, settings=tiny(method))
    learner.learn(write_classes(Path("whereabouts"), "ab", 37))
    learner.save("model")
    stored = Path("model").read_bytes()
    assert b"whereabouts" not in stored and b".png" not in stored
    values = np.concatenate([each.ravel() for each in load_file("model").values()], dtype=float)
    own = images[:4] - images[:37].mean(0)
    assert (
        likeness(values, own)
        < 0.4
        < likeness(np.append(values, images[3] / 255 - images[:37].mean(0) / 255), own)
    )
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
    assert "gives training images away" in audit(count, veiled=False)["verdict"]
    assert audit(count, veiled=True)["copies"] == 0
    assert Image.open("pairs.png").height > 28


@pytest.mark.parametrize("count", [22, 40])
def test_images_that_came_one_at_a_time_are_not_rebuilt(count):
    bags = garments("train", BAG, count)
    learner = reverie.Learner("analytic", settings={"filters.width": 8})
    for image in bags:
        learner.learn([image], [BAG])
    others = reverie.Dataset(garments("t10k", BAG, 100), [BAG] * 100)
    assert learner.audit(reverie.Dataset(bags, [BAG] * count), others)["copies"] == 0


@pytest.mark.parametrize("count", [40, 100])
def test_no_image_of_a_middling_class_is_rebuilt(count):
    assert audit(count, veiled=True)["copies"] == 0


def test_the_audit_finds_a_class_of_one_and_nothing_of_a_dropped_class():
    def vectors(sizes, seed):
        labels = np.repeat(list(sizes), list(sizes.values()))
        noise = np.random.default_rng(seed).normal(size=(len(labels), 300))
        return reverie.Dataset.from_vectors(np.eye(300)[labels] * 9 + noise, labels)

    learner = reverie.Learner()
    for seed, sizes in enumerate([{0: 1}, {1: 100}, {2: 100}]):
        learner.learn(vectors(sizes, seed))
    alone = learner.audit(vectors({0: 1}, 0), vectors({0: 9}, 9))
    assert alone["exposed"] == 1 and "holds the features of 1" in alone["verdict"]
    sets = vectors({2: 100}, 2), vectors({2: 100}, 9)
    assert "whether that image was learned" in learner.audit(*sets)["verdict"]
    learner.drop_classes(["2"])
    dropped = learner.audit(*sets)
    assert dropped["membership_auc"] < 0.6 and "could not tell" in dropped["verdict"]


def test_the_audit_tells_a_model_that_memorises_from_chance():
    def noise(seed):
        return reverie.Dataset(
            np.random.default_rng(seed).integers(0, 256, (100, 16, 16)), [0, 1] * 50
        )

    learner = reverie.Learner("naive", settings=tiny("naive", 600, 16) | {"backbone": "mlp"})
    learner.learn(noise(0))
    assert learner.audit(noise(0), noise(1))["membership_auc"] > 0.85
    assert learner.audit(noise(2), noise(1))["membership_auc"] == pytest.approx(0.5, abs=0.12)
