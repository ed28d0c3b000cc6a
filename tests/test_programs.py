"""The survey's steps, live, in those of its programs that the tests install."""

import json
import os
import subprocess
import sys

import pytest
from host import BINARY, PROJECT

sys.path.append(str(PROJECT / "benches"))

from survey.program import PROGRAMS  # noqa: E402

DECLARING = {
    "bash",
    "bash 4.4",
    "zsh",
    "fish",
    "dash",
    "python",
    "IPython",
    "pdb",
    "ipdb",
    "node",
    "gdb",
    "psql",
}


@pytest.mark.parametrize("name", [name for name, program in PROGRAMS.items() if program.in_tests])
def test_every_step_is_right(probe, name):
    mode = "on" if probe else "off"
    command = [sys.executable, PROJECT / "benches/programs", "--installed", "--json"]
    env = {**os.environ, "REPLHOLD": str(BINARY)}
    run = subprocess.run([*command, "--only", name, "--probe", mode], env=env, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    result = json.loads(run.stdout)[name][mode]
    assert result["waits"] >= 6
    assert name not in DECLARING or result["sure"] == result["waits"]
