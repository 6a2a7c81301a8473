"""Running generated code for real, and what it should give."""

import json
import subprocess
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np
import sympy as sp
from programs import require

from symbayes.cli.export import wording_for
from symbayes.export.files.modules import Module
from symbayes.export.languages.python import Python
from symbayes.export.languages.r import R
from symbayes.notation import read_problem

DERIVATIONS = Path(__file__).parent.parent / "derivations"


class PythonOrR(Python):
    """Python, with identifiers that R allows too, so that one plan serves both."""

    reserved = (*Python().reserved, *R().reserved)
    called = R().called
    sample = R.sample


def module_for(problem, language):
    return Module(problem, language, wording_for(problem))


@cache
def planned(text):
    return module_for(read_problem(text), PythonOrR())


def loaded(code):
    module = ModuleType("generated")
    exec(compile(code, "<generated>", "exec"), vars(module))
    return module


@cache
def python_for(text):
    return loaded(planned(text).exported.code)


def flat(result):
    if isinstance(result, tuple | list):
        return [number for part in result for number in flat(part)]
    return np.asarray(result, dtype=float).ravel().tolist()


def in_r(value):
    """An argument as R code. A tuple is a list."""
    if isinstance(value, tuple):
        return f"list({', '.join(map(in_r, value))})"
    array = np.asarray(value, dtype=float)
    numbers = f"as.numeric(c({', '.join(map(repr, array.ravel().tolist()))}))".replace("inf", "Inf")
    return f"matrix({numbers}, {len(array)}, byrow = TRUE)" if array.ndim == 2 else numbers


_RUNNER = """
options(warn = 2)
invisible(compiler::enableJIT(0))
flat <- function(x) if (is.list(x)) unlist(lapply(x, flat)) else as.numeric(t(x))
report <- function(call) cat(tryCatch(
  paste0("[", paste0(sprintf('"%.17g"', flat(call)), collapse = ","), "]"),
  error = function(e) deparse(gsub("\\\\s+", " ", conditionMessage(e)))), "\\n")
"""


def run_r(jobs, folder):
    """For each source and its calls, what each call gives: its numbers, or an error's message."""
    lines = [_RUNNER]
    for number, (code, calls) in enumerate(jobs):
        (folder / f"{number}.R").write_text(code, encoding="utf-8")
        lines.append(f'own <- new.env(); sys.source("{number}.R", own)')
        lines += [f"report(local({call}, own))" for call in calls]
    (folder / "run.R").write_text("\n".join(lines), encoding="utf-8")
    command = [require("Rscript"), "--vanilla", "--default-packages=stats", "run.R"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    results = map(json.loads, done.stdout.splitlines())
    numbers = (r if isinstance(r, str) else [*map(float, r)] for r in results)
    return [[next(numbers) for _ in calls] for _, calls in jobs]


def floats(value):
    """A problem's value as NumPy has it."""
    return float(value) if isinstance(value, sp.Basic) else np.array(value, dtype=float)
