# shellcheck shell=bash
# ShellCheck, a real browser for the report, and Google's repo tool to check the manifest reader against.
command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; }
command -v shellcheck >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends shellcheck; }

# Debian's binary package is only a launcher that downloads the tool, so the tool comes from the
# source package. That is in contrib, which gets lists of its own so that the system's stay as they are.
repo_home="$TCST_CI_CACHE/repo"
if [ ! -x "$repo_home/bin/repo-offline" ]; then
    rm -rf "$repo_home"
    mkdir -p "$repo_home"/{bin,lists/partial,sources,tool}
    sed 's/^Types:.*/Types: deb-src/; s/^Components:.*/Components: contrib/' /etc/apt/sources.list.d/debian.sources \
        >"$repo_home/sources/contrib.sources"
    apt_options=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$repo_home/sources"
        -o "Dir::State::Lists=$repo_home/lists" -o "Dir::Cache=$repo_home" -o APT::Sandbox::User=root)
    apt-get "${apt_options[@]}" update
    (
        cd "$repo_home" || exit
        apt-get "${apt_options[@]}" source --download-only repo
        tar -xf repo_*.orig.tar.* -C tool --strip-components=1
        git -C tool init -q -b stable
        git -C tool add -A
        git -C tool -c user.name=ci -c user.email=ci@example.invalid commit -q -m "repo, from Debian"
    )
    printf '#!/bin/sh\nREPO_URL="file://%s/tool" exec python3 "%s/tool/repo" "$@"\n' "$repo_home" "$repo_home" >"$repo_home/bin/repo-offline"
    chmod +x "$repo_home/bin/repo-offline"
fi
export PATH="$repo_home/bin:$PATH"
