"""The JavaScript kernel, on the system's node and on a recent one."""

import base64
import json

import pytest
from host import PROJECT, WAITING, until

RECENT = PROJECT / "target/test-env/conda-node/bin"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


@pytest.fixture
def host(request, place):
    if getattr(request, "param", None) == "recent":
        place.env["PATH"] = f"{RECENT}:{place.env['PATH']}"
    return place.serve()


@pytest.fixture
def js(host):
    return lambda code, **more: host.cell(code, kernel="javascript", **more)


on_both = pytest.mark.parametrize("host", ["system", "recent"], indirect=True)


@on_both
def test_cells_share_declarations_that_can_be_repeated(js):
    js("const total = 1").expect("", session_id="javascript", language="javascript", python=None)
    for code, shown in [
        ("let total = await Promise.resolve(40)\ntotal + 2;", "42"),
        ("function total() { return helper() }\nfunction helper() { return 1 }\ntotal()", "1"),
        ("const helper = () => 2\ntotal()", "2"),
        ("class total { static n = 3 }\n;[total.name, total.n]", "[ 'total', 3 ]"),
        ("const { a, b: [c = 5, ...d] } = { a: 1, b: [] }, e = a + c; e // sum", "6"),
        ("let e\ne", ""),
        ("for (var i = 0; i < 3; i++) { var last = i }\nfor (var k of [7]);", ""),
        ("if (i) var z = await await last\nelse z = 0", ""),
        ("[i, last, k, z]", "[ 3, 2, 7, 2 ]"),
        ("early()\nfunction early() { console.log('hoisted') }", "hoisted"),
        ("{ const inner = 1 }\ntypeof inner", "'undefined'"),
        ("{ a, text: `const ${'a'} = import`\n}", "{ a: 1, text: 'const a = import' }"),
        ("export const out = 1; export default function () {}; export { a }\nout", "1"),
        ("let n = 0; for await (const x of [1, 2]) n += x\nn", "3"),
        ("const crypto = require('crypto'), process = 4; typeof crypto.createHash", "'function'"),
        ("\ufeff#!/usr/bin/env node\r\nconst w = 'é'\r\nw\r\n", "'é'"),
        ("String(early)", "\"function () { console.log('hoisted') }\""),
        (
            "function once() { once = () => 2; return 1 }\n;[once.name, once(), once()]",
            "[ 'once', 1, 2 ]",
        ),
        ("export default () => 1\ntype()\nimport { type } from 'os'\n1", "1"),
        ("setInterval(() => {}, 1e6)", "[Timeout]"),
    ]:
        js(code).expect(shown, status="idle")


def test_a_name_like_a_globals_is_only_the_cells(js, place):
    (place.work / "lib.cjs").write_text("exports.host = (text) => new URL(text).host")
    js(
        "'use strict'; const URL = 'http://a/b'; class Map {}; function Set() { return URL }"
    ).expect("")
    js("[require('./lib.cjs').host(URL), Set(), new Map().size]").expect(
        "[ 'a', 'http://a/b', undefined ]"
    )


@on_both
def test_modules_come_from_the_project(js, place):
    package = place.work / "app/node_modules/esm-only"
    package.mkdir(parents=True)
    (package / "package.json").write_text('{"type": "module", "exports": {"import": "./m.js"}}')
    (package / "m.js").write_text("export default 6; export const seven = 7")
    (place.work / "app/own.cjs").write_text("exports.n = 1")
    (place.work / "app/data.json").write_text("[2]")
    js("import 'esm-only'").expect(has="esm-only", error="Error")
    js("import six, { seven as n } from 'esm-only'\nsix * n", cwd="app").expect("42")
    js("import * as all from 'esm-only'\nall === await import('esm-only')").expect("true")
    js("import data from './data.json' with { type: 'json' }\ndata").expect(has="[ 2 ]")
    js("import { nope } from 'esm-only'").expect(has="default, seven", error="SyntaxError")
    js("require('./own.cjs').n + import.meta.dirname.slice(-3)").expect("'1app'", stale=None)
    (place.work / "app/own.cjs").write_text("exports.n = 2")
    js("require('./own.cjs').n").expect("1", stale="own.cjs")
    js("delete require.cache[require.resolve('./own.cjs')]; require('./own.cjs').n").expect(
        "2", stale=None
    )


@on_both
def test_errors_name_the_cells_line_and_nothing_of_ours(js):
    js("function first(rows) {\n  return rows[0].id\n}")
    reply = js("const kept = 1\n\nfirst([])").expect(has="at first (<cell 1>:2)", error="TypeError")
    assert reply.body.splitlines()[2:] == ["    at <cell 2>:3"], reply
    js("class Refused extends Error {}\nawait Promise.reject(new Refused('no'))").expect(
        error="Refused"
    )
    js("throw 'text'").expect("Uncaught 'text'", error="Error")
    js("kept = 5\nconst = 2").expect(has="const = 2\n        ^", error="SyntaxError")
    js("void Promise.reject(new Error('late'))").expect(has="Unhandled rejection: Error: late")
    js("await new Promise(go => setTimeout(() => { setTimeout(go); null.x }))").expect(
        has="Uncaught TypeError"
    )
    js("kept").expect("1")


def test_output_is_in_order_and_a_picture_is_an_image(js, host):
    code = (
        "console.log(1); console.error(2)\n"
        "require('child_process').execSync('echo 3', { stdio: 'inherit' })\n"
        "await null; process.stdout.write('4\\n'); 5"
    )
    js(code).expect("1\n2\n3\n4\n5")
    assert js(f"Buffer.from('{PNG}', 'base64')").images == [base64.b64decode(PNG)]
    asking = "require('readline/promises').createInterface(process.stdin, process.stdout)"
    js(
        f"const lines = {asking}\nconst name = await lines.question('Name? ')\nlines.close()"
    ).expect(status=WAITING, prompt="Name? ")
    host.send("Ada", "javascript").expect(status="idle")
    js("name").expect("'Ada'")
    js("process.stdin.setRawMode(true); console.log('raw'); for (;;);", timeout_ms=200)
    host.control("interrupt", "javascript").expect(status="idle", error="KeyboardInterrupt")


@on_both
def test_an_interrupt_while_a_cell_is_being_read_ends_it(js, host, place):
    """It ended the kernel's own code along with the cell's, and so no answer ever came."""
    js(
        """let kept = 42;
        const { charCodeAt } = String.prototype;
        String.prototype.charCodeAt = function (index) {
          if (this != 'slowToRead') return charCodeAt.call(this, index);
          require('fs').writeFileSync('reading', '');
          for (;;);
        };"""
    )
    js("slowToRead", timeout_ms=0).expect(status="running")
    until((place.work / "reading").exists, "the parser is at the cell")
    host.control("interrupt", "javascript").expect(status="idle", error="KeyboardInterrupt")
    js("kept").expect("42")


@on_both
@pytest.mark.parametrize(
    "wrapped", ["await 0; LOOP", "await new Promise(() => setTimeout(() => { LOOP }))"]
)
def test_an_interrupt_is_survived_with_async_hooks_on(js, host, place, wrapped):
    """node 20 aborted, since the callback that was ended had never been left."""
    js("const storage = new (require('async_hooks').AsyncLocalStorage)(); storage.run(1, () => 0)")
    js(wrapped.replace("LOOP", "require('fs').mkdirSync('looping'); for (;;);"), timeout_ms=0)
    until((place.work / "looping").exists, "it loops")
    host.control("interrupt", "javascript").expect(status="idle", error="KeyboardInterrupt")
    js("await storage.run(42, async () => (await 0, storage.getStore()))").expect("42")


def test_the_interrupt_of_a_callback_spares_the_next_cell(js, host, place):
    for number in range(8):
        looping = f"watcher.close(); require('fs').mkdirSync('{number}'); for (;;);"
        js(f"const watcher = require('fs').watch('.', () => {{ {looping} }})").expect(status="idle")
        (place.work / f"go-{number}").touch()
        until((place.work / str(number)).exists, "the callback loops")
        host.control("interrupt", "javascript").expect(status="idle")
        js("await new Promise(go => setTimeout(go, 150)); 42").expect("42")


@on_both
def test_an_interrupt_keeps_the_variables(js, host):
    js("let n = 0; process.on('SIGINT', () => process.exit(1)); const pause = () => "
       "new Promise(go => setTimeout(go, 1))")  # fmt: skip
    for endless in [
        "while (true) n++",
        "await pause(); while (true) n++",
        "while (true) { await pause(); n++ }",
        "while (true) { await null; n++ }",
        "await new Promise(() => setTimeout(() => { while (true) n++ }))",
        "await new Promise(() => {})",
        "({ [Symbol.for('nodejs.util.inspect.custom')]() { while (true) n++ } })",
        "throw { [Symbol.for('nodejs.util.inspect.custom')]() { while (true) n++ } }",
    ]:
        js(f"console.log('going');\n{endless}", timeout_ms=200).expect(status="running")
        host.control("interrupt", "javascript").expect(status="idle", error="KeyboardInterrupt")
        js("const then = n; for (const _ of 'abc') await pause()\nn > 0 && n == then").expect(
            "true"
        )
    host.control("interrupt", "javascript").expect(status="idle")
    js("process.exit(3)").expect(status="completed", exit_code=3)
    host.cell("typeof n", session_id="javascript").expect(has="'undefined'", restarted="true")


def test_vars_run_no_code_of_the_cells(js, host):
    js("import fs from 'node:fs'\nconst rows = [1, 2], seen = new Map([[1, 2]]); loose = 'ab'")
    js(
        "const trap = { get x() { throw 1 }, "
        "[Symbol.for('nodejs.util.inspect.custom')]() { for (;;); } }"
    )
    js("const never = null.x").expect(error="TypeError")
    lines = host.state("vars", session_id="javascript").body.splitlines()
    assert lines[:3] == [
        "rows: Array (len 2, cell 1) = [ 1, 2 ]",
        "seen: Map (len 1, cell 1) = Map(1) { 1 => 2 }",
        "loose: string (len 2, cell 1) = 'ab'",
    ]
    assert lines[3].startswith("trap: Object (cell 2) = { x: [Getter]") and lines[4:] == [
        "imported: fs"
    ]
    host.state("vars", session_id="javascript", name="nope").refused("No variable nope", "rows")


@pytest.mark.parametrize("host", ["recent"], indirect=True)
def test_types_are_stripped(js, host):
    js("interface Row { id: number }\nconst row: Row = { id: 41 }\nrow.id + 1").expect("42")
    js("enum Colour { Red }").expect(has="enum Colour", error="SyntaxError")
    code = "function same<T>(it: T) { return it }"
    host.cell(code, kernel="typescript").expect("", session_id="typescript")
    host.cell("same<number>(3)", kernel="typescript").expect("3")


def test_it_is_a_session_like_any_other(js, host, place):
    js("const total = 40\nconsole.log('the needle')")
    host.kill()
    host = place.serve()
    at = {"session_id": "javascript"}
    host.read(**at)  # The last output comes again if the server died before it noted the delivery.
    host.cell("total + 2", **at).expect("42", cell=2)
    host.read(grep="needle", **at).expect(has="the needle")
    host.state("history", **at).expect(has="[2] total + 2")
    host.state("replay", confirm=True, **at).expect("Every cell gave the same output.")
    host.state("export", path="out.ipynb", **at).expect()
    notebook = json.loads((place.work / "out.ipynb").read_text())
    assert notebook["metadata"]["kernelspec"]["language"] == "javascript"
    assert notebook["cells"][1]["outputs"][0]["data"] == {"text/plain": ["42"]}
    assert 'arguments.kernel = "javascript"' in place.cli("save", "javascript").stdout

    for action in "checkpoint", "undo", "restore", "fork":
        host.state(action, **at).refused(f"only our Python kernel has {action}")
    host.state("export", path="out.py", **at).refused(".ipynb")
    host.cell("1", kernel="python", **at).refused("is javascript")
    host.cell("1", python="python3", **at).refused("takes no python")
    host.state("import", path="out.ipynb", confirm=True).refused("in javascript", "kernel")
    host.state("restart", **at).expect(language="javascript")
    host.state("import", path="out.ipynb", confirm=True, **at).expect(has="42")
    host.cell("import replhold\nreplhold.kernel('javascript').run('total').output").expect("'40'")
    host.control("close", **at).expect(status="completed")
