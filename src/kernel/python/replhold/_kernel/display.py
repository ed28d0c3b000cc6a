"""Shows a value: as an image where it has one, otherwise as text on the terminal."""

from __future__ import annotations

import functools

from . import folded, hooks, images, notes, shelter, shown, terminal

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
    size = f"{type(value).__name__} of {len(value):,}" if hasattr(value, "__len__") else "value"
    _write(role, repr(value), None, first_image, size)


def _write(role: str, text: str, html: str | None, first_image: int, what: str = "value") -> None:
    if len(text) > _MAX_CHARACTERS and max_chars >= _MAX_CHARACTERS:
        text = _within_limit(text)
    elif len(text) > max(max_chars, _NEVER_FOLDED):
        notes.add(f"the middle of a {what} is left out; %more shows its {len(text):,} characters")
        folded.keep(functools.partial(_write_whole, text))
        text = _ends(text)
    shown.write(role, text, html, first_image if images.count() > first_image else None)


def _ends(text: str) -> str:
    """Cut between lines or items, where there are any."""
    head, tail = text[:_HEAD], text[-_TAIL:]
    for gap in ("\n", ", "):
        if gap in head[_HEAD // 2 :] and gap in tail[: _TAIL // 2]:
            return f"{head.rpartition(gap)[0]}{gap}...{gap}{tail.partition(gap)[2]}"
    return f"{head} ... {tail}"


def _write_whole(text: str) -> None:
    terminal.write(_within_limit(text) + "\n")


def _within_limit(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    notes.add(f"the middle of a value of {len(text):,} characters was left out")
    return f"{text[: _MAX_CHARACTERS // 2]} ... {text[-_MAX_CHARACTERS // 2 :]}"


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
