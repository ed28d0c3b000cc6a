"""Installing the peers, and shutting them off from the network."""

from __future__ import annotations

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from harness.place import ENVS, PYTHON
from harness.processes import unshare

#: Each peer's pinned packages: from npm if the name has a scope, else from PyPI.
PACKAGES = {
    "pty-mcp": ["pty-mcp==0.2.0", "mcp==2.4.1"],
    "libtmux-mcp": ["libtmux-mcp==0.1.0a22", "libtmux==0.62.0", "fastmcp==4.2.10", "mcp==2.4.1"],
    "desktop-commander": ["@wonderwhy-er/desktop-commander@0.3.5"],
    "posit-mcp-repl": ["posit-mcp-repl==0.3.0"],
    "ipykernel": ["ipykernel==7.4.0", "jupyter-client==8.10.0", "numpy==2.4.6"],
}
PROGRAMS = {"bwrap": "bubblewrap", "npm": "npm", "tmux": "tmux", "unshare": "util-linux"}
INSIDE = "REPLHOLD_BENCH_ISOLATED"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def folder(peer: str) -> Path:
    return ENVS / f"peer-{peer}"


def versions() -> str:
    return ", ".join(packages[0].replace("==", " ") for packages in PACKAGES.values())


def install() -> None:
    """Runs none of the peers' code: wheels only, and no npm scripts."""
    if missing := [package for name, package in PROGRAMS.items() if not shutil.which(name)]:
        raise SystemExit(f"The peers need these Debian packages. Install: {' '.join(missing)}")
    uv = ENVS / "uv/bin/uv"
    for peer, packages in PACKAGES.items():
        home, stamp = folder(peer), folder(peer) / "installed"
        if stamp.exists() and stamp.read_text().split() == packages:
            continue
        print(f"Installing {peer}", file=sys.stderr)
        steps: list[list[str | Path]] = [
            [uv, "venv", "--quiet", "--clear", "--python", PYTHON, home],
            [
                uv,
                "pip",
                "install",
                "--quiet",
                "--no-build",
                "--compile-bytecode",
                "--python",
                home,
                *packages,
            ],
        ]
        if packages[0].startswith("@"):
            steps = [
                [
                    "npm",
                    "install",
                    "--silent",
                    "--ignore-scripts",
                    "--no-audit",
                    "--prefix",
                    home,
                    *packages,
                ]
            ]
        for step in steps:
            if subprocess.run(step, stdout=sys.stderr).returncode:
                raise SystemExit(f"{peer} could not be installed by: {' '.join(map(str, step))}")
        stamp.write_text("\n".join(packages))


def is_isolated() -> bool:
    return INSIDE in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def rerun_isolated() -> None:
    """Starts again with loopback as the only network, among processes that end when we do."""
    if INSIDE in os.environ:
        raise SystemExit("A new network namespace has more than loopback here, so no peer was run.")
    namespaces = unshare("--net", "--pid", "--mount-proc", "--kill-child")
    # The shell stays as process 1, to reap orphans.
    command = [*namespaces, "bash", "-c", '"$@"; exit $?', "bash", sys.executable, *sys.argv]
    os.execvpe(command[0], command, {**os.environ, INSIDE: "1"})


def bring_up_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
