"""From an outline to a validated problem, without its questions and claims."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from sympy import Basic, Expr, Symbol

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import Element, names_in
from symbayes.algebra.matrices import is_matrix, shape_of
from symbayes.errors import ModelError, UnsupportedError
from symbayes.model.ordering import in_order
from symbayes.model.positions import on_line
from symbayes.model.problem import Law, Origin, Problem, Value
from symbayes.model.sizes import OpenSize
from symbayes.model.structure import validated
from symbayes.model.values import lengths
from symbayes.notation.assembly.data import DataReader
from symbayes.notation.assembly.definitions import check_one_root, defined
from symbayes.notation.assembly.laws import LawBuilder, with_natural_ranges
from symbayes.notation.assembly.observations import Observations
from symbayes.notation.assembly.outline import Equation, Outline, is_column
from symbayes.notation.assembly.ranks import Ranks
from symbayes.notation.assembly.roles import Roles
from symbayes.notation.assembly.scopes import check_bar, check_kernel, check_scopes
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.cancelling import by_entry
from symbayes.notation.formulas.families import Member, conventions_in
from symbayes.notation.formulas.vocabulary import ReadProblem, Vocabulary, shared_habits
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Tree, quoted
from symbayes.progress import tracked

_DECLARED_RANKS = {"vector": 1, "matrix": 2}


class Assembly:
    def __init__(
        self,
        outline: Outline,
        known: Vocabulary,
        folder: Path | None,
        given: Mapping[str, Value],
        varies: bool = True,
    ) -> None:
        """Without `varies`, the values of one row of `vary` are among those given."""
        self.outline, self.known, self._folder, self._varies = outline, known, folder, varies
        self.roles = Roles(outline, known, given)
        self.builder = Builder(known, written_out=True)
        self.data = DataReader(self.builder, folder, (each.right for each in outline.equations))
        self.lines: dict[Symbol, int] = {}
        self.definitions: dict[Symbol, Expr] = {}
        self.laws: dict[int, list[Law]] = {}
        self._from_data: set[Symbol] = set()
        self.members: list[Member] = []
        self.assumptions: list[Basic] = []
        self.rows: tuple[dict[Symbol, Value], ...] = ()
        known.values.update((known.symbol(name), value) for name, value in given.items())

    def problem(self) -> Problem:
        for tree in self.outline.headed.get("convention", ()):
            self._add_conventions(tree)
        self._read_values()
        stated = set(self.known.values)
        self._open_shapes()
        self._note_usual_indices()
        self._build_in_order()
        self._declare_sizes()
        seen = Observations(self.builder, self.data, self.lines)
        seen.read(self.roles.observations, self.outline.headed, self.rows)
        laws = tuple(law for place in sorted(self.laws) for law in self.laws[place])
        problem: Problem = ReadProblem(
            with_natural_ranges(laws),
            observed=tuple(seen.observed),
            events=tuple(seen.events),
            values=self.known.values,
            summaries=tuple(seen.summaries),
            definitions=self.definitions,
            assumptions=(*seen.assumptions, *self.assumptions),
            shapes=self.known.shapes,
            rows=self.rows,
            conventions=self.known.conventions,
            shown=self.known.shown,
            lines=self.lines,
            origin=self._origin(frozenset(self.known.values.keys() - stated)),
            typed=frozenset(self.roles.names_in(self.outline.laws)),
            needs_priors=self.outline.needs_priors,
            has_spare_data=self.outline.has_spare_data,
            letters=self.known.letters,
            habits=shared_habits((str(m.family.name), m.habit) for m in self.members if m.habit),
        )
        check_scopes(problem)
        problem = validated(problem)
        self._check_lines(problem)
        seen.check_ranges(problem)
        return problem

    def _origin(self, worked_out: frozenset[Symbol]) -> Origin | None:
        if not self.known.used_up:
            return None
        read = partial(_read_again, self.outline, self.known.shown, self._folder)
        return Origin(read, frozenset(self.known.used_up), worked_out)

    def mentioned(self) -> list[Symbol]:
        """The names that the laws and formulas use, also those whose values are put in at once."""
        rights = [equation.right for equation in self.outline.equations]
        formulas = [tree for tree in rights if not is_column(tree)]
        return self.roles.names_in([*self.outline.laws, *formulas])

    def _add_conventions(self, tree: Tree) -> None:
        for family, convention in conventions_in(tree).items():
            earlier = self.known.conventions.setdefault(family, convention)
            if list(earlier.items()) != list(convention.items()):
                raise ModelError(f"{family} has two conventions.", "Keep one.", tree.line)

    def _read_values(self) -> None:
        for name, equation in self.roles.values.items():
            self.lines[name] = equation.line
            with on_line(*equation.right.position):
                if equation.ranges:
                    raise equation.left.error(f"{name} has no index for this range.")
                self.known.values[name] = self.data.value(equation.right, name)
        for tree in self.outline.headed.get("vary", []) if self._varies else ():
            with on_line(*tree.position):
                if self.rows:
                    raise ModelError("There are two `vary` lines.", "Put all the names in one.")
                self.rows = self.data.rows(tree)
                self.known.add_rows(self.rows)
                self.known.first_row = self.rows[0]
                for name in self.rows[0]:
                    self.known.values.pop(name, None)
                    self.lines[name] = tree.line
                    if name in self.roles.definitions:
                        raise ModelError(f"{name} is both defined and varied.", "Keep one.")

    def _open_shapes(self) -> None:
        """Find how many indices each name takes. Its sizes are settled with the whole model."""
        values = {**self.known.values, **(self.rows[0] if self.rows else {})}
        fixed = {
            key(n.name): len(lengths(v)) for n, v in values.items() if n not in self.roles.laws
        }
        for name, shape in self.outline.declarations:
            fixed[key(self.builder.symbol(name).name)] = len(_declared(shape))
        definitions = self.roles.definitions.items()
        ranks = Ranks(
            fixed, {key(n.name): e.right for n, e in definitions if e.left.kind == "name"}
        )
        others = [tree for tree in self.outline.in_order if isinstance(tree, Tree)]
        others += [tree for line in self.outline.laws for tree in line.ranges]
        ranks.infer(self.outline.laws, others)
        sizes = [tree for line in self.outline.laws for tree in line.ranges]
        sizes += [shape for _, shape in self.outline.declarations]
        self.known.sizes.update(self.roles.names_in(sizes))
        for spelling, name in self.known.symbols.items():
            if (rank := ranks.of.get(spelling)) and name not in self.roles.definitions:
                self.known.shapes[name] = tuple(OpenSize(name, axis) for axis in range(rank))

    def _note_usual_indices(self) -> None:
        for line in (line for line in self.outline.laws if line.ranges):
            running = {item.parts[0].text for r in line.ranges for item in r.items if item.parts}
            for node in (node for node in line.law.walk() if node.kind == "element"):
                name, indices = self.known.find(node.parts[0].text), node.parts[1].items
                if name is not None and all(index.text in running for index in indices):
                    self.known.usual_indices.setdefault(
                        name, tuple(map(self.builder.symbol, indices))
                    )

    def _build_in_order(self) -> None:
        roles = self.roles
        self.lines |= {name: equation.line for name, equation in roles.definitions.items()}
        first_lines = {n: self.outline.laws[places[0]].line for n, places in roles.laws.items()}
        for name in tracked(in_order(self._needs(), first_lines | self.lines), "name"):
            if name in roles.definitions:
                with on_line(self.lines[name]):
                    self._define(name, roles.definitions[name])
            for place in roles.laws.get(name, ()):
                if place not in self.laws:
                    with on_line(self.outline.laws[place].line):
                        self._add_laws(place)

    def _needs(self) -> dict[Symbol, list[Symbol]]:
        """For each variable and definition, the names that must be built before it."""
        roles, needs = self.roles, dict[Symbol, list[Symbol]]()
        for name, places in roles.laws.items():
            lines = [self.outline.laws[place] for place in places]
            own = {owner for place in places for owner in roles.owners[place]}
            needs[name] = [other for other in roles.names_in(lines) if other not in own]
        for name, equation in roles.definitions.items():
            needs[name] = roles.names_in([equation.right, *equation.ranges])
            if self._is_read_off_data(name, needs):
                self._from_data.add(name)
                needs[name] = [other for other in needs[name] if other not in self.known.values]
            needs[name] += [other for other in roles.names_in([equation.left]) if other != name]
        return needs

    def _is_read_off_data(self, name: Symbol, needs: Mapping[Symbol, list[Symbol]]) -> bool:
        """`n = sum(y)` is no cycle, where `y` has its value and its law needs `n`."""
        data = [other for other in needs[name] if other in self.roles.laws]
        is_known = all(other in self.known.values for other in data)
        return is_known and any(name in needs[other] for other in data)

    def _add_laws(self, place: int) -> None:
        line, owners = self.outline.laws[place], self.roles.owners[place]
        cancelled = list[Expr]()
        builder = LawBuilder(replace(self.builder, cancelled=cancelled), line, owners)
        self.laws[place] = [
            replace(law, cancelled=tuple(dict.fromkeys(cancelled))) for law in builder.laws()
        ]
        for name in builder.definitions:
            if name in self.known.values or any(name in row for row in self.rows[:1]):
                raise UnsupportedError(
                    f"{name} has no law of its own, so neither `vary` nor Python can set it.",
                    "Give what has the law a plain name, and set that.",
                    self.lines.get(name),
                )
        self.members += builder.members
        self.assumptions += builder.assumptions
        self.definitions |= builder.definitions
        self.lines |= dict.fromkeys(builder.definitions, line.line)
        for law in self.laws[place]:
            self.known.add_law(law)
            if len(self.roles.laws[owners[0]]) == 1:
                self._take_shape(law)

    def _take_shape(self, law: Law) -> None:
        """Later lines see a variable's sizes as its law writes them, so that rows may differ."""
        by_index = {plate.index: plate.upper for plate in law.plates}
        if not all(index in by_index for index in law.indices):
            return
        rows, columns = shape_of(law.subject)
        drawn = [] if not is_matrix(law.subject) else [rows] if columns == 1 else [rows, columns]
        shape = (*(by_index[index] for index in law.indices), *drawn)
        if len(shape) >= len(self.known.shape(law.variable)) and any(s.has(Element) for s in shape):
            self.known.shapes[law.variable] = shape

    def _define(self, name: Symbol, equation: Equation) -> None:
        plates = self.builder.plates(self._ranges(equation))
        cancelled = list[Expr]()
        by_name, written_out = (
            defined(builder, name, equation, plates)
            for builder in (
                replace(self.builder, written_out=False, in_definition=True),
                replace(self.builder, cancelled=cancelled),
            )
        )
        self.known.cancelled[name] = by_entry(cancelled, plates)
        if name in self._from_data or not (names_in(by_name) or is_matrix(by_name)):
            self.known.values[name] = self.data.worked_out(written_out, name)
        else:
            self.definitions[name] = by_name
            self.known.define(name, written_out)

    def _ranges(self, equation: Equation) -> tuple[Tree, ...]:
        """An indexed definition with no `for` takes the range that a law gives its index."""
        if equation.ranges or equation.left.kind != "element":
            return equation.ranges
        found = self._first_ranges.get(equation.left.parts[1].text)
        return (found,) if found else ()

    @cached_property
    def _first_ranges(self) -> dict[str, Tree]:
        ranges = [item for line in self.outline.laws for r in line.ranges for item in r.items]
        return {item.parts[0].text: item for item in reversed(ranges) if item.parts}

    def _declare_sizes(self) -> None:
        for tree, shape in self.outline.declarations:
            name = self.builder.symbol(tree)
            if name not in self.roles.definitions:
                self.known.shapes[name] = tuple(map(self.builder.scalar, _declared(shape)))
                self.lines.setdefault(name, tree.line)

    def _check_lines(self, problem: Problem) -> None:
        unknowns = frozenset(problem.unknowns)
        for place, laws in self.laws.items():
            own = [law.variable for law in laws]
            check_bar(self.outline.laws[place], own, problem, self.known)
            for law in laws:
                check_kernel(law, unknowns, own)
        for name, equation in self.roles.definitions.items():
            with on_line(equation.line):
                check_one_root(self.builder, name, equation, problem, self.outline)


def _read_again(
    outline: Outline, shown: dict[str, str], folder: Path | None, values: Mapping[Symbol, Value]
) -> Problem:
    known = Vocabulary()
    known.shown.update(shown)
    given = {name.name: value for name, value in values.items() if not isinstance(name, Alias)}
    return Assembly(outline, known, folder, given, varies=False).problem()


def _declared(shape: Tree) -> tuple[Tree, ...]:
    """The sizes in `vector(d)` or `matrix(n, d)`."""
    if shape.is_a("product", "") and shape.parts[1].kind == "group":
        sizes = shape.parts[1].contents
        if len(sizes) == _DECLARED_RANKS.get(shape.parts[0].text.lower()):
            return sizes
    raise shape.error(f"{quoted(shape)} is no shape.", "Write vector(d) or matrix(n, d).")
