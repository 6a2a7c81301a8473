"""A user's priors as laws: named families, kernels, joint formulas and earlier posteriors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import log10
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import (
    Element,
    Plates,
    names_in,
    ordered,
    split_factors,
    uses,
    uses_of,
)
from symbayes.algebra.matrices import (
    Array,
    Det,
    is_matrix,
    name_and_indices,
    name_of,
)
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.support import REALS, Space, Vectors, rank_of
from symbayes.algebra.tidy import factored
from symbayes.api.densities import is_joint
from symbayes.api.distributions import Distribution, by_its_name
from symbayes.api.foreign import recognised
from symbayes.api.formulas import (
    as_formula,
    in_matrices,
    one_factor,
    with_indicators,
)
from symbayes.api.gathering import Gathered, ranges_of
from symbayes.api.numbering import Numbering, free_indices
from symbayes.api.outgoing import originals_in
from symbayes.api.supports import cut_to, space_of, support_of
from symbayes.engine.integrate import integrate
from symbayes.errors import AmbiguityError, LimitError, ModelError, UnsupportedError
from symbayes.families import base, written
from symbayes.families.joint import Joint, NormalCompound
from symbayes.model.problem import Law, Value
from symbayes.notation.limits import MOST_DIGITS


class Priors(Gathered):
    """Adds a law for each unknown."""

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
        facts = Facts().with_unknowns([name_of(x)]).assuming(ranges_of(priors))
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


def _cut_to(law: base.Distribution, name: sp.Symbol, support: Any) -> base.Distribution:
    """A flat prior has no support of its own, so it heeds the symbol's assumptions too."""
    if isinstance(law, written.Flat) and law.on == REALS and name.assumptions0.get("real"):
        return replace(law, on=support_of(name, support))
    return law if support is None else cut_to(law, support)
