"""Shows a value: as an image where it has one, otherwise as text on the terminal."""

from __future__ import annotations

import functools
import sys

from . import figures, images, terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_CHARACTERS = 1_000_000
_FRAME_COLUMNS = 30
_PLAIN = frozenset((bool, bytes, dict, float, int, list, set, str, tuple, type(None)))
_IMAGE_METHODS = {"image/png": "_repr_png_", "image/jpeg": "_repr_jpeg_"}


def display(*values: object, raw: bool = False, **_notebook_options: object) -> None:
    """Shows each value as the last expression of a cell is shown."""
    for value in values:
        if raw and isinstance(value, dict):
            show_bundle(value)
        else:
            _write(repr(value) if type(value) in _PLAIN else _render(value))


def show_bundle(bundle: dict[str, Any]) -> None:
    """Shows the best entry of a Jupyter MIME bundle."""
    _write(_render_bundle(bundle) or f"<{', '.join(bundle)}>")


def adapt_ipython(module: Any) -> None:
    """Points `IPython.display.display` here: with no shell running it would only print."""
    original = module.display

    @functools.wraps(original)
    def routed(*values: object, **options: Any) -> object:
        if options.get("display_id"):
            return original(*values, **options)
        display(*values, **options)
        return None

    module.display = routed


def is_instance(value: object, module: str, name: str) -> bool:
    """Tests for a library's class without importing it, or trusting a proxy's `__class__`."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _render(value: Any) -> str:
    """Collects the value's image, if any, and returns its text."""
    if is_instance(value, "matplotlib.figure", "Figure"):
        figures.show(value)
    elif is_instance(value, "PIL.Image", "Image"):
        images.add_picture(value)
        return f"<{value.mode} image {value.width}x{value.height}>"
    elif is_instance(value, "pandas", "DataFrame"):
        return frame_text(value)
    elif (text := _render_bundle(_bundle(value))) is not None:
        return text
    return repr(value)


def frame_text(frame: Any) -> str:
    """A row a line. pandas alone would wrap, or drop columns, to fit the terminal."""
    option = sys.modules["pandas"].get_option
    columns = option("display.max_columns")
    text = frame.to_string(
        max_rows=option("display.max_rows"),
        min_rows=option("display.min_rows"),
        max_cols=_FRAME_COLUMNS if columns == 0 else columns,
        max_colwidth=option("display.max_colwidth"),
        show_dimensions="truncate",
    )
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())


def _bundle(value: object) -> dict[str, Any]:
    bundle: dict[str, Any] = {}
    for mime, method in _IMAGE_METHODS.items():
        if data := _ask(value, method):
            bundle[mime] = data
            break
    else:
        offered = _ask(value, "_repr_mimebundle_", include=list(_IMAGE_METHODS), exclude=None)
        if isinstance(offered, dict):
            bundle = {mime: offered[mime] for mime in _IMAGE_METHODS if offered.get(mime)}
    if bundle:
        bundle["text/plain"] = f"<{type(value).__name__} image>"
    elif is_instance(value, "IPython.core.display", "TextDisplayObject"):
        # The repr of Markdown or HTML is an address.
        bundle["text/plain"] = getattr(value, "data", None)
    return bundle


def _ask(value: object, method: str, **options: object) -> object:
    # Looked up on the type: mocks and proxies claim to have every attribute.
    if not callable(getattr(type(value), method, None)):
        return None
    try:
        answer = getattr(value, method)(**options)
    except NotImplementedError:
        return None
    except Exception as error:
        terminal.note(f"{type(value).__name__}.{method} raised {type(error).__name__}")
        return None
    return answer[0] if isinstance(answer, tuple) and answer else answer  # (data, metadata)


def _render_bundle(bundle: dict[str, Any]) -> str | None:
    for mime in _IMAGE_METHODS:
        if mime in bundle:
            images.add_encoded(bundle[mime])
            break
    text = bundle.get("text/markdown") or bundle.get("text/plain") or bundle.get("text/html")
    return text if isinstance(text, str) else None


def _write(text: str) -> None:
    if len(text) > _MAX_CHARACTERS:
        terminal.note(f"the middle of a value of {len(text):,} characters was left out")
        text = f"{text[: _MAX_CHARACTERS // 2]} ... {text[-_MAX_CHARACTERS // 2 :]}"
    terminal.write(text + "\n")
