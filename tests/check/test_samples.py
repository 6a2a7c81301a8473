"""Quick, seeded samples of the benchmarks that look for false verdicts."""

from pathlib import Path
from runpy import run_path

import pytest

ROOT = Path(__file__).parents[2]


def benchmark(name):
    return run_path(str(ROOT / "benchmarks" / f"{name}.py"))


def test_random_claims():
    results = list(benchmark("random_claims")["run"](count=9, seed=0, pairs=3))
    assert len(results) == 18
    assert [note for truth, verdict, note in results if verdict != truth] == []


@pytest.mark.parametrize("name", ["beta-binomial", "censored-lifetime"])
def test_a_solution_is_judged_right_until_a_line_is_spoilt(name):
    report, line, named = benchmark("round_trip")["round_trip"](ROOT / f"derivations/{name}.bayes")
    assert report.outcome == "right" and {mark.grade for mark in report.marks} == {"right"}
    assert line is not None and named == line
