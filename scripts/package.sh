#!/usr/bin/env bash
# Builds the release archive for this machine, and its checksum, in the given folder (default: dist).
set -euo pipefail
out="$(mkdir -p "${1:-dist}" && cd "${1:-dist}" && pwd)"
cd "$(dirname "$0")/.."
name="tcst-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/arm64/aarch64/')"
stage="$(mktemp -d)"
trap 'rm -rf "$stage"' EXIT

cargo build --release --locked
mkdir "$stage/$name"
cp "${CARGO_TARGET_DIR:-target}"/release/{tcst,tcst-train,tcst-predict} README.md LICENSE CHANGELOG.md "$stage/$name"
strip "$stage/$name"/tcst*
tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
cd "$out"
shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
