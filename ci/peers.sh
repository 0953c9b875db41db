# shellcheck shell=bash
# The programs that distributed objects run on or are compared with, kept in the cache.

# shellcheck source=ci/debian.sh
. ci/debian.sh

PANDA=panda3d==1.10.16

# once FOLDER FUNCTION: has FUNCTION fill FOLDER, unless that has been done.
once() {
	(
		if command -v flock >/dev/null; then flock 9; fi
		[ -e "$1/complete" ] && exit
		say "Installing $1"
		"$2" "$1" && touch "$1/complete"
	) 9>"$1.lock"
}

install_nats() {
	local release
	if debian_mirror >/dev/null; then
		release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
		unpack_debian "$release" /usr/share/keyrings/debian-archive-keyring.gpg "$1" nats-server
	else
		command -v micromamba >/dev/null && micromamba create -q -y -p "$1" -c conda-forge nats-server >&2
	fi
}

install_panda() {
	python3 -m venv --clear "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "$PANDA"
}

# Sets NATS_SERVER, unless the caller has.
use_nats() {
	NATS_SERVER=${NATS_SERVER:-$(command -v nats-server || true)}
	if [ -z "$NATS_SERVER" ]; then
		once "$CACHE/nats" install_nats || die "install nats-server, or set NATS_SERVER to its path"
		NATS_SERVER=$(find "$CACHE/nats" -type f -path '*bin/nats-server' | sed -n 1p)
	fi
	export NATS_SERVER
}

# Sets PANDA_PYTHON to a Python that has Panda3D.
use_panda() {
	local folder=$CACHE/${PANDA/==/-}
	once "$folder" install_panda || die "$PANDA could not be installed"
	export PANDA_PYTHON=$folder/bin/python
}
