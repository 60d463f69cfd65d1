import base64
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import count
from pathlib import Path

import backbones
import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from helpers import command, json_of, pictures, write_classes
from PIL import Image
from serving import SHAPE, SMALL, Served, form, pngs

import reverie

KILLS = int(os.environ.get("REVERIE_KILLS", "3"))
INFER = "/v2/models/model/infer"


@pytest.fixture(autouse=True)
def net(in_own_folder):
    backbones.write_backbone("net", backbones.dinov2())


@pytest.fixture
def empty(net):
    with Served(*SMALL) as server:
        yield server


@pytest.fixture
def server(empty):
    empty.teach("a")
    empty.teach("b", more="&tag=second")
    return empty


def blends(number):
    """Written as files too. The model is unsure of them."""
    files = write_classes(Path("tests"), ["other"], number, shape=SHAPE).glob("*/*")
    return [path.read_bytes() for path in sorted(files, key=lambda path: int(path.stem))]


def test_it_creates_the_model_and_answers_as_the_command_does(empty):
    assert empty.url.startswith("http://127.0.0.1:")
    assert "nothing yet" in empty.post("/predict", pngs("a")[0], status=409)["error"]
    assert empty.teach("a")["classes"][0]["images"] == 12
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    lesson = empty.post("/learn?label=%C3%A9+b", pngs("b")[0] + bytes(9000), as_curl_sends)
    assert lesson["classes"][0]["name"] == "é b"
    assert lesson["warnings"]
    answer = empty.post("/predict?top=2", blends(1)[0])
    assert answer == json_of("predict", "model.reverie", "tests", "--top=2")[0] | {
        "input": "image#0"
    }


def test_forget_and_undo_go_back_as_far_as_nothing(empty):
    assert "nothing to undo" in empty.post("/undo", status=409)["error"]
    empty.teach("a")
    assert empty.post("/undo")["classes"] == []
    for name in "abc":
        empty.teach(name, more=f"&tag={name}")
    empty.post("/undo")
    assert empty.classes() == {"a": 12, "b": 12}
    assert empty.post("/forget?tag=a")["remains"] == []
    assert reverie.Learner.load("model.reverie").classes == ["b"]
    assert "no tag 'z'" in empty.post("/forget?tag=b&tag=z", status=400)["error"]
    assert empty.post("/forget?tag=b")["classes"] == []
    assert not list(Path().glob("model*"))


def test_forgetting_all_does_not_delete_a_model_with_settings_of_its_own():
    data = write_classes(Path("data"), "a", 30, shape=SHAPE)
    command("learn", "model.reverie", data, *SMALL, "--tag=only", "--epsilon=1000")
    with Served() as server:
        assert "at least one class" in server.post("/forget?tag=only", status=400)["error"]
        assert server.get("/model")["privacy"]["epsilon"] == 1000


def test_no_decoder_needs_a_temporary_file():
    command("learn", "model", write_classes(Path("data"), "a", 3, shape=SHAPE), *SMALL)
    photos = [f"photo.{kind}" for kind in ("webp", "png", "jpeg", "gif", "bmp", "ppm", "tiff")]
    for name in photos:
        Image.fromarray(pictures("a", 1, (99, 99, 3))[0]).save(name)
    nowhere = os.environ | {"TMPDIR": os.path.abspath("nowhere"), "VIPS_DISC_THRESHOLD": "1k"}
    assert command("predict", "model", *photos, env=nowhere).stdout.count("photo.") == len(photos)


def test_it_follows_the_command_and_loses_neither_ones_lesson(server):
    command("learn", "model.reverie", write_classes(Path("data"), "c", shape=SHAPE))
    assert server.post("/predict", pngs("c", seed=1)[0])["label"] == "c"
    command("classes", "model.reverie", "--rename", "c", "see")
    server.teach("d")
    assert reverie.Learner.load("model.reverie").classes == ["a", "b", "see", "d"]

    Path("model.reverie").write_text("something else")
    assert server.post("/predict", pngs("d")[0])["label"] == "d"
    server.post("/learn?label=e", pngs("e")[0], status=422)
    assert Path("model.reverie").read_text() == "something else"


def test_every_route_of_the_description_exists_and_guards_the_model(server):
    paths = server.get("/openapi.json")["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        ((method, operation),) = methods.items()
        call = method.upper(), path.replace("{name}", "model"), b""
        for wrong in ("", "Bearer " + server.token[::-1], "Bearer " + server.token[:-1]):
            status, _ = server.send(*call, {"Authorization": wrong})
            assert status == (200 if operation.get("security") == [] else 401), path
        assert server.send(*call)[0] in (200, 400), path


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.test"},
        {"Host": "127.0.0.1.other.test:80"},
    ],
)
def test_another_sites_page_is_refused_even_with_the_token(server, headers):
    server.post("/undo", headers=headers, status=403)
    assert server.classes() == {"a": 12, "b": 12}


def test_a_bad_request_names_its_cause_and_changes_nothing(server):
    Path("photo.png").write_bytes(image := pngs("a", seed=1)[0])
    before = Path("model.reverie").read_bytes()
    for path, (body, headers), status, cause in [
        ("/learn", (image, {}), 400, "label"),
        ("/learn?label=a&tga=x", (image, {}), 400, "'tga'"),
        ("/learn?label=a&label=b", (image, {}), 400, "once"),
        ("/learn?label=" + "a" * 300, (image, {}), 400, "256"),
        ("/learn?label=%FF", (image, {}), 422, "UTF-8"),
        ("/learn?label=a", (b"", {}), 400, "image file"),
        ("/learn?label=a", form([image, image[:99]]), 422, "image#1"),
        ("/learn?label=a", form([b"x"] * 1001), 413, "1000 images"),
        ("/learn?label=a", (b"", {"Content-Length": str(1 << 30)}), 413, "256 MiB"),
        ("/predict", (b"", {"Content-Length": str(65 << 20)}), 413, "64 MiB"),
        ("/predict", (b"photo.png", {}), 422, "not a JPEG"),
        ("/predict?top=0", (image, {}), 400, "top"),
        ("/nothing", (image, {}), 404, "openapi"),
        (INFER, (b"{", {}), 400, "not JSON"),
        (INFER, (b"[" * 9999, {}), 422, "nested"),
        (INFER, (b'{"inputs": [3]}', {}), 400, "inference request"),
        ("/v2/models/other/infer", (b"{}", {}), 404, "'model'"),
    ]:
        assert cause in server.post(path, body, headers, status)["error"], path
    assert Path("model.reverie").read_bytes() == before


def test_it_does_not_start_where_no_lesson_could_be_saved():
    assert (
        "cannot write" in command("serve", "nowhere/model", "--port=0", status=1, timeout=20).stderr
    )


def test_requests_past_the_rate_are_refused():
    with Served("--rate=2") as server:
        statuses = [server.send("GET", "/model")[0] for _ in range(30)]
    assert statuses[:2] == [200, 200]
    assert 429 in statuses


def test_a_token_comes_from_the_environment_and_a_port_is_not_shared():
    with Served(env=os.environ | {"REVERIE_TOKEN": "t" * 20}) as server:
        assert server.token == "t" * 20
        port = server.address.split(":")[1]
        assert "in use" in command("serve", "other", "--port", port, status=1).stderr
    assert (
        "16" in command("serve", "other", status=2, env=os.environ | {"REVERIE_TOKEN": "t"}).stderr
    )


def test_no_image_reaches_the_disk():
    Path("temporary").mkdir()
    with Served(*SMALL, env=os.environ | {"TMPDIR": os.path.abspath("temporary")}) as server:
        server.teach("a")
        for route in ("/predict", "/explain", "/learn?label=b"):
            server.post(route, pngs("b")[0])
        written = {path.name for path in Path().rglob("*") if path.is_file()}
    beside = {"model.reverie" + ending for ending in ("", ".seen", ".previous")}
    assert written == beside | {"model.safetensors", "server.log"}
    assert all(line.startswith("warning") for line in Path("server.log").read_text().splitlines())


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient_gets_the_commands_answers(server, binary):
    command("tune", "model.reverie", "--least-confidence=0.9", "--prior=a=0.7")
    files = blends(5)
    expected = json_of("predict", "model.reverie", "tests", "--top=2")
    client = triton.InferenceServerClient(server.address)
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("model", headers=server.headers)
    metadata = client.get_model_metadata("model", headers=server.headers)
    outputs = [triton.InferRequestedOutput(each["name"], binary) for each in metadata["outputs"]]
    encoded = np.array(files if binary else [*map(base64.b64encode, files)], object)
    for name, kind, values in (
        ("image", "BYTES", encoded),
        ("pixels", "UINT8", pictures("other", 5, SHAPE)),
    ):
        given = triton.InferInput(name, values.shape, kind)
        given.set_data_from_numpy(values, binary)
        result = client.infer("model", [given], outputs=outputs, headers=server.headers)
        labels = [each.decode() if binary else each for each in result.as_numpy("label")]
        assert labels == [each["label"] for each in expected]
        for output in ("confidence", "novelty", "unknown", "review"):
            np.testing.assert_allclose(
                result.as_numpy(output), [each[output] for each in expected], atol=1e-5
            )
        assert [
            metadata["classes"][i] for i in result.as_numpy("probabilities").argmax(1)
        ] == labels
    client.close()


def test_downloads_hold_the_model_as_it_is(server):
    Path("copy").write_bytes(server.send("GET", "/model.reverie")[1])
    images = pictures("b", 2, SHAPE)
    assert reverie.Learner.load("copy").predict(images) == ["b", "b"]
    session = onnxruntime.InferenceSession(server.send("GET", "/model.onnx")[1])
    assert list(session.run(["probabilities"], {"images": images})[0].argmax(1)) == [1, 1]


def test_concurrent_requests_share_batches_and_get_their_own_answers_during_lessons(server):
    def ask(index):
        name = "ab"[index % 2]
        if index % 10 == 9:
            return server.post("/predict", b"damaged", status=422)
        answer = server.post(
            "/explain" if index % 50 == 0 else f"/predict?top={1 + index % 2}",
            pngs(name, seed=index)[0],
        )
        assert (answer["label"], len(answer["top"])) == (name, 1 + index % 2)

    def change(name):
        server.teach(name, more=f"&tag={name}")
        server.get("/model")
        server.post(f"/forget?tag={name}")

    with ThreadPoolExecutor(12) as pool:
        changes = [pool.submit(change, name) for name in "cde"]
        list(pool.map(ask, range(400)))
        for each in changes:
            each.result()
    assert server.classes() == {"a": 12, "b": 12}
    text = server.send("GET", "/metrics")[1].decode()
    metrics = {name: float(value) for name, value in re.findall(r"(?m)^(\w\S+) (\S+)$", text)}
    assert metrics['reverie_requests_total{route="predict",status="422"}'] == 40
    assert metrics["reverie_batches_total"] < metrics["reverie_images_total"] == 392


def test_kills_under_load_lose_no_acknowledged_lesson():
    numbers, acknowledged = count(), []

    def until_killed(work):
        try:
            while True:
                work()
        except (OSError, HTTPException):
            pass

    def teach():
        number = next(numbers)
        server.post(f"/learn?label={number % 5}", pngs(str(number % 5), seed=number)[0])
        acknowledged.append(number)

    def ask():
        server.send("POST", "/predict", image)

    image, chance, learned = pngs("0")[0], random.Random(0), 0
    for _ in range(KILLS):
        with Served(*SMALL) as server, ThreadPoolExecutor(4) as pool:
            teach()
            clients = [pool.submit(until_killed, work) for work in (teach, teach, ask, ask)]
            time.sleep(chance.uniform(0, 0.3))
            server.process.kill()
            server.process.wait()
            for each in clients:
                each.result()
        before, learned = learned, len(reverie.Learner.load("model.reverie").info()["tasks"])
        assert len(acknowledged) <= learned - before <= len(acknowledged) + 2
        acknowledged.clear()
