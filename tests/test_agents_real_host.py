"""The real Claude Code as a sub-agent, against the scripted model API."""

import json
import socket
import sys

from host import PATIENCE
from model_api import Call, ScriptedModel
from real_hosts import HAND_OUT_LISTENER, Claude, isolated

DOCUMENTED = "claude -p {prompt} --mcp-config {mcp_config} --allowedTools mcp__replhold".split()
# A sub-agent inherits no descriptor from the test, so it reaches the test by a path.
CONNECT = """
import socket, sys
test = socket.socket(socket.AF_UNIX)
test.connect(sys.argv[1])
sys.argv[1] = str(test.detach())
"""


def script():
    total = yield Call("kernel_exec", code="sum(rows)")
    assert "session_id=adder-kernel" in total.text and "shared=rows" in total.text, total
    yield Call("kernel_exec", code="import replhold; replhold.message('parent', 'nearly done')")
    return f"The sum is {total.text.splitlines()[1]}."


def test_claude_code_works_on_shared_data_and_answers(place):
    claude, door = Claude(place), str(place.root / "door")
    command = isolated([sys.executable, "-Ic", CONNECT + HAND_OUT_LISTENER, door, *DOCUMENTED])
    place.configure(f"[agent]\ncommand = {json.dumps(command)}")
    # As if the parent's host were Claude Code too.
    host = place.serve(**claude.env, CLAUDECODE="1", CLAUDE_CODE_ENTRYPOINT="cli")

    with socket.create_server(door, family=socket.AF_UNIX) as doorway:
        doorway.settimeout(PATIENCE)
        host.cell("import replhold; rows = list(range(1000, 2000))").expect()
        host.cell("kid = replhold.agent('- Add up rows.', name='adder', share=['rows'])").expect()
        with doorway.accept()[0] as visitor:
            (descriptor,) = socket.recv_fds(visitor, 1, 1)[1]
    with ScriptedModel(claude.dialect, script(), socket.socket(fileno=descriptor)) as model:
        answer = host.cell("kid.wait()", timeout_ms=80_000)

    answer.expect("'The sum is 1499500.'", messages=1)
    assert "- Add up rows." in json.dumps(model.requests[0])
    assert "1998, 1999" not in json.dumps(model.requests)
