"""The names and functions that a document defines, wherever in a chain it does so."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from symbayes.documents.laws import DENSITY_LETTERS, density_in, letters_in
from symbayes.documents.statements import Statement
from symbayes.notation.latex.definitions import NewName, name_defined
from symbayes.notation.latex.families import family_spelt
from symbayes.notation.latex.likelihoods import LIKELIHOODS
from symbayes.notation.latex.pieces import ORDERS, Piece, Pieces, split, within
from symbayes.notation.latex.quantiles import is_a_share
from symbayes.notation.latex.spelling import (
    INDEX_LETTERS,
    Lookup,
    OwnFunction,
    decorated,
    is_base,
    spelling,
)
from symbayes.notation.latex.words import is_function, measure_of_information

_NEARBY = 4
"""Statements within which a `where` after a formula still belongs to it."""
_STANDARD = (*DENSITY_LETTERS, "ell", "l", "I", "J", "m", "q", "V", "C", "B", "F")
"""Before a variable in brackets, these letters have a meaning that can be checked."""
_HELPERS = ("f", "g", "h", "q")


class Definition(NamedTuple):
    """`equation` is `name = formula`, cut out of a statement."""

    new: NewName
    equation: Statement
    place: int
    """That of the statement, among those of its part."""

    @property
    def is_a_number(self) -> bool:
        return not any(letters_in(self.equation.sides[1]))


class Definitions:
    def __init__(self, statements: Sequence[Statement], lookup: Lookup) -> None:
        self.lookup, self._free = lookup, set[str]()
        self._gather(statements)
        if circular := self._first_of_each_circle(statements):
            self._free = circular
            self._gather(statements)

    def _first_of_each_circle(self, statements: Sequence[Statement]) -> set[str]:
        """Of two letters that are given in terms of each other, the earlier is a free one."""
        uses = {
            name: {x.name for each in own for x in letters_in(each.equation.sides[1])}
            for name, own in self.names.items()
        }
        order = [*dict.fromkeys(x.name for s in statements for x in letters_in(s.chain.pieces))]
        known = [name for name in order if name in uses]
        return {a for a, b in combinations(known, 2) if a in uses[b] and b in uses[a]}

    def _gather(self, statements: Sequence[Statement]) -> None:
        self.names: dict[str, list[Definition]] = defaultdict(list)
        self.functions: dict[str, list[OwnFunction]] = defaultdict(list)
        self._claimed: dict[Statement, Statement | None] = {}
        for place, statement in enumerate(statements):
            equation = self._as_equation(statement)
            if "=" in equation.chain.links and not is_range(statement):
                self._note(equation, place)
            if equation in self._claimed:
                self._claimed[statement] = self._claimed[equation]

    def _as_equation(self, statement: Statement) -> Statement:
        """`B ≈ 3/7` gives B a value as well as `=` would."""
        name, *others = statement.sides
        is_value = statement.chain.links[:1] == ["approx"] and not any(letters_in(others[0]))
        if not (is_value and name_defined(name, self.lookup)):
            return statement
        link, *rest = statement.chain.pieces[len(name) :]
        return statement.saying([*name, link._replace(text="="), *rest])

    def claim_in(self, statement: Statement) -> Statement | None:
        """What is left of it without the sides that it defines. None if that claims nothing."""
        return self._claimed.get(statement, statement)

    def is_repeated(self, statement: Statement) -> bool:
        """Whether it starts with a name that an earlier statement has defined in another way."""
        new = name_defined(statement.sides[0], self.lookup) if statement.chain.links else None
        own = self.names.get(new.name, ()) if new and not statement.prose.defines else ()
        earlier = [each.equation for each in own if each.equation.at < statement.at]
        # To copy a definition is no evidence for it.
        is_a_copy = any(
            [*map(_as_typed, each.sides)] == [*map(_as_typed, statement.sides)] for each in earlier
        )
        return bool(earlier) and not is_a_copy

    def follows_its_definition(self, statement: Statement, place: int) -> bool:
        """Further on, the same letter may be used for something else."""
        new = name_defined(statement.sides[0], self.lookup)
        own = self.names.get(new.name, ()) if new else ()
        return any(0 < place - each.place <= _NEARBY for each in own)

    def in_force(self, place: int, is_second_choice: bool = False) -> tuple[Definition, ...]:
        """For each name, the one that follows after `where`, or else the latest, or the next."""
        return tuple(_likeliest(own, place)[-is_second_choice] for own in self.names.values())

    def before(self, place: int) -> tuple[Definition, ...]:
        """The same, but for the names that the statement in this place defines again."""
        return tuple(
            _likeliest([each for each in own if each.place < place] or own, place)[0]
            for own in self.names.values()
        )

    def _note(self, statement: Statement, place: int) -> None:
        sides, links = (
            [split(side, "on", "for")[0] for side in statement.sides],
            statement.chain.links,
        )
        defined = set()
        for k, side in enumerate(sides):
            equals = [sides[j] for j in _equal_to(k, links) if j not in defined]
            formulas = [each for each in equals if each and not _is_lone(each, self.lookup)]
            formulas = formulas or [
                each for each in equals if each and name_defined(each, self.lookup) is None
            ]
            if formulas and self._defines(statement, place, side, formulas, is_first=not k):
                defined.add(k)
        if defined:
            self._claimed[statement] = _without_sides(statement, defined)

    def _defines(
        self,
        statement: Statement,
        place: int,
        side: Pieces,
        formulas: list[list[Piece]],
        is_first: bool,
    ) -> bool:
        is_own = _is_of_one_observation(statement, formulas)
        is_own &= bool(side) and side[0].text in LIKELIHOODS
        is_helper = _is_a_helper(statement, side, formulas[0])
        is_anew = formulas[0][0].text == "E" and _is_question(formulas[0])
        formulas = [f for f in formulas if is_helper or not _is_question(f)] or formulas
        if new := name_defined(side, self.lookup) or self._capital(statement, side, formulas[0]):
            stem, _, label = new.name.partition("_")
            is_a_case = label.isdigit() and any(f"{stem}_{i}" in self.names for i in INDEX_LETTERS)
            if new.name in self._free or is_a_case:
                return False
            if not is_first and (new.name in self.names or new.name in ("C", "K")):
                return False
            if self._only_says_where(statement, new) or self._lists_the_data(new, formulas[0]):
                return True
            exact = [f for f in formulas[1:] if not _is_decimal(f)]
            for formula in (formulas[0], *exact[-1:]):
                equation = statement.saying([*side, Piece("link", "=", side[0].at), *formula])
                self.names[new.name].append(Definition(new, equation, place))
            return True
        if (
            head := self._function_head(side, formulas[0], is_own or is_helper, is_anew)
        ) is not None:
            name, parameters = head
            bodies = (f for f in formulas if density_in(f) is None)
            own = [OwnFunction(parameters, body, statement.line) for body in bodies]
            self.functions[name] += own[:1] if is_own else own
            return bool(own)
        each = [[*_named_in_place(side, formula)] for formula in formulas]
        news = [name_defined(argument, self.lookup) for argument, _ in each[0]]
        if not news or any(new is None or new.name in self.names for new in news):
            return False
        for k, (argument, _) in enumerate(each[0]):
            self._defines(
                statement, place, argument, [list(pairs[k][1]) for pairs in each if pairs], True
            )
        return True

    def _only_says_where(self, statement: Statement, new: NewName) -> bool:
        """After "it is least at d = …", the d of R(d) is still a variable."""
        own = (each for functions in self.functions.values() for each in functions)
        is_varied = any(new.name in map(spelling, each.parameters) for each in own)
        return is_varied and statement.prose.mentions(r"\bat$")

    def _lists_the_data(self, new: NewName, formula: Pieces) -> bool:
        """D = {x₁, …, xₙ} and X = (X₁, …, Xₙ) say what these letters are anyway."""
        letters = (piece.text for piece in formula[0].items)
        is_a_set = formula[0][:2] == ("group", "{}")
        is_listed = len(formula) == 1 and any(piece.is_sign("…") for piece in formula[0].items)
        is_usual = is_a_set if new.name == "D" else is_listed and self.lookup.is_observed(new.name)
        return is_usual and any(map(self.lookup.is_observed, letters))

    def _capital(self, statement: Statement, side: Pieces, formula: Pieces) -> NewName | None:
        """The T of `T = Σ t_i` or "let Y = log σ" is a name of its own, and not the data's."""
        name = spelling(side)
        is_capital = len(name) == 1 and name.isupper() and not self.lookup.exactly(name)
        letters = [letter.name for letter in letters_in(formula)]
        is_total = any(piece.kind == "operator" for piece in within(formula))
        is_new = name.lower() in letters if is_total else statement.prose.defines and letters
        return NewName(name) if is_capital and is_new else None

    def _function_head(
        self, side: Pieces, body: Pieces, is_new: bool, is_anew: bool
    ) -> tuple[str, tuple[Pieces, ...]] | None:
        """The name and parameters of `SS(m)` or `Tail(a, b)`, if the name means nothing yet.

        If it `is_new`, the letter of a likelihood or a spare density is free. If it `is_anew`, so
        is that of an earlier function, as each expected loss may be called R(d).
        """
        waiting = list(reversed(side))
        if not (waiting and is_base(waiting[-1])):
            return None
        item = decorated(waiting)
        if item.above or len(waiting) != 1 or not waiting[0].is_bracket:
            return None
        parameters = tuple(split(waiting[0].items, ",", ";", "|"))
        letters = [[*letters_in(parameter)] for parameter in parameters]
        has_signs = any(p.kind in ("sign", "link", "frac") for each in parameters for p in each)
        if has_signs or any(len(each) != 1 for each in letters):
            return None
        if item.name in self.functions and not is_anew:
            return None
        if measure_of_information(item.stem, waiting[0].items, self.lookup.is_observed):
            return None
        names = [self.lookup(each[0].name) for each in letters]
        is_random = any(n is not None and self.lookup.known.variables_in(n) for n in names)
        # A mean or a variance of θ can't have θ in it, so E(θ) = θ² is the author's own E.
        is_in_body = {each[0].name for each in letters} <= {x.name for x in letters_in(body)}
        is_asked = _is_question([waiting[0], *body]) or any(
            p.text == item.stem for p in within(body)
        )
        is_unknown = all(name not in self.lookup.known.observed for name in names)
        if item.stem in ("E", "V") and not (is_asked or item.base.font):
            is_own = is_in_body and (is_unknown or not is_random)
            return (item.name, parameters) if is_own else None
        is_taken = self.lookup(item.name) or is_function(item.stem)
        is_a_function = not parameters[1:] and (item.stem == "t" or is_new)
        is_taken = is_taken or (family_spelt([item.base]) and not is_a_function)
        is_standard = item.stem in _STANDARD and (is_random or item.stem in ("p", "pi", "P"))
        is_standard &= not (is_new and item.stem in (*LIKELIHOODS, *_HELPERS))
        is_standard |= item.stem == "Q" and is_a_share(item.below)
        return None if is_taken or is_standard else (item.name, parameters)


def is_range(statement: Statement) -> bool:
    pieces = statement.chain.pieces
    return statement.chain.links in ([], ["="]) and any(p.is_sign("..") for p in pieces[:6])


def _equal_to(place: int, links: list[str]) -> Iterator[int]:
    """The sides that `=` joins to this one: those after it, and then those before."""
    for step in (1, -1):
        other = place
        while 0 <= min(other, other + step) < len(links) and links[min(other, other + step)] == "=":
            other += step
            yield other


def _is_lone(side: Pieces, lookup: Lookup) -> bool:
    return name_defined(side, lookup) is not None


def _is_question(side: Pieces) -> bool:
    return any(piece.is_sign("|") for piece in within(side))


def _is_of_one_observation(statement: Statement, formulas: Sequence[Pieces]) -> bool:
    """Whether they are about one entry of a sample, as the first one or the words show."""
    pieces = [piece for formula in formulas for piece in formula]
    is_indexed = any(x.indices for x in letters_in(pieces))
    has_all = any(p.kind == "operator" or p.is_sign("…") for p in within(pieces))
    has_all |= any(x.name in ("n", "N") or {"n", "bar"} & {*x.indices} for x in letters_in(pieces))
    is_said = _is_question(formulas[0]) or statement.prose.speaks_of_one_observation
    return is_indexed and is_said and not has_all


def _is_a_helper(statement: Statement, side: Pieces, formula: Pieces) -> bool:
    """Whether a spare letter is no density: a logarithm, a kernel, or in an exponential family."""
    if not side or side[0].text not in _HELPERS:
        return False
    first, *others = statement.sides
    is_kernel = statement.chain.links[:2] == ["propto", "="] and side == others[0]
    is_kernel = is_kernel and _is_question(first) and not _is_question(side)
    is_said = statement.prose.mentions("exponential.fam") and side[0].text in ("g", "h")
    is_said |= statement.prose.defines and "kernel" in statement.prose.after
    return formula[0].text in ("log", "ln") or is_kernel or is_said


def _as_typed(side: Pieces) -> list[tuple[str, str, int]]:
    return [(piece.kind, piece.text, len(piece.items)) for piece in within(side)]


def _is_decimal(side: Pieces) -> bool:
    return side[-1].kind == "number" and len(side) <= 2


def _named_in_place(side: Pieces, other: Pieces) -> Iterator[tuple[Pieces, Pieces]]:
    """The arguments of `N(m, v) = N(…, …)`, or the entries of `(a, b) = (…, …)`, in pairs."""
    if not (side and side[-1].is_bracket and other[-1].is_bracket):
        return
    is_alike = family_spelt(side[:-1]) is family_spelt(other[:-1])
    if is_alike and (family_spelt(side[:-1]) or len(side) == len(other) == 1):
        names, values = (split(split(s[-1].items, "|", ";")[-1], ",") for s in (side, other))
        yield from zip(names, values, strict=True) if len(names) == len(values) else ()


def _without_sides(statement: Statement, gone: set[int]) -> Statement | None:
    """A side goes with the `=` after it or, where that is another link, the one before."""
    pieces = statement.chain.pieces
    edges = [-1, *(k for k, piece in enumerate(pieces) if piece.kind == "link"), len(pieces)]
    dropped: set[int] = set()
    for side in sorted(gone):
        start, end = edges[side], edges[side + 1]
        is_equal_after = end < len(pieces) and pieces[end].text == "="
        dropped.update(range(start + is_equal_after, end + is_equal_after))
    kept = [piece for k, piece in enumerate(pieces) if k not in dropped]
    is_claim = any(p.kind == "link" for p in kept[1:-1]) or any(
        p.is_sign(*ORDERS[:5]) for p in split(kept, "on")[0]
    )
    return statement.saying(kept) if is_claim else None


def _likeliest(own: list[Definition], place: int) -> list[Definition]:
    """One or two of a name's definitions, the likelier first."""
    before = [each for each in own if each.place <= place]
    after = [each for each in own if each.place > place]
    latest = [each for each in before if each.place == before[-1].place]
    coming = [each for each in after if each.place == after[0].place]
    is_attached = (
        coming
        and coming[0].place - place <= _NEARBY
        and coming[0].equation.prose.mentions(r"\b(where|with|s\.t)\b")
    )
    is_settled = bool(latest) and latest[0].equation.prose.defines
    others = [] if is_settled else [*before[:1], *coming]
    ranked = [*coming, *latest] if is_attached else [*latest, *others]
    return [*dict.fromkeys(ranked)][:2]
