"""`replhold doctor`: each finding on a machine that really is in that state."""

import os
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from host import BINARY, PATIENCE, is_alive, python, until


@pytest.fixture(autouse=True)
def few_programs(place):
    """A PATH with no host on it, whatever this machine has."""
    folder = place.root / "bin"
    folder.mkdir()
    for name in ["bash", "bwrap"]:
        (folder / name).symlink_to(shutil.which(name))
    place.env["PATH"] = f"{folder}:{os.path.dirname(python('3.11'))}"


def doctor(place, code=0, within=()):
    """Maps each topic to its findings, as `grade text`."""
    options = {"cwd": place.work, "env": place.env, "text": True, "timeout": PATIENCE}
    done = subprocess.run([*within, BINARY, "doctor"], capture_output=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    findings, topic = {}, None
    for line in done.stdout.splitlines():
        topic = line[6:22].strip() or topic
        findings[topic] = f"{findings.get(topic, '')}\n{line[:6].strip()} {line[22:]}".strip()
    return findings


def apply_fix(place, finding):
    program, *arguments = shlex.split(finding.rpartition("Fix: ")[2])
    done = place.cli(*arguments)
    assert program == "replhold" and done.returncode == 0, done


def test_a_healthy_machine_passes_and_nothing_is_left_behind(place):
    place.env["TMPDIR"] = str(place.work)
    found = doctor(place)
    for topic in ["settings", "state", "probe", "kernel", "pythons", "sandbox", "sessions"]:
        assert found[topic].startswith("ok"), found
    assert "Python 3.11." in found["kernel"] and "3.11." in found["pythons"]
    assert "replhold install HOST" in found["hosts"]
    assert not place.state.exists() and os.listdir(place.home) == os.listdir(place.work) == []


def test_the_fallback_is_reported_when_the_probe_is_off(place):
    place.env["REPLHOLD_PROBE"] = "off"
    probe = doctor(place)["probe"]
    assert probe.startswith("note") and "unset REPLHOLD_PROBE" in probe


def test_the_kernel_is_tried_on_the_workspaces_own_python(place):
    (place.work / ".venv").symlink_to(os.path.dirname(os.path.dirname(python("3.13", full=True))))
    kernel = doctor(place)["kernel"]
    assert "Python 3.13." in kernel and ".venv" in kernel and "matplotlib" in kernel


def test_missing_programs_are_named_with_their_fixes(place):
    (place.root / "bin/bwrap").unlink()
    place.env["PATH"] = str(place.root / "bin")
    found = doctor(place, code=1)
    assert found["probe"].startswith("ok")
    assert found["kernel"].startswith("FAIL") and "3.9 or later" in found["kernel"]
    assert found["sandbox"].startswith("note") and "bubblewrap package" in found["sandbox"]


def test_bubblewrap_that_cannot_create_namespaces_is_told_from_one_that_can(place):
    limits = ["--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    sandbox = doctor(place, within=["bwrap", "--dev-bind", "/", "/", *limits])["sandbox"]
    assert sandbox.startswith("note") and "cannot create its namespaces" in sandbox
    assert "bwrap: " in sandbox and "bwrap-userns-restrict" in sandbox


def test_bad_settings_and_an_unusable_state_folder_fail(place):
    place.configure("\nidle_expiry = 5")
    assert "config.toml, line 2" in doctor(place, code=1)["settings"]
    place.env["REPLHOLD_HOME"] = str(place.state / "config.toml/state")
    assert doctor(place, code=1)["state"].startswith("FAIL cannot write")


def test_a_hosts_entry_is_checked_and_its_fix_works(place):
    settings = place.home / ".cursor/mcp.json"
    settings.parent.mkdir()
    missing = doctor(place)["cursor"]
    assert missing.startswith("note not in")
    apply_fix(place, missing)

    settings.write_text(settings.read_text().replace(str(BINARY), "/moved/replhold"))
    moved = doctor(place, code=1)["cursor"]
    assert "no such program" in moved
    apply_fix(place, moved)
    assert doctor(place)["cursor"].startswith("ok runs")

    settings.write_text("{")
    assert "line 1" in doctor(place, code=1)["cursor"]


def test_a_session_in_use_is_not_stale_and_is_left_alone(place, host):
    host.repl()
    host.send("total = 42")
    assert doctor(place)["sessions"] == "ok 1 live, none stale"
    host.send("total").expect("42")


def forget(place):
    then = time.time() - 3.5 * 24 * 60 * 60
    for path in place.run_folder().iterdir():
        os.utime(path, (then, then))


def kill_holder(place):
    pid = place.meta()["holder_pid"]
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_alive(pid), "the holder's death")


def delete_workspace(place):
    (place.root / "other one").rmdir()


@pytest.mark.parametrize(
    "mishap, words",
    [(forget, "for 3d"), (kill_holder, "lost its holder"), (delete_workspace, "folder is gone")],
)
def test_stale_sessions_of_any_workspace_are_listed_and_their_fix_works(place, mishap, words):
    (place.root / "other one").mkdir()
    other = place.serve("--workspace", place.root / "other one")
    other.repl()
    # Once the holder has answered this, it has finished recording the reply before.
    other.call("session_list")
    mishap(place)
    stale = doctor(place)["sessions"]
    assert stale.startswith('note "s" in') and words in stale
    apply_fix(place, stale)
    assert doctor(place)["sessions"] == "ok 0 live, none stale"


def test_a_stopped_holder_fails_with_the_way_to_continue_it(place, host):
    host.repl()
    pid = place.meta()["holder_pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert f"kill -CONT {pid}" in doctor(place, code=1)["sessions"]
    finally:
        os.kill(pid, signal.SIGCONT)
    host.send("40 + 2").expect("42")
