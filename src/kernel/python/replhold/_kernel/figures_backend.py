"""Agg under a name of ours, which tells `figures` that the user has not chosen a backend."""

from __future__ import annotations

from importlib import import_module

_agg = import_module("matplotlib.backends.backend_agg")

FigureCanvas = _agg.FigureCanvasAgg
FigureManager = _agg.FigureManagerBase


def show(*, block: bool | None = None) -> None:
    for manager in import_module("matplotlib._pylab_helpers").Gcf.get_all_fig_managers():
        manager.show()
