"""A question given a sufficient statistic, as in `μ | x̄`, is that question given the data."""

from sympy import Basic, Dummy, Eq, Expr, Symbol, Tuple

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import Reduction, names_in, substitute, uses
from symbayes.check.sums import opened
from symbayes.check.truths.truths import Truths
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind


def given_all_data(ask: Ask, truths: Truths) -> Ask:
    """The question as it is, unless the true law is seen to need only the statistics given."""
    model = truths.model
    cores = {item: core for item in ask.given if (core := _core(item, model)) is not None}
    targets = [name for name in model.variables if uses(Tuple(*ask.operands), name)]
    if not (cores and targets and set(targets).isdisjoint(model.data)):
        return ask
    data = [name for name in model.data if uses(Tuple(*cores), name)]
    given = [*dict.fromkeys([*(item for item in ask.given if item not in cores), *data])]
    answer = truths.general(Ask.of(Kind.LAW, *targets, given=given, scope=ask.scope))
    if answer is None or answer.distribution is None:
        return ask
    parts = Tuple(*answer.distribution.expressions)
    while labels := {label: label.meaning for label in parts.atoms(Alias) - {*model.variables}}:
        parts = substitute(parts, labels)
    known = {_in_one_index(core) for core in cores.values()}
    parts = opened(parts)
    parts = parts.xreplace(
        {r: Dummy() for r in parts.atoms(Reduction) if _in_one_index(r) in known}
    )
    if uses(parts, *data):
        return ask
    return Ask.of(ask.kind, *ask.operands, given=given, scope=ask.scope)


def _core(item: Basic, model: Problem) -> Reduction | None:
    """The sum or extreme of the data that the item is a multiple of. A value must be the file's."""
    stated = (s.statistic for s in model.summaries if {s.statistic, s.value} == set(item.args))
    item = next(stated, item) if isinstance(item, Eq) else item
    variables = names_in(item).intersection(model.variables)
    if not (isinstance(item, Expr) and variables and variables <= set(model.data)):
        return None
    factors = [factor for factor in opened(item).as_ordered_factors() if uses(factor, *variables)]
    return factors[0] if len(factors) == 1 and isinstance(factors[0], Reduction) else None


def _in_one_index(node: Reduction) -> Basic:
    return Tuple(Symbol(type(node).__name__), *node.args).xreplace({node.plate.index: Symbol("#")})
