"""Single statements, plain or LaTeX, read against the names that are known.

The LaTeX reader is imported only where a file uses it, to keep the start of the command short.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from sympy import Expr

from symbayes.algebra.indexed import names_in
from symbayes.errors import ModelError, NotationError, SymbayesError
from symbayes.model.claims import Claim
from symbayes.model.positions import on_line
from symbayes.model.problem import Find
from symbayes.model.questions import APPROXIMATIONS, Ask, Kind
from symbayes.notation.assembly.scopes import check_indices_bound
from symbayes.notation.claims import ClaimReader, unread
from symbayes.notation.formulas import asks
from symbayes.notation.formulas.letter_case import check_no_other_case
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.spellings.questions import (
    in_the_models_letters,
    plain_questions,
)
from symbayes.notation.spellings.runs import filled
from symbayes.notation.spellings.stray_words import check_question
from symbayes.notation.spellings.typography import with_logic
from symbayes.notation.text.parser import parse
from symbayes.notation.text.statements import Statement
from symbayes.notation.text.syntax import Token, Tree, without_ranges
from symbayes.notation.text.tokens import tokens_of
from symbayes.notation.text.words import QUESTIONS

_STARTS = ("NAME", "FUNCTION", "OPEN", "NUMBER", "PRIOR")
_NONE = Token("", "", 0, 0)


def tree_of(statement: Statement, known: Vocabulary, tokens: list[Token] | None = None) -> Tree:
    """The statement's tree, with any LaTeX in it read against the names that are known."""
    with on_line(statement.line, statement.column):
        return parse(without_latex(tokens_of(statement) if tokens is None else tokens, known))


def without_latex(tokens: list[Token], known: Vocabulary) -> list[Token]:
    if not any(token.type == "LATEX" for token in tokens):
        return tokens
    from symbayes.notation.latex import with_latex_read

    return with_latex_read(tokens, known)


def _question_tree(statement: Statement, known: Vocabulary, tokens: list[Token]) -> Tree:
    return tree_of(statement, known, [*_with_free_words(tokens, known)])


def _with_free_words(tokens: Sequence[Token], known: Vocabulary) -> Iterator[Token]:
    """Mark the words that are the notation's only where the model has no such name."""
    for before, token, after in zip([_NONE, *tokens], tokens, [*tokens[1:], _NONE], strict=False):
        is_free = token.type == "NAME" and known.find(token.value) is None
        # A bracket that touches it, or a `~` before it, makes `laplace` the family.
        is_applied = after.position == (token.line, token.column + len(token.value))
        leads = after.type in _STARTS and not is_applied and before.type != "LINK"
        if is_free and token.value in QUESTIONS and after.value == "(":
            yield token._replace(type="FUNCTION")
        elif is_free and token.value in APPROXIMATIONS and leads:
            yield token._replace(type="PRIOR")
        else:
            yield token


def shown_in(statements: Sequence[Statement]) -> dict[str, str]:
    shown = {}
    for statement in (s for s in statements if s.head == "show"):
        from symbayes.notation.latex.shown import rebuilt_name

        tokens = tokens_of(statement)
        if [token.type for token in tokens] != ["NAME", "NAME", "LATEX"] or tokens[1].value != "as":
            raise NotationError(
                "`show` needs a name and its LaTeX.",
                r"Write show phat as $\hat p$. For a result to check, write `claim p | x ~ …`.",
                statement.line,
            )
        shown[tokens[0].value] = rebuilt_name(tokens[2])
    return shown


def finds_in(statement: Statement, reader: ClaimReader) -> list[Find]:
    """Several for a line such as `find posterior mean and variance`."""
    with on_line(statement.line, statement.column):
        tokens, name = _asked_tokens(statement, reader.known), None
        if statement.label == "prior" and tokens and tokens[0].type != "PRIOR":
            tokens = filled("prior {0}", tokens[0], tokens)
        if [token[:2] for token in tokens[-2:-1]] == [("NAME", "as")] and tokens[-1].type == "NAME":
            tokens, name = tokens[:-2], tokens[-1].value
        questions = plain_questions(tokens, reader.known)
        if name and questions[1:]:
            raise NotationError(f"Only one question can be called {name}.", "Ask one a line.")
        trees = (_question_tree(statement, reader.known, each) for each in questions)
        return [Find(_question(tree, reader), statement.line, name) for tree in trees]


def _asked_tokens(statement: Statement, known: Vocabulary) -> list[Token]:
    text = with_logic(statement.text) if known.letters.events else statement.text
    return tokens_of(statement._replace(text=text))


def _question(tree: Tree, reader: ClaimReader) -> Expr:
    body, ranges = without_ranges(tree)
    plates = reader.builder.plates(ranges)
    try:
        question = asks.question(reader.builder.within(plates), body)
    except (ModelError, NotationError):
        check_question(tree, reader.known)
        raise
    check_question(tree, reader.known, {name.name for name in names_in(question)})
    check_no_other_case([tree], question, reader.known)
    if isinstance(question, Ask) and question.kind is Kind.DENSITY:
        # Alone, p(θ | x) asks for the distribution.
        question = question.asking(Kind.LAW, *question.operands)
    reader.check(question)
    allowed = (n for n in names_in(question) if reader.known.find(n.name) is not None)
    check_indices_bound(question, frozenset(allowed))
    return question


def claims_in(statement: Statement, reader: ClaimReader) -> list[Claim]:
    source = statement.text.strip()
    try:
        tokens = in_the_models_letters(_asked_tokens(statement, reader.known), reader.known)
    except SymbayesError as error:
        return [unread(error, statement.line, source)]
    if [token.type for token in tokens] == ["LATEX"]:
        return _claims_in_latex(tokens[0], reader, statement.line, source)
    read = partial(_question_tree, statement, reader.known, tokens)
    return reader.claims(read, statement.line, source)


def _claims_in_latex(token: Token, reader: ClaimReader, line: int, text: str) -> list[Claim]:
    """The claims of a `claim` line that is LaTeX throughout."""
    from symbayes.notation.latex import Lookup, chains_in, tree_of_chain

    lookup = Lookup(reader.known)
    try:
        source, chains = chains_in(token, lookup)
    except SymbayesError as error:
        return [unread(error, line, text)]
    claims = []
    for chain in chains:
        place = (line, text) if len(chains) == 1 else chain.place_in(source)
        claims += reader.claims(partial(tree_of_chain, chain, source, lookup), *place)
    return claims
