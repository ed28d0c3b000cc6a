"""Whose a file of code is: the user's, a library's or ours."""

from __future__ import annotations

import os

from .shelter import STANDARD_FOLDER

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
#: What our frames have for a file name while they run an import.
IMPORT_HOOK = "<replhold importlib._bootstrap>"
_HOOKS = f"{os.sep}_replhold_prompts{os.sep}"
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def is_ours(file: str) -> bool:
    return file.startswith((PACKAGE_FOLDER, IMPORT_HOOK)) or _HOOKS in file


def is_installed(file: str) -> bool:
    return _INSTALLED[0] in file or _INSTALLED[1] in file


def is_standard(file: str) -> bool:
    return file.startswith((STANDARD_FOLDER + os.sep, "<frozen ")) and not is_installed(file)


def is_users(file: str) -> bool:
    """A cell, or a file that the user may edit: one of the workspace or an editable install."""
    is_cython = file.endswith((".pyx", ".pxi", ".pxd")) and not os.path.exists(file)
    return not (is_installed(file) or is_standard(file) or is_ours(file) or is_cython)


def package_of(file: str) -> str:
    """The package that an installed file, or one of the standard library, belongs to."""
    if file.startswith("<frozen "):
        return file.removeprefix("<frozen ").removesuffix(">")
    within = file.removeprefix(STANDARD_FOLDER + os.sep).rpartition(f"-packages{os.sep}")[2]
    return within.partition(os.sep)[0].removesuffix(".py")
