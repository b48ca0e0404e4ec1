#!/usr/bin/env bash
# Fetches public suites of docs/coverage-experiment.md into DIR, and measures their faults. It resumes.
# Needs pip and npm. Afterwards, source DIR/env before the other steps of coverage_experiment.py.
set -euo pipefail
scripts="$(cd "$(dirname "$0")" && pwd)"
support="$scripts/seeding/support"
mkdir -p "${1:?usage: $0 DIR [SUITE...]}/sources"
cd "$1"
shift
[ $# -gt 0 ] || set -- mako mongo-sql sqlparse markdown-it-py python-docx sql mathjs oauthlib pyasn1

if [ ! -e env ]; then
    python3 -m venv venv
    venv/bin/pip install --quiet pandas pygments pytest==9.2.0 pytest-testmon==2.4.2 \
        blinker cryptography pyjwt markupsafe mdurl 'linkify-it-py<2.1' pytest-regressions lxml pyparsing typing_extensions
    npm install --silent --prefix . mocha@12.0.3 decimal.js@4.0 seed-random underscore sliced@0.0 lodash@4.1
    # shellcheck disable=SC2016 # PATH is expanded when the file is sourced.
    printf 'export PATH=%q:%q:"$PATH" PYTHONPATH=%q\n' "$PWD/venv/bin" "$PWD/node_modules/.bin" "$support" > ./env
fi
# shellcheck source=/dev/null
source ./env

# Unpacks the one archive in sources/$suite.
unpack_archive() {
    mkdir -p "sources/$suite/project"
    tar xzf "sources/$suite/"*gz -C "sources/$suite/project" --strip-components 1
}

download_from_pypi() {
    pip download --quiet --dest "sources/$suite" --no-deps --no-binary "$suite" "$suite==$1"
    unpack_archive
}

download_from_npm() {
    mkdir -p "sources/$suite"
    npm pack --silent --pack-destination "sources/$suite" "$suite@$1" > /dev/null
    unpack_archive
}

# The three suites that served development get a second sample, which is the one that is scored.
measure_suite() {
    for faults in "${fault_counts[@]}"; do
        "$scripts/coverage_experiment.py" measure "$suite" --project "sources/$suite/project" --faults "$faults" "$@"
    done
}

measure_with_pytest() {
    measure_suite --sources "$1/**/*.py" --report-options='--tb=no -p no:cov -p no:pytest-testmon --junitxml={report}' \
        -- python -m pytest -p fine_times "${@:2}"
}

measure_with_mocha() {
    measure_suite --sources "${sources[@]}" --report-options='-R xunit -O output={report}' \
        -- mocha --require "$support/fine-times.cjs" "$@"
}

for suite; do
    fault_counts=(125)
    case "$suite" in
        mako) download_from_pypi 1.4.3; measure_with_pytest mako test ;;
        markdown-it-py) download_from_pypi 4.4.0; measure_with_pytest markdown_it tests ;;
        oauthlib) download_from_pypi 4.0.1; fault_counts+=(315); measure_with_pytest oauthlib tests ;;
        pyasn1) download_from_pypi 0.6.5; fault_counts+=(256); measure_with_pytest pyasn1 tests ;;
        python-docx) download_from_pypi 1.2.0; measure_with_pytest src/docx -o pythonpath=src -W ignore tests ;;
        sqlparse) download_from_pypi 0.6.1; measure_with_pytest sqlparse tests ;;
        mongo-sql) download_from_npm 6.2.0; sources=(index.js {helpers,lib}/'**/*.js'); measure_with_mocha test ;;
        sql) download_from_npm 0.78.0; sources=('lib/**/*.js'); measure_with_mocha -r "$support/bdd-names.cjs" -u tdd --ignore test/index.js test --recursive ;;
        mathjs)
            download_from_npm 1.7.0
            fault_counts+=(300)
            install -D "$support/approx.js" sources/mathjs/project/tools/approx.js
            # The other files of lib/ hold the text of the help pages.
            sources=('lib/*.js' lib/{function,type,util,error}/'**/*.js' lib/expression/{,node/,transform/}'*.js')
            measure_with_mocha test --recursive
            ;;
        *) echo "$suite is not one of the suites" >&2; exit 2 ;;
    esac
done
