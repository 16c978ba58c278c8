# shellcheck shell=bash
# Cached set-up stages that are either complete or made again.

# shellcheck disable=SC2034 # for the files that source this one
CACHE=$(realpath -m "${E1000_RS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/e1000-rs}")

say() { printf '%s\n' "$*" >&2; }

die() {
	say "error: $*"
	exit 1
}

# Names a stage after its inputs, so that a changed recipe never meets an old result.
digest() { sha256sum | cut -c1-12; }

# Prints dots for as long as that process lives.
show_progress() {
	while sleep 5 >&- 2>&- && kill -0 "$1" 2>/dev/null; do printf . >&2; done
}

# step TITLE COMMAND...: runs one part of a stage, with its output in the stage's log.
step() {
	local title=$1 started=$SECONDS owner=$BASHPID dots status
	shift
	printf '    %s ' "$title" >&2
	show_progress "$owner" 9>&- &
	dots=$!
	# In the foreground, so that Ctrl-C reaches it, and not as a condition, so that -e holds in it.
	set +e
	(set -e && "$@") >>"$STAGE_LOG" 2>&1 </dev/null
	status=$?
	set -e
	kill "$dots"
	if ((status)); then
		say " failed"
		tail -n 20 "$STAGE_LOG" >&2
		die "$title failed; the whole log is $STAGE_LOG"
	fi
	say " $((SECONDS - started)) s"
}

# stage DIRECTORY TITLE FUNCTION: has FUNCTION fill DIRECTORY, unless it once ran to its end.
stage() {
	local directory=$1 title=$2 recipe=$3
	[[ -e $directory/.complete ]] && return
	mkdir -p "$(dirname "$directory")"
	(
		if ! flock --nonblock 9; then
			say "Waiting for another process to set up $title"
			flock 9
		fi
		[[ -e $directory/.complete ]] && exit
		say "Setting up $title in $directory"
		rm -rf "$directory"
		mkdir "$directory"
		STAGE_LOG=$directory.log
		: >"$STAGE_LOG"
		"$recipe" "$directory"
		sync -f "$directory"
		touch "$directory/.complete"
	) 9>"$directory.lock"
}
