"""Finds and claims, read against a finished model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sympy import And, Basic, Expr, Ge, Gt, Le, Lt, S, Symbol, Tuple, exp, log

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Plate, names_in, ordered, uses
from symbayes.algebra.matrices import is_matrix, shape_of
from symbayes.algebra.support import Interval, Space, conjuncts
from symbayes.errors import ModelError, SymbayesError, UnsupportedError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.continuous.uniform import Uniform
from symbayes.families.joint import NormalCompound
from symbayes.families.registry import family_named
from symbayes.model.asking import Examiner
from symbayes.model.claims import (
    ChainClaim,
    Claim,
    ImpossibleClaim,
    LawClaim,
    Relation,
    Side,
    UnreadClaim,
)
from symbayes.model.positions import on_line
from symbayes.model.problem import Problem
from symbayes.model.questions import LAW_KINDS, Ask, Kind, Scope, asks_in
from symbayes.notation.formulas import asks, reductions
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.cuts import Cut, cut
from symbayes.notation.formulas.distributions import ImpossibleLawError, LawReader, terms_of
from symbayes.notation.formulas.readings import Readings, only, sound
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.text.syntax import Tree, quoted, without_on, without_ranges

_RELATIONS = {"=": Relation.EQUAL, "propto": Relation.PROPORTIONAL, "approx": Relation.APPROXIMATE}
_CONDITIONS = ("relation", "both", "either", "items")


def unread(error: SymbayesError, line: int, source: str) -> Claim:
    if isinstance(error, ImpossibleLawError):
        return ImpossibleClaim(line=line, source=source, reason=error.cause)
    if error.line not in (None, line):
        return UnreadClaim(
            line=line, source=source, reason=f"On line {error.line}: {error.message}"
        )
    return UnreadClaim(line=line, source=source, reason=error.message, column=error.column)


def flattened(chain: Tree) -> tuple[list[Tree], list[str]]:
    """The sides of a chain, and the links between them."""
    sides, links = list[Tree](), list[str]()
    parts, signs = (chain.parts, chain.signs) if chain.kind == "chain" else ((chain,), ())
    for part, sign in zip(parts, ("", *signs), strict=True):
        body, on = without_on(part)
        is_equation = body.kind == "relation" and set(body.signs) == {"="}
        members = list(body.parts) if is_equation else [body]
        if on:
            members[-1] = part._replace(parts=(members[-1], on), line=members[-1].line)
        sides += members
        links += [sign, *["="] * (len(members) - 1)]
    return sides, links[1:]


class ClaimReader:
    """`scope` is what a question with no bar is conditional on."""

    def __init__(self, problem: Problem, known: Vocabulary, scope: Scope = Scope.DATA) -> None:
        self.known, self.examiner = known, Examiner(problem)
        self.builder = Builder(known, scope=scope)

    def claims(self, read: Callable[[], Tree], line: int, source: str) -> list[Claim]:
        """One claim, or one for each family in `x ~ A = B`. Nothing is raised."""
        try:
            return self._claims(read(), line, source)
        except SymbayesError as error:
            return [unread(error, line, source)]

    def _claims(self, tree: Tree, line: int, source: str) -> list[Claim]:
        body, ranges = without_ranges(tree)
        plates = self.builder.plates(ranges)
        builder = self.builder.within(plates)
        trees, links = flattened(body)
        base = Claim(line=line, source=source, plates=plates)
        if links[:1] == ["~"] and set(links[1:]) <= {"="}:
            subject = asks.question(builder, trees[0])
            return [self._law_claim(builder, subject, law, base) for law in trees[1:]]
        if not links or "~" in links:
            raise body.error(
                "This claims nothing that can be checked.",
                "Write `p | x ~ Family(…)`, or formulas joined by = or propto.",
            )
        return [self._chain_claim(builder, trees, links, base)]

    def _chain_claim(
        self, builder: Builder, trees: list[Tree], links: list[str], claim: Claim
    ) -> ChainClaim:
        sides = self._sides(builder, trees, links)
        if links[0] == "propto" and _is_log_density(sides[0].expression):
            sides = tuple(map(_exponential, sides))
        first = sides[0].expression
        # A kernel that is said to equal a family is that family's, up to its constant.
        links = [
            "propto" if "propto" in links[:place] and _is_family(self.known, tree) else link
            for place, (link, tree) in enumerate(zip(links, trees[1:], strict=True))
        ]
        return ChainClaim(
            line=claim.line,
            source=claim.source,
            plates=self._with_implied(claim.plates, [side.expression for side in sides]),
            provided=tuple(
                c for c in _trailing(builder, trees) if not _is_support(builder, c, first)
            ),
            sides=sides,
            relations=tuple(_RELATIONS[link] for link in links),
        )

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
            law = _cut_by(law, targets[0], condition)
        distribution = law.joint(*targets) if isinstance(law, NormalCompound) else law
        is_single = len(terms_of(without_on(tree)[0])) == 1
        return LawClaim(
            line=claim.line,
            source=claim.source,
            plates=self._with_implied(claim.plates, [subject, *distribution.expressions]),
            provided=tuple(c for c in _trailing(builder, [whole]) if not uses(c, *own)),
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
            if len(targets) == 1 or not any(map(is_matrix, targets)):
                self.examiner.check_equal(size, law.support.size)
        elif len(targets) > 1 or is_matrix(targets[0]):
            raise UnsupportedError(
                "This family is for one number, but the claim is about several.",
                "Make the claim about one name or one entry.",
            )

    def _sides(self, builder: Builder, trees: list[Tree], links: list[str]) -> tuple[Side, ...]:
        sides: list[Side] = []
        for tree in trees:
            readings = Readings()
            inner = replace(builder, readings=readings)
            first = sides[0].expression if sides else None
            built = readings.each(partial(self._side, inner, tree, first, links[0]))
            with on_line(*tree.position):
                usual, *others = sound(built, self.check)
            last_digit = self.known.last_digit(without_on(tree)[0])
            sides.append(Side(usual, tree.line, last_digit, tuple(others)))
        return tuple(sides)

    def check(self, formula: Expr) -> None:
        self.known.check_extent(formula)
        self.examiner.check(formula)

    def _side(self, builder: Builder, tree: Tree, first: Expr | None, link: str) -> Expr:
        if tree.kind == "located":
            body = self._side(builder, tree.parts[0], first, link)
            return body * _support(builder, tree.parts[1], first)
        if first is None and (
            tree.bare.kind == "given" or (link == "propto" and self._is_names(tree))
        ):
            return asks.question(builder, tree, Kind.DENSITY)
        if (target := _target_of(first)) is not None and _is_family(self.known, tree):
            law = LawReader(builder, target, in_claim=True).read(tree)
            self._check_law(first, [target], law)
            stated = self.known.laws.get(target, ())
            if isinstance(law, Uniform) and any(s.distribution.support.discrete for s in stated):
                raise tree.error(
                    f"Uniform is continuous, but {target} is not.", "Write DiscreteUniform."
                )
            return law.density_anywhere(target)
        builder, tree = asks.under_leading_prior(builder, tree)
        formula = builder.formula(tree)
        if first is None and isinstance(formula, Ask) and formula.kind is Kind.SUFFICIENT:
            return formula
        if any(ask.kind in asks.NOT_NUMBERS for ask in asks_in(formula)):
            raise tree.error(f"{quoted(tree)} is no number.", "Write `~` and a family after it.")
        return formula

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
            elif name not in asked:
                raise self.builder.unknown_name(name)
        return (*sorted(implied, key=lambda plate: plate.upper.has(Element)), *plates)


def _is_log_density(side: Expr) -> bool:
    return (
        isinstance(side, log) and isinstance(ask := side.args[0], Ask) and ask.kind is Kind.DENSITY
    )


def _exponential(side: Side) -> Side:
    """On a log scale, ∝ allows an added constant."""
    others = tuple(map(exp, side.other_readings))
    return replace(side, expression=exp(side.expression), other_readings=others)


def _target_of(first: Expr | None) -> Expr | None:
    """What a chain's first side is the density of, if that is one thing."""
    if isinstance(first, Ask) and first.kind is Kind.DENSITY and len(first.operands) == 1:
        return first.operands[0]
    return None


def _is_family(known: Vocabulary, tree: Tree) -> bool:
    """Whether a whole side names a distribution, as in `p(x) = Normal(0, 1)`."""
    word, brackets = tree.parts if tree.is_a("product", "") else (tree, tree)
    if brackets.kind not in ("group", "call") or family_named(word.text) is None:
        return False
    if word.text == "N" or word.text.lower() in ("gamma", "exp"):
        return len(brackets.contents) > 1
    return len(word.text) > 2 and known.find(word.text) is None


def _trailing(builder: Builder, sides: list[Tree]) -> list[Basic]:
    """The conditions that follow the sides."""
    places = (side.parts[1] for side in sides if side.kind == "located")
    conditions = (builder.condition(where) for where in places if where.bare.kind in _CONDITIONS)
    return [part for condition in conditions for part in conjuncts(condition)]


def _is_support(builder: Builder, condition: Basic, first: Expr | None) -> bool:
    has_density = first is not None and any(a.kind is Kind.DENSITY for a in asks_in(first))
    return has_density and bool(builder.known.variables_in(condition))


def _support(builder: Builder, where: Tree, first: Expr | None) -> Expr:
    """The indicator of a trailing support."""
    if where.bare.kind in _CONDITIONS:
        parts = conjuncts(builder.condition(where))
        return Indicator(And(*(part for part in parts if _is_support(builder, part, first))))
    if (target := _target_of(first)) is None:
        raise where.error("It is not clear what this interval is for.", "Write 1{0 < p < 1}.")
    return Indicator(builder.membership(target, where))


def _cut_by(law: Distribution, target: Symbol, condition: Basic) -> Distribution:
    """The law, truncated by those bounds in the condition that are on its subject."""
    for bound in conjuncts(condition):
        if not uses(bound, *names_in(target)):
            continue
        bound = bound.reversed if bound.is_Relational and bound.rhs == target else bound
        if not isinstance(bound, Gt | Ge | Lt | Le) or bound.lhs != target:
            raise ModelError("A law can be cut only to an interval.", "Write `on (a, b)`.")
        is_lower = isinstance(bound, Gt | Ge)
        ends = (bound.rhs, S.Infinity) if is_lower else (-S.Infinity, bound.rhs)
        law = cut(law, Cut(Interval(*ends), "()" if isinstance(bound, Gt | Lt) else "[]"))
    return law
