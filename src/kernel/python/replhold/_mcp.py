"""An MCP client for `replhold serve`, which it starts on first use.

A call has a server to itself, and concurrent calls start more. Servers hold no state and start in
milliseconds, while sharing one would need a reader thread, and a second thread makes it harder to
tell that the kernel is waiting in `input()`.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import subprocess
from typing import Any

from ._reply import Error

_PROTOCOL = "2025-06-18"
_MAX_IDLE = 8

_ids = itertools.count(1)
_idle: list[_Server] = []
_all: set[_Server] = set()


def call(tool: str, arguments: dict[str, object]) -> dict[str, Any]:
    """The call's fields, with `output`, `notes` and, for a listing, `rows`."""
    result = _call_tool({"name": tool, "arguments": arguments, "_meta": {"replhold/data": True}})
    if "structuredContent" not in result:
        raise Error("replhold was replaced by an older release. Restart this kernel to use it.")
    data: dict[str, Any] = result["structuredContent"]
    return data


def ask(op: str, **arguments: object) -> Any:
    """A request that only this package makes, with JSON for an answer."""
    return json.loads(_text(_call_tool({"name": "library", "arguments": {"op": op, **arguments}})))


def _call_tool(params: dict[str, Any]) -> dict[str, Any]:
    server = _take()
    try:
        result = server.request("tools/call", params)
    finally:
        if server.usable and len(_idle) < _MAX_IDLE:
            _idle.append(server)
        else:
            server.stop()
    if result.get("isError"):
        raise Error(_text(result))
    return result


def _text(result: dict[str, Any]) -> str:
    return "\n".join(part["text"] for part in result["content"] if part["type"] == "text")


def _take() -> _Server:
    while True:
        try:
            server = _idle.pop()
        except IndexError:
            return _Server()
        if server.process.poll() is None:
            return server
        server.stop()


class _Server:
    def __init__(self) -> None:
        binary, workspace = os.environ.get("REPLHOLD_BIN"), os.environ.get("REPLHOLD_WORKSPACE")
        if not binary or not workspace:
            raise Error("REPLHOLD_BIN and REPLHOLD_WORKSPACE are not set: this is not a kernel.")
        try:
            self.process = subprocess.Popen(
                [binary, "serve", "--tools", "library", "--workspace", workspace],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise Error(f"Cannot start {binary}: {error.strerror}.") from None
        self._input: Any = self.process.stdin
        self._output: Any = self.process.stdout
        self._unread = b""
        self.usable = True
        _all.add(self)
        try:
            client = {"name": "replhold-kernel", "version": "1"}
            hello = {"protocolVersion": _PROTOCOL, "capabilities": {}, "clientInfo": client}
            self.request("initialize", hello)
            self._send(method="notifications/initialized")
        except BaseException:
            self.stop()
            raise

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        number = next(_ids)
        try:
            self._send(id=number, method=method, params=params)
            response = self._receive(number)
        except BaseException:
            if self.usable:
                with contextlib.suppress(Error):
                    self._send(method="notifications/cancelled", params={"requestId": number})
            raise
        if "error" in response:
            raise Error(response["error"]["message"])
        result: dict[str, Any] = response["result"]
        return result

    def stop(self) -> None:
        self.release_pipes()
        self.process.kill()  # Sessions belong to their holders, so nothing is lost.
        self.process.wait()
        _all.discard(self)

    def release_pipes(self) -> None:
        self.usable = False
        self._input.close()
        self._output.close()

    def _send(self, **message: object) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        # The server cannot parse a lone surrogate, which a file name may hold.
        data = memoryview(line.encode(errors="replace") + b"\n")
        self.usable = False  # Until the whole line is out.
        try:
            while data:
                data = data[self._input.write(data) :]
        except BrokenPipeError:
            raise self._ended() from None
        self.usable = True

    def _receive(self, number: int) -> dict[str, Any]:
        while True:
            parts = [self._unread]
            while b"\n" not in parts[-1]:
                parts.append(self._output.read(1 << 16))
                if not parts[-1]:
                    raise self._ended()
            line, _, self._unread = b"".join(parts).partition(b"\n")
            # A call that was interrupted may have left its answer here, or the end of it.
            with contextlib.suppress(ValueError):
                message = json.loads(line)
                if isinstance(message, dict) and message.get("id") == number:
                    if "method" not in message:
                        return message

    def _ended(self) -> Error:
        self.usable = False
        return Error("The replhold server ended during the call. Read the session, then retry.")


def _disown() -> None:
    """A forked child starts servers of its own, and must not keep its parent's alive."""
    _idle.clear()
    for server in _all:
        server.release_pipes()


os.register_at_fork(after_in_child=_disown)
