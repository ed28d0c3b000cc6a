"""`%%writefile` and `%run`."""

from __future__ import annotations

import codecs
import os
import runpy
import shlex
import sys
from typing import Any

from .. import namespace, terminal
from ..errors import UsageError
from .shell import Scope, expand


def write_file(line: str, body: str, scope: Scope) -> None:
    words = shlex.split(expand(line, scope))
    names = [word for word in words if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("%%writefile takes one file's name, after -a to append.")
    path, appends = os.path.expanduser(names[0]), len(words) > 1
    doing = "Writing" if not os.path.exists(path) else "Appending to" if appends else "Overwriting"
    with open(path, "a" if appends else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
    terminal.write(f"{doing} {path}\n")


def run(line: str, _body: str, scope: Scope) -> None:
    """Runs a script as `__main__`, and takes its variables. With -i it starts with the cells'."""
    words = shlex.split(expand(line, scope))
    option = words.pop(0) if words[:1] in (["-i"], ["-m"]) else ""
    if not words or words[0].startswith("-") or words[0].endswith((".ipynb", ".ipy")):
        raise UsageError(
            "Without IPython, %run takes a .py file, -i and a file, or -m and a module, "
            "and then their arguments. kernel_state import runs a notebook."
        )
    variables: dict[str, Any] = namespace.values if option == "-i" else {"__name__": "__main__"}
    arguments, sys.argv = sys.argv, words
    try:
        if option == "-m":
            variables = runpy.run_module(words[0], run_name="__main__")
        else:
            _run_file(os.path.expanduser(words[0]), variables)
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        sys.argv = arguments
        namespace.values.update({k: v for k, v in variables.items() if not k.startswith("__")})


def _run_file(path: str, variables: dict[str, Any]) -> None:
    path = os.path.abspath(path if os.path.exists(path) or path.endswith(".py") else path + ".py")
    with open(path, "rb") as file:
        source = file.read()
    # Python would complain only of null bytes, and name no file.
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SyntaxError(f"{path} is not UTF-8 but UTF-16. Save it as UTF-8.")
    code = compile(source, path, "exec", dont_inherit=True)
    folder = os.path.dirname(path)
    variables["__file__"] = path
    sys.path.insert(0, folder)
    try:
        exec(code, variables)
    finally:
        namespace.values.pop("__file__", None)
        if folder in sys.path:
            sys.path.remove(folder)
