"""Which slip explains a wrong link: each is undone in turn, and the result is tested."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from sympy import Expr, Gt, Mul, Tuple

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Product, names_in, over, uses
from symbayes.algebra.matrices import name_of
from symbayes.algebra.nodes import Factors
from symbayes.check.laws import law_question, members
from symbayes.check.links import Finding, Link, State, written_names
from symbayes.check.points.measures import Agreement, compare
from symbayes.check.slips.mends import formula_mends, inverted_constants, law_mends
from symbayes.check.trials.tester import Tester
from symbayes.check.verdicts import Slip
from symbayes.engine.factors import separated
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.families.base import Family
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Gives, Kind, Scope, asks_in

_MOST_TRIED = 120
_MOST_TRIED_ROUNDED = 8

Guess = tuple[Slip, Link]


def slip_in(link: Link, finding: Finding, tester: Tester) -> Slip | None:
    """The first slip without which the link holds."""
    guesses = _Guesser(link, finding, tester).guesses()
    for slip, mended in islice(guesses, _MOST_TRIED_ROUNDED if link.rounded else _MOST_TRIED):
        # The witnesses rule most guesses out at once, unless the guess is tested in another way.
        comparable = mended.moving == link.moving and not link.rounded
        if mended == link or (comparable and not tester.fits(mended, finding.witnesses)):
            continue
        # A guess may bring a name in among the file's numbers, and then holds for those alone.
        found = tester.test(mended, careful=False)
        if found.holds or (
            found.state is State.ONLY_HERE and mended.shared_names > link.shared_names
        ):
            return slip
    return None


class _Guesser:
    def __init__(self, link: Link, finding: Finding, tester: Tester) -> None:
        self.link, self.finding, self.tester, self.model = link, finding, tester, tester.model
        densities = [ask for ask in asks_in(Tuple(*link.sides)) if ask.kind is Kind.DENSITY]
        used = written_names(Tuple(*link.sides)) | names_in(Tuple(*densities))
        self.unknowns = [*map(name_of, link.moving)] or [
            name for name in self.model.unknowns if name in used
        ]
        self.subject = ", ".join(map(str, self.unknowns))

    def guesses(self) -> Iterator[Guess]:
        link = self.link
        if all(isinstance(side, Ask) and side.kind.form.gives is Gives.LIST for side in link.sides):
            return iter(())
        if link.law is not None:
            swaps = ((slip, link.claiming(law)) for slip, law in law_mends(link.law))
            named = chain(self._support(), self._weights(), self._alone(), swaps)
            return chain(named, self._factors(), self._changed())
        return chain(
            self._support(), self._constants(), self._alone(), self._factors(), self._changed()
        )

    def _changed(self) -> Iterator[Guess]:
        """Slips within a formula, or within a law's arguments."""
        link, law = self.link, self.link.law
        if law is None:
            on_left = link.right.has(Ask) and not link.left.has(Ask)
            claimed = Tuple(link.left if on_left else link.right)
            for slip, (new,) in formula_mends(claimed, self.model, self.unknowns):
                yield slip, replace(link, left=new) if on_left else replace(link, right=new)
            return
        parts = Tuple(*dict.fromkeys(law.expressions))
        for slip, new in islice(formula_mends(parts, self.model, self.unknowns), _MOST_TRIED):
            changed = dict(zip(parts, new, strict=True))
            with suppress(SymbayesError, NoAnswerError):
                if self._may_be_true(changed):
                    yield slip, link.claiming(law.mapped(changed.__getitem__))

    def _may_be_true(self, changed: dict[Expr, Expr]) -> bool:
        """Arguments are quicker to compare than densities, where the true ones are at hand."""
        law, example = self.link.law, self.finding.counterexample
        if not (isinstance(law, Family) and example and example.families):
            return True
        true, test_point = example.families[0], self.finding.witnesses[0]
        if (type(true), list(true.given)) != (type(law), list(law.given)):
            return True
        found = (
            (test_point.measure(changed[law.given[k]]), test_point.measure(v))
            for k, v in true.given.items()
        )
        return all(compare(*pair) is not Agreement.DIFFERENT for pair in found)

    def _support(self) -> Iterator[Guess]:
        """The claim is right wherever the true density is not zero."""
        link, example = self.link, self.finding.counterexample
        if example is None or not isinstance(example.left, Expr | int) or example.left != 0:
            return
        if self.unknowns and (link.left.has(Ask) or link.left.has(Indicator)):
            hint = (
                f"The support is lost: the formula is right only for some values of {self.subject}."
            )
            cut = Factors(Indicator(Gt(link.left, 0, evaluate=False)), link.right)
            yield Slip("support", hint), replace(link, right=cut, law=None, rounded=())

    def _alone(self) -> Iterator[Guess]:
        link, data = self.link, self.model.data
        asks = [a for a in asks_in(link.left) if not self.tester.truths.given(a).isdisjoint(data)]
        if len(asks) != 1 or asks[0].kind in (Kind.EVIDENCE, Kind.LIMIT, Kind.ASYMPTOTIC):
            return
        (ask,) = asks
        truths = self.tester.truths
        others = [name for name in self.model.unknowns if name in truths.given(ask)]
        prior = Ask.of(ask.kind, *ask.operands, given=others, scope=Scope.PRIOR)
        hint = "This is the prior alone: the data have not been used."
        yield Slip("prior alone", hint), replace(link, left=link.left.xreplace({ask: prior}))
        if link.moving and link.left == ask:
            given = [*dict.fromkeys([*self.unknowns, *others])]
            seen = [name for name in data if name in truths.given(ask)]
            likelihood = Ask.of(Kind.DENSITY, *seen, given=given, scope=Scope.PRIOR)
            hint = "This is the likelihood alone: the prior has not been used."
            yield (
                Slip("likelihood alone", hint),
                replace(link, left=likelihood, law=None, rounded=()),
            )

    def _weights(self) -> Iterator[Guess]:
        link, claimed = self.link, self.link.law
        if not isinstance(claimed, Mixture):
            return
        answer = self.tester.truths.general(law_question(link.left))
        true = answer and answer.distribution
        if not isinstance(true, Mixture) or len(true.weights) != len(claimed.weights):
            return
        priors = (
            m
            for name in self.unknowns
            for law in self.model.laws_of(name)
            for m in members(law.distribution)
        )
        stale = any(
            isinstance(m, Mixture) and m.probabilities == claimed.probabilities for m in priors
        )
        hint = "The components are right, but the weights are not."
        if stale:
            hint = "The components are right, but the prior's weights have not been updated."
        slip = Slip("weights not updated" if stale else "weights", hint)
        yield slip, link.claiming(Mixture(claimed.components, true.weights))

    def _constants(self) -> Iterator[Guess]:
        """An equation that is out by a factor free of the unknowns."""
        link = self.link
        if link.moving or link.last_digit is not None:
            return
        for new in inverted_constants(link.right, self.unknowns):
            yield Slip("upside down", "A constant is upside down."), replace(link, right=new)
        densities = all(ask.kind is Kind.DENSITY for ask in asks_in(Tuple(*link.sides)))
        if self.unknowns and densities and all(uses(side, *self.unknowns) for side in link.sides):
            hint = (
                f"The sides differ by a factor free of {self.subject}, so ∝ holds, but = doesn't."
            )
            yield Slip("= for ∝", hint), replace(link, moving=tuple(self.unknowns))

    def _factors(self) -> Iterator[Guess]:
        """The claim lacks a factor that depends on the unknown."""
        link = self.link
        if not (self.unknowns and link.right.is_commutative):
            return
        link = replace(link, law=None, rounded=())
        for stretch in self._stretches():
            hint = "The Jacobian of the change of variable is missing."
            yield Slip("Jacobian", hint), replace(link, right=Factors(link.right, 1 / stretch))
        hint = f"A factor that depends on {self.subject} has been dropped."
        for factor in self._factors_of_left():
            yield Slip("dropped factor", hint), replace(link, right=Factors(link.right, factor))

    def _stretches(self) -> list[Expr]:
        left = self.link.left
        if not (isinstance(left, Ask) and left.kind is Kind.DENSITY):
            return []
        try:
            return [t.stretch for t in self.tester.truths.densities.targets(left) if t.stretch != 1]
        except NoAnswerError:
            return []

    def _factors_of_left(self) -> list[Expr]:
        """Each factor as it stands, and those of the model's laws, one at a time."""
        laws = self.model.laws if self.link.left.has(Ask) else ()
        groups = [
            *Mul.make_args(self.link.left),
            *(over(Product, law.distribution.density(law.subject), law.plates) for law in laws),
        ]
        single = (f for g in groups for f in Mul.make_args(separated([g], *self.unknowns)[1]))
        return [f for f in dict.fromkeys(single) if uses(f, *self.unknowns) and not f.has(Ask)]
