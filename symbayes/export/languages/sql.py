"""The plan's terms as SQL expressions, in SQLGlot's own dialect. NULL stands for no value."""

from collections.abc import Mapping
from typing import ClassVar

from sqlglot import exp

from symbayes.export.languages.spelling import Level, Speller, Spelt
from symbayes.export.plans.plan import Term, number

_SAME = "sqrt sin cos tan asin acos atan atan2 floor sign abs"


def quoted(identifier: str) -> str:
    return exp.to_identifier(identifier, quoted=True).sql()


class Sql(Speller):
    """Only DuckDB has a log gamma function. No dialect has a distribution function."""

    title = "SQL"
    logic = ("AND", "OR")
    comparisons: ClassVar[Mapping[str, str]] = {**Speller.comparisons, "==": "=", "!=": "<>"}
    templates: ClassVar[Mapping[str, str | Spelt]] = {
        **{op: f"{op.upper()}({{all}})" for op in _SAME.split()},
        "pi": "PI()",
        "infinity": "NULL",
        "nan": "NULL",
        "true": "TRUE",
        "false": "FALSE",
        "not": ("NOT {a[0]}", Level.LOGIC),
        "when": "CASE WHEN {0} THEN {1} ELSE {2} END",
        "ceiling": "CEIL({0})",
        "maximum": "GREATEST({all})",
        "minimum": "LEAST({all})",
        "power": "POWER({all})",
        "share": "COALESCE({a[0]} / NULLIF({1}, 0), 0)",
        # Engines raise an error for the log of 0, and PostgreSQL for an underflow.
        "log": "LN(NULLIF({0}, 0))",
        "exp": "CASE WHEN {0} < -700 THEN 0 ELSE EXP({0}) END",
        "log1p": "CASE WHEN ABS({0}) < 1e-4 THEN {a[0]} * (1 - {a[0]} * (0.5 - {a[0]} / 3))"
        " ELSE LN(NULLIF(1 + {a[0]}, 0)) END",
        "expm1": "CASE WHEN ABS({0}) < 1e-4 THEN {a[0]} * (1 + {a[0]} * (0.5 + {a[0]} / 6))"
        " WHEN {0} < -700 THEN -1 ELSE EXP({0}) - 1 END",
    }

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def _name(self, term: Term) -> str:
        return quoted(term.detail)

    def _divide(self, term: Term) -> Spelt:
        above, below = term.args
        if below.op == "number":
            return super()._divide(term)
        return f"{self(above, Level.PRODUCT)} / NULLIF({self(below)}, 0)", Level.PRODUCT

    def spelt(self, term: Term) -> Spelt:
        if term.op in ("<", "<=") and term.args[1].op == "infinity":
            # NaN is greater than any number in some engines, and NULL in the others.
            return f"{self(term.args[0], Level.SUM)} < 1e308", Level.COMPARISON
        return super().spelt(term)

    def _peak(self, term: Term) -> str:
        floored = (f"COALESCE({self(arg)}, -1e300)" for arg in term.args)
        return f"GREATEST({', '.join(floored)}, -1e300)"

    def _xlogy(self, term: Term, log: str = "log") -> str:
        times, operand = term.args
        product = Term("multiply", (times, Term(log, (operand,))))
        return self(Term("when", (Term("==", (times, number(0))), number(0), product)))

    def _xlog1py(self, term: Term) -> str:
        return self._xlogy(term, "log1p")

    def _log_ratio(self, term: Term) -> str:
        top, bottom, gap = term.args
        far = Term("<", (top, Term("divide", (bottom, number(2)))))
        logs = (
            Term(op, (Term("divide", (x, bottom)),)) for op, x in (("log", top), ("log1p", gap))
        )
        return self(Term("when", (far, *logs)))

    def _log_gamma(self, term: Term) -> str:
        if self.dialect != "duckdb":
            raise self.lacks("log gamma function, except in DuckDB")
        return f"LGAMMA({self(term.args[0])})"

    def _log_rising(self, term: Term) -> str:
        """By Stirling's formula where both log gammas are huge."""
        start, steps = term.args
        end = Term("add", term.args)
        a, k, b = (self(part, Level.ATOM) for part in (start, steps, end))
        ratio = self(Term("log_ratio", (end, start, steps)))
        series = f"({a} - 0.5) * {ratio} + {k} * (LN({b}) - 1) + (1 / {b} - 1 / {a}) / 12"
        direct = " - ".join(self(Term("log_gamma", (part,))) for part in (end, start))
        return f"CASE WHEN LEAST({a}, {b}) > 1000 THEN {series} ELSE {direct} END"
