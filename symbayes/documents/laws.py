"""The laws that a document states, as they stand on the page, before any model is known."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from symbayes.documents.statements import Statement
from symbayes.families.base import Family
from symbayes.families.registry import family_abbreviated
from symbayes.notation.latex.families import family_spelt
from symbayes.notation.latex.pieces import Piece, Pieces, split, with_bar, within
from symbayes.notation.latex.spelling import INDEX_LETTERS, Lookup, decorated, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.text.names import GREEK_WORDS

DENSITY_LETTERS = ("p", "f", "pi", "P", "Pr", "g", "h", "L", "xi")
DATA_LETTERS = ("y", "x", "Y", "X", "D", "data", "t", "z", "Z", "k", "d")
"""By custom, the likeliest first."""
_ERRORS = ("epsilon", "e", "u", "eta", "xi")
_LABEL = re.compile(r".(_?\d+)?")
_OF_THE_MODEL = ("0", "n")
"""Below a density, they mark the prior and the posterior."""
_HYPOTHESES = ("M_", "H_")


class Letter(NamedTuple):
    """A name as a document writes it: `y_{ij}` has the name y and two indices."""

    name: str
    indices: tuple[str, ...] = ()
    power: str = ""
    is_bold: bool = False


@dataclass(frozen=True)
class StatedLaw:
    statement: Statement
    subject: tuple[Piece, ...]
    given: tuple[Piece, ...]
    family: type[Family] | None
    """None for a density that is written out."""
    right: tuple[Piece, ...]
    """The family's arguments, or the density's formula."""
    below: tuple[Piece, ...] = ()
    """The family's subscript."""
    place: int = 1
    """Which side of the chain gives the law."""

    @property
    def claim(self) -> Statement:
        """Just the chain's first side, and this one."""
        sides, links = self.statement.sides, self.statement.chain.links[: self.place]
        link = next((each for each in links if each != "="), "=")
        joint = Piece("link", link, self.statement.at)
        return self.statement.saying([*sides[0], joint, *sides[self.place]])

    @property
    def variable(self) -> Letter:
        return next(letters_in(self.subject))

    @property
    def uses(self) -> set[str]:
        return {letter.name for letter in letters_in([*self.given, *self.right])}


def is_data_letter(name: str) -> bool:
    return name.partition("_")[0].removesuffix("tilde") in DATA_LETTERS


def letters_in(pieces: Pieces) -> Iterator[Letter]:
    """Every name, in order. A mean is its list's letter with the index `bar`."""
    waiting = list(reversed(pieces))
    while waiting:
        piece = waiting[-1]
        if not is_base(piece):
            waiting.pop()
            yield from letters_in(piece.items) if piece[:2] != ("script", "_") else ()
            continue
        if _is_run(piece):
            waiting[-1:] = [piece._replace(text=text) for text in reversed(_parted(piece.text))]
        item = decorated(waiting)
        is_applied = bool(waiting) and waiting[-1].is_bracket
        has_bar = (
            is_applied
            and item.stem in DENSITY_LETTERS
            and any(letters_in(waiting[-1].items))
            and not any(p.is_sign("+", "-") for p in waiting[-1].items)
        )
        has_bar |= is_applied and any(p.is_sign("|", ";", ",") for p in waiting[-1].items)
        is_word = len(item.stem) > 1 and (is_function(item.stem) or family_abbreviated(item.stem))
        is_word = is_word and (is_applied or item.base.kind != "letter")
        if not (has_bar or is_word or " " in item.stem or "?" in item.stem):
            yield _letter(item.stem, item.below, item.above, item.base.font)
        if spelling(item.above) not in ("T", "t"):
            yield from letters_in(item.above)


def _is_run(piece: Piece) -> bool:
    word = piece.text
    is_known = (
        word in GREEK_WORDS or word == "data" or is_function(word) or family_abbreviated(word)
    )
    return piece.kind == "word" and len(word) > 1 and not (piece.font or is_known)


def _parted(word: str) -> list[str]:
    for function in ("exp", "log", "ln"):
        if word.endswith(function):
            return [*word.removesuffix(function), function]
    return [*word] if len(word) <= 3 and word not in ("SSR", "RSS", "SSE") else [word]


def _letter(stem: str, below: Pieces, above: Pieces, font: str) -> Letter:
    marks = [
        c
        for p in below
        for c in (p.text if p.kind == "word" and len(p.text) <= 2 else [spelling([p])])
    ]
    indices = tuple(mark for mark in marks if mark in INDEX_LETTERS)
    label = "".join(mark for mark in marks if mark not in INDEX_LETTERS)
    if label.startswith("1:"):  # y_{1:n} is all of y.
        label, indices = "", indices or ("i",)
    is_bold = font in ("mathbf", "boldsymbol", "bm", "bold", "pmb", "vec", "textbf")
    if stem.endswith("bar") and len(stem) > 3:
        stem, indices = stem.removesuffix("bar"), (*indices, "bar")
    return Letter(f"{stem}_{label}" if label else stem, indices, spelling(above), is_bold)


def density_in(side: Pieces) -> tuple[list[Piece], list[Piece]] | None:
    """What stands before and after the bar of a side that is one density, as p(y | θ) is."""
    waiting = list(reversed(side))
    if not (waiting and is_base(waiting[-1])):
        return None
    letter = decorated(waiting).stem
    if letter not in DENSITY_LETTERS or len(waiting) != 1 or not waiting[0].is_bracket:
        return None
    return _around_bar(waiting[0].items)


def _around_bar(pieces: Pieces) -> tuple[list[Piece], list[Piece]]:
    before, *after = split(with_bar(pieces), "|")
    return before, [piece for part in after for piece in part]


def subjects_of(statement: Statement) -> Iterator[tuple[list[Piece], list[Piece]]]:
    """What stands before and after the bar, in each density of a chain and before its `~`."""
    pieces = statement.chain.pieces
    if statement.chain.links[:1] == ["~"] and density_in(statement.sides[0]) is None:
        yield _around_bar(statement.sides[0])
    for run in (pieces, *(piece.items for piece in within(pieces))):
        for place, piece in enumerate(run):
            letter = next((p for p in run[:place][::-1] if p.kind != "script"), piece)
            is_density = piece.is_bracket and letter.text in DENSITY_LETTERS
            if is_density and not any(p.is_sign("+", "-") for p in piece.items):
                yield _around_bar(piece.items)


def has_labelled_densities(statement: Statement, lookup: Lookup) -> bool:
    """p₁(θ) and p₂(θ), or p(y | M₁) and p(y | M₂), would be read as one and the same."""
    pieces, found = statement.chain.pieces, defaultdict[str, set[tuple[str, ...]]](set)
    for run in (pieces, *(piece.items for piece in within(pieces))):
        for place in (k for k, piece in enumerate(run) if piece.text in DENSITY_LETTERS):
            is_labelled = spelling(run[place + 1 : place + 2]).startswith("_")
            if (density := density_in(run[place : place + 2 + is_labelled])) is None:
                continue
            below = [spelling(run[place + 1].items)] * is_labelled
            labels = [label for label in below if _LABEL.fullmatch(label)]
            labels = [label for label in labels if label not in _OF_THE_MODEL]
            labels += [x.name for x in letters_in(density[1]) if x.name.startswith(_HYPOTHESES)]
            if labels := [label for label in labels if not lookup(label)]:
                found[spelling(density[0])].add(tuple(labels))
    return any(len(labels) > 1 for labels in found.values())


def laws_stated_by(statement: Statement) -> list[StatedLaw]:
    """One for `θ ~ …` or `p(θ) = …`, and one for each factor of `N(β; …) Gam(τ; …)`."""
    first, *others = statement.sides
    density = density_in(first)
    if not others or not (density or statement.chain.links[0] == "~"):
        return []
    subject, given = map(tuple, density or _around_bar(first))
    if not any(letters_in(subject)):
        return []
    for place, whole in enumerate(others, start=1):
        side = split(whole, "on", "for")[0]
        named = [_as_law(statement, subject, given, *each) for each in _families_in(side)]
        is_own_family = len(side) == 2 and side[0].kind == "text" and side[1].is_bracket
        if named or (side and not (is_own_family or any(subjects_of(statement.saying(side))))):
            found = named or [StatedLaw(statement, subject, given, None, tuple(side))]
            return [replace(law, place=place) for law in found]
    return []


def _as_law(
    statement: Statement, subject: Pieces, given: Pieces, name: Pieces, brackets: Piece
) -> StatedLaw:
    *point, arguments = split(with_bar(brackets.items), "|")
    subject = point[0] if point and any(letters_in(point[0])) else subject
    below = next((piece.items for piece in name if piece[:2] == ("script", "_")), ())
    family = family_spelt([piece for piece in name if piece[:2] != ("script", "_")])
    return StatedLaw(statement, tuple(subject), tuple(given), family, tuple(arguments), below)


def _families_in(side: Pieces) -> list[tuple[Pieces, Piece]]:
    """The name and brackets of each factor, if the side is nothing but families."""
    found, name = list[tuple[Pieces, Piece]](), list[Piece]()
    for piece in (piece for piece in side if not piece.is_sign("*")):
        if not piece.is_bracket:
            name.append(piece)
            continue
        letters = [each for each in name if each[:2] != ("script", "_")]
        is_function_of_one = spelling(letters) in ("exp", "Gamma", "B") and not any(
            p.is_sign(",") for p in piece.items
        )
        is_rate = spelling(letters) == "exp" and piece.items and not piece.items[0].is_sign("-")
        if family_spelt(letters) is None or (is_function_of_one and not is_rate):
            return []
        found.append((name, piece))
        name = []
    return [] if name else found


def without_error_terms(statements: Sequence[Statement]) -> list[Statement]:
    """`y = m + ε` with `ε ~ N(0, v)` as `y ~ N(m, v)`, which is how a model says it."""
    done = list(statements)
    for place, statement in enumerate(statements):
        laws = laws_stated_by(statement)
        if len(laws) != 1 or laws[0].variable.name not in _ERRORS or laws[0].family is None:
            continue
        (law,), nearby = laws, range(max(place - 4, 0), min(place + 3, len(done)))
        centre, *spread = split(law.right, ",")
        for other in nearby if spelling(centre) == "0" and spread else ():
            response, *sums = done[other].sides
            terms = split(sums[0], "+") if len(sums) == 1 else []
            is_error = [[each.name for each in letters_in(t)] == [law.variable.name] for t in terms]
            if terms[1:] and is_error[-1] and done[other].chain.links == ["="]:
                mean, at = sums[0][: -len(terms[-1]) - 1], statement.at
                brackets = Piece("group", "()", at, (*mean, *law.right[len(centre) :]))
                name = [
                    Piece("link", "~", at),
                    Piece("text", getattr(law.family, "name", ""), at),
                    brackets,
                ]
                done[place] = statement.saying([*(p._replace(at=at) for p in response), *name])
                done[other] = replace(done[other], restated_at=statement.line)
    return done
