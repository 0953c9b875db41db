# shellcheck shell=bash
# What the Godot suites need in order to run on Windows, or under Wine.

# shellcheck source=ci/install.sh
. ci/install.sh

# compile_for_windows FILE ARGUMENT...
compile_for_windows() {
	local zig
	zig=$(zig_folder) && mkdir -p "$(dirname "$1")" &&
		"$zig/zig" cc --target=x86_64-windows-gnu -Wall -Werror -o "$@"
}

use_console_events() {
	export TANDEM_CONSOLE_EVENT=$CARGO_TARGET_DIR/console_event.exe
	compile_for_windows "$TANDEM_CONSOLE_EVENT" tests/windows/console_event.c
}

make_wine() {
	local random=$1/shared/drive_c/windows/system32/bcryptprimitives.dll
	mkdir -p "$1/private"
	export WINEPREFIX=$1/shared
	unshare --map-root-user --net sh -c 'wine wineboot --init; wineserver --wait' || return 1
	[ -e "$random" ] || compile_for_windows "$random" -shared tests/windows/random.c -ladvapi32
}

# Sets what ci/wine and the suites read.
use_wine() {
	use_system_packages wine wine64
	need_programs wine
	GODOT_WINDOWS=$(ci/godot --windows) || exit 1
	export GODOT_WINDOWS TANDEM_WINE=$CACHE/wine TANDEM_WINE_GODOT=$ROOT/ci/wine
	export WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
	once "$TANDEM_WINE" make_wine || die "Wine could not be set up"
	use_console_events
}
