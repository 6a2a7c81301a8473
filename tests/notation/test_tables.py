"""Columns of tables as people save them."""

import numpy as np
import pytest
from sympy import Rational as R
from sympy import Symbol

from symbayes.errors import SymbayesError
from symbayes.notation import read_problem

MODEL = 'mu ~ Flat()\nx[i] ~ Normal(mu, 1) for i in 1..n\nx = column("t.csv", "weight")'


def column(folder, content):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    read = read_problem(MODEL, folder)
    assert read.tables == (folder / "t.csv",)
    return read.values[Symbol("x")]


@pytest.mark.parametrize(
    "content",
    [
        "id,weight\na,1498.6\nb,-2\n",
        "\ufeffweight,id\r\n1498.6,a\r\n,\r\n\r\n-2,b\r\n,\r\n",
        "id\tWeight \na\t1498.6\nb\t−2\n",
        "id;WEIGHT\na;1498,6\nb;-2\n",
        "id;weight\na;1.498,6\nb;-2\n",
        "size\tweight\n0,5\t1498.6\n2\t-2\n",
        "id;weight\na;1498.6\nb;-2\n",
        'id,weight\n"a, b","1,498.6"\nb, -2\n',
        'id,weight\na,"1498,6"\nb,-2\n',
        "id;weight\na;1\u00a0498,6\nb;-2\n",
        "Weight\nMeasured in May, by hand\n\nid,weight\na,1498.6\nb,-2\n",
        "sep=;\nid;weight\na;1.4986e3\nb;-2\n",
        "weight\n1498,6\n-2",
        "id,weight\rZoë,1498.6\rb,-2\r".encode("cp1252"),
    ],
)
def test_each_way_of_saving_gives_the_same_values(tmp_path, content):
    assert column(tmp_path, content) == (R(7493, 5), -2)


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        ("id,weight\na,1\n\nb,\n", "data", "Row 4"),
        ("id,weight\na,1\nb,NA\n", "data", "missing value"),
        ("id,weight\na,1\nb\n", "data", "Row 3"),
        ("id,weight\na,12 kg\n", "data", '"12 kg"'),
        ("id,wieght\na,1\n", "data", "Did you mean wieght?"),
        ("id,weight\n", "data", "no values"),
        ("id,weight\na,1\n".encode("utf-16"), "data", "not UTF-8"),
        ("weight,weight\n1,2\n", "ambiguous", "two columns"),
        ("id,weight\na,1,5\n", "ambiguous", "3 cells"),
        ('id,weight\na,"1,234"\n', "ambiguous", "decimals or thousands"),
        ("id;weight\na;1.234\nb;987\n", "ambiguous", "decimals or thousands"),
        ("id;weight\na;1,5\nb;2.5\n", "ambiguous", "Row 3"),
        ("size\tweight\n0,5\t15.000\n2\t4\n", "ambiguous", "decimals or thousands"),
        ("id;weight\na;1,5%\nb;2.5%\n", "ambiguous", "Row 3"),
        ('id,weight\na,"1,5 %"\nb,2.5 %\n', "ambiguous", "Row 2"),
        ("id,weight\na,1\nTotal,1\n", "ambiguous", "total"),
    ],
)
def test_refusals_name_the_cause_and_the_line(tmp_path, content, kind, words):
    with pytest.raises(SymbayesError) as caught:
        column(tmp_path, content)
    assert (caught.value.kind, caught.value.line) == (kind, 3)
    assert words in caught.value.message


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SymbayesError, match=r"no file t\.csv in the folder") as caught:
        read_problem(MODEL, tmp_path / "..")
    assert f'"{tmp_path.resolve().parent}"' in caught.value.message


def test_a_long_column_is_an_array_that_keeps_its_digits(tmp_path):
    cells = [f"1000000000.{k % 1000:03}" for k in range(5000)]
    values = column(tmp_path, "weight\n" + "\n".join(cells))
    assert isinstance(values, np.ndarray) and values.tolist() == list(map(float, cells))
    with pytest.raises(SymbayesError, match=r"Row 5002 .* missing"):
        column(tmp_path, "weight\n" + "\n".join([*cells, "NaN"]))


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("weight\n3\n\n4\n", 3),
        ("weight\n\n3\n4\n", 2),
        ('weight\r\n3\r\n""\r\n4\r\n', 3),
        ('weight\n3\n4\n""\n', 4),
        ("weight,\n3,\n,\n4,\n", 3),
        ("Title\n\nweight\n3\n4\n\n\n5\n", 6),
    ],
)
def test_a_gap_in_a_lone_column_may_be_a_missing_value(tmp_path, content, row):
    with pytest.raises(SymbayesError, match=f"Row {row} .* missing value") as caught:
        column(tmp_path, content)
    assert caught.value.kind == "ambiguous"


@pytest.mark.parametrize(
    "content",
    [
        "\n\nweight\n3\n4\n\n\n",
        "weight\n3\n4\n  \n",
        "weight\n\n3\n\n4\n\n",
        "weight\r\r\n3\r\r\n4\r\r\n",
        "weight,id\n3,a\n\n4,b\n",
    ],
)
def test_other_empty_rows_are_harmless(tmp_path, content):
    assert column(tmp_path, content) == (3, 4)
