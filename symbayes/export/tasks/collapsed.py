"""One sweep of a collapsed Gibbs sampler, as a task.

The totals are counted once. Each item is then taken out of them, drawn anew and put back.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sympy import Basic

from symbayes.algebra.indexed import uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import Stack, is_matrix
from symbayes.algebra.support import Interval
from symbayes.answers.collapsed.entries import Entry
from symbayes.answers.collapsed.questions import collapsed_conditionals, entry_in
from symbayes.errors import UnsupportedError
from symbayes.export.calls import Logarithm
from symbayes.export.tasks.answering import Answering
from symbayes.export.tasks.draws import Sampler
from symbayes.export.tasks.requirements import Requirement
from symbayes.export.tasks.running_totals import Totals
from symbayes.export.tasks.subjects import Subject
from symbayes.export.tasks.sweeps import gibbs_sweep
from symbayes.export.tasks.task import ItemByItem, Task
from symbayes.model.questions import Ask, Kind

_IN_TOTALS = (
    "The counts and sums are made afresh in each call. Then each item is taken out of them, drawn "
    "and put back, so the time is linear in the data."
)


def is_collapsed(question: Basic) -> bool:
    return (
        isinstance(question, Ask) and question.kind is Kind.CONDITIONALS and bool(question.operands)
    )


def collapsed_sweep(
    name: str, question: Ask, answering: Answering, show: Callable[[Basic], str]
) -> Task:
    own = answering.without_futures
    parts = collapsed_conditionals(question, own.problem)
    if not parts:
        raise UnsupportedError("It leaves no unknown that the data depend on.")
    unknowns = [name for name in own.problem.unknowns if name not in question.operands]
    conditionals = [_conditional(part, own) for part in parts]
    sweep = gibbs_sweep(name, unknowns, conditionals, own.problem)
    gone = " and ".join(map(show, question.operands))
    doc = [f"One sweep of a Gibbs sampler with {gone} integrated out.", *sweep.doc[1:]]
    totals = [total for each in sweep.item_by_item.values() for total in each.totals]
    doc += [_IN_TOTALS] * bool(totals)
    doc += (f" {total.label} = {show(total.meaning)}" for total in totals)
    if sweep.turns:
        doc.append("Where a conditional ties the items together, it is worked out afresh for each.")
    record = name.title().replace("_", "").replace("Sweep", "") + "State"
    return replace(sweep, doc=tuple(doc), record=record, integrated_out=question.operands)


def _conditional(part: Ask, answering: Answering) -> Subject | ItemByItem:
    answer = answering.answer(part)
    subject = answering.subject(answer, "distribution's")
    entry = (
        entry_in(answer.question, answering.context_of(answer)) if others_in(part.given) else None
    )
    if entry is None or entry.product.tied or is_matrix(entry.prior.subject):
        return subject
    if any(uses(c, entry.product.name) for c in answer.formula_conditions):
        raise UnsupportedError("Its conditional holds only for some values of the other items.")
    return _item_by_item(entry, answering.conditions(answer))


def _item_by_item(entry: Entry, requirements: Sequence[Requirement]) -> ItemByItem:
    setting, name = entry.setting, entry.product.name
    laws = (law for law in setting.laws if not law.distribution.support.discrete)
    measured = {law.variable for law in laws if setting.item.parts(law)} - {name}
    totals, sampler = Totals(setting.tallies, measured), Sampler()
    if entry.is_a_label and isinstance(on := entry.support, Interval):
        weights = Stack(
            Logarithm(entry.product.kernel({name: entry.label})), entry.label, *on.expressions
        )
        draw = sampler.number("place", weights) + on.lower - 1
    else:
        draw = sampler(entry.law)
    draw = totals.in_totals(draw)
    plates = setting.conditioned.unknown(name).plates
    return ItemByItem(name, plates, tuple(totals.needed_by(draw)), draw, tuple(requirements))
