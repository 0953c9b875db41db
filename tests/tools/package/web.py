"""What the web's library must meet to be shipped."""

import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path

from tools.package import PackageError, reading

#: Every player downloads it.
GZIP_LIMIT = 1_500_000
#: The C library, and what the dynamic linker gives each module. A template has no C++ exceptions.
ALLOWED = re.compile(
    r"env\.(?!invoke_)([a-z]\w*|__(errno_location|stack_pointer|memory_base|table_base"
    r"|indirect_function_table))"
)
IMPORTS, EXPORTS = 2, 7
TABLE, MEMORY = 1, 2


class Reader(io.BytesIO):
    def number(self) -> int:
        value, shift = 0, 0
        while True:
            [byte] = self.read(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value

    def block(self) -> bytes:
        return self.read(self.number())


def check(library: Path) -> str:
    """Returns a line about a library that is fit to ship, and raises if it is not."""
    data = library.read_bytes()
    if not re.match(rb"\0asm\x01\0\0\0\0[\x80-\xff]*.\x08dylink\.0", data, re.DOTALL):
        raise PackageError(f"{library.name} is no side module of Emscripten")
    sections = dict(_sections(Reader(data[8:])))
    if reading.ENTRY.encode() not in sections.get(EXPORTS, b""):
        raise PackageError(f"{library.name} lacks {reading.ENTRY}")
    if foreign := [name for name in _imports(sections[IMPORTS]) if not ALLOWED.fullmatch(name)]:
        raise PackageError(f"{library.name} needs {', '.join(foreign)}, which a template may lack")
    if (packed := len(gzip.compress(data))) >= GZIP_LIMIT:
        raise PackageError(f"{library.name} gzips to {packed:,} bytes, over {GZIP_LIMIT:,}")
    return f"{reading.size(library)}, or {packed:,} with gzip"


def _sections(reader: Reader) -> Iterator[tuple[int, bytes]]:
    while kind := reader.read(1):
        yield kind[0], reader.block()


def _imports(section: bytes) -> Iterator[str]:
    reader = Reader(section)
    for _ in range(reader.number()):
        yield f"{reader.block().decode()}.{reader.block().decode()}"
        kind = reader.number()
        if kind == TABLE:
            reader.number()
        # A function has a type, a global or a tag two numbers, and the rest have limits.
        first = reader.number()
        for _ in range(1 + (first & 1) if kind in (TABLE, MEMORY) else min(kind, 1)):
            reader.number()
