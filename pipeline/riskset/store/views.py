"""The views that expand spells on demand. Each fitted model is written into them as an expression of numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from riskset.config.quoting import identifier, literal
from riskset.engine.templates import render
from riskset.engine.totals import Array
from riskset.fits.fitted import Fitted
from riskset.glm.cells import Cells
from riskset.glm.limits import NO_LIMIT
from riskset.glm.links import EXPONENTIAL, LOGIT
from riskset.glm.predictor import LARGEST_EXPONENT
from riskset.glm.terms import NUMERIC
from riskset.risksets.cohort import Cohort
from riskset.risksets.views import risk_set_views

TERMS_IN_A_SUM = 50  # DuckDB limits how deep an expression is.


def views(
    cohort: Cohort, models: Sequence[Fitted], spells: str, truncation: Mapping[str, tuple[float, float]] | None
) -> dict[str, str]:
    order, plan = cohort.order, cohort.plan

    def scored(own: Sequence[Fitted], last_t: str) -> str:
        factors = [cohort.factors[factor] for model in own for factor in model.plan.covariates]
        variables = {f"value_{cohort.space.index[name]}": sql for one in factors for name, sql in one.variables.items()}
        odds = {f"odds_{number}": _odds(cohort, model) for number, model in enumerate(own)}
        return render("4_results/scored", spells=spells, variables=variables, odds=odds, last_t=last_t)

    def hazards(model: Fitted, label: str = "") -> str:
        response = order.response(model.plan)
        fitted = {"hazard": _hazard(model, "odds_0"), "path_uncensored": _along(_staying(model, "odds_0"))}
        return render(
            "4_results/hazards", scored=scored([model], response.last_t), ones=response.ones, label=label, **fitted
        )

    labelled = [hazards(model, f"{literal(model.plan.name)} AS model, ") for model in models]
    found = risk_set_views(order, spells) | {
        "hazards": hazards(models[0]),
        "model_hazards": "\nUNION ALL\n".join(labelled),
    }
    if truncation:
        weighing = [model for model in models if model.plan.is_for_weights]
        factors: dict[bool, list[str]] = {True: [], False: []}
        for number, model in enumerate(weighing):
            factor, is_numerator = _staying(model, f"odds_{number}"), model.plan.role == "numerator"
            within = f"CASE WHEN t <= {order.response(model.plan).last_t} THEN {factor} ELSE 1 END"
            factors[is_numerator].append(factor if is_numerator else within)
        found["weights"] = render(
            "4_results/weights",
            scored=scored(weighing, "last_t"),
            staying=" * ".join(factors[False]),
            stabiliser=" * ".join(factors[True]),
            along=_along,
            sampling_weight="sampling_weight" if plan.sampling_weight else "1e0",
            events=plan.statuses.events,
            truncated={f"{kind}_truncated": _truncated(kind, *bounds) for kind, bounds in truncation.items()},
        )
    return found


def _odds(cohort: Cohort, model: Fitted) -> str:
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


def _hazard(model: Fitted, odds: str) -> str:
    if model.fit.predictor.link == LOGIT:
        return f"1 / (1 + 1 / {odds})"
    return f"CASE WHEN {odds} < 1e-5 THEN {odds} * (1 - {odds} / 2 * (1 - {odds} / 3)) ELSE 1 - exp(-{odds}) END"


def _staying(model: Fitted, odds: str) -> str:
    return f"(1 / (1 + {odds}))" if model.fit.predictor.link == LOGIT else f"exp(-{odds})"


def _along(factor: str) -> str:
    """The product over a person's rows so far, and NULL from the first NULL on."""
    return f"CASE WHEN bool_and({factor} IS NOT NULL) OVER past THEN product({factor}) OVER past END"


def _truncated(kind: str, lower: float, upper: float) -> str:
    held = f"least(greatest({kind}, {literal(lower)}), {literal(upper)})"
    return f"CASE WHEN ending > 0 THEN 0 WHEN {identifier(kind)} IS NOT NULL THEN {held} END"
