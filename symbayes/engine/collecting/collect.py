"""From a list of factors to the normal form."""

from collections.abc import Sequence

from sympy import Add, Expr, Mul, S, Symbol, exp, log, loggamma

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, log_gamma
from symbayes.algebra.indexed import substitute, uses
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.powers import has_a_power_of_zero, with_bases_joined
from symbayes.algebra.quick import exponential, is_undefined, times
from symbayes.algebra.support import ZERO_OR_ONE, Interval, Space, Support
from symbayes.algebra.tidy import is_zero
from symbayes.engine.collecting.collector import Collector
from symbayes.engine.collecting.logistic import with_logistics_cancelled
from symbayes.engine.collecting.matrix_collect import collect_array
from symbayes.engine.collecting.restrict import not_empty, restrict
from symbayes.engine.collecting.squares import complete
from symbayes.engine.factors import is_component, separated


def collect(
    factors: Sequence[Expr], variable: Expr, support: Support, facts: Facts
) -> Kernel | None:
    """The factors' product as a kernel in the variable. None if it is shown to be zero."""
    factors = with_logistics_cancelled(factors, without_shape(variable))
    if isinstance(support, Space):
        return collect_array(factors, variable, support, facts)
    assert isinstance(support, Interval)
    support, left = restrict(factors, variable, support, facts)
    if facts.decide(not_empty(support)) is False:
        return None
    if support == ZERO_OR_ONE:
        weight, rest = separated(left, variable)
        rest = with_bases_joined(rest)
        if tilted := facts.attempt(_by_log_odds, weight, rest, variable, facts):
            return tilted
        # With two values there is nothing else to collect.
        return Kernel(
            variable, support, weight, {log(rest, evaluate=False): S.One} if rest != 1 else {}
        )
    inside = facts.assuming(support.interior(variable))
    collector = Collector(variable, inside)
    for factor in left:
        collector.absorb(inside.resolve(factor) if uses(factor, variable) else factor)
    return _kernel(collector, support) if 0 not in collector.weights else None


def _by_log_odds(weight: Expr, rest: Expr, variable: Expr, facts: Facts) -> Kernel | None:
    """A switch among many, whose two masses may each underflow, as exp(log odds · switch)."""
    if not (is_component(variable) and rest.has(exp)):
        return None
    odds, log_odds = [], []
    for factor in Mul.make_args(rest):
        off, on = (substitute(factor, {variable: value}) for value in ZERO_OR_ONE.expressions)
        if isinstance(factor, Indicator):
            if not all(e == 1 or (e != 0 and facts.require(e.condition)) for e in (off, on)):
                return None
        elif isinstance(factor, exp):
            log_odds.append(_rise(factor.exp, variable, facts))
            weight *= off
        elif factor.has(Indicator) or any(map(_may_be_zero, (off, on))) or is_undefined(off * on):
            return None
        else:
            odds.append(on / off)
            weight *= off
    return Kernel(variable, ZERO_OR_ONE, weight, {variable: Add(log(times(*odds)), *log_odds)})


def _may_be_zero(mass: Expr) -> bool:
    return mass == 0 or has_a_power_of_zero(mass)


def _rise(exponent: Expr, switch: Symbol, facts: Facts) -> Expr:
    """f(1) - f(0). Of a polynomial, that is the sum of its coefficients but the constant."""
    collector = Collector(switch, facts)
    collector.add(exponent, ())
    _multiply_out(collector)
    if {*collector.terms} <= {switch, switch**2}:
        return Add(*collector.terms.values())
    return substitute(exponent, {switch: S.One}) - substitute(exponent, {switch: S.Zero})


def _kernel(collector: Collector, support: Interval) -> Kernel:
    variable, square = collector.variable, None
    if not support.discrete:
        _cancel_gammas(collector)
    else:
        _absorb_into_gammas(collector)
    if collector.squares:
        on_line = collector.squares[0].basis == variable
        linear = collector.terms.get(variable, S.Zero) if on_line else S.Zero
        # A count's law is proper with no data, but the mean of an empty group would be 0/0.
        may_be_empty = support.discrete and any(s.weight.has(Indicator) for s in collector.squares)
        if may_be_empty or (completed := complete(collector.squares, linear)) is None:
            _multiply_out(collector)
        else:
            square, gains = completed
            collector.weights += map(exponential, gains)
            if on_line:
                collector.terms.pop(variable, None)
    terms = {statistic: c for statistic, c in collector.terms.items() if not is_zero(c)}
    return Kernel(variable, support, times(*collector.weights), terms, square)


def _multiply_out(collector: Collector) -> None:
    for square in collector.squares:
        collector.weights.append(exp(-square.at(S.Zero) / 2))
        pieces = {square.basis**2: -square.precision / 2, square.basis: square.pull}
        for statistic, coefficient in pieces.items():
            collector.terms[statistic] = collector.terms.get(statistic, S.Zero) + coefficient


def _cancel_gammas(collector: Collector) -> None:
    """Γ(θ + 2)/Γ(θ) is (θ + 1) θ."""
    terms = collector.terms
    for upper in [statistic for statistic in terms if isinstance(statistic, loggamma)]:
        for lower in [statistic for statistic in terms if isinstance(statistic, loggamma)]:
            start, rise = lower.args[0], upper.args[0] - lower.args[0]
            if upper in terms and rise.is_Integer and 0 < rise <= 4:
                power = terms.pop(upper)
                terms[lower] += power
                for step in range(int(rise)):
                    collector.absorb(start + step, power)


def _absorb_into_gammas(collector: Collector) -> None:
    """N!/N is Γ(N), and N Γ(N) is N!. Families of counts are known by their gammas."""
    terms = collector.terms
    for line in [statistic for statistic in terms if isinstance(statistic, log)]:
        u, power = line.args[0], terms[line]
        low, high = log_gamma(u), log_gamma(u + 1)
        for old, new, count in ((high, low, -power), (low, high, power)):
            if line in terms and terms.get(old) == count and collector.facts.holds(u > 0):
                del terms[line], terms[old]
                terms[new] = terms.get(new, S.Zero) + count
