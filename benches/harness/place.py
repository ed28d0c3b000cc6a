"""A throwaway home folder and workspace, and everything that was started in it."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from . import processes
from .client import Client, require

PROJECT = Path(__file__).resolve().parents[2]
ENVS = PROJECT / "target/test-env"
PYTHON = ENVS / "3.11-bare/bin/python"


def find_binary() -> Path:
    """The binary that REPLHOLD names, or else a fresh release build."""
    if not PYTHON.exists():
        raise SystemExit(f"{PYTHON} is missing. Run scripts/setup.")
    if "REPLHOLD" not in os.environ:
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=PROJECT, check=True)
    binary = Path(os.environ.get("REPLHOLD", PROJECT / "target/release/replhold")).resolve()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        raise SystemExit(f"{binary} is not a program. Set REPLHOLD to one, or unset it.")
    os.environ["REPLHOLD"] = str(binary)
    return binary


def clean_up_on_signals() -> None:
    """Sessions outlive their server, so an interrupted run must end them itself."""

    def stop(number: int, _: object) -> None:
        Place.is_stopping = True
        for place in list(Place.in_use):
            place.remove()
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)


class Place:
    in_use: ClassVar[set[Place]] = set()
    is_stopping: ClassVar[bool] = False

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="replhold-bench-")).resolve()
        self.home, self.work, self.state = (self.root / name for name in ("home", "work", "state"))
        for folder in (self.home, self.work, self.state):
            folder.mkdir(mode=0o700)
        (self.home / ".zshrc").touch()
        # Without it, fish first reads every manual page in the background.
        (self.home / ".local/share/fish/generated_completions").mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": f"{PYTHON.parent}:{os.environ['PATH']}",
            "REPLHOLD_HOME": str(self.state),
        }
        self._clients: list[Client] = []
        Place.in_use.add(self)

    def connect(self, command: Sequence[str | Path], **env: str) -> Client:
        require(not Place.is_stopping, "the run was interrupted")
        client = Client(command, self.work, {**self.env, **env})
        self._clients.append(client)
        return client

    def serve(self, probe: str = "on", under: Sequence[str] = ()) -> Client:
        return self.connect([*under, os.environ["REPLHOLD"], "serve"], REPLHOLD_PROBE=probe)

    def run_folder(self, session_id: str) -> Path:
        (link,) = self.state.glob(f"workspaces/*/ids/{session_id}")
        return link.resolve()

    def pid(self, session_id: str, key: str = "pid") -> int:
        return int(json.loads((self.run_folder(session_id) / "meta.json").read_text())[key])

    def processes(self) -> list[int]:
        """However they detached, those started here inherited this home folder."""
        mark = f"HOME={self.home}"
        pids = processes.all_pids()
        return [pid for pid in pids if mark in processes.read(pid, "environ").split("\0")]

    def complaints(self) -> list[str]:
        logs = self.state.glob("workspaces/*/runs/*/holder.log")
        return [f"{log.parent.name}: {log.read_text()}" for log in logs if log.stat().st_size]

    def _kill_all(self) -> bool:
        pids = self.processes()
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not pids

    def __enter__(self) -> Place:
        return self

    def __exit__(self, *_: object) -> None:
        for client in self._clients:
            client.kill()
        self.remove()

    def remove(self) -> None:
        processes.eventually(self._kill_all)
        shutil.rmtree(self.root, ignore_errors=True)
        Place.in_use.discard(self)
