"""Stands in for Godot: runs the web export of a project in Chromium, and prints what that prints.

The first argument after `--` is a folder, or the order of a suite, which names one. The game has
that folder too. A file NAME.command in it, which holds a DevTools method and its parameters as
JSON, is answered in NAME.answer.
"""

import argparse
import base64
import json
import os
import re
import shlex
import sys
from pathlib import Path

from tools import isolation, run_suites, stage
from tools.web import site
from tools.web.chromium import Chromium, Json

PAGE_SCRIPT = Path(__file__).with_name("page.js")
#: What Tandem's tests and benchmarks leave for each other.
SHARED_SUFFIXES = (".down", ".json")
#: Without threads, Godot says this of any game that has physics, also without Tandem.
ENGINE_FAULT = re.compile(r"Pages in use exist at exit .*WorkerThreadPool|at: ~PagedAllocator")
POLL_SECONDS = 0.03


def require_isolation() -> tuple[str, ...]:
    """Chromium calls home, so it is run only in a network namespace."""
    if not isolation.prefix():
        raise stage.StageError("Chromium is run only where `unshare --map-root-user --net` works")
    return isolation.prefix()


def prepare(godot: str, project: Path) -> str:
    """Makes and exports the project of the tests. Returns a program that runs this module, which
    suites find in $TANDEM_WEB_GODOT."""
    require_isolation()
    run_suites.prepare(godot, project)
    site.export(godot, project)
    path = project.with_name("browser")
    tests, python = shlex.quote(str(stage.ROOT / "tests")), shlex.quote(sys.executable)
    path.write_text(f'#!/bin/sh\nPYTHONPATH={tests} exec {python} -um tools.web.engine "$@"\n')
    path.chmod(0o755)
    os.environ["TANDEM_WEB_GODOT"] = str(path)
    return str(path)


def _write(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.part")
    draft.write_bytes(data)
    draft.replace(path)


class Page:
    """A running export."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._copied: dict[Path, int] = {}

    def take_files(self) -> dict[str, str]:
        """Those that have changed in the shared folder, in the order in which they did."""
        files = (file for file in self._folder.iterdir() if file.suffix in SHARED_SUFFIXES)
        changed = {}
        for written, file in sorted((file.stat().st_mtime_ns, file) for file in files):
            if self._copied.get(file) != written:
                self._copied[file] = written
                changed[str(file)] = base64.b64encode(file.read_bytes()).decode()
        return changed

    def run(self, browser: Chromium, address: str) -> int:
        """Returns the game's exit status."""
        browser.call("Runtime.enable")
        browser.call("Runtime.addBinding", name="tellLauncher")
        browser.call("Page.navigate", url=address)
        has_loaded = False
        while self._folder.exists():
            for event in browser.take_events(POLL_SECONDS):
                has_loaded |= event["method"] == "Runtime.consoleAPICalled"
                if (status := self._hear(event["method"], event["params"])) is not None:
                    return status
            for file in self.take_files().items() if has_loaded else ():
                browser.send("Runtime.evaluate", expression=f"putFile(...{json.dumps(file)})")
            for command in sorted(self._folder.glob("*.command")):
                method, parameters = json.loads(command.read_text())
                command.unlink()
                answer = json.dumps(browser.call(method, **parameters))
                _write(command.with_suffix(".answer"), answer.encode())
        return 1

    def _hear(self, event: str, details: Json) -> int | None:
        if event == "Runtime.consoleAPICalled":
            line = " ".join(str(it.get("value", it.get("description"))) for it in details["args"])
            if not ENGINE_FAULT.search(line):
                print(line)
        elif event == "Runtime.exceptionThrown":
            thrown = details["exceptionDetails"]
            print("ERROR: uncaught:", thrown.get("exception", {}).get("description", thrown))
            return 1
        elif event == "Inspector.targetCrashed":
            print("ERROR: the tab has crashed")
            return 1
        elif event == "Runtime.bindingCalled":
            news = json.loads(details["payload"])
            if "status" in news:
                return int(news["status"])
            if (path := Path(news["path"])).parent == self._folder:
                _write(path, base64.b64decode(news["data"]))
        return None


def main() -> int:
    split = sys.argv.index("--")
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--path", type=Path, required=True, help="a project that is exported")
    parser.add_argument("--chromium", action="append", default=[], help="an option to pass on")
    options, arguments = parser.parse_known_args(sys.argv[1:split])
    first = sys.argv[split + 1]
    folder = Path(first if os.path.isdir(first) else json.loads(first)["scratch"])
    page = Page(folder)
    order = {
        "arguments": arguments + sys.argv[split:],
        "folder": str(folder),
        "files": page.take_files(),
    }
    script = f"const ORDER = {json.dumps(order)};\n{PAGE_SCRIPT.read_text()}"
    try:
        with site.serve(site.folder_of(options.path), script) as address:
            browser = Chromium(folder / "chromium", options.chromium)
            try:
                return page.run(browser, address)
            finally:
                browser.close()
    except stage.StageError as error:
        sys.exit(f"ERROR: {error}")


if __name__ == "__main__":
    sys.exit(main())
