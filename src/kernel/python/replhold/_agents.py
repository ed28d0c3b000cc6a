"""Sub-agents, and the mail between them."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import threading
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from . import _mcp, _skills
from ._kernel import namespace
from ._kernel.checkpoint import save
from ._reply import Error

_DESIGN_SETTINGS = ("prompt", "name", "share", "time_limit_ms")

_copies = itertools.count(1)
_reading = threading.Lock()


class AgentError(Error):
    """A sub-agent ended without an answer."""

    exit_code: int | None = None
    signal: str | None = None
    output: str = ""
    """The last lines that it printed."""


class Message(NamedTuple):
    sender: str
    """The name that a reply goes to."""
    text: str
    time: float
    """When it was sent, in Unix seconds."""


class Agent:
    """A handle on a sub-agent. It holds no resource, so it survives checkpoints and forks."""

    def __init__(self, about: Mapping[str, str]) -> None:
        self._key = about["key"]
        self.name: str = about["name"]
        self.id: str = about["id"]
        """Its session."""
        self.kernel: str = about["kernel"]
        """The id of its default kernel."""

    def wait(self, timeout_ms: int | None = None) -> str:
        """Returns what it printed, or raises `AgentError`. Giving up leaves it running."""
        limit = None if timeout_ms is None else max(int(timeout_ms), 0)
        end = _mcp.ask("wait", key=self._key, timeout_ms=limit)
        if "answer" in end:
            with open(end["answer"], "rb") as answer:
                return answer.read().decode(errors="replace").rstrip("\r\n")
        if "failure" in end:
            error = AgentError(end["failure"].pop("message"))
            vars(error).update(end["failure"])
            raise error
        raise TimeoutError(f'Sub-agent "{self.name}" is still running. Wait again, or close it.')

    def done(self) -> bool:
        """Whether `wait` would return or raise at once."""
        return bool(_mcp.ask("wait", key=self._key, timeout_ms=0))

    def close(self) -> None:
        """Ends it, its kernel and its own sub-agents."""
        _mcp.ask("close", key=self._key)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} id={self.id!r} kernel={self.kernel!r}>"


def agent(
    prompt: str = "",
    name: str | None = None,
    share: Iterable[str] | Mapping[str, object] = (),
    design: str | None = None,
    *,
    time_limit_ms: int | None = None,
) -> Agent:
    """Starts the user's agent command on `prompt`, and returns at once.

    Its kernel starts with copies of `share`: variables' names, or a mapping of names to values.
    `design` names a playbook entry that builds the prompt and the defaults for the rest.
    """
    folder = _mcp.ask("prepare")["folder"]
    caller = sys._getframe(1)
    scope = ChainMap(caller.f_locals, caller.f_globals, namespace.values)
    built = {"prompt": prompt} if design is None else _build(design, prompt)
    variables = {**_pick(built.get("share", ()), scope), **_pick(share, scope)}
    limit = built.get("time_limit_ms") if time_limit_ms is None else time_limit_ms
    path = os.path.join(folder, f"shared-{os.getpid()}-{next(_copies)}.ckpt")
    try:
        if variables:
            _copy(variables, path)
        about = _mcp.ask(
            "start",
            prompt=_text("prompt", built.get("prompt", prompt)),
            name=built.get("name") if name is None else name,
            time_limit_ms=None if limit is None else int(limit),
            python=sys.executable,
            shared=list(variables),
            shared_path=path if variables else None,
        )
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    return Agent(about)


def agents() -> list[Agent]:
    """Your sub-agents that have not been closed, the oldest first; also after a restart."""
    return [Agent(about) for about in _mcp.ask("children")]


def message(to: str | Agent, text: str) -> None:
    """Leaves `text` in the inbox of "parent", a sibling or a child."""
    name = to.id if isinstance(to, Agent) else _text("to", to)
    _mcp.ask("send", to=name, text=_text("text", text))


def inbox() -> list[Message]:
    """Takes the unread messages, the oldest first. One that is damaged is named on stderr."""
    with _reading:
        unread = _mcp.ask("unread")
        messages = []
        for _, mail in unread:
            if mail.get("is_damaged"):
                print(f"replhold: {mail['text']}", file=sys.stderr)
            else:
                messages.append(Message(mail["sender"], mail["text"], mail["sent_ms"] / 1000))
        if unread:
            _mcp.ask("remove", numbers=[number for number, _ in unread])
    return messages


def _text(argument: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{argument} must be a str, not {type(value).__name__}")
    return value


def _build(design: str, prompt: str) -> Mapping[str, Any]:
    built = _skills.load(design, "agent")(prompt)
    if isinstance(built, str):
        return {"prompt": built}
    if not isinstance(built, Mapping) or not set(built) <= set(_DESIGN_SETTINGS):
        raise Error(
            f'The design "{design}" must return a prompt, or a dict with some of '
            f"{', '.join(_DESIGN_SETTINGS)}. It returned {built!r:.200}."
        )
    return built


def _pick(share: Any, scope: Mapping[str, object]) -> dict[str, object]:
    names = [share] if isinstance(share, str) else list(share or ())
    values = share if isinstance(share, Mapping) else scope
    for name in names:
        if not isinstance(name, str) or not name.isidentifier():
            raise Error('share takes names, as in ["rows"], or a dict, as in {"rows": rows[:9]}.')
        if name not in values:
            raise Error(f"No sub-agent was started: there is no variable {name} to share.")
    return {name: values[name] for name in names}


def _copy(variables: dict[str, object], path: str) -> None:
    try:
        skipped = save.selection(variables, path)
    except OSError as error:
        raise Error(f"No sub-agent was started: could not copy share: {error}.") from None
    if skipped:
        why = "; ".join(f"{name}: {reason}" for name, reason in skipped.items())
        raise Error(f"No sub-agent was started, as some of share cannot be copied. {why}")
