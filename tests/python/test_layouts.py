"""Folders, lists and archives give the classes that their owner meant, or a message."""

import json
import re
import resource
import shlex
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from helpers import command, flags, json_of, pictures, tiny, write_classes
from PIL import Image

import reverie

LEARN = ["learn", "model", *flags("analytic", tiny("analytic"))]
NAMES = ["cat", "dog", "fox"]
RIGHT = dict.fromkeys(NAMES, 4)


def classes(*words):
    return {each["name"]: each["images"] for each in json_of(*LEARN, *words)[0]["classes"]}


def tree(root, seed=0):
    return write_classes(Path(root), NAMES, 4, seed=seed)


def flat(folder, name="p{k}", seed=0):
    """Returns each file's stem and class."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = [(name.format(k=k, label=NAMES[k % 3]), NAMES[k % 3]) for k in range(12)]
    for k, (stem, label) in enumerate(rows):
        Image.fromarray(pictures(label, 12, seed=seed)[k]).save(Path(folder, stem + ".png"))
    return rows


def table(path, *lines):
    Path(path).write_text("".join(line + "\n" for line in lines))
    return path


@pytest.mark.parametrize("inside", ["photos", "archive/archive/images"])
def test_a_wrapper_is_looked_through(inside):
    tree(f"data/{inside}")
    assert inside in command(*LEARN, "data").stderr
    assert reverie.Learner.load("model").classes == NAMES


@pytest.mark.parametrize(
    "parts",
    [
        ["seg_train/seg_train", "seg_test/seg_test"],
        ["training_set", "test_set"],
        ["train", "valid", "test"],
        ["Training", "Testing"],
    ],
)
def test_splits_are_refused_with_a_hint_that_works(parts):
    for seed, part in enumerate(parts):
        tree(f"data/{part}", seed)
    (hint,) = re.findall(r"such as '(.*)'", command(*LEARN, "data", status=1).stderr)
    assert "train" in hint.lower()
    assert classes(hint) == RIGHT


def test_a_class_may_be_named_train():
    assert set(classes(write_classes(Path("data"), ["train", "bus"]))) == {"train", "bus"}


def test_two_readings_each_get_a_command():
    tree("data/batch1")
    tree("data/batch2", seed=1)
    inner, outer = re.findall(r"--class-pattern '[^']*'", command(*LEARN, "data", status=1).stderr)
    assert classes("data", *shlex.split(inner)) == dict.fromkeys(NAMES, 8)
    Path("model").unlink()
    assert classes("data", *shlex.split(outer)) == {"batch1": 12, "batch2": 12}


@pytest.mark.parametrize("mask", ["{}_mask.png", "{}.png"])
def test_masks_are_left_out_and_counted(mask):
    for path in list(tree("data").glob("*/*")):
        with Image.open(path) as photo:
            photo.load()
        path.unlink()
        photo.save(path.with_suffix(".jpg"))
        photo.point(lambda level: 255 * (level > 99)).save(path.with_name(mask.format(path.stem)))
    assert re.search(r"12 .*mask", command(*LEARN, "data").stderr)
    assert Counter(reverie.Dataset("data").labels) == RIGHT


def test_one_image_in_two_classes_is_named():
    shutil.copy(tree("data") / "cat/0.png", "data/dog/copy.png")
    assert "copy.png" in command(*LEARN, "data").stderr
    lines = [f"{stem}.png,{label}" for stem, label in flat(".", seed=1)]
    said = command(*LEARN, table("list.csv", *lines, "p0.png,dog")).stderr
    assert "'cat' in line 1 and 'dog' in line 13" in said


def test_one_point_zero_is_one():
    for day, form in enumerate(["{}", "{}.0"]):
        rows = flat(str(day), seed=day)
        lines = [f"{day}/{stem}.png," + form.format(NAMES.index(label)) for stem, label in rows]
        command(*LEARN, table("list.csv", *lines))
    assert reverie.Learner.load("model").classes == ["0", "1", "2"]


EXPORTS = {
    "bare ids": ("train", "id,breed", "{stem},{label}"),
    "a folder of images": ("train_images", "image_id,label", "{stem}.png,{label}"),
    "one-hot": (".", "filename, cat, dog, fox", "{stem}.png, {hot}"),
    "pandas": (".", ",path,target", "{k},{stem}.png,{label}"),
    "label studio": (
        "upload/1",
        "annotation_id,annotator,choice,id,image,lead_time",
        "{k},1,{label},4{k},/data/upload/1/{stem}.png,2.5",
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize(("comma", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_lists_as_tools_export_them(export, comma, end):
    folder, header, form = EXPORTS[export]
    rows = flat(folder)
    lines = [
        form.format(k=k, stem=stem, label=label, hot=",".join(str(int(n == label)) for n in NAMES))
        for k, (stem, label) in enumerate(rows)
    ]
    Path("train.csv").write_text(end.join([header, *lines]).replace(",", comma), newline="")
    assert reverie.Dataset("train.csv").labels == [label for _, label in rows]


def test_one_hot_rows_under_a_row_of_units_and_as_numpy_writes_them():
    rows = flat(".")
    lines = [f"{stem}.png," + ",".join(f"{n == label:e}" for n in NAMES) for stem, label in rows]
    path = table("list.csv", "filename,cat,dog,fox", ",-,-,-", *lines)
    assert reverie.Dataset(path).labels == [label for _, label in rows]


def test_label_studios_json():
    def entry(stem, label):
        result = [{"type": "choices", "value": {"choices": [label]}}]
        return {
            "data": {"image": f"/data/upload/1/{stem}.png"},
            "annotations": [{"result": result}],
        }

    Path("export.json").write_text(json.dumps([entry(*row) for row in flat("upload/1")]))
    assert classes("export.json") == RIGHT


def test_flags_name_the_columns_and_the_folder():
    lines = [f"{stem}.png,{label},x{k % 2}" for k, (stem, label) in enumerate(flat("far/away"))]
    Path("lists").mkdir()
    path = table("lists/list.csv", "file,animal,camera", *lines)
    assert "--label-column" in command(*LEARN, path, "--images", "far/away", status=1).stderr
    assert classes(path, "--images", "far/away", "--label-column", "animal") == RIGHT


def test_a_list_without_one_class_a_row_is_refused():
    rows = flat(".")
    counted = [f"{k},{stem}.png" for k, (stem, _) in enumerate(rows)]
    assert "class" in command(*LEARN, table("a.csv", ",path", *counted), status=1).stderr
    lines = [f"{stem}.png,{label}" for stem, label in rows]
    lines[0] += " dog"
    assert "several classes" in command(*LEARN, table("b.csv", *lines), status=1).stderr


def test_no_row_is_dropped():
    lines = [f"{stem}.png,{label}" for stem, label in flat(".")]
    Path("p0.png").rename("p0")
    assert classes(table("list.csv", "file,label", "p0,cat", *lines[1:])) == RIGHT


def test_classes_in_file_names_or_by_a_flag():
    flat("named", "{label}.{k}")
    assert classes("named") == RIGHT
    flat("bare", seed=1)
    assert "--label NAME" in command(*LEARN, "bare", status=1).stderr
    assert classes("bare/p0.png", "bare/p1.png", "--label", "owl")["owl"] == 2


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_is_read_as_its_folder_and_never_unpacked(kind):
    archive = shutil.make_archive("set", kind, ".", tree("data"))
    shutil.rmtree("data")
    assert classes(archive) == RIGHT
    assert not list(Path().rglob("*.png"))
    Path(archive).write_bytes(Path(archive).read_bytes()[:2000])
    assert "cut short" in command(*LEARN, archive, status=1).stderr


def test_an_archive_that_expands_too_far_is_refused_within_a_memory_cap():
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(10):
            archive.writestr(f"cat/{index}.png", bytes(1 << 26))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29))

    said = command(*LEARN, "bomb.zip", "--threads", 1, status=1, preexec_fn=cap).stderr
    assert "expands past the limit" in said
