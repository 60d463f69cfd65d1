"""No output replaces a model or an input, and none is more readable than its model."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, command, flags, tiny, write_classes

import reverie

FILTERS = flags("analytic", tiny("analytic"))
AUDIT = ["audit", "model", "data", "--held-out", "more", "--out"]


@pytest.fixture(autouse=True)
def model():
    command("learn", "model", write_classes(Path("data"), "ab"), *FILTERS)
    write_classes(Path("more"), "ac", seed=1)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("make", [os.symlink, os.link, shutil.copy])
@pytest.mark.parametrize(
    "words",
    [
        ["export", "model", "--out", "out.onnx"],
        ["export", "model", "--out", "out.reverie"],
        ["evaluate", "model", "data", "--report", "out.html"],
        ["learn", "model", "more", "--metrics", "out.jsonl"],
        [*AUDIT, "out.png"],
    ],
    ids=lambda words: words[-1],
)
def test_an_output_does_not_replace_a_model(make, words):
    make("model", words[-1])
    before = contents()
    assert command(*words, status=None).returncode in (1, 2)
    assert contents() == before


def test_an_output_does_not_replace_an_input():
    os.symlink("data/a/0.png", "link.png")
    os.symlink("data/a/0.png", "link.onnx")
    before = contents()
    for words in (
        [*AUDIT, "data/a/0.png"],
        [*AUDIT, "more/c/0.png"],
        [*AUDIT, "link.png"],
        ["export", "model", "--out", "link.onnx"],
        ["learn", "model", "more", "--metrics", "more/c/0.png"],
    ):
        command(*words, status=1)
    command("learn", "new", "more", "--metrics", "new", status=2)
    with pytest.raises(reverie.Error, match="not a Reverie model"):
        reverie.Learner.load("model").save("data/a/0.png")
    with pytest.raises(reverie.Error, match="something else"):
        reverie.Learner.load("model", checkpoint="model").learn("more")
    assert contents() == before


@pytest.mark.parametrize("name", ["model.seen", "model.checkpoint"])
def test_a_model_named_like_a_file_beside_another_is_kept(name):
    shutil.copy("model", name)
    before = contents()
    assert "something else" in command("learn", "model", "more", status=1).stderr
    assert contents() == before


def test_a_link_to_nothing_is_neither_replaced_nor_passed_over():
    os.symlink("volume/model", "linked")
    assert "is a link to" in command("learn", "linked", "data", *FILTERS, status=1).stderr
    assert Path("linked").is_symlink()
    os.symlink("../volume/d", "more/d")
    assert "is a link to" in command("learn", "model", "more", status=1).stderr


def test_files_made_from_a_model_are_no_more_readable():
    os.chmod("model", 0o600)
    command("learn", "other", "more", "--features-from=model")
    assert mode("other") == 0o600
    os.chmod("other", 0o644)
    command("merge", "both", "other", "model")
    command("learn", "model", write_classes(Path("one"), "a", 1, seed=2))
    Path("old.onnx").write_text("")
    for name in ("old.onnx", "small.reverie"):
        command("export", "model", "--out", name)
    for path in ("both", "both.seen", "model.seen", "model.previous", "old.onnx", "small.reverie"):
        assert mode(path) == 0o600, path


def test_undo_keeps_the_mode_that_the_model_has_now():
    command("learn", "model", "more")
    os.chmod("model", 0o600)
    command("undo", "model")
    assert mode("model") == mode("model.seen") == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another's model")
def test_root_leaves_a_model_its_owner():
    os.chown("model", 1234, 4321)
    command("learn", "model", "more")
    for path in Path().glob("model*"):
        assert (path.stat().st_uid, path.stat().st_gid) == (1234, 4321), path


def test_undo_refuses_another_models_previous_version():
    command("learn", "other", "more", *FILTERS)
    shutil.copy("other", "model.previous")
    before = contents()
    assert "another model" in command("undo", "model", status=1).stderr
    assert contents() == before
    reverie.Learner.load("other").save("model")
    command("undo", "model")
    assert Path("model").read_bytes() == before[Path("model")]


def test_the_status_says_that_the_model_changed_even_if_nothing_can_be_printed():
    with open("/dev/full", "w") as full:
        assert subprocess.call([COMMAND, "learn", "model", "more"], stdout=full) == 0
        assert subprocess.call([COMMAND, "info", "model"], stdout=full) == 1
    assert reverie.Learner.load("model").classes == ["a", "b", "c"]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_a_name_cannot_reorder_the_text_around_it(form):
    printed = command(
        "classes", "model", "--rename", "a", "x\u202ey\u2066", "--format", form
    ).stdout
    assert printed.isascii() and "202e" in printed
