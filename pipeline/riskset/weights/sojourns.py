"""The time that people are observed, cut at the intervals' boundaries, with the weight that they have in each piece."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled
from riskset.weights.paths import Path

STEEPEST = 20.0


class Sojourns(NamedTuple):
    """Each is a stretch's time in one interval, from a share `begin` of it (below 0 for its start) to a share `end`.

    A share f into the interval, the weight is level * exp(slope * f).
    """

    stretch: Array
    t: Array
    begin: Array
    end: Array
    outcome: Array  # at its end
    row: Array  # twice its own risk-set row; without one, twice the person's row before plus 1; or else -1
    level: Array
    slope: Array


def sojourns(
    batch: Batch, stretches: Stretches, path: Path | None, usual_slope: Array, parts_time_zero: bool
) -> Sojourns:
    """Without a `path`, only sampling weights count. With `parts_time_zero`, time 0 is a sojourn of its own: an event
    then comes before any censoring has acted."""
    most = int((stretches.exit - stretches.entry + 1).sum()) + len(stretches.exit) * parts_time_zero
    found = Sojourns(*(np.empty(most, kind) for kind in "iiddhidd"))
    spells = batch.person if path else batch.person[:0], batch.first, batch.start
    count = _walk(spells, path or Path(*np.empty((4, 0))), usual_slope, stretches, parts_time_zero, found)
    return Sojourns(*(column[:count] for column in found))


@compiled
def _walk(
    spells: tuple[Array, Array, Array], path: Path, usual: Array, own: Stretches, parts_time_zero: bool, found: Sojourns
) -> int:
    (person, first, start), (_, through, levels, slopes) = spells, path
    stretch, interval, begins, ends, outcomes, rows, level, slope = found
    owner, _, _, entry, entry_share, exit, exit_share, outcome, weight, _ = own
    n = s = k = 0
    before = -1
    for i in range(len(owner)):
        if i == 0 or owner[i] != owner[i - 1]:
            before = -1
            while s < len(person) and person[s] < owner[i]:
                s, k = s + 1, 0
        for t in range(entry[i], exit[i] + 1 if weight[i] else 0):
            while s < len(person) and person[s] == owner[i] and first[s] + k < t:
                before = start[s] + k
                s, k = (s + 1, 0) if start[s] + k + 1 == start[s + 1] else (s, k + 1)
            begin, end = entry_share[i] if t == entry[i] else -1.0, exit_share[i] if t == exit[i] else 1.0
            ending = outcome[i] if t == exit[i] else 0
            if parts_time_zero and t == 0 and begin < 0:
                stretch[n], interval[n], begins[n], ends[n], outcomes[n] = i, t, begin, 0.0, ending * (end == 0)
                rows[n], level[n], slope[n], n, begin = -1, weight[i], 0.0, n + 1, 0.0
            if end <= begin:
                continue
            stretch[n], interval[n], begins[n], ends[n], outcomes[n] = i, t, begin, end, ending
            if s < len(person) and person[s] == owner[i] and first[s] + k == t:
                rows[n], level[n], slope[n] = 2 * (start[s] + k), levels[start[s] + k], slopes[start[s] + k]
            elif before >= 0:
                rows[n], level[n], slope[n] = 2 * before + 1, through[before], usual[t]
            else:
                rows[n], level[n], slope[n] = -1, 1.0, usual[t]
            level[n], slope[n], n = weight[i] * level[n], max(min(slope[n], STEEPEST), -STEEPEST), n + 1
    return n
