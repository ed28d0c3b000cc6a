"""Running shell commands and pip for a cell, with or without IPython."""

from __future__ import annotations

import importlib.util
import shlex
import shutil
import subprocess
import sys

from . import environment, notes, terminal
from .edits import current
from .errors import UsageError


def system(command: str) -> None:
    """Runs a command line on the terminal. As in IPython, its failure is not an exception."""
    status = subprocess.call(command, shell=True, executable=shutil.which("bash"))
    if status:
        notes.add(f"the command exited with {status}")
    current.update()  # It may have edited a module that the rest of the cell uses.


def pip(line: str) -> None:
    """Installs into this kernel's interpreter, whichever `pip` is on the path."""
    if "install" in line.split() and (warning := environment.warning_before_installing()):
        terminal.write(warning + "\n")
    if importlib.util.find_spec("pip") is not None:
        system(f"{shlex.quote(sys.executable)} -m pip {line}")
    elif shutil.which("uv"):
        system(f"UV_PYTHON={shlex.quote(sys.executable)} uv pip {line}")
    else:
        raise UsageError(f"{sys.executable} has no pip. Add it: !{sys.executable} -m ensurepip")
    importlib.invalidate_caches()
