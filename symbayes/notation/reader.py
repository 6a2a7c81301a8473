"""A whole `.bayes` file: first its model, and then the questions and claims about it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from symbayes.algebra.indexed import names_in, ordered
from symbayes.errors import ModelError, SymbayesError
from symbayes.model.instances import with_rows_completed
from symbayes.model.positions import on_line
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import Ask, Kind
from symbayes.model.values import as_value
from symbayes.notation.assembly.outline import Outline
from symbayes.notation.assembly.problem import Assembly
from symbayes.notation.claims import ClaimReader
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.lines import claims_in, finds_in, shown_in, tree_of, without_latex
from symbayes.notation.loose_ends import LooseEnds
from symbayes.notation.spellings.model import PlainModel
from symbayes.notation.spellings.runs import Line
from symbayes.notation.spellings.typography import at_semicolons, dotted_names, plainly_typed
from symbayes.notation.text.names import EACH, spelt
from symbayes.notation.text.parser import parse
from symbayes.notation.text.statements import Statement, has_bugs_model, statements_in
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.tokens import tokens_of
from symbayes.notation.text.words import OTHER_SPELLINGS, OVER_NAMES, RARER_FUNCTIONS
from symbayes.notation.wording import names_in_fields, passages_in, with_fields_named
from symbayes.progress import tracked

_OF_PARAMETERS = re.compile(
    rf"\b({'|'.join(kind.value for kind in Kind if kind.form.of_parameters)}) *\("
    r"|(?i:\b(mle|maximum likelihood|fisher information|sufficient statistics?)\b)"
)
_CALCULUS = re.compile(rf"\b({'|'.join([*sorted(OVER_NAMES), 'integral', 'limit'])})\s*\(")
_OF_THE_MODEL = ("", "observe", "assume", "vary", "convention")


def problem_in(
    text: str, folder: Path | None, values: Mapping[str, Any], data: tuple[str, str] | None = None
) -> Problem:
    """`data` is the name and the text of a file of data for a BUGS model."""
    if data is None and not has_bugs_model(text):
        return _problem_of(statements_in(text), folder, values)
    from symbayes.notation.bugs.reading import BugsReader

    return BugsReader(text, data, partial(_problem_of, folder=folder)).problem(values)


def _problem_of(
    statements: Sequence[Statement],
    folder: Path | None,
    values: Mapping[str, Any],
    traced: Callable[[Problem], Problem] | None = None,
) -> Problem:
    """For statements from BUGS, `traced` tells the model which values they rest on."""
    statements = _plainly_typed(statements)
    given = {spelt(name.removesuffix("_")): as_value(value, name) for name, value in values.items()}
    known = Vocabulary()
    known.shown.update(shown_in(statements))
    lines = _model_lines(statements, known.shown)
    if not traced:  # What comes from BUGS is plain already.
        model = PlainModel(lines, _asked_lines(statements), given)
        asked = {line.source for line in model.questions}
        statements = [each._replace(head="find") if each in asked else each for each in statements]
        lines, known.letters = model.lines, model.letters
        known.shown.update(model.shown)
    assembly = Assembly(_outline(lines, statements, known.shown), known, folder, given)
    if not assembly.outline.laws:
        _refuse_without_a_model(statements, known)
    if traced:  # BUGS allows data that inform nothing, and data that no range reaches.
        assembly.outline.needs_priors, assembly.outline.has_spare_data = False, True
    problem = traced(assembly.problem()) if traced else assembly.problem()
    problem = _with_questions(with_rows_completed(problem), statements)
    ends = LooseEnds(problem, assembly, [*names_in_fields(statements, known)])
    ends.check_values()
    if not traced:
        ends.check_names()
    return replace(
        problem,
        shown={str(known.find(name) or name): latex for name, latex in known.shown.items()},
        title=with_fields_named(_joined(statements, "title", " ") or "", known) or None,
        passages=passages_in(statements, known),
        text=_joined(statements, "text", "\n"),
        decimals=problem.decimals | known.decimals,
        propositions=frozenset(v for v in problem.variables if known.letters.events.get(v.name)),
        tables=tuple(assembly.data.tables),
    )


def _with_questions(problem: Problem, statements: Sequence[Statement]) -> Problem:
    """Add the finds and claims. With neither, the joint law of the unknowns is asked for."""
    if not any(statement.head in ("find", "claim") for statement in statements):
        return replace(problem, finds=(Find(Ask.of(Kind.LAW)),))
    reader = ClaimReader(problem, Vocabulary.of(problem))
    finds = tuple(f for s in statements if s.head == "find" for f in finds_in(s, reader))
    for name in (name for find in finds for name in ordered(names_in(find.question))):
        reader.known.symbol(name.name)
    claims = tuple(c for s in statements if s.head == "claim" for c in claims_in(s, reader))
    return replace(problem, finds=finds, claims=claims, decimals=frozenset(reader.known.decimals))


def _joined(statements: Sequence[Statement], head: str, joint: str) -> str | None:
    return joint.join(s.text for s in statements if s.head == head).strip() or None


def _plainly_typed(statements: Sequence[Statement]) -> list[Statement]:
    is_name, done = dotted_names(statements).__contains__, list[Statement]()
    for statement in statements:
        is_read = statement.head in (*_OF_THE_MODEL, "find")
        for part in at_semicolons(statement) if is_read else [statement]:
            done.append(
                plainly_typed(part, is_name) if part.head in (*_OF_THE_MODEL, "find") else part
            )
    return done


def _model_lines(statements: Sequence[Statement], shown: dict[str, str]) -> list[Line]:
    """Their tokens, with any LaTeX read."""
    lines = []
    for statement in (each for each in statements if each.head in _OF_THE_MODEL):
        with on_line(statement.line):
            lines.append(Line(statement.head, tokens_of(statement), statement))
    lines = _with_sizes_apart(lines, shown)
    plain = _as_far_as_plain([line.tokens for line in lines], shown)
    for place, line in enumerate(lines):
        with on_line(line.source.line, line.source.column):
            lines[place] = line.saying(without_latex(line.tokens, plain))
    return lines


def _asked_lines(statements: Sequence[Statement]) -> list[Line]:
    lines = []
    for statement in (each for each in statements if each.head in ("find", "claim")):
        with suppress(SymbayesError):  # It is reported when the question is read.
            lines.append(Line(statement.head, tokens_of(statement), statement))
    return lines


def _outline(lines: list[Line], statements: Sequence[Statement], shown: dict[str, str]) -> Outline:
    asked = (statement.text for statement in statements if statement.head in ("find", "claim"))
    outline = Outline(needs_priors=not any(map(_OF_PARAMETERS.search, asked)))
    for line in tracked(_with_sizes_apart(lines, shown), "statement"):
        with on_line(line.source.line, line.source.column):
            tree = parse(line.tokens)
        outline.add(line.head, tree)
    return outline


def _with_sizes_apart(lines: list[Line], shown: dict[str, str]) -> list[Line]:
    """n groups of sizes n[i] are two names. The list is `n_each`, and is shown as n."""
    triples = [
        t
        for _, tokens, _ in lines
        for t in zip(tokens, tokens[1:], [*tokens[2:], *tokens[-1:]], strict=False)
    ]
    ends = {
        (name.value, after.type == "INDEX") for dots, name, after in triples if dots.type == "DOTS"
    }
    both = {name for name, is_indexed in ends if is_indexed and (name, False) in ends}
    shown.update({name + EACH: name for name in both})

    def renamed(tokens: list[Token]) -> Iterator[Token]:
        for place, token in enumerate(tokens):
            after = [each.value[:1] for each in tokens[place + 1 : place + 3]]
            is_list = token.value in both and (after[:1] == ["["] or after == ["=", "["])
            yield token._replace(value=token.value + EACH) if is_list else token

    return [line.saying([*renamed(line.tokens)]) for line in lines] if both else lines


def _as_far_as_plain(statements: Sequence[list[Token]], shown: dict[str, str]) -> Vocabulary:
    """The names that the plain text of a model shows, for reading the LaTeX inside it."""
    known = Vocabulary()
    known.shown, known.is_complete = shown, False
    if any(token.type == "LATEX" for tokens in statements for token in tokens):
        for tokens in statements:
            _note_names(tokens, known)
    return known


def _note_names(tokens: list[Token], known: Vocabulary) -> None:
    texts = [token.value for token in tokens] + ["", ""]
    tilde = [*texts, "~"].index("~")
    for place, token in enumerate(tokens):
        after, next_but_one = texts[place + 1 : place + 3]
        is_family = after == "(" and place > tilde
        if token.type == "NAME" and not is_family:
            name = known.symbol(token.value)
            if after in ("[", ":") or next_but_one.startswith(("[", "column")):
                known.shapes.setdefault(name, (name,))  # Any size will do to mark an array.


def _refuse_without_a_model(statements: Sequence[Statement], known: Vocabulary) -> None:
    """Calculus needs none."""
    asked = [statement for statement in statements if statement.head in ("find", "claim")]
    if any(_CALCULUS.search(statement.text) for statement in asked):
        return
    for statement in [statement for statement in asked if statement.head == "find"][:1]:
        words = (node.text for node in tree_of(statement, known).walk() if node.kind == "name")
        if names := [word for word in words if not _is_called(word, statement)]:
            raise ModelError(
                f"{names[0]} has no distribution: there is no model.",
                f"Give it one with `{names[0]} ~ …`.",
                statement.line,
            )
    raise ModelError("There is no model.", "Give each unknown a law, as in `p ~ Beta(1, 1)`.")


def _is_called(word: str, statement: Statement) -> bool:
    is_function = word in RARER_FUNCTIONS or word in OTHER_SPELLINGS
    return is_function and bool(re.search(rf"\b{word}\s*\(", statement.text))
