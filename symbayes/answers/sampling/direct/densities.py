"""Independent draws from a scalar kernel that has no generator and no quantile function."""

import numpy as np
from sympy import Expr, Tuple

from symbayes.algebra.indexed import split_factors
from symbayes.algebra.support import Interval
from symbayes.answers.sampling.batches import BatchCompiler, Drawer, State, pick, taken
from symbayes.answers.sampling.coordinates import Line
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.floats.shapes import may_hide

MOST_ENUMERATED = 5000
_COLUMNS = 32
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 30
_MARGIN = 1.5
"""How far the envelope stands above the higher end of each cell."""
_LAWS_COMPARED, _DRAWS_COMPARED = 4, 50_000
"""In each batch, where the kernel could hide a narrow peak from the grid."""
_REACH, _WHOLE_REACH = 100.0, 30.0
"""The log of the largest distance looked at, for reals and for whole numbers."""


def kernel_drawer(kernel: Expr, support: Interval, compiler: BatchCompiler) -> Drawer:
    """`kernel` is a formula in `VALUE`."""
    if listed := enumerated(kernel, support, compiler):
        return listed
    if compiler.varies(Tuple(kernel, *support.expressions)):
        return enveloped(kernel, support, compiler)
    from symbayes.numerics.quadrature import NumericLaw

    law = NumericLaw(kernel, VALUE, support, compiler.env)
    return lambda rng, state, count: law.draw(rng, (count, *compiler.shape))


def enumerated(kernel: Expr, support: Interval, compiler: BatchCompiler) -> Drawer | None:
    """By the mass of every value, where there are few enough."""
    if not support.discrete or compiler.inputs(Tuple(*support.expressions)):
        return None
    lower, upper = (compiler.fixed(end)[..., None] for end in support.expressions)
    first, last = np.nanmin(lower, initial=np.inf), np.nanmax(upper, initial=-np.inf)
    if not 0 <= last - first < MOST_ENUMERATED:
        return None
    values = np.arange(first, last + 1)
    logs = compiler.logs_over(split_factors(kernel, VALUE)[1], int(first), int(last))
    outside = np.where((values >= lower) & (values <= upper), 0, -np.inf)

    def draw(rng: Rng, state: State, count: int) -> Floats:
        places, possible = pick(rng, logs(state) + outside, (count, *compiler.shape))
        return np.where(possible, first + places, np.nan)

    return compiler.in_batches(draw, len(values))


def enveloped(kernel: Expr, support: Interval, compiler: BatchCompiler) -> Drawer:
    """By rejection from a step function, on a grid that each cell refines where its mass lies."""
    logs_at = compiler.logs_at(split_factors(kernel, VALUE)[1], _COLUMNS)
    ends = [compiler.values(end) for end in support.expressions]
    reach = np.arcsinh(_WHOLE_REACH if support.discrete else _REACH)
    start = np.sinh(np.linspace(-reach, reach, 2 * _COLUMNS))

    hiding = may_hide(kernel, [VALUE])

    def draw(rng: Rng, state: State, count: int) -> Floats:
        line = Line(ends[0](state)[..., None], ends[1](state)[..., None], support.discrete)

        def evaluated(nodes: Floats) -> tuple[Floats, Floats]:
            values, slopes = line.value(np.where(line.free, np.sinh(nodes), nodes))
            slopes = np.where(line.free, np.logaddexp(nodes, -nodes), slopes)
            return values, np.fmax(logs_at(state, values) + slopes, -np.inf)

        nodes = np.broadcast_to(start, (count, *compiler.shape, len(start)))
        grid = _Grid(nodes, np.concatenate([evaluated(p)[1] for p in np.split(nodes, 2, -1)], -1))
        for rounds in range(_MOST_ROUNDS):
            if rounds >= _FEWEST_ROUNDS and not grid.loose.any():
                break
            fresh = grid.quantiles(rng, evenly=True)[0]
            grid = grid.with_nodes(fresh, evaluated(fresh)[1])
        if hiding:
            _require_covered(grid, kernel, support, compiler, state)
        drawn = np.full((count, *compiler.shape), np.nan)
        for _ in range(_FEWEST_ROUNDS):
            proposed, heights = grid.quantiles(rng, evenly=False)
            values, logs = evaluated(proposed)
            kept = np.log(_MARGIN * rng.random(logs.shape)) + heights < logs
            found = np.isnan(drawn) & kept.any(axis=-1) & grid.trusted
            drawn = np.where(found, taken(values, kept.argmax(axis=-1)), drawn)
            if not (np.isnan(drawn) & grid.trusted).any():
                break
        return drawn

    return compiler.in_batches(draw, 16 * _COLUMNS)


def _require_covered(
    grid: "_Grid", kernel: Expr, support: Interval, compiler: BatchCompiler, state: State
) -> None:
    """Quadrature, which misses no narrow peak, must find no mass above the step function."""
    from symbayes.numerics.quadrature import NumericLaw

    rng, cells = np.random.default_rng(0), np.argwhere(grid.trusted & compiler.used)
    for row, *cell in rng.permutation(cells)[:_LAWS_COMPARED]:
        names = compiler.inputs(Tuple(kernel, *support.expressions))
        values = {name: state[name][row % len(state[name])].tolist() for name in names}
        values |= {p.index: int(compiler.fixed(p.index)[*cell]) for p in compiler.plates}
        own = BatchCompiler(compiler.env.with_values(values))
        draws = NumericLaw(kernel, VALUE, support, own.env).draw(rng, _DRAWS_COMPARED)
        line = Line(own.fixed(support.lower), own.fixed(support.upper), support.discrete)
        places = line.position(draws + support.discrete * rng.random(len(draws)))
        counts, _ = np.histogram(
            np.arcsinh(places) if line.free else places, grid.nodes[row, *cell]
        )
        most = len(draws) * _MARGIN * grid.masses[row, *cell] / grid.under[row, *cell]
        if (counts > most + 6 * np.sqrt(most + 1)).any():
            raise NoAnswerError(
                "A density whose parameters vary from draw to draw has peaks too narrow to sample. "
                "Write it as a mixture of named laws."
            )


class _Grid:
    """Sorted nodes with the log density at each, on the last axis."""

    def __init__(self, nodes: Floats, logs: Floats) -> None:
        self.nodes, self.logs = nodes, logs
        heights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        self.widths = np.diff(nodes)
        self.masses = np.maximum(heights[..., 1:], heights[..., :-1]) * self.widths
        self.under = under = (np.minimum(heights[..., 1:], heights[..., :-1]) * self.widths).sum(
            axis=-1
        )
        self.loose = self.masses.sum(axis=-1) > 1.2 * under
        self.trusted = ~self.loose & (heights[..., 0] + heights[..., -1] < 1e-4 * under)

    def with_nodes(self, nodes: Floats, logs: Floats) -> "_Grid":
        nodes, logs = np.concatenate([self.nodes, nodes], -1), np.concatenate([self.logs, logs], -1)
        order = nodes.argsort(axis=-1, kind="stable")
        return _Grid(np.take_along_axis(nodes, order, -1), np.take_along_axis(logs, order, -1))

    def quantiles(self, rng: Rng, evenly: bool) -> tuple[Floats, Floats]:
        """Points spread as the step function is, and the log of its height at each."""
        shape, cells = (*self.nodes.shape[:-1], _COLUMNS), self.masses.shape[-1]
        levels = (
            (np.arange(_COLUMNS) + rng.random(shape)) / _COLUMNS if evenly else rng.random(shape)
        )
        masses = np.nan_to_num(self.masses / self.masses.sum(-1, keepdims=True), nan=1 / cells)
        # Each row's masses add up to 1, so one search serves all of the rows.
        totals, rows = masses.cumsum(), np.arange(masses.size // cells).reshape(*shape[:-1], 1)
        places = np.clip(totals.searchsorted(rows + levels) - rows * cells, 0, cells - 1)
        left, width, *ends = (
            np.take_along_axis(array, places, -1)
            for array in (self.nodes, self.widths, self.logs, self.logs[..., 1:])
        )
        return left + width * rng.random(shape), np.maximum(ends[0], ends[1])
