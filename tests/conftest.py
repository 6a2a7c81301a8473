import gc

import pytest

from symbayes.answers.solver import Solver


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
