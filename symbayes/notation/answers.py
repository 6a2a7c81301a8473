"""An answer to an exercise: claims and definitions, as a `.bayes`, `.tex` or `.md` file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from operator import itemgetter

from sympy import Expr, Symbol

from symbayes.algebra.indexed import Plate, names_in, ordered
from symbayes.errors import ModelError, NotationError, SymbayesError, UnsupportedError
from symbayes.model.claims import Claim
from symbayes.model.problem import Problem
from symbayes.model.questions import Scope
from symbayes.notation.assembly.definitions import defined
from symbayes.notation.assembly.outline import Equation
from symbayes.notation.claims import ClaimReader, flattened, unread
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.families import conventions_in
from symbayes.notation.formulas.readings import Readings, only, sound
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex import tree_of_chain
from symbayes.notation.latex.definitions import name_defined
from symbayes.notation.latex.documents import formulas_in, source_of
from symbayes.notation.latex.rows import Chain, Rows
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import Lookup
from symbayes.notation.limits import MOST_STATEMENTS, at_most
from symbayes.notation.lines import claims_in, shown_in, tree_of
from symbayes.notation.text.names import key
from symbayes.notation.text.numerals import last_digit
from symbayes.notation.text.statements import Statement, lines_of, statements_in
from symbayes.notation.text.syntax import Tree, name_under, without_on, without_ranges
from symbayes.notation.text.tokens import tokens_of


@dataclass
class Definition:
    read: Callable[[], Tree]
    line: int
    source: str
    is_displayed: bool = True
    plates: tuple[Plate, ...] = ()


def answered(problem: Problem, text: str, kind: str) -> Problem:
    if kind not in ("bayes", "tex", "md"):
        raise UnsupportedError(f"An answer is a .bayes, .tex or .md file, not .{kind}.")
    answer = Answer(problem, Scope.DATA if kind == "bayes" else Scope.PRIOR)
    if kind == "bayes":
        answer.read_statements(statements_in(text))
    else:
        answer.read_document(source_of("\n".join(lines_of(text)), kind))
    return replace(
        answer.problem,
        claims=tuple(sorted(answer.claims, key=lambda claim: claim.line)),
        shown=answer.known.shown,
        decimals=problem.decimals | answer.known.decimals,
    )


class Answer:
    def __init__(self, problem: Problem, scope: Scope) -> None:
        self.problem, self.known, self.scope = problem, Vocabulary.of(problem), scope
        self.definitions: dict[Symbol, Definition] = {}
        self.claims: list[Claim] = []

    def read_statements(self, statements: list[Statement]) -> None:
        self.known.shown.update(shown_in(statements))
        claims = []
        for statement in statements:
            if statement.head == "convention":
                self.known.conventions.update(conventions_in(tree_of(statement, self.known)))
            elif statement.head == "claim" or (not statement.head and not self._defines(statement)):
                claims.append(statement)
            elif statement.head in ("observe", "assume", "vary"):
                raise NotationError(
                    f"An answer can't change the exercise with `{statement.head}`.",
                    "It holds claims and definitions only.",
                    statement.line,
                )
        reader = self._with_definitions()
        self.claims += [claim for statement in claims for claim in claims_in(statement, reader)]

    def _defines(self, statement: Statement) -> bool:
        """Note `name = …` if the name is new. Any other line is taken as a claim."""
        try:
            tokens = tokens_of(statement)
        except SymbayesError:
            return False
        signs = [token.value for token in tokens]
        if "=" not in signs or "~" in signs or tokens[0].type != "NAME":
            return False
        if self.known.find(signs[0]) or signs[1] not in ("=", "[", "^"):
            return False
        read = partial(tree_of, statement, self.known, tokens)
        index = self.known.find(signs[2]) if signs[1] == "[" else None
        self._note(signs[0], Definition(read, statement.line, statement.text.strip()), index)
        return True

    def _note(self, spelt: str, definition: Definition, index: Symbol | None) -> None:
        name = self.known.symbol(spelt)
        self.known.multiplied.add(key(spelt))
        self.known.pending.add(name)
        self.definitions[name] = definition
        if index in self.known.plates:
            definition.plates = (self.known.plates[index],)
            self.known.shapes[name] = (definition.plates[0].upper,)

    def read_document(self, source: Source) -> None:
        lookup = Lookup(self.known)
        chains = [
            (chain, is_displayed, name_defined(chain, lookup))
            for chain, is_displayed in self._chains(source, lookup)
        ]
        claimed = []
        for chain, is_displayed, new in chains:
            read = partial(tree_of_chain, chain, source, lookup)
            is_first = new is not None and self.known.find(new.name) is None
            if new and is_first:
                definition = Definition(read, *chain.place_in(source), is_displayed)
                self._note(new.name, definition, self.known.find(new.subscript or ""))
            if "~" in chain.links or (is_displayed and (len(chain.links) > 1 or not is_first)):
                claimed.append((chain.pieces[0].at, read, chain.place_in(source)))
        reader = self._with_definitions()
        reported = {(claim.line, claim.source) for claim in self.claims}
        for _, read, place in sorted(claimed, key=itemgetter(0)):
            if place not in reported:
                self.claims += reader.claims(read, *place)

    def _chains(self, source: Source, lookup: Lookup) -> list[tuple[Chain, bool]]:
        """Each chain, and whether it is displayed. Those that are come first."""
        displays, inline = Rows(lookup), Rows(lookup)
        for count, (start, end, is_displayed, is_closed) in enumerate(formulas_in(source.text)):
            at_most(MOST_STATEMENTS, count, "formulas")
            inline.main = None
            try:
                if not is_closed:
                    raise source.error(start, "This display is never closed.", "Close it.")
                (displays if is_displayed else inline).add(pieces_of(source, start, end), end)
            except SymbayesError as error:
                text = source.text[start:end].strip()
                if is_displayed or r"\sim" in text:
                    self.claims.append(unread(error, source.position(start)[0], text))
                displays.main = None if is_displayed else displays.main
        return [(c, True) for c in displays.chains] + [(c, False) for c in inline.chains]

    def _with_definitions(self) -> ClaimReader:
        """Add the definitions, each after those that it uses. One that fails loses its name."""
        equations = {}
        for name, definition in self.definitions.items():
            try:
                equations[name] = _equation(definition.read())
            except SymbayesError as error:
                self._drop(name, error)
        sorter = TopologicalSorter({name: self._needs(equations[name]) for name in equations})
        with suppress(CycleError):
            sorter.prepare()
        reader, formulas = ClaimReader(self.problem, self.known, self.scope), dict[Symbol, Expr]()
        while ready := sorter.get_ready():
            for name in (name for name in ready if name in equations):
                try:
                    formulas[name] = self._define(name, equations.pop(name), reader)
                except SymbayesError as error:
                    self._drop(name, error)
            sorter.done(*ready)
        for name in equations:
            self._drop(name, ModelError(f"The definition of {name} goes round in a cycle."))
        self.known.pending.clear()
        self.problem = self._problem_with(formulas)
        return ClaimReader(self.problem, self.known, self.scope)

    def _problem_with(self, formulas: dict[Symbol, Expr]) -> Problem:
        lines = {name: self.definitions[name].line for name in formulas}
        shapes = {name: shape for name in formulas if (shape := self.known.shape(name))}
        return replace(
            self.problem,
            definitions={**self.problem.definitions, **formulas},
            lines={**self.problem.lines, **lines},
            shapes={**self.problem.shapes, **shapes},
        )

    def _needs(self, equation: Equation) -> list[Symbol]:
        names = (
            self.known.find(tree.text) for tree in equation.right.walk() if tree.kind == "name"
        )
        return [name for name in names if name in self.definitions]

    def _define(self, name: Symbol, equation: Equation, reader: ClaimReader) -> Expr:
        builder = reader.builder
        plates = builder.plates(equation.ranges) or self.definitions[name].plates
        if name_under(equation.left).kind == "name" and equation.left.bare.kind != "element":
            plates = ()
        self.known.shapes.pop(name, None)
        formula, written_out = (
            _only_reading(replace(builder, written_out=way), name, equation, plates, reader)
            for way in (False, True)
        )
        for other in ordered(names_in(formula)):
            if self.known.find(other.name) is None and other not in self.known.laws:
                raise builder.unknown_name(other)
        self.known.define(name, written_out)
        if (place := last_digit(equation.right)) is not None and equation.left.kind == "name":
            self.known.rounded[name] = place
        return formula

    def _drop(self, name: Symbol, error: SymbayesError) -> None:
        self.known.forget(name)
        definition = self.definitions[name]
        if definition.is_displayed:
            self.claims.append(unread(error, definition.line, definition.source))


def _only_reading(
    builder: Builder,
    name: Symbol,
    equation: Equation,
    plates: tuple[Plate, ...],
    reader: ClaimReader,
) -> Expr:
    readings = Readings()
    build = partial(defined, replace(builder, readings=readings), name, equation, plates)
    return only(sound(readings.each(build), reader.check))


def _equation(tree: Tree) -> Equation:
    body, ranges = without_ranges(tree)
    sides, links = flattened(body)
    if links[:1] != ["="]:
        raise body.error("This is no definition.", "Write `name = …`.")
    return Equation(sides[0], without_on(sides[1])[0], ranges)
