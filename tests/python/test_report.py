import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import command, task, tiny, write_classes
from PIL import Image

import reverie

MARKUP = "<img src=x onerror='1'>&amp;\"\x1b"
NAMES = ["a", "b", "c", MARKUP]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


def check_page(text, figures):
    page = Page(text)
    assert not {"img", "script", "link"} & set(page.tags)
    assert all(link.startswith("data:image/png;base64,iVBOR") for link in page.links)
    assert not re.search(r'[" ,]-?(nan|inf)\b', text)
    files = list(Path(figures).glob("*.svg"))
    assert page.tags.count("svg") == len(files) > 0
    for path in files:
        ElementTree.parse(path)
    return page


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("run")
    write_classes(root / "own/train", NAMES)
    write_classes(root / "own/test", NAMES, 4, seed=1)
    text = "seeds = [0, 1]\n[[stream]]\ndata = 'own'\ntasks = 2\n"
    for method, like in (("dfgr", "dfgr"), ("ewgn", "ewgn"), ("rehearsal", "naive")):
        text += f"[[variant]]\nmethod = '{method}'\n[variant.set]\n"
        text += "".join(f"{name} = {value}\n" for name, value in tiny(like, 20).items())
    (root / "plan.toml").write_text(text)
    command("run", root / "plan.toml", "--out", root / "out")
    return root / "out"


def test_a_run_reports_every_figure(results):
    page = check_page((results / "report.html").read_text(), results / "report-figures")
    for title in (
        "Accuracy after each task",
        "Accuracy matrix",
        "Class sizes and accuracy",
        "Confusion after task 2",
        "Loss of the generator",
        "Replay probabilities in task 2",
        "Generated images",
        "Generated weights after task 1",
        "Generated weights after task 2",
    ):
        assert title in page.text
    assert "<img src=x onerror='1'>&amp;\"\\x1b" in page.text


def test_a_run_logs_its_losses_and_leaves_no_images(results):
    lines = [
        json.loads(line)
        for line in next(results.glob("runs/*dfgr*.jsonl")).read_text().splitlines()
    ]
    assert [(line["task"], line["phase"], line["step"]) for line in lines[:3]] == [
        (1, "classifier", 10),
        (1, "classifier", 20),
        (1, "generator", 10),
    ]
    assert sum(lines[4]["replay.probabilities"]) == pytest.approx(1)
    assert not list(results.glob("runs/*rehearsal*.reverie*"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_shows_it_in_light_and_dark(results):
    def chromium(*words):
        # The proxy is a closed port on this machine, so that the browser reaches nothing.
        offline = [
            "--proxy-server=127.0.0.1:9",
            "--disable-background-networking",
            "--no-first-run",
        ]
        start = [
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--user-data-dir=profile",
            *offline,
        ]
        return subprocess.run(
            [*start, *words, (results / "report.html").as_uri()],
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout

    check_page(chromium("--dump-dom"), results / "report-figures")
    for scheme, is_light in ((1, True), (0, False)):
        chromium(
            "--screenshot=page.png",
            "--window-size=1200,1200",
            f"--blink-settings=preferredColorScheme={scheme}",
        )
        pixels = np.asarray(Image.open("page.png").convert("RGB")).astype(int)
        assert (np.median(pixels) > 128) == is_light
        assert np.mean(pixels[..., 2] - pixels[..., 0] > 60) > 0.005  # The figures' blue.


def test_an_evaluation_shows_its_worst_mistakes():
    learner = reverie.Learner(settings=tiny("analytic"))
    learner.learn(write_classes(Path("train"), NAMES))
    learner.save("model")
    test = write_classes(Path("test"), [*NAMES, "stranger"], 2, seed=1)
    (test / "a/0.png").rename(test / "b" / "<b>\udcff.png")
    command("evaluate", "model", test, "--report", "page.html")
    page = check_page(Path("page.html").read_text(), "page-figures")
    assert "Most confident mistakes" in page.text
    assert "test/b/<b>\\xff.png" in page.text
    assert ".html" in command("evaluate", "model", test, "--report", "model", status=2).stderr


def test_a_thousand_classes_make_a_small_page():
    names = [f"class {number}" for number in range(1000)]
    learner = reverie.Learner(settings=tiny("analytic", width=1))
    learner.learn(*task(names, 2))
    learner.evaluate(*task(names, 1, seed=1), report="page.html")
    assert "Weakest classes" in check_page(Path("page.html").read_text(), "page-figures").text
    assert Path("page.html").stat().st_size < 2e6
