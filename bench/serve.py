"""Times `reverie serve` beside the command, on DINOv2-small and JPEG files of 640 x 480."""

import argparse
import http.client
import io
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from speed import REVERIE, write_photos

import reverie

CLIENTS = 8
ROUNDS = 5


class Client:
    def __init__(self, server: dict[str, Any]) -> None:
        self.connection = http.client.HTTPConnection(server["url"].removeprefix("http://"))
        self.headers = {"Authorization": f"Bearer {server['token']}"}

    def post(self, route: str, body: bytes) -> Any:
        self.connection.request("POST", route, body, self.headers)
        response = self.connection.getresponse()
        result = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(result)
        return result


@contextmanager
def served(model: Path) -> Iterator[dict[str, Any]]:
    call = [str(REVERIE), "serve", str(model), "--port=0", "--format=json", "--rate=1e6"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        try:
            yield json.loads(process.stdout.readline()) | {"pid": process.pid}
        finally:
            process.terminate()


def milliseconds(work: Callable[..., object], *given: object) -> float:
    start = time.perf_counter()
    work(*given)
    return 1000 * (time.perf_counter() - start)


def from_clients(server: dict[str, Any], files: list[bytes]) -> None:
    def send(share: int) -> None:
        client = Client(server)
        for file in files[share::CLIENTS]:
            client.post("/predict", file)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, range(CLIENTS)))


def throughput(model: Path, paths: list[Path]) -> dict[str, float]:
    """The command's time is less that for one photo, which takes its start-up out."""

    def command(some: list[Path]) -> None:
        subprocess.run(
            [REVERIE, "predict", model, "--quiet", *some], check=True, capture_output=True
        )

    files = 2 * [path.read_bytes() for path in paths]
    batch, clients = [], []
    with served(model) as server:
        from_clients(server, files)
        for _ in range(ROUNDS):
            start_up = milliseconds(command, paths[:1])
            batch.append((milliseconds(command, 2 * paths + paths[:1]) - start_up) / len(files))
            clients.append(milliseconds(from_clients, server, files) / len(files))
    ours, theirs = statistics.median(clients), statistics.median(batch)
    return {"command_ms": theirs, "eight_clients_ms": ours, "share": theirs / ours}


def latency(model: Path, paths: list[Path]) -> dict[str, float]:
    """Beside decoding and encoding the same file in this process, with no head."""
    learner = reverie.Learner.load(model, progress=False)
    requests, encodings = [], []
    with served(model) as server:
        client = Client(server)
        for _ in range(ROUNDS):
            requests += [milliseconds(client.post, "/predict", each.read_bytes()) for each in paths]
            encodings += [milliseconds(learner.encode, each) for each in paths]
            time.sleep(0.3)  # This process's threads spin for 0.2 s before they sleep.
    ours, alone = statistics.median(requests), statistics.median(encodings)
    return {"request_ms": ours, "encoding_ms": alone, "extra_ms": ours - alone}


def lesson(model: Path, paths: list[Path]) -> dict[str, float]:
    """One photo, under the class that the model answers, or its second guess: a correction."""
    times: dict[str, list[float]] = {"lesson_ms": [], "correction_ms": []}
    with served(model) as server:
        client = Client(server)
        for index, path in enumerate(paths[: 2 * ROUNDS]):
            label = client.post("/predict?top=2", path.read_bytes())["top"][index % 2]["label"]
            taken = milliseconds(client.post, f"/learn?label={label}", path.read_bytes())
            [*times.values()][index % 2].append(taken)
    return {name: statistics.median(each) for name, each in times.items()}


def memory(folder: Path, requests: int) -> dict[str, float]:
    """Resident MB after each fifth of the requests. The images have 28 pixels a side, for time."""
    images = np.random.default_rng(0).integers(0, 256, (100, 28, 28, 3), np.uint8)
    learner = reverie.Learner(
        backbone="facebook/dinov2-small", settings={"size": 28}, progress=False
    )
    learner.learn(images, np.arange(100) % 5)
    learner.save(folder / "small.reverie")
    files = []
    for pixels in images:
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
        files.append(file.getvalue())
    resident = {}
    with served(folder / "small.reverie") as server:
        for part in range(1, 6):
            from_clients(server, files * (requests // 500))
            status = Path(f"/proc/{server['pid']}/status").read_text()
            resident[f"mb_after_{part * requests // 5}"] = (
                int(status.split("VmRSS:")[1].split()[0]) / 1024
            )
    return resident


def main() -> None:
    cases = {case.__name__: case for case in (throughput, latency, lesson)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model of photos with 100 classes; it is copied")
    parser.add_argument("cases", nargs="*", choices=[*cases, "memory"], help="default: all")
    parser.add_argument("--requests", type=int, default=100_000, help="for the memory case")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_photos(folder)
        (model := folder / "model.reverie").write_bytes(arguments.model.read_bytes())
        paths = sorted(folder.glob("photos/*/*"))
        for case in arguments.cases or [*cases, "memory"]:
            figures = (
                cases[case](model, paths) if case in cases else memory(folder, arguments.requests)
            )
            print(
                case,
                json.dumps({key: round(value, 2) for key, value in figures.items()}),
                flush=True,
            )


if __name__ == "__main__":
    main()
