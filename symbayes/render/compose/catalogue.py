"""The list of families."""

from symbayes.families.base import Family
from symbayes.families.registry import FAMILIES
from symbayes.render.document import Document, Table, sentence

_ADVICE = (
    "Where a family has several lists of arguments, or their order varies, say which you mean by a "
    "keyword, as in Gamma(2, rate=3), or by a line such as convention: Gamma(shape, rate). Names "
    "ignore case, underscores and hyphens, but R's dunif is Uniform. "
    "A law may also be Flat(), Jeffreys(), Discrete(…), a "
    "mixture, or written out with density(…), mass(…) or kernel(…)."
)


def catalogue() -> Document:
    rows = (
        (
            ("" if place else family.__name__,),
            ("" if place else ", ".join((*family.aliases, *family.cased_aliases)[:2]),),
            (form,),
        )
        for family in sorted(FAMILIES, key=lambda family: family.__name__)
        for place, form in enumerate(_forms(family))
    )
    return [
        Table((("family",), ("also",), ("arguments",)), tuple(rows), keys=3),
        sentence(_ADVICE),
    ]


def _forms(family: type[Family]) -> list[str]:
    """Its lists of arguments. Those that differ only in order are given once."""
    options = [f"{key}={'|'.join(words)}" for key, words in family.options.items()]
    orders: dict[frozenset[str], list[tuple[str, ...]]] = {}
    for form in family.forms():
        orders.setdefault(frozenset(form), []).append(form)
    return [
        ", ".join([*first, *options]) + " (the order varies)" * bool(others)
        for first, *others in orders.values()
    ]
