"""Probabilities whose complement has a formula of its own, which keeps a far tail's digits."""

import sympy as sp
from sympy import And, Dummy, Expr, Ge, Gt, Le, Lt, Max, Min, Mul, Or, Rational, S

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import CDFS, When, choose, complement, in_gammas
from symbayes.algebra.indexed import Total, names_in, ordered, substitute, uses
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import is_zero, reduce_gammas
from symbayes.engine.integrate import integrate
from symbayes.export.calls import LOST, call, is_call

_SUMMED_BELOW, _SUBTRACTED_ABOVE = Rational(1, 10**3), Rational(1, 10**6)
"""One less a sum is right to about 1e-12. A smaller tail is summed, and a tiny one must be."""
_NEGLIGIBLE = Rational(1, 10**11)
"""The share of a tail that may lie beyond its last term."""


@sp.cacheit
def opposite(probability: Expr) -> Expr | None:
    """One less it, or None if it is of no kind that has such a formula."""
    if isinstance(probability, CDFS):
        return complement(probability)
    if isinstance(probability, Total):
        return (
            None if (last := _last_value(probability)) is None else call("tail", probability, last)
        )
    if is_call(probability, "tail"):
        return probability.args[1]
    if not isinstance(probability, When):
        return None
    test, *sides = probability.args
    others = [1 - side if side in (0, 1) else opposite(side) for side in sides]
    return None if None in others else When(test, *others)


def _last_value(total: Total) -> Expr | None:
    """Where the terms end, if they are all the probabilities of a law."""
    (index, lower, _), body = total.plate, total.body
    ways = [f for f in Mul.make_args(body) if isinstance(f, sp.binomial) and uses(f, index)]
    own = next((f for f in ways if f.args[1] == index and not uses(f.args[0], index)), None)
    last = own.args[0] if own else S.Infinity
    if own and len(ways) == 2:
        # Vandermonde's identity.
        (other,) = set(ways) - {own}
        size, drawn = (a + b for a, b in zip(own.args, other.args, strict=True))
        whole = body / own / other * choose(size, drawn)
        complete = lower in (0, Max(0, drawn - other.args[0])) and not uses(whole, index)
        return Min(last, drawn) if complete and _is_one(whole) else None
    if not (ways and lower.is_Integer):
        return None
    end, facts = last, Facts()
    if own and not last.is_Integer:
        # The engine needs a name for the end.
        end, name = Dummy("end"), next(iter(ordered(names_in(last))), None)
        if name is None or not (slope := last.diff(name)).is_Rational or slope == 0:
            return None
        body = body.xreplace({own: choose(end, index)})
        body = substitute(body, {name: sp.expand(name + (end - last) / slope)})
        facts = facts.with_integers([index, end]).assuming([end >= 0])
    whole = integrate([body], index, Interval(lower, end, discrete=True), facts).integral
    return last if whole is not None and _is_one(whole) else None


def _is_one(ratio: Expr) -> bool:
    return ratio == 1 or is_zero(reduce_gammas(ratio.replace(_is_ratio, in_gammas)) - 1)


def _is_ratio(node: Expr) -> bool:
    return isinstance(node, sp.beta | sp.binomial)


def summed_tail(tail: Expr) -> Expr:
    """The terms after those of a total, summed only where subtraction would lose them.

    At most ten times as many are taken. They must reach the end, or have died away.
    """
    _, total, last = tail.args
    index, lower, upper = total.plate
    rough = call("subtract", 1, total)
    small = Lt(rough, _SUMMED_BELOW, evaluate=False)
    reach = Min(upper + 10 * (upper - lower) + 1000, last)
    rest = Total(total.body, index, upper + 1, When(small, reach, upper))
    beyond = call("multiply", substitute(total.body, {index: reach}), reach - lower)
    faded = Le(beyond, _NEGLIGIBLE * rest, evaluate=False)
    settled = S.true if reach == last else faded
    if last is not S.Infinity:
        settled = Or(Ge(reach, last, evaluate=False), settled)
    fallback = When(Gt(rough, _SUBTRACTED_ABOVE, evaluate=False), rough, LOST)
    return When(And(small, settled), rest, fallback)
