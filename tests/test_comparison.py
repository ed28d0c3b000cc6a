"""How the comparison with other servers counts. No peer is run here."""

import sys

from host import PROJECT

sys.path.append(str(PROJECT / "benches"))

from comparison.main import SERVERS, scores_table  # noqa: E402
from comparison.tasks import Score  # noqa: E402

NOT_OFFERED = Score("not offered", 0, 0, 0, "")
WRONG = Score("wrong", 1, 5, 0, "")


def right(calls, size):
    return Score("right", calls, size, 0, "")


def report(*tasks):
    """Each task is our score, and the one that every peer gets."""
    ours, *peers = (kind.name for kind in SERVERS)
    return scores_table(
        {str(n): {ours: a, **dict.fromkeys(peers, b)} for n, (a, b) in enumerate(tasks)}
    )


def test_task_that_a_peer_does_not_offer_is_not_its_miss():
    table = report((right(1, 10), right(1, 10)), (right(1, 10), WRONG), (right(1, 10), NOT_OFFERED))
    assert "| 3 of 3 | 1 of 2 |" in table


def test_costs_are_compared_only_where_both_are_right():
    table = report((right(2, 10), right(3, 20)), (right(9, 99), WRONG), (right(9, 99), NOT_OFFERED))
    assert "| 3 (replhold 2) |" in table and "| 20 (replhold 10) |" in table
    assert "Fewest bytes: met" in table
    assert "Fewest bytes: **missed**" in report((right(1, 21), right(1, 20)))
