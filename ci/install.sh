# shellcheck shell=bash
# Installs programs in the cache, each once and without root.

# once FOLDER FUNCTION ARGUMENT...: has FUNCTION fill FOLDER, unless that has been done.
once() {
	(
		if command -v flock >/dev/null; then flock 9; fi
		[ -e "$1/complete" ] && exit
		say "Installing $1"
		"$2" "$1" "${@:3}" && touch "$1/complete"
	) 9>"$1.lock"
}

install_python_packages() {
	python3 -m venv --clear "$1" || die "Python's venv module is needed (Debian: python3-venv)."
	"$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" >&2
}

# python_packages NAME PACKAGE...: prints the folder that holds their programs, and their Python.
python_packages() {
	local folder
	folder=$CACHE/$1-$(echo "${*:2}" | cksum | cut -d ' ' -f 1)
	once "$folder" install_python_packages "${@:2}" || die "${*:2} could not be installed"
	echo "$folder/bin"
}

# Prints the folder that holds cargo-zigbuild, and a Python that has Zig.
zig_programs() {
	python_packages zig cargo-zigbuild==0.24.0 ziglang==0.15.2
}
