"""Integrals, and sums that are too long to add up in full."""

from typing import TYPE_CHECKING

from symbayes.algebra.indexed import Reduction
from symbayes.errors import LimitError
from symbayes.numerics.arithmetic import Number, is_finite

if TYPE_CHECKING:
    from symbayes.numerics.walk import Walk

_MOST_LEADING_TERMS = 3000
_BATCH = 25
_FARTHEST_PROBE = 10**12


def integral(walk: "Walk", node: Reduction, lower: Number, upper: Number) -> Number:
    walk.shared.rough = True
    ar, index = walk.ar, node.args[1]
    ends = [ar.real(lower), ar.real(upper)]
    return ar.mp.quad(lambda t: ar.real(walk.bound({index: t}).scalar(node.body)), ends)


def long_sum(walk: "Walk", node: Reduction, first: Number, last: Number) -> Number:
    if is_finite(first) and (total := _leading_terms(walk, node, first, last)) is not None:
        return total
    raise LimitError("A sum has too many terms that matter.")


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
        if total and size <= abs(ar.real(total)) * ar.mp.eps:
            step, ceiling = _BATCH, size
            while step < _FARTHEST_PROBE and start + step <= last:
                probe = abs(ar.real(term(start + step)))
                if not probe <= ceiling:
                    return None
                step, ceiling = step * 3 // 2, probe
            return ar.real(total)
        # Terms that fall this slowly follow a power law, and would never end.
        if start - first > 10 * _BATCH and earlier * 0.8 < size < earlier:
            return None
        earlier = size
    return None
