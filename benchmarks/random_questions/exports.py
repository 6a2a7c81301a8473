"""The routes to an answer that go through generated code, which gets the true values as it runs."""

import inspect
import re
import sys
import tempfile
from functools import cache, lru_cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import symbayes as sb
from symbayes.cli.export import wording_for
from symbayes.export.files.query import Queries
from symbayes.export.languages.r import R
from symbayes.notation import read_problem

from .cases import Result, flat
from .routes import File, Subs
from .trees import spelt

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from generated import PythonOrR, in_r, loaded, module_for, run_r

_FAULT_IN_R = re.compile("not found|could not find|converted from|conformable|argument|TRUE/FALSE")


def _as_floats(value):
    if isinstance(value, tuple) and isinstance(value[0], tuple) and len({*map(len, value)}) > 1:
        return tuple(map(_as_floats, value))
    return np.array(value, dtype=float) if isinstance(value, tuple) else float(value)


def _call(case, function_from):
    """A function, and the values that it needs or that must take the place of its defaults.

    What a function has no argument for can be changed only in the file.
    """
    function = function_from(case.model.text(case.others))
    if function and not case.moved.keys() <= inspect.signature(function).parameters.keys():
        function, moved = function_from(case.model.text()), {}
    else:
        moved = case.moved
    if function is None:
        return None, {}
    known = case.model.known
    needed = [
        name
        for name, p in inspect.signature(function).parameters.items()
        if p.default is p.empty or (p.default is None and name not in case.model.sizes)
    ]
    return function, {name: _as_floats(known[name]) for name in [*needed, *moved] if name in known}


def _called(function, arguments):
    if function is None:
        return Result(verdict="unanswered", detail="It is left out.")
    try:
        return Result.near(function(**arguments))
    except ValueError as error:
        if re.search("broadcast|matmul|inhomogeneous|ambiguous", str(error)):
            raise
        return Result(verdict="refused", detail=str(error))


class Lambdify(File):
    head = Subs.head

    def results(self, case, questions):
        parsed = cache(sb.parse)
        for question in questions:
            yield _called(*_call(case, lambda text, q=question: parsed(text).lambdify(str(q))))


def _name(case, question):
    return f"answer{'ABCDEFGHIJ'[[*case.exact].index(question)]}".lower()


class Python(Lambdify):
    def line(self, case, question):
        return f"find {question} as {_name(case, question)}"

    def calls(self, case, questions):
        finds = "".join(f"{self.line(case, question)}\n" for question in questions)
        for question in questions:
            name = _name(case, question)
            yield _call(case, lambda text, n=name: _functions(text + finds).get(n))

    def results(self, case, questions):
        return [_called(*call) for call in self.calls(case, questions)]


@lru_cache(16)
def _functions(text):
    """Each function of the Python module, which keeps the plan for R."""
    planned = module_for(read_problem(text), PythonOrR())
    module = vars(loaded(planned.exported.code))
    functions = {name: value for name, value in module.items() if inspect.isfunction(value)}
    for function in functions.values():
        function.r_code = cache(lambda: planned.spelt_in(R()).code)
    return functions


class RScript(Python):
    def results(self, case, questions):
        jobs = {}
        for question, (function, given) in zip(questions, self.calls(case, questions), strict=True):
            code = function.r_code() if function else ""
            if f"\n{_name(case, question)} <- " in code:
                arguments = ", ".join(f"{name} = {in_r(value)}" for name, value in given.items())
                jobs[question] = code, [f"{function.__name__}({arguments})"]
        with tempfile.TemporaryDirectory() as folder:
            found = (
                dict(zip(jobs, run_r([*jobs.values()], Path(folder)), strict=True)) if jobs else {}
            )
        for question in questions:
            match found.get(question):
                case None:
                    yield Result(verdict="unanswered", detail="It is left out.")
                case [str(message)]:
                    verdict = "traceback" if _FAULT_IN_R.search(message) else "refused"
                    yield Result(verdict=verdict, detail=message)
                case [numbers]:
                    yield Result.near(numbers)


class Sql(Python):
    """The table has a group with the true values, and one with the others."""

    def head(self, case):
        columns = [n for n, v in case.moved.items() if n not in case.model.data and np.ndim(v) == 0]
        lists = {n: v for n, v in case.others.items() if n in case.model.data}
        given = ", ".join(f"{name} = {spelt(value)}" for name, value in case.model.known.items())
        return f"{case.model.text(lists, columns)}# The table has {given}.\n"

    def results(self, case, questions):
        problem, model = read_problem(self.text(case, questions)), case.model
        query = Queries(problem, wording_for(problem)).over("observations", ["site"], "duckdb").code
        groups = {"true": model.known, "other": model.assigned(model.known, case.others)}
        rows = [row for site, at in groups.items() for row in _rows(site, at)]
        with duckdb.connect(config={"threads": 1}) as database:
            database.register("observations", pd.DataFrame(rows))
            found = database.sql(query).df().set_index("site").loc["true"]
        for question in questions:
            cells = [v for column, v in found.items() if column.startswith(_name(case, question))]
            if not cells:
                yield Result(verdict="unanswered", detail="It is left out.")
            elif pd.isna(cells).any() and pd.notna(found["why_null"]):
                yield Result(verdict="refused", detail=found["why_null"])
            else:
                yield Result.near(cells)


def _rows(site, at):
    count = len(at["x"]) if isinstance(at["x"], tuple) else 1
    columns = {
        name: value if isinstance(value, tuple) else [value] * count for name, value in at.items()
    }
    columns = {name: flat(value) for name, value in columns.items() if len(value) == count}
    return [{"site": site} | {name: v[row] for name, v in columns.items()} for row in range(count)]
