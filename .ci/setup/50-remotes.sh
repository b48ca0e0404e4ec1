# shellcheck shell=bash
# An S3 server and skewed clocks for the remote's tests, and the checkers of the pipeline recipes.
remotes_home="$TCST_CI_CACHE/remotes"
export PATH="$PATH:$remotes_home/bin:$remotes_home/npm/node_modules/.bin"
[ -x "$remotes_home/bin/minio" ] || micromamba create --yes --quiet --prefix "$remotes_home" --channel conda-forge minio-server actionlint
command -v gitlab-ci-local >/dev/null || npm install --prefix "$remotes_home/npm" --silent --no-audit --no-fund gitlab-ci-local
if ! command -v faketime >/dev/null || ! command -v rsync >/dev/null; then
    apt-get update -qq && apt-get install -y -qq --no-install-recommends faketime rsync
fi
