"""Unzips a package into an empty project, and imports, plays and exports the tutorial's game."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from tools import isolation, stage
from tools.package import PackageError, archive
from tools.package.base import Trial, compile_c
from tools.package.casts import CastsTrial
from tools.package.exports import ExportsTrial
from tools.package.run import COMPLAINT, Command, Run
from tools.package.slim import SlimTrial
from tools.package.steam import SteamTrial
from tools.processes import Processes, free_port

SUITES = stage.ROOT / "tests/godot/suites"
PANIC = re.compile(r"\[panic")
#: All that Godot says of an extension that is exported to a platform which has no library.
NO_LIBRARY = re.compile(r"library found for GDExtension|completed with warnings")
NO_EXTENSIONS = re.compile(r"This web export cannot load Tandem.* turn on Extensions Support\. ")
NO_THREADS = re.compile(r"This web export cannot load Tandem.*Variant, turn off Thread Support\. ")
NOT_LOADED = re.compile(r"Error loading extension|dynamic library not found|FileAccess::exists")
#: Debian's release template says this of any Button in a container, also without Tandem.
TEMPLATE_FAULT = re.compile(r"disconnect a nonexistent connection .* callable: ''")


class TutorialTrial(Trial):
    def steps(self) -> list[Callable[[], None]]:
        return [
            self.imports_into_an_empty_project,
            self.plays_in_the_editor,
            self.plays_when_exported,
            self.outlives_a_panic,
            self.joins_from_a_web_export,
            self.joins_from_a_web_export_that_names_the_extension,
            self.warns_of_a_web_export_with_threads,
        ]

    def imports_into_an_empty_project(self) -> None:
        if strays := [name for name in self._unzip() if not name.startswith(f"{archive.ADDON}/")]:
            raise PackageError(f"outside {archive.ADDON}: {strays}")
        (self._project / "project.godot").write_text("config_version=5\n")
        self._edit("--import")
        # An editor that has its help in the cache loads it by another route.
        shutil.rmtree(self._project / ".godot")
        self._edit("--import")

    def plays_in_the_editor(self) -> None:
        for file in (SUITES / "tutorial/game").iterdir():
            text = file.read_text().replace("res://suites/tutorial/game/", "res://")
            (self._project / file.name).write_text(text)
        shutil.copy(SUITES / "install/web_room.gd", self._project)
        template = stage.find_godot("--template")
        for file in (stage.ROOT / "tests/package").iterdir():
            (self._project / file.name).write_text(file.read_text().replace("TEMPLATE", template))
        self._edit("--import")
        self._play(self._editor, self._editor, "player")

    def plays_when_exported(self) -> None:
        # As on a build server, which exports a fresh checkout.
        shutil.rmtree(self._project / ".godot")
        self._edit("--export-release", "Linux", self._game)
        self._play([self._game], [self._game], "player")

    def outlives_a_panic(self) -> None:
        """The shipped library has a profile and a linker of its own, and must still unwind."""
        clock = self._scratch / "broken_clock.so"
        compile_c(self._project / "broken_clock.c", clock)
        command: Command = [self._game, "--", "host", "panic", str(free_port())]
        with Processes() as processes:
            game = Run(processes, self._scratch / "host.log", command, {"LD_PRELOAD": str(clock)})
            game.wait_for("pilot: done")
            game.end([COMPLAINT])
            game.require(PANIC)

    def joins_from_a_web_export(self) -> None:
        self._play([self._game], [self._export_for_web("Web")], "visitor")

    def joins_from_a_web_export_that_names_the_extension(self) -> None:
        visitor = self._export_for_web("Unfiltered", NO_LIBRARY, NO_EXTENSIONS)
        self._play([self._game], [visitor], "visitor", NOT_LOADED)

    def warns_of_a_web_export_with_threads(self) -> None:
        self._export_for_web("Threads", NO_LIBRARY, NO_THREADS)

    def _export_for_web(self, preset: str, *warnings: re.Pattern[str]) -> Path:
        """The web's pack under the desktop's template, with no library anywhere near."""
        folder = self._scratch / preset
        folder.mkdir()
        export = self._edit("--export-pack", preset, folder / "game.pck", excused=warnings)
        for warning in warnings:
            export.require(warning)
        return Path(shutil.copy(stage.find_godot("--template"), folder / "game"))

    def _play(self, host: Command, guest: Command, role: str, *excused: re.Pattern[str]) -> None:
        """tests/package/pilot.gd plays both sides."""
        port = str(free_port())
        with Processes() as processes:
            hosting = Run(processes, self._scratch / "host.log", [*host, "--", "host", role, port])
            hosting.wait_for("pilot: hosting")
            joining = Run(
                processes, self._scratch / "guest.log", [*guest, "--", "join", role, port]
            )
            joining.wait_for("pilot: done")
            hosting.wait_for("pilot: done")
            joining.end([TEMPLATE_FAULT, *excused])
            hosting.end([TEMPLATE_FAULT])


def run(scratch: Path, package: Path) -> bool:
    kinds = TutorialTrial, CastsTrial, SlimTrial, ExportsTrial
    trials = [kind(scratch / kind.__name__, package) for kind in kinds]
    steps = [step for trial in trials for step in trial.steps()]
    if package.name.endswith("-steam.zip"):
        steps = SteamTrial(scratch / "steam", package).steps()
    for passed, step in enumerate(steps):
        try:
            step()
        except PackageError as error:
            print(f"FAIL {step.__name__}: {error}")
            print(f"{passed} passed, 1 failed, {len(steps) - passed - 1} skipped")
            return False
        print(f"ok   {step.__name__}", flush=True)
    print(f"{len(steps)} passed, 0 failed")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/test package", description=__doc__)
    parser.add_argument("zip", type=Path, nargs="?", help="by default, one of ci/build's library")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-package-") as scratch:
            if options.isolated:
                return 0 if run(Path(scratch), options.zip) else 1
            # Whatever must be fetched is fetched before the network is left.
            stage.find_godot()
            stage.find_godot("--template")
            library = stage.ROOT / archive.ADDON / "bin/libtandem.linux.x86_64.so"
            package = options.zip or archive.write([library], Path(scratch))
            again = [sys.executable, "-m", "tools.package.trial", "--isolated", package]
            return subprocess.run([*isolation.prefix(), *again]).returncode
    except (PackageError, stage.StageError, zipfile.BadZipFile, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
