# shellcheck shell=bash
# A cached stand-in, with Rust metadata, for the Debian headers in $kdir. Uses the host's apt.

# Prints nothing unless the headers are Debian's.
debian_version() {
	sed -n 's/.*LINUX_PACKAGE_ID " Debian \(.*\)"/\1/p' "${kdir:?}/include/generated/package.h" \
		2>/dev/null || true
}

needs_stand_in() { [[ ! -e $kdir/rust/libkernel.rmeta && $(debian_version) ]]; }

source_package() { echo "linux-source-$(series_of "$(kernel_release)")"; }

source_is_installed() {
	[[ $(dpkg-query -Wf '${db:Status-Status} ${Version}' "$(source_package)" 2>/dev/null) == \
		"installed $(debian_version)" ]]
}

check_source_is_offered() {
	local wanted
	wanted=$(source_package)=$(debian_version)
	source_is_installed || [[ $(apt-cache show "$wanted" 2>/dev/null) ]] ||
		refuse "Debian's headers have no Rust metadata, and apt does not offer $wanted to make it from." \
			"Run apt update. If that version has left the archive, upgrade the kernel."
}

fetch_source() {
	local archive
	archive=usr/src/$(source_package).tar.xz
	if source_is_installed; then
		unpack_source "$SYSROOT/$archive" "$1/source"
		return
	fi
	cd "$1" || return
	apt-get -o APT::Sandbox::User=root -o Acquire::Retries=3 download "$(source_package)=$(debian_version)"
	unpack_source <(dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./$archive") "$1/source"
	rm ./*.deb
}

make_stand_in() {
	ln -s "$kdir" "$1/headers"
	mkdir "$1/build"
	cp "$kdir"/{.config,Module.symvers} "$1/build"
	step "fetching $(source_package) $(debian_version)" fetch_source "$1"
	step "compiling the kernel crate (about 2 minutes)" \
		make_rust_metadata "$1/source" "$1/build" "$(kernel_release)" "${TOOLS[@]}"
	# A module's build reads only these, which are a seventh of the source.
	find "$1/source" -mindepth 1 -maxdepth 1 -type d \
		! -name arch ! -name include ! -name rust ! -name scripts -exec rm -r {} +
}

# Drops those whose headers have been removed, or replaced by the ones that $1 stands in for.
drop_old_stand_ins() {
	local link directory
	for link in "$CACHE"/metadata-*/headers; do
		directory=${link%/*}
		if [[ -L $link && $directory != "$1" && (! -e $link || $link -ef $kdir) ]]; then
			rm -rf "$directory"{,.lock,.log}
		fi
	done
}

# Points kdir at the stand-in.
provide_stand_in() {
	local directory
	directory=$CACHE/metadata-$(cat "$kdir"/{.config,Module.symvers,include/generated/package.h} | digest)
	drop_old_stand_ins "$directory"
	if [[ ! -e $directory/.complete ]]; then check_source_is_offered; fi
	stage "$directory" "the Rust metadata that Debian's headers lack" make_stand_in
	kdir=$directory/build
}
