import compileall
import gc
import os
from pathlib import Path

import pytest

from symbayes.answers.solver import Solver


def pytest_configure(config):
    """Spare the workers and the commands that they start some work that is no part of a test."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(Path(__file__).parents[1] / "symbayes", quiet=2)


def pytest_collection_finish():
    """Spare each full garbage collection a walk over all that the imports have made."""
    gc.freeze()


@pytest.fixture(scope="module")
def without_self_check():
    """For a module whose tests are about what is done with answers, and not about the answers."""
    construct = Solver.__init__

    def unchecked(solver, problem, self_check=False):
        construct(solver, problem, False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Solver, "__init__", unchecked)
        yield
