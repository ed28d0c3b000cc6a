"""Drives the real binary over MCP on stdio, the way a host does."""

import base64
import itertools
import json
import os
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import Future
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
FIXTURES = PROJECT / "fixtures"
BINARY = Path(os.environ.get("REPLHOLD", PROJECT / "target/debug/replhold")).resolve()
PATIENCE = 90
WAITING = "awaiting_input"


def python(version, full=False):
    """An interpreter that scripts/setup made: bare, or with IPython and the data libraries."""
    path = PROJECT / f"target/test-env/{version}-{'full' if full else 'bare'}/bin/python"
    assert path.exists(), f"{path} is missing: run scripts/setup"
    return str(path)


def until(condition, what, seconds=20):
    """Polls for something that happens outside any call, and returns the condition's value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.01)
    return value


def process_state(pid):
    """The state letter of a process, or None once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (OSError, IndexError):
        return None


def is_alive(pid):
    return process_state(pid) not in (None, "Z")


def parse_header(line):
    fields, position, decoder = {}, 0, json.JSONDecoder()
    while key := re.compile(r" ?(\w+)=").match(line, position):
        if line.startswith('"', key.end()):
            fields[key[1]], position = decoder.raw_decode(line, key.end())
        else:
            fields[key[1]] = line[key.end() :].split(" ", 1)[0]
            position = key.end() + len(fields[key[1]])
    return fields


class Reply:
    def __init__(self, message):
        assert "result" in message, message
        result = message["result"]
        assert "structuredContent" not in result
        (self.text,) = (block["text"] for block in result["content"] if block["type"] == "text")
        self.images = [base64.b64decode(b["data"]) for b in result["content"] if "data" in b]
        self.is_error = result.get("isError", False)
        header, _, self.body = self.text.partition("\n")
        self.fields = {} if self.is_error else parse_header(header)

    def __repr__(self):
        return repr(
            self.text if len(self.text) < 3000 else f"{self.text[:2000]}…{self.text[-900:]}"
        )

    def expect(self, body=None, has=None, **fields):
        """Checks the body and header fields. A field given as None must be absent."""
        assert not self.is_error, self
        assert body is None or self.body == body, (body[:300], self)
        assert has is None or has in self.body, (has, self)
        for key, value in {"error": None, **fields}.items():
            assert self.fields.get(key) == (None if value is None else str(value)), (key, self)
        return self

    def refused(self, *naming):
        assert self.is_error, self
        for words in naming:
            assert words in self.text, (words, self)
        return self


class Host:
    def __init__(self, command, cwd, env, name="tests", roots=None, **popen):
        """It introduces itself by `name`. With a list of `roots`, it names them when asked."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, start_new_session=True, **pipes, **popen
        )
        self.notifications = []
        self._roots = roots
        self._answers = {}
        self._numbers = itertools.count(1)
        self._pen = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()
        about, abilities = {"name": name, "version": "0"}, {} if roots is None else {"roots": {}}
        hello = {"protocolVersion": "2025-06-18", "capabilities": abilities, "clientInfo": about}
        self.greeting = self.request("initialize", hello).result(PATIENCE)["result"]
        self.notify("notifications/initialized", {})

    def _listen(self):
        with self.process.stdout as lines:
            for message in (json.loads(line) for line in lines if line.endswith(b"\n")):
                if answer := self._answers.pop(message.get("id"), None):
                    answer.set_result(message)
                elif message.get("method") == "roots/list":
                    result = {"roots": [{"uri": uri} for uri in self._roots]}
                    reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
                    self.write(json.dumps(reply).encode())
                else:
                    self.notifications.append(message)
        for answer in list(self._answers.values()):
            answer.set_exception(EOFError("the server ended"))

    def write(self, line):
        with self._pen:
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def notify(self, method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        self.write(json.dumps(message).encode())

    def request(self, method, params):
        answer = Future()
        answer.id = next(self._numbers)
        self._answers[answer.id] = answer
        self.notify(method, params, id=answer.id)
        return answer

    def begin(self, tool, /, **arguments):
        """Starts a call without waiting for it. Pass the result to finish() or cancel()."""
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def send_together(self, *inputs):
        """Writes these sends at one stroke, so that no reply can come between them."""
        lines, calls = [], []
        for text in inputs:
            number = next(self._numbers)
            calls.append(self._answers.setdefault(number, Future()))
            params = {"name": "shell_send", "arguments": {"input": text}}
            message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            lines.append(json.dumps(message).encode())
        self.write(b"\n".join(lines))
        return [self.finish(call) for call in calls]

    def finish(self, call):
        return Reply(call.result(PATIENCE))

    def cancel(self, call):
        self.notify("notifications/cancelled", {"requestId": call.id})

    def call(self, tool, /, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def tools(self):
        return self.request("tools/list", {}).result(PATIENCE)["result"]["tools"]

    def start(self, command, session_id="s", **more):
        return self.call("shell_exec", command=command, session_id=session_id, **more)

    def repl(self, command="python3 -q", session_id="s", **more):
        return self.start(command, session_id, **more).expect(status=WAITING)

    def send(self, text, session_id="s", **more):
        return self.call("shell_send", input=text, session_id=session_id, **more)

    def raw(self, text="", session_id="s", **more):
        return self.call("shell_send_raw", input=text, session_id=session_id, **more)

    def read(self, session_id="s", **more):
        return self.call("session_read", session_id=session_id, **more)

    def control(self, action, session_id="s", **more):
        return self.call("session_control", action=action, session_id=session_id, **more)

    def cell(self, code, **more):
        return self.call("kernel_exec", code=code, **more)

    def state(self, action, **more):
        return self.call("kernel_state", action=action, **more)

    def kill(self):
        """Ends the server as abruptly as a host may."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        try:
            self.process.stdin.close()
        except BrokenPipeError:
            pass


class Place:
    """One test's own workspace, home folder and state folder."""

    def __init__(self, root):
        self.root = root
        self.work, self.state, self.home = root / "work", root / "state", root / "home"
        self.work.mkdir()
        self.home.mkdir()
        self.env = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": f"{Path(python('3.11')).parent}:{os.environ['PATH']}",
            "REPLHOLD_HOME": str(self.state),
        }
        self.hosts = []

    def serve(self, *flags, **env):
        return self.connect([BINARY, "serve", *flags], env={**self.env, **env})

    def connect(self, command, env=None, cwd=None, **popen):
        env = self.env if env is None else env
        self.hosts.append(Host(command, cwd or self.work, env, **popen))
        return self.hosts[-1]

    def cli(self, *arguments, cwd=None, **more):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE, **more}
        return subprocess.run([BINARY, *arguments], cwd=cwd or self.work, env=self.env, **options)

    def configure(self, settings):
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.state / "config.toml").write_text(settings)

    def run_folder(self, session_id="s"):
        (link,) = self.state.glob(f"workspaces/*/ids/{session_id}")
        return link.resolve()

    def meta(self, session_id="s"):
        return json.loads((self.run_folder(session_id) / "meta.json").read_text())

    def stored(self):
        """Every byte in the state folder."""
        return b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())

    def clean_up(self):
        for host in self.hosts:
            host.kill()
        for root in self.state.glob("workspaces/*/root"):
            self.cli("close", "--all", "--workspace", os.readlink(root), cwd=self.root)
        for log in self.state.glob("workspaces/*/runs/*/holder.log"):
            assert not log.read_text(), f"a holder complained: {log.read_text()}"
