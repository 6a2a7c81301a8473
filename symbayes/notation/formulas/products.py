"""Products: juxtaposition, division, and the sums and products that LaTeX leaves open-ended."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.indexed import uses
from symbayes.algebra.matrices import is_matrix
from symbayes.errors import AmbiguityError, ModelError, NotationError
from symbayes.families.base import Family
from symbayes.model.spelling import suggestion
from symbayes.notation.formulas import arithmetic, reductions
from symbayes.notation.formulas.cancelling import uncancelled
from symbayes.notation.formulas.loose_matrices import with_dot_product
from symbayes.notation.text.names import GREEK_WORDS, key
from symbayes.notation.text.numerals import numerals_in
from symbayes.notation.text.syntax import Tree, quoted
from symbayes.notation.text.words import CALLED, OTHER_SPELLINGS, QUESTIONS, RARER_FUNCTIONS

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder


class _Factor(NamedTuple):
    sign: str
    tree: Tree
    value: Expr


def product(builder: "Builder", tree: Tree) -> Expr:
    parts = _with_calls(builder, list(zip(("*", *tree.signs), tree.parts, strict=True)))
    if builder.known.in_document:
        parts = _with_divisors_chosen(builder, parts)
    _check_one_reading(parts)
    if not builder.known.in_document:
        _check_no_list_repeated(parts)
    builders = [builder]
    for _, part in parts[:-1]:
        builders.append(reductions.under(builders[-1], part))
    # Right to left, so that each operator finds the later ones already closed.
    factors: list[_Factor] = []
    for (sign, part), inner in reversed(list(zip(parts, builders, strict=True))):
        if part.kind == "operator":
            factors = _closed(inner, sign, part, factors, is_first=part is parts[0][1])
        else:
            factors.insert(0, _Factor(sign, part, inner.formula(part)))
    return _multiplied(builder, factors)


def _multiplied(builder: "Builder", factors: list[_Factor]) -> Expr:
    values = []
    for sign, tree, value in factors:
        if sign == "/" and is_matrix(value):
            raise ModelError(
                f"Nothing can be divided by {quoted(tree)}, {arithmetic.described(value)}.",
                "Pick one entry with an index, or multiply by inv(…).",
                *tree.position,
            )
        values.append(uncancelled(builder, _reciprocal, [value]) if sign == "/" else value)
    multiplied = partial(arithmetic.multiplied, trees=[factor.tree for factor in factors])
    return uncancelled(builder, multiplied, with_dot_product(values, builder.known))


def _reciprocal(divisors: Sequence[Expr]) -> Expr:
    return S.One / divisors[0]


def _with_divisors_chosen(
    builder: "Builder", parts: list[tuple[str, Tree]]
) -> list[tuple[str, Tree]]:
    """`1/2 σ²` may divide by any number of the factors that follow the slash."""
    chosen, waiting = list[tuple[str, Tree]](), parts[::-1]
    while waiting:
        chosen.append(waiting.pop())
        if chosen[-1][0] != "/" or chosen[-1][1].kind == "operator":
            continue
        run = [*takewhile(lambda pair: not pair[0] and pair[1].kind != "operator", waiting[::-1])]
        count = builder.known.choices.pick(("divisor", str(chosen[-1][1])), range(len(run) + 1))
        chosen += [("/", waiting.pop()[1]) for _ in range(count)]
        if waiting and not waiting[-1][0]:
            waiting[-1] = ("*", waiting[-1][1])
    return chosen


def _check_one_reading(parts: list[tuple[str, Tree]]) -> None:
    for (sign, left), (joint, right) in pairwise(parts):
        if joint == "" and sign == "/" and left.kind != "operator":
            a, b = (quoted(tree)[1:-1] for tree in (left, right))
            raise AmbiguityError(
                f"`…/{a} {b}` has two readings.",
                f"Write `…/({a} {b})`, or `(…/{a}) {b}`.",
                *right.position,
            )
        if joint == "" and left.kind == right.kind == "number":
            raise right.error(
                f"The numbers {left.text} and {right.text} stand side by side.",
                "Put a comma or a sign between them, or close the gap.",
            )


def _check_no_list_repeated(parts: list[tuple[str, Tree]]) -> None:
    """`[1]*3` is a list of three to those who know Python."""
    for (_, left), (joint, right) in pairwise(parts):
        if joint == "*" and (listed := next(filter(_is_one_entry, (left, right)), None)):
            raise AmbiguityError(
                f"{quoted(listed)} beside `*` may be a list that is repeated, or a factor.",
                "Write the list out, as in [1, 1, 1], or use round brackets for a product.",
                *listed.position,
            )


def _is_one_entry(tree: Tree) -> bool:
    """Square brackets around a sum, a function or several names are plainly there to group it."""
    if tree.kind == "numbers":
        return len(numerals_in(tree)) == 1
    if tree[:2] != ("group", "[]") or len(tree.contents) != 1:
        return False
    kinds = [node.kind for node in tree.contents[0].walk()]
    return {*kinds} <= {"number", "name", "signed", "product"} and kinds.count("name") <= 1


def _with_calls(builder: "Builder", parts: list[tuple[str, Tree]]) -> list[tuple[str, Tree]]:
    """Join a word that is no name of the model to the bracket after it, as in `ln(x)^2`."""
    joined: list[tuple[str, Tree]] = []
    for sign, part in parts:
        before = joined[-1][1] if joined and sign == "" else part
        if before is not part and before.kind in ("name", "prior"):
            call = _as_call(builder, before, part)
            if call is not None:
                joined[-1] = (joined[-1][0], call)
                continue
        joined.append((sign, part))
    return joined


def _as_call(builder: "Builder", word: Tree, after: Tree) -> Tree | None:
    if word.kind == "prior":
        call = _as_call(builder, word.parts[0], after) if word.parts[0].kind == "name" else None
        return call and word._replace(parts=(call,))
    if after.kind in ("power", "marked", "element"):
        call = _as_call(builder, word, after.parts[0])
        return call and after._replace(parts=(call, *after.parts[1:]))
    if after[:2] != ("group", "()"):
        return None
    name, is_formula = word.text, len(after.contents) == 1
    has_for = is_formula and after.contents[0].kind == "repeated"
    if is_formula and not has_for and key(name) in builder.known.multiplied:
        return None
    if name in OTHER_SPELLINGS or name in RARER_FUNCTIONS or not is_formula:
        return Tree("call", OTHER_SPELLINGS.get(name, name), after.parts, (), *word.position)
    is_word = name.isalpha() or name.startswith(("log", "exp"))
    if word.touches(after) and len(name) > 2 and is_word and name not in GREEK_WORDS:
        raise unknown_function(word)
    return None


def unknown_function(word: Tree) -> NotationError:
    return word.error(
        f"There is no function {word.text}.",
        suggestion(word.text, CALLED.union(QUESTIONS))
        + f"For a product, write `{word.text} * (…)`.",
    )


def _closed(
    builder: "Builder", sign: str, operator: Tree, after: list[_Factor], is_first: bool
) -> list[_Factor]:
    """A sum ends after the last factor that uses its index. A product may go on."""
    if not after or after[0].sign:
        raise operator.error(f"Nothing follows this \\{operator.text}.")
    first = after[0]
    if not operator.contents and first.tree.kind == "name" and is_matrix(first.value):
        whole = reductions.reduced(builder, operator.text, first.tree)
        return [_Factor(sign, operator, whole), *after[1:]]
    plates = reductions.ranges_of(builder, operator, [factor.value for factor in after])
    indices: list[Symbol] = [plate.index for plate in plates]
    used = [k for k, factor in enumerate(after) if uses(factor.value, *indices)]
    end = used[-1] + 1 if used else 1
    if operator.text == "prod" and is_first and _ends_a_density(builder, after[:end], after[end:]):
        end += 1
    elif operator.text == "prod":
        # In prose, not even a dot need end a product.
        signs = [factor.sign * (not builder.known.in_document) for factor in after[end:]] + ["*"]
        end += builder.readings.choose(signs.index("*") + 1)
    body = _multiplied(builder, after[:end])
    if is_matrix(body) and operator.text != "sum":
        raise operator.error(f"Only numbers can stand under \\{operator.text}.")
    for plate in reversed(plates):
        body = reductions.NODES[operator.text](body, *plate)
    if sign == "/" and after[end:] and not after[end].sign and not builder.known.in_document:
        _check_one_reading([(sign, after[end - 1].tree), ("", after[end].tree)])
    return [_Factor(sign, operator, body), *after[end:]]


def _ends_a_density(builder: "Builder", inside: list[_Factor], rest: list[_Factor]) -> bool:
    """The e^-λ of ∏ λ^x e^-λ is part of each Poisson mass. To leave it outside loses its n."""
    if len(rest) != 1 or rest[0].sign or any(each.value == rest[0].value for each in inside):
        return False
    known, last = builder.known, rest[0].value
    laws = (law for name in known.observed for law in known.laws[name] if law.plates)
    scalars = (
        law for law in laws if isinstance(law.distribution, Family) and not law.distribution.rank
    )
    factors = (Mul.make_args(law.distribution.density(law.subject)) for law in scalars)
    return not last.is_Symbol and any(last in each for each in factors)
