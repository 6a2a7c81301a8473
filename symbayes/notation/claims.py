"""Finds and claims, read against a finished model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from sympy import Basic, Eq, Expr, S, Tuple, exp, log

from symbayes.algebra.calculus import At, Slope
from symbayes.algebra.indexed import Element, Integral, Plate, names_in, ordered, uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import is_matrix, shape_of
from symbayes.algebra.support import Space
from symbayes.errors import SymbayesError, UnsupportedError
from symbayes.families.base import VALUE, Distribution, Family
from symbayes.families.counts.bernoulli import Bernoulli
from symbayes.families.joint import NormalCompound
from symbayes.families.registry import family_named
from symbayes.model.asking import Examiner
from symbayes.model.claims import (
    ChainClaim,
    Claim,
    ImpossibleClaim,
    Interpretation,
    LawClaim,
    Numeral,
    Relation,
    Side,
    UnreadClaim,
    UnreadSide,
)
from symbayes.model.positions import on_line
from symbayes.model.problem import Problem
from symbayes.model.questions import LAW_KINDS, Ask, Kind, Scope, asks_in
from symbayes.notation.formulas import asks, reductions
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.distributions import ImpossibleLawError, LawReader, terms_of
from symbayes.notation.formulas.letter_case import check_no_other_case
from symbayes.notation.formulas.named_sides import as_family, as_lists, is_family, is_law
from symbayes.notation.formulas.readings import Choices, Readings, each_choice, only, sound
from symbayes.notation.formulas.trailing import (
    cut_by,
    is_support,
    target_of,
    trailing_conditions,
    trailing_support,
)
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.text.names import loose
from symbayes.notation.text.numerals import last_digit, moved_by_half, number
from symbayes.notation.text.syntax import InWordsError, Tree, quoted, without_on, without_ranges
from symbayes.notation.text.words import DENSITY, IN_WORDS, LIKELIHOOD, UNREAD

_RELATIONS = {
    **{"=": Relation.EQUAL, "propto": Relation.PROPORTIONAL, "approx": Relation.APPROXIMATE},
    **{"<": Relation.LESS, "<=": Relation.AT_MOST, ">": Relation.GREATER},
    **{">=": Relation.AT_LEAST, "!=": Relation.DIFFERENT, "~": Relation.PROPORTIONAL},
}
_MOST_NUMERALS = 24
"""In a side whose rounding is followed. It is built once more for each."""


_OWN_TESTS = (Kind.SUFFICIENT, Kind.EXPONENTIAL_FAMILY)
"""Their answers are no numbers, but a claim may give them after `=`."""


def unread(error: SymbayesError, line: int, source: str) -> Claim:
    if isinstance(error, ImpossibleLawError):
        return ImpossibleClaim(line=line, source=source, reason=error.cause)
    claim = UnreadClaim(
        line=line, source=source, reason=error.message, is_in_words=isinstance(error, InWordsError)
    )
    if error.line not in (None, line):
        return replace(claim, reason=f"On line {error.line}: {error.message}")
    return replace(claim, column=error.column)


def flattened(chain: Tree) -> tuple[list[Tree], list[str]]:
    """The sides of a chain, and the links between them."""
    sides, links = list[Tree](), list[str]()
    parts, signs = (chain.parts, chain.signs) if chain.kind == "chain" else ((chain,), ())
    for part, sign in zip(parts, ("", *signs), strict=True):
        body, on = without_on(part)
        is_chain = body.kind == "relation" and "in" not in body.signs
        members = list(body.parts) if is_chain else [body]
        if on:
            members[-1] = part._replace(parts=(members[-1], on), line=members[-1].line)
        sides += members
        links += [sign, *body.signs * is_chain]
    return sides, links[1:]


class ClaimReader:
    """`scope` is what a question with no bar is conditional on."""

    def __init__(self, problem: Problem, known: Vocabulary, scope: Scope = Scope.DATA) -> None:
        self.known, self.examiner = known, Examiner(problem)
        self.builder = Builder(known, scope=scope)

    def claims(
        self, read: Callable[[], Tree], line: int, source: str, at_first_sight: bool = False
    ) -> list[Claim]:
        """One claim, or one for each family in `x ~ A = B`. Nothing is raised.

        Each has the other ways to read it, unless the first will do `at_first_sight`.
        """
        found: list[list[Claim]] = []
        for self.known.choices in each_choice():
            try:
                claims = self._claims(read(), line, source)
            except SymbayesError as error:
                claims = [unread(error, line, source)]
            supposed = self.known.choices.interpretation
            found.append([replace(claim, interpretation=supposed) for claim in claims])
            is_sound = not (any(_gaps(found[-1])) or any(map(self._is_not_collapsed, claims)))
            if at_first_sight and is_sound:
                break
        self.known.choices = Choices()
        found = [each for each in found if not any(map(self._is_not_collapsed, each))] or found
        best = min(found, key=_gaps)
        alike = (each for each in found if (_gaps(each), len(each)) == (_gaps(best), len(best)))
        return [_as_one(readings) for readings in zip(*alike, strict=True)]

    def _is_not_collapsed(self, claim: Claim) -> bool:
        """Whether it uses an unknown that `z[-i]` would have integrated out. In LaTeX, `rest` is
        then meant."""
        if isinstance(claim, LawClaim):
            parts = Tuple(claim.subject, *claim.distribution.expressions)
        else:
            parts = Tuple(*(side.expression for side in getattr(claim, "sides", ())))
        asks = [ask for ask in asks_in(parts)[:1] if others_in(ask.given)]
        used = set(self.known.variables_in(parts)).difference(self.known.observed)
        return any(used.difference(self.known.variables_in(ask)) for ask in asks)

    def _claims(self, tree: Tree, line: int, source: str) -> list[Claim]:
        body, ranges = without_ranges(tree)
        plates = self.builder.plates(ranges)
        builder = self.builder.within(plates)
        trees, links = flattened(body)
        base = Claim(line=line, source=source, plates=plates)
        if not links:
            if body.text in (UNREAD, IN_WORDS):
                builder.formula(body)  # It raises the reason.
            raise body.error(
                "This claims nothing that can be checked.",
                "Write `p | x ~ Family(…)`, or formulas joined by = or propto.",
            )
        for name in self._perhaps_functions(body):
            self.known.choices.note(f"{name}(…) is a product, and no function", is_guess=True)
        if all(is_family(self.known, tree) for tree in trees):
            return [self._chain_claim(builder, as_lists(trees), ["="] * len(links), base)]
        kept = self._before_the_laws(trees, links)
        subject = self._subject(builder, trees[0], links[0]) if kept < len(trees) else None
        kept = len(trees) if subject is None else kept
        chain = (
            [self._chain_claim(builder, trees[:kept], links[: kept - 1], base)] if kept > 1 else []
        )
        return [*chain, *(self._law_or_unread(builder, subject, law, base) for law in trees[kept:])]

    def _perhaps_functions(self, tree: Tree) -> Iterator[str]:
        """The m of m(x), where the model has an m. A lone factor needs no brackets."""
        for product in (node for node in tree.walk() if node.kind == "product"):
            for sign, (name, after) in zip(product.signs, pairwise(product.parts), strict=True):
                group = after.parts[0] if after.kind == "power" else after
                if sign or name.kind != "name" or group[:2] != ("group", "()"):
                    continue
                words = [item.text if item.kind == "call" else item.kind for item in group.contents]
                if (
                    words in (["name"], ["element"], ["mean"])
                    and self.known.find(name.text) is not None
                ):
                    yield name.text

    def _before_the_laws(self, trees: list[Tree], links: list[str]) -> int:
        """How many sides come before those that are each a claim about the law of the first.

        After a kernel a family is one more side, unless it is joint or has rounded decimals.
        """
        count = len(trees)
        while count > 1 and links[count - 2] in ("~", "=", "propto"):
            if not is_law(self.known, trees[count - 1], "~" in links[: count - 1]):
                break
            count -= 1
        numbers = (node for tree in trees[count:] for node in tree.walk() if node.kind == "number")
        is_rounded = self.known.in_document and any("." in node.text for node in numbers)
        words = (node.text for tree in trees[count:] for node in tree.walk())
        is_joint = any(issubclass(family_named(word) or Family, NormalCompound) for word in words)
        return count if count == 1 or is_rounded or is_joint else len(trees)

    def _subject(self, builder: Builder, tree: Tree, link: str) -> Expr | None:
        """What the families of a chain are the law of: names, or a density's."""
        is_density = tree.kind == "call" and tree.text in (DENSITY, "P")
        if not is_density:
            return (
                asks.question(builder, tree) if link == "~" or tree.bare.kind == "given" else None
            )
        ask = builder.formula(tree)
        # A likelihood may be proportional to a law for its parameter.
        is_likelihood = link == "propto" and uses(ask.args[1], *self.known.observed)
        if ask.kind is not Kind.DENSITY or is_likelihood:
            return None
        return ask.asking(Kind.LAW, *ask.operands)

    def _law_or_unread(self, builder: Builder, subject: Expr, tree: Tree, base: Claim) -> Claim:
        base = replace(base, line=max(base.line, tree.line)) if self.known.in_document else base
        try:
            return self._law_claim(builder, subject, as_family(builder, tree, subject), base)
        except InWordsError as error:
            return UnreadClaim(line=base.line, source=base.source, reason=error.message)
        except SymbayesError as error:
            return unread(error, base.line, base.source)

    def _chain_claim(
        self, builder: Builder, trees: list[Tree], links: list[str], claim: Claim
    ) -> ChainClaim:
        # A kernel that is said to equal a family is that family's, up to its constant.
        links = [
            "propto" if {"propto", "~"} & {*links[:place]} and is_law(self.known, tree) else link
            for place, (link, tree) in enumerate(zip(links, trees[1:], strict=True))
        ]
        relations = [_RELATIONS[link] for link in links]
        if links[0] == "~" and trees[0].kind not in ("call", "given"):
            trees = [
                trees[0]._replace(kind="call", text=DENSITY, parts=(trees[0],), signs=()),
                *trees[1:],
            ]
        sides, gaps = self._sides(builder, trees, relations[0], claim.plates)
        if is_logarithm := self._is_up_to_a_term(relations, sides[0].expression):
            if not isinstance(sides[0].expression, log):
                self.known.choices.note("∝ allows an added constant, and no factor", is_guess=True)
            sides = tuple(map(_exponential, sides))
        first, read = sides[0].expression, [trees[side.place] for side in sides]
        if read[0][:2] == ("call", "P") and self._may_be_an_event(first, sides[-1].expression):
            self.known.choices.note("", is_guess=True)
        plates = self._with_implied(claim.plates, [side.expression for side in sides])
        if self._hides_a_value(Tuple(*(side.expression for side in sides)), plates):
            self.known.choices.note("", is_guess=True)
        conditions = trailing_conditions(builder, read)
        supports = [c for c in conditions if is_support(builder, c, first)]
        if any(uses(Tuple(*supports), p.index) and not uses(first, p.index) for p in plates):
            self.known.choices.note("its support is for one entry at a time", is_guess=True)
        return ChainClaim(
            line=claim.line,
            source=claim.source,
            plates=plates,
            provided=tuple(c for c in conditions if c not in supports),
            sides=sides,
            relations=tuple(_weakest(relations[a.place : b.place]) for a, b in pairwise(sides)),
            unread=gaps,
            is_exponentiated=is_logarithm or read[0][:2] == ("call", "exp"),
            is_of_a_likelihood=read[0][:2] == ("call", LIKELIHOOD),
        )

    def _may_be_an_event(self, first: Expr, last: Expr) -> bool:
        """P(D) is read as the distribution of a 0 or a 1. A value free of D is for D = 1."""
        laws = self.known.laws.get(target_of(first), ())
        binary = (law.variable for law in laws if isinstance(law.distribution, Bernoulli))
        return any(not uses(last, name) for name in binary)

    def _hides_a_value(self, sides: Tuple, plates: tuple[Plate, ...]) -> bool:
        """As P(y = 2 k) does. Nothing tells the tests which values of k are meant."""
        values = {arg for ask in asks_in(sides) for test in ask.atoms(Eq) for arg in test.args}
        hidden = names_in(Tuple(*values)) - values - {plate.index for plate in plates}
        return any(self.known.find(name.name) is None for name in hidden)

    def _is_up_to_a_term(self, relations: list[Relation], first: Expr) -> bool:
        """Further down a chain that starts with a logarithm, ∝ may drop a factor or a term."""
        if Relation.PROPORTIONAL not in relations or not self._is_on_a_log_scale(first):
            return False
        return relations[0] is Relation.PROPORTIONAL or (
            self.known.in_document
            and self.known.choices.otherwise("log proportion", "∝ leaves an added constant out")
        )

    def _is_on_a_log_scale(self, side: Expr) -> bool:
        if not isinstance(side.as_coeff_Mul()[1], log):
            return False
        return any(ask.kind is Kind.DENSITY for ask in asks_in(side)) or self.known.in_document

    def _law_claim(self, builder: Builder, subject: Expr, tree: Tree, claim: Claim) -> LawClaim:
        if not isinstance(subject, Ask) or subject.kind not in LAW_KINDS or not subject.operands:
            raise tree.error("What stands before `~` must be a name, with what it is given.")
        targets = subject.operands if subject.kind is Kind.LAW else subject.operands[:1]
        own = names_in(Tuple(*subject.operands)).intersection(self.known.laws)
        whole, condition = tree, None
        if tree.kind == "located" and tree.parts[1].bare.kind in ("relation", "both"):
            tree, condition = tree.parts[0], builder.condition(tree.parts[1])
        readings = Readings()
        reader = LawReader(replace(builder, readings=readings), targets[0], in_claim=True)
        laws = readings.each(partial(reader.read, tree))
        law = only(sound(laws, partial(self._check_law, subject, targets)))
        if condition is not None:
            law = cut_by(law, targets[0], condition)
        distribution = law.joint(*targets) if isinstance(law, NormalCompound) else law
        is_single = len(terms_of(without_on(tree)[0])) == 1
        return LawClaim(
            line=claim.line,
            source=claim.source,
            plates=self._with_implied(claim.plates, [subject, *distribution.expressions]),
            provided=tuple(c for c in trailing_conditions(builder, [whole]) if not uses(c, *own)),
            subject=subject,
            distribution=distribution,
            last_digits=reader.members[0].last_digits if is_single and reader.members else (),
        )

    def _check_law(self, subject: Expr, targets: Sequence[Expr], law: Distribution) -> None:
        self.examiner.check(subject)
        self.examiner.check_law(law)
        if isinstance(law, NormalCompound):
            if len(targets) != 2:
                raise ImpossibleLawError(f"{law.name} is a law for two unknowns.")
        elif isinstance(law.support, Space):
            size = shape_of(targets[0])[0] if len(targets) == 1 else S(len(targets))
            if targets[1:] and any(map(is_matrix, targets)):
                raise UnsupportedError("A joint law is claimed for numbers, or for one vector.")
            self.examiner.check_equal(size, law.support.size)
        elif len(targets) > 1 or is_matrix(targets[0]):
            raise UnsupportedError(
                "This family is for one number, but the claim is about several.",
                "Make the claim about one name or one entry.",
            )

    def _sides(
        self, builder: Builder, trees: list[Tree], link: Relation, plates: tuple[Plate, ...]
    ) -> tuple[tuple[Side, ...], tuple[UnreadSide, ...]]:
        """Those that can be read, if two can, and the others."""
        sides, faults = list[Side](), dict[int, SymbayesError]()
        for place, tree in enumerate(trees):
            readings = Readings()
            inner = replace(builder, readings=readings)
            first = sides[0].expression if sides else None
            is_subject = not place and link is Relation.PROPORTIONAL
            build = partial(self._side, inner, tree, first, trees, is_subject)
            try:
                with on_line(*tree.position):
                    usual, *others = sound(readings.each(build), self.check)
                self._with_implied(plates, [*(side.expression for side in sides[:1]), usual])
            except SymbayesError as error:
                faults[place] = error
                continue
            digit = self.known.last_digit(without_on(tree)[0])
            is_plain = not (others or is_subject or usual.has(Ask, Slope, At, Integral))
            numerals = tuple(self._numerals(builder, tree)) if is_plain else ()
            sides.append(Side(usual, tree.line, digit, tuple(others), place, numerals))
        if len(sides) < 2:
            raise min(faults.values(), key=lambda error: isinstance(error, InWordsError))
        gaps = (
            UnreadSide(trees[place].line, place, error.message, isinstance(error, InWordsError))
            for place, error in faults.items()
        )
        return tuple(sides), tuple(gaps)

    def _numerals(self, builder: Builder, side: Tree) -> Iterator[Numeral]:
        """SymPy does a side's arithmetic at once, so what each number is worth is found here."""
        typed = {node.text: last_digit(node) for node in side.walk() if node.kind == "number"}
        if not any(typed.values()) or len(typed) > _MOST_NUMERALS:
            return
        shown_as_decimals = set(self.known.decimals)
        for text, place in typed.items():
            with suppress(SymbayesError):  # An index or a size can't be moved.
                yield Numeral(number(text), place or 0, builder.formula(moved_by_half(side, text)))
        self.known.decimals.intersection_update(shown_as_decimals)

    def check(self, formula: Expr) -> None:
        self.known.check_extent(formula)
        self.examiner.check(formula)

    def _side(
        self, builder: Builder, tree: Tree, first: Expr | None, chain: list[Tree], is_subject: bool
    ) -> Expr:
        if tree.kind == "located":
            body = self._side(builder, tree.parts[0], first, chain, is_subject)
            support = trailing_support(builder, tree.parts[1], first)
            if body == 0 and support != 1:
                raise tree.error(
                    "This says only where the density is 0.", "Give all of it, with `cases`."
                )
            return body * support
        if first is None and (tree.bare.kind == "given" or (is_subject and self._is_names(tree))):
            return asks.question(builder, tree, Kind.DENSITY)
        if is_family(self.known, tree) and (target := self._target(first, chain)) is not None:
            law = LawReader(builder, target, in_claim=True).read(tree)
            self._check_law(Ask.of(Kind.LAW, target, scope=Scope.PRIOR), [target], law)
            return law.density_anywhere(target)
        builder, tree = asks.under_leading_prior(builder, tree)
        formula = builder.formula(tree)
        check_no_other_case(chain, formula, self.known)
        if first is None and isinstance(formula, Ask) and formula.kind in _OWN_TESTS:
            return formula
        if any(ask.kind is Kind.EXPONENTIAL_FAMILY for ask in asks_in(formula)):
            raise tree.error(
                "A natural form can be written in many ways, so no claim about it is checked.",
                "Claim that `likelihood(…)` equals the form instead.",
            )
        if any(ask.kind in asks.NOT_NUMBERS for ask in asks_in(formula)):
            raise tree.error(f"{quoted(tree)} is no number.", "Write `~` and a family after it.")
        return formula

    def _target(self, first: Expr | None, chain: list[Tree]) -> Expr | None:
        """What a family among the sides is a law for: the first density's subject, as a rule."""
        known, target = self.known, target_of(first)
        if not known.in_document or (target is not None and not uses(target, *known.observed)):
            return target
        formulas = (tree for tree in chain if not is_family(known, tree))
        names = (known.find(node.text) for tree in formulas for node in tree.walk())
        variables = dict.fromkeys(v for name in names if name for v in known.variables_in(name))
        options = [target] if target is not None else []
        options += [known.part(name) for name in variables if name not in known.observed]
        if target is None and len(options) > 1:
            known.choices.note("", is_guess=True)
        return known.choices.pick("target", options) if options else None

    def _is_names(self, tree: Tree) -> bool:
        """Whether the side before `propto` is just what the density is of."""
        items = [item.parts[0] if item.kind == "prior" else item for item in tree.bare.items]
        bases = [
            item.parts[0] if item.kind == "power" and item.parts[1].text == "2" else item
            for item in items
        ]
        return all(base.kind in ("name", "element") for base in bases) and all(
            self.known.variables_in(self.builder.formula(item)) for item in items
        )

    def _with_implied(self, plates: tuple[Plate, ...], parts: Sequence[Basic]) -> tuple[Plate, ...]:
        """Add the model's range for each index that is left free, and refuse unknown names."""
        whole = Tuple(*parts)
        indexed = names_in(Tuple(*(i for element in whole.atoms(Element) for i in element.indices)))
        asked = names_in(Tuple(*asks_in(whole)))
        implied: list[Plate] = []
        for name in ordered(names_in(whole) - {VALUE, *(plate.index for plate in plates)}):
            if name in self.known.plates:
                implied.append(self.known.plates[name])
            elif self.known.find(name.name) is not None or name in self.known.laws:
                continue
            elif name in indexed and (size := reductions.size_along(self.builder, name, parts)):
                implied.append(Plate(name, S.One, size))
            elif name not in asked and (
                not self.known.in_document or loose(name.name) in self.known.lost
            ):
                raise self.builder.unknown_name(name)
        return (*sorted(implied, key=lambda plate: plate.upper.has(Element)), *plates)


def _gaps(claims: Sequence[Claim]) -> tuple[int, int]:
    """How many claims, and how many sides of the others, were not read."""
    sides = sum(len(claim.unread) for claim in claims if isinstance(claim, ChainClaim))
    return sum(isinstance(claim, UnreadClaim) for claim in claims), sides


def _as_one(readings: Sequence[Claim]) -> Claim:
    """The first reading, with each other one that says something else."""
    distinct: list[Claim] = []
    for claim in sorted(readings, key=lambda claim: claim.interpretation.is_last_resort):
        said = replace(claim, interpretation=Interpretation())
        if all(replace(other, interpretation=Interpretation()) != said for other in distinct):
            distinct.append(claim)
    first, *others = distinct
    first = replace(first, interpretation=replace(first.interpretation, is_last_resort=False))
    return first if isinstance(first, UnreadClaim) else replace(first, alternatives=tuple(others))


def _weakest(relations: Sequence[Relation]) -> Relation:
    """What holds across sides that were left out. Where nothing does, ≈ says as much."""
    others = set(relations) - {Relation.EQUAL}
    return Relation.APPROXIMATE if len(others) > 1 else next(iter(others), Relation.EQUAL)


def _exponential(side: Side) -> Side:
    """On a log scale, ∝ allows an added constant."""
    others = tuple(map(exp, side.other_readings))
    return replace(side, expression=exp(side.expression), other_readings=others)
