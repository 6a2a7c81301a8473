"""What a first reading tells of an author's letters, conventions and definitions."""

import re
from collections.abc import Collection, Iterator, Sequence

from sympy import Symbol, Tuple

from symbayes.algebra.indexed import names_in, uses
from symbayes.algebra.matrices import name_of
from symbayes.documents.definitions import Definitions
from symbayes.documents.implied import implied_by
from symbayes.documents.laws import laws_stated_by, letters_in, subjects_of
from symbayes.documents.matching import Author
from symbayes.documents.settings import Model, Setting
from symbayes.documents.statements import Statement
from symbayes.families.base import Family
from symbayes.model.claims import LawClaim
from symbayes.model.conformity import families_in
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex import Lookup
from symbayes.notation.latex.pieces import Piece, Pieces, within
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import decorated, is_base


def learnt_from(
    statements: Sequence[Statement], first: int, model: Model, source: Source
) -> tuple[Author, Definitions]:
    """The statements before `first` are of earlier exercises, and lend only their definitions."""
    author, own, problem = Author(), statements[first:], model.problem
    lookup = author.teach(Lookup(Vocabulary.of(problem)))
    author.match_variables(own, problem, lookup)
    definitions = Definitions(statements, lookup)
    author.functions = definitions.functions
    _match_stated_laws(statements, first, definitions, Setting(model, author, source))
    for letter, meanings in [*author.roles.items()]:
        if not meanings or (letter in definitions.names and not all(map(names_in, meanings))):
            del author.roles[letter]
    if not author.roles.keys().isdisjoint(definitions.names):
        definitions = Definitions(statements, lookup)
    written = {
        letter.name for s in own for letter in letters_in(s.chain.pieces) if not letter.indices
    }
    strange = {name for name in written - definitions.names.keys() if not lookup(name)}
    ends = {x.name for s in own for end in _ends_of_integrals(s) for x in letters_in(end)}
    author.match_by_custom(strange - ends, written, problem)
    return author, definitions


def _ends_of_integrals(statement: Statement) -> Iterator[Pieces]:
    pieces = statement.chain.pieces
    for run in (pieces, *(piece.items for piece in within(pieces))):
        for place in (k for k, piece in enumerate(run) if piece[:2] == ("operator", "int")):
            yield from (p.items for p in run[place + 1 : place + 3] if p.kind == "script")


def _match_stated_laws(
    statements: Sequence[Statement], first: int, definitions: Definitions, setting: Setting
) -> None:
    """The first law for each variable shows what the author calls the model's arguments."""
    found, problem = Author(), setting.problem
    seen: set[object] = set()
    usual = [Piece("letter", n.name, 0) for n in problem.unknowns if not problem.unknowns[1:]]
    for place in range(first, len(statements)):
        # "The prior is Gamma(3, 2)" shows a convention as well as a law with its `~` does.
        statement = definitions.claim_in(implied_by(statements, place, usual) or statements[place])
        if statement is None or not any(law.family for law in laws_stated_by(statement)):
            continue
        formulas = tuple(d for d in definitions.in_force(place) if not d.is_a_number)
        read, (claim, *_) = setting.claims(statement, formulas)
        if not isinstance(claim, LawClaim) or len(claim.subject.operands) != 1:
            continue
        subject = read.written_out(claim.subject)
        name = name_of(subject.operands[0])
        # With the data among its arguments, it is no prior whatever stands after the bar.
        written = Tuple(subject.args[2], *map(read.written_out, claim.distribution.expressions))
        is_posterior = name in problem.unknowns and uses(written, *problem.descendants(name))
        if name not in problem.variables or (name, is_posterior) in seen:
            continue
        seen.add((name, is_posterior))
        if not is_posterior:
            for true in families_in(problem.laws_of(name)[0].distribution):
                found.match_arguments(claim, true, read)
        elif (
            isinstance(law := claim.distribution, Family)
            and law.names.isdisjoint(read.names)
            and not _are_explained_elsewhere(law.names, statements, setting.source)
        ):
            _match_posterior(found, claim, subject, setting, read)
    setting.author.roles.update(found.roles)
    setting.author.writes_squares.update(found.writes_squares)
    setting.author.placeholders.update(found.placeholders)
    setting.author.conventions.update(found.conventions)


def _match_posterior(
    author: Author, claim: LawClaim, subject: Ask, setting: Setting, read: Problem
) -> None:
    """`θ | y ~ N(m, v)`, with m and v never defined, names the posterior's own arguments."""
    answer = setting.judge.tester.truths.general(subject.asking(Kind.LAW, *subject.operands))
    if answer is not None and isinstance(answer.distribution, Family):
        named = Author()
        named.match_arguments(claim, answer.distribution, read)
        new = {
            letter: values for letter, values in named.roles.items() if letter not in author.roles
        }
        author.roles.update(new)
        author.placeholders.update(new)


def _are_explained_elsewhere(
    names: Collection[Symbol], statements: Sequence[Statement], source: Source
) -> bool:
    """By a number, in words, in a table or with an arrow. What that says may be wrong."""
    spelt = {name.name for name in names}
    firsts = (s.chain.pieces for s in statements if not any(subjects_of(s)))
    is_apart = any(is_base(run[0]) and decorated([*run[::-1]]).name in spelt for run in firsts)
    typed = (rf"(?<![\w\\$]){re.escape(name)} *(?::?=|<-)" for name in spelt)
    return is_apart or any(re.search(pattern, source.text) for pattern in typed)
