"""Records the lines that are executed and the files that are read, in nested scopes such as a test or a fixture."""

from __future__ import annotations

import dis
import inspect
import json
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

DIRECTORY_VARIABLE = "TCST_TRACE_DIRECTORY"
ROOT_VARIABLE = "TCST_TRACE_ROOT"
TEST_VARIABLE = "TCST_TRACE_TEST"
# Before Python 3.12 every line event calls the tracer. After this many in one function and scope, all lines of the
# function count as executed, and it is no longer traced.
MAX_LINE_EVENTS = 5_000
# The ids that sys.monitoring reserves for no kind of tool.
UNRESERVED_TOOL_IDS = (4, 3)
RESUMABLE_FLAGS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Hits:
    def __init__(self) -> None:
        self.lines: dict[str, set[int]] = defaultdict(set)
        self.reads: set[str] = set()

    def add_hits(self, other: Hits) -> None:
        # Copies, because another thread may still be adding to `other`.
        for path, lines in list(other.lines.items()):
            self.lines[path] |= lines.copy()
        self.reads |= other.reads.copy()


def list_code_lines(code: CodeType) -> list[int]:
    return [line for _, line in dis.findlinestarts(code) if line]


def iter_nested_lines(code: CodeType, skipped_flags: int = 0) -> Iterator[int]:
    """The lines of `code`, and of the code nested in it that has none of `skipped_flags`."""
    yield from list_code_lines(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and not constant.co_flags & skipped_flags:
            yield from iter_nested_lines(constant, skipped_flags)


class Tracer:
    """Hits go to the innermost open scope. The outermost scope has those outside any test."""

    def __init__(self) -> None:
        self.root = os.path.join(os.path.realpath(os.environ[ROOT_VARIABLE]), "")
        self.output_path = os.path.join(os.environ[DIRECTORY_VARIABLE], f"{os.getpid()}-{os.urandom(4).hex()}.jsonl")
        self.import_hits = Hits()
        self.scopes = [self.import_hits]
        self.path_by_filename: dict[str, str | None] = {}
        self.module_scopes: dict[CodeType, Hits] = {}
        self.untraced_module_files: set[object] = set()
        self.line_tracers: dict[tuple[str, int, str], Any] = {}
        self.tool_id: int | None = None

    def start_tracing(self) -> None:
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.handle_audit_event)
        if sys.version_info >= (3, 12):
            monitoring = sys.monitoring
            self.tool_id = next(tool_id for tool_id in UNRESERVED_TOOL_IDS if monitoring.get_tool(tool_id) is None)
            monitoring.use_tool_id(self.tool_id, "tcst")
            monitoring.register_callback(self.tool_id, monitoring.events.PY_START, self.handle_start)
            monitoring.register_callback(self.tool_id, monitoring.events.PY_RETURN, self.handle_module_return)
            monitoring.register_callback(self.tool_id, monitoring.events.LINE, self.handle_line)
            monitoring.set_events(self.tool_id, monitoring.events.PY_START)
        self.restart_events()

    def restart_events(self) -> None:
        """Makes lines that were reported in the previous scope be reported again."""
        if sys.version_info >= (3, 12):
            sys.monitoring.restart_events()
        else:
            self.line_tracers.clear()
            # A test or a plugin may have replaced the trace function.
            sys.settrace(self.trace_call)
            threading.settrace(self.trace_call)

    def open_scope(self) -> Hits:
        self.scopes.append(Hits())
        self.restart_events()
        return self.scopes[-1]

    def close_scope(self, scope: Hits) -> None:
        """Also closes the inner scopes that an exception left open, and adds their hits to `scope`."""
        while scope in self.scopes and self.scopes[-1] is not scope:
            scope.add_hits(self.scopes.pop())
        if self.scopes[-1] is scope:
            self.scopes.pop()
        self.restart_events()

    def find_project_path(self, filename: str) -> str | None:
        """The real path of `filename`, if it is in the repository or was installed from it."""
        path = os.path.realpath(filename)
        _, separator, installed_path = path.rpartition(f"{os.sep}site-packages{os.sep}")
        if separator:
            directories = (self.root, os.path.join(self.root, "src"), os.getcwd(), os.path.abspath("src"))
            candidates = (os.path.join(directory, installed_path) for directory in directories)
            return next((candidate for candidate in candidates if os.path.isfile(candidate)), None)
        return path if path.startswith(self.root) and os.path.isfile(path) else None

    def get_source_path(self, code: CodeType) -> str | None:
        filename = code.co_filename
        if filename not in self.path_by_filename:
            # Template engines compile code under the template's name, with other line numbers.
            self.path_by_filename[filename] = self.find_project_path(filename) if filename.endswith(".py") else None
        return self.path_by_filename[filename]

    def enter_module(self, code: CodeType) -> None:
        if len(self.scopes) > 1:
            self.module_scopes[code] = self.open_scope()

    def exit_module(self, code: CodeType) -> None:
        """A module that a test imports is executed for the first such test only, so it counts as import-time code."""
        scope = self.module_scopes.pop(code, None)
        if scope is not None:
            self.close_scope(scope)
            self.import_hits.add_hits(scope)
            self.scopes[-1].add_hits(scope)

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            filename = os.fsdecode(arguments[0])
            # An exception here would replace the result of the caller's `open`.
            if "\0" not in filename and not filename.endswith((".py", ".pyc")):
                try:
                    self.scopes[-1].reads.add(os.path.abspath(filename))
                except OSError:
                    return

    if sys.version_info >= (3, 12):

        def handle_start(self, code: CodeType, _offset: int) -> object:
            events = sys.monitoring.events
            if self.tool_id is not None and self.get_source_path(code):
                is_module = code.co_name == "<module>"
                sys.monitoring.set_local_events(
                    self.tool_id, code, events.LINE | (events.PY_RETURN if is_module else 0)
                )
                if is_module:
                    self.enter_module(code)
            return sys.monitoring.DISABLE

        def handle_module_return(self, code: CodeType, _offset: int, _value: object) -> None:
            self.exit_module(code)

        def handle_line(self, code: CodeType, line: int) -> object:
            self.scopes[-1].lines[code.co_filename].add(line)
            return sys.monitoring.DISABLE

    def trace_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        # Reading `f_code` calls the audit hook, which is too slow for every call in a third-party module.
        module_file = frame.f_globals.get("__file__")
        if module_file in self.untraced_module_files:
            return None
        code = frame.f_code
        if not self.get_source_path(code):
            if code.co_filename == module_file:
                self.untraced_module_files.add(module_file)
            return None
        if code.co_name == "<module>":
            self.enter_module(code)
        key = code.co_filename, code.co_firstlineno, code.co_name
        if key not in self.line_tracers:
            self.line_tracers[key] = self.create_line_tracer(code, key)
        return self.line_tracers[key]

    def create_line_tracer(self, code: CodeType, key: tuple[str, int, str]) -> Any:
        scopes, filename, event_count = self.scopes, code.co_filename, 0

        def trace_line(frame: FrameType, event: str, _argument: object) -> Any:
            nonlocal event_count
            if event == "line":
                scopes[-1].lines[filename].add(frame.f_lineno)
                event_count += 1
                # A generator may be resumed in another scope, which must see its lines.
                if event_count > MAX_LINE_EVENTS and not code.co_flags & RESUMABLE_FLAGS:
                    scopes[-1].lines[filename].update(list_code_lines(code))
                    frame.f_trace_lines = False
                    self.line_tracers[key] = None
            elif event == "return" and code.co_name == "<module>":
                self.exit_module(code)
            return trace_line

        return trace_line

    def write_record(self, record: dict[str, object]) -> None:
        with open(self.output_path, "a", encoding="utf-8") as output:
            output.write(json.dumps(record) + "\n")

    def write_hits(self, node_id: str | None, hits: Hits) -> None:
        """Appends the hits of the test `node_id`, or of no test."""
        executed = [(self.path_by_filename[filename], sorted(lines)) for filename, lines in list(hits.lines.items())]
        reads = [path for path in map(self.find_project_path, hits.reads.copy()) if path]
        self.write_record({"test": node_id, "executed": executed, "reads": reads})

    def write_executable_lines(self) -> None:
        executable, top_level = [], []
        for path in filter(None, set(self.path_by_filename.values())):
            try:
                with open(path, "rb") as source:
                    code = compile(source.read(), path, "exec", dont_inherit=True)
            except (OSError, SyntaxError, ValueError):
                continue  # A test has deleted or rewritten the file.
            executable.append((path, sorted(set(iter_nested_lines(code)))))
            # Lines outside functions are import-time code, even if the module was imported before tracing started.
            top_level.append((path, sorted(set(iter_nested_lines(code, inspect.CO_OPTIMIZED)))))
        self.write_record({"test": None, "executable": executable, "executed": top_level})
