"""What a statement is judged against: the model, or the model as the author has changed it."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.indexed import Element, Plate, Reduction, names_in, uses
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import Entries, Eye, entry, is_matrix, name_of
from symbayes.check import Judge, Verdict
from symbayes.check.readings import Reading
from symbayes.documents.definitions import Definition
from symbayes.documents.drafts.algebra import empty_model
from symbayes.documents.matching import Author
from symbayes.documents.statements import Statement
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.base import Distribution, Family
from symbayes.families.continuous.normal import Normal
from symbayes.families.written import Flat
from symbayes.model.claims import Claim
from symbayes.model.instances import instance, without_values
from symbayes.model.problem import Problem, Summary, Value
from symbayes.model.questions import Scope
from symbayes.model.structure import validated
from symbayes.notation import answers, read_problem
from symbayes.notation.claims import ClaimReader
from symbayes.notation.latex import Lookup, tree_of_chain
from symbayes.notation.latex.definitions import categories_of
from symbayes.notation.latex.source import Source

_LARGEST_IDLE_SIZE = 30


class Judged(NamedTuple):
    verdict: Verdict
    reading: Reading | None
    setting: "Setting"


@dataclass(frozen=True)
class Changes:
    """What the author has given or assumed so far, beyond the model or in its place."""

    values: Mapping[Expr, Expr] = field(default_factory=dict)
    """Of names, of entries and of statistics."""
    laws: Mapping[Symbol, Distribution] = field(default_factory=dict)

    @property
    def key(self) -> Hashable:
        return tuple(self.values.items()), repr(self.laws)

    def with_value(self, left: Expr, value: Expr) -> "Changes":
        """A value for σ² is one for σ."""
        if len(names := names_in(left)) == 1 and not (
            left.is_Symbol or left.has(Element, Reduction) or name_of(left) != left
        ):
            (name,) = names
            left, value = name, invert(left, name, value)
        return self if value is None else replace(self, values={**self.values, left: value})

    def without_laws_in(self, left: Expr, problem: Problem) -> "Changes":
        """Values for the model's own arguments bring its own law back."""

        def is_back(name: Symbol) -> bool:
            return uses(left, *problem.laws_of(name)[0].distribution.names - self.laws[name].names)

        return replace(self, laws={k: v for k, v in self.laws.items() if not is_back(k)})

    def with_law(self, name: Symbol, law: Distribution, problem: Problem) -> "Changes":
        """Numbers for the arguments that the model leaves as letters are values for those."""
        old = problem.laws_of(name)[0].distribution
        others = replace(self, laws={k: v for k, v in self.laws.items() if k != name})
        if isinstance(old, Family) and isinstance(law, Family) and type(old) is type(law):
            new = law.restated(list(old.given)).given
            pairs = [
                (old.given[k], new.get(k, S.NaN)) for k in old.given if old.given[k] != new.get(k)
            ]
            if all(
                len(names_in(a)) == 1 and b.is_Rational and not uses(a, *problem.variables)
                for a, b in pairs
            ):
                for pair in pairs:
                    others = others.with_value(*pair)
                return others
        return replace(self, laws={**self.laws, name: law})

    @property
    def uncut(self) -> "Changes":
        """A flat prior has the range of the one that it replaces, or may be meant on all values."""
        flat = (k for k, law in self.laws.items() if type(law) is Flat and not law.on.discrete)
        return replace(self, laws={**self.laws, **dict.fromkeys(flat, Flat())})

    def applied(self, problem: Problem) -> Problem | None:
        """None if a law uses an index over which it doesn't run."""
        laws = [
            replace(law, distribution=self.laws.get(law.variable, law.distribution))
            for law in problem.laws
        ]
        indices = {plate.index for law in laws for plate in law.plates}
        if any(law.distribution.names & indices - {p.index for p in law.plates} for law in laws):
            return None
        values, summaries = self._numbers(problem), self._summaries(problem)
        stale = [name for name in problem.data if any(uses(s.statistic, name) for s in summaries)]
        stale += [
            name
            for name, shape in problem.shapes.items()
            if any(size in values and values[size] != problem.values.get(size) for size in shape)
            and name in problem.values
        ]
        problem = without_values(problem, [name for name in stale if name in problem.values])
        kept = (
            s for s in problem.summaries if all(s.statistic != new.statistic for new in summaries)
        )
        summaries = [
            s
            for s in summaries
            if names_in(s.statistic).isdisjoint(n for n in values if n in problem.shapes)
        ]
        problem = replace(problem, laws=tuple(laws), summaries=(*kept, *summaries), finds=())
        return instance(validated(problem), values)

    def _numbers(self, problem: Problem) -> dict[Symbol, Value]:
        found: dict[Symbol, Value] = {}
        for left, value in self.values.items():
            if (
                name_of(left).is_Symbol
                and not left.has(Element)
                and name_of(left) not in problem.unknowns
            ):
                is_list = isinstance(value, Entries)
                found[name_of(left)] = tuple(row[0] for row in value.args) if is_list else value
        for name in {left.base for left in self.values if isinstance(left, Element)}:
            entries = [self.values.get(Element(name, k + 1)) for k in range(len(self.values))]
            if listed := tuple(entries[: [*entries, None].index(None)]):
                found[name] = listed
        # A large size would only slow the tests down, where its data have no values anyway.
        given = {*found, *problem.values}.union(*map(names_in, self.values))
        idle = {
            size for name, shape in problem.shapes.items() if name not in given for size in shape
        }
        kept = (name for name in found if name not in idle or found[name] <= _LARGEST_IDLE_SIZE)
        return {name: found[name] for name in kept if name in problem.names}

    def _summaries(self, problem: Problem) -> list[Summary]:
        pairs = self.values.items()
        return [
            Summary(left, value)
            for left, value in pairs
            if left.has(Reduction) and uses(left, *problem.data)
        ]


def of_one_observation(problem: Problem) -> Problem | None:
    """The model with a single draw in place of its sample, where it has just one plain sample."""
    samples = [law for law in problem.laws if law.variable in problem.data and law.plates]
    if len(samples) != 1 or len(samples[0].plates) != 1 or problem.events:
        return None
    (law,), gone = samples, {samples[0].variable, *names_in(samples[0].plates[0].upper)}
    if (
        uses(law.plates[0].upper, *problem.variables)
        or law.plates[0].index in law.distribution.names
    ):
        return None
    problem = without_values(problem, gone)
    return replace(
        problem,
        laws=tuple(
            replace(law, indices=(), plates=()) if each is law else each for each in problem.laws
        ),
        shapes={name: shape for name, shape in problem.shapes.items() if name not in gone},
        definitions={
            k: v for k, v in problem.definitions.items() if not uses(problem.written_out(v), *gone)
        },
        assumptions=tuple(each for each in problem.assumptions if not uses(each, *gone)),
        finds=(),
    )


def by_rows(problem: Problem) -> Problem | None:
    """The model with a law for each entry, where a normal vector has independent ones."""
    index, laws = Symbol("i"), list(problem.laws)
    for place, law in enumerate(laws):
        family = law.distribution
        if isinstance(family, MvNormal) and law.variable in problem.data and not law.indices:
            size, spread = problem.shapes[law.variable][0], entry(family.variance, index, index)
            is_diagonal = any(each.has(Eye) for each in family.given.values()) and not any(
                map(is_matrix, spread.atoms(Expr))
            )
            if is_diagonal and not spread.has(Element) and index not in problem.names:
                each = Normal(mean=entry(family.mean, index), var=spread)
                laws[place] = replace(
                    law, indices=(index,), plates=(Plate(index, S.One, size),), distribution=each
                )
    return replace(problem, laws=tuple(laws), finds=()) if laws != [*problem.laws] else None


class Model(NamedTuple):
    """A problem with its judge. A draft has its `.bayes` text."""

    key: Hashable
    problem: Problem
    judge: Judge
    text: str | None = None
    unsized: frozenset[str] = frozenset()
    """The names whose sizes a draft has made up."""
    goes_against_the_words: bool = False
    """Whether a draft takes a family's arguments in another way than the exercise says."""


class Models:
    """Each that comes up is made once, so that a class's answers share the work."""

    def __init__(self, explain: bool) -> None:
        self.explain = explain
        self._made: dict[Hashable, Model | None] = {}

    def of(
        self, key: Hashable, make: Callable[[], Problem | None], unstated: Collection[str] = ()
    ) -> Model | None:
        """None if it is no valid model. The `unstated` names have laws that only hold a place."""
        if key not in self._made:
            try:
                problem = make()
                judge = Judge(problem, self.explain, unstated) if problem else None
                self._made[key] = Model(key, problem, judge) if problem and judge else None
            except (SymbayesError, NoAnswerError):
                self._made[key] = None
        return self._made[key]

    def of_text(self, text: str, unstated: Collection[str]) -> Model | None:
        model = self.of(text, partial(read_problem, text), unstated)
        return model and model._replace(text=text)

    def empty(self, statements: Sequence[Statement], source: Source) -> Model:
        """One that states nothing, for plain algebra."""
        texts = ["unknown ~ Beta(2, 2)"]
        with suppress(SymbayesError):
            texts.insert(0, empty_model(statements, source))
        made = (self.of_text(text, re.findall(r"(\w+) ~", text)) for text in texts)
        return next(filter(None, made))._replace(text=None)


class Setting:
    """One model, as one author writes about it. `note` says how it differs from the exercise."""

    def __init__(self, model: Model, author: Author, source: Source, note: str = "") -> None:
        self.problem, self.judge, self.author = model.problem, model.judge, author
        self.source, self.note = source, note
        self._readers: dict[tuple[Definition, ...], tuple[answers.Answer, ClaimReader, Lookup]] = {}

    def reader(
        self, definitions: tuple[Definition, ...]
    ) -> tuple[answers.Answer, ClaimReader, Lookup]:
        if definitions not in self._readers:
            answer = answers.Answer(self.problem, Scope.PRIOR)
            lookup = self.author.teach(Lookup(answer.known))
            for new, equation, *_ in definitions:
                if new.subscript and (size := categories_of(new.subscript, lookup)):
                    index = answer.known.symbol(new.subscript)
                    answer.known.plates[index] = Plate(index, S.One, size)
                if answer.known.find(new.name) is None and new.name not in self.author.roles:
                    read = partial(tree_of_chain, equation.chain, self.source, lookup)
                    definition = answers.Definition(read, equation.line, equation.text)
                    answer.note(new.name, definition, answer.known.find(new.subscript or ""))
            self._readers[definitions] = answer, answer.with_definitions(), lookup
        return self._readers[definitions]

    def claims(
        self,
        statement: Statement,
        definitions: tuple[Definition, ...],
        at_first_sight: bool = False,
    ) -> tuple[Problem, list[Claim]]:
        answer, reader, lookup = self.reader(definitions)
        read = partial(tree_of_chain, statement.chain, self.source, lookup)
        claims = reader.claims(read, statement.line, statement.text, at_first_sight)
        return replace(
            answer.problem, decimals=self.problem.decimals | answer.known.decimals
        ), claims

    def judged(
        self, problem: Problem, claim: Claim, reveal: bool, outcome_only: bool = False
    ) -> Judged:
        verdict, reading = self.judge.judged(problem, claim, reveal, True, outcome_only)
        notes = (*verdict.notes, *filter(None, [self.note]))
        return Judged(replace(verdict, notes=notes, problem=problem), reading, self)
