"""The playbook, through the tool, Python and the command line."""

import json
import shlex
import shutil
import sys

import pytest
from host import BINARY, FIXTURES, parse_header, python, until

DOUBLE = 'def double(n):\n    """Twice n."""\n    return 2 * n\n'
SQUARE = "def double(n): return n * n"


def book(host, action, name=None, **more):
    return host.call("playbook", action=action, name=name, **more)


def put(host, text=DOUBLE, name="double", kind="skill", **more):
    return book(host, "put", name, kind=kind, text=text, **more)


def history(host, name):
    lines = book(host, "history", name).expect().body.splitlines()
    return [parse_header(line) for line in lines if line.startswith("version=")]


def as_a_person(host, arguments, answer):
    """Runs the command on a terminal. Returns what it showed before it asked, and its end."""
    shown = host.start(f"{shlex.quote(str(BINARY))} playbook {arguments}", "person")
    assert shown.fields.get("prompt", "").endswith("[y/N] "), shown
    return shown.body, host.send(answer, "person").expect(status="completed")


def test_the_tool_list_stays_small(host):
    listing = host.request("tools/list", {}).result(30)
    names = {tool["name"] for tool in listing["result"]["tools"]}
    assert "playbook" in names and "library" not in names
    assert len(json.dumps(listing).encode()) < 10_000


def test_every_change_is_a_version(host):
    first = "Prices are in cents.\r\n'''\"\"\" \\ é\n"
    put(host, first, "prices", "instruction").expect("", version=1)
    book(host, "put", "prices", text="Prices are in euros.").expect(version=2, kind="instruction")
    book(host, "rollback", "prices", version=1).expect(version=3)
    book(host, "get", "prices").expect(first, version=3, author="agent")
    book(host, "delete", "prices").expect(version=4)
    book(host, "list").expect("", entries=0)
    book(host, "get", "prices").refused("deleted", "rollback")
    book(host, "get", "prices", version=2).expect("Prices are in euros.")
    book(host, "rollback", "prices").expect(version=5)
    versions = history(host, "prices")
    assert [v["change"] for v in versions] == ["put", "put", "rollback", "delete", "rollback"]
    assert all(v["author"] and v["time"].endswith("Z") for v in versions)
    book(host, "list").expect(
        'name=prices kind=instruction version=5 summary="Prices are in cents."'
    )


def test_bad_edits_are_refused_and_store_nothing(host):
    put(host).expect(version=1)
    book(host, "get").refused("needs name")
    book(host, "get", "nothing").refused("no entry")
    book(host, "get", "double", version=9).refused("latest is 1")
    book(host, "put", "empty", kind="instruction").refused("needs text")
    put(host, name="../up").refused("not valid")
    put(host, name="two-words").refused("valid Python")
    put(host, name="Double").refused("only in case")
    put(host, "A lesson.", kind="instruction").refused("kind skill")
    put(host, "A lesson.", "lesson", "instruction", check="1").refused("cannot have a check")
    put(host, "x" * 100_001, "lesson", "instruction").refused("100000 bytes")
    put(host, "def double(:").refused("SyntaxError")
    put(host, "x = 1").refused("function named double")
    put(host, version=4).refused("at version 1")
    book(host, "list").expect(entries=1, has="version=1")


def test_a_skill_written_before_a_restart_is_called_after_it(place, host):
    put(host, check="assert double(2) == 4").expect(version=1)
    put(host, "Prices are in cents.\nSo divide.", "prices", "instruction")
    host.kill()
    place.cli("close", "--all")

    host = place.serve()
    host.start("true").expect("")
    first = host.cell("import replhold; replhold.skills.double(21)").expect()
    assert first.body.splitlines() == [
        "42",
        "[replhold: playbook prices: Prices are in cents. (get has more)]",
        "[replhold: playbook replhold.skills.double: double(n): Twice n.]",
    ]
    host.cell("import replhold; replhold.skills.double(1)", session_id="other").expect("2")
    place.serve().cell("1").expect(has="Prices are in cents.")


def test_the_index_stays_short(place, host):
    host.cell("import replhold\nfor n in range(60): replhold.playbook.put(f'n{n}', 'word ' * 99)")
    index = place.serve().cell("").body
    assert len(index) < 2_000 and "list also has" in index


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_a_live_kernel_follows_a_skills_versions(host, version):
    host.cell("import replhold; skills = replhold.skills", python=python(version))
    host.cell("hasattr(skills, 'double')").expect("False")
    text = """from __future__ import annotations
import dataclasses
print("loading")
@dataclasses.dataclass
class Box:
    n: int
def double(n): return Box(2 * n).n + 0 // n
"""
    put(host, text).expect()
    host.cell("skills.double(1), skills.double(2), dir(skills)").expect(
        "loading\n(2, 4, ['double'])"
    )
    host.cell("skills.double(0)").expect(error="ZeroDivisionError", has="Box(2 * n).n")
    host.cell("kept = skills.double")
    put(host, SQUARE).expect(version=2)
    host.cell("skills.double(5)").expect("25")
    host.state("fork", name="copy")
    host.cell("kept(5), skills.double(5)", session_id="copy").expect("(10, 25)")
    book(host, "delete", "double")
    host.cell("skills.double(1)").expect(error="NotFound", has="deleted")


def test_a_check_runs_in_a_fresh_kernel_and_the_skills_namespace(host):
    host.cell("FACTOR = 2")
    put(host, "def double(n): return FACTOR * n", check="double(1)").refused("NameError")
    text = "_K = 2\ndef double(n): return _K * n"
    put(host, text, check="double(2) == 5").refused("double(2) == 5", "False")
    put(host, text, check="assert replhold.skills.double(3) == 3 * _K").expect(version=1)
    host.call("session_list").expect(sessions=1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import os\ndef double(n): os._exit(0)", "ended the kernel"),
        ("def double(n): raise SystemExit(0)", "SystemExit"),
        ("def double(n): return input()", "asks for input"),
        ("import time\ndef double(n): time.sleep(600)", "ran out of time"),
    ],
)
def test_a_check_that_never_finishes_has_not_passed(host, text, words):
    patience = 1_000 if "time" in words else 30_000
    put(host, text, check="assert double(2) == 4", timeout_ms=patience).refused(words)
    book(host, "list").expect(entries=0)
    host.call("session_list").expect(sessions=0)


def test_earlier_checks_outlast_every_way_around_them(host):
    put(host, SQUARE, check="assert double(2) == 4").expect(version=1)
    put(host, check="assert double(3) == 6").expect(version=2)
    quoted = ("check 2, from version 2", "assert double(3) == 6")
    refusal = put(host, SQUARE, check="assert double(3) == 9").refused(*quoted)
    assert "<cell" not in refusal.text
    book(host, "rollback", "double", version=1).refused(*quoted)
    book(host, "delete", "double").expect(version=3)
    put(host, "Just a note.", kind="instruction").expect(version=4)
    book(host, "delete", "double").expect(version=5)
    put(host, SQUARE).refused(*quoted)
    book(host, "retire", "double").refused("action must be")


def test_only_a_person_retires_a_check(place, host):
    put(host, check="assert double(3) == 6")
    piped = place.cli("playbook", "retire", "double", "1", input="y\n")
    assert piped.returncode == 1 and "terminal" in piped.stderr
    as_a_person(host, "retire double 1", "")[1].expect(exit_code=1)
    put(host, SQUARE).refused("check 1")

    shown, end = as_a_person(host, "retire double 1", "y")
    assert "-assert double(3) == 6" in shown
    end.expect(exit_code=0, has="version=2")
    book(host, "rollback", "double", version=1).expect(version=3)
    put(host, SQUARE).expect(version=4)
    assert history(host, "double")[1]["author"].startswith("user")


def test_concurrent_writers_lose_nothing(place):
    hosts = [place.serve() for _ in range(4)]
    calls = {
        f"{h} {n}": (host, host.begin("playbook", action="put", name="note", text=f"{h} {n}"))
        for n in range(10)
        for h, host in enumerate(hosts)
    }
    stored = {host.finish(call).fields["version"]: text for text, (host, call) in calls.items()}
    assert len(stored) == 40
    assert {v["version"]: v["summary"] for v in history(hosts[0], "note")} == stored


def test_a_check_added_during_a_put_applies_to_it(place, host):
    slow = "import os, time\nopen('began', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    call = host.begin("playbook", action="put", name="double", kind="skill", text=slow + SQUARE)
    until((place.work / "began").exists, "the slow put beginning")
    put(place.serve(), check="assert double(3) == 6").expect(version=1)
    (place.work / "go").touch()
    host.finish(call).refused("assert double(3) == 6")


def test_python_has_the_same_actions(host):
    code = f"""
from replhold import playbook as book
versions = [
    book.put("double", {DOUBLE!r}, check="double(2) == 4"),
    book.put("double", {SQUARE!r}),
    book.rollback("double"),
]
entry = book.get("double")
print(versions, entry.text == {DOUBLE!r}, entry.kind, entry.author, book.get("double", 1).checks)
print(book.delete("double"), book.list(), [v.change for v in book.history("double")])
print(book.review())
"""
    assert host.cell(code).expect().body.splitlines() == [
        "[1, 2, 3] True skill kernel:python ('double(2) == 4',)",
        "4 [] ['put', 'put', 'rollback', 'delete']",
        "No errors, repeated code or skills since the last review.",
    ]


def test_the_command_line_has_them_and_shares_a_playbook(place):
    def run(*arguments, **more):
        done = place.cli("playbook", *arguments, **more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "version=1" in run("put", "double", "--file=-", "--check=double(3) == 6", input=DOUBLE)
    caller = "def a(n): return replhold.skills.double(n)"
    run("put", "a", "--text", caller, "--check", "a(1) == 2")
    run("put", "gone", "--text", "- A lesson.")
    run("delete", "gone")
    assert run("get", "double") == DOUBLE
    assert "check 1: double(3) == 6" in run("history", "double")
    assert "cells=0" in run("review")
    (place.root / "book.toml").write_text(run("export"))
    assert "version=3" in run("rollback", "gone", "--version", "1")

    elsewhere = {"cwd": place.home}
    assert run("list", "--workspace", place.home) == "entries=0\n"
    run("import", "../book.toml", **elsewhere)
    assert run("import", "../book.toml", **elsewhere).count("version=1 unchanged=true") == 2
    assert run("export", **elsewhere) == (place.root / "book.toml").read_text()
    worse = place.root / "worse.toml"
    worse.write_text(f'format = 1\n[[entry]]\nname = "double"\nkind = "skill"\ntext = "{SQUARE}"')
    refused = place.cli("playbook", "import", worse, **elsewhere)
    assert refused.returncode == 1 and "double(3) == 6" in refused.stderr


def test_format_1_is_read_and_a_newer_or_damaged_file_is_named(place, host):
    host.start("true")
    folder = place.run_folder().parents[1] / "playbook"
    shutil.copytree(FIXTURES / "playbook/format-1", folder)
    book(host, "get", "double").expect(DOUBLE, version=3, checks=1, author="user:root")
    assert "+Prices are in cents." in place.cli("playbook", "proposals").stdout
    assert place.cli("playbook", "import", FIXTURES / "playbook/export-1.toml").returncode == 0
    book(host, "list").expect(entries=2, proposals=1)

    first = folder / "entries/double/1.toml"
    first.write_text("format = 2\n")
    put(host, SQUARE).refused("1.toml", "newer replhold")
    first.write_text("format = 1\ntext = ")
    put(host, SQUARE).refused("1.toml, line 2")


def test_a_review_is_due_after_every_25th_cell(place, host):
    due = [n for n in range(1, 52) if host.cell("1").fields.get("review") == "due"]
    assert due == [25, 50]
    place.configure("[playbook]\nreview_every = 4")
    host.cell("1").expect("1", review="due")
    host.read("python").expect(review=None)
    place.configure("[playbook]\nreview_every = 0")
    assert not any("review" in host.cell("1").fields for _ in range(25))


def test_a_review_digests_the_cells_since_the_last(host):
    put(host, check="double(1) == 2")
    host.cell("import replhold; row = {'cents': 250}")
    host.cell("price = row['cent'] / 100").expect(error="KeyError")
    host.cell("price = row['cents'] / 100")
    host.cell("math.floor(price)").expect(error="NameError")
    host.cell("import math")
    host.cell("math.floor(price)")
    for n in range(3):
        host.cell(f"print(replhold.skills.double({n}))")
    host.state("fork", name="copy")
    assert book(host, "review").expect(cells=9).body.splitlines() == [
        "Errors, the latest first:",
        "- python cell 4: NameError: name 'math' is not defined",
        "  failed: math.floor(price)",
        "  worked in cell 6, unchanged after: import math",
        "- python cell 2: KeyError: 'cent'",
        "  failed: price = row['cent'] / 100",
        "  worked in cell 3: price = row['cents'] / 100",
        "Repeated code:",
        "- in 3 cells: print(replhold.skills.double(0))",
        "Skills used:",
        "- double: 3 cells",
    ]
    host.cell("1", session_id="copy")
    book(host, "review").expect(cells=1, has="No errors")


REVIEWER = """
assert "KeyError: 'cent'" in prompt
linger("reviewer")
text = "The key is cents.\\x1b[2K"
host.call("playbook", action="put", name="keys", text=text).expect(proposal=1, version=None)
host.cell("import replhold; replhold.playbook.delete('double')").expect()
host.call("playbook", action="put", name="double", text="def double(n): pass").refused("check 1")
"""


def test_a_reviewer_proposes_in_the_background_and_a_person_decides(place, host):
    agent = [sys.executable, str(FIXTURES / "subagents/scripted_agent.py"), "{prompt}"]
    command = [*agent, "--config", "{mcp_config}", "--script", REVIEWER]
    place.configure(f"[playbook]\nreview_every = 2\nreviewer = {json.dumps(command)}")
    put(host, check="double(1) == 2")
    host.cell("{}['cent']")
    host.cell("1").expect("1", review="due", reviewer="reviewer")
    book(host, "review").expect(has="KeyError", reviewer=None)
    (place.work / "reviewer.go").touch()
    done = place.cli("agent", "wait", "reviewer")
    assert done.returncode == 0, done.stderr
    book(host, "list").expect(entries=1, proposals=2)

    assert place.cli("playbook", "accept", "1", input="y\n").returncode == 1
    shown, end = as_a_person(host, "accept 1", "y")
    assert r"+The key is cents.\u{1b}[2K" in shown
    end.expect(exit_code=0)
    assert history(host, "keys")[0]["author"].startswith("agent:reviewer, accepted by user")
    assert place.cli("playbook", "reject", "2").returncode == 0
    book(host, "list").expect(entries=2, proposals=None)

    book(host, "review").expect(cells=0, reviewer=None)
    host.cell("1")
    (place.work / "reviewer.go").unlink()
    together = [host.begin("playbook", action="review") for _ in range(3)]
    assert [host.finish(call).fields.get("reviewer") for call in together].count("reviewer") == 1


def entry_folder(place, name):
    (folder,) = place.state.glob(f"workspaces/*/playbook/entries/{name}")
    return folder


def with_five_versions(host):
    put(host, check="double(3) == 6").expect(version=1)
    for version in range(2, 6):
        put(host, f"{DOUBLE}# {version}").expect(version=version)


def test_put_keeps_the_checks_of_old_versions_without_reading_them(place, host):
    with_five_versions(host)
    (entry_folder(place, "double") / "1.toml").write_text("")
    put(host, SQUARE).refused("check 1, from version 1")
    put(host).expect(version=6)
    book(host, "history", "double").refused("1.toml")


def test_a_summary_that_is_damaged_or_untrue_is_passed_over(place, host):
    with_five_versions(host)
    folder = entry_folder(place, "double")
    summarised = folder / "4.toml"
    summarised.write_text(summarised.read_text() + 'checks = ["double(0) == 0"]\n')
    put(host, "def double(n): return 6").refused("check 2, from version 4")
    (folder / "summary.toml").write_text("version = ")
    put(host, SQUARE).refused("check 1, from version 1")
    put(host).expect(version=6)
