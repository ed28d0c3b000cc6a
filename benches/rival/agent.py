"""The scripted baseline. The task comes on standard input.

Usage: agent.py LOG. Its calls and their replies are added to the file LOG.
"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path

GROUPS = ["databases", "debuggers", "installers", "recovery", "repls"]


def main() -> None:
    # Not through PYTHONPATH, which the tasks' own programs would inherit.
    benches = Path(__file__).resolve().parents[1]
    sys.path[:1] = [str(benches), str(benches.parent / "fixtures/agents")]
    from connection import CallLog

    from rival.tool import Shell
    from scripts import perform

    for group in GROUPS:
        importlib.import_module(f"rival.{group}")
    print(perform(sys.stdin.read(), "rival", Shell(CallLog(sys.argv[1]))))


if __name__ == "__main__":
    main()
