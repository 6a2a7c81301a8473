"""Which of an exercise's laws set its model up, and which letters are data and unknowns."""

from collections.abc import Iterable, Sequence

from symbayes.documents.drafts.survey import Survey
from symbayes.documents.implied import implied_by
from symbayes.documents.laws import (
    Letter,
    StatedLaw,
    is_data_letter,
    laws_stated_by,
    letters_in,
    subjects_of,
)
from symbayes.documents.statements import Statement
from symbayes.notation.latex.pieces import Piece, Pieces, split
from symbayes.notation.text.names import GREEK_WORDS

_FUTURE = ("tilde", "_new", "_n+1", "_rep", "_pred")
_MARKS = ("star", "new", "'", "rep")
_ANY_SUBJECT = (Piece("word", "y", 0), Piece("link", "~", 0))
_ENDS_OF_LISTS = ("n", "N", "m", "J")
_CONSTANTS = ("i", "j", "n", "N", "data", "M", "H", "I")
"""Letters that stand in densities, but are no unknowns unless they have a law."""


class Stated:
    """`laws` are the model's, by their variables. `unknowns` has how each is written, as σ²."""

    def __init__(self, statements: Sequence[Statement], survey: Survey) -> None:
        self.survey = survey
        pairs = [pair for statement in statements for pair in subjects_of(statement)]
        self._subjects = self._first_forms(before for before, _ in pairs)
        # The x of a bare f(x) may be that of a density which is only recalled.
        self._conditional = self._first_forms(before for before, after in pairs if after)
        self._given = self._first_forms(after for _, after in pairs)
        usual, *others = [*self._parameters(statements).values()] or [()]
        usual = () if others else usual
        implied = (implied_by(statements, k, usual) or s for k, s in enumerate(statements))
        self.all = [law for statement in implied for law in laws_stated_by(statement)]
        self.laws: dict[str, StatedLaw] = {}
        drawn = {name for law in self.all if not is_data_letter(name := self.name(law.variable))}
        for law in sorted(self.all, key=self._rank):
            stem, _, label = law.variable.name.partition("_")
            is_entry = stem in self.laws and label.isdigit() and is_data_letter(stem)
            is_whole = law.family or not is_data_letter(stem)
            # "If X ~ Beta(a, b)" recalls a family. The data's law has an unknown in it.
            is_recalled = (
                is_data_letter(stem)
                and self.uses(law).isdisjoint(drawn)
                and any(
                    other.family is law.family and self.name(other.variable) in drawn
                    for other in self.all
                )
            )
            if is_whole and self.sets_up(law) and not (is_entry or is_recalled):
                self.laws.setdefault(self.name(law.variable), law)
        self._lend_general_law(pairs)
        self.data = self._data()
        own = {n: law.subject for n, law in self.laws.items() if not split(law.subject, ",")[1:]}
        forms = {**self._parameters(statements), **own}
        known = {*self.data, *(n for n in _ENDS_OF_LISTS if n in own and not self.laws[n].family)}
        self.unknowns = {n: f for n, f in forms.items() if n not in known and "_new" not in n}
        bare = (
            s.saying([*_ANY_SUBJECT, *s.chain.pieces]) for s in statements if not s.has_relation
        )
        self.unattached = [
            law
            for statement in bare
            for law in laws_stated_by(statement)
            if law.family and self.uses(law) & self.unknowns.keys()
        ]
        """Families of an unknown that stand alone in a sentence, and so may be the data's."""

    def name(self, letter: Letter) -> str:
        """One name for Y and y, and for y₁ where y is a list. A future y is `y_new`."""
        name, (stem, _, label) = letter.name, letter.name.partition("_")
        stem, lists = stem.removesuffix("tilde"), self.survey.lists
        if is_data_letter(stem) and (name.endswith(_FUTURE) or letter.power in _MARKS):
            return f"{self.name(Letter(stem))}_new"
        if name == "D":
            return next(filter(is_data_letter, lists), name)
        is_entry = label in _ENDS_OF_LISTS or (label.isdigit() and label != "0")
        if is_entry and name not in lists and not lists.keys().isdisjoint([stem, stem.swapcase()]):
            name = stem
        small = name[0].lower() + name[1:]
        return small if is_data_letter(small) and small in self.survey.names else name

    def uses(self, law: StatedLaw) -> set[str]:
        names = {self.name(letter) for letter in letters_in([*law.given, *law.right])}
        return names - {self.name(law.variable)}

    def subjects(self, law: StatedLaw) -> list[str]:
        return [*dict.fromkeys(self.name(letter) for letter in letters_in(law.subject))]

    def _lend_general_law(self, pairs: Sequence[tuple[Pieces, Pieces]]) -> None:
        """ "If X ~ Poisson(θ)" gives the law of y, where the posteriors are all given y."""
        given = {self.name(x) for _, after in pairs for x in letters_in(after)}
        seen = [name for name in self.survey.lists if name in given and is_data_letter(name)]
        drawn = [name for name in self.laws if is_data_letter(name) and "_new" not in name]
        if len(seen) == len(drawn) == 1 and drawn[0] not in given | self.survey.lists.keys():
            self.laws[seen[0]] = self.laws.pop(drawn[0])

    def _rank(self, law: StatedLaw) -> tuple[bool, bool]:
        """A family goes before a formula, and letters before numbers, which are values for them."""
        return law.family is None, not any(letters_in(law.right))

    def _first_forms(self, lists: Iterable[Pieces]) -> dict[str, Pieces]:
        found: dict[str, Pieces] = {}
        for part in (part for pieces in lists for part in split(pieces, ",", ";")):
            letters = [*letters_in(part)]
            if len(letters) == 1 and not any(piece.kind == "link" for piece in part):
                found.setdefault(self.name(letters[0]), part)
        return found

    def _parameters(self, statements: Sequence[Statement]) -> dict[str, Pieces]:
        """What densities are of, or else are given, or else the first Greek letter of a law."""
        for forms in (self._subjects, self._given):
            names = [n for n in forms if not is_data_letter(n) and n not in _CONSTANTS]
            # θ_a and θ̂ are points, where θ is an unknown.
            names = [n for n in names if not any(n != own and n.startswith(own) for own in names)]
            if names:
                return {name: forms[name] for name in names}
        laws = (law for s in statements for law in laws_stated_by(s) if law.family)
        letters = [
            x for law in laws for x in letters_in(law.right) if x.name in (*GREEK_WORDS, "p")
        ]
        return {letter.name: [Piece("letter", letter.name, 0)] for letter in letters[:1]}

    def sets_up(self, law: StatedLaw) -> bool:
        """Whether it is assumed, and not derived: nothing that it uses comes after its variable."""
        name, variable, uses = self.name(law.variable), law.variable, self.uses(law)
        is_drawn = variable.power[:1] == "(" or any(
            p.is_sign("*", "…", "-") for p in law.given[-1:]
        )
        if law.statement.prose.derives or is_drawn or "bar" in variable.indices:
            return False
        seen = {each for each in uses if self._is_seen(each)}
        is_after_data = name.removesuffix("_new") in seen if is_data_letter(name) else bool(seen)
        return not is_after_data and name not in self._ancestors(uses)

    def _is_seen(self, name: str) -> bool:
        """Whether it is random data, and no covariate."""
        drawn = [self.name(law.variable) for law in self.all if is_data_letter(law.variable.name)]
        stems = [each.partition("_")[0] for each in drawn[:1]]
        is_its_kin = name in stems or (name in drawn and name.partition("_")[0] in stems)
        return name in ("data", "D") or is_its_kin or (not drawn and is_data_letter(name))

    def _ancestors(self, names: set[str]) -> set[str]:
        found = set(names)
        for _ in self.laws:
            found = found.union(*(self.uses(self.laws[name]) for name in found & self.laws.keys()))
        return found

    def _data(self) -> list[str]:
        """The variables on which no other depends, or else the likeliest letter."""
        used = set().union(*map(self.uses, self.laws.values()))
        leaves = [
            name
            for name, law in self.laws.items()
            if name not in used and (is_data_letter(name) or self.uses(law) & self.laws.keys())
        ]
        usual = (name for name in self.survey.names if name.lower() in ("x", "y"))
        written = (*self._conditional, *self._given, *self.survey.lists, *self._subjects, *usual)
        letters = [name for name in written if is_data_letter(name) and name != "data"]
        found = [name for name in leaves if "_new" not in name and name not in GREEK_WORDS]
        return found or [next((name for name in letters if "_new" not in name), "y")]
