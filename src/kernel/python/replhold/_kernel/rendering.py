"""The text of a value that is not plain, and its HTML for a notebook. Images are collected."""

from __future__ import annotations

import contextlib
import json
from typing import Any, Optional

from . import charts, figures, folded, frames, images, notes, preview, shown, terminal
from .libraries import is_instance

Rendering = tuple[str, Optional[str]]

_IMAGE_METHODS = {"image/png": "_repr_png_", "image/jpeg": "_repr_jpeg_"}
_SVG = "image/svg+xml"
# In the order in which they are best read.
_TEXT_METHODS = {
    "text/markdown": "_repr_markdown_",
    "application/json": "_repr_json_",
    "text/latex": "_repr_latex_",
    "text/html": "_repr_html_",
}
_STYLED_ROWS, _STYLED_COLUMNS = 60, 30


def of_value(value: Any) -> Rendering:
    if is_instance(value, "matplotlib.figure", "Figure"):
        figures.show(value)
        return repr(value), None
    if is_instance(value, "PIL.Image", "Image"):
        images.add_picture(value)
        return f"<{value.mode} image {value.width}x{value.height}>", None
    if is_instance(value, "plotly.basedatatypes", "BaseFigure"):
        return charts.plotly(value)
    if is_instance(value, "altair", "TopLevelMixin"):
        return charts.altair(value)
    if is_instance(value, "pandas", "DataFrame"):
        return _frame(value), _html(value)
    if is_instance(value, "pandas.io.formats.style", "Styler") and hasattr(value, "to_string"):
        table = value.to_string(max_rows=_STYLED_ROWS, max_columns=_STYLED_COLUMNS, delimiter=" | ")
        return table.rstrip(), _html(value)
    if is_instance(value, "pathlib", "PurePath") and images.is_image_file(str(value)):
        images.add_file(str(value))
        return repr(value), None
    if pictures := _pictures(value):
        return of_bundle({**pictures, "text/plain": f"<{type(value).__name__} image>"})
    return _text(value), _html(value)


def of_bundle(bundle: dict[str, Any]) -> Rendering:
    html = bundle.get("text/html") if isinstance(bundle.get("text/html"), str) else None
    if mime := next((mime for mime in _IMAGE_METHODS if mime in bundle), None):
        images.add_encoded(bundle[mime])
    elif isinstance(bundle.get(_SVG), str):
        return charts.svg(bundle[_SVG]), bundle[_SVG]
    for mime in ("text/markdown", "application/json", "text/plain", "text/latex", "text/html"):
        if bundle.get(mime) is not None:
            text = bundle[mime]
            return text if isinstance(text, str) else json.dumps(text, default=repr), html
    return "", None


def _frame(frame: Any) -> str:
    text, is_folded = frames.text(frame)
    if is_folded:
        notes.add("%more shows the frame as a table")
        whole = frame.copy(deep=False)
        folded.keep(lambda: terminal.write(frames.with_every_column(whole) + "\n"))
    return text


def _pictures(value: object) -> dict[str, Any]:
    for mime, method in _IMAGE_METHODS.items():
        if data := _ask(value, method):
            return {mime: data}
    wanted = [*_IMAGE_METHODS, _SVG]
    offered = _ask(value, "_repr_mimebundle_", include=wanted, exclude=None)
    if isinstance(offered, dict) and (found := {m: offered[m] for m in wanted if offered.get(m)}):
        return found
    # Some draw themselves and have a telling `repr` too, as shapes and formulas do.
    if _has_bare_repr(value) and (data := _ask(value, "_repr_svg_")):
        return {_SVG: data}
    return {}


def _has_bare_repr(value: object) -> bool:
    """Whether it would give no more than a class and an address."""
    is_for_display = is_instance(value, "IPython.core.display", "DisplayObject")
    return is_for_display or type(value).__repr__ is object.__repr__


def _text(value: Any) -> str:
    if is_instance(value, "IPython.core.display", "TextDisplayObject") and value.data is not None:
        return str(value.data)
    for mime, method in _TEXT_METHODS.items() if _has_bare_repr(value) else ():
        if (data := _ask(value, method)) is not None:
            return of_bundle({mime: data})[0]
    return repr(value)


def _html(value: Any) -> str | None:
    has_html = callable(getattr(type(value), "_repr_html_", None))
    if has_html and shown.has_room() and not preview.is_lazy(value):
        with contextlib.suppress(Exception):
            html = value._repr_html_()
            return html if isinstance(html, str) else None
    return None


def _ask(value: object, method: str, **options: object) -> object:
    # Looked up on the type: mocks and proxies claim to have every attribute.
    if not callable(getattr(type(value), method, None)):
        return None
    try:
        answer = getattr(value, method)(**options)
    except NotImplementedError:
        return None
    except Exception as error:
        notes.add(f"{type(value).__name__}.{method} raised {type(error).__name__}")
        return None
    return answer[0] if isinstance(answer, tuple) and answer else answer  # (data, metadata)
