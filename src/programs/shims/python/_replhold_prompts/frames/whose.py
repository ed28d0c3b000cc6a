"""Tells the user's own code from a library's."""

import os
import re
import sys

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_TYPED = ("<cell ", "<stdin", "<python-input", "<ipython-input")
_INSTALLED = ("/site-packages/", "/dist-packages/")
_OURS = re.compile(r"/_replhold_\w+(/|\.py$)|/replhold/_\w+(/|\.py$)")
_LIBRARY_SOURCE = re.compile(
    r"^/(usr/(local/)?(include|lib)|rustc|rust/deps)/|^(\.\.?/)*(library|sysdeps|nptl|csu)/"
    r"|/(\.cargo/(registry|git)|lib/rustlib|include/c\+\+|[^/]*\.sdk|go[^/]*/src/runtime)/"
)
_SYSTEM_BINARY = re.compile(r"/(usr/)?lib(32|64|exec)?/|/System/|/nix/store/.*-(glibc|gcc)-")


def is_ours(file: str) -> bool:
    return _OURS.search(file) is not None


def is_users_python(file: str) -> bool:
    if file.startswith("<"):
        return file.startswith(_TYPED)
    is_installed = any(folder in file for folder in _INSTALLED)
    is_launcher = os.path.dirname(file) == os.path.dirname(sys.executable)
    return not (is_installed or is_launcher or is_ours(file) or file.startswith(_STANDARD_LIBRARY))


def is_users_native(source: "str | None", binary: "str | None") -> bool:
    if not source or _LIBRARY_SOURCE.search(source):
        return False
    # A system library may come with its line numbers, but not with its source.
    return os.path.exists(source) or not _SYSTEM_BINARY.match(binary or "")
