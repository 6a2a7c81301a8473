"""A running bound on a result's rounding error, for the formulas that can lose their digits.

Arithmetic on the arguments is taken as exact, since rounding them would do as much harm. Two
things do more: a difference of nearly equal terms, and the exponential of huge logs that cancel.
Most formulas have neither, and get no bound.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from enum import Enum, auto
from fractions import Fraction
from functools import cache

from symbayes.export.plans.plan import Term, number, parts_of

TOLERANCE = Fraction(1, 10**6)
"""The relative error at which a result is refused."""
LOST_DIGITS = "floats can't give this result to six digits"

_OF_ARITHMETIC, _OF_FUNCTION = number(Fraction(2, 10**16)), number(Fraction(1, 10**14))
"""The relative error of a term without and with special functions."""
_HUGE_LOG = number(10**4)
"""Smaller logs leave an error of 1e-12, which counts only where a result must be far from 0."""
_LARGEST = number(10**290)
"""Keeps a bound finite where its term is not."""
_MOST_DECADES = 300
"""Of a power. A square has half of them, so that the product of two is a float."""
_ZERO, _ONE, _NEAR_ONE = number(0), number(1), number(1 - TOLERANCE / 10)

_LOGS = frozenset(
    {"log_gamma", "log_bessel_i", "log_bessel_k"}
    | {"log_normal_cdf", "log_beta_cdf", "log_gamma_cdf", "log_gamma_tail"}
)
"""Those that grow huge while their sum need not."""
_GROWING = frozenset({"peak", "log_rising", "log_ratio"})
"""An exponent with one of these may be a small difference of terms that grow with the data."""
_FAR_QUANTILES = {"far_normal_quantile": 0, "far_gamma_quantile": 1, "far_beta_quantile": 2}
"""With the place of the level's log among the operands."""
_QUANTILES = frozenset(
    {"normal_quantile", "student_quantile", "beta_quantile", "beta_upper_quantile"}
    | {"gamma_quantile", "gamma_upper_quantile"}
)
_SHAPES = {"beta_cdf": 2, "beta_cdf_near_one": 2, "gamma_cdf": 1, "gamma_tail": 1}
"""Distribution functions, with the number of their shapes."""
_BELLS = frozenset({"normal_cdf", "student_cdf"})
_OF_LAWS = frozenset({*_FAR_QUANTILES, *_QUANTILES, *_SHAPES, *_BELLS})
_COMPRESSING = frozenset({"log", "log1p", "xlogy", "xlog1py", "sqrt"})
_SUMS = frozenset({"add", "subtract", "negate"})
_EXACT = _SUMS | {"name", "member", "number"}
_ARITHMETIC = _EXACT | {"multiply", "divide", "power", "sqrt", "pi", "spread"}
_ENTRYWISE = _ARITHMETIC - {"spread"} | {"exp", "log", "abs", "maximum", "minimum"}
_POLES: dict[str, Callable[[Term], Term]] = {
    "tan": lambda value: Term("add", (_ONE, _times(value, value))),
    "logit": lambda value: Term("add", (_ONE, Term("exp", (value,)))),
    "log1p": lambda value: Term("exp", (Term("negate", (value,)),)),
}
"""Functions with a pole away from 0, and how steep each is near it, from its value."""


class _Counted(Enum):
    """Which terms of a difference have their rounding counted."""

    NONE = auto()  # The difference may rightly be 0.
    FUNCTIONS = auto()
    ALL = auto()


class Accuracy:
    def __init__(self) -> None:
        self._error, self._ops = cache(self._bound), cache(self._operations)
        self._size, self.undefined = cache(self._uncancelled), cache(self._undefined)

    def checked(self, value: Term, relative: bool, logged: bool) -> Term:
        """The value, or an error where it has lost its digits or is NaN by accident."""
        if self._ops(value) <= _EXACT:
            return value
        error = self.error(value, relative, logged)
        parts = {"error": error, "undefined": self.undefined(value)}
        given = {keyword: term for keyword, term in parts.items() if term}
        return Term("computed", (value, *given.values()), tuple(given))

    def error(self, value: Term, relative: bool, logged: bool = False) -> Term | None:
        """With `relative`, a result near 0 must have its digits too. A log's error is scaled so
        that, near 0, it is judged as that of its exponential."""
        if not (logged or self._is_log(value)):
            return self._error(value, _Counted.ALL if relative else _Counted.NONE)
        if self._ops(value).isdisjoint(_LOGS):
            error = self._error(value, _Counted.NONE)
        else:
            error = self._of_exponent(value, _Counted.FUNCTIONS)
        return error and _times(error, Term("minimum", (_abs(value), _ONE)))

    def _is_log(self, term: Term) -> bool:
        """Whether it is a sum of logs that may be huge, as a log evidence is."""
        if self._ops(term).isdisjoint(_LOGS):
            return False
        parts = term.args[term.op == "when" :] if term.op in _SUMS | {"when"} else ()
        return term.op in _LOGS or any(map(self._is_log, parts))

    def in_range(self, value: Term, points: Collection[Term] = ()) -> dict[Term, str]:
        """Tests that no power of an argument leaves the range of floats, with their messages.

        A density's `points` may be as far out as they like, unless a log or a root brings their
        power back.
        """
        tests, seen, pending = dict[Term, str](), set[tuple[Term, bool]](), [(value, False)]
        while pending:
            term, returns = place = pending.pop()
            if place in seen or term.op in ("sum", "largest", "smallest"):
                continue
            seen.add(place)
            pending += [(arg, returns or term.op in _COMPRESSING) for arg in term.args]
            base, power = term.args if term.op == "power" else (term, term)
            if term.op != "power" or power.op != "number":
                continue
            limit = Fraction(10) ** int(_MOST_DECADES / max(power.detail, 4))
            if base.op in ("name", "member") and base not in points:
                large = Term("<", (_abs(base), number(limit)))
                fits = Term("and", (Term(">", (_abs(base), number(1 / limit))), large))
                why = f"{base.detail} is too large or too small for floats"
                tests[Term("or", (Term("==", (base, _ZERO)), fits))] = why
            elif returns and power.detail > 1:
                for point in set(points).intersection(parts_of(base)):
                    near = Term("<", (_abs(point), number(limit)))
                    endless = Term("==", (_abs(point), Term("infinity")))
                    tests[Term("or", (near, endless))] = f"{point.detail} is too large for floats"
        return tests

    def _operations(self, term: Term) -> frozenset[str]:
        """Those in it. A log of small literals is as good as a literal."""
        inner = frozenset[str]().union(*map(self._ops, term.args))
        small = all(arg.op == "number" and arg.detail < 1000 for arg in term.args)
        return inner if small and term.op in _LOGS else inner | {term.op}

    def _bound(self, term: Term, counted: _Counted) -> Term | None:
        op, args = term.op, term.args
        nonzero = _Counted.FUNCTIONS if counted is _Counted.NONE else counted
        if op in _OF_LAWS:
            return self._of_a_law(term, counted, nonzero)
        if op in ("negate", "abs", "atan"):
            return self._error(args[0], counted)
        if op in _SUMS:
            return _sum(
                [*(self._error(arg, counted) for arg in args), self._cancelled(term, counted)]
            )
        if op in ("when", "vector"):
            fixed, parts = args[: op == "when"], args[op == "when" :]
            errors = [self._error(part, counted) for part in parts]
            return Term(op, (*fixed, *(e or _ZERO for e in errors))) if any(errors) else None
        if op == "sum" and _has_shape_of_exp(args[0]):
            error = self._error(args[0], counted)
            return error and replace(term, args=(error,))
        if op == "multiply":
            pairs = (
                (self._error(a, counted), args[:k] + args[k + 1 :]) for k, a in enumerate(args)
            )
            return _sum(_times(error, _abs(_times(*rest))) for error, rest in pairs if error)
        if op == "divide":
            below = self._error(args[1], nonzero)
            error = _sum([self._error(args[0], counted), below and _times(below, _abs(term))])
            return error and Term("divide", (error, _abs(args[1])))
        if op in ("log", "sqrt"):
            error = self._error(args[0], nonzero)
            if op == "log" and counted is not _Counted.NONE and "exp" in self._ops(args[0]):
                # The log of a probability near 1 has lost what its argument's rounding took.
                error = _sum([error, _times(_OF_ARITHMETIC, _abs(args[0]))])
            if op == "log" and not error and "expm1" in self._ops(args[0]):
                # The bound is then NaN where the argument has left the range of floats.
                error = _times(_ZERO, args[0])
            return error and Term("divide", (error, _abs(args[0] if op == "log" else term)))
        if op in _POLES and not self._ops(args[0]) <= (_EXACT if op == "tan" else _ARITHMETIC):
            error = _sum([self._error(args[0], counted), _times(_OF_ARITHMETIC, _abs(args[0]))])
            return error and _times(error, _POLES[op](term))
        is_root = op == "power" and not (args[1].op == "number" and args[1].detail % 1 == 0)
        if op == "power" and (error := self._error(args[0], nonzero if is_root else counted)):
            return _times(error, _abs(Term("share", (_times(args[1], term), args[0]))))
        if op in ("exp", "expm1") and (error := self._of_exponent(args[0], counted)):
            # An exponent that is out by more than 1 may hide a large value behind a small one.
            highest = Term("exp", (Term("add", (args[0], error)),))
            return _times(error, Term("minimum", (highest, _LARGEST)))
        if op == "expit" and args[0].op in _SUMS and not self._ops(args[0]) <= _EXACT:
            error = self._of_exponent(args[0], counted, is_contrast=True)
            return error and _times(error, term, Term("subtract", (_ONE, term)))
        return None

    def _of_a_law(self, term: Term, counted: _Counted, nonzero: _Counted) -> Term | None:
        """The error that a quantile or a distribution function takes over from its operands."""
        op, args = term.op, term.args
        if op in _FAR_QUANTILES:
            of_level = self._error(args[_FAR_QUANTILES[op]], _Counted.NONE)
            return _times(_sum([_OF_ARITHMETIC, of_level]) or _ZERO, _abs(term))
        if op in _QUANTILES and (error := self._error(args[-1], nonzero)):
            # In a tail, a quantile moves by no more than the relative error of its level.
            size = _abs(term) if op.startswith(("beta", "gamma")) else _sum([_ONE, _abs(term)])
            return _times(Term("divide", (error, _abs(args[-1]))), size or _ONE)
        if op in ("beta_cdf", "beta_cdf_near_one") and counted is _Counted.ALL:
            # A shape may be a total less one entry. A small probability is in proportion to it.
            shapes = (shape for shape in args[:2] if "sum" in self._ops(shape))
            shares = (
                Term("divide", (e, _abs(s))) for s in shapes if (e := self._error(s, counted))
            )
            return (error := _sum(shares)) and _times(error, _abs(term))
        if op in _BELLS and counted is _Counted.ALL and (solved := _solved_in(args[-1])):
            # The error of z is on the scale of its terms, and a tail multiplies it by z.
            conditions = Term("add", (_ONE, *(Term("condition", (m,)) for m in solved)))
            slope = _times(term, Term("add", (_ONE, Term("minimum", (_abs(args[-1]), _HUGE_LOG)))))
            spread = Term("minimum", (_magnitude(args[-1]), _LARGEST))
            return _times(
                _OF_ARITHMETIC,
                conditions,
                Term("when", (Term("<", (term, _NEAR_ONE)), _times(slope, spread), _ZERO)),
            )
        return None

    def _cancelled(self, total: Term, counted: _Counted) -> Term | None:
        mixed = total.op == "subtract" or len({arg.op == "negate" for arg in total.args}) == 2
        if not mixed or counted is _Counted.NONE:
            return None
        rounded = [arg for arg in total.args if not self._ops(arg) <= _EXACT]
        if not self._ops(total) <= _ARITHMETIC:
            share = _OF_FUNCTION
        elif counted is _Counted.ALL:
            share = _OF_ARITHMETIC
        else:
            return None
        size = _sum(map(self._rounded_part, rounded))
        return size and _times(share, size)

    def _rounded_part(self, term: Term) -> Term:
        """Its size, but 0 where it is a literal."""
        if term.op == "when":
            return Term("when", (term.args[0], *map(self._rounded_part, term.args[1:])))
        if term.op == "negate":
            return self._rounded_part(term.args[0])
        if term.op == "normal_cdf":
            # The rounding of z moves a far tail by z² times as much.
            square = Term("minimum", (_times(*term.args, *term.args), _HUGE_LOG))
            return _times(term, Term("add", (_ONE, Term("divide", (square, number(25))))))
        if term.op in _SHAPES:
            # Likewise the rounding of a point moves these by the root of their shapes.
            root = Term("sqrt", (_abs(Term("add", (_ONE, *term.args[: _SHAPES[term.op]]))),))
            return _times(term, Term("add", (_ONE, Term("divide", (root, number(50))))))
        return _ZERO if term.op == "number" else _abs(term)

    def _of_exponent(self, logs: Term, counted: _Counted, is_contrast: bool = False) -> Term | None:
        """Log weights that are set against one another may be huge, whatever is in them."""
        own = None
        if is_contrast or not self._ops(logs).isdisjoint(_LOGS | _GROWING):
            size = Term("minimum", (self._size(logs), _LARGEST))
            if counted is _Counted.NONE:
                size = Term("when", (Term(">", (size, _HUGE_LOG)), size, _ZERO))
            own = _times(_OF_ARITHMETIC, size)
        return _sum([own, self._error(logs, _Counted.NONE)])

    def _uncancelled(self, logs: Term) -> Term:
        if logs.op == "when":
            return Term("when", (logs.args[0], *map(self._size, logs.args[1:])))
        if logs.op == "peak":
            summed = (arg for arg in logs.args if not self._ops(arg) <= _EXACT)
            own = (Term("when", (Term("==", (a, logs)), self._size(a), _ZERO)) for a in summed)
            return _sum([_abs(logs), *own]) or _ZERO
        if logs.op not in _SUMS:
            return _abs(logs)
        size = _sum(map(self._size, logs.args)) or _ZERO
        if (
            logs.op == "subtract"
            and logs.args[1].op == "peak"
            and logs.args[0] in logs.args[1].args
        ):
            # The largest log less itself is exactly 0, unless rounding has made two of them equal.
            top, peak = logs.args
            small = Term("<", (size, _HUGE_LOG))
            apart = (Term("or", (small, Term("<", (a, top)))) for a in peak.args if a != top)
            alone = Term("and", (Term("==", (logs, _ZERO)), *apart))
            return Term("when", (alone if alone.args[1:] else alone.args[0], _ZERO, size))
        return size

    def _undefined(self, term: Term) -> Term | None:
        """Where the formula itself says that there is no value."""
        if "nan" not in self._ops(term):
            return None
        if term.op == "when":
            sides = (self.undefined(side) or Term("false") for side in term.args[1:])
            return Term("when", (term.args[0], *sides))
        if term.op not in _ENTRYWISE:
            return Term("true")
        first, *others = filter(None, map(self.undefined, term.args))
        return Term("or", (first, *others)) if others else first


def _magnitude(term: Term) -> Term:
    """Its size if nothing above its line cancelled."""
    if term.op in _SUMS:
        return _sum(map(_magnitude, term.args)) or _ZERO
    if term.op == "divide":
        return Term("divide", (_magnitude(term.args[0]), _abs(term.args[1])))
    return _times(*map(_magnitude, term.args)) if term.op == "multiply" else _abs(term)


def _solved_in(term: Term) -> list[Term]:
    matrices = (part.args[0] for part in parts_of(term) if part.op in ("solve", "inverse"))
    return list(dict.fromkeys(matrices))


def _has_shape_of_exp(term: Term) -> bool:
    """Whether its bound will have an entry for each of its own."""
    return term.op == "exp" or (term.op == "when" and term.args[1].op == "exp")


def _abs(term: Term) -> Term:
    if term.op == "negate":
        return _abs(term.args[0])
    return term if term.op in ("abs", "exp", "sqrt", "number") else Term("abs", (term,))


def _times(*factors: Term) -> Term:
    return Term("multiply", factors) if factors[1:] else factors[0]


def _sum(terms: Iterable[Term | None]) -> Term | None:
    present = tuple(filter(None, terms))
    return Term("add", present) if present[1:] else next(iter(present), None)
