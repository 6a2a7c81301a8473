"""One random problem, put to the product and judged."""

import traceback
import warnings
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random

import numpy as np

from symbayes.answers.solver import solve
from symbayes.errors import SymbayesError
from symbayes.notation import read_problem
from symbayes.numerics.environment import Environment
from symbayes.render.json_lines import answers_json
from symbayes.render.writing import document_of, written

from .formulas import with_density, with_values_put_in, without_values
from .generator import random_model
from .oracle import Oracle
from .quadrature import UntrustedError
from .questions import NotComparableError, random_questions

FAULTS = ("wrong", "wrongly refused", "traceback", "hang")


@dataclass
class Outcome:
    """What became of one question."""

    method: str
    verdict: str
    detail: str = ""
    checked: bool = True

    @property
    def stopped(self):
        return "failed the independent check" in self.detail


@dataclass
class Trial:
    seed: int
    symbolic: bool = False
    """Whether the product gets no values, and they go into its formulas afterwards."""

    def __post_init__(self):
        rng = Random(self.seed)
        self.model = random_model(rng)
        self.questions = random_questions(rng, self.model)
        if self.symbolic:
            self.model = replace(self.model, summaries=())

    @property
    def text(self):
        return text_of(self.model, self.questions)

    def annotated(self, outcomes):
        """The problem as a file, with each outcome as a comment on its question."""
        lines = self.text.splitlines()
        finds = lines[-len(outcomes) :]
        lines[-len(outcomes) :] = (
            f"{find}  # {outcome.verdict} ({outcome.method}): {outcome.detail}"
            for find, outcome in zip(finds, outcomes, strict=True)
        )
        return "\n".join([f"# seed {self.seed}", *lines, ""])

    def all_ended(self, method, verdict, detail):
        return [Outcome(method, verdict, " ".join(detail.split()))] * len(self.questions)

    def answers(self):
        """The product's answers as JSON, its refusal, or whatever else it raised."""
        try:
            problem = read_problem(self.text)
            solution = solve(without_values(problem) if self.symbolic else problem)
            written(document_of(solution), "text")
            read = with_values_put_in if self.symbolic else with_density
            pairs = zip(solution.answers, answers_json(solution), strict=True)
            return [read(answer, record, Environment.of(problem)) for answer, record in pairs]
        except Exception as error:
            return error

    def judged(self, answers):
        oracle_for = cache(partial(Oracle, self.model))
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if isinstance(answers, SymbayesError):
                verdict = _refusal_verdict(answers, oracle_for("theta"))
                return self.all_ended("refused", verdict, f"{answers.kind}: {answers}")
            if isinstance(answers, Exception):
                place = traceback.extract_tb(answers.__traceback__)[-1]
                detail = f"{answers!r:.200} at {place.filename}:{place.lineno}"
                return self.all_ended("none", "traceback", detail)
            return [
                Outcome(a["method"], *_verdict(q, oracle_for(q.name), a), a["checked"])
                for q, a in zip(self.questions, answers, strict=True)
            ]


def text_of(model, questions):
    future = [f"z ~ {model.law}"] * any(question.predictive for question in questions)
    return "\n".join([*model.statements(), *future, *(f"find {q.text}" for q in questions)])


def _refusal_verdict(error, oracle):
    if error.kind in ("limit", "unsupported"):
        return "unanswered"
    try:
        if error.kind == "model" and _leaves_no_support(oracle):
            return "right"
        return "right" if error.kind == "improper" and not oracle.proper else "wrongly refused"
    except UntrustedError:
        return "oracle failure"


def _leaves_no_support(oracle):
    """Whether the prior allows values for which a truncated likelihood has an empty range."""
    model = oracle.model
    allowed = oracle.prior.draw(np.random.default_rng(0), 5000, model.truth)[:, None]
    lower, upper = model.law.support(model.truth | {"theta": allowed, "t": model.covariate})
    return np.any(lower >= upper)


def _verdict(question, oracle, answer):
    if answer["method"] == "none":
        return "unanswered", answer["message"]
    try:
        if_proper = "provided that it has finite mass" in answer.get("message", "")
        if not answer.get("applies", True) or (if_proper and not oracle.proper):
            return "not comparable", "these values break the answer's conditions"
        if not oracle.proper:
            return "wrong", "the posterior is improper"
        right, wanted = question.judge(oracle, answer)
    except UntrustedError as reason:
        return "oracle failure", str(reason)
    except NotComparableError:
        return "not comparable", str(answer.get("family"))
    except Exception as error:
        return "oracle failure", repr(error)
    found = answer.get("value", answer.get("family"))
    return "right" if right else "wrong", " ".join(f"{found}; the oracle has {wanted}".split())
