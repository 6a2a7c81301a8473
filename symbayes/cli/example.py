"""`symbayes example`."""

from difflib import get_close_matches
from pathlib import Path

import click

from symbayes.cli.outputs import Output, Refusal, output_option

_PACKAGE = Path(__file__).parent.parent
_INSTALLED = _PACKAGE / "derivations"
FOLDER = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "derivations"
"""A wheel holds the gallery inside the package, and a checkout beside it."""


def contents() -> dict[str, list[str]]:
    """The names of the examples, by topic."""
    import tomllib

    return tomllib.loads((FOLDER / "contents.toml").read_text(encoding="utf-8"))


def source_of(name: str) -> str:
    return (FOLDER / f"{name}.bayes").read_text(encoding="utf-8")


def title_of(name: str) -> str:
    return source_of(name).partition("\n")[0].removeprefix("title: ")


@click.command(short_help="List the example problems, or print one.")
@click.argument("name", required=False)
@output_option
def example(name: str | None, output: str | None) -> None:
    """Print the example problem NAME. With no name, list them all.

    \b
        symbayes example
        symbayes example coin | symbayes derive -
        symbayes example pumps -o mine.bayes
    """
    target = Output(output)
    target.write(_listing() if name is None else source_of(_known(name)))
    target.finish()


def _listing() -> str:
    topics = contents()
    width = max(len(name) for names in topics.values() for name in names)
    return "\n".join(
        f"{topic}\n" + "".join(f"  {name:{width}}  {title_of(name)}\n" for name in names)
        for topic, names in topics.items()
    )


def _known(typed: str) -> str:
    names = [name for topic in contents().values() for name in topic]
    wanted = typed.lower().removesuffix(".bayes").replace("_", "-")
    if wanted in names:
        return wanted
    near = [name for name in names if wanted in name][:4] or get_close_matches(wanted, names)
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    raise Refusal(f"There is no example {typed!r}. {hint}`symbayes example` lists them.")
