# shellcheck shell=bash
# The programs that distributed objects run on or are compared with.

# shellcheck source=ci/install.sh
. ci/install.sh

PANDA=panda3d==1.10.16

# Sets NATS_SERVER, unless the caller has.
use_nats() {
	if [ -z "${NATS_SERVER:-}" ]; then
		use_program nats-server nats from_debian nats-server ||
			die "install nats-server, or set NATS_SERVER to its path"
		NATS_SERVER=$(command -v nats-server)
	fi
	export NATS_SERVER
}

# Sets PANDA_PYTHON to a Python that has Panda3D.
use_panda() {
	local folder
	folder=$(python_packages panda "$PANDA") || exit 1
	export PANDA_PYTHON=$folder/python
}
