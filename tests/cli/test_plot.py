"""`symbayes plot`, and `symbayes derive --figures`."""

import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from programs import require

from symbayes import render
from symbayes.cli import main

COIN = "p ~ Beta(2, 2)\nx ~ Binomial(10, p)\nx = 7\nfind p\n"
PNG = b"\x89PNG"

pytestmark = pytest.mark.usefixtures("without_self_check")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("coin.bayes").write_text(COIN)
    Path("symbols.bayes").write_text(COIN.replace("x = 7", "observe x"))


@pytest.fixture
def unpainted(monkeypatch):
    """For a test of where a figure goes: a blank picture will do."""
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *_: None)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", PNG), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_suffix_gives_the_format(name, start):
    assert run("plot", "coin.bayes", "-o", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["symbols.bayes"], "no value for x"),
        (["missing.bayes"], "missing.bayes"),
        (["coin.bayes", "--of", "p +"], "--of p +"),
        (["coin.bayes", "--level", "95"], "--level"),
        (["coin.bayes", "--traces", "--of", "p"], "--traces"),
    ],
)
def test_a_failed_run_keeps_the_old_picture(arguments, words):
    Path("old.png").write_text("old")
    result = run("plot", *arguments, "-o", "old.png")
    assert result.exit_code == 2 and words in result.stderr
    assert Path("old.png").read_text() == "old"


def test_another_suffix_or_an_input_is_refused():
    assert ".png, .svg or .pdf" in run("plot", "coin.bayes", "-o", "a.jpg").stderr
    assert "one of the inputs" in run("plot", "coin.bayes", "-o", "coin.bayes").stderr


@pytest.mark.parametrize("command", [["plot"], ["derive", "--figures"]])
def test_without_matplotlib_the_remedy_is_given(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "symbayes.render.figures", raising=False)
    monkeypatch.delattr(render, "figures", raising=False)
    result = run(*command, "coin.bayes", "-o", "a.pdf")
    assert result.exit_code == 3 and "pip install matplotlib" in result.stderr
    assert not Path("a.pdf").exists()


@pytest.mark.parametrize("name", ["week 1.tex", "week 1.md"])
def test_latex_and_markdown_keep_their_figures_beside_them(name, unpainted):
    result = run("derive", "symbols.bayes", "coin.bayes", "--figures", "-o", name)
    assert result.exit_code == 0 and "symbols.bayes: No figure." in result.stderr
    assert Path(name).read_text().count("week-1-figure-") == 1
    assert Path("week-1-figure-1.png").read_bytes().startswith(PNG)


def test_html_holds_a_figure_for_each_version(unpainted):
    Path("vary.bayes").write_text(COIN.replace("x = 7", "vary x in [2, 7]"))
    result = run("derive", "vary.bayes", "--figures", "--versions", "--format", "html")
    assert result.stdout.count("data:image/png") == 2 and not list(Path().glob("*.png"))


def test_a_pdf_holds_its_figure(unpainted):
    require("pdflatex")
    assert run("derive", "coin.bayes", "--figures", "-o", "a.pdf").exit_code == 0
    assert b"/Image" in Path("a.pdf").read_bytes() and not list(Path().glob("*.png"))


def test_a_failed_sheet_writes_no_figure(unpainted):
    assert run("derive", "coin.bayes", "missing.bayes", "--figures", "-o", "a.md").exit_code == 2
    assert not list(Path().glob("a*"))


@pytest.mark.parametrize("options", [[], ["--format", "latex"], ["--questions", "-o", "a.md"]])
def test_figures_that_have_no_place_are_refused(options):
    result = run("derive", "coin.bayes", "--figures", *options)
    assert result.exit_code == 2 and "figure" in result.stderr
