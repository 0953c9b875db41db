"""Plays a 2D game on engines that lack classes."""

import os
import re
import shutil
from collections.abc import Callable, Mapping

from tools import stage
from tools.package import archive
from tools.package.base import Trial, compile_c
from tools.package.run import COMPLAINT, Command, Run
from tools.processes import Processes, free_port

HIDDEN = "RegEx Node3D World3D PhysicsServer3D PhysicsRayQueryParameters3D VehicleWheel3D"


class SlimTrial(Trial):
    def steps(self) -> list[Callable[[], None]]:
        real = [self.plays_on_a_slim_template] if os.environ.get("GODOT_SLIM") else []
        hiding = [self.plays_with_classes_hidden, self.names_a_class_that_it_cannot_do_without]
        return [self.imports_a_2d_game, *real, *hiding]

    def imports_a_2d_game(self) -> None:
        self._unzip()
        shutil.copytree(stage.ROOT / "tests/slim", self._project, dirs_exist_ok=True)
        self._edit("--import")

    def plays_on_a_slim_template(self) -> None:
        self._play([os.environ["GODOT_SLIM"], "--path", self._project], {})

    def plays_with_classes_hidden(self) -> None:
        library = self._project / archive.ADDON / "bin/libtandem.linux.x86_64.so"
        library.rename(self._scratch / "tandem.so")
        compile_c(self._project / "hide.c", library)
        self._play(self._editor, self._hiding(HIDDEN))

    def names_a_class_that_it_cannot_do_without(self) -> None:
        (self._project / "empty.tscn").write_text(
            '[gd_scene format=3]\n[node name="A" type="Node"]'
        )
        command = [*self._editor, "--quit", "res://empty.tscn"]
        with Processes() as processes:
            run = Run(processes, self._scratch / "a.log", command, self._hiding("SceneMultiplayer"))
            run.end([COMPLAINT])
            run.require(
                re.compile("Tandem needs SceneMultiplayer, which this build of Godot lacks")
            )

    def _hiding(self, classes: str) -> dict[str, str]:
        return {"HIDDEN_CLASSES": classes, "TANDEM_LIBRARY": str(self._scratch / "tandem.so")}

    def _play(self, engine: Command, variables: Mapping[str, str]) -> None:
        port = str(free_port())
        with Processes() as processes:

            def start(side: str) -> Run:
                command = [*engine, "--", side, port]
                return Run(processes, self._scratch / f"{side}.log", command, variables)

            host = start("host")
            host.wait_for("slim: hosting")
            for run in (start("join"), host):
                run.wait_for("slim: done, with 3D: false")
                run.end()
