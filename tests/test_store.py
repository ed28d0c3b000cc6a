"""The state folder's lock, ids and unpacked files, and a system that has run short."""

import fcntl
import os
import resource
import shutil
import subprocess
import sys

import pytest
from host import BINARY, PROJECT, WAITING


@pytest.mark.parametrize("timeout_ms", [0, 300])
def test_a_start_behind_a_stuck_lock_is_refused_and_the_rest_works(place, host, timeout_ms):
    host.repl()
    with open(place.run_folder().parents[1] / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        host.start("touch ran", "late", timeout_ms=timeout_ms).refused(
            "Nothing was started", "lock"
        )
        host.send("6 * 7").expect("42")
    host.start("true", "late").expect(status="completed")
    assert not (place.work / "ran").exists()


def test_hundreds_of_starts_that_will_not_wait_all_get_their_turn(host):
    calls = [host.begin("shell_exec", command="true", run_in_background=True) for _ in range(200)]
    ids = {host.finish(call).expect().fields["session_id"] for call in calls}
    assert ids == {"true", *(f"true-{number}" for number in range(2, 201))}


def test_only_live_sessions_count_towards_the_limit(place, host):
    place.configure("max_sessions = 2")
    host.repl("cat", "first")
    for _ in range(70):
        host.call("shell_exec", command="true").expect(status="completed")
    host.repl("cat", "second")
    host.start("cat", "third").refused("max_sessions")
    host.control("close", "first")
    host.repl("cat", "true-7")
    host.start("cat", "first").refused("max_sessions")


@pytest.mark.parametrize("damage", ["", "{}", '{"ids":[],"live_when_pruned":0}', None])
def test_the_limit_holds_when_the_list_of_live_ids_is_damaged(place, host, damage):
    place.configure("max_sessions = 1")
    host.repl("cat")
    listed = place.run_folder().parents[1] / "live.json"
    if damage is None:
        listed.unlink()
    else:
        listed.write_text(damage)
    host.start("cat", "second").refused("max_sessions")


def emptied(path):
    path.write_bytes(b"")


def overwritten(path):
    path.write_bytes(b"(" * path.stat().st_size)


def made_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


def folder_made_a_file(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


@pytest.mark.parametrize("damage", [emptied, overwritten, made_a_folder, folder_made_a_file])
def test_a_damaged_unpacked_file_is_mended(place, host, damage):
    host.cell("1").expect("1")
    (source,) = place.state.glob("python/*/replhold/_kernel/cells.py")
    shim = min(path for path in place.state.glob("shims/*/**/*") if path.is_file())
    whole = {path: path.read_bytes() for path in (source, shim)}
    for path in whole:
        damage(path)
    host.cell("6 * 7", session_id="second").expect("42")
    host.start("bash").expect(status=WAITING)
    assert {path: path.read_bytes() for path in whole} == whole


def test_damaged_bytecode_is_compiled_again(place, host):
    host.cell("1").expect("1")
    (cached,) = place.state.glob("python/*/replhold/_kernel/__pycache__/cells.*.pyc")
    cached.write_bytes(cached.read_bytes()[:100])
    host.cell("6 * 7", session_id="second").expect("42")


def test_a_server_with_no_descriptor_left_does_not_call_a_live_session_lost(place, host):
    host.repl()
    starved = place.serve()
    limits = resource.prlimit(starved.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(starved.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    starved.read(timeout_ms=0).refused("descriptors")
    resource.prlimit(starved.process.pid, resource.RLIMIT_NOFILE, limits)
    starved.send("6 * 7").expect("42")


def test_running_out_of_terminals_is_not_taken_for_a_full_disk(place):
    one_terminal = (
        "mount -t devpts -o newinstance,max=1,ptmxmode=666 devpts /dev/pts && "
        'mount --bind /dev/pts/ptmx /dev/ptmx && exec "$0" serve'
    )
    as_root = ["--map-root-user"] if os.geteuid() else []
    host = place.connect(["unshare", *as_root, "--mount", "sh", "-c", one_terminal, BINARY])
    host.repl("cat")
    host.start("cat", "second").refused("open a terminal", "close some sessions")


def test_the_benchmark_of_two_builds_gets_right_answers():
    command = [sys.executable, PROJECT / "benches/against", "--quick", "--other", BINARY]
    env = {**os.environ, "REPLHOLD": str(BINARY)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| A kernel cell, after 50 ms |" in done.stdout
