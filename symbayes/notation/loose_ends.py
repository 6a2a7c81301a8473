"""Parts of a model that connect to nothing, which is how a slip of the pen shows.

A misspelt name is a new constant, so the model stays valid and answers another problem. What gives
it away is a value that nothing uses, an unknown that no data depend on, or a name that cancels.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from sympy import Basic, Symbol, Tuple

from symbayes.algebra.indexed import For, names_in, ordered
from symbayes.errors import AmbiguityError, ModelError
from symbayes.model.claims import ChainClaim, LawClaim
from symbayes.model.problem import Law, Problem
from symbayes.model.spelling import suggestion
from symbayes.notation.assembly.outline import LawLine, is_column, mentions
from symbayes.notation.assembly.problem import Assembly
from symbayes.notation.formulas.families import split_keywords
from symbayes.notation.spellings.stray_words import is_a_remark, is_english, listed, stray_factors
from symbayes.notation.text.names import key, loose, other_case, spelt
from symbayes.notation.text.syntax import Tree

_NORMALISERS = ("c", "k", "A", "C", "K", "Z", "const", "constant")
_MISSPELT = 0.8
"""The share of letters that `lamda` and `thetha` have in common with their names, at least."""
_MOST_COMPARED = 10_000
"""Pairs of names. A larger model was written by a program."""


class LooseEnds:
    """`in_wording` are the names that the exercise's text shows."""

    def __init__(self, problem: Problem, assembly: Assembly, in_wording: Sequence[Symbol]) -> None:
        self.problem, self.assembly, self.in_wording = problem, assembly, in_wording
        summarised = names_in(Tuple(*(s.statistic for s in problem.summaries if s.value.is_number)))
        self._seen = {v for v in problem.data if v in problem.first_values or v in summarised}
        """The data that are numbers."""

    def check_values(self) -> None:
        problem = self.problem
        stated = names_in(Tuple(*(summary.statistic for summary in problem.summaries)))
        for name in problem.first_values:
            if name not in stated and name not in self._used:
                raise self._unused(name)
        # In `then x = 3`, the word would be solved for.
        for name, (left, _, _) in self.assembly.roles.definitions.items():
            if left.kind == "product" and "" in left.signs and name not in self._used:
                raise left.error(f"`{name}` can't be read here.", "Remove it.")

    def check_names(self) -> None:
        self._check_stray_words()
        self._check_conditions()
        self._check_sizes()
        self._check_observed_values()
        for line in self.assembly.outline.laws:
            self._check_kernel(line)
        if 0 < len(self._free) * len(self.problem.unknowns) <= _MOST_COMPARED:
            self._check_near_misses()

    @cached_property
    def _asked(self) -> list[frozenset[Symbol]]:
        """The names in each question and each claim."""
        asked: list[list[Basic]] = [[find.question] for find in self.problem.finds]
        for claim in self.problem.claims:
            parts: list[Basic] = [end for plate in claim.plates for end in plate[1:]]
            if isinstance(claim, ChainClaim):
                parts += [side.expression for side in claim.sides]
            elif isinstance(claim, LawClaim):
                parts += [claim.subject, *claim.distribution.expressions]
            else:
                words = (key(spelt(word)) for word in re.findall(r"\w+", claim.source))
                parts += filter(None, map(self.assembly.known.find, words))
            asked.append(parts)
        whole = [self.problem.written_out(Tuple(*parts)) + Tuple(*parts) for parts in asked]
        return [names_in(each).union(*(b.bound for b in each.atoms(For))) for each in whole]

    @cached_property
    def _used(self) -> frozenset[Symbol]:
        problem = self.problem
        parts: list[Basic] = [*problem.definitions.values(), *(s.value for s in problem.summaries)]
        parts += [event.condition for event in problem.events]
        parts += [size for shape in problem.shapes.values() for size in shape]
        mentioned = [*self.assembly.mentioned(), *self.in_wording]
        return names_in(Tuple(*parts)).union(problem.variables, mentioned, *self._asked)

    @cached_property
    def _free(self) -> frozenset[Symbol]:
        """The constants with no value, but for sizes and indices."""
        problem = self.problem
        own = {*problem.variables, *problem.first_values, *problem.definitions}
        return frozenset(self.assembly.mentioned()) - own - problem.structural - problem.indices

    @cached_property
    def _parents(self) -> frozenset[Symbol]:
        return frozenset().union(*(law.names for law in self.problem.laws))

    def _is_free(self, word: str) -> bool:
        return self.assembly.known.find(word) in self._free

    def _unused(self, name: Symbol) -> ModelError:
        problem = self.problem
        unset = [other for other in self._used if other not in problem.values]
        remedy = suggestion(name, unset) + "Check its spelling, or remove it."
        stem = Symbol(name.name.removesuffix("bar").rstrip("_"))
        sample = next((v for v in (*problem.data, *problem.variables) if v in problem.shapes), None)
        if stem in problem.shapes and stem != name:
            remedy = f"For the mean of {stem}, write `mean({stem}) = …`."
        elif sample and name.name in ("s", "s2", "S", "S2", "sd", "var"):
            remedy = (
                f"Write `sample_sd({sample}) = …` or `sample_var({sample}) = …`, "
                f"which divide by n − 1, or `sum(({sample} - mean({sample}))^2) = …`."
            )
        elif sample and name.name in ("n", "N", "m"):
            remedy = f"If it is the length of {sample}, end that line with `for i in 1..{name}`."
        return ModelError(
            f"{name} is given a value, but no distribution, question or claim uses it.",
            remedy,
            problem.lines.get(name),
        )

    def _check_stray_words(self) -> None:
        outline = self.assembly.outline
        trees = [term for line in outline.laws for term in _arguments(line)]
        trees += [each.right for each in outline.equations if not is_column(each.right)]
        # With symbols for data, `rate t` is as likely to be a product.
        is_word = is_a_remark if self._seen else lambda _: False
        if self._free and (words := stray_factors(trees, self._is_free, is_word)):
            raise AmbiguityError(
                f"{listed(words)} would be a factor here, and has no value or distribution.",
                suggestion(words[0].text, self.problem.variables)
                + "Remove it, or write `*` for a product with a constant.",
                *words[0].position,
            )

    def _check_conditions(self) -> None:
        """A summary or a condition that is about no name of the model."""
        problem, outline = self.problem, self.assembly.outline
        trees = [each.left for each in self.assembly.roles.observations]
        # Without questions of its own, a file may assume things for those that come later.
        trees += outline.headed.get("assume", []) * any(find.line for find in problem.finds)
        for word, _ in mentions(trees):
            name = self.assembly.known.find(word.text)
            if name in problem.indices and word in self._bare_in_conditions:
                remedy = f"Give its range as in `for {name} in 1..10`."
                raise word.error(f"{name} is an index, and takes no condition.", remedy)
            if name and not (name in self._used or name in self._stated):
                raise ModelError(
                    f"No distribution, question or claim uses {name}.",
                    suggestion(name, problem.variables) + "Check its spelling, or remove it.",
                    *word.position,
                )

    @cached_property
    def _bare_in_conditions(self) -> set[Tree]:
        assumed = self.assembly.outline.headed.get("assume", ())
        return {side for tree in assumed for item in tree.items for side in item.parts}

    @cached_property
    def _stated(self) -> set[Symbol]:
        """The names with values or formulas, and the indices of any `for`."""
        trees = (tree for tree in self.assembly.outline.in_order if isinstance(tree, Tree))
        ranges = (r for t in trees for n in t.walk() if n.kind == "repeated" for r in n.parts[1:])
        indices = self.assembly.roles.names_in(ranges)
        return {*self.problem.first_values, *self.problem.definitions, *indices}

    def _check_sizes(self) -> None:
        """A sum to 4 says nothing about a sample of n, while n has no value."""
        problem = self.problem
        for summary in problem.summaries:
            names = names_in(summary.statistic)
            sizes = (size for name in ordered(names) for size in problem.shapes.get(name, ())[-1:])
            for size in (size for size in sizes if size.is_Symbol and size not in names):
                if size not in problem.first_values and summary.value.is_number:
                    raise ModelError(
                        f"This line may not cover all the data, since {size} has no value.",
                        f"Add `{size} = …`.",
                        summary.line,
                    )

    def _check_observed_values(self) -> None:
        """Books write x for the value of X. As a constant, it would leave X unobserved."""
        problem = self.problem
        parents = self._parents
        for law in problem.laws:
            variable = law.variable
            if variable in self._seen or variable in parents or not self._has_parents(law):
                continue
            is_beside = variable not in problem.data and all(variable in n for n in self._asked)
            twins = (other_case(variable.name), f"{variable.name.lower()}_obs")
            for twin in (twin for twin in map(Symbol, twins) if twin in problem.values):
                is_apart = twin in law.names or (twin in parents and twin.name.isupper())
                if not (is_apart or is_beside):
                    raise AmbiguityError(
                        f"{twin} may be the observed value of {variable}, or a constant.",
                        f"Write {variable} for {twin} throughout, or rename the constant.",
                        problem.lines.get(twin),
                    )

    def _has_parents(self, law: Law) -> bool:
        return any(name in self.problem.variables for name in law.names)

    def _check_kernel(self, line: LawLine) -> None:
        """A factor without the variable cancels, so a slip in it would leave another prior."""
        for term in (term for term in line.terms if term.call.text == "kernel" and self._free):
            factors = [f for each in term.call.contents for f in _factors(each)]
            idle = [factor for factor in factors if not self._is_random(factor)]
            others = [each for each in self.assembly.outline.laws if each is not line]
            elsewhere = self.assembly.roles.names_in([*others, *set(factors) - set(idle)])
            for word, _ in mentions(idle):
                is_own = self._is_free(word.text) and word.text not in _NORMALISERS
                if is_own and self.assembly.known.find(word.text) not in elsewhere:
                    raise ModelError(
                        f"{word.text} has no value, and cancels out of the prior for "
                        f"{line.subjects}.",
                        "Check its spelling, put a space between the factors of a product, "
                        "or remove it.",
                        *word.position,
                    )

    def _is_random(self, tree: Tree) -> bool:
        names = Tuple(*self.assembly.roles.names_in([tree]))
        return bool(self.assembly.known.variables_in(names))

    def _check_near_misses(self) -> None:
        problem = self.problem
        cut_off = [unknown for unknown in problem.unknowns if self._stands_alone(unknown)]
        uses = ((each, name) for each in problem.laws for name in ordered(self._free & each.names))
        for law, name in uses:
            _check_is_no_mean(name, law, problem)
            # A prior's own constants are often named after its unknown.
            is_named = law.distribution.normalised
            others = [each for each in problem.unknowns if each != law.variable or not is_named]
            meant = [each for each in others if self._seen and _is_misspelt(name, each)]
            if law.variable in problem.data:
                meant += [each for each in cut_off if self._seen or _is_part_of(name, each)]
            if meant:
                unused = ", on which no data depend" * (meant[0] in cut_off)
                raise AmbiguityError(
                    f"{name} has no value, and may be a slip for {meant[0]}{unused}.",
                    "Spell a name in one way, and put a space between factors. "
                    f"If {name} is a constant, give it a value or another name.",
                    law.line,
                )

    def _stands_alone(self, unknown: Symbol) -> bool:
        """Whether no distribution ties it to another variable, and no question either."""
        problem = self.problem
        if unknown in self._parents or any(map(self._has_parents, problem.laws_of(unknown))):
            return False
        asked = (names - {unknown} for names in self._asked if unknown in names)
        return not any(name in problem.unknowns for names in asked for name in names)


def _arguments(line: LawLine) -> Iterator[Tree]:
    for term in line.terms:
        positional, keywords = split_keywords(term.call)
        yield from filter(None, [term.weight, *positional, *keywords.values()])


def _factors(tree: Tree) -> list[Tree]:
    tree = tree.bare
    return [f for part in tree.parts for f in _factors(part)] if tree.kind == "product" else [tree]


def _plain(name: Symbol) -> str:
    return loose(name.name).replace("^", "").lower()


def _is_part_of(one: Symbol, other: Symbol) -> bool:
    short, long = sorted(map(_plain, (one, other)), key=len)
    return long.startswith(short) or long.endswith(short)


def _is_misspelt(name: Symbol, unknown: Symbol) -> bool:
    """In its case, by a letter of a word, or by a letter that touches it, as in `bx`."""
    typed, own = _plain(name), _plain(unknown)
    if typed == own:
        return True
    if not (is_english(name.name) and name.name.isalnum()):
        return False
    is_joined = own in (typed[1:], typed[:-1])
    return is_joined or (len(own) > 3 and SequenceMatcher(None, typed, own).ratio() >= _MISSPELT)


def _check_is_no_mean(name: Symbol, law: Law, problem: Problem) -> None:
    stem = Symbol(name.name.removesuffix("bar").rstrip("_"))
    if stem != name and stem in problem.shapes and stem in problem.values:
        raise AmbiguityError(
            f"{name} may be the mean of {stem}, or another constant.",
            f"Write `mean({stem})`, or give the constant another name.",
            law.line,
        )
