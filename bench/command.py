"""Calls the reverie command on one new model."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any


class Command:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        parser.epilog = "Other flags go to `learn`."
        parser.add_argument("model", type=Path, help="the model to create")
        parser.add_argument("--reverie", default="build/bin/reverie")
        self.arguments, self.flags = parser.parse_known_args()
        if self.arguments.model.exists():
            parser.error(f"{self.arguments.model} exists")

    def learn(self, *words: str | Path) -> Any:
        return self._call("learn", *words, *self.flags)

    def evaluate(self, *words: str | Path) -> Any:
        return self._call("evaluate", *words)

    def _call(self, command: str, *words: str | Path) -> Any:
        call = [self.arguments.reverie, command, self.arguments.model, *words]
        return json.loads(subprocess.check_output([*call, "--format", "json", "--quiet"]))
