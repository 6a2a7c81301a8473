"""A problem from SymPy objects: the same problem that the notation would build."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import log10
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user, is_random
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Plates,
    Product,
    Reduction,
    fresh,
    fresh_index,
    names_in,
    ordered,
    over,
    split_factors,
    substitute,
    uses,
    uses_of,
)
from symbayes.algebra.matrices import (
    Array,
    Det,
    is_matrix,
    name_and_indices,
    name_of,
    shape_of,
)
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.support import REALS, Interval, Space, Vectors, rank_of
from symbayes.algebra.tidy import factored
from symbayes.answers.updating import Chain
from symbayes.api import arguments
from symbayes.api.asking import Asker
from symbayes.api.assumptions import declared_signs, is_overruled
from symbayes.api.densities import is_joint, require_shape, shape_of_draw
from symbayes.api.distributions import Distribution, Likelihood, by_its_name
from symbayes.api.entries import range_of, with_ranges
from symbayes.api.foreign import recognised
from symbayes.api.formulas import (
    as_formula,
    exponentiated,
    in_matrices,
    logged,
    one_factor,
    require_every_case,
    with_indicators,
)
from symbayes.api.numbering import Axes, Numbering, Origin, bare_names, free_indices, renumbered
from symbayes.api.outgoing import originals_in
from symbayes.api.premises import adopted, strongest
from symbayes.api.renaming import renamed, stand_ins
from symbayes.api.supports import cut_to, space_of, support_of
from symbayes.engine.integrate import integrate
from symbayes.errors import AmbiguityError, DataError, LimitError, ModelError, UnsupportedError
from symbayes.families import base, written
from symbayes.families.joint import Joint, NormalCompound
from symbayes.model.demands import InSupport, as_assumption, parameters_of
from symbayes.model.problem import Event, Law, Problem, Value
from symbayes.model.settling import rewritten
from symbayes.model.structure import validated
from symbayes.model.values import as_value
from symbayes.notation.limits import MOST_DIGITS


class Builder:
    """Gathers priors and likelihoods. `taken` are the names that no made-up one may have."""

    def __init__(self, unknowns: Sequence[Any], taken: frozenset[sp.Symbol]) -> None:
        self.subjects = [from_user(unknown) for unknown in unknowns]
        self.names = [name_of(subject) for subject in self.subjects]
        if not self.names or not all(name.is_Symbol for name in self.names):
            raise ModelError("An unknown must be a SymPy Symbol, IndexedBase or MatrixSymbol.")
        if len(set(self.names)) < len(self.names):
            raise ModelError("An unknown is listed twice.", "List each once.")
        _check_no_namesakes(self.names, taken)
        self.taken = set(taken) | set(self.names)
        self.made_up: set[sp.Symbol] = set()
        self.originals = originals_in(unknowns)
        self.laws: list[Law] = []
        self.observed: list[sp.Symbol] = []
        self.events: list[Event] = []
        self.values: dict[sp.Symbol, Value] = {}
        self.assumptions: list[sp.Basic] = []
        self.shapes: dict[sp.Symbol, tuple[sp.Expr, ...]] = {}
        self._spent: set[sp.Symbol] = set()
        """The names that earlier posteriors left open."""
        self._definitions: dict[sp.Symbol, sp.Expr] = {}
        self._from_zero: Axes = frozenset()
        self._origins: set[Origin] = set()
        self._indexed: list[sp.Symbol] = []
        """The unknowns whose priors are for one entry."""

    def asker(self, self_check: bool, chain: Chain) -> Asker:
        """A named prior's support comes before its symbol's assumptions, which then have to go."""
        raw = Problem(
            tuple(with_ranges(self.laws, self._indexed, self.originals, self._fresh)),
            tuple(self.observed),
            tuple(self.events),
            values=self.values,
            assumptions=strongest(self.assumptions),
            shapes=self.shapes,
        )
        if self._definitions:
            raw = rewritten(raw, lambda formula: substitute(formula, self._definitions))
            raw = replace(raw, definitions=self._definitions)
        else:
            self._check_arrays(raw)
        self._check_random_variables()
        _check_no_free_index(raw)
        matrices = [
            name for name, own in self.originals.items() if isinstance(own, sp.MatrixSymbol)
        ]
        raw, numbering = renumbered(raw, self._from_zero, self._origins, matrices)
        parts = (part for law in raw.laws for part in law.distribution.expressions)
        constants = bare_names(sp.Tuple(*parts)).intersection(raw.names) - {*raw.variables}
        signs = declared_signs(ordered(constants - raw.indices))
        raw = replace(raw, assumptions=tuple(dict.fromkeys([*raw.assumptions, *signs])))
        priors = {n: law.distribution for n in self.names for law in raw.laws_of(n)[:1]}
        overruled = [n for n, prior in priors.items() if is_overruled(n, prior)]
        plain = stand_ins(overruled, raw.names.difference(overruled))
        problem = validated(renamed(raw, plain) if plain else raw)
        originals = self.originals | {new: old for old, new in plain.items()}
        made_up = frozenset(self.made_up)
        return Asker(problem, originals, self_check, made_up, None, chain, numbering.renamed(plain))

    def _check_random_variables(self) -> None:
        """One that is not listed would be taken for a constant, and its distribution lost."""
        for name, own in self.originals.items():
            if is_random(own) and name not in (*self.names, *self.observed):
                raise ModelError(
                    f"The random variable {name} is not among the unknowns.",
                    "List it with them, or use a Symbol for a constant.",
                )

    def _check_arrays(self, problem: Problem) -> None:
        """A plain Symbol may name a vector only if no formula would take it for a number."""
        for subject, name in zip(self.subjects, self.names, strict=True):
            shape = shape_of_draw(problem.laws_of(name)[0].distribution)
            if name in self._indexed:
                if any(_takes_as_number(law, name) for law in problem.laws):
                    raise ModelError(f"The array {name} is used as a number.", "Give it an index.")
            elif shape is None:
                if any(_takes_entries(law, name) for law in problem.laws):
                    raise ModelError(
                        f"The unknown {name} is one number, but a formula uses its entries.",
                        f'Give sympy.IndexedBase("{name}") as the unknown.',
                    )
            elif is_matrix(subject):
                require_shape(subject, shape)
            elif any(_takes_as_number(law, name) for law in problem.laws):
                raise ModelError(
                    f"The prior of {name} is for an array, but {name} is a plain Symbol.",
                    f'Make it with sympy.MatrixSymbol("{name}", {shape[0]}, {shape[1]}).',
                )

    def _fresh(self, *letters: str) -> sp.Symbol:
        used = {name.name for name in self.taken}
        name = fresh(
            next((letter for letter in letters if letter not in used), letters[0]), self.taken
        )
        self.taken.add(name)
        self.made_up.add(name)
        return name

    def take_in(self, law: Distribution) -> None:
        """The model assumes whatever a law in it was derived under."""
        self.originals |= law._originals
        tests, data, shapes, from_zero, origins = adopted(law._premises, self.taken)
        self._origins |= origins
        self._from_zero |= from_zero
        self.assumptions += tests
        self.values |= data
        self.shapes |= shapes
        self.taken.update(data)
        self.made_up.update(data)

    def carry_over(
        self, earlier: Distribution, values: Mapping[sp.Symbol, Value], numbering: Numbering
    ) -> Distribution:
        """An earlier posterior as a prior. Data that its formula still names get new names."""
        law = earlier._law
        if isinstance(law, base.Family | Joint):
            law = law.mapped(_with_fractions_worked_out)
        names = {name: self._fresh(name.name) for name in ordered(law.names.intersection(values))}
        self.values |= {new: values[old] for old, new in names.items()}
        self._from_zero |= numbering.only(names).renamed(names).axes
        self._spent |= law.names.difference(names)
        return earlier._made_into(law.substituted(names))

    def add_priors(self, prior: Any, support: Any) -> None:
        supports = self._supports(support)
        if isinstance(prior, Mapping):
            self.originals |= originals_in(prior)
            given = {from_user(subject): law for subject, law in prior.items()}
            if set(map(name_of, given)) != set(self.names):
                raise ModelError("The priors must be for the unknowns, one for each.")
            for name, whole in zip(self.names, self.subjects, strict=True):
                for subject in (subject for subject in given if name_of(subject) == name):
                    own = whole if subject.is_Symbol else subject
                    self._add_prior(own, given[subject], supports[name])
            for law in self.laws:
                self._require_one_reading(law)
        elif isinstance(prior, Distribution) and (self.names[1:] or isinstance(prior._law, Joint)):
            self._add_joint(prior, support)
        else:
            self._add_joint_kernel(self.subjects, prior, supports)

    def _add_joint_kernel(
        self, subjects: Sequence[sp.Expr], prior: Any, supports: Mapping[sp.Symbol, Any]
    ) -> None:
        """It is the last unknown's, with the others flat. An array takes only its own factors."""
        *others, last = subjects
        name, names, rest = name_of(last), [*map(name_of, others)], sp.S.One
        if others:
            self.originals |= originals_in([prior])
            whole = sp.expand_power_exp(self._density(prior, "prior"))
            entries = sp.Tuple(*(e for e in whole.atoms(Element) if e.base in self.names))
            if loose := ordered((free_indices(entries) & names_in(whole)) - {*self.names}):
                raise ModelError(
                    f"The index {loose[0]} in the joint prior has no range.",
                    "Write a sympy.Product over the entries.",
                )
            if not last.is_Symbol or isinstance(self.originals.get(name), sp.IndexedBase):
                rest, own = split_factors(whole, name)
        if uses(rest, *names):
            self._add_joint_kernel(others, rest, supports)
            prior = own
        else:
            for subject, other in zip(others, names, strict=True):
                on = self._space(subject, supports[other]) or support_of(other, supports[other])
                self._add_law(subject, written.Flat(on))
        self._add_prior(last, prior, supports[name])

    def _require_one_reading(self, law: Law) -> None:
        """A kernel may be a conditional prior or a factor of the joint one. Its mass parts them."""
        prior, others = law.distribution, [name for name in self.names if name != law.variable]
        if prior.normalised or prior.names.isdisjoint(others):
            return
        priors = [each for each in self.laws if each is not law]
        x = sp.Dummy("x") if law.indices else law.subject
        facts = Facts().with_unknowns([name_of(x)]).assuming(_ranges_of(priors))
        is_known = not isinstance(prior, written.Jeffreys)
        mass = integrate([prior.density(x)], x, prior.support, facts).integral if is_known else None
        if mass is None or mass.has(sp.oo) or uses(factored(mass), *others):
            raise AmbiguityError(
                f"The prior of {law.variable} uses another unknown, and so may its total.",
                "Name its distribution, or give one formula as the prior of all the unknowns.",
            )

    def _supports(self, support: Any) -> dict[sp.Symbol, Any]:
        """What was given for each unknown, or None."""
        if not isinstance(support, Mapping):
            return dict.fromkeys(self.names, support)
        given = {name_of(from_user(name)): each for name, each in support.items()}
        if strangers := [name for name in given if name not in self.names]:
            raise ModelError(f"A support is given for {strangers[0]}, which is not an unknown.")
        return {name: given.get(name) for name in self.names}

    def _space(self, subject: sp.Expr, support: Any) -> Space | None:
        return space_of(subject, support) if is_matrix(subject) else None

    def _add_joint(self, prior: Distribution, support: Any) -> None:
        """An earlier posterior of these unknowns keeps their roles, in whatever order they come."""
        law, family = prior._law, by_its_name(prior._law)
        if not is_joint(law) and rank_of(law.support) == 1:
            return self._add_components(prior, support)
        if not (isinstance(law, Joint) and set(map(name_of, law.subjects)) == set(self.names)):
            if not isinstance(family, NormalCompound) or len(self.names) != 2:
                raise ModelError(
                    "This prior is not for just these unknowns.",
                    "Give prior={name: prior, ...}, with the `marginal` of a joint posterior.",
                )
            law = family.joint(self.subjects[0], Law(self.names[1], family.spread).subject)
        if support is not None:
            raise ModelError(
                "A joint prior has its own support, and can't be cut to another.",
                "Leave out `support`, or give prior={name: law, ...}.",
            )
        if any(part.subject.has(Element) and not part.plates for part in law.parts):
            raise UnsupportedError("A law of single entries can't be a prior here.", "Use parse.")
        self.take_in(prior)
        for part in law.parts:
            self._add_law(part.subject, part.distribution, part.plates)

    def _add_components(self, prior: Distribution, support: Any) -> None:
        """The unknowns are the entries of one vector."""
        are_numbers = all(subject.is_Symbol for subject in self.subjects)
        if not are_numbers or (size := prior._law.support.expressions[0]) != len(self.names):
            raise ModelError(
                "This prior is for a vector.", "Give a Symbol for each of its entries."
            )
        vector = self._fresh("theta")
        self._add_prior(Array(vector, size), prior, support)
        self._definitions = {name: Element(vector, k) for k, name in enumerate(self.names, 1)}

    def _add_law(self, subject: sp.Expr, law: base.Distribution, plates: Plates = ()) -> None:
        """The law of a number is that of each entry, if the unknown is an array."""
        name, indices = name_and_indices(subject)
        is_list = isinstance(self.originals.get(name), sp.IndexedBase)
        is_array = is_list or is_matrix(subject)
        if name not in self._indexed and (indices or (is_array and not rank_of(law.support))):
            self._indexed.append(name)
        self.laws.append(Law(name, law, indices, plates))

    def _add_prior(self, subject: sp.Expr, prior: Any, support: Any) -> None:
        name = name_of(subject)
        if not isinstance(prior, Distribution):
            self._add_kernel(subject, prior, support)
        elif is_joint(prior._law):
            raise ModelError(f"The prior of {name} is a joint law.", "Give its `marginal`.")
        elif isinstance(law := prior._law, written.Flat) and is_matrix(subject):
            space = space_of(subject, (-sp.oo, sp.oo) if support is None else support)
            self._add_law(subject, replace(law, on=space or support_of(name, support)))
        else:
            self.take_in(prior)
            if rank_of(law.support) and support is not None:
                if self._space(subject, support) != law.support:
                    raise ModelError(f"The prior of {name} has its own support.", "Leave it out.")
                support = None
            self._add_law(subject, _cut_to(law, name, support))

    def _add_kernel(self, subject: sp.Expr, prior: Any, support: Any) -> None:
        name = name_of(subject)
        self.originals |= originals_in([prior])
        if (kernel := self._density(prior, "prior")) == 0:
            raise ModelError("0 is no prior.", "Give a distribution or a kernel.")
        if (space := self._space(subject, support)) and self._add_whole(subject, kernel, space):
            return
        if space and not isinstance(space, Vectors):
            raise _no_known_form(name)
        plates: Plates = ()
        if not subject.is_Symbol or isinstance(self.originals.get(name), sp.IndexedBase):
            if (found := one_factor(kernel, name, self.names)) is None:
                raise _no_known_form(name)
            kernel, plates = found
            subject = _one_entry(subject, kernel, plates)
        else:
            kernel = in_matrices(kernel, self.originals.values())
        on = support_of(name, support, kernel)
        self._add_law(subject, written.Written.of(kernel, subject, on, False), plates)

    def _add_whole(self, subject: sp.Expr, kernel: sp.Expr, space: Space) -> bool:
        """A kernel of a whole vector or matrix: flat, in its determinant, or of a named family."""
        name = subject.name
        kernel = in_matrices(kernel, self.originals.values())
        if not uses(kernel, name):
            law: base.Distribution = written.Flat(space)
        elif not uses(kernel.xreplace({Det(subject): sp.S.Pi}), name):
            law = written.Written.of(kernel, subject, space, False)
        elif uses(kernel, *(other for other in self.names if other != name)):
            return False  # Its total mass may depend on them.
        elif found := recognised(kernel, subject, space):
            law, conditions = found
            self.assumptions += conditions
        else:
            return False
        self._add_law(subject, law)
        return True

    def _density(self, formula: Any, role: str) -> sp.Expr:
        return with_indicators(as_formula(formula, role))

    def add_log_likelihood(self, logarithm: Any) -> None:
        for part in logarithm if isinstance(logarithm, list | tuple) else [logarithm]:
            if isinstance(part, Likelihood | Distribution):
                raise ModelError("`log_likelihood` takes formulas.", "Give this as `likelihood`.")
            self.originals |= originals_in([part])
            require_every_case(part)
            formula = as_formula(part, "log likelihood")
            self._add_written(exponentiated(formula), dict.fromkeys(logged(formula)))

    def add_likelihood(self, likelihood: Any) -> None:
        if isinstance(likelihood, list | tuple):
            for part in likelihood:
                self.add_likelihood(part)
        elif isinstance(likelihood, Likelihood):
            for sample in likelihood.samples:
                self._add_sample(*sample)
        elif isinstance(likelihood, Distribution):
            raise ModelError("A law is no likelihood without data.", "Write law.likelihood(data).")
        else:
            self.originals |= originals_in([likelihood])
            self._add_written(as_formula(likelihood, "likelihood"))

    def _add_written(self, formula: sp.Expr, logs_of: Iterable[sp.Expr] = ()) -> None:
        if formula == 1:
            return
        if names_in(formula).isdisjoint([*self.names, *self.observed]):
            raise ModelError(
                f"The likelihood is no formula in {' or '.join(map(str, self.names))}.",
                "Give one, or law.likelihood(data), or 1 for no data.",
            )
        parts = (with_indicators(formula), *logs_of)
        self._add_formula(*(in_matrices(part, self.originals.values()) for part in parts))

    def _add_sample(self, public: Distribution, data: Any, size: Any) -> None:
        law = public._law
        self.take_in(public)
        self.originals |= originals_in([data, size])
        if isinstance(law, written.Flat) or is_joint(law):
            raise ModelError(f"{public!r} is no distribution for data.")
        if isinstance(size, sp.Idx):
            if not isinstance(data, sp.IndexedBase):
                raise ModelError("An Idx can be the size only of an IndexedBase.", "Give a number.")
            data, size = data[size], None
        if isinstance(data, list | tuple) and any(getattr(x, "free_symbols", 0) for x in data):
            if size is not None and size != len(data):
                raise DataError("A list with symbols has its own size.", "Leave out `size`.")
            for each in data:
                self._add_sample(public, each, None)
            return
        subject = from_user(data) if getattr(data, "free_symbols", None) else None
        event, subject = (subject, subject.lhs) if isinstance(subject, sp.Rel) else (None, subject)
        name, indices = name_and_indices(subject)
        if name in self._spent and not (event or indices) and self._add_again(law, name, size):
            return
        if isinstance(name, sp.Symbol):
            if name in self.names:
                raise ModelError(f"{name} is an unknown, so it can't be data.", "Rename one.")
            if name in self.observed and not any(index.is_Integer for index in indices):
                raise ModelError(
                    f"Two likelihoods call their data {name}.", "Give each its own name."
                )
            if event is not None:
                self.events.append(Event(name, event))
            elif name not in self.observed:
                self.observed.append(name)
        else:
            name = self._fresh("x", "y", "z", "w")
            self.values[name] = as_value(data)
            if _depth(self.values[name]) > rank_of(law.support):
                size = self._size_of(self.values[name], size)
        self.laws.append(Law(name, law, *self._ranges(name, law, indices, size)))

    def _ranges(
        self, name: sp.Symbol, law: base.Distribution, indices: Sequence[sp.Expr], size: Any
    ) -> tuple[tuple[sp.Expr, ...], Plates]:
        """The indices of data, each over the range of its `Idx`, or else from 1 to its size."""
        own: Any = self.originals.get(name)
        is_list = isinstance(own, sp.IndexedBase) and not rank_of(law.support)
        stated = 0 if size is None else len(size) if type(size) is tuple else 1
        if indices and stated > sum(not index.is_Integer for index in indices):
            raise ModelError(f"The data {name} have too few indices for `size`.", "Leave it out.")
        if size is None and is_list and own.shape:
            size = tuple(own.shape)
        sizes = (
            []
            if size is None
            else [*map(arguments.number, size if type(size) is tuple else [size])]
        )
        free = {i for part in law.expressions for i in free_indices(part)} - {*self.names}
        free -= names_in(sp.Tuple(*sizes))
        if not indices and len(free) == 1 and len(sizes) < 2 and (sizes or is_list):
            indices = ordered(free)
        elif not indices:
            indices = [self._fresh(*"ijk") for _ in range(len(sizes) or is_list)]
        plates = []
        for index, length in zip(indices, [*sizes, *[None] * len(indices)], strict=False):
            if index.is_Integer:
                continue
            plate = range_of(index, self.originals)
            if not index.is_Symbol or (plate and length is not None and plate.size != length):
                raise ModelError(
                    f"The index {index} of the data {name} doesn't fit their size.",
                    "Write a letter for it, and give either its range or `size`.",
                )
            upper = plate.upper if plate else length or self._fresh("n", "m", "N")
            plates.append(plate or Plate(index, sp.S.One, upper))
        return tuple(indices), tuple(plates)

    def _add_again(self, law: base.Distribution, name: sp.Symbol, size: Any) -> bool:
        """Data whose name is in an earlier posterior are constants now, and can have no law.

        Their density is the likelihood. False if the priors might not keep its parameters valid.
        """
        if rank_of(law.support) or any(map(free_indices, law.expressions)):
            return False
        sample = Law(name, law)
        if size is not None:
            index = fresh_index(self.taken, "ijk")
            sample = Law(name, law, (index,), (Plate(index, sp.S.One, from_user(size)),))
        needs = [c for demand in parameters_of(sample) for c in demand.conditions]
        bounds = InSupport(sample).conditions
        known = [c for c in (*needs, *bounds) if c.names.isdisjoint(self.names)]
        ranges = _ranges_of(self.laws)
        facts = Facts().assuming([*self.assumptions, *ranges, *(c.test for c in known)])
        if not all(c in known or facts.holds(c.test) for c in needs):
            return False
        self.assumptions += map(as_assumption, known)
        inside = [c.indicator for c in bounds if c not in known]
        self._add_formula(
            sp.Mul(*inside, over(Product, law.density(sample.subject), sample.plates))
        )
        return True

    def _add_formula(self, formula: sp.Expr, *logs_of: sp.Expr) -> None:
        data = self._fresh("data")
        self.laws.append(Law(data, written.Likelihood.given(formula, logs_of)))
        self.values[data] = sp.S.Zero

    def _size_of(self, data: Value, stated: Any) -> Any:
        if stated is None:
            return self._fresh("n", "m", "N")
        if (arguments.number(stated) - len(data)).is_nonzero:
            raise DataError(f"There are {len(data)} data, but size={stated}.", "Leave out `size`.")
        return stated


def _ranges_of(laws: Sequence[Law]) -> list[sp.Basic]:
    """What their supports say of their variables."""
    ranges = [c.test for each in laws for c in InSupport(each).conditions]
    return ranges + [
        test
        for each in laws
        if isinstance(on := each.distribution.support, Interval) and not each.distribution.atoms
        for test in on.interior(each.subject)
    ]


def _no_known_form(name: sp.Symbol) -> UnsupportedError:
    return UnsupportedError(
        f"The prior of {name} is in no named family, and its entries are not independent.",
        "Give prior=Flat(), and list this formula with the likelihood.",
    )


def _one_entry(subject: sp.Expr, kernel: sp.Expr, plates: Plates) -> sp.Expr:
    """The entry of an array whose kernel this is, or the subject if the kernel is flat."""
    name = name_of(subject)
    entries = uses_of(kernel, name) if uses(kernel, name) else {subject}
    (entry, *others), running = entries, {plate.index for plate in plates}
    is_whole = uses(kernel, name) and (entry == name or uses(kernel.xreplace({entry: sp.pi}), name))
    if others or is_whole or running - names_in(entry):
        raise _no_known_form(name)
    return entry


def _with_fractions_worked_out(node: sp.Basic) -> sp.Basic:
    """Arithmetic on long fractions is left standing for a reader, and would nest at each update."""
    parts = tuple(map(_with_fractions_worked_out, node.args))
    is_arithmetic = node.is_Add or node.is_Mul or (node.is_Pow and node.exp in (-2, -1, 2))
    if not (is_arithmetic and all(part.is_Rational for part in parts)):
        return node if parts == node.args else rebuilt(node, parts)
    value = node.func(*parts)
    if value.is_Rational and max(abs(value.p), value.q).bit_length() * log10(2) > MOST_DIGITS:
        raise LimitError(
            f"A parameter of this prior has grown past the limit of {MOST_DIGITS:,} digits.",
            "Round the numbers in the likelihoods, or give all the data in one update.",
        )
    return value


def _takes_as_number(law: Law, name: sp.Symbol) -> bool:
    return any(name in bare_names(part) for part in law.distribution.expressions)


def _takes_entries(law: Law, name: sp.Symbol) -> bool:
    parts = law.distribution.expressions
    return any(entry.base == name for part in parts for entry in part.atoms(Element))


def _cut_to(law: base.Distribution, name: sp.Symbol, support: Any) -> base.Distribution:
    """A flat prior has no support of its own, so it heeds the symbol's assumptions too."""
    if isinstance(law, written.Flat) and law.on == REALS and name.assumptions0.get("real"):
        return replace(law, on=support_of(name, support))
    return law if support is None else cut_to(law, support)


def _check_no_namesakes(unknowns: Sequence[sp.Symbol], used: frozenset[sp.Symbol]) -> None:
    """To SymPy, `Symbol("p")` and `Symbol("p", positive=True)` are two symbols."""
    for unknown in unknowns:
        for other in ordered(used.difference(unknowns)):
            if str(other) == str(unknown):
                raise ModelError(
                    f"Two different symbols are called {unknown}: the unknown is "
                    f"{sp.srepr(unknown)}, but the model uses {sp.srepr(other)}.",
                    "Make the symbol once, and use it throughout.",
                )


def names_used(*objects: Any, bound_too: bool = True) -> frozenset[sp.Symbol]:
    """The symbols in whatever a user may pass, with or without the indices of sums."""
    found: set[sp.Symbol] = set()
    for each in objects:
        if isinstance(each, Distribution):
            found |= each._law.names.union(*(part.open_names for part in each._premises))
        elif isinstance(each, sp.Set):
            found |= each.free_symbols
        elif isinstance(each, sp.Basic | sp.MatrixBase):
            expression = from_user(each)
            found |= expression.atoms(sp.Symbol) if bound_too else names_in(expression)
        else:
            found |= names_used(*parts, bound_too=bound_too) if (parts := _parts(each)) else set()
    return frozenset(found)


def _parts(container: Any) -> Sequence[Any]:
    if isinstance(container, Likelihood):
        return [part for sample in container.samples for part in sample]
    if isinstance(container, Mapping):
        return [*container, *container.values()]
    is_listed = isinstance(container, list | tuple) and container
    # Long data are not worth a search, but a support may start with a number.
    is_data = is_listed and len(container) > 2 and isinstance(container[0], int | float)
    return container if is_listed and not is_data else ()


def _check_no_free_index(problem: Problem) -> None:
    """A term for `y[i]` would count one observation, whatever list `y` is given later."""
    parts = sp.Tuple(*(part for law in problem.laws for part in law.distribution.expressions))
    ranges = [node.plate for node in parts.atoms(Reduction)]
    ranges += [plate for law in problem.laws for plate in law.plates]
    sizes = [*(plate.ends for plate in ranges), *(shape_of(array) for array in parts.atoms(Array))]
    settled = names_in(sp.Tuple(*sizes)).union(problem.variables, problem.values)
    for law in (
        law for law in problem.laws if law.variable in (*problem.observed, *problem.values)
    ):
        free = free_indices(sp.Tuple(*law.distribution.expressions))
        for index in ordered(free - settled - {plate.index for plate in law.plates}):
            raise ModelError(
                f"The index {index} in the likelihood has no range.",
                f"Write sympy.Product(…, ({index}, 1, n)), or law.likelihood(y, size=n).",
            )


def _depth(value: Value) -> int:
    if isinstance(value, tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return getattr(value, "ndim", 0)
