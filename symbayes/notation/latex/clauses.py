"""One row of a display, parted at its gaps, commas and remarks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from symbayes.families.registry import family_abbreviated
from symbayes.notation.latex.pieces import INFIXES, NOTHING, ORDERS, Piece, Pieces
from symbayes.notation.latex.spelling import Lookup, spelling
from symbayes.notation.latex.words import is_function

_CONNECTIVES = re.compile(
    r"\b(and|or|where|with|so|hence|thus|then|therefore|is|gives|giving|that|i\.e|s\.t)$"
)
_ARITHMETIC = re.compile(
    r"(per ?cent|hundred|thousand|[mb]illion|squared|cubed)|(times|plus|minus|divided by) \w"
    r"|[-+*/] ?\d"
)
_DENIAL = re.compile(
    r"(.* )?(not|never)|\(?(except|unless)\b.*|.*\b(false|wrong|incorrect|not (true|hold))\b.*"
)
"""Such words are no remarks, since the formula says something else without them."""


def wants_operand(piece: Piece) -> bool:
    return piece.kind in ("link", "operator") or piece.is_sign(*INFIXES, *ORDERS, "|", "..")


def joins(piece: Piece) -> bool:
    """Whether it stands between two operands."""
    return piece.kind == "link" or piece.is_sign(*INFIXES, *ORDERS)


@dataclass
class Clause:
    after: str
    """What parts it from the one before: row, gap, comma, remark, or `so` for an arrow."""
    remark: str = ""
    is_aside: bool = False
    """Whether it stands in a remark beside the row."""
    is_complete: bool = False
    """Whether it is past its subject, so that a comma ends it."""
    has_bar: bool = False
    pieces: list[Piece] = field(default_factory=list)
    end: int = 0

    def add(self, piece: Piece) -> None:
        # The `=` in `θ | y = 9` is no link.
        is_link = piece.kind == "link" and not (piece.text == "=" and self.has_bar)
        is_order = piece.is_sign(*ORDERS) and not self.has_bar
        is_interval = self.remark == "on" and piece.kind == "group"
        has_no_subject = not self.pieces and (joins(piece) or is_interval)
        self.is_complete |= is_link or is_order or has_no_subject
        self.has_bar |= piece.is_sign("|")
        self.pieces.append(piece)


def clauses_in(row: Pieces, end: int, lookup: Lookup) -> Iterator[Clause]:
    """A remark with no formula after it is a clause with no pieces."""
    clause = Clause("row")
    for before, piece, after in zip([NOTHING, *row], row, _following(row), strict=False):
        parting = _parting(clause, before, piece, after, lookup)
        if parting is None and piece.is_sign(".") and _is_a_product_sign(before, piece, after):
            is_idle = (
                any(p.kind == "operator" for p in clause.pieces[-3:]) and before.kind == "script"
            )
            clause.pieces += [piece._replace(text="*")] * (not is_idle)
        elif parting is None and piece.kind != "gap":
            clause.add(piece)
        elif parting in ("remark", "so") or (parting and clause.pieces):
            clause.end = piece.at
            yield from [clause] if clause.pieces or clause.remark else []
            clause = _next_clause(clause, parting, piece, before)
    clause.end = end
    yield from [clause] if clause.pieces or clause.remark else []


def _next_clause(last: Clause, parting: str, piece: Piece, before: Piece) -> Clause:
    remark = piece.text.lower().strip(" .,:;()") if parting == "remark" else ""
    if last.after == "row" and not last.pieces and parting != "so":
        return Clause("row", remark)
    is_set_off = before.kind == "gap" or before.is_sign(",", ";")
    is_aside = bool(remark) and is_set_off and not _CONNECTIVES.search(remark)
    return Clause(parting, remark, last.is_aside or is_aside)


def _parting(
    clause: Clause, before: Piece, piece: Piece, after: Piece, lookup: Lookup
) -> str | None:
    """How this piece ends the clause, if it does."""
    last = clause.pieces[-1] if clause.pieces else NOTHING
    if piece.kind == "gap":
        if after.text[:1] == "d" and any(p[:2] == ("operator", "int") for p in clause.pieces):
            return None
        return None if wants_operand(last) or last.is_sign(",") or joins(after) else "gap"
    is_label = all(p.kind in ("word", "text") and len(p.text) > 3 for p in clause.pieces)
    if piece.is_sign("⇒") or (piece.is_sign("->") and (clause.is_complete or is_label)):
        return "so"
    if piece.is_sign(".") and lookup.known.in_document and _is_a_product_sign(before, piece, after):
        return None
    if piece.is_sign(",", ";", "."):
        is_in_a_list = piece.text == "," and not clause.is_complete and NOTHING not in (last, after)
        return None if is_in_a_list else "comma"
    if piece.kind != "text" or wants_operand(last) or last.is_sign(","):
        return None
    # `\text{Posterior} \propto …` doesn't go on with the chain above it.
    is_subject = (
        last is NOTHING and after.kind == "link" and (clause.after == "row" or after.text == "=")
    )
    is_a_term = after.is_sign(*INFIXES) and last is not NOTHING and before.kind != "gap"
    if _DENIAL.fullmatch(piece.text) or (last is not NOTHING and _ARITHMETIC.match(piece.text)):
        return None
    if (is_subject or is_a_term) and not _CONNECTIVES.search(piece.text.lower()):
        return None
    return "remark" if _is_remark(piece.text, after, lookup) else None


def _is_a_product_sign(before: Piece, stop: Piece, after: Piece) -> bool:
    """A full stop between two factors."""
    is_factor = after.kind in ("frac", "binom", "sqrt", "operator", "letter", "word", "group")
    is_label = after.kind == "group" and spelling(after.items).replace(".", "").isdigit()
    is_near = after.at - stop.at <= 2
    return is_factor and is_near and not is_label and before.kind not in ("nothing", "gap", "text")


def _is_remark(words: str, after: Piece, lookup: Lookup) -> bool:
    if after.kind in ("group", "script") and (
        is_function(words) or family_abbreviated(words) or words in lookup.families
    ):
        return False
    is_one_word = words.isalpha() and words[0].isupper() and after.is_bracket
    if (
        words in lookup.functions
        or words in lookup.roles
        or (is_one_word and lookup.known.in_document)
    ):
        return False
    if words.replace(" ", "") in ("arg", "argmax", "argmin"):
        return False
    if words.endswith("-") or words in ("d", "e") or (after.kind == "script" and words.isalpha()):
        return False
    return lookup.exactly(words) is None


def _following(row: Pieces) -> list[Piece]:
    """For each piece, the next one that is no gap."""
    found, after = [], NOTHING
    for piece in reversed(row):
        found.append(after)
        after = after if piece.kind == "gap" else piece
    return found[::-1]
