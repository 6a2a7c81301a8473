"""LaTeX as people type it, read against a model's names into the grammar's tokens."""

from functools import partial

from symbayes.errors import SymbayesError
from symbayes.model.claims import Claim
from symbayes.notation.claims import ClaimReader, unread
from symbayes.notation.latex.pieces import pieces_of
from symbayes.notation.latex.rows import Chain, Rows
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import Lookup, rebuilt_name
from symbayes.notation.latex.translation import Translator
from symbayes.notation.syntax import Token, Tree, parse
from symbayes.notation.vocabulary import Vocabulary

__all__ = ["claims_in_latex", "rebuilt_name", "tree_of_chain", "with_latex_read"]


def _chains(token: Token, lookup: Lookup) -> tuple[Source, list[Chain]]:
    source = Source(token.value, token.line, token.column)
    margin = 2 if token.value.startswith("$$") else 1
    end = len(token.value) - margin
    rows = Rows(lookup)
    rows.add(pieces_of(source, margin, end), end)
    if not rows.chains:
        raise source.error(0, "There is no formula between these `$` signs.")
    return source, rows.chains


def tree_of_chain(chain: Chain, source: Source, lookup: Lookup) -> Tree:
    if chain.pieces[0].kind == "link":
        raise source.error(chain.pieces[0].at, "This goes on from a formula that was not read.")
    return parse(Translator(source, lookup, [*chain.pieces, *chain.ranges]).tokens())


def with_latex_read(tokens: list[Token], known: Vocabulary) -> list[Token]:
    """A statement's tokens, with each piece of LaTeX read as one bracket."""
    lookup, read = Lookup(known), list[Token]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type != "LATEX":
            read.append(token)
            continue
        source, (chain, *others) = _chains(token, lookup)
        if others:
            raise source.error(others[0].pieces[0].at, "One formula is needed here, not two.")
        translator = Translator(source, lookup, [*chain.pieces, *chain.ranges], depth=1)
        translator.in_law = before is not None and before.value == "~"
        inside = translator.tokens()
        read += inside if len(tokens) == 1 else translator.bracketed(inside)
    return read


def claims_in_latex(token: Token, reader: ClaimReader, line: int, text: str) -> list[Claim]:
    """The claims of a `claim` line that is LaTeX throughout."""
    lookup = Lookup(reader.known)
    try:
        source, chains = _chains(token, lookup)
    except SymbayesError as error:
        return [unread(error, line, text)]
    claims = []
    for chain in chains:
        start = chain.pieces[0].at
        at = (
            (line, text)
            if len(chains) == 1
            else (source.position(start)[0], source.text[start : chain.end])
        )
        claims += reader.claims(partial(tree_of_chain, chain, source, lookup), *at)
    return claims
