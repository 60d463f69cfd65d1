"""The shortest PyTorch program that names one image: start.py MODEL IMAGE."""

import sys

import torch
from PIL import Image
from safetensors.torch import load_file

from .dfgr import classifier

with torch.inference_mode():
    image = Image.open(sys.argv[2]).convert("L").resize((32, 32))
    pixels = torch.frombuffer(bytearray(image.tobytes()), dtype=torch.uint8).view(1, 1, 32, 32)
    print(classifier(load_file(sys.argv[1]), pixels / 127.5 - 1, False)[1].softmax(1).max(1))
