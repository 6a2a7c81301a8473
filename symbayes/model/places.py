"""Every operation in a problem's formulas, with the line that it stands on."""

from collections.abc import Iterator
from typing import NamedTuple

from symbayes.model.conformity import Use, uses_in
from symbayes.model.problem import Law, Problem


class Place(NamedTuple):
    """A use, with its line and, if it is in a law, that law."""

    use: Use
    line: int | None
    law: Law | None = None


def places_in(problem: Problem) -> Iterator[Place]:
    for law in problem.laws:
        ends = [end for plate in law.plates for end in plate[1:]]
        for expression in (law.subject, *law.distribution.expressions, *ends):
            yield from (Place(use, law.line, law) for use in uses_in(expression, law.plates))
    for event in problem.events:
        for law in problem.laws_of(event.variable)[:1]:
            yield from (Place(use, event.line, law) for use in uses_in(event.condition, law.plates))
    others = [(formula, problem.lines.get(name)) for name, formula in problem.definitions.items()]
    others += [(part, s.line) for s in problem.summaries for part in (s.statistic, s.value)]
    others += [(assumption, None) for assumption in problem.assumptions]
    for expression, line in others:
        yield from (Place(use, line) for use in uses_in(expression))
