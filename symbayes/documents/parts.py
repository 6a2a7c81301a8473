"""A document's exercises: it is cut at their headings, and where another model is set up."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from symbayes.documents.laws import StatedLaw, is_data_letter, laws_stated_by
from symbayes.documents.prose import words_of
from symbayes.documents.sources import Document
from symbayes.documents.statements import Statement

_WORDS = "problem|exercise|question|task|aufgabe|exercice|ejercicio"
_MARK = r"(?:#+|\\(?:sub)*section\*?\{|\\paragraph\{|\*\*|(?:\\noindent\s*)?\{?\\(?:textbf\{|bf))"
_EXERCISE = re.compile(
    rf"^[ \t]*(?:{_MARK}[ \t*]*(?:{_WORDS}|q)[ .#~]*\d+(?![.\d]* ?[(.]?[b-h]\b)"
    rf"|\\begin\{{(?:homework)?(?:{_WORDS})\}}|\\question\b)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(rf"^[ \t]*(?:{_MARK}|\\item\b|\d+[.)] |---|\\begin\{{frame\}})", re.MULTILINE)
_QUESTION = re.compile(rf"[ \t]*{_MARK}?[ \t*]*(?:{_WORDS})\b[ \d]*[.:*}}]", re.IGNORECASE)
_ANSWER = re.compile(rf"^[ \t]*(?:{_MARK}|\\begin\{{)?[ \t*]*(?:answer|solution)\b", re.I | re.M)
_LONGEST_QUESTION = 1000
"""Characters. An answer further off may be that of another part."""
_OPENING = 10
"""An exercise sets its model up within so many formulas of its heading."""


class Part(NamedTuple):
    statements: list[Statement]
    lines: tuple[int, int]
    words: str
    """Its prose, and the words inside its formulas."""


def parts_of(document: Document, statements: Sequence[Statement]) -> list[Part]:
    text, starts = document.source.text, [statement.at for statement in statements]
    headings = [match.start() for match in _HEADING.finditer(text)]
    cuts = sorted({0, *(match.start() for match in _EXERCISE.finditer(text)), len(text)})
    found = []
    for start, end in pairwise(cuts):
        inside = statements[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]
        for first, last in pairwise([start, *_new_models(inside, headings), end]):
            own = [statement for statement in inside if first <= statement.at < last]
            shown = text[first:last]
            edges = (first + len(shown) - len(shown.lstrip()), first + len(shown.rstrip()))
            first_line, last_line = (document.source.position(edge)[0] for edge in edges)
            found += [Part(own, (first_line, last_line), words_of(shown))] * bool(own)
    return found


def is_in_a_question(text: str, at: int) -> bool:
    """Whether its line is labelled "Question", and one that is labelled "Answer" follows."""
    is_labelled = _QUESTION.match(text, text.rfind("\n", 0, at) + 1) is not None
    return is_labelled and _ANSWER.search(text, at, at + _LONGEST_QUESTION) is not None


def _new_models(statements: Sequence[Statement], headings: list[int]) -> Iterator[int]:
    """The heading before each law that gives the data a family that they have not had."""
    families, latest = set[object](), 0
    for place, statement in enumerate(statements):
        for law in filter(_is_sampling_law, laws_stated_by(statement)):
            heading = headings[bisect_right(headings, statement.at) - 1] if headings else 0
            is_fresh = statements[max(place - _OPENING, 0)].at < heading or place < _OPENING
            if (
                families
                and law.family not in families
                and latest < heading <= statement.at
                and is_fresh
            ):
                families = set()
                yield heading
            families.add(law.family)
            latest = statement.at


def _is_sampling_law(law: StatedLaw) -> bool:
    """Whether it gives, as part of the model, a family to what is by custom the data."""
    is_data = is_data_letter(law.variable.name) and "bar" not in law.variable.indices
    is_derived = law.statement.prose.derives or any(map(is_data_letter, law.uses))
    return is_data and law.family is not None and not is_derived
