"""Compares our UMAP's trustworthiness with umap-learn's, on a model's generated weights."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from safetensors.numpy import load_file
from sklearn.manifold import trustworthiness
from sklearn.metrics import pairwise_distances
from umap import UMAP


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a wgn or ewgn model")
    parser.add_argument("data")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "map")
        subprocess.check_call(
            ["build/bin/reverie_probe", "umap", arguments.model, arguments.data, out]
        )
        tensors = load_file(out)
    distances = pairwise_distances(tensors["weights"] - tensors["weights"].mean(0))
    theirs = UMAP(metric="precomputed", random_state=0).fit_transform(distances)
    for name, places in (("ours", tensors["places"]), ("umap-learn", theirs)):
        print(
            name, round(trustworthiness(distances, places, n_neighbors=15, metric="precomputed"), 4)
        )


if __name__ == "__main__":
    main()
