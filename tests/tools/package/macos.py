"""What a macOS library must meet to be shipped."""

import re
from pathlib import Path

from tools.package import PackageError, reading, valve

NEWEST_MACOS = {"x86_64": (10, 13), "arm64": (11, 0)}
ALLOWED = re.compile(r"/usr/lib/lib(System\.B|iconv\.2)\.dylib|/System/Library/Frameworks/.+")


def check(library: Path) -> str:
    """Returns a line about a library that is fit to ship, and raises if it is not."""
    needs = [f"{_check_part(library, processor)} on {processor}" for processor in NEWEST_MACOS]
    return f"{reading.size(library, len(needs))}, is signed, and needs macOS {' or '.join(needs)}"


def _check_part(library: Path, processor: str) -> str:
    name = f"{library.name} for {processor}"
    options = ["--macho", f"--arch={processor}", "--private-headers", "--exports-trie"]
    listing = reading.run(library, "macOS", "llvm-objdump", *options, "--bind", "--lazy-bind")
    if f" _{reading.ENTRY}\n" not in listing:
        raise PackageError(f"{name} is missing, or lacks {reading.ENTRY}")
    for needed in re.findall(r"LC_LOAD_\w*DYLIB\s+cmdsize \d+\s+name (\S+)", listing):
        if not ALLOWED.fullmatch(needed) and not valve.supplies(library, needed):
            raise PackageError(f"{name} needs {needed}, which is no part of macOS")
    if unknown := re.findall(r"flat-namespace +(\S+)", listing):
        raise PackageError(f"{name} calls {', '.join(unknown)}, and names no library for it")
    if "LC_CODE_SIGNATURE" not in listing:
        raise PackageError(f"{name} is not signed")
    found = re.findall(r"(?:LC_VERSION_MIN_MACOSX\s+cmdsize \d+\s+version|minos) (\S+)", listing)
    if not found or tuple(map(int, found[0].split("."))) > NEWEST_MACOS[processor]:
        allowed = reading.dotted(NEWEST_MACOS[processor])
        raise PackageError(f"{name} needs macOS {''.join(found)}, newer than {allowed}")
    return str(found[0])
