"""Where in a file an error arose."""

from symbayes.errors import SymbayesError


class on_line:
    """In a `with`, gives this position to an error that has none.

    It is entered for every node of every formula, and `contextmanager` is several times slower.
    """

    def __init__(self, line: int | None, column: int | None = None) -> None:
        self.line, self.column = line, column

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SymbayesError):
            error.at(self.line, self.column)
