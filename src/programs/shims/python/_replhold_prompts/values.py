"""Short texts for a debuggee's values, made without running any of its code.

A `__repr__` may raise, take minutes or query a database, and nobody has asked for it.
"""

import itertools
import sys
import types

from .stops import VALUE_CHARS, shortened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_DEPTH = 3
_ITEMS = 12
_INT_BITS = 400
# Classes whose own `repr` is quick and does nothing else, by the module that defines them.
_HARMLESS = {
    "builtins": ("NoneType", "bool", "float", "complex", "range", "ellipsis", "type"),
    "datetime": ("date", "time", "datetime", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "pathlib": ("PosixPath", "PurePosixPath"),
    "pathlib._local": ("PosixPath", "PurePosixPath"),
    "re": ("Pattern", "Match"),
    "uuid": ("UUID",),
}
_BRACKETS: "dict[Any, str]" = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}


def _of_class(kind: type, name: str) -> "Any":
    """Past any metaclass."""
    return type.__dict__[name].__get__(kind)


def _loaded(module: str, name: str) -> "Any":
    """For `issubclass`, which finds nothing in an empty tuple."""
    return getattr(sys.modules.get(module), "__dict__", {}).get(name, ())


def text_of(value: object) -> str:
    try:
        return shortened(_text(value, _DEPTH))
    except Exception:
        # Another thread has changed it meanwhile, or the stack is full.
        return f"<{_of_class(type(value), '__name__')}>"


def _text(value: "Any", depth: int) -> str:
    kind = type(value)
    name, module = _of_class(kind, "__name__"), _of_class(kind, "__module__")
    if name in _HARMLESS.get(module, ()):
        return repr(value)
    if issubclass(kind, _loaded("enum", "Enum")):
        return f"{name}.{dict(_attributes(value)).get('_name_')}"
    if issubclass(kind, int):
        bits = int.bit_length(value)
        return int.__repr__(value) if bits <= _INT_BITS else f"<int of {bits} bits>"
    if issubclass(kind, float):
        return float.__repr__(value)
    base: Any
    for base in str, bytes, bytearray:
        if issubclass(kind, base):
            start = repr(base.__getitem__(value, slice(VALUE_CHARS)))
            return _counted(start, base.__len__(value), VALUE_CHARS)
    if kind is types.FunctionType:
        return f"<function {value.__name__}>"
    if module == "numpy":
        return _array(value, name)
    if str(module).startswith("pandas") and name in ("DataFrame", "Series"):
        return f"<{name} {value.shape}>"
    if depth == 0:
        return "…"
    for base in (*_BRACKETS, _loaded("collections", "deque")):
        if issubclass(kind, base):
            return _collection(value, base, "" if kind in _BRACKETS else name, depth - 1)
    if issubclass(kind, BaseException):
        arguments = BaseException.__dict__["args"].__get__(value)
        return f"{name}({_joined(_text(it, depth - 1) for it in arguments)})"
    fields = _joined(f"{key}={_text(it, depth - 1)}" for key, it in _attributes(value))
    return f"{name}({fields})" if fields else f"<{name}>"


def _counted(text: str, length: int, shown: int) -> str:
    """The length comes first, since the end may be cut off."""
    return text if length <= shown else f"(len {length}) {text}"


def _joined(texts: "Iterable[str]") -> str:
    joined = ""
    for count, text in enumerate(texts):
        if count == _ITEMS or len(joined) > VALUE_CHARS:
            return joined + ", …"
        joined += ", " + text if count else text
    return joined


def _collection(value: "Any", base: "Any", name: str, depth: int) -> str:
    length = base.__len__(value)
    fields = _of_class(type(value), "__dict__").get("_fields")
    if base is tuple and type(fields) is tuple:
        pairs = zip(fields, tuple.__iter__(value))
        return f"{name}({_joined(f'{key}={_text(it, depth)}' for key, it in pairs)})"
    if base is dict:
        items = _joined(f"{_text(key, depth)}: {_text(it, depth)}" for key, it in dict.items(value))
    else:
        items = _joined(_text(it, depth) for it in base.__iter__(value))
    if base is tuple and length == 1:
        items += ","
    opening, closing = tuple(_BRACKETS.get(base, "[]"))
    text = (
        "set()" if opening == "{" and base is not dict and not length else opening + items + closing
    )
    return _counted(f"{name}({text})" if name else text, length, _ITEMS)


def _array(value: "Any", name: str) -> str:
    if name != "ndarray":
        return str(value) if issubclass(type(value), _loaded("numpy", "generic")) else f"<{name}>"
    if value.size <= _ITEMS and value.dtype.kind in "biufc":
        return f"array({value.tolist()})"
    return f"<ndarray {value.shape} {value.dtype}>"


def _attributes(value: object) -> "list[tuple[str, object]]":
    """What it stores itself, in its dict or in slots. A property is code."""
    found: list[tuple[str, object]] = []
    for kind in _of_class(type(value), "__mro__"):
        members = _of_class(kind, "__dict__")
        if type(members.get("__dict__")) is types.GetSetDescriptorType:
            own = members["__dict__"].__get__(value)
            found += itertools.islice(own.items(), _ITEMS + 1)
        if "__slots__" not in members:
            continue
        for name, member in members.items():
            if type(member) is types.MemberDescriptorType:
                try:
                    found.append((name, member.__get__(value)))
                except AttributeError:
                    continue
    return [(name, it) for name, it in found if type(name) is str and not name.startswith("__")]
