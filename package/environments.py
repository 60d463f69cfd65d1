"""Which conda package a file comes from, and under what licence."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Package:
    name: str
    version: str
    build: str
    licence: str
    unpacked: Path

    @property
    def is_gpl(self) -> bool:
        """A choice of another licence is not, nor is GCC's runtime with its exception."""
        return self.build.startswith("gpl") or all(
            re.search(r"(?<!L)GPL\S*(?!\S| WITH GCC-exception)", choice)
            for choice in self.licence.split(" OR ")
        )

    def licence_texts(self) -> list[str]:
        files = sorted((self.unpacked / "info/licenses").rglob("*"))
        return [file.read_text(errors="replace") for file in files if file.is_file()]


class Environment:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self._owners: dict[str, Package] = {}
        self._packages: dict[str, Package] = {}
        for path in prefix.glob("conda-meta/*.json"):
            record = json.loads(path.read_text())
            unpacked = Path(record["extracted_package_dir"])
            package = Package(
                record["name"], record["version"], record["build"], record["license"], unpacked
            )
            self._packages[package.name] = package
            self._owners |= dict.fromkeys(record["files"], package)

    def package(self, name: str) -> Package:
        return self._packages[name]

    def owner(self, file: Path) -> Package:
        return self._owners[str(file.resolve().relative_to(self.prefix.resolve()))]


def notices(packages: Iterable[Package]) -> str:
    packages = sorted(set(packages))
    lines = [
        "# What this wheel bundles\n",
        "These are conda-forge's builds, and each one's feedstock there names its source. Their",
        "file and symbol names have been changed. To put your own build of one in its place, run",
        "`make package` in Reverie's source with that build in the environment.\n",
        "| Package | Version | Licence |",
        "|---|---|---|",
        *(f"| {each.name} | {each.version} | {each.licence} |" for each in packages),
    ]
    for each in packages:
        lines += [f"\n## {each.name}\n\n````text\n{text}\n````" for text in each.licence_texts()]
    return "\n".join(lines) + "\n"
