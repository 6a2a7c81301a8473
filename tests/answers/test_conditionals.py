"""Full conditionals of hierarchical models, against the forms in the literature."""

import pytest

import symbayes as sb

MODELS = {
    "eight schools": (
        """mu ~ Flat()
        v ~ InverseGamma(a, b)
        theta[j] ~ Normal(mu, var=v) for j in 1..J
        y[j] ~ Normal(theta[j], var=s[j]) for j in 1..J""",
        "mu | rest ~ Normal(mean(theta), var=v/J)",
        "v | rest ~ InverseGamma(a + J/2, b + sum((theta[j] - mu)^2 for j in 1..J)/2)",
        "theta[j] | rest ~ Normal((y[j] v + mu s[j])/(v + s[j]), "
        "var=v s[j]/(v + s[j])) for j in 1..J",
    ),
    "rat tumours": (
        """a, b ~ kernel((a + b)^(-5/2)) on (0, oo), (0, oo)
        theta[j] ~ Beta(a, b) for j in 1..J
        y[j] ~ Binomial(n[j], theta[j]) for j in 1..J""",
        "a | rest propto (a + b)^(-5/2) (Gamma(a + b)/Gamma(a))^J prod(theta)^a",
        "theta[j] | rest ~ Beta(a + y[j], b + n[j] - y[j]) for j in 1..J",
    ),
    "lasso": (
        """X: matrix(n, p)
        v ~ kernel(1/v) on (0, oo)
        t[j] ~ Exponential(rate=l^2/2) for j in 1..p
        beta[j] ~ Normal(0, var=v t[j]) for j in 1..p
        y ~ MvNormal(X @ beta, cov=v eye(n))""",
        "1/t[j] | rest ~ InverseGaussian(sqrt(l^2 v/beta[j]^2), l^2) for j in 1..p",
        "beta | rest ~ MvNormal(inv(X' @ X + inv(diag(t))) @ X' @ y, "
        "cov=v inv(X' @ X + inv(diag(t))))",
    ),
    "mixture labels": (
        """alpha: vector(K)
        w ~ Dirichlet(alpha)
        mu[k] ~ Normal(0, 1) for k in 1..K
        z[i] ~ Categorical(w) for i in 1..n
        y[i] ~ Normal(mu[z[i]], 1) for i in 1..n""",
        """mu[k] | rest ~ Normal(sum(y[i] 1{z[i] = k} for i in 1..n)
            / (1 + sum(1{z[i] = k} for i in 1..n)),
            precision=1 + sum(1{z[i] = k} for i in 1..n)) for k in 1..K""",
        "z[i] | rest propto w[z[i]] exp(-(y[i] - mu[z[i]])^2/2) for i in 1..n",
    ),
    "probit": (
        """beta ~ Normal(0, 1)
        z[i] ~ Normal(beta x[i], 1) for i in 1..n
        y[i] ~ Bernoulli(1{z[i] > 0}) for i in 1..n""",
        "z[i] | rest propto exp(-(z[i] - beta x[i])^2/2) 1{(2 y[i] - 1) z[i] > 0} for i in 1..n",
    ),
    "first-order chain": (
        """q ~ InverseGamma(a, b)
        theta[1] ~ Normal(0, 1)
        theta[t] ~ Normal(theta[t - 1], var=q) for t in 2..T
        y[t] ~ Normal(theta[t], 1) for t in 1..T""",
        "q | rest ~ InverseGamma(a + (T - 1)/2, "
        "b + sum((theta[t] - theta[t - 1])^2 for t in 2..T)/2)",
        """theta[t] | rest ~ Normal((q y[t] + theta[t - 1] + theta[t + 1])/(q + 2),
            var=q/(q + 2)) for t in 2..T - 1""",
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_conditional_is_derived_checked_and_as_published(name):
    model, *claims = MODELS[name]
    problem = sb.parse(f"{model}\nobserve y")
    assert all(law.checked for law in problem.find("conditionals").values())
    for claim in claims:
        verdict = problem.check_claim(claim)
        assert verdict, f"{claim}: {verdict.message}"
