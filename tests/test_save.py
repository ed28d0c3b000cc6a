"""`replhold save`: a saved session passes in a fresh folder, and still catches a regression."""

import contextlib
import os
import sqlite3
import subprocess
import venv

import pytest
import tomllib
from host import python
from test_eval import evaluate

PROGRAM = """\
#include <stdio.h>
int main(void) {
    int answer = 6 * 7;
    printf("%d\\n", answer);
    return 0;
}
"""


def saved(place, session_id="s"):
    done = place.cli("save", session_id)
    assert done.returncode == 0, done.stderr
    return done.stdout, tomllib.loads(done.stdout)["step"]


def test_saved_session_repeats(place, host):
    awkward = "text = '''a\\\\b \"\"\" é\n[[step]]'''\nprint(len(text))"
    host.repl()
    host.send(awkward).expect("18")
    host.send("object()")
    host.send("while True: pass", timeout_ms=300).expect(status="running")
    host.control("interrupt")
    host.raw("6 * 7", keys=["enter"]).expect("42")
    assert saved(place)[1][-1] == {"raw": "6 * 7", "keys": ["enter"], "expect": "42"}
    host.send("exit(3)")
    host.control("close")
    text, steps = saved(place)
    assert steps[:3] == [
        {"exec": "python3 -q"},
        {"send": awkward, "expect": "18"},
        {"send": "object()"},
    ]
    assert steps[-1] == {"send": "exit(3)", "exit_code": 3}
    evaluate(place, text)
    evaluate(place, text.replace("6 * 7", "6 * 8"), code=1)


def test_saved_password_is_a_placeholder_to_fill(place, host):
    host.repl("python3 -c 'import getpass; print(len(getpass.getpass()))'")
    host.send("tin-kettle").expect("10")
    text, steps = saved(place)
    assert "tin-kettle" not in text and steps[1]["send_env"] == "UNRECORDED_INPUT_1"
    assert "UNRECORDED_INPUT_1 is not set" in evaluate(place, text, code=2)
    place.env["UNRECORDED_INPUT_1"] = "tin-kettle"
    evaluate(place, text)
    place.env["UNRECORDED_INPUT_1"] = "tin-pot"
    assert "tin-pot" not in evaluate(place, text, code=1)


def test_saved_kernel_repeats_with_the_cells_before_its_fork(place, host):
    host.cell("x = 40; x + 1")
    host.state("fork", name="copy")
    host.cell("1 / 0", session_id="copy")
    host.cell("x + int(input('n? '))", session_id="copy")
    host.send("2", "copy").expect(has="42")
    host.control("close", "copy")
    text, steps = saved(place, "copy")
    assert steps[0] == {"cell": "x = 40; x + 1", "expect": "41"}
    assert steps[1]["error"] == "ZeroDivisionError"
    assert steps[3:] == [{"send": "2", "expect": "42"}, {"control": "close"}]
    evaluate(place, text)


def test_saved_kernel_leaves_out_what_was_undone(place, host):
    host.cell("x = 1")
    host.state("undo").expect()
    host.cell("'x' in dir()")
    text, steps = saved(place, "python")
    assert steps == [{"cell": "'x' in dir()", "expect": "False"}]
    evaluate(place, text)


def test_save_overwrites_only_when_told(place, host):
    host.start("echo hello")
    target = place.work / "w.toml"
    target.write_text("mine")
    assert "--force" in place.cli("save", "s", "-o", "w.toml").stderr
    assert target.read_text() == "mine"
    assert place.cli("save", "s", "-o", "w.toml", "--force").returncode == 0
    (step,) = tomllib.loads(target.read_text())["step"]
    assert step == {"exec": "echo hello", "expect": "hello", "exit_code": 0}
    assert 'No session "t"' in place.cli("save", "t").stderr


def write(place, files):
    for name, content in files.items():
        path = place.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def make_shop(place):
    with contextlib.closing(sqlite3.connect(place.work / "shop.db")) as shop:
        shop.executescript(
            "create table orders (id integer primary key, total); insert into orders values (1, 40)"
        )


def replayed(place, session_id="s"):
    """Saves the session, and replays it twice."""
    text, _ = saved(place, session_id)
    try:
        assert "2/2" in evaluate(place, text, "--runs", "2")
    except AssertionError as error:
        raise AssertionError(f"{error}\n{text[:4000]}") from None
    return tomllib.loads(text)


def expected(workflow):
    return [step.get("expect") for step in workflow["step"]]


def test_a_script_brings_what_it_imports_and_opens(place, host):
    job = "import helper\nfrom shop.prices import RATE\nprint(helper.total() * RATE)\n"
    needed = {
        "job.py": job,
        "helper.py": "def total():\n    return int(open('data/x.csv').read())\n",
        "shop/__init__.py": "",
        "shop/prices.py": "RATE = 2\n",
        "data/x.csv": "21\n",
    }
    write(place, {**needed, "other.py": "", "data/y.csv": ""})
    host.start("python3 job.py").expect("42")
    workflow = replayed(place)
    assert workflow["files"] == needed and expected(workflow) == ["42"]
    evaluate(place, saved(place)[0].replace("RATE = 2", "RATE = 3"), code=1)


def test_a_shell_brings_folders_globs_and_listed_names(place, host):
    write(place, {"logs/a.log": "1\n", "logs/b.log": "2\n", "sub/my notes": "3\n", "sub/z": ""})
    write(place, {"tree/deep/c": "4\n", "unused/d": ""})
    host.repl("bash --norc")
    for line in ["cat logs/*.log", "grep -rh . tree", "cd sub", r"cat my\ notes", "ls"]:
        host.send(line)
    workflow = replayed(place)
    assert expected(workflow)[1:5] == ["2", "4", None, "3"] and "z" in expected(workflow)[5]
    assert "unused/d" not in workflow["files"]


def test_a_debugger_brings_its_program_and_the_source(place, host):
    write(place, {"src/main.c": PROGRAM})
    subprocess.run(["gcc", "-g", "src/main.c"], cwd=place.work, check=True)
    host.repl("gdb -q ./a.out")
    for line in ["break main", "run", "info locals", "next", "p answer", "p &answer", "continue"]:
        host.send(line)
    workflow = replayed(place)
    assert workflow["files"]["a.out"]["executable"] and workflow["files"]["src/main.c"] == PROGRAM
    assert expected(workflow)[5:] == ["$1 = 42", None, "42"]


def test_bytes_survive_exactly(place, host):
    files = {
        "windows.csv": "\ufeffa,b\r\n1,2\r\n",
        "latin.txt": b"caf\xe9\n",
        "template.txt": "{{name}} ''' \"\"\" \\\n",
        "-odd 'name'.txt": "\0",
        "bare": "echo ran\n",
    }
    write(place, files)
    (place.work / "bare").chmod(0o755)
    host.start("./bare && cat ./*.csv ./*.txt | sha256sum").expect(has="ran")
    assert len(expected(replayed(place))[0]) > 64


def test_a_kernel_brings_a_module_that_was_written_between_its_cells(place, host):
    host.cell("open('made.txt', 'w').write('x')")
    write(place, {"helper.py": "def double(n):\n    return 2 * n\n"})
    host.cell("import helper; helper.double(21), open('made.txt').read()")
    workflow = replayed(place, "python")
    assert list(workflow["files"]) == ["helper.py"] and expected(workflow) == ["1", "(42, 'x')"]


def test_what_the_session_made_is_left_out(place, host):
    (place.work / "empty").mkdir()
    write(place, {"main.c": PROGRAM})
    host.repl("bash --norc")
    for line in ["mkdir out && echo 1 > out/a", "echo 2 > empty/b", "gcc main.c", "./a.out"]:
        host.send(line)
    host.send("cat out/a empty/b")
    workflow = replayed(place)
    assert list(workflow["files"]) == ["main.c"] and expected(workflow)[-2:] == ["42", "2"]


def test_big_and_secret_files_are_copied(place, host):
    big = "big $(touch x) 'one'.bin"
    write(place, {big: b"x" * 300_000, ".env": "KEY=tin9kettle\n"})
    write(place, {"settings.py": "PASSWORD = 'copper-pot'\n"})
    write(place, {f"many/{number}": "" for number in range(300)})
    host.repl()
    host.send(f'len(open("{big}").read())')
    host.send("open('.env').read().split()")
    host.send("import os, settings; settings.PASSWORD")
    host.send("len(os.listdir('many'))")
    workflow = replayed(place)
    assert expected(workflow) == [None, "300000", None, None, "300"] and "files" not in workflow
    assert "kettle" not in str(workflow) and "copper" not in str(workflow)


def test_a_database_that_was_only_read_keeps_its_expectations(place, host):
    make_shop(place)
    host.repl("sqlite3 shop.db")
    for line in ["select total + 2 from orders;", "select random();", "select unixepoch() % 999;"]:
        host.send(line)
    host.send(".quit")
    workflow = replayed(place)
    assert expected(workflow) == [None, "42", None, None, None]
    assert workflow["step"][-1]["exit_code"] == 0


@pytest.mark.parametrize("existed", [True, False])
def test_a_database_that_was_written(place, host, existed):
    if existed:
        make_shop(place)
    host.repl("sqlite3 shop.db")
    host.send("create table notes (id integer primary key); insert into notes values (7);")
    host.send("select count(*) from notes;").expect("1")
    host.send(".quit")
    workflow = replayed(place)
    assert expected(workflow)[2] == (None if existed else "1")
    assert ("files" in workflow) == existed == ('"shop.db" has changed' in saved(place)[0])


def test_a_kernel_that_wrote_to_a_database_passes(place, host):
    make_shop(place)
    host.cell("import sqlite3\nshop = sqlite3.connect('shop.db')")
    host.cell("shop.execute('insert into orders values (2, 2)')\nshop.commit()")
    host.cell("shop.execute('select sum(total) from orders').fetchone()").expect("(42,)")
    host.cell("6 * 7")
    assert expected(replayed(place, "python")) == [None, None, None, "42"]


def test_a_table_on_a_server_is_not_as_the_session_found_it(place, database_servers):
    place.env.update(PGHOST=database_servers.arguments("postgres")[1], PGUSER="postgres")
    subprocess.run(["createdb", "saved"], env=place.env, check=True)
    host = place.serve()
    host.repl("psql saved")
    host.send("create table notes (n int);")
    host.send("insert into notes values (1);")
    host.send("select count(*) from notes;")
    host.send("select extract(microseconds from now());")
    host.send("select 6 * 7;")
    assert expected(replayed(place)) == [None, None, None, None, None, "42"]


def test_a_log_that_a_library_wrote_is_not_counted_on(place, host):
    host.repl()
    host.send("import logging; logging.basicConfig(filename='x.log'); logging.error('e')")
    host.send("len(open('x.log').read())")
    replayed(place)


def test_a_script_counts_from_when_it_was_last_edited(place, host):
    write(place, {"job.py": "print(41)\n"})
    host.repl("bash --norc")
    host.send("python3 job.py")
    host.send("python3 -c pass")
    write(place, {"job.py": "print(42)\n"})
    host.send("python3 job.py")
    assert expected(replayed(place)) == [None, None, None, "42"]


def test_neither_save_nor_a_replay_writes_to_the_original_folder(place, host):
    write(place, {"job.sh": f"echo job >> {place.work}/log\n", "log": ""})
    host.repl("bash --norc")
    host.send(f"sh {place.work}/job.sh; echo typed >> '{place.work}/log'; wc -l log")
    replayed(place)
    assert (place.work / "log").read_text() == "job\ntyped\n"


def test_a_session_in_a_subfolder_reads_from_above(place, host):
    write(place, {"app/job.py": "print(open('../data/x').read())", "data/x": "42"})
    host.start("python3 job.py", cwd="app")
    host.cell("open('../data/x').read()", cwd="app")
    assert expected(replayed(place)) == ["42"] and expected(replayed(place, "python")) == ["'42'"]


def test_environments_are_linked_and_never_embedded(place, host):
    venv.create(place.work / ".venv", symlinks=True)
    (packages,) = place.work.glob(".venv/lib/*/site-packages")
    (packages / "only_here.py").write_text("print(42)")
    write(place, {"node_modules/seven/index.js": "module.exports = 7"})
    write(place, {"job.js": "console.log(require('seven') * require('./six'))"})
    write(place, {"six.js": "module.exports = 6"})
    host.start("python3 -c 'import only_here' && node job.js").expect("42\n42")
    host.cell("import only_here").expect("42")
    assert sorted(replayed(place)["files"]) == ["job.js", "six.js"]
    assert expected(replayed(place, "python")) == ["42"]


def test_a_kernel_keeps_its_python(place, host):
    host.cell("import itertools; hasattr(itertools, 'batched')", python=python("3.13"))
    assert expected(replayed(place, "python")) == ["True"]


UNSTABLE = [
    "random.random()",
    "int(time.time() * 1e6) % 99991",
    "uuid.uuid4().hex",
    "os.getpid()",
    "id(object())",
    "print(*set('abcdefgh'))",
    "os.getcwd().split(os.sep)[-2]",
    "later",
    "helper.roll()",
    "rolls()",
]
STABLE = ["6 * 7", "sorted(set('ba'))", "helper.double(4)", "2 ** 400", "list(range(1000, 1040))"]


@pytest.mark.parametrize("kind", ["terminal", "kernel"])
def test_only_stable_output_is_expected(place, host, kind):
    helper = "from random import random\ndef roll(): return random()\ndef double(n): return 2 * n\n"
    write(place, {"helper.py": helper})
    if kind == "terminal":
        host.repl()
    run = host.send if kind == "terminal" else lambda code: host.cell(code, session_id="s")
    run("import os, random, time, uuid, helper")
    run("first = random.random()\nlater = first * 2")
    run("def rolls():\n    return [helper.roll()]\n")
    for code in UNSTABLE + STABLE:
        assert run(code).body
    found = expected(replayed(place))[-len(UNSTABLE + STABLE) :]
    assert [code for code, text in zip(UNSTABLE + STABLE, found, strict=True) if text] == STABLE


def test_a_shell_and_its_scripts_are_unstable_too(place, host):
    game = "import random\nn = random.random()\nwhile input('> '):\n    print(n)\n"
    write(place, {"game.py": game, "stamp.sh": "date +%N\n"})
    host.repl("bash --norc")
    lines = ["ls -l", "sh stamp.sh", "n=$RANDOM$RANDOM", "echo $n", "echo $$ > pid", "cat pid"]
    for line in [*lines, "python3 game.py", "go", "", "echo $((6 * 7))"]:
        host.send(line)
    assert list(filter(None, expected(replayed(place)))) == ["42"]


def test_verify_drops_what_a_replay_shows_to_be_unstable(place, host):
    host.repl()
    host.send("getattr(__import__('os'), 'get' + 'pid')()")
    host.send("6 * 7")
    evaluate(place, saved(place)[0], code=1)
    done = place.cli("save", "s", "--verify")
    assert expected(tomllib.loads(done.stdout)) == [None, None, "42"]
    evaluate(place, done.stdout)


def test_verify_says_why_a_replay_cannot_pass(place, host):
    write(place, {"gone": ""})
    host.start("cat gone")
    os.remove(place.work / "gone")
    done = place.cli("save", "s", "--verify", "-o", "w.toml")
    assert done.returncode and "No such file" in done.stderr and "without --verify" in done.stderr
    assert not (place.work / "w.toml").exists()
