"""`symbayes check`: its formats, files and exit statuses."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from programs import require

from symbayes.cli import main

pytestmark = pytest.mark.usefixtures("without_self_check", "few_points")

# The posterior is Beta(41, 63), whose mean is 41/104 = 0.39423.
COIN = "p ~ Beta(1, 3)\nx ~ Binomial(100, p)\nx = 40\nfind p\nfind E(p)\n"
FILES = {
    "coin.bayes": COIN,
    "right.bayes": COIN + "claim E(p) = 0.394\n",
    "wrong.bayes": COIN + "claim p | x ~ Beta(1, 3)\nclaim E(p) = 1/4\nclaim E(p) = 0.25\n",
    "unread.bayes": COIN + "claim E(p) = <script>\n",
    "ann.md": "$p | x \\sim Be(41, 63)$ and\n$$E(p | x) = 0.394$$",
    "=bob.tex": "\\begin{align}\nE(p | x) &= 41/104 \\\\\n&= 0.41\n\\end{align}",
    "cy.docx": "",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def check(*arguments, **options):
    return CliRunner().invoke(main, ["check", *arguments], **options)


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ("right.bayes", 0),
        ("right.bayes wrong.bayes", 1),
        ("wrong.bayes missing.bayes", 2),
        ("coin.bayes", 2),
        ("ann.md", 3),
        ("unread.bayes", 3),
        ("--model missing.bayes ann.md", 2),
        ("--model coin.bayes ann.md -o coin.bayes", 2),
    ],
)
def test_exit_status(files, status):
    assert check(*files.split()).exit_code == status


def test_json_has_a_line_for_each_file():
    result = check("--format", "json", "--model", "coin.bayes", "=bob.tex", "cy.docx")
    first, second = map(json.loads, result.stdout.splitlines())
    (claim,) = first["claims"]
    assert (claim["line"], claim["verdict"], claim["step"]) == (3, "wrong", 2)
    assert claim["read"] == "E(p | x) = 41/104 = 0.41"
    assert claim["counterexample"]["left"] == pytest.approx(41 / 104)
    assert [mark["mark"] for mark in first["marks"]] == ["unanswered", "wrong"]
    assert second["error"]["kind"] == "unsupported"


def test_a_class_is_marked_in_spite_of_a_broken_file():
    result = check("--model", "coin.bayes", "ann.md", "cy.docx", "=bob.tex", "-o", "marks.csv")
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        header, ann, cy, bob = csv.reader(file)
    assert header[:4] == ["file", "p", "E(p)", "marks"]
    assert ann == ["ann.md", "right", "right", "2", "2", "0", "0", "", ""]
    assert bob == ["'=bob.tex", "unanswered", "wrong", "0", "0", "1", "0", "3", ""]
    assert ".docx" in cy[-1] and "cy.docx" in result.stderr


def test_a_failed_run_leaves_the_output_as_it_was():
    Path("marks.csv").write_text("old")
    assert check("--model", "missing.bayes", "ann.md", "-o", "marks.csv").exit_code == 2
    assert Path("marks.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("form", "sign"),
    [
        ("text", "✗"),
        ("latex", "Longleftarrow"),
        ("markdown", "Longleftarrow"),
    ],
)
def test_the_wrong_line_is_marked(form, sign):
    output = check("--format", form, "--model", "coin.bayes", "=bob.tex").stdout
    (line,) = (line for line in output.splitlines() if sign in line)
    assert "0.41" in line


@pytest.mark.parametrize("form", ["text", "latex", "markdown", "json"])
def test_no_answer_keeps_the_truth_back(form):
    shown, kept = (check("--format", form, "wrong.bayes", *o).stdout for o in ([], ["--no-answer"]))
    for truth in ("41", "63", "0.394"):
        assert truth in shown and truth not in kept


def test_the_wrong_line_of_a_page_is_marked():
    page = check("--format", "html", "wrong.bayes").stdout
    assert page.count('<tr class="marked"') == 3


def test_an_unread_claim_stays_text():
    assert "<script>" not in check("--format", "html", "unread.bayes").stdout


def test_a_prior_and_a_posterior_are_shown_apart():
    shown = check("-", input=COIN + "claim Var(p) < prior Var(p)").stdout
    assert "Var(p | x) < Var(p)" in shown


def test_standard_input():
    assert "1 claim: 1 right." in check("-", input=FILES["right.bayes"]).stdout


def test_pdf():
    require("pdflatex")
    assert check("wrong.bayes", "unread.bayes", "-o", "verdicts.pdf").exit_code == 3
    assert Path("verdicts.pdf").read_bytes().startswith(b"%PDF")
