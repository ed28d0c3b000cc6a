"""The benchmark against a one-shot shell counts truly, and says when a side is wrong."""

import sys

import pytest
from host import BINARY, FIXTURES, PROJECT

sys.path += [str(PROJECT / "benches"), str(FIXTURES / "agents")]

from connection import CallLog  # noqa: E402
from rival import contest, main, tables  # noqa: E402
from rival.tool import Shell  # noqa: E402

pytestmark = pytest.mark.linux


@pytest.fixture(autouse=True)
def measured_binary(monkeypatch):
    monkeypatch.setenv("REPLHOLD", str(BINARY))
    monkeypatch.setattr(main, "clean_up_on_signals", lambda: None)


def test_our_counts_are_those_of_the_servers_own_log():
    held = contest.hold("repls/double-charge", runs=2)
    assert held.ours.is_right and held.rival.is_right and not held.needed_tmux
    calls, returned, _ = held.ours.cost()
    assert calls == 3 == held.ours.runs[0]["calls"]
    assert returned == sum(run["bytes_returned"] for run in held.ours.runs) / 2


def test_both_lives_count_when_the_host_is_killed():
    held = contest.hold("recovery/open-transaction", runs=1)
    assert held.ours.is_right and held.rival.is_right and held.needed_tmux
    for side in held.ours, held.rival:
        first, _, last = side.calls
        assert "begin;" in first.sent and "commit;" in last.sent


def test_a_wrong_rival_is_reported_and_fails_the_command(monkeypatch, capsys):
    monkeypatch.setattr(contest, "RIVAL", ["python3", "-c", "print('ANSWER: 0')"])
    assert main.main(["--quick", "--only", "load-once"]) == 1
    report = capsys.readouterr().out
    (row,) = (line.split(" | ") for line in report.splitlines() if line.startswith("| repls/"))
    assert (row[1], row[5]) == ("right", "**wrong**")
    assert "**Failed:** repls/load-once with the shell, seed 1" in report


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("echo é; echo no >&2; exit 3", "Exit code 3\né\nno"),
        ("cat; (: </dev/tty) 2>/dev/null || echo no terminal", "no terminal"),
        ("printf %030010d 0", "0" * 15_000 + "\n[10 characters cut]\n" + "0" * 15_000),
    ],
    ids=["failure", "no-input", "long"],
)
def test_the_shell_replies_as_a_hosts_does_and_is_charged_in_bytes(tmp_path, command, reply):
    log = tmp_path / "log"
    assert Shell(CallLog(str(log))).run(command) == reply
    sent = f'{{"command":"{command}"}}'
    side = contest.Side([{}], contest.read_calls(log))
    assert side.cost() == (1, len(reply.encode()), len(sent.encode()))


def test_the_target_is_half_and_a_side_that_gave_up_is_not_compared():
    def side(calls, returned, passed=True):
        return contest.Side([{"passed": passed}], [contest.Call("tool", "{}", returned)] * calls)

    compared = contest.Contest("a/b", side(1, "x" * 11), side(2, "x" * 10))
    given_up = contest.Contest("a/c", side(9, "x"), side(1, "", passed=False))
    report = tables.targets([compared, given_up])
    assert "| Calls | 0.50× the shell's | at most 0.5× | met |" in report
    assert "| Bytes returned | 0.55× the shell's | at most 0.5× | **missed** |" in report
    assert "| Bytes both ways | 0.54× the shell's |" in report
