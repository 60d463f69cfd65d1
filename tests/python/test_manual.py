"""The manual's examples run, and its reference is the program's own."""

import os
import re
import shutil
import sys
from pathlib import Path

import backbones
import pytest
from helpers import BUILD, COMMAND, ROOT, command, json_of, task, write_classes
from PIL import Image
from serving import Served

import reverie

PHOTO = {"shape": (40, 48, 3)}


@pytest.fixture
def shop(monkeypatch):
    """The folders that the examples name, and a stand-in for DINOv2 in the cache."""
    write_classes(Path("monday"), ["boots", "hats"], **PHOTO)
    write_classes(Path("tuesday"), ["tee"], **PHOTO)
    write_classes(Path("held-out"), ["boots", "hats", "tee"], 3, seed=1, **PHOTO)
    Image.fromarray(task(["hats"], 1, seed=2, **PHOTO)[0][0]).save("photo.jpg")
    hub = Path("hub/models--facebook--dinov2-small").absolute()
    patches = {"embeddings.patch_embeddings.projection.weight": (128, 3, 56, 56)}
    backbones.write_backbone(hub / "snapshots" / ("0" * 40), backbones.dinov2() | patches)
    (hub / "snapshots" / ("0" * 40) / "config.json").write_text(
        '{"model_type": "dinov2", "hidden_size": 128, "num_attention_heads": 2}'
    )
    (hub / "refs").mkdir()
    (hub / "refs/main").write_text("0" * 40)
    monkeypatch.setenv("HF_HUB_CACHE", str(hub.parent))
    monkeypatch.setenv("PATH", f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}")


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_commands(page):
    script = "".join(block for block in examples(page, "sh") if block.startswith("reverie"))
    return command("-ec", script, program=["bash"]).stdout


def test_the_tutorial_runs(shop):
    assert "hats" in run_commands("docs/tutorial.md")


def test_the_readme_adds_a_rare_class(shop):
    write_classes(Path("new"), ["scarves"], 5, **PHOTO).joinpath("scarves").rename("scarves")
    assert "hats" in run_commands("README.md")
    assert reverie.Learner.load("shop.reverie").classes == ["boots", "hats", "scarves"]


def test_the_guide_to_defects_runs(shop):
    write_classes(Path("parts"), ["good", "scratch"], **PHOTO)
    write_classes(Path("checks"), ["good", "scratch"], 20, seed=1, **PHOTO)
    write_classes(Path("new"), ["cracks"], 5, **PHOTO).joinpath("cracks").rename("cracks")
    assert run_commands("docs/defects.md").count(",scratch,") == 20
    assert reverie.Learner.load("line.reverie").classes == ["good", "scratch", "crack"]
    assert len(list(Path("why").iterdir())) == 20


def test_the_guide_to_corrections_runs(shop):
    run_commands("docs/corrections.md")
    assert reverie.Learner.load("shop.reverie").classes == ["hats"]


def test_the_guide_to_shipping_runs(shop):
    run_commands("docs/shipping.md")
    shutil.rmtree("hub")
    assert json_of("predict", "small.reverie", "photo.jpg")[0]["label"] == "hats"
    script = "".join(examples("docs/shipping.md", "python"))
    assert command("-c", script, program=[sys.executable]).stdout.startswith("hats")


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, file, anchor)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(shop, page):
    runnable = [block for block in examples(page, "python") if "reverie.run" not in block]
    assert "hats" in command("-c", "".join(runnable), program=[sys.executable]).stdout


def test_the_reference_is_current():
    assert (
        command(ROOT / "docs/reference.py", COMMAND, program=[sys.executable]).stdout
        == (ROOT / "docs/reference.md").read_text()
    ), "run: make reference"


def test_the_examples_build_against_an_installed_copy(shop):
    cmake = [shutil.which("cmake")]
    compiler = re.search("CMAKE_CXX_COMPILER:.*=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    command("--install", BUILD, "--prefix", Path("prefix").absolute(), program=cmake)
    command(
        "-S",
        ROOT / "examples",
        "-B",
        "out",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={Path('prefix').absolute()}",
        f"-DCMAKE_CXX_COMPILER={compiler}",
        program=cmake,
    )
    command("--build", "out", program=cmake)

    label, confidence = command(
        "model", "monday", "photo.jpg", program=["out/classify"]
    ).stdout.split()
    assert [label] == reverie.Learner.load("model").predict("photo.jpg") == ["hats"]
    assert json_of("predict", "model", "photo.jpg")[0]["confidence"] == pytest.approx(
        float(confidence), abs=1e-4
    )
    command("info", "model", program=["prefix/bin/reverie"])

    for folder in ("monday", "tuesday"):
        command(
            "learn",
            "own",
            folder,
            "--method=nearest-mean",
            "--set=classifier.steps=20",
            program=["out/nearest_mean"],
        )
    assert (
        '"accuracy":1.0'
        in command(
            "evaluate", "own", "held-out", "--format=json", program=["out/nearest_mean"]
        ).stdout[:40]
    )


def test_the_serving_examples_run(shop):
    command("learn", "shop.reverie", "monday")
    with Served(model="shop.reverie") as server:
        names = os.environ | {"URL": server.url, "TOKEN": server.token, "NO_PROXY": "127.0.0.1"}
        script = f"address, token = {server.address!r}, {server.token!r}\n"
        script += "".join(examples("docs/serving.md", "python"))
        assert "hats" in command("-c", script, program=[sys.executable]).stdout
        script = "".join(examples("docs/serving.md", "sh"))
        assert "hats" in command("-ec", script, program=["bash"], env=names).stdout
        assert server.classes()["boots"] == 13
