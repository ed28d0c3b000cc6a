"""What a command takes for its text and its keys: words, standard input and files."""

import pty
import shlex
import subprocess

import pytest
from host import until

# It keeps each byte that is typed, and says when it is ready for them.
RECORDER = "stty raw -echo; echo ready; cat > typed"


@pytest.fixture
def typed(host, place):
    """Runs `replhold send`, and returns how it ended and the bytes that reached the program."""
    host.start(RECORDER, wait_for="ready").expect(has="ready")

    def send(line):
        done = place.cli("send", *shlex.split(line), input="piped")
        host.raw("§").expect()
        record = place.work / "typed"
        until(lambda: record.exists() and record.read_bytes().endswith("§".encode()), "it is kept")
        return done, record.read_bytes().decode().removesuffix("§")

    return send


@pytest.mark.parametrize(
    "line, expected",
    [
        # The word after a key was once typed as text, before that key.
        ("s --keys tab enter", "\t\r"),
        ("s --keys tab down,enter", "\t\x1b[B\r"),
        ("s --keys escape : q enter", "\x1b:q\r"),
        ("s --keys tab ctrl-a --keys up enter --json", "\t\x01\x1b[A\r"),
        ("s text --keys tab enter", "text\t\r"),
        ("s text --keys escape q", "text\x1bq"),
        ("s --keys tab enter --json text", "text\t\r"),
        # These mean what they always have.
        ("s text --keys enter", "text\r"),
        ("s --keys enter text", "text\r"),
        ("s --keys enter y", "y\r"),
        ("s --keys enter 1,2", "1,2\r"),
        ("s --keys enter -5", "-5\r"),
        ("s --keys enter -", "piped\r"),
        ("s --keys enter -- end", "end\r"),
        ("s end --keys enter", "end\r"),
        ("--keys enter s end", "end\r"),
        ("--keys tab,enter s", "\t\r"),
        ("s --keys tab --keys enter", "\t\r"),
    ],
)
def test_words_after_keys_are_keys_and_text_stays_text(typed, line, expected):
    done, received = typed(line)
    assert (done.returncode, received) == (0, expected), done.stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ("s --keys tab entr enter", 'Unknown key "entr"'),
        ("s text --keys enter more", 'Unknown key "more"'),
        ("s two words", "unexpected argument 'words'"),
        ("s text --jsno", "--jsno"),
    ],
)
def test_a_stray_word_is_named_and_nothing_is_typed(typed, line, cause):
    done, received = typed(line)
    assert done.returncode != 0 and cause in done.stderr and received == ""


def test_put_takes_its_text_from_standard_input(place):
    (place.work / "lesson").write_text("\ufeffFrom a file.\n")
    with open(place.work / "lesson") as lesson:
        assert place.cli("playbook", "put", "a", stdin=lesson).returncode == 0
    assert place.cli("playbook", "get", "a").stdout == "From a file.\n"
    assert place.cli("playbook", "put", "a", input="From a pipe.").returncode == 0
    assert place.cli("playbook", "get", "a").stdout == "From a pipe.\n"


def test_a_check_alone_keeps_a_skills_text_and_says_so(place):
    first, second = "def double(n): return 2 * n\n", "def double(n): return n + n\n"
    put = ["playbook", "put", "double", "--check"]
    assert place.cli(*put, "assert double(1) == 2", input=first).returncode == 0
    kept = place.cli(*put, "assert double(2) == 4", input=second)
    assert kept.returncode == 0 and "--file -" in kept.stderr
    assert place.cli("playbook", "get", "double").stdout == first
    assert place.cli(*put, "assert double(3) == 6", "--file", "-", input=second).stderr == ""
    assert place.cli("playbook", "get", "double").stdout == second


def test_put_without_text_names_the_ways_to_give_it(place):
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "rb") as terminal:
        for stdin in terminal, subprocess.DEVNULL:
            refused = place.cli("playbook", "put", "a", stdin=stdin)
            assert refused.returncode == 1
            assert "--text" in refused.stderr and "--file" in refused.stderr


SCRIPT = "ran = True\nname = 'café'\n"


@pytest.mark.parametrize(
    "encoding, cause", [("latin-1", "line 2 has the byte 0xe9"), ("utf-16", "UTF-16")]
)
def test_a_script_that_is_not_utf8_is_refused_with_cause_and_remedy(host, place, encoding, cause):
    host.repl("cat")
    script = place.work / "script.py"
    script.write_bytes(SCRIPT.encode(encoding))
    commands = {
        "send s": "Standard input",
        "send s - --keys enter": "Standard input",
        "cell": "Standard input",
        "call kernel_exec code=-": "Standard input",
        "playbook put a": "Standard input",
        "playbook put a --file script.py": "script.py",
    }
    for command, source in commands.items():
        with open(script) as stdin:
            refused = place.cli(*command.split(), stdin=stdin)
        assert refused.returncode == 1, command
        assert f"{source} is not UTF-8" in refused.stderr and cause in refused.stderr, command
    assert place.cli("logs", "s").stdout == ""

    remedy = refused.stderr.split("`")[1].split()
    converted = subprocess.check_output([*remedy, script], encoding="utf-8")
    assert place.cli("cell", input=converted + "name").stdout.endswith("\n'café'\n")


def test_an_argument_that_is_not_utf8_is_named(place):
    refused = place.cli("cell", "--json", SCRIPT.encode("latin-1"))
    assert refused.returncode == 2
    assert "argument 3 is not UTF-8: line 2 has the byte 0xe9" in refused.stderr


def test_run_names_a_script_in_utf16(host, place):
    (place.work / "script.py").write_bytes(SCRIPT.encode("utf-16"))
    host.cell("%run script.py").expect(has="script.py is not UTF-8", error="SyntaxError")
