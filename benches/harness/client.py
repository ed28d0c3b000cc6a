"""A small MCP client with one call in flight, so that it adds little to what it times."""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

PATIENCE = 120
WAITING = "awaiting_input"
FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S*)')


class Wrong(Exception):
    """An answer is not the one that it had to be."""


class Gone(Wrong):
    """The server ended."""


def require(holds: object, what: object) -> None:
    if not holds:
        raise Wrong(str(what)[:1500])


@dataclass
class Reply:
    text: str
    is_error: bool
    seconds: float

    @cached_property
    def fields(self) -> dict[str, str]:
        """The header of a reply of replhold's."""
        pairs = [] if self.is_error else FIELD.findall(self.text.partition("\n")[0])
        return {key: json.loads(text) if text[:1] == '"' else text for key, text in pairs}

    @property
    def body(self) -> str:
        return self.text.partition("\n")[2]

    @property
    def status(self) -> str | None:
        return self.fields.get("status")

    def expect(self, status: str, body: str | None = None) -> Reply:
        holds = self.status == status and body in (None, self.body)
        require(holds, f"expected {status} with body {body!r}, got {self.text!r}")
        return self


class Client:
    def __init__(self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> None:
        self.calls = self.bytes = self._number = 0
        self._received = bytearray()
        began = time.perf_counter()
        # Not as a session leader: posit-mcp-repl exits if it is one.
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.process.stdin and self.process.stdout
        self._pipes = (self.process.stdin, self.process.stdout)
        self._input, self._output = (pipe.fileno() for pipe in self._pipes)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        about = {"name": "bench", "version": "0"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
        self.request("initialize", hello)
        self.start_seconds = time.perf_counter() - began
        self._write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def _write(self, line: bytes) -> None:
        try:
            while line:
                line = line[os.write(self._input, line) :]
        except BrokenPipeError:
            raise Gone("the server ended") from None

    def _read_line(self) -> bytes:
        while (end := self._received.find(b"\n")) < 0:
            require(self._poll.poll(PATIENCE * 1000), f"no reply in {PATIENCE} s")
            if not (more := os.read(self._output, 1 << 16)):
                raise Gone("the server ended")
            self._received += more
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line

    def request(self, method: str, params: Mapping[str, Any]) -> tuple[dict[str, Any], float]:
        """The response, and the time from the request's first byte to the response's last."""
        self._number += 1
        message = {"jsonrpc": "2.0", "id": self._number, "method": method, "params": params}
        line = json.dumps(message).encode() + b"\n"
        began = time.perf_counter()
        self._write(line)
        while True:
            line = self._read_line()
            seconds = time.perf_counter() - began
            response = json.loads(line)
            if response.get("id") == self._number and "method" not in response:
                return response, seconds

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        response, seconds = self.request("tools/call", {"name": tool, "arguments": arguments})
        result = response.get("result") or {"content": [], "isError": True}
        text = "\n".join(block.get("text", "") for block in result["content"])
        text = text or response.get("error", {}).get("message", "")
        self.calls += 1
        self.bytes += len(text.encode())
        return Reply(text, result.get("isError", False), seconds)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.close()
