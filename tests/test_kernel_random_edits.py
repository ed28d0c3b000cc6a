"""Random edits to two modules: the kernel gives what a fresh interpreter gives, or says stale."""

import random
import subprocess

import pytest
from host import python

ROUNDS = 60
N = "{n}"

# Each slot is a place in a file. An edit gives it another of its forms, or another number.
LOW = [
    ["import functools, dataclasses, enum"],
    ["", "import math", "from math import floor", '"""Text {n}."""'],
    ["RATE = 100{n}", "RATE = -{n}", "RATE = len('a') + {n}"],
    ["LIMIT = {n}", "LIMIT = ({n}, 1)", ""],
    ["", "", "DOUBLE = RATE * {n}"],
    ["TABLE = [{n}]", "TABLE = dict(a={n})"],
    ["def twice(f):\n    def inner(*a):\n        return f(*a), {n}\n    return inner"],
    [
        "def base(x=1):\n    return x + {n}",
        "def base(x={n}):\n    return x * RATE",
        "def base(x=RATE, *, y={n}):\n    return x + y",
        "def base(x=1):\n\n    # Moved down.\n    return sum(k for k in range({n}))",
        "def base(x=1):\n    def part():\n        return x + {n}\n    return part()",
    ],
    [
        "def wrapped():\n    return {n}",
        "@twice\ndef wrapped():\n    return base() + {n}",
        "@twice\ndef wrapped():\n    return LIMIT, {n}",
        "@functools.lru_cache\ndef wrapped():\n    return base() + {n}",
        "@functools.lru_cache\ndef wrapped():\n    return Shape().area()",
    ],
    ["", "def extra():\n    return {n}", "def extra():\n    yield {n}", "extra = lambda: {n}"],
    ["", "", "", "def sum(_):\n    return {n}"],
    ["class Root:\n    def area(self):\n        return {n}"],
    ["class Shape(Root):", "class Shape(Root):", "@dataclasses.dataclass\nclass Shape(Root):"],
    ["    sides: int = {n}", "    sides = {n}", "    pass"],
    [
        "",
        "    def area(self):\n        return base() + {n}",
        "    def area(self):\n        return super().area() + {n}",
        "    def area(self, by={n}):\n        return by",
    ],
    [
        "",
        "    @property\n    def size(self):\n        return {n}",
        "    @classmethod\n    def size(cls):\n        return {n}",
        "    def __len__(self):\n        return {n}",
    ],
    ["class Kind(enum.Enum):\n    A = {n}\n    def label(self):\n        return 1", ""],
    ["", "", "", "START = base()", "START = Shape().area()"],
]
HIGH = [
    ["import low\nfrom low import base, RATE, Shape", "import low\nfrom low import *"],
    ["def total():\n    return base() + RATE + {n}", "def total():\n    return low.wrapped(), {n}"],
    ["", "", "", "FIRST = total()", "FIRST = low.RATE + {n}", "FIRST = [base]"],
    ["class Square(Shape):\n    def half(self):\n        return self.area() + {n}", ""],
]
HOLD = """
import low, high
from low import RATE, Shape, base
shape, callbacks = Shape(), [base]
"""
LOOK = """
def look(expression):
    try:
        value = eval(expression)
        value = value() if callable(value) else value
        return list(value) if hasattr(value, '__next__') else value
    except Exception as error:
        return type(error).__name__
print([look(expression) for expression in '''
    RATE base callbacks[0] shape.area shape.sides shape.size len(shape) isinstance(shape,low.Shape)
    low.RATE low.LIMIT low.DOUBLE low.TABLE low.wrapped low.extra low.START low.Kind.A.value
    low.floor(1.5) low.math.pi low.__doc__ low.Shape().sides high.total high.RATE high.LIMIT
    high.extra high.FIRST[0] high.FIRST+0 high.Square().half high.Square().size
'''.split()])
"""


class Files:
    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.slots = {"low": LOW, "high": HIGH}
        self.forms = {name: [forms[0] for forms in self.slots[name]] for name in self.slots}
        self.numbers = {name: [1] * len(self.slots[name]) for name in self.slots}
        self.write()

    def edit(self):
        for _ in range(self.random.choice([1, 1, 2])):
            name = self.random.choice(["low", "low", "low", "high"])
            slot = self.random.randrange(len(self.slots[name]))
            self.numbers[name][slot] = self.random.randrange(10)
            if self.random.random() < 0.6:
                self.forms[name][slot] = self.random.choice(self.slots[name][slot])
        self.write()

    def write(self):
        for name in self.slots:
            filled = zip(self.forms[name], self.numbers[name])
            text = "\n".join(form.replace(N, str(number)) for form, number in filled)
            (self.folder / f"{name}.py").write_text(text + "\n")

    def __repr__(self):
        return "\n".join((self.folder / f"{name}.py").read_text() for name in self.slots)


@pytest.mark.parametrize("seed,version", list(enumerate(["3.9", "3.11", "3.13", "3.14", "3.15"])))
def test_no_difference_from_a_fresh_interpreter_is_silent(host, place, seed, version):
    files = Files(place.work, seed)
    host.cell(HOLD, python=python(version)).expect()
    patched = 0
    for _ in range(ROUNDS):
        before = repr(files)
        files.edit()
        nowhere = f"pycache_prefix={place.root}/none"
        command = [python(version), "-B", "-X", nowhere, "-c", HOLD + LOOK]
        fresh = subprocess.check_output(command, cwd=place.work, text=True).strip()
        reply = host.cell(LOOK).expect()
        if "stale" in reply.fields:
            host.cell("%reload").expect(stale=None)
            # An instance keeps the attributes that its old `__init__` gave it.
            reply = host.cell("vars(shape).clear()" + LOOK).expect(stale=None)
        else:
            patched += "reloaded" in reply.fields
        assert reply.body.split("\n")[0] == fresh, f"{before}\n-----\n{files}"
    assert patched > ROUNDS // 4
