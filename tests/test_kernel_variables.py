"""`vars`: a listing that is quick, short and whole."""

import pytest
from host import python


def test_listing_gives_type_size_cell_and_preview(host):
    host.cell("import os.path as osp, sys\nrows = list(range(10**6))\nn = 1")
    host.cell("def f(a, b=2): pass\n_hidden = {'k': (1,)}")
    host.cell("n = 1\nrows[0] = 5\nfrom collections import Counter")
    lines = host.state("vars").expect().body.splitlines()
    assert lines[0].startswith("rows: list (len 1000000, cell 1) = [5, 1, 2") and len(lines[0]) < 99
    assert lines[1:] == [
        "n: int (cell 3) = 1",
        "f: function (cell 2) = f(a, b=2)",
        "_hidden: dict (len 1, cell 2) = {'k': (1,)}",
        "modules: posixpath as osp, sys",
        "imported: Counter",
    ]


def test_variable_set_by_a_function_is_credited_to_the_calling_cell(host):
    host.cell("def load():\n    global data\n    data = [1]")
    host.cell("load()\n1 / 0")
    host.state("vars").expect(has="data: list (len 1, cell 2)")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_wild_reprs_do_not_spoil_the_listing(host, version):
    code = """
import time
class Slow:
    def __repr__(self): time.sleep(600)
class Busy:
    def __repr__(self):
        while True: pass
class Huge:
    def __repr__(self): return 'x\\n' * 10**6
class Raising:
    def __repr__(self): raise SystemExit
    def __getattr__(self, name): raise RuntimeError
slow, busy, huge, raising = [Slow()], Busy(), Huge(), Raising()
giant = 1 << 10**7
loop = []; loop.append(loop)
globals().update({f'slow{n}': Slow() for n in range(40)})
last = 42
"""
    host.cell(code, python=python(version)).expect()
    body = host.state("vars", timeout_ms=10_000).expect(has="last: int (cell 1) = 42").body
    for expected in "busy: Busy (cell 1) = <too slow", "raised SystemExit", "10,000,001 bits":
        assert expected in body
    assert "slow39:" in body and len(body) < 4000
    host.state("vars", name="raising").expect(has="raised SystemExit")
    host.cell("time.sleep(0.05); last").expect("42")


def test_hundreds_of_variables_are_all_named(host):
    host.cell("globals().update({f'v{n}': 'text' * 99 for n in range(300)})")
    body = host.state("vars").expect().body
    assert [line.split(":")[0] for line in body.splitlines()] == [f"v{n}" for n in range(300)]


def test_one_variable_in_detail(host):
    host.cell("class P: pass\np = q = P()\np.size = 3\ndef double(x):\n    return x * 2")
    host.state("vars", name="p").expect(has=".size = 3").expect(has="same object as: q")
    host.state("vars", name="double").expect(has="return x * 2")
    host.state("vars", name="doubel").refused("doubel", "double")


MANY = "globals().update({f'v{n}': n for n in range(2000)})"
SETTER = "def put(name):\n    globals()[name] = 'new'"


@pytest.mark.parametrize(
    ("preparation", "setting"),
    [
        ("", "v7 = 'new'"),
        ("", "for v7 in ['new']: 1 / 0"),
        ("", "del v8; v7 = fresh = 'new'"),
        ("", "exec('v7 = \"new\"')"),
        ("", "import __main__; setattr(__main__, 'v' + '7', 'new')"),
        ("open('lib.py', 'w').write('v7 = \"new\"')", "from lib import *"),
        ("def load():\n    global v7\n    v7 = 'new'", "load()"),
        ("class C:\n    def load(self):\n        global v7\n        v7 = 'new'", "C().load()"),
        ("names = globals()", "names['v7'] = 'new'"),
        (SETTER, "put('v7')"),
    ],
)
def test_among_thousands_of_variables_the_right_cell_is_credited(host, preparation, setting):
    for code in (MANY, preparation or "pass", "pass", setting, "v7, v9"):
        host.cell(code)
    host.state("vars", name="v7").expect(has="v7: str (len 3, cell 4)")
    host.state("vars", name="v9").expect(has="v9: int (cell 1)")


def test_among_thousands_a_restored_function_is_followed(host):
    host.cell(f"{MANY}\n{SETTER}")
    host.state("checkpoint", name="c")
    host.state("restore", name="c", session_id="copy")
    host.cell("put('v7')", session_id="copy").expect(cell=2)
    host.state("vars", name="v7", session_id="copy").expect(has="(len 3, cell 2)")


def test_among_thousands_what_a_library_sets_is_credited_or_left_open(place, host):
    (place.work / "lib.py").write_text("import __main__\ndef put(name): vars(__main__)[name] = []")
    for code in (MANY, "import lib", "lib.put('fresh')", "lib.put('v7')", "pass"):
        host.cell(code).expect()
    host.state("vars", name="fresh").expect(has="fresh: list (len 0, cell 3)")
    host.state("vars", name="v7").expect(has="v7: list (len 0)")


def test_among_thousands_a_crash_names_what_was_lost(host):
    host.cell(MANY)
    host.cell("answer = 42")
    host.cell("import os; os._exit(1)")
    host.cell("1").expect(has="answer")


def test_a_lazy_relation_is_not_run(host):
    code = """
import duckdb
runs = []
def seen(n: int) -> int: return runs.append(n) or n
duckdb.create_function('seen', seen, side_effects=True)
relation = duckdb.sql('select seen(1)')
"""
    host.cell(code, python=python("3.13", full=True)).expect()
    host.state("vars").expect(has="relation: DuckDBPyRelation")
    host.state("vars", name="relation").expect(has="not evaluated")
    host.cell("runs").expect("[]")


def test_a_password_stays_hidden_from_input_to_a_restore(host):
    host.cell("word = input('Password: ')").expect(status="awaiting_input")
    host.send("hunter2-of-mine", "python").expect(status="idle")
    host.state("checkpoint", name="c").expect()
    host.state("restore", name="c", session_id="copy").expect()
    for kernel in "python", "copy":
        assert "hunter2" not in host.state("vars", session_id=kernel).expect(has="word").body


def test_an_argument_that_the_action_does_not_use_is_named(host):
    host.cell("x = 1")
    assert "path" in host.state("vars", path="a.py").expect(has="x: int").body
