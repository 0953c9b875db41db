"""Checks the given libraries, zips them with the addon, and prints the zip's path."""

import argparse
import sys
from pathlib import Path

from tools.package import PackageError, archive, linux, macos, web, windows

CHECKS = {"linux": linux.check, "macos": macos.check, "web": web.check, "windows": windows.check}


def main() -> None:
    parser = argparse.ArgumentParser(prog="ci/package", description=__doc__)
    parser.add_argument("--into", type=Path, required=True, help="the folder for the zip")
    parser.add_argument("--zig", type=Path, required=True, help="the folder of Zig's installation")
    parser.add_argument("libraries", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        for library in options.libraries:
            if check := CHECKS.get(archive.platform_of(library).split(".")[0]):
                print(check(library), file=sys.stderr)
        print(archive.write(options.libraries, options.into, options.zig))
    except (PackageError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
