"""The routes to an answer that go through the solver.

Most start from a file that has other values, and must put the true ones in their place.
"""

import re
from dataclasses import replace
from operator import attrgetter, methodcaller

import numpy as np
import sympy as sp

import symbayes as sb
from symbayes.answers.solver import solve
from symbayes.check import check
from symbayes.notation import read_find, read_problem
from symbayes.render.json_lines import answers_json

from .cases import Result, flat
from .trees import Ask, Form, spelt, value_of, with_each_ask

STATED_ERRORS = 6
"""A sampled answer states its standard error. Six of them are passed once in 500 million."""
UNSTATED_ERROR = 0.05
"""What sampling may cost, relatively, where nothing says whether it was used."""
CLAIMED_DIGITS = 4


class InapplicableError(Exception):
    """The route has no way to put this question."""


class File:
    """The values are written in the file."""

    row = None

    def head(self, case):
        return case.model.text()

    def line(self, case, question):
        return f"find {question}"

    def text(self, case, questions):
        return self.head(case) + "".join(f"{self.line(case, q)}\n" for q in questions)

    def results(self, case, questions):
        solution = solve(read_problem(self.text(case, questions)))
        for answer, record in zip(solution.answers, answers_json(solution), strict=True):
            if self.row is not None and answer.rows:
                answer, record = answer.rows[self.row], record["rows"][self.row]
            if record["method"] == "none" or record["value"] is None:
                verdict = "withheld" if answer.withheld else "unanswered"
                yield Result(verdict=verdict, detail=record.get("message", "It has no value."))
                continue
            numbers = [np.nan if v == "undefined" else v for v in np.ravel(record["value"])]
            margin = STATED_ERRORS * float(record.get("error", 0))
            yield Result.near(numbers, margin, detail=record["method"], checked=answer.checked)


class Bar(File):
    def head(self, case):
        return case.model.text(case.others)

    def line(self, case, question):
        if any(f"for {name})" in str(question) for name in case.moved):
            raise InapplicableError
        return f"find {with_each_ask(question, lambda ask: self._moved(case, ask))}"

    def _moved(self, case, ask):
        model, moved = case.model, case.moved
        if not moved or ask.kind == "evidence":
            raise InapplicableError
        values = {
            name: with_each_ask(value, lambda inner: self._moved(case, inner))
            for name, value in ask.values
        }
        moved_data = {name for name in moved if name in model.data} - {*values}
        names = [*ask.names, *(model.data if moved_data and ask.takes_all_data(model) else ())]
        # Data that a question leaves out can't have a value, though they may settle a size.
        hidden = moved_data.difference(names)
        settled = [model.assigned(model.known, {name: case.others[name]}) for name in hidden]
        if any(at.get("n") != model.known.get("n") for at in settled):
            raise InapplicableError
        values = {name: spelt(v) for name, v in moved.items() if name not in hidden} | values
        names = tuple(name for name in names if name not in values)
        return replace(ask, names=names, values=tuple(values.items()))


class Vary(File):
    row = 1

    def head(self, case):
        if not case.moved:
            raise InapplicableError
        rows = [", ".join(map(spelt, row.values())) for row in (case.others, case.moved)]
        rows = [f"({row})" if len(case.moved) > 1 else row for row in rows]
        vary = f"vary {', '.join(case.moved)} in [{', '.join(rows)}]\n"
        return case.model.text(without=case.moved) + vary


class Subs(File):
    """The methods of a `Posterior` after `subs`. Arithmetic between them is done here."""

    def head(self, case):
        given = ", ".join(f"{name} = {spelt(value)}" for name, value in case.moved.items())
        return f"{case.model.text(case.others)}# Then put in {given}.\n"

    def line(self, case, question):
        def require_flat(ask):
            parts = [*ask.operands, *ask.events, *dict(ask.values).values()]
            is_known = ask.kind in _OF_A_MARGINAL | _OF_THE_POSTERIOR
            if not is_known or any(isinstance(part, Ask | Form) for part in parts):
                raise InapplicableError

        with_each_ask(question, require_flat)
        return super().line(case, question)

    def results(self, case, questions):
        text = self.head(case)
        problem, read = sb.parse(text), read_problem(text)

        def answer(ask, at):
            def indexed(text):
                return re.sub(r"\bk\b", str(at.get("k")), text)

            subject = case.model.parameters[0].text
            law = problem.find(indexed(f"{'prior ' * ask.prior}{subject}{ask.bar}"))
            law = law.subs({name: as_sympy(value) for name, value in case.moved.items()})
            law = law.laplace() if ask.laplace else law
            operands = read_find(read, indexed(str(ask))).question.operands
            if ask.kind in _OF_A_MARGINAL:
                law, operands = law.marginal(operands[0]), operands[1:]
            name = (_OF_A_MARGINAL | _OF_THE_POSTERIOR)[ask.kind]
            found = (methodcaller(name, *operands) if operands else attrgetter(name))(law)
            numbers = flat(found)
            return numbers if len(numbers) > 1 else numbers[0]

        # These methods state no error, so they are allowed that of the file's answer.
        for question in questions:
            found, plain = flat(value_of(question, {}, answer)), case.from_the_file[question]
            yield Result.near(found, UNSTATED_ERROR * abs(found) if plain.verdict else plain.width)


_OF_THE_POSTERIOR = {
    "E": "expect", "P": "probability", "Cov": "covariance", "evidence": "evidence",
    "bayes_factor": "bayes_factor",
}  # fmt: skip
_OF_A_MARGINAL = {"Var": "variance", "SD": "sd"} | {
    kind: kind for kind in ("median", "quantile", "interval", "pdf", "mode", "hdi")
}


def as_sympy(value):
    return [*map(as_sympy, value)] if isinstance(value, tuple) else sp.Rational(value)


class Claim(File):
    """The true value, rounded, must be judged right, and one that is off by 3% must not be."""

    def line(self, case, question):
        truth = case.truths.get(question)
        if truth is None or len(truth.numbers) > 1 or not np.isfinite(truth.numbers[0]):
            raise InapplicableError
        value = truth.numbers[0] if abs(truth.numbers[0]) > 1e-12 else 0
        doubt = truth.width + 1e-7 * abs(value)
        for digits in range(CLAIMED_DIGITS, 1, -1):
            low, high = (f"{value + side * doubt:#.{digits}g}" for side in (-1, 1))
            if low == high:
                spoilt = f"{(value or 1) * 1.03:#.{CLAIMED_DIGITS}g}"
                if low.endswith("."):  # A whole number is exact.
                    raise InapplicableError
                return f"claim {question} = {low}\nclaim {question} = {spoilt}"
        raise InapplicableError

    def results(self, case, questions):
        verdicts = check(read_problem(self.text(case, questions))).verdicts
        for true, spoilt in zip(verdicts[::2], verdicts[1::2], strict=True):
            if true.outcome == "wrong" or spoilt.outcome == "right":
                detail = f"the true claim is {true.outcome}, and the spoilt one {spoilt.outcome}"
                yield Result(verdict="wrong", detail=detail)
            elif true.outcome == "right":
                yield Result(verdict="right")
            else:
                yield Result(verdict="unanswered", detail=true.reason)
