"""Two ranks on this machine."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from backbones import dinov2, resnet, write_backbone
from helpers import COMMAND, command, flags, json_of, task, tiny, write_classes
from safetensors.numpy import load_file

import reverie

MPIRUN = [
    Path(sys.executable).with_name("mpirun"),
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,sm",
    "-n",
    "2",
    COMMAND,
]
pytestmark = pytest.mark.skipif(not MPIRUN[0].exists(), reason="Open MPI is not installed")


@pytest.mark.parametrize("veil", ["true", "false"])
def test_analytic_gives_the_one_rank_model(veil):
    images, labels = task("abc", 1100)
    np.savez("data.npz", x=images[:-1000], y=labels[:-1000])
    words = [
        "data.npz",
        *flags("analytic", tiny("analytic") | {"privacy.veil": veil}),
        "--precision=fp32",
        "--set=head.shrinkage=10",  # These classes are so tight that the solve magnifies rounding.
    ]
    command("learn", "alone", *words)
    command("learn", "shared", *words, program=MPIRUN)
    one, two = load_file("alone"), load_file("shared")
    for name in ("statistics.counts", "statistics.means", "statistics.distances"):
        np.testing.assert_allclose(two[name], one[name], atol=1e-3 * np.abs(one[name]).max())
    between = images[:20] // 2 + images[-20:] // 2
    first, second = (
        reverie.Learner.load(name).predict_proba(between) for name in ("alone", "shared")
    )
    np.testing.assert_allclose(second, first, atol=0.02)


def test_dfgr_plus_learns_two_tasks():
    for names in ("ab", "cd"):
        command(
            "learn",
            "model",
            write_classes(Path(names), names, 30),
            *flags("dfgr-plus", tiny("dfgr-plus", 30)),
            program=MPIRUN,
        )
    assert reverie.Learner.load("model").evaluate(*task("abcd", seed=1))["accuracy"] == 1


def test_a_rank_that_dies_fails_the_job_and_leaves_the_model():
    command("learn", "model", write_classes(Path("ab"), "ab"), *flags("naive", tiny("naive")))
    before = Path("model").read_bytes()
    words = [
        "learn",
        "model",
        write_classes(Path("cd"), "cd"),
        "--set=retrain.steps=100000000",
        "--metrics=log",
    ]
    job = subprocess.Popen([*MPIRUN, *words], stderr=subprocess.DEVNULL)
    while job.poll() is None and not (Path("log").exists() and Path("log").stat().st_size):
        time.sleep(0.05)
    ranks = subprocess.check_output(["pgrep", "-P", str(job.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert job.wait(60) != 0
    assert Path("model").read_bytes() == before


def test_run_shares_its_grid():
    for part in ("train", "test"):
        write_classes(Path("own", part), "ab")
    variant = (
        "method = 'naive'\nset = { backbone = 'mlp', classifier.steps = 300, retrain.steps = 300 }"
    )
    Path("plan.toml").write_text(
        f"seeds = [0, 1, 2]\n[[stream]]\ndata = 'own'\ntasks = 2\n[[variant]]\n{variant}"
    )
    done = command("run", "plan.toml", "--out", "out", "--format=csv", program=MPIRUN)
    assert done.stderr.count("task 1 of 2") == 3
    assert done.stdout.count("own,naive,3,accuracy") == 1


def test_ranks_with_unequal_threads_count_every_image_once():
    images, labels = task("ab", 20, shape=(8, 8))
    np.savez("data.npz", x=images, y=labels)
    words = ["learn", "model", "data.npz", "--backbone", write_backbone("net", resnet())]
    words += ["--set=size=224", "--precision=fp32"]
    ranks = [["-n", 1, "env", f"OMP_NUM_THREADS={count}", COMMAND, *words] for count in (1, 8)]
    command(*ranks[0], ":", *ranks[1], program=MPIRUN[:-3], timeout=300)
    command("learn", "alone", *words[2:])
    one, two = load_file("alone"), load_file("model")
    np.testing.assert_allclose(two["statistics.means"], one["statistics.means"], atol=1e-4)


def test_two_ranks_train_the_adapters_of_one():
    images, labels = task("abc", 80)
    np.savez("data.npz", x=images, y=labels)
    settings = {"size": 16, "adapter.always": "true", "adapter.steps": 10}
    words = ["data.npz", *flags("analytic", settings), "--precision=fp32"]
    words += ["--backbone", write_backbone("net", dinov2())]
    command("learn", "alone", *words)
    command("learn", "shared", *words, program=MPIRUN)
    alone, shared = (
        reverie.Learner.load(name).encode(images[::20]) for name in ("alone", "shared")
    )
    assert json_of("info", "shared")[0]["settings"]["backbone.adapted"] != "0"
    assert np.abs(alone - shared).max() < 0.05
