"""Keeps one connection: makes it when it is needed, and again after it has gone."""

from __future__ import annotations

from .._kernel import notes
from . import engines
from .address import Address, Target
from .engines.base import Engine
from .errors import DatabaseError
from .rules import Rules

# A fork must not close its parent's connections: SQLite would roll back the parent's journal.
_inherited: list[Engine] = []


class Connector:
    def __init__(self, target: Target | None, label: str, asked: Rules) -> None:
        #: None for a connection that the user has made, and owns.
        self.target = target
        self.label = label
        self.asked = asked
        #: Those that were asked for, within those of the settings.
        self.rules = asked
        self.engine: Engine | None = None
        #: There was a connection before, and nobody closed it on purpose.
        self.has_lost_one = False
        self._address: Address | None = None
        self._is_parents = False

    @property
    def is_borrowed(self) -> bool:
        return self.target is None

    @property
    def place(self) -> str:
        """The same for all connections to one database."""
        url = self._address.url if self._address else ""
        return url if url and not self._is_in_memory else str(id(self))

    @property
    def _is_in_memory(self) -> bool:
        return self._address is not None and self._address.url.endswith("://")

    def connect(self, address: Address | None = None) -> Engine:
        if self._is_parents:
            raise DatabaseError(f"Only the kernel can use {self.label}, and this is a fork of it.")
        if self.target is None:
            raise DatabaseError("The connection that replhold.db was given is closed.")
        address = self._address = address or self.target.find()
        self.rules = self.asked.within(address.parts)
        try:
            self.engine = engines.connect(address, self.rules.read_only)
        except DatabaseError:
            raise
        except Exception as error:
            advice = ""
            if self.has_lost_one and not address.password and "password" in str(error):
                advice = " Checkpoints keep no password: call replhold.db again."
            cause = self.mask(engines.describe(error))
            raise DatabaseError(f"Could not connect to {self.label}: {cause}{advice}") from None
        if self.has_lost_one:
            gone = (
                "all its data is" if self._is_in_memory else "its temporary tables and settings are"
            )
            notes.add(f"reconnected to {self.label}; {gone} gone")
            self.has_lost_one = False
        return self.engine

    def close(self, is_lost: bool) -> None:
        if self.engine is not None and self.target is not None:
            self.engine.close()
            self.engine, self.has_lost_one = None, is_lost or self._is_in_memory

    def leave_to_parent(self) -> None:
        self._is_parents = self.is_borrowed or self._is_in_memory
        if self.engine is not None:
            _inherited.append(self.engine)
            self.engine = None

    def mask(self, text: str) -> str:
        return self._address.mask(text) if self._address else text
