"""Every MCP request gets an answer, and the server leaves when its host does."""

import json
import subprocess
import time

import pytest
from host import BINARY, PATIENCE, Reply, until

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602


def request(params, method=b"tools/call"):
    """With its id last, where some hosts put it."""
    return b'{"method":"%s","params":%s,"jsonrpc":"2.0","id":"mine"}' % (method, params)


def sending(text):
    return request(b'{"name":"shell_send","arguments":{"input":%s}}' % text)


LINES = {
    "lone surrogate": (lambda: sending(rb'"\ud83d"'), PARSE_ERROR, "mine"),
    "not UTF-8": (lambda: sending(b'"\xff"'), PARSE_ERROR, "mine"),
    "too deep": (lambda: sending(b"[" * 500 + b"]" * 500), PARSE_ERROR, "mine"),
    "too long": (lambda: sending(b'"%s"' % (b"x" * (65 << 20))), INVALID_REQUEST, "mine"),
    "not JSON": (lambda: b"hello", PARSE_ERROR, None),
    "not an object": (lambda: b"[1]", INVALID_REQUEST, None),
    "no method": (lambda: b'{"jsonrpc":"2.0","id":"mine"}', INVALID_REQUEST, "mine"),
    "unusable id": (lambda: b'{"jsonrpc":"2.0","id":1.5,"method":"ping"}', INVALID_REQUEST, None),
    "params a number": (lambda: request(b"5"), INVALID_REQUEST, "mine"),
    "no tool": (lambda: request(b"{}"), INVALID_PARAMS, "mine"),
    "arguments a list": (lambda: request(b'{"name":"a","arguments":[]}'), INVALID_PARAMS, "mine"),
    "unknown method": (lambda: request(b"{}", b"teleport"), NO_METHOD, "mine"),
}


@pytest.mark.parametrize("kind", LINES)
def test_an_unusable_request_is_answered_and_the_next_is_served(host, kind):
    line, code, request_id = LINES[kind]
    host.repl("cat")
    host.write(line())
    (answer,) = until(lambda: host.notifications, "an answer comes", seconds=PATIENCE)
    assert (answer["error"]["code"], answer.get("id")) == (code, request_id)
    host.send("next").expect("next")


def test_an_unknown_tool_is_a_protocol_error_that_lists_the_tools(place):
    for host, tool in (place.serve(), "library"), (place.serve("--tools", "kernel"), "shell_exec"):
        error = host.begin(tool).result(PATIENCE)["error"]
        assert error["code"] == INVALID_PARAMS
        assert ", ".join(listed["name"] for listed in host.tools()) in error["message"]


def test_an_idle_server_ends_when_its_input_closes(host):
    host.repl()
    host.process.stdin.close()
    assert host.process.wait(30) == 0


def test_a_waiting_server_ends_promptly_and_loses_no_output(place, host):
    host.repl("read line; echo $((6 * 7)); touch printed; sleep 600")
    call = host.begin("shell_send", input="go", timeout_ms=600_000)
    until((place.work / "printed").exists, "the program prints")
    closed = time.monotonic()
    host.process.stdin.close()
    assert host.process.wait(30) == 0
    assert time.monotonic() - closed < 4
    host.finish(call).refused("input was closed")
    place.serve().read(timeout_ms=0).expect(has="42", status="running")


def test_requests_from_a_pipe_get_their_replies(place):
    about = {"name": "script", "version": "0"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
    start = {"name": "shell_exec", "arguments": {"command": "cat"}}
    sends = [{"name": "shell_send", "arguments": {"input": str(n)}} for n in range(20)]
    messages = [("initialize", hello), *(("tools/call", call) for call in [start, *sends])]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(messages)
    ]
    options = {"cwd": place.work, "env": place.env, "text": True, "timeout": PATIENCE}
    printed = subprocess.check_output([BINARY, "serve"], input="\n".join(lines), **options)
    answers = sorted(map(json.loads, printed.splitlines()), key=lambda answer: answer["id"])
    assert [Reply(answer).body for answer in answers[2:]] == [str(n) for n in range(20)]
