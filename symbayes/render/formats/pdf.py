"""A document as a PDF, through the user's own TeX."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from symbayes.errors import LimitError, UnsupportedError
from symbayes.render.document import Document, Figure
from symbayes.render.formats.latex import write_latex

ENGINES = ("pdflatex", "lualatex", "xelatex")
SECONDS = 120
_INSTEAD = "use --format html, or --format latex and compile it elsewhere."


def write_pdf(document: Document) -> bytes:
    engine = next(filter(None, map(shutil.which, ENGINES)), None)
    if engine is None:
        raise UnsupportedError(
            "A PDF needs TeX, and pdflatex is not on the PATH.",
            f"Install TeX Live or MiKTeX (on Debian, texlive-latex-base is enough), or {_INSTEAD}",
        )
    with TemporaryDirectory(prefix="symbayes-") as name:
        folder, blocks = Path(name), list(document)
        for place, block in enumerate(blocks):
            if isinstance(block, Figure):
                blocks[place] = replace(block, name=f"figure-{place}.png")
                (folder / f"figure-{place}.png").write_bytes(block.png)
        (folder / "solution.tex").write_text(write_latex(blocks), encoding="utf-8")
        _compile(engine, folder)
        return (folder / "solution.pdf").read_bytes()


def _compile(engine: str, folder: Path) -> None:
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    try:
        done = subprocess.run(
            [engine, *options, "solution.tex"],
            cwd=folder,
            env={**os.environ, "openin_any": "p", "openout_any": "p"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise LimitError(f"TeX took over {SECONDS} seconds.", "Make a shorter sheet.") from None
    if done.returncode:
        log = done.stdout.decode(errors="replace").splitlines()
        cause = next((line[2:] for line in log if line.startswith("! ")), "It gave no reason.")
        raise UnsupportedError(
            f"TeX failed: {cause}", f"Check your TeX installation, or {_INSTEAD}"
        )
