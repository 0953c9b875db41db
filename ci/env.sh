# shellcheck shell=bash
# Shared by the scripts in this folder: where the checkout and the download cache are.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${TANDEM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tandem}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/target}
export PYTHONDONTWRITEBYTECODE=1 PYTHONUTF8=1
mkdir -p "$CACHE"
CALLER=$PWD
cd "$ROOT" || exit 1

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "error: $*"
	exit 1
}

# tool MODULE ARGUMENT...: runs one of the Python programs under tests/.
tool() {
	(become "$@")
}

# become MODULE ARGUMENT...: the same in place of this shell, so that a signal to it reaches the tool.
become() {
	command -v python3 >/dev/null || die "Python 3.10 or later is needed."
	PYTHONPATH=$ROOT/tests exec python3 -m "$@"
}

# Prints this machine's platform, as addons/tandem/tandem.gdextension spells it.
host_platform() {
	case "$(uname -s).$(uname -m)" in
	Linux.x86_64) echo linux.x86_64 ;;
	Linux.aarch64) echo linux.arm64 ;;
	Darwin.*) echo macos ;;
	MINGW*.x86_64 | MSYS*.x86_64) echo windows.x86_64 ;;
	*) die "addons/tandem/tandem.gdextension names no library for $(uname -sm)" ;;
	esac
}

# library_name PLATFORM: the file in addons/tandem/bin that Godot loads there.
library_name() {
	local libraries
	# The web's entry also has the tags of the one kind of template that can load it.
	libraries=$(sed -n 's/^web[a-z_.]*/web/; s| = "bin/\(.*\)".*| \1|p' addons/tandem/tandem.gdextension)
	sed -n "s|^$1 ||p" <<<"$libraries" | grep . ||
		die "there is no platform called $1. There are: $(cut -d ' ' -f 1 <<<"$libraries" | xargs)"
}

# put_library FILE [PLATFORM]: makes it the library that Godot loads there, or on this machine.
put_library() {
	local platform library
	platform=${2:-$(host_platform)}
	library=addons/tandem/bin/$(library_name "$platform")
	if ! cmp -s "$1" "$library"; then
		# A running Godot has the old file mapped, so it is replaced and never written over.
		mkdir -p addons/tandem/bin
		cp "$1" "$library.$$"
		mv -f "$library.$$" "$library"
	fi
}

# given_path PATH: what PATH, which must exist, means in the folder that the script was called from.
given_path() {
	local path=$1
	[[ $path == /* ]] || path=$CALLER/$path
	[ -e "$path" ] || die "$1 does not exist"
	echo "$path"
}

# Puts the library that is shipped for the web into the addon, or else $TANDEM_WASM.
use_web_library() {
	local library=${TANDEM_WASM:-}
	[ -n "$library" ] || library=$(ci/library web) || exit 1
	put_library "$library" web
}
