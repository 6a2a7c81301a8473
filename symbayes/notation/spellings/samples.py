"""Lists as books write them: `X_1, …, X_n`, `x_i` and `x_{n+1}`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import dropwhile, islice, pairwise
from typing import Any, NamedTuple

from symbayes.families.arrays.dirichlet import Dirichlet
from symbayes.families.arrays.multinomial import Multinomial
from symbayes.families.registry import family_named
from symbayes.notation.spellings.runs import (
    Line,
    Run,
    bare,
    end_of,
    filled,
    has,
    joined,
    matched,
    names_in,
    parted,
    renamed,
    typed,
)
from symbayes.notation.spellings.survey import INDICES, Sides, Survey, is_list, sides_of
from symbayes.notation.text.letters import Letters
from symbayes.notation.text.names import EACH, key, other_case
from symbayes.notation.text.syntax import Token


class Sample(NamedTuple):
    """`x_1, …, x_n` or `x_1 + … + x_n`, and the places where it starts and stops."""

    stem: str
    first: list[Token]
    last: list[Token]
    joint: str
    start: int
    stop: int


def samples_in(tokens: Run) -> Iterator[Sample]:
    """From the right, so that each can be replaced in turn."""
    for dots in reversed([k for k, token in enumerate(tokens) if token.type == "DOTS"]):
        joints = [
            t.value
            for t in (*tokens[dots - 1 : dots], *tokens[dots + 1 : dots + 2])
            if t.value in (",", "+")
        ]
        start, entries = dots - (tokens[dots - 1].value in joints), list[tuple[str, list[Token]]]()
        while entry := _entry_before(tokens, start):
            entries.insert(0, entry[1:])
            if not (
                entry[0]
                and tokens[entry[0] - 1].value in joints
                and _entry_before(tokens, entry[0] - 1)
            ) or typed(entry[2]) in ("0", "1"):
                start = entry[0]
                break
            start = entry[0] - 1
        if not entries or dots + 1 >= len(tokens):
            continue
        stem, first = entries[0]
        counted = [(stem, str(int(typed(first)) + k)) for k in range(len(entries))]
        place = dots + 1 + (tokens[dots + 1].value in joints)
        last = _entry_at(tokens, place, stem)
        if last and [(name, typed(run)) for name, run in entries] == counted:
            yield Sample(stem, first, last[1], joints[0] if joints else ",", start, last[0])


def _entry_before(tokens: Run, stop: int) -> tuple[int, str, list[Token]] | None:
    """The start, the name and the index of an `x_1`, `x1` or `x[1]` that stops here."""
    kinds = [token.type for token in tokens[max(stop - 4, 0) : stop]]
    if kinds == ["NAME", "INDEX", "NUMBER", "CLOSE"] and tokens[stop - 2].value.isdigit():
        return stop - 4, tokens[stop - 4].value, [tokens[stop - 2]]
    found = (
        re.fullmatch(r"(.*?[^\W\d_])_?(\d{1,6})", tokens[stop - 1].value)
        if kinds[-1:] == ["NAME"]
        else None
    )
    return (
        (stop - 1, found[1], [tokens[stop - 1]._replace(type="NUMBER", value=found[2])])
        if found
        else None
    )


def _entry_at(tokens: Run, place: int, stem: str) -> tuple[int, list[Token]] | None:
    """Where the last entry stops, and its index."""
    if (
        place >= len(tokens)
        or tokens[place].type != "NAME"
        or not tokens[place].value.startswith(stem)
    ):
        return None
    if below := tokens[place].value.removeprefix(stem).lstrip("_"):
        return place + 1, [
            tokens[place]._replace(type="NUMBER" if below.isdigit() else "NAME", value=below)
        ]
    end = end_of(tokens, place + 1)
    is_indexed = end > place + 3 and tokens[place + 1].type == "INDEX"
    return (end, [*tokens[place + 2 : end - 1]]) if is_indexed else None


def with_whole_lists(tokens: Run, lengths: Mapping[str, Collection[str]]) -> list[Token]:
    """`x_1, …, x_n` as `x`, if n is one of the ways in which the length of x is written."""
    done = [*tokens]
    for stem, first, last, joint, start, stop in samples_in(tokens):
        if typed(first) == "1" and typed(last) in lengths.get(stem.lower(), ()):
            is_bracketed = (
                typed([*done[start - 1 : start], *done[stop : stop + 2]]) == "() =" and start == 1
            )
            template = "{0}" if joint == "," else "sum({0})"
            done[start - is_bracketed : stop + is_bracketed] = filled(template, tokens[start], stem)
    return done


def with_samples_indexed(survey: Survey) -> list[Line]:
    """`X_1, …, X_n ~ …` as `X_i ~ … for i in 1..n`."""
    done = []
    for line in survey.lines:
        law = sides_of(line, "~")
        subject = bare(law.subject) if law else []
        sample = next(samples_in(subject), None) or _slice_in(subject)
        sample = sample or _listed_in_full(subject, survey)
        if law and sample and (sample.start, sample.stop, sample.joint) == (0, len(subject), ","):
            line = line.saying(_for_each_entry(law, sample, survey).tokens)
        done.append(line)
    return _with_stated_densities(done)


def _slice_in(subject: Run) -> Sample | None:
    """`x[1..n]`."""
    first, *last = parted(subject[2:-1], "..")
    is_slice = matched(r"\w+ \[i\] ", subject) and len(last) == 1 and not has(subject[2:-1], ",")
    return (
        Sample(subject[0].value, first, last[0], ",", 0, len(subject))
        if is_slice and first and last[0]
        else None
    )


def _with_stated_densities(lines: list[Line]) -> list[Line]:
    """`X_1, …, X_n ~ f(x | theta)` takes the formula that another line gives to that density."""
    laws = {
        law.name: (place, law) for place, line in enumerate(lines) if (law := sides_of(line, "~"))
    }
    spent = set()
    for place, law in laws.values():
        found = matched(r"(?P<letter>\w+ )(?P<inside>\(\) )", law.right)
        point = parted(found["inside"][1:-1], "|")[0] if found else []
        is_named = found and typed(found["letter"]) in ("f", "p") and len(point) == 1
        names = [typed(point), typed(point).upper()] if is_named else []
        if name := next((name for name in names if laws.get(name, [place])[0] != place), None):
            own, general = laws[name]
            right = renamed(general.right, general.subject, law.subject)
            lines[place] = lines[own].saying(law._replace(right=right).tokens)
            spent.add(own)
    return [line for place, line in enumerate(lines) if place not in spent]


def _as_indices(below: str, indices: Collection[str]) -> list[str]:
    """The letters of a subscript such as `i`, `ij` or `i_j`, if all are indices."""
    letters = [below] if below in indices else [*below.replace("_", "")]
    return letters if all(letter in indices for letter in letters) else []


def with_entries(tokens: Run, letters: Letters) -> list[Token]:
    """`x_i` and `x_2` as entries."""
    done: list[Token] = []
    for place, token in enumerate(tokens):
        stem, _, below = token.value.partition("_")
        name = letters.lists.get(stem) if token.type == "NAME" else None
        inside = (
            [below] if below.isdigit() and below[0] != "0" else _as_indices(below, letters.indices)
        )
        if name and inside and token.value not in letters.kept:
            done += filled(f"{{0}}[{', '.join(inside)}]", token, name)
        elif name and not below and has(tokens[place + 1 : place + 2], "["):
            done.append(token._replace(value=name))
        else:
            done.append(token)
    return done


def with_values_of_lists(lines: Sequence[Line], lists: Mapping[str, str]) -> list[Line]:
    """`x[i] = [3, 4]` gives all of x, and so do `x[1] = 3` and `x[2] = 4` together."""
    done, entries = list[Line](), dict[str, dict[int, Line]]()
    for line in lines:
        sides = sides_of(line, "=")
        found = matched(r"(?P<name>\w+ )(?P<index>\[i\] )?", sides.subject) if sides else None
        name = found["name"][0].value if found else ""
        if (
            sides
            and found
            and is_list(sides.right)
            and lists.get(name.removesuffix(EACH))
            and not any(t.type == "NUMBER" for t in found["index"])
        ):
            whole = filled("{0}", sides.subject[0], lists[name.removesuffix(EACH)])
            line = line.saying([*whole, sides.link, *sides.right])
        elif (
            sides
            and found
            and name in lists.values()
            and typed(found["index"][1:-1]).isdigit()
            and not (names_in(sides.right) or is_list(sides.right))
        ):
            entries.setdefault(name, {}).setdefault(int(found["index"][1].value), line)
        done.append(line)
    for name, listed in entries.items():
        if len(listed) > 1 and sorted(listed) == [*range(1, len(listed) + 1)]:
            values = joined([parted(listed[k].tokens, "=")[-1] for k in sorted(listed)])
            done = [line for line in done if line not in listed.values()]
            done.append(listed[1].saying(filled("{0} = [{1}]", listed[1].tokens[0], name, values)))
    return done


def lengths_in(survey: Survey) -> dict[str, frozenset[str]]:
    """For each list with a distribution, the ways in which its length is written."""
    found = {}
    for law in survey.laws:
        start, *end = parted(law.ranges[3:], "..")
        if not (law.names and typed(start) == "1" and len(end) == len(law.indices) == 1):
            continue
        size, name = typed(bare(end[0])), law.names[0]
        values = (survey.values.get(each, ()) for each in (name, other_case(name)))
        counts = [str(t.value.count(",") + 1) for run in values for t in run if t.type == "NUMBERS"]
        value = [typed(survey.values[size])] if size in survey.values else []
        letter = ["n"] * (typed(survey.values.get("n", ())) == size or "n" not in survey.names)
        if not survey.given.keys().isdisjoint([name, other_case(name), size]):
            counts, value = [], []  # Python has put other values in their place.
        found[name.lower()] = frozenset([size, *value, *counts, *letter])
    return found


def with_next_draw(tokens: Run, lengths: Mapping[str, Collection[str]]) -> list[Token]:
    """`x[n + 1]`, one past the end of the sample, is `x_new`."""
    done, after = [*tokens], dropwhile(lambda token: token.value not in ("|", "given"), tokens)
    set_by_a_bar = {a.value.lower() for a, b in pairwise(after) if b.value == "="}
    for place in reversed([k for k, token in enumerate(tokens) if k and token.type == "INDEX"]):
        name, end = tokens[place - 1], end_of(tokens, place)
        sizes = lengths.get(name.value.lower(), ())
        if not {name.value.lower(), *sizes}.isdisjoint(set_by_a_bar):
            sizes = [size for size in sizes if not size.isdigit()]
        nexts = [str(int(size) + 1) if size.isdigit() else f"{size} + 1" for size in sizes]
        if typed(tokens[place + 1 : end - 1]) in nexts:
            done[place - 1 : end] = [name._replace(value=f"{name.value}_new")]
    return done


def sizes_held(survey: Survey, asked: Sequence[Line], letters: Letters) -> Iterator[Line]:
    """`X_4` is the next draw only while there are three data, so that is assumed."""
    for law in (
        law for law in survey.laws if law.names and law.names[0].lower() in letters.lengths
    ):
        own, size = law.names[0].lower(), parted(law.ranges, "..")[-1]
        for count in filter(str.isdigit, letters.lengths[own]) if names_in(size) else ():
            entry = f"{own}[{int(count) + 1}]"
            users = (q for q in asked if entry in typed(with_entries(q.tokens, letters)).lower())
            for line in islice(users, 1):
                yield line.saying(filled(f"{{0}} = {count}", size[0], size), "assume")


def subscripts_in(survey: Survey, presumed: Collection[int]) -> dict[str, Any]:
    """The `lists` that the file writes with subscripts, their `indices`, and the names `kept`.

    Only a distribution for such an entry makes them so. Otherwise `x_i` is a name like any other.
    On the lines that are `presumed`, it needs no range and no data to show that it is one.
    """
    own = [index for law in survey.laws for index in _subscript_of(law, survey, presumed)]
    indices = {*own, *(index for each in survey.laws + survey.equations for index in each.indices)}
    numbers = {n for n, right in survey.values.items() if not (is_list(right) or names_in(right))}
    parts = (name.partition("_") for name in survey.names - numbers if own)
    stems = {stem for stem, _, below in parts if _as_indices(below, indices)}
    used = {name.partition("_")[0] for name in survey.parents | survey.drawn.keys()}
    stems |= {other_case(stem) for stem in stems if len(stem) == 1} - used
    # In `mu_j ~ N(mu, 1)`, the list and the number are two names.
    ends = (part[-1:] for law in survey.laws for part in parted(law.ranges, ",", "for"))
    apart = numbers | survey.drawn.keys() | {name for end in ends for name in names_in(end)}
    return {
        "lists": {stem: stem + EACH * (stem in apart) for stem in sorted(stems)},
        "indices": frozenset(indices if stems else ()),
        "kept": frozenset(
            n for n in numbers if stems and _as_indices(n.partition("_")[2], indices)
        ),
    }


def _subscript_of(law: Sides, survey: Survey, presumed: Collection[int]) -> list[str]:
    """The indices in the name of its subject: those with ranges, or one that the data imply."""
    stem, _, below = (law.name or "").partition("_")
    if law.ranges or below not in INDICES:
        return _as_indices(below, law.indices)
    family = family_named(law.right[0].value) if law.right else None
    wholes = {
        end for name in (stem, other_case(stem)) for end in (name, f"{name}bar", f"{name}_bar")
    }
    is_sample = bool(wholes & survey.data) and wholes.isdisjoint(
        survey.parents | survey.drawn.keys()
    )
    is_sample |= law.name in survey.lists or law.name in survey.summarised
    is_sample |= law.link.line in presumed and not survey.values.keys() & {law.name}
    return [below] if is_sample and not (family and family.rank) else []


def _for_each_entry(law: Sides, sample: Sample, survey: Survey) -> Sides:
    """The index is the one that the line has, or else the first letter that is free."""
    at, used = law.subject[0], {name.rpartition("_")[2] for name in names_in(law.right)}
    free = sorted(
        (i for i in INDICES if not survey.has_own(i)), key=lambda i: i not in used or i == "t"
    )
    index = [*law.indices, *free, survey.spare("i")][0]
    span = filled("for {0} in {1}..{2}", at, index, sample.first, sample.last)
    entry = filled(
        "{0}[{1}]" if "_" in sample.stem else "{2}",
        at,
        sample.stem,
        index,
        f"{sample.stem}_{index}",
    )
    right = law.right if has(bare(law.right), "on", "+") else bare(law.right)
    return law._replace(subject=entry, right=right, ranges=law.ranges or span)


def _listed_in_full(subject: Run, survey: Survey) -> Sample | None:
    """`x_1, x_2, x_3` are three names, unless the file has data for all of x."""
    entries = [
        _entry_before(part, len(part)) if len(part) == 1 else None for part in parted(subject, ",")
    ]
    if not (entries[1:] and entries[0] and entries[-1]):
        return None
    stem = entries[0][1]
    wholes = {end for name in (stem, other_case(stem)) for end in (name, f"{name}bar")}
    is_counted = [e and (e[1], typed(e[2])) for e in entries] == [
        (stem, str(k + 1)) for k in range(len(entries))
    ]
    has_all = wholes & (survey.lists | survey.summarised) or f"{stem.lower()}bar" in survey.values
    if is_counted and has_all and wholes.isdisjoint(survey.parents | survey.drawn.keys()):
        return Sample(stem, entries[0][2], entries[-1][2], ",", 0, len(subject))
    return None


def vectors_in(survey: Survey) -> dict[str, int]:
    """`(p1, p2, p3) ~ Dirichlet(…)` is for one vector p, if the file has no other p."""
    found: dict[str, int] = {}
    for law in survey.laws:
        family = family_named(law.right[0].value) if law.right and not law.ranges else None
        parts = parted(bare(law.subject), ",")
        first = _entry_before(parts[0], 1) if len(parts[0]) == 1 else None
        if family in (Dirichlet, Multinomial) and first and parts[1:]:
            stem, names = first[1], [key(typed(part)) for part in parts]
            is_counted = names == [f"{stem}{k + 1}" for k in range(len(parts))]
            is_taken = stem in survey.drawn or (survey.has_own(stem) and stem not in survey.lists)
            found |= {stem: len(parts)} if is_counted and not is_taken else {}
    return found


def with_vectors_whole(tokens: Run, vectors: Mapping[str, int]) -> list[Token]:
    """All of the entries in order are the vector, and `p2` alone is `p[2]`."""
    done = [*tokens]
    for stem, size in vectors.items():
        names = [f"{stem}{k + 1}" for k in range(size)]
        done = [t._replace(value=key(t.value)) if key(t.value) in names else t for t in done]
        whole, listed = filled("{0}", done[0], stem), ", ".join(names)
        for place in reversed(range(len(done))):
            before, after = done[place - 1 : place], done[place + 2 * size - 1 :][:1]
            if typed(done[place : place + 2 * size - 1]) == listed:
                is_call = place > 1 and done[place - 2].type in ("NAME", "FUNCTION")
                wrapped = typed([*before, *after]) in ("()", "[]") and not is_call
                done[place - wrapped : place + 2 * size - 1 + wrapped] = whole
        for k, name in enumerate(names, 1):
            done = renamed(done, filled(name, done[0]), filled(f"{stem}[{k}]", done[0]))
    return done
