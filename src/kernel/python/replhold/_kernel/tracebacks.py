"""Standard tracebacks, without the machinery that ran the cell, and with libraries folded."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from traceback import FrameSummary, StackSummary, TracebackException

from . import folded, notes, places, sources
from .errors import describe

_MACHINERY = ("<frozen importlib", "<decorator-gen-")
_IPYTHON = f"{os.sep}IPython{os.sep}"
# A shorter run of a library's frames takes little more room than the line that would replace it.
_FOLDED_FROM = 3
# Of a deep recursion through several functions, this many frames are shown at each end.
_ENDS = 12


def render(error: BaseException) -> str:
    if type(error).__name__ == "UsageError" and type(error).__module__.startswith(
        ("replhold.", "IPython.")
    ):
        return f"UsageError: {error}\n"
    sources.republish()
    try:
        _add_source_line(error)
        first = TracebackException.from_exception(error)
        for report in _linked(first):
            report.stack[:] = _visible(report.stack)
        whole = "".join(first.format())
        for report in _linked(first):
            report.stack = _FoldedStack(report.stack)
        short = "".join(first.format())
    except Exception:
        return describe(error, limit=2000) + "\n"
    if short != whole:
        notes.add("%more shows every frame")
        folded.keep_text(whole.removesuffix("\n"))
    return short


class _FoldedStack(StackSummary):
    def format(self, **_options: object) -> list[str]:
        entries = []
        is_all_libraries = not any(places.is_users(frame.filename) for frame in self)
        for is_users, group in itertools.groupby(self, lambda it: places.is_users(it.filename)):
            frames = list(group)
            if is_users or (len(frames) < _FOLDED_FROM and not is_all_libraries):
                entries += StackSummary.from_list(frames).format()
            else:
                entries.append(_in_one_line(frames))
        if len(entries) > 3 * _ENDS:
            entries[_ENDS:-_ENDS] = [f"  [{len(entries) - 2 * _ENDS} more frames]\n"]
        return entries


def _in_one_line(frames: list[FrameSummary]) -> str:
    # Compiled code gives its file's name, but not where that is.
    located = [it.filename for it in frames if not it.filename.endswith((".pyx", ".pxi"))]
    libraries = ", ".join(dict.fromkeys(map(places.package_of, located))) or "compiled code"
    last = frames[-1]
    place = f"{last.name} at {os.path.basename(last.filename)}:{last.lineno}"
    return f"  [{len(frames)} frames in {libraries}, the last {place}]\n"


def _add_source_line(error: BaseException) -> None:
    """The compiler looks on disk for the line of an error that it finds after parsing."""
    if isinstance(error, SyntaxError) and not error.text and error.filename in sources.texts:
        lines = sources.lines(sources.texts[error.filename])
        if error.lineno is not None and 0 < error.lineno <= len(lines):
            error.text = lines[error.lineno - 1]


def _linked(first: TracebackException) -> Iterator[TracebackException]:
    reports = [first]
    while reports:
        yield (report := reports.pop())
        linked = [report.__cause__, report.__context__, *(getattr(report, "exceptions", ()) or ())]
        reports.extend(other for other in linked if other is not None)


def _visible(stack: list[FrameSummary]) -> list[FrameSummary]:
    """Drops our frames, and those of the standard library where it was we who called it."""
    kept = []
    ours = False
    for frame in stack:
        file = frame.filename
        is_machinery = places.is_ours(file) or file.startswith(_MACHINERY) or _IPYTHON in file
        ours = is_machinery or (ours and places.is_standard(file))
        if not ours:
            kept.append(frame)
    return kept
