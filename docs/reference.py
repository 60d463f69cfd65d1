"""Prints reference.md from the command's own help and option tables: reference.py COMMAND."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from typing import Any


def output(*words: str) -> str:
    return subprocess.check_output(["reverie", *words], executable=sys.argv[1], text=True)


def records(*words: str) -> Any:
    return json.loads(output(*words, "--format", "json"))


def print_commands() -> None:
    listing = output("--help").split("SUBCOMMANDS:")[1]
    for name in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        lines = [line.rstrip() for line in output(name, "--help").splitlines()]
        text = "\n".join(line for line in lines if line and "--help" not in line)
        print(f"\n### `{name}`\n\n```text\n{text}\n```")


def print_options() -> None:
    methods = [row["method"] for row in records("methods")]
    users: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method in methods:
        for row in records("methods", method):
            users[row["option"], row["help"], row["range"]][row["default"]].append(method)
    print("\n| Option | Meaning | Range | Methods, by default value |\n|---|---|---|---|")
    for (name, meaning, limits), defaults in sorted(users.items()):
        values = [f"`{value or ' '}`: {', '.join(names)}" for value, names in defaults.items()]
        print(f"| `{name}` | {meaning} | {limits.replace('|', ', ')} | {'; '.join(values)} |")


print("# Reference\n\nWritten by `make reference` from the program's own tables.\n\n## Commands")
print_commands()
print("\n## Options\n\nFor `--set`, an experiment's `set` and `grid`, and Python's `settings`.")
print("Defaults are the standard budget's; `reverie methods METHOD --budget B` shows another's.")
print_options()
