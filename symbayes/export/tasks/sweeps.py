"""One sweep of a Gibbs sampler, as a task: which entries of each unknown are drawn together.

Entries that don't enter one another's conditionals are drawn at once. Those of a chain are drawn
in alternate sets, and those that share a sum, as a regression's coefficients do, one after another.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from sympy import And, Basic, Dummy, Eq, Expr, Mod, Symbol, Tuple

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Plate, uses
from symbayes.algebra.matrices import is_matrix, name_of
from symbayes.engine.coupling import periods_of
from symbayes.errors import UnsupportedError
from symbayes.export.calls import Slice
from symbayes.export.tasks.draws import Sampler
from symbayes.export.tasks.mixing import needed_to_mix
from symbayes.export.tasks.subjects import Subject, shape_of_part, stacked_over
from symbayes.export.tasks.task import ItemByItem, Task, Turns
from symbayes.model.problem import Problem

_DOC = (
    "One sweep of a Gibbs sampler: each unknown is drawn from its full conditional.",
    "Pass the current state by name. The result is the next state.",
)
_MOST_SETS = 9
"""Each set of entries repeats the formula. This many serve a grid with neighbours two away."""


def gibbs_sweep(
    name: str,
    unknowns: Sequence[Symbol],
    conditionals: Sequence[Subject | ItemByItem],
    problem: Problem,
) -> Task:
    """The problem's other unknowns have been integrated out."""
    if any(isinstance(each, Subject) and each.parts[1:] for each in conditionals):
        raise UnsupportedError("It needs one conditional for each unknown.")
    sampler, latest = Sampler(), dict[Symbol, Symbol]()
    drawn, shapes, turns, by_items = list[tuple[Symbol, Expr]](), {}, {}, {}
    for unknown, conditional in zip(unknowns, conditionals, strict=True):
        if isinstance(conditional, ItemByItem):
            new = Dummy(f"{unknown.name}_next")
            by_items[new] = conditional.renamed(latest)
            drawn.append((new, by_items[new].inputs))
            latest[unknown], shapes[new] = new, tuple(plate.upper for plate in conditional.plates)
            continue
        (part,) = conditional.parts
        part = replace(part, subject=part.subject.xreplace({name_of(part.subject): unknown}))
        draw = partial(sampler.step, part.distribution, part.subject)
        parameters = Tuple(*part.distribution.expressions)
        for label, formula, axis in entry_updates(part.subject, part.plates, parameters, draw):
            new = Dummy(f"{unknown.name}_{label}")
            if axis is not None:
                turns[new], latest[unknown] = Turns(unknown, axis, part.plates[axis]), new
            drawn.append((new, formula.xreplace(latest)))
            latest[unknown], shapes[new] = new, shape_of_part(part)
    fixed = (r for each in conditionals for r in each.requirements if r.names.isdisjoint(unknowns))
    to_mix = needed_to_mix(problem, set(problem.unknowns).difference(unknowns))
    state, fields = Tuple(*latest.values()), tuple(unknown.name for unknown in latest)
    sliced = (unknown for unknown, new in latest.items() if dict(drawn)[new].has(Slice))
    notes = [
        f"{each.name} has no exact draw, and moves by a step of slice sampling." for each in sliced
    ]
    task = Task(name, (*_DOC, *notes), state, (*fixed, *to_mix), "State", fields)
    return replace(task, drawn=tuple(drawn), shapes=shapes, turns=turns, item_by_item=by_items)


def entry_updates(
    subject: Expr, plates: Sequence[Plate], parameters: Basic, value: Callable[[], Expr]
) -> Iterator[tuple[str, Expr, int | None]]:
    """Each with a word for its result, and the axis along which it is to be repeated, if any.

    `value` gives the subject's next one, which depends on other entries through the `parameters`.
    """
    name = name_of(subject)
    if not uses(parameters, name):
        yield "next", stacked_over(value(), plates), None
        return
    periods = periods_of(parameters, [name], plates)
    if all(periods) and len(sets := [*product(*map(range, periods))]) <= _MOST_SETS:
        for number, remainders in enumerate(sets, 1):
            pairs = zip(plates, periods, remainders, strict=True)
            chosen = And(*(Eq(Mod(p.index - r, period), 0) for p, period, r in pairs if period > 1))
            either = _either(chosen, value(), subject)
            yield "next" if number == len(sets) else "so_far", stacked_over(either, plates), None
        return
    axis, *others = (axis for axis, period in enumerate(periods) if period != 1)
    if others:
        raise UnsupportedError(f"The entries of {name} depend on one another along two indices.")
    yield "next", stacked_over(value(), (*plates[:axis], *plates[axis + 1 :])), axis


def _either(chosen: Basic, new: Expr, old: Expr) -> Expr:
    if is_matrix(new):
        return Indicator(chosen) * new + Indicator(~chosen) * old
    return When(chosen, new, old)
