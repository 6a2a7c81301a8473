"""Names that the model lacks, standing where a writer would not put a new constant.

Any name is a constant unless a line says otherwise, and side by side is a product. So a remark, a
unit or an unknown function would pass for a factor.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from symbayes.model.questions import Scope
from symbayes.model.spelling import suggestion
from symbayes.notation.formulas.vocabulary import CONSTANTS, Vocabulary
from symbayes.notation.spellings.units import is_a_number_word, unit_of
from symbayes.notation.text.names import GREEK_WORDS
from symbayes.notation.text.syntax import Tree
from symbayes.notation.text.words import OTHER_SPELLINGS, QUESTIONS, RARER_FUNCTIONS, REDUCTIONS

_LETTER = re.compile(rf"(?:[^\W\d]|{'|'.join(GREEK_WORDS)})(?:bar|hat|tilde|star|new)?")
_WORKED_OUT = {*QUESTIONS, *REDUCTIONS, "average", "variance", "MLE", "MAP", "hat", "none"}
"""A writer expects these to have values of their own."""
_REMARK = re.compile(
    r"per|with|of|to|is|the|each|equals?|about|around|approximately|roughly|over|times|twice|plus"
    r"|minus|squared|(un)?known|parameter|average|mean|rate|variance|log|ln|exp|sqrt"
    r"|[mkMd][A-Z]\w?|[A-Z]{3}|pp[mb]"  # Units and currencies.
)
_ENTRY = re.compile(r"(?P<stem>\w+?)_?(?:(?P<place>[1-9]\d*)|(?P<end>min|max))")
_OFTEN_MISSPELT = ("posterior", "variance", "interval", "probability", "distribution")


def check_question(tree: Tree, known: Vocabulary, constants: Collection[str] | None = None) -> None:
    """`constants` are the names in the question, if it could be built."""

    def is_new(name: str) -> bool:
        is_known = known.find(name) or known.find(name.removesuffix("bar")) or name in CONSTANTS
        return not is_known and (constants is None or name in constants)

    words = stray_factors([tree], is_new, is_english, is_built=constants is not None)
    new = [node for node in tree.walk() if node.kind == "name" and is_new(node.text)]
    for node in new if constants is not None else ():
        _check_is_no_entry(node, known)
        words += [node] * (node.text in _WORKED_OUT or is_a_number_word(node.text))
    if not words or (constants is None and words[0].text in ("conditionals", *Scope)):
        return
    name = next((name for name in known.laws if name not in known.data), "theta")
    raise words[0].error(
        f"{listed(words)} can't be read here, and the model has no such name.",
        suggestion(words[0].text, [*_OFTEN_MISSPELT, *known.symbols.values()])
        + f"Write `find {name}`, `find E({name})`, `find P({name} > 0.5)` or "
        f"`find interval({name}, 0.95)`. For a product with a new constant, write `*`.",
    )


def listed(words: Sequence[Tree]) -> str:
    return ", ".join(f"`{text}`" for text in [*dict.fromkeys(word.text for word in words)][:6])


def stray_factors(
    trees: Sequence[Tree],
    is_new: Callable[[str], bool],
    is_word: Callable[[str], bool],
    is_built: bool = True,
) -> list[Tree]:
    """The new words that no sign parts from another factor, and the new letters that stand like
    a function or a keyword. One that is also used apart from any other is meant as a name.
    """
    beside: dict[Tree, bool] = {}
    for left, right, is_last in (pair for tree in trees for pair in _side_by_side(tree)):
        first, second = _base(left), _base(right)
        is_applied = second.kind == "group" and left.touches(right)
        is_function = left.text in OTHER_SPELLINGS or left.text in RARER_FUNCTIONS
        # Where a word that touches its bracket failed as a function, that error is better.
        if second.kind == "group" and (is_function or (is_applied and not is_built)):
            continue
        if second.kind != "group" and left.touches(right) and not is_english(second.text):
            continue
        if is_last and not is_applied and second.kind == "group" and second.bare.kind == "name":
            beside[second.bare] = True
        is_call = is_applied and all(each.kind != "sum" for each in second.contents)
        beside[first] = beside.get(first) or is_call or (is_last and right.kind == "number")
        beside.setdefault(second, False)
    names = [node for tree in trees for node in tree.walk() if node.kind == "name"]
    alone = {node.text for node in names if node not in beside}
    strays = (node for node in names if node.text not in alone and is_new(node.text))
    return [node for node in strays if beside[node] or is_word(node.text)]


def _side_by_side(tree: Tree) -> Iterator[tuple[Tree, Tree, bool]]:
    for node in (node for node in tree.walk() if node.kind == "product"):
        for sign, left, right in zip(node.signs, node.parts, node.parts[1:], strict=False):
            yield from [] if sign else [(left, right, right is node.parts[-1])]


def _base(tree: Tree) -> Tree:
    return _base(tree.parts[0]) if tree.kind in ("power", "prior") else tree


def _check_is_no_entry(name: Tree, known: Vocabulary) -> None:
    found = _ENTRY.fullmatch(name.text)
    stems = (found["stem"], found["stem"].swapcase()) if found else ()
    stem = next((each for each in map(known.find, stems) if each and known.shape(each)), None)
    if found and stem:
        meant = f"{found['end']}({stem})" if found["end"] else f"{stem}[{found['place']}]"
        raise name.error(
            f"{name.text} may be {meant}, or a new constant.",
            f"Write `{meant}`, or give the constant another name.",
        )


def is_english(name: str) -> bool:
    """Whether it is a word, and not a letter with its marks, as `mu_0` and `xbar` are."""
    word = name.partition("_")[0]
    return name in QUESTIONS or (word.isalpha() and not _LETTER.fullmatch(word))


def is_a_remark(name: str) -> bool:
    """In a model, other words are constants as often as not, as in `exposure r`."""
    return bool(_REMARK.fullmatch(name) or unit_of(name) or is_a_number_word(name))


def is_stray(name: str, known: Vocabulary) -> bool:
    return is_english(name) and not (known.find(name) or name in CONSTANTS)
