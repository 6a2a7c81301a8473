"""How a result shows itself: as text, as LaTeX, and typeset in a notebook."""

from abc import ABC, abstractmethod

from symbayes.render.document import Document
from symbayes.render.writing import written


class Shown(ABC):
    """`steps` is "brief", "normal" or "full"."""

    @abstractmethod
    def _document(self, steps: str) -> Document: ...

    def text(self, steps: str = "normal", width: int = 100) -> str:
        return written(self._document(steps), "text", width=width)

    def latex(self, steps: str = "normal", fragment: bool = True) -> str:
        """The body of a document or, with `fragment=False`, a whole one."""
        return written(self._document(steps), "latex", fragment=fragment)

    def markdown(self, steps: str = "normal") -> str:
        return written(self._document(steps), "markdown")

    def html(self, steps: str = "normal", fragment: bool = False) -> str:
        return written(self._document(steps), "html", fragment=fragment)

    def __str__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()
