#!/bin/sh
# Precedes `node` on PATH, because a script such as `NODE_OPTIONS=--experimental-vm-modules jest`
# replaces the NODE_OPTIONS that load tcst's plugins.
shim_directory=${0%/*}
preload_path=${shim_directory%/*}/preload.cjs

# A version manager's `node` searches PATH again, and must not find this file.
search_path=:$PATH:
while [ "$search_path" != "${search_path#*":$shim_directory:"}" ]; do
    search_path=${search_path%%":$shim_directory:"*}:${search_path#*":$shim_directory:"}
done
search_path=${search_path#:}
PATH=${search_path%:}

case ${NODE_OPTIONS-} in
*"$preload_path"*) ;;
*) [ -z "${TCST_CHANNEL-}" ] || export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$preload_path\"" ;;
esac
exec node "$@"
