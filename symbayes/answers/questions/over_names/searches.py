"""Numeric searches over the values of some names, with what goes wrong put into words."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import inf, nan
from typing import TYPE_CHECKING, Any

from mpmath import nstr
from sympy import (
    Abs,
    Basic,
    Dummy,
    Expr,
    Integer,
    Mul,
    Pow,
    Rational,
    S,
    Symbol,
    Tuple,
)
from sympy.core.relational import Relational

from symbayes.algebra.conditions import Condition
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import names_in, ordered, uses
from symbayes.answers.numbers import has_number, number_of
from symbayes.answers.questions.over_names.posed import Posed
from symbayes.answers.result import Estimate, Method, Result, at_centres, weakest
from symbayes.engine.solving.domains import Domain
from symbayes.errors import NoAnswerError, SelfCheckError
from symbayes.families.base import VALUE
from symbayes.families.mixture import Mixture
from symbayes.model.gaps import has_masses
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.numerics.environment import Environment
from symbayes.numerics.wording import describe

if TYPE_CHECKING:
    from symbayes.numerics.seeking import Axis, Found, Landscape

_ERRORS_ALLOWED = 4
"""A computed value is taken to lie within this many of its stated errors."""
_DIGITS_OF_A_TRIAL = 14


def listed(names: Iterable[Any]) -> str:
    return ", ".join(map(str, names))


def said(names: Sequence[Symbol], point: Sequence[Any]) -> str:
    """As in `a = 2, b = 0.5`."""

    def figure(value: Any) -> str:
        if isinstance(value, Basic):
            return describe(at_centres(value).n(6) if value.has(Estimate) else value)
        return str(value) if isinstance(value, int) else nstr(value, 6).removesuffix(".0")

    return listed(f"{name} = {figure(value)}" for name, value in zip(names, point, strict=True))


def require_values(
    parts: Basic, names: Sequence[Symbol], env: Environment, about: str = ""
) -> None:
    """`about` is a sentence on what there is in place of a closed form."""
    filled, parts = env.with_values(dict.fromkeys(names, S.One)), at_centres(parts)
    if not filled.knows(parts):
        missing = listed(ordered(names_in(parts).difference(filled.values)))
        raise NoAnswerError(
            f"No closed form was found. {about}With values for {missing}, it is computed "
            "numerically."
        )


def axes_of(domains: Sequence[Domain], env: Environment) -> list["Axis"]:
    """Listed points are counted from 0."""
    from symbayes.numerics.seeking import Axis

    def axis(domain: Domain) -> Axis:
        if domain.points is not None:
            return Axis(domain.name, 0, len(domain.points) - 1, (True, True), True)
        require_values(Tuple(domain.lower, domain.upper), [], env)
        lower, upper = (float(env.precise(at_centres(e))) for e in (domain.lower, domain.upper))
        if lower > upper or (lower == upper and not all(domain.closed)):
            raise NoAnswerError(f"The model allows no value of {domain.name} in that range.")
        return Axis(domain.name, lower, upper, domain.closed, domain.whole)

    return [*map(axis, domains)]


def as_value(domain: Domain, axis: "Axis", found: "Found") -> Expr:
    if domain.points is not None:
        return domain.points[found.value]
    if domain.whole:
        return Integer(found.value)
    for end, place, closed in zip(
        (domain.lower, domain.upper), axis[1:3], axis.closed, strict=True
    ):
        if closed and abs(found.value - place) <= found.error:
            return end
    return Estimate(found.value, found.error)


def only_where(formula: Expr, conditions: Iterable[Condition]) -> Expr:
    allowed = Mul(*(condition.indicator for condition in conditions))
    return formula if allowed == 1 else When(allowed > 0, formula, S.NaN)


class OneByOne:
    """A formula whose questions are answered afresh at each value of the names."""

    def __init__(self, posed: Posed, node: Basic, domains: Sequence[Domain]) -> None:
        self.posed, self.node, self.domains = posed, node, domains
        self.results: dict[tuple[Expr, ...], Result[Expr] | None] = {}
        self._failure: NoAnswerError | None = None

    def at(self, *point: Expr) -> Result[Expr] | None:
        if point not in self.results:
            values = dict(zip(self.posed.names, point, strict=True))
            self.results[point] = self.posed.at(self.node, values)
        return self.results[point]

    def number(self, *point: Expr) -> tuple[Any, float]:
        """A count that can't be worked out stops the search. Far out, a real one may be lost."""
        is_real = any(domain.is_real for domain in self.domains)
        try:
            found = self.at(*point)
        except NoAnswerError as failure:
            if not is_real or isinstance(failure, SelfCheckError):
                raise
            self._failure = self._failure or failure
            return nan, 0
        if found is None:
            return nan, 0
        if is_real and found.method is Method.SAMPLED:
            raise NoAnswerError("Each value would be sampled, which is too rough to search by.")
        env, namer = found.under[0], self.posed.namer
        if not has_number(found.value, env, namer):
            require_values(namer.spelt_out(found.value), [], env)
        value, error = number_of(found.value, env, namer)
        if isinstance(value, list):
            raise NoAnswerError("The formula must give one number, and not a list.")
        return value, _ERRORS_ALLOWED * error + 1e-25 * float(min(abs(value), 1e300))

    def landscape(self, sense: int = 1) -> "Landscape":
        return costly(self.number, self.domains, sense, self._hints(), self._may_hide())

    def _may_hide(self) -> bool:
        """By the form of the formula or of the laws. A decision inherits its unknowns' peaks."""
        from symbayes.numerics.seeking import has_hiding_places, levels_off, without_offset

        problem, names = self.posed.context.problem, self.posed.names
        laws = Tuple(
            *(law.distribution.density(VALUE) for law in problem.laws if law.names & {*names})
        )
        asks = {
            ask: Tuple(*(without_offset(each, names) for each in ask.operands))
            for ask in self.node.atoms(Ask)
        }
        outside = self.node.xreplace({ask: Dummy(commutative=ask.is_commutative) for ask in asks})
        if has_hiding_places(Tuple(outside, *asks.values(), laws), names):
            return True
        # A mean of a convex loss or a tail's probability has one turn at most, under any law.
        windows = [
            ask
            for ask in asks
            if uses(ask.args[1], *names) and (ask.kind is Kind.DENSITY or _is_a_window(ask, names))
        ]
        if windows and any(isinstance(law.distribution, Mixture) for law in problem.laws):
            return True
        # Each value of a count is a narrow peak too.
        bumpy = Tuple(*(ask.args[1] for ask in windows if levels_off(ask.args[1], names)))
        return has_masses(law for law in problem.laws if uses(bumpy, law.variable))

    def searching(self, search: Callable[[], Any]) -> Any:
        """If no value could be worked out, the first failure says why."""
        try:
            return search()
        except NoAnswerError:
            if self._failure and not any(self.results.values()):
                raise self._failure from None
            raise

    @property
    def grounds(self) -> Result[None]:
        methods = (found.method for found in self.results.values() if found)
        return Result(None, method=weakest([Method.EXACT, *methods])).picked()

    def _hints(self) -> list[float]:
        """A decision is mostly on the scale of the unknowns that it is about."""
        posed, found = self.posed, list[float]()
        is_decision = posed.is_outside_the_model and self.domains[0].is_real
        for ask in asks_in(self.node) if is_decision else ():
            names = names_in(ask.args[1]).intersection(posed.context.problem.unknowns)
            for name in ordered(names - {*posed.context.problem.shapes})[:2]:
                with suppress(NoAnswerError):
                    ends = posed.work_out(_bulk_of(ask, name), posed.context.unchecked).value
                    if has_number(ends, posed.env, posed.namer):
                        low, high = map(float, number_of(ends, posed.env, posed.namer)[0])
                        found += [low + (high - low) * k / 8 for k in range(9)]
        return [place for place in found if abs(place) < inf]


def _is_a_window(ask: Ask, names: Sequence[Symbol]) -> bool:
    """Whether the names move both ends of a range, as in P(|θ - d| < c), or move a bump."""
    from symbayes.numerics.seeking import levels_off

    tests = [test for test in ask.args[1].atoms(Relational) if uses(test, *names)]
    is_bump = levels_off(ask.args[1], names)
    return is_bump or len(tests) > 1 or any(test.has(Abs, Pow) for test in tests)


def _bulk_of(ask: Ask, name: Symbol) -> Ask:
    return ask.asking(Kind.INTERVAL, name, Rational(99, 100))


def costly(
    number: Callable[..., tuple[Any, float]],
    domains: Sequence[Domain],
    sense: int,
    hints: Sequence[float] = (),
    may_hide: bool = False,
) -> "Landscape":
    """`number` takes the names' own values, where the search has floats and places in lists."""
    from symbayes.numerics.seeking import Costly

    def own(domain: Domain, value: Expr) -> Expr:
        if domain.points is not None:
            return domain.points[int(value)]
        if value.is_Rational:
            return value
        return Rational(nstr(value._to_mpmath(99), _DIGITS_OF_A_TRIAL))

    def height(*point: Expr) -> tuple[Any, float]:
        value, error = number(*map(own, domains, point))
        return sense * value, error

    return Costly(height, hints, may_hide)
