"""Makes `python` and `pip` the kernel's own in whatever it starts, and keeps browsers shut."""

from __future__ import annotations

import contextlib
import os
import sys

from . import settings

_is_venv = sys.prefix != sys.base_prefix
_is_conda = os.path.isdir(os.path.join(sys.prefix, "conda-meta"))

_PYTHON = '#!/bin/sh\nexec {python} "$@"\n'
_PIP = """#!/bin/sh
[ "$1" = install ] && [ -n {warning} ] && echo {warning} >&2
{python} -c 'import pip' 2>/dev/null && exec {python} -m pip "$@"
command -v uv >/dev/null && UV_PYTHON={python} exec uv pip "$@"
echo {python} 'has no pip. Add it: python -m ensurepip' >&2
exit 1
"""


def install() -> None:
    # A system's own folder stays where it is on the path, since it has every other program too.
    folders = [os.path.dirname(sys.executable)] if _is_venv or _is_conda else []
    with contextlib.suppress(OSError):
        folders.append(_write_scripts())
    os.environ["PATH"] = os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])
    os.environ.pop("VIRTUAL_ENV", None)
    if _is_venv:
        os.environ["VIRTUAL_ENV"] = sys.prefix
    elif _is_conda:
        os.environ["CONDA_PREFIX"] = sys.prefix
    os.environ["BROWSER"] = "echo"


def warning_before_installing() -> str:
    if _is_venv or _is_conda:
        return ""
    return (
        f"This installs into the global Python, {sys.executable}. To keep packages apart, "
        "run `!python -m venv .venv` and restart the kernel."
    )


def _write_scripts() -> str:
    """For an environment that lacks one of these names, and for a Python that is in none."""
    folder = os.path.join(settings.folder, "bin")
    os.mkdir(folder, 0o700)
    words = {"python": _quoted(sys.executable), "warning": _quoted(warning_before_installing())}
    for name, script in ("python", _PYTHON), ("python3", _PYTHON), ("pip", _PIP), ("pip3", _PIP):
        created = os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT, 0o700)
        with open(created, "wb") as file:
            file.write(os.fsencode(script.format(**words)))
    return folder


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
