"""What part each name plays, as far as the tokens of a model's lines show it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from symbayes.model.problem import Value
from symbayes.model.values import lengths
from symbayes.notation.spellings.runs import Line, Run, bare, has, names_in, parted, place_of
from symbayes.notation.text.syntax import Token
from symbayes.notation.text.words import REDUCTIONS

INDICES = ("i", "j", "k", "t")
FUTURE = ("new", "tilde", "pred", "next", "rep", "star", "future")
"""The endings that mark a future observation."""


class Sides(NamedTuple):
    """`subject | given ~ right for ranges`, or `subject = right for ranges`."""

    subject: list[Token]
    given: list[Token]
    link: Token
    right: list[Token]
    ranges: list[Token]

    @property
    def names(self) -> list[str]:
        """Those that the line is about, without their indices."""
        found = (names_in(part) for part in parted(bare(self.subject), ","))
        return [names[0] for names in found if names]

    @property
    def name(self) -> str | None:
        """The subject, if that is one plain name."""
        return self.subject[0].value if [t.type for t in self.subject] == ["NAME"] else None

    @property
    def indices(self) -> list[str]:
        return [part[0].value for part in parted(self.ranges[1:], ",", "for") if part]

    @property
    def is_summary(self) -> bool:
        return any(t.value in REDUCTIONS and t.type != "NAME" for t in self.subject)

    @property
    def tokens(self) -> list[Token]:
        return [*self.subject, *self.given, self.link, *self.right, *self.ranges]


def sides_of(line: Line, link: str) -> Sides | None:
    """`given` keeps its bar, and `ranges` their `for`."""
    tokens = line.tokens
    place = None if line.head else place_of(tokens, link)
    if not place or (link != "~" and has(tokens, "~")):
        return None
    bar, end = place_of(tokens[:place], "|") or place, place_of(tokens, "for") or len(tokens)
    return Sides(
        tokens[:bar], tokens[bar:place], tokens[place], tokens[place + 1 : end], tokens[end:]
    )


def is_list(right: Run) -> bool:
    """Whether a value is plainly several numbers."""
    if not right or right[0].value == "column":
        return bool(right)
    is_whole = right[0].type in ("NUMBERS", "OPEN") and len(parted(right, "+", "-", "*", "/")) == 1
    is_a_range = has(bare(right), "..")
    return is_a_range or (is_whole and (right[0].value[0] == "[" or has(right[1:-1], ",")))


def is_future(name: str) -> bool:
    return name.endswith(FUTURE) and name not in FUTURE


class Survey:
    """`given` are the values that come from Python."""

    def __init__(self, lines: Sequence[Line], given: Mapping[str, Value]) -> None:
        self.lines, self.given = lines, given
        self.laws = [sides for line in lines if (sides := sides_of(line, "~"))]
        self.equations = [sides for line in lines if (sides := sides_of(line, "="))]
        self.drawn = {name: law for law in reversed(self.laws) for name in law.names}
        self.values = {each.name: each.right for each in self.equations if each.name}
        self.has_conventions = any(line.head == "convention" for line in lines)

    @cached_property
    def parents(self) -> set[str]:
        """The names that a law or a definition uses for another."""
        rights = ((each.names, [*each.right, *each.ranges]) for each in self.laws + self.equations)
        return {name for own, right in rights for name in names_in(right) if name not in own}

    @cached_property
    def behind_laws(self) -> set[str]:
        """The names on which a law depends, directly or through definitions."""
        used = {name for law in self.laws for name in names_in(law.right) if name not in law.names}
        for each in [*self.equations, *reversed(self.equations)]:
            used.update(names_in(each.right) if used.intersection(each.names) else ())
        return used

    @cached_property
    def leaves(self) -> list[str]:
        """The variables on which no law depends, but for future observations. They may be data."""
        used = self.behind_laws
        return [name for name in reversed(self.drawn) if name not in used and not is_future(name)]

    @cached_property
    def lists(self) -> set[str]:
        """The names whose values are lists."""
        typed = {name for name, right in self.values.items() if is_list(right)}
        return typed | {name for name, value in self.given.items() if lengths(value)}

    @cached_property
    def summarised(self) -> set[str]:
        lefts = (each.subject for each in self.equations if each.is_summary)
        return {name for left in lefts for name in names_in(left)}

    @cached_property
    def data(self) -> set[str]:
        """The names that have a value or a summary, or that `observe` or `vary` names."""
        seen = (line.tokens for line in self.lines if line.head in ("observe", "vary"))
        valued = (name for each in self.equations for name in each.names)
        named = (name for tokens in seen for name in names_in(tokens))
        return {*self.given, *self.summarised, *valued, *named}

    @cached_property
    def replaced(self) -> set[str]:
        """The names whose values in the file give way to those of Python or of `vary`."""
        rows = (line.tokens for line in self.lines if line.head == "vary")
        return {*self.given, *(name for tokens in rows for name in names_in(tokens))}

    @cached_property
    def names(self) -> set[str]:
        return {*self.given, *(name for line in self.lines for name in names_in(line.tokens))}

    @cached_property
    def random(self) -> set[str]:
        """The variables, and the names that are defined from them."""
        found = set(self.drawn)
        for each in [*self.equations, *reversed(self.equations), *self.equations]:
            found.update(each.names if found.intersection(names_in(each.right)) else ())
        return found

    def has_own(self, name: str) -> bool:
        """Whether the file gives it a value or a distribution."""
        return name in self.values or name in self.drawn or name in self.given

    def spare(self, *names: str) -> str:
        """The first of these that the model doesn't use, or else the last with a number."""
        numbered = (f"{names[-1]}_{k}" for k in range(2, len(self.names) + 3))
        return next(name for name in (*names, *numbered) if name not in self.names)
