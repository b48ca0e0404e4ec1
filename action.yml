name: tcst
description: Installs tcst and, with `run`, runs the tests that a pull request is likely to break
inputs:
  run:
    description: The usual test command, or `true` for the suites of tcst.toml. If empty, tcst is only installed
    default: ""
  confidence:
    description: On a pull request, the share of breaking changes to catch [default without `budget` is 99%]
    default: ""
  budget:
    description: On a pull request, the time limit of each job, such as 5m or 20%
    default: ""
  shard:
    description: This job's shard, such as 3/8
    default: ""
  remaining:
    description: Whether to run the tests that this build's selection omitted
    default: "false"
  working-directory:
    description: The directory in which tcst runs
    default: .
  version:
    description: The release's tag, or latest
    default: latest
  url:
    description: The directory that holds the archives, if not this repository's releases
    default: ""
runs:
  using: composite
  steps:
    - name: Install tcst
      shell: bash
      env:
        RELEASES: https://github.com/${{ github.action_repository || github.repository }}/releases
        VERSION: ${{ inputs.version }}
        URL: ${{ inputs.url }}
      run: |
        if [ "$VERSION" = latest ]; then release="$RELEASES/latest/download"; else release="$RELEASES/download/$VERSION"; fi
        "$GITHUB_ACTION_PATH/scripts/install.sh" "${URL:-$release}" "$RUNNER_TEMP/tcst"
        echo "$RUNNER_TEMP/tcst" >>"$GITHUB_PATH"
    - name: Run the tests
      if: inputs.run != '' && inputs.run != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_CONFIDENCE: ${{ inputs.confidence }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_REMAINING: ${{ inputs.remaining }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-run.sh"'
