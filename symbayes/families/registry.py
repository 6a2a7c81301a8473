"""Every named family, and how a name is looked up."""

import re

from symbayes.families.base import Family
from symbayes.families.bernoulli import Bernoulli
from symbayes.families.beta import Beta
from symbayes.families.beta_binomial import BetaBinomial
from symbayes.families.beta_negative_binomial import BetaNegativeBinomial
from symbayes.families.beta_prime import BetaPrime
from symbayes.families.binomial import Binomial
from symbayes.families.categorical import Categorical
from symbayes.families.cauchy import Cauchy
from symbayes.families.chi_squared import ChiSquared
from symbayes.families.dirichlet import Dirichlet
from symbayes.families.dirichlet_multinomial import DirichletMultinomial
from symbayes.families.discrete_uniform import DiscreteUniform
from symbayes.families.exponential import Exponential
from symbayes.families.exponential_tilt import ExponentialTilt
from symbayes.families.gamma import Gamma
from symbayes.families.generalized_inverse_gaussian import GeneralizedInverseGaussian
from symbayes.families.geometric import Geometric
from symbayes.families.half_cauchy import HalfCauchy
from symbayes.families.half_normal import HalfNormal
from symbayes.families.hypergeometric import Hypergeometric
from symbayes.families.inverse_gamma import InverseGamma
from symbayes.families.inverse_gaussian import InverseGaussian
from symbayes.families.inverse_wishart import InverseWishart
from symbayes.families.joint import (
    NormalGamma,
    NormalInverseGamma,
    NormalInverseWishart,
    NormalWishart,
)
from symbayes.families.laplace import Laplace
from symbayes.families.log_normal import LogNormal
from symbayes.families.logistic import Logistic
from symbayes.families.lomax import Lomax
from symbayes.families.multinomial import Multinomial
from symbayes.families.mv_normal import MvNormal
from symbayes.families.mv_student_t import MvStudentT
from symbayes.families.nakagami import Nakagami
from symbayes.families.negative_binomial import NegativeBinomial
from symbayes.families.normal import Normal
from symbayes.families.pareto import Pareto
from symbayes.families.poisson import Poisson
from symbayes.families.power_law import PowerLaw
from symbayes.families.rayleigh import Rayleigh
from symbayes.families.scaled_inv_chi_squared import ScaledInvChiSquared
from symbayes.families.student_t import StudentT
from symbayes.families.uniform import Uniform
from symbayes.families.von_mises import VonMises
from symbayes.families.weibull import Weibull
from symbayes.families.wishart import Wishart

FAMILIES: tuple[type[Family], ...] = (
    Bernoulli,
    Uniform,
    DiscreteUniform,
    Normal,
    HalfNormal,
    Beta,
    Gamma,
    Exponential,
    ChiSquared,
    InverseGamma,
    ScaledInvChiSquared,
    LogNormal,
    Pareto,
    Lomax,
    BetaPrime,
    StudentT,
    Cauchy,
    HalfCauchy,
    Laplace,
    Logistic,
    Rayleigh,
    Weibull,
    Nakagami,
    InverseGaussian,
    GeneralizedInverseGaussian,
    VonMises,
    Poisson,
    Binomial,
    Geometric,
    NegativeBinomial,
    BetaBinomial,
    BetaNegativeBinomial,
    Hypergeometric,
    Categorical,
    Multinomial,
    Dirichlet,
    DirichletMultinomial,
    MvNormal,
    MvStudentT,
    Wishart,
    InverseWishart,
    NormalGamma,
    NormalInverseGamma,
    NormalWishart,
    NormalInverseWishart,
)
"""Where two families hold the same law, the earlier one gives it its name."""

NAMELESS: tuple[type[Family], ...] = (PowerLaw, ExponentialTilt)
"""Families that the engine recognises for their formulas, but that no user writes."""


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).replace("inverse", "inv")


_BY_NAME = {_plain(name): f for f in FAMILIES for name in (f.__name__, *f.aliases)}


def family_named(name: str) -> type[Family] | None:
    """Names ignore case, underscores and hyphens, and `Inv` is `Inverse`."""
    return _BY_NAME.get(_plain(name))
