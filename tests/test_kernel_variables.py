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
