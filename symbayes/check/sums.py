"""One form for the sums and products over data, so that two formulas can be compared."""

from sympy import Basic, Mul

from symbayes.algebra.indexed import Mean, Product, Total, product, total
from symbayes.algebra.nodes import Factors
from symbayes.algebra.tidy import multiplied_out


def opened(node: Basic) -> Basic:
    """Means as sums, and sums and products with their common factors outside."""
    if not node.has(Mean, Total, Product, Factors):
        return node
    args = [*map(opened, node.args)]
    if isinstance(node, Mean | Total):
        whole = total(multiplied_out(args[0]), [node.plate])
        return whole / node.plate.size if isinstance(node, Mean) else whole
    if isinstance(node, Product):
        return product(args[0], [node.plate])
    return Mul(*args) if isinstance(node, Factors) else node.func(*args)
