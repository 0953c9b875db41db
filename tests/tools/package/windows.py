"""What a Windows library must meet to be shipped."""

import re
from pathlib import Path

from tools.package import PackageError, reading, valve

NEWEST_WINDOWS = (10, 0)
#: What every Windows 10 has. Visual C++'s runtime, and MinGW's, are not among them.
ALLOWED = re.compile(
    r"(advapi32|bcrypt|bcryptprimitives|crypt32|iphlpapi|kernel32|ntdll|secur32|userenv"
    r"|ws2_32|api-ms-win-[\w-]+)\.dll"
)


def check(library: Path) -> str:
    """Returns a line about a library that is fit to ship, and raises if it is not."""
    options = ["--file-headers", "--coff-imports", "--coff-exports"]
    listing = reading.run(library, "Windows", "llvm-readobj", *options)
    if "Format: COFF-x86-64" not in listing:
        raise PackageError(f"{library.name} is no Windows library for x86-64")
    if f"Name: {reading.ENTRY}\n" not in listing:
        raise PackageError(f"{library.name} lacks {reading.ENTRY}")
    imports = sorted({name.lower() for name in re.findall(r"Import \{\s+Name: (\S+)", listing)})
    imports = [name for name in imports if not valve.supplies(library, name)]
    if foreign := [name for name in imports if not ALLOWED.fullmatch(name)]:
        raise PackageError(f"{library.name} needs {', '.join(foreign)}, which Windows may lack")
    version = tuple(map(int, re.findall(r"M..orSubsystemVersion: (\d+)", listing)))
    if version > NEWEST_WINDOWS:
        raise PackageError(f"{library.name} needs Windows {reading.dotted(version)}")
    return f"{reading.size(library)}, needs {len(imports)} DLLs, which Windows 10 has"
