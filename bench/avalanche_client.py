"""Avalanche as an outside client: it supplies Split MNIST, and its baselines run beside ours.

Both sides get a 784-400-10 MLP, Adam at 0.001, and one epoch a task in batches of 64.
"""

import argparse
import gzip
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import nc_benchmark
from avalanche.models import SimpleMLP
from avalanche.training import EWC, LwF, Naive
from avalanche.training.plugins import EvaluationPlugin
from torch.utils.data import DataLoader, TensorDataset

import reverie

SCHEDULE = {"steps": 0, "epochs": 1, "batch": 64, "rate": 1e-3, "decay": False}
SAME = {
    "backbone": "mlp",
    "classifier.hidden": 400,
    "classifier.softmax": "all",
    "retrain.head_rate": 1,
} | {
    f"{phase}.{name}": value
    for phase in ("classifier", "retrain")
    for name, value in SCHEDULE.items()
}
# Avalanche's penalty is lambda x F x drift^2, and ours half of that.
PAIRS: dict[str, tuple[Any, dict[str, Any], dict[str, Any]]] = {
    "naive": (Naive, {}, {}),
    "ewc": (
        EWC,
        {"ewc_lambda": 50},
        {"consolidation.strength": 100, "consolidation.images": 10**6},
    ),
    "lwf": (LwF, {"alpha": 1, "temperature": 2}, {"distill.weight": 1}),
}


def read(folder: Path, part: str) -> TensorDataset:
    def values(kind: str, start: int) -> torch.Tensor:
        data = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(data, np.uint8, offset=start))

    labels = values("labels-idx1", 8).long()
    dataset = TensorDataset(values("images-idx3", 16).view(-1, 1, 28, 28) / 255, labels)
    dataset.targets = labels.tolist()  # type: ignore[attr-defined]
    return dataset


def tensors(experience: Any) -> Any:
    return next(iter(DataLoader(experience.dataset, len(experience.dataset))))[:2]


def ours(stream: Any, test: TensorDataset, method: str, settings: Any) -> tuple[float, float]:
    learner = reverie.Learner(method, settings=settings, progress=False)
    start = time.perf_counter()
    for experience in stream:
        learner.learn(*tensors(experience))
    seconds = time.perf_counter() - start
    return learner.evaluate(*test.tensors)["accuracy"], seconds


def theirs(stream: Any, test: TensorDataset, kind: Any, options: Any) -> tuple[float, float]:
    model = SimpleMLP(hidden_size=400, drop_rate=0)
    adam = torch.optim.Adam(model.parameters(), 1e-3)
    strategy = kind(
        model=model,
        optimizer=adam,
        criterion=torch.nn.CrossEntropyLoss(),
        train_mb_size=64,
        evaluator=EvaluationPlugin(loggers=[]),
        **options,
    )
    start = time.perf_counter()
    for experience in stream:
        strategy.train(experience)
    seconds = time.perf_counter() - start
    return (
        model.eval()(test.tensors[0]).argmax(1) == test.tensors[1]
    ).float().mean().item(), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of MNIST's four gzipped IDX files")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    test = read(folder, "t10k")
    stream = nc_benchmark(
        read(folder, "train"), test, 5, task_labels=False, shuffle=False
    ).train_stream
    for name, (kind, options, settings) in PAIRS.items():
        row = {
            "avalanche": theirs(stream, test, kind, options),
            "reverie": ours(stream, test, name, SAME | settings),
        }
        print(name, json.dumps(row), flush=True)
    print("auto", json.dumps({"reverie": ours(stream, test, "auto", {})}))


if __name__ == "__main__":
    main()
