"""Figures of a problem's posterior. This package needs Matplotlib, so import it late.

Nothing here touches pyplot or Matplotlib's settings.
"""

from importlib.util import find_spec

from symbayes.errors import UnsupportedError

if find_spec("matplotlib") is None:
    raise UnsupportedError(
        "Figures need Matplotlib, which is not installed.",
        "Run `pip install matplotlib`, or install symbayes with its `plot` extra.",
    )

from symbayes.render.figures.canvas import Picture
from symbayes.render.figures.layout import plot
from symbayes.render.figures.traces import plot_traces

__all__ = ["Picture", "plot", "plot_traces"]
