"""A pole with no mass near it, or a close twin of a peak, counts though no node shows it."""

from math import log, pi, sqrt

import pytest
from answers.asking import answer_to
from scipy import stats

FAR = "a ~ Normal(9, 1); b ~ Normal(9, 1)"
CANCELLED = "x ~ Normal(t^2/t, 1); x = 0"
FOLDED = "m ~ Normal({}, 1); y ~ Normal(m^2, 1); y = 0.5001"
ROWS = "z ~ Normal(0, 1); m = [1, 0]"
EACH = "s[i] = m[i] z/m[i] for i in 1..2"
BY_CASES = "z ~ Normal(0, 1); m = 0; x ~ Normal(cases(m z/m if m {} 0, z otherwise), 1); x = 2"
SPIKE = "m ~ 0.5 Discrete({0: 1}) + 0.5 Normal(0, var=v)"
NARROW = "m ~ 0.9 Normal(0, 1) + 0.1 Normal(1.3, 0.001^2)"
NONE = "title: No model"
COIN = "p ~ Beta(a, 2); a = 3; x ~ Binomial(4, p); x = 1"
LISTED = "t ~ Discrete({2: 0.3, 5: 0.3, 9: 0.4}); x ~ Uniform(0, t); x = 3"
OVER_A = "integral(prior E(p) for a in 1..2)"
BENT = "m ~ kernel(cases(1 - abs(m) if abs(m) < 0.5, 2 (1 - abs(m))^2 otherwise)) on (-1, 1)"


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        (CANCELLED, "fisher(t | t = 0)", "hold"),
        (CANCELLED, "likelihood(t | t = 0)", "hold"),
        ("x ~ Normal(t, 1); x = 1", "fisher(log(t) | t = -2)", "t"),
        ("z ~ Normal(1, 1); m = 0; s = m z/m", "prior E(s)", "no value"),
        (f"{ROWS}; s[i] = m[i] z/m[i] for i in 1..2", "prior E(s[2])", "no value"),
        (f"{ROWS}; {EACH}; x ~ Normal(s[2], 1); x = 2", "E(z)", "no value"),
        (f"{ROWS}; x ~ Normal(sum(m[i] z/m[i] for i in 1..2), 1); x = 2", "E(z)", "no value"),
        (f"{ROWS}; w = [1, 1]; {EACH}; x ~ Normal(sum(w m z/m), 1); x = 2", "E(z)", "no value"),
        (BY_CASES.format(">="), "E(z)", "no value"),
        # The second root is near e^-200, and Lindley's paradox gives one near 7e40.
        (NONE, "solve(u - 0.01 log(u) = 2 for u)", "cross as u → 0"),
        (f"{SPIKE}; y ~ Normal(m, 1); y = 10", "solve(P(m = 0) = 0.05 for v)", "cross as v → oo"),
        (NONE, "argmin((u - 0.5)^2 + log(1 - u)/10^4 for u in (0, 1))", "u → 1"),
        (NONE, "argmin(log(1 + u^2) - (1 + u^2)^0.001 for u)", "better value"),
        (NONE, "argmax(k^2 0.9^k + log(k + 1)/1000 for k in 0..oo)", "k → oo"),
        (NONE, "argmin(u + 1e-80/u + u^3 for u in (0, oo))", "further towards 0"),
        (NARROW, "prior argmin(E(log(1e-6 + (m - d)^2)) for d)", "narrow peak"),
        (FAR, "prior E(1/(a^2 + b^2))", "exist"),
        (FOLDED.format(0), "mode(m)", "no single mode"),
        ("m ~ 0.5 Uniform(0, 1) + 0.5 Uniform(0.9999, 3)", "prior mode(m)", "no single mode"),
        (NONE, "argmin((u - 7.1)^4 - 0.001 (u - 7.1)^2 for u)", "no single answer"),
        (NONE, "argmin(abs(u - 1000) + abs(u - 1000.001) for u)", "stretch"),
        ("s ~ HalfCauchy(1); m ~ Normal(0, s^2); y ~ Normal(m, 1); y = 5", "mode(m)", "infinite"),
        ("p ~ Beta(2, 0.5); y ~ Binomial(900, 0.1 + 0.8 p); y = 300", "laplace E(p)", "boundary"),
        (NONE, "argmax(u v for u in [0, 1], v in [0, 1 - u])", "varies too"),
        (COIN, "argmax(likelihood(p) for p in [2, 3])", "allows no value"),
        (COIN, "argmin(E((p - d)^2) for d in [x, 0.5])", "allows no value"),
        (COIN, "argmax(E(p) for a in {-1, -2})", "allows no value"),
        (LISTED, "argmax(likelihood(t) for t in [1, 2.5])", "allows no value"),
        (COIN, "E(solve(2 u = p for u in (0, 0.45)))", "inner question"),
        (COIN, "E(argmax(u for u in [0.5, p]))", "inner question"),
        (COIN, "E(integral(p prior E(p) for a in 1..2))", "can't stand here"),
        ("u ~ Uniform(a, b)", "prior E(1/u)", "No closed form"),
        (BENT, "prior hdi(m, 9/11)", "about to meet"),
    ],
)
def test_no_answer(model, question, reason):
    answer = answer_to(model, question)
    assert answer.method == "none"
    assert reason in answer.message


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (CANCELLED, "fisher(t | t = 2)", 1),
        (f"{ROWS}; {EACH}; x ~ Normal(s[1], 1); x = 2", "E(z)", 1),
        (BY_CASES.format(">"), "E(z)", 1),
        ("a ~ Normal(30, 1)", "prior E(1/(a^4 - 4 a^2 + 4))", float("inf")),
        (NONE, "integral(log(1 - cos(u)) for u in pi..3 pi)", -2 * pi * log(2)),
        # To first order, the prior's mean moves the peak at 0.01 by itself over the curvature.
        *((FOLDED.format(s * 1e-9), "mode(m)", s * (0.01 + 1e-9 / 4e-4)) for s in (-1, 1)),
        (NONE, "argmin((u - 7.1)^4 - 0.001 (u - 7.1)^2 + u/10^9 for u)", 7.1 - sqrt(0.0005)),
        (NONE, "integral(v for u in 0..1, v in u..0)", -1 / 6),
        ("a ~ Normal(1, 1)", "prior P(integral(1 for v in 0..a) < 0)", stats.norm.cdf(-1)),
        # The likelihood is 0, 1/5 and 1/9; the means rise with a and with s.
        (LISTED, "argmax(likelihood(t) for t)", 5),
        (COIN, "argmin(E(p) for a in {-1, 1, 2})", 1),
        ("m ~ N(0, s^2); y ~ N(m, 1); y = 2; assume s < 3", "argmax(E(m) for s in {1, 2, 4})", 2),
        (COIN, f"E(p {OVER_A})", 4 / 9 * (1 - 2 * log(4 / 3))),
        (f"{COIN}; g = {OVER_A}", "E(p g)", 4 / 9 * (1 - 2 * log(4 / 3))),
        (NONE, "sum(argmin((u - k)^2 for u in [0, 3]) for k in 1..4)", 1 + 2 + 3 + 3),
    ],
)
def test_the_value(model, question, expected):
    assert float(answer_to(model, question).quantity.value) == pytest.approx(expected)
