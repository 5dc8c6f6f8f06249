"""From arrays by [curve, interval, event] to the rows of the tables of risks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from riskset.engine.tables import Table, ratio
from riskset.engine.totals import Array
from riskset.estimands.uncertainty import Limits
from riskset.risksets.cohort import Cohort
from riskset.risksets.factors import position


@dataclass(frozen=True)
class Frame:
    levels: Array
    t: Array
    events: Array
    reference: int
    reported: list[int]

    @classmethod
    def of(cls, cohort: Cohort, wanted: str | bool | None, t: Array, last: int, has_everyone: bool) -> "Frame":
        """`last` is the interval to report unless the config says."""
        labels, plan = cohort.risk_sets.labels, cohort.plan
        reference = has_everyone + position(wanted, labels, "weights.reference") if labels else 0
        levels = [None, *labels] if has_everyone or not labels else labels
        reported = np.isin(t, plan.reported).nonzero()[0].tolist() if plan.reported else [last]
        return cls(np.array(levels, object), t, np.array(plan.statuses.events, object), reference, reported)

    def rows(self, wanted: Array, columns: Mapping[str, Array], intervals: Sequence[int] | None = None) -> Table:
        """One for each event, of each curve and interval that is `wanted`."""
        shape = (*wanted.shape, len(self.events))
        place = np.broadcast_to(wanted[..., None], shape).nonzero()
        at = place[1] if intervals is None else np.array(intervals, int)[place[1]]
        keys = {"level": self.levels[place[0]], "t": self.t[at], "event": self.events[place[2]]}
        keys["reported"] = np.isin(at, self.reported)
        return keys | {name: np.broadcast_to(own, shape)[place] for name, own in columns.items()}

    def compared(self, wanted: Array) -> Array:
        is_other = np.not_equal(self.levels, np.array(None)) & (np.arange(len(self.levels)) != self.reference)
        return wanted & wanted[self.reference] & is_other[:, None]

    def contrasts(self, wanted: Array, risks: Limits) -> Table:
        values = risks.values
        columns = {"reference": self.levels[[self.reference]], "risk_difference": values - values[self.reference]}
        columns["risk_ratio"] = ratio(values, values[self.reference])
        for name, spread in {"difference": risks.difference(), "ratio": risks.ratio()}.items():
            columns |= {f"{name}_{own}": part for own, part in zip(("std_error", "low", "high"), spread, strict=True)}
        return self.rows(self.compared(wanted), columns)


def risk_columns(risks: Limits) -> dict[str, Array]:
    return {"risk": risks.values, **dict(zip(("std_error", "conf_low", "conf_high"), risks.own("risk"), strict=True))}
