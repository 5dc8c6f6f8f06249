"""Estimates that rest on a single cluster, such as that cluster's own effect. The sandwich cannot see their variance.

Weigh each cluster by a number c of its own. A direction of the coefficients that moves the rows of one cluster alone
is then an eigenvector of the weighted information against the plain one, and along it c does not vary.
"""

from dataclasses import dataclass

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batches
from riskset.glm.irls import evaluate
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw, Reweighted

NO_VARIANCE, NO_SHARE = 1e-9, 1e-6


@dataclass(frozen=True)
class _Marks(Draw):
    power: int

    def weights(self, keys: Array) -> Array:
        return (1 + self.uniform(keys)) ** self.power


def single_cluster_directions(batches: Batches, predictor: Predictor) -> Array:
    """As columns of standardised parameters, each of unit information."""
    plain, marked, squared = (evaluate(Reweighted(batches, _Marks(0, 0, k)), predictor).information for k in range(3))
    root = np.linalg.inv(np.linalg.cholesky(plain)).T
    marks, directions = np.linalg.eigh(root.T @ marked @ root)
    directions = root @ directions
    return directions[:, (directions * (squared @ directions)).sum(axis=0) - marks**2 < NO_VARIANCE]


def rests_on(directions: Array, covariance_model: Array) -> Array:
    """Whether each parameter owes some of its variance to these directions."""
    return (directions**2).sum(axis=1) > NO_SHARE * covariance_model.diagonal()
