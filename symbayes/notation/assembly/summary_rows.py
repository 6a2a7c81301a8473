"""The rows of a table that sum up other rows, and so are no observations.

A label alone settles it only where it can mean nothing else. "Average" may be a rating and "Max" a
name, so there the numbers must agree too. With no label, they must agree beyond coincidence.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_TOTALS = frozenset(
    """total totals totaal totale totali totalt totaux subtotal subtotals subtotale grandtotal sum
    sums summe zwischensumme gesamtsumme gesamt gesamtergebnis insgesamt somme somma suma summa soma
    razem celkem yhteensä toplam σ ∑ итого всего сумма 合计 合計 总计 總計 小计 小計 합계""".split()  # noqa: SIM905
)
_AVERAGES = frozenset(
    """mean means average averages avg overall all combined pooled summary median mittelwert
    durchschnitt moyenne promedio média gemiddelde среднее 平均 平均值 평균""".split()  # noqa: SIM905
)
_SPREADS = {"sd", "std", "stdev", "stddev", "deviation", "se", "sem", "var", "variance", "range"}
_EXTREMES = {"min", "minimum", "max", "maximum"}
_COUNTS = {"count", "n"}
_OTHERS = {"tot", "ttl", "ave", "media", "both", "ensemble", *_SPREADS, *_EXTREMES, *_COUNTS}
"""Words that are as often something else: a name, a state, "no"."""
_WORDS = _TOTALS | _AVERAGES | _OTHERS
_FILLERS = frozenset({"grand", "sub", "sous", "general", "général", "group", "column", "of", "n"})
_WORD = re.compile(r"[^\W\d_]+|∑")
_WITHOUT_NUMBERS = str.maketrans(dict.fromkeys("0123456789.", " "))
_ASIDE = re.compile(r"(?<=\w)\s*\(.*\)")

_LEAST_ODDS = 100
"""A total of this many steps of the data's grid is met by chance about once in as many tables."""
_MOST_DECIMALS = 9


class Mark(NamedTuple):
    """What a cell says of its row. The word of an empty cell is empty."""

    column: int
    word: str
    is_alone: bool
    """Whether the cell says no more than that, as `Grand total:` does, unlike `Total Recall`."""


Marks = defaultdict[Mark, list[int]]
"""The places of the rows that bear each mark."""


def note_marks(marks: Marks, rows: Sequence[Sequence[str]], start: int, asked: int) -> None:
    """Add each cell that may label a summary. `start` is the place of the first of the rows.

    An empty cell counts only where labels stand: in the first column but the one `asked` for.
    """
    for column, cells in enumerate(zip(*rows, strict=True)):
        distinct = set(cells)
        # Numbers are most of a table, and are quicker to drop than to search.
        text = " ".join(distinct).translate(_WITHOUT_NUMBERS).casefold()
        has_words = not _WORDS.isdisjoint(_WORD.findall(" ".join(set(text.split()))))
        labels = distinct - {""} if has_words else set()
        labels |= distinct & {""} if column == (asked == 0) else set()
        if found := {cell: mark for cell in labels if (mark := _mark(cell, column))}:
            lists = {cell: marks[mark] for cell, mark in found.items()}
            for place, cell in enumerate(cells, start):
                if cell in lists:
                    lists[cell].append(place)


def _mark(cell: str, column: int) -> Mark | None:
    words = _WORD.findall(cell.casefold())
    if not cell:
        return Mark(column, "", False)
    ranked = (word for kind in (_TOTALS, _AVERAGES, _OTHERS) for word in words if word in kind)
    if (word := next(ranked, None)) is None:
        return None
    rest = set(_WORD.findall(_ASIDE.sub("", cell.casefold()))) - _FILLERS - _TOTALS - _AVERAGES
    return Mark(column, word, not rest or word.startswith("subtot"))


def summary_row(marks: Marks, columns: Sequence[Any]) -> int | None:
    """The place of a row that sums up others. The first column is the one that was asked for."""
    count = len(columns[0])
    # Each summary has a row to sum up, so a word on most rows is a category.
    groups = {mark: places for mark, places in marks.items() if 2 * len(places) <= count + 1}
    unlabelled = np.ones(count, dtype=bool)
    for mark, places in groups.items():
        if mark.word and len(places) == 1:
            unlabelled[places] = False
    for mark, places in sorted(groups.items(), key=lambda group: (group[1][0], group[0])):
        others = unlabelled.copy()
        others[places] = False
        if _is_plainly_labelled(mark, places, others) or _sum_up(mark, places, others, columns):
            return places[0]
    return _unlabelled(columns)


def _is_outermost(places: list[int], others: Any) -> bool:
    return not (others[: places[-1]].any() and others[places[0] :].any())


def _is_plainly_labelled(mark: Mark, places: list[int], others: Any) -> bool:
    """A word that comes twice in a row is a category, as `total` is among eclipses."""
    if mark.word in _TOTALS:
        return mark.is_alone and all(after - before > 1 for before, after in pairwise(places))
    is_single = mark.is_alone and len(places) == 1
    return mark.word in _AVERAGES and is_single and _is_outermost(places, others)


def _sum_up(mark: Mark, places: list[int], others: Any, columns: Sequence[Any]) -> bool:
    """Whether the marked rows hold what their word says: of the first column, or as totals."""
    is_amid = len(places) == 1 and not _is_outermost(places, others)
    if is_amid and mark.word in _OTHERS:
        return False
    for position, values in enumerate(columns):
        data, stated = values[others], values[places]
        # The third of the numbers 1, 2, 3 that count the rows is no total.
        if np.count_nonzero(data) < 2 or (position and _steps(data) <= 3):
            continue
        if mark.word in _TOTALS | {"all"} and _is_rounded_from(stated.sum(), [data.sum()]):
            return True
        may_average = position == 0 and np.ptp(data) and (mark.word or not is_amid)
        word = mark.word if may_average else "total"
        if word != mark.word and mark.word in _OTHERS:
            continue
        overall = _statistics(data, word)
        for blocks in _blocks_beside(np.cumsum(others)[places], data):
            found = ([*overall, *_statistics(block, word)] for block in blocks)
            if all(map(_is_rounded_from, stated, found)):
                return True
    return False


def _blocks_beside(cuts: Any, data: Any) -> Iterator[Iterator[Any]]:
    """For each cut, the data back to the cut before it. Then, for each, those on to the next."""
    ends = np.unique([0, *cuts, len(data)])
    places = np.searchsorted(ends, cuts)
    yield (data[ends[max(k - 1, 0)] : ends[k]] for k in places)
    yield (data[ends[k] : ends[min(k + 1, len(ends) - 1)]] for k in places)


def _statistics(data: Any, word: str) -> list[float]:
    """What a row with this word might hold. One value is its own subtotal, and no more."""
    if len(data) < 2 or word in _TOTALS:
        return [data.sum()] if len(data) > (word not in _TOTALS) else []
    if word not in _OTHERS:
        return [data.sum(), data.mean(), *[np.median(data)] * (word == "median")]
    sd, count = data.std(ddof=1), len(data)
    if word in _SPREADS:
        return [sd, data.std(), sd**2, data.var(), sd / count**0.5, np.ptp(data)]
    if word in _EXTREMES:
        return [data.min() if word.startswith("min") else data.max()]
    return [count] if word in _COUNTS else _statistics(data, "")


def _decimals(values: Any) -> int:
    places = range(_MOST_DECIMALS)
    return next(
        (k for k in places if np.allclose(np.round(values, k), values, 1e-13, 0)), _MOST_DECIMALS
    )


def _is_rounded_from(stated: float, statistics: Sequence[float]) -> bool:
    reach = 0.5 * 10.0 ** -_decimals(stated) + 1e-12 * abs(stated)
    return any(abs(stated - statistic) <= reach for statistic in statistics)


def _steps(data: Any) -> float:
    """The total in steps of the grid on which the data lie: 3 for the values 10 and 20."""
    whole = np.round(np.abs(data) * 10.0 ** _decimals(data))
    return float(whole.sum() / max(np.gcd.reduce(np.minimum(whole, 2**62).astype(np.int64)), 1))


def _unlabelled(columns: Sequence[Any]) -> int | None:
    """The first or last row, or the greatest, if its numbers give it away."""
    values = columns[0]
    last = len(values) - 1
    for place in dict.fromkeys((last, 0, int(np.abs(values).argmax()))) if last > 1 else ():
        stated, data = values[place], np.delete(values, place)
        is_edge, terms = place in (0, last), np.count_nonzero(data)
        if _is_exact_total(values, place) and terms >= (2 if is_edge else 3):
            alike = {
                column.tobytes(): column for column in columns if _is_exact_total(column, place)
            }
            odds = np.prod([_steps(np.delete(column, place)) for column in alike.values()])
            # It is a coincidence in itself if the last of many values is far the greatest,
            # whereas some row in the middle must be the greatest.
            stands_out = is_edge and terms >= 4 and abs(stated) > 2 * np.abs(data).max()
            if odds * (10 if stands_out else 1 if is_edge else 1 / 10) >= _LEAST_ODDS:
                return place
        is_mean = is_edge and _is_rounded_from(stated, [data.mean()])
        if is_mean and _decimals(stated) > _decimals(data) + 1:
            return place
    return None


def _is_exact_total(values: Any, place: int) -> bool:
    return bool(np.isclose(2 * values[place], values.sum(), rtol=1e-12, atol=0) and values[place])
