"""What the checks of each system's library share."""

import os
import subprocess
from pathlib import Path

from tools.package import PackageError

ENTRY = "gdext_rust_init"
#: For each processor.
SIZE_LIMIT = 12_000_000


def size(library: Path, processors: int = 1) -> str:
    """The beginning of a line about it. Raises if it is too large."""
    count, limit = library.stat().st_size, SIZE_LIMIT * processors
    if count >= limit:
        raise PackageError(f"{library.name} has {count:,} bytes, and must have under {limit:,}")
    return f"{library.name}: {count:,} bytes"


def run(library: Path, system: str, *command: str) -> str:
    """What the command prints of the library."""
    read = subprocess.run(
        [*command, library], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
    )
    if read.returncode:
        raise PackageError(f"{library.name} is no {system} library: {read.stderr.strip()}")
    return read.stdout


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
