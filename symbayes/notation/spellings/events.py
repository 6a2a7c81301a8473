"""Probabilities of events, as in `P(D) = 0.01` and `P(T | D) = 0.95`, as a model.

An event is a variable that is 1 if it happens and 0 if not. Each variable gets a table of its
probabilities given those before it. A table that isn't typed in full is worked out from the other
statements, each of which is a linear equation in the probabilities of the outcomes. Independence
is used only where a line states it.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod
from typing import NamedTuple

from sympy import Expr, Matrix, S

from symbayes.algebra.tidy import is_zero
from symbayes.errors import ModelError, UnsupportedError
from symbayes.model.positions import on_line
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.limits import MOST_OUTCOMES, at_most
from symbayes.notation.spellings.independence import (
    Independence,
    check_independence,
    independence_in,
)
from symbayes.notation.spellings.propositions import (
    CERTAIN,
    FALSE,
    TRUE,
    Proposition,
    around_bar,
    check_not_repeated,
    proposition_in,
    with_complements,
)
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.spellings.survey import Survey, sides_of
from symbayes.notation.text.names import GREEK_WORDS, key
from symbayes.notation.text.parser import parse
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import DENSITY

PROBABILITY = rf"(?P<letter>P |Pr |Prob |{DENSITY.replace(' ', '_')} )(?P<inside>\(\) |\[i\] )"
_OF_A_TEST = {
    "prevalence": "P(disease)",
    "sensitivity": "P(positive | disease)",
    "specificity": "P(negative | !disease)",
}
_PARTITION = "hypothesis"
_States = dict[str, str]


class _Stated(NamedTuple):
    event: Proposition
    given: Proposition
    value: list[Token]
    line: Line

    @property
    def names(self) -> list[str]:
        return [each.name for part in (self.given, self.event) for each in part.literals()]

    def mapped(self, rule: "dict[str, Proposition]") -> "_Stated":
        event, given = (part.mapped(lambda x: rule.get(x.name, x)) for part in self[:2])
        return self._replace(event=event, given=given)


def with_events_as_laws(
    survey: Survey, declared: Collection[str]
) -> tuple[list[Line], dict[str, bool]]:
    """The lines, and for each name that has a table, whether it is an event."""
    stated, others = list[_Stated](), list[Line]()
    lines = [*_screening(survey)] or survey.lines
    rest = [line for line in lines if not matched(f"{PROBABILITY}= .+", line.tokens)]
    survey = Survey(rest, survey.given)
    for line, after in zip(lines, [*lines[1:], None], strict=False):
        has_range = after is not None and after.source == line.source and after.head == "assume"
        found = [] if has_range else _stated(line, survey, declared)
        stated += found
        others += [] if found else [line]
    if not stated:
        return others, {}
    names = {name for each in stated for name in each.names}
    stated = [
        each._replace(
            event=with_complements(each.event, names), given=with_complements(each.given, names)
        )
        for each in stated
    ]
    names = {name for each in stated for name in each.names}
    said = [independence_in(line, names, {*map(key, survey.drawn)}) for line in others]
    others = [_observed(line, names) for line, each in zip(others, said, strict=True) if not each]
    independence = [*filter(None, said)]
    literals = (each for s in stated for side in s[:2] for each in side.literals())
    events = {each.name for each in literals if not each.is_valued}
    with on_line(stated[0].line.source.line):
        stated, definitions = _with_partitions(stated, survey, independence)
        laws = _Tables(stated, survey, independence).laws()
    return [*laws, *definitions, *others], {name: name in events for name in names}


def _screening(survey: Survey) -> Iterator[Line]:
    """A test's three rates are a model by themselves, in a file that has no other."""
    rates = [sides_of(line, "=") for line in survey.lines]
    if sorted(((each and each.name) or "").lower() for each in rates) == sorted(_OF_A_TEST):
        for line in survey.lines:
            name, _, *value = line.tokens
            # A number above 1 stands in the table itself, which refuses it in plain words.
            is_too_large = re.fullmatch(r"\d+\.?\d*", typed(value)) and float(typed(value)) > 1
            rate = value if is_too_large else [name]
            yield line.saying(filled(_OF_A_TEST[name.value.lower()] + " = {0}", name, rate))
            yield line


def _stated(line: Line, survey: Survey, declared: Collection[str]) -> list[_Stated]:
    """One for each side of `P(A) = P(B) = 1/2`, or none if the line is something else."""
    *lefts, value = parted(line.tokens, "=") if not line.head else [[]]
    found = []
    for left in lefts:
        call = matched(PROBABILITY, left)
        sides = (
            around_bar(call["inside"]) if call and call["letter"][0].value not in declared else None
        )
        if not sides or not value or has(value, "for", "if", "on", "~"):
            return []
        words = set(names_in(left[1:]))
        parameters = {*survey.drawn, *GREEK_WORDS, *names_in(value)}
        if sides[0].is_valued and all(
            each.name in parameters and not each.is_valued for each in sides[1].literals()
        ):
            sides, words = (sides[0], CERTAIN), set()  # P(X = 1 | θ) = θ holds for each θ.
        literals = [each for side in sides for each in side.literals()]
        is_density = any(
            not each.is_valued
            and (
                each.name in survey.parents or each.name in GREEK_WORDS or each.name in survey.drawn
            )
            for each in literals
        )
        if is_density or words.intersection(names_in(value)):
            return []
        found.append(_Stated(*sides, value, line))
    return found


def _observed(line: Line, names: Collection[str]) -> Line:
    """`observe T` says that T happened."""
    found = proposition_in(line.tokens) if line.head == "observe" else None
    found = with_complements(found, names) if found else None
    if found and {each.name for each in found.literals()} <= {*names}:
        check_not_repeated(found, line.tokens[0])
    states = found.states if found else None
    if not states or not set(states) <= set(names):
        return line
    at = line.tokens[0]
    return line.saying(joined([filled(f"{{0}} = {s}", at, name) for name, s in states.items()]), "")


def _number(value: Run) -> Expr:
    return Builder(Vocabulary()).scalar(parse(value))


def _is_no_probability(value: Expr) -> bool:
    return bool(value.is_number and (value.is_negative or (1 - value).is_negative))


def _with_partitions(
    stated: list[_Stated], survey: Survey, independence: Sequence[Independence]
) -> tuple[list[_Stated], list[Line]]:
    """Hypotheses that stand alone after bars, and whose chances sum to 1, are one variable."""
    priors = {
        s.event.name: s
        for s in stated
        if s.event.kind == "is" and not s.given.parts and s.given.kind == "and"
    }
    literals = [each for s in stated for side in s[:2] for each in side.literals()]
    excluded = {each.name for each in literals if each.state != TRUE or each.is_valued}
    excluded |= {
        e.name for s in stated if s.given.kind == "is" or s.given.parts for e in s.event.literals()
    }
    excluded |= {
        each.name for s in stated for side in s[:2] for each in side.literals() if side.parts
    }
    excluded |= {name for each in independence for name in each.names}
    alone = (s.given.name for s in stated if s.given.kind == "is")
    members = [name for name in dict.fromkeys(alone) if name not in excluded]
    if len(members) < 2:
        return stated, []
    at, line = stated[0].value[0], stated[0].line
    if missing := [name for name in members if name not in priors]:
        other = next(name for name in members if name != missing[0])
        raise ModelError(
            f"{missing[0]} has no probability.",
            f"Add `P({missing[0]}) = …`. "
            f"If it is the opposite of {other}, write `not {other}` for it.",
        )
    if not is_zero((total := sum(_number(priors[name].value) for name in members)) - 1):
        raise ModelError(
            f"The probabilities of {', '.join(members)} sum to {total}, so they are not all the "
            "possibilities, of which just one holds.",
            "Correct them, or add the one that is missing.",
        )
    variable = survey.spare(_PARTITION)
    states = {
        name: Proposition("is", (), variable, str(k), True) for k, name in enumerate(members, 1)
    }
    definitions = (
        filled("{0} = 1{{1}}", at, name, state.tokens(at)) for name, state in states.items()
    )
    return [each.mapped(states) for each in stated], [line.saying(d) for d in definitions]


class _Tables:
    def __init__(
        self, stated: list[_Stated], survey: Survey, independence: Sequence[Independence]
    ) -> None:
        self.stated, self.independence, self.at = stated, independence, stated[0].value[0]
        self.states: dict[str, list[str]] = {}
        self.valued: set[str] = set()
        for literal in (
            each for s in stated for side in (s.given, s.event) for each in side.literals()
        ):
            self.states[literal.name] = [
                *dict.fromkeys([*self.states.get(literal.name, []), literal.state])
            ]
            self.valued.update([literal.name] * literal.is_valued)
        for name, states in self.states.items():
            if set(states) <= {TRUE, FALSE} and name not in survey.parents:
                self.states[name] = [TRUE, FALSE]
        self.parents: dict[str, list[str]] = {name: [] for name in self.states}
        self.typed: dict[tuple[str, frozenset[tuple[str, str]]], dict[str, _Stated]] = {}
        for each in stated:
            self._enter(each)

    def _enter(self, each: _Stated) -> None:
        given, name = each.given.states, each.event.name
        if _is_no_probability(_number(each.value)):
            raise ModelError(
                f"{typed(each.value)} is no probability.",
                "Give a number from 0 to 1, or a percentage with its `%`.",
                *each.value[0].position,
            )
        if each.event.kind == "is" and given is not None and name not in given:
            self.parents[name] = [*dict.fromkeys([*self.parents[name], *given])]
            row = self.typed.setdefault((name, frozenset(given.items())), {})
            if row.setdefault(each.event.state, each) is not each:
                raise ModelError(
                    f"{self._shown(name, each.event.state, given)} is given twice.",
                    "Keep one.",
                    each.line.source.line,
                )

    def laws(self) -> list[Line]:
        try:
            order = [*TopologicalSorter(self.parents).static_order()]
        except CycleError:
            return self._worked_out([*self.states])
        gaps = [gap for name in order for gap in self._gaps(name, self.parents[name])]
        entered = sum(
            len(self._row(name, given))
            for name in order
            for given in self._cases(self.parents[name])
        )
        if gaps or entered < len(self.stated):
            return self._worked_out(order)
        check_independence(self.independence, self._dependencies())
        return [self._law(name, self.parents[name], None) for name in order]

    def _dependencies(self) -> dict[str, list[str]]:
        """The parents, with the variables in each one's formulas, as in `P(X = 0 | t) = t/3`."""
        found = {name: [*parents] for name, parents in self.parents.items()}
        for each in self.stated:
            own = found[each.event.name]
            used = dict.fromkeys(map(key, names_in(each.value)))
            own += [name for name in used if name in found and name not in own]
        try:
            return {name: found[name] for name in TopologicalSorter(found).static_order()}
        except CycleError:
            raise _contradiction() from None

    def _cases(self, names: Sequence[str]) -> list[_States]:
        at_most(MOST_OUTCOMES, prod(len(self.states[name]) for name in names), "outcomes")
        return [
            dict(zip(names, each, strict=True))
            for each in product(*map(self.states.__getitem__, names))
        ]

    def _row(self, name: str, given: _States) -> dict[str, _Stated]:
        return self.typed.get((name, frozenset(given.items())), {})

    def _gaps(self, name: str, parents: Sequence[str]) -> Iterator[str]:
        """The entries that its table lacks. One in each row follows from the others."""
        for given in self._cases(parents):
            missing = [state for state in self.states[name] if state not in self._row(name, given)]
            yield from (self._shown(name, state, given) for state in missing[:-1])

    def _shown(self, name: str, state: str, given: _States) -> str:
        def said(name: str, state: str) -> str:
            return f"{name} = {state}" if name in self.valued else "not " * (state == FALSE) + name

        condition = ", ".join(said(*pair) for pair in given.items())
        return f"P({said(name, state)}{' | ' * bool(given)}{condition})"

    def _worked_out(self, order: Sequence[str]) -> list[Line]:
        """Each variable given all those before it, by the one joint distribution that fits."""
        outcomes, values = self._cases(order), [_number(each.value) for each in self.stated]
        gaps = (gap for name in order for gap in self._gaps(name, self.parents[name]))
        full = (gap for k, name in enumerate(order) for gap in self._gaps(name, order[:k]))
        missing = next(gaps, None) or next(full, None)
        too_few = ModelError(
            "The probabilities that are given don't settle all the others.", f"Add `{missing} = …`."
        )
        if self.independence or not all(value.is_Rational for value in values):
            raise (
                too_few
                if missing
                else UnsupportedError(
                    "More probabilities are given than are needed, and they can't be compared.",
                    "Remove those that follow from the others.",
                )
            )
        rows = [
            [int(each.given.holds(o)) * (int(each.event.holds(o)) - value) for o in outcomes]
            for each, value in zip(self.stated, values, strict=True)
        ]
        try:
            masses, free = Matrix([*rows, [1] * len(outcomes)]).gauss_jordan_solve(
                Matrix([0] * len(rows) + [1])
            )
        except ValueError:
            raise _contradiction() from None
        if free:
            raise too_few
        joint = [*zip(outcomes, masses, strict=True)]
        is_possible = (
            any(mass for o, mass in joint if each.given.holds(o)) for each in self.stated
        )
        if any(mass < 0 for mass in masses) or not all(is_possible):
            raise _contradiction()
        return [self._law(name, order[:k], joint) for k, name in enumerate(order)]

    def _entry(
        self, name: str, state: str, given: _States, joint: list[tuple[_States, Expr]] | None
    ) -> Run:
        row = self._row(name, given)
        if state in row:
            return row[state].value
        if joint is None:
            return filled("1 - ({0})", self.at, joined([each.value for each in row.values()], "+"))
        part, whole = (
            sum((m for o, m in joint if each.items() <= o.items()), S.Zero)
            for each in ({**given, name: state}, given)
        )
        return filled(str(part / whole if whole else S.One / len(self.states[name])), self.at)

    def _law(
        self, name: str, parents: Sequence[str], joint: list[tuple[_States, Expr]] | None
    ) -> Line:
        states, cases, at = self.states[name], self._cases(parents), self.at
        for given in cases:
            row = self._row(name, given)
            total = sum((_number(each.value) for each in row.values()), S.Zero)
            if not is_zero(total - 1) if len(row) == len(states) else _is_no_probability(total):
                listed = " and ".join(self._shown(name, state, given) for state in [*row][:3])
                raise ModelError(
                    f"{listed}{' and so on' * (len(row) > 3)} sum to {total}, not to 1.",
                    "Correct them, or add the value that is missing.",
                )

        def chance(state: str) -> list[Token]:
            *first, last = ([*self._entry(name, state, given, joint)] for given in cases)
            tests = (
                joined([filled(f"{{0}} = {s}", at, n) for n, s in g.items()], "and") for g in cases
            )
            pieces = [filled("{0} if {1}", at, *pair) for pair in zip(first, tests, strict=False)]
            return filled("cases({0}, {1} otherwise)", at, joined(pieces), last) if first else last

        line = next(
            (each.line for each in self.stated if name in each.names[-1:]), self.stated[0].line
        )
        at = line.tokens[0]
        if states == [TRUE, FALSE]:
            return line.saying(filled("{0} ~ Bernoulli({1})", at, name, chance(TRUE)))
        values, weights = (
            joined([filled(state, at) for state in states]),
            joined([*map(chance, states)]),
        )
        return line.saying(
            filled("{0} ~ Discrete([{1}], weights=[{2}])", at, name, values, weights)
        )


def _contradiction() -> ModelError:
    return ModelError(
        "The probabilities that are given contradict each other.",
        "Check each, and that those of all the possibilities sum to 1.",
    )
