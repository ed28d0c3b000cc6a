"""Cells that are not Python, with the real IPython and without it."""

import zipfile

import pytest
from host import python


@pytest.mark.parametrize("version", ["3.9", "3.13"])
@pytest.mark.parametrize("full", [False, True], ids=["bare", "ipython"])
def test_basic_magics_work_with_and_without_ipython(host, place, version, full):
    (place.work / "sub").mkdir()
    host.cell("word = 'hello'", python=python(version, full))
    host.cell("!echo {word} $word").expect("hello hello")
    host.cell("for n in 1, 2:\n    !echo {n}\nlines = !echo a; echo b\nlist(lines)").expect(
        "1\n2\n['a', 'b']"
    )
    host.cell("def greet(name):\n    !echo hi {name}\ngreet('ada')").expect("hi ada")
    host.cell("!exit 3").expect(has="exited with 3")
    host.cell("%time y = 6 * 7").expect(has="Wall time")
    assert host.cell("%%time\nz = y + 1\nz").expect(has="Wall time").body.endswith("43")
    host.cell("%%bash\nx=5\necho $((x + 1))").expect("6")
    host.cell("%%bash\nexit 4").expect(error="CalledProcessError")
    host.cell("%cd sub").expect(has="/sub")
    host.cell("import os; os.path.basename(os.getcwd())").expect("'sub'")
    host.cell("_").expect("'sub'")
    host.cell("    a = 1\n    a + 1").expect("2")

    host.cell("!true\ns = '''\n%time\n!ls\n'''\nr = (7\n% 4)\ns, r").expect(
        r"('\n%time\n!ls\n', 3)"
    )
    reply = host.cell("\n!true\n1 / 0").expect(has="1 / 0", error="ZeroDivisionError")
    assert reply.body.count("File ") == 1 and "line 3" in reply.body
    host.cell("x = = 1").expect(has="x = = 1", error="SyntaxError")

    host.state("checkpoint", name="c").expect()
    host.state("restart")
    host.state("restore", name="c").expect()
    host.cell("greet('again')").expect("hi again")


def test_other_magics_say_what_to_install(host):
    host.cell("%prun 1").expect(has="%pip install ipython", error="UsageError")
    host.cell("%load_ext sql").expect(has="%pip install ipython", error="UsageError")


def test_shell_escape_can_ask_for_input(host):
    host.cell("!read -p 'name? ' n; echo got $n").expect(prompt="name? ")
    host.send("ada", "python").expect("got ada", status="idle")


def test_pip_installs_into_the_kernels_own_interpreter(host, place):
    with zipfile.ZipFile(place.work / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "answer = 42")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    host.start(f"{python('3.11')} -m venv env", timeout_ms=80_000).expect(exit_code=0)
    install = "%pip install -q --no-index --disable-pip-version-check tiny-1-py3-none-any.whl"
    host.cell(install, python=str(place.work / "env/bin/python")).expect(status="idle")
    host.cell("import tiny; tiny.answer").expect("42")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_real_ipython_is_loaded_on_demand_onto_the_same_namespace(host, version):
    host.cell("import sys\nIn = 'mine'\ndef f(x):\n    'Doubles.'", python=python(version, True))
    host.cell("'IPython' in sys.modules").expect("False")
    host.cell("%timeit -n1 -r1 f(1)").expect(has="per loop")
    host.cell("f?").expect(has="Doubles.", status="idle")
    host.cell("%%capture caught\nprint('quiet')").expect("")
    host.cell("caught.stdout, In").expect(r"('quiet\n', 'mine')")
    host.cell("%%capture\n1 / 0").expect(has="1 / 0", error="ZeroDivisionError")
    host.cell("%nonsense").expect(has="not found", error="UsageError")
    listed = host.state("vars").body.splitlines()
    assert [line.split(":")[0] for line in listed] == ["In", "f", "caught", "modules"]
    host.cell("%reset -f").expect()
    host.state("vars").expect("No variables.")


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_everyday_magics_need_no_ipython(host, place, version):
    script = "import sys\ndef f(n):\n    'Halves.'\n    return 2 / n\nargs = sys.argv[1:]"
    host.cell(f"%%writefile s.py\n{script}", python=python(version)).expect("Writing s.py")
    assert (place.work / "s.py").read_text() == script + "\n"
    host.cell("%run s.py a 'b c'\nargs, f(2)").expect("(['a', 'b c'], 1.0)")
    host.cell("f?").expect(has="Signature: f(n)").expect(has="Halves.")
    host.cell("f??").expect(has="return 2 / n")
    host.cell("%timeit -n 2 -r3 f(1)").expect(has="of 3 runs, 2 loops each")
    host.cell("%config Any.thing = 1\n%env A=b\n!echo $$A").expect("b")
    host.cell("%debug").expect(has="nothing to debug", error="UsageError")
    host.cell("f(0)").expect(error="ZeroDivisionError")
    host.cell("%debug").expect(status="awaiting_input", prompt="(Pdb) ")
    host.send("p n", "python").expect("0")
    host.send("q", "python").expect(status="idle")
