"""The kernel runs on the project's own Python, and so do the commands that it starts."""

import subprocess
from pathlib import Path

import pytest
from host import PROJECT, python

ENVS = PROJECT / "target/test-env"
UV, POETRY = ENVS / "uv/bin/uv", ENVS / "poetry/bin/poetry"
PREFIX = "import sys; print(sys.prefix)"
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'


@pytest.fixture
def run(place):
    def command(*words, cwd=place.work):
        done = subprocess.run(words, cwd=cwd, env=place.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return command


@pytest.fixture
def venv(run):
    def make(folder):
        run(python("3.13"), "-m", "venv", "--without-pip", folder)
        return str(folder)

    return make


def commit(run):
    run("git", "init", "-q")
    run("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm.", "--allow-empty")


def expect_commands_use(host, prefix, **more):
    for name in "python", "python3":
        host.cell(f"!{name} -c '{PREFIX}'", **more).expect(prefix)


def test_the_nearest_venv_in_a_monorepo(place, run, venv):
    commit(run)
    top, billing = venv(place.work / ".venv"), venv(place.work / "billing/.venv")
    for folder in "billing/src", "docs":
        (place.work / folder).mkdir()
    host = place.serve()
    host.cell(PREFIX, session_id="a", cwd="billing/src").expect(billing)
    host.cell(PREFIX, session_id="b", cwd="docs").expect(top)
    host.cell("import os; print(os.getcwd())", session_id="a").expect(f"{place.work}/billing/src")
    host.cell("1", session_id="b", cwd="billing").expect(has=billing)
    host.cell("1", session_id="b", cwd="nowhere").refused("nowhere")
    expect_commands_use(host, billing, session_id="a")


def test_a_worktree_has_its_own_venv_or_borrows_aloud(place, run, venv):
    commit(run)
    main = venv(place.work / ".venv")
    run("git", "worktree", "add", "-q", "fix")
    host = place.serve()
    host.cell(PREFIX, session_id="a", cwd="fix").expect(has=main).expect(has="editable installs")
    own = venv(place.work / "fix/.venv")
    host.cell(PREFIX, session_id="b", cwd="fix").expect(own)


def test_a_uv_project(place, run):
    (place.work / "pyproject.toml").write_text(PYPROJECT)
    run(UV, "sync", "--offline", "-p", python("3.13"))
    place.env["PATH"] += f":{UV.parent}"
    host = place.serve()
    host.cell(PREFIX).expect(f"{place.work}/.venv")
    expect_commands_use(host, f"{place.work}/.venv")
    # It has no pip, and the one further along the path is another Python's.
    assert "poetry" not in host.cell("!pip list").expect().body
    assert "uv " not in host.cell("!pip freeze").expect().body
    host.cell("!pip show pip").expect(has="not found")


def test_a_poetry_project(place, run):
    (place.work / "pyproject.toml").write_text(PYPROJECT + "[tool.poetry]\npackage-mode = false\n")
    place.env["PATH"] += f":{POETRY.parent}"
    run(POETRY, "env", "use", python("3.13"))
    prefix = run(POETRY, "env", "info", "--path")
    assert not Path(prefix).is_relative_to(place.work)
    host = place.serve()
    host.cell(PREFIX).expect(prefix)
    host.cell("!pip --version").expect(has=prefix)


def test_a_conda_environment_that_is_active_or_named_by_the_project(place):
    prefix = ENVS / "conda-kernel"
    active = place.serve(CONDA_PREFIX=str(prefix))
    active.cell(PREFIX, session_id="a").expect(str(prefix))
    (place.home / ".conda").mkdir()
    (place.home / ".conda/environments.txt").write_text(f"/gone/conda-kernel\n{prefix}\n")
    (place.work / "environment.yml").write_text("name: conda-kernel\ndependencies: [python]\n")
    host = place.serve()
    host.cell(PREFIX).expect(str(prefix))
    host.cell("!echo $$CONDA_PREFIX").expect(str(prefix))
    host.cell("!pip --version").expect(has=str(prefix))
    expect_commands_use(host, str(prefix))


def test_a_global_install_is_announced_and_a_restart_finds_a_new_venv(place, run, venv):
    base = Path(python("3.11")).resolve()
    place.env["PATH"] = f"{base.parent}:{place.env['PATH']}"
    host = place.serve()
    for command in "%pip", "!pip":
        reply = host.cell(f"{command} install --no-index nothing-of-that-name").expect()
        assert reply.body.startswith("This installs into the global Python"), reply
    made = venv(place.work / ".venv")
    host.state("restart").expect(python=f"{made}/bin/python")


def test_a_restart_keeps_an_interpreter_that_was_chosen(host, place, venv):
    host.cell("1", python=python("3.9"))
    venv(place.work / ".venv")
    host.state("restart").expect(python=python("3.9"))


def test_a_leaked_pythonhome_is_dropped(place):
    place.serve(PYTHONHOME="/gone/usr").cell("6 * 7").expect("42")
