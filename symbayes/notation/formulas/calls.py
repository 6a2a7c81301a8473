"""Functions, applied to their arguments."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Expr, S

from symbayes.algebra import functions as fn
from symbayes.algebra import matrices as mx
from symbayes.algebra.indexed import Product, names_in
from symbayes.errors import ModelError, NotationError
from symbayes.notation.formulas import (
    arithmetic,
    asks,
    binding,
    calculus,
    distributions,
    products,
    reductions,
)
from symbayes.notation.formulas.cancelling import apart, note, uncancelled
from symbayes.notation.limits import MOST_ALTERNATIVES, MOST_NESTED_SUMS, at_most, too_large
from symbayes.notation.text.syntax import InWordsError, Tree, quoted
from symbayes.notation.text.words import (
    AT,
    BARS,
    DENSITY,
    EITHER,
    FAMILY_DENSITY,
    FISHER,
    IDENTITY,
    IN_WORDS,
    LIKELIHOOD,
    NORM,
    OVER_NAMES,
    QUESTIONS,
    REDUCTIONS,
    SLOPE,
    UNREAD,
)

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder


def _unevaluated(function: Callable[..., Expr]) -> Callable[..., Expr]:
    """SymPy would work these out term by term at a large whole number."""
    return lambda *arguments: function(*arguments, evaluate=False)


_SCALAR: dict[str, tuple[int, Callable[..., Expr]]] = {
    "log": (1, sp.log),
    "log2": (1, lambda x: sp.log(x, 2)),
    "log10": (1, lambda x: sp.log(x, 10)),
    "sqrt": (1, sp.sqrt),
    "abs": (1, lambda x: sp.Abs(x, evaluate=not names_in(x))),
    "floor": (1, sp.floor),
    "ceil": (1, sp.ceiling),
    "sign": (1, sp.sign),
    "B": (2, fn.beta_function),
    "choose": (2, fn.choose),
    "loggamma": (1, lambda x: sp.log(fn.gamma_function(x))),
    "digamma": (1, lambda x: sp.polygamma(0, x, evaluate=False)),
    "trigamma": (1, lambda x: sp.polygamma(1, x, evaluate=False)),
    "polygamma": (2, _unevaluated(sp.polygamma)),
    "besseli": (2, _unevaluated(sp.besseli)),
    "besselk": (2, _unevaluated(sp.besselk)),
    "logit": (1, fn.Logit),
    "expit": (1, fn.Expit),
    "erf": (1, lambda x: 2 * fn.Phi(sp.sqrt(2) * x) - 1),
    "erfc": (1, lambda x: 2 * fn.Phi(-sp.sqrt(2) * x)),
    "atan2": (2, sp.atan2),
    "eye": (1, mx.Eye),
    "ones": (1, mx.ones),
    "zeros": (1, lambda size: mx.Stack(S.Zero, sp.Symbol("k"), 1, size)),
    **{f.__name__: (1, f) for f in (sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan)},
    **{f.__name__: (1, f) for f in (sp.sinh, sp.cosh, sp.tanh)},
    **{f.__name__: (f.arity, f) for f in fn.SPECIAL_FUNCTIONS if f not in (fn.Expit, fn.Logit)},
}
_ON_SQUARES = {"inv": mx.inverse, "det": mx.determinant, "trace": mx.trace}
_NEED_EVERY_DIGIT = ("floor", "ceil", "sin", "cos", "tan", "sinh", "cosh", "besseli", "besselk")


def called(builder: "Builder", call: Tree) -> Expr:
    word = call.text
    is_question = word in QUESTIONS or word in (DENSITY, LIKELIHOOD)
    if is_question or word in REDUCTIONS or word in OVER_NAMES or word == "integral":
        builder = replace(builder, nested=builder.nested + 1)
        at_most(MOST_NESTED_SUMS, builder.nested, "sums or questions inside one another")
    if is_question:
        answer = asks.asked(builder, call)
        is_vector = mx.is_matrix(answer) and mx.shape_of(answer)[1] == 1
        by_entry = is_vector and builder.elementwise is not None
        return mx.entry(answer, builder.elementwise) if by_entry else answer
    if word in REDUCTIONS:
        return reductions.reduction(builder, call)
    if word.startswith(FAMILY_DENSITY):
        return distributions.density_at(builder, call)
    if word in _OWN_RULES:
        return _OWN_RULES[word](builder, call)
    if word in _ON_SQUARES:
        matrix = replace(builder, elementwise=None).formula(_arguments(call, 1)[0])
        return _ON_SQUARES[word](arithmetic.square(matrix, call))
    is_of_one = word == "B" and len(call.contents) == 1 and builder.known.choices.are_open
    if is_of_one and mx.is_matrix(vector := builder.formula(call.contents[0])):
        return _beta_of_a_vector(vector, call)
    if word not in _SCALAR:
        raise products.unknown_function(call)
    count, function = _SCALAR[word]
    arguments = [builder.scalar(argument) for argument in _arguments(call, count)]
    if word in _NEED_EVERY_DIGIT:
        _check_moderate(builder, arguments[-1], call)
    return uncancelled(builder, lambda parts: function(*parts), arguments)


def _beta_of_a_vector(vector: Expr, call: Tree) -> Expr:
    """The constant of a Dirichlet density."""
    if mx.shape_of(vector)[1] != 1:
        raise call.error("B takes two numbers or one vector.")
    plate = mx.positions(vector)
    each = fn.gamma_function(mx.entry(vector, plate.index))
    return Product(each, *plate) / fn.gamma_function(mx.entries_total(vector))


def _check_moderate(builder: "Builder", argument: Expr, call: Tree) -> None:
    if argument.has(S.Infinity, S.NegativeInfinity):
        raise ModelError(f"{quoted(call)} is undefined.", "Give a finite argument.")
    if abs(builder.known.magnitudes.rough(argument) or 0) > 10**30:
        raise too_large(f"in {quoted(call)}", 30)


def _arguments(call: Tree, count: int) -> tuple[Tree, ...]:
    if len(call.contents) != count:
        remedy = f"For a product with a name {call.text}, write `{call.text} * (…)`."
        if call.text in ("Gamma", "B"):
            remedy = "As a family it stands only after `~`."
        words = ("one argument", "two arguments", "three arguments")[count - 1]
        raise call.error(f"The function {call.text} takes {words}.", remedy)
    return call.contents


def _exponential(builder: "Builder", call: Tree) -> Expr:
    exponent = builder.scalar(_arguments(call, 1)[0])
    return uncancelled(
        builder, lambda p: arithmetic.power(S.Exp1, p[0], builder.known, call), [exponent]
    )


def _factorial(builder: "Builder", call: Tree) -> Expr:
    function = sp.gamma if call.text == "Gamma" else sp.factorial
    argument = builder.scalar(_arguments(call, 1)[0])
    return arithmetic.factorial_of(function, argument, builder.known, call)


def _bars(builder: "Builder", call: Tree) -> Expr:
    """`|x|` is a size for a number, and a determinant for a matrix."""
    inside = builder.formula(_arguments(call, 1)[0])
    if not mx.is_matrix(inside):
        return _SCALAR["abs"][1](inside)
    return mx.determinant(arithmetic.square(inside, call))


def _norm(builder: "Builder", call: Tree) -> Expr:
    inside = builder.formula(_arguments(call, 1)[0])
    if mx.shape_of(inside)[1] != 1:
        raise call.error("Only the norm of a vector is known.")
    return sp.sqrt(mx.inner(inside, inside))


def _diagonal(builder: "Builder", call: Tree) -> Expr:
    if len(call.contents) > 1:
        return mx.Diag(mx.column([builder.scalar(entry) for entry in call.contents]))
    vector = builder.formula(_arguments(call, 1)[0])
    if not mx.is_matrix(vector) or mx.shape_of(vector)[1] != 1:
        raise ModelError("diag makes a matrix from a vector.", "Write diag([1, 2]) or diag(v).")
    return mx.Diag(vector)


def _indicator(builder: "Builder", call: Tree) -> Expr:
    if not call.parts:
        raise call.error("An indicator needs a condition.", "Write 1{0 < mu < 1}.")
    return fn.Indicator(builder.condition(call.parts[0]))


def _cases(builder: "Builder", call: Tree) -> Expr:
    at_most(MOST_ALTERNATIVES, len(call.contents), "cases")
    result, later = S.Zero, apart(builder)
    for place, case in enumerate(reversed(call.contents)):
        if case.is_a("pair", "if"):
            rest, own, later = later.cancelled or (), apart(builder), apart(builder)
            test = later.condition(case.parts[1])
            result = fn.When(test, own.scalar(case.parts[0]), result)
            note(later, (fn.When(test, part, S.Zero) for part in own.cancelled or ()))
            note(later, (fn.When(test, S.Zero, part) for part in rest))
        elif case.is_a("pair", "otherwise") and place == 0:
            result = later.scalar(case.parts[0])
        else:
            raise case.error(
                f"{quoted(case)} is no case.", "Write cases(2 p if p < 1/2, 1 otherwise)."
            )
    note(builder, later.cancelled or ())
    return result


def _identity(builder: "Builder", call: Tree) -> Expr:
    """An `I` with no size has that of the model's matrices."""
    shapes = builder.known.shapes.values()
    sizes = list(dict.fromkeys(size for shape in shapes for size in shape))
    if not sizes:
        raise builder.unknown_name("I")
    return mx.Eye(sizes[builder.readings.choose(len(sizes))])


def _unread(builder: "Builder", call: Tree) -> Expr:
    reason = call.contents[0]
    raise (InWordsError if call.text == IN_WORDS else NotationError)(
        reason.text, "", *reason.position
    )


def _either(builder: "Builder", call: Tree) -> Expr:
    return builder.formula(call.contents[builder.readings.choose(2)])


_OWN_RULES: dict[str, Callable[["Builder", Tree], Expr]] = {
    "exp": _exponential,
    "Gamma": _factorial,
    "factorial": _factorial,
    "diag": _diagonal,
    "transpose": lambda builder, call: mx.transpose(builder.formula(_arguments(call, 1)[0])),
    "indicator": _indicator,
    "cases": _cases,
    "integral": calculus.integral,
    **dict.fromkeys(OVER_NAMES, binding.over_names),
    SLOPE: calculus.slope,
    AT: calculus.value_at,
    FISHER: calculus.information,
    UNREAD: _unread,
    IN_WORDS: _unread,
    BARS: _bars,
    NORM: _norm,
    IDENTITY: _identity,
    EITHER: _either,
}
