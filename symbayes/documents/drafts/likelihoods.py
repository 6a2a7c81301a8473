"""Laws that the data may have, where an exercise only names their family or writes a kernel."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, pairwise, permutations

from symbayes.documents.drafts.sketch import SIZE_LETTERS, Sketch, Writer, support_of, words_in
from symbayes.documents.laws import StatedLaw, letters_in
from symbayes.documents.prose import families_named_in
from symbayes.errors import SymbayesError
from symbayes.families.base import Family
from symbayes.families.registry import family_named
from symbayes.notation.latex.pieces import within
from symbayes.notation.latex.spelling import spelling

_MOST_TRIED = 16
"""For one statement. Each takes some hundredths of a second."""
_COMMON = [
    *map(family_named, ["Binomial", "Bernoulli", "Poisson", "Normal", "Exponential", "Gamma"])
]
_SUITED = {"p": r"^Beta|on \(0, 1\)", "mean": r"^Normal", "any other": r"Gamma|^Exp|on \(0, oo\)"}
"""For a keyword, how the priors that suit it are written."""

Arguments = tuple[Sequence[str], Sequence[str]]
"""A family's arguments, and the lines that go with them."""


class Likelihoods:
    """Each is the sketch with a law for the data called `name`."""

    def __init__(self, writer: Writer, words: str, sketch: Sketch, name: str) -> None:
        self.writer, self.stated, self.sketch, self.name = writer, writer.stated, sketch, name
        self.priors = words_in(*(law for other, law in sketch.laws.items() if other != name))
        words = re.sub(r"\b\w+ (prior|posterior)\b|\bbeta\b", "", words)
        self.named = [family for family in families_named_in(words) if not family.rank]
        posteriors = {law.family for law in self.stated.all if name in self.stated.uses(law)}
        self.told = [f for f in self.named if f.name not in self.priors and f not in posteriors]
        """The families that the prose names, and that are no prior's or posterior's."""
        self.ranges = self.stated.survey.ranges(name)
        self.unknowns = [n for n in self.stated.unknowns if n in sketch.subjects]

    def for_(self, law: StatedLaw) -> Iterator[Sketch]:
        """Those that use the letters of this statement."""
        if vectors := [name for name in self.unknowns if name in self.writer.shapes]:
            return islice(self._regressions(vectors[0]), _MOST_TRIED)
        families = dict.fromkeys([*self.told, *self.named, *([] if self.told else _COMMON)])
        named = (
            self._with(self.writer.call(family, arguments) + self.ranges, lines)
            for family in filter(None, families)
            for arguments, lines in self._arguments(law, family)
            if all(map(self._may_be, arguments, family.readings[0]))
        )
        return chain(self._written_out(law), islice(named, _MOST_TRIED))

    def as_named(self) -> Iterator[Sketch]:
        """The one family of the prose, where it leaves no doubt about the arguments."""
        for law in self.stated.unattached:
            with suppress(SymbayesError):
                yield self.sketch.with_law(self.name, self.writer.law(self.name, law))
        if len(self.unknowns) == 1 and self.told and self.told[0] in _COMMON:
            family, theta = self.told[0], self.sketch.subjects[self.unknowns[0]]
            if (keywords := family.readings[0])[:-1] in ((), ("n",)):
                call = self.writer.call(family, [*keywords[:-1], theta])
                yield self.sketch.with_law(self.name, call + self.ranges)

    def _may_be(self, argument: str, keyword: str) -> bool:
        """Whether the prior of an unknown in the argument suits the keyword, as far as is plain."""
        priors = [self.sketch.laws[name] for name in self.unknowns if name in words_in(argument)]
        suited = [own for law in priors for own, hint in _SUITED.items() if re.search(hint, law)]
        return not suited or suited[0] == (keyword if keyword in _SUITED else "any other")

    def _with(self, law: str, lines: Sequence[str]) -> Sketch:
        return self.sketch.with_law(self.name, law, *lines)

    def _written_out(self, law: StatedLaw) -> Iterator[Sketch]:
        """A density that is given in full for one observation, unless the text names a family."""
        is_whole = law.claim.chain.links == ["="] and self.stated.subjects(law) == [self.name]
        is_of_one = not any(piece.kind == "operator" for piece in within(law.right))
        if (
            is_whole
            and is_of_one
            and not (law.family or any(f in _COMMON for f in self.named if f.name != "Gamma"))
        ):
            with suppress(SymbayesError):
                formula, assumed = self.writer.plain(law.right), self.writer.positive(law.right)
                support = support_of(self.sketch.subjects[self.name], formula)
                laws = [f"density({formula}){support}", f"mass({formula}) on 0..oo"]
                for each in laws[:: -1 if "!" in formula else 1]:
                    yield self._with(each + self.ranges, assumed * bool(support))

    def _arguments(self, law: StatedLaw, family: type[Family]) -> Iterator[Arguments]:
        """The unknowns in some order, with the statement's other letters in the places left."""
        survey, keywords = self.stated.survey, family.readings[0]
        used = self.stated.uses(law) | {*self.stated.subjects(law)}
        unknowns = [self.sketch.subjects[n] for n in self.unknowns if n in used][: len(keywords)]
        letters = [x for x in self.writer.constants(law.right) if x not in self.priors]
        letters += [
            x for x in self.writer.constants_beside(law) if x not in (*self.priors, *letters)
        ]
        sizes = [letter for letter in letters if letter in SIZE_LETTERS]
        spreads = [
            self._as_spread(x) if family.square_means else x for x in letters if x not in sizes
        ]
        exposures = [survey.entry(n) for n in survey.lists if n in used - {*self.sketch.subjects}]
        if keywords[0] == "n":
            yield from (([size, *unknowns], ()) for size in sizes if len(unknowns) == 1)
            yield from self._counted(law, unknowns)
        elif len(keywords) == 1:
            yield from (([f"{u} {x}".strip()], ()) for u in unknowns for x in [*exposures[:1], ""])
        elif len(keywords) == 2 and unknowns:
            fillings = [[]] if unknowns[1:] else [[spread] for spread in [*spreads, "1"]]
            yield from ((order, ()) for f in fillings for order in permutations([*unknowns, *f]))

    def _as_spread(self, letter: str) -> str:
        """A letter that is ever squared is an sd, and τ and λ are precisions."""
        if any(x.name == letter and x.power in ("2", "-2") for x in self.stated.survey.letters):
            return f"{letter}^2"
        return (
            f"1/{letter}"
            if letter.partition("_")[0] in ("tau", "lambda", "phi", "beta")
            else letter
        )

    def _counted(self, law: StatedLaw, unknowns: Sequence[str]) -> Iterator[Arguments]:
        """The two exponents of a kernel in numbers are the counts of the two outcomes."""
        powers = [spelling(piece.items) for piece in law.right if piece[:2] == ("script", "^")]
        counts = [int(power) for power in powers if power.isdigit()]
        if len(counts) == 2 and len(unknowns) == 1 and not self.ranges:
            yield from (([str(sum(counts)), *unknowns], [f"{self.name} = {k}"]) for k in counts)

    def _regressions(self, vector: str) -> Iterator[Sketch]:
        """Normal data around a matrix times the vector, where a capital stands before that."""
        survey, name = self.stated.survey, self.name
        pairs = pairwise(letter.name for letter in survey.letters)
        designs = dict.fromkeys(
            a for a, b in pairs if b == vector and a[0].isupper() and a not in self.priors
        )
        size = next((letter for letter in SIZE_LETTERS if letter in survey.names), "n")
        given = (x.name for law in self.stated.all for x in letters_in(law.given))
        noises = dict.fromkeys(
            x for x in (*self.unknowns, *given) if x[0].islower() and x not in (name, vector)
        )
        columns = self.writer.shapes[vector].removeprefix("vector(").removesuffix(")")
        for design, noise in ((design, noise) for design in designs for noise in noises):
            law = f"MvNormal({design} {vector}, cov=({self._as_spread(noise)}) eye({size}))"
            found = self._with(law, [f"{design}: matrix({size}, {columns})"])
            yield replace(found, subjects={**found.subjects, name: name})
