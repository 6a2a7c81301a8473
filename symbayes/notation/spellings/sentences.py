"""Lines in English: values in words, descriptions, and those that get the line to write."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile, islice, pairwise

from symbayes.errors import AmbiguityError, NotationError
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.spellings.survey import Survey
from symbayes.notation.spellings.tallies import check_counts_successes
from symbayes.notation.text.names import GREEK_WORDS, other_case
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import FUNCTIONS, OTHER_SPELLINGS, RARER_FUNCTIONS

_IS_A_NUMBER = (
    r"(?:the )?(?P<name>(?:sample|prior) (?:size|mean|variance|sd|standard deviation) "
    r"|\w+ (?=is |equals ))"
    r"(?:is |equals |of |: )?(?:(?:known|observed) to be )?(?P<value>(?:- )?[\d.]+%? (?:\w+ )?)"
)
_WITH_PROBABILITY = r"(?P<name>\w+ = )?(?P<value>[^=]+)with prob(?:ability)? (?P<chance>.+)"
_LISTED = (
    r"(?P<name>\w+ )(?:= |in |is |(?:takes|can take|can be|has) )(?:one of |either )?(?:the )?"
    r"(?:possible )?(?:values )?(?P<values>[^=]+?)(?:, )?"
    r"(?:with (?:prior )?(?:probabilities|probs) (?P<chances>[^=]+?)(?:, )?(?:respectively )?"
    r"|(?:with equal (?:prior )?probabilit\w+|(?:each |all )?equally likely) )"
)
_DESCRIPTION = (
    r"(?:let )?(?P<name>\w+ )(?:be|is|denotes?) the (?:(?:true|unknown|population) )*"
    r"(?:number|proportion|probability|rate|mean|time|height|weight|lifetime) [^=~<>]*"
)
_SAYING_MORE = (",", "and", "but", "which", "with", "where", "assumed", "known", "given")
_HEADING = r"(?:exercise|question|problem) [\d.]+ (?:: )?"
_PRIOR_MOMENT = r"prior (?P<word>mean |var |variance |sd |standard deviation )= (?P<value>.+)"
_HYPOTHESIS = r"\w+ : (?P<name>\w+ )(?:= (?P<point>[^~]+)|~ (?P<law>.+))"
_COUNTS_IN_WORDS = r"(?:\w+ = )?\d+ (?:\w+ )?(?:in|out of) \d+ (?:\w+ )?"
_TITLED = r"(?P<title>(?:[a-z]{2,} )+)(?P<subject>[^\W\d]\w* (?:\[i\] |\^ 2 )?(?:[,|.].*?)?~ .+)"
_TITLES = re.compile(
    r"(rate|proportion|probability|chance|mean|variance|precision|parameter|intensity|effect|"
    r"slope|intercept|coefficient|bias|prevalence|count|number|time|lifetime|height|weight|length|"
    r"score|value|measurement|reading|observation|outcome|result|response|draw|toss|flip|trial|"
    r"temperature|error|sample|data|prior|likelihood|model|"
    r"waiting|arrival|survival|service|reaction|defect|success|failure|accident|claim|call|click|"
    r"conversion|infection|death|goal|test|exam|coin|bulb|blood|pressure|correct|children|"
    r"true|unknown|population|observed|independent|random|future|new|next|"
    r"hourly|daily|weekly|monthly|yearly|annual|an?|the|of|per|day|its|their)(e?s)?",
    re.IGNORECASE,
)
"""These only say what a name stands for. Any other word, such as `positive`, may change it."""
_WORDS_IN_A_SENTENCE = 2
"""One word beside a number or a name is more likely a misspelt keyword."""


_NEXT_PART = re.compile(r"\s*(?:now|suppose|then|next|later|exercise|problem) ", re.IGNORECASE)


def with_values_in_signs(tokens: Run, declared: Collection[str]) -> list[Token]:
    """`sample size 16`, and values with their probabilities, one by one or in two lists."""
    if (found := matched(_IS_A_NUMBER, tokens)) and "is" not in declared:
        return filled("{0} = {1}", tokens[0], found["name"], found["value"])
    if found := matched(_LISTED, tokens):
        values, chances = _items(found["values"]), _items(found["chances"])
        if values[1:] and not chances:
            return filled("{0} ~ Discrete([{1}])", tokens[0], found["name"], joined(values))
        if len(values) != len(chances):
            raise NotationError(
                f"{tokens[0].value} has {len(values)} values, but {len(chances)} probabilities.",
                "Give one for each.",
                *tokens[0].position,
            )
        pairs = [joined(pair, ":") for pair in zip(values, chances, strict=True)]
        table = filled("{ {0} }", tokens[0], joined(pairs))
        return filled("{0} ~ Discrete({1})", tokens[0], found["name"], table)
    each = [matched(_WITH_PROBABILITY, part) for part in parted(tokens, ",", "and", "or")]
    if not (all(each) and each[0] and (name := each[0]["name"])):
        return [*tokens]
    stated = ((f["name"] or name, f["value"], f["chance"]) for f in each if f)
    return joined([filled("P({0} {1}) = {2}", tokens[0], *slots) for slots in stated])


def _items(tokens: Run) -> list[list[Token]]:
    if [token.type for token in tokens] == ["NUMBERS"]:
        return _items(filled(tokens[0].value[1:-1], tokens[0]))
    inside = tokens[1:-1] if matched(r"\{\} |\[\] |\[i\] ", tokens) else bare(tokens)
    return [item for item in parted(inside, ",", "and", "or") if item]


def without_titles(survey: Survey) -> Iterator[Line]:
    """The words in `waiting times t_1, …, t_4 ~ …` only say what the name stands for."""
    pairs = (pair for law in survey.laws for pair in pairwise(law.right))
    keywords = {word.value for word, after in pairs if after.value == "=" or after.type == "NUMBER"}
    used = survey.parents - keywords - {"mean"}
    used |= {
        *survey.values,
        *survey.given,
        *GREEK_WORDS,
        *OTHER_SPELLINGS,
        *RARER_FUNCTIONS,
        *FUNCTIONS,
    }
    for line in survey.lines:
        found = None if line.head else matched(_TITLED, line.tokens)
        title = found["title"] if found else []
        if not found or any(t.type == "FUNCTION" or t.value in used for t in title):
            yield line
        elif word := next((t for t in title if not _TITLES.fullmatch(t.value)), None):
            raise AmbiguityError(
                f"`{word.value}` may change what {found['subject'][0].value} is.",
                "Put the words in a comment, after `#`. A range ends the line, as in `on (0, oo)`.",
                *word.position,
            )
        else:
            yield line.saying(found["subject"]) if _is_named(found) else line


def _is_named(found: dict[str, list[Token]]) -> bool:
    """Whether a symbol follows the words. In `mean x` and `variance of x` the two are a formula."""
    last, stem = found["title"][-1].value.lower(), found["subject"][0].value.partition("_")[0]
    if last in ("of", "per"):
        return False
    if stem in ("sigma", "s") and last in ("variance", "precision"):
        return has(found["subject"][1:2], "^")
    is_a_letter = len(stem.rstrip("0123456789")) == 1
    return stem in GREEK_WORDS or stem[1:] == "bar" or (is_a_letter and last != "mean")


def without_descriptions(survey: Survey, asked: Sequence[Line]) -> Iterator[Line]:
    """`Let X be the number of accidents` adds nothing to a line that gives X its distribution."""
    for line in survey.lines:
        if not line.head and matched(_HEADING, line.tokens):
            continue
        found = None if line.head else matched(_DESCRIPTION, line.tokens)
        name = typed(found["name"]) if found else ""
        is_drawn = not survey.drawn.keys().isdisjoint([name, other_case(name)])
        others = set(names_in(line.tokens)) - {name, "a"}
        has_facts = any(t.type == "NUMBER" for t in line.tokens) or others & survey.drawn.keys()
        if has_facts or has(line.tokens, *_SAYING_MORE) or not is_drawn:
            yield line
        else:
            check_counts_successes(line, [*survey.lines, *asked])


def check_sentences(survey: Survey, declared: Collection[str]) -> None:
    lines = [line for line in survey.lines if not line.head]
    _check_prior_moments(lines, survey)
    for line in lines:
        if matched(_COUNTS_IN_WORDS, line.tokens):
            raise NotationError(
                "It is not clear what these numbers count.",
                "Give each its name, as in `x = 7` and `n = 10` for 7 successes in 10 trials.",
                *line.tokens[0].position,
            )
        names = {name for name in names_in(line.tokens) if name not in declared}
        words = [n for n in names - GREEK_WORDS if n.isalpha() and len(n) > 1]
        is_plain = has(line.tokens, "~", "=", "propto", ":", "<", ">", "<=", ">=", "(", "{", "[")
        is_of_events = any(word.lower().startswith("independen") for word in words)
        if len(words) > _WORDS_IN_A_SENTENCE and not (is_plain or is_of_events):
            raise NotationError(
                "This sentence can't be read.",
                "If other lines say the same, put `#` or `text:` before it. If not, say it in "
                f"symbols, as in {_example(survey)}.",
                *line.tokens[0].position,
            )


def check_no_numbering(lines: Sequence[Line]) -> None:
    """`2 x ~ …` is about twice x, unless the line before it starts with 1."""
    starts = ([token.type for token in line.tokens[:2]] for line in lines)
    numbered = [
        line
        for line, kinds in zip(lines, starts, strict=True)
        if kinds in (["NUMBER", "NAME"], ["NUMBER", "FUNCTION"])
        and (line.head == "find" or has(line.tokens, "~", "="))
    ]
    for first, second in pairwise(line.tokens[0] for line in numbered):
        if (
            first.value[:-1] == second.value[:-1]
            and ord(second.value[-1]) == ord(first.value[-1]) + 1
        ):
            raise AmbiguityError(
                f"{first.value} and {second.value} may number their lines, or be factors.",
                "Remove them, or write `*` after a factor.",
                *second.position,
            )


def check_data_come_first(survey: Survey, typed_lines: Sequence[Line]) -> None:
    """Every question is given all the data, but part (a) of a sheet is not given those of (b)."""
    sources = sorted({line.source for line in typed_lines}, key=lambda source: source.line)
    asked = dropwhile(lambda source: source.head != "find", sources)
    later = (
        each.line for each in islice(asked, 1, None) if each.is_item or _NEXT_PART.match(each.text)
    )
    start = next(later, None)
    for line in survey.lines if start else ():
        seen = Survey([line], {}).data & survey.drawn.keys()
        if seen and start and line.source.line >= start:
            raise AmbiguityError(
                f"The questions above this line may be meant with {min(seen)} known, or without.",
                "Move the line above them, or put its value after the bar of the later questions, "
                f"as in `E(… | {min(seen)} = 3)`.",
                line.source.line,
            )


def _example(survey: Survey) -> str:
    """Lines of the kind that the model lacks."""
    events = (matched(r"P (?P<inside>\(\) )= .+", line.tokens) for line in survey.lines)
    sides = [parted(found["inside"][1:-1], "|") for found in events if found]
    if seen := next((typed(each[0]) for each in sides if each[1:]), None):
        return (
            f"`observe {seen}`. For an event that is tried several times, count it, "
            "as in `k ~ Binomial(2, cases(0.5 if H = 1, 0.1 otherwise))` and `k = 0`"
        )
    laws = (survey.drawn[name] for name in survey.leaves if name not in survey.data)
    law = next((each for each in laws if survey.random & {*names_in(each.right)}), None)
    if law and law.name:
        return f"`{law.name} = 4` or, for a sample, `n = 12` and `sum({law.name}) = 40`"
    return "`x ~ Binomial(n, p)`, `n = 12` and `x = 4`"


def _check_prior_moments(lines: Sequence[Line], survey: Survey) -> None:
    stated = [found for line in lines if (found := matched(_PRIOR_MOMENT, line.tokens))]
    if not stated:
        return
    laws = (law for law in survey.laws if law.name and law.name not in survey.leaves and law.right)
    name, family = next(((law.name, law.right[0].value) for law in laws), ("theta", "Beta"))
    words = {typed(each["word"]).replace("standard deviation", "sd"): each for each in stated}
    keywords = [f"{word}={typed(each['value'])}" for word, each in words.items()]
    keywords += ["sd=…" if "mean" in words else "mean=…"] * (len(words) == 1)
    raise NotationError(
        "A prior's mean and spread go in its own line.",
        f"Write `{name} ~ {family}({', '.join(keywords)})`. "
        f"`find prior {name}` then gives its parameters.",
        *stated[0]["all"][0].position,
    )


def check_hypotheses(lines: Sequence[Line]) -> None:
    """`H1: p ~ Beta(1, 1)` gives p a prior under one hypothesis alone."""
    stated = [found for line in lines if (found := matched(_HYPOTHESIS, line.tokens))]
    if not (with_law := next((each for each in stated if each["law"]), None)):
        return
    name = typed(with_law["name"])
    parts = [typed(each["law"]) or f"PointMass({typed(each['point'])})" for each in stated]
    mixture = " + ".join(f"(1/{len(parts)}) {part}" for part in parts) if parts[1:] else parts[0]
    points = [typed(each["point"]) for each in stated if each["point"]]
    raise NotationError(
        f"The hypotheses about {name} go in one prior, with their probabilities as weights.",
        f"Write `{name} ~ {mixture}`"
        + (f", and `find bayes_factor({name} = {points[0]})`." if points else "."),
        *with_law["all"][0].position,
    )
