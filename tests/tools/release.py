"""Exports the project of the tests, so that a suite can run as a shipped game does.

The release template leaves out most of the engine's checks of types, threads and freed objects.
"""

import shutil
from pathlib import Path

from tools import stage

# It takes an editor's arguments, but for `--path PROJECT`, which a template refuses.
LAUNCHER = """#!/bin/sh
shift 3
exec "$(dirname "$0")/game" --headless "$@"
"""


def export(godot: str, project: Path) -> str:
    """Returns a command that stands in for `godot --headless --path PROJECT`."""
    folder = project.with_name("release")
    folder.mkdir()
    stage.run_editor(godot, project, "--export-pack", "pack", folder / "game.pck")
    # A template loads the pack that shares its name, and libraries from its own folder.
    for library in project.glob("addons/**/*.so"):
        shutil.copy(library, folder)
    shutil.copy(stage.find_godot("--template"), folder / "game")
    launcher = folder / "godot"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    return str(launcher)
