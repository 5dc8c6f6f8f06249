"""Which histories a stored model's risk sets held in each interval."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.plan.models import ModelPlan
from riskset.prediction.stored import StoredModel
from riskset.risksets.cohort import Cohort
from riskset.store.ownership import Object, store_of


class Support(NamedTuple):
    """By variable."""

    ranges: dict[int, Array]  # [lowest or highest, interval]
    levels: dict[int, Array]  # [interval, level]: whether it occurred

    def is_outside(self, batch: Batch) -> Array:
        t, outside = batch.intervals, np.zeros(batch.start[-1], bool)
        for variable, (lowest, highest) in self.ranges.items():
            values = batch.values[variable]
            # Only a value beyond the narrowest interval's range needs a look at its rows.
            suspect = batch.by_row((values < lowest.max()) | (values > highest.min()))
            own, at = batch.by_row(values)[suspect], t[suspect]
            outside[suspect] |= (own < lowest[at]) | (own > highest[at])
        for variable, occurred in self.levels.items():
            if not occurred.all():
                outside |= ~occurred[t, batch.by_row(np.nan_to_num(batch.values[variable]).astype(int))]
        return outside


def support(stored: StoredModel, cohort: Cohort, model: ModelPlan) -> Support:
    factors = [cohort.factors[factor] for factor in model.covariates]
    numbers = {f.names[0]: f.variables[f.names[0]] for f in factors if not f.is_category}
    first, index, size = cohort.intervals.start, cohort.space.index, len(cohort.intervals)
    spells = Object(store_of(stored.results.schema), "spells").path
    common = {"spells": spells, "event_first": stored.kept["event_first"]}
    ranges = np.tile(np.array([[np.inf], [-np.inf]]), (len(numbers), 1, size))
    levels = {}
    with stored.results.connect() as db:
        for row in db.rows("6_prediction/support:ranges", variables=numbers.values(), **common) if numbers else ():
            ranges[:, :, row["t"] - first] = row["ranges"]
        for factor in (factor for factor in factors if factor.is_category):
            ((name, sql),) = factor.variables.items()
            occurred = levels[index[name]] = np.zeros((size, len(factor.levels or ())), bool)
            for row in db.rows("6_prediction/support:levels", variable=sql, **common):
                occurred[row["t"] - first, row["levels"]] = True
    return Support({index[name]: own for name, own in zip(numbers, ranges, strict=True)}, levels)
