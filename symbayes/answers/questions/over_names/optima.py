"""Where a formula is least or greatest: in closed form if that can be proved, or by a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

from sympy import And, Basic, Dummy, Expr, Gt, Lt, Ne, Or, S, Symbol, Tuple, log, oo

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import substitute, uses
from symbayes.algebra.matrices import column, put_in, shape_of
from symbayes.algebra.quick import is_undefined
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import Vectors
from symbayes.algebra.tidy import is_zero
from symbayes.answers.numbers import number_of, with_errors_carried
from symbayes.answers.questions.over_names import searches
from symbayes.answers.result import Method, Result, at_centres, estimates_in
from symbayes.engine.naming import Namer
from symbayes.engine.solving.domains import Domain, Region, where_real, without_cutoffs
from symbayes.engine.solving.optima import (
    OnlyInTheLimitError,
    Turn,
    as_log,
    best_values,
    is_smooth,
    slope_of,
    turns,
)
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.wording import describe

if TYPE_CHECKING:
    from symbayes.numerics.seeking import Landscape

WORDS = {1: "greatest", -1: "least"}
_LONGEST_IN_A_MESSAGE = 200
_MOST_COMPARED = 4
"""Actions compared in symbols. The answer grows as the square of their number."""


@dataclass(frozen=True)
class Objective:
    """A formula to be made greatest, if `sense` is 1, or least, if it is -1."""

    formula: Expr
    region: Region
    facts: Facts
    """They hold inside the region, and gather what is relied on."""
    sense: int
    logarithm: Expr | None = None

    @staticmethod
    def of(
        formula: Expr, region: Region, around: Facts, sense: int, is_density: bool
    ) -> "Objective":
        """A density is not negative, and it is positive somewhere."""
        inside = region.facts(around)
        is_positive = sense > 0 and (is_density or inside.afresh().sign(formula) > 0)
        worthless = [S.NaN, -sense * oo, *[S.Zero] * (is_positive and is_density)]
        formula, cutoffs = without_cutoffs(formula, worthless)
        region = region.where(cutoffs, around)
        region = replace(region.where(where_real(formula), around), others=region.others)
        region.require_values(around)
        facts = region.facts(around)
        formula = facts.resolve(formula)
        if formula in NOT_FINITE:
            raise NoAnswerError(
                f"The formula has no finite value, so no {searches.listed(region.names)} makes it "
                f"{WORDS[sense]}. If it is an expected loss, the loss has no finite mean."
            )
        if idle := [name for name in region.names if not uses(formula, name)]:
            raise NoAnswerError(f"The formula doesn't depend on {idle[0]}, so every value ties.")
        is_real = all(domain.is_real or domain.space for domain in region.domains)
        logarithm = as_log(formula, region.names, facts, is_density) if is_real else None
        return Objective(formula, region, facts, sense, logarithm)

    @property
    def worked_on(self) -> Expr:
        return self.formula if self.logarithm is None else self.logarithm


@dataclass(frozen=True)
class Optimum:
    values: tuple[Expr, ...]
    turns: Sequence[Turn] = ()
    """There are none if it was searched for."""
    worths: Sequence[Expr] = ()
    """The formula at each option, where those were compared in symbols."""

    @property
    def answer(self) -> Basic:
        return Tuple(*self.values) if self.values[1:] else self.values[0]


def in_closed_form(objective: Objective, env: Environment) -> Result[Optimum] | None:
    region, facts = objective.region, objective.facts
    try:
        found = facts.attempt(turns, objective.worked_on, region, facts, objective.sense)
    except OnlyInTheLimitError as limit:
        raise _only_approached(limit.name, describe(limit.end), objective.sense) from None
    if found is None:
        return None
    values = best_values(found)
    there = at_centres(put_in(objective.formula, values))
    for turn in (turn for turn in found if turn.end):
        if is_undefined(there) or (env.knows(there) and not abs(env.precise(there)) < oo):
            raise _only_approached(turn.domain.name, describe(turn.best), objective.sense)
    optimum = Optimum(tuple(values[name] for name in region.names), found)
    return Result(optimum).resting_on(facts.relied_on)


def optimum_of(objective: Objective, env: Environment, namer: Namer) -> Result[Optimum]:
    if not estimates_in(objective.formula) and (closed := in_closed_form(objective, env)):
        return closed
    region, spelt_out = objective.region, namer.spelt_out
    logarithm = objective.logarithm and spelt_out(objective.logarithm)
    domains = (
        replace(d, lower=spelt_out(d.lower), upper=spelt_out(d.upper)) for d in region.domains
    )
    region = replace(region, domains=tuple(domains))
    objective = replace(
        objective, formula=spelt_out(objective.formula), logarithm=logarithm, region=region
    )
    if compared := _by_comparison(objective, env):
        return compared
    parts = Tuple(objective.formula, *(each.indicator for each in region.others))
    if not any(domain.space for domain in region.domains):
        searches.require_values(parts, region.names, env, _equation_in_words(objective))

    def search(formula: Basic) -> Result[Any]:
        return Result(Tuple(*_searched(formula, objective, env)))

    # A log that is a sum hides where a factor is negative, and a density's is so only outside.
    is_plain = objective.logarithm is None or not region.others
    formula = objective.worked_on if is_plain else log(objective.formula)
    found = with_errors_carried(search, formula, env, namer).picked()
    method = Method.NUMERIC if estimates_in(found.value) else found.method
    found = replace(found, method=method).resting_on(objective.facts.relied_on)
    return found.map(lambda values: Optimum(tuple(values)))


def _by_comparison(objective: Objective, env: Environment) -> Result[Optimum] | None:
    """Among a few actions whose worth is left in symbols, each is best where it beats the rest."""
    (domain, *others), facts = objective.region.domains, objective.facts
    options = options_of(domain)
    if others or objective.region.others or not 1 < len(options) <= _MOST_COMPARED:
        return None
    worths = [facts.resolve(substitute(objective.formula, {domain.name: a})) for a in options]
    every = Tuple(*worths)
    if env.knows(at_centres(every)) or estimates_in(every) or every.has(*NOT_FINITE):
        return None
    if any(map(is_undefined, worths)) or any(is_zero(a - b) for a, b in combinations(worths, 2)):
        return None
    worths, beats = [*map(simplest, worths)], Gt if objective.sense > 0 else Lt
    wins = [And(*(beats(own, other) for other in worths if other != own)) for own in worths]
    best = options[-1]
    for option, test in reversed([*zip(options[:-1], wins, strict=False)]):
        best = When(test, option, best)
    is_single = Or(*wins) if options[2:] else Ne(*worths)
    if not facts.require(is_single):
        return None
    optimum = Optimum((facts.resolve(best),), worths=(*worths,))
    return Result(optimum).resting_on(facts.relied_on)


def options_of(domain: Domain, most: int = _MOST_COMPARED) -> Sequence[Expr]:
    """The listed values, or those of a short range of whole numbers."""
    if domain.points is not None:
        return domain.points
    is_short = domain.whole and (count := domain.upper - domain.lower).is_Integer and count < most
    return [domain.lower + step for step in range(count + 1)] if is_short else []


def _equation_in_words(objective: Objective) -> str:
    (domain, *others), formula = objective.region.domains, objective.worked_on
    if domain.whole and not others:
        return f"To take {domain.name} as a real number, write `for {domain.name} in (0, oo)`. "
    if others or not domain.is_real or (slope := slope_of(formula, domain.name)) is None:
        return ""
    is_short = len(text := describe(slope)) < _LONGEST_IN_A_MESSAGE
    is_plain = is_short and (is_smooth(formula, domain.name, objective.facts) or "When" not in text)
    return f"The derivative is 0 where {text} = 0. " if is_plain else ""


def _searched(formula: Expr, objective: Objective, env: Environment) -> list[Expr]:
    from symbayes.numerics.seeking import of_formula

    region, sense = objective.region, objective.sense
    entries = {
        d.name: _entries_of(d, env) for d in region.domains if d.space or not d.subject.is_Symbol
    }
    domains = [each for d in region.domains for each in entries.get(d.name, [d])]
    vectors = {name: column([d.name for d in each]) for name, each in entries.items()}
    formula = put_in(searches.only_where(sense * formula, region.others), vectors)
    names = [domain.name for domain in domains]
    searches.require_values(formula, names, env)
    if any(domain.points is not None for domain in domains):

        def number(*point: Expr) -> tuple[Any, float]:
            there = substitute(formula, dict(zip(names, point, strict=True)))
            value, error = number_of(there, env, Namer(frozenset()))
            return value, error + 1e-25 * float(min(abs(value), 1e300))

        landscape = searches.costly(number, domains, 1)
    else:
        landscape = of_formula(formula, env, searches.axes_of(domains, env))
    values = dict(zip(names, best_on(landscape, domains, env, sense), strict=True))
    return [substitute(vectors.get(name, name), values) for name in region.names]


def _entries_of(domain: Domain, env: Environment) -> list[Domain]:
    size = shape_of(domain.subject)[0]
    if type(domain.space) is not Vectors or not env.knows(size):
        raise NoAnswerError(
            f"No closed form was found for the best {domain.name}. A search needs a vector of "
            "known length, whose entries are free."
        )
    return [Domain(Dummy(f"{domain.name}[{k + 1}]")) for k in range(int(env.precise(size)))]


def best_on(
    landscape: "Landscape",
    domains: Sequence[Domain],
    env: Environment,
    sense: int,
    guarded: Callable[[Callable[[], Any]], Any] = lambda search: search(),
) -> list[Expr]:
    """The landscape is the formula times `sense`."""
    from symbayes.numerics.seeking import Found, NotAttainedError, SeveralError, highest

    axes, names = searches.axes_of(domains, env), [domain.name for domain in domains]
    try:
        found = guarded(lambda: highest(landscape, axes))
    except NotAttainedError as limit:
        if limit.place is None:
            raise NoAnswerError(
                f"No single point inside the range of {searches.listed(names)} was found at which "
                f"it is {WORDS[sense]}: that lies at an edge, or along a ridge."
            ) from None
        place = f"{limit.place:.6g}".replace("inf", "oo")
        if limit.is_jump:
            raise NoAnswerError(
                f"It is {WORDS[sense]} at a jump or a pole, near {names[0]} = {place}, where "
                f"it may have no such value. For a count, write `for {names[0]} in 0..oo`."
            ) from None
        raise _only_approached(names[0], place, sense) from None
    except SeveralError as tie:
        values = (
            map(searches.as_value, domains, axes, (Found(v, 0) for v in p)) for p in tie.points
        )
        places = " and at ".join(searches.said(names, [*point]) for point in values)
        stretch = f"over a whole stretch of {names[0]}, as far as its digits can tell"
        where = f"both at {places}" if places else stretch
        raise NoAnswerError(
            f"It is {WORDS[sense]} {where}, so there is no single answer."
        ) from None
    return [*map(searches.as_value, domains, axes, found)]


def _only_approached(name: Symbol, place: str, sense: int) -> NoAnswerError:
    return NoAnswerError(
        f"It has no {WORDS[sense]} value: it only gets {'greater' if sense > 0 else 'less'} as "
        f"{name} → {place}."
    )
