"""Columns of tables as people save them."""

import numpy as np
import openpyxl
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


def table(rows, header="id,weight"):
    return "\n".join([header, *rows.split("; ")])


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        ("a,1; b,2; c,6; Total,9; Mean,3", 5),
        ("TOTAL,10; a,1; b,2; c,6", 2),
        ("a,1; b,2; Sub-total:,3; c,6", 4),
        ("a,1; b,2; c,6; Average,3.1", 5),
        ("a,1; b,2; c,6; Total (3 hens),9", 5),
        ("a,1; b,2; c,6; All hens,9", 5),
        ("a,1; b,2; c,6; Summe,9", 5),
        ("a,1; b,2; c,6; 合计,9", 5),
        ("a,1; b,2; c,6; Std. Dev.,2.65", 5),
        ("a,1; b,2; c,6; min,1; max,6", 5),
        ("a,1; b,2; c,6; ,9", 5),
        ("a,1; b,2; c,6; ,3", 5),
        ("a,1; b,4; ,5; c,6; d,2; ,8; ,13", 4),
        ("a,1; a,4; a Total,5; b,6; b Total,6; c,2; c,2; c Total,4", 4),
        ("a,1; a,4; Mean of a,2.5; b,6; b,1; Mean of b,3.5", 4),
        ("mean,2.5; a,1; a,4; mean,3.5; b,6; b,1", 2),
        ("m,1; m,4; f,6; f,1; total,7; total,5", 6),
        ("Chad,171; World,1471; Peru,330; Zambia,970", 3),
        ("1,12.4; 2,45.1; 3,57.5", 4),
        ("1,3; 2,4; 3,2; 4,5; 5,14", 6),
        ("1,3; 2,4; 3,3; 4,3.333", 5),
    ],
)
def test_a_summary_row_is_refused_wherever_it_stands(tmp_path, rows, row):
    with pytest.raises(SymbayesError, match=f"Row {row} .* summary") as caught:
        column(tmp_path, table(rows))
    assert caught.value.kind == "ambiguous"


def test_another_column_gives_a_summary_row_away(tmp_path):
    with pytest.raises(SymbayesError, match="Row 4"):
        column(tmp_path, table("a,10,0.2; b,30,0.6; Total for Kent,40,0.5", "id,hens,weight"))


def test_a_summary_row_is_found_in_a_long_table(tmp_path):
    rows = [f"hen {k},{k % 7}" for k in range(40_000)]
    assert len(column(tmp_path, table("; ".join(rows)))) == 40_000
    rows.insert(33_000, "Subtotal,5")
    with pytest.raises(SymbayesError, match="Row 33002"):
        column(tmp_path, table("; ".join(rows)))


@pytest.mark.parametrize(
    "rows",
    [
        "a,1; b,2; c,3",
        "a,10; b,20; c,30",
        "a,1; b,1; c,2; d,4; e,8",
        "a,0; b,1; c,1; d,0; e,1; f,1; g,4",
        "a,0; b,0; c,0",
        "Ann,3; Bob,9; Max,5",
        "ND,3; NE,9; SD,5",
        "good,5; average,10; poor,3",
        "good,5; average,4; average,6; poor,3; average,4",
        "Alien,8; Total Recall,7; Mean Girls,6",
        "partial,2; total,4; total,7; annular,3",
        "total,2; total,4",
        "a,1; ,2; ,6; b,4; ,4",
        "y,1; n,2; y,1; n,1",
    ],
)
def test_honest_rows_are_read(tmp_path, rows):
    assert column(tmp_path, table(rows)) == tuple(int(r.split(",")[1]) for r in rows.split("; "))


def chosen(folder, content, which, others=""):
    (folder / "t.txt").write_text(content)
    text = MODEL.replace('"t.csv", "weight"', f'"t.txt", {which}') + others
    return read_problem(text, folder).values[Symbol("x")]


@pytest.mark.parametrize(
    ("content", "which"),
    [
        ("id   weight\n a  12.5\n b\t-2 \n", '"weight"'),
        ('"id" "birth weight"\n"1" "a b" 12.5\n"2" "c" -2\n', '"birth weight"'),
        ('"weight"\n"1" 12.5\n"2" -2\n', '"weight"'),
        ("  weight id\n1   12.5  a\n3     -2  b\n", '"weight"'),
        ('"id","weight"\n"1","a",12.5\n"2","b",-2\n', '"weight"'),
        ('"id";"weight"\n"1";"a";12,5\n"2";"b";-2\n', 2),
        (",0\n0,12.5\n1,-2\n", '"0"'),
        ("12.5\n-2\n", 1),
        ("weight\n12.5\n-2\n", 1),
        ("# In grams\n7 12.5\n8  -2\n", 2),
        ("a,12.5\nb,-2\n", 2),
        ("7;12,5\n8;-2\n", 2),
        ("Weights\n\nid\tweight\n7\t12.5\n8\t-2\n", 2),
    ],
)
def test_tables_as_courses_publish_them(tmp_path, content, which):
    assert chosen(tmp_path, content, which) == (R(25, 2), -2)


@pytest.mark.parametrize(
    ("content", "which", "words"),
    [
        ("birth weight age\n3.2 30\n2.9 25\n", '"weight"', "between spaces"),
        ("id,weight\na,1,5\nb,2,25\n", '"weight"', "decimal comma"),
        ("weight\n1 250\n2 500\n3 100\n", '"weight"', "one number"),
        ("12.5\n-2\n", '"weight"', 'column("t.txt", 1)'),
        ("12,5\n11,75\n", 1, "one number"),
        ("id,a,weight\nb,1,about 5\nc,2,7\nd,3,8\n", 3, "may be a header"),
        ("weight\nabout 5\n7\n8\n", 1, "may be a header"),
        ("a,\nb,5\nc,7\n", 2, "may be a header"),
        ("a,missing\nb,5\nc,7\n", 2, "missing"),
        ("weight\n< 5\n> 7\n", '"weight"', "no number"),
        ("#DIV/0!\n3\n4\n", 1, "no number"),
        ("NA\n3\n4\n", 1, "missing"),
        ("1O.5\n3\n4\n", 1, "no number"),
        ("dose 1990\n1 5\n2 7\n", 2, "may be a header"),
        ("name,2020\na,5\nb,9\n", 2, "may be a header"),
        ("0,1\n5.5,3.1\n2.5,4.0\n", 2, "may be a header"),
        ("x,y\n2,3\n5,4\n", '"2"', "no column"),
        ("x y city\n2 3 New York\n5 7 Los Angeles\n", '"x"', "between spaces"),
        ("<5\n9\n4\n", 1, "no number"),
        (",weight\n0,4\n1,7\n", 1, "no heading"),
        ("weight\n50%\n20\n", 1, "among percentages"),
        ("id,weight\n1,1\n#2,50\n3,4\n", '"weight"', "commented out"),
        ("1 5\n2 7\n", 3, "2 columns"),
        ("1 5\n2 7\n", 0, "counted from 1"),
    ],
)
def test_a_layout_that_is_in_doubt_is_refused(tmp_path, content, which, words):
    with pytest.raises(SymbayesError) as caught:
        chosen(tmp_path, content, which)
    assert words in caught.value.message


def test_reading_a_second_column_shows_that_a_comma_parts_cells(tmp_path):
    others = '\nt = column("t.txt", 2)\nz[i] ~ Normal(mu t[i], 1) for i in 1..n'
    assert chosen(tmp_path, "12,5\n11,75\n", 1, others) == (12, 11)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Trial"], [], ["id", "weight"], ["a", 0.1 + 0.2], ["b", 15.125]):
        book.active.append(row)
    book.create_sheet("Notes").append(["none"])
    book.save(tmp_path / "t.xlsx")
    text = MODEL.replace("t.csv", "t.xlsx")
    assert read_problem(text, tmp_path).values[Symbol("x")] == (R(3, 10), R(121, 8))
    for row in (["weight"], [7], [8]):
        book["Notes"].append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(SymbayesError, match="Name the sheet"):
        read_problem(text, tmp_path)
    named = text.replace('"weight"', '"weight", "Notes"')
    assert read_problem(named, tmp_path).values[Symbol("x")] == (7, 8)
    book["Notes"].append(["=A4*5"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(SymbayesError, match="no number"):
        read_problem(named, tmp_path)
    (tmp_path / "t.xlsx").write_text("weight\n1\n")
    with pytest.raises(SymbayesError, match="can't be read"):
        read_problem(text, tmp_path)
