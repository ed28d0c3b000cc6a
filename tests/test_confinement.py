"""`--sandbox`, `--ephemeral` and withheld variables."""

import json
import socket
import subprocess

import pytest
from host import BINARY, WAITING, is_alive, until

CONNECT = """python3 -c "import socket; socket.socket({}).connect({!r}); print('connected')" """


def test_confined_session_writes_only_in_the_workspace_and_its_own_tmp(place):
    (place.home / "readable").write_text("from home")
    host = place.serve("--sandbox")
    host.start("cat ~/readable >copy && echo t >/tmp/t && cat /tmp/t copy").expect("t\nfrom home")
    assert (place.work / "copy").read_text() == "from home"
    host.start("echo x >~/readable").expect(has="Read-only", exit_code=1)
    host.start(f"echo x >{place.root}/beside")
    host.cell("1")
    host.state("export", path=f"{place.home}/out.py").refused("Read-only")
    assert not (place.root / "beside").exists()


def test_network_is_denied_unless_allowed(place):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = CONNECT.format("", server.getsockname())
        place.serve("--sandbox").start(connect).expect(has="refused", exit_code=1)
        online = place.serve("--sandbox", "--allow-network")
        online.start(connect, "online").expect("connected")
    place.serve("--sandbox").read("online").refused("No session")


def test_confined_and_unconfined_are_kept_apart(place, host):
    place.configure("max_sessions = 2 # marker")
    host.repl("cat", "outside")
    host.cell("secret = 1")
    host.state("checkpoint", name="outer")
    confined = place.serve("--sandbox")
    confined.send("x", "outside").refused("No session")
    confined.state("restore", name="outer").refused("No checkpoint")
    assert "marker" not in confined.start(f"cat {place.state}/config.toml; env").body
    reach = f"cd {place.run_folder('outside')} && " + CONNECT.format("socket.AF_UNIX", "socket")
    confined.start(reach).expect(has="No such file", exit_code=1)
    confined.start(f"ls /proc/{place.meta('outside')['holder_pid']}/root/").expect(has="denied")
    confined.cell("import replhold; replhold.agent('x')").expect(has="sandbox", error="Error")
    confined.control("close", "python")
    for name in "a", "b":
        confined.repl("cat", name)
    confined.start("cat", "c").refused("max_sessions")
    host.read("a").refused("No session")


def test_confined_session_outlives_its_server_and_a_person_reaches_it(place):
    first = place.serve("--sandbox")
    first.repl().expect(sure=None)
    pid = int(first.send("import os; total = 42; os.getpid()").body)
    first.cell("import replhold; replhold.session('s').send('total').output").expect("'42'")
    first.state("checkpoint", name="inner").expect()
    first.kill()
    place.serve("--sandbox").send("total").expect("42", status=WAITING)
    assert place.cli("send", "s", "total + 1").stdout.endswith("\n43\n")
    assert [entry["sandbox"] for entry in json.loads(place.cli("ls", "--json").stdout)] == [
        True
    ] * 2
    assert "closed s" in place.cli("close", "--all").stdout
    assert not is_alive(pid)


@pytest.mark.parametrize("lack", ["program", "namespaces"])
def test_sandbox_that_cannot_be_enforced_refuses_to_start(place, lack):
    within = "bwrap --dev-bind / / --unshare-user --disable-userns --cap-drop ALL".split()
    command = [*(within if lack == "namespaces" else ["env", "PATH=/nowhere"]), BINARY]
    options = {"cwd": place.work, "env": place.env, "capture_output": True, "text": True}
    done = subprocess.run([*command, "serve", "--sandbox"], input="", **options)
    assert done.returncode == 1 and "cannot be enforced" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--sandbox",)])
def test_named_variables_are_kept_out(place, flags):
    place.configure('withhold_env = ["EXACT", "AWS_*", "*_TOKEN"]')
    given = dict.fromkeys(["EXACT", "AWS_KEY", "GH_TOKEN"], "hidden") | {"EXACTLY": "kept"}
    host = place.serve(*flags, **given)
    shown = host.start("env; cat /proc/$PPID/environ", max_chars=100_000).expect(has="EXACTLY=kept")
    assert "hidden" not in shown.body
    host.start("echo $EXACT", env={"EXACT": "asked for"}).expect("asked for")


@pytest.mark.parametrize("flags", [(), ("--sandbox",)])
def test_ephemeral_sessions_end_with_their_server(place, flags):
    lasting, host = place.serve(*flags), place.serve("--ephemeral", *flags)
    lasting.repl("cat", "lasting")
    pids = [int(host.repl("setsid sleep 600 & echo $!; cat").body)]
    nested = "import os, replhold; print(os.getpid(), replhold.shell('echo $$; cat').last.output)"
    pids += map(int, host.cell(nested).body.split())
    assert len(pids) == 3 and all(map(is_alive, pids))
    host.kill()
    until(lambda: not any(map(is_alive, pids)), "they end")
    lasting.send("still here", "lasting").expect("still here")
