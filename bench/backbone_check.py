"""Prints the lowest cosine between our features and those of the publisher's Python code, which
prepares the same photos in its own way. Needs transformers and timm."""

import argparse
import json
from pathlib import Path

import timm
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

import reverie


def theirs(backbone: str, photos: list[Image.Image]) -> torch.Tensor:
    """Photos are stretched whole, as ours are, and not cropped."""
    if backbone.startswith("timm/"):
        model = timm.create_model(f"hf_hub:{backbone}", pretrained=True, num_classes=0).eval()
        config = timm.data.resolve_model_data_config(model) | {"crop_mode": "squash", "crop_pct": 1}
        prepare = timm.data.create_transform(**config)
        return model(torch.stack([prepare(photo) for photo in photos]))
    processor = AutoImageProcessor.from_pretrained(backbone)
    size = processor.crop_size if processor.do_center_crop else processor.size
    size = {key: size[key] for key in ("height", "width")}
    pixels = processor(photos, size=size, do_center_crop=False, return_tensors="pt").pixel_values
    model = AutoModel.from_pretrained(backbone)
    if hasattr(model, "vision_model"):
        return model.vision_model(pixels).pooler_output
    return model(pixels).last_hidden_state[:, 0]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone")
    parser.add_argument("photos", type=Path, nargs="+")
    arguments = parser.parse_args()
    wanted = theirs(
        arguments.backbone, [Image.open(path).convert("RGB") for path in arguments.photos]
    )
    result = {}
    for precision in ("fp32", "int8"):
        learner = reverie.Learner(backbone=arguments.backbone, precision=precision)
        found = torch.from_numpy(learner.encode(arguments.photos))[:, : wanted.shape[1]]
        result[precision] = torch.cosine_similarity(found, wanted).min().item()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
