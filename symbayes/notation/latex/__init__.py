"""LaTeX as people type it, read against a model's names into the grammar's tokens.

`source` gives TeX's own tokens, `scanner` nests them into pieces, `rows` and `clauses` part a
display into chains, and `translation` turns a chain into tokens, with a module for each kind of
factor. `definitions` tells which equations of a document give a new name its meaning.
"""

import re
from itertools import filterfalse, pairwise

from symbayes.errors import AmbiguityError
from symbayes.notation.formulas.readings import Choices
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex.constants import with_open_constants
from symbayes.notation.latex.margins import with_both_ends
from symbayes.notation.latex.pieces import is_lone_bracket, within
from symbayes.notation.latex.remarks import is_a_reason, is_idle, names_another_form
from symbayes.notation.latex.rows import Chain, Rows
from symbayes.notation.latex.scanner import pieces_of
from symbayes.notation.latex.source import Source, between_dollars
from symbayes.notation.latex.spelling import Lookup, is_base
from symbayes.notation.latex.translation import Translator
from symbayes.notation.text.parser import parse
from symbayes.notation.text.statements import Statement
from symbayes.notation.text.syntax import Token, Tree
from symbayes.notation.text.tokens import tokens_of

__all__ = ["Lookup", "chains_in", "tree_of_chain", "with_latex_read"]

_TYPED_AS_CODE = re.compile(
    r"\^\d\.?\d|\d(e|\\(mathrm|text)\{e\})\{?[-+]?\d"
    r"|/\s*\{[^{}(+-]+[-+][^{}]*\}|(?<![\w^}])\{[^{}(+-]+[-+][^{}]*\}\s*/"
)
"""On the page 2^10 is 2¹ 0, 1.3e-3 is 1.3 e − 3, and 1/{a + b} is 1/a + b. Their authors may not
have looked."""
_OTHER_DECIMALS = re.compile(r"\d\.\(\d|\d\{\\cdot\}\d|(?<![\w.^])0\s*\\cdot\s*\d\d")
"""0.(6) recurs, and 0·667 has a raised point."""
_SPACE = re.compile(r"(\\[,; ]|quad|~|&)\s*$")
_LABELS_OF_A_LAW = re.compile(r"(the )?(so|prior|likelihood|model|jeffreys'?s?( prior)?):?")
_LABELS_OF_A_QUESTION = re.compile(r"so|(the )?posterior( (mean|variance|probability))?:?|data:?")


def chains_in(token: Token, lookup: Lookup) -> tuple[Source, list[Chain]]:
    source, start, end = between_dollars(token)
    rows = Rows(lookup)
    rows.add(pieces_of(source, start, end), end)
    if not rows.chains:
        raise source.error(0, "There is no formula between these `$` signs.")
    rows.share_remarks()
    return source, rows.chains


def tree_of_chain(chain: Chain, source: Source, lookup: Lookup) -> Tree:
    if chain.pieces[0].kind == "link":
        raise source.error(chain.pieces[0].at, "This goes on from a formula that was not read.")
    lookup.last_differential, lookup.last_density, lookup.bound = [], "", set()
    if any(chain.pieces[0].at <= at < chain.end for at in source.mended):
        lookup.known.choices.note("its brackets are made to match", is_guess=True)
    text = source.text[chain.pieces[0].at : chain.end + len(".(6")]
    if _TYPED_AS_CODE.search(text) or _OTHER_DECIMALS.search(text) or _has_a_label(chain, source):
        lookup.known.choices.note("", is_guess=True)
    _allow_for_remarks(chain, source, lookup.known)
    pairs = pairwise(within(chain.pieces))
    lookup.subscripted = {lookup.array(a.text) for a, b in pairs if b[:2] == ("script", "_")}
    pieces = with_both_ends(chain.pieces, lookup.known.choices)
    tokens = Translator(source, lookup, [*pieces, *chain.ranges]).sides()
    return parse(with_open_constants(tokens, lookup))


def _has_a_label(chain: Chain, source: Source) -> bool:
    """Whether its first or last factor may be none, as (a) before it or a spaced [2] after it."""
    first, last = chain.pieces[0], chain.pieces[-1]
    is_spaced = bool(_SPACE.search(source.text[max(last.at - 9, 0) : last.at]))
    is_before_a_name = any(map(is_base, chain.pieces[1:2]))
    return (is_lone_bracket(first) and is_before_a_name) or (is_lone_bracket(last) and is_spaced)


def _allow_for_remarks(chain: Chain, source: Source, known: Vocabulary) -> None:
    """A claim that fails without a remark may hold with it.

    In a document the words before a formula, and the formulas beside it, are weighed as prose.
    """
    start = chain.pieces[0].at
    own = range(start, chain.end) if known.in_document else range(len(source.text))
    notes = [note for at, note in source.notes.items() if at in own]
    if chain.has_a_premise:
        known.choices.note("each formula of its line stands by itself", is_guess=True)
    is_a_law = "~" in chain.links and not known.in_document
    if is_a_law and any(names_another_form(remark, known) for remark in [*notes, *chain.remarks]):
        remedy = r"Put the keyword inside, as in `\text{scale} = b`."
        raise source.error(start, "The remark may say what the arguments are.", remedy)
    is_harmless = is_a_reason if chain.links[1:] else is_idle
    for remark in [*filterfalse(is_idle, notes), *filterfalse(is_harmless, chain.remarks)]:
        known.choices.note(f'the remark "{remark.rstrip(":")}" is passed over', is_guess=True)


def with_latex_read(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """A statement's tokens, with each piece of LaTeX read as one bracket."""
    lookup, read = Lookup(known), list[Token]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type != "LATEX":
            read.append(token)
            continue
        source, (chain, *others) = chains_in(token, lookup)
        if others:
            raise source.error(others[0].pieces[0].at, "One formula is needed here, not two.")
        translator = Translator(source, lookup, [*chain.pieces, *chain.ranges], depth=1)
        translator.in_law = before is not None and before.value == "~"
        if known.choices.are_open:
            _allow_for_remarks(chain, source, known)
            inside = translator.tokens()
        else:
            inside = _without_a_guess(translator, chain, token)
        read += inside if len(tokens) == 1 else translator.bracketed(inside)
    return read


def _without_a_guess(translator: Translator, chain: Chain, at: Token) -> list[Token]:
    """A claim that rests on a guess is never called wrong. A model or a question has no such way
    out, so its words go back to the plain notation, which knows those that change nothing."""
    translator.known.choices = choices = Choices()
    tokens, read = translator.tokens(), choices.interpretation
    is_a_law = not {"~", "propto"}.isdisjoint(chain.links) or translator.in_law
    labels = _LABELS_OF_A_LAW if is_a_law else _LABELS_OF_A_QUESTION
    lead = [] if labels.fullmatch(chain.lead) else re.findall(r"[\w-]+", chain.lead)
    after = [each for each in chain.remarks if each != chain.lead and not labels.fullmatch(each)]
    after = [each for each in after if "posterior" in each or not is_idle(each)]
    doubts = [*read.notes[:1], "a mark in it has its usual meaning"] * read.is_guess
    doubts += [f'the remark "{remark}" is passed over' for remark in after if not remark.isalpha()]
    if doubts:
        remedy = "Write that part in the plain notation, and put any remark after `#`."
        raise AmbiguityError(f"This can be read only if {doubts[0]}.", remedy, *at.position)
    before, behind = (tokens_of(Statement("", " ".join(w), *at.position)) for w in (lead, after))
    before = [each._replace(type="PRIOR") if lead == ["prior"] else each for each in before]
    return [*before, *tokens, *behind]
