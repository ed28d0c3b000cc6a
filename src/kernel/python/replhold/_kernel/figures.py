"""matplotlib with no display: figures become images, as in a notebook."""

from __future__ import annotations

import io
import os
import sys

from . import hooks, images

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BACKEND = "module://replhold._kernel.figures_backend"


def install() -> None:
    hooks.when_imported("matplotlib", _choose_backend)
    hooks.when_imported("matplotlib.backend_bases", _adapt_show)


def show(figure: Any) -> None:
    """Returns the figure with this cell and takes it from pyplot, so that it comes once."""
    try:
        if images.admit(lambda: show(figure)):
            _render(figure)
    finally:
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(figure)


def show_open() -> None:
    """Shows what a cell drew and left open, unless the user chose a backend of their own."""
    registry = getattr(sys.modules.get("matplotlib._pylab_helpers"), "Gcf", None)
    if registry is None or not registry.figs or sys.modules["matplotlib"].get_backend() != BACKEND:
        return
    for manager in sorted(registry.get_all_fig_managers(), key=lambda manager: manager.num):
        figure = manager.canvas.figure
        # Every figure has its background; one with nothing else is still to be drawn on.
        if len(figure.get_children()) > 1:
            show(figure)


def _render(figure: Any) -> None:
    width, height = (round(inches * figure.dpi) for inches in figure.get_size_inches())
    scale = min(1.0, images.MAX_SIDE / max(width, height, 1))
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=figure.dpi * scale, bbox_inches="tight")
    if scale < 1:
        images.note_scaled((width, height), (round(width * scale), round(height * scale)))
    images.add_encoded(buffer.getvalue())


def _choose_backend(matplotlib: Any) -> None:
    # Setting MPLBACKEND instead would break subprocesses, which cannot import ours.
    if not os.environ.get("MPLBACKEND"):
        matplotlib.rcParams["backend"] = BACKEND


def _adapt_show(backend_bases: Any) -> None:
    """Backends without a window inherit this, so `plt.show()` also works after `use("Agg")`."""
    backend_bases.FigureManagerBase.show = lambda manager: show(manager.canvas.figure)
