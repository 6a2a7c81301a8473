"""`symbayes example`."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from symbayes.cli import main

GALLERY = Path(__file__).parents[2] / "derivations"


def run(*arguments, given=None):
    return CliRunner().invoke(main, arguments, given, catch_exceptions=False)


def test_the_list_has_every_problem_with_its_title():
    rows = [line.split(None, 1) for line in run("example").stdout.splitlines() if line[:1] == " "]
    assert dict(rows).keys() == {path.stem for path in GALLERY.glob("*.bayes")}
    assert dict(rows)["coin"] == "A first coin toss"


@pytest.mark.parametrize("name", ["placenta-previa", "Placenta_Previa.bayes"])
def test_an_example_can_be_piped_to_derive(name):
    assert "Beta(438, 544)" in run("derive", "-", given=run("example", name).stdout).stdout


@pytest.mark.parametrize(("name", "words"), [("pump", "mean pumps?"), ("../README", "lists them")])
def test_an_unknown_name_is_refused(name, words):
    result = run("example", name)
    assert result.exit_code == 2 and words in result.stderr
