"""Tests and 95% limits: normal, or with few independent units t and F."""

import numpy as np
from scipy import special

from riskset.engine.totals import Array


def critical_value(degrees_of_freedom: float = np.inf) -> float:
    return float(special.stdtrit(degrees_of_freedom, 0.975))


def p_value(wald: Array | float, terms: int, degrees_of_freedom: float = np.inf) -> Array:
    """Of a Wald statistic for this many terms."""
    if degrees_of_freedom == np.inf:
        return np.asarray(special.chdtrc(terms, wald))
    # Hotelling's T-squared. Taking wald / terms for F would reject a fifth of true hypotheses with five clusters.
    left = degrees_of_freedom - terms + 1
    return np.asarray(special.fdtrc(terms, left, wald / terms * left / degrees_of_freedom))
