import pytest

from symbayes.check.trials import trial


@pytest.fixture
def fewer_densities(monkeypatch):
    """Densities are compared at half of the usual settings. The acceptance cases use them all."""
    monkeypatch.setattr(trial, "CASES_WITH_MOVES", trial.CASES_WITH_MOVES // 2)


@pytest.fixture
def few_points(monkeypatch):
    """For tests of what is done with a verdict, and not of how it is reached."""
    monkeypatch.setattr(trial, "CASES_WITH_MOVES", 3)
    monkeypatch.setattr(trial, "MOST_CASES", 4)
