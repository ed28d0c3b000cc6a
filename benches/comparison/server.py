"""What a scripted agent does with a server, and how it does so with ours."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from harness.client import Client, Reply
from harness.place import Place

PYTHON, PROMPT = "python3 -q", ">>> "
#: How long a peer is given for one command: over twice what the slowest takes.
TIMEOUT_MS = 4000


class NotOffered(Exception):
    """The server does not claim to do this."""


class Server(ABC):
    """One session. Each method returns the text shown, once the server says that it is all.

    `prompt` is what the caller expects next, or None if it cannot know. Only the peers get it.
    """

    name: str
    #: Whether it has any way to reach a session that an earlier server started.
    finds_old_sessions = True

    def __init__(self, place: Place) -> None:
        self.place = place
        self.calls = self.bytes = 0
        self.seconds = 0.0
        self.client = self.connect()

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        reply = self.client.call(tool, **arguments)
        self.calls += 1
        self.bytes += len(reply.text.encode())
        self.seconds += reply.seconds
        return reply

    @abstractmethod
    def connect(self) -> Client: ...

    @abstractmethod
    def start(self, command: str, prompt: str | None) -> str: ...

    @abstractmethod
    def send(self, text: str, prompt: str | None) -> str: ...

    @abstractmethod
    def begin(self, text: str) -> None:
        """Sends a line that will not finish, and gives it half a second."""

    @abstractmethod
    def interrupt(self) -> str: ...

    @abstractmethod
    def press(self, keys: str) -> str:
        """Types into a full-screen program."""

    def start_durable(self) -> None:
        """Starts Python in whatever way is most likely to outlive the server."""
        self.start(PYTHON, PROMPT)

    def kill_and_reconnect(self) -> None:
        self.client.kill()
        self.client = self.connect()


class Replhold(Server):
    name = "replhold"
    probe = "on"

    def connect(self) -> Client:
        return self.place.serve(self.probe)

    def shown(self, tool: str, /, **arguments: Any) -> str:
        return self.call(tool, session_id="s", **arguments).text

    def start(self, command: str, prompt: str | None) -> str:
        return self.shown("shell_exec", command=command)

    def send(self, text: str, prompt: str | None) -> str:
        return self.shown("shell_send", input=text)

    def begin(self, text: str) -> None:
        self.shown("shell_send", input=text, timeout_ms=500)

    def interrupt(self) -> str:
        return self.shown("session_control", action="interrupt")

    def press(self, keys: str) -> str:
        return self.shown("shell_send_raw", input=keys)


class ReplholdWithoutProbe(Replhold):
    name = "replhold, probe off"
    probe = "off"
