"""Bootstrap samples as weights: each person (or cluster) counts a Poisson(1) number of times."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, factorial
from typing import Any, TypeVar

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches

T = TypeVar("T")

POISSON_CDF = np.cumsum([exp(-1) / factorial(k) for k in range(18)])


@dataclass(frozen=True)
class Draw:
    """A unit's count depends only on its key, so it is the same in any part, batch or order of rows."""

    seed: int
    replicate: int

    def __call__(self, keys: Array) -> Array:
        # SplitMix64's finaliser.
        bits = keys + np.random.SeedSequence([self.seed, self.replicate]).generate_state(1, np.uint64)
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
        return POISSON_CDF.searchsorted((bits ^ (bits >> 31)) / 2.0**64)


@dataclass(frozen=True)
class Resampled:
    batches: Batches
    draw: Draw

    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.batches.total(_on_sample, self.draw, function, *arguments)


def _on_sample(batch: Batch, draw: Draw, function: Callable[..., T], *arguments: Any) -> T:
    return function(batch.reweighted(draw), *arguments)
