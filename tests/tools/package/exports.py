"""Exports a game for each desktop that the package has a library for."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from tools.package import PackageError, archive
from tools.package.base import Trial

PROJECT = """config_version=5
[application]
config/name="Game"
[rendering]
textures/vram_compression/import_etc2_astc=true
"""
PRESET = """[preset.0]
name="Game"
platform="{}"
runnable=false
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
custom_template/release="{}"
binary_format/architecture="{}"
application/modify_resources=false
application/bundle_identifier="org.example.game"
codesign/codesign=0
"""
#: Godot's name for each platform and its processor, and for the game that it exports.
PLATFORMS = {
    "linux.x86_64": ("Linux", "x86_64", "game.x86_64"),
    "linux.arm64": ("Linux", "arm64", "game.arm64"),
    "windows.x86_64": ("Windows Desktop", "x86_64", "game.exe"),
    "macos": ("macOS", "universal", "game.app"),
}


class ExportsTrial(Trial):
    def steps(self) -> list[Callable[[], None]]:
        return [self.each_export_takes_its_own_library]

    def each_export_takes_its_own_library(self) -> None:
        names = self._unzip()
        (self._project / "project.godot").write_text(PROJECT)
        self._edit("--import")
        for library in (self._project / name for name in names if "/bin/" in name):
            if "tandem" in library.name and (platform := archive.platform_of(library)) in PLATFORMS:
                self._export(platform, library)

    def _export(self, platform: str, library: Path) -> None:
        system, processor, game = PLATFORMS[platform]
        folder = self._scratch / platform
        folder.mkdir()
        preset = PRESET.format(system, self._template(platform, library), processor)
        (self._project / "export_presets.cfg").write_text(preset)
        self._edit("--export-release", "Game", folder / game)
        taken = {file.name: file.read_bytes() for file in folder.rglob("*tandem.*")}
        if taken != {library.name: library.read_bytes()}:
            raise PackageError(f"the export for {platform} took {list(taken)}")
        print(f"     {platform}: {library.name}")

    def _template(self, platform: str, library: Path) -> Path:
        """The editor reads only a template's processor, so the library can stand in for it."""
        if platform != "macos":
            return library
        path = self._scratch / "macos.zip"
        with zipfile.ZipFile(path, "w") as template:
            contents = "macos_template.app/Contents"
            template.write(library, f"{contents}/MacOS/godot_macos_release.universal")
        return path
