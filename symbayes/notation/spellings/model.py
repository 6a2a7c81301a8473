"""The lines of a model, put through each kind of spelling in turn."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from symbayes.errors import ModelError
from symbayes.model.problem import Value
from symbayes.notation.spellings import (
    clauses,
    data,
    omissions,
    ranges,
    samples,
    sentences,
    tallies,
    units,
)
from symbayes.notation.spellings.arguments import (
    check_labels,
    has_d_name,
    with_identities,
    with_plain_arguments,
)
from symbayes.notation.spellings.densities import with_densities_as_laws
from symbayes.notation.spellings.events import with_events_as_laws
from symbayes.notation.spellings.hypotheses import without_hypotheses
from symbayes.notation.spellings.runs import Line, Run, before_bar, names_in, typed
from symbayes.notation.spellings.survey import Survey, is_future
from symbayes.notation.spellings.values import (
    lists_counted,
    with_lengths_following,
    with_plain_values,
    with_spreads,
)
from symbayes.notation.text.letters import Letters
from symbayes.notation.text.names import EACH, key
from symbayes.notation.text.syntax import Token

_AFTER_THE_DATA = re.compile(r"posterior|credible|MAP|estimat(e|or)", re.IGNORECASE)
"""Words that would make no sense in a question if nothing were observed."""


class PlainModel:
    """`lines` are in the plain notation, and `letters` say how the file's questions name them."""

    def __init__(
        self, lines: Sequence[Line], asked: Sequence[Line], given: Mapping[str, Value]
    ) -> None:
        self._given, self.letters = given, Letters()
        self.lines, self._survey = list[Line](), Survey([], given)
        sentences.check_no_numbering(as_typed := [*lines, *asked])
        declared = clauses.declared_in(lines) | given.keys()
        lines = [
            c for line in ranges.without_loops(lines) for c in clauses.clauses_of(line, declared)
        ]
        self.questions = [
            line.saying(line.tokens, "find") for line in lines if clauses.is_question(line)
        ]
        """Those that were typed with no `find`."""
        self._asked = [*asked, *self.questions]
        self._become(line for line in lines if not clauses.is_question(line))
        self._read_words(declared)
        self._read_hypotheses()
        counted = lists_counted(self.lines)
        self._read_laws(declared | clauses.declared_in(self.lines))
        check_labels(self._survey, self._asked)
        in_r = {line.source.line for line in self.lines if has_d_name(line.tokens)}
        self._become(
            line.saying(with_identities(line.tokens, self._survey, declared)) for line in self.lines
        )
        self._become(
            line.saying(with_plain_arguments(line.tokens, self._survey)) for line in self.lines
        )
        self._read_letters()
        self._read_data(in_r)
        counted = {name: with_letters(run, self.letters) for name, run in counted.items()}
        self._become(with_lengths_following(self._survey, counted))
        sentences.check_data_come_first(self._survey, as_typed)

    @property
    def shown(self) -> dict[str, str]:
        return {name: stem for stem, name in self.letters.lists.items() if name.endswith(EACH)}

    def _become(self, lines: Iterable[Line]) -> None:
        if (lines := [*lines]) != self.lines:
            self.lines, self._survey = lines, Survey(lines, self._given)

    def _read_words(self, declared: set[str]) -> None:
        self._become(omissions.with_labels_for_names(self._survey))
        words = self._survey.names
        self._become(sentences.without_titles(self._survey))
        self._become(sentences.without_descriptions(self._survey, self._asked))
        described = sorted(words - self._survey.names)
        self._become(omissions.with_counts_named(self._survey))
        self._become(tallies.with_tallies_in_signs(self._survey))
        lines, outcomes = tallies.with_outcomes_as_numbers(self._survey)
        self._become(lines)
        sentences.check_sentences(self._survey, declared)
        sentences.check_hypotheses(self.lines)
        lines, left_out = units.without_units(self._survey, self._asked, described)
        self.letters = self.letters._replace(units=left_out, outcomes=outcomes)
        self._become(lines)

    def _read_hypotheses(self) -> None:
        lines, named = without_hypotheses(self.lines, self._asked)
        self.letters = self.letters._replace(hypotheses=named)
        self._become(lines)

    def _read_laws(self, declared: set[str]) -> None:
        """Give every distribution the form `name ~ …`, and every value the form `name = …`."""
        lines, events = with_events_as_laws(self._survey, declared)
        self.letters = self.letters._replace(events=events)
        self._become(with_densities_as_laws(lines, declared))
        self._become(with_plain_values(clauses.with_conditions_headed(self._survey), declared))
        self._become(with_spreads(line, self._survey) for line in self.lines)
        self._become(omissions.without_error_terms(self._survey, self._asked))
        self._become(data.with_conditions_named(line, self._survey) for line in self.lines)
        self._become(samples.with_samples_indexed(self._survey))
        self._become(omissions.with_subjects(self._survey))

    def _read_letters(self) -> None:
        """Give each list one name, however its entries and its values are written."""
        is_unseen = (
            self._asks_for_a_posterior() and not self._survey.data & self._survey.drawn.keys()
        )
        presumed = {
            line.source.line for line in self.lines if is_unseen or "iid" in line.source.text
        }
        self._respell(vectors=samples.vectors_in(self._survey))
        self._respell(**samples.subscripts_in(self._survey, presumed))
        self._respell(lengths=samples.lengths_in(self._survey))
        asked = [line.saying(with_letters(line.tokens, self.letters)) for line in self._asked]
        self._respell(capitals=data.capitals_in(self._survey, asked))
        if lists := {name: name for name in self.letters.vectors} | {**self.letters.lists}:
            self._become(samples.with_values_of_lists(self.lines, lists))

    def _respell(self, **found: Any) -> None:
        if any(found.values()):
            self.letters = self.letters._replace(**found)
            self._become(
                line.saying(with_letters(line.tokens, self.letters)) for line in self.lines
            )

    def _read_data(self, in_r: set[int]) -> None:
        """Summaries, then the ranges that they and the lists imply, then future observations."""
        found, claimed = (
            {name for line in self._asked if line.head == head for name in names_in(line.tokens)}
            for head in ("find", "claim")
        )
        self._become(data.with_samples_named(line, self._survey) for line in self.lines)
        self._become(ranges.without_idle_indices(line, self._survey) for line in self.lines)
        lines, averaged, means = data.with_statistics(
            self._survey, found, claimed, self.letters.lists
        )
        self.letters = self.letters._replace(capitals={**self.letters.capitals, **means})
        self._become(lines)
        data.check_counts(self._survey)
        if self._asks_for_a_posterior():
            self._become(omissions.with_data_observed(self._survey))
        self._become(ranges.with_draws_indexed(self._survey, in_r, averaged))
        self._become(ranges.with_implied_ranges(self._survey))
        self._respell(lengths=samples.lengths_in(self._survey))
        if self._survey.names.isdisjoint(omissions.NEXT):
            self.letters = self.letters._replace(draws=frozenset(self._survey.leaves))
        wanted = {name for line in self._asked for name in self._futures_in(line)}
        held = samples.sizes_held(self._survey, self._asked if wanted else (), self.letters)
        self._become([*self.lines, *held])
        stated = self._survey.drawn.keys()
        self._become(omissions.with_future_draws(self._survey, wanted))
        for name in self._survey.drawn.keys() - stated:
            omissions.check_not_set_apart(self._survey.drawn[name], self._survey, self._asked)
        if omissions.TRIAL in wanted - self._survey.names:
            asking = next(line for line in self._asked if omissions.TRIAL in self._futures_in(line))
            raise ModelError(
                "The model doesn't say what a success on the next trial is.",
                "Give it a distribution, as in `x_new ~ Bernoulli(p)`, and ask for `P(x_new = 1)`.",
                asking.source.line,
            )

    def _asks_for_a_posterior(self) -> bool:
        words = {
            word for line in self._asked if line.head == "find" for word in names_in(line.tokens)
        }
        return any(map(_AFTER_THE_DATA.fullmatch, words - self._survey.names))

    def _futures_in(self, line: Line) -> list[str]:
        """Beside a variable, `x_star` may be a constant of the question. `x_new` is a draw."""
        survey, tokens = self._survey, with_letters(line.tokens, self.letters)
        if omissions.TRIAL in names_in(tokens):
            return [omissions.TRIAL]
        if line.head != "find":
            return []
        bound = {after.value for token, after in pairwise(tokens) if token.type == "FOR"}
        draws = [name for name in names_in(tokens) if name.endswith("_new") and name not in bound]
        if not survey.random.isdisjoint(names := names_in(before_bar(tokens))):
            return draws
        futures = [name for name in names if is_future(name)]
        is_unnamed = not futures and not {"predictive", "prediction", "new", "future"}.isdisjoint(
            names
        )
        if is_unnamed and len(survey.leaves) == 1 and not any(map(is_future, survey.drawn)):
            # A single datum may be a total or a mean, and then the next observation is not like it.
            return [f"{name}_new" for name in survey.leaves if survey.drawn[name].ranges]
        return [*futures, *draws]


def with_letters(tokens: Run, letters: Letters) -> list[Token]:
    """With the model's own names for its hypotheses, its lists, their entries and their values."""
    done = units.without_known_units(tokens, letters.units)
    if letters.draws:
        done = omissions.with_futures_named(done, letters.draws)
    for place, token in enumerate(done):
        if token.value in letters.outcomes and typed(done[place - 1 : place]) in ("=", "is"):
            done[place] = token._replace(type="NUMBER", value=letters.outcomes[token.value])
    if letters.hypotheses:
        done = [t for token in done for t in letters.hypotheses.get(key(token.value), [token])]
    if letters.vectors and done:
        done = samples.with_vectors_whole(done, letters.vectors)
    if letters.lengths:
        done = samples.with_whole_lists(done, letters.lengths)
    if letters.lists:
        done = samples.with_next_draw(samples.with_entries(done, letters), letters.lengths)
    return [
        token._replace(value=letters.capitals[token.value])
        if token.type == "NAME" and token.value in letters.capitals
        else token
        for token in done
    ]
