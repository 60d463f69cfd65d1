"""Checks a backbone against its publisher's Python implementation. Needs transformers and timm.

Prints the lowest cosine between our features and theirs, and the balanced accuracy of a logistic
regression trained on all of TRAIN's features at once, with C chosen on VALIDATION.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from transformers import AutoModel

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def ours(backbone: str, side: str, precision: str, data: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "features"
        subprocess.check_call(
            ["build/bin/reverie_probe", "features", backbone, side, precision, data, out]
        )
        return load_file(out)


def theirs(backbone: str, images: torch.Tensor) -> torch.Tensor:
    pixels = (images.permute(0, 3, 1, 2) / 255 - MEAN) / DEVIATION
    if backbone.startswith("timm/"):
        return timm.create_model(f"hf_hub:{backbone}", pretrained=True, num_classes=0).eval()(
            pixels
        )
    return AutoModel.from_pretrained(backbone)(pixels).pooler_output


def joint_accuracy(train: Any, validation: Any, test: Any) -> float:
    def score(model: Any, part: Any) -> float:
        return float(balanced_accuracy_score(part["labels"], model.predict(part["features"])))

    models = [
        LogisticRegression(C=c, class_weight="balanced", max_iter=1000).fit(
            train["features"], train["labels"]
        )
        for c in (1e-4, 1e-3, 1e-2, 1e-1, 1)
    ]
    return score(max(models, key=lambda model: score(model, validation)), test)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone")
    parser.add_argument("data", help="class folders whose first 16 images are compared")
    parser.add_argument("--side", default="224")
    parser.add_argument("--joint", nargs=3, metavar=("TRAIN", "VALIDATION", "TEST"))
    arguments = parser.parse_args()

    result = {}
    for precision in ("fp32", "bf16"):
        found = ours(arguments.backbone, arguments.side, precision, arguments.data)
        wanted = theirs(arguments.backbone, found["first_images"])
        cosines = torch.cosine_similarity(found["features"][: len(wanted)], wanted)
        result[f"lowest_cosine_{precision}"] = cosines.min().item()
    if arguments.joint:
        parts = [ours(arguments.backbone, arguments.side, "bf16", part) for part in arguments.joint]
        result["joint_balanced_accuracy"] = joint_accuracy(*parts)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
