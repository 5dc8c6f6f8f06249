"""What the data's geometry rules out: columns that repeat others, and directions that separate."""

from dataclasses import replace

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.glm.batch import Batch, Batches
from riskset.glm.predictor import Predictor

# The share of a column's weighted sum of squares that the earlier columns must leave unexplained.
ALIASED = 1e-11
NOTICEABLE = 1e-4


def correlations(information: Array) -> tuple[Array, Array]:
    """The matrix with a unit diagonal, and the roots that it was divided by."""
    roots = np.sqrt(information.diagonal())
    roots = np.where(roots > 0, roots, 1)
    return information / np.outer(roots, roots), roots


def smallest_pivot(scaled: Array) -> float:
    try:
        return float(np.linalg.cholesky(scaled).diagonal().min(initial=1) ** 2)
    except np.linalg.LinAlgError:
        return 0.0


def aliases(information: Array) -> dict[int, list[int]]:
    """Each column that earlier ones determine, with those."""
    scaled, _ = correlations(information)
    if smallest_pivot(scaled) > ALIASED:
        return {}
    found = {}
    inverse_root = np.zeros_like(scaled)  # of the columns kept so far
    for k in range(len(scaled)):
        projection = inverse_root[:k, :k] @ scaled[k, :k]
        weights = projection @ inverse_root[:k, :k]
        unexplained = scaled[k, k] - projection @ projection
        if unexplained > ALIASED:
            inverse_root[k, : k + 1] = np.append(-weights, 1) / np.sqrt(unexplained)
        else:
            found[k] = (np.abs(weights) > NOTICEABLE).nonzero()[0].tolist()
    return found


def overlap(batches: Batches, predictor: Predictor, direction: Array) -> float:
    """The furthest that `direction` moves any row's linear predictor away from its outcome.

    If that is nothing, the likelihood rises for ever along it: the outcomes are separated.
    """
    return float(np.log(batches.total(_worst_odds, replace(predictor, beta=direction)).value))


def _worst_odds(batch: Batch, predictor: Predictor) -> Largest:
    rows, worst = predictor.response.rows(batch), 1.0
    for block in predictor.blocks(batch, rows):
        lengths = np.diff(block.start)
        within = np.arange(len(block.odds)) - np.repeat(block.start[:-1], lengths)
        fitted = np.repeat(block.fitted, lengths)
        ones = (within == fitted - 1) & np.repeat(rows.ones[block.spells], lengths)
        live = (within < fitted) & (block.odds > 0) & (block.odds < np.inf)
        worst = max(worst, block.odds[live & ~ones].max(initial=1), 1 / block.odds[live & ones].min(initial=1))
    return Largest(worst)
