"""The breakpoints behind `trace` and `watch`. Each decides inside gdb whether to stop."""

from __future__ import annotations

import re
from typing import Any

from . import gdb_frames, places
from .places import Refused

gdb: Any = __import__("gdb")

_WATCHED = "_replhold_watched"


class _Conditional(gdb.Breakpoint):  # type: ignore[misc]
    when: str | None = None
    #: What `stop` has to add to the answer, once it has stopped the program.
    result: dict[str, Any] | None = None

    def _holds(self) -> bool:
        try:
            return self.when is None or bool(gdb.parse_and_eval(self.when))
        except gdb.error as error:
            self.result = {"error": f"when cannot be evaluated: {error} The program stopped there."}
            return False


class Probe(_Conditional):
    def __init__(self, probe: dict[str, Any]) -> None:
        super().__init__(source=probe["file"], line=probe["line"], internal=True)
        self.silent = True
        self.when = probe["when"]
        self.expressions, self.limit = probe["expressions"], probe["limit"]
        self.hits: list[list[str]] = []

    def stop(self) -> bool:
        if self._holds():
            self.hits.append([gdb_frames.evaluate(it) for it in self.expressions])
            if len(self.hits) >= self.limit:
                self.result = {"reason": "limit"}
        return self.result is not None


def why_no_probe(probe: dict[str, Any]) -> str | None:
    """gdb itself would move on to a later line, or wait for a library."""
    file, line = probe["file"], probe["line"]
    try:
        lines = [place.line for place in gdb.decode_line(f"'{file}':{line}")[1]]
    except gdb.error as error:
        if "No line" in str(error):
            return places.no_code(file, line, None)
        return places.no_file(file) if _has_symbols() else places.NO_SYMBOLS
    if line in lines:
        return None
    # At a function's first line, it moves past the prologue, and that is as good.
    tables = [place.symtab.linetable() for place in gdb.decode_line(f"'{file}':{line}")[1]]
    if any(table.has_line(line) for table in tables):
        return None
    following = [it for table in tables for it in table.source_lines() if it > line]
    return places.no_code(file, line, min(following, default=None))


def _has_symbols() -> bool:
    """The program itself. The C library may have them where it has none."""
    try:
        return any(place.symtab for place in gdb.decode_line("main")[1])
    except gdb.error:
        return False


class Watch(_Conditional):
    def __init__(self, watch: dict[str, Any]) -> None:
        expression = watch["expression"]
        try:
            value = gdb.parse_and_eval(expression)
            self.text = gdb_frames.text(value)
        except gdb.error as error:
            raise Refused(places.not_in_scope(expression, str(error))) from None
        name = re.search(r"[A-Za-z_][\w:]*", expression)
        symbol = name and gdb.lookup_symbol(name[0])[0]
        # Out of scope, a name such as `result` finds some static of the C library's.
        if symbol and symbol.is_variable and not gdb_frames.is_users(symbol):
            raise Refused(
                places.not_in_scope(expression, "no variable of yours has that name here")
            )
        # The writer may be anywhere, and there the expression may mean nothing: so watch the place.
        self.address = value.address
        self.watched = expression
        # But a local's place is another's once its function has returned.
        is_local = expression.isidentifier() and symbol and symbol.needs_frame
        is_by_place = self.address is not None and not is_local
        self.when = watch["when"]
        if self.when and self.address is not None:
            self.when = places.with_replaced(self.when, expression, f"${_WATCHED}")
        if is_by_place:
            gdb.set_convenience_variable(f"{_WATCHED}_at", self.address)
        spec = f"*${_WATCHED}_at" if is_by_place else expression
        super().__init__(spec, gdb.BP_WATCHPOINT, gdb.WP_WRITE, internal=True)
        self.silent = True

    def stop(self) -> bool:
        if self.address is None:
            old, self.text = self.text, gdb_frames.evaluate(self.watched)
        else:
            value = self.address.dereference()
            gdb.set_convenience_variable(_WATCHED, value)
            old, self.text = self.text, gdb_frames.text(value)
        if self._holds():
            self.result = {"reason": "watch", "old": old, "new": self.text}
        return self.result is not None
