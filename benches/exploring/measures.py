"""What is measured on each engine. Every answer is checked."""

from __future__ import annotations

import os
from collections.abc import Iterator

from comparison.figures import Row, medians
from harness.client import WAITING, require

from . import shop
from .subject import ENGINES, Subject

SCHEMA_BYTES = 3000
MANY_TABLES = 500
SHORT_QUERIES = [
    "select count(*) from orders",
    "select * from customers where id = 4711",
    "select status, count(*), sum(total) from orders group by status order by status",
    "select * from carriers order by id",
    "select * from products order by price desc, id limit 10",
    "select c.name, count(*) as orders from orders o join customers c on c.id = o.customer_id "
    "group by c.name order by 2 desc, 1 limit 20",
]
LONG_QUERIES = [
    "select * from suppliers order by id",
    "select * from refunds where reason = 'arrived broken' order by id",
    "select placed_on, count(*) from orders group by placed_on order by placed_on",
    "select * from order_items where product_id = 7 order by id",
]
HELPERS = """
import gc, time

def by_driver(query):
    cursor = bare.cursor()
    cursor.execute(query)
    return list(cursor.fetchall())

def seconds(fetch, collects=True):
    gc.collect()
    if not collects:
        gc.disable()
    began = time.perf_counter()
    rows = fetch("select * from order_items")
    took = time.perf_counter() - began
    gc.enable()
    assert len(rows) == 1_000_000
    return took
"""


def measure(subject: Subject, rounds: int) -> Iterator[Row]:
    subject.cell(HELPERS)
    yield _schema(subject)
    yield from _fetch(subject, rounds)
    ours = [_ask_kernel(subject, queries) for queries in (SHORT_QUERIES, LONG_QUERIES)]
    yield _many_tables(subject)
    # A DuckDB file has one process at a time.
    subject.cell("db.close()\nbare.close()")
    command = f"{os.environ['REPLHOLD']} db shop"
    subject.client.call("shell_exec", command=command, session_id="client").expect(WAITING)
    native = [_ask_client(subject, queries) for queries in (SHORT_QUERIES, LONG_QUERIES)]
    name = ENGINES[subject.engine]
    yield Row(f"{name}: ten queries", sum(ours), "its client", sum(native), 0.5, "B")
    yield Row(f"{name}: the six short ones alone", ours[0], "its client", native[0], None, "B")


def _schema(subject: Subject) -> Row:
    reply = subject.cell("db.schema()")
    names = [word.partition(">")[0] for words in shop.COLUMNS.values() for word in words.split()]
    require(all(name in reply.body for name in [*shop.ROWS, *names, "->", "date"]), reply.text)
    require("gives types" not in reply.body, reply.text)
    measure = f"{ENGINES[subject.engine]}: 20 tables' schema"
    return Row(measure, len(reply.text.encode()), "budget", SCHEMA_BYTES, 1, "B")


def _many_tables(subject: Subject) -> Row:
    """Two calls: the map, and one table in detail."""
    columns = "id int primary key, name varchar(80), amount int, created_on date"
    stems = list(shop.ROWS)
    names = [f"{stems[n % 20]}_archive_{n // 20}" for n in range(MANY_TABLES - len(stems))]
    subject.cell(
        f"for name in {names}: bare.cursor().execute(f'create table {{name}} ({columns})')"
    )
    replies = [subject.cell("db.schema()"), subject.cell("db.schema('refunds')")]
    require(f"{MANY_TABLES} tables" in replies[0].body and "cut" not in replies[0].fields, replies)
    require("reason" in replies[1].body, replies[1].text)
    size = sum(len(reply.text.encode()) for reply in replies)
    measure = f"{ENGINES[subject.engine]}: 500 tables, then one in detail"
    return Row(measure, size, "one reply's room", 10_000, None, "B")


def _fetch(subject: Subject, rounds: int) -> Iterator[Row]:
    whole = "select * from order_items order by id"
    require(subject.value(f"db.sql({whole!r}).rows == by_driver({whole!r})"), "the rows differ")
    samplers = {
        "ours": lambda: float(subject.value("seconds(db.sql)")),
        "bare": lambda: float(subject.value("seconds(by_driver)")),
        "uncollected": lambda: float(subject.value("seconds(by_driver, collects=False)")),
    }
    ours, bare, uncollected = medians(samplers, rounds)
    measure = f"{ENGINES[subject.engine]}: a million rows"
    yield Row(measure, ours, "its driver", bare, 1.2)
    yield Row(measure, ours, "its driver with `gc.disable()`", uncollected, None)


def _ask_kernel(subject: Subject, queries: list[str]) -> int:
    size = 0
    for query in queries:
        size += len(subject.cell(f"db.sql({query!r})").text.encode())
        require(subject.value(f"_.rows == by_driver({query!r})"), f"the rows differ: {query}")
    return size


def _ask_client(subject: Subject, queries: list[str]) -> int:
    size = 0
    for query in queries:
        reply = subject.client.call("shell_send", session_id="client", input=f"{query};")
        require(reply.expect(WAITING).body and "failed" not in reply.fields, reply.text)
        size += len(reply.text.encode())
    return size
