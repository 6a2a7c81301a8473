"""Conditions with names, as in `H0: theta <= 0.5`, which are for the questions alone."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from symbayes.errors import AmbiguityError, ModelError, UnsupportedError
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    end_of,
    filled,
    is_word,
    matched,
    names_in,
    parted,
    typed,
)
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Token

_HYPOTHESIS = r"(?P<name>\w+ ): (?P<condition>[^~:]+(?:[<>]=?|!?=|in) [^~:]+)"
_USUAL_NAME = re.compile(r"[HM]_?\w?|null|alternative", re.IGNORECASE)
_COMPARISON = r"(?P<left>[^<>=]+)(?P<sign>(?:[<>]=?|!?=) )(?P<right>[^<>=]+)"
_OPPOSITES = ({"<", ">="}, {">", "<="}, {"=", "!="})
_ODDS_RATIO = "((P({0})/P({1}))/((prior P({0}))/(prior P({1}))))"


def without_hypotheses(
    lines: Sequence[Line], asked: Sequence[Line]
) -> tuple[list[Line], dict[str, Run]]:
    """The other lines, and the condition for each name. Brackets keep an `or` in it together."""
    others, named = list[Line](), dict[str, Run]()
    used = {key(name) for line in asked for name in names_in(line.tokens)}
    for line in lines:
        if line.head or not (found := matched(_HYPOTHESIS, line.tokens)):
            others.append(line)
        elif key((name := found["name"][0]).value) in named:
            raise ModelError(
                f"{name.value} names two hypotheses.", "Give each its own name.", *name.position
            )
        elif key(name.value) not in used and not _USUAL_NAME.fullmatch(name.value):
            raise AmbiguityError(
                f"`{name.value}:` would name a hypothesis, but no question is about it.",
                "Remove that word. A condition on an unknown ends its prior, as in `on (0, oo)`.",
                *name.position,
            )
        else:
            named[key(name.value)] = filled("({0})", name, found["condition"])
    tokens = (token for line in others if named for token in line.tokens)
    if token := next((token for token in tokens if key(token.value) in named), None):
        raise UnsupportedError(
            f"The hypothesis {token.value} can stand only in a question.",
            "Its probability follows from the prior. For a point hypothesis, write a mixture, "
            "as in `theta ~ 0.5 PointMass(0.5) + 0.5 Beta(1, 1)`.",
            *token.position,
        )
    return others, named


def with_alternatives(tokens: Run, named: Mapping[str, Run]) -> list[Token]:
    """A named hypothesis's Bayes factor is against the other one, which may not be its opposite."""
    done = [*tokens]
    for place in reversed([k for k, token in enumerate(tokens) if is_word(token, "bayes_factor")]):
        end = end_of(done, place + 1)
        own, *bar = parted(done[place + 2 : end - 1], "|")
        # Tokens keep their positions, so a condition that is typed out again is not among these.
        others = {name: run for name, run in named.items() if [*run] != own}
        if len(others) in (0, len(named)) or all(_are_opposite(own, r) for r in others.values()):
            continue
        (name, other), *more = others.items()
        if bar or more:
            (mine,) = named.keys() - others
            raise AmbiguityError(
                f"This may be against {name}, or against all that {mine} leaves out.",
                f"Write `(P({mine})/P({name}))/(prior P({mine})/prior P({name}))`, "
                f"or `bayes_factor({typed(bare(own))})`.",
                *done[place].position,
            )
        done[place:end] = filled(_ODDS_RATIO, done[place], own, other)
    return done


def check_one_alternative(named: Mapping[str, Run], at: Token) -> None:
    """Odds are against all else, which a second hypothesis may not be."""
    for (first, one), (second, other) in pairwise(named.items()):
        if not _are_opposite(one, other):
            raise AmbiguityError(
                "These odds may be against the other hypothesis, or against all else.",
                f"Write `P({first})/P({second})` or `P({first})/(1 - P({first}))`.",
                *at.position,
            )


def _are_opposite(one: Run, other: Run) -> bool:
    first, second = (matched(_COMPARISON, bare(each)) for each in (one, other))
    if not (first and second):
        return False
    has_same_sides = all(typed(first[side]) == typed(second[side]) for side in ("left", "right"))
    return has_same_sides and {typed(first["sign"]), typed(second["sign"])} in _OPPOSITES
