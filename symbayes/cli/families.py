"""`symbayes families`."""

import click

from symbayes.cli.inputs import Status
from symbayes.cli.outputs import DOCUMENT_FORMATS, Output, format_option, output_option


@click.command(short_help="List the distributions, with their arguments.")
@format_option(*DOCUMENT_FORMATS)
@output_option
def families(form: str | None, output: str | None) -> None:
    """List the distributions that a model may name, with their arguments and short names."""
    from symbayes.render.compose.catalogue import catalogue

    target = Output(output)
    status = target.write_document(catalogue(), target.format(form, DOCUMENT_FORMATS))
    target.finish(succeeded=status is Status.DONE)
    raise SystemExit(int(status))
