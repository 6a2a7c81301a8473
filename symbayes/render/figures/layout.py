"""A whole figure: a panel for each subject, and a row for each row of `vary`."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sympy import Expr

from symbayes.answers.solver import Solver
from symbayes.errors import LimitError
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.render.compose.statement import data_box
from symbayes.render.figures import subjects
from symbayes.render.figures.canvas import Picture, caption, panels
from symbayes.render.figures.contours import Contours
from symbayes.render.figures.curves import Curves
from symbayes.render.figures.intervals import Intervals
from symbayes.render.figures.profiles import hull
from symbayes.render.formula import text, typesetter
from symbayes.render.formula.linear import as_text

Panel = Curves | Contours | Intervals

MOST_ROWS = 12


def plot(
    solver: Solver, questions: Sequence[Expr] = (), ax: Any = None, level: float | None = None
) -> Any:
    """Draws on `ax` and returns it or, with none, returns a new `Picture`.

    With no questions it shows what the problem asks about: on a single Axes, the first of that.
    """
    problem, rows = solver.problem, solver.rows or [solver]
    if level is not None and not 0 < level < 1:
        raise ValueError(f"The level must lie strictly between 0 and 1, but it is {level}.")
    if len(rows) > MOST_ROWS:
        raise LimitError(
            f"A figure has at most {MOST_ROWS} rows, but `vary` has {len(rows)}.", "Keep fewer."
        )
    asks = [ask for question in questions for ask in subjects.checked_subjects(problem, question)]
    room = 2 if solver.rows else subjects.MOST_SUBJECTS
    room = room if ax is None else max(1, np.size(np.asarray(ax, dtype=object)) // len(rows))
    asks = asks or subjects.default_subjects(problem)[:room]
    table = [[_panel(row, ask, level) for ask in asks] for row in rows]
    return _varied(problem, table, ax) if solver.rows else _plain(problem, asks, table[0], ax)


def _panel(solver: Solver, ask: Ask, level: float | None) -> Panel:
    subjects.require_values(solver, ask)
    if len(ask.operands) == 2:
        return Contours.of(solver, ask, level)
    if subjects.is_array(ask.operands[0], solver.problem):
        return Intervals.of(solver, ask, level)
    return Curves.of(solver, ask, level)


def _plain(problem: Problem, asks: list[Ask], shown: list[Panel], ax: Any) -> Any:
    height = 3.0 if len(shown) == 1 else 2.5
    columns = 2 if len(shown) > 3 and ax is None else 1
    result, axes = panels(ax, ceil(len(shown) / columns), columns, height, problem.title)
    for spare in axes[len(shown) :]:
        spare.remove()
    for each, ask, panel in zip(axes, asks, shown, strict=False):
        panel.draw(each, panel.window)
        if ask.given and [a.operands for a in asks].count(ask.operands) > 1:
            caption(each, text(ask, problem))
        if each.get_legend_handles_labels()[0]:
            each.legend(frameon=False, fontsize="small")
    return result


def _varied(problem: Problem, table: list[list[Panel]], ax: Any) -> Any:
    """The rows share each column's axis, so that they can be compared by eye."""
    windows = [hull([panel.window for panel in column]) for column in zip(*table, strict=True)]
    result, axes = panels(ax, len(table), len(windows), 1.2, problem.title, shared=True)
    printer, places = typesetter(problem), iter(axes)
    for values, row in zip(problem.rows, table, strict=True):
        words = (f"{text(n, problem)} = {as_text(data_box(printer, v))}" for n, v in values.items())
        setting = ", ".join(words)
        for panel, window in zip(row, windows, strict=True):
            each = next(places)
            panel.draw(each, window)
            caption(each, setting if panel is row[0] else "")
            if row is not table[-1]:
                each.set_xlabel("")
    _one_legend(result, axes[0])
    return result


def _one_legend(result: Any, first: Axes) -> None:
    handles, labels = first.get_legend_handles_labels()
    if handles and isinstance(result, Picture):
        result.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    elif handles:
        first.legend(frameon=False, fontsize="small")
