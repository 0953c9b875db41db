"""The checks of libraries for other systems, on tiny ones that Zig links."""

import os
import subprocess
from pathlib import Path

from tools.package import PackageError, macos, web, windows
from tools.test_package import ScratchCase

ENTRY = '__attribute__((visibility("default"))) int gdext_rust_init(void) { return %s; }'


class LibraryCase(ScratchCase):
    def compile(self, target: str, source: str, *options: str) -> Path:
        output = self.folder / "code.o"
        command = [os.environ["TANDEM_ZIG"], "cc", "-target", target, *options, "-O1", "-c", "-o"]
        subprocess.run([*command, output, self.file("code.c", source)], check=True)
        return output

    def link(self, flavor: str, *arguments: str | Path) -> None:
        folder = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip()
        linker = Path(folder).with_name("bin") / "rust-lld"
        subprocess.run([linker, "-flavor", flavor, *arguments], check=True, cwd=self.folder)


class Windows(LibraryCase):
    def library(self, needs: str = "kernel32", *options: str) -> Path:
        common = ["/dll", "/noentry"]
        offer = self.compile("x86_64-windows-gnu", "int offered(void) { return 1; }")
        self.link("link", *common, offer, "/export:offered", f"/out:{needs}.dll")
        code = self.compile("x86_64-windows-gnu", "int offered(void);" + ENTRY % "offered()")
        options = options or ("/export:gdext_rust_init",)
        self.link("link", *common, code, f"{needs}.lib", "/out:tandem.dll", *options)
        return self.folder / "tandem.dll"

    def test_it_may_need_only_what_windows_10_has(self) -> None:
        self.assertIn("needs 1 DLLs", windows.check(self.library()))
        for needs in ["vcruntime140", "libwinpthread-1"]:
            with self.assertRaisesRegex(PackageError, f"needs {needs}.dll"):
                windows.check(self.library(needs))
        with self.assertRaisesRegex(PackageError, "needs Windows 11.0"):
            windows.check(self.library("ntdll", "/export:gdext_rust_init", "/subsystem:windows,11"))

    def test_it_must_have_the_entry_point(self) -> None:
        with self.assertRaisesRegex(PackageError, "lacks gdext_rust_init"):
            windows.check(self.library("kernel32", "/opt:noref"))


class MacOS(LibraryCase):
    def part(self, processor: str, version: str, *options: str, value: str = "0") -> str:
        target = f"{processor.replace('arm64', 'aarch64')}-macos.{version}"
        code = self.compile(target, "int absent(void);" + ENTRY % value)
        system = ["-arch", processor, "-platform_version", "macos", version, version]
        self.link("darwin", "-dylib", "-adhoc_codesign", *system, code, "-o", processor, *options)
        return processor

    def check(self, *parts: str) -> str:
        subprocess.run(
            ["llvm-lipo", "-create", *parts, "-output", "a"], check=True, cwd=self.folder
        )
        return macos.check(self.folder / "a")

    def test_it_must_be_universal_signed_and_for_old_systems(self) -> None:
        arm = self.part("arm64", "11.0")
        found = self.check(arm, self.part("x86_64", "10.13"))
        self.assertIn("needs macOS 10.13 on x86_64 or 11.0 on arm64", found)
        with self.assertRaisesRegex(PackageError, "x86_64"):
            self.check(arm)
        with self.assertRaisesRegex(PackageError, "needs macOS 10.15, newer than 10.13"):
            self.check(arm, self.part("x86_64", "10.15"))
        with self.assertRaisesRegex(PackageError, "for x86_64 is not signed"):
            self.check(arm, self.part("x86_64", "10.13", "-no_adhoc_codesign"))

    def test_it_may_need_nothing_but_the_system(self) -> None:
        arm = self.part("arm64", "11.0")
        loose = self.part("x86_64", "10.13", "-undefined", "dynamic_lookup", value="absent()")
        with self.assertRaisesRegex(PackageError, "calls .*_absent"):
            self.check(arm, loose)
        self.part("x86_64", "10.13", "-install_name", "/opt/libother.dylib")
        (self.folder / "x86_64").rename(self.folder / "other.dylib")
        with self.assertRaisesRegex(PackageError, "needs /opt/libother.dylib"):
            self.check(arm, self.part("x86_64", "10.13", "other.dylib"))


class Web(LibraryCase):
    def check(self, calls: str, *options: str) -> str:
        source = f"int {calls}(void);" + ENTRY % f"{calls}()"
        code = self.compile("wasm32-freestanding", source, "-fPIC")
        options = options or ("--experimental-pic", "-shared")
        self.link("wasm", *options, "--allow-undefined", code, "-o", "a.wasm")
        return web.check(self.folder / "a.wasm")

    def test_it_must_be_a_side_module_that_needs_only_the_c_library(self) -> None:
        self.assertIn("with gzip", self.check("sched_yield"))
        with self.assertRaisesRegex(PackageError, "needs env._Unwind_RaiseException"):
            self.check("_Unwind_RaiseException")
        with self.assertRaisesRegex(PackageError, "no side module"):
            self.check("sched_yield", "--no-entry")
