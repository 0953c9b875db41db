# shellcheck shell=bash
# What Cargo needs in order to build for another system than this one.

# shellcheck source=ci/install.sh
. ci/install.sh

export WEB_TARGET=wasm32-unknown-emscripten

# A second copy of the toolchain, which has the source of its standard library.
toolchain_with_source() {
	local sysroot
	sysroot=$(rustc --print sysroot)
	from_conda_forge "$1/source" --no-deps "rust-src=$2" || return 1
	cp -al "$sysroot"/{bin,lib} "$1" 2>/dev/null || cp -a "$sysroot"/{bin,lib} "$1" || return 1
	rm -rf "$1/lib/rustlib/src"
	mv "$1/source/lib/rustlib/src" "$1/lib/rustlib"
}

# use_standard_library TARGET: has Cargo build it from source, unless Rust has it.
use_standard_library() {
	local version
	[ -d "$(rustc --print target-libdir --target "$1")" ] && return
	read -r _ version _ < <(rustc --version)
	once "$CACHE/rust-$version" toolchain_with_source "$version" ||
		die "Rust has no standard library for $1. Run: rustup target add $1"
	PATH=$CACHE/rust-$version/bin:$PATH
	# As rustup would, for the tool that strips a library.
	export LD_LIBRARY_PATH=$CACHE/rust-$version/lib
	export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
	# Some build scripts run again whenever RUSTC_BOOTSTRAP changes.
	export CARGO_TARGET_DIR=$CARGO_TARGET_DIR/from-source
}

# Zig compiles C for any system, and links against any version of glibc, and for Windows.
use_zig() {
	local folder
	folder=$(zig_programs) || exit 1
	PATH=$folder:$PATH
}

# use_macos_stand_in TARGET VERSION: compiles and links for that macOS and later, without Apple's SDK.
# Zig's own linker would ask for macOS 13, and sign only for Apple silicon.
use_macos_stand_in() {
	local sdk=$CARGO_TARGET_DIR/MacOSX.sdk zig name
	zig=$(zig_folder) || exit 1
	mkdir -p "$sdk/usr/lib"
	for name in System c m iconv; do
		ln -sf "$zig/lib/libc/darwin/libSystem.tbd" "$sdk/usr/lib/lib$name.tbd"
	done
	for name in CoreFoundation Security; do
		mkdir -p "$sdk/System/Library/Frameworks/$name.framework"
		cp "rust/tandem-godot/macos/$name.tbd" "$sdk/System/Library/Frameworks/$name.framework"
	done
	# Zig does not know Rust's spelling of the target.
	cat >"$sdk/cc-$1" <<-SCRIPT
		#!/usr/bin/env bash
		exec "$zig/zig" cc "\${@/#--target=*/-w}" -fno-sanitize=undefined --target=${1%%-*}-macos.$2
	SCRIPT
	chmod +x "$sdk/cc-$1"
	export SDKROOT=$sdk "CC_${1//-/_}=$sdk/cc-$1" "AR_${1//-/_}=$zig/zig ar"
}
