"""Draws of vectors and matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sympy import Expr

from symbayes.algebra.matrices import Inverse, inverse, multiply, ones, shape_of
from symbayes.algebra.support import Space
from symbayes.answers.sampling.batches import BatchCompiler, Drawer, State
from symbayes.answers.sampling.direct.generators import TINY, Rng, Size, gamma
from symbayes.families.arrays.dirichlet import Dirichlet
from symbayes.families.arrays.dirichlet_multinomial import DirichletMultinomial
from symbayes.families.arrays.inverse_wishart import InverseWishart
from symbayes.families.arrays.multinomial import Multinomial
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.arrays.mv_student_t import MvStudentT
from symbayes.families.arrays.wishart import Wishart
from symbayes.families.base import Distribution
from symbayes.numerics.floats.matrices import is_diagonal
from symbayes.numerics.floats.scope import Floats

Maker = Callable[[Rng, State, Size], Floats]
"""Its size has the batch, the plates and the length of a vector."""


def array_drawer(law: Distribution, support: Space, compiler: BatchCompiler) -> Drawer | None:
    length = compiler.whole(support.size)
    if (make := _maker(law, compiler)) is None:
        return None
    square = isinstance(law, Wishart) or (law.ellipse and not is_diagonal(law.ellipse.spread))

    def draw(rng: Rng, state: State, count: int) -> Floats:
        size = (count, *compiler.shape, length)
        try:
            return make(rng, state, size)
        except ValueError:  # NumPy refuses a parameter that is out of range, or a singular matrix.
            return np.full((*size, length) if isinstance(law, Wishart) else size, np.nan)

    return compiler.in_batches(draw, length**2 if square else length)


def _maker(law: Distribution, compiler: BatchCompiler) -> Maker | None:
    if isinstance(law, MvNormal):
        centre, noise = compiler.vector(law.centre), _noise(law.cov, compiler)
        return lambda rng, state, size: centre(state) + noise(rng, state, size)
    if isinstance(law, MvStudentT):
        loc, df, noise = (
            compiler.vector(law.loc),
            compiler.vector(law.df),
            _noise(law.scale, compiler),
        )

        def student(rng: Rng, state: State, size: Size) -> Floats:
            half = df(state) / 2
            stretch = np.sqrt(half / gamma(rng, (*size[:-1], 1), half))
            return loc(state) + stretch * noise(rng, state, size)

        return student
    if isinstance(law, Wishart):
        return _wishart(law, compiler)
    if isinstance(law, Dirichlet):
        return _dirichlet(law.alpha, compiler)
    if isinstance(law, DirichletMultinomial):
        return _multinomial(law.n, _dirichlet(law.alpha, compiler), compiler)
    if isinstance(law, Multinomial):
        chances = compiler.vector(law.p)
        return _multinomial(law.n, lambda rng, state, size: chances(state), compiler)
    return None


def _root(matrix: Floats) -> Any:
    """An R with R R' equal to the matrix, even one that rounding has made singular."""
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrix)
        slack = 1e-12 * values[..., -1:]
        return vectors * np.sqrt(np.where(values < -slack, np.nan, np.abs(values)))[..., None, :]


def _noise(cov: Expr, compiler: BatchCompiler) -> Maker:
    """Centred normals, through the covariance or the precision, whichever needs less inverting."""
    if is_diagonal(cov):
        variances = compiler.vector(multiply(cov, ones(shape_of(cov)[0])))
        return lambda rng, state, size: np.sqrt(variances(state)) * rng.standard_normal(size)
    by_precision = inverse(cov).count(Inverse) < cov.count(Inverse)
    matrix = compiler.values(inverse(cov) if by_precision else cov)

    def make(rng: Rng, state: State, size: Size) -> Floats:
        root, white = _root(matrix(state)), rng.standard_normal((*size, 1))
        if by_precision and root.size == size[-1] ** 2:
            rows = white.reshape(-1, size[-1])
            return np.linalg.solve(root.reshape(size[-1], -1).T, rows.T).T.reshape(size)
        return (np.linalg.solve(root.mT, white) if by_precision else root @ white)[..., 0]

    return make


def _wishart(law: Wishart, compiler: BatchCompiler) -> Maker:
    """Bartlett's decomposition."""
    df, scale = compiler.vector(law.df), compiler.values(law.scale)

    def make(rng: Rng, state: State, size: Size) -> Floats:
        places = np.arange(size[-1])
        triangle = np.tril(rng.standard_normal((*size, size[-1])))
        triangle[..., places, places] = np.sqrt(2 * gamma(rng, size, (df(state) - places) / 2))
        root = _root(scale(state))
        if isinstance(law, InverseWishart):
            factor = np.linalg.solve(triangle, root.mT).mT
        else:
            factor = root @ triangle
        return factor @ factor.mT

    return make


def _dirichlet(alpha: Expr, compiler: BatchCompiler) -> Maker:
    """In logs, since gammas with small shapes may all underflow."""
    concentrations = compiler.vector(alpha)

    def make(rng: Rng, state: State, size: Size) -> Floats:
        shapes = concentrations(state)
        logs = np.log(gamma(rng, size, shapes + 1)) - rng.standard_exponential(size) / shapes
        return np.maximum(softmax(logs, axis=-1), TINY)

    return make


def _multinomial(n: Expr, chances: Maker, compiler: BatchCompiler) -> Maker:
    trials = compiler.values(n)

    def make(rng: Rng, state: State, size: Size) -> Floats:
        whole = np.nan_to_num(trials(state)).astype(np.int64)
        shares = np.where(compiler.used[..., None], chances(rng, state, size), 1 / size[-1])
        return rng.multinomial(whole, shares, size[:-1]).astype(float)

    return make
