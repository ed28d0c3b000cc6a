"""Undo: of cells, by snapshots, and of restores."""

import contextlib
import json
import os
import random
import socket

import pytest
from host import is_alive, python, until

VERSIONS = ["3.9", "3.13", "3.14", "3.15"]


def latest_snapshot(place):
    """The cell after which it was taken."""
    folder = os.open(place.run_folder("python"), os.O_RDONLY)
    try:
        with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as stream:
            stream.connect(f"/proc/self/fd/{folder}/snapshot")
            stream.sendall(b'{"name": "no such variable"}\n')
            return json.loads(stream.makefile().readline())["cell"]
    finally:
        os.close(folder)


@pytest.fixture
def paced(host, place):
    """Runs cells as a model does: each after the kernel has had time for a snapshot."""

    def run(*cells, **more):
        for code in cells:
            reply = host.cell(code, **more).expect(status="idle")
            cell = int(reply.fields["cell"])
            until(lambda: latest_snapshot(place) == cell, "a snapshot")  # noqa: B023
        return reply

    return run


def snapshots(place):
    """The processes that are forks of this test's kernel."""
    kernel, folder = place.meta("python")["pid"], str(place.run_folder("python")).encode()
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            if folder in file.read() and pid != kernel and is_alive(pid):
                found.append(pid)
    return found


@pytest.mark.parametrize("version", VERSIONS)
def test_each_undo_goes_back_one_cell_and_names_what_changed(host, paced, version):
    paced("rows, n, same = [0], 0, 'untouched'", python=python(version))
    paced(*(f"rows.append({n}); n = {n}; extra{n} = 1" for n in range(1, 7)))
    for n in range(6, 0, -1):
        reply = host.state("undo").expect(has=f"Undid cell {n + 1}: back to after cell {n}.")
        assert f"Put back: rows, n\nRemoved: extra{n}\nFiles, databases" in reply.body
    host.cell("rows, n, [name for name in dir() if 'extra' in name]").expect("([0], 0, [])", cell=8)
    host.state("history").expect(has="[2] (undone) rows.append(1)")


@pytest.mark.parametrize("version", VERSIONS)
def test_aliases_and_handles_survive(host, paced, version):
    setup = """
import dataclasses, sqlite3
db = sqlite3.connect(':memory:'); db.execute('create table t(x)')
@dataclasses.dataclass
class Job:
    rows: list
    db: object
rows = [1, 2]
job, results = Job(rows, db), {'rows': rows, 'db': db, 'inner': {'n': 1}}
inner, numbers = results['inner'], (n for n in range(3))
"""
    paced(setup, python=python(version))
    paced("rows.clear(); job.rows = None; results = None; inner['n'] = 2; next(numbers)")
    host.state("undo").expect(has="left as they are")
    checks = "job.rows is rows is results['rows'], results['inner'] is inner, job.db is db"
    host.cell(checks).expect("(True, True, True)")
    host.cell("rows, inner, isinstance(job, Job)").expect("([1, 2], {'n': 1}, True)")
    host.cell("results['db'].execute('select * from t').fetchall(), next(numbers)").expect(
        "([], 1)"
    )


def test_frames_arrays_and_figures(host, paced):
    setup = """
import matplotlib.pyplot as plt, numpy as np, pandas as pd, polars as pl
df, grid = pd.DataFrame({'a': [1, 2], 'b': ['x', 'y']}), np.arange(4)
view, fast = grid[:2], pl.DataFrame({'a': [1, 2]}).filter(pl.col('a') > 0)
figure, axes = plt.subplots()
"""
    paced(setup, python=python("3.13", full=True))
    paced("df.drop(columns='b', inplace=True); grid += 10; fast = None")
    host.state("undo").expect(has="Put back: df, grid, view, fast\n")
    host.cell("list(df), view.tolist(), view.base is grid, fast.shape").expect(
        "(['a', 'b'], [0, 1], True, (2, 1))"
    )


def test_a_redefinition_and_a_move_are_undone(host, place, paced):
    (place.work / "sub").mkdir()
    paced("import os\nrate = 2\ndef price(): return rate\nclass A: n = 1\na = A()")
    paced("def price(): return 0\nA.n = 5\nos.chdir('sub')")
    host.state("undo").expect(has=f"The working directory is now {place.work}.")
    host.cell("rate = 3\nprice(), a.n, isinstance(a, A)").expect("(3, 1, True)")


def test_what_was_dropped_and_cannot_be_copied_is_said_to_be_gone(host, paced):
    paced("log = open('log', 'w'); n = 1", "del log; n = 2")
    host.state("undo").expect(has="Gone, since they cannot be copied:\n  log: a file handle")
    host.cell("n, 'log' in dir()").expect("(1, False)")


def test_an_object_that_took_over_an_address_is_not_overwritten(host, place, paced):
    (place.work / "m.py").write_text(
        "import functools\n@functools.cache\ndef load(): return {1: 1}"
    )
    paced("import m; settings = {'draft': 0}", "del settings; settings = m.load()")
    host.state("undo").expect()
    host.cell("settings, m.load()").expect("({'draft': 0}, {1: 1})")


def test_what_a_cell_did_not_touch_is_not_swapped_for_a_copy(host, place, paced):
    (place.work / "m.py").write_text("class W: pass\nall = {'a': W()}")
    setup = """
import m, os, sqlite3, numpy as np
class Repo:
    def __getstate__(self): return {'n': self.n}
class Scratch:
    def __del__(self): os.remove('scratch')
repo = Repo(); repo.n, repo.db, repo.rows = 1, sqlite3.connect(':memory:'), [1]
open('scratch', 'w').close()
state, widgets, grid = {'s': Scratch(), 'n': 1}, [m.all['a']], np.arange(6)
view = grid[1::2]
"""
    paced(setup, python=python("3.13", full=True))
    paced("repo.n = 2; repo.rows.clear(); state['n'] = 2; widgets.append(1); view = None")
    host.state("undo").expect(has="Put back: repo, state, widgets, view")
    host.cell("import gc; gc.collect(); grid[3] = 9\nos.path.exists('scratch')").expect("True")
    host.cell("repo.n, repo.rows, repo.db.in_transaction, state['n']").expect("(1, [1], False, 1)")
    host.cell("widgets == [m.all['a']], view.tolist()").expect("(True, [1, 9, 5])")


def test_a_librarys_own_objects_stay_its_own(host, paced):
    imports = "import matplotlib, numpy as np\nfrom matplotlib import rcParams"
    paced(imports + "\nfrom numpy.random import rand", python=python("3.13", full=True))
    paced("x = rand(); rcParams['lines.linewidth'] = 9")
    host.state("undo").expect(has="A module's own, so left as they are: rcParams")
    host.cell("rcParams is matplotlib.rcParams, rand is np.random.rand").expect("(True, True)")


def test_an_object_of_a_database_session_stays_in_it(host, paced):
    setup = """
from sqlalchemy import create_engine
from sqlalchemy.orm import *
class Base(DeclarativeBase): pass
class User(Base):
    __tablename__ = 'users'
    name: Mapped[str] = mapped_column(primary_key=True)
session = Session(create_engine('sqlite://'))
Base.metadata.create_all(session.bind)
user = User(name='a'); session.add(user); session.commit()
"""
    paced(setup, "user.name = 'oops'", python=python("3.13", full=True))
    host.state("undo").expect(has="left as they are: user")
    host.cell("user in session, isinstance(user, Base)").expect("(True, True)")


def test_what_a_thread_did_before_the_cell_is_not_undone(host, place, paced):
    os.mkfifo(place.work / "go")
    work = "def work(): results.append(open('go').read()); open('done', 'w').close()"
    paced(f"import threading\nresults = []\n{work}\nthreading.Thread(target=work).start()")
    (place.work / "go").write_text("late")
    until((place.work / "done").exists, "the thread's work")
    paced("oops = 1")
    host.state("undo").expect(has="Removed: oops")
    host.cell("results").expect("['late']")


def test_cells_that_only_look_do_not_push_out_the_state_before_a_mistake(host, paced):
    paced("rows = [1]", "rows.clear()", *["len(rows)"] * 14)
    for _ in range(10):
        if "Put back: rows" in host.state("undo").expect().body:
            break
    host.cell("rows").expect("[1]")


def test_going_back_brings_back_no_old_code_silently(host, place, paced):
    text = "RATE = {0}\ndef make():\n    def inner(): return {1}\n    return inner\n"
    (place.work / "m.py").write_text(text.format(1, 1))
    paced("from m import RATE, make\nmade = make()")
    host.state("checkpoint", name="c")
    (place.work / "m.py").write_text(text.format(2, "len('ab')"))
    paced("made(), RATE")
    for action, more in ("undo", {}), ("restore", {"name": "c"}):
        host.state(action, **more).expect(has="still on the old code: made")
        host.cell("RATE, make()()").expect("(2, 2)")


def test_objects_that_pickling_makes_are_not_taken_for_live_ones(host, paced):
    setup = """
import os
os.made = []
class Lazy(list):
    def __reduce__(self):
        os.made or os.made.extend([n] for n in range(500))
        return Lazy, (), {'parts': list(os.made)}, iter(self[:])
class Point(tuple):
    def __reduce__(self): return Point, ([*self],)
one, two, points = Lazy([1]), Lazy([2]), [Point([n]) for n in range(500)]
"""
    paced(setup)
    paced("points = None")
    assert "Could not" not in host.state("undo").expect(has="Put back: points").body
    host.cell("points == [(n,) for n in range(500)]").expect("True")


def test_a_variable_that_cannot_be_loaded_costs_no_other(host, paced):
    bad = "class Bad(int):\n    def __reduce__(self): return int, ('x',)\n"
    paced(bad + "a, bad, z = [1], Bad(), [2]", "a = bad = z = None")
    host.state("undo").expect(has="Could not be put back:\n  bad: ValueError")
    host.cell("a, bad, z").expect("([1], None, [2])")


def test_a_failed_cell_is_undone_and_the_start_is_the_end(host):
    host.state("undo").refused()
    host.cell("x = 1; 1 / 0").expect(error="ZeroDivisionError")
    host.state("undo").expect(has="back to the start")
    host.state("undo").refused("nothing to undo", "how the kernel started")


def test_cells_that_come_together_say_where_undo_went(host, paced):
    paced("x = 0")
    for call in [host.begin("kernel_exec", code=f"x = {n}") for n in (1, 2, 3)]:
        host.finish(call).expect()
    said = host.state("undo").expect(has="back to after cell ").body
    cell = int(said.split("back to after cell ")[1].split(".")[0])
    host.cell("x").expect(str(cell - 1))


def test_a_snapshot_holds_no_file_runs_no_finaliser_and_dies_with_the_kernel(host, place, paced):
    setup = """
import fcntl, os, subprocess, tempfile
kept, lock = tempfile.TemporaryDirectory(), open('lock', 'w')
fcntl.flock(lock, fcntl.LOCK_EX)
cat = subprocess.Popen('cat', stdin=subprocess.PIPE)
"""
    paced(setup, "lock.close(); cat.stdin.close(); cat.wait()", "x = 1")
    host.cell("fcntl.flock(open('lock'), fcntl.LOCK_EX | fcntl.LOCK_NB)").expect("")
    host.state("undo").expect()
    host.cell("os.path.isdir(kept.name)").expect("True")
    forks = snapshots(place)
    assert forks
    host.cell("os._exit(0)").expect(status="completed")
    until(lambda: not any(map(is_alive, forks)), "the snapshots ending")


def test_snapshots_keep_within_the_memory_setting(host, place, paced):
    place.configure("max_undo_mb = 100\nauto_checkpoint = false")
    paced("data = bytearray(b'a') * 40_000_000")
    paced(*(f"data = bytearray(b'{letter}') * 40_000_000" for letter in "bcde"))
    until(lambda: len(snapshots(place)) == 3, "the oldest snapshots ending")
    host.state("undo").expect(has="Put back: data")
    host.state("undo").expect(has="Put back: data")
    host.state("undo").refused("max_undo_mb")
    host.cell("data[:1]").expect("bytearray(b'c')")


def test_undo_can_be_turned_off(host, place):
    place.configure("max_undo_mb = 0\nauto_checkpoint = false")
    host.cell("x = 1")
    host.state("undo").refused("max_undo_mb = 0")
    assert not snapshots(place)


def test_undo_writes_no_variable_to_disk(host, place, paced):
    place.configure("auto_checkpoint = false")
    paced("secret = 'top' + 'secret'", "secret = None")
    host.state("undo").expect(has="secret")
    host.cell("len(secret)").expect("9")
    assert b"topsecret" not in place.stored()


def test_a_restore_names_what_it_removes_and_is_undone_whole(host):
    host.cell("import sqlite3\nx, db = 1, sqlite3.connect(':memory:')")
    host.state("checkpoint", name="c")
    host.cell("x, later, before = 2, (n for n in [7]), id(db)")
    reply = host.state("restore", name="c").expect(has="kept live: db")
    assert "Removed (undo brings them back): later, before" in reply.body
    host.state("undo").expect(has="Undid the restore")
    host.cell("x, next(later), before == id(db)").expect("(2, 7, True)", cell=3)
    host.state("history").expect(has="later")


def test_a_restore_of_some_variables_leaves_the_rest(host):
    host.cell("x, y = 1, 1\ndef f(): return 1 / 0")
    host.state("checkpoint", name="c")
    host.cell("x, y, z, f = 2, 2, 2, None")
    host.state("restore", name="c", variables=["x", "nope"]).refused("has no nope")
    host.state("restore", name="c", variables=["x", "f"]).expect(has="The rest are unchanged")
    host.cell("x, y, z").expect("(1, 2, 2)")
    host.cell("f()").expect(has="return 1 / 0", error="ZeroDivisionError")


def test_vars_answers_from_the_snapshot_during_a_cell(host, paced):
    paced("rows = [1, 2]")
    host.cell("rows.clear()\nwhile True: pass", timeout_ms=0)
    reply = host.state("vars", timeout_ms=100).expect(has="rows: list (len 2", status="running")
    assert "as of cell 1" in reply.body
    host.control("interrupt", "python").expect(error="KeyboardInterrupt")


def test_tasks_and_threads_neither_stop_a_snapshot_nor_run_in_it(host, place, paced):
    setup = """
import asyncio, os
async def tick():
    while True:
        open(f'tick.{os.getpid()}', 'w').close()
        await asyncio.sleep(0.001)
task, x = asyncio.create_task(tick()), 1
"""
    paced(setup, "x = 2")
    host.state("undo").expect(has="Put back: x")
    host.cell("x, task.done()").expect("(1, False)")
    assert len(list(place.work.glob("tick.*"))) == 1


GRAPH = """
class Thing: pass
a = [1]; b = [a, 2]; c = {'a': a}; d = Thing(); d.x = b; e = Thing(); e.x = [d]
def drawn():
    seen = {}
    def draw(it):
        if not isinstance(it, (list, dict, Thing)): return it
        if id(it) in seen: return seen[id(it)]
        seen[id(it)] = f'#{len(seen)}'
        if type(it) is list: return [draw(part) for part in it]
        return {key: draw(part) for key, part in getattr(it, '__dict__', it).items()}
    return draw([a, b, c, d, e])
"""
CHANGES = [
    *("X = Y", "X = [Y]", "X = Thing()", "X = {}", "del X; X = [9]", "X.clear()", "X.append(Y)"),
    *("X.x = Y", "X['k'] = Y", "X[0].append(3)", "X.x.append(4)", "X.x[0].x = 5"),
]


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_are_undone_with_what_was_shared(host, paced, seed):
    choose, states = random.Random(seed).choice, []

    def change():
        statement = choose(CHANGES).replace("X", choose("abcde")).replace("Y", choose("abcde"))
        return f"try: {statement}\nexcept Exception: pass\n"

    for code in [GRAPH, *(change() + change() + change() for _ in range(5))]:
        states.append(paced(code + "drawn()").body)
    for state in reversed(states[:-1]):
        host.state("undo").expect()
        host.cell("drawn()").expect(state)
        host.state("undo").expect(has="No variable had changed")
