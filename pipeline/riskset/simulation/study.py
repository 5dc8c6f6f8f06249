"""What a simulated study consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskset.simulation import Format

Table = dict[str, Any]  # NumPy or Arrow arrays, by column name


@dataclass(frozen=True)
class Study:
    draw: Callable[[np.random.Generator, np.ndarray], dict[str, Table]]  # the tables of the people with these ids
    truth: Mapping[str, Any]  # coefficients by term; where the config has causes, by cause and then term
    people: int
    format: Format
