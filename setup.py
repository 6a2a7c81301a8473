"""Puts the gallery's problems into the wheel. All else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["symbayes*"]), "symbayes.derivations"],
    package_dir={"symbayes.derivations": "derivations"},
)
