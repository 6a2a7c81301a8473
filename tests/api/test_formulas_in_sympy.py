"""A formula that is handed to the user has, by SymPy alone, the value of the problem with data."""

import pickle
from random import Random

import pytest
import sympy as sp

import symbayes as sb

ROWS = "for i in 1..n"
GROUPS = "for j in 1..J"
SPD = [[2, 1], [1, 3]]
LONGEST_SIMPLIFIED = 150
"""On a longer formula `simplify` may take minutes."""


def lists(random, low, high, *sizes):
    if not sizes:
        return random.randint(low, high)
    return [lists(random, low, high, *sizes[1:]) for _ in range(sizes[0])]


# A model, its questions, and for each name the least and greatest value and the sizes.
MODELS = {
    "groups": (
        f"r[j] ~ Gamma(a, rate=b) {GROUPS}; y[i] ~ Poisson(r[g[i]]) {ROWS}; observe y",
        ["evidence()", "E(r[2])", "Var(r[1] - r[2])", "E(sum(r))"],
        {"a": (1, 3), "b": (1, 3), "J": (2, 2), "g": (1, 2, "n"), "y": (0, 4, "n")},
    ),
    "shares by group": (
        f"p[j] ~ Beta(1, 2) {GROUPS}; y[i] ~ Bernoulli(p[g[i]]) {ROWS}; observe y",
        ["evidence()", "E(p[1])", "E(p[1] p[2])"],
        {"J": (3, 3), "g": (1, 3, "n"), "y": (0, 1, "n")},
    ),
    "means by group": (
        f"m[j] ~ N(0, var=4) {GROUPS}; y[i] ~ N(m[g[i]], 1) {ROWS}; observe y",
        ["E(m[1])", "P(m[1] > m[2])", "evidence()"],
        {"J": (2, 2), "g": (1, 2, "n"), "y": (-3, 3, "n")},
    ),
    "categories": (
        f"w ~ Dirichlet([1, 2, 3]); z[i] ~ Categorical(w) {ROWS}; observe z",
        ["evidence()", "E(w)", "E(w[2])", "Var(w[1])"],
        {"z": (1, 3, "n")},
    ),
    "nested plates": (
        f"x: vector(n); t ~ Gamma(2, 1); y[j, i] ~ N(mean(x), precision=t) "
        f"{GROUPS}, i in 1..n; observe y",
        ["E(t)", "evidence()"],
        {"J": (2, 2), "y": (-3, 3, "J", "n"), "x": (0, 3, "n")},
    ),
    "a mean inside a sum": (
        f"m ~ Flat(); v ~ kernel(1/v) on (0, oo); y[i] ~ N(m, var=v) {ROWS}; observe y",
        ["E(1/v)", "E(m)"],
        {"y": (-90, 90, "n")},
    ),
    "a slope": (
        f"x: vector(n); b ~ N(0, 1); y[i] ~ N(b (x[i] - mean(x)), 1) {ROWS}; observe y",
        ["E(b)", "evidence()"],
        {"y": (-3, 3, "n"), "x": (-3, 3, "n")},
    ),
    "a threshold": (
        f"r ~ Gamma(2, rate=1); y[i] ~ Poisson(r (1 + 1{{x[i] > c}})) {ROWS}; observe y",
        ["E(r)", "evidence()"],
        {"y": (0, 4, "n"), "x": (0, 4, "n"), "c": (1, 2)},
    ),
    "a maximum": (
        f"t ~ Pareto(shape=3, scale=s); y[i] ~ Uniform(0, t) {ROWS}; observe y",
        ["E(t)", "evidence()", "median(t)"],
        {"s": (1, 9), "y": (1, 9, "n")},
    ),
    "a minimum": (
        f"t ~ Flat(); y[i] ~ density(exp(t - y[i])) on (t, oo) {ROWS}; observe y",
        ["E(t)"],
        {"y": (1, 9, "n")},
    ),
    "a regression": (
        "X: matrix(n, d); w ~ MvNormal(zeros(d), cov=s eye(d)); "
        "y ~ MvNormal(X @ w, cov=eye(n)); observe y",
        ["E(w)", "Var(w)", "E(w[1])", "evidence()"],
        {"d": (2, 2), "s": (1, 3), "X": (-2, 2, "n", "d"), "y": (-3, 3, "n")},
    ),
    "vectors": (
        f"m ~ MvNormal(ones(d), cov=eye(d)); y[i] ~ MvNormal(m, cov=S) {ROWS}; observe y",
        ["E(m)", "evidence()"],
        {"d": (2, 2), "S": SPD, "y": (-3, 3, "n", "d")},
    ),
    "outer products": (
        f"V ~ InverseWishart(6, S); y[i] ~ MvNormal(zeros(d), cov=V) {ROWS}; observe y",
        ["E(V)", "evidence()"],
        {"d": (2, 2), "S": SPD, "y": (-3, 3, "n", "d")},
    ),
    "a list of matrices": (
        f"S: matrix(d, d); V ~ InverseWishart(6, S); y[i] ~ Wishart(3, V) {ROWS}; observe y",
        ["E(V)"],
        {"d": (2, 2), "S": SPD, "n": (2, 2), "y": [SPD, [[5, 2], [2, 1]]]},
    ),
    "counts": (
        f"a: vector(d); w ~ Dirichlet(a); y[i] ~ Multinomial(3, w) {ROWS}; observe y",
        ["E(w)", "evidence()"],
        {"d": (2, 2), "n": (2, 2), "a": (1, 3, "d"), "y": [[1, 2], [3, 0]]},
    ),
}


def drawn(ranges, seed):
    random = Random(seed)
    values = {"n": random.randint(3, 4)}
    for name, each in ranges.items():
        is_fixed = isinstance(each, list)
        values[name] = each if is_fixed else lists(random, *each[:2], *map(values.get, each[2:]))
    return values


def by_sympy(formula, values):
    """Sizes are put in and sums written out. Then entries are looked up, counting from 1."""
    sizes = {s: values[s.name] for s in formula.atoms(sp.Symbol) if type(values.get(s.name)) is int}
    formula = formula.subs(sizes)
    matrices = formula.atoms(sp.MatrixSymbol)
    formula = formula.subs({m: sp.ImmutableMatrix(values[m.name]) for m in matrices})
    for _ in range(3):
        formula = formula.doit()
        entries = [e for e in formula.atoms(sp.Indexed) if all(i.is_Integer for i in e.indices)]
        tables = {e: sp.Array(values[e.base.name]) for e in entries}
        formula = formula.xreplace({e: tables[e][tuple(i - 1 for i in e.indices)] for e in entries})
    return numbers(formula.replace(sp.Identity, sp.ImmutableMatrix.eye).doit())


def numbers(value):
    return [float(entry) for entry in (value.as_explicit() if value.is_Matrix else [value])]


def assert_indices_are_apart(node, taken):
    limits = [arg for arg in node.args[1:] if isinstance(arg, sp.Tuple) and len(arg) == 3]
    own = [str(limit[0]) for limit in limits if limit[0].is_Symbol and not node.is_Matrix]
    assert len({*own, *taken}) == len(own) + len(taken)
    for arg in node.args:
        assert_indices_are_apart(arg, {*taken, *own})


@pytest.mark.parametrize(
    ("name", "question"), [(name, each) for name, model in MODELS.items() for each in model[1]]
)
def test_a_formula_has_the_value_of_the_problem_with_data(name, question):
    model, _, ranges = MODELS[name]
    text = model.replace("; ", "\n")
    formula = sb.parse(text).find(question)
    free = {str(each) for each in formula.free_symbols if each.is_Symbol and not each.is_Indexed}
    assert free <= {*ranges, "n"}
    assert_indices_are_apart(formula, free)
    assert sp.latex(formula)
    forms = [formula, formula.doit()]
    if len(str(formula)) < LONGEST_SIMPLIFIED:
        forms.append(sp.simplify(formula))
    for seed in (len(question), len(name)):
        values = drawn(ranges, seed)
        wanted = numbers(sb.parse(text, **values).find(question))
        for form in forms:
            assert by_sympy(form, values) == pytest.approx(wanted, rel=1e-10), form


def test_a_formula_goes_back_in_as_it_came_out():
    model = MODELS["groups"][0].replace("; ", "\n")
    problem = sb.parse(model)
    mean = pickle.loads(pickle.dumps(problem.find("E(r[1])")))
    assert problem.check_claim("E(r[1])", mean)
    assert not problem.check_claim("E(r[2])", mean)
