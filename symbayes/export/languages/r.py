"""A plan as one file of base R."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import ClassVar

from symbayes.export.languages.lines import Breaker
from symbayes.export.languages.spelling import Language, Level, Spelt, paragraphs
from symbayes.export.plans.plan import (
    MANY,
    Argument,
    Assign,
    Check,
    EarlyReturn,
    ForEach,
    Loop,
    Note,
    Record,
    Routine,
    Single,
    Step,
    Takes,
    Term,
    Update,
    parts_of,
)

WIDTH = 80
_broken = Breaker(WIDTH, "  ", brackets=False)

_SAME = """exp expm1 log log1p sqrt sin cos tan asin acos atan atan2 sinh cosh tanh floor ceiling
sign abs"""
_RENAMED = {
    "log_gamma": "lgamma", "expit": "plogis", "logit": "qlogis", "normal_cdf": "pnorm",
    "normal_quantile": "qnorm", "maximum": "pmax", "minimum": "pmin", "length": "length",
    "transpose": "t", "det": "det", "vector": "c",
    "cross_product": "crossprod",
}  # fmt: skip
_DRAWS_OF_ARRAYS = ("draw_dirichlet", "draw_mv_normal", "draw_wishart", "draw_multinomial")
_KEYWORDS = """if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA
NA_integer_ NA_real_ NA_character_ NA_complex_ pi"""
_USED = """structure list2env environment inherits replicate rowSums colSums apply sum max min
matrix c list return nrow ncol length dim rbind"""


@cache
def _runtime() -> dict[str, str]:
    names = ("runtime.R", "quadrature_runtime.R")
    sources = (files(__package__).joinpath(name).read_text(encoding="utf-8") for name in names)
    blocks = [block for source in sources for block in source.strip().split("\n\n")[1:]]
    return {re.findall(r"^([\w.]+) <- ", block, re.M)[0]: block for block in blocks}


class R(Language):
    title = "Base R"
    binding, helper_mark = " = ", "."
    sample = "sample_posterior"
    templates: ClassVar[Mapping[str, str | Spelt]] = {
        **{op: f"{op}({{all}})" for op in _SAME.split()},
        **{op: f"{function}({{all}})" for op, function in _RENAMED.items()},
        "finite": "is.finite({0})",
        "pi": "pi",
        "infinity": "Inf",
        "nan": "NaN",
        "lost": "NaN",
        "inverse": ".solve({0})",
        "gather_each": ".gather({all})",
        "true": "TRUE",
        "false": "FALSE",
        "absent": "NULL",
        "member": "{0}${detail}",
        "not": ("!{a[0]}", Level.LOGIC),
        "is_off": ("!{0}", Level.LOGIC),
        "part": "{0}${detail}",
        "marks": "list({all})",
        "log_expit": "plogis({0}, log.p = TRUE)",
        "if": ("if ({0}) {1} else {2}", Level.LOOSE),
        "power": ("{a[0]}^{a[1]}", Level.POWER),
        "modulo": ("{a[0]} %% {a[1]}", Level.PRODUCT),
        "polygamma": "psigamma({1}, {0})",
        "log_normal_cdf": "pnorm({0}, log.p = TRUE)",
        "log_beta_density": "dbeta({all}, log = TRUE)",
        "beta_cdf": "pbeta({2}, {0}, {1})",
        "beta_quantile": "qbeta({2}, {0}, {1})",
        "beta_upper_quantile": "qbeta({2}, {0}, {1}, lower.tail = FALSE)",
        "gamma_cdf": "pgamma({1}, {0})",
        "log_gamma_cdf": "pgamma({1}, {0}, log.p = TRUE)",
        "gamma_tail": "pgamma({1}, {0}, lower.tail = FALSE)",
        "log_gamma_tail": "pgamma({1}, {0}, lower.tail = FALSE, log.p = TRUE)",
        "gamma_quantile": "qgamma({1}, {0})",
        "gamma_upper_quantile": "qgamma({1}, {0}, lower.tail = FALSE)",
        "student_cdf": "pt({1}, {0})",
        "log_student_cdf": "pt({1}, {0}, log.p = TRUE)",
        "student_quantile": "qt({1}, {0})",
        "ones": "rep(1, {0})",
        **dict.fromkeys(("copy", "position", "counted"), "{a[0]}"),
        "identity": "diag({0})",
        "diagonal": "diag({0}, length({0}))",
        "in_rows": "matrix({0}, {1}, byrow = TRUE)",
        "trace": "sum(diag({0}))",
        "apply": "drop({a[0]} %*% {a[1]})",
        "apply_each": "drop({a[0]} %*% {a[1]})",
        "apply_rows": "tcrossprod({1}, {0})",
        "matrix_product": ("{a[0]} %*% {a[1]}", Level.PRODUCT),
        "numbers": ".numbers({0})",
        "array": ".numbers({0}, rank = {detail[1]})",
        "size": '.size({0}, "{detail[1]}", {1})',
        "is_record": 'inherits({0}, "{detail}")',
        "in_floats": 'structure(lapply({0}, `+`, 0), class = "{detail}")',
        "draw_uniform": "runif({0})",
        "draw_normal": "rnorm({all})",
        "draw_beta": "rbeta({all})",
        "draw_gamma": "rgamma({0}, {1}, rate = {2})",
        "draw_student": "rt({all})",
        "draw_poisson": "as.numeric(rpois({all}))",
        "draw_binomial": "as.numeric(rbinom({all}))",
        "draw_failures": "as.numeric(rnbinom({all}))",
        "draw_inverse_gaussian": ".draw_inverse_gaussian({all})",
        "draw_polya_gamma": ".draw_polya_gamma({all})",
        "draw_gig": ".draw_gig({all})",
        "draw_place": ".draw_place({all})",
        "draw_dirichlet": ".draw_dirichlet({1})",
        "draw_mv_normal": ".draw_mv_normal({1}, {2})",
        "draw_mv_normal_by_axes": ".draw_mv_normal_by_axes({1}, {2})",
        "draw_wishart": ".draw_wishart({1}, {2})",
        "draw_multinomial": "as.numeric(rmultinom(1, {1}, {2}))",
    }

    def __init__(self) -> None:
        self._one_draw = False
        self._chooses = False
        """Whether the routine's values may be undefined where they are not used."""

    @property
    def reserved(self) -> Iterable[str]:
        return _KEYWORDS.split()

    @property
    def called(self) -> Iterable[str]:
        """A variable may share a name with a function, but a new function must not."""
        texts = [t if isinstance(t, str) else t[0] for t in self.templates.values()]
        return [*re.findall(r"(\w+)\(", " ".join([*texts, *_runtime().values()])), *_USED.split()]

    @property
    def helpers(self) -> Mapping[str, str]:
        return _runtime()

    def spelt(self, term: Term) -> Spelt:
        lengths = term.args[0].args[1:] if term.op.startswith("draw_") else ()
        if term.detail == MANY or (lengths and term.op.startswith(_DRAWS_OF_ARRAYS)):
            raise self.lacks("plain way to work on a vector or a matrix for each value of an index")
        text, level = super().spelt(term)
        if lengths[2:]:
            raise self.lacks("plain way to work on an array with three indices")
        return (f"matrix({text}, {self(lengths[0])})" if lengths[1:] else text), level

    def _draws(self, term: Term) -> str:
        source, *lengths = term.args
        _, size, sized = source.detail
        count = " * ".join(self(length, Level.SIGN) for length in lengths)
        return count or (size if sized and not self._one_draw else "1")

    def _slice(self, term: Term) -> str:
        """R has one generator, and a sweep there makes one draw of each number."""
        return self._integral(replace(term, detail=term.detail._replace(options=())))

    def _computed(self, term: Term) -> str:
        return f".computed({self.qualified(term)})"

    def _spread(self, term: Term) -> Spelt:
        marked, sizes, _ = term.detail
        if not any(marked):
            return self.spelt(term.args[0])
        if len(marked) > 2:
            raise self.lacks("plain way to work on an array with three indices")
        by_row = ", byrow = TRUE" * marked[1]
        return f"matrix({self(term.args[0])}, {self.listed(sizes)}{by_row})", Level.ATOM

    def _reduced(self, term: Term, function: str, empty: str) -> str:
        marked, operand = term.detail.marked, self(term.args[0])
        if len(marked) == 1:
            return f"{function}({operand}{empty})"
        if function == "sum":
            return f"{'rowSums' if marked[1] else 'colSums'}({operand})"
        return f"apply({operand}, {1 if marked[1] else 2}, {function}{empty})"

    def _sum(self, term: Term) -> str:
        return self._reduced(term, "sum", "")

    def _largest(self, term: Term) -> str:
        return self._reduced(term, "max", ", -Inf")

    def _smallest(self, term: Term) -> str:
        return self._reduced(term, "min", ", Inf")

    def _entry(self, term: Term) -> str:
        return f"{self(term.args[0], Level.ATOM)}[{self.listed(term.args[1:])}]"

    def _extent(self, term: Term) -> str:
        axis, rank = term.detail
        if rank > 2:
            raise self.lacks("plain way to work on an array with three indices")
        return f"{'length' if rank == 1 else ('nrow', 'ncol')[axis]}({self(term.args[0])})"

    def _section(self, term: Term) -> str:
        given = iter(term.args[1:])
        places = ", ".join("" if whole else self(next(given)) for whole in term.detail)
        return self(term.args[0], Level.ATOM) + f"[{places}]" * bool(term.args[1:])

    def _zeros(self, term: Term) -> str:
        if term.args[2:]:
            raise self.lacks("plain way to work on an array with three indices")
        sizes = self.listed(term.args)
        return ("0", f"rep(0, {sizes})", f"matrix(0, {sizes})")[len(term.args)]

    def _points(self, term: Term) -> str:
        rank = term.detail[1]
        return f".numbers({self(term.args[0])}{f', rank = {rank}' * bool(rank)}, finite = FALSE)"

    def _tuple(self, term: Term) -> str:
        nested = any(arg.op == "tuple" for arg in term.args)
        return (
            f"list({self.listed(term.args)})" if nested else f".columns({self.listed(term.args)})"
        )

    def _list(self, term: Term) -> str:
        function = "rbind" if any(arg.op == "list" for arg in term.args) else "c"
        return f"{function}({self.listed(term.args)})"

    def _record(self, term: Term) -> str:
        return self.applied("list", term.detail[1], term.args)

    def _call(self, term: Term) -> str:
        return self.applied(term.detail.routine, term.detail.keywords, term.args)

    def routine(self, routine: Routine) -> str:
        taken = [a for a in routine.arguments if a.takes is not Takes.GENERATOR]
        size = next((a.name for a in taken if a.takes is Takes.SIZE), None)
        self._one_draw = bool(size and routine.draws_arrays)
        terms = [routine.result, *(s.term for s in routine.steps if isinstance(s, Assign))]
        parts = parts_of(Term("tuple", tuple(terms)))
        self._chooses = any(part.op in ("when", "moved") for part in parts)
        doc = [
            *routine.doc,
            *["The result is a list with one entry for each draw."] * self._one_draw,
        ]
        lines = _comment(doc, "#" if routine.private else "#'")
        head = f"{routine.name} <- function({', '.join(map(self._argument, taken))})"
        lines += _broken(head, "", " {")
        result = self(routine.result)
        if routine.result.op == "record" and routine.returns == "Statistics":
            result = f'structure({result}, class = "{routine.returns}")'
        steps = list(routine.steps)
        if routine.private and routine.numeric and steps and isinstance(steps[0], Single):
            # A sum inside it would run over the points too, so it asks for one at a time.
            lines.append(f"  if (length({taken[0].name}) > 1) return(NULL)")
            del steps[0]
        if not self._one_draw:
            return "\n".join([*lines, *self._steps(steps, "  "), *_broken(result, "  "), "}"])
        first = next((place for place, step in enumerate(steps) if _is_random(step)), len(steps))
        lines += [*self._steps(steps[:first], "  "), f"  replicate({size}, simplify = FALSE, {{"]
        lines += [*self._steps(steps[first:], "    "), *_broken(result, "    ")]
        return "\n".join([*lines, "  })", "}"])

    def _argument(self, argument: Argument) -> str:
        default = argument.default
        return argument.name if default is None else f"{argument.name} = {self(default)}"

    def _steps(self, steps: Sequence[Step], indent: str) -> list[str]:
        lines = []
        for step in steps:
            if isinstance(step, EarlyReturn):
                lines += [
                    f"{indent}if ({self(step.test)}) {{",
                    *self._steps(step.steps, indent + "  "),
                ]
                lines += [f"{indent}  return({self(step.result)})", f"{indent}}}"]
            elif isinstance(step, Loop):
                body = self._steps([*step.steps, Assign((step.state,), step.result)], indent + "  ")
                head = f"{indent}for ({step.index} in seq_len({self(step.count)})) {{"
                lines += [head, *body, f"{indent}}}"]
            elif isinstance(step, ForEach):
                head = f"{indent}for ({step.index} in seq_len({self(step.count)})) {{"
                lines += [head, *self._steps(step.steps, indent + "  "), f"{indent}}}"]
            elif isinstance(step, Update):
                op = {"+": "add", "-": "subtract"}.get(step.sign)
                value = Term(op, (step.part, step.value)) if op else step.value
                lines += _broken(f"{self(step.part)} <- {self(value)}", indent)
            else:
                lines += [line for text in self._statements(step) for line in _broken(text, indent)]
        return lines

    def _statements(self, step: Assign | Check | Single | Note) -> list[str]:
        if isinstance(step, Note):
            return [f"# {step.text}"]
        if isinstance(step, Check):
            return [f".require({self(step.test)}, {json.dumps(step.message)})"]
        if isinstance(step, Single):
            return [f".single({self.listed(step.terms)})"]
        if step.term.op == "broadcast":
            return []
        if step.term.op == "parts":
            whole = self(step.term.args[0])
            count = (
                f'.require(length({whole}) == {step.term.detail}, "{whole} has the wrong length")'
            )
            return [count, *(f"{name} <- {whole}[[{k}]]" for k, name in enumerate(step.names, 1))]
        if len(step.names) > 1:
            return [f"list2env({self(step.term)}, environment())"]
        value = self(step.term)
        risky = any(_may_warn(part.op) for part in parts_of(step.term))
        quiet = self._chooses and risky and step.term.op != "when"
        return [f"{step.names[0]} <- {f'suppressWarnings({value})' if quiet else value}"]

    def module(self, doc: Sequence[str], records: Sequence[Record], routines: Sequence[str]) -> str:
        described = [part for record in records if record.doc[1:] for part in record.doc]
        blocks = ["\n".join(_comment([*doc, *described], "#")), *routines]
        return "\n\n".join(blocks + self.helpers_for("\n".join(routines))) + "\n"


def _may_warn(op: str) -> bool:
    """Whether R warns when it is given a value outside its domain."""
    return op == "sqrt" or any(word in op for word in ("log", "cdf", "tail", "quantile"))


def _is_random(step: Step) -> bool:
    term = step.term if isinstance(step, Assign) else None
    return term is not None and any(part.op.startswith("draw_") for part in parts_of(term))


def _comment(doc: Sequence[str], mark: str) -> list[str]:
    return [f"{mark} {line}".rstrip() for line in paragraphs(doc, WIDTH - len(mark) - 1)]
