#!/usr/bin/env bash
# The run step of action.yml: a selection on a pull request, and every test on any other event.
set -euo pipefail
arguments=()
if [ "${INPUT_REMAINING:-}" = true ]; then
    arguments+=(--remaining)
elif [[ $GITHUB_EVENT_NAME != pull_request* ]]; then
    arguments+=(--budget 100%)
else
    [ -z "${INPUT_BUDGET:-}" ] || arguments+=(--budget "$INPUT_BUDGET")
    if [ -n "${INPUT_CONFIDENCE:-}" ] || [ -z "${INPUT_BUDGET:-}" ]; then
        arguments+=(--confidence "${INPUT_CONFIDENCE:-99%}")
    fi
fi
[ -z "${INPUT_SHARD:-}" ] || arguments+=(--shard "$INPUT_SHARD")

if [ "$INPUT_RUN" = true ]; then
    exec tcst run "${arguments[@]}"
fi
# The input is a line of shell, as in a workflow's `run` step.
exec bash -eo pipefail -c "tcst run \"\$@\" -- $INPUT_RUN" tcst "${arguments[@]}"
