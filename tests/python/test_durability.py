"""The model file under faults, kills, rival writers and mistakes."""

import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, COMMAND, command, flags, json_of, task, tiny, write_classes
from safetensors.numpy import load_file

import reverie

MODEL = Path("faulty/model")
PREVIOUS = Path("faulty/model.previous")
QUICK = tiny("naive", 10) | {"backbone": "mlp"}


def start(*words, **options):
    return subprocess.Popen(
        [COMMAND, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.0005)


@pytest.fixture
def versions():
    """The model after each of three tasks."""
    MODEL.parent.mkdir()
    learner, files = reverie.Learner("naive", settings=QUICK), []
    for names in ("ab", "cd", "ef"):
        learner.learn(write_classes(Path(names), names))
        learner.save(MODEL)
        files.append(MODEL.read_bytes())
    return files


def go_back(versions):
    shutil.rmtree(MODEL.parent)
    MODEL.parent.mkdir()
    PREVIOUS.write_bytes(versions[0])
    MODEL.write_bytes(versions[1])


def check_whole(versions):
    """The old model or the new one, and never an undo that would lose two tasks."""
    pair = versions.index(MODEL.read_bytes()), versions.index(PREVIOUS.read_bytes())
    assert pair in ((1, 0), (1, 1), (2, 1))
    return pair[0] == 2


@pytest.mark.parametrize("kind", [{}, {"FAULT_KILLS": "1"}])
def test_a_fault_at_any_write_step_leaves_a_whole_model(versions, kind):
    outcomes = set()
    for step in itertools.count(1):
        go_back(versions)
        faulty = (
            os.environ
            | kind
            | {"FAULT_AT": str(step), "LD_PRELOAD": str(BUILD / "tests/libreverie_faults.so")}
        )
        done = command("learn", MODEL, "ef", env=faulty, status=None)
        outcomes.add(is_new := check_whole(versions))
        if not kind:
            assert done.returncode == (0 if is_new else 1)
            assert is_new or "No space left" in done.stderr
        if "fault\n" not in done.stderr:
            break
    assert step > 7
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", [{}, {"FAULT_KILLS": "1"}])
@pytest.mark.parametrize("change", ["learn", "forget", "undo"])
def test_a_fault_leaves_the_files_beside_a_model_in_step_with_it(change, kind):
    MODEL.parent.mkdir()
    learner = reverie.Learner(settings=tiny("analytic"))
    for folder, names, count in (("first", "ab", 12), ("secret", "c", 1)):
        learner.learn(write_classes(Path(folder), names, count), tag=folder)
        learner.save(MODEL)
    write_classes(Path("one"), "d", 1)
    shutil.copytree(MODEL.parent, "start")
    words = {"learn": ["one"], "forget": ["--tag=secret"], "undo": []}[change]
    changed = list("abcd" if change == "learn" else "ab")
    shim = {"LD_PRELOAD": str(BUILD / "tests/libreverie_faults.so")}
    for step in itertools.count(1):
        shutil.rmtree(MODEL.parent)
        shutil.copytree("start", MODEL.parent)
        faulty = os.environ | kind | shim | {"FAULT_AT": str(step)}
        done = command(change, MODEL, *words, env=faulty, status=None)
        learner = reverie.Learner.load(MODEL)
        is_new = learner.classes == changed
        assert is_new or learner.classes == list("abc")
        assert kind or done.returncode == (0 if is_new else 1)
        if is_new and change == "forget":
            assert not PREVIOUS.exists() and len(load_file("faulty/model.seen")["counts"]) == 2
        elif PREVIOUS.exists():
            reverie.Learner.undo(MODEL)
        images = learner.info()["classes"][0]["images"]
        learner.learn(list(Path("first/a").iterdir())[:5], ["a"] * 5)
        assert learner.info()["classes"][0]["images"] == images
        if "fault\n" not in done.stderr:
            break
    assert is_new and step > 7


def test_kills_at_random_moments_lose_nothing(versions):
    lock, moments = Path("faulty/.model.lock"), random.Random(0)

    def learn():
        go_back(versions)
        process = start("learn", MODEL, "ef", "--checkpoint-every=0")
        wait_for(lock.exists, process)
        return process

    process, began = learn(), time.perf_counter()
    wait_for(lambda: not lock.exists(), process)
    span = time.perf_counter() - began
    process.communicate()
    for _ in range(int(os.environ.get("REVERIE_KILLS", 12))):
        process = learn()
        time.sleep(moments.uniform(0, 1.1 * span))
        process.kill()
        process.communicate()
        check_whole(versions)
    command("learn", MODEL, "ef")
    assert MODEL.read_bytes() == versions[2]
    assert sorted(os.listdir(MODEL.parent)) == ["model", "model.previous"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_resumes_to_the_same_model(stop):
    images = task("ab", 30)[0]
    words = [
        write_classes(Path("data"), "ab", 30),
        *flags("dfgr", tiny("dfgr", 60)),
        "--checkpoint-every=0",
    ]
    command("learn", "unbroken", *words)
    process = start("learn", "model", *words)
    wait_for(Path("model.checkpoint").exists, process)
    process.send_signal(stop)
    process.communicate()
    assert not Path("model").exists()
    assert not any(image.tobytes() in Path("model.checkpoint").read_bytes() for image in images)
    assert "resuming" in command("learn", "model", *words).stderr
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert sorted(os.listdir()) == ["data", "model", "unbroken"]


def test_a_checkpoint_of_other_work_is_not_used(versions):
    go_back(versions)
    process = start("learn", MODEL, "ef", "--set=retrain.steps=100000000", "--checkpoint-every=0")
    wait_for(Path("faulty/model.checkpoint").exists, process)
    assert "another process" in command("learn", MODEL, "ef", status=1).stderr
    assert len(json_of("predict", MODEL, "ab")) == 24
    process.kill()
    process.communicate()
    assert "starting anew" in command("learn", MODEL, "ef").stderr
    assert MODEL.read_bytes() == versions[2]


def test_python_does_not_save_over_another_writers_update(versions):
    go_back(versions)
    stale = reverie.Learner.load(MODEL)
    command("learn", MODEL, "ef")
    with pytest.raises(reverie.Error, match="another writer"):
        stale.save(MODEL)
    assert MODEL.read_bytes() == versions[2]
    stale.save(MODEL, overwrite=True)
    stale.save(MODEL)
    assert MODEL.read_bytes() == versions[1]


def test_undo_goes_back_one_change(versions):
    command("undo", MODEL)
    assert MODEL.read_bytes() == versions[1]
    assert "nothing to undo" in command("undo", MODEL, status=1).stderr
    PREVIOUS.write_bytes(versions[0][:-1])
    assert "damaged" in command("undo", MODEL, status=1).stderr
    assert MODEL.read_bytes() == versions[1]


def test_a_dropped_class_is_in_no_copy():
    learner = reverie.Learner(settings=tiny("analytic"))
    for names in (["secret", "a"], ["b"]):
        learner.learn(*task(names))
        learner.save("model")
    assert b"secret" in Path("model.previous").read_bytes()
    command("classes", "model", "--drop", "secret")
    assert sorted(os.listdir()) == ["model", "model.seen"]
    assert b"secret" not in Path("model").read_bytes()


def test_jobs_past_the_limits_are_refused_before_they_start():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    data = write_classes(Path("data"), "ab")
    for words in (
        ["--set=filters.width=64"],
        flags("dfgr", {"size": 128, "classifier.batch": 8192}),
    ):
        assert (
            "GB of memory"
            in command("learn", "model", data, *words, status=1, preexec_fn=cap).stderr
        )
    np.savez("many.npz", x=np.zeros((30001, 8, 8), np.uint8), y=np.arange(30001))
    assert (
        "limit of 30000" in command("learn", "model", "many.npz", status=1, preexec_fn=cap).stderr
    )
    assert not Path("model").exists()
