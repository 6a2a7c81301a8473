"""The letters of an exercise: which are lists, and how far their indices run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from symbayes.documents.laws import Letter, letters_in
from symbayes.documents.statements import Statement
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex.pieces import Piece, Pieces, within
from symbayes.notation.latex.source import Source
from symbayes.notation.latex.spelling import INDEX_LETTERS, Lookup, decorated, is_base, spelling
from symbayes.notation.latex.translation import Translator
from symbayes.notation.text.parser import parse
from symbayes.notation.text.syntax import Tree
from symbayes.notation.text.words import BARS, EITHER

_USUAL_SIZES = {"i": "n", "j": "J", "k": "K", "t": "T"}
_TIGHT = ("name", "number", "call", "element", "group")


class Survey:
    def __init__(self, statements: Sequence[Statement], source: Source) -> None:
        self.source, self.statements = source, statements
        self._runs = [s.chain.pieces + s.chain.ranges for s in statements]
        self._runs += [list(p.items) for run in self._runs for p in within(run) if p.items]
        self.letters = [letter for s in statements for letter in letters_in(s.chain.pieces)]
        self.names = dict.fromkeys(letter.name for letter in self.letters)

    @cached_property
    def lists(self) -> dict[str, tuple[str, ...]]:
        """The indices of each letter that has any: the most that it is ever written with."""
        found: dict[str, tuple[str, ...]] = {}
        uses = Counter((letter.name, _running(letter)) for letter in self.letters)
        for (name, indices), _ in uses.most_common():
            if len(indices) > len(found.get(name, ())):
                found[name] = indices
        averaged = [letter.name for letter in self.letters if "bar" in letter.indices]
        for name in (*self._listed, *averaged):
            found.setdefault(name, ("i",))
        return {name: indices for name, indices in found.items() if name not in INDEX_LETTERS[:2]}

    @cached_property
    def _listed(self) -> dict[str, Pieces]:
        """The last subscript of each `y_1, …, y_n`."""
        found: dict[str, Pieces] = {}
        for run in self._runs:
            for place in (k for k, piece in enumerate(run) if piece.is_sign("…")):
                waiting = [piece for piece in run[:place:-1] if not piece.is_sign(",", "+", "*")]
                if waiting and is_base(waiting[-1]) and (item := decorated(waiting)).below:
                    found[item.stem] = item.below
        return found

    def size(self, index: str, name: str) -> str:
        """Where the index ends, by the sums and ranges that it has."""
        ends = Counter(self.plain(end) for each, end in self._ranges() if each == index)
        last = self._listed.get(name) or self._listed.get(name.swapcase())
        if last and len(self.lists.get(name, ())) < 2 and _is_a_size(spelling(last)):
            return self.plain(last)
        return next(
            (end for end, _ in ends.most_common() if "-" not in end), _USUAL_SIZES.get(index, "n")
        )

    def has_a_made_up_size(self, name: str) -> bool:
        """Whether it is a table, and no formula says how many rows or columns it has."""
        indices = self.lists.get(name, ())
        open_ended = set(indices).difference(index for index, _ in self._ranges())
        return len(indices) > 1 and any(self.size(i, name) not in self.names for i in open_ended)

    def end_after(self, index: str, point: str) -> str | None:
        """Where the index ends, when it starts just after the point."""
        return next(
            (self.plain(end) for each, end in self._ranges(f"{point}+1") if each == index), None
        )

    def _ranges(self, start: str = "1") -> Iterator[tuple[str, Pieces]]:
        for run in self._runs:
            for place, piece in enumerate(run):
                scripts = {
                    p.text: p.items for p in run[place + 1 : place + 3] if p.kind == "script"
                }
                below, above = scripts.get("_", ()), scripts.get("^", ())
                if below[1:] and below[1].kind == "link" and spelling(below[2:]) == start and above:
                    yield below[0].text, above
                is_range = piece.is_sign("..") and spelling(run[max(place - 1, 0) : place]) == start
                waiting = run[:place:-1]
                if is_range and place > 2 and waiting and is_base(waiting[-1]):
                    decorated(waiting)
                    yield run[place - 3].text, run[place + 1 : len(run) - len(waiting)]

    def ranges(self, name: str) -> str:
        """The `for` of a list's law. A range that depends on another index comes after it."""
        sizes = {index: self.size(index, name) for index in self.lists.get(name, ())}
        ranges = [
            f"{i} in 1..{size}" for i, size in sorted(sizes.items(), key=lambda p: "[" in p[1])
        ]
        return f" for {', '.join(ranges)}" if ranges else ""

    def entry(self, name: str) -> str:
        return f"{name}[{', '.join(self.lists[name])}]" if name in self.lists else name

    @cached_property
    def _lookup(self) -> Lookup:
        known = Vocabulary()
        known.is_complete = False
        for name in self.names:
            if name.isidentifier() and name not in ("e", "pi", "I", "B", "E", "Gamma"):
                known.symbol(name)
        for name, indices in self.lists.items():
            known.shapes[known.symbol(name)] = (known.symbol(name),) * len(indices)
        return Lookup(known)

    def plain(self, pieces: Sequence[Piece]) -> str:
        """A formula in the plain notation. What can't be read is raised."""
        tree = parse(Translator(self.source, self._lookup, pieces, depth=1).tokens())
        return str(_tidied(tree.bare if tree.text == "()" else tree))


def _is_a_size(subscript: str) -> bool:
    """The last of `θ_1, …, θ_j` is a misprint for the size, and no size itself."""
    return subscript.isalpha() and subscript not in INDEX_LETTERS[:2]


def _running(letter: Letter) -> tuple[str, ...]:
    return tuple(index for index in letter.indices if index != "bar")


def _tidied(tree: Tree) -> Tree:
    """Without the brackets that translation puts around everything."""
    tree = tree._replace(parts=tuple(map(_tidied, tree.parts)))
    if tree.kind == "call" and tree.text in (EITHER, BARS):
        return tree.contents[0] if tree.text == EITHER else tree._replace(text="abs")
    if tree.kind == "group" and len(tree.contents) == 1:
        inner = tree.contents[0]
        return inner if inner.kind in _TIGHT else tree._replace(text="()")
    if tree.kind == "product":
        # In the plain notation, a name before a bracket may be a function, and a/b c is refused.
        after = zip(tree.signs, ("", *tree.signs), tree.parts[1:], strict=False)
        signs = (
            sign or "*" * (before == "/" or part.kind == "group") for sign, before, part in after
        )
        return tree._replace(signs=tuple(signs))
    is_wrapped = tree.kind == "call" and len(tree.contents) == 1 and tree.contents[0].text == "()"
    return tree._replace(parts=tree.contents[0].parts) if is_wrapped else tree
