"""Writes the translation template of TandemLobby: its own texts, and every reason that a
session gives.

Run it as `PYTHONPATH=tests python3 -m tools.lobby_strings`.
"""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOBBY = ROOT / "addons/tandem/lobby"
TEMPLATE = LOBBY / "lobby.pot"
HEADER = """\
# The texts of TandemLobby. Keep each {name} and %d as it is.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\\n"
"""

STRING = r'"((?:[^"\\]|\\.)*)"'


def reasons() -> list[tuple[str, str]]:
    """The code and the template of each reason, as the core lists them."""
    command = ["cargo", "run", "--quiet", "--locked", "-p", "tandem-core", "--example", "reasons"]
    listing = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    lines = (line.partition(" ") for line in listing.stdout.splitlines())
    return [(code, text.replace('"', '\\"')) for code, _, text in lines]


def template() -> str:
    scenes = "".join(file.read_text() for file in LOBBY.glob("*.tscn"))
    scripts = "".join(file.read_text() for file in LOBBY.glob("*.gd"))
    texts = set(re.findall(rf"^(?:placeholder_|tooltip_)?text = {STRING}", scenes, re.MULTILINE))
    texts.update(re.findall(rf"\btr\({STRING}", scripts))
    for line in re.findall(
        r"^\t+[\w.]+\.(?:placeholder_)?text = (?!.*(?:tr|tr_n)\()(.*)", scripts, re.MULTILINE
    ):
        texts.update(text for text in re.findall(STRING, line) if text[:1].isupper())
    entries = [f'msgid "{text}"\nmsgstr ""\n' for text in sorted(texts)]
    entries += [f'#. {code}\nmsgid "{text}"\nmsgstr ""\n' for code, text in reasons()]
    for one, many in sorted(re.findall(rf"\btr_n\({STRING}, {STRING}", scripts)):
        entries.append(f'msgid "{one}"\nmsgid_plural "{many}"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    return "\n".join([HEADER, *entries])


if __name__ == "__main__":
    TEMPLATE.write_text(template())
