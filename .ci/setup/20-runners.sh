# shellcheck shell=bash
# The real runners that tests/runners drives. CMake's wheel is from its makers, and has CTest.
pip install --quiet --upgrade 'pytest==9.*' pytest-xdist pytest-cov pytest-dependency 'cmake==4.*'

export PATH="$PATH:$TCST_CI_CACHE/go/bin:$TCST_CI_CACHE/nextest/bin"
command -v go >/dev/null || micromamba create --yes --quiet --prefix "$TCST_CI_CACHE/go" --channel conda-forge go-nocgo
command -v cargo-nextest >/dev/null || cargo install --locked --root "$TCST_CI_CACHE/nextest" cargo-nextest
# The memory checker of `ctest -T memcheck`.
command -v valgrind >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends valgrind; }
