"""The time that people are observed, cut where the intervals and their spells are, and the weight that it has."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled
from riskset.weights.paths import Path

NO_PATH = Path(*np.empty((4, 0)))
OWN_ROWS, TIME_ZERO, AFTER_ROW, BEFORE_ROWS = range(4)


class Sojourns(NamedTuple):
    """Each is some whole intervals of one spell, or a stretch's time in one interval, from a share `begin` of it
    (below 0 for its start) to a share `end`."""

    stretch: Array
    stratum: Array  # its first interval, with the curves laid end to end
    length: Array
    begin: Array
    end: Array
    outcome: Array  # at its end
    kind: Array  # whether it has risk-set rows, or lies after one of the person's or before them all
    row: Array  # its first; without one, the person's next
    spell: Array  # whose treatment it has
    origin: Array  # the person's first spell


class Weights(NamedTuple):
    """What sojourns are weighted by. A share f into an interval, the weight is level * exp(slope * f)."""

    of_stretches: Array
    of_spells: Array
    path: Path
    usual_slope: Array


@compiled
def weights_of(own: Sojourns, weights: Weights) -> tuple[Array, Array, Array]:
    """By sojourn: a level and a slope; or, if the third says so, a factor of those of its rows in the path."""
    (of_stretches, of_spells, (_, through, _, _), usual), size = weights, len(own.kind)
    levels, slopes, by_row = np.empty(size), np.zeros(size), np.zeros(size, np.bool_)
    for i, kind in enumerate(own.kind):
        levels[i] = of_stretches[own.stretch[i]] * (of_spells[own.spell[i]] if kind != BEFORE_ROWS else 1.0)
        if kind == TIME_ZERO or len(through) == 0:
            continue
        if kind == OWN_ROWS:
            by_row[i] = True
        else:
            levels[i] *= through[own.row[i] - 1] if kind == AFTER_ROW else 1.0
            slopes[i] = usual[own.stratum[i] % len(usual)]
    return levels, slopes, by_row


def sojourns(batch: Batch, stretches: Stretches, intervals: int, parts_time_zero: bool) -> Sojourns:
    """With `parts_time_zero`, time 0 is a sojourn of its own: an event then comes before any censoring has acted."""
    most = len(batch) + 4 * len(stretches.exit)
    while True:
        found = Sojourns(*(np.empty(most, kind) for kind in "iiiddhbiii"))
        count = _walk((batch.person, batch.first, batch.start), stretches, intervals, parts_time_zero, found)
        if count >= 0:
            return Sojourns(*(column[:count] for column in found))
        most *= 2  # Whole intervals without a row, which are rare, are a sojourn each.


@compiled
def _walk(
    spells: tuple[Array, Array, Array], own: Stretches, intervals: int, parts_time_zero: bool, found: Sojourns
) -> int:
    person, first, start = spells
    stretch, strata, lengths, begins, ends, outcomes, kinds, rows, spell, origins = found
    owner, _, curve, entry, entry_share, exit, exit_share, outcome, _, weight, _ = own
    n = s = origin = 0
    for i in range(len(owner)):
        if i == 0 or owner[i] != owner[i - 1]:
            while s < len(person) and person[s] < owner[i]:
                s += 1
            origin = s
        t, is_at_zero = entry[i] if weight[i] else intervals, parts_time_zero and entry[i] == 0 and entry_share[i] < 0
        while t <= exit[i]:
            while s < len(person) and person[s] == owner[i] and first[s] + start[s + 1] - start[s] <= t:
                s += 1
            has_row = s < len(person) and person[s] == owner[i] and first[s] <= t
            begin, end = entry_share[i] if t == entry[i] else -1.0, exit_share[i] if t == exit[i] else 1.0
            ending, length = outcome[i] if t == exit[i] else 0, 1
            kind = OWN_ROWS if has_row else AFTER_ROW if s > origin else BEFORE_ROWS
            if is_at_zero:
                end, ending, kind, length = 0.0, ending * (end == 0), TIME_ZERO if has_row else BEFORE_ROWS, 0
            elif parts_time_zero and t == 0:
                begin = max(begin, 0.0)
            elif has_row and begin < 0 and t < exit[i]:
                length = min(exit[i], first[s] + start[s + 1] - start[s]) - t
            if begin < end:
                if n == len(stretch):
                    return -1
                stretch[n], strata[n], lengths[n], origins[n] = i, curve[i] * intervals + t, max(length, 1), origin
                begins[n], ends[n], outcomes[n], kinds[n] = begin, end, ending, kind
                rows[n], spell[n], n = start[s] + (t - first[s] if has_row else 0), s - (not has_row), n + 1
            t, is_at_zero = t + length, False
    return n
