"""The examples in the help, as the real binary prints them. src/cli/examples.rs parses them all."""

import subprocess

from host import BINARY, PATIENCE


def examples(place, *command):
    _, shown = place.cli(*command, "--help").stdout.split("\nExamples:\n")
    return [line.strip() for line in shown.splitlines() if not line.strip().startswith("#")]


def run(place, line):
    env = {**place.env, "PATH": f"{BINARY.parent}:{place.env['PATH']}"}
    options = {"cwd": place.work, "env": env, "text": True, "timeout": PATIENCE}
    return subprocess.check_output(line, shell=True, stdin=subprocess.DEVNULL, **options)


def test_the_examples_for_a_session_work_one_after_another(place):
    (place.work / "script.py").write_text("print('from the script')\n")
    run(place, examples(place, "exec")[0])
    sent = "".join(run(place, line) for line in examples(place, "send"))
    assert "\n42\n" in sent and "\nfrom the script\n" in sent and "All Rights Reserved" in sent
    for line in examples(place, "save") + examples(place, "control"):
        run(place, line)
    assert "6 * 7" in (place.work / "repeat.toml").read_text()


def test_the_examples_for_a_kernel_and_its_playbook_work(place):
    (place.work / "lesson.txt").write_text("Run the tests first.\n")
    (place.work / "double.py").write_text("def double(n):\n    return 2 * n\n")
    assert [run(place, line).split()[-1] for line in examples(place, "cell")][1:] == ["42", "42"]
    assert "Undid" in [run(place, line) for line in examples(place, "call")][-1]
    for action in "put", "list", "get", "history", "rollback", "export", "import", "delete":
        for line in examples(place, "playbook", action):
            run(place, line)
    assert "make check" in (place.work / "playbook.toml").read_text()
