"""Input arrives whole: blocks, long lines, keys and passwords."""

import json
import re

import pytest
from host import WAITING, python, until

PYTHON_BLOCK = '''def describe(n):
\tdoubled = n * 2

\tif doubled:
\t\ttext = """one

  two!\t日本"""

\treturn doubled, text
print(describe(21))
'''
PYTHON_OUTPUT = "(42, 'one\\n\\n  two!\\t日本')"

SHOW_BYTES = """
import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode().decode('unicode_escape').encode() + b'keys> ')
got = b''
while not got.endswith(b'.'):
    got += os.read(0, 100)
print(got)
"""

RAW_PASSWORD = """
import os, tty
tty.setraw(0)
os.write(1, b'Enter passphrase for key: ')
got = b''
while not got.endswith(b'\\r'):
    got += os.read(0, 100)
os.write(1, b'\\r\\n%d\\r\\n' % len(got))
"""
GETPASS = "python3 -c 'import getpass; print(len(getpass.getpass()) + 1)'"


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13"])
def test_python_block_runs_as_a_file_would(any_host, version):
    any_host.repl(f"{python(version)} -q")
    any_host.send(PYTHON_BLOCK).expect(PYTHON_OUTPUT, prompt=">>> ")
    any_host.send(PYTHON_BLOCK.replace("\n", "\r\n")).expect(PYTHON_OUTPUT)
    any_host.send("sorted(name for name in dir() if name[:2] != '__')").expect("['describe']")


def test_block_survives_the_auto_indent_of_the_new_repl(any_host):
    any_host.repl(f"{python('3.13')} -q", env={"PYTHON_BASIC_REPL": ""})
    any_host.send(PYTHON_BLOCK).expect(PYTHON_OUTPUT, prompt=">>> ")
    for line in "if True:", "    a = 1", "else:", "    a = 2":
        any_host.send(line).expect("", prompt_type="continuation")
    any_host.send("").expect("", prompt=">>> ")
    any_host.send("a").expect("1")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_ipython_takes_blocks_and_lines(any_host, version):
    any_host.repl(f"{python(version, full=True)} -m IPython --no-banner")
    any_host.send(PYTHON_BLOCK).expect(PYTHON_OUTPUT, prompt="In [2]: ")
    for line in "def f():", "    return 42":
        any_host.send(line).expect("", prompt_type="continuation")
    ended = any_host.send("")
    # IPython 8 draws one more continuation prompt as it leaves, which a guess may take for a wait.
    if ended.fields.get("sure") == "false":
        ended = until(
            lambda: (it := any_host.read()).fields.get("sure") != "false" and it, "a mark"
        )
    ended.expect("", prompt="In [3]: ")
    any_host.send("for n in [f()]: print(n)").expect("42")


def test_error_stops_a_python_block_and_shows_only_its_frames(host):
    host.repl()
    reply = host.send("x = 1\n1 / 0\nx = 2").expect(has="    1 / 0")
    assert reply.body.count('File "') == 1
    host.send("x += 1\nx").expect("2")
    host.send("x = (\n1 +").expect(has="SyntaxError", prompt=">>> ")


def test_python_block_can_ask_for_input_and_rebind_builtins(host):
    host.repl()
    host.send("exec = compile = None\nname = input('who? ')\nprint(name)").expect(prompt="who? ")
    host.send("ada").expect("ada")
    host.send("    a = 6\n    a * 7").expect("42")


def test_large_python_block_arrives_whole(host):
    host.repl()
    lines = [f"total += {n}  # {'é' * 20}" for n in range(1000)]
    host.send("\n".join(["total = 0", *lines, "total"])).expect("499500")


def test_transcript_shows_a_block_as_it_was_written(host):
    host.repl()
    host.send("a = 6\na * 7")
    host.read(from_line=1).expect(">>> a = 6\na * 7\n42\n>>> ")


def test_script_with_pythons_prompt_gets_its_lines_as_they_are(host):
    host.repl("""python3 -c "print([input('>>> '), input('>>> ')])" """)
    host.send("one\ntwo").expect("['one', 'two']")


def test_node_block_runs_as_a_file_would(any_host):
    any_host.repl("node")
    block = "const a = [20, 1]\n  .map(n => n * 2)\nconst s = `x\n\t y\n\n z`\n[a, s]"
    any_host.send(block.replace("`\n[", "`;\n[")).expect(r"[ [ 40, 2 ], 'x\n\t y\n\n z' ]")
    any_host.send("a.length").expect("2")


@pytest.mark.parametrize(
    "shell", ["bash", "bash --norc", "bash --noediting", "zsh", "zsh -f", "sh"]
)
def test_shell_does_not_rewrite_input(any_host, place, shell):
    (place.home / ".zshrc").write_text("PS1=$'%~\\n%% '\n")
    any_host.repl(shell)
    any_host.send('echo "a!b" !!').expect("a!b !!")
    block = "# it's a comment\nf() {\n\techo 'x\ty'\n}\n\ncat <<E\n\tindented!x\nE\nf"
    any_host.send(block).expect("\tindented!x\nx\ty", prompt_type=None)
    any_host.send("read word\necho got $word").expect("", status=WAITING)
    any_host.send("it").expect("got it")


def test_end_of_paste_mark_in_a_block_stays_text(host):
    host.repl("bash --norc")
    host.send("printf %s '\x1b[201~' |\nwc -c").expect("6")


def test_other_programs_get_each_line_when_ready(any_host):
    any_host.repl("sqlite3")
    block = "create table t (s);\ninsert into t\n\tvalues ('a\tb');\n\nselect hex(s) from t;\n"
    any_host.send(block).expect("610962", prompt="sqlite> ")


def test_lines_after_an_exit_are_reported_unsent(host):
    host.repl("sqlite3")
    host.send(".exit\nselect 1;\nselect 2;").expect(has="lines 2-3 of 3 were not sent")


def test_busy_program_is_sent_nothing(any_host):
    any_host.repl()
    any_host.send("while True: pass", timeout_ms=300).expect(status="running")
    any_host.send("x = 1", timeout_ms=200).refused("Nothing was sent", "busy")
    any_host.control("interrupt").expect(has="KeyboardInterrupt", status=WAITING)
    any_host.send("'x' in dir()").expect("False")


@pytest.mark.parametrize("length", [1000, 4095, 4096, 5000, 200_000])
def test_long_line_arrives_whole_and_without_its_echo(host, length):
    host.repl("wc -c")
    host.send("x" * length).expect("", status=WAITING)
    host.raw(keys=["ctrl-d"]).expect(str(length + 1), status="completed")


@pytest.mark.parametrize("command", ["python3 -q", "node", "bash --norc"])
def test_input_wider_than_the_screen_is_not_echoed(any_host, command):
    any_host.repl(command)
    for length in 100, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 1000, 6000:
        line = f"echo 42 #{'x' * length}" if "bash" in command else f"'{'x' * length}' != 0 and 42"
        any_host.send(line.replace(" and ", " && ") if command == "node" else line).expect("42")


def test_output_equal_to_the_input_is_kept(host):
    host.repl("cat")
    host.send("same\nsame").expect("same\nsame")
    text = " ".join(map(str, range(3000)))
    host.send(text, max_chars=20_000).expect(text)


def test_megabyte_goes_through_cat_while_its_output_is_drained(host):
    host.repl("cat")
    text = "\n".join(f"{n:099}" for n in range(10_000))
    host.raw(text + "\n", max_chars=1_000_000, timeout_ms=80_000).expect(text, status=WAITING)


@pytest.mark.parametrize("mode", ["", "stty raw -echo;"])
def test_deadline_says_how_much_a_deaf_program_took(host, mode):
    host.start(f"{mode} echo up; sleep 600", timeout_ms=0)
    until(lambda: host.read(grep="up").body, "it starts")
    reply = host.raw("line\n" * 200_000, timeout_ms=500).expect(status="running")
    assert 0 < int(re.search(r"only (\d+) of 1000000 bytes were sent", reply.body)[1]) < 1_000_000
    host.control("close").expect(status="completed")


@pytest.mark.parametrize(("mode", "up"), [("", r"\x1b[A"), (r"\033[?1h", r"\x1bOA")])
def test_keys_follow_the_terminals_mode(host, place, mode, up):
    (place.work / "show.py").write_text(SHOW_BYTES)
    host.repl(f"python3 show.py '{mode}'")
    keys = ["up", "Ctrl+A", "alt-x", "f5", "shift-tab", "ctrl-left", "enter", "."]
    host.raw(r"a\n", keys=keys).expect(rf"b'a\\n{up}\x01\x1bx\x1b[15~\x1b[Z\x1b[1;5D\r.'")


def test_unknown_key_types_nothing(host):
    host.repl()
    host.raw("1", keys=["warp"]).refused("warp", "enter")
    host.send("2").expect("2")


def test_mistaken_escape_earns_a_hint(host):
    host.repl()
    host.raw(r"\x03").expect(has="keys", prompt=r">>> \x03")
    host.raw(keys=["ctrl-u"]).expect("", prompt=">>> ")
    host.raw("len('\\x03')\n").expect("1")


@pytest.mark.parametrize(
    "command", [GETPASS, "python3 raw.py", f'script -qc "{GETPASS}" /dev/null']
)
@pytest.mark.parametrize("raw", [False, True])
def test_password_is_flagged_and_never_stored(any_host, place, command, raw):
    (place.work / "raw.py").write_text(RAW_PASSWORD)
    any_host.start(command).expect(status=WAITING, prompt_type="password")
    reply = any_host.raw("hunter-two\r") if raw else any_host.send("hunter-two")
    reply.expect("11", status="completed")
    any_host.control("close")
    assert b"hunter" not in place.stored()


def test_password_prompt_stops_a_block(host, place):
    host.repl("read -p 'user: ' user; read -sp 'Password: ' secret; echo; echo $user:$secret")
    reply = host.send("ada\nhunter-two\nmore").expect(prompt_type="password")
    assert "lines 2-3 of 3 were not sent" in reply.body and "hunter" not in reply.text
    assert b"hunter" not in place.stored()
    host.send("x").expect("ada:x")


def test_event_log_holds_only_input_that_was_shown(host, place):
    host.repl("read shown; stty raw -echo; head -c 7 >/dev/null")
    host.send("public")
    host.send("hidden").expect(status="completed")
    events = map(json.loads, (place.run_folder() / "events.jsonl").read_text().splitlines())
    assert [event["text"] for event in events if event["event"] == "input"] == ["public", None]


@pytest.mark.parametrize("question", ["rm -i precious", "read -sp 'Password: ' word"])
def test_waiting_input_does_not_answer_a_question_that_nobody_saw(host, place, question):
    (place.work / "precious").touch()
    host.repl("bash --norc")
    host.send(f"until [ -e go ]; do sleep 0.02; done; {question}", timeout_ms=50)
    queued = host.begin("shell_send", session_id="s", input="yes | head -1")
    (place.work / "go").touch()
    host.finish(queued).refused("Nothing was sent", "asks")
    host.send("no").expect(prompt_type=None)
    assert (place.work / "precious").exists()


def test_password_typed_ahead_is_not_logged(host, place):
    host.repl("read user; read -s word")
    host.raw("ada\nhunter-two\n").expect(status="completed")
    assert b"hunter" not in (place.run_folder() / "events.jsonl").read_bytes()


def test_killed_line_does_not_count_towards_a_full_one(host):
    host.repl("cat")
    host.raw("x" * 999, keys=["ctrl-u"])
    host.send("hi").expect(has="hi", status=WAITING)
    host.send("echo \x03 split").refused("Ctrl-C")
