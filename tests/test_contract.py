"""What hosts, scripts and people rely on: schemas, errors, workspaces and the command line."""

import asyncio
import json
import shutil
import socket
import stat
import struct
import subprocess

import pytest
from host import BINARY, FIXTURES, PATIENCE, PROJECT, WAITING, Reply, until

import mcp


def test_tool_list_is_small_flat_and_says_what_is_read_only(place):
    place.configure("[agent]\ncommand = ['agent', '{prompt}']")
    host = place.serve()
    listed = host.request("tools/list", {}).result(PATIENCE)
    assert len(json.dumps(listed, separators=(",", ":"))) < 8_500
    tools = listed["result"]["tools"]
    for tool in tools:
        schema = json.dumps(tool["inputSchema"])
        assert not [w for w in ("$ref", 'Of":', '"format"', '"null"', '"type": [') if w in schema]
    read_only = {t["name"] for t in tools if t.get("annotations", {}).get("readOnlyHint")}
    assert read_only == {"session_read", "session_list"}
    assert "shell_exec" in host.greeting["instructions"]
    for tool in tools:
        assert tool["title"]
        assert tool["annotations"].get("destructiveHint", False) == (tool["name"] not in read_only)


@pytest.mark.parametrize(
    "on, off, words",
    [
        ("[agent]\ncommand = ['agent', '{prompt}']", "", "replhold.agent"),
        ("", "max_undo_mb = 0", "undo takes back"),
        ("", "[playbook]\nreview_every = 0", "review=due"),
    ],
)
def test_tool_list_says_nothing_of_a_feature_that_is_off(place, host, on, off, words):
    place.configure(on)
    assert words in json.dumps(host.tools())
    place.configure(off)
    assert words not in json.dumps(host.tools())


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025"), ("2026-07-28", "2026-07-28")])
def test_official_client_runs_the_story(place, mode, revision):
    async def story():
        server = mcp.StdioServerParameters(
            command=str(BINARY), args=["serve"], env=place.env, cwd=place.work
        )
        async with mcp.Client(mcp.stdio_client(server), mode=mode) as client:
            assert client.protocol_version.startswith(revision)
            assert "shell_exec" in [tool.name for tool in (await client.list_tools()).tools]
            results = [await client.call_tool("shell_exec", {"command": "python3 -q"})]
            for line in "total = 40\n", "total += 2\n", "print(total)\n", "exit()\n":
                results.append(await client.call_tool("shell_send_raw", {"input": line}))
            return [result.content[0].text for result in results]

    *_, printed, ended = asyncio.run(story())
    assert printed.endswith('prompt=">>> "\n42')
    assert ended.endswith("status=completed exit_code=0")


def test_long_wait_reports_progress(host, place):
    arguments = {"command": "until [ -e go ]; do sleep 0.02; done"}
    meta = {"progressToken": "mine"}
    call = host.request("tools/call", {"name": "shell_exec", "arguments": arguments, "_meta": meta})
    until(lambda: len(host.notifications) >= 2, "progress is reported")
    (place.work / "go").touch()
    Reply(call.result(30)).expect(status="completed")
    first, second = (notice["params"] for notice in host.notifications[:2])
    assert first["progressToken"] == "mine" and first["progress"] < second["progress"]


def test_arguments_may_be_spelled_as_strings_or_left_empty(host):
    spelled = {"timeout_ms": "20000", "interactive": "true", "env": '{"A": "1"}', "max_chars": 5e3}
    host.start("python3 -q", cwd="", run_in_background=None, **spelled).expect(status=WAITING)
    host.send(42).expect("42")
    host.raw("7", keys="enter").expect("7")


@pytest.mark.parametrize(
    ("tool", "arguments", "naming"),
    [
        ("shell_exec", {"command": "true", "timeout": 5}, ["timeout", "timeout_ms"]),
        ("shell_exec", {}, ["command"]),
        ("shell_exec", {"command": " "}, ["command"]),
        ("shell_exec", {"command": "a\0b"}, ["NUL"]),
        ("shell_exec", {"command": "x" * 200_000}, ["limit"]),
        ("shell_exec", {"command": "true", "session_id": "../up"}, ["session_id"]),
        ("shell_exec", {"command": "true", "session_id": "s"}, ["already live"]),
        ("shell_exec", {"command": "true", "cwd": "/no/such"}, ["/no/such"]),
        ("shell_exec", {"command": "true", "env": {"A=B": "c"}}, ["env"]),
        ("shell_exec", {"command": "true", "interactive": "maybe"}, ["interactive"]),
        ("shell_send", {"input": "1", "session_id": "ss"}, ['"ss"', "s (python3 -q)"]),
        ("shell_send", {"input": "x" * 5_000_000}, ["limit", "file"]),
        ("shell_send", {"input": ["a"]}, ["input", "string"]),
        ("shell_send", {"input": "1", "timeout_ms": -1}, ["timeout_ms"]),
        ("session_read", {"max_chars": 0}, ["max_chars"]),
        ("session_read", {"grep": "("}, ["grep", "unclosed"]),
        ("session_read", {"grep": "(a{1000}){1000}"}, ["grep"]),
        ("session_read", {"wait_for": "a" * 5000}, ["wait_for"]),
        ("session_read", {"wait_for": "[", "session_id": "s"}, ["wait_for"]),
        ("session_read", {"from_line": 0}, ["from_line"]),
        ("session_control", {"action": "stop"}, ["stop", "interrupt"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_arguments_are_named_and_cost_no_session(host, tool, arguments, naming):
    host.repl()
    assert len(host.call(tool, **arguments).refused(*naming).text) < 500
    host.send("6 * 7").expect("42")


def test_missing_id_never_means_another_agents_session(place):
    mine, other = place.serve(), place.serve()
    mine.repl("cat", "first")
    other.call("shell_send", input="x").refused("first")
    mine.start("echo done", "ended")
    mine.call("shell_send", input="x").expect(session_id="first")
    mine.repl("cat", "second")
    mine.call("shell_send", input="x").refused("first", "second")
    for name in "first", "second":
        mine.control("close", name)
    other.repl("cat", "second")
    mine.call("session_read").expect(session_id="second", status="completed")


@pytest.mark.parametrize(
    "junk", [b"\xff" * 8, struct.pack(">I", 3) + b"{{{", struct.pack(">I", 2) + b"{}"]
)
def test_malformed_frame_is_refused_and_costs_no_session(host, place, monkeypatch, junk):
    host.repl()
    monkeypatch.chdir(place.run_folder())
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect("socket")
        peer.sendall(junk)
        assert b"Malformed frame" in peer.recv(1000)
    host.write(junk)
    host.send("6 * 7").expect("42")


def test_holder_ignores_fields_and_names_requests_that_it_does_not_know(host, place, monkeypatch):
    host.repl()
    monkeypatch.chdir(place.run_folder())

    def ask(op):
        body = json.dumps({"version": 99, "later": True, "op": op}).encode()
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect("socket")
            peer.sendall(struct.pack(">I", len(body)) + body)
            return json.loads(peer.recv(10_000)[4:])

    assert ask({"name": "send", "input": "6 * 7", "later": 1})["report"]["body"]["head"] == "42\n"
    assert "older replhold" in ask({"name": "teleport"})["refused"]


def test_full_disk_is_named_and_costs_no_session(place):
    place.state.mkdir()
    mount = f'mount -t tmpfs -o size=1m tmpfs "$REPLHOLD_HOME" && exec {BINARY} serve'
    host = place.connect(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount])
    try:
        host.repl("bash --norc")
        host.send("cat /dev/zero >$REPLHOLD_HOME/filler").expect(has="No space left")
        reply = host.send("seq 400000").expect(has="transcript cannot be written")
        assert "\n400000\n" in reply.body
        host.start("true", "other").refused("disk is full")
        host.send("rm $REPLHOLD_HOME/filler")
        host.send("echo room").expect("room")
        host.read(grep="^room").expect(has=": room")
    finally:
        host.control("close")


def test_session_limit_and_bad_settings_are_named(place, host):
    place.configure("\ufeffmax_sessions = 2\r\n")
    for name in "a", "b":
        host.repl("cat", name)
    host.start("cat", "c").refused("max_sessions")
    host.control("close", "a")
    host.repl("cat", "c")
    place.configure("\n\nidle_expiry = 7")
    host.start("true").refused("config.toml, line 3", '"7d"')
    host.send("still here", "b").expect("still here")


def test_workspace_is_the_git_root_and_state_is_private(place):
    (place.work / ".git").mkdir()
    (place.work / "sub").mkdir()
    place.connect([BINARY, "serve"], cwd=place.work / "sub").repl("pwd; cat").expect(has="/sub")
    place.serve().send("shared").expect("shared")
    place.serve("--workspace", str(place.home)).send("x").refused("No session")
    for path in [place.state, *place.state.rglob("*")]:
        if not path.is_symlink() and not path.is_socket():
            assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_state_folder_may_be_deep_and_defaults_to_home(place):
    del place.env["REPLHOLD_HOME"]
    place.env["HOME"] = str(place.home / ("deep " * 40))
    place.state = place.home / ("deep " * 40) / ".local/state/replhold"
    place.serve().repl("bash")
    place.serve().send("echo 42").expect("42")
    assert place.meta()["command"] == "bash"


def test_deleted_workspace_is_named_and_its_sessions_can_be_closed(host, place):
    host.repl("cat")
    place.work.rmdir()
    host.start("true", "other").refused("no longer exists")
    host.send("alive").expect("alive")
    assert "closed s" in place.cli("close", "s", "--workspace", place.work, cwd=place.root).stdout


def test_list_and_ls_describe_each_session(host, place):
    host.repl()
    host.send("print('the last line')")
    host.start("exit 3", "ended")
    _, live, ended = host.call("session_list").expect(sessions=2).text.split("\n")
    pid = place.meta()["pid"]
    assert live.startswith(f"session_id=s status=awaiting_input pid={pid} age=")
    assert 'MB command="python3 -q" last_line="the last line"' in live
    assert ended.startswith("session_id=ended status=completed exit_code=3")
    assert place.cli("ls").stdout.splitlines()[1].split()[:3] == ["s", WAITING, str(pid)]
    assert place.cli("close", "nope").returncode == 1
    assert place.cli("close", "--all").returncode == 0
    assert not place.cli("ls").stdout
    assert "completed (3)" in place.cli("ls", "--all").stdout


def test_example_configuration_starts_the_server(place):
    entry = json.loads((PROJECT / "mcp.json.example").read_text())["mcpServers"]["replhold"]
    env = {**place.env, "PATH": f"{BINARY.parent}:{place.env['PATH']}"}
    place.connect([entry["command"], *entry["args"]], env=env).start("echo hi").expect("hi")


def test_run_stored_in_format_1_opens_whole(host, place):
    host.start("true")
    workspace = place.run_folder().parent.parent
    shutil.copytree(FIXTURES / "formats/1/run", workspace / "runs/old.1-1")
    shutil.copy(FIXTURES / "formats/1/config.toml", place.state)
    subprocess.run(["ln", "-s", "../runs/old.1-1", workspace / "ids/old"], check=True)
    host.read("old").expect("100%\nbye", status="completed", exit_code=3)
    host.read("old", from_line=1).expect(">>> 6 * 7\n42\n>>> work()\n100%\nbye")
    host.start("echo settings load").expect("settings load")
