"""The integral of a function that is known only by its values, and may have bands, bumps or poles.

Ordinary quadrature starts from 21 nodes, and stops if they look smooth. This starts from thousands,
and halves every cell in which the values are rough. Its rule includes a cell's ends, so no jump
can lie outside its nodes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

_NODES = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_ERROR = np.array([1, -4, 6, -4, 1]) / 12
"""Simpson's rule on a cell, less that on its two halves."""
_SHARE = 1e-12
"""The error that one cell may have, as a share of the whole. A million such leave six digits."""
_ROUGH = 1e-3
"""A cell with this relative error is halved even if it adds nothing, as it may hold a pole."""
_MOST_ROUGH, _MOST_HALVED = 2**9, 2**15
"""More rough cells at once are taken for noise or oscillation, and left with their errors."""
_FINEST = 2.0**-44
"""A cell's least share of the range, at which floats still tell its nodes apart."""
_WATCHED, _POLE = 16, 2.0**-6
"""Over the last 16 halvings a jump's cell keeps 2⁻¹⁶ of its area, and that of 1/√x keeps 2⁻⁸.
One that keeps more than this holds a pole."""
_ISOLATED = 1e-10
"""The share of the range on which a function may have no finite value, as log|x| has none at 0."""


def scanned(
    integrand: Callable[[Any], Any], start: float, stop: float, cells: int
) -> tuple[float, float]:
    """The integral and its error, from so many equal cells. Both are NaN if a pole is seen."""

    def at(shares: Any) -> Any:
        return integrand(start + (stop - start) * shares.ravel()).reshape(shares.shape)

    width, lefts = 1 / cells, np.arange(cells) / cells
    first = at(np.linspace(0, 1, 4 * cells + 1))
    values = np.lib.stride_tricks.sliding_window_view(first, len(_NODES))[::4]
    total = error = size = lost = 0.0
    earlier = np.zeros(cells)
    for left in range(int(np.log2(width / _FINEST)), -1, -1):
        has_gap = ~np.isfinite(values).all(axis=1)
        parts = width * np.where(np.isfinite(values), values, 0)
        errors, sizes = np.abs(parts @ _ERROR), np.abs(parts) @ _BOOLE
        if left == _WATCHED:
            earlier = np.abs(parts).max(axis=1)
        halved, rough = errors > _SHARE * (size + sizes.sum()), has_gap | (errors > _ROUGH * sizes)
        rough &= has_gap | (sizes > np.finfo(float).tiny)
        halved |= rough & (rough.sum() <= _MOST_ROUGH)
        halved &= left > 0 and halved.sum() <= _MOST_HALVED
        # The largest value says only how near a node has chanced to fall.
        if not left and np.any(np.sort(np.abs(parts))[:, -2] > _POLE * earlier):
            return np.nan, np.nan
        total, error = total + (parts @ _BOOLE)[~halved].sum(), error + errors[~halved].sum()
        size, lost = size + sizes[~halved].sum(), lost + width * has_gap[~halved].sum()
        if not halved.any():
            break
        lefts, width, finer = lefts[halved], width / 2, np.empty((halved.sum(), 9))
        finer[:, ::2] = values[halved]
        finer[:, 1::2] = at(lefts[:, None] + 2 * width * (_NODES[:-1] + 1 / 8))
        values, lefts = np.vstack([finer[:, :5], finer[:, 4:]]), np.append(lefts, lefts + width)
        earlier = np.tile(earlier[halved], 2)
    if lost > _ISOLATED:
        return np.nan, np.nan
    return (stop - start) * total, abs(stop - start) * error
