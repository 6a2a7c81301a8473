"""Redraw the pictures in docs/: `python docs/pictures.py`. It needs pdflatex and pdftoppm."""

import subprocess
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps

import symbayes

DOCS = Path(__file__).parent
GALLERY = DOCS.parent / "derivations"


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def first_page(name):
    """As `symbayes derive` typesets it, with the margins cut down."""
    derive = [sys.executable, "-m", "symbayes", "derive", GALLERY / f"{name}.bayes"]
    pdf = output_of(*derive, "--format", "pdf")
    png = output_of("pdftoppm", "-png", "-singlefile", "-r", "150", "-", given=pdf)
    page = Image.open(BytesIO(png)).convert("L")
    above_the_number = page.crop((0, 0, page.width, int(page.height * 0.93)))
    printed = page.crop(ImageOps.invert(above_the_number).getbbox())
    return ImageOps.expand(printed, 30, fill="white")


def main():
    first_page("placenta-previa").save(DOCS / "solution.png", optimize=True)
    for picture, name in {"coin": "coin", "sensitivity": "placenta-previa-sensitivity"}.items():
        figure = symbayes.load(GALLERY / f"{name}.bayes").plot()
        (DOCS / f"{picture}.png").write_bytes(figure.image(dpi=110))


if __name__ == "__main__":
    main()
