"""The teaching page, in Chromium."""

import base64
import shutil
from pathlib import Path

import backbones
import pytest
from helpers import write_classes
from playwright.sync_api import expect, sync_playwright
from serving import SHAPE, SMALL, Served, pngs

import reverie

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
expect.set_options(timeout=20_000)
MARKUP = "<img src=x onerror=alert(1)>"
DROP = """(target, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files)
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=fake_camera)


@pytest.fixture
def server(in_own_folder):
    backbones.write_backbone("net", backbones.dinov2())
    with Served(*SMALL) as served:
        yield served


@pytest.fixture
def page(browser, server):
    context = browser.new_context()
    opened, faults = context.new_page(), []
    opened.on("pageerror", lambda error: faults.append(error))
    own = (server.url, "blob:")
    opened.on("request", lambda each: each.url.startswith(own) or faults.append(each.url))
    yield opened
    context.close()
    assert not faults


def drop(target, files):
    named = [[f"{i}.png", base64.b64encode(file).decode()] for i, file in enumerate(files)]
    target.evaluate(DROP, named)


def add_class(page, name):
    page.get_by_label("Name of a new class").fill(name)
    page.keyboard.press("Enter")
    return card(page, name)


def card(page, name):
    return page.locator(".class", has=page.get_by_role("heading", name=name, exact=True))


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).press("Enter")
    chooser.value.set_files(files)


def test_three_classes_from_nothing_a_correction_and_an_undo(page, server):
    page.goto(server.page)
    expect(page).to_have_url(server.url + "/")
    write_classes(Path("data"), ["boots", "hats"], shape=SHAPE)
    add_class(page, "boots")
    choose(page, "Add photos: boots", list(Path("data/boots").iterdir()))
    expect(card(page, "boots")).to_contain_text("12 photos")
    add_class(page, "hats")
    Path("data/hats/.DS_Store").write_text("not a photo")
    choose(page, "Add folder: hats", "data/hats")
    drop(add_class(page, MARKUP), pngs("third", 12))
    expect(card(page, MARKUP)).to_contain_text("% right")
    assert reverie.Learner.load("model.reverie").classes == ["boots", "hats", MARKUP]

    drop(page.locator("#try"), pngs("hats", seed=1))
    expect(page.locator("#answer")).to_contain_text("hats")
    page.get_by_role("button", name="Show why").click()
    expect(page.locator("#heat")).to_be_visible()

    odd = pngs("odd")
    drop(page.locator("#try"), odd)
    wrong = server.post("/predict", odd[0])["label"]
    expect(page.locator("#answer")).to_contain_text(wrong + "Unlike anything")
    right = server.post("/predict?top=2", odd[0])["top"][1]["label"]
    page.locator("#correct").get_by_role("button", name=right).click()
    expect(card(page, right)).to_contain_text("13 photos")
    expect(page.locator("#answer")).to_contain_text(right)

    page.get_by_role("button", name="Undo").click()
    expect(card(page, right)).to_contain_text("12 photos")
    expect(page.locator("#answer")).to_contain_text(wrong)

    page.get_by_text("Batches that").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Take back 12 photos of hats").click()
    expect(card(page, "hats")).to_contain_text("No photos yet")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download model").click()
    assert reverie.Learner.load(download.value.path()).classes == ["boots", MARKUP]


def test_on_a_phone_a_pile_puts_the_doubtful_first_and_the_camera_teaches(page, server):
    for name in ("a", "b" * 60):
        server.teach(name)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    page.get_by_label("Token").fill(server.token)
    page.keyboard.press("Enter")
    expect(card(page, "a")).to_be_visible()
    drop(page.locator("#sort"), [*pngs("a", 2, seed=1), *pngs("odd"), b"damaged"])
    expect(page.locator("#notice")).to_contain_text("3.png")
    first = page.locator("#pile li").first
    expect(first.get_by_role("img")).to_have_attribute("alt", "2.png")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    first.get_by_label("Class").select_option("a")
    expect(card(page, "a")).to_contain_text("13 photos")
    expect(page.locator("#pile li")).to_have_count(2)

    add_class(page, "camera").get_by_role("button", name="Record").click()
    expect(page.locator("#answer")).to_contain_text("camera")
