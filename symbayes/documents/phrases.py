"""The phrases by which a text names a question that has no symbol, as "a 95% credible interval"."""

import re
from enum import Enum, auto
from typing import NamedTuple

from sympy import Expr, Rational

from symbayes.documents.prose import Prose
from symbayes.documents.sentences import FORMULA
from symbayes.documents.statements import Statement
from symbayes.model.questions import Kind, Scope

_REACH = 3000
"""Characters before a formula in which its question is sought: about the working of one part."""


class Shape(Enum):
    """What an answer looks like."""

    NUMBER = auto()
    LIST = auto()
    LAW = auto()


_ENDS = r"intervals?|regions?|h[dp][dir]i?|cr?i"
_ONE_OR_MORE = (Shape.NUMBER, Shape.LIST)
_NOUNS: dict[Kind, tuple[str, tuple[Shape, ...]]] = {
    Kind.INTERVAL: (_ENDS, (Shape.LIST,)),
    Kind.WEIGHTS: ("weights", (Shape.LIST,)),
    Kind.QUANTILE: ("quantile|percentile", (Shape.NUMBER,)),
    Kind.BAYES_FACTOR: ("bayes'? factor(?! against)", (Shape.NUMBER,)),
    Kind.EVIDENCE: ("marginal likelihood", (Shape.NUMBER,)),
    Kind.PROBABILITY: ("probability(?= that)", (Shape.NUMBER,)),
    Kind.PDF: (rf"density(?= of (?:{FORMULA}|\$[^$]+\$) at\b)", (Shape.NUMBER,)),
    Kind.PRIOR_SAMPLE_SIZE: ("(?:prior|effective) sample size", (Shape.NUMBER,)),
    Kind.SUFFICIENT: ("sufficient statistics?|data (?:bear|enter)", (Shape.NUMBER, Shape.LIST)),
    Kind.CONJUGATE_PRIOR: ("conjugate (?:prior|family)", (Shape.LAW,)),
    Kind.LIMIT: ("limit of the posterior|limiting posterior", (Shape.LAW,)),
    Kind.ASYMPTOTIC: (
        "(?:large.sample|asymptotic) (?:distribution|posterior)|(?:normal|laplace) approximation",
        (Shape.LAW,),
    ),
    Kind.EXPONENTIAL_FAMILY: ("log.(?:normali[sz]er|partition function)", (Shape.LIST,)),
    Kind.LIKELIHOOD: (
        "(?<!marginal )(?<!maximum.)(?<!log.)likelihood(?: function)?",
        (Shape.NUMBER,),
    ),
    Kind.FISHER: ("(?:fisher(?:'s)?|expected) information", (Shape.NUMBER,)),
    Kind.ENTROPY: ("entropy", (Shape.NUMBER,)),
    Kind.DIVERGENCE: ("(?:kl|leibler) (?:divergence|distance)", (Shape.NUMBER,)),
    Kind.ARGMIN: ("bayes'? (?:estimat(?:e|or)|action|rule)|minimi[sz]er", _ONE_OR_MORE),
    Kind.ARGMAX: ("maximi[sz]er|(?:empirical.bayes|maximum.likelihood) estimates?", _ONE_OR_MORE),
    Kind.SOLVE: ("solution", _ONE_OR_MORE),
    Kind.SMALLEST: (
        r"(?:smallest|least|minimum)(?: such| whole| sample| size| number)*",
        (Shape.NUMBER,),
    ),
}
_PASSING = frozenset(
    {Kind.LIKELIHOOD, Kind.FISHER, Kind.ENTROPY, Kind.DIVERGENCE}
    | {kind for kind in _NOUNS if kind.form.binds}
)
"""Their nouns come up in the working of other questions, so they count only where asked for."""
_HIGHEST = r"\b(highest|shortest|h[dp][dir]i?)\b"
_CENTRAL = r"\b(central|equal.tail\w*|equi.?tail\w*)\b"
_QUALIFIER = (
    r"central|equal.tail\w*|equi.?tail\w*|highest|shortest|posterior|prior|predictive|prediction"
    r"|density|credible|credibility|confidence|probability|bayesian|h[dp][dir]i?"
)
_LEVEL = r"(?<![\d.])(?P<level>\d{1,2}(?:\.\d{1,4})?)[$ ]*(?:\\?%\$?|th\b)"
_QUALIFIERS = rf"(?:(?:\b(?:{_QUALIFIER})|{_LEVEL})[\s~*-]+){{0,7}}"
_PHRASES = {
    kind: re.compile(rf"{_QUALIFIERS}\b(?:{noun})\b", re.IGNORECASE)
    for kind, (noun, _) in _NOUNS.items()
}
_OF = (
    rf"(?: {FORMULA})?(?: (?:in favou?r of|for|of|on|about|at|as|that|given|against|to)"
    rf" (?:{FORMULA}|the \w+|\w+))*"
)
_IS = r"(?: (?:is|are|only through))"
_WHOSE = re.compile(r"\s+(?:of|for|under) the(?:\s+(?:prior|posterior|predictive))+", re.IGNORECASE)
_ABOUT = r"(?: (?:then|thus|therefore|approximately|about|roughly|given by|equal to|simply|just))*"
_IT_IS = re.compile(rf"\b(?:it is|they are|this is){_ABOUT}:?$")
_APPROXIMATION = re.compile(r"\b(normal|gaussian|laplace('s)?) approximation", re.IGNORECASE)
_BEFORE_A_SUBJECT = re.compile(r"\s+(?:for|of|on|that|in favou?r of)\s+", re.IGNORECASE)


class Phrase(NamedTuple):
    kinds: tuple[Kind, ...]
    """What it may ask for, the likeliest first."""
    words: str
    level: Expr | None
    subject_at: int | None
    """Where a formula would start that says what it is about."""
    is_announced: bool
    """Whether the sentence leads straight from it to the formula, which is then no mere working."""

    @property
    def scope(self) -> Scope:
        return Scope.PRIOR if re.search(r"\bprior\b", self.words) else Scope.DATA


def phrase_before(
    statement: Statement, prose: Prose, text: str, shapes: set[Shape], asked: set[Kind]
) -> Phrase | None:
    """The nearest that such a formula could answer. `prose` leads up to the formula."""
    start, end = max(statement.at - _REACH, 0), statement.at
    found = [
        (kind, match)
        for kind, (_, own) in _NOUNS.items()
        if shapes.intersection(own) and (kind in asked or kind not in _PASSING)
        for match in _PHRASES[kind].finditer(text, start, end)
    ]
    if not found:
        return None
    kind, last = max(found, key=lambda pair: pair[1].end())
    # "So the interval is" refers back to a heading that says which.
    full = [m for each, m in found if each is kind and (m["level"] or _subject_at(m) is not None)]
    named = full[-1] if full else last
    stated = next((m["level"] for m in reversed(full) if m["level"]), None)
    whose = _WHOSE.match(text, last.end())
    words = f"{named[0]} {last[0]} {whose[0] if whose else ''}".lower()
    return Phrase(
        _kinds(kind, words),
        words,
        Rational(stated) / 100 if stated and kind.form.at == "level" else None,
        _subject_at(named),
        _announces(prose, kind),
    )


def follows_an_approximation(statement: Statement, text: str) -> bool:
    """Whether the working that it is part of may be that of a normal approximation."""
    start = max(statement.at - _REACH, 0)
    return _APPROXIMATION.search(text, start, statement.at) is not None


def _subject_at(phrase: re.Match[str]) -> int | None:
    link = _BEFORE_A_SUBJECT.match(phrase.string, phrase.end())
    return link.end() if link and phrase.string.startswith(("$", r"\("), link.end()) else None


def _kinds(kind: Kind, words: str) -> tuple[Kind, ...]:
    if kind is Kind.ASYMPTOTIC:
        return kind, Kind.LAW
    if kind is not Kind.INTERVAL or re.search(_CENTRAL, words):
        return (kind,)
    return (Kind.HDI,) if re.search(_HIGHEST, words) else (Kind.INTERVAL, Kind.HDI)


def _announces(prose: Prose, kind: Kind) -> bool:
    """Working has many lone numbers and few pairs, so a pair may stand further from its noun."""
    noun = rf"\b(?:{_NOUNS[kind][0]})\b"
    if prose.mentions(rf"\b(is|in|on|over) (the|an?) {noun}:$"):
        return False  # As in "the support is the interval:".
    if prose.mentions(rf"{noun}{_OF}(?:{_IS}{_ABOUT}:?|{_IS} [^{FORMULA}]*:|:)$"):
        return True
    is_near = _IT_IS.search(prose.before) or prose.mentions(rf"{noun}.*(?:{_IS}{_ABOUT}|:)$")
    return kind is Kind.INTERVAL and bool(is_near)
