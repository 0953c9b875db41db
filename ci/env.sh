# shellcheck shell=bash
# Shared by the scripts in this folder: where the checkout and the download cache are.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${TANDEM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tandem}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/target}
export PYTHONDONTWRITEBYTECODE=1
mkdir -p "$CACHE"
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
	command -v python3 >/dev/null || die "Python 3.10 or later is needed."
	PYTHONPATH=$ROOT/tests python3 -m "$@"
}
