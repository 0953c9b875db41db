# shellcheck shell=bash
# Builds from Debian's source of Godot the small export templates that Debian does not have.

# shellcheck source=ci/install.sh
. ci/install.sh

GODOT_SUITE=forky
# Debian takes out of Godot's source the libraries that it packages by themselves.
ENGINE_LIBRARIES=(zlib libzstd libpng1.6 mbedtls wslay pcre2 enet freetype brotli)
ENGINE_MODULES=(gdscript multiplayer godot_physics_2d text_server_fb)
# It draws nothing, and takes --path as the editor does.
ENGINE_OPTIONS=(target=template_debug optimize=custom debug_symbols=no lto=none scu_build=yes scu_limit=64
	warnings=no disable_path_overrides=no vulkan=no opengl3=no d3d12=no accesskit=no sdl=no brotli=no
	builtin_certs=no disable_xr=yes builtin_pcre2_with_jit=no modules_enabled_by_default=no)

# engine_source FOLDER: leaves Godot's source in FOLDER/godot, and ENet's in FOLDER/enet.
engine_source() (
	mkdir -p "$1" && cd "$1" || exit 1
	from_debian "$1/keys" debian-archive-keyring &&
		unpack_debian_source "$1/keys$DEBIAN_KEYRING" "$GODOT_SUITE" godot &&
		unpack_debian_source "$1/keys$DEBIAN_KEYRING" trixie "${ENGINE_LIBRARIES[@]}" || exit 1
	set -e
	into=godot/thirdparty
	mv zlib pcre2 freetype $into
	mv brotli/c $into/brotli
	mv libzstd/lib $into/zstd
	mv libpng1.6 $into/libpng
	cp $into/libpng/scripts/pnglibconf.h.prebuilt $into/libpng/pnglibconf.h
	mkdir -p $into/{mbedtls,wslay/wslay,certs}
	mv mbedtls/{include,library} $into/mbedtls
	echo '#include "mbedtls/mbedtls_config.h"' >$into/mbedtls/include/godot_module_mbedtls_config.h
	printf '#define MBEDTLS_%s\n' {AES,BASE64,CTR_DRBG,ENTROPY,MD,MD5,SHA1,SHA256}_C CIPHER_MODE_{CBC,CFB} \
		>$into/mbedtls/include/godot_core_mbedtls_config.h
	cat $into/mbedtls/library/{entropy_poll,platform_util}.c >$into/mbedtls/library/godot_core_mbedtls_platform.c
	# Godot's list of files is that of an earlier mbedTLS.
	cat $into/mbedtls/library/psa_crypto_random.c >>$into/mbedtls/library/psa_crypto.c
	mv wslay/lib/*.[ch] $into/wslay
	mv wslay/lib/includes/wslay/wslay.h $into/wslay/wslay
	mv wslay/lib/includes/wslay/wslayver.h.in $into/wslay/wslay/wslayver.h
	for file in "$into"/pcre2/src/*.{generic,dist}; do
		mv "$file" "${file%.*}"
	done
	touch $into/{wslay/config.h,certs/ca-bundle.crt}
	# Godot names files of a later PCRE2, and of a later Brotli.
	touch $into/pcre2/src/pcre2_{compile_cgroup,match_next}.c $into/brotli/dec/{prefix,static_init}.c
)

# compile_engine FOLDER FILE MODULES OPTION...: makes FOLDER/FILE of the source in FOLDER/source.
compile_engine() {
	local module modules=()
	for module in "${ENGINE_MODULES[@]}" $3; do
		modules+=("module_${module}_enabled=yes")
	done
	scons --directory "$1/source/godot" --jobs "$(nproc)" "${ENGINE_OPTIONS[@]}" "${modules[@]}" "${@:4}" >&2 &&
		mv "$1"/source/godot/bin/godot.*"${2#godot}" "$1/$2" &&
		rm -rf "$1/source"
}

# build_windows_engine FOLDER: leaves godot.exe there.
build_windows_engine() {
	local source=$1/source
	use_system_packages g++-mingw-w64-x86-64-posix scons dpkg-dev
	need_programs scons x86_64-w64-mingw32-g++ dpkg-source
	engine_source "$source" || return 1
	# Godot's own ENet is patched, so its build takes Debian's only as a library of the system.
	x86_64-w64-mingw32-gcc -O1 -I"$source/enet/include" -r -nostdlib "$source"/enet/*.c -o "$source/enet.o" &&
		compile_engine "$1" godot.exe "csg enet websocket mbedtls regex godot_physics_3d jolt_physics" \
			platform=windows windows_subsystem=console builtin_enet=no \
			ccflags="-O1 -I$source/enet/include" linkflags="$source/enet.o"
}

# build_slim_engine FOLDER: leaves there a godot without 3D, navigation, TLS or deprecated methods.
build_slim_engine() {
	use_system_packages g++ pkg-config scons dpkg-dev
	need_programs scons g++ pkg-config dpkg-source
	engine_source "$1/source" &&
		compile_engine "$1" godot "" platform=linuxbsd disable_3d=yes disable_navigation_2d=yes deprecated=no \
			{x11,wayland,alsa,pulseaudio,dbus,speechd,fontconfig,udev}=no
}

# build_web_engine FOLDER: leaves there godot.zip, which draws, loads extensions and has no threads.
build_web_engine() {
	use_system_packages scons dpkg-dev
	use_emscripten
	need_programs scons dpkg-source
	engine_source "$1/source" || return 1
	# Godot ends this object with memdelete, which in a debug build then frees another address.
	sed -i 's/new OS_Web()/memnew(OS_Web)/' "$1/source/godot/platform/web/web_main.cpp" &&
		compile_engine "$1" godot.zip "freetype svg websocket mbedtls regex godot_physics_3d jolt_physics" \
			platform=web dlink_enabled=yes threads=no opengl3=yes brotli=yes ccflags=-O1 linkflags=-O1
}
