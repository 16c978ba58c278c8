# shellcheck shell=bash
# What the host itself must provide: a few packages, and a way to make a mount namespace.

missing_host_packages() {
	command -v bwrap >/dev/null || echo bubblewrap
	[[ -e $ROOT/.complete ]] && return
	command -v mmdebstrap >/dev/null || echo mmdebstrap
	((EUID == 0)) || command -v newuidmap >/dev/null || echo uidmap
	[[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || echo debian-archive-keyring
}

install_host_packages() {
	local as_root=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	command -v apt-get >/dev/null || die "this is not a Debian or Ubuntu machine; install: $*"
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "sudo is missing; as root, run: apt-get install $*"
		as_root=(sudo)
	fi
	say "Installing on this host: $*"
	# One unreachable third-party source fails the update, yet may leave all that we need.
	"${as_root[@]}" "${apt[@]}" update >&2 || true
	"${as_root[@]}" "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null ||
		die "could not install them; as root, run: apt-get install $*"
}

# Sets PRIVILEGE to root, userns or sudo.
prepare_host() {
	local missing
	[[ $(uname -m) == x86_64 ]] || die "the private root needs an x86-64 host; use 'make KDIR=...'"
	mapfile -t missing < <(missing_host_packages)
	((${#missing[@]} == 0)) || install_host_packages "${missing[@]}"

	if ((EUID == 0)); then
		PRIVILEGE=root
	elif bwrap --unshare-user --dev-bind / / true 2>/dev/null; then
		PRIVILEGE=userns
	elif command -v sudo >/dev/null; then
		say "This host forbids user namespaces, so sudo mounts the private root."
		sudo true
		PRIVILEGE=sudo
	else
		die "this host forbids user namespaces and has no sudo; run this as root"
	fi
	export PRIVILEGE
}

# Prints nothing on a host without a Debian source, which leaves the choice to mmdebstrap.
debian_mirror() {
	if [[ ${E1000_RS_MIRROR-} ]]; then
		echo "$E1000_RS_MIRROR"
		return
	fi
	# shellcheck disable=SC2016 # apt expands this
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -m 1 -E '^https?:' || true
}
