"""Data in words: `x = H, T, H`, `7 successes in 10 trials`, `the mean of 4 scores is 115`.

Such a line is read only if the model says what it is about, and every word in it is known.
"""

import re
from collections.abc import Iterator, Sequence

from symbayes.errors import AmbiguityError, ModelError
from symbayes.families.counts.bernoulli import Bernoulli
from symbayes.families.counts.binomial import Binomial
from symbayes.notation.spellings.arguments import family_of
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    filled,
    joined,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.spellings.samples import samples_in
from symbayes.notation.spellings.survey import Sides, Survey, sides_of
from symbayes.notation.spellings.units import ANY_DATA, is_a_thing, unit_of
from symbayes.notation.text.names import other_case, stem_of
from symbayes.notation.text.syntax import Token

_OUTCOMES = (
    "h t",
    "s f",
    "y n",
    "t f",
    "heads tails",
    "head tail",
    "success failure",
    "yes no",
    "true false",
)
"""The word for 1, and the word for 0."""
_FAILURES = re.compile(r"\b(fail|tail|miss|loss|defect)\w*", re.IGNORECASE)
_ANY_OUTCOME = re.compile(r"\b(?i:success|head|next (?:trial|toss|flip))\w*|= *\W*[HTSF]+\b")
_IS_A_SUMMARY = re.compile(r"bar|mean|avg|sum|total", re.IGNORECASE)
_OPENING = r"(?:there (?:are|were) |we (?:get|got|see|saw) )?"
_TRIALS = r"(?:trials|tosses|flips) "
_SUCCESSES = (
    rf"{_OPENING}(?P<count>\d+ )(?:success(?:es)?|heads?) "
    rf"(?:(?:in |out of )(?P<size>\d+ )(?:{_TRIALS})?"
    r"|(?:, |and )(?P<others>\d+ )(?:failures?|tails?) )?"
)
_SIZE = rf"{_OPENING}(?:a sample of )?(?P<size>\d+ )(?P<things>\w+ )"
_SUMMARY = (
    r"(?:the |an? |their )?(?:sample )?(?P<word>mean |average |total |sum )"
    r"(?:of (?:the )?(?P<size>\d+ )?(?=[a-z]))?(?P<things>(?!is |was |of )[a-z]\w* )?"
    r"(?:is |was |of |= )?(?P<value>(?:- )?[\d.]+ (?:\w+ )?)"
)
_VALUES = rf"(?:the )?(?:{'|'.join(ANY_DATA)}) (?:are |were )?(?P<values>(?:- )?[\d.]+ , .+)"
_LENGTH = r"len(?:gth)? (?P<of>\(\) )= (?P<size>\d+ )"


def is_one_of(word: str, name: str) -> bool:
    """Whether the two differ only as a singular and its plural do."""
    one, many = sorted((word.lower(), stem_of(name)), key=len)
    return len(one) > 1 and many in (one, f"{one}s", f"{one}es")


def is_one_draw(law: Sides) -> bool:
    """It is no mean or total, and has no size or exposure, in which the next one might differ."""
    found = matched(r"\w+ (?P<inside>\(\) )", law.right) if law.name else None
    family = family_of(law.right[0].value) if found else None
    if not (found and family) or {"n", "r"}.intersection(family.readings[0]):
        return False
    if _IS_A_SUMMARY.search(law.name or ""):
        return False
    values = (parted(argument, "=")[-1] for argument in parted(found["inside"][1:-1], ","))
    return all(matched(r"\S+ (?:\^ 2 )?", value) for value in values)


def is_of_failures(survey: Survey) -> bool:
    """Whether a distribution is said to be of tails or failures, so that a success may be its 0."""
    texts = (line.source.text.partition("~") for line in survey.lines)
    return any(tilde and _FAILURES.search(subject) for subject, tilde, _ in texts)


def check_counts_successes(description: Line, lines: Sequence[Line]) -> None:
    """After `Let X be the number of tails`, a count of heads is not X."""
    if not (found := _FAILURES.search(description.source.text)):
        return
    for line in (line for line in lines if line.source != description.source):
        if word := _ANY_OUTCOME.search(line.source.text):
            raise AmbiguityError(
                f"Line {description.source.line} speaks of `{found[0]}`, so `{word[0]}` may be "
                "what the model counts, or its opposite.",
                "Write counts and outcomes in numbers, with 1 for what the model counts.",
                line.source.line,
            )


def is_an_outcome(token: Token) -> bool:
    return any(token.value.lower() in pair.split() for pair in _OUTCOMES)


def with_outcomes_as_numbers(survey: Survey) -> tuple[list[Line], dict[str, str]]:
    """The lines, and the number for each word in the values of Bernoulli draws."""
    if is_of_failures(survey):
        return [*survey.lines], {}
    laws = (law for law in survey.laws if family_of(typed(law.right[:1])) is Bernoulli)
    stems = {stem_of(name) for law in laws for name in law.names}
    taken = survey.drawn.keys() | survey.values.keys() | survey.given.keys()
    taken |= {name for law in survey.laws for name in names_in([*law.right, *law.ranges])}
    done, numbers = list[Line](), dict[str, str]()
    for line in survey.lines:
        sides = sides_of(line, "=")
        is_theirs = sides and sides.name and stem_of(sides.name) in stems
        words = _outcomes_in(sides.right) if sides and is_theirs else []
        pairs = [pair.split() for pair in _OUTCOMES if {*map(str.lower, words)} <= {*pair.split()}]
        # T alone may be tails or true.
        if sides and len(pairs) == 1 and taken.isdisjoint([*words, *names_in(sides.right)]):
            one, zero = pairs[0]
            numbers |= dict.fromkeys((one, one.upper(), one.title()), "1")
            numbers |= dict.fromkeys((zero, zero.upper(), zero.title()), "0")
            listed = ", ".join("1" if word.lower() == one else "0" for word in words)
            values = filled(f"[{listed}]" if words[1:] else listed, sides.right[0])
            line = line.saying(sides._replace(right=values).tokens)
        done.append(line)
    return done, {word: number for word, number in numbers.items() if word not in taken}


def _outcomes_in(right: Run) -> list[str]:
    """The words of a list, with or without its brackets, commas and quotes."""
    right = right[1:] if typed(right[:2]) == "c(" else right
    if any(t.type not in ("NAME", "STRING", "COMMA", "OPEN", "CLOSE") for t in right):
        return []
    words = [token.value for token in right if token.type in ("NAME", "STRING")]
    is_joined = len(words) == 1 and words[0].isupper() and len({*words[0]}) <= 2
    return [*words[0]] if is_joined and words[0] != "NO" else words


def with_tallies_in_signs(survey: Survey) -> Iterator[Line]:
    """They are about the one variable that can be data, if it has none yet."""
    law = survey.drawn[survey.leaves[0]] if survey.leaves else None
    law = law if law and {*survey.leaves} <= {*law.names} else None
    for line in survey.lines:
        is_free = law and line.head in ("", "observe") and line.source.label != "prior"
        is_own = any(map(survey.has_own, names_in(line.tokens[:1])))
        found = _tally(line.tokens, law, survey) if law and is_free and not is_own else []
        yield from [line.saying(run, "") for run in found] or [line]


def _tally(tokens: Run, law: Sides, survey: Survey) -> list[list[Token]]:
    name = law.names[0]
    if len({*map(stem_of, law.names)}) > 1:
        return []
    name = name if law.name and name[-2:] != "_i" else name.partition("_")[0].rstrip("0123456789")
    is_several = law.names[1:] and not any(samples_in(law.subject))
    has_data = not survey.data.isdisjoint([name, other_case(name), *law.names])
    if is_several and has_data:
        return []
    if (found := matched(_LENGTH, tokens)) and "n" not in survey.parents:
        is_its = typed(found["of"][1:-1]) in (name, other_case(name))
        return _length(found["size"], law, survey) if is_its else []
    if has_data:
        return []
    if (found := matched(_VALUES, tokens)) and not names_in(found["values"]):
        return [filled("{0} = {1}", tokens[0], name, found["values"])]
    if tokens[1:] and all(t.type == "COMMA" or is_an_outcome(t) for t in tokens):
        return [filled("{0} = {1}", tokens[0], name, tokens)]
    if is_several:
        return []
    if found := matched(_SUCCESSES, tokens):
        return [] if is_of_failures(survey) else _successes(found, name, law, survey)
    # The distribution may be that of the mean or the total itself.
    if _IS_A_SUMMARY.search(name) or (law.name == name and not is_one_draw(law)):
        return []
    *first, last = parted(tokens, ",", "with", "and")
    counted = matched(_SIZE, first[0]) if len(first) == 1 else None
    summary = matched(_SUMMARY, last)
    if not summary or (first and not (counted and is_a_thing(typed(counted["things"])))):
        return []
    things, size = typed(summary["things"]), counted["size"] if counted else summary["size"]
    is_known = is_one_of(things, name) or things in ANY_DATA or (size and not things)
    family = family_of(typed(law.right[:1]))
    is_known = is_known and not (family and family.discrete and unit_of(summary["value"][-1].value))
    if not is_known or (counted and summary["size"]) or (size and "n" in survey.parents):
        return []
    word = "mean" if typed(summary["word"]).lower() in ("mean", "average") else "sum"
    stated = filled(word + "({0}) = {1}", tokens[0], name, summary["value"])
    return [stated, *(_length(size, law, survey) if size else ())]


def _successes(
    found: dict[str, list[Token]], name: str, law: Sides, survey: Survey
) -> list[list[Token]]:
    count, size, at = found["count"], found["size"], found["all"][0]
    if found["others"]:
        size = filled(str(int(typed(count)) + int(typed(found["others"]))), at)
        sizes = {"n", *names_in([*law.subject[1:], *law.ranges])}
        for other in sorted(sizes & survey.replaced):
            raise AmbiguityError(
                f"Both kinds of outcome are counted here, so {other} can't have another value.",
                "Give the number of trials and of successes as values.",
                *at.position,
            )
    family = family_of(typed(law.right[:1]))
    if family is Bernoulli:
        return [
            filled("sum({0}) = {1}", at, name, count),
            *(_length(size, law, survey) if size else ()),
        ]
    if family is not Binomial or not law.name or law.ranges or law.right[0].value[0] == "d":
        return []
    *keyword, trials = parted(parted(law.right[2:-1], ",")[0], "=")
    if typed(joined(keyword)) not in ("", "n", "size"):
        return []
    return [filled("{0} = {1}", at, name, count), *(_equal(trials, size, survey) if size else ())]


def _length(size: Run, law: Sides, survey: Survey) -> list[list[Token]]:
    """The line that gives the sample this length, if it needs one."""
    if sample := next(samples_in(law.subject), None):
        return _equal(sample.last, size, survey)
    span = parted(law.ranges, "..")
    return _equal(span[-1] if span[1:] else filled("n", size[0]), size, survey)


def _equal(own: Run, size: Run, survey: Survey) -> list[list[Token]]:
    value = typed(survey.values.get(typed(own), own))
    if value.isdigit() and value != typed(size):
        raise ModelError(
            f"This line counts {typed(size)}, but the model has {value}.",
            "Correct one of them.",
            *size[0].position,
        )
    return [] if value.isdigit() else [filled("{0} = {1}", size[0], own, size)]
