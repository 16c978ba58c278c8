# shellcheck shell=bash
# Two more Debian roots: one builds the package, and one stands for the machine that gets it.

PACKAGING_TOOLS='build-essential debhelper dh-dkms lintian'
# Nothing that the package needs, so that a dependency which it forgets shows.
MACHINE_PACKAGES='e2fsprogs ifupdown initramfs-tools iputils-ping nuttcp systemd-sysv udev zstd'
MACHINE=$CACHE/machine-$(digest <<<"$SUITE $MACHINE_PACKAGES")

# From here on, root_command leads into the root with the packaging tools.
provide_packaging_root() {
	# shellcheck disable=SC2034 # for make_root
	ROOT_PACKAGES=$PACKAGING_TOOLS
	ROOT=$CACHE/packaging-$(digest <<<"$SUITE $PACKAGING_TOOLS")
	prepare_host
	stage "$ROOT" "the Debian $SUITE root with debhelper and lintian" make_root
}

# It stays an archive, which keeps the owners of its files.
archive_machine() { root_archive "$MACHINE_PACKAGES" >"$1/root.tar"; }

make_machine() { step "installing Debian's packages (about a minute)" archive_machine "$1"; }

provide_machine() {
	ROOT=$MACHINE prepare_host
	stage "$MACHINE" "a clean Debian $SUITE machine" make_machine
}
