"""Shows a value: as an image where it has one, otherwise as text on the terminal."""

from __future__ import annotations

import functools

from . import folded, hooks, images, notes, shelter, shown
from .libraries import library_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PLAIN = frozenset((bool, bytes, dict, float, int, list, set, str, tuple, type(None)))
_MAX_CHARACTERS = 1_000_000
_NEVER_FOLDED = 10_000
_HEAD, _TAIL = 700, 200

#: What the running cell's reply has room for.
max_chars = 0


def install() -> None:
    hooks.when_imported("IPython.core.display_functions", _adapt_ipython)
    # Each of these would open a browser or a viewer.
    hooks.when_imported("plotly.io", lambda plotly: setattr(plotly, "show", _show_plotly))
    hooks.when_imported("altair", lambda altair: setattr(altair.TopLevelMixin, "show", _show))
    hooks.when_imported("PIL.Image", lambda pillow: setattr(pillow.Image, "show", _show))


def display(*values: object, raw: bool = False, **_notebook_options: object) -> None:
    """Shows each value as the last expression of a cell is shown."""
    for value in values:
        if raw and isinstance(value, dict):
            show_bundle(value)
        else:
            _show_value("display", value)


def show_result(value: object) -> None:
    _show_value("result", value)


def show_bundle(bundle: dict[str, Any]) -> None:
    """Shows the best entry of a Jupyter MIME bundle."""
    first_image = images.count()
    text, html = _rich().of_bundle(bundle)
    _write("display", text or f"<{', '.join(bundle)}>", html, first_image)


def _show_value(role: str, value: Any) -> None:
    first_image = images.count()
    if type(value) not in _PLAIN:
        text, html = _rich().of_value(value)
        return _write(role, text, html, first_image)
    if type(value) is str and images.is_image_file(value):
        if role == "display":
            images.add_file(value)
        else:
            notes.add("display(_) shows that picture")
    if _is_drawing(value) and len(text := repr(value)) > _TAIL:
        folded.keep_text(text)
        return _write(role, f"<{type(value).__name__} of what was drawn>", None, first_image)
    size = f"{type(value).__name__} of {len(value):,}" if hasattr(value, "__len__") else "value"
    _write(role, repr(value), None, first_image, size)


def _is_drawing(value: Any) -> bool:
    """What matplotlib's functions return, which is rarely wanted."""
    is_group = type(value) in (list, tuple) and len(value) > 0
    return is_group and library_of(value[-1]) == "matplotlib"


def _write(role: str, text: str, html: str | None, first_image: int, what: str = "value") -> None:
    length = len(text)
    if length > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]} ... {text[-_MAX_CHARACTERS // 2 :]}"
    if min(length, _MAX_CHARACTERS) > max(max_chars, _NEVER_FOLDED):
        notes.add(f"the middle of a {what} is left out, of {length:,} characters; %more shows more")
        folded.keep_text(text)
        text = _ends(text)
    elif length > _MAX_CHARACTERS:
        notes.add(f"the middle of a value of {length:,} characters was left out")
    shown.write(role, text, html, first_image if images.count() > first_image else None)


def _ends(text: str) -> str:
    """Cut between lines or items, where there are any."""
    head, tail = text[:_HEAD], text[-_TAIL:]
    for gap in ("\n", ", "):
        if gap in head[_HEAD // 2 :] and gap in tail[: _TAIL // 2]:
            return f"{head.rpartition(gap)[0]}{gap}...{gap}{tail.partition(gap)[2]}"
    return f"{head} ... {tail}"


def _rich() -> Any:
    with shelter.standard_library():
        from . import rendering
    return rendering


def _adapt_ipython(module: Any) -> None:
    """Points `IPython.display.display` here: with no shell running it would only print."""
    original = module.display

    @functools.wraps(original)
    def routed(*values: object, **options: Any) -> object:
        if options.get("display_id"):
            return original(*values, **options)
        display(*values, **options)
        return None

    module.display = routed


def _show(value: object, *_arguments: object, **_options: object) -> None:
    display(value)


def _show_plotly(fig: Any, *_arguments: object, **_options: object) -> None:
    objects = __import__("plotly.graph_objects").graph_objects
    display(objects.Figure(fig) if isinstance(fig, dict) else fig)
