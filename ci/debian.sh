# shellcheck shell=bash
# Unpacks Debian packages into a private folder, without root and without touching the system.

# Prints the address of the Debian mirror that this machine uses; fails if it uses none.
debian_mirror() {
	command -v apt-get >/dev/null && command -v dpkg >/dev/null || return 1
	local uri
	uri=$(apt-get update --print-uris 2>/dev/null |
		sed -n "s|^'\([^']*/debian\)/dists/[a-z]*/InRelease'.*|\1|p" | sed -n 1p)
	[ -n "$uri" ] && printf '%s\n' "$uri"
}

# private_apt STATE ARGUMENT...: apt-get on the sources, lists and downloads under STATE.
private_apt() {
	local state=$1
	shift
	mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
	touch "$state/status"
	apt-get -qq -y -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=/dev/null \
		-o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status" \
		-o Dir::State::extended_states="$state/extended_states" -o Dir::Cache="$state/cache" \
		-o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@" >&2
}

# unpack_debian SUITE KEYRING FOLDER PACKAGE...: the packages and all that they depend on.
unpack_debian() {
	local suite=$1 keyring=$2 folder=$3 state=$3.apt deb
	shift 3
	rm -rf "$state"
	mkdir -p "$state" "$folder"
	echo "deb [signed-by=$keyring] $(debian_mirror) $suite main" >"$state/sources.list"
	private_apt "$state" update || return 1
	private_apt "$state" install --download-only --no-install-recommends "$@" || return 1
	for deb in "$state"/cache/archives/*.deb; do
		dpkg -x "$deb" "$folder" || return 1
	done
	rm -rf "$state"
}

# unpack_debian_source KEYRING SUITE PACKAGE...: each source, patched, into ./PACKAGE.
unpack_debian_source() {
	local keyring=$1 suite=$2 state=$PWD/$2.apt package
	shift 2
	mkdir -p "$state"
	echo "deb-src [signed-by=$keyring] $(debian_mirror) $suite main" >"$state/sources.list"
	private_apt "$state" update || return 1
	(cd "$state" && private_apt "$state" source --download-only "$@") || return 1
	for package; do
		# apt has checked the files, against a list that Debian signed.
		dpkg-source --extract --no-check --no-copy "$state/${package}_"*.dsc "$package" >/dev/null || return 1
	done
	rm -rf "$state"
}
