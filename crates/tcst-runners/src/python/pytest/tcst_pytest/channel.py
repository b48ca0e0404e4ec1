"""The two files through which a plugin talks to tcst; executor/wire.rs specifies their lines."""

from __future__ import annotations

import json
import os
import time
from typing import Any

# Bound now, because tests may patch json, os and time.
encode_json = json.JSONEncoder(ensure_ascii=False).encode
decode_json = json.JSONDecoder().decode
read_bytes, write_bytes, sleep = os.read, os.write, time.sleep
POLL_SECONDS = 0.002


def read_config(directory: str) -> dict[str, Any]:
    with open(os.path.join(directory, "config.json"), encoding="utf-8") as file:
        config: dict[str, Any] = json.load(file)
    return config


class Channel:
    """One session. Each of xdist's processes opens it, and reads the same requests."""

    def __init__(self, directory: str, name: str) -> None:
        self.directory, self.name = directory, name
        self.config = read_config(directory)
        self.path = os.path.join(directory, "sessions", name)
        flags = os.O_CREAT | getattr(os, "O_BINARY", 0)
        self.requests = os.open(self.path + ".requests", flags | os.O_RDONLY, 0o600)
        self.events = os.open(self.path + ".events", flags | os.O_WRONLY | os.O_APPEND, 0o600)
        self.buffer = b""
        self.answers: list[dict[str, Any]] = []
        self.is_cancelled = False

    def send(self, *messages: object) -> None:
        lines = "".join(encode_json(message) + "\n" for message in messages)
        write_bytes(self.events, lines.encode("utf-8", "replace"))

    def send_error(self, kind: str, message: str) -> None:
        self.send({"run_error": {"kind": kind, "message": message}})

    def claim_listing(self) -> bool:
        """Whether this process is the first to ask, and so is the one that lists."""
        try:
            os.mkdir(self.path + ".lister")
        except FileExistsError:
            return False
        return True

    def read_listed_selectors(self) -> list[str]:
        with open(self.path + ".events", encoding="utf-8") as file:
            line = next(line for line in file if line.startswith('{"listing_completed"'))
        return [unit["selector"] for unit in decode_json(line)["listing_completed"]["units"]]

    def poll(self) -> None:
        while chunk := read_bytes(self.requests, 1 << 20):
            *lines, self.buffer = (self.buffer + chunk).split(b"\n")
            for request in (decode_json(line.decode()) for line in lines):
                if request == "cancel":
                    self.is_cancelled = True
                else:
                    self.answers.append(request)

    def wait_for_answer(self) -> dict[str, Any]:
        self.poll()
        while not self.answers:
            if os.name == "posix":
                # Raises if tcst is gone.
                os.kill(self.config["pid"], 0)
            sleep(POLL_SECONDS)
            self.poll()
        return self.answers.pop(0)
