"""A shop of 20 tables, the largest with a million rows, in SQL that every engine takes.

One thing in it is planted: in March, refunds rose for the products of supplier 17.
"""

from __future__ import annotations

from collections.abc import Iterator

DAY = {
    "postgres": "date '2026-01-01' + ({})::int",
    "mariadb": "date '2026-01-01' + interval ({}) day",
    "sqlite": "date('2026-01-01', ({}) || ' days')",
    "duckdb": "date '2026-01-01' + ({})::int",
}
ROWS = {
    "countries": 40,
    "customers": 50_000,
    "addresses": 60_000,
    "categories": 30,
    "suppliers": 50,
    "products": 2000,
    "warehouses": 8,
    "stock": 16_000,
    "coupons": 200,
    "orders": 250_000,
    "order_items": 1_000_000,
    "payments": 100_000,
    "refunds": 7800,
    "carriers": 6,
    "shipments": 100_000,
    "reviews": 20_000,
    "staff": 60,
    "tickets": 9000,
    "carts": 10_000,
    "cart_items": 30_000,
}
# After `id`. A column's type and values follow from its name, or `>` names the table it refers to.
COLUMNS = {
    "countries": "name currency tax_percent",
    "customers": "name email phone country_id>countries is_active created_on",
    "addresses": "customer_id>customers street city postcode country_id>countries",
    "categories": "name description position",
    "suppliers": "name email phone country_id>countries created_on",
    "products": "name sku category_id>categories supplier_id>suppliers price weight is_active",
    "warehouses": "name city country_id>countries capacity",
    "stock": "product_id>products warehouse_id>warehouses quantity counted_on",
    "coupons": "code percent starts_on ends_on is_active",
    "orders": "customer_id>customers address_id>addresses coupon_id>coupons status total placed_on",
    "order_items": "order_id>orders product_id>products quantity price note",
    "payments": "order_id>orders method amount status paid_on",
    "refunds": "item_id>order_items amount reason created_on",
    "carriers": "name website phone",
    "shipments": "order_id>orders carrier_id>carriers warehouse_id>warehouses tracking sent_on",
    "reviews": "product_id>products customer_id>customers stars title body created_on",
    "staff": "name email role warehouse_id>warehouses hired_on",
    "tickets": "customer_id>customers order_id>orders staff_id>staff subject status opened_on",
    "carts": "customer_id>customers coupon_id>coupons created_on updated_on",
    "cart_items": "cart_id>carts product_id>products quantity",
}
WHOLE_NUMBERS = "tax_percent position weight capacity quantity percent stars".split()
MONEY = ("price", "total", "amount")
CHOICES = {
    "status": ["paid", "open", "sent", "closed"],
    "method": ["card", "transfer", "voucher"],
    "reason": ["wrong size", "changed mind", "came late"],
}
USUAL_REFUNDS = 6000


def statements(engine: str) -> Iterator[str]:
    yield "create table digits (d bigint)"
    yield f"insert into digits values {', '.join(f'({digit})' for digit in range(10))}"
    for table, count in ROWS.items():
        columns = [_column(engine, table, word) for word in COLUMNS[table].split()]
        parts = ["id int primary key", *(definition for definition, _, _ in columns)]
        parts += [key for _, _, key in columns if key]
        yield f"create table {table} ({', '.join(parts)})"
        places = range(len(str(count - 1)))
        number = " + ".join(f"{10**place} * d{place}.d" for place in places)
        digits = ", ".join(f"digits d{place}" for place in places)
        values = ", ".join(value for _, value, _ in columns)
        numbers = f"(select 1 + {number} as i from {digits}) numbers"
        yield f"insert into {table} select i, {values} from {numbers} where i <= {count} order by i"
    yield "drop table digits"
    yield f"analyze table {', '.join(ROWS)}" if engine == "mariadb" else "analyze"


def _column(engine: str, table: str, word: str) -> tuple[str, str, str]:
    """Its definition, its value in the row `i`, and any foreign key."""
    name, _, other = word.partition(">")
    kind, value = _values(engine, table, name, other)
    if table == "refunds":
        planted = {
            "item_id": "50 * i + 15",
            "reason": "'arrived broken'",
            "created_on": DAY[engine].format("59 + i % 31"),
        }
        usual = "37 * i" if name == "item_id" else value
        value = f"case when i > {USUAL_REFUNDS} then {planted.get(name, usual)} else {usual} end"
    key = f"foreign key ({name}) references {other} (id)" if other else ""
    return f"{name} {kind}", value, key


def _values(engine: str, table: str, name: str, other: str) -> tuple[str, str]:
    if other:
        return "int", f"1 + i % {ROWS[other]}"
    if name.endswith("_on"):
        return "date", DAY[engine].format("i * 7 % 181")
    if name == "is_active":
        return "boolean", "true"
    if name in WHOLE_NUMBERS:
        return "int", "1 + i % 5"
    if name in MONEY:
        return "decimal(10, 2)", "(199 + i * 7919 % 20000) / 100.0"
    if choices := CHOICES.get(name):
        cases = " ".join(f"when {at} then '{choice}'" for at, choice in enumerate(choices))
        return "varchar(40)", f"case i % {len(choices)} {cases} end"
    stem = f"'{table[:-1] if name == 'name' else name} '"
    return "varchar(80)", f"concat({stem}, i)" if engine == "mariadb" else f"{stem} || i"
