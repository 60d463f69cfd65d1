"""Middle layers, int8, adapters, feature files and comparing backbones."""

import copy
from pathlib import Path

import backbones
import numpy as np
import onnxruntime
import pytest
from helpers import command, garments, json_of, task, write_classes

import reverie

ALWAYS = {"adapter.always": True, "adapter.steps": 20}
NEVER = {"adapter.steps": 0}


@pytest.fixture(autouse=True)
def net(in_own_folder):
    backbones.write_backbone("net", backbones.dinov2())


def shown(classes, part="train", count=80):
    images = [garments(part, int(name), count) for name in classes]
    return reverie.Dataset(np.concatenate(images), np.repeat(list(classes), [*map(len, images)]))


def learned(*tasks, settings=None, **options):
    learner = reverie.Learner(backbone="net", settings={"size": 16, **(settings or {})}, **options)
    for classes in tasks:
        learner.learn(shown(classes))
    return learner


def is_adapted(learner):
    return learner.info()["settings"]["backbone.adapted"] != "0"


def answers(learner):
    return learner.predict_proba(shown("0123456", "t10k", 10))[:, np.argsort(learner.classes)]


def test_middle_layers_add_to_the_last_ones_features():
    last = learned(settings={"backbone.layers": "c12"}, precision="fp32").encode(shown("0"))
    usual = learned(precision="fp32").encode(shown("0"))
    assert usual.shape[1] > last.shape[1] == 128
    np.testing.assert_allclose(usual[:, :128], last, atol=1e-5)


def test_a_model_learned_in_one_precision_answers_in_another():
    learned("018", settings=NEVER, precision="int8").save("model")
    tests = shown("018", "t10k", 50)
    int8, fp32 = (reverie.Learner.load("model", precision=each) for each in ("int8", "fp32"))
    assert 0 < np.abs(int8.encode(tests) - fp32.encode(tests)).max() < 0.05
    assert np.mean(np.equal(int8.predict(tests), fp32.predict(tests))) > 0.97


def test_adapters_are_kept_where_held_out_images_gain():
    """The class alternates with the brightness, which no head can follow on the frozen features."""

    def bands(seed):
        random = np.random.default_rng(seed)
        levels = random.integers(0, 6, 640)
        images = 25 * levels[:, None, None] + random.integers(0, 130, (640, 16, 16))
        return reverie.Dataset(images.astype(np.uint8), levels % 2)

    settings = {"backbone.layers": "c12", "adapter.rate": 0.01, "adapter.steps": 400}
    adapted, plain = (learned(settings=settings | more) for more in ({}, NEVER))
    for learner in adapted, plain:
        learner.learn(bands(0))
    assert is_adapted(adapted)
    assert adapted.evaluate(bands(1))["accuracy"] > plain.evaluate(bands(1))["accuracy"] + 0.1


@pytest.mark.parametrize(
    "options", [{"settings": {"adapter.rate": 0, "adapter.steps": 2}}, {"budget": "quick"}]
)
def test_no_gain_or_a_quick_budget_leaves_none(options):
    assert not is_adapted(learned("0246", **options))


def test_a_small_first_task_a_later_one_and_a_private_model_never_adapt():
    assert not is_adapted(learned("0", "1234", settings=ALWAYS))
    assert not is_adapted(learned("0123", settings=ALWAYS, epsilon=1000))


def test_an_adapted_model_saves_exports_and_forgets_exactly():
    learned("012", "3", settings=ALWAYS, precision="fp32").save("model")
    learner = reverie.Learner.load("model", precision="fp32")
    assert is_adapted(learner)
    before = answers(learner)
    learner.learn(shown("34", "t10k"), tag="later")
    learner.forget("later")
    np.testing.assert_array_equal(answers(learner), before)

    learner.export("small.reverie")
    np.testing.assert_array_equal(
        answers(reverie.Learner.load("small.reverie", precision="fp32")), before
    )
    learner.export("model.onnx")
    images = garments("t10k", 2, 20)[..., None]
    theirs = onnxruntime.InferenceSession("model.onnx").run(["probabilities"], {"images": images})
    assert np.abs(theirs[0] - learner.predict_proba(images)).mean() < 0.02


def test_erasing_what_adapters_learned_from_takes_them_away():
    learner = learned("012", "34", settings=ALWAYS)
    assert learner.drop_classes(["1"]) == []
    assert not is_adapted(learner)
    np.testing.assert_allclose(
        answers(learner), answers(learned("02", "34", settings=NEVER)), atol=1e-3
    )


def test_models_merge_on_the_features_that_they_share():
    north = learned("012", settings=ALWAYS)
    merged = copy.deepcopy(north)
    merged.merge(learned("345", settings=ALWAYS))
    np.testing.assert_allclose(
        answers(merged), answers(learned("012", "345", settings=NEVER)), atol=1e-3
    )

    last = {"backbone.layers": "c12", **NEVER}
    north.merge(learned("345", settings=last))
    north.save("model")
    alike = answers(learned("012", "345", settings=last)).argmax(1)
    assert np.mean(answers(reverie.Learner.load("model")).argmax(1) == alike) > 0.85


def test_a_model_that_starts_from_anothers_features_keeps_its_adapters_in_a_merge():
    north = learned("012", settings=ALWAYS)
    south = north.without_classes()
    assert south.classes == []
    with pytest.raises(reverie.UsageError, match="once it has learned"):
        copy.deepcopy(south)
    south.learn(shown("345"))
    north.merge(south)
    np.testing.assert_allclose(
        answers(north), answers(learned("012", "345", settings=ALWAYS)), atol=1e-3
    )


def test_feature_files_give_the_answers_of_their_images():
    options = ["--backbone", "net", "--set", "size=16"]
    write_classes(Path("data"), ["a", "é"])
    command("encode", "data", "--out", "data.npz", *options)
    saved = np.load("data.npz")
    assert list(saved["labels"]) == ["a"] * 12 + ["é"] * 12
    command("learn", "vectors", "data.npz")

    command("learn", "model", "data", *options)
    assert json_of("evaluate", "vectors", "data.npz")[0]["accuracy"] > 0.9
    assert json_of("info", "vectors")[0]["settings"]["backbone.width"] == "128"
    command("encode", saved["inputs"][13], "--model", "model", "--out", "one.npz")
    assert list(np.load("one.npz")) == ["features", "inputs", "width"]
    np.testing.assert_allclose(np.load("one.npz")["features"][0], saved["features"][13], atol=1e-2)
    assert "an input" in command("encode", "one.npz", "--out", "one.npz", status=2).stderr


def test_compare_scores_each_backbone_on_images_that_it_has_not_learned():
    other = backbones.write_backbone("other", backbones.resnet())
    words = ["--backbone", "net", "--backbone", other, "--set", "size=16", "--per-class", 20]
    images, labels = task("abc", 30)
    np.savez("set.npz", x=images, y=labels)
    rows = json_of("compare", "set.npz", *words)[0]
    found = [(row["backbone"], row["images"], row["balanced_accuracy"] > 0.8) for row in rows]
    assert found == [("net", 60, True), ("other", 60, True)]
    np.savez("noise.npz", x=task("a", 90)[0], y=labels)
    assert json_of("compare", "noise.npz", *words)[0][0]["balanced_accuracy"] < 0.55


def test_a_quick_budget_reads_half_the_patches_unless_a_size_is_given():
    sides = []
    for settings in ({}, {"size": 16}):
        learner = reverie.Learner(backbone="net", budget="quick", settings=settings)
        learner.learn(*task("ab", 2))
        learner.configure(budget="standard")
        sides.append(learner.info()["input"]["width"])
    assert sides == [168, 16]


def test_adapters_go_on_from_a_checkpoint():
    def stop_halfway(now):
        if now.phase == "adapter" and now.done >= 20:
            raise KeyboardInterrupt

    settings = ALWAYS | {"adapter.steps": 40}
    with pytest.raises(KeyboardInterrupt):
        learned("012", settings=settings, checkpoint="work", progress=stop_halfway)
    events = []
    resumed = learned("012", settings=settings, checkpoint="work", progress=events.append)
    assert not any(each.phase == "adapter" and 0 < each.done < 20 for each in events)
    np.testing.assert_array_equal(
        resumed.encode(shown("3")), learned("012", settings=settings).encode(shown("3"))
    )
