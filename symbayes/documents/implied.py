"""Claims whose left side is in the prose, as in "the posterior mean is 0.39"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from symbayes.documents.laws import density_in, subjects_of
from symbayes.documents.prose import Prose, words_of
from symbayes.documents.sentences import FORMULA, leads_on
from symbayes.documents.statements import Statement
from symbayes.documents.triage import is_simple
from symbayes.families.registry import family_named
from symbayes.notation.latex.families import family_spelt
from symbayes.notation.latex.pieces import Piece, Pieces, within

_KEYWORD = r"(?: the)?(?: (shape|rate|scale|mean|variance|precision))?(?: parameters?)?"
_ANSWER = r"\banswer(?: is| ?:)?$"
_LAW_IN_WORDS = re.compile(
    rf"((?:inverse.)?\w+?)(?: distribution| density)?,? with{_KEYWORD} {FORMULA},? and{_KEYWORD}$"
)


def implied_by(statements: Sequence[Statement], place: int, usual: Pieces) -> Statement | None:
    """The statement with its question before it. `usual` is the subject where none is named."""
    statement = statements[place]
    naming, pieces = statement.prose.naming, statement.chain.pieces
    if pieces[0].kind == "text" and pieces[1:] and pieces[1].kind == "link":
        naming, pieces = Prose(pieces[0].text.lower()).naming, pieces[1:]
        statement = statement.saying(pieces)
    is_first = not place or statements[place - 1].formula != statement.formula
    is_kernel = statement.prose.mentions("proportional to:?$")
    if naming is None or not is_first or "~" in statement.chain.links or statement.error:
        return None
    subject = usual
    if naming.subject and 0 <= place + naming.subject < len(statements):
        subject = statements[place + naming.subject].chain.pieces
    first = next((side for side in statement.sides if side), [])
    is_law = is_a_family(first)
    is_asked = density_in(first) is not None or any(p.is_sign("|") for p in within(first))
    if not subject or not is_simple(subject) or is_asked:
        return None
    if (is_law or is_kernel) == bool(naming.summary):
        return None
    at = statement.at
    asked = question(naming.summary, [p._replace(at=at) for p in subject], naming.is_posterior, at)
    if is_kernel and statement.has_relation:
        density = Piece("word", "p", at), Piece("group", "()", at, tuple(asked))
        return statement.saying([*density, Piece("link", "propto", at), *pieces])
    is_cut = pieces[0].kind == "link"
    link = [] if is_cut else [Piece("link", "~" if is_law or is_kernel else "=", at)]
    return statement.saying([*asked, *link, *pieces])


def question(summary: str | None, subject: Pieces, is_posterior: bool, at: int) -> list[Piece]:
    """`θ | data`, or a summary of it such as `mode(θ | data)`."""
    asked = [*subject, *[Piece("sign", "|", at), Piece("text", "data", at)] * is_posterior]
    if summary is None:
        return asked
    return [Piece("word", summary, at, font="operatorname"), Piece("group", "()", at, tuple(asked))]


def is_a_family(side: Pieces) -> bool:
    return bool(side) and side[-1].is_bracket and family_spelt(side[:-1]) is not None


def law_in_words(statements: Sequence[Statement], place: int, usual: Pieces) -> Statement | None:
    """ "A gamma distribution with shape a and rate b", at its second argument."""
    statement, found = statements[place], _LAW_IN_WORDS.search(statements[place].prose.before)
    if not (found and place and usual and (family := family_named(found[1]))):
        return None
    at, arguments = statement.at, list[Piece]()
    for word, each in zip((found[2], found[3]), statements[place - 1 : place + 1], strict=True):
        keyword = [Piece("text", word, at), Piece("link", "=", at)] if found[2] and found[3] else []
        arguments += [Piece("sign", ",", at), *keyword, *each.sides[-1]]
    law = [Piece("text", str(family.name), at), Piece("group", "()", at, tuple(arguments[1:]))]
    return statement.saying([*(p._replace(at=at) for p in usual), Piece("link", "~", at), *law])


def as_an_answer(statement: Statement, usual: Pieces) -> Statement | None:
    """A family or a displayed kernel that stands alone, as the law of the `usual` subject."""
    pieces = statement.chain.pieces
    is_law = is_a_family(pieces)
    is_kernel = statement.formula.is_displayed and not any(subjects_of(statement))
    if statement.has_relation or not (usual and (is_law or is_kernel)):
        return None
    return statement.saying([*usual, Piece("link", "~", statement.at), *pieces])


def as_a_sequel(
    statements: Sequence[Statement], before: int, place: int, claim: Statement, text: str
) -> Statement | None:
    """A bare formula as one more side of a claim: the next formula, or the final answer."""
    statement, first = statements[place], claim.sides[0]
    density = density_in(first)
    subject = first[-1].items if density else first if claim.chain.links[:1] == ["~"] else ()
    in_words = law_in_words(statements, place, subject)
    opening = statements[place - bool(in_words)].formula.whole
    gap = words_of(text[statements[before].formula.whole[1] : opening[0]])
    is_next = place - bool(in_words) == before + 1 and leads_on(gap)
    is_apart = statement.formula.is_displayed or statement.formula == claim.formula
    is_final = statement.prose.mentions(_ANSWER) or "boxed" in text[slice(*opening)]
    if not (is_final or (is_next and (gap.strip() or is_apart))):
        return None
    pieces, at = statement.chain.pieces, statement.at
    if in_words or (subject and is_a_family(pieces)):
        found = in_words or statement.saying([*subject, Piece("link", "~", at), *pieces])
    elif not subject and [piece.kind for piece in pieces if not piece.is_sign("%")] == ["number"]:
        found = statement.saying([*first, Piece("link", "approx", at), *pieces])
    elif not subject and pieces[1:] and not statement.prose.sentence.tail:
        found = statement.saying([*first, Piece("link", "=", at), *pieces])
    else:
        return None
    return replace(found.saying([p._replace(at=at) for p in found.chain.pieces]), is_inferred=True)
