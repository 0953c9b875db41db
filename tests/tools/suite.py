"""Runs one suite in a Godot process, and judges it by what tests/godot/runner/main.gd prints."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tools import isolation, stage

MARK = "@@runner "
STOCK_PROJECT = "stock"
JOLT_PROJECT = "jolt"
LINUX_CONSTANTS = ("EDITOR", "LINUX_ONLY", "NEEDS", "WINDOW")
DEFAULT_TIMEOUT = 120.0
VIRTUAL_SCREEN = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24")
WINDOW_OPTIONS = ("--rendering-driver", "opengl3", "--audio-driver", "Dummy")
# The engine warns that a virtual screen has no V-Sync, and that a busy machine holds up Jolt.
COMPLAINT = re.compile(r"ERROR|WARNING(?!: Could not set V-Sync|: Jolt Physics job system)|leaked")
PANIC = re.compile(r"\[panic|panicked at")


@dataclass
class Suite:
    """A script of tests. `source` includes the scripts that it extends by path."""

    path: str
    source: str
    tests: list[str]

    @staticmethod
    def read(project: Path, path: str) -> "Suite":
        file = project / path
        source = text = file.read_text()
        while base := re.search(r'^extends "(res://)?(.+)"', text, re.MULTILINE):
            file = (project if base[1] else file.parent) / base[2]
            text = file.read_text()
            source += text
        tests = re.findall(r"^func (test_\w+)", source, re.MULTILINE)
        return Suite(path, source, list(dict.fromkeys(tests)))

    def constant(self, name: str) -> str | None:
        found = re.search(
            rf"^const {name}\b[^=]*= *\"?([\w.]+(?: [\w.]+)*)", self.source, re.MULTILINE
        )
        return found[1] if found else None

    def portable_tests(self) -> list[str]:
        """Those that need nothing of Linux's."""
        if any(map(self.constant, LINUX_CONSTANTS)):
            return []
        if self.constant("BROADCASTS") and not isolation.prefix():
            return []
        marked = re.findall(r"^# Linux only\b.*\nfunc (\w+)", self.source, re.MULTILINE)
        return [test for test in self.tests if test not in marked]


@dataclass
class Outcome:
    passed: list[str] = field(default_factory=list)
    #: What went wrong, by test; "(suite)" stands for the process as a whole.
    failed: dict[str, list[str]] = field(default_factory=dict)
    #: Why a test was not run, by test.
    skipped: dict[str, str] = field(default_factory=dict)
    #: What each test printed.
    output: dict[str, list[str]] = field(default_factory=dict)
    #: The scripts that the suite loaded.
    scripts: set[str] = field(default_factory=set)
    seconds: float = 0.0

    def fail(self, test: str, reason: str) -> None:
        self.failed.setdefault(test, []).append(reason)


def run(godot: str, project: Path, suite: Suite) -> Outcome:
    outcome = Outcome()
    if not suite.tests:
        outcome.fail("(suite)", "it has no test_ method")
        return outcome
    if suite.constant("BROADCASTS") == "true" and not isolation.prefix():
        outcome.fail("(suite)", "it broadcasts, and `unshare --map-root-user --net` fails here")
        return outcome
    timeout = float(suite.constant("TIMEOUT") or DEFAULT_TIMEOUT)
    has_window = suite.constant("WINDOW") == "true"
    needs = (suite.constant("NEEDS") or "").split()
    for program in (*needs, VIRTUAL_SCREEN[0] if has_window else None):
        if program and not shutil.which(program):
            outcome.skipped = dict.fromkeys(suite.tests, f"{program} is not installed")
            return outcome
    engine = [*VIRTUAL_SCREEN, godot, *WINDOW_OPTIONS] if has_window else [godot, "--headless"]
    if suite.constant("EDITOR") == "true":
        engine.append("--editor")
        project = stage.assemble_for_editor(project.with_name(Path(suite.path).stem))
    command = [*isolation.prefix(), *engine, "--path", str(project)]
    if fps := suite.constant("FIXED_FPS"):
        command += ["--fixed-fps", fps]
    started = time.monotonic()
    # The children of a program that a test has killed, such as a browser, may still be writing.
    with tempfile.TemporaryDirectory(dir=project.parent, ignore_cleanup_errors=True) as folder:
        order = {
            "suite": f"res://{suite.path}",
            "tests": suite.tests,
            "timeout": timeout,
            "scratch": Path(folder).as_posix(),
            "jolt": project.name == JOLT_PROJECT,
            "stock_project": project.with_name(STOCK_PROJECT).as_posix(),
        }
        log = Path(folder, "suite.log")
        status = _supervise([*command, "--", json.dumps(order)], log, patience=timeout + 20)
        _judge(log.read_text(errors="replace").splitlines(), status, suite, outcome)
    outcome.seconds = time.monotonic() - started
    return outcome


def _supervise(command: list[str], log: Path, patience: float) -> int | None:
    """Returns the exit status, or None if the process hung: it reported nothing for too long."""
    with log.open("wb") as output, log.open("rb") as reader:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=stage.private_environment(log.parent),
        )
        try:
            deadline = time.monotonic() + patience
            while process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
                if MARK.encode() in reader.read():
                    deadline = time.monotonic() + patience
            return process.poll()
        finally:
            process.kill()
            process.wait()


def _judge(lines: list[str], status: int | None, suite: Suite, outcome: Outcome) -> None:
    current = "(suite)"
    finished = []
    abandoned = False
    for line in lines:
        if not line.startswith(MARK):
            outcome.output.setdefault(current, []).append(line)
            # Inside a test the process tells expected errors from others; no panic is expected.
            # A test that was given up in mid-wait leaks its own variables, and has failed anyway.
            watched = current == "(suite)" and not abandoned
            if PANIC.search(line) or (watched and COMPLAINT.search(line)):
                outcome.fail(current, line.strip())
            continue
        report = json.loads(line.removeprefix(MARK), strict=False)
        if "begin" in report:
            current = report["begin"]
            continue
        for failure in report["failures"]:
            outcome.fail(current, failure)
        outcome.scripts.update(path.removeprefix("res://") for path in report["scripts"])
        finished.append(current)
        abandoned |= not report["returned"]
        current = "(suite)"
    if status is None:
        outcome.fail(current, "the process hung")
    elif status:
        outcome.fail(current, f"the process ended with status {status}")
    for test in suite.tests:
        if test not in outcome.failed:
            if test in finished:
                outcome.passed.append(test)
            else:
                outcome.fail(test, "it did not run to its end")
