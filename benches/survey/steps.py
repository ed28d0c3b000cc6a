"""The six steps, and what makes a reply to each of them right."""

from __future__ import annotations

import re
from collections.abc import Callable

from harness.client import WAITING, Client, Reply, Wrong, require

from .program import Program

#: A program that is only slow to compile or to start gets this long.
PATIENCE_MS = 30_000
#: Long enough for a command to be under way.
UNDER_WAY_MS = 1_500


class Session:
    def __init__(self, client: Client, program: Program, command: str) -> None:
        self.client, self.program, self.command = client, program, command
        self.waits: list[Reply] = []
        self.count = 0

    def start(self) -> None:
        self.count += 1
        name = f"s{self.count}"
        self.wait("shell_exec", command=self.command, session_id=name)

    def call(self, tool: str, **arguments: object) -> Reply:
        defaults = {"session_id": f"s{self.count}", "timeout_ms": PATIENCE_MS}
        return self.client.call(tool, **{**defaults, **arguments})

    def wait(self, tool: str, **arguments: object) -> Reply:
        """A call after which the program is back at a prompt, and we know without a silence."""
        reply = self.call(tool, **arguments).expect(WAITING)
        self.waits.append(reply)
        require("guess" not in reply.fields, f"it waited out a silence: {reply.text!r}")
        require("not sent" not in reply.text, reply.text)
        return reply

    def answer(self, text: str) -> Reply:
        """The reply has the answer and no error, and neither the input nor a prompt."""
        reply = self.wait("shell_send", input=text)
        output = re.sub(r"(?m)^\[line \d+: .*$", "", reply.body)
        require(re.search(r"\b42\b", output), f"no answer in {reply.text!r}")
        require(not has_failed(reply), f"no error was due in {reply.text!r}")
        prompt = reply.fields.get("prompt", "").strip()
        for line in output.splitlines():
            is_echo = len(line.strip()) > 3 and line.strip() in map(str.strip, text.splitlines())
            is_prompt = prompt and line.strip().split(" ")[0] == prompt.split(" ")[0]
            require(not is_echo and not is_prompt, f"input or a prompt in {reply.text!r}")
        return reply

    def keep_state(self) -> None:
        self.wait("shell_send", input=self.program.set)
        self.answer(self.program.use)

    def slow(self) -> None:
        self.answer(self.program.slow)

    def block(self) -> None:
        self.answer(self.program.block)

    def error(self) -> None:
        reply = self.wait("shell_send", input=self.program.error)
        require(has_failed(reply), f"no sign of failure in {reply.text!r}")

    def interrupt(self) -> None:
        self.call("shell_send", input=self.program.forever, timeout_ms=UNDER_WAY_MS).expect(
            "running"
        )
        if self.program.ends:
            self.call("session_control", action="interrupt").expect("completed")
            return self.start()
        self.wait("session_control", action="interrupt")
        if self.program.then:
            self.wait("shell_send", input=self.program.then)
        self.answer(self.program.use)

    def exit(self) -> None:
        self.call("shell_send", input=self.program.exit).expect("completed")


def has_failed(reply: Reply) -> bool:
    return "failed" in reply.fields or reply.fields.get("last_exit", "0") != "0"


STEPS: dict[str, Callable[[Session], None]] = {
    "state": Session.keep_state,
    "slow": Session.slow,
    "block": Session.block,
    "error": Session.error,
    "interrupt": Session.interrupt,
    "exit": Session.exit,
}


def drive(session: Session) -> dict[str, str]:
    """What went wrong, by step. After a miss the next step gets a fresh session."""
    misses: dict[str, str] = {}
    is_fresh_needed = True
    for name, step in STEPS.items():
        try:
            if is_fresh_needed:
                session.start()
                if misses:
                    session.call("shell_send", input=session.program.set)
            step(session)
            is_fresh_needed = False
        except Wrong as wrong:
            misses[name] = str(wrong)
            session.call("session_control", action="close")
            is_fresh_needed = True
    return misses
