"""A person watches or joins a session from a real terminal."""

import os
import signal
import subprocess
import termios
import threading

import pytest
from host import BINARY, WAITING, until

DETACH = "\x1d"


class Person:
    def __init__(self, place, *flags):
        self.keyboard, self.terminal = os.openpty()
        termios.tcsetwinsize(self.terminal, (24, 80))
        self.settings = termios.tcgetattr(self.terminal)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.terminal)
        command = [BINARY, "attach", "s", *flags]
        self.process = subprocess.Popen(command, cwd=place.work, env=place.env, **streams)
        self.seen = b""
        threading.Thread(target=self._look, daemon=True).start()
        self.sees("\x1b[?1049h")

    def _look(self):
        try:
            while piece := os.read(self.keyboard, 65536):
                self.seen += piece
        except OSError:
            pass

    def sees(self, text):
        until(lambda: text.encode() in self.seen, f"{text!r} is shown")

    def types(self, text):
        os.write(self.keyboard, text.encode())

    def has_terminal_back(self):
        assert self.process.wait(30) == 0
        self.sees("\x1b[?25h\x1b[?1049l")
        assert termios.tcgetattr(self.terminal) == self.settings


@pytest.fixture
def attach(place):
    people = []
    yield lambda *flags: people.append(Person(place, *flags)) or people[-1]
    for person in people:
        person.process.kill()
        person.process.wait()
        os.close(person.terminal)


def test_screen_is_repainted_in_colour_and_the_agent_hears_of_typing(host, attach):
    host.repl()
    host.send(r"print('\033[31mred\033[m')")
    person = attach()
    person.sees("\x1b[31mred")
    person.types("total = 6 * 7; print('日', total)\r")
    person.sees("日 42")
    host.read().expect(has="日 42").expect(has="a person typed")
    host.send("total + 1").expect("43")
    person.sees("43")
    person.types(DETACH)
    person.has_terminal_back()
    host.send("total").expect("42")


def test_terminal_modes_follow_the_program_and_are_put_back(host, attach):
    host.repl("vim -u NONE -N -n -i NONE")
    person = attach("--resize")
    person.sees("\x1b[?1h")
    person.types(":echo &columns . 'x' . &lines\r")
    person.sees("80x24")
    person.process.send_signal(signal.SIGTERM)
    person.has_terminal_back()
    assert b"\x1b[?1l" in person.seen


@pytest.mark.parametrize("flag", ["-s", ""])
def test_person_types_a_password_that_the_agent_never_sees(host, place, attach, flag):
    reply = host.start(f"read {flag} -p 'Password: ' word; echo; echo length ${{#word}}; read")
    reply.expect(has="replhold attach s", prompt_type="password")
    waiting = host.begin("session_read", session_id="s", wait_for=".")
    person = attach()
    for key in "hunter-two\r":
        person.types(key)
    said = host.finish(waiting).text + host.read().text
    assert "length 10" in said and "a person typed" in said
    assert "hunter" not in said and b"hunter" not in place.stored()


def test_watcher_types_nothing_and_leaves_when_the_session_ends(host, attach):
    host.repl()
    person = attach("--watch")
    person.types("typed = 1\r")
    host.send("'before' + 'hand'")
    person.sees("beforehand")
    host.send("'typed' in dir()").expect("False")
    host.send("exit()")
    person.has_terminal_back()
    person.sees("has ended")


def test_stopped_or_killed_viewer_disturbs_nothing(host, attach):
    host.repl("bash --norc")
    person = attach()
    person.process.send_signal(signal.SIGSTOP)
    host.send("seq -f %0110.0f 50000; echo end").expect(has="\nend", status=WAITING)
    person.process.kill()
    host.send(r"printf '\e[6n'; read -sdR at; read -t 0.1 -n 1 || echo once").expect("once")


def test_attach_says_why_it_cannot(host, place):
    assert "No session" in place.cli("attach", "s").stderr
    host.repl()
    assert "needs a terminal" in place.cli("attach", "s").stderr
    host.control("close")
    assert "replhold logs s" in place.cli("attach", "s").stderr


def test_agents_input_is_not_joined_to_a_persons_unfinished_line(host, attach):
    host.repl()
    person = attach()
    person.types("y = 12")
    person.sees("y = 12")
    host.send("3 + 4").refused("a person")
    person.types("\r")
    until(lambda: host.read().fields["prompt"] == ">>> ", "the line is entered")
    host.send("y").expect("12")
