"""A short endurance run, and proof that each of its parts notices a fault."""

import json
import os
import subprocess
import sys

import pytest
from host import BINARY, PROJECT

# Passes calls to the real server, and does one thing wrong.
SABOTEUR = """#!{python}
import glob, json, os, re, subprocess, sys
if sys.argv[1] != "serve":
    os.execv({binary!r}, sys.argv)
server = subprocess.Popen([{binary!r}, "serve"], stdin=-1, stdout=-1, text=True, bufsize=1)

def ask(line):
    server.stdin.write(line)
    return json.loads(server.stdout.readline()) if '"id"' in line else None

for line in sys.stdin:
    if reply := ask(line):
        arguments = json.loads(line)["params"].get("arguments", dict())
        for block in reply["result"].get("content", []):
            text = block["text"]
            {fault}
            block["text"] = text
        print(json.dumps(reply), flush=True)
"""
ONE_PROGRAM = "--only sends --programs dash --probe on --sends 4"


def endure(flags, binary=BINARY):
    command = [sys.executable, PROJECT / "benches/endure", "--quick", "--json", "--seed", "1"]
    env = {**os.environ, "REPLHOLD": str(binary)}
    return subprocess.run([*command, *flags.split()], env=env, capture_output=True, text=True)


def counts_of_clean_run(part):
    run = endure(f"--only {part}")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)["parts"][part]["counts"]


def test_no_sure_reply_is_early_late_or_misattributed():
    counts = counts_of_clean_run("sends")
    assert sum(n for key, n in counts.items() if key.endswith(("plain sends", "fake sends"))) == 260
    assert counts["on sure plain sends"] > counts.get("on sure=false plain sends", 0)
    assert counts["on sure fake sends"] > 0


def test_killed_servers_lose_and_repeat_nothing():
    assert counts_of_clean_run("kills")["kills"] == 24


def test_stored_files_open_after_their_writer_is_killed():
    counts = counts_of_clean_run("writes")
    assert (counts["floods"], counts["checkpoints"]) == (2, 2)


def test_starts_and_closes_leave_nothing_behind():
    assert counts_of_clean_run("starts")["cycles"] == 60


def test_full_disk_and_deleted_files_are_explained():
    assert counts_of_clean_run("mishaps")["mishaps"] == 3


FAULTS = {
    "early returns": (ONE_PROGRAM, r"text = re.sub(r'\n700000001$', '', text)"),
    "missed prompts": (
        ONE_PROGRAM,
        "if '700000001' in text: text = text.replace('awaiting_input', 'running')",
    ),
    "misattributed": (ONE_PROGRAM, "text = text.replace('700000001', '700000003')"),
    "inputs run twice": (
        "--only kills --kills 1",
        """if arguments.get('input') == ':': ask(line.replace('":"', '"job 0 0; job 0 0"'))""",
    ),
    "torn ['extra.json']": (
        "--only writes --writes 1",
        "[open(run + '/extra.json', 'w') for run in glob.glob('../state/workspaces/*/runs/*')]",
    ),
    "left behind": (
        "--only starts --starts 1",
        "if 'action' in arguments: subprocess.Popen(['sleep', '600'])",
    ),
    "nothing matches": ("--only mishaps", "text = text.replace(os.environ['HOME'][:-5], '')"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_fails_the_run_and_is_named_with_its_seed(words, tmp_path):
    flags, fault = FAULTS[words]
    saboteur = tmp_path / "replhold"
    saboteur.write_text(SABOTEUR.format(python=sys.executable, binary=str(BINARY), fault=fault))
    saboteur.chmod(0o755)
    run = endure(flags, saboteur)
    assert run.returncode == 1
    assert "VIOLATION seed 1" in run.stderr and words in run.stderr, run.stderr


def test_unknown_part_is_refused_with_the_choices():
    run = endure("--only send")
    assert run.returncode == 2 and "choose from sends, kills" in run.stderr
