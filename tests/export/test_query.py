"""Generated SQL on DuckDB, SQLite and PostgreSQL."""

from functools import cache

import numpy as np
import pytest
from databases import DIALECTS, QueryError, rows_of
from scipy import special, stats

from symbayes.cli.export import wording_for
from symbayes.errors import UnsupportedError
from symbayes.export.files.query import Queries
from symbayes.notation import read_problem

pytestmark = pytest.mark.usefixtures("without_self_check")

COIN = """title: Coins */ -- "quoted" \\
p ~ Beta(alpha, beta)
x ~ Binomial(n, p)
x = 7
n = 10
alpha = 2
beta = 3
find P(p < 0.5)
find evidence()"""

NORMAL = """mu, tau ~ NormalGamma(m, 2, 3, rate=4)
x[i] ~ Normal(mu, precision=tau) for i in 1..n
observe x"""

KNOWN_NOISE = """mu ~ Flat()
y[i] ~ Normal(mu, sd=S[i]) for i in 1..n
observe y
find interval(mu, 0.95)"""

TAIL = """k ~ Gamma(2, rate=1)
order[i] ~ Pareto(shape=k, scale=2) for i in 1..n
observe order"""

BOUND = """theta ~ Pareto(shape=1, scale=2)
x[i] ~ Uniform(0, theta) for i in 1..n
observe x"""


@cache
def queries(text):
    problem = read_problem(text)
    return Queries(problem, wording_for(problem))


@cache
def query(text, dialect, table="observations", groups=()):
    return queries(text).over(table, groups, dialect)


@pytest.fixture(params=DIALECTS)
def run(request):
    def results(text, columns, rows, table="observations", groups=()):
        code = query(text, request.param, table, groups).code
        found = rows_of(code, request.param, columns, rows, table)
        for row in found:
            values = [value for key, value in row.items() if key not in (*groups, "why_null")]
            assert (None in values) == (row["why_null"] is not None), row
        return found

    results.dialect = request.param
    return results


def has(row, **expected):
    for key, value in expected.items():
        assert row[key] == (value and pytest.approx(value, rel=1e-10)), key


def test_groups_pool_their_rows_and_count_the_others(run):
    rows = [("a", 3, 10), ("a", 4, 5), ("a", None, 9), ("b", 11, 10), ("b", 1, 2), (None, 0, 1)]
    table, group = 'my "trials"; --', "select from"
    found = run(COIN, '"select from" TEXT, x INTEGER, n INTEGER', rows, table, (group,))
    unnamed, a, b = found
    has(a, used_rows=2, skipped_rows=1, invalid_rows=0, alpha=9, beta=11, mean_p=0.45)
    has(a, sd_p=stats.beta.std(9, 11))
    has(b, invalid_rows=1, alpha=None, mean_p=None)
    assert b["why_null"] == "in a row, x must be a whole number, from 0 to n"
    has(unnamed, alpha=2, beta=4)
    assert [row[group] for row in found] == [None, "a", "b"]


def test_a_billion_trials(run):
    (row,) = run(COIN, "x INTEGER, n INTEGER", [(10**9, 2 * 10**9)] * 2)
    has(row, alpha=2e9 + 2, beta=2e9 + 3, sd_p=stats.beta.std(2e9 + 2, 2e9 + 3))


def test_what_sql_lacks_is_left_out_by_name(run):
    notes = " ".join(query(COIN, run.dialect).left_out)
    assert "`probability_p` is left out" in notes
    assert ("`evidence` is left out" in notes) == (run.dialect != "duckdb")
    if run.dialect == "duckdb":
        (row,) = run(COIN, "x INTEGER, n INTEGER", [(7, 10)])
        has(row, evidence=120 * special.beta(9, 6) / special.beta(2, 3))


def test_data_far_from_zero_with_a_constant_from_the_table(run):
    gaps = np.array([0.25, -1.5, 2.0, 0.75])
    rows = [(1, 1e9 + gap, 1e9) for gap in gaps] + [(2, 1.0, 0.0), (2, 1.0, 5.0)]
    far, mixed = run(NORMAL, "g INTEGER, x DOUBLE, m DOUBLE", rows, groups=("g",))
    rate = 4 + (4 * gaps.var() + 8 / 6 * gaps.mean() ** 2) / 2
    has(far, mean=1e9 + 0.25, kappa=6, shape=5)
    assert far["rate"] == pytest.approx(rate, rel=1e-7)
    has(mixed, rate=None)
    assert mixed["why_null"] == "m must have one value throughout the group"


def test_weighted_rows_and_an_interval(run):
    (row,) = run(KNOWN_NOISE, 'y INTEGER, "S" INTEGER', [(1, 1), (4, 2)])
    lower, upper = stats.norm.interval(0.95, 1.6, 0.8**0.5)
    has(row, mean_mu=1.6, interval_mu_lower=lower, interval_mu_upper=upper)
    has(run(KNOWN_NOISE, 'y INTEGER, "S" INTEGER', [])[0], used_rows=0, mean_mu=None)


def test_a_value_with_no_logarithm_is_invalid_and_no_error(run):
    rows = [(1, 4.0), (1, 6.0), (2, -1.0), (3, float("inf"))]
    good, *bad = run(TAIL, 'g INTEGER, "order" DOUBLE', rows, "totals", ("g",))
    has(good, shape=4, rate=1 + np.log(6))
    assert [row["invalid_rows"] for row in bad] == [1, 1]


def test_an_empty_table_gives_the_prior(run):
    (row,) = run(BOUND, "x DOUBLE", [])
    has(row, shape=1, scale=2, mean_theta=None)
    assert row["why_null"].startswith("mean_theta")
    has(run(BOUND, "x DOUBLE", [(5,), (3,)])[0], shape=3, scale=5, mean_theta=7.5)


def test_a_mixtures_weights_are_columns(run):
    text = "mu ~ 1/3 Normal(0, 1) + 2/3 Normal(1, 1)\nx ~ Normal(mu, 1)\nobserve x"
    odds = stats.norm.pdf(2, 0, 2**0.5) / stats.norm.pdf(2, 1, 2**0.5) / 2
    has(run(text, "x DOUBLE", [(2,)])[0], weights_1=odds / (1 + odds), mean_2=1.5)
    has(run(text, "x DOUBLE", [(9000,)])[0], weights_1=0, weights_2=1)


def test_text_that_is_no_number_is_invalid(run):
    (row,) = run(BOUND, "x TEXT", [("5",), ("",), ("n/a",), ("1e99999",)])
    has(row, used_rows=1, invalid_rows=3)
    assert row["why_null"] == "in a row, x is not a finite number"


@pytest.mark.parametrize("text", [BOUND, BOUND.replace("x", "X")])
def test_a_missing_column_is_an_error(run, text):
    with pytest.raises(QueryError):
        run(text, "y DOUBLE", [(1,)])


def test_booleans_are_ones_and_zeros(run):
    text = "p ~ Beta(1, 1)\nx[i] ~ Bernoulli(p) for i in 1..n\nobserve x"
    (row,) = run(text, "x BOOLEAN", [(True,), (False,), (True,), (None,)])
    has(row, alpha=3, beta=2, skipped_rows=1)


@pytest.mark.parametrize("columns", ["Site INT, y INT, S INT", '"Site" INT, y INT, "S" INT'])
def test_names_are_found_as_written_or_folded(run, columns):
    (row,) = run(KNOWN_NOISE, columns, [(7, 1, 1), (7, 4, 2)], groups=("Site",))
    has(row, Site=7, mean_mu=1.6)


def test_a_tables_name_is_folded_unless_it_is_quoted():
    assert '"shop"."Sales.2"."Old Rows"' in query(BOUND, "postgres", 'Shop."Sales.2".Old Rows').code


def test_columns_that_differ_only_in_case(run):
    text = KNOWN_NOISE.replace("S[", "Y[")
    if run.dialect == "postgres":
        has(run(text, 'y INT, "Y" INT', [(1, 1), (4, 2)])[0], mean_mu=1.6)
    else:
        with pytest.raises(UnsupportedError, match="differ only in case"):
            query(text, run.dialect)


BAD_CELLS = (0.0, -1.0, 5e-324, 1e-200, 1e200, -1e307, 1.7e308, float("inf"), float("nan"))


@pytest.mark.parametrize(
    "model",
    [
        "m, t ~ NormalGamma(0, 2, 3, rate=4)\nx[i] ~ Normal(m w[i], precision=t)",
        "m ~ Flat()\nx[i] ~ Normal(m, sd=w[i])",
        "m ~ 1/3 Normal(0, 1) + 2/3 Normal(1, 1)\nx[i] ~ Normal(m, var=w[i])",
        "m ~ Gamma(2, rate=1)\nx[i] ~ Pareto(shape=m, scale=w[i])\nfind E(exp(m/2))",
        "m ~ Gamma(2, rate=1)\nx[i] ~ Exponential(rate=m sqrt(w[i]) exp(-w[i]))",
        "m ~ Discrete([0, 1, 2])\nx[i] ~ Poisson(m w[i])",
        "m ~ Pareto(shape=1, scale=2)\nx[i] ~ Uniform(0, m)\nfind P(m > 3)\nfind median(m)",
    ],
)
def test_no_cell_stops_the_query_or_reaches_another_group(run, model):
    prior, law, *finds = model.split("\n")
    text = "\n".join([prior, law + " for i in 1..n", "observe x", *finds])
    good = [(0, 3.0, 1.0), (0, 4.0, 2.0)]
    pairs = [(x, w) for x in (*BAD_CELLS, 2.0) for w in (*BAD_CELLS, 2.0)]
    rows = [(k, *cells) for k, pair in enumerate(pairs, 1) for cells in (pair, pair, (3.0, 1.0))]
    columns = "g INTEGER, x DOUBLE, w DOUBLE"
    (alone,) = run(text, columns, good, groups=("g",))
    first, *others = run(text, columns, good + rows, groups=("g",))
    assert alone["mean_m"] is not None
    assert (first, len(others)) == (pytest.approx(alone), len(pairs))


def test_a_hypothesis_that_the_data_rule_out_has_no_weight(run):
    text = "p ~ Discrete([0, 0.5, 1])\nx ~ Binomial(n, p)\nobserve x"
    some, none = run(text, "g INT, x INT, n INT", [(1, 1, 2), (2, 0, 2)], groups=("g",))
    has(some, weights_1=0, weights_2=1, weights_3=0, mean_p=0.5, sd_p=0)
    has(none, weights_1=0.8, weights_2=0.2, weights_3=0, mean_p=0.1, sd_p=0.2)


def test_vectors_are_refused():
    with pytest.raises(UnsupportedError, match="SQL has no vectors"):
        query("p ~ Dirichlet([1, 1])\nx ~ Multinomial(n, p)\nobserve x", "duckdb")


def test_a_question_about_one_row_is_left_out(run):
    text = COIN + "\nfind P(p > x/n)\nfind E(p | x = 3)\nfind E(n p)"
    assert sum("single row" in note for note in query(text, run.dialect).left_out) == 3
    (row,) = run(text, "x INTEGER, n INTEGER", [(1, 4), (2, 3)])
    has(row, alpha=5, beta=7)


def test_counts_with_exposures(run):
    text = "l ~ Gamma(1, rate=1)\nx[i] ~ Poisson(l t[i]) for i in 1..n\nobserve x"
    (row,) = run(text, "x INTEGER, t DOUBLE", [(0, 0), (1, 2), (3, 0.5)])
    has(row, shape=5, rate=3.5)
    (row,) = run(text, "x INTEGER, t DOUBLE", [(0, -1), (1, 2), (1, 0)])
    has(row, invalid_rows=2, shape=None)


def test_equal_data_leave_an_improper_posterior_null(run):
    text = "v ~ kernel(1/v) on (0, oo)\nx[i] ~ Normal(m, var=v) for i in 1..n\nobserve x"
    rows = [(1, 0.1, 0.1)] * 7 + [(2, 0.1, 0.0)] * 7
    equal, apart = run(text, "g INTEGER, x DOUBLE, m DOUBLE", rows, groups=("g",))
    has(equal, scale=None, mean_v=None)
    has(apart, shape=3.5, scale=0.035)


def test_a_result_whose_premise_fails_is_null(run):
    text = """l ~ Gamma(1, rate=1)\nx[i] ~ Poisson(l c) for i in 1..n\nobserve x
    find E(l | x, sum(x) > 2) as busy"""
    rows = [(1, 3, 1), (2, 1, 1), (3, 1, 0)]
    busy, quiet, impossible = run(text, "g INTEGER, x INTEGER, c DOUBLE", rows, groups=("g",))
    has(busy, busy=2)
    has(quiet, busy=None, mean_l=1)
    has(impossible, shape=None, mean_l=None)


def test_a_list_of_questions_is_tested_for_each_of_its_values(run):
    model = "p ~ Gamma(4, rate=2)\nx[i] ~ Gamma(c, rate=p) for i in 1..n\nobserve x\nc = 3"
    (row,) = run(f"{model}\nfind [Var(p | c = k) for k in 1..2] as v", "x DOUBLE", [(1,), (2,)])
    has(row, v_1=(4 + 2) / 25, v_2=(4 + 4) / 25)
