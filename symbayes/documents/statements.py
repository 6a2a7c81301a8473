"""A document's formulas as chains, each with the words around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from symbayes.documents.formulas import Formula, formulas_in, is_touched
from symbayes.documents.prose import Prose, first_sentence, is_a_list_item, last_sentence, words_of
from symbayes.documents.sentences import FORMULA, Sentence
from symbayes.documents.sources import Document
from symbayes.errors import SymbayesError
from symbayes.notation.latex.pieces import ORDERS, Piece, Pieces, sides_of
from symbayes.notation.latex.rows import Chain, Rows
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.spelling import Lookup
from symbayes.notation.limits import MOST_FORMULAS, at_most

_RELATION = re.compile(r"[=<>~∝∼]|\\(sim|propto|approx|equiv|[lg]eq?|neq?|in)\b")
_LEADING_LINK = re.compile(r"[\s&]*(=|\\propto|\\approx)")
_ASIDE = r"\b(where|with|since|because|as|using|by|if|when|let\w*|substitut\w+|recall\w*|note)\b"
_CAPITAL_WORD = re.compile(r"\s*[A-Z][a-z]+\b")
"""After a display it starts a sentence, though no full stop was typed."""
_BREAK = re.compile(
    r"^[ \t]*#.*|\\(?:(?:sub)*section|paragraph|title|author|documentclass|usepackage)\*?\{.*\}"
    r"|\\item\b|\\(?:begin|end)\{\w+\*?\}|^[ \t]*(?:[-*+]|\(?\w{1,3}[.)])(?=\s)",
    re.MULTILINE,
)
"""A heading, or the start of an item or an environment. No sentence runs across one."""
_ARITHMETIC = re.compile(r"(?<=\d) ?[×÷·/+−*](?!\*)|[½¼¾√]")
"""Signs in the prose, which would be lost with its markup. Any word that isn't plain will do."""
_STANDS_ABOVE = re.compile(r"\n\s*\Z")
_ENDED = re.compile(rf"(?:[.?]|{FORMULA} *\n *\n)\s*\Z")
_LIST_OPENING = re.compile(
    r"^(.*):\s*(?:\\begin\{\w+\}\s*)?(?:\n[ \t]*(?:[-*+]|\d+\.|\\item) .*)+\Z", re.MULTILINE
)
"""The line that leads into a list, and so opens the sentence of each item."""
_CONTEXT = 400
"""Characters of prose that are kept before a formula: more than a sentence has."""
_CONTEXT_AFTER = 60
_MOST_JOINING_WORDS = 4
"""Between two displays of one chain, as in "which is the same as"."""


@dataclass(frozen=True, eq=False)
class Statement:
    """A chain or, with an `error`, a formula that could not be parted into chains."""

    chain: Chain
    formula: Formula
    line: int
    text: str
    prose: Prose
    error: SymbayesError | None = None
    restated_at: int | None = None
    """The line of another statement that has taken this one in."""
    is_inferred: bool = False
    """Whether its question was taken from a phrase or a table's heading, and may be mistaken."""

    @property
    def at(self) -> int:
        return self.chain.pieces[0].at

    @property
    def has_relation(self) -> bool:
        signs = (p for p in self.chain.pieces if p.kind == "link" or p.is_sign(*ORDERS))
        return self.error is not None or any(signs)

    @property
    def sides(self) -> list[list[Piece]]:
        return sides_of(self.chain.pieces)

    def saying(self, pieces: Pieces) -> "Statement":
        """Another chain in the same place."""
        return replace(self, chain=replace(self.chain, pieces=list(pieces)))


def statements_in(document: Document, lookup: Lookup) -> list[Statement]:
    """Formulas with no relation are among them, since prose may say what they are."""
    source, rows, found = document.source, Rows(lookup), list[tuple[Chain, Formula, Prose]]()
    formulas, errors = [*_counted(document)], dict[int, SymbayesError]()
    around = zip(formulas, _prose_around(formulas, source.text), strict=True)
    for (formula, prose), after in zip_longest(around, formulas[1:]):
        count = len(rows.chains)
        try:
            _add(rows, formula, document, prose, _opens_a_chain(formula, after, prose, source.text))
        except SymbayesError as error:
            if _RELATION.search(source.text, formula.start, formula.end) or not formula.is_closed:
                rows.chains.append(Chain([Piece("unknown", "", formula.start)], formula.end))
                errors[formula.start] = error
        for k, chain in enumerate(rows.chains[count:]):
            found.append((chain, formula, prose._replace(is_adjacent=not k)))
    return [
        Statement(
            chain, formula, *chain.place_in(source), _led(prose, chain), errors.get(formula.start)
        )
        for chain, formula, prose in found
    ]


def _counted(document: Document) -> Iterator[Formula]:
    for count, formula in enumerate(formulas_in(document.source, document.is_markdown), start=1):
        at_most(MOST_FORMULAS, count, "formulas", "Split the document.")
        yield formula


def _opens_a_chain(formula: Formula, after: Formula | None, prose: Prose, text: str) -> bool:
    """Whether the next formula goes on from this one, which is no aside to a chain above it."""
    if after is None or words_of(text[formula.whole[1] : after.whole[0]]).strip():
        return False
    return _LEADING_LINK.match(text, after.start) is not None and not prose.mentions(_ASIDE)


def _add(rows: Rows, formula: Formula, document: Document, prose: Prose, opens: bool) -> None:
    """A formula on a line of its own may go on with the chain above. One in a sentence doesn't."""
    source, first, above = document.source, formula.whole[0], rows.main
    line = source.text[source.text.rfind("\n", 0, first) + 1 : first]
    stands_apart = formula.is_displayed or not re.search(r"[A-Za-z]", words_of(line))
    pieces = []
    try:
        if not formula.is_closed:
            raise source.error(formula.start, "This display is never closed.", "Close it.")
        pieces = pieces_of(source, formula.start, formula.end)
    finally:
        kinds = [piece.kind for piece in pieces if piece.kind != "gap"]
        goes_on = formula.is_displayed or (stands_apart and kinds[:1] == ["link"])
        rows.main = above if goes_on and pieces else None
    count = len(rows.chains)
    if prose.words_since_the_last > _MOST_JOINING_WORDS:
        rows.resume(pieces)
    rows.add(pieces, formula.end)
    is_claim = (stands_apart or opens) and any(chain.links for chain in rows.chains[count:])
    rest = source.text[formula.whole[1] : source.text.find("\n", formula.whole[1])]
    is_claim |= stands_apart and not rest.strip()
    if not (goes_on or is_claim):
        rows.main = above


def _prose_around(formulas: Sequence[Formula], text: str) -> Iterator[Prose]:
    ends = [0, *(edge for formula in formulas for edge in formula.whole), len(text)]
    gaps = [text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True)]
    prose, before, between = Prose(), "", 0
    sentences = _sentences(formulas, gaps, text)
    for place, formula in enumerate(formulas):
        words, sentence = words_of(gaps[place][-_CONTEXT:]), prose.before
        before = (before + words)[-_CONTEXT:]
        between += len(re.findall(r"[^\W\d]{2,}", words))
        is_last = _has_a_full_stop(formula, text)
        gap = (
            "." if is_last else re.sub(r"\n\s*\n(?=[A-Z])", ". ", gaps[place + 1][:_CONTEXT_AFTER])
        )
        # The parts (a), (b) of a question go on with its sentence.
        opening = last_sentence(before.rstrip().rpartition("\n\n")[0])
        is_item = prose.is_the_question and is_a_list_item(words)
        is_first_item = Prose(opening).is_the_question and is_a_list_item(last_sentence(before))
        sentence = sentence if is_item else opening if is_first_item else last_sentence(before)
        after = " ".join((words_of(gap) + FORMULA).split())
        own = gaps[place].rstrip().rpartition("\n")[2]
        heading = " ".join(words_of(own).split()) if _STANDS_ABOVE.search(gaps[place]) else ""
        yield (prose := Prose(sentence, after, between, sentence=next(sentences), heading=heading))
        has_relation = _RELATION.search(text, formula.start, formula.end)
        between *= not (formula.is_displayed or has_relation)
        starts_anew = formula.is_displayed and _CAPITAL_WORD.match(gaps[place + 1])
        before += f" {FORMULA}" + ". " * bool(is_last or starts_anew)


def _has_a_full_stop(formula: Formula, text: str) -> bool:
    end = text[formula.start : formula.end][-60:]
    return re.search(r"\.(\s|\\\\|\\end\{\w+\*?\})*$", end) is not None


def _sentences(formulas: Sequence[Formula], gaps: Sequence[str], text: str) -> Iterator[Sentence]:
    """`gaps` are the texts before, between and after the formulas."""
    gaps = [_ARITHMETIC.sub(" times ", gap) for gap in gaps]
    words, places = words_of(_BREAK.sub(". ", gaps[0])), []
    for formula, gap in zip(formulas, gaps[1:], strict=True):
        if _RELATION.search(text, formula.start, formula.end):
            words = words.removesuffix("with ")  # "With n = 10" is read from its formula.
        places.append(len(words))
        starts_anew = _CAPITAL_WORD.match(gap) and (formula.is_displayed or gap[0] == "\n")
        stop = ". " * bool(starts_anew or _has_a_full_stop(formula, text))
        # The mark keeps the gap's start from passing for that of a line.
        words += f" {FORMULA} {stop}{words_of(_BREAK.sub('. ', FORMULA + gap)[1:])}"
    for formula, at in zip(formulas, places, strict=True):
        lead, tail = words[max(at - _CONTEXT, 0) : at], words[at + 2 : at + _CONTEXT]
        lead = "" if _ENDED.search(lead) else last_sentence(lead)
        first = formula.whole[0]
        if opening := _LIST_OPENING.search(text, max(first - _CONTEXT, 0), first):
            lead = f"{last_sentence(words_of(re.sub(r'[$].*?[$]', FORMULA, opening[1])))}, {lead}"
        yield Sentence(lead, first_sentence(tail), is_touched(formula, text))


def _led(prose: Prose, chain: Chain) -> Prose:
    return prose._replace(before=f"{prose.before} {chain.lead}".strip())
