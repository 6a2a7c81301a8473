"""Questions about a formula as some of its names vary: `argmin(f for d in (0, oo))` and its kin."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import And, Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import For, Integral, Over, Plate, names_in, substitute, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.support import conjuncts, equal
from symbayes.errors import ModelError
from symbayes.model.questions import LAW_KINDS, Ask, Gives, Kind, asks_in
from symbayes.notation.formulas.cancelling import apart, note
from symbayes.notation.formulas.cuts import Cut
from symbayes.notation.text.syntax import Tree, quoted

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

_ON_CONDITIONS = (Kind.SOLVE, Kind.SMALLEST)
_IN_ONE_NAME = {
    Kind.SMALLEST: "Ask for each name by itself.",
    Kind.DERIVATIVE: "Ask for each by itself, or nest them: derivative(derivative(f for a) for b).",
}


def over_names(builder: "Builder", call: Tree) -> Expr:
    kind = Kind(call.text)
    usage = f"Write {kind}({kind.form.binds})."
    if not call.parts or call.parts[0].kind != "repeated":
        raise call.error(f"{kind} needs `for` and the name that varies.", usage)
    body, *lists = call.parts[0].parts
    written = [item for each in lists for item in each.items]
    ranges = [_range(builder, tree) for tree in written]
    names = [each.name for each in ranges]
    if len(set(names)) < len(names):
        raise call.error("The same name stands twice after `for`.", _IN_ONE_NAME.get(kind, usage))
    if names[1:] and kind in _IN_ONE_NAME:
        raise call.error(f"{kind} takes one name after `for`.", _IN_ONE_NAME[kind])
    if (function := _through_its_alias(builder, ranges, kind)) is not None:
        (names[0],) = names_in(function)
        ranges = [Over.of(names[0])]
    formula = _body(builder, kind, body, names)
    if kind is Kind.SOLVE and not any(part.is_Equality for part in conjuncts(formula)):
        raise body.error("solve needs an equation.", f"{usage} For a bound, use smallest.")
    for name, tree in zip(names, written, strict=True):
        _check_bears(builder, name, formula, tree, kind)
    points = [builder.known.part(names[0])] if kind is Kind.DERIVATIVE else []
    ask = Ask.of(kind, For(formula, *ranges), *points)
    return ask if function is None else substitute(function, {names[0]: ask})


def limit(builder: "Builder", body: Tree, name: Tree, destination: Tree) -> Expr:
    """Of a formula, and not of a law."""
    symbol, place = builder.symbol(name), builder.scalar(destination)
    formula = _body(builder, Kind.VALUE_AT_LIMIT, body, [symbol])
    _check_bears(builder, symbol, formula, name, Kind.LIMIT)
    return Ask.of(Kind.VALUE_AT_LIMIT, For(formula, Over.of(symbol)), place)


def _range(builder: "Builder", tree: Tree) -> Over:
    variable, *where = tree.parts if tree.is_a("relation", "in") else (tree,)
    name = builder.symbol(variable) if variable.kind == "name" else None
    if name is None and variable.kind in ("power", "product", "call"):
        name = replace(builder, written_out=True).formula(variable)  # σ² may be a variable.
    if name is None or not name.is_Symbol or where[1:]:
        raise tree.error(f"{quoted(tree)} is no name.", "Write `for d`, or `for d in (0, oo)`.")
    if not where:
        return Over.of(builder.known.part(name))
    if builder.known.shape(name):
        raise tree.error(f"{name} is an array, so it takes no range.")
    if where[0].text == "{}" and where[0].bare.kind != "span":
        return Over.of(name, Tuple(*map(builder.scalar, where[0].contents)), brackets="{}")
    span, brackets = Cut.read(builder, where[0])
    if (span.lower - span.upper).is_positive:
        raise tree.error(f"The range of {name} is empty.", "Put its lower end first.")
    return Over.of(name, span.lower, span.upper, ".." if span.discrete else brackets)


def _through_its_alias(builder: "Builder", ranges: list[Over], kind: Kind) -> Expr | None:
    """Where σ² has the law, the best σ is the root of the best σ²."""
    for each in ranges:
        if (formula := builder.known.written.get(each.name)) is None:
            continue
        (source, *others) = names_in(formula) or [None]
        is_alias = isinstance(source, Alias) and uses(source.meaning, each.name) and not others
        if is_alias and not (ranges[1:] or each.brackets or kind in _IN_ONE_NAME):
            return formula
        raise ModelError(
            f"{each.name} is defined by a formula, so it can't vary by itself.",
            f"Write `for {source}`." if source and not others else "Vary a name in its formula.",
        )
    return None


def _body(builder: "Builder", kind: Kind, tree: Tree, names: list[Symbol]) -> Basic:
    numbers = (name for name in names if not builder.known.shape(name))
    inside = replace(apart(builder), elementwise=None)
    inside = inside.within(Plate(n, S.One, S.One) for n in numbers)

    def read(by: "Builder") -> Basic:
        return by.condition(tree) if kind in _ON_CONDITIONS else by.formula(tree)

    formula = read(inside)
    note(builder, (part for part in inside.cancelled or () if not uses(part, *names)))
    if any(uses(builder.known.written.get(name, S.One), *names) for name in names_in(formula)):
        formula = read(replace(inside, written_out=True))  # A definition hides one of the names.
    for ask in asks_in(formula):
        if ask.kind in LAW_KINDS or ask.kind.form.gives is Gives.OTHER:
            raise tree.error(f"The answer to {ask.kind}(…) is no number.", "Ask for it alone.")
    if kind in (Kind.ARGMIN, Kind.ARGMAX) and is_matrix(formula):
        raise tree.error(f"{kind} needs a number, but {quoted(tree)} is an array.")
    return formula


def _check_bears(builder: "Builder", name: Symbol, formula: Basic, tree: Tree, kind: Kind) -> None:
    """A misspelt name would otherwise give a derivative of 0."""
    if not uses(formula, name) and builder.known.find(name.name) is None:
        raise tree.error(
            f"Neither the model nor the formula has {name} in it.",
            f"Check its spelling, or write {kind}(…) for another name.",
        )


def as_question(builder: "Builder", node: Basic, bound: frozenset[Symbol] = frozenset()) -> Basic:
    """Each integral that is not of a random quantity as a question, so that it is worked out."""
    if not node.has(Integral):
        return node
    if isinstance(node, Ask) and not node.kind.form.binds:
        inner = (each for each in node.atoms(Integral) if sets_a_constant(builder, each))
        return node.xreplace({each: as_question(builder, each, bound) for each in inner})
    if isinstance(node, For):
        return For(as_question(builder, node.body, bound | node.bound), *node.ranges)
    if not isinstance(node, Integral):
        return rebuilt(node, [as_question(builder, arg, bound) for arg in node.args])
    plain = node.xreplace(dict.fromkeys(asks_in(node), S.Pi))
    if set(builder.known.variables_in(plain)) - bound - set(builder.known.observed):
        return node
    name, lower, upper = node.plate
    body = as_question(builder, node.body, bound | {name})
    if any(uses(builder.known.written.get(other, S.One), name) for other in names_in(body)):
        return node
    return Ask.of(Kind.INTEGRAL, For(body, Over.of(builder.known.part(name), lower, upper, "()")))


def sets_a_constant(builder: "Builder", node: Integral) -> bool:
    """The questions in it then follow its variable, as they don't follow a running index."""
    name, known = node.plate.index, builder.known
    is_unknown = name in known.laws and name not in known.observed
    return node.body.has(Ask) and known.find(name.name) is not None and not is_unknown


def set_together(builder: "Builder", tree: Tree) -> Basic | None:
    """`[a, b] = argmax(… for a, b)` after a bar, as an equation for each name."""
    if not (tree.is_a("relation", "=") and tree.parts[0].kind == "group"):
        return None
    names = tree.parts[0].contents
    if not (names[1:] and isinstance(ask := builder.formula(tree.parts[1]), Ask)):
        return None
    if not ask.kind.form.binds:
        return None
    if ask.operands[1:] or len(ask.binding.ranges) != len(names):
        raise tree.error("There must be as many names before `=` as after `for`.")
    entries = (entry_of(ask, S(place), tree) for place in range(1, len(names) + 1))
    return And(*map(equal, map(builder.scalar, names), entries))


def entry_of(ask: Ask, place: Expr, tree: Tree) -> Ask:
    """The value of one of the names."""
    count = len(ask.binding.ranges)
    if count == 1 or ask.operands[1:] or not (place.is_Integer and 1 <= place <= count):
        raise tree.error(
            f"{quoted(tree)} is no entry of the answer.",
            "With several names after `for`, [1] is the value of the first.",
        )
    return ask.asking(ask.kind, ask.binding, place)
