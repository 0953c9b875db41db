"""What a Linux library must meet to be shipped."""

import os
import re
import subprocess
from pathlib import Path

from tools.package import PackageError

NEWEST_GLIBC = (2, 28)
SIZE_LIMIT = 12_000_000
#: The parts of glibc. A player's machine need have no other library.
ALLOWED = re.compile(r"(libc|libm|libdl|libpthread|librt|libutil|ld-linux[\w-]*)\.so\.\d+")


def check(library: Path) -> str:
    """Returns a line about a library that is fit to ship, and raises if it is not."""
    size = library.stat().st_size
    if size >= SIZE_LIMIT:
        raise PackageError(f"{library.name} has {size:,} bytes, and must have under {SIZE_LIMIT:,}")
    read = subprocess.run(
        ["readelf", "--wide", "--dynamic", "--version-info", "--dyn-syms", library],
        capture_output=True,
        text=True,
        env=os.environ | {"LC_ALL": "C"},
    )
    if read.returncode:
        raise PackageError(f"{library.name} is no Linux library: {read.stderr.strip()}")
    return f"{library.name}: {size:,} bytes, needs glibc {glibc_needed(library.name, read.stdout)}"


def glibc_needed(name: str, listing: str) -> str:
    """The version that readelf's `listing` asks for. Raises if it asks for more than it may."""
    for needed in re.findall(r"\(NEEDED\).*\[(.+)\]", listing):
        if not ALLOWED.fullmatch(needed):
            raise PackageError(f"{name} needs {needed}, which is no part of glibc")
    allowed = _dotted(NEWEST_GLIBC)
    # The linker leaves a function that is newer than its glibc without a version, and says nothing.
    if unknown := re.findall(r"GLOBAL +DEFAULT +UND (\w+)$", listing, re.MULTILINE):
        raise PackageError(f"{name} calls {', '.join(unknown)}, which glibc {allowed} lacks")
    versions = []
    for version in re.findall(r"Name: GLIBC_(\S+)", listing):
        if not re.fullmatch(r"[\d.]+", version):
            raise PackageError(f"{name} needs GLIBC_{version}, which glibc {allowed} lacks")
        versions.append(tuple(map(int, version.split("."))))
    if not versions:
        raise PackageError(f"{name} names no version of glibc")
    if max(versions) > NEWEST_GLIBC:
        raise PackageError(f"{name} needs glibc {_dotted(max(versions))}, newer than {allowed}")
    return _dotted(max(versions))


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
