"""The variance of any estimand that is made of weighted rows, allowing for the weights being estimated.

A unit's influence is the derivative by its weight: directly, and through each model's coefficients. That is
direct + gradient @ inverse information @ score. The gradient is a sum over everybody, so one pass adds up the
squares and products of the two parts, and they are put together afterwards.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled
from riskset.glm.scores import ENOUGH_UNITS
from riskset.glm.sums import unit_scores
from riskset.weights.gradient import Effects, add_gradient
from riskset.weights.paths import Weighting
from riskset.weights.sojourns import Sojourns

VALUES_AT_A_TIME = 1 << 19


class Estimand(Protocol):
    """Some outputs for each of several curves, of which curve 0 is everyone's."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """Curves, intervals and channels."""
        ...

    def effects(self, batch: Batch, weighting: Weighting) -> tuple[Sojourns, Effects]: ...

    def outputs(self, curves: Array, changes: Array) -> Array:
        """From [line, interval, channel] to the change in each output, where each line is of one curve."""
        ...


class Variances(NamedTuple):
    """By [curve, output]; NaN for a curve that rests on one unit."""

    own: Array
    with_reference: Array
    units: float


class _Sums(NamedTuple):
    squares: Array  # [curve, output]: of the direct influences,
    with_reference: Array  # their products with the reference curve's,
    with_scores: Array  # and with the scores, [curve, output, parameter]
    meat: Array
    gradients: tuple[Array, ...]  # each model's, [curve, interval, channel, parameter]
    units: Array  # in the risk sets, and then of each curve


def variances(
    batches: Batches, estimand: Estimand, weighting: Weighting, inverses: Sequence[Array], reference: int
) -> Variances:
    """`inverses` are those of the causes' information."""
    sums, (curves, _, _) = batches.total(_sums, estimand, weighting, reference), estimand.shape

    def through(curve: int) -> Array:
        """[output, parameter]: the influence of a unit of score."""
        own = [gradient[curve].transpose(2, 0, 1).copy() for gradient in sums.gradients]
        return np.hstack(
            [estimand.outputs(np.full(len(one), curve), one).T @ a for one, a in zip(own, inverses, strict=True)]
        )

    def covariance(direct: Array, curve: int, one: Array, other_curve: int, other: Array) -> Array:
        return direct + (one * sums.with_scores[other_curve] + other * (sums.with_scores[curve] + one @ sums.meat)).sum(
            axis=1
        )

    found, of_reference, units = np.empty((2, *sums.squares.shape)), through(reference), sums.units[0]
    for curve in range(curves):
        own = through(curve)
        found[0, curve] = covariance(sums.squares[curve], curve, own, curve, own).clip(0)
        found[1, curve] = covariance(sums.with_reference[curve], curve, own, reference, of_reference)
    found[:, sums.units[1:] < 2] = np.nan
    found *= units / max(units - 1, 1)
    return Variances(found[0], found[1], units)


def _sums(batch: Batch, estimand: Estimand, weighting: Weighting, reference: int) -> _Sums:
    (curves, intervals, channels), sizes = estimand.shape, [len(cause.predictor.design) for cause in weighting.causes]
    outputs, size = estimand.outputs(np.zeros(1, int), np.zeros((1, intervals, channels))).shape[1], sum(sizes)
    sums = _Sums(
        squares=np.zeros((curves, outputs)),
        with_reference=np.zeros((curves, outputs)),
        with_scores=np.zeros((curves, outputs, size)),
        meat=np.zeros((size, size)),
        gradients=tuple(np.zeros((curves, intervals, channels, own)) for own in sizes),
        units=np.zeros(1 + curves),
    )
    most = max(VALUES_AT_A_TIME // (2 * intervals * channels + size), min(size, ENOUGH_UNITS) // 4, 1)
    # Where some have no weight, the outputs are not known, and neither are their variances.
    with np.errstate(invalid="ignore", over="ignore"):
        for piece in batch.pieces(most):
            _add_piece(piece, estimand, weighting, reference, sums)
    return sums


def _add_piece(batch: Batch, estimand: Estimand, weighting: Weighting, reference: int, sums: _Sums) -> None:
    stretches, (curves, intervals, channels) = batch.stretches, estimand.shape
    assert stretches is not None
    own, effects = estimand.effects(batch, weighting)
    at_risk = np.unique(batch.unit)
    units = np.union1d(at_risk, stretches.unit)
    scores = np.zeros((len(units), len(sums.meat)))
    if len(batch):
        scores[units.searchsorted(at_risk)] = np.hstack([unit_scores(batch, one.predictor) for one in weighting.causes])
        for cause, gradient in zip(weighting.causes, sums.gradients, strict=True):
            add_gradient(batch, cause, own, effects, gradient)

    # A line is a unit in a curve, and they are in order of curve.
    unit = units.searchsorted(stretches.unit)
    keys, lines = np.unique(np.stack([unit, (stretches.group + 1) * len(units) + unit], axis=1), return_inverse=True)
    changes, (line_curve, line_unit) = np.zeros((len(keys), intervals, channels)), np.divmod(keys, len(units))
    _add_direct(own.stretch, own.t, lines.reshape(-1, 2), effects, changes)
    direct, ends = estimand.outputs(line_curve, changes), line_curve.searchsorted(np.arange(curves + 1))
    referring = slice(ends[reference], ends[reference + 1])
    for curve in np.unique(line_curve):
        its = slice(ends[curve], ends[curve + 1])
        sums.squares[curve] += np.einsum("ij,ij->j", direct[its], direct[its])
        sums.with_scores[curve] += direct[its].T @ scores[line_unit[its]]
        if curve not in (0, reference):
            _, here, there = np.intersect1d(line_unit[its], line_unit[referring], True, True)
            sums.with_reference[curve] += np.einsum("ij,ij->j", direct[its][here], direct[referring][there])
    sums.meat[...] += scores.T @ scores
    sums.units[...] += [len(at_risk), *np.diff(ends)]


@compiled
def _add_direct(stretch: Array, t: Array, lines: Array, effects: Effects, changes: Array) -> None:
    """A unit's weight multiplies its sojourns', so its direct influence is the sum of their effects."""
    curves, of_level, _ = effects
    for i in range(len(t)):
        for side in range(2):
            for channel in range(changes.shape[2] if curves[i, side] >= 0 else 0):
                changes[lines[stretch[i], side], t[i], channel] += of_level[i, side, channel]
