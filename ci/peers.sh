# shellcheck shell=bash
# The programs that distributed objects run on or are compared with, kept in the cache.

# shellcheck source=ci/debian.sh
. ci/debian.sh
# shellcheck source=ci/install.sh
. ci/install.sh

PANDA=panda3d==1.10.16

install_nats() {
	local release
	if debian_mirror >/dev/null; then
		release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
		unpack_debian "$release" /usr/share/keyrings/debian-archive-keyring.gpg "$1" nats-server
	else
		command -v micromamba >/dev/null && micromamba create -q -y -p "$1" -c conda-forge nats-server >&2
	fi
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
	local folder
	folder=$(python_packages panda "$PANDA") || exit 1
	export PANDA_PYTHON=$folder/python
}
