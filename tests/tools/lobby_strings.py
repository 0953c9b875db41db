"""Writes the translation template of TandemLobby: its own texts, and every sentence that a
session gives as a reason.

Run it as `PYTHONPATH=tests python3 -m tools.lobby_strings`.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOBBY = ROOT / "addons/tandem/lobby"
TEMPLATE = LOBBY / "lobby.pot"
#: Here every string that reads as a sentence, and is not logged, can reach a player.
SENTENCE_SOURCES = (
    "rust/tandem-core/src/server",
    "rust/tandem-core/src/session",
    "rust/tandem-godot/src/runtime",
    "rust/tandem-godot/src/peer",
    "rust/tandem-godot/src/session",
    "rust/tandem-transport/src",
)
HEADER = """\
# The texts of TandemLobby. Keep each {name} and %d as it is.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\\n"
"""

STRING = r'"((?:[^"\\]|\\.)*)"'
RUST_TOKEN = re.compile(rf"//[^\n]*|'\\?.'|{STRING}|\b(?:godot_\w+!|log_error)\(|[()]", re.DOTALL)


def sentences_in(source: str) -> Iterator[str]:
    """The sentences of a Rust file, with `{name}` for each part that varies."""
    log_depth = 0
    for token in RUST_TOKEN.finditer(source.partition("#[cfg(test)]\nmod tests {")[0]):
        if token[0].startswith(("godot_", "log_error")) or (log_depth and token[0] == "("):
            log_depth += 1
        elif log_depth:
            log_depth -= token[0] == ")"
        elif token[1] and re.fullmatch(r"\w.* .*\.", text := re.sub(r"\\\n\s*", "", token[1])):
            yield text


def sentences() -> set[str]:
    files = (file for folder in SENTENCE_SOURCES for file in (ROOT / folder).rglob("*.rs"))
    sources = (file.read_text() for file in files if file.name != "tests.rs")
    return {sentence for source in sources for sentence in sentences_in(source)}


def patterns() -> set[str]:
    """The sentences that the lobby can take apart."""
    listed = (LOBBY / "sentences.gd").read_text().partition("= [\n")[2].partition("\n]")[0]
    # Such a list reads the same in Python.
    return {text.replace('"', '\\"') for text in ast.literal_eval(f"[{listed}]")}


def template() -> str:
    scenes = "".join(file.read_text() for file in LOBBY.glob("*.tscn"))
    scripts = "".join(file.read_text() for file in LOBBY.glob("*.gd"))
    texts = set(re.findall(rf"^(?:placeholder_|tooltip_)?text = {STRING}", scenes, re.MULTILINE))
    texts.update(re.findall(rf"\btr\({STRING}", scripts))
    for line in re.findall(r"^\t+[\w.]+\.text = (?!.*(?:tr|tr_n)\()(.*)", scripts, re.MULTILINE):
        texts.update(text for text in re.findall(STRING, line) if text[:1].isupper())
    entries = [f'msgid "{text}"\nmsgstr ""\n' for text in sorted(texts) + sorted(sentences())]
    for one, many in sorted(re.findall(rf"\btr_n\({STRING}, {STRING}", scripts)):
        entries.append(f'msgid "{one}"\nmsgid_plural "{many}"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    return "\n".join([HEADER, *entries])


if __name__ == "__main__":
    TEMPLATE.write_text(template())
