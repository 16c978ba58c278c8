# shellcheck shell=bash
# The debugging kernel, built from the stock kernel's source. Runs inside the root.

DEBUG_CONFIG=$CHECKOUT/scripts/lib/debug.config

debug_kernel_settings() { grep -E '^CONFIG_|is not set$' "$DEBUG_CONFIG"; }

# KASAN instruments Rust only in a kernel that clang compiles.
debug_kbuild() {
	local directory=$1
	shift
	MAKEFLAGS='' make -j"$(nproc)" -C "$directory/source" O="$directory/build" CC=clang "$@"
}

configure_debug_kernel() {
	# Links rather than one symbolic link, which would lead out of the guest's share.
	cp -al "$E1000_RS_KERNEL/source" "$1/source"
	debug_kbuild "$1" KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	if debug_kernel_settings | grep -vxFf "$1/build/.config"; then
		echo "the kernel's configuration did not take the lines above"
		return 1
	fi
}

compile_debug_kernel() {
	debug_kbuild "$1" bzImage modules
	debug_kbuild "$1" INSTALL_MOD_PATH="$1" modules_install
	rm -f "$1"/lib/modules/*/{build,source}
	cp "$1/build/arch/x86/boot/bzImage" "$1/vmlinuz"
	echo CC=clang >"$1/build/make-variables"
}

make_debug_kernel() {
	step "configuring" configure_debug_kernel "$1"
	step "compiling (about 30 minutes on 2 cores)" compile_debug_kernel "$1"
}

# Expects E1000_RS_KERNEL to be the stock kernel, and moves it on.
provide_debug_kernel() {
	local directory
	directory=$E1000_RS_KERNEL-debug-$(debug_kernel_settings | digest)
	stage "$directory" "the debugging kernel" make_debug_kernel
	E1000_RS_KERNEL=$directory
}
