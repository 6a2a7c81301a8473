"""One scalar: its prior, likelihood and posterior together, with an interval shaded."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sympy import Expr, Rational

from symbayes.answers.result import Method
from symbayes.answers.solver import Solver
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Find
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.numerics.floats.scope import Floats
from symbayes.render.figures.canvas import BLUE, GREY, ORANGE, OTHERS, caption, name_axes, padded
from symbayes.render.figures.profiles import (
    Profile,
    Span,
    hull,
    likelihood_profile,
    posterior_profile,
    prior_profile,
)
from symbayes.render.figures.subjects import before_data, region_asked
from symbayes.render.formula import text

_MOST_STEMS = 80
_REACH = 0.8
"""How far the axis follows the prior and the likelihood, in widths of the posterior."""


@dataclass(frozen=True)
class Curves:
    name: str
    main: tuple[str, Profile]
    prior: tuple[str, Profile] | None
    likelihood: Profile | None
    region: list[Span]
    region_words: str

    @staticmethod
    def of(solver: Solver, ask: Ask, level: float | None) -> "Curves":
        context, problem = solver.context, solver.problem
        target, conditioned = problem.written_out(ask.operands[0]), context.conditioned_by(ask)
        region, words = _region(solver, ask, level)
        main = posterior_profile(conditioned, target)
        earlier = context.conditioned_by(before_data(ask, problem))
        predicted = not conditioned.groups.keys() & conditioned.unknowns_in(target) and any(
            conditioned.parents(conditioned.forward_law(name))
            for name in conditioned.unknowns_in(target)
        )
        suffix = " predictive" if predicted else ""
        name = text(ask.operands[0], problem)
        if earlier is conditioned or (ask.scope is Scope.PRIOR and not ask.given):
            return Curves(name, (f"prior{suffix}", main), None, None, region, words)
        prior = prior_profile(earlier, target)
        ratio = (
            likelihood_profile(prior, main, conditioned.env) if prior and not predicted else None
        )
        before = (f"prior{suffix}", prior) if prior else None
        return Curves(name, (f"posterior{suffix}", main), before, ratio, region, words)

    @property
    def window(self) -> Span:
        """The posterior, and as much of the other two as leaves it easy to read."""
        main, others = self.main[1], [self.prior and self.prior[1], self.likelihood]
        low, high = hull([*filter(None, [main.window]), *self.region])
        reach = _REACH * (high - low) or np.inf
        wide = hull([(low, high), *(each.window for each in others if each and each.window)])
        low, high = max(wide[0], low - reach), min(wide[1], high + reach)
        if main.log_density is None:
            return low, high
        low, high = hull([self._visible((low, high)), *self.region, *((x, x) for x in main.atoms)])
        lower, upper = (self.prior[1] if self.prior else main).support
        near = 0.15 * (high - low)
        return lower if 0 < low - lower < near else low, upper if 0 < upper - high < near else high

    def _visible(self, window: Span) -> Span:
        """The window less its ends, where every curve lies along the axis."""
        main = self.main[1]
        spread = [main, *(part for _, part in main.components)]
        points = (
            np.unique(_grid(window, spread).round()) if main.discrete else _grid(window, spread)
        )
        heights = main.density(points)
        peak = _peak(points, heights, main)
        seen = heights > 0.002 * peak
        for weight, part in main.components:
            seen |= weight * part.density(points) * np.ptp(part.window or window) > 1e-3
        for profile, height, _ in self._companions(peak):
            seen |= (profile.density(points, height) > 0.03 * peak) & bool(profile.window)
        return max(points[seen][0], window[0]), min(points[seen][-1], window[1])

    def draw(self, ax: Axes, window: Span) -> None:
        main = self.main[1]
        if (main.atoms and main.log_density is None) or main.discrete:
            self._draw_masses(ax, window)
        else:
            self._draw_densities(ax, window)
        caption(ax, self.region_words, "right")

    def _draw_densities(self, ax: Axes, window: Span) -> None:
        label, main = self.main
        points = _grid(window, [main, *(part for _, part in main.components)])
        if main.draws is None:
            heights = main.density(points)
        else:
            points, heights = _histogram(main.draws, main.window or window)
            label += f" ({main.draws.size:,} draws)"
        ax.plot(points, heights, color=BLUE, linewidth=2, label=label, zorder=3)
        for low, high in self.region:
            inside = (low < points) & (points < high)
            left, right = np.interp([low, high], points, np.nan_to_num(heights))
            outline = [low, *points[inside], high], [left, *heights[inside], right]
            ax.fill_between(*outline, color=BLUE, alpha=0.18, linewidth=0)
        peak = top = _peak(points, heights, main)
        for profile, height, style in self._companions(peak):
            points = _grid(window, [profile])
            heights = profile.density(points, height)
            ax.plot(points, heights, **style)
            top = max(top, min(_peak(points, heights, profile), 2.5 * peak))
        self._draw_components(ax, window)
        ax.set(xlim=padded(*window, 0.025), ylim=(0, 1.08 * top))
        name_axes(ax, self.name, "density")
        if main.atoms:
            self._draw_atoms(ax)

    def _companions(self, peak: float) -> list[tuple[Profile, float, dict[str, Any]]]:
        """The prior and the likelihood, each with the height it gets if it has no finite area."""
        found: list[tuple[Profile, float, dict[str, Any]]] = []
        if self.prior and self.prior[1].log_density:
            label, prior = self.prior
            label += "" if prior.window else " (improper)"
            found.append((prior, peak / 4, {"color": GREY, "linestyle": "--", "label": label}))
        if self.likelihood:
            style = {"color": ORANGE, "linestyle": ":", "linewidth": 2, "zorder": 4}
            found.append((self.likelihood, 0.8 * peak, {**style, "label": "likelihood (scaled)"}))
        return found

    def _draw_components(self, ax: Axes, window: Span) -> None:
        parts = self.main[1].components
        supports = sorted(part.support for _, part in parts)
        overlap = any(first[1] > second[0] for first, second in pairwise(supports))
        for place, (weight, part) in enumerate(parts if overlap else ()):
            points, colour = _grid(window, [part]), OTHERS[place % len(OTHERS)]
            label = f"component of weight {weight:.3g}" if len(parts) <= len(OTHERS) else None
            ax.plot(points, weight * part.density(points), color=colour, linewidth=1, label=label)

    def _draw_atoms(self, ax: Axes) -> None:
        """Point masses beside a density have a scale of their own, on the right."""
        scale = ax.get_ylim()[1] / 1.08
        atoms = self.main[1].atoms
        _stems(ax, np.array([*atoms]), scale * np.array([*atoms.values()]), "posterior point mass")
        if self.prior and (before := self.prior[1].atoms):
            heights = scale * np.array([*before.values()])
            _rings(ax, np.array([*before]), heights, "prior point mass")
        right = ax.secondary_yaxis(
            "right", functions=(lambda y: np.divide(y, scale), lambda y: np.multiply(y, scale))
        )
        right.set_ylabel("probability of a point mass")

    def _draw_masses(self, ax: Axes, window: Span) -> None:
        label, main = self.main
        points, masses = _masses(main, window)
        gap = float(np.diff(points).min()) if len(points) > 1 else 1.0
        label += f" ({main.draws.size:,} draws)" if main.draws is not None else ""
        _stems(ax, points, masses, label)
        for low, high in self.region:
            ax.axvspan(low - gap / 2, high + gap / 2, color=BLUE, alpha=0.1, linewidth=0)
        top = peak = masses.max()
        if self.prior and (self.prior[1].atoms or self.prior[1].discrete):
            before = _masses(self.prior[1], window, peak / 4)
            _rings(ax, *before, self.prior[0] + ("" if self.prior[1].window else " (improper)"))
            points = np.union1d(points, before[0])
            top = max(peak, min(before[1].max(initial=0), 2.5 * peak))
        if self.likelihood:
            places, heights = _masses(self.likelihood, window, 0.8 * peak)
            style = ":" if len(places) > _MOST_STEMS else "x"
            ax.plot(places, heights, style, color=ORANGE, label="likelihood (scaled)", zorder=4)
            top = max(top, min(heights.max(), 2.5 * peak))
        ax.set(xlim=padded(window[0] - gap / 2, window[1] + gap / 2, 0.02), ylim=(0, 1.08 * top))
        if len(points) <= 8:
            ax.set_xticks(points)
        elif not (points % 1).any():
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        name_axes(ax, self.name, "probability")


def _region(solver: Solver, ask: Ask, level: float | None) -> tuple[list[Span], str]:
    """The region as `derive` finds it, so that the two always agree."""
    kind, share = region_asked(solver.problem, ask)
    share = share if level is None else Rational(str(level))
    answer = solver.answer(Find(ask.asking(kind, ask.operands[0], share)))
    if answer.method is Method.NONE or answer.quantity.value is None:
        raise NoAnswerError(answer.message)
    pieces = [
        (low, high) for low, high in np.array(answer.quantity.value, float).reshape(-1, 2).tolist()
    ]
    noun = "interval" if kind is Kind.INTERVAL else "highest-density region"
    ends = " and ".join(_ends(*piece) for piece in pieces)
    return pieces, f"{_percent(solver, share)} {noun}: {ends}"


def _percent(solver: Solver, share: Expr) -> str:
    return f"{100 * float(solver.context.env.precise(share)):.6g}%"


def _ends(low: float, high: float) -> str:
    """Three digits, or as many more as show the width."""
    size = max(abs(low), abs(high))
    places = max(0, floor(log10(size)) - floor(log10(high - low))) if high > low else 0
    digits = max(3, places + 2, len(f"{size:.0f}") if size < 1e6 else 0)

    def shown(end: float) -> str:
        figure = f"{end:.0f}" if end.is_integer() and size < 1e15 else f"{end:#.{digits}g}"
        return figure.rstrip(".").replace("-", "−")

    return f"{shown(low)} to {shown(high)}"


def _grid(window: Span, profiles: list[Profile]) -> Floats:
    """Points across the axis, more where each law is, and some on both sides of its ends."""
    low, high = padded(*window)
    parts = [np.linspace(low, high, 400)]
    parts += [np.linspace(*profile.window, 300) for profile in profiles if profile.window]
    steps = (high - low) * np.array([-1e-7, 1e-7, -1e-4, 1e-4])
    parts += [end + steps for profile in profiles for end in profile.support]
    points = np.unique(np.concatenate(parts))
    return points[(low <= points) & (points <= high)]


def _peak(points: Floats, heights: Floats, profile: Profile) -> float:
    """A density that is infinite at an end of its support is let run off the top."""
    margin = 0.01 * np.ptp(profile.window or points)
    away = (points > profile.support[0] + margin) & (points < profile.support[1] - margin)
    heights = np.nan_to_num(heights)
    if profile.discrete:
        return float(heights.max())
    return float(min(heights.max(), 1.5 * heights[away].max(initial=0) or np.inf))


def _histogram(draws: Floats, window: Span) -> tuple[Floats, Floats]:
    """The outline. Draws beyond the window count in the total, so that heights are densities."""
    if not (draws % 1).any():
        width = ceil((window[1] - window[0]) / 60)
        edges = np.arange(floor(window[0]) - 0.5, window[1] + width, width)
    else:
        edges = np.linspace(*window, 61)
    heights = np.histogram(draws, edges)[0] / (draws.size * np.diff(edges))
    return np.repeat(edges, 2), np.array([0, *np.repeat(heights, 2), 0])


def _masses(profile: Profile, window: Span, height: float = 1.0) -> tuple[Floats, Floats]:
    masses = {x: mass for x, mass in profile.atoms.items() if window[0] <= x <= window[1]}
    if profile.log_density:
        low, high = max(window[0], profile.support[0]), min(window[1], profile.support[1])
        points = np.unique(np.linspace(ceil(low), floor(high), 600).round())
        for x, mass in zip(points.tolist(), profile.density(points, height), strict=True):
            masses[x] = masses.get(x, 0) + mass
    return np.array(sorted(masses)), np.array([masses[x] for x in sorted(masses)])


def _stems(ax: Axes, points: Floats, masses: Floats, label: str) -> None:
    if len(points) > _MOST_STEMS:
        ax.plot(points, masses, color=BLUE, linewidth=2, label=label, zorder=3)
        return
    ax.vlines(points, 0, masses, color=BLUE, linewidth=1.5, zorder=3)
    size = 6 if len(points) < 30 else 3.5
    ax.plot(points, masses, "o", color=BLUE, markersize=size, label=label, zorder=3, clip_on=False)


def _rings(ax: Axes, points: Floats, masses: Floats, label: str) -> None:
    style = "--" if len(points) > _MOST_STEMS else "o"
    size = 7 if len(points) < 30 else 4
    ax.plot(points, masses, style, color=GREY, fillstyle="none", markersize=size, label=label)
