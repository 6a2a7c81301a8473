"""The routines that reduce data to statistics, and merge the statistics of two batches."""

from collections.abc import Callable, Iterator, Sequence

from sympy import Basic, Dummy, Expr, Ge, Lt, S, Symbol

from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.indexed import names_in
from symbayes.export.calls import call
from symbayes.export.names import Names
from symbayes.export.plans.accuracy import LOST_DIGITS, TOLERANCE
from symbayes.export.plans.plan import (
    ABSENT,
    Argument,
    Assign,
    Callee,
    Check,
    EarlyReturn,
    Record,
    Routine,
    Step,
    Takes,
    Term,
    member,
    name,
)
from symbayes.export.plans.scope import Scope
from symbayes.export.plans.temporaries import with_names
from symbayes.export.rewrites.sufficient import Statistic
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import Requirement, constraint_met

RECORD, REDUCE, MERGE, VALID = "Statistics", "statistics", "merge_statistics", "valid_statistics"


class Stream:
    """`main` are the statistics that the posterior needs, and `extra` those for other questions.

    `settings` are the constants that the statistics were computed or checked with.
    """

    def __init__(
        self,
        inputs: Inputs,
        names: Names,
        main: Sequence[Statistic],
        extra: Sequence[Statistic],
        new_scope: Callable[[], Scope],
    ) -> None:
        self.inputs, self.names, self.new_scope = inputs, names, new_scope
        self.main, self.extra, self.all = main, extra, [*main, *extra]
        rows, self.requirements = set(inputs.rows), inputs.row_requirements
        used = frozenset().union(
            *(names_in(s.formula) for s in self.all), *(r.names for r in self.requirements)
        )
        self.symbols = inputs.with_sizes(n for n in inputs.core if n in used or n in rows)
        self.sizes = inputs.sample_sizes
        self.settings = [n for n in self.symbols if n not in rows and n not in self.sizes]
        self.fields = [*self.sizes, *self.settings, *(s.symbol for s in self.all)]
        self.carrier = inputs.rows[0]
        self.flag = names.fresh("complete")
        for symbol in self.fields:
            names(symbol)

    @property
    def facts(self) -> list[Requirement]:
        """What any statistics satisfy, whoever made them."""
        counts = (Constraint(size, Range.COUNT, "a size") for size in self.sizes)
        found = [requirement for count in counts for requirement in constraint_met(count)]
        known = self.new_scope()
        known.learn(self.requirements)
        for each in (s for s in self.main if not s.shape and s.kind not in ("largest", "smallest")):
            tests, words = [Lt(call("abs", each.symbol), S.Infinity, evaluate=False)], "finite"
            if each.is_square or (each.kind != "scatter" and known.is_met(Ge(each.summand, 0))):
                tests, words = (
                    [each.symbol >= 0, each.symbol < S.Infinity],
                    "finite, and not negative",
                )
            found.append(Requirement(tuple(tests), "{} must be " + words, (each.symbol,)))
        return found

    def record(self, describe: Callable[[Statistic], str]) -> Record:
        lines = tuple(f" {self.names(s.symbol)} = {describe(s)}" for s in self.all)
        optional = tuple(self.names(s.symbol) for s in self.extra)
        doc = ("All that the formulas need to know of the data.", *lines)
        return Record(RECORD, doc, tuple(map(self.names, self.fields)), optional)

    def _made(self, terms: Sequence[Term]) -> Term:
        return Term("record", tuple(terms), (RECORD, tuple(map(self.names, self.fields))))

    def _validated(self, statistics: Term) -> Term:
        return Term("call", (statistics,), Callee(VALID, private=True))

    def validating(self) -> Routine:
        scope = self.new_scope()
        given = scope.names.fresh("stats")
        for symbol in self.fields:
            scope.let(symbol, member(given, self.names(symbol)))
        floats = Assign((given,), Term("in_floats", (name(given),), RECORD))
        argument = Argument(given, Takes.STATISTICS, positional=True)
        steps: tuple[Step, ...] = (floats, *scope.checks(self.facts))
        doc = ("Statistics that some data could have.",)
        return Routine(VALID, doc, (argument,), steps, name(given), RECORD, private=True)

    def reducing(self, argument: Callable[[Symbol], Argument]) -> Routine:
        scope = self.new_scope()
        carrier = name(self.names(self.carrier))
        given = (*self.settings, *self.sizes)
        agreements = tuple(self._agreement(symbol, carrier.detail) for symbol in given)
        test = Term("is_record", (carrier,), RECORD)
        scope.steps.append(EarlyReturn(test, agreements, self._validated(carrier)))
        scope.take(self.symbols)
        own = [r for r in self.inputs.requirements if r.names <= set(self.symbols)]
        checks = scope.assumed(self.symbols) + scope.checks(own)
        values = []
        for statistic in self.all:
            for formula in statistic.passes:
                term = scope.term(formula)
                if statistic in self.extra:
                    term = Term("if", (name(self.flag), term, Term("nan")))
                values.append(Assign((self.names(statistic.symbol),), term))
                scope.let(statistic.symbol, batched=bool(scope.lower(scope.stable(formula)).batch))
        flag = [Argument(self.flag, Takes.FLAG, Term("true"))] * bool(self.extra)
        doc = [
            "Reduce the data to their sufficient statistics.",
            f"Pass the result as `{carrier.detail}`, in place of the data, or to `{MERGE}`.",
            *[f"Unless `{self.flag}`, those that the posterior doesn't need are NaN."] * len(flag),
        ]
        result = self._validated(self._made([name(self.names(f)) for f in self.fields]))
        steps = (*scope.steps, *scope.singles(), *checks, *values)
        sampling = frozenset(self.symbols).union(*(law.names for law in self.inputs.data_laws))
        arguments = (*(argument(n) for n in self.inputs.core if n in sampling), *flag)
        return Routine(REDUCE, tuple(doc), arguments, steps, result, RECORD)

    def _agreement(self, setting: Symbol, statistics: str) -> Check:
        own = self.names(setting)
        test = Term("agrees", (name(own), member(statistics, own)))
        return Check(test, f"the statistics were computed with another {own}")

    def merging(self) -> Routine:
        scope = self.new_scope()
        batches = scope.names.fresh("first"), scope.names.fresh("second")
        first, second = tables = [{field: Dummy() for field in self.fields} for _ in batches]
        for batch, table in zip(batches, tables, strict=True):
            for field, own in table.items():
                scope.lower.shapes[own] = self.inputs.shapes.get(field, ())
                scope.let(own, member(batch, self.names(field)))
        steps: list[Assign | Check] = []
        for setting in self.settings:
            both = tuple(scope.term(table[setting]) for table in tables)
            steps.append(
                Check(Term("agrees", both), f"the batches differ in {self.names(setting)}")
            )
            scope.let(setting, both[0])
        merged = {size: first[size] + second[size] for size in self.sizes}
        merged |= {setting: first[setting] for setting in self.settings}
        renames = [{k: v for k, v in table.items() if k not in self.settings} for table in tables]
        merged |= {s.symbol: s.merged(*renames) for s in self.all}
        products = [s for s in self.all if s.kind == "scatter" and not s.is_square]
        for statistic in (s for s in self.all if s.is_square):
            crossed = any(statistic.centres[0] in s.centres for s in products)
            shortfall = statistic.merging_shortfall(renames[0], renames[1], TOLERANCE, crossed)
            found, zero = scope.lower(shortfall).term, scope.lower(S.Zero).term
            # A statistic that was left out is NaN, which R won't compare.
            lost = Term("finite", (found,)), Term(">", (found, zero))
            why = f"{LOST_DIGITS}: subtract an offset from the data"
            steps.append(Check(Term("not", (Term("and", lost),)), why))
        result = self._made([scope.lower(merged[field]).term for field in self.fields])
        arguments = tuple(Argument(batch, Takes.STATISTICS, positional=True) for batch in batches)
        doc = ("The statistics of two batches of data together.",)
        labels = {scope.lower(f).term: label for label, f in self._merging_labels(*renames)}
        body, result = with_names(steps, result, labels, scope.names)
        return Routine(MERGE, doc, arguments, tuple(body), result, RECORD)

    def _merging_labels(self, *renames: dict[Basic, Basic]) -> Iterator[tuple[str, Expr]]:
        for statistic in (s for s in self.all if s.kind == "mean"):
            before, added = (statistic.mass.xreplace(table) for table in renames)
            old, new = (statistic.whole.xreplace(table) for table in renames)
            yield "total", before + added
            yield "share", call("share", added, before + added)
            yield f"{statistic.symbol.name}_gap", new - old

    def enter(self, scope: Scope, everything: bool) -> None:
        """Put the statistics of a routine's data into its scope."""
        held = scope.names.fresh("stats")
        flag = {self.flag: Term("false")} if self.extra and not everything else {}
        scope.steps.append(Assign((held,), scope.call(REDUCE, self.symbols, flag)))
        for symbol in self.fields:
            if symbol not in scope.known:
                scope.let(symbol, member(held, self.names(symbol)))
        scope.learn(
            [*self.facts, *(r for r in self.inputs.requirements if r.names <= {*self.symbols})]
        )
        for statistic in self.all:
            scope.facts = statistic.learnt(scope.facts)

    def argument(self, plain: Argument, symbol: Symbol) -> Argument:
        """Statistics stand in for all the arrays, in the place of the first."""
        if symbol == self.carrier:
            return Argument(plain.name, Takes.DATA_OR_STATISTICS)
        return Argument(plain.name, default=ABSENT) if symbol in self.inputs.rows else plain
