"""Runs Claude Code, Codex and Gemini CLI headless against a scripted model.

A host only ever runs with a dummy key, the test's own home folder, telemetry and updates off, and
a network namespace that has nothing but loopback. The model's socket is opened inside that
namespace and handed out to the test, which serves it.

    def script():
        result = yield Call("shell_exec", command="echo hi")
        assert "hi" in result.text

    claude = Claude(place)
    claude.install()
    model = claude.converse(script())
"""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import model_api
from host import BINARY, PROJECT

PROGRAMS = PROJECT / "target/test-env/hosts/node_modules/.bin"
KEY = "dummy-key"
# Each run has a network of its own, so they never compete for the port.
PORT = 8642
URL = f"http://127.0.0.1:{PORT}"
PATIENCE = 240
MACHINE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli"]

HAND_OUT_LISTENER = f"""
import os, socket, sys
assert [name for _, name in socket.if_nameindex()] == ["lo"], "the network is not isolated"
with socket.socket(fileno=int(sys.argv[1])) as test:
    with socket.create_server(("127.0.0.1", {PORT})) as listener:
        socket.send_fds(test, [b"."], [listener.fileno()])
os.execvp(sys.argv[2], sys.argv[2:])
"""


def isolated(command):
    """Also hides the settings that an administrator may have given this machine's hosts."""
    hidden = [
        word for path in MACHINE_SETTINGS if Path(path).is_dir() for word in ("--tmpfs", path)
    ]
    return ["bwrap", "--dev-bind", "/", "/", *hidden, "--unshare-net", "--", *map(str, command)]


class RealHost:
    name: str
    dialect: object
    # The file, under the home folder, that lists the user's MCP servers.
    settings_name: str

    def __init__(self, place):
        assert (PROGRAMS / self.name).exists(), f"{self.name} is missing: run scripts/setup"
        self.place = place
        self.settings = place.home / self.settings_name
        self.settings.parent.mkdir(exist_ok=True)
        (place.root / "tmp").mkdir(exist_ok=True)
        self.env = {
            **place.env,
            "PATH": f"{PROGRAMS}:{place.env['PATH']}",
            "TMPDIR": str(place.root / "tmp"),
            **self.prepare(),
        }

    def prepare(self):
        """Writes the host's settings, and returns its environment variables."""
        raise NotImplementedError

    def headless(self, prompt, flags):
        """The arguments for one conversation in which our tools need no approval."""
        raise NotImplementedError

    def trust_project(self):
        """Does what a user's consent to the project's own settings would."""

    def _start(self, command, **popen):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        where = {"cwd": self.place.work, "env": self.env, "start_new_session": True}
        return subprocess.Popen(isolated(command), text=True, **pipes, **where, **popen)

    def _finish(self, process):
        try:
            output = process.communicate(timeout=PATIENCE)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def run(self, *command):
        """Runs the host, or anything that may run it, in isolation."""
        return self._finish(self._start(command))

    def install(self, *flags):
        done = self.run(BINARY, "install", self.name, *flags)
        assert done.returncode == 0, done
        return done

    def converse(self, script, prompt="Follow the script.", flags=(), searches=False):
        """Runs the host until the script ends. Returns the model, with the host's `output`."""
        return self.play(script, [self.name, *self.headless(prompt, flags)], searches=searches)

    def play(self, script, command, **options):
        """The same for a command that runs the host, perhaps more than once."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                launcher = [sys.executable, "-Ic", HAND_OUT_LISTENER, theirs.fileno()]
                process = self._start([*launcher, *command], pass_fds=[theirs.fileno()])
            _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
        assert descriptors, self._finish(process)
        listener = socket.socket(fileno=descriptors[0])
        with model_api.ScriptedModel(self.dialect, script, listener, **options) as model:
            done = self._finish(process)
        assert done.returncode == 0 and model.finished, (done.stdout, done.stderr)
        model.output = done.stdout
        return model


class Claude(RealHost):
    name, dialect, settings_name = "claude", model_api.Anthropic(), ".claude.json"

    def prepare(self):
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def trust_project(self):
        consent = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["replhold"]}
        self.settings.write_text(json.dumps({"projects": {str(self.place.work): consent}}))

    def headless(self, prompt, flags):
        return ["-p", prompt, "--allowedTools", "mcp__replhold", *flags]


class Codex(RealHost):
    name, dialect, settings_name = "codex", model_api.OpenAI(), ".codex/config.toml"
    # A person trusts a hook with /hooks. Codex has this flag for runs without one.
    resuming = ["resume", "--last", "--dangerously-bypass-hook-trust"]

    def prepare(self):
        self.settings.write_text(
            f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

# Served by the test.
[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
        )
        return {"OPENAI_API_KEY": KEY}

    def trust_project(self):
        with self.settings.open("a") as settings:
            settings.write(f'\n[projects."{self.place.work}"]\ntrust_level = "trusted"\n')

    def headless(self, prompt, flags):
        approval = 'mcp_servers.replhold.default_tools_approval_mode="approve"'
        return ["exec", "--skip-git-repo-check", "-c", approval, *flags, prompt]


class Gemini(RealHost):
    name, dialect, settings_name = "gemini", model_api.Gemini(), ".gemini/settings.json"
    resuming = ["--resume", "latest"]

    def prepare(self):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
        }
        self.settings.write_text(json.dumps(settings, indent=2) + "\n")
        return {
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": URL,
        }

    def headless(self, prompt, flags):
        model = ["--model", "gemini-2.5-pro"]
        return ["-p", prompt, *model, "--allowed-tools", "mcp_replhold_*", *flags]


HOSTS = [Claude, Codex, Gemini]
