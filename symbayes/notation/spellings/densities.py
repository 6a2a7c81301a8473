"""A distribution given by its formula, as in `f(x | theta) = theta exp(-theta x), x > 0`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from symbayes.errors import AmbiguityError
from symbayes.notation.spellings.arguments import is_family
from symbayes.notation.spellings.likelihoods import lone_likelihood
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
    renamed,
    typed,
)
from symbayes.notation.spellings.survey import Sides, sides_of
from symbayes.notation.text.names import stem_of
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import DENSITY, LIKELIHOOD

_LETTER = re.compile(rf"(?:[pfghPL]|pi|Pr|xi|prior|likelihood|{DENSITY}|{LIKELIHOOD})(?:_\w+)?")
_STATED = (
    r"(?P<letter>\w+ )(?:\[i\] )?(?P<inside>\(\) )(?P<link>= |propto |~ )(?P<formula>.+?)"
    r"(?:(?P<word>for |if |on )(?P<condition>.+))?"
)
_NAME = r"[^\W\d]\w* (?:\[i\] )?"
_SUBJECT = rf"(?:1 / )?{_NAME}(?:\^ \S+ )?|(?:log|logit) (?:\(\) |{_NAME})"
_RISING, _FALLING = ("<", "<="), (">", ">=")
_CONSTANT = r"(?:[\d.]+|c|k|const|constant) "


@dataclass
class _Density:
    line: Line
    subjects: list[list[Token]]
    given: list[Token]
    link: Token
    formula: list[Token]
    point: list[Token] = field(default_factory=list)
    """The x of `P(X = x)`, which stands for the subject in the formula and its range."""
    ends: dict[tuple[int, str], list[Token]] = field(default_factory=dict)
    """For a subject's place: its `lower` and `upper` ends, or `all` of its range."""
    ranges: list[Token] = field(default_factory=list)
    assumed: list[Line] = field(default_factory=list)
    is_named: bool = False
    """Whether the formula stood after `~` already."""
    is_closed: bool = False
    """Whether its range includes its ends, which matters for a count."""
    is_mass: bool = False
    """Whether it was written as `P(X = x)`, which no continuous variable has."""

    def take(self, condition: Run) -> bool:
        """Note a condition, if it gives the range of a subject."""
        condition = renamed(condition, self.point, self.subjects[0])
        for place, subject in enumerate(self.subjects):
            found = {(place, end): run for end, run in _ends_in(condition, subject)}
            if found and all(
                typed(self.ends.get(end, run)) == typed(run) for end, run in found.items()
            ):
                self.ends |= found
                self.is_closed = self.is_named and not has(condition, "<", ">")
                return True
        return False

    def as_law(self) -> Line:
        at, formula = self.link, renamed(self.formula, self.point, self.subjects[0])
        supports = [self._support(place) for place in range(len(self.subjects))]
        is_count = any(has(on, "..") or on[0].value == "{" for on in supports)
        if (
            family := formula
            if self.is_named
            else _as_family(formula, names_in(joined(self.subjects)))
        ):
            law = family
        elif self.is_mass and not is_count:
            point = typed(self.point)
            raise AmbiguityError(
                f"P({typed(self.subjects[0])} = {point}) is a probability, but the values that "
                f"{point} takes are not listed.",
                f"Add them, as in `, {point} = 0, 1, ...`. For a density, write `f({point})`.",
                *at.position,
            )
        elif is_count and not self.is_mass and re.search(r"\bto\b", self.line.source.text):
            raise AmbiguityError(
                "This range may be an interval, or whole numbers.",
                "Write it as in `0 < t < 1`, or as in `t = 0, 1, ..., 9`.",
                *at.position,
            )
        elif at.value == "=":
            law = filled("mass({0})" if is_count else "density({0})", formula[0], formula)
        elif matched(_CONSTANT, formula) and typed(formula) not in map(typed, self.subjects):
            law = filled("Flat()", at)
        else:
            law = filled("kernel({0})", formula[0], formula)
        law = filled("{0} on {1}", at, law, joined(supports)) if self.ends else law
        left = joined(self.subjects)
        left = filled("{0} | {1}", at, left, self.given) if self.given else left
        return self.line.saying(filled("{0} ~ {1} {2}", at, left, law, self.ranges))

    def _support(self, place: int) -> list[Token]:
        lower = self.ends.get((place, "lower")) or filled("-oo", self.link)
        upper = self.ends.get((place, "upper")) or filled("oo", self.link)
        brackets = "[{0}, {1}]" if self.is_closed else "({0}, {1})"
        return self.ends.get((place, "all")) or filled(brackets, self.link, lower, upper)


def with_densities_as_laws(lines: Sequence[Line], declared: Collection[str]) -> list[Line]:
    """What follows a density may give its range. So may a condition on any line, for a prior."""
    items: list[Line | _Density] = []
    last: _Density | None = None
    for line in lines:
        is_bound = not line.head and has(line.tokens, *_RISING, *_FALLING) and not line.source.label
        last = (
            last
            if last and (last.line.source == line.source or (is_bound and not last.ends))
            else None
        )
        if density := _stated(line, declared):
            items += [last := density, *density.assumed]
        elif last and has(line.tokens[:1], "for"):
            items += _add_conditions(last, line.tokens[1:])
        elif not (last and last.take(line.tokens)) and not _cuts_the_last(items, line):
            items.append(line)
    priors = [
        item for item in items if isinstance(item, _Density) and not (item.given or item.is_named)
    ]
    kept = [
        item
        for item in items
        if isinstance(item, _Density)
        or not (_is_a_condition(item) and any(prior.take(item.tokens) for prior in priors))
    ]
    return [item.as_law() if isinstance(item, _Density) else item for item in kept]


def _cuts_the_last(items: list[Line | _Density], line: Line) -> bool:
    """In `x ~ Normal(mu, 1), x > 0` the condition is the range, as it is after a density."""
    before = items[-1] if items else None
    if not (isinstance(before, Line) and before.source == line.source):
        return False
    law, is_range = sides_of(before, "~"), line.head == "assume" or has(line.tokens, "..")
    if law and law.name:
        _check_is_no_range(law.name, line.tokens)
    if not (law and law.right and is_range) or has(law.right, "on"):
        return False
    density = _Density(before, [law.subject], law.given[1:], law.link, law.right)
    density.ranges, density.is_named = law.ranges, True
    if is_taken := density.take(line.tokens):
        _check_cuts_one(law, line, items[:-1])
        items[-1] = density
    elif line.head and any(_is_alike(word, law.names) for word in names_in(line.tokens)):
        raise AmbiguityError(
            f"`{typed(line.tokens)[:40]}` may be the range of {law.names[0]}, or what was seen.",
            "End the distribution with `on (a, b)`, or give the condition a line of its own.",
            *line.tokens[0].position,
        )
    return is_taken


def _check_cuts_one(law: Sides, condition: Line, earlier: Sequence[Line | _Density]) -> None:
    """After two independent priors, `a < b` as a rule constrains both, and not just the last."""
    own = {*names_in(law.tokens)}
    laws = (sides_of(each, "~") for each in earlier if isinstance(each, Line))
    for other in {name for each in laws if each for name in each.names} - own:
        if other in names_in(condition.tokens):
            raise AmbiguityError(
                f"`{typed(condition.tokens)[:40]}` may cut {law.names[0]} alone, or {other} too.",
                "For the first, end the distribution with `on (a, b)`. For the second, put the "
                "condition after the bar of each question.",
                *condition.tokens[0].position,
            )


def _is_alike(word: str, names: Collection[str]) -> bool:
    """Whether it is one of them, in either case, or an entry of one."""
    return word.removesuffix("_i").lower() in {
        name.removesuffix("_i").lower() for name in names
    } | {stem_of(name) for name in names if name.endswith("1")}


def _check_is_no_range(name: str, tokens: Run) -> None:
    """After a distribution, `k = 0, 1, 2` is how a book lists the values that k can take."""
    left, _, right = typed(tokens).partition(" = ")
    values = right.split(", ")
    counted = ([str(start + k) for k in range(len(values))] for start in (0, 1))
    if left.lower() == name.lower() and values[1:] and values in counted:
        raise AmbiguityError(
            f"`{left} = {right[:40]}` may be data, or the values that {name} can take.",
            f"Put data on a line of their own. For a range, write `on {values[0]}..{values[-1]}`.",
            *tokens[0].position,
        )


def _is_a_condition(line: Line) -> bool:
    return line.head in ("", "assume") and has(line.tokens, *_RISING, *_FALLING, "in")


def _stated(line: Line, declared: Collection[str]) -> _Density | None:
    found = None if line.head else matched(_STATED, line.tokens)
    if not (found and _LETTER.fullmatch(letter := found["letter"][0].value)):
        return None
    before, *given = parted(found["inside"][1:-1], "|")
    link, formula, condition = found["link"][0], found["formula"], found["condition"]
    if (link.value != "propto" and not given and letter in declared) or given[1:]:
        return None
    is_labelled = line.source.label == "likelihood" and link.value == "propto" and not given
    if letter in ("L", "likelihood", LIKELIHOOD) or is_labelled:
        raise lone_likelihood(before, formula, line.tokens[0])
    naming = matched(rf"(?P<name>{_NAME})= (?P<point>{_NAME})", before)
    if letter.partition("_")[2] == typed(before).upper() != typed(before):  # f_X(x)
        naming = {"name": filled("{0}", link, typed(before).upper()), "point": before}
    subjects = [naming["name"]] if naming else parted(before, ",")
    if not all(matched(_SUBJECT, subject) is not None for subject in subjects):
        return None
    trailing = (
        None
        if condition
        else matched(r"(?P<formula>.*(?<!\bI )(?<!indicator ))(?P<last>\(\) )", formula)
    )
    if (
        trailing
        and trailing["formula"]
        and has(bare(trailing["last"]), *_RISING, *_FALLING, "in", "..")
    ):
        formula, condition = trailing["formula"], bare(trailing["last"])
    parents = [part for part in parted(given[0], ",") if not has(part, "=")] if given else []
    named = [parted(part, "=") for part in parted(given[0], ",") if has(part, "=")] if given else []
    if any(typed(sides[0]).lower() != typed(sides[-1]).lower() for sides in named):
        return None
    parents += [sides[-1] for sides in named]
    density = _Density(
        line, subjects, joined(parents), link, formula, naming["point"] if naming else []
    )
    density.is_mass = bool(naming) and letter in ("P", "Pr")
    if has(found["word"], "on") and not has(condition, *_RISING, *_FALLING, "in", "="):
        on, *ranges = parted(condition, "for")
        density.ends = {(place, "all"): part for place, part in enumerate(parted(on, ","))}
        condition = joined(ranges)
    density.assumed = _add_conditions(density, condition)
    return density


def _add_conditions(density: _Density, tokens: Run) -> list[Line]:
    """Those that are neither its range nor that of an index come back as `assume` lines."""
    parts, assumed = list[list[Token]](), list[Line]()
    for part in parted(tokens, ",", "and", "for") if tokens else ():
        if parts and not has(part, *_RISING, *_FALLING, "in", "="):
            parts[-1] = joined([parts[-1], part])
        elif part:
            parts.append(part[has(part[:1], "all") :])
    for part in parts:
        if density.take(part):
            continue
        if has(part[1:2], "=", "in") and has(part, ".."):
            density.ranges += filled("for {0}", part[0], part)
        else:
            assumed.append(density.line.saying(part, "assume"))
    return assumed


def _ends_in(condition: Run, subject: Run) -> Iterator[tuple[str, list[Token]]]:
    own = typed(subject)
    name, *values = parted(condition, "=", "in")
    if len(values) == 1 and typed(name) == own and values[0]:
        if typed(values[0]) in ("R", "reals"):
            yield "lower", filled("-oo", name[0])
        elif values[0][0].value == "{" and has(values[0][1:-1], ".."):
            yield "all", values[0][1:-1]
        elif has(condition, "in") or has(values[0], ".."):
            yield "all", values[0]
        elif has(values[0], ",") and values[0][0].value in ("0", "1"):
            yield (
                "all",
                [
                    name[0]._replace(type="OPEN", value="{"),
                    *values[0],
                    name[0]._replace(type="CLOSE", value="}"),
                ],
            )
        return
    is_rising = has(condition, *_RISING)
    sides = parted(condition, *(_RISING if is_rising else _FALLING))[:: 1 if is_rising else -1]
    texts = [typed(side) for side in sides]
    texts = ["0", own] if texts == ["0", own.removesuffix("^2")] else texts
    is_chain = len(sides) == 2 or (len(sides) == 3 and texts[1] == own)
    if own in texts and is_chain and not has(joined(sides, "+"), *_FALLING, ",", "=", "and", "or"):
        place = texts.index(own)
        yield from [("lower", sides[place - 1])] if place else []
        yield from [("upper", side) for side in sides[place + 1 :]]


def _as_family(formula: Run, names: Collection[str]) -> list[Token]:
    """`Beta(2, 3)` or `N(theta | 0, 1)`, but not the function in `exp(-x)` or `t(1 - x)`."""
    found = matched(r"(?P<word>\w+ )(?P<inside>\(\) )", formula)
    if not found or not is_family(found["word"][0].value):
        return []
    arguments = parted(found["inside"][1:-1], "|")[-1]
    if not set(names).isdisjoint(names_in(arguments)):
        return []
    return filled("{0}({1})", formula[0], found["word"], arguments)
