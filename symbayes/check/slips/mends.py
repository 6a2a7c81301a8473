"""Ways to undo a common slip in a law or a formula. Whether one applies is for a test to say."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice, product

from sympy import Basic, Expr, Mul, Pow, S, Symbol, Tuple, sqrt

from symbayes.algebra.indexed import (
    Element,
    Mean,
    Reduction,
    Total,
    names_in,
    ordered,
    split_factors,
    substitute,
    total,
    uses,
)
from symbayes.algebra.matrices import MatrixNode, inverse, is_matrix
from symbayes.algebra.support import is_finite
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

Mend = tuple[Slip, Basic]
"""A slip, and the formula with it undone."""
Local = Callable[[Basic], Iterator[Mend]]


def _word(keyword: str) -> str:
    return _WORDS.get(keyword, keyword)


def law_mends(law: Distribution) -> Iterator[tuple[Slip, Distribution]]:
    if isinstance(law, Truncated):
        for slip, base in law_mends(law.base):
            yield slip, Truncated(base, law.lower, law.upper)
    elif isinstance(law, Family) and "quantiles" not in law.given:
        yield from _other_conventions(law)
        for slip, new in _other_arguments(law):
            yield slip, type(law)(**{**law.given, **new}, **law.chosen)


def _other_conventions(law: Family) -> Iterator[tuple[Slip, Distribution]]:
    """The same values, under another keyword or with something else counted."""
    given = law.given
    for form in law.forms():
        old, new = [k for k in given if k not in form], [k for k in form if k not in given]
        if len(old) == len(new) == 1:
            hint = f"What is given as the {_word(old[0])} is the {_word(new[0])}."
            arguments = {key: given.get(key, given[old[0]]) for key in form}
            slip = Slip(f"{_word(new[0])} for {_word(old[0])}", hint)
            yield slip, type(law)(**arguments, **law.chosen)
    for option, words in law.options.items():
        for word in (word for word in words if word != law.chosen[option]):
            slip = Slip("what is counted", f"This is the answer for {option}={word}.")
            yield slip, type(law)(**given, **{**law.chosen, option: word})


def _other_arguments(law: Family) -> Iterator[tuple[Slip, dict[str, Expr]]]:
    given = law.given
    scalars = [key for key in given if not is_matrix(given[key])]
    for first, second in combinations(scalars, 2):
        hint = f"The arguments {_word(first)} and {_word(second)} are swapped."
        yield Slip("swapped", hint), {first: given[second], second: given[first]}
    if "p" in scalars and law.discrete:
        yield Slip("swapped", "Success and failure are swapped."), {"p": 1 - given["p"]}
    for key in (key for key in given if given[key] != 0 and law.ranks.get(key) != 1):
        hint = f"The argument {_word(key)} is upside down."
        yield Slip("upside down", hint), {key: inverse(given[key])}
    for some in [*([key] for key in scalars), *([scalars] if len(scalars) > 1 else [])]:
        names = " and ".join(map(_word, some))
        hint = f"Off by one in {names}: an exponent of the kernel is not the parameter itself."
        for step in (1, -1):
            yield Slip("off by one", hint), {key: given[key] + step for key in some}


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


def formula_mends(parts: Tuple, model: Problem, unknowns: Sequence[Symbol]) -> Iterator[Mend]:
    """`parts` are one formula, or the arguments of a law."""
    sizes = [law.plates[-1].upper for law in model.laws if law.plates]
    sizes = [size for size in dict.fromkeys(sizes) if size.is_Symbol][-2:]
    arrays = {element.base for element in parts.atoms(Element)} | set(model.shapes)
    names = ordered(written_names(parts) - arrays - set(unknowns))
    for size, part in product(sizes, parts):
        if not (isinstance(part, Total | Mean) or part.is_Atom):
            for new in (part * size, part / size):
                yield _lost_size(size), parts.xreplace({part: new})
    yield from _at_each(parts, _sum_or_mean)
    yield from _at_each(parts, partial(_exponents, unknowns))
    for trials, successes in _tallies(model):
        yield from _at_each(parts, partial(_failures, trials, successes))
    yield from _at_each(parts, _cross_terms)
    for size in sizes:
        yield from _at_each(parts, partial(_lost, size))
        for name in (name for name in names if name != size):
            for new in (name * size, name / size):
                yield _lost_size(size), substitute(parts, {name: new})
    if len(parts) == 1 and isinstance(parts[0], Expr) and not is_matrix(parts[0]) and parts[0] != 0:
        yield from _of_the_whole(parts[0])
    yield from _of_constants(parts, [name for name in names if name not in sizes])
    yield from _at_each(parts, _signs)


def _of_the_whole(formula: Expr) -> Iterator[Mend]:
    yield Slip("upside down", "The formula is upside down."), Tuple(1 / formula)
    yield Slip("variance for sd", "This is the square of what is asked for."), Tuple(sqrt(formula))
    yield Slip("sd for variance", "This is the root of what is asked for."), Tuple(formula**2)


def _of_constants(parts: Tuple, constants: Sequence[Symbol]) -> Iterator[Mend]:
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


def _at_each(node: Basic, change: Local) -> Iterator[Mend]:
    """The expression with the change made in one place at a time."""
    return islice(_anywhere(node, change), _MOST_SITES)


def _anywhere(node: Basic, change: Local) -> Iterator[Mend]:
    if isinstance(node, Expr):
        yield from change(node)
    if isinstance(node, Ask | Element) or (isinstance(node, MatrixNode) and len(node.args) > 1):
        return
    for place, arg in enumerate(node.args[:1] if isinstance(node, Reduction) else node.args):
        if isinstance(arg, Expr):
            for slip, new in _anywhere(arg, change):
                yield slip, node.func(*node.args[:place], new, *node.args[place + 1 :])


def _sum_or_mean(node: Basic) -> Iterator[Mend]:
    if isinstance(node, Total):
        yield Slip("sum for mean", "A sum stands where the mean should."), Mean(*node.args)
    elif isinstance(node, Mean):
        yield Slip("mean for sum", "A mean stands where the sum should."), Total(*node.args)


def _exponents(unknowns: Sequence[Symbol], node: Basic) -> Iterator[Mend]:
    if node.is_Pow and not is_matrix(node) and (not unknowns or uses(node.base, *unknowns)):
        for step in (1, -1):
            yield Slip("off by one", "An exponent is off by one."), node.base ** (node.exp + step)


def _tallies(model: Problem) -> Iterator[tuple[Expr, Expr]]:
    """For data that count successes in a known number of trials: both totals."""
    for law in model.laws:
        on = law.distribution.support
        if law.variable in model.data and is_finite(on) and on.expressions[0] == 0:
            yield total(on.expressions[1], law.plates), total(law.subject, law.plates)


def _failures(trials: Expr, successes: Expr, node: Basic) -> Iterator[Mend]:
    if node == trials:
        hint = "The number of trials stands where that of failures should."
        yield Slip("trials for failures", hint), trials - successes


def _cross_terms(node: Basic) -> Iterator[Mend]:
    """In a square that is multiplied out, the terms that are no squares themselves."""

    def is_square(term: Expr) -> bool:
        return any(power.exp == 2 for power in term.atoms(Pow))

    if node.is_Add and any(map(is_square, node.args)):
        for term in (term for term in node.args if names_in(term) and not is_square(term)):
            yield Slip("cross term", "The cross term of a square has lost its 2."), node + term


def _lost_size(size: Symbol) -> Slip:
    return Slip("lost n", f"The sample size is lost: this would be right for {size} = 1.")


def _lost(size: Symbol, node: Basic) -> Iterator[Mend]:
    slip = _lost_size(size)
    if node.is_Add:
        for term in node.args:
            yield from ((slip, node - term + new) for new in (term * size, term / size))
    elif (node.is_Function or node.is_Pow) and not is_matrix(node):
        yield slip, node.as_base_exp()[0] ** (node.as_base_exp()[1] * size)
    elif node.is_Mul or (node.is_Symbol and node != size):
        yield from ((slip, new) for new in (node * size, node / size))


def _signs(node: Basic) -> Iterator[Mend]:
    for term in node.args if node.is_Add else ():
        if names_in(term):
            yield Slip("sign", "A term has the wrong sign."), node - 2 * term
            yield Slip("half", "A factor 1/2 is lost."), node - term + term * S.Half
