"""Programs that declare their prompts, as on a system whose kernel says nothing."""

import pytest
import servers
from host import PROJECT, WAITING, python, until

pytestmark = pytest.mark.usefixtures("fish_has_run")
linux = pytest.mark.linux
OLD_BASH = PROJECT / "target/test-env/conda-bash/bin/bash"
IPDB = "from IPython.terminal.debugger import set_trace; set_trace(); x = 0"
# `{}` stands for text, which is printed with no newline before a pause and then 42.
SHELL = "printf '%s' '{}'; sleep 0.5; echo $((6 * 7))"
PYTHON = "print('{}', end='', flush=True); __import__('time').sleep(0.5); print(6 * 7)"
NODE = "process.stdout.write('{}'); await new Promise(done => setTimeout(done, 500, 6 * 7))"
PROGRAMS = [
    pytest.param("PS1='$ ' bash --norc", SHELL, id="bash"),
    pytest.param(f"PS1='$ ' {OLD_BASH} --norc", SHELL, id="bash-4.4", marks=linux),
    pytest.param("PS1='$ ' dash", SHELL, id="dash"),
    pytest.param("zsh -f", SHELL, id="zsh"),
    pytest.param("fish", "printf '%s' '{}'; sleep 0.5; math 6 x 7", id="fish"),
    pytest.param("python3 -q", PYTHON, id="python"),
    pytest.param("python3 -ic pass", PYTHON, id="python-after-code"),
    pytest.param("PYTHONPATH=. python3 -q", PYTHON, id="python-with-own-path"),
    pytest.param("python3 -m asyncio", PYTHON, id="asyncio"),
    pytest.param("python3 -c 'import code; code.interact()'", PYTHON, id="code"),
    pytest.param(f"{python('3.13', full=True)} -m IPython", PYTHON, id="ipython"),
    pytest.param("python3 -c 'breakpoint(); pass'", f"!{PYTHON}", id="pdb"),
    pytest.param(f"{python('3.13', full=True)} -c '{IPDB}'", f"!{PYTHON}", id="ipdb"),
    pytest.param("node", NODE, id="node"),
    pytest.param("gdb -q", f"shell {SHELL}", id="gdb", marks=linux),
]


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as arguments:
        yield arguments


@pytest.fixture
def host(place):
    return place.serve(REPLHOLD_PROBE="off")


@pytest.mark.parametrize(("command", "line"), PROGRAMS)
def test_prompt_is_sure_and_its_imitation_is_output(host, command, line):
    prompt = host.repl(command).expect(sure=None).fields["prompt"]
    host.send(line.format("")).expect("42", status=WAITING, sure=None)
    host.send(line.format(prompt)).expect(f"{prompt}42", status=WAITING, sure=None)


@pytest.mark.parametrize("shell", ["dash", "bash --norc"])
@pytest.mark.parametrize(
    "line",
    [
        "(printf '$ '; sleep 0.5; echo 42)",
        "printf '$ '; { sleep 0.5; echo 42; } | cat",
        "sh -c \"printf '$ '; sleep 0.5; echo 42\"",
        "(printf '$ '; python3 -c 'import time; time.sleep(0.5)'; echo 42)",
    ],
)
def test_imitation_in_a_subshell_or_script_is_output(host, shell, line):
    host.repl(f"PS1='$ ' {shell}")
    host.send(line).expect("$ 42", status=WAITING, sure=None)


def test_a_prompt_that_another_thread_draws_is_seen_whole(host):
    """asyncio's REPL prompts from a second thread, and a character at a time if unbuffered."""
    host.repl("PYTHONUNBUFFERED=1 python3 -m asyncio")
    host.send(r"import sys; sys.ps1 = 'slow\1' + '\33[m' * 200 + '\2 to draw> '")
    seen = [host.send("42").fields.get("prompt") for _ in range(40)]
    # A thread that is kept off the CPU for long enough still passes for one that has finished.
    assert seen.count("slow to draw> ") >= 33, seen


def test_inner_shell_without_hooks_may_have_the_same_prompt(host):
    host.repl("PS1='$ ' dash")
    host.send("ENV= PS1='$ ' dash").expect("", prompt="$ ", guess=None)
    host.send("echo 42").expect("42", prompt="$ ", guess=None)


@linux
@pytest.mark.parametrize("options", ["", "-X"])
def test_psql_is_sure_and_its_imitation_is_output(postgres, host, options):
    host.repl(f"psql {options} {postgres}").expect(sure=None)
    host.send("select").expect(prompt_type="continuation", sure=None)
    host.send("missing;").expect(failed="true", prompt="postgres=# ", sure=None)
    mark = r"\033]7788;'$REPLHOLD_MARK';;;ready;program=psql\007"
    reply = host.send(rf"\! printf '{mark}postgres=# '; sleep 0.5; echo 42")
    reply.expect("postgres=# 42", sure=None, failed=None)


@pytest.mark.parametrize(
    ("command", "replay"),
    [
        (
            "PS1='>>> ' bash --norc",
            "printf %s $_replhold_start '>>> ' $_replhold_ready; sleep 0.5; echo 42",
        ),
        ("PS1='>>> ' zsh -f", "_replhold_mark ready; printf '>>> '; sleep 0.5; echo 42"),
        (
            "python3 -q",
            "from _replhold_prompts.marks import mark; "
            + PYTHON.replace("'{}'", "mark('ready') + '>>> '"),
        ),
    ],
    ids=["bash", "zsh", "python"],
)
def test_replayed_mark_proves_nothing(host, command, replay):
    host.repl(command)
    host.send(replay).expect(">>> 42", status=WAITING, sure=None)


def test_mark_without_the_token_proves_nothing(host):
    forged = r"\033]7788;0123456789abcdef;%d.a;9;ready;program=bash\007"
    reply = host.start(rf"printf '{forged}' $$; sleep 0.5; echo 42")
    reply.expect("42", status="completed")


def test_input_in_a_cell_is_sure_until_it_times_out(host):
    host.cell("name = input('Name: ')").expect(status=WAITING, prompt="Name: ", sure=None)
    host.send("it", "python").expect(status="idle")
    code = (
        "import signal, time\nsignal.signal(signal.SIGALRM, lambda *_: 1 / 0)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.2)\n"
        "try: input()\nexcept ZeroDivisionError: print('late'); time.sleep(600)"
    )
    host.cell(code)
    host.read("python", wait_for="late")
    host.read("python", timeout_ms=300).expect(status="running")


def test_failed_input_in_a_cell_shows_no_frame_of_ours(host):
    host.cell("input()")
    reply = host.raw(session_id="python", keys=["ctrl-d"]).expect(error="EOFError")
    assert "_replhold" not in reply.body


def test_input_with_a_repls_prompt_gets_the_lines_as_written(host):
    host.repl()
    host.send("lines = [input('>>> '), input('>>> ')]").expect(prompt=">>> ", sure=None)
    host.send("a\nb")
    host.send("lines").expect("['a', 'b']")


def test_script_before_the_repl_gets_the_lines_as_written(any_host, place):
    (place.work / "chat.py").write_text("lines = [input('>>> '), input('>>> ')]")
    any_host.repl("python3 -i chat.py")
    any_host.send("a\nb")
    any_host.send("if lines:\n\n    print(lines)").expect("['a', 'b']", sure=None)


@pytest.mark.parametrize(
    ("command", "opening", "rest"),
    [
        ("PS2='more: ' bash --norc", "if true; then", "echo 42; fi"),
        ("PS2='more: ' zsh -f", "if true; then", "echo 42; fi"),
        ("fish", "if true", "echo 42; end"),
        ("python3 -ic 'import sys; sys.ps2 = \"more: \"'", "(6 *", "7)"),
        (f"{python('3.13', full=True)} -m IPython", "print(6 *", "7)"),
        ("node", "(6 *", "7)"),
    ],
    ids=["bash", "zsh", "fish", "python", "ipython", "node"],
)
def test_continuation_is_known_whatever_its_text(host, command, opening, rest):
    host.repl(command)
    host.send(opening).expect("", prompt_type="continuation", sure=None, last_exit=None)
    host.send(rest).expect("42", prompt_type=None, sure=None)


def test_typed_ahead_lines_are_waited_for(host):
    host.repl("bash --norc")
    reply = host.raw("true\nsleep 0.5\necho $((6 * 7))\n")
    reply.expect(has="42", status=WAITING)


def test_programs_started_from_a_shell_declare_too(host):
    host.repl("bash --norc")
    host.send("bash --norc").expect(sure=None, last_exit=None)
    host.send("python3 -q").expect(prompt=">>> ", sure=None, last_exit=None)
    host.send("exit(3)").expect(sure=None, last_exit=3)


def test_shell_that_has_lost_its_hook_still_works(host):
    host.repl("PS1='$ ' bash --norc")
    host.send("unset PROMPT_COMMAND")
    host.send("echo 4\necho 2").expect("4\n2", status=WAITING, last_exit=None)


def test_python_keeps_its_own_path_and_sitecustomize(host, place):
    (place.work / "sitecustomize.py").write_text("import builtins; builtins.answer = 42")
    host.repl(env={"PYTHONPATH": str(place.work)}).expect(sure=None)
    host.send("answer, [it for it in __import__('sys').path if 'shims' in it]").expect("(42, [])")


@pytest.mark.parametrize("shell", ["bash --norc", "zsh -f", "fish", "dash"])
def test_background_output_at_a_prompt_is_delivered(any_host, place, shell):
    prompt = any_host.repl(shell).fields["prompt"]
    any_host.send("sh -c 'until [ -e go ]; do sleep 0.01; done; echo; echo one; echo two' &")
    (place.work / "go").touch()
    until(lambda: any_host.read(grep="^two$").body, "it has printed")
    any_host.read().expect(has="one\ntwo", status=WAITING)
    any_host.send("echo 42").expect(has="42", prompt=prompt, sure=None)


def test_node_still_awaits_after_an_error_in_the_background(host):
    host.repl("node")
    code = "setTimeout(() => missing); await new Promise(done => setTimeout(done, 600, 6 * 7))"
    host.send(code).expect(has="42", failed=None, sure=None)
    host.send("await Promise.reject(new Error())").expect(failed="true", sure=None)


def test_question_from_the_background_is_not_taken_for_the_prompt(any_host):
    any_host.repl("node")
    asking = "bash -c 'read -s -p Password: word'"
    any_host.send(
        f'void setTimeout(() => child_process.execSync("{asking}", {{stdio: "inherit"}}), 200)'
    )
    until(lambda: any_host.read().fields.get("prompt_type") == "password", "it asks")


def test_no_mark_reaches_a_terminal_that_a_program_makes(host, place):
    spawn = "import pty, sys; pty.spawn(sys.argv[1:])"
    for command in "bash --norc", "zsh", "dash", "fish", "python3 -q":
        host.repl(f"python3 -c '{spawn}' {command} | tee shown")
        host.raw("exit\n" if "python" not in command else "exit()\n")
        host.control("close")
        shown = (place.work / "shown").read_bytes()
        assert shown and b"7788" not in shown


@linux
def test_psql_takes_a_copys_rows(postgres, host):
    host.repl(f"psql -Atq {postgres}")
    block = "create temp table t (a text);\ncopy t from stdin;\na\nb\n\\.\ntable t;"
    host.send(block).expect(has="a\nb", status=WAITING, transaction="none")
    host.send("begin;\ncopy t from stdin;\nc\n\\.").expect(transaction="open")
    host.send("commit;").expect("", transaction="none")
    host.send("\\c missing\nselect 42;", stop_on_error=True).expect(has="line 2 of 2 was not sent")
