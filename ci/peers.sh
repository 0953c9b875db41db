# shellcheck shell=bash
# The programs that Tandem runs on or is compared with.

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

# Debian's coturn, behind a script that lets it find its libraries.
coturn_from_debian() {
	from_debian "$1" coturn && mkdir -p "$1/bin" || return 1
	cat >"$1/bin/turnserver" <<-'SCRIPT'
		#!/bin/sh
		root=$(dirname "$0")/..
		LD_LIBRARY_PATH=$(echo "$root"/usr/lib/*-linux-gnu*) exec "$root/usr/bin/turnserver" "$@"
	SCRIPT
	chmod +x "$1/bin/turnserver"
}

# Sets TURNSERVER, unless the caller has.
use_coturn() {
	if [ -z "${TURNSERVER:-}" ]; then
		use_program turnserver coturn coturn_from_debian ||
			die "install coturn, or set TURNSERVER to the path of its turnserver"
		TURNSERVER=$(command -v turnserver)
	fi
	export TURNSERVER
}

# Builds tandem-relay for a test, and sets TANDEM_RELAY, unless the caller has.
use_relay() {
	if [ -z "${TANDEM_RELAY:-}" ]; then
		cargo build --quiet --package tandem-relay || die "tandem-relay could not be built"
		TANDEM_RELAY=$CARGO_TARGET_DIR/debug/tandem-relay
	fi
	export TANDEM_RELAY
}
