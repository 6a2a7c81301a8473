"""Integrals, and sums that are too long to add up in full."""

from typing import TYPE_CHECKING

from sympy import S

from symbayes.algebra.indexed import Reduction, fresh_index, names_in, substitute
from symbayes.algebra.support import Interval
from symbayes.errors import NoAnswerError
from symbayes.numerics.precise.arithmetic import Number, is_finite

if TYPE_CHECKING:
    from symbayes.numerics.precise.walk import Walk

_MOST_LEADING_TERMS = 3000
_BATCH = 25
_FARTHEST_PROBE = 10**12


def integral(walk: "Walk", node: Reduction, lower: Number, upper: Number) -> Number:
    order = walk.ar.compare(upper, lower)
    if not order:
        return 0
    start, stop = node.args[2:] if order > 0 else node.args[:1:-1]
    return order * _estimated(walk, node, Interval(start, stop))


def long_sum(walk: "Walk", node: Reduction, first: Number, last: Number) -> Number:
    open_ended = is_finite(first) and last - first > 2 * _MOST_LEADING_TERMS
    if open_ended and (total := _leading_terms(walk, node, first, last)) is not None:
        return total
    lower, upper = (S(end if is_finite(end) else float(end)) for end in (first, last))
    return _estimated(walk, node, Interval(lower, upper, discrete=True))


def _estimated(walk: "Walk", node: Reduction, span: Interval) -> Number:
    """The quadrature's result; in a shaken pass, that moved by its error."""
    from symbayes.numerics import quadrature

    shared, env = walk.shared, walk.environment
    if (estimate := env.kept.get(key := walk.key_of(node))) is None:
        # The bounds may use the index's name for something else.
        variable = fresh_index({*env.values, *names_in(node.body), *names_in(node)}, "tus")
        body = substitute(node.body, {node.args[1]: variable})
        try:
            estimate = quadrature.integral(body, variable, span, env)
        except NoAnswerError as failure:
            estimate = failure
        env.kept.keep(key, estimate)
    if isinstance(estimate, NoAnswerError):
        raise estimate
    shared.rough += 1
    value, error = map(walk.ar.real, estimate)
    return value + error * (-1) ** shared.rough if shared.shaken else value


def _leading_terms(walk: "Walk", node: Reduction, first: int, last: Number) -> Number | None:
    """The sum, if its terms soon die away for good."""
    ar = walk.ar

    def term(k: int) -> Number:
        return walk.bound({node.args[1]: k}).scalar(node.body)

    total, earlier = 0, ar.inf
    for start in range(first, first + _MOST_LEADING_TERMS, _BATCH):
        terms = [term(k) for k in range(start, start + _BATCH)]
        total = ar.add((total, *terms))
        if not is_finite(total):
            return total
        size = max(abs(ar.real(value)) for value in terms)
        if not total and start - first > 10 * _BATCH:
            return None
        if total and size <= abs(ar.real(total)) * ar.mp.eps:
            step, ceiling = _BATCH, size
            while step < _FARTHEST_PROBE and start + step <= last:
                probe = abs(ar.real(term(start + step)))
                if not probe <= ceiling:
                    return None
                step, ceiling = step * 3 // 2, probe
            return ar.real(total)
        # Terms that still rise, or that fall as slowly as a power, are left to quadrature.
        if start - first > 10 * _BATCH and size > earlier * 0.7:
            return None
        earlier = size
    return None
