"""Data under the names that books give them: `xbar` for a mean, and `x` for the value of `X`."""

import re
from collections.abc import Collection, Mapping, Sequence

from symbayes.errors import AmbiguityError
from symbayes.families.counts.bernoulli import Bernoulli
from symbayes.notation.spellings.arguments import family_of
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    before_bar,
    filled,
    has,
    joined,
    names_in,
    parted,
    renamed,
    typed,
)
from symbayes.notation.spellings.survey import Survey, sides_of
from symbayes.notation.text.names import other_case

_SUCCESSES = r"(?:number of )?(?:successes|heads)"
_STATISTICS = {
    r"(?:sample[ _])?mean|average": "mean",
    r"(\w+?)(?:_?bar| bar| - bar|_mean)|(?:mean|avg)_?(\w+)": "mean",
    r"(?:sum|total)_?(\w+)|(\w+?)_?(?:sum|total)|sum|total": "sum",
    _SUCCESSES: "sum",
    r"sample[ _]var(?:iance)?": "sample_var",
    r"sample[ _](?:sd|standard deviation)": "sample_sd",
}
"""How each is named, with or without the name of its list."""


def with_statistics(
    survey: Survey, asked: Collection[str], claimed: Collection[str], lists: Collection[str]
) -> tuple[list[Line], set[str], dict[str, str]]:
    """`xbar = 3.2` as `mean(x) = 3.2`, the names whose summaries were written so, and for each
    mean on which no law depends, the name by which questions read it from the data.

    A constant of that name keeps its meaning, if a formula or a question uses it. Only for the
    `lists` that the file writes with subscripts is it the summary too.
    """
    done, found, means = list[Line](), set[str](), dict[str, str]()
    in_laws = {name for law in survey.laws for name in names_in([*law.subject, *law.right])}
    for line in survey.lines:
        sides = sides_of(line, "=")
        written = typed(sides.subject) if sides and len(sides.subject) <= 3 else ""
        is_of_a_prior = line.source.label == "prior" or (
            written == "mean" and "~" in line.source.text
        )
        if not (sides and written) or written in in_laws or is_of_a_prior:
            done.append(line)
            continue
        word, name = _statistic(written, survey)
        is_used = written in survey.parents or written in asked
        is_a_mean = written.endswith("bar") and written not in survey.behind_laws
        is_apart = name in survey.data and (is_used or written in claimed)
        is_apart &= not (is_a_mean and name in lists)
        if written == "sample size" and "n" not in survey.values:
            sides = sides._replace(subject=filled("n", sides.link))
        elif name and not is_apart and (name in lists or not is_used):
            if is_a_mean and written not in survey.replaced:
                means[written] = f"{name}bar"
            elif is_used or written in survey.replaced:
                # The summary follows the name, whatever value that is given later.
                done.append(line)
                sides = sides._replace(right=sides.subject)
            sides = sides._replace(subject=filled(word + "({0})", sides.subject[0], name))
            found.add(name)
        done.append(line.saying(sides.tokens))
    return [_with_means(line, means) for line in done], found, means


def _with_means(line: Line, means: Mapping[str, str]) -> Line:
    """A definition reads `xbar` from the data too, so that it follows them."""
    if not (sides := sides_of(line, "=")):
        return line
    right = sides.right
    for token in (each for each in sides.right if each.value in means):
        mean = filled("mean({0})", token, means[token.value].removesuffix("bar"))
        right = renamed(right, [token], mean)
    return line.saying(sides._replace(right=right).tokens)


def _statistic(written: str, survey: Survey) -> tuple[str, str]:
    """The reduction and the variable that a name such as `xbar` stands for, if any."""
    for pattern, word in _STATISTICS.items():
        if found := re.fullmatch(pattern, written):
            stem = next(filter(None, found.groups()), None)
            names = [stem, other_case(stem)] if stem else survey.leaves * (len(survey.leaves) == 1)
            if pattern == _SUCCESSES:
                laws = ((name, survey.drawn[name].right) for name in names)
                names = [name for name, law in laws if family_of(typed(law[:1])) is Bernoulli]
            return word, next((name for name in names if name in survey.leaves), "")
    return "", ""


def check_counts(survey: Survey) -> None:
    """`20/20` and `100%` are whole numbers only by chance, and are shares of the trials."""
    laws = {name: family_of(typed(law.right[:1])) for name, law in survey.drawn.items()}
    counts = {name for name in survey.leaves if (family := laws[name]) and family.discrete}
    for each in survey.equations:
        is_a_count = each.name in counts or (
            has(each.subject[:1], "sum") and typed(each.subject[2:-1]) in counts
        )
        shares = (t for t in each.right if t.value == "/" or t.value.endswith("%"))
        if is_a_count and not names_in(each.right) and (share := next(shares, None)):
            raise AmbiguityError(
                f"{typed(each.subject)} is a count, but this may be a share of the trials.",
                "Write the count as a whole number.",
                *share.position,
            )


def capitals_in(survey: Survey, asked: Sequence[Line]) -> dict[str, str]:
    """`x` for `X` and `xbar` for `Xbar`, where the file has no other use for x."""
    typed_names = survey.names.union(*(names_in(line.tokens) for line in asked))
    constants = {name for line in asked for name in _constants_in(line, survey)}
    taken = survey.parents | survey.drawn.keys() | survey.given.keys()
    found: dict[str, str] = {}
    for name in (name for name in survey.drawn if len(name) == 1):
        other = other_case(name)
        has_two_values = other in survey.values and name in survey.values
        may_be_data = name in survey.leaves or other not in survey.names
        is_replaced = name not in survey.values and name in survey.replaced
        in_laws = (word for law in survey.laws for word in names_in(law.right))
        if (
            is_replaced
            and other in survey.values
            and other in taken | constants
            and other not in in_laws
        ):
            raise AmbiguityError(
                f"{name} is given a new value, and {other} may follow it or keep its own.",
                f"Write `{name} = …` in the file, and {name} in each formula that follows it.",
            )
        if other in taken or has_two_values or not may_be_data:
            continue
        found |= {other: name} if other not in constants else {}
        means = (
            mean for mean in (f"{other}bar", f"{other}_bar") if mean not in taken | survey.data
        )
        found |= {mean: other_case(mean) for mean in means if name in survey.leaves}
    return {other: name for other, name in found.items() if other in typed_names}


def _constants_in(line: Line, survey: Survey) -> set[str]:
    """The names that a question may mean as its own, as `P(X <= x)` does x.

    One that stands alone after a bar, or only gets a value there, is no such name. Nor is all
    that a question is about.
    """
    names, tokens = set(names_in(line.tokens)), line.tokens
    is_about_others = not survey.random.isdisjoint(names_in(before_bar(tokens)))
    if not is_about_others and not any(t.type == "FOR" for t in tokens if has(tokens[-1:], ")")):
        return set()
    after = [token.value for token in tokens[len(before_bar(tokens)) :]]
    triples = zip(after, after[1:], [*after[2:], ")"], strict=False)
    is_given = [
        b
        for a, b, c in triples
        if a in ("|", "given", ",")
        and (c in (")", "]", ",", "~", "propto") or (c == "=" and names_in(tokens).count(b) == 1))
    ]
    return names - set(is_given)


def with_conditions_named(line: Line, survey: Survey) -> Line:
    """In `Y | X = x ~ Poisson(x)`, x is only the book's name for the value of X.

    So `X = x` alone says that X is observed.
    """
    if not line.head and _is_a_naming(line.tokens, survey):
        return line.saying(line.tokens[:1], "observe")
    law = sides_of(line, "~")
    if law is None or not has(law.given, "="):
        return line
    parts, right = parted(law.given[1:], ","), law.right
    for place, part in enumerate(parts):
        if _is_a_naming(part, survey):
            parts[place], right = part[:1], renamed(right, part[2:], part[:1])
    return line.saying(law._replace(given=[law.given[0], *joined(parts)], right=right).tokens)


def _is_a_naming(tokens: Run, survey: Survey) -> bool:
    if len(tokens) != 3 or tokens[1].value != "=" or tokens[0].value not in survey.drawn:
        return False
    value = tokens[2].value
    return value == other_case(tokens[0].value) and value not in survey.data | survey.drawn.keys()


def with_samples_named(line: Line, survey: Survey) -> Line:
    """In `sum(x_i) = 20`, x_i is an entry of the data, however their distribution is written."""
    sides = sides_of(line, "=")
    if not (sides and sides.is_summary):
        return line
    subject = sides.subject
    for token in (t for t in sides.subject if t.type == "NAME" and t.value.endswith("_i")):
        stem = token.value.removesuffix("_i")
        name = next((each for each in (stem, other_case(stem)) if each in survey.drawn), None)
        if name and not (survey.has_own(token.value) or token.value in survey.parents):
            subject = renamed(subject, [token], filled("{0}[i]", token, name))
    return line.saying(sides._replace(subject=subject).tokens)
