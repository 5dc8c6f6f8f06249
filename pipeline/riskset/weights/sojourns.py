"""The time that people are observed, cut at the intervals' boundaries, with the weight that they have in each piece."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled
from riskset.weights.paths import Path

STEEPEST = 20.0
NO_PATH = Path(*np.empty((4, 0)))


class Sojourns(NamedTuple):
    """Each is a stretch's time in one interval, from a share `begin` of it (below 0 for its start) to a share `end`.

    A share f into the interval, the weight is level * exp(slope * f).
    """

    stretch: Array
    stratum: Array  # its interval, with the curves laid end to end
    begin: Array
    end: Array
    outcome: Array  # at its end
    origin: Array  # the person's first spell
    row: Array  # twice its own risk-set row; without one, twice the person's row before plus 1; or else -1
    level: Array
    slope: Array


def sojourns(
    batch: Batch, stretches: Stretches, path: Path, factors: Array, usual_slope: Array, parts_time_zero: bool
) -> Sojourns:
    """The spells' `factors` multiply the `path`. With `parts_time_zero`, time 0 is a sojourn of its own: an event then
    comes before any censoring has acted."""
    most = int((stretches.exit - stretches.entry + 1).sum()) + len(stretches.exit) * parts_time_zero
    found = Sojourns(*(np.empty(most, kind) for kind in "iiddhiidd"))
    count = _walk(
        (batch.person, batch.first, batch.start, factors), path, usual_slope, stretches, parts_time_zero, found
    )
    return Sojourns(*(column[:count] for column in found))


@compiled
def _walk(
    spells: tuple[Array, Array, Array, Array],
    path: Path,
    usual: Array,
    own: Stretches,
    parts_time_zero: bool,
    found: Sojourns,
) -> int:
    (person, first, start, factors), (_, through, levels, slopes) = spells, path
    stretch, strata, begins, ends, outcomes, origins, rows, level, slope = found
    owner, _, curve, entry, entry_share, exit, exit_share, outcome, _, weight, _ = own
    n = s = k = origin = 0
    before, factor = -1, 1.0
    for i in range(len(owner)):
        if i == 0 or owner[i] != owner[i - 1]:
            while s < len(person) and person[s] < owner[i]:
                s, k = s + 1, 0
            origin, before, factor = s, -1, 1.0
        for t in range(entry[i], exit[i] + 1 if weight[i] else 0):
            while s < len(person) and person[s] == owner[i] and first[s] + k < t:
                before, factor = start[s] + k, factors[s]
                s, k = (s + 1, 0) if start[s] + k + 1 == start[s + 1] else (s, k + 1)
            row, own_level, own_slope = 2 * before + 1, 1.0, usual[t]
            if s < len(person) and person[s] == owner[i] and first[s] + k == t:
                row, factor = 2 * (start[s] + k), factors[s]
                if len(levels):
                    own_level, own_slope = levels[start[s] + k], slopes[start[s] + k]
            elif before >= 0 and len(levels):
                own_level = through[before]
            begin, end = entry_share[i] if t == entry[i] else -1.0, exit_share[i] if t == exit[i] else 1.0
            ending = outcome[i] if t == exit[i] else 0
            if parts_time_zero and t == 0 and begin < 0:
                stretch[n], strata[n], origins[n], rows[n] = i, curve[i] * len(usual), origin, row
                begins[n], ends[n], outcomes[n] = begin, 0.0, ending * (end == 0)
                level[n], slope[n], n, begin = weight[i] * factor, 0.0, n + 1, 0.0
            if begin < end:
                stretch[n], strata[n], origins[n], rows[n] = i, curve[i] * len(usual) + t, origin, row
                begins[n], ends[n], outcomes[n] = begin, end, ending
                level[n], slope[n], n = weight[i] * factor * own_level, max(min(own_slope, STEEPEST), -STEEPEST), n + 1
    return n
