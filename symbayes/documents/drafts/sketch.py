"""A model's lines in the plain notation, from the laws that an exercise states."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from symbayes.documents.definitions import is_range
from symbayes.documents.drafts.stated import Stated
from symbayes.documents.laws import StatedLaw, letters_in, subjects_of
from symbayes.documents.statements import Statement
from symbayes.errors import SymbayesError
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.base import Family
from symbayes.families.continuous.normal import Normal
from symbayes.families.continuous.uniform import Uniform
from symbayes.notation.latex.pieces import Pieces, split
from symbayes.notation.latex.spelling import spelling

Forms = Mapping[type[Family], Sequence[str]]
_NAME = re.compile(r"[A-Za-z]\w*")
SIZE_LETTERS = ("n", "N", "m")
_DIMENSIONS = ("p", "d", "k", "M", "D", "K", "J", "q")
_NO_CONSTANTS = ("e", "pi", "i", "j", "B", "C", "I", "T", "otherwise", "if", "for")
_SQUARE = re.compile(r"^[^+/-]*\^2( ?/[^+-]*)?$")


def support_of(name: str, formula: str) -> str:
    """The `on` of a written density, by what is done to its variable."""
    name = re.escape(name)
    if re.search(rf"1 - {name}(?!\w)", formula):
        return " on (0, 1)"
    is_positive = re.search(rf"\b{name}\^[^2]|/\(?{name}|(log|sqrt)\({name}", formula)
    return " on (0, oo)" * bool(is_positive or not re.search(r"\^2|abs", formula))


def words_in(*texts: str) -> list[str]:
    return [*dict.fromkeys(_NAME.findall(" ".join(texts)))]


@dataclass(frozen=True)
class Sketch:
    """`laws` has what follows `~` for each variable. Those `unstated` only hold a place."""

    subjects: Mapping[str, str]
    laws: Mapping[str, str]
    data: Sequence[str]
    others: tuple[str, ...] = ()
    """Shapes, definitions, values and assumptions."""
    unstated: frozenset[str] = frozenset()
    unsized: frozenset[str] = frozenset()
    """Tables whose sizes the exercise doesn't give."""

    def with_law(self, name: str, law: str, *others: str) -> "Sketch":
        return replace(
            self,
            laws={**self.laws, name: law},
            others=(*self.others, *others),
            unstated=self.unstated - {name},
        )

    def without_strays(self) -> "Sketch":
        """An unknown with no stated law, on which nothing depends, is no part of the model."""
        strays = self.unstated.difference(self.data, words_in(*self.laws.values(), *self.others))
        laws = {name: law for name, law in self.laws.items() if name not in strays}
        return replace(self, laws=laws, unstated=self.unstated - strays)

    @property
    def with_two_sizes_in_one_letter(self) -> set[str]:
        """n binomial counts of n trials each: a sign that two forms of the data were merged."""
        merged = r"Binomial\((\w+),.* in 1\.\.\1\b"
        return {name for name, law in self.laws.items() if re.match(merged, law)}

    @property
    def text(self) -> str:
        names = sorted(self.laws, key=lambda name: name in self.data or name.endswith("_new"))
        lines = [
            f"{self.subjects[name]} ~ {self.laws[name]}"
            + "  # not stated" * (name in self.unstated)
            for name in names
        ]
        seen = [
            name
            for name in self.data
            if not any(line.startswith(f"{name} =") for line in self.others)
        ]
        observed = [f"observe {', '.join(seen)}"] * bool(seen)
        return "\n".join([*lines, *dict.fromkeys(self.others), *observed]) + "\n"


@dataclass
class Writer:
    """`forms` are the keywords to use, for the families about which books disagree."""

    stated: Stated
    statements: Sequence[Statement]
    forms: Forms = field(default_factory=dict)
    shapes: dict[str, str] = field(default_factory=dict)
    ambiguous: dict[type[Family], None] = field(default_factory=dict)

    def subject(self, name: str, pieces: Pieces = ()) -> str:
        """As the author writes it, σ² or 1/σ² too, with the indices that it has anywhere."""
        letter = next(letters_in(pieces), None)
        is_function = any(p.kind == "frac" or p.is_sign("/") or p.text == "log" for p in pieces)
        if letter and (is_function or letter.power in ("2", "-2", "-1")):
            return self.plain(pieces)
        return name if name in self.shapes else self.stated.survey.entry(name)

    def stand_in(self, name: str, subjects: Mapping[str, str]) -> str:
        """Any law will do for a variable that has none, so long as algebra can be tested."""
        survey, stated = self.stated.survey, self.stated
        ranges = "" if name in self.shapes else survey.ranges(name)
        if name not in stated.data:
            return f"Flat(){ranges}"
        is_list = {*self.shapes, *survey.lists}
        terms = [f"sum({n})" if n in is_list else n for n in stated.unknowns if n in subjects]
        return f"Poisson(exp({' + '.join(terms)})) on 1..oo{ranges}"

    def constants(self, pieces: Pieces) -> list[str]:
        stated = self.stated
        names = dict.fromkeys(stated.name(x) for x in letters_in(pieces) if not x.indices)
        taken = {*stated.unknowns, *stated.data, *stated.survey.lists, *_NO_CONSTANTS}
        return [name for name in names if name not in taken and name.isidentifier()]

    def constants_beside(self, law: StatedLaw) -> list[str]:
        """Those of the equations that define its letters, which follow it as a rule."""
        own = {letter.name for letter in letters_in(law.right)}
        equations = (s.sides for s in self.statements if s.chain.links[:1] == ["="])
        defining = [sides for sides in equations if {x.name for x in letters_in(sides[0])} <= own]
        return [name for sides in defining for name in self.constants(sides[1]) if name not in own]

    def positive(self, pieces: Pieces) -> list[str]:
        """The line that keeps a written density's constants in their range, if it has any."""
        constants = self.constants(pieces)
        return [f"assume {', '.join(f'{name} > 0' for name in constants)}"] * bool(constants)

    def plain(self, pieces: Pieces) -> str:
        """With one name for Y and y, and a typical entry for a list's bare letter."""
        survey, stated = self.stated.survey, self.stated
        own = {letter.name: stated.name(letter) for letter in letters_in(pieces)}

        def renamed(word: re.Match[str]) -> str:
            name = own.get(word[0], word[0])
            is_bare = word.string[word.end() : word.end() + 1] != "["
            return survey.entry(name) if is_bare and name not in self.shapes else name

        return _NAME.sub(renamed, survey.plain(pieces)).replace("^T", "'")

    def law(self, name: str, law: StatedLaw) -> str:
        """The text after `~`, for a law that names its family."""
        assert law.family is not None
        family, parts = law.family, split(law.right, ",", ";")
        if family.name in ("StudentT", "ChiSquared") and law.below:
            parts = [list(law.below), *filter(None, parts)]
        if family is Uniform and "oo" in map(spelling, (part[-1:] for part in parts)):
            ends = ", ".join(map(self.plain, parts))
            return f"Flat() on ({ends}){self.stated.survey.ranges(name)}"
        if self._is_of_a_vector(law):
            family = MvNormal if family is Normal else family
            self._declare(name, family, parts)
        arguments = [self.plain(part) for part in parts]
        if family.ranks and len(family.readings[0]) == 1 < len(arguments):
            arguments = [f"[{', '.join(arguments)}]"]
        if family.name == "Multinomial" and len(arguments) == 1:
            arguments.insert(0, "n")
        if name in self.shapes:
            size = self.shapes[name].partition("(")[2].rstrip(")").partition(",")[0]
            arguments = [re.sub(r"\bI(_\w+)?\b", f"eye({size})", each) for each in arguments]
        is_count = family is Uniform and any(self.stated.survey.size(i, "") == name for i in "ijt")
        ranges = "" if name in self.shapes else self.stated.survey.ranges(name)
        return ("Discrete" * is_count) + self.call(family, arguments) + ranges

    def call(self, family: type[Family], arguments: Sequence[str]) -> str:
        """With the keywords that the readings don't share."""
        forms = [form for form in family.readings if len(form) == len(arguments)]
        if not forms or any("=" in argument for argument in arguments):
            return f"{family.name}({', '.join(arguments)})"
        is_square = family.square_means is not None and _SQUARE.match(arguments[-1])
        if (forms[1:] or family.options) and not is_square:
            self.ambiguous[family] = None
        form = forms[0] if is_square else self.forms.get(family, forms[0])
        same = next(
            (k for k, keys in enumerate(zip(*forms, strict=True)) if len({*keys}) > 1),
            len(arguments),
        )
        named = [
            f"{key}={value}" for key, value in zip(form[same:], arguments[same:], strict=False)
        ]
        options = [
            f"{key}={form[-1] if form[-1] in words else words[0]}"
            for key, words in family.options.items()
        ]
        return f"{family.name}({', '.join([*arguments[:same], *named, *options])})"

    def _is_of_a_vector(self, law: StatedLaw) -> bool:
        assert law.family is not None
        letters = [*letters_in(law.right)]
        is_matrix = any(
            x.name.partition("_")[0] in ("I", "Sigma", "Lambda", "Omega") for x in letters
        )
        is_product = any(x.name in ("X", "Phi") and not x.indices for x in letters)
        is_marked = (
            bool(law.below)
            or is_matrix
            or is_product
            or (law.variable.is_bold and any(x.is_bold for x in letters))
        )
        is_marked |= self.stated.name(law.variable) in self.shapes
        return bool(law.family.rank) or (law.family is Normal and is_marked)

    def _declare(self, name: str, family: type[Family], parts: Sequence[Pieces]) -> None:
        size = self._size_of(name)
        self.shapes[name] = f"matrix({size}, {size})" if family.rank == 2 else f"vector({size})"
        for keyword, part in zip(family.readings[0][::-1], parts[::-1], strict=False):
            names = [self.stated.name(letter) for letter in letters_in(part)]
            if family.ranks.get(keyword) == 1 and len(names) == 2 and names[0][0].isupper():
                sizes = [size, self._size_of(names[1])]
                is_turned = self.plain(part).startswith(f"{names[0]}'")
                self.shapes[names[0]] = f"matrix({', '.join(sizes[:: -1 if is_turned else 1])})"
                self.shapes.setdefault(names[1], f"vector({self._size_of(names[1])})")
            elif family.ranks.get(keyword) == 1 and len(names) == 1:
                self.shapes.setdefault(names[0], f"vector({size})")
            elif family.ranks.get(keyword) == 2:
                square = (
                    n for n in names if n[0].isupper() and n.partition("_")[0] not in ("I", "X")
                )
                self.shapes.update(dict.fromkeys(square, f"matrix({size}, {size})"))

    def _size_of(self, name: str) -> str:
        """The family's subscript, or else a usual letter that the exercise has no other use for."""
        stated, law = self.stated, self.stated.laws.get(name)
        if law and law.below:
            return stated.survey.plain(law.below)
        mean = letters_in(split(law.right, ",")[0]) if law else ()
        is_rows = name in stated.data and any(letter.name[0].isupper() for letter in mean)
        used = set(stated.laws).union(*map(stated.uses, stated.laws.values()), stated.data)
        used |= {index for indices in stated.survey.lists.values() for index in indices}
        usual = [size for size in (SIZE_LETTERS if is_rows else _DIMENSIONS) if size not in used]
        if len(indices := stated.survey.lists.get(name, ())) == 1:
            return stated.survey.size(indices[0], name)
        written = {letter.name for letter in stated.survey.letters if not letter.indices}
        return next((size for size in usual if size in written), usual[0])

    def definitions(self, used: set[str]) -> Iterator[tuple[str, str]]:
        """The letters of the laws that an equation ties to an unknown, as τ = 1/σ² does."""
        stated, waiting = self.stated, used - self.stated.laws.keys()
        for statement in self.statements:
            is_equation = statement.chain.links == ["="] and statement.restated_at is None
            is_question = any(p.text in ("E", "Var", "V", "I", "J") for p in statement.chain.pieces)
            if not is_equation or is_question or is_range(statement) or any(subjects_of(statement)):
                continue
            for left, right in (statement.sides, statement.sides[::-1]):
                own, others = ({*map(stated.name, letters_in(side))} for side in (left, right))
                is_tied = others & stated.laws.keys() and others.isdisjoint(stated.data)
                if (
                    len(own) == 1
                    and own <= waiting - others
                    and is_tied
                    and not any(p.is_bracket for p in left)
                ):
                    waiting -= own
                    (name,), text = own, ""
                    with suppress(SymbayesError):
                        text = f"{self.plain(left)} = {self.plain(right)}"
                    yield from [(name, text + stated.survey.ranges(name))] * bool(text)
