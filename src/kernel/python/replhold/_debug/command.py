"""Reads a command line: which program it runs, and with what."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from .errors import DebugError

_QUOTED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\""""
_WORD = re.compile(rf"<|(?:{_QUOTED}|[^\s<\\])+", re.DOTALL)
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
# These give the command after `run` a project's environment.
_RUNNERS = ("uv", "poetry", "pdm", "hatch", "pipenv")
_NATIVE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_BUILDERS = {
    "cargo": "Build it with `cargo build` or `cargo test --no-run`",
    "make": "Run make first",
}


class Command(NamedTuple):
    """Words are as they were written, so that the session's shell expands them."""

    #: Such as `A=1`.
    variables: list[str]
    #: The file for `<`, unquoted.
    stdin: str | None
    #: The words that start Python, or none for a native program.
    interpreter: list[str]
    #: A native program's path, or else a script or `-m MODULE`; then the arguments.
    words: list[str]


def read(command: str | Sequence[object], cwd: str, is_native: bool) -> Command:
    """With `is_native`, Python too is just a program."""
    words = _split(command if isinstance(command, str) else shlex.join(map(str, command)))
    stdin = None
    if "<" in words[:-1]:
        at = words.index("<")
        stdin = os.path.join(cwd, _unquoted(words[at + 1]))
        del words[at : at + 2]
        if not os.path.exists(stdin):
            raise DebugError(f"There is no file {stdin} to read from.")
    variables = []
    while words and (words[0] == "env" or re.match(r"\w+=", words[0])):
        variables += [word for word in [words.pop(0)] if word != "env"]
    if not words:
        raise DebugError('Give a command, such as "./program 7", "job.py" or "pytest -k total".')
    as_python = None if is_native else _as_python(words, cwd)
    if as_python is not None:
        return Command(variables, stdin, *as_python)
    return Command(variables, stdin, [], [shlex.quote(_native(words[0], cwd)), *words[1:]])


def _split(line: str) -> list[str]:
    try:
        shlex.split(line)
    except ValueError as error:
        raise DebugError(f"The command cannot be read: {error}.") from None
    if operator := re.search(r"[|;&>\n]|<[<(]", re.sub(_QUOTED, "", line.strip())):
        raise DebugError(
            f"Give one program, without {operator[0]!r}. `< FILE` feeds it, and cwd= sets its "
            "folder."
        )
    return _WORD.findall(line)


def _unquoted(word: str) -> str:
    return os.path.expanduser(shlex.split(word)[0])


def _as_python(words: list[str], cwd: str) -> tuple[list[str], list[str]] | None:
    first = _unquoted(words[0])
    name, own = os.path.basename(first), shlex.quote(sys.executable)
    if name in _RUNNERS and words[1:2] == ["run"] and words[2:]:
        if inner := _as_python(words[2:], cwd):
            options = inner[0][1:]
            return [*words[:2], "python", *options], inner[1]
    if _PYTHON.fullmatch(name):
        return _after_interpreter(words, cwd)
    if first == "-m":
        return [own], words
    if first in ("pytest", "py.test", "unittest"):
        return [own], ["-m", first.replace(".", ""), *words[1:]]
    path = _find(first, cwd)
    if path is None:
        return None
    with open(path, "rb") as file:
        line = file.readline(300).decode(errors="replace")
    shebang = line[2:].split() if line.startswith("#!") else []
    is_named = any(_PYTHON.fullmatch(os.path.basename(word)) for word in shebang)
    if not is_named and not path.lower().endswith(".py"):
        return None
    # An installed command names its environment's Python. A script's first line is mostly habit.
    has_own = is_named and not path.lower().endswith(".py") and os.path.exists(shebang[0])
    rest = ["-m", "pytest"] if name == "pytest" else [shlex.quote(path)]
    return [shlex.quote(word) for word in shebang] if has_own else [own], [*rest, *words[1:]]


def _after_interpreter(words: list[str], cwd: str) -> tuple[list[str], list[str]]:
    at = 1
    while at < len(words) and words[at].startswith("-") and words[at][:2] not in ("-m", "-c"):
        at += 2 if words[at] in ("-X", "-W") else 1
    rest = words[at:]
    if rest and rest[0].startswith("-m") and rest[0] != "-m":
        rest[:1] = ["-m", rest[0][2:]]
    if not rest or rest[0].startswith("-c") or rest == ["-m"]:
        raise DebugError("Give Python a script or -m MODULE. Put other code in a file first.")
    if rest[0] != "-m" and not os.path.exists(os.path.join(cwd, _unquoted(rest[0]))):
        raise DebugError(f"There is no script {rest[0]} in {cwd}.")
    return words[:at], rest


def _find(name: str, cwd: str) -> str | None:
    path = os.path.normpath(os.path.join(cwd, name))
    return path if os.path.isfile(path) else shutil.which(name) if "/" not in name else None


def _native(word: str, cwd: str) -> str:
    name = _unquoted(word)
    if name in _BUILDERS:
        raise DebugError(
            f"That would debug {name} itself. {_BUILDERS[name]}, and give the program."
        )
    path = _find(name, cwd)
    if path is None:
        raise DebugError(f"There is no program {name} in {cwd} or on the PATH. Build it first.")
    with open(path, "rb") as file:
        if not file.read(4).startswith(_NATIVE_MAGIC):
            raise DebugError(
                f"{name} is neither a compiled program nor Python. Compile it with -g, or run its "
                "own debugger in a session."
            )
    return path
