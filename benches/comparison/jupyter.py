"""Runs in ipykernel's environment. Each line is JSON: `null` to start a kernel, or a cell's code.

Its argument is the kernelspec's name. It answers with the seconds taken and the cell's result.
"""

import importlib
import json
import sys
import time
from typing import Any


def result_of(client: Any, code: str) -> str:
    messages: list[Any] = []
    reply = client.execute_interactive(code, output_hook=messages.append, timeout=100)
    assert reply["content"]["status"] == "ok", reply
    results = [message for message in messages if "data" in message["content"]]
    return "".join(result["content"]["data"]["text/plain"] for result in results)


def main() -> None:
    start = importlib.import_module("jupyter_client.manager").start_new_kernel
    manager = client = None
    for code in map(json.loads, sys.stdin):
        if code is None and manager and client:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
        began = time.perf_counter()
        if code is None:
            manager, client = start(kernel_name=sys.argv[1])
        result = result_of(client, code or "1+1")
        print(json.dumps([time.perf_counter() - began, result]), flush=True)
    if manager:
        manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    main()
