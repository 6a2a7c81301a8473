"""A model, its data, and what is asked and claimed about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sympy import Basic, Expr, Gt, Lt, Or, Symbol, Tuple

from symbayes.algebra.indexed import Element, Plate, elements_of, names_in, subscripted, substitute
from symbayes.algebra.matrices import Array, is_matrix, put_in
from symbayes.algebra.support import PositiveDefinite, Space
from symbayes.families.base import Distribution
from symbayes.model.claims import Claim

Value = Any
"""A SymPy number, nested tuples of them (ragged or not), or a NumPy array for large data."""


class Names(tuple[Symbol, ...]):
    """Names in order, among which `in` looks as quickly as in a set."""

    @cached_property
    def _members(self) -> frozenset[Symbol]:
        return frozenset(self)

    def __contains__(self, name: object) -> bool:
        return name in self._members


def drawn_from(name: Expr, distribution: Distribution) -> Expr:
    """The name as a vector or a matrix, if the draws are."""
    support = distribution.support
    if is_matrix(name):
        return name
    if isinstance(support, PositiveDefinite):
        return Array(name, support.size, support.size, True)
    return Array(name, support.size) if isinstance(support, Space) else name


@dataclass(frozen=True)
class Law:
    """`variable[indices] ~ distribution`, independently over the plates (outermost first)."""

    variable: Symbol
    distribution: Distribution
    indices: tuple[Expr, ...] = ()
    plates: tuple[Plate, ...] = ()
    line: int | None = None
    cancelled: tuple[Expr, ...] = field(default=(), compare=False)
    """Parts of its formulas that may have no value, and that cancelled, as 1/t does in t²/t."""

    @cached_property
    def subject(self) -> Expr:
        """What one draw is called: `x`, `x[i]`, or either as a vector or matrix."""
        return drawn_from(subscripted(self.variable, self.indices), self.distribution)

    @cached_property
    def names(self) -> frozenset[Symbol]:
        """The names that the law depends on, its plates' sizes among them."""
        ends = [end for plate in self.plates for end in plate[1:]]
        used = self.distribution.names.union(*map(names_in, ends))
        return used - {plate.index for plate in self.plates}

    @property
    def all_names(self) -> frozenset[Symbol]:
        """With the variable's own."""
        return self.names | {self.variable}


@dataclass(frozen=True)
class Event:
    """A censored observation: all that is known of `variable` is that the condition holds.

    For an indexed variable the condition is on its law's subject, and holds over its plates.
    """

    variable: Symbol
    condition: Basic
    line: int | None = None

    @staticmethod
    def on_part(variable: Symbol, condition: Basic, part: Plate, line: int | None) -> "Event":
        """One on the draws in a part of the plate. Of the others it says nothing."""
        index, first, last = part
        outside = (Lt(index, first, evaluate=False), Gt(index, last, evaluate=False))
        return Event(variable, Or(*outside, condition, evaluate=False), line)


def part_and_condition(condition: Basic) -> tuple[Plate, Basic] | None:
    """What `Event.on_part` was given."""
    parts = condition.args if isinstance(condition, Or) else ()
    indices = {index for element in condition.atoms(Element) for index in element.indices}
    bounds = [part for part in parts if isinstance(part, Lt | Gt) and part.lhs in indices]
    if len(bounds) != 2 or len({*map(type, bounds)}) != 2 or bounds[0].lhs != bounds[1].lhs:
        return None
    before, after = sorted(bounds, key=lambda bound: isinstance(bound, Gt))
    own = Or(*(part for part in parts if part not in bounds))
    return Plate(before.lhs, before.rhs, after.rhs), own


@dataclass(frozen=True)
class Summary:
    """`statistic = value`, in place of the data."""

    statistic: Expr
    value: Expr
    line: int | None = None
    decimals: int | None = None
    """How many were typed, and 0 for an exact value. Of a name, only its value can tell."""


@dataclass(frozen=True)
class Find:
    """A question, or arithmetic on questions, with definitions left in it by name."""

    question: Expr
    line: int | None = None
    name: str | None = None


@dataclass(frozen=True)
class Passage:
    """A paragraph of an exercise's wording, as it was typed."""

    text: str
    line: int
    opens_a_part: bool = False
    """Whether it is a `part:` line, which words the `find` lines up to the next such line."""
    marks: str = ""
    is_introduction: bool = False
    """Whether it stands before the model."""


@dataclass(frozen=True)
class Origin:
    """How to read a model again, where its reading used some values up.

    No formula shows how `d = y - c x`, a grid or a fit to quantiles depends on those values.
    """

    read: Callable[[Mapping[Symbol, Value]], "Problem"]
    """The model with these values in place of the file's."""
    inputs: frozenset[Symbol]
    outputs: frozenset[Symbol]
    """The names whose values were worked out from the inputs."""


@dataclass(frozen=True)
class Problem:
    """Everything that a `.bayes` file says.

    Laws, events, summaries and assumptions have their definitions written out. Laws come parents
    first; an indexed variable may have several, for different ranges. A law for a function of
    an unknown is a law for an `Alias`, and the unknown becomes a definition. A joint prior is
    one law for each of its unknowns. Sizes read from the data are among the values.
    """

    laws: tuple[Law, ...]
    observed: tuple[Symbol, ...] = ()
    """Variables observed exactly: by a value, a summary or `observe`. Not the censored ones."""
    events: tuple[Event, ...] = ()
    values: Mapping[Symbol, Value] = field(default_factory=dict)
    summaries: tuple[Summary, ...] = ()
    definitions: Mapping[Symbol, Expr] = field(default_factory=dict)
    """Names for formulas, in an order in which each uses only earlier ones."""
    assumptions: tuple[Basic, ...] = ()
    shapes: Mapping[Symbol, tuple[Expr, ...]] = field(default_factory=dict)
    """The size along each axis of every name that is an array."""
    rows: tuple[Mapping[Symbol, Value], ...] = ()
    """The rows of a `vary` line."""
    finds: tuple[Find, ...] = ()
    claims: tuple[Claim, ...] = ()
    conventions: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """For a family's name, its keywords in order; an option's keyword maps to its word."""
    shown: Mapping[str, str] = field(default_factory=dict)
    """For a name, the LaTeX of its `show` line, rebuilt from what the grammar read."""
    title: str | None = None
    text: str | None = None
    """All the `text:` lines. `passages` has them in their places, with the `part:` lines."""
    passages: tuple[Passage, ...] = ()
    lines: Mapping[Symbol, int] = field(default_factory=dict)
    """Where each name got its value or definition."""
    decimals: frozenset[Expr] = frozenset()
    """The numbers that were typed as decimals, and are to be shown so."""
    tables: tuple[Path, ...] = ()
    """The files that `column` read."""
    informing: frozenset[Symbol] | None = None
    """Once a bar has settled them, the unobserved variables that a Jeffreys prior takes as data."""
    measured: frozenset[Symbol] = frozenset()
    """The sizes whose values were read off the data."""
    origin: Origin | None = None
    typed: frozenset[Symbol] = frozenset()
    """The names that stood in the laws before their definitions were written out."""
    propositions: frozenset[Symbol] = frozenset()
    """The variables that were typed as events, and are 1 where those happen."""
    needs_priors: bool = True
    """False where a likelihood is asked about, whose parameters may all be constants."""
    has_spare_data: bool = False
    """Whether a list of constants may be longer than the range that indexes it, as in BUGS."""
    fixed_point: int | None = None
    """For testing a claim: at which of the mean-field updates' fixed points answers are taken."""
    keeps_integrals: bool = False
    """Whether an integral with no closed form stays in the answer, as generated code needs."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "observed", Names(self.observed))

    @cached_property
    def variables(self) -> tuple[Symbol, ...]:
        """Every name with a law, parents first."""
        return Names(dict.fromkeys(law.variable for law in self.laws))

    @cached_property
    def data(self) -> tuple[Symbol, ...]:
        """The variables that are observed, exactly or by an event."""
        seen = {*self.observed, *(event.variable for event in self.events)}
        return Names(variable for variable in self.variables if variable in seen)

    @cached_property
    def unknowns(self) -> tuple[Symbol, ...]:
        return Names(variable for variable in self.variables if variable not in self.data)

    @cached_property
    def first_values(self) -> Mapping[Symbol, Value]:
        """The values, with those of the first row of `vary`."""
        return {**self.values, **self.rows[0]} if self.rows else self.values

    @cached_property
    def indices(self) -> frozenset[Symbol]:
        """The letters that the laws' plates run over."""
        return frozenset(plate.index for law in self.laws for plate in law.plates)

    @cached_property
    def names(self) -> frozenset[Symbol]:
        """Every name in use, indices too, so that a new one can avoid them."""
        own = frozenset([*self.variables, *self.values, *self.definitions, *self.indices])
        bounds = (names_in(event.condition) for event in self.events)
        return own.union(*(law.names for law in self.laws), *bounds)

    def laws_of(self, variable: Symbol) -> tuple[Law, ...]:
        return self._laws_by_variable.get(variable, ())

    @cached_property
    def _laws_by_variable(self) -> dict[Symbol, tuple[Law, ...]]:
        grouped: dict[Symbol, list[Law]] = {}
        for law in self.laws:
            grouped.setdefault(law.variable, []).append(law)
        return {variable: tuple(laws) for variable, laws in grouped.items()}

    def descendants(self, name: Symbol) -> set[Symbol]:
        found = {name}
        for law in self.laws:
            if not law.names.isdisjoint(found):
                found.add(law.variable)
        return found - {name}

    def has_hidden_path(self, name: Symbol) -> bool:
        """Whether some data depend on the name through an unknown, which its own data don't use."""
        direct = [law for law in self.laws if name in law.names]
        beside = frozenset().union(*(law.names for law in direct if law.variable in self.data))
        children = {law.variable for law in direct} - {name, *self.data, *beside}
        return any(not self.descendants(child).isdisjoint(self.data) for child in children)

    def written_out(self, expression: Basic) -> Basic:
        """The expression with every definition replaced by its formula."""
        places, below = self._places_of_definitions, len(self.definitions)
        while used := [name for name in names_in(expression) if places.get(name, below) < below]:
            name = max(used, key=places.__getitem__)
            formula, below = self.definitions[name], places[name]
            if is_matrix(formula) and elements_of(expression, name):
                expression = put_in(expression, {name: formula})
            whole = {array: formula for array in expression.atoms(Array) if array.name == name}
            expression = substitute(expression, {**whole, name: formula})
        return expression

    @cached_property
    def _places_of_definitions(self) -> dict[Symbol, int]:
        return {name: place for place, name in enumerate(self.definitions)}

    @cached_property
    def structural(self) -> frozenset[Symbol]:
        """The names in sizes, ranges and indices."""
        parts = Tuple(*(e for law in self.laws for e in law.distribution.expressions))
        places = [index for element in parts.atoms(Element) for index in element.indices]
        places += [size for shape in self.shapes.values() for size in shape]
        places += [p for law in self.laws for p in (*law.indices, *(q.ends for q in law.plates))]
        return names_in(Tuple(*places))

    @property
    def used_up(self) -> frozenset[Symbol]:
        """The names whose values went into the model while it was read."""
        return self.origin.inputs if self.origin else frozenset()

    @property
    def worked_out(self) -> frozenset[Symbol]:
        """The names whose values came from those."""
        return self.origin.outputs if self.origin else frozenset()
