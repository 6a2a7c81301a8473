"""Rows of a display as chains, each with its supports and ranges, and without its remarks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from symbayes.families.registry import family_named
from symbayes.notation.latex.ellipses import without_ellipses
from symbayes.notation.latex.pieces import INFIXES, NOTHING, ORDERS, Piece, Pieces
from symbayes.notation.latex.spelling import Lookup, spelling
from symbayes.notation.latex.words import is_function

_ASIDES = re.compile(r"\b(where|with)$")
_CONNECTIVES = re.compile(
    r"\b(and|or|where|with|so|hence|thus|then|therefore|is|gives|giving|that|i\.e)$"
)
_CONDITIONS = re.compile(r"\b(for|all|each|if|when|whenever|on|where|provided|provided that)$")


@dataclass
class Chain:
    """One claim. `on` and `for` stand among its pieces as signs."""

    pieces: list[Piece]
    end: int
    ranges: list[Piece] = field(default_factory=list)
    has_support: bool = False

    @property
    def links(self) -> list[str]:
        return [piece.text for piece in self.pieces if piece.kind == "link"]


class _Clause(NamedTuple):
    """Part of a row. `after` is what parts it from the one before: row, gap, comma or remark."""

    pieces: list[Piece]
    end: int
    after: str
    remark: str = ""
    is_aside: bool = False


def _wants_operand(piece: Piece) -> bool:
    return piece.kind in ("link", "operator") or piece.is_sign(*INFIXES, *ORDERS, "|", "..")


def _is_sign(piece: Piece) -> bool:
    return piece.kind == "link" or piece.is_sign(*INFIXES, *ORDERS)


def _ends_subject(piece: Piece, before: Pieces) -> bool:
    """Whether a piece is a link. The `=` in `θ | y = 9` is none."""
    return piece.kind == "link" and not (piece.text == "=" and any(p.is_sign("|") for p in before))


def _has_link(pieces: Pieces) -> bool:
    return any(piece.kind == "link" for piece in pieces)


class Rows:
    """Gathers chains. A display may go on with the chain of the one before."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.chains: list[Chain] = []
        self.main: Chain | None = None

    def add(self, display: Pieces, end: int) -> None:
        row: list[Piece] = []
        is_first = True
        for piece in (*display, Piece("break", "", end)):
            if piece.kind != "break":
                row.append(piece)
                continue
            chain = self.main
            for clause in self._clauses(without_ellipses(row, self.lookup), piece.at):
                chain = self._place(clause, chain, is_first)
                is_first = False
            row = []

    def _clauses(self, row: Pieces, end: int) -> Iterator[_Clause]:
        clause = _Clause([], end, "row")
        is_spaced = is_past_link = False
        following = _following(row)
        for piece, after in zip(row, following, strict=True):
            before = clause.pieces[-1] if clause.pieces else NOTHING
            parting = self._parting(before, piece, after, clause, is_past_link)
            if parting is None:
                is_past_link = (
                    is_past_link or _ends_subject(piece, clause.pieces) or (not clause.pieces and _is_sign(piece))
                )
                clause.pieces.extend([piece] * (piece.kind != "gap"))
            elif parting == "remark" or clause.pieces or piece.is_sign("⇒"):
                started = bool(clause.pieces) or clause.after != "row"
                yield from [clause._replace(end=piece.at)] if clause.pieces else []
                remark = piece.text.lower().strip(" .,:;()") if parting == "remark" else ""
                is_aside = (
                    parting == "remark"
                    and started
                    and is_spaced
                    and not _CONNECTIVES.search(remark)
                )
                clause = _Clause(
                    [],
                    end,
                    parting if started or parting == "so" else "row",
                    remark,
                    clause.is_aside or is_aside,
                )
                is_past_link = is_past_link and parting == "gap"
            is_spaced = piece.kind == "gap" or piece.is_sign(",", ";")
        yield from [clause] if clause.pieces else []

    def _parting(
        self, before: Piece, piece: Piece, after: Piece, clause: _Clause, is_past_link: bool
    ) -> str | None:
        """How this piece ends a clause, if it does."""
        if piece.kind == "gap":
            return None if _wants_operand(before) or _is_sign(after) else "gap"
        if piece.is_sign("⇒"):
            return "so"
        if piece.is_sign(",", ";", "."):
            is_closed = is_past_link or any(p.is_sign(*ORDERS) for p in clause.pieces)
            ends = is_closed or piece.text != "," or after is NOTHING or not clause.pieces
            return "comma" if ends else None
        if piece.kind == "text" and not _wants_operand(before) and self._is_remark(piece, after):
            # `\text{Posterior} \propto …` doesn't go on with the chain above it.
            is_subject = not clause.pieces and clause.after == "row" and after.kind == "link"
            is_subject = is_subject and not _CONNECTIVES.search(piece.text.lower())
            return None if is_subject or (before.is_sign(",") and not is_past_link) else "remark"
        return None

    def _is_remark(self, piece: Piece, after: Piece) -> bool:
        word = piece.text
        if after.kind in ("group", "script") and (is_function(word) or family_named(word)):
            return False
        if word.endswith("-") or word in ("d", "e") or (after.kind == "script" and word.isalpha()):
            return False
        return self.lookup.exactly(word) is None

    def _place(self, clause: _Clause, chain: Chain | None, opens_display: bool) -> Chain | None:
        """Add a clause to the chain before it, or start a new one. Gives the chain to go on with."""
        pieces = clause.pieces
        is_range = any(piece.is_sign("..") for piece in pieces)
        is_condition = is_range or (
            not _has_link(pieces) and any(p.is_sign(*ORDERS) for p in pieces)
        )
        if chain is None or (clause.after == "so" and not _is_sign(pieces[0])):
            return self._start(clause)
        if clause.is_aside and not any(piece[:2] == ("link", "~") for piece in pieces):
            if not (is_condition and (_CONDITIONS.search(clause.remark) or not clause.remark)):
                return chain
        if _wants_operand(chain.pieces[-1]) and clause.after == "row":
            return _extended(chain, pieces[pieces[0][:2] == chain.pieces[-1][:2] :], clause.end)
        if _is_sign(pieces[0]):
            is_new = opens_display and pieces[0].is_sign("-") and _has_link(pieces)
            return self._start(clause) if is_new else _extended(chain, pieces, clause.end)
        if is_condition and not (opens_display and not clause.remark):
            return self._qualified(chain, clause)
        if _has_link(pieces) and re.search(r"\b(if|when|for)$", clause.remark):
            return _extended(
                chain, [Piece("unknown", "a claim for one case only", pieces[0].at)], clause.end
            )
        if _has_link(pieces) or clause.after == "row":
            return self._start(clause)
        if len(pieces) == 1 and re.fullmatch(r"\((\w?[\d.]+\w?|star)\)", spelling(pieces)):
            return chain
        if clause.after == "gap":
            return _extended(chain, pieces, clause.end)
        return _extended(
            chain, [Piece("unknown", "what follows the formula", pieces[0].at)], clause.end
        )

    def _start(self, clause: _Clause) -> Chain:
        chain = Chain(clause.pieces, clause.end)
        self.chains.append(chain)
        if not _ASIDES.search(clause.remark) or self.main is None:
            self.main = chain
        return chain

    def _qualified(self, chain: Chain, clause: _Clause) -> Chain:
        """A trailing range is for an index, and anything else is a support."""
        pieces, at = clause.pieces, clause.pieces[0].at
        if len(pieces) > 4 and pieces[1].is_sign("<=") and pieces[3].is_sign("<="):
            if self.lookup.is_index(spelling(pieces[2:3])):
                pieces = [
                    pieces[2],
                    Piece("sign", "in", at),
                    pieces[0],
                    Piece("sign", "..", at),
                    *pieces[4:],
                ]
        pieces = [Piece("sign", "in", at) if piece.kind == "link" else piece for piece in pieces]
        first = spelling(pieces[:1])
        is_index = self.lookup.is_index(first) or (self.lookup(first) is None and len(first) == 1)
        if is_index and pieces[1:] and pieces[1].is_sign("in"):
            chain.ranges += [Piece("sign", "for", at), *pieces]
            chain.end = clause.end
            return chain
        _extended(
            chain, [Piece("sign", "and" if chain.has_support else "on", at), *pieces], clause.end
        )
        chain.has_support = True
        return chain


def _extended(chain: Chain, pieces: Pieces, end: int) -> Chain:
    chain.pieces += pieces
    chain.end = end
    chain.has_support = chain.has_support and not _has_link(pieces)
    return chain


def _following(row: Pieces) -> list[Piece]:
    """For each piece, the next one that is no gap."""
    found, after = [], NOTHING
    for piece in reversed(row):
        found.append(after)
        after = after if piece.kind == "gap" else piece
    return found[::-1]
