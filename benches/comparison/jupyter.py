"""Runs in ipykernel's environment. For each line, `start` or `cell`, prints the seconds taken."""

import importlib
import sys
import time
from typing import Any


def cell(client: Any) -> None:
    messages: list[Any] = []
    client.execute_interactive("1+1", output_hook=messages.append, timeout=60)
    results = [
        message["content"] for message in messages if message["msg_type"] == "execute_result"
    ]
    assert [result["data"]["text/plain"] for result in results] == ["2"], messages


def main() -> None:
    start = importlib.import_module("jupyter_client.manager").start_new_kernel
    manager = client = None
    for line in sys.stdin:
        if line == "start\n" and manager and client:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
        began = time.perf_counter()
        if line == "start\n":
            manager, client = start()
        cell(client)
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    main()
