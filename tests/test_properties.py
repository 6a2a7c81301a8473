"""Two ways of stating one random problem must give the same answers."""

import re
from dataclasses import replace
from itertools import count, islice
from random import Random

import numpy as np
import pytest
import sympy as sp

import symbayes as sb
from benchmarks.random_models.laws import Kernel, Named
from benchmarks.random_models.trial import Trial, text_of
from symbayes.answers.solver import solve
from symbayes.notation import read_problem
from symbayes.render.json_lines import answers_json

AWKWARD_NAMES = [
    *("k", "l", "n", "t", "u", "x_new", "m_n", "a_n", "data", "j", "d", "v", "w", "s", "i_1", "K"),
    *("N", "E", "S", "I", "lambda", "gamma", "beta", "alpha_n", "mu_n", "sigma2", "xbar", "p", "f"),
]

# By family and keywords. Every argument goes in between brackets.
OTHER_FORMS = {
    "Normal mean var": "Normal({0}, sd=sqrt{1})",
    "Normal mean sd": "Normal({0}, precision=1/{1}^2)",
    "Normal mean precision": "Normal({0}, var=1/{1})",
    "LogNormal mu var": "LogNormal({0}, precision=1/{1})",
    "LogNormal mu sd": "LogNormal({0}, var={1}^2)",
    "Gamma shape rate": "Gamma(mean={0}/{1}, var={0}/{1}^2)",
    "Gamma shape scale": "Gamma({0}, rate=1/{1})",
    "Gamma mean var": "Gamma(mean={0}, sd=sqrt{1})",
    "Exponential rate": "Gamma(1, scale=1/{0})",
    "Exponential scale": "Weibull(shape=1, scale={0})",
    "Exponential mean": "Exponential(rate=1/{0})",
    "Beta alpha beta": "Beta(mean={0}/({0} + {1}), concentration={0} + {1})",
    "Beta mean concentration": "Beta({0}*{1}, (1 - {0})*{1})",
    "InverseGamma shape scale": "ScaledInvChiSquared(2*{0}, {1}/{0})",
    "ChiSquared df": "Gamma({0}/2, scale=2)",
    "Lomax shape scale": "BetaPrime(1, {0}, {1})",
    "Cauchy loc scale": "StudentT(1, {0}, scale2={1}^2)",
    "Rayleigh scale": "Weibull(shape=2, scale=sqrt(2)*{0})",
    "HalfNormal scale": "Normal(0, sd={0}) on (0, oo)",
    "HalfCauchy scale": "Cauchy(0, {0}) on (0, oo)",
    "Bernoulli p": "Binomial(1, {0})",
    "Geometric p counts=trials": "NegativeBinomial(1, {0}, counts=trials)",
    "Geometric p counts=failures": "NegativeBinomial(1, {0}, counts=failures)",
}
# The same, with § for the variable.
WRITTEN_OUT = {
    "Normal mean var": "density(exp(-(§ - {0})^2/(2*{1}))/sqrt(2*pi*{1})) on (-oo, oo)",
    "Normal mean precision": "density(sqrt({1}/(2*pi))*exp(-{1}*(§ - {0})^2/2)) on (-oo, oo)",
    "LogNormal mu sd": "density(exp(-((log(§) - {0})/{1})^2/2)/(§*{1}*sqrt(2*pi))) on (0, oo)",
    "Gamma shape rate": "density({1}^{0}*§^({0} - 1)*exp(-{1}*§)/Gamma{0}) on (0, oo)",
    "Gamma shape scale": "density((§/{1})^{0}*exp(-§/{1})/(§*Gamma{0})) on (0, oo)",
    "Exponential rate": "density({0}*exp(-{0}*§)) on (0, oo)",
    "Exponential mean": "density(exp(-§/{0})/{0}) on (0, oo)",
    "Beta alpha beta": "density(§^({0} - 1)*(1 - §)^({1} - 1)/B({0}, {1})) on (0, 1)",
    "InverseGamma shape scale": "density({1}^{0}*§^(-{0} - 1)*exp(-{1}/§)/Gamma{0}) on (0, oo)",
    "Uniform lower upper": "density(1/({1} - {0})) on ({0}, {1})",
    "Pareto shape scale": "density({0}*{1}^{0}/§^({0} + 1)) on ({1}, oo)",
    "Weibull shape scale": "density({0}*(§/{1})^{0}*exp(-(§/{1})^{0})/§) on (0, oo)",
    "Laplace loc scale": "density(exp(-abs(§ - {0})/{1})/(2*{1})) on (-oo, oo)",
    "Rayleigh scale": "density(§*exp(-§^2/(2*{0}^2))/{0}^2) on (0, oo)",
    "Bernoulli p": "mass({0}^§*(1 - {0})^(1 - §)) on 0..1",
    "Binomial n p": "mass(choose({0}, §)*{1}^§*(1 - {1})^({0} - §)) on 0..{0}",
    "Poisson rate": "mass({0}^§*exp(-{0})/§!) on 0..oo",
    "Geometric p counts=trials": "mass({0}*(1 - {0})^(§ - 1)) on 1..oo",
}


def statements_shuffled(trial, rng):
    lines, asked = trial.text.splitlines(), len(trial.questions)
    return "\n".join(lines[-asked:] + rng.sample(lines[:-asked], len(lines) - asked))


def data_shuffled(trial, rng):
    size = len(trial.model.data)
    return text_of(trial.model.rows(rng.sample(range(size), size)), trial.questions)


def renamed(trial, rng):
    # A word with `=` right after it is a keyword.
    own = re.compile(r"\b(theta|phi|c\d+|[xyztni])\b(?!=)")
    old = list(dict.fromkeys(own.findall(trial.text)))
    new = dict(zip(old, rng.sample(AWKWARD_NAMES, len(old)), strict=True))
    return own.sub(lambda found: new[found[0]], trial.text)


def respelt(trial, spellings):
    def other(law):
        if not isinstance(law, Named):
            return law
        key = " ".join([law.form.family, *law.terms, law.form.option]).strip()
        arguments = (f"({term.text})" for term in law.terms.values())
        return replace(law, spelling=spellings.get(key, "").format(*arguments) or law.spelling)

    model = trial.model
    priors = {name: other(prior) for name, prior in model.priors.items()}
    text = text_of(replace(model, priors=priors, law=other(model.law)), trial.questions)
    return "\n".join(line.replace("§", line.split()[0]) for line in text.splitlines())


def reparameterised(trial, rng):
    return respelt(trial, OTHER_FORMS)


def written_out(trial, rng):
    return respelt(trial, WRITTEN_OUT)


def data_for_summaries(trial, rng):
    return text_of(replace(trial.model, summaries=()), trial.questions)


def in_two_updates(trial, rng):
    """The posterior from the first observation, as the product writes it, is the next prior."""
    model = trial.model
    if len(model.data) < 2 or len(model.priors) > 1 or model.summaries or "evidence" in trial.text:
        return trial.text
    if not model.priors["theta"].proper:
        return trial.text
    start = replace(model.rows(slice(1)), censored=None)
    (first,) = answers_to("\n".join(start.statements()))
    arguments = [f"{key}={entry['exact']}" for key, entry in first["parameters"].items()]
    if not re.fullmatch("(?!Truncated|Mixture|Discrete$).+", first["family"] or ""):
        return trial.text
    arguments += [f"counts={first['counts']}"] if "counts" in first else []
    prior = Kernel(f"{first['family']}({', '.join(arguments)})", None, None, None)
    rest = replace(model.rows(slice(1, None)), priors={"theta": prior})
    return text_of(rest, trial.questions)


CHANGES = [
    statements_shuffled,
    data_shuffled,
    renamed,
    reparameterised,
    written_out,
    data_for_summaries,
    in_two_updates,
]


def answers_to(text):
    return answers_json(solve(read_problem(text)))


def pairs_of(change, first_seed):
    """Small problems with numbers for answers, each beside what the change makes of it."""
    for seed in count(first_seed):
        trial = Trial(seed)
        trial.questions = [q for q in trial.questions if q.text not in ("theta", "phi", "z")][:1]
        if trial.questions and len(trial.model.data) <= 8:
            changed = change(trial, Random(seed))
            if changed != trial.text:
                yield trial.text, changed


def assert_same_answers(text, changed):
    for before, after in zip(answers_to(text), answers_to(changed), strict=True):
        shown = f"{before}\n{after}\n\n{text}\n\n{changed}"
        assert (before["method"] == "none") == (after["method"] == "none"), shown
        if isinstance(before["value"], float | list):
            slack = 5 * (before.get("error", 0) + after.get("error", 0))
            assert np.allclose(before["value"], after["value"], 1e-8, slack + 1e-12), shown
        else:
            assert before["value"] == after["value"], shown


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_wording_changes_no_answer(change):
    for text, changed in islice(pairs_of(change, 100 * CHANGES.index(change) + 1000), 2):
        assert_same_answers(text, changed)


@pytest.mark.parametrize("name", AWKWARD_NAMES[:9])
def test_the_engine_takes_no_name_that_the_user_has(name):
    text = f"r ~ Gamma({name}, rate=2)\ny[i] ~ Poisson(r) for i in 1..size\nz ~ Poisson(r)\n"
    problem = sb.parse(text + "y = [3, 1]")
    assert sp.expand(problem.find("E(z)") - (sp.Symbol(name) + 4) / 4) == 0


THETA = sp.Symbol("theta")


@pytest.mark.parametrize(
    ("prior", "law", "data"),
    [
        (sb.Gamma(2, rate=1).truncate(1, 4), sb.Poisson(2 * THETA), [3, 1, 4]),
        (sb.Mixture([sb.Beta(1, 3), sb.Beta(4, 1)], weights=[1, 2]), sb.Binomial(5, THETA), [4, 2]),
        (sb.Pareto(shape=2, scale=1), sb.Uniform(0, THETA), [2, 5, 3]),
        (sb.Cauchy(0, 1), sb.Normal(THETA, var=2), [1, 3]),
    ],
    ids=["truncated", "mixture", "moving support", "no closed form"],
)
def test_a_posterior_serves_as_the_next_prior(prior, law, data):
    at_once = sb.posterior(THETA, prior=prior, likelihood=law.likelihood(data))
    step, evidence = prior, 1
    for value in data:
        step = sb.posterior(THETA, prior=step, likelihood=law.likelihood(value))
        evidence *= float(step.evidence)
    assert float(step.mean) == pytest.approx(float(at_once.mean), 1e-8)
    assert evidence == pytest.approx(float(at_once.evidence), 1e-8)
