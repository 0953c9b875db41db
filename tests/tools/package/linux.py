"""What a Linux library must meet to be shipped."""

import re
from pathlib import Path

from tools.package import PackageError, reading

NEWEST_GLIBC = (2, 28)
#: The parts of glibc. A player's machine need have no other library.
ALLOWED = re.compile(r"(libc|libm|libdl|libpthread|librt|libutil|ld-linux[\w-]*)\.so\.\d+")


def check(library: Path) -> str:
    """Returns a line about a library that is fit to ship, and raises if it is not."""
    options = ["--wide", "--dynamic", "--version-info", "--dyn-syms"]
    listing = reading.run(library, "Linux", "readelf", *options)
    return f"{reading.size(library)}, needs glibc {glibc_needed(library.name, listing)}"


def glibc_needed(name: str, listing: str) -> str:
    """The version that readelf's `listing` asks for. Raises if it asks for more than it may."""
    if "SteamAPI_InitFlat" in listing:
        # The zip brings Valve's library along.
        listing = re.sub(r"\[libsteam_api\.so\]|UND Steam\w+", "", listing)
    for needed in re.findall(r"\(NEEDED\).*\[(.+)\]", listing):
        if not ALLOWED.fullmatch(needed):
            raise PackageError(f"{name} needs {needed}, which is no part of glibc")
    allowed = reading.dotted(NEWEST_GLIBC)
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
        newest = reading.dotted(max(versions))
        raise PackageError(f"{name} needs glibc {newest}, newer than {allowed}")
    return reading.dotted(max(versions))
