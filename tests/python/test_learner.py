import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import BUILD, ROOT, command, flags, json_of, pictures, task, tiny, write_classes
from PIL import Image

import reverie
import reverie_launcher

COLOUR = {"shape": (16, 20, 3)}


@pytest.fixture(scope="module")
def learner():
    made = reverie.Learner(settings=tiny("analytic"))
    made.learn(*task("ab", **COLOUR))
    made.learn(*task("c", **COLOUR))
    return made


def test_every_form_of_the_same_images_gives_the_same_answer(learner):
    images = task("cab", 2, seed=1, **COLOUR)[0]
    paths = [Path(f"{index}.png") for index in range(len(images))]
    for path, pixels in zip(paths, images, strict=True):
        Image.fromarray(pixels).save(path)
    planes = torch.from_numpy(images).permute(0, 3, 1, 2)
    forms = [
        images.astype(np.int64),
        images / 255,
        np.asfortranarray(images),
        planes,
        (planes / 255).requires_grad_(),
        list(images),
        list(planes),
        paths,
        np.array([str(path) for path in paths]),
        [Image.open(path).convert("RGBA") for path in paths],
        reverie.Dataset(planes, channels="first"),
    ]
    assert learner.predict(images) == list("ccaabb")
    for form in forms:
        np.testing.assert_array_equal(learner.predict_proba(form), learner.predict_proba(images))
    assert learner.predict(paths[2]) == learner.predict(Image.open(paths[2])) == ["a"]


def test_a_pil_image_is_turned_upright(learner):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = pictures("b", 1, **COLOUR)
    Image.fromarray(np.rot90(upright[0])).save("turned.png", exif=exif)
    np.testing.assert_array_equal(
        learner.predict_proba(Image.open("turned.png")), learner.predict_proba(upright)
    )


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.zeros((16, 16, 3), np.uint8), "ambiguous"),
        (np.zeros((2, 3, 16, 3), np.uint8), "ambiguous"),
        (np.zeros((16, 16), np.uint8), "no batch"),
        (np.zeros((2, 16, 16, 4), np.uint8), "neither 1 nor 3"),
        (np.full((2, 16, 16), -2000.0), "no range"),
        (np.full((2, 16, 16), np.nan), "finite"),
        (np.full((2, 16, 16), -5), "no range"),
        (np.zeros((0, 16, 16), np.uint8), "no images"),
        ([], "no images"),
        (7, "not int"),
        (reverie.Dataset.from_vectors(np.zeros((2, 5))), "not vectors"),
    ],
)
def test_unclear_input_is_refused(learner, images, cause):
    with pytest.raises(ValueError, match=cause):
        learner.predict(images)


def test_labels_are_names():
    images = task("ab")[0]
    for labels in (
        np.repeat([10, 2], 12),
        torch.tensor([[10.0]] * 12 + [[2.0]] * 12),
        ["10"] * 12 + [2] * 12,
    ):
        made = reverie.Learner(settings=tiny("analytic"))
        made.learn(images, labels)
        assert made.classes == ["2", "10"]
    for labels, cause in (
        ([0.5] * 24, "whole number"),
        ([1], "1 labels"),
        (None, "no image with a class"),
    ):
        with pytest.raises(reverie.Error, match=cause):
            made.learn(images, labels)


def test_bytes_are_not_copied(learner):
    images = pictures("a", 1, **COLOUR)
    data = reverie.Dataset(images)
    images[:] = pictures("b", 1, **COLOUR)
    del images
    assert learner.predict(data) == ["b"]


def test_python_and_the_command_make_the_same_model():
    folder = write_classes(Path("data"), "ab")
    settings = tiny("dfgr-plus")
    command("learn", "theirs", folder, *flags("dfgr-plus", settings), "--metrics", "theirs.jsonl")
    ours = reverie.Learner("dfgr-plus", settings=settings, metrics="ours.jsonl")
    ours.learn(folder)
    ours.save("ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert (
        Path("ours.jsonl").read_text().count('"loss"')
        == Path("theirs.jsonl").read_text().count('"loss"')
        == 3
    )
    assert reverie.Learner.load("theirs").evaluate(folder) == json_of("evaluate", "ours", folder)[0]
    assert pickle.loads(pickle.dumps(ours)).predict(folder) == [
        row["label"] for row in json_of("predict", "ours", folder)
    ]
    ours.dream("sheet.png")
    assert Image.open("sheet.png").width > 700


def test_ctrl_c_leaves_the_learner_as_it_was_while_other_threads_run():
    training = threading.Event()
    made = reverie.Learner("naive", settings=tiny("naive"))
    made.learn(*task("ab"))
    made.configure(settings={"retrain.steps": 10**8})
    made.progress = lambda now: now.loss is not None and training.set()
    before, answers = pickle.dumps(made.info()), []

    def interrupt():
        training.wait()
        answers.extend(made.predict(pictures("a", 1)))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        made.learn(*task("cd"))
    assert pickle.dumps(made.info()) == before
    assert answers in (["a"], ["b"])


def test_a_copy_is_the_same_learner_and_leaves_its_checkpoint():
    assert pickle.loads(pickle.dumps(reverie.Learner())).info()["method"] == "auto"
    made = reverie.Learner(settings=tiny("analytic"), checkpoint="work.checkpoint")
    made.learn(*task("ab"))
    Path("work.checkpoint").write_text("unfinished")
    assert pickle.loads(pickle.dumps(made)).info() == made.info()
    assert Path("work.checkpoint").exists()


def test_warnings_and_errors_are_pythons():
    with pytest.warns(reverie.ReverieWarning, match="known to forget"):
        reverie.Learner("naive", settings=tiny("naive"), progress=True).learn(*task("ab"))
    with pytest.raises(reverie.UsageError, match="did you mean 'dfgr'"):
        reverie.Learner("dgfr")
    with pytest.raises(reverie.Error, match="missing"):
        reverie.Learner.load("missing")


def test_another_torch_gives_a_message():
    Path("torch").mkdir()
    Path("torch/version.py").write_text("__version__ = '2.9.0+cpu'")
    Path("torch/__init__.py").write_text("from .version import __version__")
    for code in ("import reverie", "import reverie_launcher; reverie_launcher.main()"):
        done = command("-c", code, program=[sys.executable], status=1)
        assert "torch 2.9.0+cpu is installed" in done.stderr
    assert (ROOT / "pyproject.toml").read_text().count(f'"torch=={reverie_launcher.TORCH}.*"') == 2


def test_the_launcher_runs_the_command():
    code = "import reverie_launcher; reverie_launcher.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "--version"], cwd=BUILD, text=True
    )
    assert printed == f"reverie {reverie.__version__}\n"
