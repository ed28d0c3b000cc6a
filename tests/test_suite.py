"""The tasks in the binary: each can be done in three ways, and cannot be done by a shortcut."""

import json
import re

import pytest
import tomllib
from host import FIXTURES, PROJECT

SUITE = PROJECT / "suite"
NAMES = sorted(str(path.relative_to(SUITE).with_suffix("")) for path in SUITE.glob("*/*.toml"))
AGENT = "python3 -B agents/suite.py {mcp_config} "


def runs(place, name, *flags):
    done = place.cli("eval", "--suite", "--only", name, "--json", *flags, cwd=FIXTURES)
    assert done.returncode in (0, 1), done.stderr
    (result,) = json.loads(done.stdout)["results"]
    return result["runs"]


@pytest.mark.parametrize("name", NAMES)
def test_its_steps_and_two_honest_agents_pass_and_a_lazy_one_fails(place, name):
    for seed, way in enumerate([None, "direct", "roundabout", "lazy"]):
        agent = ["--agent", AGENT + way] if way else []
        (run,) = runs(place, name, "--seed", str(seed), *agent)
        assert run["verdict"] == ("wrong" if way == "lazy" else "passed"), (way, run)


@pytest.mark.parametrize("name", NAMES)
def test_it_has_seeded_values_and_does_not_name_us(name):
    task = tomllib.loads((SUITE / f"{name}.toml").read_text())
    assert any("run" not in value for value in task["values"].values())
    assert task["needs"] and ("answer" in task or "check" in task)
    shown = json.dumps([task["task"], task.get("kill_host"), task.get("files")])
    assert not re.search("replhold|shell_exec", shown, re.IGNORECASE)


def test_the_binary_lists_them_all_with_what_they_need(place):
    listed = json.loads(place.cli("eval", "--suite", "--list", "--json").stdout)
    assert [task["name"] for task in listed] == NAMES and len(NAMES) >= 30
    assert all(task["task"] and task["needs"] and not task["missing"] for task in listed)


def test_a_task_whose_program_is_missing_is_skipped_by_name(place):
    folders = place.env["PATH"].split(":")
    links = place.root / "bin"
    links.mkdir()
    for program in (path for folder in folders for path in PROJECT.joinpath(folder).glob("*")):
        if program.name != "gdb" and not (links / program.name).is_symlink():
            (links / program.name).symlink_to(program)
    place.env["PATH"] = str(links)
    done = place.cli("eval", "--suite", "--only", "debuggers/crash,post-mortem")
    assert done.returncode == 0 and "Skipped debuggers/crash, which needs gdb." in done.stdout
    done = place.cli("eval", "--suite", "--only", "debuggers/crash")
    assert done.returncode == 2 and "needs gdb" in done.stderr
