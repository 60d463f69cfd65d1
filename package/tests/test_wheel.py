"""The wheel in dist/, installed away from the checkout. `make package` runs these."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PYTHONS = sorted(ROOT.glob("build/package/python3.*/bin/python"))
IMAGES = ROOT / "demo/data/t10k-images-idx3-ubyte.gz"
LEARN = f"""
learner = reverie.Learner("analytic", progress=False)
learner.learn(reverie.Dataset({str(IMAGES)!r}).select("1,8"))
assert learner.predict({str(ROOT / "demo/images/8-bag.png")!r}) == ["8"]
"""
TORCH = """
import torch
torch.set_num_threads(2)
ones = torch.ones(300, 300, requires_grad=True)
(ones @ ones).sum().backward()
assert ones.grad[0, 0] == 600 and torch.fft.fft(torch.ones(4))[0] == 4
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = ROOT.glob("dist/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, wheel]
    subprocess.run(pip, check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def run(site, tmp_path):
    def in_bare_environment(*words):
        bare = {"PYTHONPATH": str(site), "HOME": str(tmp_path)}
        done = subprocess.run(words, env=bare, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return in_bare_environment


def test_nothing_leads_back_to_this_machine(site):
    environments = [os.fsencode(ROOT / name) for name in (".env/lib", ".env/etc", ".env/ssl")]
    for file in site.rglob("*.so*"):
        content = file.read_bytes()
        assert not any(each in content for each in environments), file


def test_only_libc_comes_from_the_system(site, run):
    listing = run("/usr/bin/ldd", site / "reverie_launcher/reverie")
    outside = {
        name for name, at in re.findall(r"(\w+)\S* => (\S+)", listing) if str(site) not in at
    }
    assert "libc" in outside
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libgcc_s"}


@pytest.mark.parametrize("python", PYTHONS, ids=lambda path: path.parts[-3])
def test_each_python_has_a_module(site, run, python):
    code = f"import sys; sys.path.insert(0, {str(site / 'reverie')!r}); import _core"
    assert "analytic" in run(python, "-c", f"{code}; print(_core.methods())")


@pytest.mark.parametrize(
    "script",
    [
        f"import reverie{LEARN}import sys; assert 'torch' not in sys.modules",
        f"{TORCH}import reverie{LEARN}{TORCH}",
        f"import reverie{LEARN}{TORCH}{LEARN}",
        f"import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL){TORCH}"
        f"import reverie{LEARN}",
    ],
    ids=["alone", "after torch", "before torch", "after a global torch"],
)
def test_it_shares_a_process(run, script):
    assert run(sys.executable, "-c", f"{script}\nprint('done')") == "done\n"


def test_the_command_reads_heif_and_draws_text(site, run, tmp_path):
    reverie = site / "reverie_launcher/reverie"
    quick = ("--method=dfgr", "--set=classifier.steps=2", "--set=generator.steps=2")
    run(reverie, "learn", "model", IMAGES, "--classes=1,8", *quick)
    run(reverie, "dream", "model", "--out=dream.png")
    assert np.asarray(Image.open(tmp_path / "dream.png"))[:, :30].min() < 100
    run(ROOT / ".env/bin/vips", "copy", ROOT / "demo/images/8-bag.png", "photo.heic")
    assert "photo.heic" in run(reverie, "predict", "model", "photo.heic")
