# What .ci/run and .ci/full share: a scratch home folder, Python's tools, and the floors of quality.
# shellcheck shell=bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

step tools
python3 -m venv "$scratch/python"
"$scratch/python/bin/pip" install --quiet mcp==2.4.1 mypy numpy pytest

# After this, nothing can reach the real notes or the real index.
leave_home() {
  export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
  export HOME=$scratch/home CLAUDE_CONFIG_DIR=$scratch/home/.claude CODEX_HOME=$scratch/home/.codex
  unset "${!XDG_@}"
  mkdir "$HOME"
}

floors_with() {
  "$scratch/python/bin/python" -B eval/measure.py eval/data/notes eval/data/labels --folds 1 \
    --floors eval/data/floors.json --model "$1" --home "$scratch/eval" --binaries "$CARGO_TARGET_DIR/debug"
}
