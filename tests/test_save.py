"""`replhold save`: a saved session passes in a fresh folder, and still catches a regression."""

import contextlib
import os
import re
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
    assert "tin-kettle" not in evaluate(place, text.replace("_code = 0", "_code = 1"), code=1)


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
    assert f'# arguments.cwd = "{place.work}"' in target.read_text()
    assert 'No session "t"' in place.cli("save", "t").stderr


def write(place, files):
    for name, content in files.items():
        path = place.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def make_shop(place, journal="delete"):
    with contextlib.closing(sqlite3.connect(place.work / "shop.db")) as shop:
        shop.execute(f"pragma journal_mode = {journal}")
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
    """The text of each step's expectation, whether or not that must be a whole line."""
    lines = [re.sub(r"^\^\\s\*|\\s\*\$$|\\", "", it.get("matches", "")) for it in workflow["step"]]
    return [
        step.get("expect", line or None) for step, line in zip(workflow["step"], lines, strict=True)
    ]


def warnings(place):
    return place.cli("save", "s").stderr


def shell(host, *lines):
    host.repl("bash --norc")
    for line in lines:
        host.send(line)


def git(place, *words):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", *identity, *words], cwd=place.work, check=True, capture_output=True)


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
        "returns.txt": "\n\na\rb\x1b'",
        "latin.txt": b"caf\xe9\n",
        "template.txt": "{{name}} ''' \"\"\" \\\n",
        "-odd 'name'.txt": "\0",
        "bare": "echo ran\n",
        "unmarked": "#!/bin/sh\n",
    }
    write(place, files)
    (place.work / "bare").chmod(0o755)
    host.start("./bare && test ! -x unmarked && cat ./*.csv ./*.txt | sha256sum").expect(has="ran")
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
    for line in [
        ".timer on",
        "select total + 2 from orders;",
        "select random();",
        "select julianday();",
    ]:
        host.send(line)
    host.send(".quit")
    workflow = replayed(place)
    assert expected(workflow) == [None, None, "42", None, None, None]
    assert workflow["step"][-1]["exit_code"] == 0


@pytest.mark.parametrize("existed", [True, False])
def test_a_database_that_was_written(place, host, existed):
    if existed:
        make_shop(place)
    host.repl("sqlite3 shop.db")
    host.send("create table notes (id integer primary key); insert into notes values (7);")
    host.send("select count(*) from notes;").expect("1")
    host.send("select 6 * 7;")
    host.send(".quit")
    workflow = replayed(place)
    assert expected(workflow)[2:4] == [None if existed else "1", "42"]
    assert ("files" in workflow) == existed == ('"shop.db" has changed' in saved(place)[0])


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_kernel_that_wrote_to_a_database_passes(place, host, journal):
    make_shop(place, journal)
    host.cell("import sqlite3\nshop = sqlite3.connect('shop.db')")
    insert = "shop.execute('''insert into orders\nvalues (2, 2)''')\nshop.commit()"
    host.cell(insert)
    host.cell("shop.execute('select sum(total) from orders').fetchone()").expect("(42,)")
    host.cell("shop.execute('alter table orders rename to sales'); shop.commit()")
    host.cell("6 * 7")
    workflow = replayed(place, "python")
    assert expected(workflow) == [None, None, None, None, "42"]
    assert (
        workflow["step"][1] == {"cell": insert, "error": "*"} and "error" not in workflow["step"][4]
    )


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
    write(place, {"job.sh": f"echo job | tee -a {place.work}/log {place.work}/other\n", "log": ""})
    host.repl("bash --norc")
    host.send(f"sh {place.work}/job.sh; echo typed >> '{place.work}/log'; wc -l log")
    replayed(place)
    assert (place.work / "log").read_text() == "job\ntyped\n"
    assert (place.work / "other").read_text() == "job\n"


def test_what_cannot_be_relocated_is_left_out(place, host):
    log = place.work / "log"
    source = f'#include <stdio.h>\nint main() {{ fputs("c\\n", fopen("{log}", "a")); }}'
    write(place, {"w.c": source, "log": "", "many/job.sh": f"echo sh >> {log}"})
    write(place, {f"{folder}/{n}": "" for n in range(201) for folder in ["many", "linking"]})
    (place.work / "linking/current").symlink_to(log)
    subprocess.run(["gcc", "w.c", "-o", "writer"], cwd=place.work, check=True)
    shell(host, "./writer", "sh $(ls many | grep job | sed s,^,many/,)")
    host.send("ls linking | wc -l; echo link >> linking/current")
    replayed(place)
    assert log.read_text() == "c\nsh\nlink\n"
    assert '"writer" is left out' in warnings(place) and '"many" is left out' in warnings(place)


def test_leaving_the_workspace_is_warned_of(place, host):
    shell(host, f"cd {place.work}", f"cd {place.work.parent}")
    assert re.findall(r"step (\d): It leaves the fresh folder", warnings(place)) == ["3"]


def test_an_environment_that_a_step_may_change_is_not_linked(place, host):
    venv.create(place.work / ".venv", symlinks=True)
    write(place, {"node_modules/a/index.js": ""})
    shell(host, "rm -rf node_modules/*", ". .venv/bin/activate; true || pip install x")
    write(place, {"node_modules/later/index.js": ""})
    assert "-m venv './.venv'" in saved(place)[0] and "ln -s" not in saved(place)[0]
    evaluate(place, saved(place)[0].replace("-m venv", "-m venv --without-pip"))
    assert (place.work / "node_modules/later/index.js").exists()


def test_a_file_that_was_only_listed_is_empty(place, host):
    write(place, {".bash_history": "typed", "pay.txt": "90000", "film": b"x" * 300_000})
    write(place, {"job.py": "print(42)"})
    shell(host, "ls -A", "python3 job.py")
    workflow = replayed(place)
    assert workflow["files"] == {
        ".bash_history": "",
        "pay.txt": "",
        "film": "",
        "job.py": "print(42)",
    }
    assert "setup" not in workflow and all(expected(workflow)[1:])


def test_no_secret_of_a_file_is_saved(place, host):
    files = {
        "a.yml": "db:\n  password: kettle\n",
        "b.ini": "password = kettle  # prod\n",
        "c.sh": "DB_PASS=kettle\n",
        "d.py": "SECRET_KEY = 'a$kettle'\n",
        "e.cfg": b"caf\xe9\nPASSWORD = 'kettle'\n",
        "f.csv": "user,password\nann,kettle\n",
        ".psql_history": "kettle\n",
        ".env": "X=kettle\n",
    }
    write(place, files)
    (place.work / "current").symlink_to(".env")
    shell(
        host, *(f"cat {name}" for name in [*files, "current"]), "base64 .env", ". ./.env", "echo $X"
    )
    workflow = replayed(place)
    assert "files" not in workflow and not any(expected(workflow))


def test_no_secret_of_a_variable_or_an_input_is_expected(place):
    place.env["MODE"] = "kettle"
    host = place.serve()
    write(place, {"ask.sh": 'read -sp "Word? " w; echo; read -p "Go? " y; echo "with $w"'})
    shell(host, "echo $MODE", "bash ask.sh", "kettle", "y", "python3 -q")
    for line in ["import getpass; p = getpass.getpass()", "kettle", "p", "q = p", "q * 2", "6 * 7"]:
        host.send(line)
    place.env.update(UNRECORDED_INPUT_1="pot", UNRECORDED_INPUT_2="pot")
    assert list(filter(None, expected(replayed(place)))) == ["42"]
    text, _ = saved(place)
    assert "kettle" not in text and "the environment variable MODE" in text


def test_a_typed_secret_is_warned_of(place, host):
    shell(host, "export PGPASSWORD=kettle", "echo $PGPASSWORD", "read -p 'API token: ' t", "pot")
    assert re.findall(r"step (\d): Its input may hold a secret", warnings(place)) == ["2", "4", "5"]
    assert not any(expected(tomllib.loads(saved(place)[0])))


def test_a_compiler_brings_its_headers(place, host):
    write(
        place, {"inc/p.h": "#define N 4\n", "src/m.c": '#include "p.h"\nint main() { return N; }'}
    )
    host.start("gcc -Iinc src/m.c -o app")
    assert "inc/p.h" in replayed(place)["files"]


def test_a_repository_that_was_committed_to_has_changed(place, host):
    git(place, "init")
    shell(host, "git -c user.name=A -c user.email=a@b.c commit --allow-empty -qm one")
    host.send("git rev-list --count HEAD").expect("1")
    assert not any(expected(replayed(place))) and '".git" has changed' in warnings(place)


def test_a_worktree_is_left_out(place, host):
    git(place, "init", str(place.home / "main"))
    git(place, "-C", str(place.home / "main"), "commit", "--allow-empty", "-m", "one")
    git(place, "-C", str(place.home / "main"), "worktree", "add", str(place.work))
    shell(host, "git rev-list --count HEAD", "exit")
    assert "a worktree's real repository" in warnings(place)
    replayed(place)


@pytest.mark.parametrize(
    "command",
    [
        "touch n; cat n",
        """python3 -c "from pathlib import *; Path('n').write_text(Path('n').read_text())" """,
    ],
)
def test_a_file_that_was_read_and_written_is_saved(place, host, command):
    write(place, {"n": "41\n"})
    host.start(command)
    workflow = replayed(place)
    assert workflow["files"] == {"n": "41\n"} and workflow["step"][0]["exit_code"] == 0


def test_a_file_that_the_session_removed_is_said_to_be_missing(place, host):
    write(place, {"old": "1\n", "moved": "2\n"})
    shell(host, "cat old", "rm old", "mv moved new", "echo 3 > own; rm own", "rm -f never")
    replayed(place)
    assert re.findall(r'"(\w+)" is missing', warnings(place)) == ["moved", "old"]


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
    "''.join(dict.fromkeys('abcdefgh').keys() & 'abcdefg')",
    "helper.roll()",
    "rolls()",
]
STABLE = [
    "6 * 7",
    "sorted(set('ba'))",
    "[n for n in (1, 2)]",
    "2 ** 400",
    "list(range(1000, 1040))",
]


@pytest.mark.parametrize("kind", ["terminal", "kernel"])
def test_only_stable_output_is_expected(place, host, kind):
    helper = "from random import random\ndef roll(): return random()\n"
    write(place, {"helper.py": helper})
    if kind == "terminal":
        host.repl()
    run = host.send if kind == "terminal" else lambda code: host.cell(code, session_id="s")
    run("import os, random, time, uuid, helper")
    run("first = sum(random.random() for n in (1, 2))\nlater = first * 2")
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
    assert "step 2: No expect: its output was different in a replay." in done.stderr
    evaluate(place, done.stdout)


def test_a_very_short_text_must_be_a_whole_line(place, host):
    host.repl()
    host.send("print('x')")
    evaluate(place, saved(place)[0])
    evaluate(place, saved(place)[0].replace("print('x')", "x"), code=1)


def test_verify_does_not_hide_a_file_that_was_missed(place, host):
    write(place, {"in.txt": "x"})
    host.repl()
    host.send("print(open('in' + '.t' + 'xt').read())").expect("x")
    done = place.cli("save", "s", "--verify")
    assert done.returncode and "No such file" in done.stderr


def test_verify_does_not_overwrite_a_file_that_appeared_meanwhile(place, host):
    target = place.home / "w.toml"
    host.start(f"echo mine > {target}")
    target.unlink()
    assert "--force" in place.cli("save", "s", "--verify", "-o", str(target)).stderr
    assert target.read_text() == "mine\n"


def test_verify_says_why_a_replay_cannot_pass(place, host):
    write(place, {"gone": ""})
    host.start("cat gone")
    os.remove(place.work / "gone")
    done = place.cli("save", "s", "--verify", "-o", "w.toml")
    assert done.returncode and "No such file" in done.stderr and "without --verify" in done.stderr
    assert not (place.work / "w.toml").exists()
