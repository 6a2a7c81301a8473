"""The helpers of generated Python that integrate, sum a series and solve for a quantile.

Each works on a function of the module, `f(u, *numbers, *fixed, bounded)`. The numbers broadcast,
and each of their values is a row with a problem of its own. The fixed arguments are arrays and
sizes. `f` gives two results, and with `bounded` the error of the first, in roundings of 2^-53.

An integral is taken over t, where u = centre + width sinh(t), so that heavy tails fall quickly.
Probes find how far the mass reaches, panels start at the landmarks, and the worst are halved.

| number | why |
|---|---|
| t up to 300 | sinh(300) is 1e130, whose square is still a float |
| 7 - log(tolerance) | a probe this far below the top has a thousandth of the tolerance |
| 20,000 landmarks from a list | each is tried on every row, so that is about a billion terms |
| 16 landmarks | so few are all enclosed, since a peak may stand beside one that is low itself |
| 25 nodes | of 17 to 33, the fewest evaluations for a pair of betas |
| 80 halvings, 300 panels | they bound the work. What is then left of the error is reported |
| 1e-4 of the size | past it the value is NaN, since an outer integral sees few inner errors |
| a log scale of 1e9 | its own rounding is then 1e-7, so refining can't give six digits |
| u past 100 | a jump to 0 so far out in a log is likelier an overflow than the formula's |
| u past 600 | exp(-600) is near enough to 0 for one term of a series, and is still a float |
"""
# The lines are as short as generated code has them.
# fmt: off

from typing import Any

import numpy as np
from scipy import special

from symbayes.numerics.special_logs import (
    log_beta_density,
    log_gamma_cdf,
    log_gamma_density,
    log_gamma_tail,
    mended,
)


def _integral(
    integrand: Any,
    landmarks: Any,
    numbers: Any = (),
    fixed: Any = (),
    tolerance: float = 1e-8,
    logged: bool = False,
    highest: float = np.inf,
    poles: bool = False,
    scaled: bool = False,
    every: bool = False,
) -> Any:
    """The integral of factor * exp(exponent) over the real line, with its error.

    The landmarks are where the integrand may jump, bend or peak. With `logged`, its
    variable is the log or the logit of the model's own. It is in doubt past `highest`,
    and then below -700 too, where the model's own underflows.
    """

    def work(at: Any, marks: Any) -> Any:
        centre, width = _summit(at, marks)

        def along(t: Any, rows: Any, bounded: bool = False) -> Any:
            u = centre[rows] + width[rows] * np.sinh(t)
            found = at(u, rows, bounded)
            found[1] += np.log(width[rows] * np.cosh(t))
            return u, *found

        places = np.arcsinh((marks - centre) / width)
        panels, beyond = _first_panels(along, places, tolerance)
        if poles:
            beyond[_has_pole(at, marks, width)] = np.nan
        return _refined(along, panels, beyond, tolerance, logged, highest)

    return _by_rows(work, integrand, landmarks, numbers, fixed, scaled, every)


def _by_rows(
    work: Any, function: Any, landmarks: Any, numbers: Any, fixed: Any,
    scaled: bool, every: bool = False,
) -> Any:
    """Does the work for a thousand rows at a time, to bound the memory that it takes.

    If `scaled`, the value, its error and its size are in units of exp(log_scale).
    """
    shape = np.broadcast_shapes(*map(np.shape, numbers))
    table = [
        np.broadcast_to(x, shape).reshape(-1, 1) if np.ndim(x) else x for x in numbers
    ]
    terms, count = max([1, *map(np.size, fixed)]), int(np.prod(shape))

    def given(rows: Any) -> Any:
        return [*(x[rows] if np.ndim(x) else np.float64(x) for x in table), *fixed]

    def at(u: Any, rows: Any, bounded: bool = False) -> Any:
        if u.size > 1 and u.size * terms > 2e6:
            axis = int(u.shape[1] > u.shape[0])
            owners = (rows, rows) if axis else np.array_split(rows, 2)
            halves = zip(np.array_split(u, 2, axis), owners, strict=True)
            return np.concatenate([at(*half, bounded) for half in halves], axis + 1)
        parts = function(u, *given(rows), bounded)
        return np.array(np.broadcast_arrays(u, *parts)[1:], dtype=float)

    found = np.empty((4, count))
    for start in range(0, count, 1000):
        own = np.arange(start, min(start + 1000, count))
        marks = _marks(landmarks(*given(own)) if landmarks else (), len(own), every)
        found[:, own] = work(
            lambda u, rows, bounded=False, own=own: at(u, own[rows], bounded), marks
        )
    if not scaled:
        unit = np.exp(found[3])
        found = found * np.where(unit < np.inf, unit, np.nan) * [[1], [1], [1], [0]]
        found[1] += 1e-307
    value, error, size, log_scale = found.reshape(4, *shape)
    return {
        "value": value,
        "error": error * 2.0**53,
        "size": size,
        "log_scale": log_scale,
    }


def _marks(landmarks: Any, rows: int, every: bool) -> Any:
    """In order along each row, with NaN last.

    Of a long list 500 are spread evenly, unless `every` one may be a peak of its own.
    """
    parts = [np.full((rows, 0), np.nan)]
    for part in map(np.atleast_2d, landmarks):
        whole = np.sort(part.reshape(len(part), -1))
        count = whole.shape[1] if every else min(whole.shape[1], 500)
        if count > 20_000:
            raise ValueError("an integrand may peak at more than 20,000 places")
        kept = np.linspace(0, whole.shape[1] - 1, count).round().astype(int)
        parts.append(np.broadcast_to(whole[:, kept], (rows, len(kept))))
    marks = np.hstack(parts)
    marks = np.sort(np.where(np.isfinite(marks), marks, np.nan))
    marks[:, 1:][marks[:, 1:] == marks[:, :-1]] = np.nan
    marks = np.sort(marks)
    return marks[:, ~np.isnan(marks).all(axis=0)]


def _height(factor: Any, log: Any) -> Any:
    """The log of the integrand's size. An overflow counts, whatever its factor."""
    return np.where(np.isinf(log), log, log + np.log(np.abs(factor)))


def _summit(at: Any, marks: Any) -> Any:
    """A peak and its width, by Newton's method. They only save work."""
    rows = np.arange(len(marks))
    starts = np.nan_to_num(marks) if marks.size else np.zeros((len(rows), 1))
    best = np.nan_to_num(_height(*at(starts, rows)), nan=-np.inf).argmax(axis=1)
    centre, width = starts[rows, best], np.full(len(rows), 0.25)
    before, highest = centre.copy(), np.full(len(rows), -np.inf)
    for _ in range(12):
        c, w = centre[rows], width[rows]
        left, middle, right = _height(*at(np.stack([c - w, c, c + w], 1), rows)).T
        fell = ~(middle >= highest[rows])
        bend = 2 * middle - left - right
        bent = (bend > 0) & (bend < np.inf) & ~fell
        step = np.where(bent, w * (right - left) / (2 * bend), 0)
        width[rows] = np.where(bent, w / np.sqrt(np.maximum(bend, 1e-4)), w)
        centre[rows] = np.where(fell, (c + before[rows]) / 2, c + step)
        before[rows[~fell]], highest[rows[~fell]] = c[~fell], middle[~fell]
        is_near = (np.abs(step) < width[rows]) & (bend > 0.01) & (bend < 100)
        if not len(rows := rows[fell | bent & ~is_near]):
            break
    centre[rows] = before[rows]
    return centre[:, None], width[:, None]


def _has_pole(at: Any, marks: Any, width: Any) -> Any:
    """Whether it rises without bound at a landmark, however slight it is nearby."""
    rows, scale = np.arange(len(marks)), np.maximum(np.abs(marks), width)
    gaps = (marks + gap * scale for gap in (1e-12, 1e-9, -1e-12, -1e-9))
    near, far, near_left, far_left = (_height(*at(u, rows)) for u in gaps)
    # Towards a pole of order 1, it rises by log(1000).
    return np.any((near - far > 5) | (near_left - far_left > 5), axis=1)


def _reach(heights: Any, least: Any, wanted: Any = False) -> Any:
    """In each row, the probes just past all that are high, are peaks or are wanted.

    Where there is no such probe, its height is given as NaN: the tail may be endless.
    """
    known = np.where(np.isnan(heights), -np.inf, heights)
    around = np.pad(known, ((0, 0), (1, 1)), constant_values=-np.inf)
    kept = (known > least[:, None]) | wanted
    kept |= (known > around[:, :-2]) & (known >= around[:, 2:])
    count, rows = heights.shape[1], np.arange(len(heights))
    ends = np.array([kept.argmax(axis=1) - 1, count - kept[:, ::-1].argmax(axis=1)])
    ends[:, ~kept.any(axis=1)] = [[0], [count - 1]]
    return ends, np.pad(heights, ((0, 0), (0, 1)), constant_values=np.nan)[rows, ends]


def _first_panels(along: Any, marks: Any, tolerance: float) -> Any:
    """Panels that cover the mass, as rows and ends, and the log of what is beyond."""
    rows = np.arange(len(marks))
    ladder = np.array([1.5, 2.75, 3.5, 4.5, 6, 9, 14, 25, 50, 100, 300])
    cuts = np.hstack([np.tile([*-ladder, *ladder], (len(rows), 1)), marks])
    # All of the mass may lie between two jumps.
    between = (marks[:, 1:] + marks[:, :-1]) / 2
    t = np.hstack([cuts, between, np.zeros((len(rows), 1))])
    t = np.where(np.abs(t) <= ladder[-1], t, np.nan)
    order = np.argsort(t)
    t = np.take_along_axis(t, order, 1)
    _, factor, log = along(np.nan_to_num(t), rows)
    heights = np.where(np.isnan(t), np.nan, _height(factor, log))
    top = np.fmax.reduce(heights - np.log(np.cosh(t)), axis=1)
    few = marks[:, None, : marks.shape[1] * (marks.shape[1] <= 16)]
    is_mark = np.any(t[..., None] == few, axis=2)
    (first, last), at_ends = _reach(heights, top - 7 + np.log(tolerance), is_mark)
    place = np.arange(t.shape[1])
    inside = (place >= first[:, None]) & (place <= last[:, None]) & ~np.isnan(t)
    is_end = (place == first[:, None]) | (place == last[:, None])
    row, column = np.nonzero(inside & (is_end | (order < cuts.shape[1])))
    ends = t[row, column]
    paired = (row[1:] == row[:-1]) & (ends[1:] > ends[:-1])
    # A factor that is 0 everywhere may have underflowed.
    is_empty = ~np.any(heights > -np.inf, axis=1)
    lost = np.fmax.reduce(log, axis=1) - 690
    beyond = np.where(is_empty, lost, np.logaddexp(*at_ends) + np.log(10))
    return (row[1:][paired], ends[:-1][paired], ends[1:][paired]), beyond


def _refined(
    along: Any, panels: Any, beyond: Any, tolerance: float, *limits: Any
) -> Any:
    """Halves the worst panels until their error is tolerable, or is only rounding."""
    count = len(beyond)
    row, table = np.empty(0, int), np.empty((8, 0))
    most = 2 * np.bincount(panels[0], minlength=count) + 300
    for depth in range(80):
        row = np.append(row, panels[0])
        table = np.hstack([table, [*panels[1:], *_panel_sums(along, *panels, *limits)]])
        low, high, scale = table[:3]
        log_scale = np.where(beyond > -np.inf, beyond, -1e300)
        np.fmax.at(log_scale, row, scale)
        weight = np.exp(scale - log_scale[row])
        parts = np.where(weight == 0, 0, table[3:] * weight)
        value, size, error, noise, doubt = (np.bincount(row, x, count) for x in parts)
        goal = np.maximum(tolerance * np.abs(value), 1e-15 * size)
        number = np.bincount(row, minlength=count)
        # Far out in an outer integral, a log is so vast that it is all rounding.
        has_digits = (np.abs(log_scale) < 1e9) | (depth < 5)
        is_open = (error > goal) & (number < most) & has_digits
        split = is_open[row] & (parts[2] > np.fmax((goal / number)[row], parts[3]))
        if not split.any():
            break
        middle = (low[split] + high[split]) / 2
        ends = np.append(low[split], middle), np.append(middle, high[split])
        panels = (np.tile(row[split], 2), *ends)
        row, table = row[~split], table[:, ~split]
    error += doubt + np.exp(beyond - log_scale)
    has_failed = ~(error <= 1e-4 * size + np.nan_to_num(noise)) & ~(size == 0)
    log_scale[log_scale == -1e300] = 0
    has_failed &= has_digits
    return (
        np.where(has_failed | np.isnan(error), np.nan, value),
        error + noise,
        size,
        log_scale,
    )


def _panel_sums(
    along: Any, row: Any, low: Any, high: Any, logged: bool, highest: float
) -> Any:
    """The Clenshaw-Curtis rule, whose nodes reach the ends, so that no jump is missed.

    For each panel: a log scale, and in its units the integral, that of the size, the
    error of the rule, that of rounding, and what is in doubt far out, where a drop
    to 0 may be an overflow.
    """
    order = np.arange(25)
    angles, halved = np.pi * order / order[-1], np.where(order % order[-1], 1, 0.5)
    series = np.cos(np.outer(angles, order)) * np.outer(halved, halved) * 2 / order[-1]
    weights = series[:, ::2] @ (2 / (1 - order[::2] ** 2))
    # At an end that is a jump, the value must be the one on this side.
    nodes = np.clip(np.cos(angles), -1 + 1e-13, 1 - 1e-13)
    half = (high - low) / 2
    t = (low + half)[:, None] + half[:, None] * nodes
    u, factor, log = along(t, row)
    heights = _height(factor, log)
    top, each = heights.argmax(axis=1), np.arange(len(row))
    level = heights[each, top]
    values = np.nan_to_num(np.sign(factor)) * np.exp(heights - level[:, None])
    values[level == -np.inf] = 0
    # Steep sides that would meet above the nodes may hide a peak between two of them.
    slopes = np.diff(heights) / np.diff(nodes)
    slopes[~np.isfinite(slopes)] = 0
    right = heights[:, 1:-1] + slopes[:, :-1] * np.diff(nodes)[1:]
    left = heights[:, 1:-1] - slopes[:, 1:] * np.diff(nodes)[:-1]
    inner = np.minimum(right[:, :-1], left[:, 1:]).max(axis=1)
    hidden = np.maximum(inner, np.maximum(left[:, 0], right[:, -1]))
    scale = np.where(hidden > level + 2, hidden, level)
    error = 2 * np.abs(values @ series[:, -3:]).sum(axis=1)
    # Rounding is bounded at the highest node, and includes that of the node's place.
    _, at_top, _, bound = (x[:, 0] for x in along(t[each, top, None], row, True))
    size = np.abs(values) @ weights
    blur = 4 * np.maximum(np.abs(u[each, top]), logged) / np.abs(u[:, 0] - u[:, -1])
    varies = np.abs(np.diff(values)).sum(axis=1)
    noise = (bound / np.abs(at_top) + 30) * size + np.nan_to_num(blur * varies) / 2
    untrusted = (u > highest) | (u < -700) & (highest < np.inf)
    drops = logged and np.any(
        ((np.abs(u) > 100) | untrusted) & (values == 0), axis=1
    )
    doubt = drops / half + np.where(untrusted, np.abs(values), 0) @ weights
    sums = np.array([values @ weights, size, error, noise * 2.0**-53, doubt])
    sums = np.where(level == -np.inf, 0, sums * np.exp(np.nan_to_num(level - scale)))
    sums[2, scale > level] = 2
    return scale + np.log(half), *sums


def _series(
    term: Any, landmarks: Any, numbers: Any = (), fixed: Any = (),
    scaled: bool = False, every: bool = False,
) -> Any:
    """The sum of factor * exp(exponent) from 0 on, in ten million terms at most."""

    def work(at: Any, marks: Any) -> Any:
        rows = np.arange(len(marks))
        near = np.floor(np.clip(np.nan_to_num(marks), 0, 2.0**24))
        ladder = np.tile(
            [*range(32), *2.0 ** np.arange(5, 25, 0.5) // 1], (len(rows), 1)
        )
        k = np.sort(np.hstack([ladder, near, near + 1]))
        # Where the terms fall, those from k on add up to a few times k of the first.
        heights = _height(*at(k, rows))
        least = np.fmax.reduce(heights, axis=1) - 30
        (_, last), (_, at_end) = _reach(heights + np.log1p(k), least)
        stop = k[rows, np.minimum(last, k.shape[1] - 1)]
        stop[least == -np.inf] = 1
        found = np.full((4, len(rows)), np.nan)
        lengths = np.where(
            np.isnan(at_end) | (stop > 1e7), 0, np.ceil(np.log2(stop + 1))
        )
        for length in np.unique(lengths[lengths > 0]):
            alike = rows[lengths == length]
            for own in np.array_split(
                alike, np.ceil(len(alike) * min(2**length / 1e6, 1))
            ):
                whole = np.tile(np.arange(stop[own].max() + 1), (len(own), 1))
                factor, log, bound = at(whole, own, True)
                scale = np.nan_to_num(_height(factor, log).max(axis=1), neginf=0)
                weight = np.exp(log - scale[:, None])
                terms, bound = (
                    np.where(weight == 0, 0, x * weight) for x in (factor, bound)
                )
                size = np.abs(terms).sum(axis=1)
                error = (bound.sum(axis=1) + 30 * size) * 2.0**-53
                error += 10 * np.exp(at_end[own] - scale)
                found[:, own] = terms.sum(axis=1), error, size, scale
        return found

    return _by_rows(work, term, landmarks, numbers, fixed, scaled, every)


def _crossing(cdf: Any, numbers: Any = (), fixed: Any = (), whole: bool = False) -> Any:
    """The least point at which the first result of `cdf` reaches the second.

    It is held to the probabilities on both sides of it, with their errors.
    """
    from scipy.optimize.elementwise import bracket_root, find_root

    def work(at: Any, marks: Any) -> Any:
        rows = np.arange(len(marks))

        def solved(rows: Any, wanted: Any = None) -> Any:
            def excess(t: Any, row: Any) -> Any:
                point = np.floor(t) if whole else t
                below, level = at(point.reshape(-1, 1), row.ravel().astype(int))
                gap = (below - (wanted or level)).reshape(t.shape)
                # A step that reaches the level on paper may fall short by its rounding.
                return np.sign(gap + 1e-12 * level.reshape(t.shape)) if whole else gap

            ends = bracket_root(excess, -1.0, 1.0, args=(rows,), factor=4, maxiter=250)
            near = {"xatol": 0.25 if whole else 1e-30, "xrtol": 1e-12}
            root = find_root(excess, ends.bracket, args=(rows,), tolerances=near)
            return np.floor(root.bracket[1]) if whole else root.x

        def is_passed(rows: Any, low: Any, high: Any) -> Any:
            below, level, error = at(np.stack([low, high], axis=1), rows, True)
            doubt = error * 2.0**-53
            if whole:
                is_slight = doubt < 1e-9 * np.minimum(level, 1 - level)
                return np.all(is_slight | (np.abs(below - level) > doubt), axis=1)
            return np.all((below - level) * [-1, 1] > doubt, axis=1)

        root, zeros = solved(rows), np.zeros(len(rows))
        error, size = zeros + np.nan, zeros.copy()

        def narrowed(rows: Any, room: Any) -> Any:
            """The rows whose root is not sure to lie within its room."""
            held = is_passed(rows, root[rows] - room[rows], root[rows] + room[rows])
            error[rows[held]] = room[rows[held]]
            return rows[~held]

        if whole:
            error[is_passed(rows, root - 1, root)] = 0
            return root, error, zeros, zeros
        for share in (1e-10, 5e-7):
            if not len(rows := narrowed(rows, share * np.abs(root))):
                return root, error, zeros, zeros
        # Near 0, one that may have either sign is placed to 1e-9 of the quartiles' gap.
        low, high, spread = solved(rows, 0.25), solved(rows, 0.75), zeros.copy()
        spread[rows] = np.abs(high - low)
        size[rows] = np.where((low < 0) & (high > 0), 2e4 * (high - low), 0)
        for share in (1e-9, 1e-7, 1e-5, 1e-3):
            if not len(rows := narrowed(rows, share * spread)):
                break
        return root, error, size, zeros

    return _by_rows(work, cdf, None, numbers, fixed, True)


def _log_logit_beta(u: Any, a: Any, b: Any) -> Any:
    """The log density of a beta variable's logit, from the nearer end."""

    def far(u: Any, a: Any, b: Any) -> Any:
        return -a * np.abs(u) - special.betaln(a, b)

    x = special.expit(-np.abs(u))
    a, b = np.where(u < 0, a, b), np.where(u < 0, b, a)
    found = log_beta_density(x, a, b) + np.log(x * (1 - x))
    return mended(found, np.abs(u) > 600, far, u, a, b)


def _log_log_gamma(u: Any, shape: Any) -> Any:
    """The log density of the log of a gamma variable whose rate is 1."""
    found = log_gamma_density(np.exp(np.minimum(u, 600)) + 0 * shape, shape) + u
    return np.where(
        np.abs(u) > 600, shape * u - np.exp(u) - special.gammaln(shape), found
    )


def _beta_cdf_of_logit(a: Any, b: Any, u: Any) -> Any:
    """Where the point is too near an end for floats, one term of a series is exact."""

    def near_one(a: Any, b: Any, u: Any) -> Any:
        return special.betaincc(b, a, special.expit(-u))

    def far(a: Any, b: Any, u: Any) -> Any:
        shape = np.where(u < 0, a, b)
        log = -shape * np.abs(u) - np.log(shape) - special.betaln(a, b)
        return np.where(u < 0, np.exp(log), -np.expm1(log))

    found = special.betainc(a, b, special.expit(u))
    found = mended(found, (u > 4) & (u <= 600), near_one, a, b, u)
    return mended(found, np.abs(u) > 600, far, a, b, u)


def _gamma_cdf_of_log(shape: Any, u: Any) -> Any:
    found = log_gamma_cdf(shape, np.exp(u))
    return np.exp(np.where(u < -600, shape * u - special.gammaln(shape + 1), found))


def _gamma_tail_of_log(shape: Any, u: Any) -> Any:
    near_zero = -np.expm1(shape * u - special.gammaln(shape + 1))
    return np.where(u < -600, near_zero, np.exp(log_gamma_tail(shape, np.exp(u))))
