"""`db.schema`: a whole database in one short reply."""

import sqlite3

from engines import on

SHOP = [
    "create table customer (id int primary key, email varchar(80) not null unique, note text)",
    """create table line (
        customer_id int, place int, cents int default 100, primary key (customer_id, place),
        foreign key (customer_id) references customer (id))""",
    """create table refund (customer_id int, place int,
        foreign key (customer_id, place) references line (customer_id, place))""",
    "create index by_cents on line (cents, place)",
    "create view big as select cents from line",
]


def test_map_has_tables_columns_and_keys(db):
    for statement in SHOP:
        db.ask(statement)
    if db.engine in ("postgres", "mariadb", "mysql"):
        db.ask("analyze t" if db.engine == "postgres" else "analyze table t")
    heading, *lines = db.run("db.schema()").body.splitlines()
    by_name = {line.partition(":")[0].partition("(")[0]: line for line in lines}
    assert ", 5 tables" in heading
    assert by_name["t"] == "t(~3): n int pk, word varchar"
    assert by_name["big"] == "big(view): cents int"
    assert by_name["line"].endswith(
        ": customer_id ->customer.id, place int, cents int, pk(customer_id,place)"
    )
    assert by_name["refund"].endswith("(customer_id,place)->line(customer_id,place)")

    detail = db.run("db.schema('LINE, cust')").expect(has="; 2 matching").body
    assert "index(cents," in detail and "default 100" in detail and "unique not null" in detail
    db.run("list(db.schema('t').tables)").expect("['t']")
    db.run("sorted(db.schema('%cents').tables)").expect("['big', 'line']")


@on("sqlite", "postgres", "mariadb", "mysql")
def test_map_warns_of_what_a_write_sets_off(db):
    db.ask(
        "create table u (n int, m int, twice int generated always as (m * 2) stored,"
        " foreign key (n) references t (n) on delete cascade)"
    )
    action = {
        "sqlite": "begin select 1; end",
        "postgres": "execute function suppress_redundant_updates_trigger()",
    }.get(db.engine, "set new.m = 1")
    db.ask(f"create trigger tidy before update on u for each row {action}")
    overview = db.run("db.schema()").expect(has="n ->t.n cascade").body
    assert ("foreign_keys is off" in overview) == (db.engine == "sqlite")
    db.run("db.schema('u')").expect(has="triggers: tidy").expect(has=" generated")


@on("postgres")
def test_names_are_as_a_query_needs_them(db):
    db.ask(
        """create schema "Sales"; create type mood as enum ('sad', 'glad');
        create table "Sales"."order" ("Total cost" numeric(8, 2), mood mood, at timestamptz[])
            partition by list (mood);
        create table "Sales".sad partition of "Sales"."order" default;
        comment on column "Sales"."order".mood is 'at checkout';
        insert into "Sales"."order" values (1, 'sad'); analyze"""
    )
    db.run("db.schema()").expect(
        "PostgreSQL, 2 tables\nt(~3): n int pk, word varchar\n"
        '"Sales"."order"(~1): "Total cost" numeric, mood mood, at timestamptz[]'
    )
    db.run("db.schema('order')").expect(has="mood mood('sad','glad') -- at checkout")


def test_larger_schemas_give_less_of_each_table(host, place):
    connection = sqlite3.connect(place.work / "wide.db", isolation_level=None)
    connection.execute("pragma synchronous = off")
    connection.execute("create view broken as select * from gone")
    columns = ", ".join(f"column_{number} text" for number in range(8))
    host.cell("import replhold\ndb = replhold.db('wide.db')").expect()
    made = 0
    for tables, last, most in [
        (10, "column_7 text", 3000),
        (20, "unmarked columns are text", 3000),
        (60, "column_7\n", 8200),
        (200, "customer_orders_0199(~0)", 8200),
        (500, ",499}", 3000),
        (2500, "The largest", 8200),
    ]:
        for number in range(made, tables):
            connection.execute(f"create table customer_orders_{number:04} ({columns})")
        made = tables
        assert len(host.cell("db.schema()").expect(has=last, cut=None).text) < most
    host.cell("len(db.schema().tables), db.schema('0499').tables").expect(has="(2501, {'customer_o")
