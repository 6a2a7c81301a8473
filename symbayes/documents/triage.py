"""Formulas that have a relation but claim nothing: conditions, given values and assumptions."""

import re

from sympy import Basic, Expr, Ge, Le, Symbol, Tuple

from symbayes.algebra.indexed import Element, Reduction, names_in, uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import Entries, is_matrix, name_of
from symbayes.check.links import written_names
from symbayes.documents.definitions import is_range
from symbayes.documents.laws import density_in
from symbayes.documents.statements import Statement
from symbayes.families.base import Distribution
from symbayes.families.written import Written
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.notation.latex.commands import CODE
from symbayes.notation.latex.pieces import Pieces, split, within
from symbayes.notation.latex.spelling import decorated, is_base

DEFINITION = "a definition"
GIVEN = "a given value"
CONDITION = "a condition"
POSED = "an equation that sets a value, or is to be solved"
OTHER_MODEL = "a remark on another model"
OTHER_EXERCISE = "part of another exercise"
IN_WORDS = "in words"

_ORDERS = {Relation.LESS: Le, Relation.AT_MOST: Le, Relation.GREATER: Ge, Relation.AT_LEAST: Ge}


def by_its_form(statement: Statement) -> str | None:
    """Why it is passed over, where that shows without reading it."""
    chain = statement.chain
    if statement.restated_at is not None:
        return f"part of the law on line {statement.restated_at}"
    is_a_sign = [piece.kind for piece in chain.pieces] == ["link"]
    if is_a_sign and re.match(r"[,.)]|[a-z]+\b(?!\()", statement.prose.after):
        return IN_WORDS
    if chain.is_aside:
        return "a remark beside a line"
    if chain.lead.endswith(":") and chain.lead.split()[0].strip(":") in ("h", "m"):
        return "a hypothesis"
    if chain.links == ["~"] and density_in(statement.sides[1]) is not None:
        return "a draw from a density that it only names"
    if is_range(statement):
        return "the range of an index"
    if len(chain.links) == 1 and any(piece.text == CODE for piece in within(chain.pieces)):
        return "worked out by the document's code"
    has_bar = any(piece.is_sign("|") for piece in statement.sides[0])
    if chain.links == ["="] and has_bar and is_simple(statement.sides[1]):
        return CONDITION
    parts = split(split(chain.pieces, "on")[0], "<", "<=", ">", ">=", "!=", "in")
    is_bound = any(piece.is_sign("in") for piece in chain.pieces) or all(map(is_simple, parts))
    return CONDITION if not chain.links and is_bound else None


def is_simple(side: Pieces) -> bool:
    """A number, a name, or a list of names."""
    for part in split(side, ","):
        waiting = [piece for piece in reversed(part) if not piece.is_sign("-", "…", "oo", "%")]
        if waiting and (is_base(waiting[-1]) or waiting[-1].kind == "number"):
            decorated(waiting)
        if waiting:
            return False
    return True


def gives_a_letter_itself(statement: Statement, claim: Claim) -> bool:
    """`Y = y` and `θ^{(s+1)} = θ^{(s)}` hold only since both sides are read as one name."""
    if not isinstance(claim, ChainClaim) or not all(s and is_simple(s) for s in statement.sides):
        return False
    letters = {side[0].text.lower() for side in statement.sides}
    return len(letters) == len({side.expression for side in claim.sides}) == 1


def supposition(claim: Claim) -> tuple[Basic, ...]:
    """The inequalities of "suppose that a ≤ b", as conditions."""
    if not isinstance(claim, ChainClaim) or any(r not in _ORDERS for r in claim.relations):
        return ()
    sides = [side.expression for side in claim.sides]
    if any(side.has(Ask) or not side.is_commutative for side in sides):
        return ()
    return tuple(_ORDERS[r](*sides[k : k + 2]) for k, r in enumerate(claim.relations))


def bounds_a_constant(claim: Claim, problem: Problem) -> bool:
    """`n ≥ 135/4` says which n would do, and nothing about the n that the exercise has."""
    if not isinstance(claim, ChainClaim) or not all(r.is_inequality for r in claim.relations):
        return False
    constants = problem.values.keys() - {*problem.variables}
    sides = Tuple(*(side.expression for side in claim.sides))
    return not sides.has(Ask) and any(side in constants for side in sides)


def values_given(claim: Claim, problem: Problem) -> list[tuple[Expr, Expr]]:
    """The names, entries and statistics that a chain such as `a = b = 1` sets to its last side."""
    is_equation = isinstance(claim, ChainClaim) and not any(
        r is Relation.PROPORTIONAL or r.is_inequality for r in claim.relations
    )
    if not (is_equation and isinstance(claim, ChainClaim)):
        return []
    *lefts, value = (problem.written_out(side.expression) for side in claim.sides)
    if names_in(value) or value.has(Ask) or not (value.is_Rational or isinstance(value, Entries)):
        return []
    alike = (left for left in lefts if left.is_commutative == value.is_commutative)
    return [(left, value) for left in alike if _is_settable(left, problem)]


def _is_settable(left: Expr, problem: Problem) -> bool:
    names = names_in(left)
    if left.has(Ask) or not names or not names <= problem.names or uses(left, *problem.unknowns):
        return False
    is_entry = isinstance(left, Element) and not names_in(Tuple(*left.indices))
    is_statistic = left.has(Reduction) and uses(left, *problem.data)
    return is_entry or is_statistic or len(names) == 1 or name_of(left).is_Symbol


def law_assumed(claim: Claim, problem: Problem) -> tuple[Symbol, Distribution] | None:
    """The variable and the law of a claim that is given no data, and so may set a model up."""
    if isinstance(claim, LawClaim):
        subject, law = (
            problem.written_out(claim.subject),
            claim.distribution.mapped(problem.written_out),
        )
    elif isinstance(claim, ChainClaim):
        subject, right = (problem.written_out(side.expression) for side in claim.sides[:2])
        is_density = isinstance(subject, Ask) and subject.kind is Kind.DENSITY and subject.operands
        if not is_density or right.has(Ask) or name_of(subject.operands[0]) not in problem.unknowns:
            return None
        if is_matrix(right):
            return None  # It lists the probabilities of values that it doesn't give.
        support = problem.laws_of(name_of(subject.operands[0]))[0].distribution.support
        law = Written.of(right, subject.operands[0], support, normalised=False)
    else:
        return None
    names = [name for name in problem.variables if uses(subject.args[1], name)]
    if not names or subject.scope is Scope.REST or others_in(subject.given):
        return None
    used = names_in(subject.args[2]).union(*map(written_names, law.expressions))
    is_derived = not used.isdisjoint(problem.descendants(names[0]) | set(problem.data) - set(names))
    parents = {n for stated in problem.laws_of(names[0]) for n in stated.names} & set(
        problem.unknowns
    )
    is_marginal = not problem.descendants(names[0]) and used.isdisjoint(parents)
    return None if is_derived or is_marginal else (names[0], law)
