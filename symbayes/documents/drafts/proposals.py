"""A first model from what an exercise states, with laws that fill the gaps in it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from symbayes.documents.drafts.likelihoods import Likelihoods
from symbayes.documents.drafts.sketch import SIZE_LETTERS, Sketch, Writer, support_of, words_in
from symbayes.documents.laws import StatedLaw, letters_in
from symbayes.documents.statements import Statement
from symbayes.errors import SymbayesError
from symbayes.families.joint import NormalCompound
from symbayes.notation.latex.pieces import split

_MOST_EVIDENCE = 3
"""Statements on which laws for the data are tried. The author may have slipped in the first."""

_MOST_CUSTOMARY, _MOST_PRIORS = 2, 6
"""Unknowns with no prior, as a mean and a variance, and the combinations tried for them."""
_CENSORING = r"censor|\bstill (?:working|alive|running)|\bnot (?:yet )?(?:failed|died)"
_ONE_DRAW = r"(?!\w*nomial)\w+\([\w=]+(, [\w=^.]+)?\)"
_SEVERAL_DRAWS = (
    r"\b(?:in total|total of|(?:average|mean) of \d+ \w+s|sample of|(?:in|over) \d+ [a-z]+s)\b"
)
"""Beside a law with no size or exposure, such words say that the datum is a total or a mean."""
_HYPERPARAMETERS = (("a", "b"), ("alpha", "beta"), ("a_0", "b_0"), ("alpha_0", "beta_0"))
Test = Callable[[Sketch, Sequence[Statement]], bool]
"""Whether a sketch is a valid model, under which these statements are right."""


def _is_joint(law: StatedLaw) -> bool:
    return law.family is not None and issubclass(law.family, NormalCompound)


class Proposer:
    def __init__(self, writer: Writer, words: str, holds: Test) -> None:
        self.writer, self.stated, self.words, self.holds = writer, writer.stated, words, holds

    def sketch(self) -> Sketch:
        sketch = self._as_stated()
        for name in self.stated.unknowns:
            sketch = self._with_prior(sketch, name)
        for name in sketch.unstated.intersection(sketch.data):
            sketch = self._with_sampling_law(sketch, name)
        sketch = self._with_future(self._with_customary_priors(sketch).without_strays())
        laws = ((name, law) for name, law in self.stated.laws.items() if name in sketch.laws)
        changed = (
            name
            for name, law in laws
            if law.family and law.statement.prose.sentence.may_change(law.family)
        )
        censored = sketch.data if re.search(_CENSORING, self.words) else ()
        single = (name for name in sketch.data if re.fullmatch(_ONE_DRAW, sketch.laws[name]))
        pooled = single if re.search(_SEVERAL_DRAWS, self.words) else ()
        return replace(sketch, unstated=sketch.unstated.union(changed, censored, pooled))

    def _with_customary_priors(self, sketch: Sketch) -> Sketch:
        """Priors that go without saying, if the author's posterior is right under them."""
        stated, is_open = self.stated, not sketch.unstated.isdisjoint(sketch.data)
        names = [name for name in stated.unknowns if name in sketch.unstated]
        posteriors = [
            law.claim
            for law in stated.all
            if {*stated.subjects(law)} & {*names} and stated.uses(law) & {*stated.data, "data"}
        ][:_MOST_EVIDENCE]
        if not posteriors or len(names) > _MOST_CUSTOMARY:
            return sketch
        options = product(*(self._customary(sketch, name) for name in names))
        # Each prior that is tried with no law for the data takes a search for that law.
        for priors in islice(options, 1 if is_open else _MOST_PRIORS):
            guess = sketch
            for name, prior in zip(names, priors, strict=True):
                guess = guess.with_law(name, prior)
            for name in guess.unstated.intersection(guess.data):
                guess = self._with_sampling_law(guess, name)
            if not guess.unstated and any(self.holds(guess, [each]) for each in posteriors):
                return guess
        return sketch

    def _customary(self, sketch: Sketch, name: str) -> list[str]:
        """A conjugate prior in the exercise's spare letters, or one meant to say nothing."""
        subject, letters = sketch.subjects[name], self.stated.survey.names
        if "[" in subject or name in self.writer.shapes:
            return []
        pairs = [
            f"{a}, {b}"
            for a, b in _HYPERPARAMETERS
            if {a, b} <= letters.keys() - sketch.laws.keys()
        ]
        if name == "sigma":
            conjugate = [f"InverseGamma({pair})" for pair in pairs]
            return [f"kernel(1/{subject}) on (0, oo)", *conjugate, "Flat() on (0, oo)"]
        shares = [f"Beta({pair})" for pair in pairs]
        rates = [f"Gamma({pair.replace(', ', ', rate=')})" for pair in pairs]
        return [*shares, *rates, "Flat()"]

    def _as_stated(self) -> Sketch:
        writer, stated = self.writer, self.stated
        laws = {}
        for name in sorted(stated.laws, key=lambda name: name not in stated.data):
            with suppress(SymbayesError):
                laws[name] = writer.law(name, stated.laws[name]) if stated.laws[name].family else ""
        laws = {name: law for name, law in laws.items() if law}
        forms = {**stated.unknowns, **dict.fromkeys(stated.data, ())}
        subjects = {name: writer.subject(name, forms.get(name, ())) for name in {**forms, **laws}}
        for name in [name for name in laws if _is_joint(stated.laws[name])]:
            names = stated.subjects(stated.laws[name])
            subjects[name] = writer.plain(stated.laws[name].subject).strip("()")
            forms = {other: form for other, form in forms.items() if other not in names[1:]}
            laws = {other: law for other, law in laws.items() if other not in names[1:]}
        definitions = dict(writer.definitions({*words_in(*laws.values()), *stated.unknowns}))
        others = [f"{name}: {shape}" for name, shape in writer.shapes.items()]
        others += [*definitions.values(), *self._after_a_change(laws, subjects)]
        unstated = [name for name in forms if name not in laws and name not in definitions]
        laws = {**{name: writer.stand_in(name, subjects) for name in unstated}, **laws}
        unsized = frozenset(filter(stated.survey.has_a_made_up_size, laws))
        return Sketch(subjects, laws, stated.data, tuple(others), frozenset(unstated), unsized)

    def _after_a_change(self, laws: dict[str, str], subjects: dict[str, str]) -> Iterator[str]:
        """A second law for the data, where their first ends at an unknown and products go on."""
        stated = self.stated
        for name in (name for name in stated.data if name in laws):
            index, _, point = laws[name].rpartition(" for ")[2].partition(" in 1..")
            seconds = [law for law in stated.all if stated.subjects(law) == [name] and law.family][
                1:
            ]
            if point in stated.laws and seconds and (end := stated.survey.end_after(index, point)):
                law = self.writer.law(name, seconds[0]).rpartition(" for ")[0]
                yield f"{subjects[name]} ~ {law} for {index} in {point}+1..{end}"

    def _with_prior(self, sketch: Sketch, name: str) -> Sketch:
        stated = self.stated
        own = (law for law in stated.laws.values() if name in stated.subjects(law))
        law = next((law for law in own if {*stated.data}.isdisjoint(stated.subjects(law))), None)
        ranges = "" if name in self.writer.shapes else stated.survey.ranges(name)
        if name not in sketch.unstated:
            # Numbers that come after a posterior in letters are an example.
            is_example = law is not None and not any(letters_in(law.right))
            return (
                next(self._like_the_posterior(sketch, name, law), sketch) if is_example else sketch
            )
        is_alone, options = len(stated.unknowns) == 1, list[Sketch]()
        is_assumed = (
            law and law.statement.prose.assumes and not law.statement.prose.mentions("jeff")
        )
        if is_alone and re.search("jeff(re|er)", self.words) and not is_assumed:
            options.append(sketch.with_law(name, f"Jeffreys(){ranges}"))
        with suppress(SymbayesError):
            options += (
                self._written(sketch, name, law) if law else self._like_the_posterior(sketch, name)
            )
        if is_alone and law is None and re.search(r"\b(uniform|flat) prior", self.words):
            options.append(sketch.with_law(name, f"Flat(){ranges}"))
        is_open = not sketch.unstated.isdisjoint(sketch.data)
        return next((each for each in options if is_open or self.holds(each, ())), sketch)

    def _written(self, sketch: Sketch, name: str, law: StatedLaw) -> Iterator[Sketch]:
        """The author's own formula. Of a joint one that has a single unknown, the rest are flat."""
        formula = self.writer.plain(law.right)
        if re.search(r"\b[IJ]\b", formula):
            return  # Fisher's information, which the draft doesn't define.
        words, ranges = words_in(formula), self.stated.survey.ranges(name)
        ranges *= "[" in sketch.subjects[name]
        if name not in words and law.given and "=" in law.claim.chain.links:
            return  # P(A | θ) = 1 - θ is the probability of an event, and no flat density.
        if name not in words and self._may_hide_its_variable(law, words):
            return
        if name not in words:
            yield sketch.with_law(name, f"Flat(){ranges}")
        elif len({*self.stated.subjects(law)} & {*words}) == 1:
            is_a_square = sketch.subjects[name].endswith("^2")
            support = " on (0, oo)" if is_a_square else support_of(name, formula)
            # With `=` and a constant in it, the formula claims to be a whole density.
            is_whole = law.claim.chain.links == ["="] and re.search(
                r"(Gamma|B|sqrt)\(|pi\b", formula
            )
            text = f"{'density' if is_whole else 'kernel'}({formula}){support}{ranges}"
            yield sketch.with_law(name, text, *self.writer.positive(law.right) * bool(support))

    def _may_hide_its_variable(self, law: StatedLaw, words: Sequence[str]) -> bool:
        """Nobody writes ∝ c/l for a constant, so an l that no family has may be a function of θ."""
        stated = self.stated
        own = {*stated.subjects(law)}
        loose = own.isdisjoint(words) and len(law.right) > 1 and "=" not in law.claim.chain.links
        letters = {*self.writer.constants(law.right) * loose, *stated.unknowns.keys() & words}
        explained = (stated.uses(each) for each in stated.laws.values() if each.family)
        return bool(letters.difference(own, SIZE_LETTERS, *explained))

    def _like_the_posterior(
        self, sketch: Sketch, name: str, before: StatedLaw | None = None
    ) -> Iterator[Sketch]:
        """In `θ | y ~ Beta(a + y, b + n - y)`, each argument shows the prior's own letter."""
        for law in self.stated.all[: self.stated.all.index(before) if before else None]:
            family, is_own = law.family, self.stated.subjects(law) == [name]
            if family and is_own and not (family.ranks or family.square_means):
                parts = map(self.writer.constants, split(law.right, ","))
                own = [
                    [x for x in part if x.partition("_")[0] not in SIZE_LETTERS] for part in parts
                ]
                if all(own):
                    call = self.writer.call(family, [letters[0] for letters in own])
                    yield sketch.with_law(name, call + self.stated.survey.ranges(name))

    def _with_sampling_law(self, sketch: Sketch, name: str) -> Sketch:
        """The first law under which the author's likelihood, or else their posterior, is right."""
        stated, likelihoods = self.stated, Likelihoods(self.writer, self.words, sketch, name)
        own = [law for law in stated.all if stated.subjects(law)[0] == name and law.given]
        posteriors = [law for law in stated.all if name in stated.uses(law) and law not in own]
        posteriors = posteriors if sketch.unstated == {name} else []
        evidence = [*own[:1], *sorted(posteriors, key=lambda law: law.family is None), *own[1:]]
        for law in evidence[:_MOST_EVIDENCE]:
            for each in likelihoods.for_(law):
                if self.holds(each, [law.claim]):
                    return each
        return next((each for each in likelihoods.as_named() if self.holds(each, ())), sketch)

    def _with_future(self, sketch: Sketch) -> Sketch:
        """One more draw like the data, where the exercise writes of one."""
        names = {self.stated.name(letter) for letter in self.stated.survey.letters}
        for name in sketch.data:
            new = f"{name}_new"
            own = rf"\b{re.escape(sketch.subjects[name])}(?!\w)"
            law = re.sub(own, new, sketch.laws[name].partition(" for ")[0])
            if single := re.fullmatch(r"Binomial\([^,]+, (.+)\)", law):
                # How many future trials there are is seldom said.
                law = f"Binomial(m, {single[1]})" if "m" in names else f"Bernoulli({single[1]})"
            is_open = new not in sketch.laws or new in sketch.unstated
            if new in names and is_open and "[" not in law:
                unstated = sketch.unstated - {new} | ({new} if name in sketch.unstated else set())
                sketch = sketch.with_law(new, law)
                sketch = replace(sketch, subjects={**sketch.subjects, new: new}, unstated=unstated)
        return sketch
