import gc
import os
import sys

import pytest

# Nothing is compiled at installation, so each process would otherwise compile SymPy anew.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
gc.set_threshold(100_000)


def pytest_collection_finish():
    """Spare each full garbage collection a walk over all that the imports have made."""
    gc.freeze()


@pytest.fixture(scope="module")
def without_self_check():
    """For a module whose tests are about what is done with answers, and not about the answers."""
    from symbayes.answers.solver import Solver

    construct = Solver.__init__

    def unchecked(solver, problem, self_check=False, general=None):
        construct(solver, problem, False, general)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Solver, "__init__", unchecked)
        yield
