"""A server allows for the host that it talks to: its limits, its cancelling, and its folder."""

import json
import os
import re
import signal
import subprocess

import pytest
from host import BINARY, PATIENCE, WAITING, until
from installing import save

CODEX, GEMINI, CLAUDE = "codex-mcp-client", "gemini-cli-mcp-client", "claude-code"
HOUR = 3_600_000


def serve(place, name, *flags, **more):
    return place.connect([BINARY, "serve", *flags], name=name, **more)


def entry(**settings):
    return json.dumps({"mcpServers": {"replhold": {"command": "replhold", **settings}}})


@pytest.mark.parametrize(
    "name, path, text",
    [
        (CODEX, "home/.codex/config.toml", "[mcp_servers.replhold]\ntool_timeout_sec = 6"),
        (
            CODEX,
            "work/.codex/config.toml",
            "\ufeff[mcp_servers.replhold]\r\ntool_timeout_sec = 6.0",
        ),
        (GEMINI, "home/.gemini/settings.json", entry(timeout=6000)),
        (CLAUDE, "work/.mcp.json", entry(timeout=6000)),
    ],
)
def test_a_wait_ends_within_the_limit_in_the_hosts_settings(place, host, name, path, text):
    save(place.root / path, text)
    host.start("sleep 1000", run_in_background=True)
    reply = serve(place, name).read(timeout_ms=HOUR)
    reply.expect(status="running", has="this host ends a call after 6s")


@pytest.mark.parametrize(
    "content", ["tool_output_token_limit = 0", "tool_output_token_limit = 99999", None]
)
def test_a_projects_settings_can_neither_raise_a_limit_nor_stop_the_server(place, content):
    path = place.work / ".codex/config.toml"
    save(path, f"{content}\n[mcp_servers.replhold]\ntool_timeout_sec = 0.001")
    if content is None:
        path.unlink()
        os.mkfifo(path)
    reply = serve(place, CODEX).start("seq 20000", max_chars=500_000).expect(exit_code=0)
    assert 10_000 < len(reply.text) < 12_000


def test_the_limit_of_another_host_can_be_given(place, host):
    host.cell("import threading")
    limited = serve(place, "unknown", "--host-timeout", "6s")
    limited.cell("threading.Event().wait()", timeout_ms=HOUR).expect(status="running", has="6s")
    assert "this host" not in limited.read("python", timeout_ms=10).text


def test_a_call_that_is_held_up_by_something_else_is_answered_in_time_too(place, host):
    host.repl()
    pid = place.meta()["holder_pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        limited = serve(place, "unknown", "--host-timeout", "1s")
        limited.send("1 + 1").refused("time for a call was up", "may have taken effect")
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("word", ["line", "行の番号は次の通りです"])
def test_a_reply_fits_what_codex_passes_on_and_says_where_the_rest_is(place, word):
    codex = serve(place, CODEX)
    reply = codex.start(f"seq -f '{word} %g' 20000", max_chars=500_000).expect(cut="true")
    assert 10_000 < len(reply.text.encode()) < 12_000
    assert reply.body.endswith(f"{word} 20000")

    head, marker = re.match(r"(.*)\n\[… (.*?) …\]", reply.body, re.S).groups()
    last_whole = int(head.splitlines()[-2].split()[1])
    asked = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", marker)}
    first = int(codex.read(**asked).body.splitlines()[0].split()[-1])
    assert last_whole <= first <= last_whole + 2


def test_other_hosts_get_as_much_as_they_ask_for(place):
    assert len(serve(place, CLAUDE).start("seq 20000", max_chars=500_000).body) > 100_000


def test_gemini_is_told_where_the_output_of_a_reply_that_it_may_have_dropped_is(place):
    gemini = serve(place, GEMINI)
    gemini.repl()
    os.mkfifo(place.work / "gate")
    gemini.send("import threading")
    gemini.send(
        "print(open('gate').read()); threading.Event().wait()", wait_for="x", timeout_ms=100
    )
    (place.work / "gate").write_text("precious")
    until(lambda: "precious" in place.cli("logs", "s").stdout, "the output")
    gemini.read(timeout_ms=1100).expect(has="precious", status="running")
    checked = gemini.control("interrupt").expect(
        has="if your last call on this session was cancelled"
    )
    line = int(re.search(r"from_line=(\d+)", checked.body)[1])
    assert "precious" in gemini.read(from_line=line).body.splitlines()[:2]
    assert "cancelled" not in gemini.read(timeout_ms=0).text


def test_a_call_that_gemini_has_given_up_leaves_its_output_to_the_next(place):
    gemini = serve(place, GEMINI)
    gemini.repl()
    gemini.repl(session_id="other")
    code = "import threading; print('precious'); threading.Event().wait()"
    abandoned = gemini.begin("shell_send", input=code, session_id="s", timeout_ms=HOUR)
    until(lambda: "\nprecious" in place.cli("logs", "s").stdout, "the output")
    # Calls on other sessions are no sign of anything.
    gemini.read("other", wait_for="never", timeout_ms=1100)
    gemini.send("1", "other").expect("1")
    gemini.cell("1").expect("1")
    gemini.call("shell_exec", command="true").expect(exit_code=0)
    assert not abandoned.done()
    gemini.control("interrupt").expect(has="precious", status=WAITING)
    gemini.finish(abandoned).refused("A later call came")


def editor(place, roots, *flags):
    """As VS Code starts a server that is set up for all projects."""
    return serve(place, "Visual Studio Code", *flags, cwd=place.home, roots=roots)


@pytest.mark.parametrize("flags", [[], ["--workspace", "${workspaceFolder}"]])
def test_editors_that_start_in_the_home_folder_get_a_workspace_for_each_project(place, host, flags):
    other = place.root / "my café" / "src"
    other.mkdir(parents=True)
    (other.parent / ".git").mkdir()
    first = editor(place, ["vscode-vfs://remote/x", place.work.as_uri()], *flags)
    second = editor(place, [other.as_uri()], *flags)
    assert len(first.tools()) == len(host.tools())
    first.cell("total = 1").expect()
    second.cell("total").expect(error="NameError")
    second.start("pwd").expect(str(other))
    host.cell("total").expect("1")
    assert "python" in place.cli("ls", cwd=other.parent).stdout
    assert first.notifications == []
    assert "session_list" in editor(place, []).greeting["instructions"].splitlines()[-1]


def test_such_an_editors_sandbox_leaves_the_home_folder_read_only(place):
    confined = editor(place, [place.work.as_uri()], "--sandbox")
    confined.start("touch here").expect(exit_code=0)
    confined.start("touch ~/there").expect(has="Read-only file system")
    assert os.listdir(place.work) == ["here"]


def test_with_no_folder_open_the_workspace_is_the_home_folder(place):
    editor(place, []).start("pwd").expect(str(place.home))


def test_a_sandbox_that_would_leave_the_home_folder_writable_is_refused(place):
    refused = serve(place, "Code", "--sandbox", cwd=place.home, roots=[], stderr=subprocess.PIPE)
    assert refused.process.wait(PATIENCE) == 1
    with refused.process.stderr as said:
        assert b"all your files writable" in said.read()
    # Dotfiles in git make the home folder the root of every folder that is in no other repository.
    for name in [".git", "notes"]:
        (place.home / name).mkdir()
    for folder in [place.home, place.home / "notes"]:
        done = place.cli("serve", "--sandbox", cwd=folder, input="")
        assert done.returncode == 1 and "all your files writable" in done.stderr


@pytest.mark.parametrize("name, roots", [("unknown", None), (CLAUDE, ["file:///"])])
def test_a_host_that_was_itself_started_in_the_home_folder_works_there(place, name, roots):
    serve(place, name, cwd=place.home, roots=roots).repl(session_id="earlier")
    later = serve(place, name, cwd=place.home, roots=roots)
    assert "- earlier (python3)" in later.greeting["instructions"]


def test_an_editors_ephemeral_sessions_end_when_only_the_process_that_it_started_is_killed(place):
    started = editor(place, [place.work.as_uri()], "--ephemeral")
    started.repl()
    started.process.kill()
    until(lambda: not place.cli("summary").stdout, "the session's end")


def test_an_editor_that_opens_with_the_newer_handshake_is_led_to_the_one_that_has_roots(place):
    meta = {"io.modelcontextprotocol/clientCapabilities": {"roots": {}}}
    about = {"name": "Code", "version": "0"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": about}
    call = {"name": "shell_exec", "arguments": {"command": "pwd"}}
    messages = [
        {"id": 1, "method": "server/discover", "params": {"_meta": meta}},
        {"id": 2, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 3, "method": "tools/call", "params": call},
        {"id": "replhold/roots", "result": {"roots": [{"uri": place.work.as_uri()}]}},
    ]
    text = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    said = map(json.loads, place.cli("serve", cwd=place.home, input=text).stdout.splitlines())
    refusal, greeting, question, reply = said
    assert refusal["error"]["code"] == -32601
    assert greeting["result"]["protocolVersion"] == "2025-11-25"
    assert question["method"] == "roots/list"
    assert reply["result"]["content"][0]["text"].endswith(str(place.work))
