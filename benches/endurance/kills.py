"""SIGKILLs of the server at random moments, while it feeds a REPL, a shell and a kernel."""

from __future__ import annotations

import re
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from random import Random

from harness.client import WAITING, Client, Gone, Reply, require
from harness.place import Place

from .outcome import Outcome, moment, shares

# Each input notes its number in a file, which tells what ran whatever became of the reply.
PYTHON_JOB = """import time
def job(n, pause):
    with open('ran', 'a') as file: print(n, file=file)
    print(f'out-{n}-a', flush=True); time.sleep(pause); print(f'out-{n}-b')
"""
SHELL_JOB = "job() { echo $1 >>ran; echo out-$1-a; sleep $2; echo out-$1-b; }"
INPUTS = {
    "repl": ("job({}, {})", "if True:\n    job({}, {})\n"),
    "shell": ("job {} {}", "if true; then\n  job {} {}\nfi"),
    "kernel": ("job({}, {})",),
}
OUTPUT = re.compile(r"out-\d+-[ab]")
PAGE_LINES = 2000


def submit(client: Client, session: str, text: str) -> Reply:
    if session == "kernel":
        return client.call("kernel_exec", session_id=session, code=text).expect("idle")
    return client.call("shell_send", session_id=session, input=text).expect(WAITING)


def transcript(client: Client, session: str) -> str:
    page = partial(client.call, "session_read", session_id=session, max_chars=1_000_000)
    lines = int(page(from_line=-1).fields["lines"])
    starts = range(1, lines + 1, PAGE_LINES)
    return "\n".join(page(from_line=start, max_lines=PAGE_LINES).body for start in starts)


def audit(answered: Iterable[int], ran: list[int], stored: str, delivered: str) -> list[str]:
    """Every way in which the record of what ran differs from what was answered and shown."""
    runs, outputs = Counter(ran), Counter(OUTPUT.findall(stored))
    due = {f"out-{number}-{half}" for number in runs for half in "ab"}
    faults: dict[str, Iterable[object]] = {
        "inputs run twice": (number for number in runs if runs[number] > 1),
        "inputs answered but never run": set(answered) - set(runs),
        "output missing from the transcript": due - set(outputs),
        "output twice in the transcript": (line for line in outputs if outputs[line] > 1),
        "output in no reply": due - set(OUTPUT.findall(delivered)),
    }
    found = {fault: sorted(map(str, cases)) for fault, cases in faults.items()}
    return [f"{fault} ({len(cases)}): {cases[:10]}" for fault, cases in found.items() if cases]


def lane(outcome: Outcome, kills: int, place: Place, random: Random) -> None:
    client = place.serve()
    for session, command in (("repl", "python3 -q"), ("shell", "bash --norc")):
        client.call("shell_exec", session_id=session, command=command).expect(WAITING)
    for session in INPUTS:
        submit(client, session, SHELL_JOB if session == "shell" else PYTHON_JOB)
    pids = {session: place.pid(session) for session in INPUTS}
    (place.work / "ran").touch()

    number, answered, delivered = 0, [], []
    for _ in range(kills):
        killer = threading.Timer(moment(random, 1e-4, 0.1), client.process.kill)
        # How many inputs fit before the kill varies, and must not shift the later choices.
        choices = Random(random.random())
        killer.start()
        with suppress(Gone):
            while True:
                number += 1
                session = choices.choice(list(INPUTS))
                text = choices.choice(INPUTS[session]).format(number, choices.choice([0, 0, 0.005]))
                reply = submit(client, session, text)
                require(f"out-{number}-b" in reply.body, f"{session}: {text!r} got {reply.text!r}")
                answered.append(number)
                delivered.append(reply.body)
        killer.join()
        client.kill()
        outcome.add("kills")
        client = place.serve()

    for session, pid in pids.items():
        delivered.append(submit(client, session, ":" if session == "shell" else "pass").body)
        require(place.pid(session) == pid, f"the session {session} was lost")
    ran = [int(line) for line in (place.work / "ran").read_text().split()]
    stored = "\n".join(transcript(client, session) for session in INPUTS)
    outcome.add("inputs", len(ran))
    outcome.add("unanswered", len(set(ran) - set(answered)))
    faults = audit(answered, ran, stored, "\n".join(delivered))
    require(not faults, "; ".join(faults))


def run(outcome: Outcome, options: Namespace) -> None:
    counts = enumerate(shares(options.kills, 4))
    outcome.run({f"lane {index}": partial(lane, outcome, kills) for index, kills in counts})
    done = outcome.counts
    outcome.summary = (
        f"{done['kills']:,} SIGKILLs of the server. {done['inputs']:,} inputs ran, "
        f"{done['unanswered']:,} of them "
        "for a server that died before it could reply."
    )
