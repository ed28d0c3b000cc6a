"""The breakpoints behind `trace` and `watch`. Each decides inside gdb whether to stop."""

from __future__ import annotations

import re
from typing import Any

from . import gdb_frames, gdb_values, places
from .places import Refused

gdb: Any = __import__("gdb")

_WATCHED = "_replhold_watched"


class _Conditional(gdb.Breakpoint):  # type: ignore[misc]
    when: str | None = None
    #: What `stop` has to add to the answer, once it has stopped the program.
    result: dict[str, Any] | None = None

    def _holds(self) -> bool:
        try:
            return self.when is None or bool(gdb_values.value_of(self.when))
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
            self.hits.append([gdb_values.text_or_error(it) for it in self.expressions])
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
            value = gdb_values.value_of(expression)
            self.text = gdb_values.text(value)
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
        self.when = watch["when"]
        if self.when and self.address is not None:
            self.when = places.with_replaced(self.when, expression, f"${_WATCHED}")
        if self.address is not None:
            gdb.set_convenience_variable(f"{_WATCHED}_at", self.address)
        spec = expression if self.address is None else f"*${_WATCHED}_at"
        super().__init__(spec, gdb.BP_WATCHPOINT, gdb.WP_WRITE, internal=True)
        self.silent = True
        owner = self.address is not None and gdb_frames.owner_of(int(self.address))
        self._return = _Return(owner, self) if owner else None

    def delete(self) -> None:
        if self._return is not None:
            self._return.delete()
        super().delete()

    def stop(self) -> bool:
        if self.address is None:
            old, self.text = self.text, gdb_values.text_or_error(self.watched)
        else:
            value = self.address.dereference()
            gdb.set_convenience_variable(_WATCHED, value)
            old, self.text = self.text, gdb_values.text(value)
        if self._holds():
            self.result = {"reason": "watch", "old": old, "new": self.text}
        return self.result is not None


class _Return(gdb.Breakpoint):  # type: ignore[misc]
    """Ends a watch when the frame returns, since its variables' places are then another's."""

    def __init__(self, frame: Any, watch: Watch) -> None:
        caller = frame.older()
        super().__init__(f"*{caller.pc()}", internal=True)
        self.silent = True
        self.thread = gdb.selected_thread().global_num
        self._watch, self._stack_pointer = watch, gdb_frames.stack_pointer(caller)

    def stop(self) -> bool:
        # A deeper call of a recursion returns here too.
        if gdb_frames.stack_pointer(gdb.newest_frame()) >= self._stack_pointer:
            self._watch.result = places.OUT_OF_SCOPE
        return self._watch.result is not None
