"""Many sends whose right reply is known, to count the wrong ones."""

from __future__ import annotations

import itertools
import re
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from random import Random

from harness.client import WAITING, Client, Reply, require
from harness.place import Place
from harness.processes import running
from harness.report import cores, table
from harness.servers import server

from .outcome import Outcome, moment
from .programs import DECLARING, PROGRAMS, Program

EARLY, MISSED, MISATTRIBUTED = FAULTS = ("early returns", "missed prompts", "misattributed")
TOKEN = re.compile(r"7\d{8}")


@dataclass(frozen=True)
class Send:
    input: str
    first: str
    fake: str
    last: str

    def fault(self, reply: Reply) -> str | None:
        if reply.status == WAITING and reply.body == f"{self.first}\n{self.fake}{self.last}":
            return None
        if reply.status != WAITING:
            return MISSED
        is_start = f"{self.first}\n{self.fake}".startswith(reply.body)
        return EARLY if is_start else MISATTRIBUTED


def compose(program: Program, number: int, random: Random) -> Send:
    first, last = (str(700_000_000 + 2 * number + index) for index in (0, 1))
    pause, fake = program.no_pause, ""
    if random.random() < 0.5:
        # A few pauses outlast any silence that could be taken for a prompt.
        seconds = moment(random, 0.05, 1) if random.random() < 0.02 else moment(random, 1e-4, 0.02)
        times = {"seconds": f"{seconds:.4f}", "ms": int(seconds * 1e3), "us": int(seconds * 1e6)}
        pause = random.choice(program.pauses).format(**times)
        fake = program.prompt if random.random() < 0.1 else ""
    return Send(
        program.line.format(first=first, last=last, pause=pause, fake=fake), first, fake, last
    )


def catch_up(client: Client, send: Send, reply: Reply) -> bool:
    """Waits out an input whose reply came early. Returns whether all its output arrived once."""
    tokens = TOKEN.findall(reply.body)
    if send.last not in tokens:
        tokens += TOKEN.findall(client.call("session_read", wait_for=send.last).body)
    tokens += TOKEN.findall(client.call("session_read").body)
    return tokens == [send.first, send.last]


def lane(
    outcome: Outcome, name: str, command: str, probe: str, count: int, place: Place, random: Random
) -> None:
    program, client = PROGRAMS[name], place.serve(probe)

    def start() -> None:
        reply = client.call("shell_exec", command=command, session_id="s", timeout_ms=90_000)
        reply.expect(WAITING)
        # On busy cores a slow start can pass for a prompt. The count begins once it has answered.
        hello = compose(program, 49_999_999, Random(0))
        reply = client.call("shell_send", input=hello.input, timeout_ms=90_000)
        require(catch_up(client, hello, reply), f"{hello.input!r} got {reply.text!r}")

    start()
    for number in range(count):
        send = compose(program, number, random)
        reply = client.call("shell_send", input=send.input)
        story = f"{name}, probe {probe}, send {number}: {send.input!r} got {reply.text!r}"
        require(not reply.is_error, story)
        is_sure = reply.fields.get("sure") != "false"
        group = f"{probe} {'sure' if is_sure else 'sure=false'} {'fake' if send.fake else 'plain'}"
        fault = send.fault(reply)
        outcome.add(f"{group} sends")
        outcome.add(f"{name} {probe} sends")
        outcome.add(f"{name} {probe} unsure", not is_sure)
        if name in DECLARING and not is_sure:
            outcome.violation(f"not sure: {story}")
        if fault is None:
            continue
        outcome.add(f"{group} {fault}")
        outcome.add(f"{name} {probe} wrong")
        if is_sure:
            outcome.violation(f"{fault}: {story}")
        else:
            outcome.guessed_wrong(f"{fault}: {story}")
            if fault == EARLY:
                if catch_up(client, send, reply):
                    continue
                outcome.violation(f"output was lost or repeated after {story}")
        # A fresh session keeps one fault from being counted again in the sends after it.
        client.call("session_control", action="close")
        start()


def run(outcome: Outcome, options: Namespace) -> None:
    kinds = list(itertools.product(range(options.copies), options.programs, options.probe))
    weights = [PROGRAMS[name].weights[probe == "off"] for _, name, probe in kinds]
    ends = [options.sends * total // sum(weights) for total in itertools.accumulate(weights)]
    sizes = {kind: end - start for kind, start, end in zip(kinds, [0, *ends], ends) if end > start}
    with ExitStack() as stack:
        commands = {}
        for name in options.programs:
            arguments = stack.enter_context(server(PROGRAMS[name].server))
            commands[name] = PROGRAMS[name].command.replace("{server}", arguments)
        lanes = {
            f"{name}, probe {probe}, copy {copy}": partial(
                lane, outcome, name, commands[name], probe, count
            )
            for (copy, name, probe), count in sizes.items()
        }
        stack.enter_context(running(cores(), ["sh", "-c", "while kill -0 $PPID; do :; done"]))
        outcome.run(lanes)

    counts, rows = outcome.counts, []
    for group in itertools.product(("on", "off"), ("sure", "sure=false"), ("plain", "fake")):
        sends, *faults = (counts[" ".join([*group, what])] for what in ("sends", *FAULTS))
        if sends:
            output = "imitates the prompt" if group[2] == "fake" else "plain"
            rows.append([*group[:2], output, sends, *faults, f"{sum(faults) / sends:.3%}"])
    heads = ["Probe", "Reply", "Output", "Sends", *map(str.capitalize, FAULTS), "Wrong"]
    columns = list(itertools.product(options.probe, ("sends", "unsure", "wrong")))
    by_program = [
        [name, *(counts[f"{name} {probe} {what}"] for probe, what in columns)]
        for name in options.programs
    ]
    program_heads = ["Program", *(f"Probe {probe}: {what}" for probe, what in columns)]
    outcome.summary = f"{table(heads, rows)}\n\n{table(program_heads, by_program)}"
