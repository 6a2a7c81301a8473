"""Showing that a posterior moment exists, since a sampler gives a number whether or not it does."""

from functools import cache

from sympy import (
    Abs,
    Add,
    Expr,
    Integer,
    Max,
    Min,
    Mul,
    Rational,
    S,
    ceiling,
    cos,
    exp,
    floor,
    log,
    oo,
    sin,
)

from symbayes.algebra.functions import Expit, Indicator, Phi, When
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Mean,
    Product,
    Smallest,
    Total,
    product,
    split_factors,
    substitute,
    uses,
)
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.given import Given
from symbayes.answers.posterior.averaging import reduce
from symbayes.answers.posterior.network import independent_groups
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE, Distribution, Family
from symbayes.families.mixture import Mixture
from symbayes.families.written import Likelihood

_BOUNDED = (Indicator, Expit, Phi, sin, cos)
_VAST = Integer(10) ** 60
_MOST_TERMS = 100
_SLIGHT = Rational(1, 4)
"""Any moment of x and of 1/x gives log x all of its own."""


class Moments:
    def __init__(self, conditioned: ConditionedProblem) -> None:
        self.conditioned = conditioned
        self.exists = cache(self._exists)

    def _exists(self, g: Expr, order: Expr = S.One) -> bool:
        """Whether E|g|^order is shown to be finite."""
        if not self.conditioned.unknowns_in(g) or self.is_bounded(g):
            return True
        return not is_matrix(g) and (self._by_parts(g, order) or self._directly(g, order))

    def is_bounded(self, g: Expr) -> bool:
        facts = self.conditioned.facts.afresh()
        if isinstance(g, _BOUNDED) or facts.is_constant(g):
            return True
        if isinstance(g, Element) and self._is_censored_on_both_sides(g.base):
            return True
        if isinstance(g, Add | Mul) and all(map(self.is_bounded, g.args)):
            return True
        return not is_matrix(g) and bool(facts.decide(g < _VAST) and facts.decide(g > -_VAST))

    def _is_censored_on_both_sides(self, name: Expr) -> bool:
        conditioned = self.conditioned
        if name not in conditioned.unknowns or name in conditioned.groups:
            return False
        support = conditioned.forward_law(name).distribution.support
        ends = support.expressions if isinstance(support, Interval) else (S.Infinity,)
        return all(conditioned.facts.is_constant(e) and not e.has(oo, -oo) for e in ends)

    def _by_parts(self, g: Expr, order: Expr) -> bool:
        """By the triangle inequality and Hölder's."""
        conditioned, env = self.conditioned, self.conditioned.env
        if isinstance(g, Add | Abs | Max | Min | When | floor | ceiling):
            return all(self.exists(part, order) for part in g.args if isinstance(part, Expr))
        if g.is_Mul:
            parts = [part for part in g.args if not self.is_bounded(part)]
            apart = len(independent_groups(conditioned, conditioned.unknowns_in(Mul(*parts))))
            single = all(len(conditioned.unknowns_in(part)) == 1 for part in parts)
            share = 1 if single and apart == len(parts) else len(parts)
            return all(self.exists(part, order * share) for part in parts)
        if g.is_Pow and g.exp.is_positive and g.exp.is_Number:
            return self.exists(g.base, order * g.exp)
        if isinstance(g, log):
            return self.exists(g.args[0], _SLIGHT) and self.exists(1 / g.args[0], _SLIGHT)
        if isinstance(g, Total | Mean | Largest | Smallest) and env.knows(g.plate.size):
            first, last = (int(env.precise(end)) for end in g.plate[1:])
            terms = (
                substitute(g.body, {g.plate.index: Integer(k)}) for k in range(first, last + 1)
            )
            return last - first < _MOST_TERMS and all(self.exists(term, order) for term in terms)
        return False

    def _directly(self, g: Expr, order: Expr) -> bool:
        """From the prior's moment under a bounded likelihood, or from the posterior's tails."""
        sign = self.conditioned.facts.afresh().sign(g)
        sizes = [(sign * g) ** order] if sign else [g ** (2 * ceiling(order / 2)), Abs(g) ** order]
        if isinstance(g, exp):
            sizes = [exp(order * g.exp)]
        prior = self.conditioned.context.conditioned(Given(frozenset()))
        bound = self._likelihood_bound(g)
        return any(
            (bound is not None and _has_finite_mean(prior, size * bound))
            or _has_finite_mean(self.conditioned, size)
            for size in dict.fromkeys(sizes)
        )

    def _likelihood_bound(self, g: Expr) -> Expr | None:
        """A function of the unknowns that a multiple of the likelihood never exceeds."""
        conditioned = self.conditioned
        roots = conditioned.roots_in(g)
        own = (law for name in roots for law in conditioned.problem.laws_of(name))
        if not all(law.distribution.normalised for law in own):
            return None
        bound = S.One
        seen = dict.fromkeys(each.variable for each in conditioned.observations_of(roots))
        for name in (name for name in seen if name in conditioned.problem.observed):
            for law in conditioned.problem.laws_of(name):
                if (peak := self._peak(law.distribution)) is None:
                    return None
                bound *= product(split_factors(peak, *conditioned.unknowns)[1], law.plates)
        return None if uses(bound, *conditioned.problem.observed) else bound

    def _peak(self, law: Distribution) -> Expr | None:
        """A formula that the density never exceeds."""
        facts = self.conditioned.facts.afresh()
        if isinstance(law, Likelihood):
            # As in a named density, what can grow is a plain power such as σ⁻ⁿ.
            powers = (f for f in Mul.make_args(law.formula) if not f.has(exp, Product))
            return Mul(*(f for f in powers if not self.is_bounded(f)))
        if law.support.discrete:
            return S.One
        if isinstance(law, Mixture):
            peaks = [*map(self._peak, law.components)]
            return None if None in peaks or law.name is None else Add(*peaks)
        if not isinstance(law, Family):
            return None
        mode = VALUE if law.mode is None else facts.resolve(law.mode, by_values=True)
        if mode.has(When, S.NaN):
            mode = VALUE
        peak = facts.resolve(law.density(mode))
        return None if peak.has(VALUE, S.NaN, S.Infinity, S.ComplexInfinity) or peak == 0 else peak


def _has_finite_mean(conditioned: ConditionedProblem, size: Expr) -> bool:
    """For a function that is never negative: in closed form, or by quadrature's tail tests."""
    try:
        reduced = reduce(conditioned, size).value
        left = conditioned.namer.spelt_out(reduced.left)
        if reduced.closed:
            value = (
                conditioned.env.precise(left, 5) if conditioned.env.knows(left) else float("nan")
            )
        elif reduced.region.computable:
            value = reduced.region.expect(left)[0]
        else:
            return False
    except NoAnswerError:
        return False
    return bool(abs(value) < float("inf"))
