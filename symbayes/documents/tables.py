"""A discrete posterior that is given as a table, with its values down the side or along the top."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from symbayes.documents.implied import question
from symbayes.documents.laws import density_in
from symbayes.documents.prose import Prose
from symbayes.documents.statements import Statement
from symbayes.documents.triage import is_simple
from symbayes.errors import SymbayesError
from symbayes.notation.latex.pieces import Piece, Pieces, sides_of
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import is_base, spelling

Span = tuple[int, int]

_LONGEST = 20_000
"""Characters of a table. No law that is written by hand has more."""
_RULES = r"(?:\s|\\(?:hline|toprule|midrule|bottomrule))*"
_TABULAR = re.compile(rf"\\begin\{{tabular\}}(?:\[\w\])?\{{[^\n]*\}}{_RULES}\Z")
_PIPES = re.compile(r"(?:\A|\n[ \t]*\n)[ \t]*\|?[ \t]*\Z")
_IN_TABULAR = re.compile(rf"\$[^$]*\$|(?P<cell>&)|(?P<row>\\\\{_RULES})|(?P<end>\\end\{{tabular)")
_IN_PIPES = re.compile(
    r"\$[^$\n]*\$|(?P<end>\|?[ \t]*(?:\n[ \t]*\n|\n?\Z))"
    r"|(?P<row>\|?[ \t]*\n(?:[ \t|:-]+\n(?=.))?[ \t]*\|?)|(?P<cell>\|)"
)
_POSTERIOR = re.compile(r"\W*(?:\\text\w*\{)?posterior(?: prob\w*\.?)?\W*", re.IGNORECASE)
_LOOK_BACK = 200


def law_in_table(corner: Statement, source: Source) -> Statement | None:
    """`θ | data ~ Discrete(…)`, where the statement is the θ in a table's first cell."""
    name = corner.chain.pieces
    if corner.has_relation or not (is_base(name[0]) and is_simple(name)):
        return None
    rows = [*_rows(source.text, corner.formula.whole[0])]
    if len(rows) < 2 or len({*map(len, rows)}) != 1:
        return None
    for (_, *values), *others in (rows, [*map(list, zip(*rows, strict=True))]):
        # Of two posteriors, the first may be that for only some of the data.
        for heading, *masses in reversed(others):
            with suppress(SymbayesError):
                if values and (asked := _asked(name, heading, source)):
                    law = _law(values, masses, source, corner.at)
                    text = source.text[rows[0][0][0] : rows[-1][-1][1]].strip()
                    whole = corner.saying([*asked, *law])
                    return replace(whole, text=text, prose=Prose(), is_inferred=True)
    return None


def _rows(text: str, start: int) -> Iterator[list[Span]]:
    """The cells of the table that starts here, if one does."""
    before = text[max(start - _LOOK_BACK, 0) : start]
    marks = _IN_TABULAR if _TABULAR.search(before) else _IN_PIPES if _PIPES.search(before) else None
    row: list[Span] = []
    for mark in marks.finditer(text, start, start + _LONGEST) if marks else ():
        if mark.lastgroup is None:
            continue
        row, start = [*row, (start, mark.start())], mark.end()
        if mark.lastgroup != "cell":
            yield from [row] * (len(row) > 1)
            row = []
        if mark.lastgroup == "end":
            return


def _asked(name: Pieces, heading: Span, source: Source) -> list[Piece]:
    """The law that a heading such as p(θ | y) or "posterior" stands for, if it is one of `name`."""
    at = name[0].at
    if _POSTERIOR.fullmatch(source.text[slice(*heading)]):
        return question(None, name, is_posterior=True, at=at)
    subject, given = density_in(pieces_of(source, *heading)) or ((), ())
    is_meant = given and spelling(subject) == spelling(name)
    return [*name, Piece("sign", "|", at), *given] if is_meant else []


def _law(values: list[Span], masses: list[Span], source: Source, at: int) -> list[Piece]:
    """A cell that holds a chain goes by its last side. A row of totals is left out."""
    lists: tuple[list[Piece], ...] = [], []
    for pair in zip(values, masses, strict=True):
        if re.search(r"\d", source.text[slice(*pair[0])]):
            for items, cell in zip(lists, pair, strict=True):
                items += [Piece("sign", ",", at), *sides_of(pieces_of(source, *cell))[-1]]
    points, weights = (Piece("group", "[]", at, tuple(items[1:])) for items in lists)
    keyword = Piece("sign", ",", at), Piece("text", "probs", at), Piece("link", "=", at)
    arguments = Piece("group", "()", at, (points, *keyword, weights))
    return [Piece("link", "~", at), Piece("text", "Discrete", at), arguments]
