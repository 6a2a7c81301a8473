"""Laws, and questions about them, as claims need to see them."""

from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Eq, Expr, Symbol, Tuple

from symbayes.algebra.indexed import names_in
from symbayes.algebra.matrices import column
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Space, conjuncts
from symbayes.answers.given import given_in
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.families.truncated import Truncated
from symbayes.model.bars import assignment_in
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.density import guarded_density

_LARGEST_PLAIN_DENOMINATOR = 4


def density_of(law: Distribution, targets: tuple[Expr, ...]) -> Expr:
    """A law's density where its targets are, and 0 outside its support."""
    if isinstance(law, Joint) or not law.atoms:
        law = law.mapped(_inert)
    if isinstance(law, Joint):
        return guarded_density(law, Tuple(*law.subjects))
    several = len(targets) > 1 and isinstance(law.support, Space)
    return guarded_density(law, column(targets) if several else targets[0])


def _inert(argument: Expr) -> Expr:
    """SymPy would work long and hard at a number to the power 143/1000."""
    is_awkward = argument.is_Rational and argument.q > _LARGEST_PLAIN_DENOMINATOR
    return Factors(argument) if is_awkward else argument


def targets_of(ask: Ask, problem: Problem) -> tuple[Expr, ...]:
    several = ask.kind in (Kind.LAW, Kind.DENSITY)
    return (ask.operands if several else ask.operands[:1]) or problem.unknowns


def law_question(ask: Ask) -> Ask:
    return ask.asking(Kind.LAW, *ask.operands) if ask.kind is Kind.DENSITY else ask


def side_conditions(ask: Ask, problem: Problem) -> list[Basic]:
    """The conditions after the bar on what is known anyway, as in `z[i] | y, y[i] = 1`.

    They leave the answer as it is, and say only at which values the claim is made.
    """
    parts = (part for item in ask.given for part in conjuncts(item))
    tests = [part for part in parts if not isinstance(part, Expr)]
    tests = [t for t in tests if not (isinstance(t, Eq) and assignment_in(t, ask, problem))]
    if not tests:
        return []
    given = given_in(ask, problem)
    hidden, pinned = set(problem.variables) - given.variables, set(dict(given.values))
    return [t for t in tests if hidden.isdisjoint(names_in(t)) and not names_in(t) <= pinned]


def members(law: Distribution) -> Iterator[Distribution]:
    """The law, and those that it is made of."""
    yield law
    inner: Sequence[Distribution] = ()
    if isinstance(law, Mixture):
        inner = law.components
    elif isinstance(law, Truncated):
        inner = [law.base]
    elif isinstance(law, Joint):
        inner = [law.family] if law.family else [part.distribution for part in law.parts]
    for part in inner:
        yield from members(part)


def parents_of(problem: Problem, names: Iterable[Symbol]) -> frozenset[Symbol]:
    """The variables that stand in the laws of these."""
    used = (name for variable in names for law in problem.laws_of(variable) for name in law.names)
    return frozenset(used).intersection(problem.variables)
