#!/usr/bin/env bash
# Downloads this machine's release archive from URL (the folder that holds it), checks it, and puts
# the three binaries in DIR.
set -euo pipefail
[ $# -eq 2 ] || { echo "usage: $0 URL DIR" >&2; exit 2; }
name="tcst-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/arm64/aarch64/')"
download="$(mktemp -d)"
trap 'rm -rf "$download"' EXIT

for file in "$name.tar.gz" "$name.tar.gz.sha256"; do
    curl --fail --silent --show-error --location --retry 3 --output "$download/$file" "$1/$file"
done
(cd "$download" && shasum -a 256 --check "$name.tar.gz.sha256" && tar -xzf "$name.tar.gz")
mkdir -p "$2"
mv "$download/$name"/tcst* "$2"
