"""Integrals, series, quantiles and draws with no closed form, as calls of numeric helpers.

Each gets a private routine for its integrand, which bounds its own rounding error as any routine
does, and another for its landmarks. In the formula, the parts of the helper's result stand for it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from sympy import Add, Basic, Dummy, Expr, Mul, Pow, S, Symbol, exp, log
from sympy.core.symbol import Str

from symbayes.algebra.indexed import Reduction, Total, apart_from, names_in, ordered, uses
from symbayes.algebra.matrices import Stack, is_matrix
from symbayes.errors import UnsupportedError
from symbayes.export.calls import (
    Crossing,
    Logarithm,
    Part,
    Slice,
    WholeCrossing,
    call,
    remade,
)
from symbayes.export.names import Names
from symbayes.export.plans.errors.amounts import Amount, Bound
from symbayes.export.plans.errors.arithmetic import OF_MEMBER
from symbayes.export.plans.errors.propagation import Propagation
from symbayes.export.plans.errors.ranges import Ranges
from symbayes.export.plans.plan import (
    BOUNDING,
    Argument,
    Assign,
    Check,
    EarlyReturn,
    Note,
    Numeric,
    Routine,
    Step,
    Term,
    name,
    number,
)
from symbayes.export.plans.scope import Scope
from symbayes.export.plans.temporaries import short_enough, with_names
from symbayes.export.rewrites.coordinates import Coordinate, is_endless
from symbayes.export.rewrites.landmarks import (
    Landmark,
    has_peaks_of_rows,
    landmarks_of,
    may_have_pole,
)
from symbayes.export.rewrites.peaks import peak_landmarks

_ON = Term("true")
_TIGHT = number(Fraction(1, 10**13))
"""The tolerance for an integral that is subtracted from something, or compared with a level."""
_LAST_LOGIT, _LAST_LOG = 36, 700
"""Past these, the variable itself rounds to its end. An inner integral takes it in that form."""


def is_numeric(node: Basic) -> bool:
    return isinstance(node, Crossing | Slice) or is_endless(node)


def numeric_in(formula: Basic) -> list[Reduction]:
    return [*filter(is_numeric, formula.atoms(Reduction))]


def needs_tight_tolerance(formula: Basic) -> bool:
    found = numeric_in(formula)
    return bool(found) and (formula.has(Crossing) or any(map(numeric_in, formula.atoms(Add))))


class _Helper(NamedTuple):
    """What a helper is given. `scope` makes that of a routine which takes the same."""

    outer: Scope
    numbers: Sequence[Expr]
    fixed: Sequence[Symbol]
    scope: Callable[[], Scope]

    def parts(
        self, op: str, routines: Sequence[str], options: Mapping[str, Term]
    ) -> Callable[[str], Expr]:
        """The formula for each field of its result, or with "" for the whole."""
        key = Str(" ".join([*routines, *options]))
        detail = Numeric(tuple(routines), len(self.fixed), tuple(options.items()))
        self.outer.lower.numeric[key] = op, detail
        return lambda field: Part(Str(field), key, *self.numbers, *self.fixed)


class NumericRoutines:
    """The private routines of one module. `stem` and `tight` are those of the current task."""

    def __init__(self, names: Names, new_scope: Callable[[], Scope]) -> None:
        self.names, self.new_scope = names, new_scope
        self.stem, self.tight = "", False
        self._named: dict[Routine, str] = {}
        self._rounded: set[Symbol] = set()
        """The arguments that another routine has computed."""

    @property
    def routines(self) -> list[Routine]:
        return [replace(routine, name=own) for routine, own in self._named.items()]

    def taken_out(self, formula: Basic, scope: Scope, scaled: bool = False) -> Basic:
        """The formula with a call in the place of each outermost integral and its kin.

        One that is multiplied or logged comes with a log scale, since it may be no float itself.
        """
        if not numeric_in(formula):
            return formula
        if not is_numeric(formula):
            scaled |= isinstance(formula, Mul | Pow | Logarithm | log)
            return remade(formula, [self.taken_out(arg, scope, scaled) for arg in formula.args])
        body, plate = apart_from(formula, scope.known)
        node = formula.func(body, *plate)
        if isinstance(node, Slice):
            return self._slice(node, scope)
        if isinstance(node, Crossing):
            return self._crossing(node, scope)
        return self._integral(node, scope, scaled)

    def _integral(self, node: Reduction, outer: Scope, scaled: bool) -> Expr:
        helper, coordinate = self._helper(node, outer), Coordinate.of(node)
        facts = coordinate.inside(outer.facts).afresh()
        body = facts.resolve(node.body)
        peaks = peak_landmarks(body, node.plate, facts)
        marks = [*landmarks_of(coordinate.with_slope(body), node.plate.index), *peaks]
        routines = (
            self._integrand(body, coordinate, helper.scope()),
            self._landmarks(marks, coordinate, helper.scope()),
        )
        options = {"tolerance": _TIGHT} if self.tight and not coordinate.discrete else {}
        if coordinate.is_logged:
            options["logged"] = _ON
            is_nested = any(uses(each, node.plate.index) for each in numeric_in(body))
            if is_nested or coordinate.compares_plainly(body, facts):
                from_zero = [*coordinate.distances] == [node.plate.index]
                options["highest"] = number(_LAST_LOG if from_zero else _LAST_LOGIT)
        if not coordinate.discrete and may_have_pole(body, node.plate, facts):
            options["poles"] = _ON
        if helper.fixed and has_peaks_of_rows(body, node.plate.index):
            options["every"] = _ON
        options |= {"scaled": _ON} if scaled else {}
        part = helper.parts("series" if coordinate.discrete else "integral", routines, options)
        return part("value") * exp(part("log_scale")) if scaled else part("value")

    def _crossing(self, node: Crossing, outer: Scope) -> Expr:
        helper = self._helper(node, outer)
        options = {"whole": _ON} if isinstance(node, WholeCrossing) else {}
        routine = self._distribution(node, helper.scope())
        return helper.parts("crossing", [routine], options)("value")

    def _slice(self, node: Slice, outer: Scope) -> Expr:
        """Sums that are free of the variable are worked out once, and not for each trial."""
        (kernel, current), coordinate, x = node.body.args, Coordinate.of(node), node.plate.index
        kernel = Mul(*(factor for factor in Mul.make_args(kernel) if uses(factor, x)))
        if numeric_in(kernel):
            raise UnsupportedError("A conditional has an integral in it.")
        bound = {each.plate.index for each in kernel.atoms(Reduction)}
        sums = (s for s in kernel.atoms(Total) if not (is_matrix(s) or uses(s, x, *bound)))
        totals = {each: Dummy("total") for each in sorted(sums, key=str)}
        kernel = kernel.xreplace(totals)
        helper = self._helper(node.func(kernel, *node.plate), outer)
        routine = self._log_kernel(kernel, coordinate, helper.scope())
        meanings = {total: each for each, total in totals.items()}
        numbers = [coordinate.place(current), *(meanings.get(n, n) for n in helper.numbers)]
        generator, size, _ = outer.lower.draws.term.detail
        options = {"rng": name(generator), "shape": name(size)}
        moved = helper._replace(numbers=numbers).parts("slice", [routine], options)("")
        return coordinate.moved(x, outer.facts).xreplace({coordinate.u: moved})

    def _helper(self, node: Reduction, outer: Scope) -> _Helper:
        shapes, known, used = outer.lower.shapes, outer.lower.known, names_in(node)
        used = used.union(*(names_in(size) for each in used for size in shapes.get(each, ())))
        fixed = [each for each in ordered(used) if shapes.get(each) or each in outer.inputs.sizes]
        numbers = [each for each in ordered(used) if each not in fixed]
        if any(known[each].batch for each in fixed if each in known and shapes.get(each)):
            raise UnsupportedError("Its formula has an integral for each of many arrays.")
        self._rounded |= {each for each in used if each in known and known[each].term.op != "name"}

        def scope() -> Scope:
            inner = self.new_scope()
            inner.names, inner.facts = self.names.apart(), outer.facts
            inner.lower.shapes |= shapes
            for each in (*numbers, *fixed):
                inner.let(each, batched=each in numbers)
            return inner

        return _Helper(outer, numbers, fixed, scope)

    def _log_kernel(self, kernel: Expr, coordinate: Coordinate, scope: Scope) -> str:
        arguments = self._arguments(scope)
        u = scope.let(coordinate.u, batched=True)
        scope.facts = coordinate.inside(scope.facts)
        kernel = scope.facts.afresh().resolve(kernel)
        factor, exponent = coordinate.factor_and_log(kernel, scope.stabiliser)
        height = scope.lower(exponent + (call("log", factor) if factor != 1 else 0)).term
        steps, result = with_names([], short_enough(height), {}, scope.names)
        doc = (f"The log density of {u.detail} given the rest, up to a constant.",)
        routine = _private(doc, [u, *arguments], steps, result)
        return self._added(replace(routine, numeric=False), "kernel")

    def _integrand(self, body: Expr, coordinate: Coordinate, scope: Scope) -> str:
        arguments = self._arguments(scope)
        u = scope.let(coordinate.u, batched=True)
        scope.facts = coordinate.inside(scope.facts)
        self._rounded.add(coordinate.plate.index)
        formulas = coordinate.factor_and_log(self.taken_out(body, scope), scope.stabiliser)
        factor, exponent = (short_enough(scope.lower(formula).term) for formula in formulas)
        errors, role = self._errors(scope, u), "term" if coordinate.discrete else "integrand"
        of_log = errors.error(exponent) + errors.slight_underflow(exponent)
        error = errors.error(factor) + errors.underflow(factor) + of_log * errors.size(factor)
        doc = f"The {role} at {u.detail}, as factor * exp(exponent)."
        results = {"factor": factor, "exponent": exponent}
        routine = _two_results(doc, [u, *arguments], results, error, errors, scope)
        return self._added(routine, role)

    def _distribution(self, node: Crossing, scope: Scope) -> str:
        arguments = self._arguments(scope)
        point = scope.let(node.plate.index, batched=True)
        if isinstance(node, WholeCrossing):
            scope.facts = scope.facts.with_integers([node.plate.index])
        below, level = map(scope.term, (node.probability, node.level))
        errors = self._errors(scope, point)
        error = errors.error(below) + errors.underflow(below) + errors.error(level)
        doc = f"The probability of {point.detail} or less, and the level that it is to reach."
        results = {"below": below, "level": level}
        return self._added(
            _two_results(doc, [point, *arguments], results, error, errors, scope), "cdf"
        )

    def _landmarks(self, found: Sequence[Landmark], coordinate: Coordinate, scope: Scope) -> str:
        _, lower, upper = coordinate.plate
        ends = [end for end in (lower, upper) if not coordinate.discrete]
        marks = [
            coordinate.roughly(place) if plate is None else Stack(coordinate.roughly(place), *plate)
            for place, plate in dict.fromkeys(found)
            if place not in ends and not place.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit)
            if not any(power.is_real is False for power in place.atoms(Pow))
            if not scope.facts.holds((place < lower) | (place > upper))
        ]
        listed = Term("marks", tuple(scope.lower(scope.stable(mark)).term for mark in marks))
        arguments = self._arguments(scope)
        steps, result = with_names([], listed, {}, scope.names)
        doc = (f"The values of {scope.names(coordinate.u)} at which it may jump, bend or peak.",)
        return self._added(_private(doc, arguments, steps, result), "landmarks")

    def _arguments(self, scope: Scope) -> list[Term]:
        return [shaped.term for shaped in scope.lower.known.values()]

    def _errors(self, scope: Scope, point: Term) -> Propagation:
        errors = Propagation(Ranges(scope.lower.meanings, scope.facts, {point: 0}))
        for symbol in self._rounded.intersection(scope.known):
            if not scope.facts.is_integer(symbol):
                errors.known[scope.lower(symbol).term] = Bound(Amount.of(OF_MEMBER))
        return errors

    def _added(self, routine: Routine, role: str) -> str:
        if routine not in self._named:
            self._named[routine] = self.names.fresh(f"{self.stem}_{role}")
        return self._named[routine]


def _two_results(
    doc: str,
    arguments: Sequence[Term],
    results: dict[str, Term],
    error: Amount,
    errors: Propagation,
    scope: Scope,
) -> Routine:
    """It stops short of the error unless it is asked, since most calls have no use for that."""
    bounded = name(scope.names.fresh("bounded"))
    bound = errors.written(error)
    for test in errors.ranges.tests():
        bound = Term("when", (test, bound, Term("nan")))
    named = [Assign((scope.names.fresh(label),), term) for label, term in results.items()]
    work: list[Assign | Check | Note] = [*named, BOUNDING]
    steps, bound = with_names(work, bound, {}, scope.names)
    values = tuple(name(*step.names) for step in named)
    steps.insert(
        steps.index(BOUNDING), EarlyReturn(Term("is_off", (bounded,)), (), Term("marks", values))
    )
    steps = [*scope.singles(), *steps]
    return _private((doc,), [*arguments, bounded], steps, Term("marks", (*values, bound)))


def _private(
    doc: tuple[str, ...], arguments: Sequence[Term], steps: Sequence[Step], result: Term
) -> Routine:
    listed = tuple(Argument(argument.detail, positional=True) for argument in arguments)
    return Routine("", doc, listed, tuple(steps), result, private=True, numeric=True)
