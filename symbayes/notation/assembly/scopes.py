"""Checks on what a line may refer to: its indices, its bar, and the unknowns in a kernel."""

from collections.abc import Sequence

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.constraints import Range
from symbayes.algebra.indexed import Element, names_in, ordered
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import Interval
from symbayes.errors import AmbiguityError, ModelError, UnsupportedError
from symbayes.families.counts.binomial import Binomial
from symbayes.families.written import Flat, Written
from symbayes.model.positions import on_line
from symbayes.model.problem import Law, Problem
from symbayes.notation.assembly.outline import LawLine
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.text.syntax import quoted

_NEVER_CONSTANTS = frozenset(
    {"exp", "log", "ln", "log2", "log10", "sqrt", "logit", "expit", "sin", "cos", "tan"}
)


def check_scopes(problem: Problem) -> None:
    plates = [plate for law in problem.laws for plate in law.plates]
    sizes = [end for plate in plates for end in plate[1:]]
    sizes += [size for shape in problem.shapes.values() for size in shape]
    meant = frozenset([*problem.variables, *problem.values, *problem.definitions, *problem.lines])
    allowed = meant | (names_in(Tuple(*sizes)) - {plate.index for plate in plates})
    for law in problem.laws:
        indices = {plate.index for plate in law.plates}
        with on_line(law.line):
            for plate in law.plates:
                if plate.index in meant:
                    raise ModelError(
                        f"{plate.index} is both an index and a name of the model.",
                        "Choose another letter for the index.",
                    )
            formula = Tuple(law.subject, *law.distribution.expressions, sympify=False)
            check_indices_bound(formula, (names_in(formula) & allowed) | indices)
            _check_constants(names_in(formula) - meant - indices, indices, problem)
            _check_no_count_as_probability(law, problem)
    others = [(formula, problem.lines[name]) for name, formula in problem.definitions.items()]
    for formula, line in [*others, *((s.statistic, s.line) for s in problem.summaries)]:
        with on_line(line):
            check_indices_bound(formula, allowed)


def _check_constants(constants: frozenset[Symbol], indices: set[Symbol], problem: Problem) -> None:
    """A name with no value that was meant as a function, as in `exp m`, or as an entry."""
    for name in ordered(constants.difference(problem.shapes, problem.first_values)):
        stem, _, subscript = name.name.rpartition("_")
        if stem and Symbol(subscript) in indices:
            raise AmbiguityError(
                f"{name} would be one constant, the same for every {subscript}.",
                f"Write {stem}[{subscript}] for an entry, or choose another name.",
            )
        if name.name in _NEVER_CONSTANTS:
            raise AmbiguityError(
                f"{name} has no bracket after it, so it would be a constant and not the function.",
                f"Write {name}(…), with any power after the bracket; logit's inverse is expit. "
                "For a constant, choose another name.",
            )


def _check_no_count_as_probability(law: Law, problem: Problem) -> None:
    """Some books write B(a, b) for the beta, and here it is the binomial."""
    for constraint in law.distribution.constraints:
        priors = problem.laws_of(name_of(constraint.expression))
        is_binomial = any(isinstance(prior.distribution, Binomial) for prior in priors)
        if is_binomial and constraint.range is Range.PROBABILITY:
            raise AmbiguityError(
                f"{priors[0].variable} is a probability, but its law is a binomial.",
                "B(a, b) is the binomial. Write Beta(a, b), or Bernoulli(p) for 0 or 1.",
                priors[0].line,
            )


def check_kernel(law: Law, unknowns: frozenset[Symbol], own: Sequence[Symbol]) -> None:
    """A kernel leaves its constant out, so that constant may not depend on another unknown."""
    if isinstance(law.distribution, Flat):
        _check_flat(law, unknowns.difference(own))
    if law.distribution.normalised or not isinstance(law.distribution, Written):
        return
    if others := ordered((law.distribution.names & unknowns).difference(own)):
        raise UnsupportedError(
            f"The kernel of {law.variable} uses the unknown {others[0]}, so the constant that "
            "it leaves out would matter.",
            f"Write density(…) in full, or `{others[0]}, {law.variable} ~ kernel(…)`.",
            law.line,
        )


def _check_flat(law: Law, others: frozenset[Symbol]) -> None:
    """Flat between two ends is a uniform law less its constant, which is one over the width."""
    on = law.distribution.support
    if not (isinstance(on, Interval) and on.bounded):
        return
    if used := ordered(names_in(on.upper - on.lower) & others):
        raise AmbiguityError(
            f"The range of {law.variable} depends on the unknown {used[0]}, so the constant that "
            "this prior leaves out would matter.",
            f"Write Uniform(…), or the joint prior `{used[0]}, {law.variable} ~ kernel(…)`.",
            law.line,
        )


def check_bar(line: LawLine, own: Sequence[Symbol], problem: Problem, known: Vocabulary) -> None:
    """What follows the bar of a law only names its parents. `Theta = theta` is such a naming."""
    for item in line.given:
        inner = item.bare
        is_naming = inner.is_a("relation", "=") and inner.parts[0].kind == "name"
        if item.is_condition and not (is_naming and known.find(inner.parts[0].text) is None):
            raise UnsupportedError(
                f"A law can't be given under the condition {quoted(item)}.",
                "Cut a law with `on (a, b)`, or let a parameter go by cases(…).",
                *item.position,
            )
    words = [node.text for item in line.given for node in item.walk() if node.kind == "name"]
    named = known.variables_in(Tuple(*filter(None, map(known.find, words))))
    named += problem.data if "data" in words else ()
    later = set().union(*map(problem.descendants, own)).difference(own) if named else ()
    if child := next((name for name in named if name in later), None):
        raise AmbiguityError(
            f"{quoted(line.subjects)} is given {child} here, but the law of {child} depends on it.",
            "For a prior, remove the bar. For a result to check, put `claim` before it.",
            line.line,
        )


def check_indices_bound(formula: Expr, allowed: frozenset[Symbol]) -> None:
    free = names_in(formula) - allowed
    elements = formula.atoms(Element) if free else ()
    if unbound := [element for element in elements if not free.isdisjoint(element.indices)]:
        element = min(unbound, key=str)
        index = next(index for index in element.indices if index in free)
        raise ModelError(
            f"The index {index} in {element} has no range.",
            f"Add `for {index} in 1..n`, or check its spelling.",
        )
