"""The words of the notation that take brackets."""

from symbayes.algebra.functions import SPECIAL_FUNCTIONS, Expit, Logit, Phi
from symbayes.model.questions import Kind

FUNCTIONS = frozenset(
    {"exp", "log", "sqrt", "abs", "Gamma", "B", "choose", "factorial", "digamma", "trigamma"}
    | {"logit", "expit", "sin", "cos", "tan", "atan", "atan2", "Phi", "besseli", "besselk"}
    | {"floor", "ceil", "inv", "det", "trace", "eye", "diag", "zeros", "ones", "cases"}
)
REDUCTIONS = frozenset(
    {"sum", "prod", "mean", "min", "max", "sample_var", "sample_sd", "sample_cov"}
)
QUESTIONS = {kind.value: kind for kind in Kind if kind.form.example is not None}
CALLED = (
    FUNCTIONS | REDUCTIONS | {word for word, kind in QUESTIONS.items() if kind.form.is_reserved}
)
"""Before a bracket these are never names."""

OTHER_SPELLINGS = {
    **{"ln": "log", "gamma": "Gamma", "beta": "B", "Beta": "B", "binomial": "choose"},
    **{"binom": "choose", "tr": "trace", "arctan": "atan", "ceiling": "ceil", "logistic": "expit"},
    **{"sigmoid": "expit", "inv_logit": "expit", "product": "prod", "Pr": "P", "Prob": "P"},
    **{"cov": "Cov", "HDI": "hdi", "hpd": "hdi", "HPD": "hdi", "Mode": "mode", "Median": "median"},
    **{"var": "Var", "sd": "SD", "I": "indicator", "log_2": "log2", "log_10": "log10"},
}
"""These are functions only where the model has no such name."""

OVER_NAMES = frozenset({"argmin", "argmax", "solve", "smallest", "derivative"})
"""Their brackets hold a formula, `for` and the names that vary."""

RARER_FUNCTIONS = frozenset(
    {kind.__name__ for kind in SPECIAL_FUNCTIONS if kind not in (Expit, Logit, Phi)}
    | {"polygamma", "loggamma", "erf", "erfc"}
    | {"sinh", "cosh", "tanh", "asin", "acos", "sign", "integral", "indicator", "transpose"}
    | {"log2", "log10"}
    | QUESTIONS.keys() - CALLED
    | OVER_NAMES
)
"""So are these."""

# Calls that stand for signs and for LaTeX's own forms. Each has a space, so no user can type it.
DENSITY = "density of"
LIKELIHOOD = "density of data"
FAMILY_DENSITY = "pdf of "
"""The family's name follows it."""
BARS = "between bars"
NORM = "norm of"
IDENTITY = "identity matrix"
SLOPE = "slope of"
AT = "value at"
"""A formula, and pairs of a name in it and that name's value."""
FISHER = "information about"
UNREAD = "unread side"
IN_WORDS = "side in words"
"""The argument of these two is the reason, as a string."""
EITHER = "either of"
"""Its two arguments are two readings of one text."""
