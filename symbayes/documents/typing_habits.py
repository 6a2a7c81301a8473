"""What authors type that is not quite the mathematics they mean, put right piece by piece."""

from difflib import get_close_matches

from symbayes.families.registry import FAMILIES
from symbayes.notation.latex.families import family_spelt
from symbayes.notation.latex.pieces import NOTHING, Piece, Pieces, sides_of, within
from symbayes.notation.latex.words import is_function

_FAMILY_NAMES = {family.__name__.lower(): family.__name__ for family in FAMILIES}
_LEAST_LIKENESS = 0.85
"""Possion is that near to Poisson. No family is to another, nor Trinomial to Binomial."""


def as_meant(pieces: Pieces) -> list[Piece]:
    return _with_data_listed(_without_differentials(_as_shares(_respelt(pieces))))


def _respelt(pieces: Pieces) -> list[Piece]:
    r"""`sum_i` with no backslash, `\exp^{x}`, and a family's name with a misprint."""
    done: list[Piece] = []
    for before, piece, after in zip(
        [NOTHING, *pieces], pieces, [*pieces[1:], NOTHING], strict=False
    ):
        piece = piece._replace(items=tuple(_respelt(piece.items)))
        if piece.kind == "word" and piece.text in ("sum", "prod") and after[:2] == ("script", "_"):
            piece = piece._replace(kind="operator")
        elif before[:2] == ("word", "exp") and piece[:2] == ("script", "^"):
            is_power = after.is_bracket and len(piece.items) == 1
            piece = piece if is_power else piece._replace(kind="group", text="()")
        elif before[:2] == ("link", "~") and piece.kind in ("word", "text") and after.is_bracket:
            piece = _as_a_family(piece)
        done.append(piece)
    return done


def _as_shares(pieces: list[Piece]) -> list[Piece]:
    """In `0.161 (16.1%)` and `0.161 × 100 = 16.1%`, a share is only restated as a percentage."""
    share, last = [NOTHING, NOTHING, *pieces][-2:]
    if share.kind == "number" and last.is_bracket and _is_a_percentage(last.items):
        places = len(share.text.partition(".")[2])
        if abs(float(share.text) - float(last.items[0].text) / 100) <= max(0.1**places, 0.005):
            return pieces[:-1]
    if not _is_a_percentage(pieces[-2:]):
        return pieces
    done: list[Piece] = []
    for piece in pieces:
        if piece.kind == "link" and done[2:] and done[-2].is_sign("*") and done[-1].text == "100":
            is_a_sum = any(each.is_sign("+", "-") for each in sides_of(done)[-1])
            done = done if is_a_sum else done[:-2]
        done.append(piece)
    return done


def _is_a_percentage(pieces: Pieces) -> bool:
    return len(pieces) == 2 and pieces[0].kind == "number" and pieces[1].is_sign("%")


def _with_data_listed(pieces: list[Piece]) -> list[Piece]:
    """The braces of y = {3, 1, 3} hold a sample, and no set."""
    if len(pieces) != 3 or pieces[1].text != "=" or pieces[2][:2] != ("group", "{}"):
        return pieces
    name, link, values = pieces
    are_numbers = all(p.kind == "number" or p.is_sign(",", "-") for p in values.items)
    is_sample = name.text in ("x", "y", "t") and name.font not in ("mathcal", "mathbb")
    return [name, link, values._replace(text="()")] if are_numbers and is_sample else pieces


def _as_a_family(word: Piece) -> Piece:
    if family_spelt([word]) or is_function(word.text):
        return word
    near = get_close_matches(word.text.lower(), _FAMILY_NAMES, 1, _LEAST_LIKENESS)
    return word._replace(text=_FAMILY_NAMES[near[0]]) if near else word


def _without_differentials(pieces: list[Piece]) -> list[Piece]:
    """`p(θ) dθ = f(θ) dθ` and `π(dθ) ∝ f(θ) dθ` are about densities."""
    sides = sides_of(pieces)
    if any(piece[:2] == ("operator", "int") for piece in within(pieces)):
        return pieces
    if len(sides[0]) == 2 and sides[0][1].is_bracket and _is_differential(sides[0][1].items[:2]):
        letter, brackets = sides[0]
        sides[0] = [letter, brackets._replace(items=brackets.items[1:]), *brackets.items[:2]]
    variables, bodies = zip(*map(_parted, sides), strict=True)
    if not (sides[1:] and variables[0] and all(bodies)) or len({*variables}) > 1:
        return pieces
    links = [piece for piece in pieces if piece.kind == "link"]
    rest = zip(links, bodies[1:], strict=True)
    return [*bodies[0], *(piece for link, body in rest for piece in (link, *body))]


def _parted(side: Pieces) -> tuple[frozenset[str], list[Piece]]:
    """The variables of the differentials at either end of a product, and the rest of it."""
    body, variables = list(side), set[str]()
    if any(piece.is_sign("+", "-", "/") for piece in side):
        return frozenset(), body
    while _is_differential(body[-2:]):
        variables.add(body[-1].text)
        del body[-2 - (len(body) > 2 and body[-3].is_sign("*")) :]
    while _is_differential(body[:2]) and body[2:] and body[2].kind not in ("script", "sign"):
        variables.add(body[1].text)
        del body[:2]
    return frozenset(variables), body


def _is_differential(pieces: Pieces) -> bool:
    return len(pieces) == 2 and pieces[0].text == "d" and pieces[1].kind == "letter"
