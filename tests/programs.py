"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Where it is missing the test is skipped, or fails if `CI` is set."""
    path = shutil.which(program)
    if path is None:
        missing(f"{program} is not installed")
    return path


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
