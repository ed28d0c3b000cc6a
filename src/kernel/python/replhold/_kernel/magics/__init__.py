"""Cells that are not Python: IPython takes them where it is installed, or else these magics."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from typing import Any

from .. import commands, magic_syntax, notes
from ..errors import UsageError, describe
from . import inspection, own, scripts, shell, timing
from .shell import Scope, expand

_ipython_is_broken = False


def translate(text: str) -> str:
    is_all_ours = all(line.split()[0] in own.MAGICS for line in text.split("\n") if line.strip())
    ipython = None if is_all_ours else ipython_shell()
    if ipython is None:
        return magic_syntax.translate(text)
    # IPython drops leading blank lines, which tracebacks count.
    above = "\n" * text[: len(text) - len(text.lstrip())].count("\n")
    return above + str(ipython.transform_cell(text))


def ipython_shell() -> Any:
    """The real IPython on our namespace, started on first use, or None."""
    global _ipython_is_broken
    if _ipython_is_broken or importlib.util.find_spec("IPython") is None:
        return None
    try:
        from .. import ipython
    except Exception as error:
        _ipython_is_broken = True
        notes.add(f"IPython failed to load, so only basic magics work: {describe(error)}")
        return None
    return ipython.shell


def call(scope: Scope, name: str, line: str, body: str = "") -> object:
    if name in own.MAGICS:
        return own.MAGICS[name](line)
    if name not in _MAGICS:
        known = [known for known in (*_MAGICS, *own.MAGICS) if known not in ("!!", "??")]
        raise UsageError(
            f"{name} needs IPython: run `%pip install ipython`, then this cell again. "
            f"Without it there are {', '.join(known)}."
        )
    return _MAGICS[name](line, body, scope)


def _load_extension(line: str, _body: str, _scope: Scope) -> None:
    if not own.is_autoreload(line):
        raise UsageError(f"%load_ext {line} needs IPython: run `%pip install ipython`.")


def _time(line: str, body: str, scope: Scope) -> object:
    return timing.once(line, body, scope, translate)


_MAGICS: dict[str, Callable[[str, str, Scope], object]] = {
    "!": lambda line, _, scope: commands.system(expand(line, scope)),
    "!!": shell.capture,
    "?": lambda line, _, scope: inspection.explain(line, scope, with_source=False),
    "??": lambda line, _, scope: inspection.explain(line, scope, with_source=True),
    "%cd": shell.change_folder,
    "%pwd": lambda *_: os.getcwd(),
    "%env": shell.environment,
    "%pip": lambda line, _, scope: commands.pip(expand(line, scope)),
    "%time": _time,
    "%timeit": timing.repeatedly,
    "%debug": lambda *_: inspection.debug(),
    "%run": scripts.run,
    "%load_ext": _load_extension,
    "%reload_ext": _load_extension,
    # Figures always come back as images, and there is no IPython to configure.
    "%matplotlib": lambda *_: None,
    "%config": lambda *_: None,
    "%%time": _time,
    "%%timeit": timing.repeatedly,
    "%%writefile": scripts.write_file,
    "%%bash": shell.script("bash"),
    "%%sh": shell.script("sh"),
}
