"""What the trials of a package share."""

import re
import subprocess
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

from tools import stage
from tools.package import PackageError
from tools.package.run import Command, Run
from tools.processes import Processes

Excuses = Sequence[re.Pattern[str]]


def compile_c(source: Path, library: Path) -> None:
    command: Command = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source]
    if subprocess.run(command).returncode:
        raise PackageError(f"{source.name} does not compile")


class Trial(ABC):
    """A project that gets the package, in a scratch folder of its own."""

    def __init__(self, scratch: Path, package: Path) -> None:
        self._scratch, self._package = scratch, package
        self._project = scratch / "project"
        self._editor = [stage.find_godot(), "--path", str(self._project)]
        self._game = scratch / "linux/game.x86_64"
        self._game.parent.mkdir(parents=True)

    @abstractmethod
    def steps(self) -> list[Callable[[], None]]:
        """They build on each other, in this order."""

    def _unzip(self) -> list[str]:
        """Returns the names of the package's files."""
        with zipfile.ZipFile(self._package) as package:
            package.extractall(self._project)
            return package.namelist()

    def _edit(self, *arguments: str | Path, excused: Excuses = (), status: int = 0) -> Run:
        return self._run([*self._editor, *arguments], excused, status)

    def _run(self, command: Command, excused: Excuses = (), status: int = 0) -> Run:
        with Processes() as processes:
            run = Run(processes, self._scratch / "godot.log", command)
            run.end(excused, status)
            return run
