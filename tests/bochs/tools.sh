# shellcheck shell=bash
# Bochs and what makes a CD for it, unpacked beside the private root. Runs inside the root.

BOCHS_PACKAGES=(bochs bochs-term bochsbios vgabios isolinux syslinux-common xorriso)

# Downloads only what the root lacks.
unpack_bochs() {
	local state=$1/apt package
	mkdir -p "$state"/{lists,archives}/partial
	local apt=(apt-get -o Dir::State="$state" -o Dir::Cache="$state"
		-o Dir::State::status="${E1000_RS_ROOT:?}/var/lib/dpkg/status"
		-o Debug::NoLocking=true -o APT::Sandbox::User=root -o Acquire::Retries=3)
	"${apt[@]}" update --error-on=any
	"${apt[@]}" install --yes --download-only --no-install-recommends "${BOCHS_PACKAGES[@]}"
	for package in "$state"/archives/*.deb; do dpkg-deb -x "$package" "$1"; done
	rm -r "$state"
}

make_bochs() { step "downloading and unpacking" unpack_bochs "$1"; }

# Sets BOCHS to the directory that they are in.
provide_bochs() {
	BOCHS=$CACHE/bochs-$(digest <<<"$E1000_RS_ROOT ${BOCHS_PACKAGES[*]} $(declare -f unpack_bochs)")
	stage "$BOCHS" Bochs make_bochs
}

with_bochs() {
	local libraries=$BOCHS/usr/lib/x86_64-linux-gnu
	PATH=$BOCHS/usr/bin:$PATH LD_LIBRARY_PATH=$libraries LTDL_LIBRARY_PATH=$libraries/bochs/plugins \
		BXSHARE=$BOCHS/usr/share/bochs "$@"
}
