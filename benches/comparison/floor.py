"""A bare PTY: the least that any server could do."""

from __future__ import annotations

import fcntl
import os
import pty
import struct
import termios
import time

from harness.client import require
from harness.place import Place


class BarePty:
    """Starts a command as a server would, then only reads and writes, with nothing between."""

    def __init__(self, place: Place, command: str) -> None:
        self.began = time.perf_counter()
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            try:
                fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
                os.chdir(place.work)
                os.execvpe("bash", ["bash", "-c", command], {**place.env, "TERM": "xterm-256color"})
            finally:
                os._exit(127)

    def until_prompt(self) -> bytes:
        shown = b""
        while not shown.endswith(b">>> "):
            shown += os.read(self.terminal, 1 << 16)
        return shown

    def round_trip(self) -> float:
        began = time.perf_counter()
        os.write(self.terminal, b"1+1\r")
        shown = self.until_prompt()
        seconds = time.perf_counter() - began
        require(b"2\r\n" in shown, shown)
        return seconds

    def drain(self) -> tuple[int, float]:
        """Counts the bytes, keeping none, and the time from the start to the last."""
        total, buffers = 0, [bytearray(1 << 16)]
        try:
            while size := os.readv(self.terminal, buffers):
                total += size
        except OSError:
            # Linux reports the end of a terminal as EIO.
            pass
        seconds = time.perf_counter() - self.began
        self.close()
        return total, seconds

    def close(self) -> None:
        os.close(self.terminal)
        os.waitpid(self.pid, 0)
