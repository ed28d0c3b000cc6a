"""Edits to imported modules take effect, or are reported as stale."""

import os
import subprocess

import pytest
from host import PROJECT, python

VERSIONS = ["3.9", "3.13", "3.14", "3.15"]


@pytest.fixture
def write(place):
    def to(name, text):
        (place.work / name).parent.mkdir(exist_ok=True)
        (place.work / name).write_text(text)

    return to


@pytest.fixture
def edit(place):
    def replace(name, old, new):
        text = (place.work / name).read_text()
        assert old in text
        (place.work / name).write_text(text.replace(old, new))

    return replace


SHOP = """
import functools
print('imported')
RATE = 2
orders = []

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return 'log', function(*arguments)
    return wrapper

def price(n):
    return n * RATE

@logged
def fee():
    return 10

@functools.lru_cache
def cached():
    return price(100)

@functools.lru_cache
def connection():
    return object()

class Base:
    def name(self):
        return 'base'

class Cart(Base):
    LIMIT = 5
    def name(self):
        return 'cart'
    @property
    def size(self):
        return 20
    @staticmethod
    async def send():
        return 30
"""
USE = """
import shop
from shop import *
cart = Cart(); name = cart.name; table = {'price': price}
orders.append(1); first = connection(); cached();
"""

PATCHED = {
    "a function": ("n * RATE", "n + RATE", "price(1), table['price'](1)", "(3, 3)"),
    "a decorated function": ("return 10", "return 11", "fee()", "('log', 11)"),
    "a decorator's wrapper": ("'log',", "'gol',", "fee()", "('gol', 10)"),
    "a bound method": ("'cart'", "'trac'", "name()", "'trac'"),
    "a first use of super": ("'cart'", "super().name()", "name()", "'base'"),
    "a property": ("return 20", "return 21", "cart.size", "21"),
    "a coroutine": ("return 30", "return 31", "await cart.send()", "31"),
    "a signature": ("price(n)", "price(n=4, *, m=1)", "table['price'](m=2)", "8"),
    "a constant": ("RATE = 2", "RATE = 3", "price(1), RATE", "(3, 3)"),
    "a constant of a class": ("LIMIT = 5", "LIMIT = 6", "cart.LIMIT", "6"),
    "a new function": (
        "class Base",
        "def new(): return 7\nclass Base",
        "shop.new(), new()",
        "(7, 7)",
    ),
    "a new import": ("RATE = 2", "from math import pi\nRATE = 2", "int(shop.pi)", "3"),
    "a new class": ("class Base", "class New(int): n = 8\nclass Base", "shop.New().n", "8"),
    "a new method": (
        "    LIMIT = 5",
        "    LIMIT = 5\n    def old(self): return super().name()",
        "cart.old()",
        "'base'",
    ),
    "a removed method": (
        "    def name(self):\n        return 'cart'\n",
        "",
        "cart.name()",
        "'base'",
    ),
    "a docstring": ("    return n *", '    "Doc."\n    return n *', "price.__doc__", "'Doc.'"),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_edits_take_effect_without_running_the_module_again(host, write, edit, version):
    write("shop.py", SHOP)
    host.cell(USE, python=python(version)).expect("imported")
    for what, (old, new, expression, value) in PATCHED.items():
        edit("shop.py", old, new)
        reply = host.cell(expression).expect(reloaded="shop", stale=None)
        assert reply.body.split("\n")[0] == value, (what, reply)
        write("shop.py", SHOP)
        reply = host.cell("orders, first is connection()").expect(reloaded="shop", stale=None)
        assert reply.body.split("\n")[0] == "([1], True)", (what, reply)
    host.cell("price(1), cart.name(), cart.LIMIT").expect("(2, 'cart', 5)", reloaded=None)


def test_a_cache_is_emptied_if_it_depends_on_the_edit(host, write, edit):
    write("shop.py", SHOP)
    host.cell(USE)
    edit("shop.py", "n * RATE", "n + RATE")
    host.cell("cached()").expect("102\n[replhold: emptied the cache of cached]")


def test_tracebacks_show_the_new_lines(host, write, edit):
    write("m.py", "def f():\n    return 1 / 0\n")
    host.cell("import m; m.f()").expect(error="ZeroDivisionError")
    edit("m.py", "def f", "# One.\n# Two.\ndef f")
    host.cell("m.f()").expect(has="line 4, in f\n    return 1 / 0", error="ZeroDivisionError")


STALE = {
    "a statement": ("x = max(1, 2)", "x = max(1, 3)", "m.x", "3"),
    "a constant that was used": ("A = 1\nB = A + 1", "A = 5\nB = A + 1", "m.B", "6"),
    "a function that the import ran": (
        "def f(): return 1\nx = f()",
        "def f(): return 2\nx = f()",
        "m.x",
        "2",
    ),
    "a default": ("A = 1\ndef f(a=A): return a", "A = 2\ndef f(a=A): return a", "m.f()", "2"),
    "a field": (
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    n: int = 1",
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    n: int = 2",
        "m.P()",
        "P(n=2)",
    ),
    "a member of an enum": (
        "import enum\nclass E(enum.Enum):\n    A = 1",
        "import enum\nclass E(enum.Enum):\n    A = 1\n    B = 2",
        "len(m.E)",
        "2",
    ),
    "a base": ("class A: pass", "class A(int): pass", "m.A() + 1", "1"),
    "a lambda": ("f = lambda: 1", "f = lambda: 2", "m.f()", "2"),
}


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_other_edits_are_stale_until_one_call_reloads_them(host, write, version):
    host.cell("import importlib", python=python(version))
    for number, (what, (old, new, expression, value)) in enumerate(STALE.items()):
        name = f"m{number}"
        write(f"{name}.py", old)
        host.cell(f"importlib.invalidate_caches()\nimport {name} as m").expect(stale=None)
        write(f"{name}.py", new)
        host.cell("1").expect(has="%reload", stale=name)
        host.cell("1").expect("1", stale=name)
        host.state("vars").expect(stale=name)
        host.cell("%reload").expect(reloaded=name, stale=None)
        assert host.cell(expression).expect(stale=None).body == value, what


@pytest.mark.parametrize("call", ["%reload", "import importlib; importlib.reload(m);"])
def test_a_reload_reaches_instances_imports_and_callbacks(host, write, edit, call):
    write("m.py", "N = len('a')\nclass A:\n    def f(self): return 1\ndef g(): return 1\n")
    write("user.py", "from m import N, A\nkept = []\ndef n(): return N\n")
    host.cell(
        "import m, user\nfrom m import A, N\na = [A()]; hooks = [m.g, a[0].f]; user.kept += [1]"
    )
    edit("m.py", "'a'", "'aa'")
    edit("m.py", "return 1", "return 2")
    host.cell(call).expect(stale=None)
    host.cell("isinstance(a[0], A), user.A is A is m.A, user.kept").expect("(True, True, [1])")
    host.cell("N, user.n(), [hook() for hook in hooks]").expect("(2, 2, [2, 2])")
    edit("m.py", "return 2", "return 3")
    host.cell("[hook() for hook in hooks], m.g()").expect("([3, 3], 3)")


def test_a_module_that_was_made_from_an_edited_one_is_reloaded_too(host, write, edit):
    write("pkg/__init__.py", "from .rates import RATE\n")
    write("pkg/rates.py", "RATE = 1\n")
    write("report.py", "import pkg\nTOTAL = pkg.RATE * 100\n")
    host.cell("import report")
    edit("pkg/rates.py", "1", "2")
    host.cell("report.TOTAL").expect(has="RATE is used as report is imported", stale="pkg.rates")
    host.cell("%reload").expect(stale=None)
    host.cell("report.TOTAL").expect("200")


REGISTRIES = {
    "a decorator": ("all = []\ndef add(f): all.append(f)", "@add\ndef f{}(): pass"),
    "an object": ("class App(list): pass\nall = App()", "def f{0}(): pass\nall.append(f{0})"),
    "a base class": (
        "all = []\nclass Base:\n    def __init_subclass__(cls): all.append(cls)",
        "class f{}(Base): pass",
    ),
}


@pytest.mark.parametrize("name", REGISTRIES)
def test_a_reload_leaves_nothing_old_in_another_modules_registry(host, write, name):
    owner, entry = REGISTRIES[name]
    write("owner.py", owner)
    for module, number in ("one", 1), ("two", 2):
        write(f"{module}.py", "from owner import *\n" + entry.format(number))
    host.cell("import one, two, owner")
    write("one.py", "def (")
    host.cell("%reload").expect(error="SyntaxError", reloaded=None)
    write("one.py", "from owner import *\n" + entry.format(3))
    host.cell("%reload").expect(stale=None)
    host.cell("sorted(it.__name__ for it in owner.all)").expect("['f2', 'f3']")


def test_a_reload_spares_modules_that_only_share_a_name_or_lend_a_decorator(host, write):
    write("store.py", "import json\ndef f(): return json.loads('[]')\nrows = f()\n")
    write("tools.py", "state = []\ndef plain(f): return f\n")
    write("m.py", "from tools import plain\n@plain\ndef loads(): pass\n")
    host.cell("import m, store")
    host.cell("%reload m").expect(reloaded="m")


def test_a_reload_names_the_variables_that_it_cannot_bring_along(host, write):
    text = "import collections, enum\nP = collections.namedtuple('P', '{}')\napp = {{}}\n"
    write("m.py", text.format("price qty") + "class S(enum.Enum): A = 1\n")
    host.cell("import m\np, jobs, client, n = m.P(100, 2), [m.S.A], {'app': m.app}, [1]")
    write("m.py", text.format("qty price") + "class S(enum.Enum): A = 1\n")
    host.cell("%reload").expect(has="so make again: p, jobs, client]")
    host.cell("p.price").expect("100")


LEFTOVERS = {
    "a closure of an edited factory": (
        "def mk(p):\n    f = 1 - p\n    return lambda: f",
        "d = m.mk(0); d()",
        "old code: d",
    ),
    "an instance": ("class A:\n    def __init__(self): self.n = 1", "a = m.A()", "__init__: a"),
    "a generator": ("def g():\n    yield 0\n    yield 1", "it = m.g(); next(it)", "old code: it"),
    "a dict": (
        "c = {}\ndef f(x):\n    if x not in c: c[x] = 1\n    return c[x]",
        "m.f(0)",
        "results of the old code: m.f",
    ),
    "a lazy global": (
        "c = None\ndef load(): return 1\ndef get():\n    global c\n"
        "    if c is None: c = load()\n    return c",
        "m.get()",
        "results of the old code: m.get",
    ),
    "a cached property": (
        "import functools\nclass A:\n    @functools.cached_property\n    def v(self): return 1",
        "a = m.A(); a.v",
        "emptied the cache of A.v",
    ),
    "a cache that is given the function": (
        "import functools\ndef g(): return 1\n@functools.cache\ndef call(f): return f()",
        "m.call(m.g)",
        "emptied the cache of call",
    ),
}


@pytest.mark.parametrize("name", LEFTOVERS)
def test_what_outlives_an_edit_is_emptied_or_named(host, write, edit, name):
    text, use, said = LEFTOVERS[name]
    write("m.py", text)
    host.cell(f"import m; {use}").expect()
    edit("m.py", "1", "2")
    host.cell("pass").expect(has=said, reloaded="m")


def test_an_edit_within_a_cell_takes_effect_or_is_mentioned(host, write):
    write("m.py", "def f(): return 1\n")
    host.cell("import m")
    host.cell("!sed -i s/1/2/ m.py\nm.f()").expect("2", reloaded="m")
    code = "import pathlib; pathlib.Path('m.py').write_text('def f(): return 3')\nm.f()"
    host.cell(code).expect(has="2\n[replhold: edited during this cell", reloaded=None)
    host.cell("m.f()").expect("3", reloaded="m")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_an_import_that_computes_is_still_watched_and_a_revert_clears_it(host, write, version):
    text = "def f(): return 1\ndef g(): return {}\nx = sum(f() for _ in range(50_000)) + g()\n"
    write("m.py", text.format(1))
    host.cell("import m", python=python(version))
    for number, stale in (2, "m"), (1, None):
        write("m.py", text.format(number))
        host.cell("pass").expect(stale=stale)


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_an_import_looks_to_the_module_as_it_would_in_a_script(host, write, version):
    code = "import sys, warnings\nwarnings.warn('old', DeprecationWarning, 2)\nt = sys.gettrace()"
    write("m.py", code)
    reply = host.cell("import m; print(m.t)", python=python(version)).expect(has="None")
    assert reply.body.startswith("<cell 1>:1: DeprecationWarning: old")


def test_a_copy_loaded_by_path_and_a_namesake_in_another_folder_are_reported(host, write):
    write("m.py", "def f(): return 1\n")
    write("other/n.py", "")
    write("n.py", "")
    load = "spec = u.spec_from_file_location('base', 'm.py'); base = u.module_from_spec(spec)"
    host.cell(f"import n, importlib.util as u\n{load}\nspec.loader.exec_module(base)").expect()
    write("m.py", "def f(): return 2\n")
    host.cell("base.f()").expect(has="1\n", stale="base")
    host.cell("import n", cwd="other").expect(has="already imported from another folder: n")


def test_a_broken_or_missing_file_leaves_the_old_code_and_says_so(host, place, write):
    write("m.py", "x = 1\ndef f(): return x\n")
    host.cell("import m")
    write("m.py", "x = 1\ndef f(: return 2\n")
    host.cell("m.f()").expect(has="m (line 2: ", stale="m")
    write("m.py", "x = 5\n1 / 0\n")
    host.cell("%reload").expect(has="1 / 0", error="ZeroDivisionError", stale="m")
    host.cell("m.f()").expect("1", stale="m")
    (place.work / "m.py").unlink()
    host.cell("%reload nope").expect(has="nope", error="UsageError", stale="m")
    host.cell("%reload").expect(stale=None)
    host.cell("import m").expect(error="ModuleNotFoundError")


def test_taking_an_edit_back_ends_the_staleness(host, write):
    write("m.py", "x = len('a')\n")
    host.cell("import m")
    for text, stale in ("x = len('b')\n", "m"), ("x = len('a')\n", None), ("x = len('b')\n", "m"):
        write("m.py", text)
        host.cell("m.x").expect(stale=stale)


def test_state_is_not_overwritten_by_a_new_first_value(host, write):
    write("m.py", "seen = []\n")
    host.cell("import m; m.seen.append(1)")
    write("m.py", "seen = [0]\n")
    host.cell("m.seen").expect(has="[1]\n", stale="m")


def test_a_failed_or_purged_import_leaves_nothing_stale(host, write):
    write("m.py", "x = 1 / 0\n")
    host.cell("import m").expect(error="ZeroDivisionError")
    write("m.py", "x = 1 / 1\n")
    host.cell("import m; m.x").expect("1.0", stale=None)
    write("m.py", "x = 2 / 1\n")
    host.cell("import sys; del sys.modules['m']; import m; m.x").expect("2.0", stale=None)


def test_line_ends_and_a_mark_at_the_start_are_no_change(host, place, write):
    text = "x = len('a')\ndef f():\n    return '''é\n'''\n"
    write("m.py", text)
    host.cell("import m")
    (place.work / "m.py").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    host.cell("m.f()").expect("'é\\n'", stale=None)


@pytest.mark.parametrize("full", [False, True], ids=["bare", "ipython"])
def test_autoreload_runs_stale_modules_again_and_can_be_turned_off(host, write, full):
    write("m.py", "x = len('a')\ndef f(): return 1\n")
    host.cell("%load_ext autoreload\n%autoreload 2\nimport m", python=python("3.13", full)).expect(
        ""
    )
    write("m.py", "x = len('aa')\ndef f(): return 1\n")
    host.cell("m.x").expect("2", reloaded="m", stale=None)
    host.cell("%autoreload 0")
    write("m.py", "x = len('aa')\ndef f(): return 2\n")
    host.cell("m.f()").expect(has="1\n", stale="m")
    host.cell("%autoreload\nm.f()").expect("2", stale=None)


def test_pytest_sees_a_fix_to_the_code_and_to_the_test(host, write, edit):
    write("m.py", "N = len('a')\ndef f(): return N\n")
    write("test_m.py", "from m import f\ndef test_f(): assert f() == 2\n")
    run = "import pytest; int(pytest.main(['-q']))"
    assert host.cell(run, python=python("3.13", full=True)).expect(has="1 failed")
    edit("m.py", "'a'", "'aa'")
    host.cell(run).expect(has="1 passed", stale=None)
    edit("test_m.py", "== 2", "== 3")
    host.cell(run).expect(has="assert 2 == 3")


def test_a_debugger_stops_in_a_module_that_is_being_imported(host, write):
    write("m.py", "x = 41\nbreakpoint()\nx += 1\n")
    host.cell("import m").expect(has="m.py", status="awaiting_input")
    host.send("x", "python").expect("41")
    host.send("c", "python").expect(status="idle")


def test_workers_with_the_old_code_are_mentioned(host, write):
    write("m.py", "def f(): return 1\n")
    host.cell("import m, multiprocessing; pool = multiprocessing.Pool(1)")
    write("m.py", "def f(): return 2\n")
    host.cell("pool.apply(m.f)").expect(has="worker processes", reloaded="m")


def test_among_many_modules_no_way_of_saving_is_missed(host, place, write):
    for n in range(200):
        write(f"pkg/m{n}.py", "def f(): return 0\n")
    host.cell("import importlib\nall = [importlib.import_module(f'pkg.m{n}') for n in range(200)]")
    total = "sum(m.f() for m in all)"
    host.cell(total).expect("0")
    write("pkg/m1.py", "def f(): return 1\n")
    host.cell(total).expect("1", reloaded="pkg.m1")
    for value in 2, 3:
        write("draft", f"def f(): return {value}\n")
        os.replace(place.work / "draft", place.work / "pkg/m2.py")
        host.cell(total).expect(str(1 + value), reloaded="pkg.m2")
    (place.work / "pkg").rename(place.work / "old")
    for n in range(200):
        write(f"pkg/m{n}.py", f"def f(): return {int(n == 9)}\n")
    host.cell(total).expect("1", stale=None)


def test_editable_installs_are_patched_and_others_need_a_restart(host, place, write):
    uv, site = (
        PROJECT / "target/test-env/uv/bin/uv",
        place.work / ".venv/lib/python3.13/site-packages",
    )
    subprocess.run([uv, "venv", "-q", "-p", python("3.13"), place.work / ".venv"], check=True)
    outside = place.root / "checkout"
    outside.mkdir()
    (outside / "mine.py").write_text("def f(): return 1\n")
    (site / "mine.pth").write_text(str(outside))
    (site / "theirs.py").write_text("version = 1\n")
    host.cell("import mine, theirs")
    (outside / "mine.py").write_text("def f(): return 2\n")
    (site / "new").write_text("version = 2  # New.\n")
    os.replace(site / "new", site / "theirs.py")
    host.cell("mine.f()").expect(has="restart: theirs", reloaded="mine", stale="theirs")
    host.state("restart").expect(stale=None)
    host.cell("import theirs; theirs.version").expect("2", stale=None)
