"""Samples of any depth, extra bands and transparency reach the model."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import command, flags, json_of, pictures, task, tiny
from PIL import Image

import reverie

LEARN = ["learn", "model", *flags("analytic", tiny("analytic"))]


def tiff(samples, colour=False, extra=()):
    """Uncompressed. Each of `extra` marks a last band: 0 is unspecified, and 2 is alpha."""
    height, width, bands = np.atleast_3d(samples).shape
    data = samples.tobytes()
    shorts = {
        256: [width],
        257: [height],
        258: [8 * samples.itemsize] * bands,
        262: [1 + colour],
        273: [8],
        277: [bands],
        279: [len(data)],
        338: extra,
        339: [{"u": 1, "i": 2, "f": 3}[samples.dtype.kind]] * bands,
    }
    entries = []
    for tag, values in shorts.items():
        packed = np.array(values, "<u2").tobytes()
        place = packed if len(packed) <= 4 else struct.pack("<I", 8 + len(data))
        data += packed
        entries += [struct.pack("<HHI4s", tag, 3, len(values), place)] if values else []
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    return struct.pack("<4sI", b"II*", 8 + len(data)) + data + directory


def encoded(samples, kind="PNG", **options):
    Image.fromarray(samples).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def write(root, encode, ending, shape=(16, 16), seed=0):
    for name in "abc":
        Path(root, name).mkdir(parents=True)
        for index, pixels in enumerate(pictures(name, 8, shape, seed)):
            Path(root, name, f"{index}.{ending}").write_bytes(encode(pixels))
    return root


def accuracy(data, *words):
    return json_of("evaluate", "model", data, *words)[0]["accuracy"]


def with_hot_pixel(pixels):
    samples = 500 + pixels.astype(np.uint16)
    samples[3, 3] = 60000
    return encoded(samples)


def drawing(level):
    return lambda pixels: encoded(np.dstack([np.full_like(pixels, level)] * 3 + [pixels]))


FORMS = {
    "thermal": ("tif", lambda x: tiff(29280 + x.astype(np.uint16) // 2)),
    "dim 12 bits": ("png", lambda x: encoded(400 + x.astype(np.uint16))),
    "hot pixel": ("png", with_hot_pixel),
    "signed": ("tif", lambda x: tiff(4 * x.astype(np.int16) - 1000)),
    "floats to 255": ("tif", lambda x: tiff(np.dstack([x] * 3).astype(np.float32), colour=True)),
    "tiny floats": ("tif", lambda x: tiff(x.astype(np.float32) * np.float32(1e-7))),
    "white drawing": ("png", drawing(255)),
    "black drawing": ("png", drawing(0)),
    "pgm": ("pgm", lambda x: encoded(x, "PPM")),
    "ppm": ("PPM", lambda x: encoded(np.dstack([x] * 3), "PPM")),
    "deep pgm": ("pgm", lambda x: b"P5 16 16 1023\n" + (4 * x.astype(int)).astype(">u2").tobytes()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_keeps_its_detail(form):
    ending, encode = FORMS[form]
    command(*LEARN, write("train", encode, ending))
    assert accuracy(write("test", encode, ending, seed=1)) == 1


def test_the_first_task_fixes_the_range_for_files_and_arrays():
    def warm(pixels):
        return 29000 + pixels.astype(np.uint16)

    command(*LEARN, write("train", lambda x: encoded(warm(x)), "png"))
    learner = reverie.Learner.load("model")
    np.savez("set.npz", x=warm(pictures("a", 8)), y=["a"] * 8)
    expected = learner.predict_proba("train/a")
    np.testing.assert_array_equal(learner.predict_proba(warm(pictures("a", 8))), expected)
    np.testing.assert_array_equal(learner.predict_proba("set.npz"), expected)
    assert "cannot change" in command("tune", "model", "--range", "0:4095", status=2).stderr


def test_learn_stops_if_images_come_out_blank():
    data = write("train", FORMS["thermal"][1], "tif")
    assert "blank" in command(*LEARN, data, "--range", "0:65535", status=1).stderr
    assert not Path("model").exists()


def test_floats_may_overshoot_one():
    images, labels = task("ab")
    floats = images / np.float32(255)
    floats[0, 0, 0] = 1.0000001
    learner = reverie.Learner("analytic", settings=tiny("analytic"))
    learner.learn(floats, labels)
    np.testing.assert_array_equal(
        learner.predict_proba(floats[1:]), learner.predict_proba(images[1:])
    )


def test_only_a_declared_band_is_alpha():
    def with_fourth(mark):
        return lambda x: tiff(np.dstack([x, np.zeros_like(x[..., 0])]), colour=True, extra=[mark])

    command(*LEARN, write("train", encoded, "png", (16, 16, 3)))
    assert accuracy(write("infrared", with_fourth(0), "tif", (16, 16, 3))) == 1
    assert accuracy(write("clear", with_fourth(2), "tif", (16, 16, 3))) < 0.5


@pytest.mark.parametrize("flag", ["--bands", "--pages"])
def test_bands_and_pages_are_chosen_or_refused_by_name(flag):
    def encode(pixels):
        noise = np.random.default_rng(int(pixels.sum())).integers(0, 256, (4, 16, 16), np.uint8)
        if flag == "--bands":
            return tiff(np.dstack([*noise, pixels]), extra=[0] * 4)
        rest = [Image.fromarray(page) for page in (*noise[1:], pixels)]
        return encoded(noise[0], "TIFF", save_all=True, append_images=rest)

    assert flag in command(*LEARN, write("train", encode, "tif"), status=1).stderr
    command(*LEARN, "train", flag, 5)
    assert accuracy(write("test", encode, "tif", seed=1)) == 1


def test_a_cut_file_gives_its_own_cause():
    command(*LEARN, write("train", encoded, "png"))
    large = np.kron(pictures("a", 1, (40, 40, 3))[0], np.ones((9, 9, 1), np.uint8))
    jpeg = encoded(large, "JPEG")
    scan = jpeg.index(b"\xff\xda")
    files = {
        "a.jpg": jpeg[: scan + 12] + b"\0" + jpeg[scan + 13 :],  # Harmless, as phones write it.
        "b.png": encoded(large)[:300],
        "c.jpg": jpeg[:1500] + b"\xff\xd9",
        "d.ppm": encoded(large, "PPM")[:3000],
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    lines = command("predict", "model", *files, "--threads", 1, "--format", "csv", status=1).stderr
    errors = [line for line in lines.splitlines() if "cannot" in line]
    assert [name for name in files if any(name in line for line in errors)] == [*files][1:]
    assert "jpeg" not in errors[0].lower()
