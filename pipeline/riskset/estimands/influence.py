"""The variance of anything that is made of weighted rows, allowing for every model that was fitted on the way.

A unit's influence is the derivative by its weight: directly, and through each model's coefficients. That is
direct + gradient @ bread @ scores. The gradient and the bread are sums over everybody, so one pass adds up the
squares and products of the direct part and the scores, and they are put together afterwards.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np

from riskset.engine.totals import Array, added
from riskset.glm.batch import Batch, Batches, opening
from riskset.glm.predictor import Predictor
from riskset.glm.scores import ENOUGH_UNITS, add_squares
from riskset.glm.sums import scores_of
from riskset.weights.paths import Paths, Weighting

VALUES_AT_A_TIME = 1 << 22


class Direct(NamedTuple):
    """Some units' direct influence on the outputs of one curve."""

    curve: int
    units: Array
    lines: Array


class Estimand(Protocol):
    """Some outputs for each of several curves."""

    @property
    def shape(self) -> tuple[int, int]:
        """Curves and outputs."""
        ...

    @property
    def lines(self) -> int:
        """How many sums it is made of."""
        ...

    @property
    def everyone(self) -> int | None:
        """The curve that is compared with no other."""
        ...

    def models(self, weighting: Weighting) -> Sequence[str]:
        """Those that it rests on, which come first among the study's."""
        ...

    def add(self, paths: Paths, gradients: Mapping[str, Array]) -> Iterable[Direct]:
        """Adds to the sums' gradient by each model's parameters, as [parameter, line]."""
        ...

    def outputs(self, curve: int, gradient: Array) -> Array:
        """From the gradient of the sums to that of a curve's outputs, as [output, parameter]."""
        ...


class Weighted(Protocol):
    """Models that are fitted on weighted rows."""

    def scores(self, paths: Paths, crossed: Mapping[tuple[str, str], Array]) -> Iterable[tuple[str, Array, Array]]:
        """Each one's name, units and their scores. Adds to its score's gradient by each of the weights' models."""
        ...


class Model(NamedTuple):
    predictor: Predictor
    inverse: Array  # of its information
    kind: str  # censoring, treatment or outcome


class Variances(NamedTuple):
    """By [curve, output]; NaN for a curve that rests on one unit."""

    own: Array
    with_reference: Array


class Influences(NamedTuple):
    variances: list[Variances]
    covariances: dict[str, tuple[Array, Array]]  # of each outcome model: in full, and were its weights fixed
    units: float


class _Moments(NamedTuple):
    squares: Array  # [curve, output]: of the direct influences,
    with_reference: Array  # their products with the reference curve's,
    with_scores: Array  # and with the scores, [curve, output, parameter]
    units: Array  # of each curve
    gradients: dict[str, Array]


class _Sums(NamedTuple):
    moments: tuple[_Moments, ...]
    meat: Array
    crossed: dict[tuple[str, str], Array]
    units: Array  # in the risk sets
    spread: dict[Any, dict[int, Array]]  # the lines so far of the units that are in several batches, by kind and key


class _Lines(NamedTuple):
    """Of some units. n people on one path have n times the influence but only n times its square, so their line is
    their sum over the root of n."""

    scores: Array
    counts: Array
    is_at_risk: Array
    direct: dict[tuple[int, int], tuple[Array, Array]]  # by estimand and curve: which of the units have one, and those


class Study(NamedTuple):
    weighting: Weighting
    models: Mapping[str, Model]  # all that the estimands and the outcome's rows rest on
    outcome: Weighted | None
    estimands: Sequence[tuple[Estimand, int]]  # each with its reference curve

    @property
    def places(self) -> dict[str, slice]:
        """Of each model's parameters among them all."""
        ends = accumulate(len(model.inverse) for model in self.models.values())
        return {
            name: slice(end - len(own.inverse), end) for (name, own), end in zip(self.models.items(), ends, strict=True)
        }


def influences(batches: Batches, study: Study) -> Influences:
    sums, places = batches.total(_sums, study), study.places
    if sums.spread:
        with np.errstate(invalid="ignore", over="ignore"):
            _square(_joined(sums.spread), study, sums)
    bread, units = np.zeros_like(sums.meat), float(sums.units[0])
    correction = units / max(units - 1, 1)
    for name, model in study.models.items():
        bread[places[name], places[name]] = model.inverse
    for (name, other), crossed in sums.crossed.items():
        bread[places[name], places[other]] = study.models[name].inverse @ crossed @ study.models[other].inverse

    def variances(estimand: Estimand, reference: int, moments: _Moments) -> Variances:
        size = moments.with_scores.shape[2]

        def through(curve: int) -> Array:
            """[output, parameter]: the influence of a unit of score."""
            return np.hstack([estimand.outputs(curve, own) for own in moments.gradients.values()]) @ bread[:size, :size]

        def covariance(direct: Array, curve: int, one: Array, other_curve: int, other: Array) -> Array:
            products = one * moments.with_scores[other_curve] + other * (
                moments.with_scores[curve] + one @ sums.meat[:size, :size]
            )
            return direct + products.sum(axis=1)

        found, of_reference = np.empty((2, *estimand.shape)), through(reference)
        for curve in range(estimand.shape[0]):
            own = through(curve)
            found[0, curve] = covariance(moments.squares[curve], curve, own, curve, own).clip(0)
            found[1, curve] = covariance(moments.with_reference[curve], curve, own, reference, of_reference)
        found[:, moments.units < 2 * (estimand.everyone is not None)] = np.nan
        return Variances(*found * correction)

    def covariances(own: slice) -> tuple[Array, Array]:
        full, fixed = bread[own] @ sums.meat @ bread[own].T, bread[own, own] @ sums.meat[own, own] @ bread[own, own]
        return full * correction, fixed * correction

    with np.errstate(invalid="ignore", over="ignore"):
        return Influences(
            [variances(*own, moments) for own, moments in zip(study.estimands, sums.moments, strict=True)],
            {name: covariances(places[name]) for name, model in study.models.items() if model.kind == "outcome"},
            units,
        )


def _sums(batch: Batch, study: Study) -> _Sums:
    sizes = {name: len(model.inverse) for name, model in study.models.items()}
    size, outcomes = sum(sizes.values()), [name for name, model in study.models.items() if model.kind == "outcome"]

    def moments(estimand: Estimand) -> _Moments:
        shape = estimand.shape
        gradients = {name: np.zeros((sizes[name], estimand.lines)) for name in estimand.models(study.weighting)}
        size = sum(map(len, gradients.values()))
        return _Moments(np.zeros(shape), np.zeros(shape), np.zeros((*shape, size)), np.zeros(shape[0]), gradients)

    crossed = {
        (one, other): np.zeros((sizes[one], sizes[other]))
        for one in outcomes
        for other in sizes
        if other not in outcomes
    }
    sums = _Sums(tuple(moments(own) for own, _ in study.estimands), np.zeros((size, size)), crossed, np.zeros(1), {})
    width = size + sum(4 * own.shape[1] for own, _ in study.estimands)
    # Where some have no weight, the outputs are not known, and neither are their variances.
    with np.errstate(invalid="ignore", over="ignore"):
        for piece in batch.pieces(max(VALUES_AT_A_TIME // max(width, 1), min(size, ENOUGH_UNITS) // 4, 1)):
            lines, keys = _lines(Paths(piece, study.weighting), study, sums)
            if batch.is_spread:
                sums.spread.update(added(sums.spread, _by_key(lines, keys)))
            else:
                _square(lines, study, sums)
    return sums


def _lines(paths: Paths, study: Study, sums: _Sums) -> tuple[_Lines, Array]:
    """With the units' keys. Adds to the gradients."""
    batch, places, stretches = paths.batch, study.places, paths.batch.stretches
    opens = opening(batch.unit).nonzero()[0]
    units = batch.unit[opens]
    at_risk: Array | slice = slice(None)
    if stretches and not np.array_equal(units, observed := stretches.unit[opening(stretches.unit)]):
        units = np.union1d(units, observed)
        at_risk = units.searchsorted(batch.unit[opens])
    scores, counts, keys = np.zeros((len(units), len(sums.meat))), np.ones(len(units)), np.zeros(len(units), np.uint64)
    is_at_risk = np.zeros(len(units), bool)
    counts[at_risk], is_at_risk[at_risk] = batch.count[opens], True
    if batch.is_spread:
        keys[at_risk] = batch.keys[opens]
        if stretches:
            keys[units.searchsorted(stretches.unit)] = stretches.key
    for name, (predictor, _, kind) in study.models.items():
        if kind != "outcome" and len(predictor.design):
            scores[at_risk, places[name]] = scores_of(batch.first_rows() if kind == "treatment" else batch, predictor)
    for name, own_units, lines in study.outcome.scores(paths, sums.crossed) if study.outcome else ():
        scores[slice(None) if len(own_units) == len(units) else units.searchsorted(own_units), places[name]] = lines
    direct = {}
    for number, ((estimand, _), moments) in enumerate(zip(study.estimands, sums.moments, strict=True)):
        for curve, own_units, lines in estimand.add(paths, moments.gradients):
            own = units.searchsorted(own_units)
            direct[number, curve] = own, lines / np.sqrt(counts[own])[:, None] if counts.max(initial=1) > 1 else lines
    return _Lines(scores, counts, is_at_risk, direct), keys


def _square(lines: _Lines, study: Study, sums: _Sums) -> None:
    add_squares(lines.scores, sums.meat)
    sums.units[...] += lines.counts[lines.is_at_risk].sum()
    shared = [np.ascontiguousarray(lines.scores[:, : own.with_scores.shape[2]]) for own in sums.moments]
    for (number, curve), (own, direct) in lines.direct.items():
        (estimand, reference), moments, scores = study.estimands[number], sums.moments[number], shared[number]
        moments.squares[curve] += np.einsum("ij,ij->j", direct, direct)
        moments.with_scores[curve] += direct.T @ (scores if len(own) == len(scores) else scores[own])
        moments.units[curve] += lines.counts[own].sum()
        if curve not in (reference, estimand.everyone) and (number, reference) in lines.direct:
            referring, others = lines.direct[number, reference]
            _, here, there = np.intersect1d(own, referring, True, True)
            moments.with_reference[curve] += np.einsum("ij,ij->j", direct[here], others[there])


def _by_key(lines: _Lines, keys: Array) -> dict[Any, dict[int, Array]]:
    kinds: dict[Any, tuple[Any, Array]] = {
        "scores": (..., lines.scores),
        "at risk": (..., lines.is_at_risk.astype(int)),
    }
    return {
        kind: dict(zip(keys[own].tolist(), found, strict=True)) for kind, (own, found) in (kinds | lines.direct).items()
    }


def _joined(spread: Mapping[Any, Mapping[int, Array]]) -> _Lines:
    keys = np.array(sorted(spread["scores"]), np.uint64)
    found = {
        kind: (keys.searchsorted(np.array(sorted(own), np.uint64)), np.array([own[key] for key in sorted(own)]))
        for kind, own in spread.items()
        if own
    }
    (_, scores), (_, at_risk) = found.pop("scores"), found.pop("at risk")
    return _Lines(scores, np.ones(len(keys)), at_risk > 0, found)
