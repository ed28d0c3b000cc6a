"""Sessions feel like the user's own terminal, but open no pager and keep no history."""

import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest
from host import BINARY, WAITING, python

HISTORY = "".join(f"old command {n}\n" for n in range(5000))
BASHRC = """
HISTFILE=~/.bash_history
PROMPT_COMMAND='history -a'
export PAGER=less GIT_PAGER=less
alias mine='echo my alias'
"""


@pytest.fixture
def repository(place):
    script = """
        git init -q . && git config user.name Tests && git config user.email tests@example.com
        git config core.pager less && git config core.editor 'vim -u NONE -N -n -i NONE'
        git commit -q --allow-empty -m "$(seq 200)"
    """
    subprocess.run(["sh", "-ec", script], cwd=place.work, env=place.env, check=True)


def test_no_pager_opens_whatever_the_users_settings(place, repository):
    (place.home / ".bashrc").write_text(BASHRC)
    host = place.serve(PAGER="less", MANPAGER="less")
    host.start("git log", "direct").expect(has="200", status="completed")
    host.repl("bash")
    host.send("git log").expect(has="200", screen=None)
    host.send("python3 -q")
    host.send("help(str)").expect(has="zfill", prompt=">>> ")


@pytest.mark.parametrize("command", ["gdb -q", "true | true; gdb -q"])
def test_gdb_never_pages(any_host, place, command):
    (place.home / ".gdbinit").write_text("set pagination on\nset height 10\n")
    any_host.repl(command)
    reply = any_host.send("help all").expect(prompt="(gdb) ", has="left out")
    assert "<RET>" not in reply.body


def test_commit_shows_its_editor_as_a_screen(any_host, repository):
    any_host.repl("git commit --allow-empty").expect(has="commit message", screen="true")
    any_host.raw("iSubject\x1b:wq\n").expect(has="Subject", status="completed", exit_code=0)


@pytest.mark.parametrize(
    ("command", "history", "line", "leave"),
    [
        ("bash", ".bash_history", "mine", "exit"),
        ("cd . && exec bash -i", ".bash_history", "mine", "exit"),
        ("bash --norc", ".bash_history", "true", "exit"),
        ("zsh", ".zsh_history", "mine", "exit"),
        (f"{python('3.9')} -q", ".python_history", "mine", "exit()"),
        (f"{python('3.13')} -q", ".python_history", "mine", "exit()"),
        ("node", ".node_repl_history", "1", ".exit"),
        ("sqlite3", ".sqlite_history", "select 1;", ".exit"),
        ("gdb -q", ".gdb_history", "print 1", "quit"),
    ],
)
def test_history_file_is_left_alone_and_own_settings_load(place, command, history, line, leave):
    (place.home / history).write_text(HISTORY)
    (place.home / ".bashrc").write_text(BASHRC)
    zshrc = "HISTFILE=~/.zsh_history SAVEHIST=9\nsetopt inc_append_history\n"
    zshrc += "alias mine='echo my alias'\n"
    (place.home / ".zshrc").write_text(zshrc)
    (place.home / ".gdbinit").write_text(
        "set history save on\nset history filename ~/.gdb_history\n"
    )
    (place.home / "startup.py").write_text("mine = 'my alias'\n")
    host = place.serve(PYTHONSTARTUP=str(place.home / "startup.py"))
    host.repl(command)
    host.send(line).expect(has="my alias" if line == "mine" else "")
    host.send(leave).expect(status="completed")
    assert (place.home / history).read_text() == HISTORY


@pytest.mark.parametrize("command", ["ipython", "python -m IPython"])
def test_ipython_keeps_no_history(host, place, command):
    host.repl(f"{Path(python('3.13', full=True)).parent}/{command}")
    host.send("unusual_name = 1")
    host.send("exit").expect(status="completed")
    files = [path for path in place.home.rglob("*") if path.is_file()]
    assert not [path for path in files if b"unusual_name" in path.read_bytes()]


def test_stripped_environment_is_repaired(place):
    (place.home / ".profile").write_text('echo noise\nPATH="/from/login:$PATH"\n')
    (place.work / ".venv").symlink_to(Path(python("3.9")).parent.parent)
    kept = {name: place.env[name] for name in ("HOME", "REPLHOLD_HOME")}
    host = place.connect([BINARY, "serve"], env={**kept, "SHELL": "/bin/sh"})
    host.start("echo $PATH").expect(has=":/from/login:")
    host.start("python3 -V; locale charmap; echo $USER").expect(has="Python 3.9").expect(
        has=f"\nUTF-8\n{pwd.getpwuid(os.geteuid()).pw_name}"
    )


def test_cwd_and_env_are_taken_literally(host, place):
    (place.work / "a b'c").mkdir()
    reply = host.start('echo "$PWD $ODD $PAGER"', cwd="a b'c", env={"ODD": "$(id) '", "PAGER": 7})
    reply.expect(f"{place.work}/a b'c $(id) ' 7")
    host.start("pwd", cwd="~").expect(str(place.home))


def test_signals_and_descriptors_of_the_host_are_not_inherited(place):
    def deafen():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGCHLD])

    reading, writing = os.pipe()
    host = place.connect([BINARY, "serve"], preexec_fn=deafen, pass_fds=[writing])
    os.close(writing)
    host.start("sleep 600", timeout_ms=100).expect(status="running")
    host.control("interrupt").expect("", status="completed", signal="SIGINT")
    host.start("ls /proc/$$/fd; read", "held").expect("0  1  2", status=WAITING)
    host.kill()
    assert os.read(reading, 1) == b""
    os.close(reading)
