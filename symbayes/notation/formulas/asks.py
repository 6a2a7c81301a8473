"""Questions: what is asked, and what it is conditional on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Basic, Expr, S, Tuple

from symbayes.algebra.indexed import Integral, names_in, ordered
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.errors import AmbiguityError, ModelError
from symbayes.model.bars import names_outside_questions
from symbayes.model.questions import (
    APPROXIMATIONS,
    FUNCTIONS_OF_PARAMETERS,
    LAW_KINDS,
    Ask,
    Gives,
    Kind,
    Scope,
    asks_in,
)
from symbayes.notation.formulas import binding, left_out
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Tree, quoted
from symbayes.notation.text.words import LIKELIHOOD, QUESTIONS

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

NOT_NUMBERS = LAW_KINDS | {kind for kind in Kind if kind.form.gives is Gives.OTHER}
_LABELS = ("M", "m", "H", "I", "X", "model")
"""What is put after a bar for the model, the background information or the covariates."""


def _around_bar(tree: Tree) -> tuple[tuple[Tree, ...], tuple[Tree, ...]]:
    return (tree.parts[0].items, tree.parts[1].items) if tree.kind == "given" else (tree.items, ())


def asked(builder: "Builder", call: Tree) -> Expr:
    builder = replace(builder, elementwise=None)
    before, after = _around_bar(call.parts[0]) if call.parts else ((), ())
    if call.text == LIKELIHOOD:
        before, after = (Tree("name", "data", (), (), *call.position),), before
    kind = QUESTIONS.get(call.text, Kind.DENSITY)
    if kind is Kind.PROBABILITY and before and all(_is_bare(builder, t) for t in before):
        kind = Kind.DENSITY
    if kind is Kind.DENSITY:
        scope = builder.scope if builder.scope in APPROXIMATIONS else Scope.PRIOR
        return _about(replace(builder, scope=scope), kind, before, after)
    builder = replace(builder, in_operand=True)
    if kind.form.on_event and before:
        event = builder.condition(Tree("items", "", before, (), *before[0].position))
        return _conditioned(builder, kind, [event], after)
    example = kind.form.example
    count = len(example.split(",")) if example else 0
    count = max(len(before), 1) if kind.form.takes_several else count
    if len(before) == 1 and count == 2 and len(after) > 1:
        before, after = (*before, after[-1]), after[:-1]
    if len(before) != count or (kind is Kind.LIMIT and not before[1].is_a("pair", "->")):
        raise call.error(
            f"{call.text} doesn't take these arguments.", f"Write {call.text}({example})."
        )
    trees = (before[0], *before[1].parts) if kind is Kind.LIMIT else before
    operands = [builder.formula(tree) for tree in trees]
    if kind is Kind.LIMIT and not after:
        random = builder.known.variables_in(Tuple(*names_outside_questions(operands[0])))
        if not set(random) - {*builder.known.observed, operands[1]} and (
            operands[0].has(Ask) or not random or operands[1] in random or builder.known.in_document
        ):
            return binding.limit(replace(builder, in_operand=False), *trees)
    _check_operands(builder, kind, operands, trees)
    known = builder.known
    is_constant = all(known.find(name.name) for name in names_in(Tuple(*operands))) and not (
        known.variables_in(Tuple(*operands)) or Tuple(*operands).has(Ask)
    )
    if known.in_document and kind is Kind.MEAN and is_constant:
        return operands[0]
    ask = _conditioned(builder, kind, operands, after)
    return as_function_of_parameters(builder, ask) if kind in FUNCTIONS_OF_PARAMETERS else ask


def check_power_of_a_mean(builder: "Builder", power: Tree) -> None:
    """Many books write E(x − m)² for the mean of the square."""
    call = power.parts[0]
    inside = _around_bar(call.parts[0])[0] if call[:2] == ("call", "E") and call.parts else ()
    if not any(each.kind == "sum" and "-" in each.signs for each in inside):
        return
    if not builder.known.choices.are_open:
        raise AmbiguityError(
            f"{quoted(power)} may be the mean of a power, or the power of a mean.",
            "Write `E((…)^2)` or `(E(…))^2`.",
            *power.position,
        )
    builder.known.choices.note("the power is outside the mean", is_guess=True)


def as_function_of_parameters(builder: "Builder", ask: Ask) -> Ask:
    """Its parameters go after the bar and, for the information, the others in the data's laws."""
    known = builder.known
    names = {*known.variables_in(ask.args[1])}
    if ask.kind is Kind.FISHER:
        about = names or names_in(ask.args[1])
        laws = [law for name in known.observed for law in known.laws[name] if law.names & about]
        names.update(*(law.names.intersection(known.laws) for law in laws))
        names.difference_update(known.observed)
    is_set = {without_shape(item.lhs) for item in ask.given if item.is_Equality}
    held = ordered(names - {v for name in is_set for v in known.variables_in(name)})
    return Ask.of(ask.kind, *ask.operands, given=[*dict.fromkeys([*ask.given, *held])])


def _check_operands(
    builder: "Builder", kind: Kind, operands: Sequence[Expr], trees: Sequence[Tree]
) -> None:
    if kind.form.at == "level":
        level = builder.scalar(trees[1])
        level = builder.known.values.get(level, level)
        if level.is_Number and not 0 <= level <= 1:
            remedy = "Write 0.95, or 95%."
            raise ModelError(
                f"The level {level} is not between 0 and 1.", remedy, *trees[1].position
            )
    if kind is Kind.LIMIT:
        name = builder.symbol(trees[1])
        if builder.known.find(name.name) is None:
            raise builder.unknown_name(name)
        if name in builder.known.laws:
            raise ModelError(f"A limit is taken in a constant, but {name} has a distribution.")


def _is_bare(builder: "Builder", tree: Tree) -> bool:
    """Whether it is a random quantity and no event, so that `P(…)` of it is a density."""
    tree = _plain(tree)
    return not tree.is_condition and bool(builder.known.variables_in(builder.formula(tree)))


def _plain(tree: Tree) -> Tree:
    """`X = x` says no more than `x`."""
    is_idle = tree.is_a("relation", "=") and str(tree.parts[0]) == str(tree.parts[1])
    return tree.parts[0] if is_idle else tree


def _about(builder: "Builder", kind: Kind, targets: Sequence[Tree], after: Sequence[Tree]) -> Ask:
    """The law or the density of the targets."""
    known, operands = builder.known, list[Expr]()
    for target in map(_plain, targets):
        is_data = target[:2] == ("name", "data") and known.find("data") is None
        if is_data and known.bounds_seen:
            raise target.error("Censored data have no density.", "Write `likelihood(…)`.")
        operands += map(known.part, known.observed) if is_data else [builder.formula(target)]
    if known.in_document and any(map(known.variables_in, operands)):
        # As in p(x, n), where n is fixed; or p(y, y_1), where both stand for all of y.
        operands = [*dict.fromkeys(filter(known.variables_in, operands))]
    if len(set(operands)) < len(operands):
        raise targets[0].error("The same name is asked about twice.")
    return _conditioned(builder, kind, operands, after)


def _conditioned(
    builder: "Builder", kind: Kind, operands: Sequence[Basic], after: Sequence[Tree]
) -> Ask:
    known, scope, given = builder.known, builder.scope, list[Basic]()
    for tree in map(_plain, after):
        word = tree.text if tree.kind == "name" and known.find(tree.text) is None else None
        if word == "rest" and scope in APPROXIMATIONS:
            raise tree.error(f"`{scope}` can't go with `rest`.", "Name the other unknowns.")
        if word == "rest":
            scope = Scope.REST
        elif word == "data":
            given += known.observed
            scope = Scope.DATA if known.bounds_seen and scope is Scope.PRIOR else scope
        elif (condition := _given(builder, tree)) is not None:
            given.append(condition)
    scope = Scope.DATA if kind.form.of_model and scope in APPROXIMATIONS else scope
    about_data = set(known.variables_in(Tuple(*operands[:1])) or [S.One]) <= set(known.observed)
    about_data |= kind is Kind.PROBABILITY and operands[0] in known.bounds_seen
    if after and about_data and scope is Scope.DATA:
        scope = Scope.PRIOR
    return Ask.of(kind, *operands, given=list(dict.fromkeys(given)), scope=scope)


def _given(builder: "Builder", tree: Tree) -> Basic | None:
    """One thing after a bar. A constant there says nothing."""
    if tree.is_a("relation", "=") and builder.known.in_document:
        first, second = (builder.known.written_out(builder.formula(part)) for part in tree.parts)
        tree = tree.parts[1] if first == second else tree  # S = k, where S is another name for k.
    if tree.is_condition:
        together = binding.set_together(builder, tree)
        return builder.condition(tree) if together is None else together
    if left_out.is_other_entries(tree):
        return left_out.other_entries(builder, tree)
    formula = builder.formula(tree)
    if builder.known.variables_in(without_shape(formula)):
        return without_shape(formula)
    known = builder.known
    if not (names_in(formula) or known.in_document):
        raise tree.error(
            f"{quoted(tree)} stands after the bar without a name.",
            "Say whose value it is, as in `E(p | x = 3)`.",
        )
    for unknown in ordered(names_in(name_of(formula))):
        if known.find(unknown.name) is not None:
            continue
        if key(unknown.name) in known.letters.hypotheses:
            remedy = "Write its condition, or ask in the plain notation."
            raise tree.error(f"The hypothesis {unknown} can't be read here.", remedy)
        is_label = known.choices.are_open and unknown.name.partition("_")[0] in _LABELS
        if not (is_label or known.in_document):
            raise builder.unknown_name(unknown).at(*tree.position)
        # With a subscript it may name another model, and any other letter may be an unknown.
        is_plain = unknown.name in _LABELS
        known.choices.note(f"{unknown} after the bar is only a label", is_guess=not is_plain)
    return None


def question(builder: "Builder", tree: Tree, kind: Kind = Kind.LAW) -> Expr:
    """A whole question: the law of some names, or a formula in questions."""
    builder, tree = under_leading_prior(replace(builder, in_operand=kind is Kind.LAW), tree.bare)
    targets, after = _around_bar(tree.bare)
    if collapsed := left_out.integrated_out(builder, targets):
        return _conditioned(builder, Kind.CONDITIONALS, collapsed, after)
    if len(targets) == 1 and targets[0].kind == "name" and not builder.known.find(targets[0].text):
        if targets[0].text == "conditionals":
            return _conditioned(builder, Kind.CONDITIONALS, [], after)
        if targets[0].text == Scope.VARIATIONAL and builder.scope is Scope.DATA:
            return _conditioned(replace(builder, scope=Scope.VARIATIONAL), Kind.FACTORS, [], after)
        if targets[0].text in ("prior", "posterior"):
            scope = Scope.PRIOR if targets[0].text == "prior" else builder.scope
            return _conditioned(replace(builder, scope=scope), kind, [], after)
        if targets[0].text == "evidence":
            return _conditioned(builder, Kind.EVIDENCE, [], after)
    if len(targets) == 1:
        targets = targets[0].contents if targets[0][:2] == ("group", "()") else targets
    formulas = [builder.formula(_plain(target)) for target in targets]
    if len(formulas) == 1 and not after and kind is Kind.LAW:
        in_full = builder.known.written_out(formulas[0])
        is_answer = in_full.has(Ask) and not formulas[0].has(Ask)
        is_answer &= not builder.known.variables_in(Tuple(*names_outside_questions(in_full)))
        if formulas[0].has(Ask):  # A definition may hide an integral that must become a question.
            is_answer = any(binding.sets_a_constant(builder, i) for i in in_full.atoms(Integral))
        formulas = [binding.as_question(builder, in_full if is_answer else formulas[0])]
    if not any(formula.has(Ask) for formula in formulas):
        return _about(builder, kind, targets, after)
    if len(formulas) > 1 or after:
        raise tree.error(
            f"{quoted(tree)} is not one question.",
            "Ask one question a line, with any bar inside its brackets: E(p | x).",
        )
    _check_arithmetic(formulas[0])
    return formulas[0]


def _check_arithmetic(formula: Expr) -> None:
    for ask in asks_in(formula):
        if ask.kind in NOT_NUMBERS and ask is not formula:
            raise ModelError(f"The answer to {ask.kind}(…) is no number.", "Ask for it alone.")


def under_leading_prior(builder: "Builder", tree: Tree) -> tuple["Builder", Tree]:
    """A `prior` that opens a question covers all of it, unless that would undo a contrast."""
    rest = _without_prior(tree)
    if rest is None:
        return builder, tree
    calls = [str(part) for part in rest.walk() if part.kind == "call" and part.text in QUESTIONS]
    if any(part.kind == "prior" for part in rest.walk()) or (calls and calls[0] in calls[1:]):
        return builder, tree
    return in_scope_of(builder, next(part for part in tree.walk() if part.kind == "prior")), rest


def in_scope_of(builder: "Builder", tree: Tree) -> "Builder":
    """For what follows `prior`, or the name of an approximation."""
    inner = tree.parts[0]
    if inner.kind == "prior" and inner.signs != tree.signs:
        raise tree.error(f"`{tree.signs[0]}` can't go with `{inner.signs[0]}`.", "Keep one.")
    return replace(builder, scope=Scope(tree.signs[0]))


def _without_prior(tree: Tree) -> Tree | None:
    if tree.kind == "prior":
        return tree.parts[0]
    if tree.kind not in ("given", "items", "sum", "product"):
        return None
    first = _without_prior(tree.parts[0])
    return first and tree._replace(parts=(first, *tree.parts[1:]))
