"""What a model needs of its rows: values to fit on, and no censoring where none is possible."""

from collections.abc import Iterator

from riskset.engine.parts import Part
from riskset.errors import DataError, counted, ids_of
from riskset.glm.batch import Batch
from riskset.plan.models import ModelPlan
from riskset.plan.order import Order
from riskset.risksets.building import Offence, spells_of
from riskset.risksets.cohort import Cohort


def require_fittable(cohort: Cohort) -> None:
    """Every model is checked before the first is fitted."""
    if problems := fitting_problems(cohort):
        raise DataError(*problems)


def fitting_problems(cohort: Cohort) -> list[str]:
    """Those of the data. One of the config is raised."""
    for model in (model for model in cohort.plan.models if model.about != "outcome"):
        cohort.problem(model)
    problems = list(dict.fromkeys(problem for model in cohort.plan.models for problem in row_problems(cohort, model)))
    if cohort.plan.cluster and len(cohort.batches.total(_some_units)) < 2:
        problems.append(
            "followup.cluster: everybody at risk is in one cluster, so no standard error can be estimated. "
            "Remove the key, or name a column with several clusters."
        )
    return problems


def _some_units(batch: Batch) -> set[int]:
    return {*batch.keys[:1].tolist(), *batch.keys[-1:].tolist()}


def row_problems(cohort: Cohort, model: ModelPlan) -> Iterator[str]:
    # A factor's first variable is missing or broken wherever the others are.
    suspects = {
        factor.name: next(iter(cohort.factors[factor].variables.values()))
        for factor in model.covariates
        if not cohort.profiles[cohort.factors[factor].names[0]].complete
    }
    if not suspects and not model.eligible:
        return
    for (fault, name), offence in cohort.parts.total(_offences, cohort.order, model, suspects).items():
        where = f"{counted(offence.cases, 'risk-set row')} ({ids_of(offence.ids)})"
        if fault == "censored":
            yield (
                f"{model.key}.eligible is false in {where} that end in censoring. It is tested on the history at the "
                "start of that interval, not at the exit. Widen the condition, or correct the data."
            )
        elif fault == "broken":
            yield f"{model.key}: {name} is not finite in {where}. Correct the values, or change the transformation."
        elif model.settings.missing == "error":
            or_drop = ", or set model.missing: drop" * (model.about == "censoring")
            yield f"{model.key}: {name} is missing in {where}. Fill it in under history{or_drop}."


def _offences(part: Part, order: Order, model: ModelPlan, suspects: dict[str, str]) -> dict[tuple[str, str], Offence]:
    response = order.response(model)
    # A numerator gives its factor to rows outside its risk sets too.
    last_t = "last_t" if model.stabilises and model.about == "censoring" else response.last_t
    with spells_of(part, order) as db:
        rows = db.rows("checks/model_rows", last_t=last_t, response=response, suspects=suspects)
    return {(row["fault"], row["name"]): Offence(row["rows"], row["ids"]) for row in rows}
