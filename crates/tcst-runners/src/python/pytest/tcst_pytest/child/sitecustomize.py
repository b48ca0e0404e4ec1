"""Traces a Python process that a test starts, and then loads the `sitecustomize` that this one hides."""

import atexit
import contextlib
import importlib.util
import os
import sys


def trace_process(node_id: str) -> None:
    # Importing the package would import pytest.
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "tracer.py")
    specification = importlib.util.spec_from_file_location("tcst_tracer", path)
    assert specification and specification.loader
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    tracer = module.Tracer()
    tracer.start_tracing()
    atexit.register(tracer.write_executable_lines)
    atexit.register(tracer.write_hits, node_id, tracer.import_hits)


def load_hidden_module() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this_module = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this_module)


if {"TCST_TRACE_TEST", "TCST_TRACE_ROOT", "TCST_TRACE_DIRECTORY"} <= os.environ.keys():
    trace_process(os.environ["TCST_TRACE_TEST"])
load_hidden_module()
