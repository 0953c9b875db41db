"""The zip for Steam, on a machine with no Steam client."""

import re
import shutil
from collections.abc import Callable

from tools import stage
from tools.package import PackageError
from tools.package.base import Trial

#: Valve's library has loaded, and says so itself.
NO_CLIENT = re.compile(r"session\.host\(\): Steam is not running")
SETTINGS = 'config_version=5\n[application]\nrun/main_scene="res://main.tscn"\n'
SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://main.gd" id="1"]
[node name="Main" type="Node"]
script = ExtResource("1")
"""
SCRIPT = """extends Node
func _ready() -> void:
	var session := TandemMultiplayer.of(self).session
	session.transport = TandemSession.TRANSPORT_STEAM
	get_tree().quit(0 if session.host() == ERR_UNAVAILABLE else 1)
"""


class SteamTrial(Trial):
    def steps(self) -> list[Callable[[], None]]:
        return [self.asks_for_steam_in_the_editor, self.takes_valves_library_into_an_export]

    def asks_for_steam_in_the_editor(self) -> None:
        self._unzip()
        presets = (stage.ROOT / "tests/package/export_presets.cfg").read_text()
        presets = presets.replace("TEMPLATE", stage.find_godot("--template"))
        texts = {"project.godot": SETTINGS, "main.tscn": SCENE, "main.gd": SCRIPT}
        for name, text in {**texts, "export_presets.cfg": presets}.items():
            (self._project / name).write_text(text)
        self._edit("--import")
        self._edit(excused=[NO_CLIENT]).require(NO_CLIENT)

    def takes_valves_library_into_an_export(self) -> None:
        self._edit("--export-release", "Linux", self._game)
        if not self._game.with_name("libsteam_api.so").is_file():
            raise PackageError("the export has no libsteam_api.so")
        shutil.rmtree(self._project)
        self._run([self._game], [NO_CLIENT]).require(NO_CLIENT)
