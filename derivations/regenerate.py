"""Write every generated file of this folder: `python derivations/regenerate.py`."""

import tomllib
from pathlib import Path

from symbayes.answers.solver import solve
from symbayes.cli.example import contents, title_of
from symbayes.model.questions import Ask, Kind
from symbayes.notation import load_problem, read_problem
from symbayes.render.compose.stages import law_line
from symbayes.render.document import Display, Heading, Line, Rank, Table, sentence
from symbayes.render.formula import typesetter
from symbayes.render.formula.boxes import EQUALS, row
from symbayes.render.formula.laws import law_box
from symbayes.render.writing import document_of, written

FOLDER = Path(__file__).parent
NAMES = [name for topic in contents().values() for name in topic]

_INTRODUCTION = """\
# Gallery

{count} problems, each a `.bayes` file beside the solution that symbayes derives from it, unedited.
There is also a [table of conjugate pairs](conjugate-pairs.md) ([LaTeX](conjugate-pairs.tex)).

`symbayes example NAME` prints a problem. `python derivations/regenerate.py` rewrites the solutions,
the table and this page, in the order of `contents.toml`. A problem's text says where its data come
from, or that they are invented.
"""
_ABOUT_PAIRS = (
    "Only the distribution of an observation and the prior were given to symbayes, which derived "
    "and checked the rest. After the table, each pair has the predictive distribution of one more "
    "observation and the evidence, which is the marginal likelihood of the sample."
)


def pages(name, document):
    return {f"{name}.tex": written(document, "latex"), f"{name}.md": written(document, "markdown")}


def solution_of(name):
    return solve(load_problem(FOLDER / f"{name}.bayes"))


def solution_files(name, solution):
    return pages(name, document_of(solution))


def index_file():
    lines = [_INTRODUCTION.format(count=len(NAMES))]
    for topic, names in contents().items():
        lines += [f"## {topic}", "", "| Solution | Problem | LaTeX |", "|---|---|---|"]
        lines += [
            f"| [{title_of(name)}]({name}.md) | [{name}.bayes]({name}.bayes) | [.tex]({name}.tex) |"
            for name in names
        ]
        lines.append("")
    return {"README.md": "\n".join(lines)}


def pair_problem(likelihood, prior):
    model = f"{prior}\nx[i] ~ {likelihood} for i in 1..n\ny ~ {likelihood}\nobserve x\n"
    return read_problem(f"{model}find {prior.split()[0]}\nfind y\nfind evidence()", None)


def derived_pair(problem):
    """The pair's row of the table, and its own section."""
    posterior, predictive, evidence = solve(problem).answers
    printer, (prior, sample, _) = typesetter(problem), problem.laws
    observation = law_box(printer, sample.distribution)
    before = law_line(printer, Ask.of(Kind.LAW, prior.subject), prior.distribution)
    after = [law_line(printer, a.question, a.distribution) for a in (posterior, predictive)]
    after.append(Line(printer(evidence.question), EQUALS, printer(evidence.quantity.formula)))
    cells = observation, row(before.left, before.sign, before.right), after[0].right
    section = [Heading((observation, " observations")), Display((before, *after))]
    return tuple((cell,) for cell in cells), section


def pairs_files():
    pairs = tomllib.loads((FOLDER / "conjugate-pairs.toml").read_text(encoding="utf-8"))["pairs"]
    rows, sections = zip(*(derived_pair(pair_problem(*pair)) for pair in pairs), strict=True)
    document = [Heading(("Conjugate pairs",), Rank.TITLE), sentence(_ABOUT_PAIRS)]
    document.append(Table((("Observation",), ("Prior",), ("Posterior",)), rows))
    document += [block for section in sections for block in section]
    return pages("conjugate-pairs", document)


def main():
    files = index_file() | pairs_files()
    for name in NAMES:
        files |= solution_files(name, solution_of(name))
    for name, text in files.items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
