"""The check of an optimum, a solution, a derivative or an integral, against its definition.

The answer is put back as a value in the file, and the formula's literal meaning is worked out
there and nearby. No calculus is shared with the route that found it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sympy import Basic, Expr, Integer, Rational, Symbol, Tuple

from symbayes.algebra.indexed import Integral, Over, substitute
from symbayes.algebra.matrices import column, is_matrix, put_in, without_shape
from symbayes.algebra.support import Points, conjuncts
from symbayes.answers.context import Context
from symbayes.answers.numbers import has_number, number_of
from symbayes.answers.result import Result
from symbayes.answers.selfcheck.meaning import places_for, with_data_drawn
from symbayes.answers.selfcheck.verify import disagreement
from symbayes.errors import NoAnswerError, SelfCheckError, SymbayesError
from symbayes.model.bars import with_unknowns_set
from symbayes.model.instances import instance, without_values
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.environment import Environment
from symbayes.numerics.precise.store import leaves
from symbayes.numerics.validate import validate

if TYPE_CHECKING:
    from symbayes.literal import Bounds

_STEPS = (Rational(1, 100), Rational(1, 10), Rational(1, 2))
"""Shares of the answer by which it is moved, until the simulation can see a difference."""
_OF_A_SLOPE = Rational(1, 100)
_SLOPES_AGREE = 0.01
"""A central difference over that step errs by about its square, and a simulation by more."""
_INTEGRALS_AGREE = _SIDES_AGREE = 1e-6
_MOST_ENTRIES = 6
_ERRORS_ALLOWED = 6
"""A sampled answer's own stated errors, within which the true one may lie."""
Point = Mapping[Symbol, Any]
Test = Callable[[Problem, Ask, Any, float], bool]
"""It takes the answer as a number or a list, and its error."""


def meets_its_definition(context: Context, ask: Ask, found: Result[Any]) -> bool:
    """Whether that was seen. Raises `SelfCheckError` if it clearly doesn't."""
    if ask.kind not in _CHECKS or found.value.has(Integral):
        return False
    return _is_seen(context, ask, found, _CHECKS[ask.kind])


def is_joint_mode(context: Context, ask: Ask, found: Result[Any]) -> bool:
    """It must maximise the joint density of its unknowns and the data."""

    def is_highest(problem: Problem, mode: Ask, number: Any, error: float) -> bool:
        ranges = [*map(Over.of, mode.operands)]
        point = dict(zip((over.name for over in ranges), _exact(number), strict=True))

        def gain(moved: Point, level: int) -> tuple[float, float, bool]:
            here, there = (_with_data(problem, at, level) for at in (point, moved))
            return float(there.low - here.high), float(there.high - here.low), there.firm

        return _is_a_peak(gain, problem, ranges, point, error)

    is_plain = set(ask.given) == set(context.problem.observed) and not context.problem.events
    is_plain &= all(without_shape(each).is_Symbol for each in ask.operands)
    return is_plain and _is_seen(context, ask, found, is_highest)


def _with_data(problem: Problem, point: Point, level: int) -> "Bounds":
    """The evidence of the data and of these values, as if they were observed too."""
    from symbayes.literal import meaning

    problem = replace(problem, observed=(*problem.observed, *point))
    return meaning(instance(problem, point), Ask.of(Kind.EVIDENCE), level)


def _is_seen(context: Context, ask: Ask, found: Result[Any], check: Test) -> bool:
    for problem, put in places_for(context, Tuple(ask, found.value), found.conditions):
        value, env = substitute(found.value, put), Environment.of(problem)
        try:
            if has_number(value, env, context.namer):
                number, error = number_of(value, env, context.namer)
                if check(problem, substitute(ask, put), number, _ERRORS_ALLOWED * error):
                    return True
        except SelfCheckError:
            raise
        except (NoAnswerError, SymbayesError):
            continue
    return False


def _exact(number: Any) -> Any:
    if isinstance(number, list):
        return tuple(map(_exact, number))
    if not abs(number) < float("inf"):
        raise NoAnswerError("There is no point to put back.")
    return Integer(int(number)) if number == int(number) else Rational(f"{float(number):.13g}")


def _point(ask: Ask, number: Any) -> dict[Symbol, Any]:
    ranges = ask.binding.ranges
    return dict(
        zip((r.name for r in ranges), _exact(number if ranges[1:] else [number]), strict=True)
    )


def _there(problem: Problem, node: Basic, point: Point) -> tuple[Problem, Basic]:
    if any(isinstance(row, tuple) for v in point.values() if isinstance(v, tuple) for row in v):
        raise NoAnswerError("A matrix is not moved.")
    formulas = {n: column(v) if isinstance(v, tuple) else v for n, v in point.items()}
    unknowns = {name: f for name, f in formulas.items() if name in problem.unknowns}
    in_file = {n: v for n, v in point.items() if n in problem.names and n not in unknowns}
    free = {name: f for name, f in formulas.items() if name not in problem.names}
    sized = [
        n
        for n, shape in problem.shapes.items()
        if Tuple(*shape).has(*point) and n in problem.values
    ]
    # Data of another length are drawn afresh. An answer that rests on them was never given.
    problem = instance(without_values(problem, sized), in_file) if in_file else problem
    if sized:
        problem = with_data_drawn(problem, sized)
    return problem, put_in(with_unknowns_set(node, unknowns), free)


def _meaning(problem: Problem, node: Basic, point: Point, level: int = 0) -> "Bounds":
    from symbayes.literal import meaning

    return meaning(*_there(problem, node, point), level)


def _allows(problem: Problem, over: Over, value: Any) -> bool:
    if over.brackets in ("", "{}"):
        return True
    low, high = Environment.of(problem).precise(Tuple(*over.args[1:3]))
    return bool(low <= value <= high) and (over.brackets in ("..", "[]") or low < value < high)


def _moves(problem: Problem, over: Over, value: Any, step: Expr) -> list[Any]:
    """The values to which one name is moved, on both sides."""
    if isinstance(value, tuple):
        if len(value) > _MOST_ENTRIES:
            raise NoAnswerError("There are too many entries to move each.")
        return [
            (*value[:k], moved, *value[k + 1 :])
            for k, entry in enumerate(value)
            for moved in _moves(problem, over, entry, step)
        ]
    laws = problem.laws_of(over.name)
    supports = (law.distribution.support for law in laws if not over.brackets)
    of_its_law = [Tuple(*each.values) for each in supports if isinstance(each, Points)]
    for points in [over.args[1]] if over.brackets == "{}" else of_its_law:
        listed = _exact(Environment.of(problem).precise(points))
        return [other for other in listed if other != value]
    is_count = over.brackets == ".." or over.name in problem.structural
    is_count |= any(law.distribution.support.discrete for law in laws)
    size = step * (abs(value) or 1)
    size = max(Integer(1), Integer(int(size))) if is_count or _counts(problem, over.name) else size
    return [moved for moved in (value - size, value + size) if _allows(problem, over, moved)]


def _counts(problem: Problem, name: Symbol) -> bool:
    demands = (c for law in problem.laws for c in law.distribution.constraints)
    return any(c.expression == name and c.range.is_whole for c in demands)


def _is_best(problem: Problem, ask: Ask, number: Any, error: float) -> bool:
    """Each move must be seen to make it worse."""
    body, point = ask.binding.body, _point(ask, number)
    sense = 1 if ask.kind is Kind.ARGMAX else -1
    return _is_a_peak(
        lambda moved, level: _gain(problem, body, point, moved, sense, level),
        problem,
        ask.binding.ranges,
        point,
        error,
    )


def _gain(
    problem: Problem, body: Basic, point: Point, moved: Point, sense: int, level: int
) -> tuple[float, float, bool]:
    """Bounds on how much better the moved point is, and whether they are firm."""
    is_mean = isinstance(body, Ask) and body.kind is Kind.MEAN and not body.args[2].has(*point)
    if is_mean and problem.names.isdisjoint(point):
        # As one mean, the two share their draws, and most of the noise cancels.
        here, there = (_there(problem, body.operands[0], at)[1] for at in (point, moved))
        gain = _meaning(problem, body.asking(Kind.MEAN, sense * (there - here)), {}, level)
        return float(gain.low), float(gain.high), gain.firm
    here, there = (_meaning(problem, body, at, level) for at in (point, moved))
    ends = sorted([sense * float(there.low - here.high), sense * float(there.high - here.low)])
    return ends[0], ends[1], here.firm and there.firm


def _is_a_peak(
    gain: Callable[[Point, int], tuple[float, float, bool]],
    problem: Problem,
    ranges: Sequence[Over],
    point: Point,
    error: float,
) -> bool:
    import numpy as np

    def is_worse(over: Over, value: Any) -> bool | None:
        """None if the model doesn't allow the move."""
        moved = {**point, over.name: value}
        if np.abs(np.array(value, float) - np.array(point[over.name], float)).max() < 2 * error:
            return False  # So small a move may lead nearer to the true place.
        try:
            _require_valid(problem, moved)
            low, high, firm = gain(moved, 0)
        except (SymbayesError, NoAnswerError) as fault:
            if isinstance(fault, SymbayesError) or isinstance(fault.__cause__, SymbayesError):
                return None
            raise
        if firm and low > 0 and (again := gain(moved, 1))[0] > 0:
            raise disagreement(again[0], 0, moved)
        return high < 0

    def is_seen(over: Over, step: Expr) -> bool:
        verdicts = {is_worse(over, to) for to in _moves(problem, over, point[over.name], step)}
        return True in verdicts and False not in verdicts

    return all(any(is_seen(over, step) for step in _STEPS) for over in ranges)


def _require_valid(problem: Problem, point: Point) -> None:
    """An unknown that varies takes only values that the laws of its children allow."""
    moved, _ = _there(problem, Tuple(), point)
    validate(moved, Environment.of(moved))
    if unknowns := {name: value for name, value in point.items() if name in problem.unknowns}:
        laws = tuple(law for law in problem.laws if law.variable not in unknowns)
        validate(replace(problem, laws=laws), Environment.of(problem).with_values(unknowns))


def _sides_meet(problem: Problem, relation: Basic, point: Point) -> bool:
    for level in (0, 1):
        left, right = (_meaning(problem, side, point, level) for side in relation.args)
        if left.low.shape != right.low.shape:
            return False
        for one, other in ((left, right), (right, left)):
            # The point was rounded on its way into the file.
            slack = float((other.high - other.low).max() + 1e-9 * (abs(other.centre).max() or 1))
            if one.confirm(other.centre, slack) and other.confirm(other.centre, 0):
                return True
        slack = float((right.high - right.low).max() + _SIDES_AGREE * abs(right.centre).max())
        if not (right.firm and left.refute(right.centre, slack + 1e-9)):
            return False
    raise disagreement(left.centre.flat[0], right.centre.flat[0], point)


def _solves(problem: Problem, ask: Ask, number: Any, error: float) -> bool:
    equations = [part for part in conjuncts(ask.binding.body) if part.is_Equality]
    point = _point(ask, number)
    try:
        return {_sides_meet(problem, each, point) for each in equations} == {True}
    except SelfCheckError:
        # The sides need not meet at a sampled solution, but only within its error.
        if any(error > _SIDES_AGREE * abs(value) for value in leaves(number)):
            return False
        raise


def _is_first(problem: Problem, ask: Ask, number: Any, error: float) -> bool:
    """The condition must be seen to hold there or just above, and to fail just below."""
    test, ((name, least),) = ask.binding.body, _point(ask, number).items()
    if not hasattr(test, "gts"):
        return False

    def side(value: Expr, level: int = 0) -> int:
        gap = _meaning(problem, test.gts - test.lts, {name: value}, level)
        return int(gap.low > 0) - int(gap.high < 0) if gap.firm else 0

    for value, wrong in ((least, -1), (least - 1, 1)):
        is_allowed = value >= 1 and _allows(problem, ask.binding.ranges[0], value)
        if is_allowed and side(value) == wrong == side(value, 1):
            raise disagreement(value, least, {name: value})
    reaches = dict.fromkeys(int(least * step) for step in (0, *_STEPS[:2]))
    return any(side(least + far) > 0 > side(least - 1 - far) for far in reaches if least > far + 1)


def _is_the_slope(problem: Problem, ask: Ask, number: Any, error: float) -> bool:
    import numpy as np

    over, env = ask.binding.ranges[0], Environment.of(problem)
    if not env.knows(ask.operands[1]):
        return False
    here = _exact(env.precise(ask.operands[1]))
    moves = _moves(problem, Over.of(Symbol("#any")), here, _OF_A_SLOPE)
    values = [_meaning(problem, ask.binding.body, {over.name: moved}).centre for moved in moves]
    widths = [
        np.subtract(np.array(b, float), np.array(a, float)).max()
        for a, b in zip(moves[::2], moves[1::2], strict=True)
    ]
    slopes = np.array(
        [(b - a) / w for a, b, w in zip(values[::2], values[1::2], widths, strict=True)]
    )
    answer = np.array(number, float)
    size = np.abs(answer).max()
    return slopes.size == answer.size and bool(
        size > 0 and np.abs(slopes.ravel() - answer.ravel()).max() <= _SLOPES_AGREE * size
    )


def _as_integral(node: Basic) -> Basic:
    inner = (ask for ask in node.atoms(Ask) if ask.kind is Kind.INTEGRAL)
    if (ask := max(inner, key=lambda each: len(str(each)), default=None)) is None:
        return node
    over = ask.binding.ranges[0]
    plain = Integral(_as_integral(ask.binding.body), over.name, *over.args[1:3])
    return _as_integral(node.xreplace({ask: plain}))


def _is_the_integral(problem: Problem, ask: Ask, number: Any, error: float) -> bool:
    plain, env = _as_integral(ask), Environment.of(problem)
    if plain.has(Ask) or is_matrix(ask.binding.ranges[0].subject) or not env.knows(plain):
        return False
    expected = env.precise(plain, 10)
    if not (abs(expected) < float("inf") and abs(number) < float("inf")):
        return bool(expected == number)
    if abs(expected - number) > _INTEGRALS_AGREE * (abs(expected) + 1e-6) + error:
        raise disagreement(expected, number, {})
    return True


_CHECKS: dict[Kind, Test] = {
    Kind.ARGMIN: _is_best,
    Kind.ARGMAX: _is_best,
    Kind.SOLVE: _solves,
    Kind.SMALLEST: _is_first,
    Kind.DERIVATIVE: _is_the_slope,
    Kind.INTEGRAL: _is_the_integral,
}
