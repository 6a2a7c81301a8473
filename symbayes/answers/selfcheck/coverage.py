"""Which checks reach an answer itself, and not just the steps before it."""

from typing import Any

from sympy import Basic, Expr, Tuple

from symbayes.algebra.indexed import Reduction, uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.support import conjuncts
from symbayes.answers.context import Context
from symbayes.answers.result import Check, Result, at_centres
from symbayes.answers.selfcheck.definitions import is_joint_mode, meets_its_definition
from symbayes.answers.selfcheck.meaning import confirmed, probes_of
from symbayes.families.base import Distribution
from symbayes.model.bars import names_after_bar
from symbayes.model.questions import Ask, Gives, Kind, Scope, asks_in


def checks_of(
    context: Context, question: Basic, found: Result[Any], known: set[Basic]
) -> frozenset[Check]:
    """None if no comparison could be made. Raises `SelfCheckError` on a clear disagreement.

    `known` has the pairs of a question and a formula that were confirmed before, and is added to.
    """
    # Arithmetic between questions is a step that no check of a step covers.
    of_steps = of_the_steps(found) if isinstance(question, Ask) else frozenset()
    if isinstance(question, Ask) and question.kind.form.binds:
        return of_steps | {Check.LITERAL} if _is_seen(context, question, found) else of_steps
    if isinstance(question, Ask) and question.kind is Kind.MODE and question.operands[1:]:
        return frozenset([Check.LITERAL] * is_joint_mode(context, question, found))
    question = _with_checked_values(context, question)
    pairs = _to_compare(context, question, found)
    fresh = [pair for pair in pairs if Tuple(*pair) not in known]
    seen = [p for p in fresh if confirmed(context, *p, found.conditions, thorough=not of_steps)]
    known.update(Tuple(*pair) for pair in seen if found.general)
    return of_steps | {Check.LITERAL} if seen or len(fresh) < len(pairs) else of_steps


def _is_seen(context: Context, ask: Ask, found: Result[Any]) -> bool:
    """One of several names' values is checked with the others."""
    if ask.binding.ranges[1:] and ask.operands[1:]:
        ask = ask.asking(ask.kind, ask.binding)
        if (whole := context.results.get((ask, frozenset()))) is None:
            return False
        found = whole
    return meets_its_definition(context, ask, found)


def _with_checked_values(context: Context, node: Basic) -> Basic:
    """An optimum or a solution has no literal value, so its own stands for it once it is checked.

    That is only so where no bar around it gives it other values, or averages over its names, and
    where it holds for every value of a running index.
    """
    if not any(ask.kind.form.binds for ask in node.atoms(Ask)):
        return node
    if isinstance(node, Reduction):
        asks = (ask for ask in node.atoms(Ask) if ask.kind.form.binds)
        answers = filter(None, (context.results.get((ask, frozenset())) for ask in asks))
        if any(uses(Tuple(*each.conditions), node.plate.index) for each in answers):
            return node
    if isinstance(node, Ask) and node.kind.form.binds:
        found = context.results.get((node, frozenset()))
        is_number = found and isinstance(found.value, Expr) and not is_matrix(found.value)
        is_seen = found and is_number and (of_the_steps(found) or _is_seen(context, node, found))
        return at_centres(found.value) if found and is_seen else node
    if isinstance(node, Ask):
        items = [part for item in node.given for part in conjuncts(item)]
        rest = [item for item in items if not item.has(Ask)]
        inner = frozenset().union(*map(names_after_bar, asks_in(Tuple(*node.args[1:3]))))
        is_plain = all(item.is_Symbol for item in rest) and inner <= {*rest}
        if not is_plain or (len(rest) < len(items) and node.args[1].has(Ask)):
            return node
    return rebuilt(node, [_with_checked_values(context, arg) for arg in node.args])


def of_the_steps(found: Result[Any]) -> frozenset[Check]:
    """A law that took no step is one of the model's own, so the identity holds as it stands."""
    as_stated = frozenset([Check.IDENTITY] if isinstance(found.value, Distribution) else [])
    return (found.checks or as_stated) if found.covered else frozenset()


def _to_compare(context: Context, question: Basic, found: Result[Any]) -> list[tuple[Any, Any]]:
    if not isinstance(question, Ask):
        return [(question, found.value)]
    if not isinstance(found.value, Distribution):
        form = question.kind.form
        numeric = form.gives is not Gives.OTHER and (form.of_parameters or not form.of_model)
        return [(question, found.value)] if numeric else []
    if question.kind is not Kind.LAW or (found.covered and _has_plain_bar(question, context)):
        return []
    # Given the other entries a probe is costly, and the identity has fixed the law's shape.
    most = 1 if found.covered and others_in(question.given) else None
    return [*probes_of(question, found.value)][:most]


def _has_plain_bar(ask: Ask, context: Context) -> bool:
    """Whether it is conditional on the file's observations, or on everything, or on nothing."""
    problem = context.problem
    observations: set[Expr] = {*problem.observed, *(event.condition for event in problem.events)}
    own = (each for each in others_in(ask.given) if ask.args[1].has(each.entry))
    return ask.scope is Scope.REST or not ask.given or set(ask.given) - {*own} == observations
