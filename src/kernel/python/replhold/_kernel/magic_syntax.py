"""Rewrites `!command` and `%magic` as calls, for a Python without IPython. No I/O."""

from __future__ import annotations

import re
import textwrap

# A builtin, so that a function with a magic in it still works after a restore.
ENTRY = "__replhold_magic__"

_CELL_MAGIC = re.compile(r"\s*%%(\S+)[ \t]*([^\n]*)\n?(.*)", re.DOTALL)
_LINE_MAGIC = re.compile(
    r"""(?P<indent>[ \t]*)
        (?P<target>[\w.,\[\]'" \t]+=[ \t]*)?
        (?P<name>!!?|%[A-Za-z_]\w*)[ \t]*
        (?P<rest>(?:\\\n|[^\n])*)""",
    re.VERBOSE,
)
_HELP = re.compile(r"(?P<indent>[ \t]*)(?P<asked>\?\??[\w.]+|[\w.]+\?\??)[ \t]*$", re.MULTILINE)
_TOKEN = re.compile(
    r"""\#[^\n]*
      | \"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z) | '''(?:\\.|[^\\])*?(?:'''|\Z)
      | "(?:\\.|[^\\"\n])*" | '(?:\\.|[^\\'\n])*'
      | \\\n | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)


def translate(text: str) -> str:
    """Python for `text`, line for line, so that tracebacks point at the right place."""
    text = text.replace("\r\n", "\n")
    if text.lstrip("\n")[:1].isspace():
        text = textwrap.dedent(text)
    if cell := _CELL_MAGIC.fullmatch(text):
        above = "\n" * text.count("\n", 0, cell.start(1))
        return f"{above}{ENTRY}({'%%' + cell[1]!r}, {cell[2]!r}, {cell[3]!r})"
    parts = []
    start = 0
    while start < len(text):
        if magic := _LINE_MAGIC.match(text, start):
            end = magic.end()
            parts.append(_call(magic))
        elif question := _HELP.match(text, start):
            end = question.end()
            marks, name = "?" * question["asked"].count("?"), question["asked"].strip("?")
            parts.append(f"{question['indent']}{ENTRY}({marks!r}, {name!r})")
        else:
            end = _statement_end(text, start)
            parts.append(text[start:end])
        start = end
    return "".join(parts)


def _call(magic: re.Match[str]) -> str:
    target = magic["target"] or ""
    name = "!!" if target and magic["name"] == "!" else magic["name"]
    rest = magic["rest"].replace("\\\n", " ").strip()
    return f"{magic['indent']}{target}{ENTRY}({name!r}, {rest!r})" + "\n" * magic[0].count("\n")


def _statement_end(text: str, start: int) -> int:
    """The end of a logical line: past strings and brackets, where `%` and `!` are not magic."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
        elif token[0] == "\n" and depth <= 0:
            return token.end()
    return len(text)
