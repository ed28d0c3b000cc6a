"""Users' own profiles, and the trace of verdicts."""

import json

import pytest
from host import python

PROFILE = """names = ['Abacus']
prompt = '^abacus: $'
continuation = '^go on: $'
error = '^oops'
arguments = ['--plain']

[environment]
ABACUS_MODE = 'quiet'
"""
ABACUS = """import os, sys
print(os.environ.get('ABACUS_MODE'), *sys.argv[1:])
line = ''
while True:
    line = input('go on: ' if line.startswith('(') else 'abacus: ')
"""


def add_profile(place, name, data):
    (place.state / "programs").mkdir(parents=True, exist_ok=True)
    (place.state / "programs" / name).write_bytes(data)


def install_abacus(place, interpreter):
    (place.work / "abacus").write_text(f"#!{interpreter}\n{ABACUS}")
    (place.work / "abacus").chmod(0o755)


@pytest.mark.parametrize("interpreter", ["/usr/bin/env python3", python("3.13")])
@pytest.mark.parametrize(
    ("name", "text"),
    [("abacus.toml", PROFILE), ("Abacus.TOML", "\ufeff" + PROFILE.replace("\n", "\r\n"))],
    ids=["clean", "from-windows"],
)
def test_one_file_adds_a_program(any_host, place, interpreter, name, text):
    add_profile(place, name, text.encode())
    install_abacus(place, interpreter)
    any_host.start("./abacus").expect("quiet --plain", prompt_type=None)
    any_host.send("(1").expect(prompt_type="continuation")


def test_profile_in_a_workspace_is_never_loaded(host, place):
    for folder in "programs", ".replhold/programs", ".config/replhold/programs":
        (place.work / folder).mkdir(parents=True)
        (place.work / folder / "abacus.toml").write_text(PROFILE)
    install_abacus(place, "/usr/bin/env python3")
    host.start("./abacus").expect("None")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"names = ['x']\npromt = '>'", "line 2: unknown field `promt`"),
        (b"prompt = '('", "prompt is not a usable regex: unclosed group"),
        (b"blocks = 'magic'", "python-exec"),
        (b"[environment]\n'A=B' = 'c'", "A=B"),
        ("names = ['x']".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_profile_is_named_by_doctor_and_stops_nothing_else(host, place, data, cause):
    add_profile(place, "bad.toml", data)
    add_profile(place, "abacus.toml", PROFILE.encode())
    host.start("echo $ABACUS_MODE").expect("quiet")
    (line,) = (line for line in place.cli("doctor").stdout.splitlines() if "bad.toml" in line)
    assert line.startswith("FAIL") and cause in line


def test_doctor_says_which_built_in_profile_is_replaced(place):
    add_profile(place, "mine.toml", b"names = ['Python3']")
    assert "built in for python\n" in place.cli("doctor").stdout


def test_trace_holds_no_password_that_is_half_typed(place):
    host = place.serve(REPLHOLD_TRACE="on")
    host.repl()
    host.send("word = input('Password: ')").expect(prompt_type="password")
    host.raw("hunter-two")
    host.raw(keys=["enter"]).expect(prompt=">>> ")
    trace = (place.run_folder() / "trace.jsonl").read_text()
    assert "Password: " in trace and "hunter" not in trace


def test_trace_is_opt_in_and_holds_verdicts_but_no_password(place):
    place.serve().repl("cat", "plain")
    assert not (place.run_folder("plain") / "trace.jsonl").exists()
    host = place.serve(REPLHOLD_TRACE="on")
    for flag in "-s", "-e", "":
        host.start(f"read {flag} -p 'Password: '; echo ${{#REPLY}}").expect(prompt_type="password")
        host.send("hunter-two").expect("10", status="completed")
        lines = map(json.loads, (place.run_folder() / "trace.jsonl").read_text().splitlines())
        verdicts = [line["verdict"] for line in lines if line.get("verdict")]
        assert {(it["prompt"], it["prompt_type"]) for it in verdicts} == {
            ("Password: ", "password")
        }
    assert b"hunter" not in place.stored()
