"""Geweke's joint-distribution test of generated sweeps.

Unknowns and data are drawn from the model by hand. The unknowns then follow the posterior, so a
right sweep leaves their joint law with the data as it was, and no statistic of both moves.
"""

import numpy as np
import pytest
from generated import in_r, loaded, planned, python_for, run_r
from scipy import special, stats

import symbayes as sb
from symbayes.export.languages.jax import Jax
from symbayes.export.languages.r import R
from symbayes.export.tasks.mixing import needed_to_mix
from symbayes.notation import read_problem

REPLICATES, MOST_STANDARD_ERRORS = 250, 4


def classes(rng, chances):
    return 1 + (np.cumsum(chances, -1) < rng.random((len(chances), 1))).sum(-1)


def mixture(rng):
    w, mu = rng.dirichlet([2, 3]), rng.normal(1, 2, (2, 2))
    S = stats.invwishart.rvs(6, 3 * np.eye(2), 2, rng)
    z = classes(rng, [w] * 3)
    x = mu[z - 1] + (np.linalg.cholesky(S)[z - 1] @ rng.normal(size=(3, 2, 1)))[..., 0]
    return {"w": w, "mu": mu, "S": S, "z": z}, {"x": x}


def of_mixture(w, mu, S, z, x):
    gaps = x - mu[z.astype(int) - 1]
    squares = gaps[0] @ np.linalg.solve(S[int(z[0]) - 1], gaps[0])
    return w[int(z[0]) - 1], mu[0, 0] ** 2, np.linalg.slogdet(S[1])[1], squares, z[0] == z[1]


def factors(rng):
    W, z, tau = rng.normal(size=(2, 3)), rng.normal(size=(3, 3)), rng.gamma(8, 1 / 2)
    return {"W": W, "z": z, "tau": tau}, {"x": rng.normal(z @ W.T, tau**-0.5)}


def of_factors(W, z, tau, x):
    return tau, np.mean(W**2), np.mean(z**2), np.log(tau * np.sum((x - z @ W.T) ** 2))


def counts(rng):
    u, v = rng.gamma(2, 1, (2, 3)), rng.gamma(3, 1 / 2, (2, 3))
    z = rng.poisson(u[:, None] * v)
    return {"u": u, "v": v, "z": z}, {"y": z.sum(-1)}


def of_counts(u, v, z, y):
    rates = u[:, None] * v
    return u[0, 0], np.mean(np.log(v)), z[0, 1, 2], np.mean((z - rates) ** 2 / rates)


DESIGN = np.array([[1, 1.2, -0.5], [2, 1.5, 1], [-1, -1, 0.3], [0.5, 1, 2]])


def switches(rng):
    g, b = rng.random(3) < 0.4, rng.normal(0, 2, 3)
    return {"g": g * 1.0, "b": b}, {"y": rng.normal(DESIGN @ (g * b)), "X": DESIGN}


def of_switches(g, b, y, X):
    return g[0], g[0] * g[1], np.mean(b**2), np.log(np.sum((y - X @ (g * b)) ** 2))


def hidden_states(rng):
    A, mu, s = rng.dirichlet([0.5, 0.5], 2), rng.normal(0, 1, 2), [1 + (rng.random() < 0.8)]
    for _ in range(4):
        s.append(classes(rng, A[s[-1] - 1 : s[-1]])[0])
    s = np.array(s)
    return {"A": A, "mu": mu, "s": s}, {"y": rng.normal(mu[s - 1])}


def of_hidden_states(A, mu, s, y):
    s = s.astype(int) - 1
    return s[0], np.mean(s[1:] == s[:-1]), np.mean(A[s[:-1], s[1:]]), np.mean((y - mu[s]) ** 2)


GROUPS = np.array([1, 1, 3, 1])


def slopes(rng):
    S = stats.invwishart.rvs(6, 3 * np.eye(2), random_state=rng)
    b = rng.multivariate_normal([0, 0], S, 3)
    y = rng.normal(b[GROUPS - 1, 0] + b[GROUPS - 1, 1] * DESIGN[:, 0])
    return {"S": S, "b": b}, {"y": y, "x": DESIGN[:, 0], "g": GROUPS}


def of_slopes(S, b, y, x, g):
    errors = y - b[g - 1, 0] - b[g - 1, 1] * x
    return np.log(S[0, 0]), np.mean(b * np.linalg.solve(S, b.T).T), np.mean(errors**2)


def logit(rng):
    b = rng.normal(0.5, 1, 3)
    return {"b": b}, {"y": rng.binomial(3, special.expit(DESIGN @ b)), "X": DESIGN}


def of_logit(b, y, X, **_):
    return b[0], np.mean(b**2), np.mean((y - 3 * special.expit(X @ b)) ** 2)


MODELS = {
    "mixture": (
        """w ~ Dirichlet([2, 3])
        mu[k] ~ MvNormal([1, 1], cov=4 eye(2)) for k in 1..2
        S[k] ~ InverseWishart(6, 3 eye(2)) for k in 1..2
        z[i] ~ Categorical(w) for i in 1..n
        x[i] ~ MvNormal(mu[z[i]], cov=S[z[i]]) for i in 1..n
        observe x""",
        mixture,
        of_mixture,
    ),
    "factors": (
        """tau ~ Gamma(8, rate=2)
        W[j, k] ~ Normal(0, 1) for j in 1..D, k in 1..K
        z[i, k] ~ Normal(0, 1) for i in 1..n, k in 1..K
        x[i, j] ~ Normal(sum(W[j, k] z[i, k] for k in 1..K), precision=tau) for i in 1..n, j in 1..D
        observe x""",
        factors,
        of_factors,
    ),
    "counts": (
        """u[i, k] ~ Gamma(2, rate=1) for i in 1..n, k in 1..K
        v[j, k] ~ Gamma(3, rate=2) for j in 1..m, k in 1..K
        y[i, j] ~ Poisson(sum(u[i, k] v[j, k] for k in 1..K)) for i in 1..n, j in 1..m
        z[i, j] ~ Multinomial(y[i, j], [u[i, k] v[j, k] for k in 1..K]
            / sum(u[i, k] v[j, k] for k in 1..K)) for i in 1..n, j in 1..m
        observe y""",
        counts,
        of_counts,
    ),
    "switches": (
        """g[j] ~ Bernoulli(0.4) for j in 1..p
        b[j] ~ Normal(0, 2^2) for j in 1..p
        y[i] ~ Normal(sum(X[i, j] g[j] b[j] for j in 1..p), 1) for i in 1..n
        observe y""",
        switches,
        of_switches,
    ),
    "hidden states": (
        """A[k] ~ Dirichlet([1/2, 1/2]) for k in 1..2
        mu[k] ~ Normal(0, 1) for k in 1..2
        s[1] ~ Categorical([0.2, 0.8])
        s[t] ~ Categorical(A[s[t - 1]]) for t in 2..T
        y[t] ~ Normal(mu[s[t]], 1) for t in 1..T
        observe y""",
        hidden_states,
        of_hidden_states,
    ),
    "slopes": (
        """S ~ InverseWishart(6, 3 eye(2))
        b[j] ~ MvNormal([0, 0], cov=S) for j in 1..3
        y[i] ~ Normal(b[g[i], 1] + b[g[i], 2] x[i], 1) for i in 1..n
        observe y""",
        slopes,
        of_slopes,
    ),
    "logit": (
        """X: matrix(n, p)
        b ~ MvNormal(ones(p)/2, cov=eye(p))
        y[i] ~ Binomial(3, expit(X[i]' @ b)) for i in 1..n
        omega[i] ~ PolyaGamma(3, X[i]' @ b) for i in 1..n
        observe y""",
        logit,
        of_logit,
    ),
}


def text_of(name):
    return MODELS[name][0] + "\nfind conditionals"


def shifts(name, before, after):
    """How far each statistic moved on average, in standard errors."""
    statistics = MODELS[name][2]
    pairs = zip(before, after, strict=True)
    moves = np.array(
        [
            np.subtract(statistics(**new, **data), statistics(**old, **data), dtype=float)
            for (old, data), new in pairs
        ]
    )
    assert moves.any(axis=0).all(), "the sweep must move each statistic"
    return np.abs(moves.mean(axis=0)) / stats.sem(moves)


def starts(name, count=REPLICATES):
    rng = np.random.default_rng(0)
    return [MODELS[name][1](rng) for _ in range(count)]


def swept(sweep, before):
    rng = np.random.default_rng(1)
    return [sweep(rng, **state, **data)._asdict() for state, data in before]


@pytest.mark.parametrize("name", MODELS)
def test_a_sweep_keeps_the_joint_law(name):
    before = starts(name)
    after = swept(python_for(text_of(name)).gibbs_sweep, before)
    assert shifts(name, before, after).max() < MOST_STANDARD_ERRORS


def test_entries_that_share_a_sum_must_be_drawn_in_turn():
    """The fault is planted: each column of z is drawn given the old values of the others."""
    source = planned(text_of("factors")).exported.code
    faulty = source.replace("W_next * z_next[:, None, :], 0", "W_next * z[:, None, :], 0")
    assert faulty != source
    before = starts("factors")
    after = swept(loaded(faulty).gibbs_sweep, before)
    assert shifts("factors", before, after).max() > MOST_STANDARD_ERRORS


def under_jax(name, before):
    jax = pytest.importorskip("jax")
    sweep = loaded(planned(text_of(name)).spelt_in(Jax()).code).gibbs_sweep
    stacked = jax.tree.map(lambda *each: np.array(each, float), *(s | d for s, d in before))
    keys = jax.random.split(jax.random.key(0), len(before))
    state = jax.jit(jax.vmap(lambda key, given: sweep(key, **given)))(keys, stacked)
    state = jax.tree.map(np.asarray, state._asdict())
    return [{key: value[k] for key, value in state.items()} for k in range(len(before))]


def in_base_r(name, before, folder):
    code, names = planned(text_of(name)).spelt_in(R()).code, list(before[0][0])
    calls = [
        f"gibbs_sweep({', '.join(f'{k} = {in_r(v)}' for k, v in (state | data).items())})"
        f"[c({', '.join(map(repr, names))})]"
        for state, data in before
    ]
    (results,) = run_r([(f"{code}\nset.seed(1)", calls)], folder)
    shapes = [np.shape(before[0][0][key]) for key in names]
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1]
    return [
        dict(zip(names, map(np.reshape, np.split(result, ends), shapes), strict=True))
        for result in results
    ]


def test_a_loop_under_jax():
    before = starts("switches")
    assert shifts("switches", before, under_jax("switches", before)).max() < MOST_STANDARD_ERRORS


@pytest.mark.parametrize("name", ["switches", "logit"])
def test_in_r(name, tmp_path):
    before = starts(name, 100)
    assert shifts(name, before, in_base_r(name, before, tmp_path)).max() < MOST_STANDARD_ERRORS


def test_r_says_what_it_lacks():
    exported = planned(text_of("slopes")).spelt_in(R())
    assert any("`gibbs_sweep` is left out. Base R has no" in each for each in exported.left_out)


def test_the_ends_of_a_chain_have_one_neighbour():
    module = python_for(
        """r ~ Normal(2, 1)
        s[1] ~ Bernoulli(1/2)
        s[t] ~ Bernoulli(0.1 + 0.7 s[t - 1]) for t in 2..T
        y[t] ~ Normal(r s[t], 1) for t in 1..T
        observe y
        find conditionals"""
    )
    # The data are halfway between the two means, so only the transitions count.
    found = module.conditional_s(s=[1, 1, 0], y=[1, 1, 1], r=2)
    assert found.p == pytest.approx([0.8 / (0.8 + 0.1), 0.16 / (0.16 + 0.18), 0.8])


COINS = "a ~ Bernoulli(0.3)\nb ~ Bernoulli(0.6)\n"
NORMALS = "a ~ Normal(0, 1)\nb ~ Normal(0, 1)\n"
SLAB = "g ~ Bernoulli(0.5)\nb ~ g Normal(0, 1) + (1 - g) Discrete({0: 1})\ny ~ Normal(b, 1)"


@pytest.mark.parametrize(
    "model",
    [
        COINS + "y ~ Bernoulli(a + b - 2 a b)",
        COINS + "y ~ DiscreteUniform(a + b, a + b + w)",
        NORMALS + "y ~ Bernoulli(1{a b > 1})",
        "a ~ Bernoulli(0.5)\nb ~ Bernoulli(a)\ny ~ Normal(b, 1)",
        "a ~ Bernoulli(0.5)\nb ~ Uniform(a, a + 1)\ny ~ Normal(b, 1)",
        SLAB,
    ],
)
def test_states_that_single_moves_do_not_connect_are_noticed(model):
    with pytest.raises(sb.SymbayesError, match="reaching all"):
        needed_to_mix(read_problem(model + "\nobserve y"))


@pytest.mark.parametrize(
    ("model", "gone"),
    [
        (COINS + "y ~ Poisson(a + b)", ""),
        (NORMALS + "y ~ Uniform(a + b - 1, a + b + 1)", ""),
        ("a ~ Poisson(5)\nb ~ Binomial(a, 0.5)\nc ~ Binomial(b, 0.5)\ny ~ Normal(c, 1)", ""),
        (SLAB, "b"),
    ],
)
def test_ties_that_leave_the_states_connected_pass(model, gone):
    problem = read_problem(model + "\nobserve y")
    needs = needed_to_mix(problem, [name for name in problem.unknowns if name.name == gone])
    assert not any(each.names & set(problem.unknowns) for each in needs)


def test_constants_that_would_keep_a_sweep_from_moving_are_refused():
    noisy = "y ~ Bernoulli(e + (1 - 2 e) (a + b - 2 a b))\nobserve y\nfind conditionals"
    sweep, rng = python_for(COINS + noisy).gibbs_sweep, np.random.default_rng(0)
    assert {sweep(rng, b=0, y=1, e=0.4).a for _ in range(30)} == {0, 1}
    with pytest.raises(ValueError, match="may not reach"):
        sweep(rng, b=0, y=1, e=0)


def test_a_chain_whose_first_state_has_no_neighbour_to_take_the_log_of():
    chain = "z[1] ~ Bernoulli(0.5)\nz[t] ~ Bernoulli(0.8 z[t - 1]) for t in 2..T\n"
    seen = "m ~ Normal(0, 1)\ny[t] ~ Normal(m + z[t], 1) for t in 1..T\nobserve y\n"
    sweep, rng = python_for(chain + seen).gibbs_sweep, np.random.default_rng(0)
    states = {tuple(sweep(rng, z=[1, 0], m=0, y=[0.5, 0.5]).z) for _ in range(60)}
    assert states == {(0, 0), (1, 0), (1, 1)}


def test_a_sweep_may_start_from_a_coefficient_of_zero():
    chain = "z[1] ~ Categorical([0.5, 0.5])\nz[t] ~ Categorical(A[z[t - 1]]) for t in 2..T\n"
    seen = "m ~ Normal(0, 1)\ny[t] ~ Normal(m z[t], 1) for t in 1..T\nobserve y\n"
    sweep = python_for(chain + seen + "A = [[0.3, 0.7], [0.7, 0.3]]").gibbs_sweep
    rng = np.random.default_rng(0)
    seconds = [sweep(rng, z=[1, 1], m=0, y=[1, 2]).z[1] for _ in range(200)]
    assert np.mean(seconds) == pytest.approx(1.7, abs=0.13)
