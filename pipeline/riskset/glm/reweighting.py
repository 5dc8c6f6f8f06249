"""The same batches in another light, such as under weights that are drawn for each independent unit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import exp, factorial
from typing import Any, TypeVar

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches

T = TypeVar("T")

POISSON_CDF = np.cumsum([exp(-1) / factorial(k) for k in range(18)])


@dataclass(frozen=True)
class Reweighted:
    batches: Batches
    reweight: Callable[[Any], Any]

    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.batches.total(_on_reweighted, self.reweight, function, *arguments)


def _on_reweighted(batch: Batch, reweight: Callable[[Any], Any], function: Callable[..., T], *arguments: Any) -> T:
    return function(reweight(batch), *arguments)


@dataclass(frozen=True)
class Draw:
    """A bootstrap sample: each unit counts a Poisson(1) number of times.

    That depends only on its key, so it is the same in any part, batch or order of rows.
    """

    seed: int
    replicate: int

    def __call__(self, batch: Batch) -> Batch:
        own = batch.stretches
        stretches = own and own._replace(weight=own.weight * self.weights(own.key))
        return replace(batch, weight=batch.weight * self.weights(batch.keys), stretches=stretches, is_resampled=True)

    def weights(self, keys: Array) -> Array:
        return POISSON_CDF.searchsorted(self.uniform(keys))

    def uniform(self, keys: Array) -> Array:
        # SplitMix64's finaliser.
        bits = keys + np.random.SeedSequence([self.seed, self.replicate]).generate_state(1, np.uint64)
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
        return (bits ^ (bits >> 31)) / 2.0**64
