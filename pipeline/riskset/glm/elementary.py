"""exp and log, to rounding, in a form that the compiler vectorises. Numba's own take one number at a time."""

from math import factorial, sqrt

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import inlined

LARGEST_EXPONENT = 680.0
LOG_2, MANTISSA_BITS, BIAS = float(np.log(2)), 52, 1023
ROOT_HALF = int(np.float64(sqrt(0.5)).view(np.int64))
EXP_SERIES = tuple(1 / factorial(k) for k in reversed(range(13)))
ARTANH_SERIES = tuple(1 / (2 * k + 1) for k in reversed(range(10)))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for k in range(len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inlined
def exponentiate(values: Array) -> None:
    """In place, and held within the LARGEST_EXPONENT. exp(x) is 2**k * exp(x - k * log(2))."""
    for i in range(len(values)):
        x = min(max(values[i], -LARGEST_EXPONENT), LARGEST_EXPONENT)
        k = np.floor(x * (1 / LOG_2) + 0.5)
        power = np.int64((np.int64(np.int32(k)) + BIAS) << MANTISSA_BITS).view(np.float64)
        values[i] = _polynomial(EXP_SERIES, x - k * LOG_2) * power


@inlined
def logarithm(x: float) -> float:
    """Of a normal number or 0. With x = 2**k * m, log(m) is 2 * artanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    k = (bits - ROOT_HALF) >> MANTISSA_BITS
    m = np.int64(bits - (k << MANTISSA_BITS)).view(np.float64)
    z = (m - 1) / (m + 1)
    found = np.float64(np.int32(k)) * LOG_2 + 2 * z * _polynomial(ARTANH_SERIES, z * z)
    return float(found) if x > 0 else -np.inf
