"""Rows of a display as chains, each with its supports and ranges, and without its remarks."""

import re
from dataclasses import dataclass, field, replace
from itertools import starmap, zip_longest
from typing import Self

from sympy import Expr

from symbayes.algebra.support import REALS, Interval
from symbayes.notation.latex.clauses import Clause, clauses_in, joins, wants_operand
from symbayes.notation.latex.ellipses import without_ellipses
from symbayes.notation.latex.pieces import (
    NOTHING,
    OPENING,
    ORDERS,
    Piece,
    Pieces,
    for_each_name,
    sides_of,
    split,
    within,
)
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import INDEX_LETTERS, Lookup, is_base, spelling
from symbayes.notation.text.numerals import number

_BEFORE_AN_ASIDE = re.compile(r"\b(where|with|let|since|because|using|substituting)$")
_BEFORE_A_CASE = re.compile(r"\b(if|when|whenever|for|provided|given|assuming)( that)?$")
_BEFORE_A_CONDITION = re.compile(r"^$|\b(for|all|each|if|when|whenever|on|where|provided)$")
_BEFORE_A_STATEMENT = re.compile(r"\b(and|so|then|hence|thus|therefore)$")
_EQUATION_NUMBER = re.compile(r"\((\w?[\d.]+\w?|star)\)")


def _links(pieces: Pieces) -> list[str]:
    return [piece.text for piece in pieces if piece.kind == "link"]


def _without_label(pieces: list[Piece]) -> tuple[str, list[Piece]]:
    """`posterior:` or `H_0:` before an equation."""
    label, *rest = split(pieces, ":")
    if not rest or not label or not rest[0] or any(p.kind in ("link", "sign") for p in label):
        return "", pieces
    return " ".join(spelling([piece]) for piece in label).lower() + ":", pieces[len(label) + 1 :]


def _without_braces(display: Pieces) -> Pieces:
    """A whole claim may stand in brackets. A set or an event starts with no function or law."""
    inside = display[0].items if len(display) == 1 and display[0].is_bracket else ()
    first, *others = sides_of(inside)
    is_of_a_function = bool(others and first) and is_base(first[0]) and first[-1].is_bracket
    is_a_set = any(piece.is_sign(":", "|") for piece in first)
    return inside if "~" in _links(inside) or (is_of_a_function and not is_a_set) else display


def _is_bracketed_condition(pieces: Pieces) -> bool:
    inside = pieces[0].items if len(pieces) == 1 and pieces[0][:2] == ("group", "()") else ()
    return any(piece.is_sign(*ORDERS, "…") for piece in inside)


def _with_partings(row: list[Piece]) -> list[Piece]:
    """Marks what goes without saying: the gap before a closing (i = 1, …, n), the range in
    j = 1, 2, and the "so" of p(θ) → p(θ | y) ∝ …."""
    row = list(row)
    for place, piece in enumerate(row):
        after = row[place + 1 :]
        is_applied = len(after) > 2 and is_base(after[0]) and after[1].is_bracket
        if piece.is_sign("->") and is_applied and after[2].kind == "link":
            row[place] = piece._replace(text="⇒")
    closing = row[-1].items if len(row) > 2 and row[-1].is_bracket else ()
    is_range = _links(closing[1:2]) == ["="] and any(piece.is_sign("…") for piece in closing)
    if is_range and _links(row) and closing[0].text in INDEX_LETTERS:
        return [*row[:-1], Piece("gap", "quad", row[-1].at), row[-1]]
    is_listed = re.fullmatch(r"[a-z]\?(01|12|123|012|1234)", spelling(row))
    if is_listed and _links(row) == ["="] and row[-2].is_sign(","):
        return [*row[:3], row[-2]._replace(text=".."), row[-1]]
    return row


def _names_numbers(pieces: Pieces) -> bool:
    """As n ∈ ℕ does."""
    *before, last = split(pieces, "in")
    return bool(before) and not _links(pieces) and spelling(last)[:1] in ("N", "Z", "R", "T")


@dataclass
class Chain:
    """One claim. `on` and `for` stand among its pieces as signs."""

    pieces: list[Piece]
    end: int
    ranges: list[Piece] = field(default_factory=list)
    has_support: bool = False
    lead: str = ""
    """The words before it in its row, or `so` for an arrow."""
    is_aside: bool = False
    """Whether it only stands in a remark beside a row."""
    resumed_at: list[int] = field(default_factory=list)
    """Where each later display that goes on with it starts."""
    remarks: list[str] = field(default_factory=list)
    """The words in its rows that are no part of it."""
    has_a_premise: bool = False
    """Whether a formula beside it, such as a = 1, may say which case or which model it is for."""

    @property
    def links(self) -> list[str]:
        return _links(self.pieces)

    def place_in(self, source: Source) -> tuple[int, str]:
        """Its first line, and its text."""
        start = self.pieces[0].at
        return source.position(start)[0], source.text[start : self.end].strip()

    def extended(self, pieces: Pieces, end: int) -> Self:
        self.pieces += pieces
        self.end = end
        self.has_support = self.has_support and not _links(pieces)
        return self

    def spoilt(self, by: str, clause: Clause) -> Self:
        """Make the chain unreadable, since to drop the clause would change what it says."""
        return self.extended([Piece("unknown", by, clause.pieces[0].at)], clause.end)


class Rows:
    """Gathers chains. A display may go on with the chain of the one before."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.chains: list[Chain] = []
        self.main: Chain | None = None
        self._remarks: list[str] = []
        self._has_an_aside = False

    def add(self, display: Pieces, end: int) -> None:
        display = _without_braces(display)
        # A link may be typed twice, or ∝ after =.
        pairs = zip(display, [*display[1:], NOTHING], strict=False)
        display = [
            a for a, b in pairs if not (a.kind == b.kind == "link" and a.text in ("=", b.text))
        ]
        row: list[Piece] = []
        is_first = True
        for piece in (*display, Piece("break", "", end)):
            if piece.kind != "break":
                row.append(piece)
                continue
            chain = self.main
            row = _with_partings(row) if self.lookup.known.in_document else row
            for clause in clauses_in(without_ellipses(row, self.lookup), piece.at, self.lookup):
                if clause.pieces:
                    chain = self._place(clause, chain, is_first) if chain else self._start(clause)
                    is_first = False
                self._remarks.append(clause.remark)
                if chain and clause.remark not in ("", chain.lead):
                    chain.remarks.append(clause.remark)
            row = []

    def resume(self, display: Pieces) -> None:
        """After a paragraph, a display that starts with a link is a claim of its own."""
        first = next((piece for piece in display if piece.kind != "gap"), NOTHING)
        last = sides_of(self.main.pieces)[-1] if self.main else []
        if not last:
            self.main = None  # A link that was left hanging is not this display's.
        elif first.kind == "link":
            side = [piece._replace(at=first.at) for piece in split(last, "on")[0]]
            self.main = Chain(side, first.at)
            self.chains.append(self.main)

    def _place(self, clause: Clause, chain: Chain, opens_display: bool) -> Chain:
        """Add a clause to the chain, or start a new one. Gives the chain to go on with."""
        if clause.after != "row" and _is_bracketed_condition(clause.pieces):
            clause.pieces = list(clause.pieces[0].items)
        pieces, links = clause.pieces, _links(clause.pieces)
        if _names_numbers(pieces) and not opens_display:
            return self._among_numbers(chain, clause)
        is_range = any(piece.is_sign("..") for piece in pieces) and links in ([], ["="])
        is_condition = is_range or (not links and any(p.is_sign(*ORDERS) for p in pieces))
        is_condition = is_condition or (
            clause.remark == "on" and pieces[0].kind == "group" and not links
        )
        is_qualifier = is_condition and _BEFORE_A_CONDITION.search(clause.remark)
        if clause.is_aside and "~" not in links and not (is_qualifier or self._is_a_case(clause)):
            if links and self.lookup.known.in_document:
                self.chains.append(Chain(pieces, clause.end, is_aside=True))
            self._has_an_aside |= not _EQUATION_NUMBER.fullmatch(spelling(pieces))
            return chain
        if clause.after == "row" and wants_operand(chain.pieces[-1]):
            chain.resumed_at += [pieces[0].at] * (opens_display and chain.pieces[-1].kind == "link")
            is_repeated = pieces[0][:2] == chain.pieces[-1][:2]
            return chain.extended(pieces[is_repeated:], clause.end)
        is_negative_bound = is_condition and clause.after != "row" and pieces[0].is_sign("-")
        if joins(pieces[0]) and not is_negative_bound:
            is_new = opens_display and pieces[0].is_sign("-") and links
            chain.resumed_at += [pieces[0].at] * (opens_display and pieces[0].kind == "link")
            if (opens_display and pieces[0].is_sign("-", "+")) or (clause.remark and not links):
                pieces[0] = pieces[0]._replace(font=OPENING)
            return self._start(clause) if is_new else chain.extended(pieces, clause.end)
        if is_condition and clause.after != "so" and (clause.remark or not opens_display):
            return self._qualified(chain, clause)
        is_value = self.lookup.known.in_document and pieces[-1].kind == "number" and len(pieces) < 5
        if links and _BEFORE_A_CASE.search(clause.remark) and not is_value:
            return chain.spoilt("a claim for one case only", clause)
        if clause.after != "row" and self._sets_a_letter(pieces, chain):
            return chain.spoilt("a claim for some values only", clause)
        if clause.remark == "or" and not links and chain.links:
            return chain.extended([Piece("link", "=", pieces[0].at), *pieces], clause.end)
        if clause.after == "row" and chain.links and not (links or opens_display or clause.remark):
            times = Piece("sign", "*", pieces[0].at, font=OPENING)  # A product may just go on.
            return chain.extended([times, *pieces], clause.end)
        if links or clause.after in ("row", "so") or _BEFORE_A_STATEMENT.search(clause.remark):
            return self._start(clause)
        if len(pieces) == 1 and _EQUATION_NUMBER.fullmatch(spelling(pieces)):
            return chain
        if clause.after == "gap":
            return chain.extended(pieces, clause.end)
        is_names = all(is_base(p) or p.kind == "script" or p.is_sign(",") for p in pieces)
        if is_names and self.lookup.known.in_document and "~" in chain.links:
            return chain  # As in "…, σ² known".
        return chain.spoilt("what follows the formula", clause)

    def _sets_a_letter(self, pieces: Pieces, chain: Chain) -> bool:
        """As the k = 0, 1, 2 after a formula for P(y = k) does. In a document it defines k."""
        if self.lookup.known.in_document or [p.kind for p in pieces[1:]] != ["link", "number"]:
            return False
        return self._is_a_free_letter(pieces[0].text, chain)

    def _is_a_free_letter(self, name: str, chain: Chain) -> bool:
        """Whether the claim uses it, and the model doesn't."""
        is_used = any(piece.text == name for piece in within(chain.pieces))
        return self.lookup.known.is_complete and is_used and self.lookup(name) is None

    def _is_a_case(self, clause: Clause) -> bool:
        """Whether an aside such as `if y = 1` limits the claim. The file's own value doesn't."""
        words = clause.remark.removeprefix("only ")
        if not (_BEFORE_A_CASE.match(words) and _links(clause.pieces)):
            return False
        return not self._is_the_files_value(clause.pieces)

    def _may_be_a_premise(self, chain: Chain, after: Chain | None) -> bool:
        """Whether it gives constants their values, or is what another formula is said to need."""
        first, known = sides_of(chain.pieces)[0], self.lookup.known
        name = self.lookup.exactly(spelling(first))
        if name is not None and name not in known.laws and name not in known.written:
            return not self._is_the_files_value(chain.pieces)
        is_a_prior = "~" in chain.links and not any(piece.is_sign("|") for piece in first)
        is_led_in = _BEFORE_AN_ASIDE.search(chain.lead) or _BEFORE_A_CASE.search(chain.lead)
        return bool(is_led_in or (is_a_prior and after and after.lead == "so"))

    def share_remarks(self) -> None:
        """In one `claim` line, what is said beside one formula may be meant for any."""
        pairs = zip_longest(self.chains, self.chains[1:]) if self.chains[1:] else ()
        has_a_premise = any(starmap(self._may_be_a_premise, pairs)) or self._has_an_aside
        for chain in self.chains:
            chain.remarks, chain.has_a_premise = [chain.lead, *self._remarks], has_a_premise

    def _is_the_files_value(self, pieces: Pieces) -> bool:
        name, ending = pieces[:-2], pieces[-2:]
        if [piece.kind for piece in ending] != ["link", "number"]:
            return False
        value = self.lookup.known.values.get(self.lookup.exactly(spelling(name)))
        return isinstance(value, Expr) and value == number(ending[1].text)

    def _among_numbers(self, chain: Chain, clause: Clause) -> Chain:
        """n ∈ ℕ says what the model says anyway. μ ∈ ℝ⁺ and μ ∈ ℤ may say more."""
        *_, name, (letter, *scripts) = split(clause.pieces, "in")
        if self.lookup.known.in_document:
            return chain
        marks = [piece.text for piece in within(scripts)][1:]
        if letter.text == "R" and marks in (["+"], [">", "0"], [">=", "0"]):
            bound = [Piece("sign", ">", letter.at), Piece("number", "0", letter.at)]
            return self._qualified(chain, replace(clause, pieces=[*name, *bound]))
        is_bounded = any(each != REALS for each in self._continuous_supports(name))
        is_level = len(name) == 1 and self._is_a_free_letter(name[0].text, chain)
        if letter.text == "R" and not marks and (is_bounded or is_level):
            minus, end, below = (Piece("sign", sign, letter.at) for sign in ("-", "oo", "<"))
            line = [minus, end, below, *name, below, end]
            return self._qualified(chain, replace(clause, pieces=line))
        laws = self.lookup.known.laws.get(self.lookup.exactly(spelling(name)), ())
        is_real = any(not law.distribution.support.discrete for law in laws)
        is_real |= not self.lookup.known.is_complete  # A model's line may say what the law is of.
        if is_real and (letter.text != "R" or {"+", "-", *ORDERS}.intersection(marks)):
            return chain.spoilt("a set of numbers as a support", clause)
        return chain

    def _continuous_supports(self, name: Pieces) -> list[Interval]:
        """Its intervals, if it is one real number of a finished model."""
        known, symbol = self.lookup.known, self.lookup.exactly(spelling(name))
        supports = (law.distribution.support for law in known.laws.get(symbol, ()))
        found = [each for each in supports if isinstance(each, Interval) and not each.discrete]
        return found if known.is_complete and found and not known.shape(symbol) else []

    def _start(self, clause: Clause) -> Chain:
        label, pieces = _without_label(clause.pieces)
        is_subject = pieces[0].text in ("[]", "{}") and _links(pieces[1:2]) == ["~"]
        if is_subject or (pieces[0].is_bracket and "~" in _links(pieces[0].items)):
            pieces = [*pieces[0].items, *pieces[1:]]  # Brackets may stand for "the law of".
        lead = label or clause.remark or "so" * (clause.after == "so")
        chain = Chain(pieces, clause.end, lead=lead)
        self.chains.append(chain)
        if not _BEFORE_AN_ASIDE.search(clause.remark) or self.main is None:
            self.main = chain
        return chain

    def _qualified(self, chain: Chain, clause: Clause) -> Chain:
        """A trailing range is for an index, and anything else is a support."""
        at = clause.pieces[0].at
        member, dots = Piece("sign", "in", at), Piece("sign", "..", at)
        pieces = [member if piece.kind == "link" else piece for piece in clause.pieces]
        between = split(pieces, "<=")
        if len(between) == 3 and self.lookup.is_index(spelling(between[1])):
            pieces = [*between[1], member, *between[0], dots, *between[2]]
        first = spelling(pieces[:1])
        is_index = self.lookup.is_index(first) or (self.lookup(first) is None and len(first) == 1)
        is_range = any(piece.is_sign("..") for piece in within(pieces))
        if is_index and is_range and pieces[1].is_sign("in"):
            chain.ranges += [Piece("sign", "for", at), *pieces]
            return chain.extended([], clause.end)
        if is_range and _links(clause.pieces) and self._continuous_supports(pieces[:1]):
            return chain.spoilt("a list of values as a support", clause)
        support = for_each_name(pieces)
        joiner = ("or" if clause.remark == "or" else "and") if chain.has_support else "on"
        chain.extended([Piece("sign", joiner, at), *support], clause.end)
        chain.has_support = True
        return chain
