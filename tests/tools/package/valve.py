"""Valve's library, which goes beside one of Tandem's that was built with the feature `steam`."""

import os
from collections.abc import Iterable
from pathlib import Path

from tools.package import PackageError

#: By platform: its place in Valve's SDK, and in the addon, where Tandem's library looks for it.
PLACES = {
    "linux.x86_64": ("linux64/libsteam_api.so", "bin/libsteam_api.so"),
    "linux.arm64": ("linuxarm64/libsteam_api.so", "bin/arm64/libsteam_api.so"),
    "windows.x86_64": ("win64/steam_api64.dll", "bin/steam_api64.dll"),
    "macos": ("osx/libsteam_api.dylib", "bin/libsteam_api.dylib"),
}
NOTICE = """\
libsteam_api and steam_api64 are Valve Corporation's, unchanged from the folder redistributable_bin
of the Steamworks SDK. Neither Tandem's licence nor any other in this file covers them. Whoever
ships them does so under the Steamworks SDK Access Agreement, at the address given above."""
AGREEMENT = "https://partner.steamgames.com/documentation/sdk_access_agreement"


def is_needed_by(libraries: Iterable[Path]) -> bool:
    """One zip has Steam on every platform or on none."""
    answers = {b"SteamAPI_InitFlat" in library.read_bytes() for library in libraries}
    if len(answers) > 1:
        raise PackageError("some of the libraries were built with --steam, and some without")
    return True in answers


def supplies(library: Path, needed: str) -> bool:
    """Whether the zip will hold what `library` asks the system for by the name `needed`."""
    names = {Path(place).name for _, place in PLACES.values()}
    return needed.removeprefix("@loader_path/") in names and is_needed_by([library])


def files(platforms: Iterable[str], crate: Path) -> dict[str, bytes]:
    """From the SDK that `crate`, steamworks-sys, links against."""
    sdk = Path(os.environ.get("STEAM_SDK_LOCATION", crate / "lib/steam"))
    places = (_places(platform) for platform in platforms)
    return {to: (sdk / "redistributable_bin" / source).read_bytes() for source, to in places}


def dependencies(platforms: Iterable[str]) -> str:
    """The section of the manifest that has an export copy it to Tandem's library."""
    lines = (f'{platform} = {{ "{_places(platform)[1]}": "" }}\n' for platform in platforms)
    return "\n[dependencies]\n\n" + "".join(lines)


def _places(platform: str) -> tuple[str, str]:
    if platform not in PLACES:
        raise PackageError(f"there is no zip with Steam for {platform}")
    return PLACES[platform]
