# shellcheck shell=bash
# A Python environment for the linters, the notebook and the later steps.
[ -x "$TCST_CI_CACHE/python/bin/pip" ] || python3 -m venv "$TCST_CI_CACHE/python"
export PATH="$TCST_CI_CACHE/python/bin:$PATH"
pip install --quiet ruff mypy pandas pandas-stubs pyarrow matplotlib nbclient ipykernel
