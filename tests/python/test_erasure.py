"""Tags, forgetting, and the record of images that lies beside a model."""

import copy
import datetime
import os
import shutil
from pathlib import Path

import backbones
import numpy as np
import pytest
from helpers import ROOT, command, flags, json_of, pictures, task, tiny, write_classes
from PIL import Image
from safetensors.numpy import load_file

import reverie

FILTERS = flags("analytic", tiny("analytic"))


def vectors(names, count, seed, labels=None):
    """Classes that overlap, so that any change shows in the probabilities."""
    centres = np.random.default_rng(0).normal(size=(26, 40))[[ord(name) - 97 for name in names]]
    noise = np.random.default_rng(seed).normal(size=(len(names) * count, 40))
    return reverie.Dataset.from_vectors(
        0.5 * centres.repeat(count, 0) + noise, np.repeat(list(labels or names), count)
    )


def after(*lessons):
    learner = reverie.Learner()
    for data, tag in lessons:
        learner.learn(data, tag=tag)
    return learner


def assert_same_model(found, wanted):
    assert found.classes == wanted.classes
    probe = vectors("abcdz", 20, 99)
    np.testing.assert_allclose(found.predict_proba(probe), wanted.predict_proba(probe), atol=1e-6)
    np.testing.assert_allclose(found.novelty(probe), wanted.novelty(probe), atol=1e-5)


@pytest.mark.parametrize("size", [1, 5, 40])
@pytest.mark.parametrize("later_tag", [None, "later"])
def test_forgetting_a_wrong_batch_gives_the_model_that_never_saw_it(size, later_tag):
    first = vectors("ab", 60, 1), None
    wrong = vectors("abzc", size, 2, labels="bazd"), "wrong"
    later = (vectors("bc", 30, 3), later_tag), (vectors("ad", 12, 4), None)
    learner = after(first, wrong, *later)
    assert learner.forget("wrong") == []
    assert_same_model(learner, after(first, *later))


def test_dropping_a_class_gives_the_model_that_never_saw_it():
    rest = (vectors("ab", 60, 1), None), (vectors("ac", 30, 3), "tagged")
    learner = after(rest[0], (vectors("z", 50, 2), None), rest[1])
    assert learner.drop_classes(["z"]) == []
    assert_same_model(learner, after(*rest))


def test_tags_survive_merging_joining_and_saving():
    learner = after((vectors("ab", 40, 1), "north"))
    learner.merge(after((vectors("bcd", 40, 2), "south"), (vectors("a", 20, 3), "north")))
    learner.join_classes(["b", "c"], "b")
    learner.save("model")
    learner = reverie.Learner.load("model")
    learner.forget("south")
    never = after((vectors("ab", 40, 1), "north"))
    never.merge(after((vectors("a", 20, 3), "north")))
    assert_same_model(learner, never)


def test_many_small_tags_learn_as_well_as_one_batch():
    lessons = [(vectors("abc", 2, seed), f"customer {seed}") for seed in range(1, 31)]
    together = after(*((data, None) for data, _ in lessons))
    probe = vectors("abc", 300, 99)
    assert after(*lessons).evaluate(probe)["accuracy"] > together.evaluate(probe)["accuracy"] - 0.03


def test_a_correction_goes_with_its_tag_and_names_what_it_leaves():
    first, second = (vectors("abc", 100, 1), None), (vectors("d", 100, 2), "d")
    learner = after(first, second)
    candidates = 0.5 * np.random.default_rng(0).normal(size=40) + np.random.default_rng(5).normal(
        size=(400, 40)
    )
    chances = learner.predict_proba(reverie.Dataset.from_vectors(candidates))
    mistake = reverie.Dataset.from_vectors(candidates[np.argsort(chances[:, 0])[[8]]], ["a"])
    assert learner.predict(mistake) != ["a"]
    learner.learn(mistake, tag="fix")
    assert learner.predict(mistake) == ["a"]
    assert learner.forget("fix") == []
    assert_same_model(learner, after(first, second))
    learner.learn(mistake)
    assert "corrected" in learner.forget("d")[0]


@pytest.mark.parametrize("tagged", [False, True])
def test_photos_unlike_any_class_can_be_corrected_into_a_small_one(tagged):
    backbones.write_backbone("net", backbones.dinov2())
    base = reverie.Learner(backbone="net", settings={"size": 16}, precision="fp32")
    for name in ("boots", "hats", "third"):
        base.learn(*task([name], shape=(32, 32, 3)), tag=name if tagged else None)
    for name in ("odd", "o2", "o3", "o5", "o6"):
        learner, photo = copy.deepcopy(base), pictures(name, 1, (32, 32, 3))
        second = learner.classes[learner.predict_proba(photo)[0].argsort()[-2]]
        learner.learn(photo, [second])
        assert learner.predict(photo) == [second]


def test_the_command_forgets_a_tag_in_every_file():
    command("learn", "model", write_classes(Path("first"), "ab"), *FILTERS, "--tag=first")
    command(
        "learn",
        "model",
        write_classes(Path("secret"), ["a", "confidential"], seed=1),
        "--tag=Meier",
    )
    command("learn", "model", write_classes(Path("later"), "c"))
    tag = json_of("info", "model")[0]["tags"][1]
    assert (tag["name"], tag["images"]) == ("Meier", 24)
    assert abs(datetime.date.fromisoformat(tag["date"]) - datetime.date.today()).days <= 1
    assert "did you mean 'Meier'" in command("forget", "model", "--tag=Meyer", status=2).stderr

    assert "never saw" in command("forget", "model", "--tag=Meier").stdout
    assert sorted(Path().glob("model*")) == [Path("model"), Path("model.seen")]
    assert not any(word in Path("model").read_bytes() for word in (b"Meier", b"confidential"))
    assert len(load_file("model.seen")["counts"]) == 3
    assert json_of("learn", "model", "secret")[0]["skipped"] == 0
    assert "the encoder learned" in command("forget", "model", "--tag=first").stderr


def test_what_cannot_be_kept_apart_is_refused():
    with pytest.raises(reverie.UsageError, match="class statistics"):
        reverie.Learner("naive").learn(*task("ab"), tag="monday")
    with pytest.raises(reverie.UsageError, match="at least one class"):
        after((vectors("ab", 9, 1), "all")).forget("all")


def test_dropping_from_format_1_says_what_remains():
    remains = reverie.Learner.load(ROOT / "tests/models/analytic.v1.reverie").drop_classes(["c"])
    assert len(remains) == 1 and "format 1" in remains[0]


def test_a_learner_keeps_previous_versions_again_after_an_erasure():
    learner = after((vectors("abc", 12, 1), None))
    learner.save("model")
    learner.drop_classes(["c"])
    learner.save("model")
    assert not Path("model.previous").exists()
    learner.learn(vectors("d", 12, 2))
    learner.save("model")
    reverie.Learner.undo("model")
    assert reverie.Learner.load("model").classes == ["a", "b"]


def counts():
    return [each["images"] for each in json_of("classes", "model")[0]]


def grow(folder, seed):
    Image.fromarray(pictures("a", 1, seed=seed)[0]).save(f"{folder}/a/new{seed}.png")


def test_only_the_new_images_of_a_grown_folder_are_learned():
    command("learn", "model", write_classes(Path("data"), "ab", 30), *FILTERS)
    grow("data", 1)
    assert json_of("learn", "model", "data")[0]["skipped"] == 60
    assert counts() == [31, 30]

    shutil.copytree("data", "moved")
    Image.open("data/b/0.png").save("moved/b/0.png", compress_level=0)
    grow("moved", 2)
    command("classes", "model", "--rename", "b", "B")
    os.rename("moved/b", "moved/B")
    command("learn", "model", "moved")
    assert counts() == [32, 30]

    before = Path("model").read_bytes()
    assert "stays as it is" in command("learn", "model", "moved").stderr
    assert Path("model").read_bytes() == before
    command("undo", "model")
    command("learn", "model", "moved")
    assert counts() == [32, 30]


def test_a_file_that_was_rewritten_in_place_is_learned():
    Path("data/a").mkdir(parents=True)
    for seed in (1, 2):
        Image.fromarray(pictures("a", 1, seed=seed)[0]).save("data/a/camera.bmp")
        os.utime("data/a/camera.bmp", (0, 0))
        command("learn", "model", "data", *FILTERS)
    assert counts() == [2]


def test_merged_models_know_each_others_images():
    command("learn", "north", write_classes(Path("here"), "ab"), *FILTERS)
    command("learn", "south", write_classes(Path("there"), "ac", seed=1), "--features-from=north")
    command("merge", "model", "north", "south")
    grow("there", 2)
    command("learn", "model", "here", "there")
    assert counts() == [25, 12, 12]


def test_an_image_under_another_label_is_learned_and_named():
    command("learn", "model", write_classes(Path("data"), "ab"), *FILTERS)
    shutil.move("data/a/0.png", "data/b/moved.png")
    assert "was learned as 'a' before" in command("learn", "model", "data").stderr
    assert counts() == [12, 13]


@pytest.mark.parametrize("record", [None, b"damaged"])
def test_without_its_record_a_model_says_that_it_may_count_twice(record):
    command("learn", "model", write_classes(Path("data"), "ab"), *FILTERS)
    Path("model.seen").write_bytes(record) if record else os.remove("model.seen")
    grow("data", 1)
    assert "count twice" in command("learn", "model", "data").stderr
    assert counts() == [25, 12]


def test_two_records_of_the_same_images_share_nothing():
    for model in ("one", "two"):
        command(
            "learn",
            model,
            write_classes(Path("data"), "ab") if model == "one" else "data",
            *FILTERS,
        )
    assert Path("one").read_bytes() == Path("two").read_bytes()
    assert not set(load_file("one.seen")["digests"]) & set(load_file("two.seen")["digests"])


def test_the_version_before_a_single_image_is_sealed(monkeypatch, tmp_path):
    command("learn", "model", write_classes(Path("data"), "ab"), *FILTERS)
    before, means = Path("model").read_bytes(), load_file("model")["statistics.means"]
    command("learn", "model", write_classes(Path("one"), "a", 1, seed=1))
    assert means[1].tobytes()[:64] not in Path("model.previous").read_bytes()
    with monkeypatch.context() as other_account:
        other_account.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
        assert "is sealed" in command("undo", "model", status=1).stderr
    command("undo", "model")
    assert Path("model").read_bytes() == before
