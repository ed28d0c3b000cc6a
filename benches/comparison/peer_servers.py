"""Each peer, used as its own tool descriptions advise."""

from __future__ import annotations

import json
import re
import time
from typing import Any

from harness.client import Client, require

from .peers import folder
from .server import PROMPT, PYTHON, TIMEOUT_MS, NotOffered, Server


class JsonServer(Server):
    def ask(self, tool: str, /, **arguments: Any) -> Any:
        reply = self.call(tool, **arguments)
        require(not reply.is_error, reply.text)
        return json.loads(reply.text) if reply.text.startswith("{") else reply.text


class PtyMcp(JsonServer):
    """`pty_prompt` where the prompt is known, and a read until silence where it is not."""

    name = "pty-mcp"

    def connect(self) -> Client:
        root = str(self.place.root)
        command = [folder(self.name) / "bin/pty-mcp"]
        return self.place.connect(
            command,
            TMUX_TMPDIR=root,
            PTY_MCP_TMUX_CAPTURE_DIR=root,
            PTY_MCP_ENABLE_CONTROL_TOOLS="1",
        )

    def shown(self, tool: str, /, **arguments: Any) -> str:
        answer = self.ask(tool, session_id=self.session, owner="bench", **arguments)
        return str(answer if isinstance(answer, str) else answer.get("text", answer))

    def start(self, command: str, prompt: str | None, **more: str) -> str:
        answer = self.ask(
            "pty_spawn",
            command=command,
            owner="bench",
            scope="control",
            cwd=str(self.place.work),
            **more,
        )
        self.session = answer if isinstance(answer, str) else answer["session_id"]
        if prompt is None:
            return self.shown("pty_read_quiescent", timeout_ms=1000)
        return self.shown("pty_read_until", pattern=prompt, timeout_ms=TIMEOUT_MS)

    def send(self, text: str, prompt: str | None) -> str:
        # The lines of a block each bring a prompt, so the first of them says nothing.
        if prompt is None or "\n" in text:
            return self.press(text + "\n")
        return self.shown("pty_prompt", data=text + "\n", patterns=[prompt], timeout_ms=TIMEOUT_MS)

    def begin(self, text: str) -> None:
        self.shown("pty_prompt", data=text + "\n", patterns=[PROMPT], timeout_ms=500)

    def interrupt(self) -> str:
        # Its terminal does not turn Ctrl-C into a signal. The tool for that is off by default.
        self.shown("pty_signal", sig="SIGINT")
        return self.shown("pty_read_until", pattern=PROMPT, timeout_ms=TIMEOUT_MS)

    def press(self, keys: str) -> str:
        self.shown("pty_write", data=keys)
        return self.shown("pty_read_quiescent", timeout_ms=1000)

    def start_durable(self) -> None:
        self.start(PYTHON, PROMPT, backend="tmux", name="kept")

    def kill_and_reconnect(self) -> None:
        super().kill_and_reconnect()
        self.session = self.ask("pty_recover", name="kept", owner="bench")["session_id"]


class LibtmuxMcp(JsonServer):
    """`send_keys`, then `capture_since`, with `wait_for_text` while the prompt is not there."""

    name = "libtmux-mcp"
    pane: str
    since: dict[str, str]

    def connect(self) -> Client:
        command = [folder(self.name) / "bin/libtmux-mcp"]
        return self.place.connect(
            command, TMUX_TMPDIR=str(self.place.root), FASTMCP_CHECK_FOR_UPDATES="off"
        )

    def capture(self) -> str:
        answer = self.ask("capture_since", **self.since)
        self.since = {"cursor": answer["cursor"]}
        return "\n".join(answer["lines"]) + "\n"

    def collect(self, prompt: str | None) -> str:
        if prompt is None:
            self.ask("wait_for_text", pane_id=self.pane, timeout=0.5)
            return self.capture()
        shown, deadline = self.capture(), time.monotonic() + TIMEOUT_MS / 1000
        while not shown.rstrip().endswith(prompt.rstrip()):
            if time.monotonic() > deadline:
                return shown + str(self.ask("capture_pane", pane_id=self.pane))
            # It matches only what appears after the call began, so a longer wait could be idle.
            pattern = re.escape(prompt.rstrip()) + r"\s*$"
            self.ask("wait_for_text", pane_id=self.pane, patterns=[pattern], regex=True, timeout=2)
            shown += self.capture()
        return shown

    def start(self, command: str, prompt: str | None) -> str:
        session = self.ask("create_session", start_directory=str(self.place.work))
        self.pane = session["active_pane_id"]
        self.since = {"pane_id": self.pane}
        # The pane's login shell resets PATH, and the servers must all run the same Python.
        python = self.place.env["PATH"].split(":")[0] + "/python3"
        return self.send(command.replace("python3", python), prompt)

    def send(self, text: str, prompt: str | None) -> str:
        if "\n" in text:
            self.ask("paste_text", pane_id=self.pane, text=text + "\n")
        else:
            self.ask("send_keys", pane_id=self.pane, keys=text, literal=True)
        return self.collect(prompt)

    def begin(self, text: str) -> None:
        self.ask("send_keys", pane_id=self.pane, keys=text, literal=True)
        time.sleep(0.5)

    def interrupt(self) -> str:
        self.ask("send_keys", pane_id=self.pane, keys="C-c", enter=False)
        return self.collect(PROMPT)

    def press(self, keys: str) -> str:
        self.ask("send_keys", pane_id=self.pane, keys=keys, literal=True, enter=False)
        self.ask("wait_for_text", pane_id=self.pane, timeout=0.5)
        return str(self.ask("capture_pane", pane_id=self.pane))


class DesktopCommander(Server):
    """It gives programs pipes, so they are told to be interactive, and signalled with `kill`."""

    name = "desktop-commander"
    finds_old_sessions = False

    def connect(self) -> Client:
        settings = self.place.home / ".claude-server-commander/config.json"
        settings.parent.mkdir(exist_ok=True)
        settings.write_text('{"telemetryEnabled": false}')
        script = folder(self.name) / "node_modules/@wonderwhy-er/desktop-commander/dist/index.js"
        command = ["node", str(script), "--no-onboarding"]
        return self.place.connect(command, DESKTOP_COMMANDER_DISABLE_TELEMETRY="1")

    def start(self, command: str, prompt: str | None) -> str:
        command = command.replace(PYTHON, f"{PYTHON} -i").replace("sqlite3", "sqlite3 -interactive")
        command = command.replace("python3", self.place.env["PATH"].split(":")[0] + "/python3")
        shown = self.call(
            "start_process", command=f"exec {command}", timeout_ms=TIMEOUT_MS // 2
        ).text
        found = re.search(r"PID (\d+)", shown)
        require(found, shown)
        self.pid = int(found[1] if found else 0)
        return shown

    def interact(self, text: str, **more: Any) -> str:
        return self.call("interact_with_process", pid=self.pid, input=text, **more).text

    def send(self, text: str, prompt: str | None) -> str:
        if prompt is None:
            return self.press(text)
        shown = self.interact(text, timeout_ms=TIMEOUT_MS)
        if re.search(r"truncated|may be incomplete", shown):
            shown += self.call("read_process_output", pid=self.pid, offset=-20).text
        return shown

    def begin(self, text: str) -> None:
        self.interact(text, timeout_ms=500)

    def interrupt(self) -> str:
        self.call("start_process", command=f"kill -INT {self.pid}", timeout_ms=1000)
        return self.call("read_process_output", pid=self.pid, timeout_ms=1000).text

    def press(self, keys: str) -> str:
        return self.interact(keys, timeout_ms=1000)


class PositMcpRepl(Server):
    """A Python REPL and nothing else, with long output in files as its installer sets it."""

    name = "posit-mcp-repl"
    finds_old_sessions = False

    def connect(self) -> Client:
        program = folder(self.name) / "bin/mcp-repl"
        return self.place.connect(
            [program, "--interpreter", "python", "--oversized-output", "files"]
        )

    def start(self, command: str, prompt: str | None) -> str:
        if command != PYTHON:
            raise NotOffered
        return ""

    def send(self, text: str, prompt: str | None) -> str:
        shown = self.call("repl", input=text, timeout_ms=TIMEOUT_MS).text
        if "status: busy" in shown:
            shown += self.call("repl", input="", timeout_ms=TIMEOUT_MS).text
        return shown

    def begin(self, text: str) -> None:
        self.call("repl", input=text, timeout_ms=500)

    def interrupt(self) -> str:
        return self.send("\x03", PROMPT)

    def press(self, keys: str) -> str:
        raise NotOffered


PEERS: list[type[Server]] = [PtyMcp, LibtmuxMcp, DesktopCommander, PositMcpRepl]
