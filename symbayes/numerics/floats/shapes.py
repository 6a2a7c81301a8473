"""What the form of a formula shows of where a narrow peak could hide from a search."""

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Basic, Expr, Symbol, cacheit

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.nodes import Factors

WAVES = (sp.floor, sp.ceiling, sp.Mod, sp.frac, sp.sin, sp.cos, sp.tan)
LEVELLING = (*fn.PROBABILITIES, sp.tanh, sp.erf, sp.erfc, sp.atan)
_MONOTONE = (*LEVELLING, sp.exp, sp.log, sp.sinh, sp.asinh, fn.Logit, fn.PhiInverse)


def _varying(node: Basic, variable: Symbol) -> list[Basic]:
    return [arg for arg in node.args if ix.uses(arg, variable)]


def _nodes(node: Basic, variable: Symbol) -> Iterator[Basic]:
    if ix.uses(node, variable):
        yield node
        for arg in node.args:
            yield from _nodes(arg, variable)


def _is_fold(node: Basic) -> bool:
    """Whether it is the size or an even power of something that may change its sign."""
    even = node.is_Pow and node.exp.is_even and node.exp > 0
    return isinstance(node, sp.Abs) or bool(even)


@cacheit
def _turns(node: Basic, variable: Symbol) -> int:
    """How often it may turn back as the variable grows: 0, 1 at a valley, or else 2."""
    parts = _varying(node, variable)
    if not parts or not isinstance(node, Expr) or isinstance(node, ix.Element):
        return 2 * bool(parts and not isinstance(node, ix.Element))
    if not node.is_commutative or slope_and_offset(node, variable, variable):
        return 0
    if _is_fold(node):
        return min(2, 1 + 2 * _turns(parts[0], variable))
    chain = node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, (*_MONOTONE, ix.Total))
    linear = node.args and not all(arg.is_commutative for arg in parts)
    return _turns(parts[0], variable) if len(parts) == 1 and (chain or linear) else 2


def _may_peak(term: Basic, variable: Symbol) -> bool:
    """Whether a term can be large in a narrow range and negligible on both sides of it."""
    if not _varying(term, variable) or not term.is_commutative:
        return False
    if isinstance(term, fn.Indicator | fn.When | sp.Max | sp.Min):
        return sum(_crossings(node, variable) for node in _nodes(term, variable)) > 1
    if term.is_Mul or isinstance(term, Factors):
        steps = [part for part in _varying(term, variable) if _may_plunge(part)]
        several = len(_varying(term, variable)) > 1 and steps
        return bool(several) or any(_may_peak(part, variable) for part in term.args)
    return _may_plunge(term) and _turns(term, variable) > 0


def _may_plunge(factor: Basic) -> bool:
    if factor.is_Pow:
        inverse = factor.exp.is_negative and factor.base.has(sp.Add)
        return bool(inverse or not factor.exp.is_Number or abs(factor.exp) > 4)
    kinds = (*LEVELLING, sp.exp, sp.sech, sp.gamma, sp.binomial, sp.beta, fn.Indicator, ix.Product)
    return isinstance(factor, kinds)


def _crossings(node: Basic, variable: Symbol) -> int:
    """At how many places a node may switch from one case to another."""
    if node.is_Relational:
        return 1 + _turns(node.lhs - node.rhs, variable)
    if isinstance(node, sp.Max | sp.Min):
        return sum(1 + _turns(arg, variable) for arg in _varying(node, variable))
    return 0


def _has_roots(term: Basic, variable: Symbol) -> bool:
    """Whether it is a product with a valley at each of several places, as x² (x - 1)² is."""
    return term.is_Mul and sum(map(_is_fold, _varying(term, variable))) > 1


def peaked_sums(expr: Basic, variables: Sequence[Symbol]) -> list[Basic]:
    """The sums, such as mixtures, in which broad terms may cover all trace of a narrow one."""
    found = []
    for variable in variables:
        for node in _nodes(expr, variable):
            if (node.is_Add or isinstance(node, ix.Total)) and node.is_commutative:
                terms = _varying(node, variable)
                steps = {part for part in _nodes(node, variable) if isinstance(part, LEVELLING)}
                # Two steps make a peak, but a difference with no third term covers nothing.
                covered = len(steps) > 1 and not len(terms) == len(node.args) == 2
                if covered or any(_may_peak(term, variable) for term in terms):
                    found.append(node)
    return list(dict.fromkeys(found))


def may_hide(expr: Basic, variables: Sequence[Symbol]) -> bool:
    """Whether it has such a sum, or a link that may reach the same value in several places."""

    def winds(node: Basic, variable: Symbol) -> bool:
        if node.is_Relational:
            sides = (node.lhs - node.rhs).replace(sp.Abs, lambda inside: inside)
            return _turns(sides, variable) > 0
        terms = sp.Add.make_args(node.exp if isinstance(node, sp.exp) else node)
        if (node.is_Add or isinstance(node, sp.exp)) and any(
            _has_roots(t, variable) for t in terms
        ):
            return True
        if isinstance(node, sp.exp):
            powers = (term.as_independent(variable)[1] for term in terms)
            return any(
                p.is_Pow and p.base == variable and p.exp.is_Integer and p.exp > 2 for p in powers
            )
        folded = _is_fold(node) and node.args[0].is_Add
        return isinstance(node, WAVES) or (folded and _turns(node.args[0], variable) > 0)

    winding = any(winds(node, v) for v in variables for node in _nodes(expr, v))
    return winding or bool(peaked_sums(expr, variables))
