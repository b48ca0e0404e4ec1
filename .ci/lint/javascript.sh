# shellcheck shell=bash
# Checks the format, style and types of the plugins of Node's runners.
plugin_directory=crates/tcst-runners/src/node
prettier --print-width 100 --check "$plugin_directory/**/*.{cjs,ts}"
oxlint --deny-warnings --config "$plugin_directory/oxlint.json" "$plugin_directory"
tsc --project "$plugin_directory" --typeRoots "$TCST_NODE_HOME/node_modules/@types"
