"""Quick, seeded samples of the benchmarks that look for false verdicts."""

from pathlib import Path

import pytest

from benchmarks.random_claims.models import KINDS
from benchmarks.random_claims.trial import run_batch
from benchmarks.round_trip import round_trip

pytestmark = pytest.mark.usefixtures("without_self_check", "fewer_densities")

GALLERY = Path(__file__).parents[2] / "derivations"


@pytest.mark.parametrize("kind", KINDS)
def test_random_claims(kind):
    results = run_batch(KINDS[kind][-1], seed=0, pairs=1)
    assert [verdict for _, verdict, _ in results] == ["right", "wrong"], results


def test_a_solution_is_judged_right_until_a_line_is_spoilt():
    report, line, named = round_trip(GALLERY / "censored-lifetime.bayes")
    assert report.outcome == "right" and {mark.grade for mark in report.marks} == {"right"}
    assert line is not None and named == line
