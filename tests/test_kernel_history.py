"""History, export, replay and restart."""

import json
import subprocess

from host import python

RUN_NOTEBOOK = """
import nbclient, nbformat
notebook = nbformat.read('work.ipynb', as_version=4)
nbformat.validate(notebook)
nbclient.NotebookClient(notebook, timeout=60).execute()
print(notebook.cells[-1].outputs[0]['data']['text/plain'])
"""


def test_history_lists_the_cells_and_follows_a_checkpoint(host):
    host.cell("first = 1")
    host.state("checkpoint", name="c")
    host.cell("second = 2")
    host.state("history").expect(has="first = 1").expect(has="second = 2")
    host.state("restore", name="c", session_id="copy").expect()
    assert "second" not in host.state("history", session_id="copy").expect(has="first = 1").body
    host.cell("first", session_id="copy").expect("1", cell=2)


def test_exported_notebook_is_valid_and_runs(host, place):
    full = python("3.13", full=True)
    plot = "import matplotlib.pyplot as plt\nplt.plot([1]);"
    for code in "x = 6", "!echo shell", plot, "1 / 0", "x * 7":
        host.cell(code, python=full)
    host.state("export", path="work.ipynb").expect()
    cells = json.loads((place.work / "work.ipynb").read_text())["cells"]
    assert "image/png" in json.dumps(cells[-3])
    env = {**place.env, "PATH": f"{full.removesuffix('/python')}:{place.env['PATH']}"}
    ran = subprocess.run([full, "-c", RUN_NOTEBOOK], cwd=place.work, env=env, capture_output=True)
    assert ran.stdout == b"42\n", ran.stderr


def test_exported_script_runs_and_overwrites_only_when_confirmed(host, place):
    host.cell("x = 6")
    host.cell("print(x * 7)")
    (place.work / "work.py").write_text("mine")
    host.state("export", path="work.py").refused("confirm")
    assert (place.work / "work.py").read_text() == "mine"
    host.state("export", path="work.py", confirm=True).expect()
    assert subprocess.check_output([python("3.11"), "work.py"], cwd=place.work) == b"42\n"


def test_replay_needs_confirmation_and_names_the_first_difference(host, place):
    host.cell("with open('effects', 'a') as file: file.write('x')")
    host.cell("print(6 * 7)")
    host.state("replay").refused("confirm")
    assert (place.work / "effects").read_text() == "x"
    host.state("replay", confirm=True).expect(differs_at=None)
    host.cell("open('effects').read()").expect("'xx'")
    host.state("replay", confirm=True).expect(differs_at=3)


def test_restart_clears_the_variables_and_keeps_the_interpreter(host):
    host.cell("x = 1", python=python("3.9"))
    host.state("restart").expect(status="idle")
    host.cell("import sys; 'x' in dir(), sys.version_info[1]").expect(has="(False, 9)")


def test_exported_script_goes_past_errors_awaits_magics_and_interrupts(host, place):
    full = python("3.13", full=True)
    for code in "x = 1\n1 / 0", "import asyncio\nx += await asyncio.sleep(0, 5)", "%time x *= 7":
        host.cell(code, python=full)
    host.cell("while True: pass", timeout_ms=200)
    host.control("interrupt", "python").expect(error="KeyboardInterrupt")
    host.cell("print('x is', x)")
    host.state("export", path="work.py").expect(has="cell 4 was interrupted")
    assert subprocess.check_output([full, "work.py"], cwd=place.work).endswith(b"x is 42\n")


def test_the_history_keeps_within_its_size_and_says_what_it_dropped(host, place):
    place.configure("max_transcript_mb = 1")
    for n in range(40):
        host.cell(f"x = {n}  # {'-' * 50_000}").expect()
    assert (place.run_folder("python") / "cells.jsonl").stat().st_size < 700_000
    host.state("export", path="out.py").expect(has="the earliest cells are missing")
    assert "x = 39" in (place.work / "out.py").read_text()
