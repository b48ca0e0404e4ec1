#!/usr/bin/env bash
# Rebuilds models/prior.safetensors from a directory of histories, with the tcst on PATH.
# Only the first 60% of each history is used, so that the rest can be scored.
set -euo pipefail
[ $# -eq 1 ] || { echo "usage: $0 HISTORIES" >&2; exit 2; }
prior="$(dirname "$0")/../models/prior.safetensors"
new="$(mktemp -d)/prior.safetensors"
tcst pretrain "$1"/*/ --first 60% --out "$new"
mv "$new" "$prior"
