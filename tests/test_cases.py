"""Every `find` and refusal in tests/cases, against the values in the files' own comments.

`#=` asks for 9 digits by an exact method, `#~` for 7 digits (or `+- tolerance`) by any, and a
line `#! kind` for a refusal. Claims are judged in tests/check.
"""

import json
import re
from pathlib import Path

import pytest

from symbayes.answers.solver import solve
from symbayes.errors import SymbayesError
from symbayes.notation import load_problem
from symbayes.render.json_lines import answers_json

CASES = sorted((Path(__file__).parent / "cases").rglob("*.bayes"))
UNCHECKED = {
    ("narrow-peak-missed", "E"), ("narrow-ridge", "E"), ("truncated-far-tail", "Var"),
    ("cauchy-location", "P"), ("eight-schools-unknown-tau", "P"),
    ("rat-tumours-hierarchical", "E"), ("rat-tumours-hierarchical", "median"),
    ("bar-total", "E"), ("inner-question-condition-dropped", "E"),
    ("fish-marked-and-recaught", "mode"), ("loss-and-reciprocal", "E"),
    ("point-mass-between-counts", "pdf"), ("one-sided-bayes-factor", "prior_sample_size"),
}  # fmt: skip
"""The kinds of question, by file, whose answers no independent route reaches at run time."""


def lines_of(path):
    return path.read_text("utf-8-sig").splitlines()


def refusal_in(path):
    return next((line[2:].strip() for line in lines_of(path) if line.startswith("#!")), None)


def expectations_in(path):
    finds = (line for line in lines_of(path) if re.match(r"\s*find\b", line))
    return [(found := re.search(r"#([=~])\s*(.*)", line)) and found.groups() for line in finds]


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


def flattened(value):
    return [x for part in value for x in flattened(part)] if isinstance(value, list) else [value]


def assert_holds(answer, mark, text):
    assert answer["method"] != "none", answer["message"]
    if text[0].isalpha() and text not in ("inf", "undefined"):
        assert text == "any" or (answer["family"] or "unnamed") in text.split(" or ")
        return
    number, _, tolerance = text.partition("+-")
    wanted = json.loads(re.sub(r"(-?inf|undefined)", r'"\1"', number))
    margin = (
        {"abs": float(tolerance)} if tolerance else {"rel": 1e-9 if mark == "=" else 1e-7, "abs": 0}
    )
    close = [x if isinstance(x, str) else pytest.approx(x, **margin) for x in flattened(wanted)]
    assert flattened(answer["value"]) == close
    assert mark == "~" or answer["method"] == "exact"


@pytest.mark.parametrize(
    "path", [p for p in CASES if any(expectations_in(p)) and not refusal_in(p)], ids=name_of
)
def test_each_answer_is_right_and_checked(path):
    answers = answers_json(solve(load_problem(path)))
    for answer, expectation in zip(answers, expectations_in(path), strict=True):
        assert answer["checked"] or (path.stem, answer["question"].split("(")[0]) in UNCHECKED
        if expectation:
            assert_holds(answer, *expectation)


@pytest.mark.parametrize("path", [p for p in CASES if refusal_in(p)], ids=name_of)
def test_each_refusal_has_its_kind(path):
    with pytest.raises(SymbayesError) as refused:
        solve(load_problem(path))
    assert refused.value.kind in refusal_in(path).split(" or ")
