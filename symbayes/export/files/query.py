"""A problem as one SQL query, which reduces a table to statistics and updates each group."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sqlglot
from sympy import Basic, Expr, Float, S, Tuple

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Element, names_in, ordered
from symbayes.algebra.matrices import Entries, entry, is_matrix, shape_of
from symbayes.answers.solver import Solver
from symbayes.errors import ModelError, UnsupportedError
from symbayes.export.files.modules import Exported, heading
from symbayes.export.files.rows import about_one_row, by_rows
from symbayes.export.languages.spelling import Level, paragraphs
from symbayes.export.languages.sql import Sql, quoted
from symbayes.export.names import Names
from symbayes.export.plans.scope import Scope
from symbayes.export.rewrites.reduction import Reduced
from symbayes.export.rewrites.sufficient import Statistic
from symbayes.export.tasks.answering import Answering
from symbayes.export.tasks.contents import Contents, Wording
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import Requirement
from symbayes.export.tasks.task import POSTERIOR, Task
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.environment import Environment

_LONGEST_EXPRESSION = 20_000
_NOTES = (
    "A row with a NULL in a column that the model reads is skipped, and counted in skipped_rows. "
    "A row that the model can't have produced is counted in invalid_rows, and its group's results "
    "are NULL. So is a result that is infinite or undefined."
)


class Queries:
    """A problem's answers for a table, which serve any table and dialect."""

    def __init__(self, problem: Problem, wording: Wording) -> None:
        Solver(problem).validate()
        unpooled = about_one_row(problem)
        finds = tuple(find for find in problem.finds if find not in unpooled)
        self.problem = problem = by_rows(replace(problem, finds=finds))
        scalars = [n for n in Inputs(problem).parameters if n not in problem.shapes]
        usual = [Ask.of(kind, name) for name in scalars for kind in (Kind.MEAN, Kind.SD)]
        asked = {find.question for find in finds}
        extra = tuple(Find(question) for question in usual if question not in asked)
        names = Names([POSTERIOR], ignore_case=True)
        self.contents = Contents(Answering(problem, general=True), names, wording, None, extra)
        self.contents.left_out += [
            f"`find {wording.formula(find.question)}` is left out. It uses a value of a single row."
            for find in unpooled
        ]
        self.reduced = Reduced(self.contents.inputs, self.contents.tasks)
        self.tasks = [*map(self.reduced, self.contents.tasks)]

    def over(self, table: str, groups: Sequence[str], dialect: str) -> Exported:
        """`table` may have dots, as in schema.table, and double quotes around a part with one."""
        path = next(csv.reader([table.replace("\n", " ")], delimiter="."), [])
        if not all([path, *path, *groups]) or not all(n.isprintable() for n in (table, *groups)):
            raise ModelError("A table's or column's name is empty, or has a control character.")
        query = _Query(self, list(dict.fromkeys(groups)), Sql(dialect))
        text = sqlglot.transpile(query.text(path), write=dialect, pretty=True, identify=True)[0]
        left_out = [*self.contents.left_out, *query.left_out]
        doc = paragraphs([*heading(self.problem, self.contents), _NOTES, *left_out], 96)
        # Spark continues a comment after a backslash, and fills in ${...} even there.
        comment = "".join(
            f"-- {line}".replace("\\", "/").replace("${", "$ {").rstrip() + "\n" for line in doc
        )
        return Exported(f"{comment}{text};\n", tuple(left_out))


class _Query:
    def __init__(self, answers: Queries, groups: list[str], sql: Sql) -> None:
        contents, tasks, self.reduced = answers.contents, answers.tasks, answers.reduced
        self.inputs, self.groups, self.sql = contents.inputs, groups, sql
        (self.size,) = self.inputs.sample_sizes
        self.left_out: list[str] = []
        names = Names(ignore_case=True)
        names.claim(frozenset(self.inputs.core).union(*(task.names for task in contents.tasks)))
        self.scope = Scope(self.inputs, names, self.reduced.large, broadcast=False)
        self.own = {
            key: quoted(self.scope.names.fresh(key))
            for key in ("status", "valid", "skipped_rows", "invalid_rows")
        }
        self.keys = [quoted(self.scope.names.fresh(group)) for group in groups]
        self.tasks = [
            task for task in tasks if self._is_possible(task, task.name in contents.optional)
        ]
        if not self.tasks:
            reasons = " ".join([*contents.left_out, *self.left_out])
            raise UnsupportedError("Nothing here can be written as a query.", reasons)
        used = frozenset().union(*(task.names for task in self.tasks))
        self.statistics = self.reduced.reducer.used_by(used)
        wanted = used.union(self.inputs.core).difference(self.reduced.reducer.found, [self.size])
        self.columns = [n for n in ordered(wanted) if n not in self.inputs.problem.values]
        self.constants = [
            n for n in ordered(wanted) if n not in self.columns and n not in self.inputs.shapes
        ]
        self.settings = [n for n in self.columns if n not in self.inputs.rows]

    def _is_possible(self, task: Task, optional: bool) -> bool:
        try:
            statistics = self.reduced.reducer.used_by(task.names)
            if not task.names.isdisjoint(self.inputs.unknowns):
                raise UnsupportedError("It depends on the value of an unknown.")
            if not task.names.isdisjoint(self.inputs.rows):
                raise UnsupportedError("It needs more of the data than their sums.")
            if any(name in self.inputs.shapes for name in task.names):
                raise self.sql.lacks("vectors or matrices")
            for formula in (*(s.summand for s in statistics), *(f for _, f in _columns(task))):
                self._spelt(formula)
            self._all(task.requirements)
        except UnsupportedError as error:
            if not optional:
                self.left_out.append(f"`{task.name}` is left out. {error.message}")
            return False
        return True

    def _spelt(self, formula: Basic, least: Level = Level.LOOSE) -> str:
        """A row's cell is its column."""
        if formula.has(Entries) or (isinstance(formula, Expr) and is_matrix(formula)):
            raise self.sql.lacks("vectors or matrices")
        formula = _folded(formula.xreplace({cell: cell.base for cell in formula.atoms(Element)}))
        for symbol in ordered(names_in(formula) - self.scope.known):
            self.scope.let(symbol)
        text = self.sql(self.scope.term(formula), least)
        if len(text) > _LONGEST_EXPRESSION:
            raise UnsupportedError("Its formula is too long for a query.")
        return text

    def _all(self, requirements: Iterable[Requirement]) -> list[str]:
        tests = dict.fromkeys(test for requirement in requirements for test in requirement.tests)
        return [self._spelt(test, Level.COMPARISON) for test in tests if test is not S.true]

    def text(self, path: Sequence[str]) -> str:
        tables = Names(path[-1:], ignore_case=True)
        constants, *names = (
            quoted(tables.fresh(n))
            for n in ("constants", "cells", "checked", "centred", "totals", "updated")
        )
        cells, checked, centred, totals, updated = names
        values = self.inputs.problem.values
        joined, stages = "", {}
        if self.constants:
            listed = (
                f"CAST({float(values[n])!r} AS DOUBLE) AS {self._spelt(n)}" for n in self.constants
            )
            joined, stages[constants] = f" CROSS JOIN {constants}", f"SELECT {', '.join(listed)}"
        stages[cells] = f"SELECT {', '.join(self._cells())} FROM {'.'.join(map(quoted, path))} AS t"
        stages[checked] = f"SELECT *, {self._status()} AS {self.own['status']} FROM {cells}{joined}"
        if windows := list(self._windows()):
            stages[centred] = f"SELECT *, {', '.join(windows)} FROM {checked}"
        grouping = f" GROUP BY {', '.join(self.keys)}" * bool(self.keys)
        source = centred if windows else checked
        stages[totals] = (
            f"SELECT {', '.join([*self.keys, *self._totals()])} FROM {source}{grouping}"
        )
        stages[updated] = f"SELECT *, {', '.join(self._updates())} FROM {totals}{joined}"
        order = f" ORDER BY {', '.join(map(str, range(1, len(self.keys) + 1)))}" * bool(self.keys)
        earlier = ", ".join(f"{name} AS ({select})" for name, select in stages.items())
        return f"WITH {earlier} SELECT {', '.join(self._results())} FROM {updated}{order}"

    def _cells(self) -> Iterator[str]:
        for group, key in zip(self.groups, self.keys, strict=True):
            yield f"t.{quoted(group)} AS {key}"
        for symbol in self.columns:
            cell = f"t.{quoted(symbol.name)}"
            value = f"CAST({cell} AS DOUBLE)"
            if self.sql.dialect == "sqlite":
                # SQLite would read any text as 0. Infinity makes the row invalid.
                value = f"CASE WHEN {value} <> {cell} THEN 9e999 ELSE {value} END"
            elif self.sql.dialect == "spark":
                # Spark would read text as NULL.
                marked = f"COALESCE({value}, CAST('NaN' AS DOUBLE))"
                value = f"CASE WHEN {cell} IS NOT NULL THEN {marked} END"
            yield f"{value} AS {self._spelt(symbol)}"

    def _status(self) -> str:
        columns = [*map(self._spelt, self.columns)]
        tests = [f"ABS({column}) < 1e308" for column in columns]
        tests += self._all(self.inputs.row_requirements)
        terms = (part for s in self.statistics for part in (*_bodies(s), s.weight))
        undefined = dict.fromkeys(
            f"{self._spelt(t, Level.SUM)} IS NULL"
            for t in terms
            if t.args and not isinstance(t, Element)
        )
        cases = [
            (" OR ".join(f"{column} IS NULL" for column in columns), "skipped"),
            (f"NOT ({' AND '.join(tests)})", "invalid"),
            *[(" OR ".join(undefined), "invalid")] * bool(undefined),
        ]
        return (
            f"CASE {' '.join(f'WHEN {test} THEN {word!r}' for test, word in cases)} ELSE 'used' END"
        )

    def _if(self, value: str, status: str = "used") -> str:
        return f"CASE WHEN {self.own['status']} = '{status}' THEN {value} END"

    def _in_one_pass(self, statistic: Statistic) -> bool:
        """Whether the engine has a centred aggregate for a scatter."""
        return statistic.weight == 1 and self.sql.dialect != "sqlite"

    def _mean(self, statistic: Statistic, over: str = "") -> str:
        terms = self._if(self._spelt(statistic.summand))
        weights = self._if(self._spelt(statistic.weight))
        mean = f"SUM({terms}){over} / NULLIF(SUM({weights}){over}, 0)"
        mean = f"AVG({terms}){over}" if statistic.weight == 1 else mean
        return f"COALESCE({self._if_constant(statistic.body, over=over)}, {mean})"

    def _if_constant(self, formula: Basic, then: str = "", over: str = "") -> str:
        """`then`, or the formula's value, if a group has only one. Sums of it would be rounded."""
        cell = self._if(self._spelt(formula))
        least, most = f"MIN({cell}){over}", f"MAX({cell}){over}"
        return f"CASE WHEN {least} = {most} THEN {then or least} END"

    def _windows(self) -> Iterator[str]:
        """Each row with its group's means, to be centred on them."""
        scatters = (s for s in self.statistics if s.kind == "scatter" and not self._in_one_pass(s))
        over = f" OVER ({('PARTITION BY ' + ', '.join(self.keys)) * bool(self.keys)})"
        for centre in dict.fromkeys(centre for scatter in scatters for centre in scatter.centres):
            yield f"{self._mean(self.reduced.reducer.found[centre], over)} AS {self._spelt(centre)}"

    def _aggregate(self, statistic: Statistic) -> str:
        if statistic.kind == "mean":
            return f"COALESCE({self._mean(statistic)}, 0)"
        if statistic.kind == "scatter" and self._in_one_pass(statistic):
            parts = dict.fromkeys(self._if(self._spelt(part)) for part in statistic.body)
            function = "VAR_POP" if len(parts) == 1 else "COVAR_POP"
            zeros = (self._if_constant(part, "0") for part in dict.fromkeys(statistic.body))
            scatter = f"{function}({', '.join(parts)}) * COUNT({self._if('1')})"
            return f"COALESCE({', '.join(zeros)}, {scatter}, 0)"
        extremes = {"largest": ("MAX", "-1e308"), "smallest": ("MIN", "1e308")}
        function, empty = extremes.get(statistic.kind, ("SUM", "0"))
        return f"COALESCE({function}({self._if(self._spelt(statistic.summand))}), {empty})"

    def _totals(self) -> Iterator[str]:
        yield f"CAST(COUNT({self._if('1')}) AS DOUBLE) AS {self._spelt(self.size)}"
        yield f"COUNT({self._if('1', 'skipped')}) AS {self.own['skipped_rows']}"
        yield f"COUNT({self._if('1', 'invalid')}) AS {self.own['invalid_rows']}"
        for setting in self.settings:
            yield f"{self._if_constant(setting)} AS {self._spelt(setting)}"
        for statistic in self.statistics:
            yield f"{self._aggregate(statistic)} AS {self._spelt(statistic.symbol)}"

    def _updates(self) -> Iterator[str]:
        at_hand = {*self.constants, *self.settings, self.size}
        tests = [f"{self.own['invalid_rows']} = 0"]
        tests += [f"{self._spelt(setting)} IS NOT NULL" for setting in self.settings]
        tests += self._all(r for r in self.inputs.requirements if r.names <= at_hand)
        posterior, updated = self.reduced.posterior, self.reduced.updated
        if posterior and updated and self.tasks[0].name == POSTERIOR:
            tests += self._all(posterior.requirements)
            for symbol, formula in zip(updated.symbols, posterior.result, strict=True):
                if not is_matrix(formula):
                    self.scope.names.call_it(symbol, f"{symbol.name}_n")
                    value = self._spelt(formula)
                    value = value if names_in(formula) else f"CAST({value} AS DOUBLE)"
                    yield f"{value} AS {self._spelt(symbol)}"
        yield f"{' AND '.join(dict.fromkeys(tests))} AS {self.own['valid']}"

    def _results(self) -> Iterator[str]:
        names = Names(self.groups, ignore_case=True)
        yield from (f"{key} AS {quoted(g)}" for key, g in zip(self.keys, self.groups, strict=True))
        yield f"CAST({self._spelt(self.size)} AS BIGINT) AS {quoted(names.fresh('used_rows'))}"
        for count in ("skipped_rows", "invalid_rows"):
            yield f"{self.own[count]} AS {quoted(names.fresh(count))}"
        for task in map(self._shortened, self.tasks):
            tests = " AND ".join([self.own["valid"], *self._all(task.requirements)])
            for label, formula in _columns(task):
                value = f"CASE WHEN {tests} THEN {self._spelt(formula)} END"
                if formula.has(When, Indicator) or not names_in(formula):
                    value = f"CAST({value} AS DOUBLE)"
                yield f"{value} AS {quoted(names.fresh(label))}"

    def _shortened(self, task: Task) -> Task:
        """The task in the posterior's parameters, which are columns by now."""
        updated = self.reduced.updated
        if updated is None or self.tasks[0].name != POSTERIOR:
            return task
        if task.name == POSTERIOR:
            pairs = zip(updated.symbols, task.result, strict=True)
            named = (formula if is_matrix(formula) else symbol for symbol, formula in pairs)
            return replace(task, result=Tuple(*named), requirements=())
        short = self.reduced.through_posterior(task)
        return short if short and short.names.isdisjoint(updated.shapes) else task


def _bodies(statistic: Statistic) -> Sequence[Basic]:
    return statistic.body.args if statistic.kind == "scatter" else [statistic.body]


def _columns(task: Task) -> Iterator[tuple[str, Basic]]:
    """Each number that a task gives, with a name for its column."""

    def flattened(label: str, formula: Basic) -> Iterator[tuple[str, Basic]]:
        if isinstance(formula, Tuple):
            parts = list(formula)
        elif is_matrix(formula) and (shape := shape_of(formula))[0].is_Integer and shape[1] == 1:
            parts = [entry(formula, k + 1) for k in range(shape[0])]
        else:
            yield label, formula
            return
        ends = ("lower", "upper") if task.is_interval else range(1, len(parts) + 1)
        for end, part in zip(ends, parts, strict=True):
            yield from flattened(f"{label}_{end}", part)

    if not task.fields:
        yield from flattened(task.name, task.result)
    prefix = f"{task.name}_" * (task.name != POSTERIOR)
    for field, formula in zip(task.fields, task.result.args, strict=False):
        yield from flattened(prefix + field, formula)


def _folded(formula: Basic) -> Basic:
    """The formula with each function of numbers worked out, such as a normal's quantile."""
    if not formula.args:
        return formula
    if formula.is_Function and isinstance(formula, Expr) and not names_in(formula):
        value = Environment({}).precise(formula, 17)
        if 1e-300 < abs(value) < 1e300:
            return Float(value, 17)
    args = tuple(map(_folded, formula.args))
    return formula if args == formula.args else formula.func(*args)
