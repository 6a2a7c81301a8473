"""Write every generated file of this folder: `python derivations/regenerate.py`."""

import tomllib
from pathlib import Path

import symbayes
from symbayes.answers.solver import solve
from symbayes.cli.example import contents, title_of
from symbayes.model.questions import Ask, Kind
from symbayes.notation import read_problem
from symbayes.render.compose.stages import law_line
from symbayes.render.document import Heading, Rank, Table, sentence
from symbayes.render.formula import typesetter
from symbayes.render.formula.boxes import row
from symbayes.render.formula.laws import has_name, law_box
from symbayes.render.writing import written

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
    "Each row has n independent observations x. Only their distribution and the prior "
    "were given to symbayes, which derived and checked the rest."
)
_PAIR_TABLES = {
    ("Prior", "Posterior"): "The distribution of the unknown, before and after the data.",
    ("Predictive",): "The distribution of one more observation y, given the data.",
    ("Evidence",): "The probability or density of the data, averaged over the prior.",
}


def solution_files(name, solution):
    return {f"{name}.tex": solution.latex(fragment=False), f"{name}.md": solution.markdown()}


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


def pair_cells(problem):
    posterior, predictive, evidence = solve(problem).answers
    printer, (prior, sample, _) = typesetter(problem), problem.laws
    before = law_line(printer, Ask.of(Kind.LAW, prior.subject), prior.distribution)
    after = law_line(printer, predictive.question, predictive.distribution)
    return {
        "Observation": law_box(printer, sample.distribution),
        "Prior": row(*_sides(before)),
        "Posterior": law_box(printer, posterior.distribution),
        "Predictive": after.right if has_name(predictive.distribution) else row(*_sides(after)),
        "Evidence": printer(evidence.quantity.formula),
    }


def _sides(line):
    return line.left, line.sign, line.right


def pairs_files():
    pairs = tomllib.loads((FOLDER / "conjugate-pairs.toml").read_text(encoding="utf-8"))["pairs"]
    rows = [pair_cells(pair_problem(*pair)) for pair in pairs]
    document = [Heading(("Conjugate pairs",), Rank.TITLE), sentence(_ABOUT_PAIRS)]
    for columns, words in _PAIR_TABLES.items():
        names = ("Observation", *columns)
        cells = tuple(tuple((each[name],) for name in names) for each in rows)
        document += [Heading((columns[-1],)), sentence(words)]
        document.append(Table(tuple((name,) for name in names), cells))
    forms = {"tex": "latex", "md": "markdown"}
    return {f"conjugate-pairs.{suffix}": written(document, form) for suffix, form in forms.items()}


def main():
    files = index_file() | pairs_files()
    for name in NAMES:
        files |= solution_files(name, symbayes.load(FOLDER / f"{name}.bayes").derive())
    for name, text in files.items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
