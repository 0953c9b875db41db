"""Writes the zip, in the layout of Godot's Asset Library. The same files give the same bytes."""

import posixpath
import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

from tools.package import PackageError, licences, valve
from tools.stage import ROOT

ADDON = "addons/tandem"
MANIFEST = "tandem.gdextension"
LIBRARY_LINE = re.compile(r'^(\S+) = "bin/(.+)"\n', re.MULTILINE)
#: A relative link in Markdown, with its text and its path.
LINK = re.compile(r"\[([^\]\n]+)\]\((?![a-z]+:)([^)#\s]+)[^)]*\)")


def platform_of(library: Path) -> str:
    """The platform that the manifest loads a file of this name on."""
    known = {file: platform for platform, file in LIBRARY_LINE.findall(_manifest())}
    if library.name not in known:
        raise PackageError(f"{library.name} is none of Tandem's libraries: {', '.join(known)}")
    return str(known[library.name])


def manifest_for(platforms: Collection[str]) -> str:
    """Godot fails an export whose library is named but missing, and only warns if none is named."""
    return LIBRARY_LINE.sub(lambda line: line[0] if line[1] in platforms else "", _manifest())


def write(libraries: Sequence[Path], folder: Path, zig: Path | None = None) -> Path:
    """Returns the path of the zip. `zig` is the installation that linked any of `libraries`."""
    platforms = [platform_of(library) for library in libraries]
    files = {name: data for name, data in _files(ROOT / ADDON) if not name.startswith("bin/")}
    files |= {f"bin/{library.name}": library.read_bytes() for library in libraries}
    files[MANIFEST] = manifest_for(platforms).encode()
    if has_steam := valve.is_needed_by(libraries):
        files |= valve.files(platforms, licences.folder_of("steamworks-sys"))
        files[MANIFEST] += valve.dependencies(platforms).encode()
    files |= {name: (ROOT / name).read_bytes() for name in ("LICENSE", "README.md")}
    files |= {f"docs/{name}": data for name, data in _files(ROOT / "docs")}
    files |= {name: _unlinked(name, files) for name in files if name.endswith(".md")}
    # Keeps the manual's pictures out of the game.
    files["docs/.gdignore"] = b""
    files["THIRD-PARTY.txt"] = licences.notices(platforms, zig, has_steam).encode()
    if rust := licences.standard_library_notices():
        files["THIRD-PARTY-RUST.html"] = rust.read_bytes()

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"tandem-{_version()}{'-steam' if has_steam else ''}.zip"
    draft = path.with_suffix(".part")
    with zipfile.ZipFile(draft, "w") as output:
        for name in sorted(files):
            entry = zipfile.ZipInfo(f"{ADDON}/{name}")
            entry.external_attr = (0o100755 if name.startswith("bin/") else 0o100644) << 16
            output.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return draft.replace(path)


def _unlinked(page: str, files: dict[str, bytes]) -> bytes:
    """The page, with words in place of each link to what only the repository has."""

    def mend(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[2]))
        if target in files:
            return link[0]
        place = "" if target in link[1] else f"`{target}` "
        return f"{link[1]} ({place}in Tandem's repository)"

    return LINK.sub(mend, files[page].decode()).encode()


def _files(folder: Path) -> list[tuple[str, bytes]]:
    found = (file for file in folder.rglob("*") if file.is_file())
    return [(file.relative_to(folder).as_posix(), file.read_bytes()) for file in found]


def _manifest() -> str:
    return (ROOT / ADDON / MANIFEST).read_text(encoding="utf-8")


def _version() -> str:
    versions = re.findall(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)
    return str(versions[0])
