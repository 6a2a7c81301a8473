"""What all figures share: the page, its colours, and text that is never read as mathematics."""

import textwrap
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from symbayes.render.formats.escaping import visible

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#555555"
OTHERS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9")
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_WIDTH = 6.8
_LONGEST_TITLE = 66
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Picture(Figure):
    """A Matplotlib figure that a notebook shows without pyplot."""

    def image(self, form: str = "png", dpi: int = 200) -> bytes:
        """`form` is png, svg or pdf."""
        buffer = BytesIO()
        self.savefig(buffer, format=form, dpi=dpi, metadata=_UNDATED[form])
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.image(dpi=100)


def panels(
    ax: Any, rows: int, columns: int, row_height: float, title: str | None, shared: bool = False
) -> tuple[Any, list[Axes]]:
    """What to hand back, and the axes row by row: the caller's own, or those of a new picture."""
    if ax is not None:
        axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if len(axes) != rows * columns:
            raise ValueError(
                f"This figure has {rows * columns} panels, but `ax` has {len(axes)}. "
                "Pass one Axes for each panel, or leave `ax` out."
            )
        return ax, axes
    size = _WIDTH * (1 + (columns - 1) / 2), 0.9 + rows * row_height
    picture = Picture(figsize=size, layout="constrained")
    grid = picture.subplots(rows, columns, squeeze=False, sharex="col" if shared else False)
    if title:
        picture.suptitle(wrapped(title), fontweight="bold", **LITERAL)
    for each in grid.flat:
        each.spines[["top", "right"]].set_visible(False)
    return picture, list(grid.flat)


def wrapped(text: str, width: int = _LONGEST_TITLE, lines: int = 3) -> str:
    return textwrap.fill(visible(text), width, max_lines=lines, placeholder=" …")


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(wrapped(x), **LITERAL)
    ax.set_ylabel(wrapped(y, 30), **LITERAL)


def caption(ax: Axes, text: str, side: Any = "left") -> None:
    ax.set_title(
        wrapped(text), loc=side, fontsize="medium" if side == "left" else "small", **LITERAL
    )


def padded(low: float, high: float, share: float = 0.04) -> tuple[float, float]:
    margin = share * (high - low) or 0.5
    return low - margin, high + margin
