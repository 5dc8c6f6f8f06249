"""A fitted model as an SQL expression of numbers."""

import numpy as np

from riskset.config.quoting import literal
from riskset.engine.totals import Array
from riskset.fits.fitted import Fitted
from riskset.glm.cells import Cells
from riskset.glm.elementary import LARGEST_EXPONENT
from riskset.glm.limits import NO_LIMIT
from riskset.glm.links import EXPONENTIAL, LOGIT
from riskset.glm.terms import NUMERIC
from riskset.risksets.cohort import Cohort

TERMS_IN_A_SUM = 50  # DuckDB limits how deep an expression is.


def odds_of(cohort: Cohort, model: Fitted) -> str:
    predictor, index = model.fit.predictor, cohort.space.index
    design, columns, response = predictor.design, predictor.design.columns, predictor.response

    def at_t(values: Array) -> str:
        return f"{literal(values.tolist())}[t - {cohort.intervals.start - 1}]"

    def looked_up(cells: Cells, values: Array) -> list[str]:
        """For each term, the value of a row's cell."""
        places = [[at_t(cells.of_time[term])] if cells.timed[term] else [] for term in range(len(cells.terms))]
        for term, variable, stride in cells.strides:
            places[term].append(f"value_{variable}::INTEGER * {stride}")
        return [
            f"{literal(values[cells.of_term(k)].tolist())}[{' + '.join(['1', *own])}]" for k, own in enumerate(places)
        ]

    terms = looked_up(design.cells, predictor.slopes[design.places])
    for j, (column, centre, spread) in enumerate(zip(columns.columns, columns.centres, columns.spreads, strict=True)):
        effect = at_t(predictor.effects[:, j] / spread) if j < design.varying else literal(predictor.slopes[j] / spread)
        values = [
            f"(value_{index[name]} - {literal(centre)})"
            if level == NUMERIC
            else f"(value_{index[name]} = {level})::INTEGER"
            for name, level in column
        ]
        terms.append(" * ".join([*values, effect]))
    sums = [" + ".join(terms[k : k + TERMS_IN_A_SUM]) for k in range(0, len(terms), TERMS_IN_A_SUM)]
    odds = f"exp(least(greatest(({') + ('.join(sums)}), -{LARGEST_EXPONENT}), {LARGEST_EXPONENT}))"
    if predictor.link == EXPONENTIAL:
        odds += f" * {'length' if cohort.plan.grid.calendar else at_t(predictor.lengths)}"
    verdicts = predictor.limits.verdicts
    if limits := looked_up(predictor.limits.cells, np.where(verdicts == NO_LIMIT, np.array(None), verdicts)):
        odds = f"CASE least({', '.join(limits)}, NULL) % 2 WHEN 0 THEN 0 WHEN 1 THEN 'inf'::DOUBLE ELSE {odds} END"
    unknown = " OR ".join(f"NOT coalesce(isfinite(value_{variable}), FALSE)" for variable in response.needs)
    odds = f"CASE WHEN {unknown} THEN NULL ELSE {odds} END" if unknown else odds
    return f"CASE {response.eligible} WHEN TRUE THEN {odds} WHEN FALSE THEN 0 END" if response.eligible else odds


def hazard_of(model: Fitted, odds: str) -> str:
    if model.fit.predictor.link == LOGIT:
        return f"1 / (1 + 1 / {odds})"
    return f"CASE WHEN {odds} < 1e-5 THEN {odds} * (1 - {odds} / 2 * (1 - {odds} / 3)) ELSE 1 - exp(-{odds}) END"


def staying_of(model: Fitted, odds: str) -> str:
    return f"(1 / (1 + {odds}))" if model.fit.predictor.link == LOGIT else f"exp(-{odds})"
