"""A family's arguments as R gives them, as in `dbinom(size = n, prob = p)`, or as words do."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sympy import Rational, Symbol

from symbayes.errors import AmbiguityError, ModelError
from symbayes.families.base import Family
from symbayes.families.continuous.gamma import Gamma
from symbayes.families.continuous.inverse_gamma import InverseGamma
from symbayes.families.continuous.normal import Normal
from symbayes.families.continuous.pareto import Pareto
from symbayes.families.continuous.uniform import Uniform
from symbayes.families.counts.geometric import Geometric
from symbayes.families.registry import family_named
from symbayes.model.spelling import keywords_of
from symbayes.notation.formulas.families import keyword_of
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    end_of,
    filled,
    has,
    joined,
    matched,
    names_in,
    outer,
    parted,
    place_of,
    typed,
)
from symbayes.notation.spellings.survey import Survey
from symbayes.notation.text.names import key
from symbayes.notation.text.numerals import number
from symbayes.notation.text.statements import Statement
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.tokens import tokens_of


class _Named(NamedTuple):
    """`arguments` has R's keywords in order, each with ours and any default: `sd:sd=1`."""

    family: str
    arguments: str
    in_bugs: str = ""
    """What BUGS means by the second argument, or `turned` if it swaps the two."""
    option: str = ""


_D_NAMES = {
    "dbeta": _Named("Beta", "shape1:alpha shape2:beta"),
    "dbinom": _Named("Binomial", "size:n prob:p", "turned"),
    "dcauchy": _Named("Cauchy", "location:loc=0 scale:scale=1"),
    "dchisq": _Named("ChiSquared", "df:df"),
    "dexp": _Named("Exponential", "rate:rate=1"),
    "df": _Named("F", "df1:df1 df2:df2"),
    "dgamma": _Named("Gamma", "shape:shape rate:rate=1"),
    "dgeom": _Named("Geometric", "prob:p", option="counts=failures"),
    "dlnorm": _Named("LogNormal", "meanlog:mu=0 sdlog:sd=1", "precision={0}"),
    "dlogis": _Named("Logistic", "location:loc=0 scale:scale=1", "scale=1/({0})"),
    "dmultinom": _Named("Multinomial", "size:n prob:p"),
    "dnbinom": _Named("NegativeBinomial", "size:r prob:p", "turned", "counts=failures"),
    "dnorm": _Named("Normal", "mean:mean=0 sd:sd=1", "precision={0}"),
    "dpois": _Named("Poisson", "lambda:rate"),
    "dt": _Named("StudentT", "df:df"),
    "dweibull": _Named("Weibull", "shape:shape scale:scale=1", "scale=({0})^(-1/({1}))"),
    # R has none of these, so their order is that of BUGS.
    "dbern": _Named("Bernoulli", "prob:p"),
    "dbin": _Named("Binomial", "prob:p size:n"),
    "dcat": _Named("Categorical", "prob:p"),
    "ddirch": _Named("Dirichlet", "alpha:alpha"),
    "ddirichlet": _Named("Dirichlet", "alpha:alpha"),
    "dmulti": _Named("Multinomial", "prob:p size:n"),
    "dnegbin": _Named("NegativeBinomial", "prob:p size:r", option="counts=failures"),
}
_KEYWORD = (
    r"(?:(?:un)?known )?(?P<word>standard deviation |\w+ \^ 2 (?==)|\w+ )(?P<sign>= |of )?"
    r"(?P<value>.+)"
)
_WITH = (
    r"(?P<left>.+~ )(?P<word>\w+ )(?:distribution |prior )?with (?P<parameters>parameters? )?"
    r"(?P<rest>.+)"
)
_OTHER_NAMES = {
    **{"binary": "Bernoulli", "binom": "Binomial", "poi": "Poisson", "poiss": "Poisson"},
    **{"gaussian": "Normal", "expo": "Exponential", "negbinom": "NegativeBinomial"},
}
_COUNTS = {"on 0..oo": "failures", "on 1..oo": "trials"}
"""What a geometric counts, by its range."""
_VARIANCES = ("sigma2", "sigma_sq", "sigmasq", "sigma_squared")
_LOWER_BOUND = r"(?:x_?(?:m|0|min)|min|minimum|lower) = .+"
_SELF_NAMED = ("rate", "scale", "var", "variance", "sd", "precision")
"""A last argument with such a name says what it is."""
_IDENTITY = re.compile(r"(?:I|Id|identity)(?:_(?P<size>[A-Za-z]|[1-9]\d*))?")
_OF_MATRICES = re.compile(r"@|zeros|(?i:mv\w+|multivariate\w+|\w*wishart)")


def is_family(word: str) -> bool:
    return (
        word in _D_NAMES
        or word.lower() in ("flat", "jeffreys", *_OTHER_NAMES)
        or bool(family_named(word))
    )


def family_of(word: str) -> type[Family] | None:
    return family_named(
        _D_NAMES[word].family if word in _D_NAMES else _OTHER_NAMES.get(word.lower(), word)
    )


def has_d_name(right: Run) -> bool:
    return any(word.value in _D_NAMES for word, _ in _calls(right))


def _calls(tokens: Run) -> Iterator[tuple[Token, int]]:
    """Each word that a bracket follows, outside any other, and the place of that bracket."""
    for place in outer(tokens):
        if place and tokens[place].value in ("(", "[", "{") and is_family(tokens[place - 1].value):
            yield tokens[place - 1], place


def with_keywords_bracketed(tokens: Run) -> list[Token]:
    """`Normal with mean 0 and variance 4`, as `Normal(mean = 0, variance = 4)`."""
    found = matched(_WITH, tokens)
    if not (found and (family := family_of(found["word"][0].value))):
        return [*tokens]
    parts, arguments = parted(found["rest"], ",", "and"), list[Run]()
    for part in parts[: len(family.readings[0])]:
        worded = _as_keyword(family, part)
        if not (worded or found["parameters"] or (len(part) == 1 and arguments)):
            return [*tokens]
        arguments.append(worded or part)
    call = filled("{0}({1})", found["word"][0], found["word"], joined(arguments))
    return joined([[*found["left"], *call], *parts[len(arguments) :]])


def _as_keyword(family: type[Family], argument: Run) -> list[Token]:
    """`rate 2`, `variance of 4` or `sigma^2 = 4` with a keyword of the family, or else nothing."""
    if not (found := matched(_KEYWORD, argument)):
        return []
    word = typed(found["word"]).replace("standard deviation", "sd")
    word = "var" if word.endswith("^2") or word in _VARIANCES else word
    word = re.sub(r"^(mu|sigma)_?0$", r"\1", word) if has(found["sign"], "=") else word
    is_value = len(word) > 1 and found["value"][0].type in ("NUMBER", "NAME")
    if keyword_of(family, word) in keywords_of(family) and (has(found["sign"], "=") or is_value):
        return filled("{0} = {1}", argument[0], word, found["value"])
    return []


def check_labels(survey: Survey, asked: Sequence[Line]) -> None:
    """In `N(0, τ² = 4)`, τ² only labels the argument. It gives no value to a τ elsewhere."""
    calls = ((law.right, word, at) for law in survey.laws for word, at in _calls(law.right))
    labelled = [
        (argument, plain)
        for right, word, at in calls
        if (family := family_of(word.value))
        for argument in parted(right[at + 1 : end_of(right, at) - 1], ",")
        if has(argument, "=") and (plain := _as_keyword(family, argument))
    ]
    labels = {argument[0] for argument, _ in labelled}
    tokens = (token for line in (*survey.lines, *asked) for token in line.tokens)
    used = {key(token.value) for token in tokens if labels and token not in labels}
    for argument, plain in labelled:
        label, name = typed(parted(argument, "=")[0]), argument[0].value
        if label != plain[0].value and key(name) in used and name not in survey.drawn:
            raise AmbiguityError(
                f"{label} may only label this argument, or give a value to the {name} elsewhere.",
                f"Write `{typed(plain)}` here, or put `{typed(argument)}` on a line of its own.",
                *argument[0].position,
            )


def with_plain_arguments(tokens: Run, survey: Survey) -> list[Token]:
    """The families after a `~`, with the plain notation's names and keywords."""
    done, tilde = [*tokens], place_of(tokens, "~")
    for word, start in reversed([*_calls(tokens)]) if tilde else ():
        end = end_of(tokens, start)
        is_last = end == len(tokens) or tokens[end].type in ("SIGN", "ON", "FOR")
        if tilde and start > tilde and tokens[end - 1].type == "CLOSE" and is_last:
            word = word._replace(value=_OTHER_NAMES.get(word.value.lower(), word.value))
            brackets, span = tokens[start:end], typed(parted(tokens[end:], "for")[0])
            if (
                family_named(word.value) is Geometric
                and span in _COUNTS
                and not survey.has_conventions
                and "counts" not in names_in(brackets)
            ):
                brackets = filled("({0}, counts={1})", word, brackets[1:-1], _COUNTS[span])
                del done[end : end + len(parted(tokens[end:], "for")[0])]
            done[start - 1 : end] = _plain_call(word, brackets, survey)
    return done


def with_identities(tokens: Run, survey: Survey, declared: Collection[str]) -> list[Token]:
    """`I(n)` and `I_n` among matrices are `eye(n)`. A bare `I` there is never a free matrix."""
    done, tilde = [*tokens], place_of(tokens, "~")
    if not tilde:
        return done
    has_matrices = any(_OF_MATRICES.fullmatch(token.value) for token in tokens)
    is_normal = family_of(typed(tokens[tilde + 1 : tilde + 2])) is Normal
    for place in reversed(range(tilde, len(tokens))):
        token = tokens[place]
        # As in σ² I, the last factor of a normal's spread.
        is_a_spread = (
            is_normal and has(tokens[place - 1 : place], "2", ")") and not tokens[place + 2 :]
        )
        may_be_one = token.type == "NAME" and (has_matrices or is_a_spread)
        found = _IDENTITY.fullmatch(token.value) if may_be_one else None
        if not found or token.value in declared or survey.has_own(token.value):
            continue
        if found["size"]:
            done[place : place + 1] = filled(f"eye({found['size']})", token)
        elif typed(tokens[place + 1 : place + 2]) == "(":
            end = end_of(done, place + 1)
            done[place:end] = filled("eye({0})", token, done[place + 2 : end - 1])
        else:
            raise AmbiguityError(
                f"Is {token.value} the identity matrix, and of what size?",
                f"Write `eye(n)` with its size, or declare `{token.value}: matrix(n, n)`.",
                *token.position,
            )
    return done


def _uniform(word: Token, brackets: Run) -> list[Token]:
    """`U[0, 1]`, and `Uniform({1, 2, 5})` for values that are equally likely."""
    inside = bare(brackets)
    if inside and inside[0].value == "{" and end_of(inside, 0) == len(inside):
        values = inside[1:-1]
        first, last = typed(values[:1]), typed(values[-1:])
        if matched(r"\d+ , \d+ ", values) and int(last) > int(first) + 1:
            raise AmbiguityError(
                f"This may be all the whole numbers from {first} to {last}, or only those two.",
                f"Write `DiscreteUniform({first}, {last})` or `Discrete([{first}, {last}])`.",
                *word.position,
            )
        return filled("Discrete({0})" if has(values, "..") else "Discrete([{0}])", word, values)
    if [token.type for token in inside] == ["NUMBERS"]:
        inside = tokens_of(Statement("", f"({inside[0].value[1:-1]})", *inside[0].position))
    elif not inside or inside[0].value != "[" or end_of(inside, 0) < len(inside):
        return []
    return filled("{0}({1})", word, [word], inside[1:-1])


def _with_keywords(
    family: type[Family], arguments: list[list[Token]], survey: Survey
) -> list[list[Token]]:
    """With no number after any keyword, `rate t` is a product."""
    is_own = [not has(each, "=") and survey.has_own(each[0].value) for each in arguments]
    worded = [
        [] if own else _as_keyword(family, each)
        for each, own in zip(arguments, is_own, strict=True)
    ]
    pairs = [*zip(worded, arguments, strict=True)]
    if any(new and (has(old, "=") or new[2].type == "NUMBER") for new, old in pairs):
        arguments = [old if not new or typed(new) == typed(old) else new for new, old in pairs]
    if [typed(each[:2]) for each in arguments] in (["alpha =", "beta ="], ["a =", "b ="]):
        shape, second = (each[2:] for each in arguments)
        if family is Gamma:
            raise AmbiguityError(
                f"A gamma's {arguments[1][0].value} may be a rate or a scale.",
                f"Write `Gamma({typed(shape)}, rate={typed(second)})` "
                f"or `Gamma({typed(shape)}, scale={typed(second)})`.",
                *arguments[1][0].position,
            )
        return [shape, second] if family is InverseGamma else arguments
    if family is Pareto and (bounds := [a for a in arguments if matched(_LOWER_BOUND, a)]):
        # Books use alpha for either parameter, but beside the bound it is the shape.
        return [
            filled("scale = {0}" if a is bounds[0] else "shape = {0}", a[0], parted(a, "=")[-1])
            if a is bounds[0] or not has(a[:1], "scale")
            else a
            for a in arguments
        ]
    is_open = len({reading[-1] for reading in family.readings}) > 1 and not survey.has_conventions
    keyword = _kind_of(arguments[-1], survey) if len(arguments) == len(family.readings[0]) else ""
    if is_open and keyword_of(family, keyword) in keywords_of(family):
        return [*arguments[:-1], filled("{0} = {1}", arguments[-1][0], keyword, arguments[-1])]
    return arguments


def _in_their_places(family: type[Family], arguments: list[list[Token]]) -> list[list[Token]]:
    """In `Binomial(n = 20, p)`, a keyword that only names its argument's place is left out."""
    last = max((k for k, each in enumerate(arguments) if not has(each[1:2], "=")), default=0)
    places = [{reading[k] for reading in family.readings if reading[k:]} for k in range(last)]
    return [
        each[2:]
        if k < last and has(each[1:2], "=") and places[k] == {keyword_of(family, each[0].value)}
        else each
        for k, each in enumerate(arguments)
    ]


def _listed(family: type[Family], arguments: list[list[Token]]) -> list[list[Token]]:
    """`Dirichlet(1, 1, 1)`, whose last argument is a list that has lost its brackets."""
    *first, last = family.readings[0]
    entries = arguments[len(first) :]
    if family.ranks.get(last) != 1 or not entries[1:] or any(has(each, "=") for each in entries):
        return arguments
    return [*arguments[: len(first)], filled("[{0}]", entries[0][0], joined(entries))]


def _from_r(word: Token, arguments: list[list[Token]], survey: Survey) -> list[Token]:
    named = _D_NAMES[word.value]
    slots = dict(each.split(":") for each in named.arguments.split())
    ours = {theirs: slot.partition("=")[0] for theirs, slot in slots.items()}
    positional = [each for each in arguments if not has(each[1:2], "=")]
    worded = [each for each in arguments if has(each[1:2], "=")]
    given = {ours.get(e[0].value) or e[0].value.replace("tau", "precision"): e[2:] for e in worded}
    free = [own for own in ours.values() if own not in given]
    if len(positional) > len(free) or len(given) < len(worded):
        raise ModelError(
            f"{word.value} doesn't take these arguments.",
            f"Write {word.value}({', '.join(f'{theirs}=…' for theirs in slots)}).",
            *word.position,
        )
    if len(positional) == 2 and named.in_bugs:
        positional = _in_the_order_of_r(word, named, positional, survey)
    given = dict(zip(free, positional, strict=False)) | given
    for place, slot in enumerate(slots.values(), 1):
        own, _, default = slot.partition("=")
        is_replaced = place == len(slots) and not given.keys() <= {*ours.values()}
        if default and own not in given and not is_replaced:
            given[own] = filled(default, word)
    keywords = [filled("{0} = {1}", word, own, value) for own, value in given.items()]
    keywords += [filled(named.option, word)] if named.option else []
    return filled("{0}({1})", word, named.family, joined(keywords))


def _in_the_order_of_r(
    word: Token, named: _Named, arguments: list[list[Token]], survey: Survey
) -> list[list[Token]]:
    """The two arguments, if R and BUGS agree on them or only one of the two can be meant."""
    first, second = arguments
    one, other = (each.partition(":")[0] for each in named.arguments.split())
    in_r = f"`{word.value}({one}={typed(first)}, {other}={typed(second)})`"
    if named.in_bugs != "turned":
        if not names_in(second) and _numbers(second, survey) == [1]:
            return arguments
        meant = named.in_bugs.format(typed(second), typed(first))
        keyword = named.arguments.split()[0].partition(":")[2].partition("=")[0]
        in_bugs = f"`{named.family}({keyword}={typed(first)}, {meant})`"
    else:
        orders = [arguments, arguments[::-1]]
        is_whole = named.family == "Binomial"
        valid = [
            o
            for o in orders
            if _may_be_a_probability(o[1], survey) and not (is_whole and _is_no_count(o[0], survey))
        ]
        if len(valid) < 2:
            return (valid or orders)[0]
        in_bugs = f"`{word.value}({one}={typed(second)}, {other}={typed(first)})`"
    raise AmbiguityError(
        f"R and BUGS disagree about the arguments of {word.value}.",
        f"Write {in_r} as in R, or {in_bugs} as in BUGS.",
        *word.position,
    )


def _numbers(run: Run, survey: Survey) -> list[Rational]:
    """The values of a number, or of a name or its entry, where they are typed out."""
    if matched(r"\w+ (?:\[i\] )?", run) and run[0].type == "NAME":
        name = run[0].value
        run = survey.values.get(name) or survey.values.get(name.partition("_")[0], [])
    if [token.type for token in run] not in (["NUMBER"], ["NUMBERS"]):
        return []
    return [number(text.strip()) for text in run[0].value.strip("[]").split(",") if text.strip()]


def _may_be_a_probability(run: Run, survey: Survey) -> bool:
    return all(0 <= value <= 1 for value in _numbers(run, survey))


def _is_no_count(run: Run, survey: Survey) -> bool:
    """Whether it is a fraction, or plain arithmetic on an unknown with a continuous prior."""
    if any(not value.is_Integer for value in _numbers(run, survey)):
        return True
    run = survey.values.get(typed(run), run)
    if any(token.value in ("floor", "ceil", "indicator", "cases") for token in run):
        return False
    laws = (survey.drawn[name].right for name in names_in(run) if name in survey.drawn)
    return any(_is_continuous(law) for law in laws)


def _is_continuous(law: Run) -> bool:
    word = law[0].value if matched(r"\w+ \(\) (?:on .*)?", law) else ""
    family = family_of(word)
    if family is None or family.rank or family.ranks or family.options:
        return word == "density"
    return not family(**{key: Symbol(key) for key in family.readings[0]}).support.discrete


def _kind_of(argument: Run, survey: Survey) -> str:
    """The keyword that an argument's own name gives it. `sigma2` is σ², unless there is a σ₁."""
    if typed(argument) in _SELF_NAMED:
        return typed(argument)
    above = [*parted(argument, "/")[0]] if not has(argument, "+", "-", "=", "^") else []
    is_numbered = not survey.names.isdisjoint(["sigma", "sigma1", "sigma_1"])
    return "var" if has(above, *_VARIANCES) and not is_numbered else ""


def _plain_call(word: Token, brackets: Run, survey: Survey) -> list[Token]:
    family, arguments = family_named(word.value), parted(brackets[1:-1], ",")
    if family is Uniform and (uniform := _uniform(word, brackets)):
        return uniform
    if word.value in _D_NAMES and brackets[0].value == "(":
        return _from_r(word, [each for each in arguments if each], survey)
    if family is None or brackets[0].value != "(" or not all(arguments):
        return [word, *brackets]
    arguments = _in_their_places(family, _with_keywords(family, arguments, survey))
    return [word, brackets[0], *joined(_listed(family, arguments)), brackets[-1]]
