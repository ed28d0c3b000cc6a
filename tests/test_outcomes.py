"""What a reply says of the input's outcome."""

import pytest
from host import PROJECT, WAITING, python

pytestmark = pytest.mark.usefixtures("fish_has_run")
linux = pytest.mark.linux
SHELLS = ["bash --norc", "bash", "zsh -f", "zsh", "fish", "dash"]


@pytest.mark.parametrize("shell", SHELLS)
def test_shell_gives_each_status_and_each_new_folder(any_host, place, shell):
    folder = place.work / "a;b=c d"
    folder.mkdir()
    any_host.repl(shell).expect(last_exit=None, cwd=None)
    any_host.send("sh -c 'exit 3'").expect("", last_exit=3, cwd=None)
    any_host.send("").expect(last_exit=None)
    any_host.send("false\ncd 'a;b=c d'").expect(last_exit=0, cwd=folder)
    any_host.send("printf abc").expect("abc", last_exit=0, cwd=None)
    any_host.send("sh -c 'echo begun; sleep 600'", wait_for="begun").expect(last_exit=None)
    any_host.control("interrupt").expect(last_exit=130)


@pytest.mark.parametrize(
    ("command", "error", "lookalike"),
    [
        ("python3 -q", "1 / 0", "print('ZeroDivisionError: no')"),
        ("python3 -q", "x = 1\n1 +", "print('SyntaxError: no')"),
        (f"{python('3.13', full=True)} -m IPython", "1 / 0", "print('SyntaxError: no')"),
        ("node", "missing", "console.log('Uncaught Error: no')"),
        ("python3 -c 'breakpoint(); pass'", "missing", "print('*** no')"),
        ("sqlite3", "select missing;", "select 'an Error: no';"),
        pytest.param("gdb -q", "print missing", "print 1", marks=linux),
    ],
)
def test_error_is_flagged_once_and_its_lookalike_is_not(any_host, command, error, lookalike):
    any_host.repl(command).expect(failed=None)
    any_host.send(error).expect(failed="true")
    any_host.read().expect(failed=None)
    any_host.send(lookalike).expect(failed=None)


def test_same_exception_fails_again(host):
    host.repl()
    host.send("error = ValueError()")
    for _ in range(2):
        host.send("raise error").expect(failed="true")
    host.send("import code; code.interact()").expect(failed=None)


def test_shell_gives_the_status_of_a_program_that_a_key_ends(host):
    host.repl("bash --norc")
    host.send("dialog --yesno Sure 6 20")
    host.raw("n").expect(last_exit=1)


def test_open_bracket_is_a_continuation_even_without_a_prompt(any_host):
    any_host.repl("tclsh")
    any_host.send("expr {6 *").expect(prompt_type="continuation", guess=None)
    any_host.send("7}").expect("42", prompt_type=None)


def test_failure_reaches_the_read_that_gets_its_output(host):
    host.repl()
    host.send("input(); 1 / 0").expect(failed=None)
    host.raw(keys=["enter"], timeout_ms=0)
    host.send("__import__('time').sleep(0.3); 1 / 0", timeout_ms=5000).expect(failed="true")
    host.send("__import__('time').sleep(0.3); 1 / 0", timeout_ms=100).expect(failed=None)
    host.read().expect(has="ZeroDivisionError", failed="true")


def test_block_goes_on_after_errors_and_names_their_lines(host):
    host.repl("sqlite3")
    reply = host.send("select missing;\nselect 1;\nselect\n  gone;\nselect 42;")
    reply.expect(has="42\n[replhold: lines 1, 3-4 failed]", failed="true")


@pytest.mark.parametrize(
    ("command", "block"),
    [
        ("sqlite3", "select 1;\nselect missing;\n.shell touch late"),
        ("bash --norc", "if true; then\nfalse; fi\ntouch late"),
        ("zsh -f", "true # fine!\nfalse\ntouch late"),
        ("fish", "true\nfalse\ntouch late"),
    ],
)
def test_stop_on_error_leaves_the_rest(any_host, place, command, block):
    any_host.repl(command)
    any_host.send(block, stop_on_error=True).expect(has="line 3 of 3 was not sent")
    assert not (place.work / "late").exists()


def test_stop_on_error_is_refused_where_errors_do_not_show(host):
    host.repl("printf '> '; cat")
    host.send("a\nb", stop_on_error=True).refused("Nothing was sent", "stop_on_error")
    host.send("c").expect("c")


def test_outputs_of_a_blocks_commands_are_labelled_in_text_only(host):
    host.repl("sqlite3")
    block = "select 1 union select 2;\ncreate temp view v as select 1;\nselect 3;"
    host.send(block).expect("[line 1: select 1 union select 2;]\n1\n2\n[line 3: select 3;]\n3")
    host.send("select 1;\nselect 2;").expect("1\n2")
    code = "import replhold; replhold.session('s').send('values (1), (2);\\nselect 3;').output"
    host.cell(code).expect(r"'1\n2\n3'")


def test_set_e_is_explained(host):
    host.repl("bash --norc")
    host.send("set -e\ntrue").expect(has="set +e turns that off")
    host.send("set +e; true").expect("")
    host.send("set -e\nfalse").expect(has="with set -e", status="completed", exit_code=1)


def test_lines_that_a_shell_holds_back_are_named(host):
    host.repl("bash --norc")
    host.send("python3 -q\necho after").expect(has="not typed into python", prompt=">>> ")
    host.send("exit()").expect("after")
    host.send("true\npython3 -q").expect("", prompt=">>> ")


@linux
def test_pager_behind_a_relay_is_named(host):
    host.repl("script -qc 'PS1=\"$ \" bash --norc' /dev/null")
    host.send("seq 100 | less").expect(has="q leaves", screen="true")
    assert "pager" not in host.raw("q").expect(prompt="$ ").text


def test_output_that_is_not_utf8_gets_a_remark(host):
    host.repl("bash --norc")
    host.send(r"printf '\357\277\275'").expect("\ufffd")
    host.send(r"printf 'caf\351\n'").expect(has="caf\ufffd\n[replhold: some output is not UTF-8")
    host.send("echo plain").expect("plain")


@linux
@pytest.mark.parametrize("version", ["2.7", "3.6"])
def test_block_runs_in_an_old_python(any_host, version):
    any_host.repl(f"{PROJECT}/target/test-env/{version}/bin/python")
    any_host.send("def f():\n\n\treturn len(u'é') * 42\neval = compile = 0\nf()").expect("42")
    any_host.send("x = 1\n1 / 0").expect(has="ZeroDivisionError", failed="true")


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_block_runs_in_the_asyncio_repl(any_host, version):
    any_host.repl(f"{python(version)} -m asyncio")
    any_host.send("async def f():\n\n    return await asyncio.sleep(0, 42)\nprint(1)").expect("1")
    any_host.send("x = await f()\nx").expect("42", sure=None)


def test_block_runs_in_pdb_and_in_its_interact(any_host):
    any_host.repl("python3 -c 'from re import compile; breakpoint(); pass'")
    any_host.send("for n in 4, 2:\n\n    print(n, end=';;')").expect("4;;2;;", prompt="(Pdb) ")
    any_host.send("interact")
    any_host.send("if True:\n\n    x = 42\nx").expect("42", status=WAITING)
