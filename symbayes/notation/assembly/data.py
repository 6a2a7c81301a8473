"""Values as they are written: numbers, lists, columns of tables, and the rows of `vary`."""

from pathlib import Path
from typing import Any

from sympy import Add, Expr, Symbol

from symbayes.algebra import matrices as mx
from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import Element, Total, names_in, ordered
from symbayes.errors import DataError, ModelError
from symbayes.model.conformity import worked_out
from symbayes.model.problem import Value
from symbayes.model.values import MOST_EXACT_NUMBERS, as_value
from symbayes.notation.assembly.outline import is_column
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.distributions import points
from symbayes.notation.limits import MOST_ROWS, at_most
from symbayes.notation.text.numerals import number, numerals_in
from symbayes.notation.text.syntax import Tree, quoted


class DataReader:
    def __init__(self, builder: Builder, folder: Path | None) -> None:
        self.builder, self.folder = builder, folder
        self.tables: list[Path] = []

    def value(self, tree: Tree, name: object) -> Value:
        """The value of a tree that has no names in it."""
        if is_column(tree):
            return self._column(tree.parts[1], name)
        count = sum(node.text.count(",") + 1 for node in tree.walk() if node.kind == "numbers")
        count += sum(node.kind == "number" for node in tree.walk())
        data = self._nested(tree, count > MOST_EXACT_NUMBERS and _is_regular(tree))
        return as_value(data, name)

    def _nested(self, tree: Tree, as_doubles: bool) -> Any:
        if tree.kind == "numbers":
            if as_doubles:
                return list(map(float, numerals_in(tree)))
            texts = numerals_in(tree)
            values = list(map(number, texts))
            decimals = (v for v, text in zip(values, texts, strict=True) if "." in text)
            self.builder.known.decimals.update(decimals)
            return values
        if tree.kind == "group" and (tree.text == "[]" or len(tree.contents) > 1):
            return [self._nested(item, as_doubles) for item in tree.contents]
        if tree.bare.kind == "span":
            return points(self.builder, tree)
        value = self.builder.formula(tree)
        self.builder.known.magnitudes.check_parameter(value, tree)
        if mx.is_matrix(value):
            return self.worked_out(value, quoted(tree))
        return float(value) if as_doubles and value.is_Rational else value

    def worked_out(self, formula: Expr, name: object) -> Value:
        """The value of a formula in names that have numbers as their values."""
        values = self.builder.known.values
        if isinstance(formula, mx.Array) and formula.name in values:
            return values[formula.name]
        formula = worked_out(formula.xreplace(self._totals_in(formula)), values)
        if missing := ordered(names_in(formula)):
            raise ModelError(
                f"{name} needs a value here, but {missing[0]} is not a known number.",
                f"Give {name} a number or a list.",
            )
        if isinstance(formula, mx.Entries):
            is_vector = mx.shape_of(formula)[1] == 1
            return tuple(row[0] if is_vector else tuple(row) for row in formula.args)
        if mx.is_matrix(formula):
            raise ModelError(f"The value of {name} must be written out as a list.")
        return as_value(formula, name)

    def _totals_in(self, formula: Expr) -> dict[Expr, Expr]:
        """The value of each `sum(y)` whose list is known."""
        known, found = self.builder.known, {}
        for total in formula.atoms(Total):
            name = total.body.base if isinstance(total.body, Element) else None
            whole = total.body.args[1:] == (total.plate.index,) and total.plate.lower == 1
            if whole and name in known.values and known.shape(name) == (total.plate.upper,):
                found[total] = Add(*map(from_user, known.values[name]))
        return found

    def _column(self, brackets: Tree, name: object) -> Value:
        from symbayes.notation.assembly.tables import read_column

        if [argument.kind for argument in brackets.contents] != ["string", "string"]:
            raise brackets.error(
                "column takes a file and a header, each in quotes.",
                'Write column("births.csv", "female").',
            )
        file, header = (argument.text for argument in brackets.contents)
        self.tables.append((self.folder or Path()) / file)
        return as_value(read_column(self.tables[-1], header), name)

    def rows(self, tree: Tree) -> tuple[dict[Symbol, Value], ...]:
        """`m, s in [(0.5, 2), (0.485, 5)]`."""
        names, table = varied(tree)
        symbols = [self.builder.symbol(name) for name in names]
        if table.kind == "group":
            at_most(MOST_ROWS, len(table.contents), "rows after `vary`")
            listed = [self._nested(row, False) for row in table.contents]
        else:
            listed = self._nested(table, False)
        if not isinstance(listed, list) or not listed:
            raise table.error("`vary` needs a list of rows.", "Write vary a in [1, 2, 5].")
        at_most(MOST_ROWS, len(listed), "rows after `vary`")
        rows = []
        for place, row in enumerate(listed, 1):
            row = row if len(symbols) > 1 and isinstance(row, list) else [row]
            if len(row) != len(symbols):
                raise DataError(
                    f"Row {place} has {len(row)} values, for {len(symbols)} names.",
                    "Give each row one value for each name.",
                )
            rows.append({s: as_value(v, s) for s, v in zip(symbols, row, strict=True)})
        return tuple(rows)


def _is_regular(tree: Tree) -> bool:
    """Whether the rows of a list have one length, and all its entries are plain numbers."""
    rows = tree.contents if tree.kind == "group" else ()
    counts = {
        len(numerals_in(r)) if r.kind == "numbers" else len(r.contents)
        for r in rows
        if r.text[:1] == "["
    }
    return len(counts) <= 1 and all(node.kind not in ("call", "name") for node in tree.walk())


def varied(tree: Tree) -> tuple[tuple[Tree, ...], Tree]:
    """The names of a `vary` line, and its table."""
    *first, last = tree.items
    if last.kind == "relation" and last.signs in (("in",), ("=",)):
        names = last.parts[0].contents if last.parts[0].kind == "group" else last.parts[:1]
        if names and all(name.kind == "name" for name in (*first, *names)):
            return (*first, *names), last.parts[1]
    raise tree.error(
        "`vary` needs names and their rows.", "Write vary m, s in [(0.5, 2), (0.4, 5)]."
    )
