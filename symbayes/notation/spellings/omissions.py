"""What a book leaves unsaid: whom a line is about, that data are observed, the next observation."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

from symbayes.errors import AmbiguityError, NotationError
from symbayes.notation.spellings.arguments import family_of, is_family
from symbayes.notation.spellings.likelihoods import lone_likelihood
from symbayes.notation.spellings.runs import (
    ORDERS,
    Line,
    Run,
    before_bar,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    renamed,
    typed,
)
from symbayes.notation.spellings.survey import Sides, Survey, is_future, sides_of
from symbayes.notation.spellings.tallies import is_of_failures, is_one_draw, is_one_of
from symbayes.notation.text.names import GREEK_WORDS, other_case
from symbayes.notation.text.syntax import Token

_WITH_AN_ERROR = r"(?P<mean>.+)\+ (?P<error>[^\W\d]\w* (?:\[i\] )?)"
NEXT = ("new", "next", "future")
_NEXT_DRAW = rf"(?:an? |the )?(?:{'|'.join(NEXT)}) (?:observation |value |draw )?"
TRIAL = "trial_next"
_THE_NEXT_TRIAL = r"(?:the |a )?next (?:(?:trial|toss|flip) )?"
_RESULT = r"(?:an? )?(?P<result>success |heads? |failure |tails? )"
_NEXT_RESULT = (
    rf"{_THE_NEXT_TRIAL}(?:is |= |will be |lands |gives ){_RESULT}",
    rf"{_RESULT}(?:on |in |at ){_THE_NEXT_TRIAL}(?<!next )",
)
_LONGEST_RESULT = 7
"""The words in `the next trial will be a success`."""


def with_subjects(survey: Survey) -> Iterator[Line]:
    """`Prior: Beta(2, 3)` and `Data: 4, 2, 5` are about the one name that lacks such a line."""
    for line in survey.lines:
        tokens, label = line.tokens, line.source.label
        unseen = [name for name in survey.leaves if name not in survey.data]
        if line.head or not tokens:
            yield line
        elif _is_a_family_alone(tokens) and label == "prior":
            yield _about(line, _without_priors(survey) - {*names_in(tokens)}, "~", tokens)
        elif _is_a_family_alone(tokens):
            spare = survey.values.keys() - survey.parents - {*survey.drawn, *names_in(tokens), "n"}
            yield _about(line, spare if label == "likelihood" else (), "~", tokens)
        elif typed(tokens[:2]) == "data =" and "data" not in survey.parents | survey.drawn.keys():
            yield (
                _about(line, unseen, "=", tokens[2:])
                if len(unseen) == 1 and not survey.data & survey.drawn.keys()
                else line
            )
        elif not (names_in(tokens) or has(tokens, "=", "<", ">", "<=", ">=")):
            yield _about(line, unseen if label else (), "=", tokens)
        else:
            yield line


def with_labels_for_names(survey: Survey) -> Iterator[Line]:
    """`prior = Beta(2, 2)` is `Prior: Beta(2, 2)`, and `likelihood = …` beside it is labelled too.

    A formula alone after `Prior:` is the density of the one name in it that has no prior.
    """
    has_labels = _is_a_family_alone(survey.values.get("prior", []))
    for line in survey.lines:
        sides = sides_of(line, "=")
        names = (
            {*names_in(line.tokens)} & _without_priors(survey)
            if line.source.label == "prior"
            else ()
        )
        if len(names) == 1 and _is_a_formula(line):
            yield line.saying(filled("xi({0}) = {1}", line.tokens[0], min(names), line.tokens))
        elif not (has_labels and sides and sides.name in ("prior", "likelihood")):
            yield line
        elif _is_a_family_alone(sides.right):
            yield Line("", sides.right, line.source._replace(label=sides.name))
        else:
            own = [t for t in sides.right if t.type == "NAME" and t.value not in ("e", "pi", "C")]
            raise lone_likelihood(own[:1], sides.right, sides.subject[0])


def _is_a_formula(line: Line) -> bool:
    """Whether a line is only a formula in letters, perhaps with its range."""
    formula = parted(line.tokens, "on", "for")[0]
    if line.head or not formula[1:] or has(formula, "~", "=", "propto", ":", ",", "|", *ORDERS):
        return False
    is_in_letters = all(len(name) == 1 or name in GREEK_WORDS for name in names_in(formula))
    return is_in_letters and not _is_a_family_alone(formula)


def with_counts_named(survey: Survey) -> Iterator[Line]:
    """`Likelihood: Binomial(10, p)` is for x, where the only data are in words."""
    is_unnamed = not survey.values.keys() - {"n"} and not survey.given and "x" not in survey.names
    for line in survey.lines:
        is_alone = line.source.label == "likelihood" and _is_a_family_alone(line.tokens)
        yield _about(line, ["x"], "~", line.tokens) if is_alone and is_unnamed else line


def _is_a_family_alone(tokens: Run) -> bool:
    return bool(matched(r"\w+ \(\) (?:on .+)?", tokens)) and is_family(tokens[0].value)


def _without_priors(survey: Survey) -> set[str]:
    """The parameters of the families that have no value and no distribution."""
    alone = [line.tokens for line in survey.lines if _is_a_family_alone(line.tokens)]
    rights = [*alone, *(law.right for law in survey.laws)]
    pairs = (pair for right in rights for pair in pairwise(right[1:]))
    names = {token.value for token, after in pairs if token.type == "NAME" and after.value != "="}
    indices = {name for law in survey.laws for name in names_in(law.ranges)}
    return names - survey.data - survey.drawn.keys() - indices


def _about(line: Line, names: Collection[str], sign: str, right: Run) -> Line:
    name = min(names, default="theta" if line.source.label == "prior" else "x")
    if len(names) != 1:
        shown = typed(right) if len(typed(right)) < 50 else "…"
        raise NotationError(
            "It is not clear which name this line is about.",
            f"Put the name first, as in `{name} {sign} {shown}`.",
            *line.tokens[0].position,
        )
    return line.saying(filled(f"{{0}} {sign} {{1}}", line.tokens[0], name, right))


def without_error_terms(survey: Survey, asked: Sequence[Line]) -> list[Line]:
    """`y = m + e` with `e ~ N(0, v)` and data for y, as `y ~ N(m, v)`.

    That takes e out of the model, so each y must have its own, and nothing else may use it.
    """
    in_questions = {name for line in asked for name in names_in(line.tokens)}
    done = [*survey.lines]
    for line in survey.lines:
        equation = sides_of(line, "=")
        found = matched(_WITH_AN_ERROR, equation.right) if equation else None
        error = survey.drawn.get(found["error"][0].value) if found else None
        if not (equation and found and error and typed(error.subject) == typed(found["error"])):
            continue
        others = [other for other in done if other is not line and other.tokens != error.tokens]
        rest, names = Survey(others, survey.given), equation.names[:1]
        is_data = not rest.data.isdisjoint([*names, *(name.partition("_")[0] for name in names)])
        is_of_unknowns = not rest.drawn.keys().isdisjoint(names_in(found["mean"]))
        elsewhere = {*rest.names, *in_questions, *names_in(found["mean"])}
        if (
            is_data
            and is_of_unknowns
            and _has_one_for_each(equation, error)
            and not any(_is_entry_of(name, error.names[0]) for name in elsewhere)
            and (law := _around(found["mean"], error))
        ):
            ranges = equation.ranges or error.ranges
            done = [
                *others,
                line.saying(filled("{0} ~ {1} {2}", equation.link, equation.subject, law, ranges)),
            ]
    return done


def _has_one_for_each(equation: Sides, error: Sides) -> bool:
    """Whether the two have the same indices, over the same ranges."""
    first, second = (
        re.sub(r"\W|_", "", "".join(re.split(r"[_\[]", typed(each.subject), maxsplit=1)[1:]))
        for each in (equation, error)
    )
    ranges = {typed(each.ranges) for each in (equation, error) if each.ranges}
    return first == second and len(ranges) <= 1


def _is_entry_of(name: str, error: str) -> bool:
    """`e`, `e_1` and `e_j` are all about the list of which `e_i` is an entry."""
    return name == error or ("_" in error and name.partition("_")[0] == error.partition("_")[0])


def _around(mean: Run, error: Sides) -> Run:
    """The error's normal with another mean, if its own is 0."""
    found = matched(r"(?:N|Normal) (?P<inside>\(\) )", error.right)
    centre, *spread = parted(found["inside"][1:-1], ",") if found else [[]]
    if not spread or typed(centre) not in ("0", "mean = 0"):
        return []
    return filled("Normal({0})", error.link, joined([[*centre[:-1], *mean], *spread]))


def with_data_observed(survey: Survey) -> list[Line]:
    """A posterior is asked for and nothing is observed, so the data are the last variables."""
    if survey.data & survey.drawn.keys() or not survey.parents & survey.drawn.keys():
        return [*survey.lines]
    source = next(line for line in survey.lines if has(line.tokens, "~"))
    laws = ((name, survey.drawn[name]) for name in survey.leaves)
    seen = (
        filled("{0}", law.link, name)
        for name, law in laws
        if survey.random & {*names_in(law.right)}
    )
    return [*survey.lines, *(source.saying(name, "observe") for name in seen)]


def with_future_draws(survey: Survey, wanted: Collection[str]) -> Iterator[Line]:
    """`x_new` is one more draw, if it has no line and each x has the same distribution."""
    yield from survey.lines
    futures = [name for name in sorted(wanted) if is_future(name) and name not in survey.names]
    for line in survey.lines if futures else ():
        law = sides_of(line, "~")
        if (
            law
            and TRIAL in futures
            and law.names == survey.leaves
            and (p := _chance_in(law, survey))
        ):
            yield line.saying(filled("{0} ~ Bernoulli({1})", law.link, TRIAL, p))
        if not (law and (_is_a_sample(law) or is_one_draw(law))):
            continue
        name, indices = law.names[0], set(names_in(law.subject[1:]))
        is_alike = indices.isdisjoint(names_in(renamed(law.right, law.subject, [])))
        is_alone = sum(name in each.names for each in survey.laws) == 1
        for future in futures if is_alike and is_alone and name in survey.leaves else ():
            if future != TRIAL and re.fullmatch(rf"{name}_?[a-z]+", future, re.IGNORECASE):
                if other_case(future) in {*futures, *survey.drawn}:
                    raise AmbiguityError(
                        f"{future} may be {other_case(future)}, its value, or another draw.",
                        "Spell one draw in one way. Give a value a name of its own, such as c, "
                        "and another draw a line of its own.",
                    )
                new = filled("{0}", law.link, future)
                right = renamed(law.right, law.subject, new)
                yield line.saying(filled("{0} ~ {1}", law.link, new, right))


def check_not_set_apart(draw: Sides, survey: Survey, asked: Sequence[Line]) -> None:
    """A size or an exposure after a bar would change for the data too."""
    constants = survey.values.keys() & {*names_in(draw.right)} - survey.drawn.keys()
    for line in asked:
        after = line.tokens[len(before_bar(line.tokens)) :]
        for name, sign in pairwise(after):
            if name.value in constants and sign.value == "=":
                raise AmbiguityError(
                    f"This {name.value} may be for the new draw alone, or for the data too.",
                    f"Give the draw a line of its own, as in `{draw.name} ~ {typed(draw.right)}`.",
                    *name.position,
                )


def _chance_in(law: Sides, survey: Survey) -> Run:
    """The probability of a success, where the distribution is of trials that all share one."""
    found = matched(r"\w+ (?P<inside>\(\) )", law.right)
    family = family_of(law.right[0].value) if found else None
    if not (found and family and family.discrete) or family.ranks or is_of_failures(survey):
        return []
    given = [parted(each, "=") for each in parted(found["inside"][1:-1], ",")]
    names = (
        typed(each[0]) if each[1:] else own
        for each, own in zip(given, family.readings[0], strict=False)
    )
    chances = [each[-1] for each, name in zip(given, names, strict=False) if name == "p"]
    return chances[0] if chances and len(chances[0]) == 1 else []


def _is_a_sample(law: Sides) -> bool:
    return bool(law.ranges and matched(r"\w+ \[i\] ", law.subject))


def with_futures_named(tokens: Run, draws: Collection[str]) -> list[Token]:
    """`the next x` and `a new observation x` are `x_new`."""
    done: list[Token] = []
    for token, after in pairwise([*tokens, *tokens[-1:]]):
        name = next((n for n in (token.value, other_case(token.value)) if n in draws), None)
        is_one = len(draws) == 1 and (
            token.value == "observation" or is_one_of(token.value, min(draws))
        )
        if is_one and (after.type == "RELATION" or after.value == "is"):
            name = min(draws)
        words = (matched(_NEXT_DRAW, done[-count:]) for count in (3, 2, 1))
        if name and token.type == "NAME" and (found := next(filter(None, words), None)):
            del done[-len(found["all"]) :]
            token = token._replace(value=f"{name}_new")
        done.append(token)
        if "next" in names_in(done[-_LONGEST_RESULT:]):
            done = _with_next_result(done)
    return done


def _with_next_result(tokens: list[Token]) -> list[Token]:
    """If they end in `the next trial is a success`, that is about one more Bernoulli draw."""
    for count, pattern in product(range(_LONGEST_RESULT, 2, -1), _NEXT_RESULT):
        if found := matched(pattern, tokens[-count:]):
            value = int(found["result"][0].value.lower().startswith(("success", "head")))
            return [*tokens[:-count], *filled(f"{TRIAL} = {value}", found["all"][0])]
    return tokens
