"""Ways to undo a common slip in a law or a formula. Whether one applies is for a test to say."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice, product

from sympy import Basic, Expr, Mul, S, Symbol, Tuple, sqrt

from symbayes.algebra.indexed import (
    Element,
    Mean,
    Reduction,
    Total,
    names_in,
    ordered,
    split_factors,
    substitute,
    uses,
)
from symbayes.algebra.matrices import MatrixNode, inverse, is_matrix
from symbayes.check.links import written_names
from symbayes.check.verdicts import Slip
from symbayes.families.base import Distribution, Family
from symbayes.families.truncated import Truncated
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask

_WORDS = {
    "var": "variance",
    "sd": "standard deviation",
    "cov": "covariance",
    "scale2": "squared scale",
}
_MOST_SITES = 30
_MOST_CONSTANTS = 6


def _word(keyword: str) -> str:
    return _WORDS.get(keyword, keyword)


def law_mends(law: Distribution) -> Iterator[tuple[Slip, Distribution]]:
    if isinstance(law, Truncated):
        yield from (
            (slip, Truncated(base, law.lower, law.upper)) for slip, base in law_mends(law.base)
        )
    if not isinstance(law, Family) or "quantiles" in law.given:
        return
    given, keys = law.given, list(law.given)

    def changed(**new: Expr) -> Family:
        return type(law)(**{**given, **new}, **law.chosen)

    for form in law.forms():
        old, new = [k for k in keys if k not in form], [k for k in form if k not in keys]
        if len(old) == len(new) == 1:
            hint = f"What is given as the {_word(old[0])} is the {_word(new[0])}."
            arguments = {key: given.get(key, given[old[0]]) for key in form}
            slip = Slip(f"{_word(new[0])} for {_word(old[0])}", hint)
            yield slip, type(law)(**arguments, **law.chosen)
    for option, words in law.options.items():
        for word in (word for word in words if word != law.chosen[option]):
            slip = Slip("what is counted", f"This is the answer for {option}={word}.")
            yield slip, type(law)(**given, **{**law.chosen, option: word})
    scalars = [key for key in keys if not is_matrix(given[key])]
    for first, second in combinations(scalars, 2):
        hint = f"The arguments {_word(first)} and {_word(second)} are swapped."
        yield Slip("swapped", hint), changed(**{first: given[second], second: given[first]})
    if "p" in scalars and law.discrete:
        yield Slip("swapped", "Success and failure are swapped."), changed(p=1 - given["p"])
    for key in (key for key in keys if given[key] != 0 and law.ranks.get(key) != 1):
        hint = f"The argument {_word(key)} is upside down."
        yield Slip("upside down", hint), changed(**{key: inverse(given[key])})
    for some in [*([key] for key in scalars), *([scalars] if len(scalars) > 1 else [])]:
        names = " and ".join(map(_word, some))
        hint = f"Off by one in {names}: an exponent of the kernel is not the parameter itself."
        for step in (1, -1):
            yield Slip("off by one", hint), changed(**{key: given[key] + step for key in some})


def inverted_constants(side: Expr, unknowns: Sequence[Symbol]) -> Iterator[Expr]:
    """The side with some of its constant factors turned over, the most of them first."""
    if not side.is_Mul:
        return
    constant, rest = split_factors(side, *unknowns)
    factors = [factor for factor in Mul.make_args(constant) if factor not in (1, -1)]
    if len(factors) > _MOST_CONSTANTS:
        factors = [
            Mul(*(f for f in factors if f.as_base_exp()[0].func == kind))
            for kind in dict.fromkeys(f.as_base_exp()[0].func for f in factors)
        ]
    for count in range(min(len(factors), _MOST_CONSTANTS), 0, -1):
        for some in combinations(factors[:_MOST_CONSTANTS], count):
            yield rest * constant / Mul(*some) ** 2


def formula_mends(
    parts: Tuple, model: Problem, unknowns: Sequence[Symbol]
) -> Iterator[tuple[Slip, Tuple]]:
    """`parts` are one formula, or the arguments of a law."""
    sizes = [law.plates[-1].upper for law in model.laws if law.plates]
    sizes = [size for size in dict.fromkeys(sizes) if size.is_Symbol][-2:]
    arrays = {element.base for element in parts.atoms(Element)} | set(model.shapes)
    names = ordered(written_names(parts) - arrays - set(unknowns))
    for size, part in product(sizes, parts):
        if not isinstance(part, Total | Mean):
            yield from (
                (_lost_size(size), parts.xreplace({part: new}))
                for new in (part * size, part / size)
                if not part.is_Atom
            )
    yield from _at_each(parts, _sum_or_mean)
    yield from _at_each(parts, lambda node: _exponents(node, unknowns))
    for size in sizes:
        yield from _at_each(parts, partial(_lost, size))
        for name in (name for name in names if name != size):
            for new in (name * size, name / size):
                yield _lost_size(size), substitute(parts, {name: new})
    if len(parts) == 1 and isinstance(parts[0], Expr) and not is_matrix(parts[0]) and parts[0] != 0:
        (whole,) = parts
        yield Slip("upside down", "The formula is upside down."), Tuple(1 / whole)
        yield (
            Slip("variance for sd", "This is the square of what is asked for."),
            Tuple(sqrt(whole)),
        )
        yield Slip("sd for variance", "This is the root of what is asked for."), Tuple(whole**2)
    constants = [name for name in names if name not in sizes]
    for name in constants:
        hint = f"{name} stands for 1/{name}, as a rate for a scale or a variance for a precision."
        yield Slip("reciprocal", hint), substitute(parts, {name: 1 / name})
        hint = (
            f"A square of {name} is lost or gained, as between a variance and a standard deviation."
        )
        for new in (name**2, sqrt(name)):
            yield Slip("square", hint), substitute(parts, {name: new})
    for first, second in combinations(constants, 2):
        swap = {first: second, second: first}
        yield Slip("swapped", f"{first} and {second} are swapped."), substitute(parts, swap)
    yield from _at_each(parts, _signs)


Local = Callable[[Basic], Iterator[tuple[Slip, Basic]]]


def _at_each(node: Basic, change: Local) -> Iterator[tuple[Slip, Basic]]:
    """The expression with the change made in one place at a time."""
    return islice(_anywhere(node, change), _MOST_SITES)


def _anywhere(node: Basic, change: Local) -> Iterator[tuple[Slip, Basic]]:
    if isinstance(node, Expr):
        yield from change(node)
    if isinstance(node, Ask | Element) or (isinstance(node, MatrixNode) and len(node.args) > 1):
        return
    for place, arg in enumerate(node.args[:1] if isinstance(node, Reduction) else node.args):
        if isinstance(arg, Expr):
            for slip, new in _anywhere(arg, change):
                yield slip, node.func(*node.args[:place], new, *node.args[place + 1 :])


def _sum_or_mean(node: Basic) -> Iterator[tuple[Slip, Basic]]:
    if isinstance(node, Total):
        yield Slip("sum for mean", "A sum stands where the mean should."), Mean(*node.args)
    elif isinstance(node, Mean):
        yield Slip("mean for sum", "A mean stands where the sum should."), Total(*node.args)


def _exponents(node: Basic, unknowns: Sequence[Symbol]) -> Iterator[tuple[Slip, Basic]]:
    if node.is_Pow and not is_matrix(node) and (not unknowns or uses(node.base, *unknowns)):
        for step in (1, -1):
            yield Slip("off by one", "An exponent is off by one."), node.base ** (node.exp + step)


def _lost_size(size: Symbol) -> Slip:
    return Slip("lost n", f"The sample size is lost: this would be right for {size} = 1.")


def _lost(size: Symbol, node: Basic) -> Iterator[tuple[Slip, Basic]]:
    slip = _lost_size(size)
    if node.is_Add:
        for term in node.args:
            yield from ((slip, node - term + new) for new in (term * size, term / size))
    elif (node.is_Function or node.is_Pow) and not is_matrix(node):
        yield slip, node.as_base_exp()[0] ** (node.as_base_exp()[1] * size)
    elif node.is_Mul or (node.is_Symbol and node != size):
        yield from ((slip, new) for new in (node * size, node / size))


def _signs(node: Basic) -> Iterator[tuple[Slip, Basic]]:
    for term in node.args if node.is_Add else ():
        if names_in(term):
            yield Slip("sign", "A term has the wrong sign."), node - 2 * term
            yield Slip("half", "A factor 1/2 is lost."), node - term + term * S.Half
