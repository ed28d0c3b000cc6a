"""Another kernel, such as a fork of this one, as an object."""

from __future__ import annotations

import contextlib
import os
import secrets

from . import _mcp
from ._kernel import notes, settings
from ._kernel.checkpoint import restore
from ._kernel.errors import Refused
from ._reply import Error, Reply
from ._session import MAX_CHARS, TIMEOUT_MS


class Kernel:
    """A handle on a kernel. It holds no resource, so it survives checkpoints and forks."""

    def __init__(self, id: str) -> None:
        self.id: str = id

    def run(self, code: str, *, timeout_ms: int = TIMEOUT_MS, max_chars: int = MAX_CHARS) -> Reply:
        """Runs a cell there. If that raises, the reply's `error` is the exception's class."""
        self._check_is_other()
        arguments = {"code": code, "timeout_ms": timeout_ms, "max_chars": max_chars}
        return Reply(_mcp.call("kernel_exec", {"session_id": self.id, **arguments}))

    def get(self, name: str, *, timeout_ms: int = TIMEOUT_MS) -> object:
        """A copy of one of its variables."""
        self._check_is_other()
        path = os.path.join(settings.folder, f"copy.{secrets.token_hex(8)}")
        try:
            _mcp.ask("copy", kernel=self.id, variable=name, path=path, timeout_ms=timeout_ms)
            value, gaps = restore.read_one(path)
        except Refused as refusal:
            raise Error(str(refusal)) from None
        finally:
            with contextlib.suppress(OSError):
                os.remove(path)
        if gaps:
            notes.add(f"cannot be copied, so None here: {notes.name_some(gaps)}")
        return value

    def __getitem__(self, name: str) -> object:
        return self.get(name)

    def __repr__(self) -> str:
        return f"replhold.kernel({self.id!r})"

    def _check_is_other(self) -> None:
        if self.id == settings.session_id:
            raise Error(f'"{self.id}" is this kernel, which would wait for itself.')


def kernel(id: str) -> Kernel:
    """A handle on another kernel of the workspace."""
    live = [row for row in _mcp.call("session_list", {})["rows"] if row["session_id"] == id]
    if not live or live[0]["status"] in ("completed", "lost"):
        raise Error(f'No live kernel "{id}". Start one with kernel_exec, or kernel_state fork.')
    return Kernel(id)
