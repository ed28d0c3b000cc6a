"""Magics for commands, the working directory and the environment."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from .. import namespace, terminal
from ..errors import UsageError

Scope = dict[str, Any]

_EXPANSION = re.compile(r"\{\{|\}\}|\$\$|\$([A-Za-z_]\w*)|(?<!\$)\{([^{}]+)\}")
_previous_folder = "."


def expand(line: str, scope: Scope) -> str:
    """Fills in `{expression}` and `$name`. What Python cannot evaluate is left to the shell."""

    def value(match: re.Match[str]) -> str:
        variable, expression = match.groups()
        if variable:
            quoted = line.count("'", 0, match.start()) % 2
            known = {**namespace.values, **scope}
            return str(known[variable]) if variable in known and not quoted else match[0]
        if not expression:
            return match[0][0]
        try:
            # Braces around a list are the shell's, though Python would see a tuple.
            result = eval(expression, namespace.values, scope)
            return match[0] if isinstance(result, tuple) and "," in expression else str(result)
        except Exception:
            return match[0]

    return _EXPANSION.sub(value, line)


def capture(line: str, _body: str, scope: Scope) -> list[str]:
    finished = subprocess.run(
        expand(line, scope),
        shell=True,
        executable=shutil.which("bash"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return finished.stdout.decode(errors="replace").splitlines()


def script(shell: str) -> Callable[[str, str, Scope], None]:
    def run(line: str, body: str, scope: Scope) -> None:
        words = shlex.split(expand(line, scope))
        if words[:1] == ["-s"]:
            del words[0]
        elif words:
            raise UsageError(f"%%{shell} {line} needs IPython: run `%pip install ipython`.")
        if status := subprocess.call([shell, "-c", body, shell, *words]):
            raise subprocess.CalledProcessError(status, shell)

    return run


def change_folder(line: str, _body: str, scope: Scope) -> None:
    global _previous_folder
    target = expand(line, scope).strip("'\"") or "~"
    leaving = namespace.folder()
    os.chdir(_previous_folder if target == "-" else os.path.expanduser(target))
    _previous_folder = leaving
    terminal.write(os.getcwd() + "\n")


def environment(line: str, _body: str, scope: Scope) -> object:
    name, value = (*re.split(r"\s*=\s*|\s+", expand(line, scope), maxsplit=1), None)[:2]
    if not name:
        return sorted(os.environ)  # The values are often secrets.
    if value is None:
        return os.environ.get(name)
    os.environ[name] = value
    return None
