"""The entries of a vector or of an indexed unknown, each as its median and intervals."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from symbayes.algebra.matrices import Array, is_matrix
from symbayes.answers.sampling import draws_of
from symbayes.answers.sampling.draws import labels
from symbayes.answers.solver import Solver
from symbayes.model.problem import Find
from symbayes.model.questions import Ask
from symbayes.numerics.floats.scope import Floats
from symbayes.render.figures.canvas import BLUE, LITERAL, caption, name_axes, padded
from symbayes.render.figures.profiles import DRAWS, Span
from symbayes.render.formula import text

_MOST_NAMED = 16


@dataclass(frozen=True)
class Intervals:
    name: str
    entries: list[str]
    quantiles: Floats
    """Five rows: the lower end, the lower quartile, the median, the upper quartile and end."""
    words: str

    @staticmethod
    def of(solver: Solver, ask: Ask, level: float | None) -> "Intervals":
        problem, level = solver.problem, level or 0.95
        solver.answer(Find(ask))
        target = problem.written_out(ask.operands[0])
        whole = target if is_matrix(target) else Array(target, *problem.shapes[target])
        draws = draws_of(solver.context.conditioned_by(ask), whole, DRAWS)
        shape = [size for size in draws.shape[2:] if size > 1] or [1]
        draws = draws.reshape(draws.shape[0] * draws.shape[1], -1)
        levels = [(1 - level) / 2, 0.25, 0.5, 0.75, (1 + level) / 2]
        name = text(ask.operands[0], problem)
        words = f"median, 50% and {100 * level:.6g}% intervals, from {len(draws):,} draws"
        quantiles = np.quantile(draws, levels, axis=0, method="inverted_cdf")
        return Intervals(name, labels(name, shape), quantiles, words)

    @property
    def window(self) -> Span:
        return padded(float(np.nanmin(self.quantiles)), float(np.nanmax(self.quantiles)))

    def draw(self, ax: Axes, window: Span) -> None:
        low, left, middle, right, high = self.quantiles
        places, few = np.arange(1, len(middle) + 1), len(middle) <= _MOST_NAMED
        ax.hlines(places, low, high, color=BLUE, linewidth=1.2 if few else 0.5)
        ax.hlines(places, left, right, color=BLUE, linewidth=4 if few else 1.5)
        ax.plot(
            middle, places, "o", color=BLUE, markerfacecolor="white", markersize=6 if few else 2
        )
        ax.set(xlim=window, ylim=(len(middle) + 0.6, 0.4))
        if few:
            ax.set_yticks(places, self.entries, **LITERAL)
        name_axes(ax, self.name, "" if few else "entry")
        caption(ax, self.words, "right")
