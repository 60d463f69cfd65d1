"""The share of 1,000 images on which ONNX Runtime and `predict` agree, for each model given."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import reverie


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="an .npy file of images like the models' first task's")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--precision", default="auto", help="of `predict`")
    arguments = parser.parse_args()
    images = np.load(arguments.images)[:1000]
    batches = np.array_split(images.reshape(*images.shape[:3], -1), 100)
    for path in arguments.models:
        learner = reverie.Learner.load(path, precision=arguments.precision, progress=False)
        with tempfile.TemporaryDirectory() as folder:
            learner.export(Path(folder, "model.onnx"))
            session = onnxruntime.InferenceSession(Path(folder, "model.onnx"))
        theirs = np.concatenate([session.run(None, {"images": batch})[0] for batch in batches])
        print(
            path.name,
            np.mean(theirs.argmax(1) == learner.predict_proba(images).argmax(1)),
            flush=True,
        )


if __name__ == "__main__":
    main()
