"""What is meant for a browser: plotly, altair and SVG. Each needs an exporter to be a picture."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import io
from collections.abc import Callable
from typing import Any

from . import images
from .errors import describe

_SVG_CHARACTERS = 2000
_PACKAGES = {"kaleido": "kaleido, which needs Chrome", "vl_convert": "vl-convert-python"}


def plotly(figure: Any) -> tuple[str, str | None]:
    """Collects the picture. Returns the text, and the HTML for a notebook."""
    kinds = ", ".join(dict.fromkeys(trace.type for trace in figure.data)) or "empty"
    text = _export(f"plotly figure: {kinds}", "kaleido", lambda: figure.to_image(format="png"))
    return text, _html(lambda: figure.to_html(include_plotlyjs="cdn", full_html=False))


def altair(chart: Any) -> tuple[str, str | None]:
    def png() -> bytes:
        buffer = io.BytesIO()
        chart.save(buffer, format="png")
        return buffer.getvalue()

    text = _export(f"altair {type(chart).__name__}", "vl_convert", png)
    return text, _html(lambda: chart.to_html(fullhtml=False, output_div=f"chart-{id(chart)}"))


def svg(source: str) -> str:
    if _is_installed("cairosvg"):
        convert = importlib.import_module
        return _export(
            "SVG image", "cairosvg", lambda: convert("cairosvg").svg2png(source.encode())
        )
    if len(source) <= _SVG_CHARACTERS and not _is_installed("vl_convert"):
        return source.strip()
    return _export(
        "SVG image", "vl_convert", lambda: importlib.import_module("vl_convert").svg_to_png(source)
    )


def _export(what: str, exporter: str, png: Callable[[], object]) -> str:
    if not _is_installed(exporter):
        return f"<{what}; to see it, %pip install {_PACKAGES[exporter]}>"
    try:
        if images.admit(lambda: images.add_encoded(png())):
            images.add_encoded(png())
    except Exception as error:
        return f"<{what}; {exporter} could not draw it: {describe(error, limit=300)}>"
    return f"<{what}>"


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _html(make: Callable[[], str]) -> str | None:
    with contextlib.suppress(Exception):
        return make()
    return None
