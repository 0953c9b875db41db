"""Assembles Godot projects in a scratch folder, so that a run never writes to the checkout."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
#: Windows would find another before Git's, if it were left to look.
BASH = shutil.which("bash") or "bash"
EXTENSION_LIST = ".godot/extension_list.cfg"


class StageError(Exception):
    """Godot is missing, or could not prepare the project."""


def find_godot(*options: str) -> str:
    """The path that ci/godot prints."""
    found = subprocess.run([BASH, ROOT / "ci/godot", *options], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        raise StageError("no Godot was found")
    path = found.stdout.strip()
    if sys.platform == "win32":
        return subprocess.check_output(["cygpath", "--mixed", path], text=True).strip()
    return path


def private_environment(scratch: Path) -> dict[str, str]:
    """Keeps Godot away from the user's own settings and saved games."""
    names = {"win32": ["APPDATA", "LOCALAPPDATA"], "darwin": ["HOME"]}.get(
        sys.platform, [f"XDG_{kind}_HOME" for kind in ("CONFIG", "DATA", "CACHE")]
    )
    homes = dict.fromkeys(names, str(scratch / "home"))
    return dict(os.environ) | homes | {"GODOT_SILENCE_ROOT_WARNING": "1"}


def assemble(project: Path, sources: Sequence[Path]) -> None:
    """Copies `sources` over each other into `project`, and adds the addon."""
    left_out = shutil.ignore_patterns(".godot", "addons", "*.py", "*.md")
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, project, ignore=left_out, dirs_exist_ok=True)
    shutil.copytree(ROOT / "addons", project / "addons")
    # Godot aborts at the end of an import that first discovers an extension.
    (project / ".godot").mkdir()
    (project / EXTENSION_LIST).write_text("res://addons/tandem/tandem.gdextension\n")


def assemble_for_editor(project: Path) -> Path:
    """A small project that was never opened, in which a plugin starts the runner."""
    tests = ROOT / "tests/godot"
    assemble(project, [tests / "suites/editor/project"])
    shutil.copytree(tests / "runner", project / "runner")
    shutil.copytree(
        tests / "suites/editor", project / "suites/editor", ignore=shutil.ignore_patterns("project")
    )
    shutil.copy(ROOT / "docs/settings.md", project)
    return project


def run_editor(godot: str, project: Path, *arguments: str | Path) -> None:
    """Runs an editor command, such as `--import`, to its end."""
    done = subprocess.run(
        [godot, "--headless", "--path", project, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=private_environment(project.parent),
        timeout=600,
    )
    if done.returncode:
        raise StageError(f"godot {arguments[0]} exited with {done.returncode}:\n{done.stdout}")


def copy_without_addon(project: Path, copy: Path) -> None:
    """Copies an imported project, as someone who lacks the addon would have it."""
    shutil.copytree(project, copy, ignore=shutil.ignore_patterns("addons", "extension_list.cfg"))
    # The engine loads some global classes, such as resource loaders, as it starts.
    cache = copy / ".godot/global_script_class_cache.cfg"
    classes = re.findall(r"\{.*?\}", cache.read_text(), re.DOTALL)
    kept = [entry for entry in classes if "res://addons/" not in entry]
    cache.write_text(f"list=[{', '.join(kept)}]\n")


def copy_with_jolt(project: Path, copy: Path) -> Path:
    """Copies an imported project, and gives it the 3D physics that new projects have."""
    shutil.copytree(project, copy)
    (copy / "override.cfg").write_text('[physics]\n3d/physics_engine="Jolt Physics"\n')
    return copy
