"""A web export, and a server for it on loopback."""

import functools
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tools import stage

#: Godot's defaults, but for Extensions Support.
PRESET = """[preset.0]
name="Web"
platform="Web"
runnable=false
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
custom_template/debug={template}
variant/extensions_support=true
"""
#: In Godot's page, the engine is made here and then started.
START = "const engine = new Engine(GODOT_CONFIG);"


def folder_of(project: Path) -> Path:
    return project.with_name(f"{project.name}-web")


def export(godot: str, project: Path) -> Path:
    """Exports an imported project, and returns the folder."""
    folder = folder_of(project)
    folder.mkdir()
    presets = project / "export_presets.cfg"
    before = presets.read_text() if presets.exists() else ""
    presets.write_text(PRESET.format(template=json.dumps(stage.find_godot("--web"))))
    stage.run_editor(godot, project, "--export-debug", "Web", folder / "index.html")
    presets.write_text(before)
    return folder


def export_demos(godot: str, project: Path) -> Path:
    """Makes `project` of the demos, as they are, and exports it."""
    stage.assemble(project, [stage.ROOT / "godot_project"])
    stage.run_editor(godot, project, "--import")
    return export(godot, project)


def add_script(folder: Path, script: str) -> str:
    """The export's page, with JavaScript that runs just before the engine starts."""
    page = (folder / "index.html").read_text()
    if START not in page:
        raise stage.StageError(f"the template's page lacks the line '{START}'")
    return page.replace(START, f"{START}\n{script}")


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments, page: str, folder: Path) -> None:  # type: ignore[no-untyped-def]
        self._page = page.encode()
        super().__init__(*arguments, directory=str(folder))

    def do_GET(self) -> None:
        if self.path != "/":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(self._page)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serve(folder: Path, script: str) -> Iterator[str]:
    """Gives the address of the export's page, to which `script` is added."""
    handler = functools.partial(Handler, page=add_script(folder, script), folder=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
