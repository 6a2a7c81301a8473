"""The gallery is whole, answered and up to date."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest
from programs import require

FOLDER = Path(__file__).parents[2] / "derivations"
SCRIPT = runpy.run_path(str(FOLDER / "regenerate.py"))
NAMES = SCRIPT["NAMES"]


def assert_fresh(files):
    for name, text in files.items():
        saved = (FOLDER / name).read_text(encoding="utf-8")
        assert saved == text, f"{name} is stale: run `python derivations/regenerate.py`"


@pytest.mark.parametrize("name", NAMES)
def test_a_solution_is_complete_and_fresh(name):
    solution = SCRIPT["solution_of"](name)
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


def test_the_sensitivity_table_is_the_printed_one():
    # Table 1 of J. Møller, A brief introduction to Bayesian inference.
    printed = [[0.415, 0.446, 0.477]] * 3
    printed += [[0.416, 0.447, 0.478], [0.420, 0.450, 0.479], [0.424, 0.453, 0.481]]
    page = (FOLDER / "placenta-previa-sensitivity.md").read_text(encoding="utf-8")
    _, _, *rows = (line.split("|")[-4:-1] for line in page.splitlines() if line.startswith("|"))
    assert [[round(float(cell.strip(" $")), 3) for cell in row] for row in rows] == printed


def test_the_whole_gallery_typesets_with_no_overfull_line(tmp_path):
    pages = [(FOLDER / f"{name}.tex").read_text("utf-8") for name in [*NAMES, "conjugate-pairs"]]
    parts = [re.split(r"\\(?:begin|end)\{document\}", page) for page in pages]
    bodies = "".join(body for _, body, _ in parts)
    (tmp_path / "all.tex").write_text(rf"{parts[0][0]}\begin{{document}}{bodies}\end{{document}}")
    command = [require("pdflatex"), "-interaction=nonstopmode", "-draftmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
