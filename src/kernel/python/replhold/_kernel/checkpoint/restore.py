"""Replaces the namespace with a checkpoint's, or leaves the kernel as it was."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from typing import Any

from .. import interrupts, namespace, shelter, sources
from ..errors import Refused, describe
from ..pickling import gaps
from . import file, reasons, salvage


def restore(path: str, history_path: str | None) -> str:
    try:
        with open(path, "rb") as opened:
            reader = interrupts.interruptible(file.Reader, opened)
            failed, remarks = _replace_state(reader, history_path)
    except OSError as error:
        raise Refused(
            f"The checkpoint could not be restored: {describe(error)}. The kernel is unchanged."
        ) from None
    manifest = reader.manifest
    sources.adopt(manifest["sources"])
    namespace.adopt(manifest["cell"], manifest["set_in"])
    if manifest["ipython"]:
        # Functions with magics in them call it.
        with shelter.standard_library():
            from .. import magics

            magics.ipython_shell()
    restored = [name for name in manifest["order"] if name not in failed]
    return "\n".join(
        [
            f"Restored {reasons.count(restored)} as of cell {manifest['cell']}.",
            *remarks,
            *reasons.section("Could not be loaded:", failed),
            *reasons.section("Not in the checkpoint:", reader.skipped),
        ]
    )


def take_shared(path: str) -> str:
    """Starts a sub-agent's kernel with its parent's copies. Returns what went wrong, if any."""
    try:
        with open(path, "rb") as opened:
            reader = file.Reader(opened)
            failed, _ = _replace_state(reader, None)
    except BaseException as error:
        return describe(error)
    sources.adopt(reader.manifest["sources"])
    namespace.adopt(0, {})
    return "; ".join(f"{name}: {reason}" for name, reason in failed.items())


def _replace_state(
    reader: file.Reader, history_path: str | None
) -> tuple[dict[str, str], list[str]]:
    # Loaded in place, since functions must have the one real namespace as their globals.
    variables, path, folder = dict(namespace.values), list(sys.path), namespace.folder()
    try:
        remarks = _enter_surroundings(reader.manifest)
        failed = interrupts.interruptible(_load, reader)
        for name in reader.manifest["order"]:
            if name in namespace.values:
                namespace.values[name] = namespace.values.pop(name)
        if history_path:
            os.makedirs(os.path.dirname(os.path.abspath(history_path)), 0o700, exist_ok=True)
            with file.create_private(history_path) as history:
                history.write(reader.history())
    except BaseException:
        namespace.values.clear()
        namespace.values.update(variables)
        sys.path[:] = path
        with contextlib.suppress(OSError):
            os.chdir(folder)
        raise
    return failed, remarks


def _enter_surroundings(manifest: dict[str, Any]) -> list[str]:
    """The import path and working directory that the checkpoint's cells had moved to."""
    for index, entry in manifest["path"]:
        if entry not in sys.path:
            sys.path.insert(index, entry)
    importlib.invalidate_caches()
    folder = manifest["folder"] or namespace.first_folder
    if not folder or folder == namespace.folder():
        return []
    try:
        os.chdir(folder)
    except OSError:
        return [f"Its working directory {folder} is gone."]
    return [f"The working directory is now {folder}."]


def _load(reader: file.Reader) -> dict[str, str]:
    """Returns the variables that failed, with reasons."""
    namespace.clear()
    try:
        unpickler = gaps.Unpickler(reader.pickles(), gaps.Live({}))
        for _ in range(reader.manifest["records"]):
            name, value = unpickler.load()
            namespace.values[name] = value
        return {}
    except (Exception, SystemExit):
        del unpickler
    namespace.clear()
    try:
        return salvage.load(reader.pickles(), reader.manifest["records"], namespace.values, gaps.Live({}))
    except Exception as error:
        raise file.damaged(f"loading it raised {describe(error)}") from None
