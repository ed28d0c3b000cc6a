"""A full disk, a deleted socket and a deleted workspace: each call works or names the cause."""

from __future__ import annotations

import re
import shutil
from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

from harness.client import WAITING, Client, Reply, require
from harness.place import Place
from harness.processes import unshare
from harness.report import table

from .outcome import Outcome

#: What was tried, and what was said.
Said = dict[str, str]
NO_SPACE = r"(?i)no space left|disk is full|full disk"


def explained(reply: Reply, cause: str) -> str:
    """The line of a reply that names the cause."""
    lines = [line for line in reply.text.splitlines() if re.search(cause, line)]
    require(lines, f"nothing matches {cause!r} in {reply.text!r}")
    return lines[0]


def start_repl(client: Client) -> None:
    client.call("shell_exec", session_id="s", command="python3 -q").expect(WAITING)
    client.call("shell_send", session_id="s", input="x = 40").expect(WAITING, "")


def check_repl(client: Client) -> None:
    reply = client.call("shell_send", session_id="s", input="x + 2").expect(WAITING)
    require("42" in reply.body.splitlines(), reply.text)


def full_disk(place: Place) -> Said:
    script = 'mount -t tmpfs -o size=4m,mode=700 tmpfs "$REPLHOLD_HOME" && exec "$@"'
    client = place.serve(under=[*unshare("--mount"), "sh", "-c", script, "sh"])
    start_repl(client)
    save = partial(client.call, "kernel_state", action="checkpoint", name="saved")
    client.call("kernel_exec", code="y = 1").expect("idle")
    save().expect("idle")
    # The small disk exists only for the server and what it starts.
    filler = Path(f"/proc/{client.process.pid}/root{place.state}/filler")
    with suppress(OSError), filler.open("wb") as file:
        file.write(bytes(8 << 20))
    require(shutil.disk_usage(filler).free == 0, "the disk could not be filled")

    flood = client.call("shell_send", session_id="s", input="print('line\\n' * 20_000)")
    said = {"output": explained(flood.expect(WAITING), NO_SPACE)}
    said["a new session"] = explained(client.call("shell_exec", command="cat"), NO_SPACE)
    client.call("kernel_exec", code="y = bytes(1_000_000)").expect("idle")
    said["a checkpoint"] = explained(save(), NO_SPACE)
    check_repl(client)

    filler.unlink()
    check_repl(client)
    client.call("shell_exec", command="echo again").expect("completed", "again")
    client.call("kernel_state", action="restore", name="saved").expect("idle")
    client.call("kernel_exec", code="y").expect("idle", "1")
    return said


def deleted_socket(place: Place) -> Said:
    first = place.serve()
    start_repl(first)
    first.kill()
    (place.run_folder("s") / "socket").unlink()
    client = place.serve()
    reply = client.call("shell_send", session_id="s", input="x + 2")
    if reply.is_error:
        return {"a send": explained(reply, "socket")}
    reply.expect(WAITING, "42")
    return {"a send": "(it works)"}


def deleted_workspace(place: Place) -> Said:
    client = place.serve()
    start_repl(client)
    shutil.rmtree(place.work)
    check_repl(client)
    cause = re.escape(str(place.work))
    said = {
        "a new session": explained(client.call("shell_exec", command="pwd"), cause),
        "a new kernel": explained(client.call("kernel_exec", code="1"), cause),
    }
    client.call("session_control", session_id="s", action="close").expect("completed")
    return said


def run(outcome: Outcome, _: Namespace) -> None:
    mishaps = {
        f.__name__.replace("_", " "): f for f in (full_disk, deleted_socket, deleted_workspace)
    }
    rows: list[list[str]] = []

    def lane(name: str, place: Place, _: Random) -> None:
        for attempt, words in mishaps[name](place).items():
            words = re.sub(rf"{re.escape(str(place.root))}(/state[\w/.-]*)?", "…", words)
            rows.append([name, attempt, words])
        outcome.add("mishaps")

    outcome.run({name: partial(lane, name) for name in mishaps})
    outcome.summary = table(["Mishap", "Then", "The reply says"], sorted(rows))
