"""A name in a question that differs from a variable's only in its case."""

from collections.abc import Sequence

from sympy import Expr

from symbayes.algebra.indexed import names_in
from symbayes.errors import AmbiguityError
from symbayes.model.questions import asks_in
from symbayes.model.values import lengths
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.text.syntax import Tree


def check_no_other_case(trees: Sequence[Tree], formula: Expr, known: Vocabulary) -> None:
    """After `X ~ …`, the x of `prior Cov(r, x)` would be a constant.

    It is one if its value is a number, or if the line has X too, as `P(X <= x)` does. Where X is
    given, a formula in x holds under either reading.
    """
    numbers = (name for name, value in known.values.items() if not lengths(value))
    used = {*known.written, *numbers, *known.first_row, *known.laws}.union(
        *(law.names for laws in known.laws.values() for law in laws),
        *map(names_in, known.written.values()),
    )
    free = {name.name for ask in asks_in(formula) for name in names_in(ask) - used}
    parts = [node for tree in trees for node in tree.walk()]
    nodes = [node for node in parts if node.kind == "name"]
    stems = {node.text.partition("_")[0] for node in nodes} | {node.text for node in nodes}
    sides = {side for node in parts if node.kind == "relation" for side in node.parts}
    has_all_data = not any(node.kind in ("prior", "given") for node in parts)
    for node in (node for node in nodes if node.text in free):
        twin = next((name for name in known.laws if name.name.lower() == node.text.lower()), None)
        is_beside = (
            twin is not None and twin.name in stems and (len(node.text) == 1 or node in sides)
        )
        if twin is None or is_beside:
            continue
        if not (has_all_data and twin in known.observed):
            raise AmbiguityError(
                f"{node.text} may be the model's {twin}, or a constant.",
                f"Write {twin}, or give the constant another name.",
                *node.position,
            )
