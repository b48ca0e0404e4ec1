# shellcheck shell=bash
# The coverage tools that tests/coverage needs, beside the runners of the step before, and the experiment's lexer.
pip install --quiet pygments
