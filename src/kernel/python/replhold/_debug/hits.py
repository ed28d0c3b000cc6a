"""What a trace gives."""

from __future__ import annotations

from .stops import Stop, cut

_WHOLE_ROWS = 20
_END_ROWS = 5
_VALUE_CHARS = 60


class Hits(list[dict[str, str]]):
    """For each hit, a dict from expression to text. It shows as its two ends."""

    stop: Stop
    """What ended the trace: its limit, a crash, the program's exit."""

    def __repr__(self) -> str:
        if not hasattr(self, "stop"):
            return super().__repr__()
        is_long = len(self) > _WHOLE_ROWS
        shown = [*self[:_END_ROWS], *self[-_END_ROWS:]] if is_long else self
        rows = ["|".join(cut(text, _VALUE_CHARS) for text in hit.values()) for hit in shown]
        if is_long:
            rows.insert(_END_ROWS, "…")
        names = ["|".join(self[0])] if self else []
        ending = "the limit" if self.stop.reason == "limit" else repr(self.stop)
        heading = f"{len(self)} hit{'' if len(self) == 1 else 's'}"
        return "\n".join(filter(None, [heading, *names, *rows, f"then {ending}"]))
