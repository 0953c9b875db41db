"""Copies the package into a game whose authentication rests on a cast to `SceneMultiplayer`."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from tools import stage
from tools.package import PackageError
from tools.package.base import Trial

CAST = re.compile(r"res://main\.gd:11: multiplayer is not a SceneMultiplayer")
REPORT = re.compile(r"is not a SceneMultiplayer")
FAILURE = re.compile(r"is not a SceneMultiplayer|export has failed|completed with warnings")
USE = "extends Node\n\n\nfunc _ready() -> void:\n\tmultiplayer.session.host()\n"


class CastsTrial(Trial):
    def steps(self) -> list[Callable[[], None]]:
        return [
            self.a_game_that_uses_nothing_of_tandems_keeps_its_authentication,
            self.one_that_uses_tandem_is_told_of_its_cast,
            self.its_export_fails_and_leaves_nothing_to_ship,
            self.an_export_that_lacks_the_cast_or_the_library_succeeds,
            self.an_accepted_file_is_left_alone,
            self.the_rewritten_game_authenticates_under_tandem,
            self.a_cast_in_a_binary_scene_is_found,
        ]

    def a_game_that_uses_nothing_of_tandems_keeps_its_authentication(self) -> None:
        shutil.copytree(stage.ROOT / "tests/casts", self._project)
        self._unzip()
        self._write_presets()
        self._edit("--import")
        self._play_and_export("SceneMultiplayer refused the stranger")

    def one_that_uses_tandem_is_told_of_its_cast(self) -> None:
        (self._project / "menu.gd").write_text(USE)
        self._run(self._editor, [REPORT]).require(CAST)
        self._edit("--import", excused=[REPORT]).require(CAST)

    def its_export_fails_and_leaves_nothing_to_ship(self) -> None:
        # As on a build server, and then without the editor's scripts.
        shutil.rmtree(self._project / ".godot")
        self._fail_export("--export-release", self._game)
        tools, aside = self._project / "addons/tandem/editor", self._scratch / "editor"
        tools.rename(aside)
        self._fail_export("--export-pack", self._game.with_suffix(".zip"))
        aside.rename(tools)

    def an_export_that_lacks_the_cast_or_the_library_succeeds(self) -> None:
        pack = self._game.with_name("other.pck")
        self._edit("--export-pack", "Web", pack, excused=[REPORT])
        self._write_presets(excluded="main.*")
        self._edit("--export-pack", "Linux", pack, excused=[REPORT])
        self._write_presets()

    def an_accepted_file_is_left_alone(self) -> None:
        settings = self._project / "project.godot"
        original = settings.read_text()
        accepted = 'accepted_cast_files=PackedStringArray("res://main.gd")'
        settings.write_text(f"{original}\n[tandem]\n{accepted}\n")
        self._play_and_export("TandemMultiplayer admitted the stranger")
        settings.write_text(original)

    def the_rewritten_game_authenticates_under_tandem(self) -> None:
        script = self._project / "main.gd"
        script.write_text(script.read_text().replace("SceneMultiplayer", "TandemMultiplayer"))
        self._play_and_export("TandemMultiplayer refused the stranger")

    def a_cast_in_a_binary_scene_is_found(self) -> None:
        self._edit("--script", "pack_scene.gd")
        self._run(self._editor, [REPORT]).require(re.compile(r"res://packed\.scn:402: "))

    def _write_presets(self, excluded: str = "") -> None:
        presets = (stage.ROOT / "tests/package/export_presets.cfg").read_text()
        presets = presets.replace("TEMPLATE", stage.find_godot("--template"))
        presets = presets.replace('exclude_filter=""', f'exclude_filter="{excluded}"', 1)
        (self._project / "export_presets.cfg").write_text(presets)

    def _play_and_export(self, outcome: str) -> None:
        self._run(self._editor).require(re.compile(outcome))
        self._edit("--export-release", "Linux", self._game)
        self._run([self._game]).require(re.compile(outcome))

    def _fail_export(self, option: str, output: Path) -> None:
        self._edit(option, "Linux", output, excused=[FAILURE], status=1).require(CAST)
        if left := [path for path in (output, output.with_suffix(".pck")) if path.exists()]:
            raise PackageError(f"the export that failed left {left}")
