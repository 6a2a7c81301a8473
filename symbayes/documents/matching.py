"""The author's letters and conventions, matched to the model's by the roles that they play."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, permutations

from sympy import Basic, Expr, S, Symbol, sqrt

from symbayes.algebra.indexed import Mean, Total, names_in, over, substitute
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import inner, is_matrix
from symbayes.algebra.tidy import is_zero
from symbayes.documents.laws import (
    DATA_LETTERS,
    StatedLaw,
    density_in,
    laws_stated_by,
    letters_in,
    subjects_of,
)
from symbayes.documents.statements import Statement
from symbayes.families.base import Family
from symbayes.model.claims import LawClaim
from symbayes.model.conformity import families_in, worked_out
from symbayes.model.problem import Law, Problem
from symbayes.notation.formulas.vocabulary import Convention, habit_of
from symbayes.notation.latex.pieces import Pieces, sides_of, within
from symbayes.notation.latex.spelling import Lookup, OwnFunction
from symbayes.notation.latex.words import function_for
from symbayes.notation.text.names import GREEK_WORDS

_CUSTOMARY = {
    **dict.fromkeys(["shape", "alpha"], ("a", "alpha")),
    **dict.fromkeys(["rate", "scale", "beta"], ("b", "beta")),
    **{"mean": ("mu", "m"), "sd": ("sigma", "tau", "s"), "n": ("n", "N", "m")},
    **{"precision": ("tau", "lambda"), "df": ("nu",)},
}
"""The letters that books use for each keyword's argument."""
_ALIKE = {
    "v": "nu",
    "nu": "v",
    "u": "mu",
    "w": "omega",
    "omega": "w",
    "k": "kappa",
    "a": "alpha",
    "b": "beta",
    "N": "n",
    "n": "N",
}
"""Letters that are typed for one another."""
_MOMENTS = ("E", "Var", "SD", "mode", "median")
_MOST_RENAMINGS = 4


@dataclass
class Author:
    """How one author writes about the model."""

    renamed: dict[str, Symbol] = field(default_factory=dict)
    roles: dict[str, list[Expr]] = field(default_factory=lambda: defaultdict(list))
    guessed: set[str] = field(default_factory=set)
    writes_squares: set[str] = field(default_factory=set)
    """The families whose spread the author has written as a square, and so as a variance."""
    placeholders: set[str] = field(default_factory=set)
    """Letters for the posterior's arguments, whose values the author never gives."""
    conventions: dict[str, list[Convention]] = field(default_factory=lambda: defaultdict(list))
    functions: Mapping[str, Sequence[OwnFunction]] = field(default_factory=dict)

    def teach(self, lookup: Lookup) -> Lookup:
        lookup.renamed, lookup.roles, lookup.guessed = self.renamed, self.roles, self.guessed
        lookup.functions, lookup.known.author_conventions = self.functions, self.conventions
        lookup.known.in_document = True
        return lookup

    def match_variables(
        self, statements: Sequence[Statement], problem: Problem, lookup: Lookup
    ) -> None:
        """A variable that is never written is the letter with its family, or the one left over."""
        written = {letter.name for s in statements for letter in letters_in(s.chain.pieces)}
        used = {v for name in written for v in _variables_named(name, lookup)}
        unused = [
            name for name in problem.variables if name not in used and name.name.isidentifier()
        ]
        for law in (law for statement in statements for law in laws_stated_by(statement)):
            letter = law.variable.name.removesuffix("_1") if law.subject[2:] else law.variable.name
            fitting = [v for v in unused if law.family in _families_of(v, problem)]
            if (
                fitting
                and not lookup(letter)
                and not law.statement.prose.derives
                and "tilde" not in letter
            ):
                self.renamed[letter] = fitting[0]
                unused.remove(fitting[0])
            elif variable := _labelled(law, problem, lookup):
                self.renamed[letter] = variable
                self.guessed.add(letter)
        pairs = [pair for statement in statements for pair in subjects_of(statement)]
        subjects = dict.fromkeys(each.name for before, _ in pairs for each in letters_in(before))
        given = dict.fromkeys(each.name for _, after in pairs for each in letters_in(after))
        strange = [
            n for n in {**subjects, **given} if n.isalpha() and not _variables_named(n, lookup)
        ]
        strange = [n for n in strange if not lookup(n) and n != "data" and "tilde" not in n]
        data = sorted((n for n in strange if n in DATA_LETTERS), key=DATA_LETTERS.index)
        unknowns = [n for n in strange if n not in DATA_LETTERS and n in subjects]
        parameters = parameters_of(problem)
        for letters, names in ((data[:1], problem.data), (unknowns, parameters)):
            left = [name for name in unused if name in names]
            if len(left) == len(letters) == 1:
                self.renamed[letters[0]] = left[0]
                self.guessed.update(letters * (len(names) > 1))
        # A formula from a book keeps the book's letter for the data.
        lists = [name for name in problem.data if name in problem.shapes]
        entries = (x for s in statements for x in letters_in(s.chain.pieces) if x.indices)
        for letter in (
            {x.name for x in entries if x.name in DATA_LETTERS} if len(lists) == 1 else ()
        ):
            if not (lookup(letter) or any(s.chain.pieces[0].text == letter for s in statements)):
                self.renamed[letter] = lists[0]
                self.guessed.add(letter)

    def with_other_letters(
        self, statement: Statement, problem: Problem, lookup: Lookup
    ) -> Iterator["Author"]:
        """A general rule or a family's density is stated in letters that are used just there."""
        if labelled := _with_idle_indices(statement, lookup):
            yield replace(self, renamed={**self.renamed, **labelled})
        letters = dict.fromkeys(
            x.name for part in _asked_about(statement) for x in letters_in(part)
        )
        strange = [name for name in letters if not lookup(name) and name not in self.roles]
        strange = [
            name for name in strange if name != "D" and (not name[1:] or name in GREEK_WORDS)
        ]
        subject, given = density_in(statement.sides[0]) or ((), ())
        if given and not any(_variables_named(x.name, lookup) for x in letters_in(given)):
            strange = [*dict.fromkeys([*(x.name for x in letters_in(subject)), *strange])]
        written = {x.name for x in letters_in(statement.chain.pieces)}.union(letters)
        used = {v for name in written for v in _variables_named(name, lookup)}
        free = [v for v in problem.variables if v not in used]
        for count in (2, 1):
            chosen = permutations(free, count) if strange[count - 1 :] else ()
            for variables in islice(chosen, _MOST_RENAMINGS):
                yield replace(
                    self, renamed={**self.renamed, **dict(zip(strange, variables, strict=False))}
                )

    def with_usual_statistics(self, statement: Statement, problem: Problem) -> "Author | None":
        """An author who mistypes the definition of s² goes on with the one of the books."""
        letters = {letter.name for letter in letters_in(statement.chain.pieces)} - self.roles.keys()
        usual = {letter: [*_statistics_called(letter, problem)] for letter in sorted(letters)}
        usual = {letter: meanings for letter, meanings in usual.items() if meanings}
        return replace(self, roles={**self.roles, **usual}) if usual else None

    def match_arguments(self, claim: LawClaim, true: Family, problem: Problem) -> None:
        """From `θ ~ Gamma(a, b)`: which conventions fit the true law, and what a and b then are."""
        fitting: list[Convention] = []
        for each in (claim, *claim.alternatives):
            law = each.distribution if isinstance(each, LawClaim) else None
            if not (
                isinstance(law, Family) and type(law) is type(true) and (habit := habit_of(law))
            ):
                continue
            found = _solved(law, true.restated(list(law.given)), problem)
            if found is None or law.chosen != true.chosen:
                continue
            for name, value in found.items():
                self.roles[name.name] += [value] * (value not in self.roles[name.name])
            if len({*map(frozenset, law.readings)}) < len(law.readings):
                continue  # Books differ in the order alone, which the law no longer shows.
            if each.interpretation.notes or claim.alternatives or not _is_square(law):
                fitting += [habit] * (habit not in fitting)
            else:
                self.writes_squares.add(str(law.name))
        # N(0, 1) fits every convention, and so leaves the choice to the other statements.
        earlier = self.conventions[str(true.name)]
        shared = [habit for habit in fitting if habit in earlier]
        self.conventions[str(true.name)] = shared or [*earlier, *fitting]

    def match_by_custom(self, letters: set[str], written: set[str], problem: Problem) -> None:
        """Letters that nothing explains, as `a` and `b`, may be what books call so."""
        for letter in sorted(letters - self.roles.keys()):
            stem, _, label = letter.partition("_")
            found = [
                value
                for law in problem.laws
                for usual, value in _arguments_of(law)
                if stem in usual
                and (label in ("", "0", "prior") if law.variable in problem.unknowns else not label)
                and (str(value).startswith(stem) or not (value.is_Symbol and value.name in written))
                and names_in(value).isdisjoint(problem.variables)
            ]
            alike = f"{_ALIKE.get(stem, stem)}_{'0' if label == 'o' else label}".rstrip("_")
            found += [n for n in problem.names if n.name == alike and n not in problem.shapes]
            if found := [*dict.fromkeys([*found, *_statistics_called(letter, problem)])]:
                self.roles[letter] = found
                self.guessed.add(letter)


def parameters_of(problem: Problem) -> list[Symbol]:
    """The unknowns on which something depends, and so no future observation."""
    return [name for name in problem.unknowns if problem.descendants(name)]


def _labelled(law: StatedLaw, problem: Problem, lookup: Lookup) -> Symbol | None:
    """The θ of `θ_treatment ~ …`, where the model has one θ and no name with that label."""
    stem, _, label = law.variable.name.partition("_")
    variable = lookup.exactly(stem)
    is_label = label.isalpha() and len(label) > 2 and not lookup(law.variable.name)
    is_single = variable in problem.unknowns and variable not in problem.shapes
    return variable if is_label and is_single and law.family else None


def _with_idle_indices(statement: Statement, lookup: Lookup) -> dict[str, Symbol]:
    """The model's y for y_i, where it is of one unit and the author writes of any one of many."""
    pieces = statement.chain.pieces
    if any(piece.kind == "operator" for piece in within(pieces)):
        return {}
    indexed = (letter for letter in letters_in(pieces) if len(letter.indices) == 1)
    names = {f"{x.name}_{x.indices[0]}": lookup(x.name) for x in indexed}
    return {k: name for k, name in names.items() if name and not lookup.known.shape(name)}


def _asked_about(statement: Statement) -> Iterator[Pieces]:
    """The subjects of its densities and moments, and then what they are given."""
    pairs, pieces = [*subjects_of(statement)], statement.chain.pieces
    # The k of P(τ = k) is a value, and no variable.
    yield from (sides_of(before)[0] for before, _ in pairs)
    yield from (
        b.items for a, b in pairwise(pieces) if function_for(a.text) in _MOMENTS and b.is_bracket
    )
    yield from (after for _, after in pairs)


def _variables_named(letter: str, lookup: Lookup) -> list[Symbol]:
    """Those that the letter is, or is a part, a power or a short form of."""
    stem = letter.partition("_")[0]
    names = [lookup(letter), lookup(stem), lookup.exactly(f"{stem}2")]
    names += [name for name in lookup.known.laws if name.name.partition("_")[0] == stem]
    return [v for name in names if name is not None for v in lookup.known.variables_in(name)]


def _families_of(variable: Symbol, problem: Problem) -> list[type[Family]]:
    return [type(f) for law in problem.laws_of(variable) for f in families_in(law.distribution)]


def _is_square(law: Family) -> bool:
    return law.square_means in law.given and law.given[law.square_means].is_Pow


def _solved(law: Family, true: Family, problem: Problem) -> dict[Symbol, Expr] | None:
    """Values for the letters that the model lacks, with which the two laws are one."""
    found: dict[Symbol, Expr] = {}
    for keyword, argument in law.given.items():
        if keyword not in true.given:
            return None
        argument, value = substitute(problem.written_out(argument), found), true.given[keyword]
        free = names_in(argument) - problem.names - problem.shapes.keys()
        if len(free) == 1 and (argument.is_Symbol or not is_matrix(value)):
            (name,) = free
            if (solution := value if argument.is_Symbol else invert(argument, name, value)) is None:
                return None
            found[name] = solution
        elif free or not _same(argument, value, problem):
            return None
    return found


def _same(first: Expr, second: Expr, problem: Problem) -> bool:
    if first == second or is_matrix(first) or is_matrix(second):
        return bool(first == second)
    return is_zero(worked_out(first - second, problem.values))


def _arguments_of(law: Law) -> Iterator[tuple[Sequence[str], Expr]]:
    for plate in law.plates:
        yield _CUSTOMARY["n"], plate.upper
    for family in families_in(law.distribution):
        for keyword in dict.fromkeys([*family.given, "sd"]):
            value = getattr(family, keyword, None)
            if keyword in _CUSTOMARY and isinstance(value, Basic) and not is_matrix(value):
                yield _CUSTOMARY[keyword], value


def _statistics_called(letter: str, problem: Problem) -> Iterator[Expr]:
    """s is the data's standard deviation, with either divisor, and SSR their squared residuals."""
    for law in (law for law in problem.laws if law.variable in problem.data):
        if letter in ("s", "S") and len(law.plates) == 1 and not is_matrix(law.subject):
            (plate,) = law.plates
            squares = Total((law.subject - Mean(law.subject, *plate)) ** 2, *plate)
            yield from (sqrt(squares / (plate.size - lost)) for lost in (S.One, S.Zero))
        if letter in ("SSR", "RSS", "SSE") and law.distribution.mean is not None:
            residual = law.subject - law.distribution.mean
            square = inner(residual, residual) if is_matrix(residual) else residual**2
            yield over(Total, square, law.plates)
