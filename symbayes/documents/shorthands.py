"""Statements with their shorthands written out: hypotheses, and arguments that are named."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from symbayes.documents.laws import density_in, is_data_letter, letters_in
from symbayes.documents.statements import Statement
from symbayes.documents.typing_habits import as_meant
from symbayes.families.base import Family
from symbayes.notation.formulas.families import keyword_of
from symbayes.notation.latex.families import family_spelt
from symbayes.notation.latex.pieces import (
    NOTHING,
    Piece,
    Pieces,
    has_condition,
    sides_of,
    split,
    within,
)
from symbayes.notation.latex.spelling import is_base, spelling
from symbayes.notation.text.names import GREEK_WORDS

_HYPOTHESIS = re.compile(r"h _\w:")
_UP_TO_A_TERM = r"\b(up to|ignoring|omitting|dropping|apart from) (\w+ ){0,2}constants?\b"
_TURNED_ROUND = (["beta", "alpha"], ["b", "a"])
_LONGEST_NAME = 3
"""Pieces in a family's name, as in Inv-Gamma."""


def without_shorthands(statements: Sequence[Statement]) -> list[Statement]:
    """After `H_0: θ = 0.5`, `P(H_0 | x)` is `P(θ = 0.5 | x)`."""
    events, done = dict[str, Pieces](), list[Statement]()
    for statement in statements:
        lead, pieces = statement.chain.lead, as_meant(statement.chain.pieces)
        if pieces[0][:2] == ("link", "~") and statement.prose.announces_the_posterior:
            pieces = pieces[1:] or pieces  # "The posterior is ~ Beta(a, b)".
        statement = statement if pieces == statement.chain.pieces else statement.saying(pieces)
        if _HYPOTHESIS.fullmatch(lead) and statement.has_relation:
            events[lead.replace(" ", "").rstrip(":")] = split(pieces, "on")[0]
        if done and (filled := _with_the_last_side(pieces, done[-1])):
            statement, pieces = replace(statement.saying(filled), is_inferred=True), filled
        if pieces[0].text in ("log", "ln") and statement.prose.mentions(_UP_TO_A_TERM):
            statement = statement.saying(pieces := _with_first_link_loose(pieces))
        named: list[Pieces] = []
        written = _written_out(_with_bar_inside(pieces), events, named)
        if "~" in statement.chain.links:
            subject = sides_of(written)[0]
            written = [*_with_events(subject, events), *written[len(subject) :]]
        written = _with_keyword(written, statement.prose.after)
        done.append(statement if written == pieces else statement.saying(written))
        where = replace(statement, prose=statement.prose._replace(before="where"))
        done += [where.saying(each) for each in named]
    return done


def _with_bar_inside(pieces: list[Piece]) -> list[Piece]:
    """`p(θ) | y ∝ …` as `p(θ | y) ∝ …`."""
    first = sides_of(pieces)[0]
    density, *given = split(first, "|")
    if len(given) != 1 or density_in(density) is None or first == pieces:
        return pieces
    brackets = density[-1]._replace(items=(*density[-1].items, *first[len(density) :]))
    return [*density[:-1], brackets, *pieces[len(first) :]]


def _with_first_link_loose(pieces: list[Piece]) -> list[Piece]:
    """After a logarithm, ∝ is equality up to an added constant."""
    place = len(sides_of(pieces)[0])
    is_equal = [piece.text for piece in pieces[place : place + 1]] == ["="]
    return [
        p._replace(text="propto") if is_equal and k == place else p for k, p in enumerate(pieces)
    ]


def _with_the_last_side(pieces: list[Piece], before: Statement) -> list[Piece]:
    """The dot of `log(·) = …` or `d/dθ(·) = …` stands for the formula before. Else nothing."""
    *operator, dot = sides_of(pieces)[0] or [NOTHING]
    is_dot = dot.is_bracket and len(dot.items) == 1 and dot.items[0].is_sign("*", ".", "…")
    is_applied = len(operator) == 1 and operator[0].text in ("log", "ln", "frac", "dfrac")
    if not (is_dot and is_applied) or before.error:
        return []
    return [*operator, dot._replace(items=tuple(before.sides[-1])), *pieces[2:]]


def with_usual_indices(statements: Sequence[Statement]) -> list[Statement]:
    """`y^{(i)}` as `y_i`, and `x_n` as `x_i` where n runs from 1, so drafts find their lists."""
    every = [piece for statement in statements for piece in within(statement.chain.pieces)]
    below = {spelling(piece.items) for piece in every if piece[:2] == ("script", "_")}
    is_free = "i" not in below and not any(piece[:2] == ("word", "i") for piece in every)
    renames_n = "n?1" in below and is_free

    def usual(pieces: Pieces, is_below: bool) -> list[Piece]:
        done: list[Piece] = []
        for before, piece in zip([NOTHING, *pieces], pieces, strict=False):
            items = usual(piece.items, piece[:2] == ("script", "_"))
            if spelling([piece]) == "^(i)" and is_data_letter(before.text):
                piece, items = piece._replace(text="_"), list(items[0].items)
            elif renames_n and is_below and piece[:2] == ("word", "n"):
                piece = piece._replace(text="i")
            done.append(piece._replace(items=tuple(items)))
        return done

    return [statement.saying(usual(statement.chain.pieces, False)) for statement in statements]


def _with_keyword(pieces: list[Piece], after: str) -> list[Piece]:
    """ "Gamma(a, b) with scale b" as `Gamma(a, scale = b)`."""
    *before, last = pieces
    word = re.match(r"[\s,]*with (?:the )?(scale|rate|precision)\b", after)
    family = _family_ending(before) if word and last.is_bracket else None
    if not (word and family and any(form[-1] == word[1] for form in family.readings)):
        return pieces
    if has_condition(last.items):
        return pieces
    place = len(last.items) - len(split(last.items, ",")[-1])
    keyword = (Piece("text", word[1], last.at), Piece("link", "=", last.at))
    return [*before, last._replace(items=(*last.items[:place], *keyword, *last.items[place:]))]


def _family_ending(pieces: Pieces) -> type[Family] | None:
    """The family with the longest name in which the pieces end."""
    return next(
        filter(None, (family_spelt(pieces[-k:]) for k in range(_LONGEST_NAME, 0, -1))), None
    )


def _written_out(pieces: Pieces, events: Mapping[str, Pieces], named: list[Pieces]) -> list[Piece]:
    done: list[Piece] = []
    for piece in pieces:
        items = _written_out(piece.items, events, named)
        if piece.is_bracket and done and is_base(done[-1]):
            items = _with_events(_without_names(done[-_LONGEST_NAME:], items, named), events)
        done.append(piece._replace(items=tuple(items)))
    return done


def _with_events(items: Pieces, events: Mapping[str, Pieces]) -> list[Piece]:
    done: list[Piece] = []
    for piece in items:
        done.append(piece)
        if event := events.get(spelling(done[-2:]).lower()):
            done[-2:] = [each._replace(at=piece.at) for each in event]
    return done


def _without_names(before: Pieces, items: Pieces, named: list[Pieces]) -> Pieces:
    """`Binomial(n = 20, θ)` as `Binomial(20, θ)`. A letter that says more than its place stays.

    An argument such as `a = y + 1` is added to those `named`.
    """
    family = _family_ending(before)
    if family is None:
        return items
    *points, inside = split(items, "|")
    named += filter(_defines_a_letter, split(inside, ","))
    if points:
        bar = len(items) - len(inside)
        return [*items[:bar], *_without_names(before, inside, [])]
    point, *arguments = split(items, ",")
    count = max(map(len, family.readings))
    is_one_more = len(arguments) == count and not family.ranks
    is_one_more &= count > 1 or before[-1].text.startswith("d")
    if is_one_more and len(point) == 1 and is_base(point[0]):
        return [*point, items[1]._replace(text="|"), *items[2:]]  # As R's dbeta(θ, a, b).
    done, parts = list[Piece](), split(items, ",")
    if [spelling(sides_of(part)[0]) for part in parts if has_condition(part)] in _TURNED_ROUND:
        parts.reverse()
    for place, part in enumerate(parts):
        link = next((k for k, piece in enumerate(part[:4]) if piece[:2] == ("link", "=")), 0)
        letter = part[0].text if link else ""
        keywords = [form[place] for form in family.readings if form[place:]]
        own = keyword_of(family, letter) if link == 1 else ""
        says_more = {own} != {*keywords} and any(own in form for form in family.readings)
        if says_more or (len(letter) > 1 and letter not in GREEK_WORDS):
            return items
        done += [Piece("sign", ",", part[0].at if part else 0)] * bool(place)
        done += _keyword_for(family, part[:link]) if part is parts[-1] else []
        done += part[link + bool(link) :]
    return done


def _keyword_for(family: type[Family], label: Pieces) -> list[Piece]:
    """A spread that is labelled σₙ² is a variance, and one that is labelled σₙ is none."""
    if not (label and family.square_means):
        return []
    is_square = spelling(label[-1:]) == "^2" or spelling(label[1:2]) == "^2"
    word = family.square_means if is_square else "sd" if label[0].text == "sigma" else None
    return [Piece("text", word, label[0].at), Piece("link", "=", label[0].at)] if word else []


def _defines_a_letter(argument: Pieces) -> bool:
    name, *values = ([x.name for x in letters_in(side)] for side in sides_of(argument))
    is_letter = len(name) == 1 and (len(name[0]) == 1 or name[0].partition("_")[0] in GREEK_WORDS)
    return is_letter and len(values) == 1 and bool(values[0]) and name[0] not in values[0]
