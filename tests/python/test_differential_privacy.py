import json
from pathlib import Path

import numpy as np
import pytest
from dp_accounting import dp_event
from dp_accounting.pld import PLDAccountant
from helpers import command, write_classes
from safetensors import safe_open
from safetensors.numpy import load_file
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import reverie

SIZE = 48
ANY_SIZE = {"privacy.keep_small": True}


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def sample(classes, count, seed):
    centres = np.random.default_rng(0).normal(size=(400, SIZE))[list(classes)]
    noise = np.random.default_rng(seed).normal(size=(len(classes) * count, SIZE))
    return unit(centres.repeat(count, 0) + noise), np.repeat(list(classes), count)


def data(*arguments):
    return reverie.Dataset.from_vectors(*sample(*arguments))


def stored(learner):
    learner.save("model", overwrite=True)
    return load_file("model")


@pytest.mark.parametrize("epsilon", [1, 8])
def test_the_noise_in_the_file_spends_epsilon_by_dp_accountings_measure(epsilon):
    vectors, labels = sample(range(400), 100, 1)
    learner = reverie.Learner(epsilon=epsilon)
    learner.learn(reverie.Dataset.from_vectors(vectors, labels))
    tensors = stored(learner)
    counts, means = tensors["statistics.counts"], tensors["statistics.means"]
    sums = np.sqrt(tensors["statistics.noise"][0]) * counts[0]
    scatter = np.sqrt(tensors["statistics.scatters.variances"][0])

    # The file states two of the deviations. The noise that is really there must match them.
    exact = vectors.reshape(400, 100, SIZE)
    assert np.std(means * counts[:, None] - exact.sum(1)) == pytest.approx(sums, rel=0.03)
    directions = unit(exact - means[:, None]).reshape(-1, SIZE)
    rows, columns = np.tril_indices(SIZE)
    errors = tensors["statistics.scatters.sums"][0] - (directions.T @ directions)[rows, columns]
    assert np.std(errors * np.where(rows == columns, 1, 2**0.5)) == pytest.approx(scatter, rel=0.1)

    events = [dp_event.GaussianDpEvent(each) for each in (np.std(counts - 100), sums, scatter)]
    once = dp_event.ComposedDpEvent(events)
    assert PLDAccountant().compose(once).get_epsilon(1e-5) == pytest.approx(epsilon, rel=0.03)
    learner.learn(data([0], 100, 2))
    assert learner.info()["privacy"] == {
        "epsilon": epsilon,
        "delta": 1e-5,
        "tasks": 2,
        "epsilon_if_repeated": pytest.approx(
            PLDAccountant().compose(once, 2).get_epsilon(1e-5), rel=0.03
        ),
    }


def test_planted_images_are_found_no_more_often_than_epsilon_allows():
    """The attacker knows all other images. Half of the classes hold one far from the rest."""
    vectors, labels = sample(range(400), 60, 1)
    planted = 1000 * unit(np.random.default_rng(2).normal(size=(400, SIZE)))
    inside = np.arange(400) % 2 == 0
    task = reverie.Dataset.from_vectors(
        np.concatenate([vectors, planted[inside]]), np.concatenate([labels, np.flatnonzero(inside)])
    )

    def attack(epsilon):
        learner = reverie.Learner(epsilon=epsilon, settings=ANY_SIZE)
        learner.learn(task)
        tensors = stored(learner)
        sums = tensors["statistics.means"] * tensors["statistics.counts"][:, None]
        surplus = sums - vectors.reshape(400, 60, SIZE).sum(1)
        return roc_auc_score(inside, (surplus * unit(planted)).sum(1))

    assert attack(1000) > 0.99
    best_possible = norm.cdf(1 / 3.73 / 2**0.5)  # Noise of 3.73 gives epsilon 1 at this delta.
    assert np.mean([attack(1) for _ in range(4)]) < best_possible + 0.045


def test_a_private_model_learns_merges_and_forgets():
    learner, other = reverie.Learner(epsilon=1), reverie.Learner(epsilon=1)
    learner.learn(data([0, 1, 2], 300, 1))
    probe = data(range(5), 50, 9)
    before = learner.predict_proba(probe)
    other.learn(data([2, 3, 4], 300, 2), tag="other")
    learner.merge(other)
    assert learner.evaluate(probe)["accuracy"] > 0.95
    assert learner.forget("other") == []
    np.testing.assert_allclose(learner.predict_proba(probe), before, atol=1e-6)
    assert learner.info()["privacy"]["tasks"] == 2
    assert "under the model's epsilon" in learner.drop_classes(["0"])[0]


def test_a_private_model_of_small_classes_knows_that_it_works():
    learner = reverie.Learner(epsilon=8, settings=ANY_SIZE)
    estimates = [each["estimated_accuracy"] for each in learner.learn(data(range(10), 20, 1))]
    assert learner.evaluate(data(range(10), 50, 2))["accuracy"] > 0.9
    assert np.mean(estimates) > 0.7


def test_nothing_in_the_file_follows_from_the_seed_or_the_images_alone():
    records = []
    for _ in range(2):
        learner = reverie.Learner(epsilon=1, seed=3)
        learner.learn(data(range(8), 100, 1))
        learner.save("model", overwrite=True)
        with safe_open("model", "np") as file:
            records.append(json.loads(file.metadata()["model"])["tasks"][0]["classes"])
            assert not file.get_tensor("statistics.distances").any()
    for key in ("images", "fingerprint"):
        assert [each[key] for each in records[0]] != [each[key] for each in records[1]]
    assert not any(each["held_out"] for each in records[0])


def test_progress_does_not_count_the_images():
    totals = set()
    reverie.Learner(epsilon=1, progress=lambda now: totals.add(now.total)).learn(
        data([0, 1], 123, 1)
    )
    assert totals == {10}


def test_a_class_that_the_noise_drowns_is_named_and_nothing_is_learned():
    vectors, labels = sample([0, 1], 200, 1)
    task = reverie.Dataset.from_vectors(vectors[:204], [*labels[:200], *"wxyz"])
    learner = reverie.Learner(epsilon=1)
    with pytest.raises(reverie.Error, match=r"too few images of '[wxyz]'"):
        learner.learn(task)
    assert learner.classes == []


def test_the_first_task_fixes_epsilon():
    for first, second in ((0, 1), (1, 2), (1, 0)):
        learners = [reverie.Learner(settings={"privacy.epsilon": each}) for each in (first, second)]
        for seed, learner in enumerate(learners):
            learner.learn(data([0, 1], 200, seed))
        with pytest.raises(reverie.UsageError, match="cannot change"):
            learners[0].configure(settings={"privacy.epsilon": second})
        with pytest.raises(reverie.Error, match="differs"):
            learners[0].merge(learners[1])


def test_an_encoder_that_learns_from_the_images_is_refused():
    folder = write_classes(Path("data"), "ab")
    assert (
        "public backbone"
        in command("learn", "m", folder, "--epsilon=1", "--backbone=none", status=2).stderr
    )
    for flags in (["--epsilon=1", "--method=dfgr-plus"], ["--epsilon=0"], ["--epsilon=nan"]):
        command("learn", "m", folder, *flags, status=2)
    assert not Path("m").exists()
