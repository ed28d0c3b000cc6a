"""Where to connect, and how to find that again without keeping its password."""

from __future__ import annotations

import os
from typing import Any

from .. import _mcp
from .._kernel import namespace
from .._reply import Error
from .errors import DatabaseError


class Address:
    """What `src/databases/` makes of a name, a URL or a file, as things stand now."""

    def __init__(self, target: str) -> None:
        try:
            self.parts: dict[str, Any] = _mcp.ask(
                "database", target=target, cwd=namespace.folder(), variables=dict(os.environ)
            )
        except Error as error:
            raise DatabaseError(str(error)) from None
        self.engine: str = self.parts["engine"]
        self.name: str | None = self.parts["name"]
        self.password: str | None = self.parts.get("password")
        self.path: str | None = self.parts.get("path")
        #: Without the password.
        self.url: str = self.parts.get("url") or self.path or f"{self.engine}://"
        self.label: str = self.name or os.path.basename(self.url.split("?")[0]) or self.url

    def mask(self, text: str) -> str:
        # Masking a password that is also a plain word would give it away.
        is_elsewhere = not self.password or self.password in self.url or len(self.password) < 6
        return text if is_elsewhere else text.replace(str(self.password), "<password>")


class Target:
    """What was asked for. A checkpoint gets `public`, and the variable that has the rest."""

    def __init__(self, public: str, variable: str | None, whole: str | None = None) -> None:
        self.public = public
        self.variable = variable
        self._whole = whole

    @classmethod
    def of(cls, given: str, address: Address) -> Target:
        if address.name or not address.password:
            return cls(address.name or address.url, None)
        variable = next((name for name, value in os.environ.items() if value == given), None)
        return cls(address.url, variable, given)

    def find(self) -> Address:
        """A name is looked up anew, since its password or its rules may have changed."""
        if self._whole is None and (url := os.environ.get(self.variable or "")):
            address = Address(url)
            # Here the variable may be another database's.
            if address.url == self.public:
                return address
        return Address(self._whole or self.public)
