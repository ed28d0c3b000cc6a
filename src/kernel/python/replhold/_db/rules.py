"""What a connection may do, and for how long."""

from __future__ import annotations

from typing import Any, NamedTuple

from .errors import DatabaseError

_TRANSACTION_SECONDS = 300.0
_CENTURY_SECONDS = 100 * 365 * 86_400.0


class Rules(NamedTuple):
    read_only: bool
    #: In seconds, as is the next. None is the default.
    statement_timeout: float | None
    transaction_timeout: float | None

    def checked(self) -> Rules:
        for name in ("statement_timeout", "transaction_timeout"):
            seconds = getattr(self, name)
            if seconds is not None and not (isinstance(seconds, (int, float)) and seconds > 0):
                raise DatabaseError(f"{name} is a number of seconds, above 0.")
        return self

    def within(self, settings: dict[str, Any]) -> Rules:
        """A call may tighten the rules of a named database, but not loosen them."""

        def shorter(name: str) -> float | None:
            both = (getattr(self, name), settings[name])
            return min((seconds for seconds in both if seconds is not None), default=None)

        read_only = self.read_only or settings["read_only"]
        return Rules(read_only, shorter("statement_timeout"), shorter("transaction_timeout"))

    @property
    def statement_seconds(self) -> float:
        return min(self.statement_timeout or _CENTURY_SECONDS, _CENTURY_SECONDS)

    @property
    def transaction_seconds(self) -> float:
        return min(self.transaction_timeout or _TRANSACTION_SECONDS, _CENTURY_SECONDS)
