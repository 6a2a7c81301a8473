"""One variable: its law given everything else, and what is left when it is integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sympy import Add, Basic, Expr, Ge, Gt, Le, Lt, Mul, Pow, S, Symbol, Tuple, exp, gamma, log, oo

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import (
    Integral,
    Plates,
    Product,
    Smallest,
    Total,
    fresh_index,
    indices_of,
    names_in,
    over,
    substitute,
    uses,
)
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.powers import has_a_power_of_zero, merged_powers, with_bases_joined
from symbayes.algebra.quick import is_undefined, quotient, times
from symbayes.algebra.support import (
    REALS,
    Interval,
    Lattice,
    Support,
    conjuncts,
    equal,
    is_finite,
)
from symbayes.algebra.tidy import factored, shared_factors
from symbayes.engine.branches import split
from symbayes.engine.change import candidates, change_of
from symbayes.engine.collecting.collect import collect
from symbayes.engine.collecting.restrict import not_empty, restrict
from symbayes.engine.divergence import divergence
from symbayes.engine.factors import own_factor, separated, widest_support
from symbayes.engine.partial_fractions import partial_fractions
from symbayes.engine.recognise import Divergent, Named, recognise
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE, Distribution, Family
from symbayes.families.discrete import Discrete
from symbayes.families.grid import Grid
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.written import Finite, Written

MOST_BRANCHES = 400
MOST_TERMS_SUMMED = 3000
"""A longer finite sum is left to the numeric routines."""
LONGEST_TABLE = 40


@dataclass(frozen=True)
class Outcome:
    """product of the factors = integral · the distribution's density.

    With no distribution, the integral is 0 (no mass), `oo` (with `divergent`), or None (unknown).
    """

    distribution: Distribution | None
    integral: Expr | None
    kernel: Kernel | None = None
    divergent: Divergent | None = None
    parts: tuple["Outcome", ...] = ()
    """The outcome in the changed variable, or one for each branch or component."""
    factors: tuple[Expr, ...] = field(default=(), compare=False)


def update(prior: Distribution, variable: Expr, factors: Sequence[Expr], facts: Facts) -> Outcome:
    """Multiply a prior by the factors. A mixture's components are updated one by one."""
    if isinstance(prior, Discrete):
        return _update_points(prior, variable, factors, facts)
    if not isinstance(prior, Mixture):
        own = own_factor(prior, variable, facts)
        return integrate([*factors, own], variable, widest_support(prior, facts), facts, prior)
    at_points = _as_one_square(factors, variable, facts) if prior.atoms else factors
    parts = [
        update(each, variable, at_points if each.atoms else factors, facts)
        for each in prior.components
    ]
    parts = [_by_quadrature(part, facts) for part in parts]
    masses = [
        None if part.integral is None else times(weight, part.integral)
        for weight, part in zip(prior.weights, parts, strict=True)
    ]
    laws = [*map(_updated_component, parts, prior.components)]
    for weight, part in zip(prior.weights, parts, strict=True):
        if part.divergent and not isinstance(prior, Combination) and facts.decide(weight > 0):
            return Outcome(None, oo, divergent=part.divergent, parts=tuple(parts))
    if None in masses or any(part.divergent for part in parts):
        return Outcome(None, None, parts=tuple(parts))
    shared, weights = _relative(masses)
    integral = quotient(times(shared, Add(*weights)), prior.total)
    return Outcome(
        None if integral == 0 else type(prior)(laws, weights), integral, parts=tuple(parts)
    )


def _updated_component(part: Outcome, old: Distribution) -> Distribution:
    """One that the data rule out has no weight, and any law will do for it but 0/0."""
    law = part.distribution or old
    if isinstance(law, Grid) or not isinstance(law, Discrete):
        return law
    if not law.values[1:]:
        return Discrete(law.values, [S.One])
    if not all(map(has_a_power_of_zero, law.weights)):
        return law
    ruled_out = Indicator(equal(law.total, S.Zero))
    return Discrete(law.values, [weight + ruled_out for weight in law.weights])


def _as_one_square(factors: Sequence[Expr], variable: Expr, facts: Facts) -> Sequence[Expr]:
    """A normal sample's likelihood about its mean, so that the scatter cancels from the weights."""
    if not any(factor.has(Product) for factor in factors):
        return factors
    own = facts.afresh()
    kernel = collect(factors, variable, REALS, own)
    if kernel is None or kernel.terms or kernel.square is None or kernel.support != REALS:
        return factors
    is_sure = all(condition in facts.relied_on for condition in own.relied_on)
    return [kernel.weight, kernel.expression] if is_sure else factors


def _update_points(
    prior: Discrete, variable: Symbol, factors: Sequence[Expr], facts: Facts
) -> Outcome:
    constant, likelihood = separated(factors, variable)
    joined = with_bases_joined(likelihood)

    def likelihood_at(value: Expr) -> Expr:
        if is_undefined(mass := substitute(joined, {variable: value})):
            if _may_be_a_limit(likelihood, variable):
                raise NoAnswerError(f"The formula that was found has no value at {value}.")
            return S.Zero  # The data have no law there, as in a range cut down to nothing.
        return merged_powers(mass, facts) if len(prior.values) <= LONGEST_TABLE else mass

    if isinstance(prior, Grid) and _is_defined_on(prior.lattice, likelihood, variable):
        grid = prior.reweighted(substitute(likelihood, {variable: VALUE}))
        return Outcome(
            grid, times(constant, quotient(grid.total, prior.total)), factors=(likelihood,)
        )
    weights = [
        times(weight, likelihood_at(value))
        for value, weight in zip(prior.values, prior.weights, strict=True)
    ]
    integral = constant * Add(*weights) / prior.total
    law = None if integral == 0 else Discrete(prior.values, weights)
    return Outcome(law, integral, factors=(likelihood,))


def _may_be_a_limit(likelihood: Expr, variable: Symbol) -> bool:
    """A collected form such as (p/(1 - p))^k (1 - p)^n has no value at 1, though the data do."""
    powers = (each for each in likelihood.atoms(Pow) if not each.exp.is_number)
    bases = [*(each.base for each in powers), *likelihood.atoms(log)]
    return uses(Tuple(*bases), variable) and not uses(Tuple(*likelihood.atoms(Indicator)), variable)


def _is_defined_on(lattice: Lattice, likelihood: Expr, variable: Symbol) -> bool:
    """A value at which the data have no law gets no mass, which only a listed weight can say.

    A range is cut down to nothing from one end. Were it not, the sum would be undefined, not wrong.
    """
    ends = (substitute(likelihood, {variable: end}) for end in (lattice.first, lattice.last))
    return not any(map(is_undefined, ends))


def _by_quadrature(part: Outcome, facts: Facts) -> Outcome:
    """A mixture's component that has no name still has a weight: the integral of its kernel."""
    kernel = part.kernel
    if part.integral is not None or kernel is None or not isinstance(kernel.support, Interval):
        return part
    formula, support = kernel.expression, kernel.interval
    if not facts.is_constant(substitute(formula, {kernel.variable: S.One})):
        return part
    index = fresh_index(names_in(formula), "tus")
    kind = Total if support.discrete else Integral
    mass = kind(kernel.at(index), index, *support.expressions)
    law = Written.of(formula / mass, kernel.variable, support)
    return replace(part, distribution=law, integral=kernel.weight * mass)


def integrate(
    factors: Sequence[Expr],
    variable: Expr,
    support: Support,
    facts: Facts,
    like: Distribution | None = None,
) -> Outcome:
    return _Integrator(variable, facts, like).run(factors, support)


def broken_somewhere(outcome: Outcome, condition: Basic, plates: Plates) -> Outcome:
    """What is left of one component's outcome, if the condition fails for some component."""
    law, kernel = outcome.distribution, outcome.kernel
    if isinstance(condition, Gt | Lt | Ge | Le):
        gap = condition.gts - condition.lts

        def is_the_gap(value: Expr) -> bool:
            return not uses(factored(value / gap), *indices_of(plates))

        on = kernel.support if kernel else None
        bounds = conjuncts(not_empty(on)) if isinstance(on, Interval) else ()
        if any(is_the_gap(bound.gts - bound.lts) for bound in bounds if bound.is_Relational):
            return Outcome(None, S.Zero, factors=outcome.factors)
        if isinstance(law, Family) and law.invalid_means_divergent:
            for constraint in filter(lambda c: is_the_gap(c.expression), law.constraints):
                fault = Divergent(str(law.name), constraint.role, over(Smallest, gap, plates))
                return Outcome(None, oo, kernel, fault)
    return Outcome(None, None, factors=outcome.factors)


class _Integrator:
    """Tries a name, a change of variable, branches, a sum, fractions, and then for no mass."""

    def __init__(self, variable: Expr, facts: Facts, like: Distribution | None) -> None:
        self.variable, self.facts, self.like = variable, facts, like
        self.branches_left = MOST_BRANCHES

    def run(self, factors: Sequence[Expr], support: Support, branch: bool = False) -> Outcome:
        kernel = collect(factors, self.variable, support, self.facts)
        if kernel is None:
            return Outcome(None, S.Zero, factors=tuple(factors))
        kernel = self._guarded(kernel, branch)
        routes = [lambda: self._named(kernel, self.facts, self.like)]
        if isinstance(kernel.support, Interval):
            routes += [
                lambda: self._changed(kernel),
                lambda: self._branched(kernel),
                lambda: self._summed(self._whole_at_zeros(kernel, factors)),
                lambda: self._rational(kernel),
                lambda: self._unbounded(kernel),
            ]
        found = (self.facts.attempt(route) for route in routes)
        outcome = next(filter(None, found), Outcome(None, None))
        return replace(outcome, kernel=kernel, factors=tuple(factors))

    def _guarded(self, kernel: Kernel, branch: bool) -> Kernel:
        """Where the support might be empty, say so in the weight or as a condition."""
        if not isinstance(kernel.support, Interval):
            return kernel
        condition = not_empty(kernel.support)
        if (self.facts.decide if branch else self.facts.require)(condition):
            return kernel
        open_parts = [part for part in conjuncts(condition) if not self.facts.decide(part)]
        return replace(kernel, weight=kernel.weight * Mul(*map(Indicator, open_parts)))

    @staticmethod
    def _named(kernel: Kernel, facts: Facts, like: Distribution | None) -> Outcome | None:
        found = recognise(kernel, _where_positive(kernel.weight, facts), like)
        if isinstance(found, Named):
            # A Dirichlet's constant holds the total of the counts of its classes.
            mass = facts.resolve(found.integral) if is_matrix(kernel.variable) else found.integral
            return Outcome(found.distribution, times(kernel.weight, mass), kernel)
        return found and Outcome(None, oo, kernel, divergent=found)

    def _changed(self, kernel: Kernel) -> Outcome | None:
        for forward in dict.fromkeys(candidates(kernel)):
            if outcome := self.facts.attempt(self._in_terms_of, forward, kernel):
                return outcome
        return None

    def _in_terms_of(self, forward: Expr, kernel: Kernel) -> Outcome | None:
        new = Alias(forward)
        change = change_of(self.variable, new, forward, kernel.interval, self.facts)
        if change is None or forward == self.variable:
            return None
        facts = self.facts.with_unknowns([new])
        factors = [kernel.weight, *change.applied([kernel.expression])]
        changed = collect(factors, new, change.support, facts)
        if changed is None or (inner := self._named(changed, facts, None)) is None:
            return None
        law = inner.distribution and change.reversed(changed.interval).pushed(inner.distribution)
        return replace(inner, distribution=law, parts=(inner,))

    def _branched(self, kernel: Kernel) -> Outcome | None:
        pieces = split([kernel.expression], self.variable, self.facts)
        is_sum = any(factor.is_Add for factor in Mul.make_args(kernel.expression))
        if (
            pieces is None
            or len(pieces) > self.branches_left
            or (is_finite(kernel.support) and not is_sum)
        ):
            return None
        self.branches_left -= len(pieces)
        parts = []
        for piece in pieces:
            part = self.run(piece, kernel.support, branch=True)
            if (part.distribution is None and part.integral != 0) or is_undefined(part.integral):
                return None
            if part.distribution is not None:
                parts.append(part)
        if not parts:
            return Outcome(None, S.Zero)
        laws, masses = zip(*(term for part in parts for term in _terms(part)), strict=True)
        shared, weights = _relative([merged_powers(mass, self.facts) for mass in masses])
        law = _combined([*laws], weights, self.facts)
        return Outcome(law, kernel.weight * shared * Add(*weights), parts=tuple(parts))

    def _rational(self, kernel: Kernel) -> Outcome | None:
        if (found := partial_fractions(kernel, self.facts)) is None:
            return None
        law = Written.of(kernel.expression / found.integral, self.variable, kernel.support)
        return Outcome(law, kernel.weight * found.integral)

    def _unbounded(self, kernel: Kernel) -> Outcome | None:
        found = None if kernel.weight.has(Indicator) else divergence(kernel, self.facts)
        return found and Outcome(None, oo, kernel, divergent=found)

    def _whole_at_zeros(self, kernel: Kernel, factors: Sequence[Expr]) -> Kernel:
        """The factors as they came, if the kernel has the log of a chance that may be 0."""
        if not is_finite(kernel.support):
            return kernel
        x, facts = self.variable, self.facts
        logs = (each for power in kernel.expression.atoms(exp) for each in power.atoms(log))
        if all(uses(each, x) or facts.holds(each.args[0] > 0) for each in logs):
            return kernel
        support, left = restrict(factors, x, kernel.interval, facts)
        weight, rest = separated(left, x)
        whole = Kernel(x, support, weight, {log(with_bases_joined(rest), evaluate=False): S.One})
        return self._guarded(whole, branch=True)

    def _summed(self, kernel: Kernel) -> Outcome | None:
        support = kernel.interval
        if not is_finite(support):
            return None
        lower, upper = support.expressions
        oracle = self.facts.oracle
        short = self.facts.spelt_out(Le(upper - lower, MOST_TERMS_SUMMED))
        if short == S.false or (oracle and oracle.truth(short) is False):
            return None
        if lower.is_Integer and upper.is_Integer and upper - lower < LONGEST_TABLE:
            values = [S(value) for value in range(lower, upper + 1)]
            table = Discrete(values, [kernel.at(value) for value in values])
            # 0/0 in a term is the formula's fault, and no sign that the sum is undefined.
            return None if table.total.has(S.NaN) else Outcome(table, kernel.weight * table.total)
        index = fresh_index(kernel.expression.atoms(Symbol) | names_in(upper - lower))
        mass = Total(kernel.at(index), index, lower, upper)
        formula = Written.of(kernel.expression / mass, self.variable, support).formula
        return Outcome(Finite(formula, support), kernel.weight * mass)


def _terms(outcome: Outcome) -> list[tuple[Distribution, Expr]]:
    """A branch's law and mass. A signed sum is taken apart, since its total may be 0."""
    law, kernel = outcome.distribution, outcome.kernel
    assert law is not None
    if not (isinstance(law, Combination) and kernel and len(outcome.parts) > 1):
        return [(law, outcome.integral)]
    return [(each, kernel.weight * mass) for part in outcome.parts for each, mass in _terms(part)]


def _where_positive(weight: Expr, facts: Facts, plates: Plates = ()) -> Facts:
    """A kernel's law matters only where the indicators in its weight hold."""
    for factor in Mul.make_args(weight):
        if isinstance(factor, Indicator):
            facts = facts.assuming([factor.condition], plates)
        elif isinstance(factor, Product):
            facts = _where_positive(factor.body, facts, (*plates, factor.plate))
    return facts


def _relative(masses: list[Expr]) -> tuple[Expr, list[Expr]]:
    """What the masses share, and the weights that are left, neither huge nor tiny for it."""
    shared, weights = shared_factors(masses)
    numbers = {weight.as_coeff_Mul()[0] for weight in weights}
    if len(numbers) == 1 and (number := numbers.pop()).is_positive:
        return shared * number, [weight / number for weight in weights]
    completing = Mul(*(f for f in Mul.make_args(shared) if f.is_number and f.has(gamma)))
    if any(weight.has(gamma) for weight in weights):
        return shared / completing, [weight * completing for weight in weights]
    return shared, weights


def _combined(laws: list[Distribution], weights: list[Expr], facts: Facts) -> Distribution:
    """One flat sum of the branches' laws."""
    if len(laws) == 1:
        return laws[0]
    flat: list[tuple[Distribution, Expr]] = []
    for law, weight in zip(laws, weights, strict=True):
        if isinstance(law, Mixture):
            shares = (weight * share for share in law.probabilities)
            flat += zip(law.components, shares, strict=True)
        else:
            flat.append((law, weight))
    signed = any(isinstance(law, Combination) for law in laws) or any(
        _may_be_negative(weight, facts) for weight in weights
    )
    return (Combination if signed else Mixture)([law for law, _ in flat], [w for _, w in flat])


def _may_be_negative(weight: Expr, facts: Facts) -> bool:
    verdict = facts.afresh().decide(weight >= 0)
    return weight.could_extract_minus_sign() if verdict is None else not verdict
