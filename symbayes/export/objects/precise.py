"""A task evaluated in mpmath, to the precision that the caller has set there."""

from collections import namedtuple
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy import Basic, Expr, Rational, Symbol

from symbayes.algebra.conditions import Condition
from symbayes.algebra.indexed import ordered
from symbayes.algebra.matrices import Stack, is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.errors import SymbayesError
from symbayes.export.calls import Call, Logarithm, Scatter
from symbayes.export.names import Names
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import NEEDS_DATA, Requirement
from symbayes.export.tasks.task import Task
from symbayes.model.problem import Value
from symbayes.model.values import as_value
from symbayes.numerics.environment import Environment


def precise_function(inputs: Inputs, task: Task, names: Names) -> Callable[..., Any]:
    """It takes what the NumPy function takes, and broadcasts over numbers in the same way."""
    needs = inputs.with_sizes(ordered(inputs.with_checks(task.names)))
    symbols = list(dict.fromkeys([*inputs.core, *needs]))
    names.claim(symbols)
    shapes = {**inputs.shapes, **task.points}
    sizes = {size for name in needs for size in shapes.get(name, ())}
    evaluate = _Evaluator(inputs, task, names, needs)
    required = {names(symbol): symbol in needs and symbol not in sizes for symbol in symbols}
    signature = _signature([names.fresh("value")] if task.points else [], required)

    def function(*points: Any, **keywords: Any) -> Any:
        given = signature.bind(*points, **keywords).arguments
        values = {s: given[names(s)] for s in needs if given.get(names(s)) is not None}
        parts = points[0] if len(task.points) > 1 else points
        values |= dict(zip(task.points, parts, strict=True))
        for array in [name for name in values if shapes.get(name)]:
            _read_sizes(array, shapes[array], values, names)
        return evaluate(values, [name for name in values if not shapes.get(name)])

    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _signature(first: list[str], required: dict[str, bool]) -> Signature:
    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in first]
    for name, is_required in required.items():
        default = Parameter.empty if is_required else None
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    return Signature(parameters)


def _read_sizes(
    array: Symbol, shape: tuple[Expr, ...], values: dict[Symbol, Any], names: Names
) -> None:
    """Add the array's sizes to the values, or check it against those that are known."""
    found = np.shape(values[array])
    if len(found) != len(shape):
        raise ValueError(f"{names(array)} must have {len(shape)} dimensions")
    for size, length in zip(shape, found, strict=True):
        if size.is_Symbol or size.is_Integer:
            if length != (values.get(size, length) if size.is_Symbol else size):
                raise ValueError(f"{names(array)} must have {names.text(size)} entries")
            values |= {size: length} if size.is_Symbol else {}


class _Evaluator:
    def __init__(self, inputs: Inputs, task: Task, names: Names, needs: list[Symbol]) -> None:
        self.names, self.result = names, task.result
        own = [r for name in needs for r in inputs.assumed_of(name)]
        general = [*inputs.of_unknowns(needs), *inputs.requirements]
        own += [r for r in general if r.names <= set(needs)]
        # A check on the rounding of floats has no bearing here.
        own += [r for r in task.requirements if not any(test.has(Call) for test in r.tests)]
        if task.without_data:
            own += [Requirement((n >= 1,), NEEDS_DATA) for n in inputs.sample_sizes if n in needs]
        self.requirements = own
        fields = map(names.apart().fresh, task.fields)
        self.record = namedtuple(task.record, list(fields)) if task.record else None

    def __call__(self, values: dict[Symbol, Any], numbers: list[Symbol]) -> Any:
        arrays = {name: _exact(values[name], name) for name in values if name not in numbers}
        grids = np.broadcast_arrays(*(np.asarray(values[name], dtype=object) for name in numbers))
        results = np.empty(grids[0].shape if grids else (), dtype=object)
        for place in np.ndindex(results.shape):
            at = {
                name: _exact(grid[place], name) for name, grid in zip(numbers, grids, strict=True)
            }
            results[place] = self._at(Environment(arrays | at))
        return results[()]

    def _at(self, env: Environment) -> Any:
        for requirement in self.requirements:
            tests = (Condition(test, requirement.plates).indicator for test in requirement.tests)
            if env.precise(Factors(*tests)) != 1:
                raise ValueError(requirement.worded(self.names))
        result = _public(precise_value(self.result, env, mpmath.mp.dps + 2))
        # Only a case of the formula that says so makes an answer undefined.
        if _has_nan(result) and _has_nan(
            precise_value(self.result.xreplace({sp.nan: sp.pi}), env, 2)
        ):
            raise ValueError("the formula has no value at these arguments")
        if self.record:
            return self.record(*result)
        return tuple(result) if isinstance(self.result, sp.Tuple) else result


def precise_value(formula: Basic, env: Environment, digits: int) -> Any:
    """The value of a task's formula, which may have nodes that the evaluator doesn't know."""
    if isinstance(formula, sp.Tuple):
        return [precise_value(part, env, digits) for part in formula]
    if isinstance(formula, Stack) and is_matrix(formula.body):
        index, _, size = formula.plate
        rows = (env.with_values({index: sp.S(k + 1)}) for k in range(int(env.precise(size))))
        return [precise_value(formula.body, row, digits) for row in rows]
    formula = formula.replace(lambda node: isinstance(node, Scatter), Scatter.written_out)
    return env.precise(formula.replace(Logarithm, lambda x: sp.log(x, evaluate=False)), digits)


def _has_nan(value: Any) -> bool:
    return any(map(_has_nan, value)) if isinstance(value, list) else bool(mpmath.isnan(value))


def _exact(value: Any, name: Symbol) -> Value:
    if np.ma.is_masked(value):
        raise ValueError(f"{name} must have no masked values")
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(_exact(part, name) for part in value)
    if hasattr(value, "_mpf_") and not isinstance(value, Basic) and mpmath.isfinite(value):
        sign, mantissa, exponent, _ = value._mpf_
        return Rational((-1) ** sign * int(mantissa)) * Rational(2) ** exponent
    try:
        return as_value(value, name)
    except SymbayesError as error:
        raise ValueError(error.message) from None


def _public(value: Any) -> Any:
    return [*map(_public, value)] if isinstance(value, list) else mpmath.mpf(value)
