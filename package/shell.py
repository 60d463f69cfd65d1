import subprocess
import sys
from pathlib import Path


def run(*command: str | Path) -> str:
    """The command's output, which is shown only if it fails."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout
