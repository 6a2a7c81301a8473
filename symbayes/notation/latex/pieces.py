"""The nested pieces that LaTeX is read into, and ways to part a run of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    """`kind` is one of: word, letter (Greek), number, text, sign, link, operator, gap, break,
    group (`text` is its brackets), script (`^` or `_`), accent, frac, binom, sqrt, table, unknown.

    The arguments of a frac, a binom or a sqrt are groups among its `items`.
    """

    kind: str
    text: str
    at: int
    items: tuple["Piece", ...] = ()
    font: str = ""

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs

    @property
    def is_bracket(self) -> bool:
        return self.kind == "group" and self.text in ("()", "[]", "{}")


Pieces = Sequence[Piece]
NOTHING = Piece("nothing", "", 0)
ORDERS = ("<", "<=", ">", ">=", "!=", "in")
INFIXES = ("+", "-", "*", "/")
OPENING = "opens a display"
"""The font of a sign that may go on with the line above, or start a formula of its own."""


def split(pieces: Pieces, *signs: str) -> list[list[Piece]]:
    parts: list[list[Piece]] = [[]]
    for piece in pieces:
        if piece.is_sign(*signs):
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


def sides_of(pieces: Pieces) -> list[list[Piece]]:
    sides: list[list[Piece]] = [[]]
    for piece in pieces:
        sides += [[]] * (piece.kind == "link")
        sides[-1] += [piece] * (piece.kind != "link")
    return sides


def with_bar(pieces: Pieces, *others: str) -> list[Piece]:
    """In `f(x; θ)` the semicolon is a bar. So is any of the `others`."""
    place = next((k for k, piece in enumerate(pieces) if piece.is_sign("|", ";", *others)), None)
    return [piece._replace(text="|") if k == place else piece for k, piece in enumerate(pieces)]


def has_condition(pieces: Pieces) -> bool:
    return any(piece.is_sign(*ORDERS) or piece[:2] == ("link", "=") for piece in pieces)


def is_lone_bracket(piece: Piece) -> bool:
    """As (3) or [n], whose brackets would be idle in algebra, and so may say something else."""
    return piece.is_bracket and [p.kind for p in piece.items] in (["number"], ["word"])


def for_each_name(condition: Pieces) -> list[Piece]:
    """`a, b > 1` says the same of each name."""
    *names, last = split(condition, ",")
    bound = next((last[k:] for k, piece in enumerate(last) if piece.is_sign(*ORDERS)), None)
    if bound is None:
        return list(condition)
    parts = [name if has_condition(name) else [*name, *bound] for name in names]
    return [*(p for part in parts for p in (*part, Piece("sign", "and", bound[0].at))), *last]


def within(pieces: Pieces) -> Iterator[Piece]:
    """Each piece, followed by all that are inside it."""
    for piece in pieces:
        yield piece
        yield from within(piece.items)
