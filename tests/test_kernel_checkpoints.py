"""Checkpoints: what is kept, what is left out, and what happens when one is bad."""

import json
import shutil
import stat

import pytest
from host import FIXTURES, is_alive, python, until

DEFINITIONS = (FIXTURES / "checkpoints/definitions.txt").read_text()
CHECKS = (FIXTURES / "checkpoints/checks.txt").read_text()


def checkpoints(place):
    """Every checkpoint file in the state folder, with its header."""
    found = {}
    for path in place.state.rglob("[!.]*"):
        try:
            with path.open("rb") as file:
                header = json.loads(file.readline())
        except (OSError, ValueError):
            continue
        if isinstance(header, dict) and {"variables", "crc32"} <= header.keys():
            found[path] = header
    return found


def file_named(place, name):
    (path,) = (path for path in checkpoints(place) if path.name.split(".")[0] == name)
    return path


def automatic(place, holding):
    """Waits for an automatic checkpoint with the variable `holding`, and returns its header."""
    return until(
        lambda: next((h for h in checkpoints(place).values() if holding in h["variables"]), None),
        f"an automatic checkpoint with {holding}",
    )


def carry_over(host, version=None, full=False):
    """Restores the state of `python` into a new kernel `copy`, and returns both summaries."""
    saved = host.state("checkpoint", name="carried").expect()
    host.cell(
        "stale = 1", session_id="copy", **({"python": python(version, full)} if version else {})
    )
    return saved, host.state("restore", name="carried", session_id="copy").expect(status="idle")


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"])
def test_definitions_of_every_kind_keep_their_meaning(host, version):
    host.cell(DEFINITIONS, python=python(version)).expect()
    saved, restored = carry_over(host, version)
    assert "\n" not in saved.body.partition("[replhold")[0].strip(), saved
    assert "Could not" not in restored.body, restored
    # A second generation: what was restored can be saved again.
    host.state("fork", name="again", session_id="copy").expect()
    for session_id in "copy", "again":
        host.cell(CHECKS, session_id=session_id).expect("'all hold'")
    host.cell("stale", session_id="copy").expect(error="NameError")


def test_type_parameter_syntax_survives(host):
    code = "type Pair[T] = tuple[T, T]\nclass Box[T]: pass\ndef first[T: int](p: Pair[T]) -> T: ..."
    host.cell(code, python=python("3.13")).expect()
    carry_over(host, "3.13")
    host.cell("Box[int], Pair[int], first.__type_params__", session_id="copy").expect(
        "(__main__.Box[int], Pair[int], (T,))"
    )


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_released_format_still_restores(host, place, version):
    host.cell("pass", python=python(version))
    host.state("checkpoint", name="old")
    shutil.copy(FIXTURES / f"checkpoints/format-1-python-{version}.ckpt", file_named(place, "old"))
    host.state("restore", name="old").expect()
    host.cell(CHECKS).expect("'all hold'")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_handles_are_left_out_by_name_at_any_depth(host, place, version):
    code = """
import multiprocessing, socket, sqlite3, threading, types
shared = ['seen before the failure']
log = open('log', 'w'); log.write('precious'); log.flush()
nested = [shared, ['first seen inside it', bytes(200_000)], {'job': types.SimpleNamespace(out=log)}]
writer = (lambda file: lambda text: file.write(text))(log)
db, lock, net = sqlite3.connect(':memory:'), threading.Lock(), socket.socket()
pipe = multiprocessing.Pipe()
class Stubborn:
    def __reduce__(self): raise ValueError('not today')
stubborn = Stubborn()
after = {'kept': shared, 'inner': nested[1]}
alias = nested[1]
"""
    host.cell(code, python=python(version)).expect()
    saved, restored = carry_over(host, version)
    for reason in [
        "log: a file handle",
        "nested[2]['job']: holds a file handle at .out",
        "writer: holds a file handle at (closure variable file)",
        "db: a database connection",
        "lock: a lock",
        "net: a socket",
        "pipe[0], pipe[1]: a pipe",
        "stubborn: ValueError: not today",
    ]:
        assert reason in saved.body and reason in restored.body, saved.body
    host.cell(
        "after['kept'] is shared, after['inner'] is alias, alias[0]", session_id="copy"
    ).expect("(True, True, 'first seen inside it')")
    assert (place.work / "log").read_text() == "precious"


def test_structure_too_deep_to_pickle_is_left_out(host):
    host.cell("import sys; sys.setrecursionlimit(10**6)")
    host.cell("chain = None\nfor n in range(10**5): chain = [chain]").expect()
    host.state("checkpoint", name="c").expect(has="chain: nested too deeply", status="idle")


def test_hundreds_of_failures_are_all_named_in_the_header(host, place):
    host.cell("kept = 1\nglobals().update({f'g{n}': (x for x in ()) for n in range(300)})")
    carry_over(host)
    assert len(checkpoints(place)[file_named(place, "carried")]["skipped"]) == 300
    host.cell("kept", session_id="copy").expect("1")


def test_what_cannot_be_loaded_is_named_and_the_rest_restored(host, place):
    (place.work / "gone.py").write_text("class Thing(list): pass")
    code = """
import gone
class Touchy:
    def __setstate__(self, state): raise OSError('no device')
class Child(gone.Thing): pass
touchy = Touchy(); touchy.x = 1
common = [1]
things = {'common': common, 'thing': gone.Thing([1, 2])}
del common
holder = [things]
fine = things['common']
def f(): return fine
"""
    host.cell(code).expect()
    host.cell("import shutil, os; os.remove('gone.py'); shutil.rmtree('__pycache__', True)")
    _, restored = carry_over(host)
    restored.expect(has="gone, Child, things, holder: ModuleNotFoundError")
    restored.expect(has="touchy: OSError: no device")
    host.cell("f(), 'things' in dir()", session_id="copy").expect("([1], False)")


def test_alias_of_the_globals_stays_live(host):
    host.cell("everything = globals()")
    carry_over(host)
    host.cell("everything is globals()", session_id="copy").expect("True")


def test_import_path_and_working_directory_come_along(host, place):
    (place.work / "lib").mkdir()
    (place.work / "lib/local.py").write_text("answer = 42")
    host.cell("import os, sys\nsys.path.append(os.path.abspath('lib'))\nimport local")
    host.state("checkpoint", name="before")
    host.cell("os.mkdir('data'); os.chdir('data')")
    host.state("fork", name="copy").expect()
    host.cell("local.answer, os.getcwd()[-4:]", session_id="copy").expect("(42, 'data')")
    host.state("restore", name="before").expect()
    host.cell("os.getcwd()").expect(repr(str(place.work)))


def test_restored_function_shows_its_own_source_after_its_number_is_reused(host):
    host.cell("def old():\n    return 1 / 0")
    host.cell("def unrelated():\n    return 'other'", session_id="copy")
    carry_over(host)
    host.cell("old()", session_id="copy").expect(has="return 1 / 0", error="ZeroDivisionError")
    host.state("vars", session_id="copy").expect(has="old: function (cell 1)")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_arrays_and_frames_round_trip(host, version):
    code = """
import numpy as np, pandas as pd
big = np.arange(3_000_000.0); same = big
columns = np.asfortranarray(np.arange(40_000).reshape(200, 200)); strided = columns[::2, ::3]
frame = pd.DataFrame({'k': list('aab'), 'v': [1, 2, 3]})
sums = int(columns[3].sum()), int(strided.sum())
"""
    host.cell(code, python=python(version, full=True)).expect()
    carry_over(host, version, full=True)
    check = """
big[0] = 7
assert sums == (columns[3].sum(), strided.sum())
print(same[0], big[-1], frame.groupby('k').v.sum().tolist())
"""
    host.cell(check, session_id="copy").expect("7.0 2999999.0 [3, 3]")


def test_large_array_is_saved_without_a_second_copy(host):
    host.cell("import numpy, resource\nbig = numpy.ones(25_000_000)", python=python("3.13", True))
    peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss"
    before = int(host.cell(peak).body)
    host.state("checkpoint", name="big").expect(has="200 MB")
    assert int(host.cell(peak).body) < before * 1.25


@pytest.mark.parametrize(
    "spoil, symptom",
    [
        (lambda data: data[:-9], "damaged"),
        (lambda data: data.replace(b"needle", b"noodle"), "damaged"),
        (lambda data: data.replace(b'"sizes"', b'"sixes"'), "damaged"),
        (lambda data: data.replace(b'"format": 1', b'"format": 9'), "format"),
    ],
    ids=["cut short", "changed", "bad header", "newer format"],
)
def test_bad_checkpoint_is_refused_and_changes_nothing(host, place, spoil, symptom):
    host.cell("x = 'needle'")
    host.state("checkpoint", name="c")
    host.cell("x = 'newer'")
    path = file_named(place, "c")
    path.write_bytes(spoil(path.read_bytes()))
    host.state("restore", name="c").refused(symptom)
    host.cell("x").expect("'newer'")


def test_checkpoint_from_another_python_is_refused(host):
    host.cell("x = 1", python=python("3.9"))
    host.state("checkpoint", name="c")
    host.cell("x = 2", session_id="new", python=python("3.13"))
    host.state("restore", name="c", session_id="new").refused("3.9", "3.13")
    host.cell("x", session_id="new").expect("2")


def test_checkpoint_is_private_and_survives_a_crash_while_it_is_replaced(host, place):
    host.cell("x = 1")
    host.state("checkpoint", name="c")
    assert stat.S_IMODE(file_named(place, "c").stat().st_mode) == 0o600
    host.cell("import os\nclass Fatal:\n    def __reduce__(s): os._exit(1)\nx, y = 2, Fatal()")
    host.state("checkpoint", name="c")
    host.state("restore", name="c").expect()
    host.cell("x").expect("1")


def test_fork_is_independent_and_needs_a_free_name(host):
    host.cell("rows = [1]")
    host.state("fork", name="trial").expect(session_id="trial", status="idle")
    host.cell("rows += [2]; rows", session_id="trial").expect("[1, 2]")
    host.cell("rows").expect("[1]")
    host.state("fork", name="trial").refused("trial")


def test_automatic_checkpoint_is_offered_after_a_crash(host, place):
    host.cell("precious = 42")
    automatic(place, holding="precious")
    (name,) = (path.name.removesuffix(".ckpt") for path in checkpoints(place))
    host.cell("import os; os._exit(1)").expect(status="completed")
    host.cell("pass").expect(has=name, restarted="true")
    host.state("restore", name=name).expect()
    host.cell("precious").expect("42")


def test_automatic_checkpoint_that_crashes_is_not_silent(host, place):
    code = """
import os
class Fatal:
    def __reduce__(self):
        open(f'crash-{os.getpid()}', 'w').close()
        os.kill(os.getpid(), 9)
it = Fatal()
"""
    for count, cell in enumerate([code, "x = 1"], start=1):
        host.cell(cell).expect("")
        until(lambda: len(list(place.work.glob("crash-*"))) >= count, "a copy crashes")  # noqa: B023
    host.cell("x = 2").expect(has="an automatic checkpoint failed")


def test_automatic_checkpoint_skips_what_is_over_its_size_limit(host, place):
    host.cell("huge = bytes(3 * 10**9)\nsmall = [1]")
    assert "size limit" in automatic(place, holding="small")["skipped"]["huge"]


def test_automatic_checkpoint_neither_delays_nor_disturbs_cells(host, place):
    code = """
import os, threading, time, warnings
warnings.simplefilter('always')
threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
reading, writing = os.pipe()
class Slow:
    def __reduce__(self):
        print('noise')
        open('saving', 'w').close()
        while not os.path.exists('go'):
            time.sleep(0.01)
        return int, ()
slow = Slow()
"""
    host.cell(code, python=python("3.13")).expect()
    until((place.work / "saving").exists, "the automatic checkpoint starts")
    host.cell("os.close(writing); os.read(reading, 1)").expect("b''", status="idle")
    host.cell("os.wait()").expect(error="ChildProcessError")
    host.cell("del slow\nnewer = 1").expect("")
    (place.work / "go").touch()
    assert "slow" not in automatic(place, holding="newer")["variables"]


def test_setting_turns_automatic_checkpoints_off_even_at_expiry(host, place):
    place.configure('auto_checkpoint = false\nidle_expiry = "2s"')
    host.cell("secret = 'hunter' + '-two'")
    holder = place.meta("python")["holder_pid"]
    until(lambda: not is_alive(holder), "the kernel expires")
    assert b"hunter-two" not in place.stored()
    host.cell("pass").expect(has="(secret)", restarted="true").expect(has="no checkpoint")


def test_kernel_is_checkpointed_before_it_expires(host, place):
    place.configure('max_auto_checkpoint_mb = 0\nidle_expiry = "2s"')
    host.cell("rows = list(range(1000))")
    holder = place.meta("python")["holder_pid"]
    until(lambda: not is_alive(holder), "the kernel expires")
    host.state("checkpoints").expect(has='variables="rows"', checkpoints=1)
    host.state("restore").expect(status="idle")
    host.cell("len(rows)").expect("1000")


def test_password_from_getpass_is_neither_listed_nor_saved_unasked(host, place):
    place.configure('idle_expiry = "1s"')
    host.cell("import getpass; word = getpass.getpass()").expect(prompt_type="password")
    host.send("hunter-two" * 20, "python").expect(status="idle")
    assert "hunter" not in host.state("vars").expect(has="<password>").body
    for name in "clock", "later":
        host.repl("cat", name)
        holder = place.meta(name)["holder_pid"]
        until(lambda holder=holder: not is_alive(holder), "a session idle for less time expires")
    assert b"hunter" not in place.stored()
    host.cell("len(word)").expect("200")


def test_cell_waiting_at_a_closed_kernel_never_runs(host, place):
    host.cell("import time; time.sleep(600)", timeout_ms=0)
    waiting = host.begin("kernel_exec", code="open('ran', 'w')")
    host.call("session_list")
    host.control("close", "python")
    host.finish(waiting).refused("closed")
    assert not (place.work / "ran").exists()


def test_one_connection_does_not_cost_the_dict_around_it(host):
    host.cell("import sqlite3\nresults = {'rows': [1], 'db': sqlite3.connect(':memory:')}")
    host.state("checkpoint", name="c").expect(has="results['db']: a database connection")
    host.state("restore", name="c", session_id="copy").expect(has="results['db']")
    host.cell("results", session_id="copy").expect("{'rows': [1], 'db': None}")
    host.state("restore", name="c").expect(has="kept live: results['db']")
    host.cell("results['db'].execute('select 1').fetchall()").expect("[(1,)]")


def test_a_variable_too_large_for_the_automatic_checkpoint_is_named_once(host, place):
    place.configure("max_auto_checkpoint_mb = 1")
    host.cell("big = bytes(2_000_000)").expect(has="too large for the automatic checkpoint")
    host.cell("big = bytes(3_000_000)").expect("")


def test_a_checkpoint_can_be_deleted(host, place):
    host.cell("x = 1")
    host.state("checkpoint", name="c")
    path = file_named(place, "c")
    host.state("delete", name="c").expect()
    assert not path.exists()
    host.state("delete", name="c").refused("c")


def test_a_segfault_shows_the_python_stack(host):
    host.cell("import ctypes\ndef read(): ctypes.string_at(0)")
    host.cell("read()").expect(has='File "<cell 1>", line 2 in read', status="completed")


def test_a_checkpoint_with_gaps_in_format_2_still_restores(host, place):
    host.cell("pass", python=python("3.13"))
    host.state("checkpoint", name="old")
    shutil.copy(FIXTURES / "checkpoints/format-2-python-3.13.ckpt", file_named(place, "old"))
    host.state("restore", name="old").expect(has="results['db']: a database connection")
    host.cell("results").expect("{'rows': [1], 'db': None}")


def test_retention_removes_a_crashed_kernels_automatic_checkpoint_and_no_other(host, place):
    host.cell("x = 1")
    host.state("checkpoint", name="mine")
    until(lambda: len(checkpoints(place)) == 2, "the automatic checkpoint")
    host.cell("import os; os._exit(1)").expect(status="completed")
    place.configure('retention = "1s"')

    def is_swept():
        place.serve().start("true", session_id=None)
        return len(checkpoints(place)) == 1

    until(is_swept, "the sweep")
    assert file_named(place, "mine").exists()
