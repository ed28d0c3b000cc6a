"""Standard tracebacks, without the frames of the machinery that ran the cell."""

from __future__ import annotations

import os
import traceback

from . import shelter, sources
from .errors import describe

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MACHINERY = (PACKAGE_FOLDER, "<frozen importlib", "<decorator-gen-")
_IPYTHON = f"{os.sep}IPython{os.sep}"
_HOOKS = f"{os.sep}_replhold_prompts{os.sep}"


def render(error: BaseException) -> str:
    if type(error).__name__ == "UsageError" and type(error).__module__.startswith(
        ("replhold.", "IPython.")
    ):
        return f"UsageError: {error}\n"
    sources.republish()
    try:
        _add_source_line(error)
        report = traceback.TracebackException.from_exception(error)
        _prune(report)
        return "".join(report.format())
    except Exception:
        return describe(error, limit=2000) + "\n"


def _add_source_line(error: BaseException) -> None:
    """The compiler looks on disk for the line of an error that it finds after parsing."""
    if isinstance(error, SyntaxError) and not error.text and error.filename in sources.texts:
        lines = sources.lines(sources.texts[error.filename])
        if error.lineno is not None and 0 < error.lineno <= len(lines):
            error.text = lines[error.lineno - 1]


def _prune(first: traceback.TracebackException) -> None:
    reports = [first]
    while reports:
        report = reports.pop()
        report.stack[:] = _visible(report.stack)
        linked = [report.__cause__, report.__context__, *(getattr(report, "exceptions", ()) or ())]
        reports.extend(other for other in linked if other is not None)


def _visible(stack: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """Drops our frames, and those of the standard library where it was we who called it."""
    kept = []
    ours = False
    for frame in stack:
        file = frame.filename
        standard = file.startswith(shelter.STANDARD_FOLDER) and "-packages" not in file
        ours = (
            file.startswith(_MACHINERY) or _IPYTHON in file or _HOOKS in file or (ours and standard)
        )
        if not ours:
            kept.append(frame)
    return kept
