"""One-token edits to source files, in any language that Pygments can read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Number, String

PAIRS = [
    ("==", "!="),
    ("===", "!=="),
    ("<", ">="),
    (">", "<="),
    ("+", "-"),
    ("+=", "-="),
    ("*", "/"),
    ("and", "or"),
    ("&&", "||"),
    ("True", "False"),
    ("true", "false"),
    ("break", "continue"),
]
SWAPS = dict(PAIRS) | {new: old for old, new in PAIRS} | {"not": "", "!": ""}
# Lexers split some operators, so tokens are found here and only their kind is asked of the lexer.
TOKEN = re.compile(r"""\w+(?:\.\d+)?|[-+*/<>=!&|]+|'[\w ./:-]+'|"[\w ./:-]+\"""")


@dataclass(frozen=True)
class Edit:
    """Puts `new` in place of `old`, which starts `offset` characters into the file."""

    path: str
    offset: int
    old: str
    new: str


def read_source(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


def apply_edits(text: str, edits: list[Edit]) -> str:
    for edit in sorted(edits, key=lambda edit: -edit.offset):
        text = text[: edit.offset] + edit.new + text[edit.offset + len(edit.old) :]
    return text


def generate_mutations(root: Path, path: str) -> Iterator[Edit]:
    """Swapped operators and constants, dropped negations, numbers off by one and altered strings."""
    text = read_source(root / path)
    kinds = [
        kind for _, kind, token in get_lexer_for_filename(path).get_tokens_unprocessed(text) for _ in range(len(token))
    ]
    for match in TOKEN.finditer(text):
        old, start = match.group(), match.start()
        kind = kinds[start]
        if kind in Comment or kind in String.Doc:
            continue
        if kind in String:
            if old[0] in "'\"" and kinds[start - 1] not in String and kinds[start + 1] in String:
                yield Edit(path, start, old, f"{old[:-1]}x{old[-1]}")
        elif kind in Number and old.isdecimal():
            yield Edit(path, start, old, str(int(old) + 1))
        elif old in SWAPS:
            yield Edit(path, start, old, SWAPS[old])
