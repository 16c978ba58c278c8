# shellcheck shell=bash
# The one tool that Debian lacks. Runs inside the root.

RUFF_VERSION=0.12.12

make_ruff() {
	step "installing it from PyPI" python3 -m pip install --no-cache-dir --only-binary :all: \
		--target "$1" "ruff==$RUFF_VERSION"
}

provide_ruff() {
	stage "$CACHE/ruff-$RUFF_VERSION" "ruff $RUFF_VERSION" make_ruff
	PATH=$PATH:$CACHE/ruff-$RUFF_VERSION/bin
}
