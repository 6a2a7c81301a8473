"""What each name of a file is: an unknown, a value, a definition or a constant."""

from collections.abc import Iterable, Mapping

from sympy import Symbol

from symbayes.errors import AmbiguityError, ModelError
from symbayes.families.continuous.uniform import Uniform
from symbayes.families.registry import family_named
from symbayes.model.coverage import two_distributions
from symbayes.model.problem import Value
from symbayes.notation.assembly.data import varied
from symbayes.notation.assembly.outline import Equation, LawLine, Outline, is_column, mentions
from symbayes.notation.formulas.distributions import WRITTEN
from symbayes.notation.formulas.families import split_keywords
from symbayes.notation.formulas.vocabulary import CONSTANTS, Vocabulary
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Tree, name_under, quoted
from symbayes.notation.text.words import CALLED, OTHER_SPELLINGS, REDUCTIONS

_NAMESAKES = {
    "Beta": ", or B(a, b) for the beta function",
    "Binomial": ", or choose(n, k) for the coefficient",
}


class Roles:
    def __init__(self, outline: Outline, known: Vocabulary, given: Mapping[str, Value]) -> None:
        self.outline, self.known = outline, known
        self.laws: dict[Symbol, list[int]] = {}
        """For each name, the places in `outline.laws` of its laws."""
        self.owners: list[list[Symbol]] = []
        self.values: dict[Symbol, Equation] = {}
        self.definitions: dict[Symbol, Equation] = {}
        self.observations: list[Equation] = []
        """Equations about data that need the model first: summaries, and functions of variables."""
        self._register(given)
        self._given = {known.symbol(name) for name in given}
        self._set = self._given | {s for e in outline.equations if (s := self._plain(e.left))}
        for place, line in enumerate(outline.laws):
            self._add_law(place, line)
        for equation in sorted(outline.equations, key=self._is_closed):
            self._add_equation(equation)

    def _register(self, given: Iterable[str]) -> None:
        """Give every name of the model its symbol, in the spelling that comes first."""
        outline = self.outline
        arrays = _indexed_names(outline)
        own = {key(name_under(head).text) for head in _heads(outline)} | set(map(key, given))
        own |= arrays - {"E", "P", "Var"}
        own.update("e" for line in outline.laws if _has_e_as_a_parameter(line))
        means = {f"{array}bar" for array in arrays} - _parameters(outline) if arrays else set()
        for tree, is_applied in mentions(outline.in_order):
            name = tree.text
            if key(name) in own or not (
                name in CONSTANTS or name in means or name in ("rest", "data")
            ):
                self.known.symbol(name)
                if not is_applied:
                    self.known.multiplied.add(key(name))
        self.known.multiplied.update(own)

    def _plain(self, left: Tree) -> Symbol | None:
        return self.known.find(name_under(left).text) if _is_plain(left) else None

    def names_in(self, trees: Iterable[Tree | LawLine]) -> list[Symbol]:
        found = (self._meant(tree.text) for tree, _ in mentions(trees))
        return list(dict.fromkeys(name for name in found if name is not None))

    def _meant(self, name: str) -> Symbol | None:
        return self.known.find(name) or self.known.find(name.removesuffix("bar"))

    def _is_closed(self, equation: Equation) -> bool:
        """Whether its right side uses none of the model's names."""
        right = equation.right
        return is_column(right) or not self.names_in([right])

    def _owner(self, subject: Tree, ranges: Iterable[Tree]) -> Symbol:
        """The one name that a subject such as `1/sigma^2` is a function of."""
        if (name := self._plain(subject)) is not None:
            return name
        indices = [node.parts[1] for node in subject.walk() if node.kind == "element"]
        others = set(self.names_in([*indices, *ranges]))
        names = [name for name in self.names_in([subject]) if name not in others]
        names = [name for name in names if name not in self._set] or names
        if len(names) != 1:
            raise ModelError(
                f"{quoted(subject)} must be a function of one name.",
                "Put that name alone on the left, or give the others their values.",
                *subject.position,
            )
        return names[0]

    def _add_law(self, place: int, line: LawLine) -> None:
        self.owners.append([self._owner(item, line.ranges) for item in line.subjects.items])
        for owner, subject in zip(self.owners[-1], line.subjects.items, strict=True):
            earlier = self.laws.setdefault(owner, [])
            first = self.outline.laws[earlier[0]] if earlier else None
            if first and not subject.bare.kind == first.subjects.items[0].bare.kind == "element":
                raise two_distributions(owner, first.line, line.line)
            earlier.append(place)

    def _is_aliased(self, name: Symbol) -> bool:
        place = self.laws[name][0]
        subject = self.outline.laws[place].subjects.items[self.owners[place].index(name)]
        return not _is_plain(subject)

    def _check_is_no_law(self, equation: Equation) -> None:
        """`p = Beta(2, 3)` would otherwise be read as a function, and answer another model."""
        right = equation.right.bare
        if right.is_a("product", "") and right.parts[0].kind == "name":
            word, brackets = right.parts[0].text, right.parts[1]
            if brackets[:2] != ("group", "()"):
                return
        elif right.kind == "call" and right.text != "B":
            word, brackets = right.text, right
        else:
            return
        family = family_named(word)
        if family is None and word not in ("Flat", "Jeffreys", "Discrete"):
            return
        is_function = word in CALLED or word in OTHER_SPELLINGS
        is_factor = len(word) <= 2 or key(word) in self.known.multiplied
        if len(brackets.contents) == 1 and (is_function or is_factor):
            return
        name = str(family.name) if family else word
        raise AmbiguityError(
            f"{word}(…) is a distribution, but it stands after `=`.",
            f"Write `~` in place of `=`{_NAMESAKES.get(name, '')}.",
            *right.position,
        )

    def _add_equation(self, equation: Equation) -> None:
        """Formulas come first, so that a value for a defined name is known to be a summary."""
        self._check_is_no_law(equation)
        left = equation.left.bare
        if any(node.kind == "call" and node.text in REDUCTIONS for node in left.walk()):
            self.observations.append(equation)
            return
        name, is_closed = self._owner(left, equation.ranges), self._is_closed(equation)
        is_value = is_closed and left.kind == "name"
        if is_closed and name in self.definitions:
            self.observations.append(equation)
        elif earlier := self.values.get(name) or self.definitions.get(name):
            lines = sorted((earlier.line, equation.line))
            raise ModelError(
                f"{name} is set twice, on lines {lines[0]} and {lines[1]}.",
                "Keep one. Several values go in one list, as in x = [3, 4].",
                lines[1],
            )
        elif name in self._given:
            return  # A value from Python takes the place of the file's.
        elif name in self.laws and (not is_value or self._is_aliased(name)):
            self.observations.append(equation)
        else:
            (self.values if is_value else self.definitions)[name] = equation


def _is_plain(left: Tree) -> bool:
    """Whether it is a name or an entry of one, and no function of it."""
    return name_under(left).kind == "name"


def _has_e_as_a_parameter(line: LawLine) -> bool:
    """Alone or beside a name, it is an exposure or the letter after d more often than 2.718…."""
    for call in (term.call for term in line.terms if term.call.text.lower() not in WRITTEN):
        positional, keywords = split_keywords(call)
        for argument in (*positional, *keywords.values()):
            bases = {node.parts[0].bare for node in argument.walk() if node.kind == "power"}
            names = {
                node.text for node in argument.walk() if node.kind == "name" and node not in bases
            }
            is_alone = argument.kind == "name" and family_named(call.text) is not Uniform
            if "e" in names and (is_alone or len(names) > 1):
                return True
    return False


def _heads(outline: Outline) -> list[Tree]:
    """All that is given a law, a value, a formula or a shape."""
    heads = [item for line in outline.laws for item in line.subjects.items]
    heads += [equation.left for equation in outline.equations]
    heads += [name for name, _ in outline.declarations]
    return heads + [name for tree in outline.headed.get("vary", ()) for name in varied(tree)[0]]


def _indexed_names(outline: Outline) -> set[str]:
    trees = [tree for tree in outline.in_order if isinstance(tree, Tree)]
    trees += [tree for line in outline.laws for tree in (line.subjects, line.law)]
    return {name_under(n).text for tree in trees for n in tree.walk() if n.kind == "element"}


def _parameters(outline: Outline) -> set[str]:
    """The words of the laws, and of the summaries' values. There `xbar` is a name, and no mean."""
    values = (equation.right for equation in outline.equations if not _is_plain(equation.left))
    words = {tree.text for tree, _ in mentions(outline.laws)}
    return words | {node.text for value in values for node in value.walk()}
