# shellcheck shell=bash
# Makes a kernel's Rust metadata again from its source, without building the kernel.

# unpack_source ARCHIVE DIRECTORY
unpack_source() {
	mkdir "$2"
	tar -x -I 'xz -T0' -f "$1" --no-same-owner --strip-components=1 -C "$2"
}

# make_rust_metadata SOURCE BUILD RELEASE [VARIABLE=VALUE...]
# BUILD holds the kernel's .config and Module.symvers.
make_rust_metadata() {
	local source=$1 build=$2 release=$3 compiler
	compiler=$(sed -n 's/^CONFIG_CC_VERSION_TEXT="\([^ ]*\) .*/\1/p' "$build/.config")
	cp "$build/.config" "$build/stock.config"
	MAKEFLAGS='' make -j"$(nproc)" -C "$source" O="$build" "${@:4}" CC="$compiler" \
		KERNELRELEASE="$release" olddefconfig modules_prepare
	# Any other difference could change the layout of a structure under us.
	if "$source/scripts/diffconfig" "$build/stock.config" "$build/.config" |
		grep -vE '^.([A-Z]+_VERSION_TEXT|(AS|GCC|LD|PAHOLE)_VERSION) '; then
		echo "this toolchain changes the kernel's configuration, as listed above"
		return 1
	fi
	echo "CC=$compiler KERNELRELEASE=$release" >"$build/make-variables"
}
