"""The support that a claimed density states for itself, by an indicator or by cases.

A density that states none is taken to be meant on the prior's support. One that does is held to it.
"""

from sympy import Add, Expr, Ge, Gt, Le, Lt, Mul, S, Symbol, Tuple

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Product, uses
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval
from symbayes.model.problem import Problem
from symbayes.model.questions import APPROXIMATIONS, FUNCTIONS_OF_PARAMETERS, Ask, Kind


def outruns_the_prior(ask: Ask, model: Problem) -> bool:
    """Whether it is a function of parameters beyond their prior's support, as a likelihood is."""
    if ask.kind is Kind.DENSITY and ask.scope in APPROXIMATIONS:
        return all(each.is_Symbol and model.descendants(each) for each in ask.operands)
    return ask.kind in FUNCTIONS_OF_PARAMETERS


def reaches_past_the_prior(side: Expr, name: Symbol, model: Problem) -> bool:
    """Whether a case of the side ends at or past an end of a continuous prior, as `t > 0` may.

    The side then says what the density is out there, even if it is nowhere 0.
    """
    prior = model.laws_of(name)[0].distribution
    support = prior.support
    if not isinstance(support, Interval) or support.discrete or support.periodic or prior.atoms:
        return False
    cases = Tuple(*(node.args[0] for node in side.atoms(When, Indicator)))
    tests = (test for test in cases.atoms(Lt, Le, Gt, Ge) if name in test.args)
    ends = (end for test in tests for end in test.args if end.is_number)
    gaps = (gap for end in ends for gap in (end - support.lower, support.upper - end))
    return any(gap.is_extended_nonpositive for gap in gaps)


def stated_support(side: Expr, name: Symbol) -> Expr:
    """A formula that is 0 just where the side's own conditions on the name make the side 0."""
    if side == 0 or not uses(side, name):
        return S.Zero if side == 0 else S.One
    if isinstance(side, Indicator):
        return side
    if side.is_Mul or isinstance(side, Factors):
        return Mul(*(stated_support(factor, name) for factor in side.args))
    if side.is_Pow and not side.exp.could_extract_minus_sign():
        return stated_support(side.base, name)
    if isinstance(side, Product):
        each = stated_support(side.body, name)
        return each if each == 1 else Product(each, *side.plate)
    if side.is_Add:
        terms = [stated_support(term, name) for term in side.args]
        return S.One if S.One in terms else Add(*terms)
    if isinstance(side, When):
        then, otherwise = (stated_support(case, name) for case in side.args[1:])
        return then if then == otherwise else When(side.args[0], then, otherwise)
    return S.One
