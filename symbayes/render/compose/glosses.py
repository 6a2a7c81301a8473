"""Saying what a special function is, wherever one is first shown."""

from collections.abc import Iterable, Iterator

from symbayes.algebra import functions as fn
from symbayes.render.document import Block, Display, Paragraph, Span, Spans, Table
from symbayes.render.formula import boxes as bx
from symbayes.render.formula.boxes import Box, Brackets, Glyph, Row
from symbayes.render.formula.names import greek
from symbayes.render.formula.nodes import FUNCTION_SYMBOLS, distribution_call

_ANY = Glyph(r"\cdot", "·")
_A, _B, _NU = bx.literal("a"), bx.literal("b"), greek("nu")
_CDF = "distribution function of "
_GAMMA: Spans = ("a gamma with shape ", _A, " and rate 1")


def _gloss(kind: type, parameters: list[Box], *meaning: Span) -> Spans:
    return distribution_call(FUNCTION_SYMBOLS[kind], _ANY, parameters), " is the ", *meaning


_MEANINGS: dict[tuple[type, ...], Spans] = {
    (fn.Phi, fn.PhiInverse): (greek("Phi"), " is the standard normal distribution function"),
    (fn.BetaCdf, fn.BetaQuantile): _gloss(fn.BetaCdf, [_A, _B], _CDF, bx.call("Beta", _A, _B)),
    (fn.GammaCdf, fn.GammaQuantile): _gloss(fn.GammaCdf, [_A], _CDF, *_GAMMA),
    (fn.GammaTail,): _gloss(fn.GammaTail, [_A], "upper tail probability of ", *_GAMMA),
    (fn.StudentCdf, fn.StudentQuantile): _gloss(
        fn.StudentCdf, [_NU], _CDF, "Student's t with ", _NU, " degrees of freedom"
    ),
}
_GLOSSES: dict[Box, Spans] = {
    **{FUNCTION_SYMBOLS[kind]: gloss for kinds, gloss in _MEANINGS.items() for kind in kinds},
    greek("psi"): (greek("psi"), " is the digamma function"),
}


def glosses(blocks: Iterable[Block]) -> list[Spans]:
    """A clause for each special function that these blocks show. An inverse has its function's."""
    shown = [span for block in blocks for span in _spans(block) if not isinstance(span, str)]
    rows = (box for whole in shown for box in bx.within(whole) if isinstance(box, Row))
    called = {r.items[0] for r in rows if len(r.items) == 2 and isinstance(r.items[1], Brackets)}
    return [gloss for symbol, gloss in _GLOSSES.items() if symbol in called]


def _spans(block: Block) -> Iterator[Span]:
    match block:
        case Display():
            yield from (line.right for line in block.lines)
        case Paragraph():
            yield from block.spans
        case Table():
            yield from (span for row in block.rows for cell in row for span in cell)
