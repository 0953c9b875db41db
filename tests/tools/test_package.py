import re
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

from tools.package import PackageError, archive, licences, linux, valve
from tools.stage import ROOT

LINUX = "libtandem.linux.x86_64.so"


class ScratchCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


class LinuxLibrary(ScratchCase):
    def link(self, version: str, soname: str = "libc.so.6", call: str = "offered") -> Path:
        """A library that makes one call, linked against a C library of the given version."""
        compiler = ["cc", "-shared", "-fPIC", "-nostdlib", "-o"]
        script = self.file("versions", f"GLIBC_{version} {{ global: offered; }};")
        libc, library = self.folder / "libc.so", self.folder / LINUX
        options = f"-Wl,--version-script={script},-soname={soname}"
        subprocess.run(
            [*compiler, libc, self.file("c.c", "void offered() {}"), options], check=True
        )
        source = self.file("user.c", f"void {call}(); void entry() {{ {call}(); }}")
        subprocess.run([*compiler, library, source, libc], check=True)
        return library

    def test_glibc_may_be_2_28_and_no_newer(self) -> None:
        for version in ["2.3.4", "2.28"]:
            self.assertIn(f"needs glibc {version}", linux.check(self.link(version)))
        for version in ["2.29", "2.100", "3.0", "ABI_DT_RELR"]:
            with self.assertRaisesRegex(PackageError, f"needs .*{version}, .*2.28"):
                linux.check(self.link(version))

    def test_a_function_that_glibc_lacks_is_refused(self) -> None:
        with self.assertRaisesRegex(PackageError, "calls close_range, which glibc 2.28 lacks"):
            linux.check(self.link("2.28", call="close_range"))

    def test_another_library_is_refused(self) -> None:
        with self.assertRaisesRegex(PackageError, "needs libsteam_api.so"):
            linux.check(self.link("2.28", soname="libsteam_api.so"))

    def test_one_with_steam_may_need_valves_library(self) -> None:
        listing = (
            "(NEEDED) [libsteam_api.so]\nName: GLIBC_2.17\nGLOBAL DEFAULT UND SteamAPI_InitFlat\n"
        )
        self.assertEqual(linux.glibc_needed(LINUX, listing), "2.17")
        with self.assertRaisesRegex(PackageError, "calls close_range"):
            linux.glibc_needed(LINUX, listing + "GLOBAL DEFAULT UND close_range")

    def test_it_must_be_under_twelve_million_bytes(self) -> None:
        library = self.link("2.28")
        library.write_bytes(library.read_bytes().ljust(11_999_999, b"\0"))
        self.assertIn("11,999,999 bytes", linux.check(library))
        library.write_bytes(library.read_bytes() + b"\0")
        with self.assertRaisesRegex(PackageError, "has 12,000,000 bytes"):
            linux.check(library)

    def test_another_kind_of_file_is_refused(self) -> None:
        with self.assertRaisesRegex(PackageError, "is no Linux library"):
            linux.check(self.file(LINUX, "text"))


class Licences(ScratchCase):
    def test_borrowed_code_brings_its_own_text(self) -> None:
        for name in ["LICENSE-MIT", "src/spin/license", "src/licence.rs", "README.md"]:
            self.file(name, name)
        self.assertEqual(licences.texts_of(self.folder, "MIT"), ("LICENSE-MIT", "src/spin/license"))

    def test_a_crate_without_a_file_gets_a_standard_text_or_is_refused(self) -> None:
        (text,) = licences.texts_of(self.folder, "ISC OR Apache-2.0")
        self.assertIn("Apache License", text)
        for licence in ["ISC", "", "Apache-2.0 OR MIT AND ISC"]:
            with self.assertRaisesRegex(PackageError, "has no licence file"):
                licences.texts_of(self.folder, licence)


class Archive(ScratchCase):
    def test_it_holds_the_addon_the_given_library_and_the_licences(self) -> None:
        path = archive.write([self.file(LINUX, "the library")], self.folder / "first")
        with zipfile.ZipFile(path) as package:
            files = {name: package.read(name) for name in package.namelist()}
        for file in (ROOT / "addons/tandem").rglob("*"):
            if file.is_file() and file.parent.name != "bin":
                self.assertIn(file.relative_to(ROOT).as_posix(), files)
        libraries = {name: data for name, data in files.items() if "/bin/" in name}
        self.assertEqual(libraries, {f"addons/tandem/bin/{LINUX}": b"the library"})
        manifest = files["addons/tandem/tandem.gdextension"].decode()
        self.assertEqual(archive.LIBRARY_LINE.findall(manifest), [("linux.x86_64", LINUX)])
        self.assertEqual(files["addons/tandem/LICENSE"], (ROOT / "LICENSE").read_bytes())

        notices = files["addons/tandem/THIRD-PARTY.txt"].decode()
        for linked in ["\ngodot-core ", "\nrusty_enet ", "Lee Salzman", "Mozilla Public License"]:
            self.assertIn(linked, notices)
        for unlinked in ["\nproptest ", "\nsyn ", "\nsteamworks ", "\nwindows-sys ", str(ROOT)]:
            self.assertNotIn(unlinked, notices)

        again = archive.write([self.file(LINUX, "the library")], self.folder / "second")
        self.assertEqual(again.read_bytes(), path.read_bytes())

    def test_libraries_with_steam_get_valves_and_an_export_is_told_of_it(self) -> None:
        names = [LINUX, "libtandem.linux.arm64.so", "tandem.windows.x86_64.dll"]
        libraries = [self.file(name, "calls SteamAPI_InitFlat") for name in names]
        path = archive.write(libraries, self.folder)
        self.assertRegex(path.name, r"-steam\.zip$")
        with zipfile.ZipFile(path) as package:
            manifest = package.read("addons/tandem/tandem.gdextension").decode()
            needed = re.findall(r'{ "(.+)": "" }', manifest)
            self.assertEqual(len({package.read(f"addons/tandem/{name}") for name in needed}), 3)
            notices = package.read("addons/tandem/THIRD-PARTY.txt").decode()
        for part in ["\nsteamworks ", "\nsteamworks-sys ", "Steamworks SDK Access Agreement"]:
            self.assertIn(part, notices)
        for name in ["steam_api64.dll", "@loader_path/libsteam_api.dylib", "other.dll"]:
            self.assertEqual(valve.supplies(libraries[0], name), "steam" in name)
            self.assertFalse(valve.supplies(self.file("plain", ""), name))
        with self.assertRaisesRegex(PackageError, "some without"):
            archive.write([libraries[0], self.file(names[1], "")], self.folder)

    def test_its_manual_links_only_to_what_it_holds(self) -> None:
        with zipfile.ZipFile(archive.write([self.file(LINUX, "")], self.folder)) as package:
            package.extractall(self.folder / "game")
        check = subprocess.run(
            ["lychee", self.folder / "game"], cwd=ROOT, capture_output=True, text=True
        )
        self.assertEqual(check.returncode, 0, check.stdout + check.stderr)
        readme = (self.folder / "game/addons/tandem/README.md").read_text()
        self.assertIn("[Install](docs/install.md)", readme)
        self.assertIn("contributing (`CONTRIBUTING.md` in Tandem's repository)", readme)

    def test_every_platform_of_the_manifest_has_its_targets(self) -> None:
        manifest = (ROOT / "addons/tandem/tandem.gdextension").read_text()
        self.assertEqual(
            dict(archive.LIBRARY_LINE.findall(manifest)).keys(), licences.TARGETS.keys()
        )

    def test_a_file_of_another_name_is_refused(self) -> None:
        with self.assertRaisesRegex(PackageError, "libtandem.so is none of Tandem's libraries"):
            archive.write([self.file("libtandem.so", "")], self.folder)
