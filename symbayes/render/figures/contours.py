"""Two scalars together: the outlines of their highest-density regions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from sympy import Expr, Tuple

from symbayes.algebra.matrices import column
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.sampling import draws_of
from symbayes.answers.solver import Solver
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.model.problem import Find
from symbayes.model.questions import Ask
from symbayes.numerics.density import guarded_density
from symbayes.numerics.floats import compile_log
from symbayes.numerics.floats.scope import Floats
from symbayes.render.document import series
from symbayes.render.figures.canvas import BLUE, caption, name_axes, padded
from symbayes.render.figures.profiles import DRAWS, Span, central
from symbayes.render.formula import text

Surface = Callable[[Floats, Floats], Floats]
"""Any increasing function of the joint density."""

_SHARES = (0.5, 0.8, 0.95)
_CELLS = 160


@dataclass(frozen=True)
class Contours:
    """The heights that cut off each share of the mass are found from the draws."""

    names: tuple[str, ...]
    x: Floats
    y: Floats
    surface: Surface | None
    """None if one of the two is discrete."""
    cuts: list[float]
    words: str

    @staticmethod
    def of(solver: Solver, ask: Ask, level: float | None) -> "Contours":
        problem, conditioned = solver.problem, solver.context.conditioned_by(ask)
        targets = [problem.written_out(operand) for operand in ask.operands]
        names = tuple(text(operand, problem) for operand in ask.operands)
        formula = _formula(solver.answer(Find(ask)).distribution, targets, conditioned)
        x, y = (draws_of(conditioned, target, DRAWS).ravel() for target in targets)
        if any(len(np.unique(draws)) < 0.8 * draws.size for draws in (x, y)):
            return Contours(names, x[::10], y[::10], None, [], f"{x[::10].size:,} draws")
        surface = formula or _smoothed(x, y, padded(*central(x)), padded(*central(y)))
        shares = _SHARES if level is None else sorted({0.5, level})
        heights = np.nan_to_num(surface(x, y), nan=-1e300, neginf=-1e300)
        cuts = sorted({float(np.quantile(heights, 1 - share)) for share in shares})
        listed = "".join(map(str, series(f"{100 * share:.6g}%" for share in shares)))
        source = "" if formula else f", from {x.size:,} draws"
        inside = heights >= cuts[0]
        words = f"{listed} highest-density regions{source}"
        return Contours(names, x[inside], y[inside], surface, cuts, words)

    @property
    def window(self) -> Span:
        return padded(self.x.min(), self.x.max(), 0.1)

    def draw(self, ax: Axes, window: Span) -> None:
        upright = padded(self.y.min(), self.y.max(), 0.1)
        if self.surface is None:
            ax.plot(self.x, self.y, ".", color=BLUE, alpha=0.15, markeredgewidth=0)
        else:
            across, up = np.meshgrid(np.linspace(*window, _CELLS), np.linspace(*upright, _CELLS))
            floor = self.cuts[0] - 10 * (np.ptp(self.cuts) or 1)
            grid = np.fmax(self.surface(across.ravel(), up.ravel()), floor).reshape(across.shape)
            for cut in self.cuts:
                ax.contourf(across, up, grid, [cut, np.inf], colors=BLUE, alpha=0.14)
            ax.contour(across, up, grid, self.cuts, colors=BLUE, linestyles="solid", linewidths=1)
        ax.set(xlim=window, ylim=upright)
        name_axes(ax, *self.names)
        caption(ax, self.words, "right")


def _formula(
    law: Distribution | None, targets: list[Expr], conditioned: ConditionedProblem
) -> Surface | None:
    if law is None or not all(target.is_Symbol for target in targets):
        return None
    if isinstance(law, Joint) and {*law.subjects} != {*targets}:
        return None
    point = Tuple(*law.subjects) if isinstance(law, Joint) else column(targets)
    try:
        log_density = compile_log(guarded_density(law, point), conditioned.env, targets)
    except NoAnswerError:
        return None
    return lambda x, y: log_density(x, y)[0]


def _smoothed(x: Floats, y: Floats, window: Span, upright: Span) -> Surface:
    """A kernel estimate on a grid. The kernel leans as the draws do, to keep a ridge narrow."""
    from scipy.interpolate import RegularGridInterpolator
    from scipy.signal import fftconvolve

    counts, *edges = np.histogram2d(x, y, _CELLS, [window, upright])
    centres = [(each[1:] + each[:-1]) / 2 for each in edges]
    cells = np.argwhere(counts)
    spread = np.cov(cells.T, fweights=counts[counts > 0].astype(int)) * x.size ** (-1 / 3)
    offsets = np.moveaxis(np.mgrid[-20:21, -20:21], 0, -1)
    distances = np.einsum("ijk,kl,ijl->ij", offsets, np.linalg.inv(spread + np.eye(2) / 4), offsets)
    smooth = fftconvolve(counts, np.exp(-distances / 2), mode="same")
    at = RegularGridInterpolator(centres, smooth, bounds_error=False, fill_value=0)
    return lambda across, up: at((across, up))
