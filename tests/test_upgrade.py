"""Sessions and files outlive an upgrade: the released build and this one work on each other's."""

import json
import os
import shutil
import signal
import subprocess

import pytest
import tomllib
from host import BINARY, FIXTURES, PATIENCE, PROJECT, WAITING, is_alive, parse_header, until

RELEASED = PROJECT / "target/test-env/released/replhold"


@pytest.fixture
def old(place):
    """A server of the released build."""
    assert RELEASED.exists(), f"{RELEASED} is missing: run scripts/setup"
    return place.connect([RELEASED, "serve"])


@pytest.fixture(params=["released-holders", "released-server"])
def pair(request, old, host):
    """The server that starts the sessions, and the one that drives them."""
    return (old, host) if request.param == "released-holders" else (host, old)


def released_cli(place, *arguments):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE}
    done = subprocess.run([RELEASED, *arguments], cwd=place.work, env=place.env, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def statuses(host):
    rows = map(parse_header, host.call("session_list").expect().body.splitlines())
    return {row["session_id"]: row["status"] for row in rows}


def test_a_repl_is_driven_by_the_other_build(place, pair):
    starter, driver = pair
    starter.repl()
    starter.send("x = 6")
    driver.send("x * 7").expect("42", status=WAITING, prompt=">>> ")
    driver.send("def twice(n):\n    m = n\n\n    return 2 * m\ntwice(x)").expect("12")
    driver.raw("x + 1", keys=["enter"]).expect("7")
    driver.send("input('Name: ')").expect(prompt="Name: ")
    driver.send("Ada").expect("'Ada'")

    driver.send("import time; print('be' + 'gun'); time.sleep(600)", timeout_ms=0)
    until(lambda: driver.read(grep="^begun").body, "the sleep has begun")
    driver.control("pause").expect(status="paused")
    assert statuses(driver) == {"s": "paused"}
    driver.control("resume", timeout_ms=0).expect(status="running")
    driver.control("interrupt").expect(has="KeyboardInterrupt", status=WAITING)
    os.mkfifo(place.work / "pipe")
    driver.send("print(open('pipe').read()); time.sleep(600)", timeout_ms=0)
    waiting = driver.begin("session_read", session_id="s", wait_for="ready")
    (place.work / "pipe").write_text("ready")
    driver.finish(waiting).expect(has="ready", status="running")
    driver.control("interrupt").expect(status=WAITING)
    driver.read(screen=True).expect(has="KeyboardInterrupt")

    pid = place.meta()["pid"]
    driver.control("close").expect(status="completed")
    assert not is_alive(pid)
    starter.send("1").refused("closed")


def test_output_is_delivered_once_between_the_builds(place, pair):
    starter, driver = pair
    os.mkfifo(place.work / "pipe")
    os.mkfifo(place.work / "other")
    starter.start("cat pipe; cat other; exit 3", run_in_background=True).expect("")
    (place.work / "pipe").write_text("first\n")
    starter.read(wait_for="first").expect("first")
    starter.read(timeout_ms=0).expect("")
    (place.work / "other").write_text("second\n")
    until(lambda: statuses(driver) == {"s": "completed"}, "the command ends")
    driver.read().expect("second", exit_code=3)
    # A server records a delivery just after it has written the reply.
    driver.read().expect("", exit_code=3)
    starter.read().expect("", exit_code=3)


def test_a_question_and_a_refusal_of_the_other_builds_holder(pair):
    starter, driver = pair
    starter.repl("bash --norc")
    driver.send("read -s -p 'Password: ' word; echo ${#word}").expect(prompt_type="password")
    driver.send("hunter2").expect("7")
    driver.control("pause").expect(status="paused")
    driver.send("echo no").refused("paused", "resume")


def test_a_kernel_is_driven_by_the_other_build(pair):
    starter, driver = pair
    starter.cell("rows = [1, 2, 3]").expect(cell=1)
    driver.cell("sum(rows)").expect("6", cell=2)
    driver.cell("1 / 0").expect(error="ZeroDivisionError", has="division by zero")
    driver.state("vars").expect(has="rows: list (len 3, cell 1)")
    driver.cell("input('Name: ')").expect(status=WAITING, prompt="Name: ")
    driver.send("Ada", "python").expect("'Ada'")
    driver.cell("import time; print('begun'); time.sleep(600)", timeout_ms=0)
    until(lambda: driver.read("python", grep="^begun").body, "the cell has begun")
    driver.control("interrupt", "python").expect(error="KeyboardInterrupt")

    driver.state("checkpoint", name="three").expect()
    driver.cell("rows.clear()")
    driver.state("restore", name="three").expect(has="Restored")
    driver.cell("rows").expect("[1, 2, 3]")
    driver.state("history").expect(has="sum(rows)")
    driver.state("restore", name="three", session_id="copy").expect(has="Restored")
    driver.state("vars", session_id="copy").expect(has="rows: list (len 3, cell 1)")
    driver.control("close", "python").expect(status="completed")


def test_both_builds_count_each_others_sessions(place, old, host):
    place.configure("max_sessions = 4")
    started = [server.call("shell_exec", command="cat") for server in (host, old, host, old)]
    ids = [reply.expect().fields["session_id"] for reply in started]
    assert ids == ["cat", "cat-2", "cat-3", "cat-4"]
    for server in (host, old):
        server.start("cat").refused("max_sessions")
    host.control("close", "cat")
    old.repl("cat", "cat")
    host.start("cat").refused("max_sessions")
    host.start("cat", "cat").refused("already live")


def test_both_builds_start_sessions_at_once(old, host):
    calls = [
        (server, server.begin("shell_exec", command="true", run_in_background=True))
        for server in [old, host] * 20
    ]
    ids = {server.finish(call).expect().fields["session_id"] for server, call in calls}
    assert len(ids) == 40


def test_transcripts_and_event_logs_of_the_released_build(place, old, host):
    old.start("seq 1 3000; exit 3", "ended", max_chars=200).expect(exit_code=3)
    old.repl(session_id="closed")
    old.send("6 * 7", "closed").expect("42")
    old.control("close", "closed")
    old.repl(session_id="lost")
    old.send("'last' + ' words'", "lost")
    old.read("lost", grep="words")
    os.kill(place.meta("lost")["holder_pid"], signal.SIGKILL)
    old.kill()

    expected = {"ended": "completed", "lost": "lost"}
    until(lambda: statuses(host) == expected, "the holder is found dead")
    host.read("ended", from_line=2999).expect("2999\n3000", exit_code=3, lines=3000)
    host.read("lost", grep="last words").expect(has="'last words'", status="lost")
    assert ">>> 6 * 7\n42\n" in output(place.cli("logs", "closed"))
    saved = output(place.cli("save", "closed"))
    assert tomllib.loads(saved)["step"][1] == {"send": "6 * 7", "expect": "42"}
    # Only the comments differ: the released build's tell the reader to add the files.
    assert tomllib.loads(saved) == tomllib.loads(released_cli(place, "save", "closed"))


def test_workflows_saved_by_the_released_build(place, old):
    old.repl()
    old.send("6 * 7").expect("42")
    released_cli(place, "save", "s", "-o", "saved.toml")
    output(place.cli("eval", "saved.toml"))
    workflow = place.work / "saved.toml"
    workflow.write_text(workflow.read_text().replace('"42"', '"43"'))
    assert place.cli("eval", "saved.toml").returncode == 1


def test_checkpoints_and_history_of_a_released_kernel_that_crashed(place, old, host):
    old.cell("class Point:\n    def __init__(self, x): self.x = x\npoint = Point(6)")
    old.state("checkpoint", name="named").expect()
    old.cell("later = 7")
    automatic = place.meta("python")["kernel"]["automatic_checkpoint"]
    until(lambda: list(place.state.glob(f"**/{automatic}.ckpt")), "the automatic checkpoint")
    old.cell("import os; os._exit(5)").expect(status="completed")
    old.kill()

    host.state("history").expect(has="later = 7")
    host.cell("1").expect(has="exited with code 5").expect(has="point").expect(has=automatic)
    host.state("restore", name="named").expect(has="Restored")
    host.cell("Point(point.x * 7).x").expect("42")
    host.state("restore", name=automatic).expect(has="Restored")
    host.cell("point.x").expect("6")


def test_both_builds_add_versions_to_one_playbook_entry(place, old, host):
    def put(server, text, **more):
        return server.call("playbook", action="put", name="double", text=text, **more)

    double = "def double(n): return 2 * n"
    put(old, double, check="double(2) == 4").expect(version=1)
    for version in range(2, 6):
        put(host, f"{double}  # {version}").expect(version=version)
    put(old, double, check="double(3) == 6").expect(version=6)
    put(host, "def double(n): return n * n").refused("check 2, from version 6")
    put(host, "def double(n): return 6").refused("check 1, from version 1")
    host.call("playbook", action="rollback", name="double", version=2).expect(version=7)
    old.call("playbook", action="get", name="double").expect(f"{double}  # 2", checks=2)
    assert output(place.cli("playbook", "export")) == released_cli(place, "playbook", "export")


def test_settings_agents_and_mail_of_the_released_build(place, old, host):
    mail = "\"$REPLHOLD_BIN\" cell \"import replhold; replhold.message('parent', 'hello')\""
    command = ["sh", "-c", f'{mail} >&2; echo "$0 found it"', "{prompt}"]
    settings = (FIXTURES / "formats/1/config.toml").read_text()
    place.configure(f"{settings}\n[agent]\ncommand = {json.dumps(command)}")
    old.cell("import replhold; replhold.agent('scout', name='scout').wait()").expect(
        has="scout found it", messages=1
    )
    old.kill()

    assert output(place.cli("agent", "wait", "scout")) == "scout found it\n"
    host.state("restart").expect(messages=1)
    host.cell("import replhold; replhold.inbox()[0][:2]").expect("('scout', 'hello')")
    host.cell("replhold.agent('another').wait()").expect("'another found it'")


@pytest.mark.parametrize("imported_before", [False, True])
def test_a_released_kernel_imports_replhold_after_the_upgrade(place, imported_before):
    installed = place.root / "replhold"
    shutil.copy(RELEASED, installed)
    old = place.connect([installed, "serve"])
    old.cell("x = 6").expect()
    if imported_before:
        old.cell("import replhold; replhold.sessions()").expect()
    old.kill()
    installed.unlink()
    installed.symlink_to(BINARY)

    new = place.connect([installed, "serve"])
    new.cell("import replhold; py = replhold.shell('python3 -q', session_id='inner')").expect()
    holder = os.readlink(f"/proc/{place.meta('inner')['holder_pid']}/exe")
    assert holder == (f"{installed} (deleted)" if imported_before else str(BINARY))
    new.cell("reply = py.send(f'{x} * 7'); reply.output, reply.status").expect(
        "('42', 'awaiting_input')"
    )
    new.send("'shared'", "inner").expect("'shared'")
    new.cell("replhold.session('nobody').send('1')").expect(error="Error", has="nobody")
    new.cell("replhold.playbook.put('triple', 'def triple(n): return 3 * n')").expect("1")
    new.cell("replhold.skills.triple(x), replhold.inbox()").expect("(18, [])")
    new.cell("py.close()").expect()
    new.send("1", "inner").refused("closed")
