"""Gathers the licences of all that is linked into the libraries, from the crates' own files."""

import json
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tools.package import PackageError, valve
from tools.stage import ROOT

#: Rust's targets for each platform, as far as they differ in the crates that they link.
TARGETS = {
    "linux.x86_64": ["x86_64-unknown-linux-gnu"],
    "linux.arm64": ["aarch64-unknown-linux-gnu"],
    "windows.x86_64": ["x86_64-pc-windows-msvc", "x86_64-pc-windows-gnu"],
    "macos": ["aarch64-apple-darwin", "x86_64-apple-darwin"],
    "android.arm64": ["aarch64-linux-android"],
    "ios": ["aarch64-apple-ios"],
    "web.nothreads.web_extensions": ["wasm32-unknown-emscripten"],
}
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
#: For crates that are published without a licence file. These texts name no copyright holder.
STANDARD_TEXTS = Path(__file__).with_name("texts")
#: What Zig adds when it links: its runtime, LLVM's unwinder, and MinGW's start-up code.
ZIG_FILES = ["LICENSE", "lib/libunwind/LICENSE.TXT", "lib/libc/mingw/COPYING"]

PREFACE = """\
Tandem's libraries contain the software listed here. A game that ships one of them must pass this
file on to its players. The crates are unchanged, and the source of each is at the address given.
The crate libsqlite3-sys contains SQLite, which is in the public domain.
"""


@dataclass(frozen=True)
class Component:
    name: str
    licence: str
    source: str
    texts: tuple[str, ...]


def notices(platforms: Iterable[str], zig: Path | None, has_steam: bool = False) -> str:
    """The list of components, and then each distinct text once, under those that it applies to."""
    components = [*_crates(platforms, has_steam), *_runtimes(zig)]
    if has_steam:
        components.append(
            Component("Valve's library", "see its text", valve.AGREEMENT, (valve.NOTICE,))
        )
    users = defaultdict(list)
    for component in components:
        for text in dict.fromkeys(component.texts):
            users[text].append(component.name)
    listing = "".join(f"{c.name} ({c.licence})\n    {c.source}\n" for c in components)
    rule = "=" * 80
    texts = [f"{rule}\n{', '.join(names)}\n{rule}\n\n{text}\n" for text, names in users.items()]
    return "\n".join([PREFACE, listing, *texts])


def standard_library_notices() -> Path | None:
    """Rust's own account of its standard library, which some distributions leave out."""
    root = Path(_output(os.environ.get("RUSTC", "rustc"), "--print", "sysroot").strip())
    return next(root.glob("share/doc/rust*/COPYRIGHT-library.html"), None)


def texts_of(folder: Path, licence: str) -> tuple[str, ...]:
    """The licence files of the crate in `folder`, those of code that it borrowed included."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if LICENCE_FILE.match(file.name) and file.suffix != ".rs" and file.is_file()
    ]
    if not any(file.parent == folder for file in files):
        choices = (STANDARD_TEXTS / choice for choice in re.split(" OR | / ", licence))
        standard = next((file for file in choices if file.is_file()), None)
        if standard is None or " AND " in licence:
            raise PackageError(f"{folder.name} has no licence file, and is under '{licence}'")
        files.append(standard)
    return tuple(map(_read, files))


def folder_of(crate: str) -> Path:
    """Where Cargo keeps the source of one of the workspace's dependencies."""
    listing = _output("cargo", "metadata", "--locked", "--format-version=1", "--all-features")
    found = (each for each in json.loads(listing)["packages"] if each["name"] == crate)
    return Path(next(found)["manifest_path"]).parent


def _crates(platforms: Iterable[str], has_steam: bool) -> list[Component]:
    features = ["--features=tandem-godot/steam"] if has_steam else []
    targets = [target for platform in platforms for target in TARGETS[platform]]
    # Only `tree` leaves out what features of tests and macros bring in; only `metadata` has paths.
    tree = "".join(
        _output(
            *("cargo", "tree", "--locked", "--package=tandem-godot", "--prefix=none"),
            *("--edges=normal,no-proc-macro", f"--target={target}"),
            *(["--no-default-features"] if target.startswith("wasm") else features),
        )
        for target in targets
    )
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    filters = (f"--filter-platform={target}" for target in targets)
    metadata = json.loads(
        _output("cargo", "metadata", "--locked", "--format-version=1", *features, *filters)
    )
    known = {(crate["name"], crate["version"]): crate for crate in metadata["packages"]}
    return [
        Component(
            f"{crate['name']} {crate['version']}",
            crate["license"] or "see its text",
            crate["repository"] or f"the Rust crate {crate['name']}",
            texts_of(Path(crate["manifest_path"]).parent, crate["license"] or ""),
        )
        for crate in (known[key] for key in sorted(linked))
        if crate["id"] not in metadata["workspace_members"]
    ]


def _runtimes(zig: Path | None) -> list[Component]:
    apache = _read(STANDARD_TEXTS / "Apache-2.0")
    rust = "https://github.com/rust-lang/rust"
    found = [Component("Rust's standard library", "MIT OR Apache-2.0", rust, (apache,))]
    if zig:
        texts = tuple(_read(zig / file) for file in ZIG_FILES)
        name = "Zig's runtime, libunwind and MinGW-w64's runtime"
        found.append(Component(name, "see their texts", "https://ziglang.org", texts))
    return found


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace").strip("\n")


def _output(*command: str) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise PackageError(f"{' '.join(command[:2])} failed:\n{done.stderr}")
    return done.stdout
