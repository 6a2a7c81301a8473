"""The gallery is whole, answered and up to date."""

import runpy
from pathlib import Path

import pytest

import symbayes as sb

FOLDER = Path(__file__).parents[2] / "derivations"
SCRIPT = runpy.run_path(str(FOLDER / "regenerate.py"))
NAMES = SCRIPT["NAMES"]


def assert_fresh(files):
    for name, text in files.items():
        saved = (FOLDER / name).read_text(encoding="utf-8")
        assert saved == text, f"{name} is stale: run `python derivations/regenerate.py`"


@pytest.mark.parametrize("name", NAMES)
def test_a_solution_is_complete_and_fresh(name):
    solution = sb.load(FOLDER / f"{name}.bayes").derive()
    assert [a.message for a in solution.answers if a.method == "none"] == []
    assert_fresh(SCRIPT["solution_files"](name, solution))


def test_the_index_and_the_table_of_pairs_are_fresh():
    assert_fresh(SCRIPT["index_file"]() | SCRIPT["pairs_files"]())


def test_the_contents_name_each_problem_once_and_no_solution_is_left_over():
    assert sorted(NAMES) == sorted(path.stem for path in FOLDER.glob("*.bayes"))
    assert {path.stem for path in FOLDER.glob("*.tex")} == {*NAMES, "conjugate-pairs"}
    assert {path.stem for path in FOLDER.glob("*.md")} == {*NAMES, "conjugate-pairs", "README"}


@pytest.mark.parametrize("name", NAMES)
def test_a_problem_opens_with_its_title_and_its_wording(name):
    title, text, *_ = (FOLDER / f"{name}.bayes").read_text(encoding="utf-8").splitlines()
    assert title.startswith("title: ") and text.startswith("text: ")
