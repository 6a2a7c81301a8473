"""`symbayes plot`, and the figures that `derive` puts in a solution."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from symbayes.cli.inputs import Source, Status
from symbayes.cli.outputs import Output, Refusal
from symbayes.errors import NoAnswerError, SymbayesError

if TYPE_CHECKING:
    from sympy import Expr

    from symbayes.model.problem import Problem
    from symbayes.render.document import Figure

FORMATS = ("png", "svg", "pdf")


@click.command(short_help="Draw a problem's prior, likelihood and posterior.")
@click.argument("file")
@click.option("-o", "--output", metavar="PATH", required=True, help="A .png, .svg or .pdf file.")
@click.option("--of", "subjects", metavar="UNKNOWNS", multiple=True, help="What to draw.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Of the shaded interval. Default: the file's own, or 0.95.",
)
@click.option("--traces", is_flag=True, help="Draw the sampler's chains instead.")
def plot(
    file: str, output: str, subjects: tuple[str, ...], level: float | None, traces: bool
) -> None:
    """Draw the distributions that FILE asks for, or else its unknowns. It needs Matplotlib.

    \b
        symbayes plot coin.bayes -o coin.png
        symbayes plot loaves.bayes --of mu --of "mu, sigma" -o loaves.pdf
        symbayes plot pumps.bayes --traces -o chains.svg
    """
    source, target = Source(file), Output(output, [file])
    form = target.path.suffix.lower()[1:] if target.path else ""
    if form not in FORMATS:
        raise Refusal("Give -o the path of a file that ends in .png, .svg or .pdf.")
    if traces and (subjects or level):
        raise Refusal("--traces shows the chains of the unknowns, so it takes no --of or --level.")
    warning = None
    with source.guarded():
        problem = source.problem()
    if source.error is None:
        target.protect(problem.tables)
        with source.guarded(), _glyphs_noted():
            from symbayes.answers import sampling
            from symbayes.answers.solver import Solver
            from symbayes.render import figures

            if traces:
                draws = sampling.sample(problem)
                picture, warning = figures.plot_traces(draws, problem.title), draws.warning
            else:
                questions = [_question(problem, subject) for subject in subjects]
                picture = figures.plot(Solver(problem), questions, level=level)
            target.write(picture.image(form))
    if source.error is not None:
        source.complain()
    if warning:
        click.echo(warning, err=True)
    target.finish(succeeded=source.error is None)
    raise SystemExit(int(Status.UNANSWERED if warning else source.status))


def _question(problem: "Problem", subject: str) -> "Expr":
    from symbayes.notation import read_find

    try:
        return read_find(problem, subject).question
    except SymbayesError as error:
        # Its position is in the option, and would be shown as one in the file.
        raise type(error)(f"--of {subject}: {error.cause}", error.remedy) from None


@contextmanager
def _glyphs_noted() -> Iterator[None]:
    """One line in place of Matplotlib's warning for each character that its font lacks."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    if any("missing from" in str(each.message) for each in caught):
        click.echo("The font lacks some characters. Set font.family in matplotlibrc.", err=True)


@dataclass
class Illustrator:
    """Makes a figure for each solution of a document, and saves those that it can't hold."""

    output: Output
    form: str
    inputs: list[str | Path]
    figures: list["Figure"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.form in ("text", "json"):
            raise Refusal("--figures needs LaTeX, Markdown, HTML or PDF. Add -o solution.pdf.")
        if self._apart and self.output.path is None:
            raise Refusal(
                "LaTeX and Markdown keep their figures in files beside them. Add -o PATH."
            )

    @property
    def _apart(self) -> bool:
        return self.form in ("latex", "markdown")

    def figures_for(self, source: Source, problems: list["Problem"]) -> list[list["Figure"]]:
        self.inputs += problems[0].tables
        return [self._figure(source, problem) for problem in problems]

    def _figure(self, source: Source, problem: "Problem") -> list["Figure"]:
        """A problem that has none, such as one in symbols alone, goes without."""
        from symbayes.answers.solver import Solver
        from symbayes.render import figures
        from symbayes.render.document import Figure

        try:
            with _glyphs_noted():
                png = figures.plot(Solver(replace(problem, title=None))).image()
        except (SymbayesError, NoAnswerError) as reason:
            click.echo(f"{source.label}: No figure. {reason}", err=True)
            return []
        stem = self.output.path.stem if self.output.path else ""
        stem = re.sub(r"[^\w-]", "-", stem, flags=re.ASCII)
        self.figures.append(Figure(f"{stem}-figure-{len(self.figures) + 1}.png", png))
        return self.figures[-1:]

    def save(self) -> None:
        if not (self._apart and self.output.path):
            return
        paths = [self.output.path.with_name(figure.name) for figure in self.figures]
        targets = [Output(str(path), self.inputs) for path in paths]
        for target, figure in zip(targets, self.figures, strict=True):
            target.write(figure.png)
            target.finish()
