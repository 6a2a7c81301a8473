"""Suggestions for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from itertools import islice

from symbayes.errors import ModelError
from symbayes.families.base import Family

_LONGEST_COMPARED = 60
_MOST_COMPARED = 200


def suggestion(word: object, choices: Iterable[object]) -> str:
    """`Did you mean …? `, or nothing if no choice is close or there are very many."""
    choices = list(islice(choices, _MOST_COMPARED + 1))
    if len(choices) > _MOST_COMPARED:
        return ""
    typed = str(word)[:_LONGEST_COMPARED]
    by_letters = {name.lower(): name for name in sorted(map(str, choices)) if name != typed}
    close = get_close_matches(typed.lower(), by_letters, n=1, cutoff=0.65)
    return f"Did you mean {by_letters[close[0]]}? " if close else ""


@cache
def keywords_of(family: type[Family]) -> frozenset[str]:
    return frozenset(family.options).union(*family.forms())


def check_keywords(family: type[Family], words: Iterable[str]) -> None:
    """Refuse a word that is close to one of the family's keywords. The family judges the rest."""
    own = keywords_of(family)
    for word in words:
        if word not in own and (hint := suggestion(word, own)):
            raise ModelError(
                f"{family.name} has no argument {word}=.",
                hint.replace("?", "=?") + f"Write {family.usage()}.",
            )
