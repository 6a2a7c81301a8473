r"""Lists with `\dots` in them: all of the data, or a range."""

from itertools import pairwise

from sympy import Symbol, Tuple

from symbayes.algebra.indexed import names_in
from symbayes.notation.latex.pieces import NOTHING, Piece, Pieces, split, within
from symbayes.notation.latex.spelling import Decorated, Lookup, is_base, spelling
from symbayes.notation.latex.words import is_function
from symbayes.notation.limits import MOST_ALTERNATIVES, at_most

WHOLE = "all of it"
"""The font of a list's name that stands for `x_1, …, x_n`."""
_LONGEST_TERM = 12
"""Pieces in one term of `f(1) + … + f(n)`."""
_FOLDS = {",": "", "+": "sum", "*": "prod", "": "prod"}
_EDGES = ("nothing", "link", "gap", "break", "sign", "text")


def without_ellipses(pieces: Pieces, lookup: Lookup) -> list[Piece]:
    """An ellipsis that is neither is left in, to be refused when it is read."""
    at_most(MOST_ALTERNATIVES, sum(piece.is_sign("…") for piece in pieces), "ellipses in a row")
    done: list[Piece] = []
    pieces = _without_bare_sets(_without_index_sets(pieces, lookup), lookup)
    has_dots = any(piece.is_sign("…") for piece in pieces)
    pieces = _without_capitals(pieces, lookup) if has_dots else _with_dots(pieces, lookup)
    waiting = list(reversed(pieces))
    while waiting:
        piece = waiting.pop()
        is_read = piece.is_sign("…") and (
            _whole_array(done, waiting, lookup)
            or _fold(done, waiting, lookup)
            or _range(done, waiting)
        )
        done += [piece] * (not is_read)
    return done


def _without_index_sets(pieces: Pieces, lookup: Lookup) -> Pieces:
    """`{x_i}_{i=1}^n` is all of x, with braces that show or not."""
    done: list[Piece] = []
    for piece in pieces:
        done.append(piece)
        if [each.kind for each in done[-2:]] != ["script"] * 2 or not done[2:]:
            continue
        scripts, is_braced = {p.text: p.items for p in done[-2:]}, done[-3].kind == "group"
        entry = done[-3].items if is_braced else done[-4:-2]
        below = scripts.get("_", ())
        is_entry = len(entry) == 2 and entry[1][:2] == ("script", "_") and is_base(entry[0])
        if is_entry and "^" in scripts and spelling(below) == f"{spelling(entry[1].items)}?1":
            name = lookup.array(spelling(entry[:1]))
            whole = Piece("text", name.name if name else entry[0].text, entry[0].at, font=WHOLE)
            done[-3 - (not is_braced) :] = [whole] if name else entry
    return done


def _without_bare_sets(pieces: Pieces, lookup: Lookup) -> Pieces:
    """Among what a density is of or is given, `{θ_j}` is all of θ, and `{σ_j²}` all of σ²."""

    def whole(before: Piece, piece: Piece, after: Piece) -> Pieces:
        is_apart = all(p is NOTHING or p.is_sign(",", "|") for p in (before, after))
        below = [p.items for p in piece.items if p[:2] == ("script", "_")]
        if not (is_apart and piece[:2] == ("group", "{}") and below and len(below[0]) == 1):
            return [piece]
        is_index = lookup.is_index(spelling(below[0]))
        return (_as_lists(piece.items, below[0][0], lookup) if is_index else []) or [piece]

    if not any(piece.is_sign(",", "|") for piece in pieces):
        return pieces
    around = zip([NOTHING, *pieces], pieces, [*pieces[1:], NOTHING], strict=False)
    return [each for neighbours in around for each in whole(*neighbours)]


def _with_dots(pieces: Pieces, lookup: Lookup) -> Pieces:
    """`x_1, x_2, x_3` as `x_1, …, x_3`, where that is all of x."""
    for start in range(len(pieces) - 4):
        if spelling(pieces[start + 1 : start + 2]) != "_1" or not pieces[start + 2].is_sign(","):
            continue
        stem, end = spelling(pieces[start : start + 1]), start
        while spelling(pieces[end + 2 : end + 5]) == f"{stem}_{(end - start) // 3 + 2}":
            end += 3
        array = lookup.array(stem)
        if end > start and array and lookup.is_size(pieces[end + 1].items, array):
            dots = pieces[start + 2]._replace(text="…")
            return [*pieces[: start + 3], dots, *pieces[end - 1 :]]
    return pieces


def _without_capitals(pieces: Pieces, lookup: Lookup) -> list[Piece]:
    """In a list, `X_1 = x_1` says no more than `x_1`."""
    done: list[Piece] = []
    for piece in pieces:
        done.append(piece)
        if [each.kind for each in done[-5:]] == ["word", "script", "link", "word", "script"]:
            capital, small = spelling(done[-5:-3]), spelling(done[-2:])
            array = lookup.array(done[-2].text)
            is_same = array is not None and array == lookup.array(done[-5].text)
            if is_same and done[-3].text == "=" and capital[0].lower() + capital[1:] == small:
                del done[-5:-2]
    return done


def general_entry(pieces: Pieces, lookup: Lookup) -> list[Piece]:
    """`f(1), …, f(d)` as `f(k) for k in 1..d`, or else nothing."""
    parts = split(pieces, ",")
    if len(parts) != 3 or [piece[:2] for piece in parts[1]] != [("sign", "…")]:
        return []
    if not (parts[0][1:] or any(piece.items for piece in parts[0])):
        return []
    letter, at, ends = _spare_index(pieces, lookup), pieces[0].at, list[Piece]()
    body = _with_index(parts[0], parts[2], Piece("word", letter, at), ends)
    if not letter or body is None or len({end[:2] for end in ends}) != 1:
        return []
    words = [("sign", "for"), ("word", letter), ("sign", "in"), ("number", "1"), ("sign", "..")]
    return [*body, *(Piece(kind, text, at) for kind, text in words), ends[0]]


def _spare_index(pieces: Pieces, lookup: Lookup) -> str:
    used = "".join(piece.text for piece in within(pieces) if piece.kind == "word")
    return next((k for k in "klrsuv" if k not in used and not lookup(k)), "")


def _fold(done: list[Piece], waiting: list[Piece], lookup: Lookup) -> bool:
    """`f(1) f(2) … f(n)` is a product over an index, with `+` a sum, and with commas a list."""
    joints = [p.text for p in (*done[-1:], *waiting[-1:]) if p.is_sign(*_FOLDS)]
    before = done[:-1] if done and done[-1].is_sign(*joints) else done
    after = waiting[-2::-1] if waiting and waiting[-1].is_sign(*joints) else waiting[::-1]
    word = _FOLDS[joints[0] if joints else ""]
    for length in range(1, min(len(after), _LONGEST_TERM) + 1):
        letter = _spare_index([*before[-3 * length :], *after[:length]], lookup)
        index, rest, ends = Piece("word", letter, after[0].at), after[length:], list[Piece]()
        start = _start_of_terms(before, length, joints, index)
        body = _with_index(before[start:][:length], after[:length], index, ends)
        if body and word and not ends and after[length:] == [] and start == 0:
            ends = _sample_size(lookup, index.at)  # The terms are all alike.
        if not (body and letter and len({end[:2] for end in ends}) == 1):
            continue
        if _are_whole_terms(
            word, before[start - 1] if start else NOTHING, (*rest, NOTHING)[0]
        ) and (
            whole := _over(word, body, index, ends[0]) if word else _as_lists(body, index, lookup)
        ):
            done[start:], waiting[:] = whole, rest[::-1]
            return True
    return False


def _sample_size(lookup: Lookup, at: int) -> list[Piece]:
    """The name of the one length that a document's model has, or else nothing."""
    sizes = {plate.upper for plate in lookup.known.plates.values()}
    if not (lookup.known.in_document and len(sizes) == 1 and (size := sizes.pop()).is_Symbol):
        return []
    lookup.known.choices.note(f"the dots stand for {size} terms", is_guess=True)
    return [Piece("text", size.name, at)]


def _are_whole_terms(word: str, before: Piece, after: Piece) -> bool:
    """Whether what stands around the run belongs to neither its first term nor its last."""
    if after.kind == "script" or after.is_sign("!") or before.is_sign("/"):
        return False
    are_edges = (p.kind in _EDGES and not is_function(p.text) for p in (before, after))
    is_factor = before.is_sign("-", "*") or after.is_sign("*", "/")
    return word == "prod" or (all(are_edges) and not is_factor)


def _over(word: str, body: Pieces, index: Piece, end: Piece) -> list[Piece]:
    at = index.at
    below = Piece("script", "_", at, (index, Piece("link", "=", at), Piece("number", "1", at)))
    parts = (Piece("operator", word, at), below, Piece("script", "^", at, (end,)))
    return [Piece("group", "()", body[0].at, (*parts, Piece("group", "()", at, tuple(body))))]


def _as_lists(body: Pieces, index: Piece, lookup: Lookup) -> list[Piece]:
    """`σ_k²` or `y_k | θ` without its index, where just one list of the model has it."""
    kept = [piece for piece in body if piece.items != (index,)]
    is_list = len(kept) == len(body) - 1 and lookup.array(spelling(body[:1]))
    is_plain = all(p.kind == "script" for p in split(kept, "|")[0][1:])
    return kept if lookup.known.in_document and is_list and is_plain else []


def _start_of_terms(pieces: Pieces, length: int, joints: list[str], index: Piece) -> int:
    """Where the terms for 1, 2, … start, with which the pieces end."""
    last = len(pieces) - length
    for count in (3, 2):
        gap = bool(last > 0 and pieces[last - 1].is_sign(*joints or "*"))
        start, ends = last - (count - 1) * (length + gap), list[Piece]()
        is_alike = start >= 0 and _with_index(pieces[start:][:length], pieces[last:], index, ends)
        if is_alike and {end.text for end in ends} <= {str(count)}:
            return start
    return max(last, 0)


def _with_index(first: Pieces, last: Pieces, index: Piece, ends: list[Piece]) -> list[Piece] | None:
    """The first entry, with the index wherever it has a 1 and the last entry has an end."""
    if len(first) != len(last):
        return None
    body = []
    for one, other in zip(first, last, strict=True):
        items = _with_index(one.items, other.items, index, ends)
        if items is None or (one[:2] != other[:2] and one[:2] != ("number", "1")):
            return None
        ends += [other] * (one[:2] != other[:2])
        body.append(one._replace(items=tuple(items)) if one[:2] == other[:2] else index)
    return body


def _whole_array(done: list[Piece], waiting: list[Piece], lookup: Lookup) -> bool:
    """`x_1, x_2, …, x_n` is `x`, and with `+` or `×` between them it is their sum or product."""
    if not lookup.known.is_complete and any(piece[:2] == ("link", "~") for piece in waiting):
        return False  # This is the line that gives x its length.
    joint = done[-1].text if done and done[-1].is_sign(*_FOLDS) else ""
    if not joint and waiting and waiting[-1].is_sign(",", "+"):
        joint = waiting[-1].text
        done.append(waiting[-1])
    after = waiting[:-1] if waiting and waiting[-1].is_sign(joint) else waiting[:]
    if len(after) < 2 or not is_base(after[-1]) or after[-2][:2] != ("script", "_"):
        return False
    base, array = after[-1], lookup.array(spelling(after[-1:]))
    if array is None:  # y_1, …, y_{n_A} is y_A.
        size = lookup(spelling(after[-2].items))
        fitting = [n for n in lookup.kindred(base.text) if lookup.known.shape(n) == (size,)]
        array = fitting[0] if len(fitting) == 1 else None
    is_index = lookup.known.in_document and lookup.is_index(spelling(after[-2].items))
    if array is None or not (lookup.is_size(after[-2].items, array) or is_index):
        return False
    start, step = len(done), 2 + bool(joint)
    while start >= step and done[start - step][:2] == base[:2]:
        start -= step
        if spelling(done[start + 1 : start + 2]) == "_1":
            around = done[start - 1] if start else NOTHING, (NOTHING, *after[:-2])[-1]
            is_apart = joint == "," or _are_whole_terms(_FOLDS[joint], *around)
            if not (is_apart and _counts_up(done[start:], joint)):
                return False
            is_drawn = (
                joint == ","
                and any(piece[:2] == ("link", "~") for piece in after)
                and not any(p.is_sign("|") for p in done)
            )
            name = Piece("text", array.name, base.at, font=WHOLE * (not is_drawn))
            call = [Piece("text", _FOLDS[joint], base.at), Piece("group", "()", base.at, (name,))]
            is_subject = joint == "," and all(piece.kind == "gap" for piece in done[:start])
            index = _sample_index(array, after[-3::-1], lookup) if is_subject else ""
            below = [Piece("script", "_", base.at, (Piece("word", index, base.at),))] * bool(index)
            done[start:] = call if _FOLDS[joint] else [name, *below]
            waiting[:] = after[:-2]
            return True
    return False


def _counts_up(run: Pieces, joint: str) -> bool:
    """Whether the entries before the dots are the first few, with the same sign after each."""
    step = 2 + bool(joint)
    places = [spelling([script]) for script in run[1::step]]
    is_even = not joint or all(piece.is_sign(joint) for piece in run[2::step])
    return is_even and places == [f"_{k + 1}" for k in range(len(places))]


def _sample_index(array: Symbol, following: Pieces, lookup: Lookup) -> str:
    """`x_1, …, x_n ~ …` gives each entry's law if it names all that makes them independent."""
    law, *others = lookup.known.laws.get(array, [None])
    links = [piece.text for piece in following if piece.kind == "link"]
    if lookup.known.in_document:
        return ""  # There a bare letter is tried as one entry anyway.
    if law is None or others or len(law.plates) != 1 or links != ["~"]:
        return ""
    letters = [piece for piece in within(following) if is_base(piece)]
    named = {name for p in letters for name in (lookup(p.text), lookup.square(Decorated(p)))}
    parents = names_in(Tuple(*law.distribution.expressions)).intersection(lookup.known.laws)
    return law.plates[0].index.name if array not in parents and parents <= named else ""


def _range(done: list[Piece], waiting: list[Piece]) -> bool:
    """`1, 2, …, n` is `1..n`, and `0, 1, …` has no end."""
    start = len(done)
    while (
        start and done[start - 1].kind not in ("link", "gap") and not done[start - 1].is_sign("in")
    ):
        start -= 1
    *listed, rest = split(done[start:], ",")
    if not listed or not all(listed) or any(p.is_sign("|") for part in listed for p in part):
        return False
    numbers = [int(text) for text in map(spelling, listed) if text.isdigit() and len(text) < 10]
    if rest or any(b - a != 1 for a, b in pairwise(numbers)):
        return False
    if any(piece.kind == "script" for piece in listed[0]) and not start:
        return False
    at = listed[0][0].at
    if waiting and waiting[-1].is_sign(","):
        waiting.pop()
    following = waiting[-1] if waiting else NOTHING
    is_open = following.kind in ("nothing", "gap", "break", "text") or following.is_sign(".", ";")
    done[start:] = [*listed[0], Piece("sign", "..", at), *[Piece("sign", "oo", at)] * is_open]
    return True
