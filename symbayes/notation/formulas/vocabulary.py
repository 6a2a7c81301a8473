"""The names of a problem, and what is known about each while formulas are built."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sympy import Basic, Expr, S, Symbol

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import Element, Plate, names_in, ordered, substitute
from symbayes.algebra.matrices import Array, put_in, shape_of
from symbayes.errors import LimitError
from symbayes.families.base import Family
from symbayes.model.conformity import families_in
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.settling import symmetric_names
from symbayes.notation.formulas.magnitudes import Magnitudes
from symbayes.notation.formulas.readings import Choices
from symbayes.notation.limits import MOST_LEVELS, MOST_NODES, too_deep
from symbayes.notation.text.letters import Letters
from symbayes.notation.text.names import key, loose
from symbayes.notation.text.numerals import last_digit
from symbayes.notation.text.syntax import Tree

CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "oo": S.Infinity, "inf": S.Infinity}
CONSTANTS |= {"Inf": S.Infinity, "infinity": S.Infinity, "undefined": S.NaN}

Convention = Mapping[str, str | None]


@dataclass(frozen=True)
class ReadProblem(Problem):
    """A problem that was read from text, which says more than its laws do."""

    habits: Mapping[str, Convention] = field(default_factory=dict)
    """For a family, the keywords that the model spells out throughout."""
    letters: Letters = field(default_factory=Letters)


class Vocabulary:
    def __init__(self) -> None:
        self.is_complete = True
        """Whether every name of the model is known already."""
        self.symbols: dict[str, Symbol] = {}
        self.loosely: dict[str, Symbol] = {}
        """The same symbols, by their spelling without underscores."""
        self.shapes: dict[Symbol, tuple[Expr, ...]] = {}
        self.sizes: set[Symbol] = set()
        """The names in the ends of ranges and in shapes."""
        self.usual_indices: dict[Symbol, tuple[Symbol, ...]] = {}
        """For an array, the indices with which the laws first use it."""
        self.symmetric: set[Symbol] = set()
        self.laws: dict[Symbol, list[Law]] = {}
        self.users: dict[Symbol, list[Law]] = {}
        """For each name, the laws over a range that depend on it."""
        self.plates: dict[Symbol, Plate] = {}
        self.observed: tuple[Symbol, ...] = ()
        self.bounds_seen: tuple[Basic, ...] = ()
        """The conditions that are observed of censored variables."""
        self.data: tuple[Symbol, ...] = ()
        """The variables that are observed, exactly or by a bound."""
        self.values: dict[Symbol, Value] = {}
        self.first_row: Mapping[Symbol, Value] = {}
        self.used_up: set[Symbol] = set()
        """The names whose values were put into the model, which keeps no trace of them."""
        self.written: dict[Symbol, Expr] = {}
        """Each definition, with the others in it written out."""
        self.cancelled: dict[Symbol, list[Expr]] = {}
        """What cancelled in each definition. A list among these has a part for each entry."""
        self.pending: set[Symbol] = set()
        """Names that an answer defines, until their formulas are built."""
        self.authors: set[Symbol] = set()
        """All the names that it defines."""
        self.doubtful: set[Symbol] = set()
        """Those whose formulas could be read in another way too."""
        self.lost: set[str] = set()
        """The loose spellings of those whose formulas could not be read."""
        self.rounded: dict[Symbol, int] = {}
        """For a name that an answer sets to a decimal, the power of ten of its last digit."""
        self.conventions: dict[str, Convention] = {}
        self.habits: Mapping[str, Convention] = {}
        self.letters = Letters()
        self.shown: dict[str, str] = {}
        self.decimals: set[Expr] = set()
        self.multiplied: set[str] = set()
        """Names that occur somewhere with no bracket after them, and so are no functions."""
        self.in_document = False
        """Whether the text is someone's own prose, whose author never saw the model's names."""
        self.choices = Choices()
        self.stand_ins: dict[str, Expr] = {}
        """Words that no user can type, each for a part of the model that has no name."""
        self.author_conventions: Mapping[str, Sequence[Convention]] = {}
        """For a family, the conventions that fit the author's own statement of the model."""
        self._largest_varied: dict[Symbol, Value] = {}
        self.magnitudes = Magnitudes(ChainMap(self.values, self._largest_varied), self.written)
        self._extents: dict[Basic, tuple[int, int]] = {}

    @staticmethod
    def of(problem: Problem) -> "Vocabulary":
        known = Vocabulary()
        formulas = [*problem.definitions.values(), *problem.assumptions]
        formulas += [part for s in problem.summaries for part in (s.statistic, s.value)]
        formulas += [size for shape in problem.shapes.values() for size in shape]
        formulas += [find.question for find in problem.finds]
        names = problem.names.union(*map(names_in, formulas), problem.shapes, *problem.rows[:1])
        for name in ordered(name for name in names if not isinstance(name, Alias)):
            known._add(name)
        known.multiplied = set(known.symbols)
        known.shapes.update(problem.shapes)
        known.sizes.update(*(names_in(s) for shape in problem.shapes.values() for s in shape))
        known.symmetric = symmetric_names(problem)
        known.observed, known.data = problem.observed, tuple(problem.data)
        known.bounds_seen = tuple(event.condition for event in problem.events)
        known.values.update(problem.values)
        known.add_rows(problem.rows)
        known.conventions.update(problem.conventions)
        known.habits = problem.habits if isinstance(problem, ReadProblem) else _habits(problem)
        known.letters = problem.letters if isinstance(problem, ReadProblem) else Letters()
        known.shown.update(problem.shown)
        for law in problem.laws:
            known.add_law(law)
        for name, formula in problem.definitions.items():
            known.define(name, known.written_out(formula))
        return known

    def find(self, name: str) -> Symbol | None:
        return self.symbols.get(key(name))

    def symbol(self, name: str) -> Symbol:
        return self.find(name) or self._add(Symbol(name))

    def _add(self, name: Symbol) -> Symbol:
        self.symbols[key(name.name)] = self.loosely[loose(name.name)] = name
        return name

    def forget(self, name: Symbol) -> None:
        del self.symbols[key(name.name)]
        self.loosely.pop(loose(name.name), None)
        self.shapes.pop(name, None)
        self.lost.add(loose(name.name))

    def is_number(self, name: Symbol) -> bool:
        """Whether the model gives it one number: by a value, a row, a formula or a law."""
        tables = (self.values, self._largest_varied, self.written, self.laws)
        return any(name in table for table in tables) and not self.shape(name)

    def last_digit(self, tree: Tree) -> int | None:
        is_name = tree.bare.kind == "name"
        return self.rounded.get(self.find(tree.bare.text)) if is_name else last_digit(tree)

    def add_rows(self, rows: Sequence[Mapping[Symbol, Value]]) -> None:
        for name in rows[0] if rows else ():
            numbers = [row[name] for row in rows if isinstance(row[name], Expr)]
            self._largest_varied[name] = max(numbers, key=self.magnitudes.digits, default=None)

    def use_up(self, formula: Basic) -> Mapping[Symbol, Value]:
        """The values, for putting into this formula at once."""
        values = {**self.values, **self.first_row}
        self.used_up.update(names_in(formula).intersection(values))
        return values

    def add_law(self, law: Law) -> None:
        self.laws.setdefault(law.variable, []).append(law)
        for name in law.names if law.plates else ():
            self.users.setdefault(name, []).append(law)
        for plate in law.plates:
            # An index stands for its first range from 1, or else for its first.
            earlier = self.plates.get(plate.index)
            if earlier is None or (plate.lower == 1 and earlier.lower != 1):
                self.plates[plate.index] = plate

    def define(self, name: Symbol, written_out: Expr) -> None:
        self.check_extent(written_out)
        self.written[name] = written_out

    def written_out(self, expression: Basic) -> Basic:
        used = [name for name in ordered(names_in(expression)) if name in self.written]
        return put_in(expression, {name: self.written[name] for name in used})

    def variables_in(self, expression: Basic) -> list[Symbol]:
        names = (names_in(self.written.get(name, name)) for name in names_in(expression))
        return [name for name in ordered(frozenset().union(*names)) if name in self.laws]

    def shape(self, name: Symbol) -> tuple[Expr, ...]:
        if name in self.written and not self.written[name].is_commutative:
            rows, columns = shape_of(self.written[name])
            return (rows,) if columns == 1 else (rows, columns)
        return self.shapes.get(name, ())

    def sizes_after(self, name: Symbol, indices: tuple[Expr, ...]) -> tuple[Expr, ...]:
        """The sizes of the axes that these indices leave. A ragged one depends on them."""
        sizes = self.shape(name)[len(indices) :]
        if not (sizes and indices and name in self.laws):
            return sizes
        own = self.laws[name][0].indices
        renamed = {old: new for old, new in zip(own, indices, strict=False) if old.is_Symbol}
        return tuple(substitute(size, renamed) for size in sizes)

    def part(self, name: Symbol, indices: tuple[Expr, ...] = ()) -> Expr:
        """A name with some of its indices, as a scalar, a vector or a matrix."""
        node = Element(name, *indices) if indices else name
        sizes = self.sizes_after(name, indices)
        if len(sizes) == 1:
            return Array(node, sizes[0])
        is_matrix = len(sizes) == 2 and not sizes[1].has(Element)  # Ragged rows make no matrix.
        return Array(node, sizes[0], sizes[1], name in self.symmetric) if is_matrix else node

    def check_extent(self, expression: Basic) -> None:
        """Refuse a formula that is too long or too deep once its definitions are written out."""
        nodes, levels = self._extent(expression)
        if levels > MOST_LEVELS:
            raise too_deep()
        if nodes > MOST_NODES:
            raise LimitError(
                f"Written out, this formula has over {MOST_NODES:,} parts, which is the limit.",
                "Use fewer definitions inside one another.",
            )

    def _extent(self, node: Basic) -> tuple[int, int]:
        if not node.args:
            return self._extents.get(self.written.get(node), (1, 0))
        if node not in self._extents:
            nodes, levels = zip(*map(self._extent, node.args), strict=True)
            self._extents[node] = 1 + sum(nodes), 1 + max(levels)
        return self._extents[node]


def shared_habits(uses: Iterable[tuple[str, Convention]]) -> dict[str, Convention]:
    """The keywords of each family that is always given by the same ones."""
    found: dict[str, list[Convention]] = {}
    for family, keywords in uses:
        found.setdefault(family, []).append(keywords)
    return {name: seen[0] for name, seen in found.items() if all(s == seen[0] for s in seen)}


def habit_of(family: Family, order: Sequence[str] = ()) -> Convention | None:
    """The convention that a member follows, in the order that it was written if a book has that."""
    form = tuple(order if tuple(order) in family.readings else family.given)
    return {**dict.fromkeys(form), **family.chosen} if form in family.readings else None


def _habits(problem: Problem) -> dict[str, Convention]:
    families = [family for law in problem.laws for family in families_in(law.distribution)]
    return shared_habits((str(f.name), habit) for f in families if (habit := habit_of(f)))
