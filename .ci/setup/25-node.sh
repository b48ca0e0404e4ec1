# shellcheck shell=bash
# Node's runners and coverage tools for the tests, and the linter and type checker of their plugins.
# The packages are installed together, because a coverage provider's version must be Vitest's own.
node_packages=(jest@30 jest-junit@17 mocha@12 vitest@5 @vitest/coverage-v8@5 c8@latest tsx@4
    oxlint@1 prettier@3 typescript@7 @types/node@26)
export TCST_NODE_HOME="$TCST_CI_CACHE/node"

# install_node_packages DIRECTORY PACKAGE...
install_node_packages() {
    [ "$(cat "$1/installed" 2>/dev/null)" != "${*:2}" ] || return 0
    rm -rf "$1"
    npm install --prefix "$1" --silent --no-audit --no-fund "${@:2}"
    echo "${*:2}" >"$1/installed"
}
install_node_packages "$TCST_NODE_HOME" "${node_packages[@]}"
export PATH="$TCST_NODE_HOME/node_modules/.bin:$PATH"

# The oldest supported Vitest differs most from the latest.
install_node_packages "$TCST_NODE_HOME-oldest" vitest@3
ln -sf "$TCST_NODE_HOME-oldest/node_modules/vitest/vitest.mjs" "$TCST_NODE_HOME/node_modules/.bin/vitest3"
