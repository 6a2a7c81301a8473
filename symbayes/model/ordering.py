"""Dependencies first, and otherwise in the order given."""

from collections.abc import Iterable, Mapping

from sympy import Symbol

from symbayes.errors import ModelError


def in_order(
    needs: Mapping[Symbol, Iterable[Symbol]], lines: Mapping[Symbol, int | None]
) -> list[Symbol]:
    """The keys, each after the keys that it needs. A cycle is refused."""
    done: dict[Symbol, None] = {}
    for first in needs:
        path = {} if first in done else {first: iter(needs[first])}
        while path:
            name = next(reversed(path))
            needed = next((n for n in path[name] if n in needs and n not in done), None)
            if needed is None:
                done[path.popitem()[0]] = None
            elif needed in path:
                raise _cycle([*path][[*path].index(needed) :]).at(lines.get(needed))
            else:
                path[needed] = iter(needs[needed])
    return list(done)


def _cycle(names: list[Symbol]) -> ModelError:
    steps = [str(name) for name in (*names[1:], names[0])]
    if len(steps) > 6:
        steps[3:-1] = ["others in turn, the last of"]
    return ModelError(
        f"There is a cycle: {names[0]} depends on {', which depends on '.join(steps)}.",
        "Nothing can depend on itself. Change one of these lines.",
    )
