"""Why did refunds rise? Then a checked update. Both servers get the same SQL, on SQLite."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator, Sequence

from comparison.figures import Row
from harness.client import Client, require
from harness.place import ENVS

from .subject import Subject

PEER = "@bytebase/dbhub@2.1.0"
NODE = ENVS / "conda-node22/bin/node"
PEER_FOLDER = ENVS / "peer-dbhub"

BY_MONTH = "select substr(created_on, 1, 7) as month, count(*) from refunds group by 1"
BY_SUPPLIER = """
    select p.supplier_id, r.reason, count(*) as refunds, count(distinct p.id) as products
    from refunds r join order_items i on i.id = r.item_id join products p on p.id = i.product_id
    where r.created_on like '2026-03%' group by 1, 2 order by 3 desc, 1 limit 3"""
UPDATE = "update products set is_active = false where supplier_id = 17"
CHECK = "select is_active, count(*) from products group by 1"

# A call's arguments, and what its reply must hold.
Step = tuple[dict[str, object], str]


def install_peer() -> None:
    """Runs none of its code."""
    if missing := [name for name in ("bwrap", "micromamba", "npm") if not shutil.which(name)]:
        raise SystemExit(f"DBHub needs these programs. Install: {' '.join(missing)}")
    if not NODE.exists():
        create = ["micromamba", "create", "-qy", "-p", str(NODE.parents[1]), "-c", "conda-forge"]
        subprocess.run([*create, "nodejs=22"], check=True)
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit"]
    subprocess.run([*install, "--prefix", str(PEER_FOLDER), PEER], check=True)


def measure(subject: Subject, exchange: list[str]) -> Iterator[Row]:
    """Adds replhold's side to `exchange`."""
    copy = shutil.copy(subject.place.work / "shop.db", subject.place.work / "copy.db")
    script = PEER_FOLDER / "node_modules/@bytebase/dbhub/dist/index.js"
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    peer = subject.place.connect([*offline, NODE, script, "--dsn", f"sqlite:///{copy}"])

    def cells(*steps: tuple[str, str]) -> tuple[int, int]:
        size = 0
        for code, wanted in steps:
            reply = subject.cell(code, "shop")
            require(wanted in reply.body, reply.text)
            exchange.extend([f"→ {code}", f"← {reply.text}"])
            size += len(reply.text.encode())
        return len(steps), size

    ours = cells(
        ('import replhold\ndb = replhold.db("shop")\ndb.schema()', "supplier_id"),
        (f'db.sql("{BY_MONTH}")', "2026-03"),
        (f'db.sql("""{BY_SUPPLIER}""")', "17|arrived broken|1800|40"),
    )
    theirs = _cost(
        peer,
        ({"object_type": "column", "detail_level": "names", "limit": 1000}, "supplier_id"),
        ({"sql": BY_MONTH}, "2026-03"),
        ({"sql": BY_SUPPLIER}, '"refunds": 1800'),
    )
    yield from _rows("The investigation", ours, theirs)

    ours = cells(
        (f'db.write("{UPDATE}", expect=40)\ndb.sql("{CHECK}")', "0|40"),
        ("db.commit()", "Committed"),
    )
    theirs = _cost(
        peer, ({"sql": f"begin; {UPDATE}; {CHECK}"}, ": 1960"), ({"sql": "commit"}, "true")
    )
    yield from _rows("The checked update", ours, theirs)
    inactive = "select count(*) from products where not is_active"
    for file in ("shop.db", "copy.db"):
        code = f"sqlite3.connect({file!r}).execute({inactive!r}).fetchone()"
        require(subject.value(code) == (40,), f"the update is not in {file}")


def _cost(peer: Client, *steps: Step) -> tuple[int, int]:
    size = 0
    for arguments, wanted in steps:
        reply = peer.call("execute_sql" if "sql" in arguments else "search_objects", **arguments)
        require(wanted in reply.text and not reply.is_error, reply.text)
        size += len(reply.text.encode())
    return len(steps), size


def _rows(task: str, ours: Sequence[int], theirs: Sequence[int]) -> Iterator[Row]:
    for own, other, unit in zip(ours, theirs, ("calls", "B")):
        yield Row(task, own, "DBHub", other, None, unit)
