"""What an exercise says of a law beside its formula: what its arguments are, and its range.

A draft may take Gamma(2, 3) either way, until the words say "with scale 3" or "which has mean 6".
A draft that such a remark doesn't fit is not the author's model.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sympy import Expr

from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import is_zero
from symbayes.documents.drafts.stated import Stated
from symbayes.documents.laws import StatedLaw
from symbayes.documents.prose import SENTENCE_END
from symbayes.errors import SymbayesError
from symbayes.families.base import Family, is_square
from symbayes.model.claims import ChainClaim
from symbayes.model.problem import Problem
from symbayes.notation import read_claim
from symbayes.notation.latex.pieces import sides_of, split
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.spelling import spelling

_KEYWORDS = {
    **{word: word for word in ("rate", "scale", "precision", "mean", "sd")},
    **{"variance": "var", "standard deviation": "sd", "expectation": "mean"},
    **{"expected value": "mean", "inverse scale": "rate", "inverse variance": "precision"},
}
_VALUE = r"\$[^$]{1,40}\$|\d+(?:[./]\d+)?"
_REMARK = re.compile(
    rf"(?:(?P<before>{_VALUE}) (?:is|being|denotes|as) (?:the|an?|its) )?"
    r"(?<!sample )(?<!posterior )(?<!predictive )(?<!observed )"
    rf"\b(?P<word>{'|'.join(_KEYWORDS)})s?\b(?! of (?:the|\$))"
    rf"(?:(?: [a-z]+(?= is)| parameter)?(?: of| is| equal to| ?=)? (?P<after>{_VALUE}))?",
    re.IGNORECASE,
)
_OF_NOTATION = re.compile(
    r"parametri[sz]|parameteri[sz]|convention|notation|argument|second param|shape.(?:scale|rate)"
)
_GOES_ON = re.compile(r"\s*\(?(?:Here|That is|Note|This)\b")
_COUNTED = {
    "failures": r"\b(?:failures|tails|misses)\b[^.$]{0,20}\b(?:before|until|prior to)",
    "trials": r"\b(?:trials|tosses|flips|attempts)\b[^.$]{0,20}\b(?:until|up to|needed|required)",
}
_A_COUNT = re.compile(r"\bnumber\b|\bsuccesses\b[^.$]{0,20}\b(?:before|until)")
_KNOWN = r"\b(?:know\w*|suppose|assume|must \w+|given)(?: that)?$"
_LEAST = r"\$\s*{0}(?:_\w)?\s*(?:=|\\in|\\geq?|>)\s*(?:\\\{{)?\s*(\w+)\s*(?:,.*?(?:dots|\.\.)|\$)"
_LONGEST_SENTENCE = 300


class _Remark(NamedTuple):
    keyword: str
    values: Sequence[Expr]
    """The sides of what it is said to be. With none, the keyword is said to be an argument's."""


def contradicted(stated: Stated, problem: Problem, words: str) -> frozenset[str]:
    """The variables whose drafted laws go against the exercise's `words`."""
    drafted = {law.variable.name: law.distribution for law in problem.laws}
    families = {
        name: family for name in stated.laws if isinstance(family := drafted.get(name), Family)
    }
    sentences = {name: _sentence_of(stated.laws[name], stated) for name in families}
    general = [each for each in SENTENCE_END.split(words) if _OF_NOTATION.search(each)]
    found = set()
    for name, family in families.items():
        start, end = sentences[name]
        beside = [families[other] for other in families if sentences[other][0] == start]
        remarks = [*_remarks(stated, problem, start, end)]
        remarks += [
            _Remark(_KEYWORDS[each["word"]], ())
            for sentence in general
            for each in _REMARK.finditer(sentence)
        ]
        # "Shape and scale, not rate" names both, so one that fits is enough.
        named = [r for r in remarks if not r.values and r.keyword in in_dispute(family)]
        valued = [r for r in remarks if r.values and r.keyword in _at_stake(family)]
        if (
            not all(any(_fits(each, remark) for each in beside) for remark in valued)
            or (named and not any(_fits(family, remark) for remark in named))
            or _counts_otherwise(
                family, stated.laws[name], stated.survey.source.text[start:end], words
            )
        ):
            found.add(name)
    return frozenset(found).union(_cut(stated, problem))


def _cut(stated: Stated, problem: Problem) -> Iterator[str]:
    """The variables to which a condition in their law's sentence gives a range of its own."""
    for law in problem.laws:
        own, support = stated.laws.get(law.variable.name), law.distribution.support
        if own is None or law.variable in problem.data or not isinstance(support, Interval):
            continue
        # A likelihood may bound a prior that has no family to do so.
        ends = {*map(str, support.expressions), "oo", "-oo", *("" if own.family else "01")}
        start, end = _sentence_of(own, stated)
        runs = [
            s.chain.pieces
            for s in stated.survey.statements
            if (start <= s.at < end or s.prose.mentions(_KNOWN))
            and not (s.chain.links or s.prose.conditions)
        ]
        runs += split(own.statement.chain.pieces, "on")[1:]
        for sides in (split(run, "<", "<=", ">", ">=") for run in runs):
            others = [side for side in sides if spelling(side) != own.variable.name]
            is_a_bound = 0 < len(others) < len(sides)
            with suppress(SymbayesError):
                if is_a_bound and not {stated.survey.plain(side) for side in others} <= ends:
                    yield law.variable.name


def keywords_in(words: str) -> set[str]:
    found = {keyword for word, keyword in _KEYWORDS.items() if re.search(rf"\b{word}\b", words)}
    return found | ({"cov"} if "variance" in words else set())


def _sentence_of(law: StatedLaw, stated: Stated) -> tuple[int, int]:
    """Where it starts and ends, with the next one if that explains it."""
    text, (first, last) = stated.survey.source.text, law.statement.formula.whole
    before = SENTENCE_END.finditer(text, max(first - _LONGEST_SENTENCE, 0), first)
    start = max((each.end() for each in before), default=max(first - _LONGEST_SENTENCE, 0))
    ends = (each.end() for each in SENTENCE_END.finditer(text, last, last + _LONGEST_SENTENCE))
    end = next((at for at in ends if not _GOES_ON.match(text, at)), last + _LONGEST_SENTENCE)
    return start, end


def _remarks(stated: Stated, problem: Problem, start: int, end: int) -> Iterator[_Remark]:
    text = stated.survey.source.text
    is_of_notation = _OF_NOTATION.search(text, start, end) or "shape" in text[start:end]
    for found in _REMARK.finditer(text, start, end):
        keyword, side = _KEYWORDS[found["word"].lower()], "after" if found["after"] else "before"
        if not found[side]:
            yield from [_Remark(keyword, ())] * bool(is_of_notation)
            continue
        (first, last), dollar = found.span(side), found[side].startswith("$")
        with suppress(SymbayesError):
            pieces = pieces_of(stated.survey.source, first + dollar, last - dollar)
            if not any(piece[:2] == ("link", "~") for piece in pieces):
                texts = map(stated.survey.plain, sides_of(pieces))
                claims = (read_claim(problem, f"{text} = 0") for text in texts)
                read = (c.sides[0].expression for c in claims if isinstance(c, ChainClaim))
                if values := [*map(problem.written_out, read)]:
                    yield _Remark(keyword, values)


def in_dispute(family: Family) -> set[str]:
    """The keywords that some books' readings have and others lack. A square is a variance."""
    forms = [{*form} for form in family.readings if len(form) == len(family.given)]
    spread = family.given.get(family.square_means or "")
    if not forms or (spread is not None and is_square(spread)):
        return set()
    return set.union(*forms) - set.intersection(*forms)


def _at_stake(family: Family) -> set[str]:
    """Those whose values depend on the reading."""
    disputed = in_dispute(family)
    moments = {"mean", "var", "sd"} if disputed or family.options else set()
    return disputed | (moments - {*family.readings[0]})


def _fits(family: Family, remark: _Remark) -> bool:
    if not remark.values:
        twins = {"mean", "scale"} if ("mean",) in family.readings else set()
        return any(key == remark.keyword or {key, remark.keyword} == twins for key in family.given)
    keyword, power = ("var", 2) if remark.keyword == "sd" else (remark.keyword, 1)
    own = getattr(family, keyword, None)
    if not isinstance(own, Expr) or any(map(is_matrix, (own, *remark.values))):
        return own is not None
    return any(is_zero(own - value**power) for value in remark.values)


def _counts_otherwise(family: Family, law: StatedLaw, sentence: str, words: str) -> bool:
    """Words say what is counted, and so does the least value in `x = 1, 2, …`."""
    if not family.options:
        return False
    said = {word for word, pattern in _COUNTED.items() if re.search(pattern, words)}
    for least in re.finditer(_LEAST.format(re.escape(law.variable.name)), sentence, re.IGNORECASE):
        if "=" not in least[0] or "," in least[0]:
            said.add("failures" if least[1] == "0" and ">" not in least[0] else "trials")
    # A count that is described in other words may be of either.
    return bool(said - {*family.chosen.values()} if said else _A_COUNT.search(sentence))
