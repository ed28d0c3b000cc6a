"""Notebooks in and out, and one kernel reading another."""

import json
import subprocess

import pytest
from host import python

VALIDATE = "import nbformat; nbformat.validate(nbformat.read('out.ipynb', as_version=4))"


def code(source, **metadata):
    rest = {"execution_count": None, "outputs": []}
    return {"cell_type": "code", "metadata": metadata, "source": source, **rest}


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def notebook(*cells):
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1
    )


def exported(host, place, **more):
    host.state("export", path="out.ipynb", confirm=True, **more).expect()
    return json.loads((place.work / "out.ipynb").read_text())


def sources(book):
    return ["".join(cell["source"]) for cell in book["cells"]]


@pytest.mark.parametrize("as_windows_saves", [False, True])
def test_a_notebook_is_continued_with_its_markdown(host, place, as_windows_saves):
    (place.work / "nb").mkdir()
    (place.work / "nb/data.txt").write_text("40")
    first = "%matplotlib inline\na = int(open('data.txt').read())"
    text = notebook(markdown("# Sales"), code(first), code("print(a)"), markdown("The end."))
    data = (
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() if as_windows_saves else text.encode()
    )
    (place.work / "nb/In.IPYNB").write_bytes(data)
    host.state("import", path="nb/In.IPYNB").refused("2 cells", "confirm")
    host.state("import", path="nb/In.IPYNB", confirm=True).expect(
        has="Sales", status="idle", cell=2
    )
    host.state("history").expect(has="[markdown] # Sales\n[1] %matplotlib")
    host.cell("a + 2").expect("42")
    assert sources(exported(host, place)) == ["# Sales", first, "print(a)", "The end.", "a + 2"]


def test_an_import_stops_at_a_failure_goes_on_and_is_one_undo(host, place):
    cells = code("a = 1"), code("[][0]", tags=["raises-exception"]), code("1 / 0"), code("b = 2")
    (place.work / "in.ipynb").write_text(notebook(*cells))
    call = {"path": "in.ipynb", "confirm": True}
    host.state("import", **call).expect(has="from_cell=4", error="ZeroDivisionError")
    host.state("undo").expect(has="Undid cells 1 to 3")
    host.state("import", **call, from_cell=4).expect()
    host.cell("'a' in dir(), b").expect("(False, 2)")


def test_a_file_that_is_no_notebook_is_refused_with_the_cause(host, place):
    (place.work / "in.ipynb").write_text("<<<<<<< HEAD")
    host.state("import", path="in.ipynb", confirm=True).refused("not a notebook")
    host.state("import", path="gone.py", confirm=True).refused("gone.py")
    host.state("import", path="in.txt", confirm=True).refused(".ipynb or .py")


def test_an_exported_script_can_be_imported(host):
    host.cell("x = '''\n# %%\n'''")
    host.cell("y = len(x)")
    host.state("export", path="out.py").expect()
    host.state("import", path="out.py", confirm=True, session_id="b").expect()
    host.cell("y", session_id="b").expect("6")


def test_an_export_has_real_outputs_and_the_interpreter(host, place):
    full = python("3.13", full=True)
    host.cell("import pandas as pd\nprint('hi')\npd.DataFrame({'a': [1]})", python=full)
    host.cell("import matplotlib.pyplot as plt\ndisplay(plt.plot([1])[0].figure)\nprint('bye')")
    host.cell("1 / 0")
    host.cell("%more")
    book = exported(host, place)
    subprocess.run([full, "-c", VALIDATE], cwd=place.work, check=True)
    (printed, table), (figure, after), (error,) = (cell["outputs"] for cell in book["cells"])
    assert (printed["text"], after["text"]) == (["hi\n"], ["bye\n"])
    assert table["output_type"] == "execute_result" and "<table" in str(table["data"]["text/html"])
    assert "image/png" in figure["data"]
    assert (error["ename"], error["evalue"]) == ("ZeroDivisionError", "division by zero")
    assert book["metadata"]["replhold"]["python"] == full
    assert book["metadata"]["language_info"]["version"].startswith("3.13.")
    assert len(exported(host, place, skip_failed=True)["cells"]) == 2


# A cell that starts with + is needed for `result`.
SLICES = {
    "unrelated and overwritten": ["x = 0", "+x = 1", "y = 2", "print(x)", "+result = x", "x = 3"],
    "changes in place": ["+a = []", "+a.append(1)", "a.count(1)", "+a[0] += 1", "+result = a[0]"],
    "aliases": ["+a = [{}]", "+b = a", "+for row in b: row['n'] = 1", "+result = str(a)"],
    "a function's globals": ["+def f(): return k", "k = 1", "+k = 2", "+result = f()"],
    "a function that changes": [
        "+a = []\ndef grow(x): x.append(1); return 0\ndef size(x): return len(x)",
        "+n = grow(a)",
        "m = size(a)",
        "+result = len(a)",
    ],
    "methods": ["+class A:\n    def f(self): return k", "+a = A()", "+k = 3", "+result = a.f()"],
    "a global": ["+def f():\n    global result\n    result = 1", "+f()", "z = 0"],
    "seeds": ["+import random", "+random.seed(1)", "+random.random()", "+result = random.random()"],
    "files": ["+open('f', 'w').write('5')", "!ls", "+result = open('f').read()"],
    "an imported function": ["+import heapq", "+result = [1, 2]", "+top = heapq.heappop(result)"],
    "a module's state": ["+from random import seed, random", "+seed(1)", "+result = random()"],
    "an instance's parts": [
        "+class B:\n    def __init__(self, rows): self.rows = rows",
        "+rows = []; b = B(rows)",
        "+rows.append(1)",
        "+result = b.rows",
    ],
    "an iterator": ["+it = iter('abc')", "+pairs = list(zip('x', it))", "+result = list(it)"],
    "a failure": ["+result = 1; 1 / 0", "[][0]"],
    "a branch": ["+result = 1", "+if False: result = 2"],
}


@pytest.mark.parametrize("name", SLICES)
def test_an_export_of_variables_has_only_the_cells_that_matter(host, place, name):
    for cell in SLICES[name]:
        host.cell(cell.removeprefix("+"))
    needed = [cell[1:] for cell in SLICES[name] if cell.startswith("+")]
    assert sources(exported(host, place, variables=["result"])) == needed
    host.state("export", path="out.py", variables=["result"]).expect()
    (place.work / "f").unlink(missing_ok=True)
    script = [python("3.11"), "-c", "exec(open('out.py').read()); print(repr(result))"]
    host.cell("result").expect(subprocess.check_output(script, cwd=place.work, text=True).strip())


def test_what_a_failed_cell_had_done_stays_and_other_risks_are_named(host, place):
    host.cell("%matplotlib inline\nrow = {}")
    host.state("checkpoint", name="c")
    host.cell("row['a'] = 1\nrow['b']").expect(error="KeyError")
    host.cell("print(row)\n1 / 0").expect(error="ZeroDivisionError")
    assert sources(exported(host, place, skip_failed=True))[1:] == ["row['a'] = 1"]
    host.state("export", path="out.py").expect("")
    assert subprocess.check_output([python("3.11"), "out.py"], cwd=place.work) == b"{'a': 1}\n"
    host.state("undo").expect()
    host.state("restore", name="c", variables=["row"]).expect()
    said = host.state("export", path="sub/out.ipynb").expect(has="results may differ: row").body
    assert "undone cells" in said and f"started in {place.work}" in said


def test_exploring_a_frame_is_left_out(host, place):
    needed = [
        "import pandas as pd",
        "df = pd.DataFrame({'a': [1, None]})",
        "df.dropna(inplace=True)",
    ]
    for cell in *needed, "df.groupby('a').size()", "df.a.describe()", "top = df.head()":
        host.cell(cell, python=python("3.13", full=True)).expect()
    assert sources(exported(host, place, variables=["df"])) == needed
    host.state("export", path="no.py", variables=["nope"]).refused("no cell sets nope")


def test_one_kernel_runs_code_in_another_and_copies_from_it(host):
    host.cell("import replhold, sqlite3\nscore = {'f1': 0.5}\ndef f(): return 1 / 0")
    host.state("fork", name="alt").expect()
    host.cell("alt = replhold.kernel('alt')\nalt.run('score[\"f1\"] = 0.9; 7').output").expect(
        "'7'"
    )
    host.cell("alt.get('score'), score").expect("({'f1': 0.9}, {'f1': 0.5})")
    host.cell("alt.run('f()').error").expect("'ZeroDivisionError'")
    host.cell("alt.get('f')()").expect(has="return 1 / 0", error="ZeroDivisionError")
    host.cell("alt.run('db = sqlite3.connect(\":memory:\"); both = [1, db]');")
    host.cell("alt.get('both')").expect(has="[1, None]\n[replhold: cannot be copied")
    for call, cause in [
        ("alt.get('db')", "a database connection"),
        ("alt.get('nope')", "nope"),
        ("replhold.kernel('nope')", "No live kernel"),
        ("replhold.kernel('python').run('1')", "this kernel"),
    ]:
        host.cell(call).expect(has=cause, error="Error")
