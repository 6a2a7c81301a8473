"""Rank-normalised split R-hat and effective sample sizes.

They follow Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Arrays are (chain, draw, …),
and a result is nan for a component that never varies.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from symbayes.numerics.floats.scope import Floats

HIGHEST_RHAT = 1.01
LEAST_ESS = 400
_NUMBERS_AT_ONCE = 2**20


class Diagnosis(NamedTuple):
    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats


def diagnose(draws: Floats) -> Diagnosis:
    columns = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    found = np.full((3, len(columns)), np.nan)
    step = max(1, _NUMBERS_AT_ONCE // (draws.shape[0] * draws.shape[1]))
    with np.errstate(all="ignore"):
        for start in range(0, len(columns) if draws.shape[1] >= 8 else 0, step):
            found[:, start : start + step] = _diagnosed(columns[start : start + step])
    return Diagnosis(*found.reshape(3, *draws.shape[2:]))


def effective_size(draws: Floats) -> float:
    """How many independent draws would give the mean of these (chain, draw) values as well."""
    with np.errstate(all="ignore"):
        return float(_effective(_halved(draws[None]))[0])


def _diagnosed(columns: Floats) -> Floats:
    halves = _halved(columns)
    low, middle, high = np.quantile(columns, [0.05, 0.5, 0.95], axis=(1, 2), keepdims=True)
    scores = _normal_scores(halves)
    rhat = np.fmax(_rhat(scores), _rhat(_normal_scores(np.abs(halves - middle))))
    tail = np.fmin(_effective((halves <= low) * 1.0), _effective((halves <= high) * 1.0))
    varies = columns.max(axis=(1, 2)) > columns.min(axis=(1, 2))
    return np.where(varies, [rhat, _effective(scores), tail], np.nan)


def _halved(columns: Floats) -> Floats:
    half = columns.shape[-1] // 2
    return np.concatenate([columns[..., :half], columns[..., -half:]], axis=1)


def _normal_scores(columns: Floats) -> Floats:
    """The normal quantile of each draw's rank. Ties share their mean rank."""
    flat = columns.reshape(len(columns), -1)
    count, order = flat.shape[1], flat.argsort(axis=1)
    ranked, places = np.take_along_axis(flat, order, axis=1), np.arange(count)
    changes = ranked[:, 1:] != ranked[:, :-1]
    first = np.maximum.accumulate(np.where(np.pad(changes, [(0, 0), (1, 0)]), places, 0), axis=1)
    ends = np.where(np.pad(changes, [(0, 0), (0, 1)]), places, count - 1)
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    table = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, table[first + last], axis=1)
    return scores.reshape(columns.shape)


def _variances(columns: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and of all the draws together."""
    length, within = columns.shape[-1], columns.var(axis=-1, ddof=1).mean(axis=-1)
    return within, within * (length - 1) / length + columns.mean(axis=-1).var(axis=-1, ddof=1)


def _rhat(columns: Floats) -> Floats:
    within, whole = _variances(columns)
    return np.where(whole > 1e-20, np.sqrt(whole / np.where(within > 1e-20, within, 0)), np.nan)


def _effective(columns: Floats) -> Floats:
    """By Geyer's initial monotone sequence of autocorrelations, taken in pairs."""
    chains, length = columns.shape[1:]
    spectrum = np.fft.rfft(columns - columns.mean(axis=-1, keepdims=True), 2 * length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariances = np.fft.irfft(power)[:, : length - length % 2] / length
    within, whole = (variance[:, None] for variance in _variances(columns))
    correlations = 1 - (within - covariances) / whole
    correlations[:, 0] = 1
    pairs = correlations[:, ::2] + correlations[:, 1::2]
    time = 2 * np.maximum(np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1) - 1
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
