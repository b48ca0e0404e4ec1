#!/usr/bin/env bash
# Trains on the example history, then selects a tenth of the suite's time for a change to one file.
set -euo pipefail
cd "$(dirname "$0")/.."
TCST_DIR="$(mktemp -d)"
export TCST_DIR
trap 'rm -rf "$TCST_DIR"' EXIT

cargo run --release --locked --bin tcst-train -- data/example
echo toolz/dicttoolz.py | cargo run --quiet --release --locked --bin tcst-predict -- --changed - --budget 10% --explain
