"""Sub-agents. The agents here are scripted: real processes that are real MCP clients."""

import ast
import json
import os
import shutil
import signal
import sys

import pytest
from host import FIXTURES, is_alive, parse_header, python, until

SCRIPTED = [sys.executable, str(FIXTURES / "subagents/scripted_agent.py"), "{prompt}"]
BY_CONFIG = [*SCRIPTED, "--config", "{mcp_config}"]
SHOW_ARGUMENTS = [sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))"]


def enable(place, command=BY_CONFIG, more=""):
    place.configure(f"[agent]\ncommand = {json.dumps(command)}\n{more}")


@pytest.fixture
def parent(place, host):
    enable(place)
    host.cell("import replhold").expect()
    return host


def value(host, code, **more):
    return ast.literal_eval(host.cell(code, **more).expect().body)


def spawn(script, name, more=""):
    return f"{name} = replhold.agent({script!r}, name={name!r}, {more})"


def spawning(script, name):
    """A script that starts a sub-agent of its own."""
    return f"host.cell({'import replhold; ' + spawn(script, name)!r}).expect()\n"


def lingering(place, name):
    until((place.work / f"{name}.pid").exists, f"{name} getting that far", seconds=60)
    return int((place.work / f"{name}.pid").read_text())


def release(place, name):
    (place.work / f"{name}.go").touch()


def listed(host):
    rows = map(parse_header, host.call("session_list").body.splitlines())
    return [(row["session_id"], row.get("parent")) for row in rows]


def test_sub_agents_are_off_whatever_the_workspace_says(place, host):
    for name in ("config.toml", "replhold.toml", ".replhold.toml"):
        (place.work / name).write_text('[agent]\ncommand = ["touch", "ran"]\n')
    host.cell("import replhold; replhold.agent('hi')").expect(has="[agent]", error="Error")
    assert listed(host) == [("python", None)]


LEAF = """
print(value("sum(rows)"))
"""
GOSSIP = """
reply = host.cell("import replhold; replhold.message('right', 'to my uncle')")
reply.expect(error="Error", has="not your parent, sibling or child")
value("replhold.message('parent', 'refused'); 0")
print(value("sum(rows)"))
"""
CRASH = """
print("about to", value("len(rows)"), file=sys.stderr)
os.kill(os.getpid(), 9)
"""
MIDDLE = """
print(value('''
import replhold
kids = [
    replhold.agent(scripts[0], name="a", share={"rows": rows[::2]}),
    replhold.agent(scripts[1], name="b", share={"rows": rows[1::2]}),
]
total = sum(int(kid.wait()) for kid in kids)
for mail in replhold.inbox():
    replhold.message("parent", f"{mail.sender} was {mail.text}")
total
'''))
"""


def test_a_three_level_tree_works_on_shared_data(place, parent):
    parent.cell(f"rows = list(range(100_000)); scripts = {[LEAF, GOSSIP]!r}")
    parent.cell(spawn("linger('right')\n" + CRASH, "right", "share=['rows']")).expect()
    parent.cell(spawn(MIDDLE, "left", "share=['rows', 'scripts']")).expect()
    parent.cell("left.wait()", timeout_ms=80_000).expect(repr("4999950000"), messages=1)
    assert value(parent, "[m[:2] for m in replhold.inbox()]") == [("left", "b was refused")]

    release(place, "right")
    parent.cell("right.wait()").expect(error="AgentError", has="signal=SIGKILL")
    parent.cell("try: right.wait()\nexcept replhold.AgentError as e: print(e.output)").expect(
        "about to 100000"
    )
    parent.read("right").expect(status="completed", signal="SIGKILL")
    assert b"99999" not in b"".join(p.read_bytes() for p in place.state.rglob("prompt.txt"))
    assert not list(place.state.rglob("shared*.ckpt"))


@pytest.mark.parametrize("command", [BY_CONFIG, SCRIPTED], ids=["config", "environment"])
def test_a_child_has_copies_of_what_is_shared_and_can_ask_for_the_rest(place, host, command):
    enable(place, command)
    code = "import replhold\nrows = alias = [1]\nsecret = 7\ndef twice(n): return 2 * n"
    host.cell(code, python=python("3.9")).expect()
    script = """
first = host.cell("rows.append(twice(1)); [n for n in dir() if n[0] != '_'], alias")
first.expect(agent="kid", parent_kernel="python", shared="rows, alias, twice", cell=1)
print(first.fields["session_id"], first.fields["python_version"][:3], first.body)
print(value("secret", session_id=first.fields["parent_kernel"]))
"""
    host.cell(spawn(script, "kid", "share=['rows', 'alias', 'twice']")).expect("")
    host.read("kid").expect(exit_code=0)
    answer = "kid-kernel 3.9 (['alias', 'rows', 'twice'], [1, 2])\n7"
    assert value(host, "kid.wait(), rows") == (answer, [1])
    assert listed(host) == [("python", None), ("kid", "python")]


def test_what_cannot_be_shared_starts_nothing(parent):
    parent.cell("import socket; s = socket.socket()")
    for share, words in [("['s']", "s: "), ("['typo']", "no variable typo"), ("[[1]]", "names")]:
        parent.cell(f"replhold.agent('1', share={share})").expect(error="Error", has=words)
    for name in ("parent", "a/b", "x" * 49):
        parent.cell(f"replhold.agent('1', name={name!r})").expect(error="Error", has="name")
    parent.cell("replhold.agent(' ')").expect(error="Error", has="empty")
    parent.cell("replhold.agent('x' * 200_000)").expect(error="Error", has="share")
    assert listed(parent) == [("python", None)]


def test_a_prompt_stays_one_argument_of_text(place, parent):
    enable(place, [*SHOW_ARGUMENTS, "{prompt}", "--name={name}", "echo {prompt}", "--", "{prompt}"])
    prompt = "$(touch ran); `touch ran` 'é' \"{mcp_config}\" {name}\n" + "\tlong " * 500
    for given, first in [(prompt, prompt), ("--help", " --help")]:
        parent.cell(f"got = eval(replhold.agent({given!r}, name='n').wait())").expect()
        assert value(parent, "got") == [first, "--name=n", "echo {prompt}", "--", given]
    assert not (place.work / "ran").exists()


def test_a_command_without_the_placeholder_reads_its_prompt_and_only_stdout_answers(place, parent):
    enable(place, ["sh", "-c", "echo thinking >&2; cat"])
    parent.cell("text = 'ü\\t' * 200_000 + '.'; replhold.agent(text).wait() == text").expect("True")


def test_a_failure_carries_its_status_and_last_output(place, parent):
    parent.cell(spawn("print('half'); sys.exit(3)", "kid") + "; kid.wait()").expect(
        error="AgentError", has="exit_code=3. Its last output:\nhalf"
    )
    enable(place, ["no-such-agent", "{prompt}"])
    parent.cell("replhold.agent('x').wait()").expect(error="AgentError", has='"no-such-agent"')


def test_a_tree_is_listed_survives_its_host_and_ends_with_its_parent(place, parent):
    top = spawning("host.cell('1'); linger('low')", "low") + "linger('top')"
    parent.cell(spawn(top, "top")).expect()
    parent.cell("import replhold; " + spawn("linger('other')", "other"), session_id="z").expect()
    pids = [lingering(place, "top"), lingering(place, "low")]
    parent.kill()

    host = place.serve()
    assert listed(host) == [
        ("python", None),
        ("top", "python"),
        ("low", "top"),
        ("low-kernel", "low"),
        ("top-kernel", "top"),
        ("z", None),
        ("other", "z"),
    ]
    tree = [
        line.split("  idle")[0].split("  running")[0] for line in place.cli("ls").stdout.split("\n")
    ]
    assert [line.rstrip() for line in tree[1:5]] == [
        "python",
        "  top",
        "    low",
        "      low-kernel",
    ]
    pids += [place.meta(kernel)["pid"] for kernel in ("top-kernel", "low-kernel")]
    host.state("restart").expect()
    assert value(host, "import replhold; [(a.name, a.done()) for a in replhold.agents()]") == [
        ("top", False)
    ]

    host.control("close", "python").expect(has="closed with it: top")
    assert not any(map(is_alive, pids))
    assert listed(host) == [("z", None), ("other", "z")]


def test_closing_a_child_ends_its_own_children_only(place, parent):
    parent.cell(spawn(spawning("linger('low')", "low"), "top") + "; top.wait()").expect("''")
    parent.cell(spawn("linger('other'); print('done')", "other"))
    low = lingering(place, "low")
    parent.cell("top.close()").expect()
    assert not is_alive(low)
    release(place, "other")
    parent.cell("other.wait()").expect("'done'")


def test_a_closed_or_lost_child_raises(place, parent):
    for name in ("closed", "lost"):
        parent.cell(spawn(f"linger({name!r})", name))
        lingering(place, name)
    assert place.cli("close", "closed").returncode == 0
    os.kill(place.meta("lost")["holder_pid"], signal.SIGKILL)
    parent.cell("closed.wait()").expect(error="AgentError", has="was closed")
    parent.cell("lost.wait()").expect(error="AgentError", has="was lost")


def test_giving_up_a_wait_costs_neither_child_nor_kernel(place, parent):
    parent.cell(spawn("linger('kid'); print('done')", "kid"))
    parent.cell("kid.wait(timeout_ms=10)").expect(error="TimeoutError")
    parent.cell("print('waiting'); kid.wait()", timeout_ms=300).expect(status="running")
    parent.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")
    parent.state("fork", name="copy").expect()
    release(place, "kid")
    parent.cell("kid.wait(), kid.wait()").expect("('done', 'done')")
    parent.cell("kid.wait()", session_id="copy").expect("'done'")


def test_a_child_is_a_session_that_takes_input(parent):
    parent.cell(spawn("print('go on? ', end='', file=sys.stderr); print(input())", "kid"))
    parent.read("kid", wait_for="go on").expect()
    parent.raw("yes\n", "kid").expect()
    parent.cell("kid.wait()").expect("'yes'")


def test_depth_is_limited_in_any_of_a_childs_kernels(place, parent):
    enable(place, more="max_depth = 1")
    script = """
for more in ({}, {"session_id": "spare"}):
    host.cell("import replhold; replhold.agent('1')", **more).expect(error="Error", has="max_depth")
"""
    parent.cell(spawn(script, "kid") + "; kid.wait()").expect("''")


def test_the_number_is_limited_also_under_concurrent_starts(place, parent):
    enable(place, ["sleep", "600"], "max_running = 3")
    code = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(6) as pool:
    starts = [pool.submit(replhold.agent, "x") for _ in range(6)]
sorted("max_running" in str(s.exception()) and "refused" or s.result().name for s in starts)
"""
    assert value(parent, code) == ["agent-1", "agent-2", "agent-3", *["refused"] * 3]
    parent.cell("replhold.agents()[0].close(); replhold.agent('x').name").expect("'agent-1'")
    enable(place, ["sleep", "600"])
    parent.cell("replhold.agent('x', name='agent-2')").expect(error="Error", has="still running")


def test_time_is_limited_even_for_a_child_that_ignores_signals(place, parent):
    stubborn = "trap '' TERM HUP; echo $$ > kid.pid; echo working; while :; do sleep 1; done"
    enable(place, ["sh", "-c", stubborn], 'time_limit = "2s"')
    parent.cell("replhold.agent('x', time_limit_ms=10**9).wait()").expect(
        error="AgentError", has="time limit of 2 s"
    )
    assert not is_alive(lingering(place, "kid"))


def test_a_child_never_takes_another_sessions_id(place, parent):
    enable(place, ["echo", "{prompt}"])
    parent.start("echo mine", "db")
    code = "[(a.id, a.wait()) for a in [replhold.agent(n, name=n) for n in ('db', 'python')]]"
    assert value(parent, code) == [("db-2", "db"), ("python-2", "python")]
    parent.read("db", from_line=1).expect(has="mine")


def test_mail_is_durable_ordered_and_announced(place, parent):
    reader = """
linger('reader')
host.call("session_list").expect(messages=13)
mail = value("import replhold; [m[:2] for m in replhold.inbox()]")
host.cell("replhold.message('parent', 'read'); replhold.inbox()").expect("[]", messages=None)
print(mail)
"""
    parent.cell(spawn(reader, "reader"))
    parent.cell("for n in range(12): replhold.message('reader', f'é\\n{n}')").expect(messages=None)
    writer = """host.cell("import replhold; replhold.message('reader', 'hello')").expect()"""
    parent.cell(spawn(writer, "writer") + "; writer.wait()").expect()
    for to in ("parent", "python", "reader-kernel", "nobody"):
        parent.cell(f"replhold.message({to!r}, 'x')").expect(error="Error", has="write to reader.")
    parent.cell("replhold.message('writer', 'x')").expect(error="Error", has="has ended")
    stranger = "import replhold; replhold.message('reader', 'x')"
    parent.cell(stranger, session_id="stranger").expect(error="Error", has="refused")

    release(place, "reader")
    expected = [*(("parent", f"é\n{n}") for n in range(12)), ("writer", "hello")]
    assert value(parent, "eval(reader.wait())") == expected
    parent.kill()
    host = place.serve()
    host.state("restart").expect(messages=1)
    host.cell("1", session_id="stranger").expect(messages=None)
    host.cell("import replhold; replhold.inbox()[0][:2]").expect(
        "('reader', 'read')", messages=None
    )


def test_mail_is_bounded(place, parent):
    enable(place, ["sleep", "600"])
    parent.cell(spawn("x", "kid"))
    parent.cell("replhold.message(kid, 'x' * 70_000)").expect(error="Error", has="65536 bytes")
    flood = "for n in range(2000): replhold.message(kid, 'x')"
    parent.cell(flood, timeout_ms=80_000).expect(error="Error", has="is full")
    parent.cell("n").expect("1000")


def test_a_design_builds_the_prompt_and_settings(place, parent):
    text = """
def adder(task):
    prompt = f"print({task!r}, value('sum(rows) + more'))"
    return {"prompt": prompt, "share": ["rows"], "name": "sums"}
"""
    parent.call("playbook", action="put", name="adder", kind="agent", text=text).expect(version=1)
    code = "rows = [1, 2]; a = replhold.agent('sum:', design='adder', share={'more': 4})"
    parent.cell(code + "; a.name, a.wait()").expect("('sums', 'sum: 7')")
    text = "def bad(task): return {'command': ['touch', 'ran']}"
    parent.call("playbook", action="put", name="bad", kind="agent", text=text).expect()
    parent.cell("replhold.agent('x', design='bad')").expect(error="Error", has="must return")


def test_the_command_line_starts_and_awaits_an_agent(place):
    enable(place)
    assert place.cli("agent", "start", "print(value('6 * 7'))").stdout == "agent-1\n"
    assert place.cli("agent", "wait", "agent-1").stdout == "42\n"
    place.cli("agent", "start", "sys.exit('no luck')", "--name", "bad")
    failed = place.cli("agent", "wait", "bad")
    assert failed.returncode == 1 and "no luck" in failed.stderr


def test_records_of_format_1_are_read(place, parent):
    workspace = place.run_folder("python").parents[1]
    shutil.copytree(FIXTURES / "subagents/format-1", workspace, dirs_exist_ok=True)
    parent.cell("[m[:2] for m in replhold.inbox()]").expect("[('scout', 'two\\nlines')]")
    parent.cell("replhold.agents()[0].wait()").expect("'found it'")
