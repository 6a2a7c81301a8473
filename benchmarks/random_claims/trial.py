"""Claims drawn, confirmed by the oracle, and put to the judge."""

import re
from random import Random

import sympy as sp

from symbayes.check import Judge
from symbayes.notation import read_claim, read_problem

from .claims import gap_of
from .formulas import Values, changed, rewritten, spelt
from .oracle import Posterior


def drawn_values(model, random):
    a, b, c = (random.randint(5, 40) / 8 for _ in "abc")
    size = random.choice([1, 2, 3, 4, 6])
    return Values(a + 1, b, c, tuple(model.datum(random) for _ in range(size)))


def problem_text(model, values=None):
    lines = [model.prior, f"x[i] ~ {model.likelihood} for i in 1..n"]
    if values is None:
        return "\n".join([*lines, "observe x"])
    used = [name for name in "abc" if re.search(rf"\b{name}\b", " ".join(lines))]
    given = [f"{name} = {getattr(values, name)}" for name in used]
    return "\n".join([*lines, *given, f"x = {list(values.x)}"])


def confirmed_claim(model, posteriors, is_right, random):
    """A claim that the oracle shows to be right for every posterior, or wrong for one of them."""
    while True:
        form = random.choice([*dict.fromkeys(map(type, model.claims))])
        claim = random.choice([claim for claim in model.claims if isinstance(claim, form)])
        formulas = list(claim.formulas)
        if not is_right:
            place = random.randrange(len(formulas))
            formulas[place] = changed(formulas[place], random)
        if sp.Tuple(*formulas).has(sp.zoo, sp.nan, sp.I, sp.re, sp.im):
            continue
        claim = claim._replace(formulas=tuple(rewritten(formula, random) for formula in formulas))
        gaps = [gap_of(claim, posterior) for posterior in posteriors]
        assert not is_right or all(gap < 1e-7 for gap in gaps), (model.prior, claim, gaps)
        if is_right or any(gap > 1e-6 for gap in gaps):
            return claim.text.format(*(spelt(formula, random) for formula in claim.formulas))


def run_batch(model, seed, pairs, explain=False):
    """Right and wrong claims about one model: for each, its truth, its verdict and its text."""
    random = Random(seed)
    with_values = random.random() < 0.3
    samples = [drawn_values(model, random) for _ in range(1 if with_values else 4)]
    posteriors = [Posterior(model, values) for values in samples]
    text = problem_text(model, samples[0] if with_values else None)
    problem = read_problem(text)
    judge, results = Judge(problem, explain), []
    for is_right in [True, False] * pairs:
        source = confirmed_claim(model, posteriors, is_right, random)
        verdict = judge.judged(problem, read_claim(problem, source))[0]
        note = f"{text}\nclaim {source}\n# {verdict.message}"
        results.append(("right" if is_right else "wrong", verdict.outcome.value, note))
    return results
