"""Takes one integral or sum in one variable, step by step.

The tails are tested for convergence, a scan finds the peaks, panels are laid and refined, and an
audit looks for what they missed. The result keeps its pieces, for probabilities and quantiles.
"""

from dataclasses import dataclass

import numpy as np

from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.estimate import Real, mp, real
from symbayes.numerics.quadrature.features import continues_smoothly
from symbayes.numerics.quadrature.panels import (
    SIZE,
    Layout,
    Panels,
    Sample,
    between,
    refined,
    snapped,
)
from symbayes.numerics.quadrature.single.audit import Audit
from symbayes.numerics.quadrature.single.integrand import Factor, Integrand
from symbayes.numerics.quadrature.single.landmarks import Landmarks
from symbayes.numerics.quadrature.single.log_coordinates import Arms, Site
from symbayes.numerics.quadrature.single.scan import Cap, Scan
from symbayes.numerics.quadrature.single.tails import End, Tail, described, end_of, tails_of

TOLERANCE = 2e-12
"""For each panel's error, as a share of the whole. All of them then stay near the accepted
error."""
MOST_PANELS = 6000
MOST_PANELS_OF_TERMS = 80_000
"""For a sum whose terms must be added one by one."""
_SHORT_ARM = 5000
"""A stretch of a sum with fewer terms has them all added, or with long data a shorter one."""
_LONG_ARM = 1_000_000
"""The same for terms that can't be interpolated."""
_MOST_SCANS = 14
"""Each adds the peaks that it found, or looks further into an end."""
_MOST_PASSES = 4
"""Of scan, panels and audit."""
_ROUNDING = 4e-15
"""Relative, of a panel's own sum."""
_MOST_MAXIMA = 8
"""Of one component of a mixture, that are kept as hints."""
_DEEPER = 4
"""An end that hasn't settled is looked at so many times as far."""
_ROWS_PER_TERM = 20
"""So many rows of data cost about as much as one more term."""
_NEGLIGIBLE = 40
"""This far below the top, in logs, a term is lost in the rounding of the total."""
_WIDTH_AT_THE_TOP = 1.6
"""Of a first panel, in the coordinate."""
_DEPTH_PER_WIDTH = 3
"""It may be wider by 1 for each so much that its log lies below the top."""


class DivergenceError(Exception):
    """The integral has no finite value. `value` is inf, -inf, or nan if it has both."""

    def __init__(self, signs: set[int], reason: str) -> None:
        super().__init__(reason)
        self.value = mp().nan if len(signs) > 1 else mp().inf * min(signs)
        self.reason = reason


@dataclass(frozen=True)
class Integral:
    """The pieces of an integral. Caps are in units of exp(top); logs are measured from a level."""

    marks: Landmarks
    arms: Arms
    tails: dict[End, Tail]
    panels: Panels
    caps: list[Cap]
    top: float
    level: Real
    unit: Real

    @property
    def factors(self) -> Floats:
        """What brings each panel's sums to the caps' units."""
        return np.exp(self.panels.scale - self.top)

    @property
    def total(self) -> Real:
        capped = sum(cap.sign * cap.mass for cap in self.caps)
        return self.unit * float(self.panels.total @ self.factors + capped)

    @property
    def size(self) -> Real:
        """The integral of |f|."""
        capped = sum(cap.mass for cap in self.caps)
        return abs(self.unit) * float(self.panels.size @ self.factors + capped)

    @property
    def panel_errors(self) -> Floats:
        errors = self.panels.error + self.panels.rounding + _ROUNDING * self.panels.size
        return np.where(self.factors > 0, errors * self.factors, 0)

    @property
    def error(self) -> Real:
        return abs(self.unit) * float(self.panel_errors.sum() + sum(cap.error for cap in self.caps))


def with_features(marks: Landmarks, factor: Factor) -> Landmarks:
    return marks.with_features_of(factor.expr, factor.variable, factor.env)


def arms_of(integrand: Integrand, marks: Landmarks) -> Arms:
    sites = marks.sites or (Site(real(0.5 if marks.discrete else 0)),)
    smooth = not marks.discrete or continues_smoothly(
        integrand.expr, integrand.env, integrand.variable
    )
    return Arms.spanning(sites, marks.lower, marks.upper, marks.discrete, smooth)


def convergent_tails(integrand: Integrand, marks: Landmarks) -> dict[End, Tail]:
    tails = tails_of(integrand, arms_of(integrand, marks))
    if failing := {end: tail for end, tail in tails.items() if not tail.converges}:
        reasons = [described(integrand.variable, end, tail) for end, tail in failing.items()]
        signs = {tail.sign * int(mp().sign(integrand.constant)) for tail in failing.values()}
        raise DivergenceError(signs, ", and ".join(reasons[:2]))
    return tails


def integrated(
    integrand: Integrand, marks: Landmarks, tolerance: float = TOLERANCE
) -> Integral | None:
    """None if the integrand is zero everywhere. The marks must hold its features."""
    if marks.empty or integrand.constant == 0:
        return None
    if not mp().isfinite(integrand.constant):
        raise NoAnswerError("A constant factor of the integrand is infinite or undefined.")
    if not marks.sites:
        marks = marks.with_sites([arms_of(integrand, marks).each[0].site])
    tails = convergent_tails(integrand, marks)
    marks = _with_hidden_peaks(integrand, marks)
    for _ in range(_MOST_PASSES):
        scan = _settled_scan(integrand, marks, tails, tolerance)
        panels = _panels(scan, tolerance)
        highest = max(scan.top, panels.scale.max(initial=-np.inf))
        shift = scan.top - highest if highest > -np.inf else highest
        caps = [_in_units(cap, shift) for cap in scan.caps]
        if (more := Audit(scan, panels, caps, highest).further_marks()) is None:
            break
        marks = more
    else:
        raise OutOfReachError("The search for the integrand's narrow peaks did not come to an end.")
    if highest == -np.inf:
        return None
    unit = integrand.constant * mp().exp(scan.level + highest)
    return Integral(scan.marks, scan.arms, tails, panels, caps, highest, scan.level, unit)


def _panels(scan: Scan, tolerance: float) -> Panels:
    integrand, layout = scan.integrand, _first_layout(scan)
    top = scan.top if scan.top > -np.inf else 0.0

    def sample(layout: Layout) -> Sample:
        found = integrand.sample(scan.arms, layout, scan.level, top, tolerance)
        _refuse_infinite(integrand, found[0], found[1])
        return found

    panels = Panels.summed(scan.arms, layout, sample(layout))
    most = MOST_PANELS if scan.arms.smooth else MOST_PANELS_OF_TERMS
    cuts = (lambda rough: _kinks_in(scan, rough)) if len(scan.marks.kinks) else None
    return refined(scan.arms, panels, sample, tolerance, most, cuts)


def _in_units(cap: Cap, shift: float) -> Cap:
    if shift == -np.inf:
        return cap._replace(height=-np.inf, error=0.0)
    return cap._replace(height=cap.height + shift, error=cap.error * np.exp(shift))


def _refuse_infinite(integrand: Integrand, logs: Floats, signs: Floats) -> None:
    if (infinite := logs == np.inf).any():
        found = {int(sign * mp().sign(integrand.constant)) for sign in signs[infinite]}
        raise DivergenceError(found, f"it is infinite at some value of {integrand.variable}")


def _with_hidden_peaks(integrand: Integrand, marks: Landmarks) -> Landmarks:
    """Add the peaks of each component of a mixture, which a broader one may cover."""
    factors = integrand.factors
    for component in factors[-1].components:
        part = Integrand([*factors[:-1], component])
        try:
            scan = Scan(part, marks, arms_of(part, marks), {}, {}, None)
            marks = marks.with_sites(scan.sharp_peaks())
        except NoAnswerError:
            continue
        places = scan.local_maxima()
        marks = marks.with_hints(scan.arms.floats(scan.points.only(places[:_MOST_MAXIMA])))
    return marks


def _settled_scan(
    integrand: Integrand, marks: Landmarks, tails: dict[End, Tail], tolerance: float
) -> Scan:
    """Scan until every sharp peak is a site and every end has settled, or can't be helped."""
    extra: dict[End, float] = {}
    count = 0
    for _ in range(_MOST_SCANS):
        scan = Scan(integrand, marks, arms_of(integrand, marks), tails, extra, tolerance)
        if marks.discrete:
            _refuse_infinite(integrand, scan.logs, scan.signs)
        if peaks := scan.sharp_peaks():
            marks = marks.with_sites(peaks)
            continue
        unsettled = [cap for cap in scan.caps if cap.error > 2 * tolerance * scan.size]
        if not unsettled or len(scan.logs) == count or scan.top == -np.inf:
            return scan
        count = len(scan.logs)
        for cap in unsettled:
            end = end_of(scan.arms.each[cap.arm], cap.outward)
            extra[end] = extra.get(end, 1) * _DEEPER
    raise OutOfReachError("The search for the integrand's peaks did not come to an end.")


def _first_layout(scan: Scan) -> Layout:
    arms = scan.arms
    starts = {(cap.arm, cap.outward): cap.start for cap in scan.caps}
    lines, edges = [], []
    for place, span in enumerate(scan.spans):
        low, high = starts.get((place, False), 0.0), starts.get((place, True), arms.ends[place])
        low = min(low, high)
        inner = _edges(scan.points.coordinate[span], scan.top - scan.heights[span])
        inner = np.concatenate([inner, scan.hints[place]])
        if arms.discrete:
            count = _terms_added_outright(scan, span, high)
            terms = np.log1p(np.arange(SIZE, count + 1, SIZE))
            inner = np.append(snapped(arms, place, inner[inner > np.log1p(count)]), terms)
        edges.append(np.concatenate([[low, high], inner[(inner > low) & (inner < high)]]))
        lines.append(np.full(len(edges[-1]), place))
    return between(arms, np.concatenate(lines), np.concatenate(edges))


def _terms_added_outright(scan: Scan, span: slice, end: float) -> float:
    """All of a short arm, and all that matters of one whose terms can't be interpolated."""
    if end < np.log1p(_SHORT_ARM // max(1, scan.integrand.cells // _ROWS_PER_TERM)):
        return float(np.expm1(end))
    matters = scan.points.coordinate[span][scan.heights[span] > scan.top - _NEGLIGIBLE]
    reach = np.expm1(min(matters.max(initial=0) + 0.5, end))
    return max(SIZE, reach) if not scan.arms.smooth and reach < _LONG_ARM else SIZE


def _edges(coordinates: Floats, depths: Floats) -> Floats:
    """Some of the scan's points: the lower the integrand, the wider a panel may be."""
    allowances = (_WIDTH_AT_THE_TOP + np.nan_to_num(depths, nan=np.inf) / _DEPTH_PER_WIDTH).tolist()
    edges, allowed = [coordinates[0]], allowances[0]
    places = coordinates.tolist()
    for k in range(1, len(places)):
        allowed = min(allowed, allowances[k])
        if places[k] - edges[-1] > allowed:
            edges.append(places[k - 1])
            allowed = min(allowances[k - 1], allowances[k])
    return np.array(edges)


def _kinks_in(scan: Scan, panels: Panels) -> tuple[np.ndarray, Floats]:
    """Up to three of the breakpoints inside each panel."""
    arms, kinks = scan.arms, scan.marks.kinks
    origin, side = arms.origins[panels.line], arms.sides[panels.line]
    ends = np.sort(origin[:, None] + side[:, None] * panels.positions[:, [0, -1]], axis=1)
    first, stop = np.searchsorted(kinks, ends[:, 0], "right"), np.searchsorted(kinks, ends[:, 1])
    rows = np.flatnonzero((stop > first) & (not arms.discrete)).repeat(3)
    picks = first[rows] + (stop - first)[rows] * (1 + np.arange(len(rows)) % 3) // 4
    return rows, np.log((kinks[picks] - origin[rows]) * side[rows])
