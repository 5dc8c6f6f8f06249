"""What a model needs of its rows: values to fit on, and no censoring where none is possible."""

from collections.abc import Iterator

from riskset.engine.parts import Part
from riskset.errors import DataError, counted
from riskset.plan.models import ModelPlan
from riskset.risksets.building import Offence
from riskset.risksets.cohort import Cohort
from riskset.risksets.problems import ids_of


def require_fittable(cohort: Cohort) -> None:
    """Every model is checked before the first is fitted."""
    for model in cohort.plan.models:
        cohort.problem(model)
    if problems := fitting_problems(cohort):
        raise DataError(*problems)


def fitting_problems(cohort: Cohort) -> list[str]:
    problems = [problem for model in cohort.plan.models for problem in row_problems(cohort, model)]
    return [*problems, *_gap_problems(cohort)]


def row_problems(cohort: Cohort, model: ModelPlan) -> Iterator[str]:
    # A factor's first variable is missing or broken wherever the others are.
    suspects = {
        factor.name: next(iter(cohort.factors[factor].variables.values()))
        for factor in model.covariates
        if not cohort.profiles[cohort.factors[factor].names[0]].complete
    }
    if not suspects and not model.eligible:
        return
    for (fault, name), offence in cohort.parts.total(_offences, model, suspects).items():
        where = f"{counted(offence.cases, 'risk-set row')} ({ids_of(offence.ids)})"
        if fault == "censored":
            yield f"{model.key}.eligible is false in {where} that end in censoring. Correct the data or the condition."
        elif fault == "broken":
            yield f"{model.key}: {name} is not finite in {where}. Correct the values, or change the transformation."
        elif model.settings.missing == "error":
            yield f"{model.key}: {name} is missing in {where}. Fill it in under history, or set model.missing: drop."


def _offences(part: Part, model: ModelPlan, suspects: dict[str, str]) -> dict[tuple[str, str], Offence]:
    with part.database() as db:
        rows = db.rows("checks/model_rows", model=model, suspects=suspects)
    return {(row["fault"], row["name"]): Offence(row["rows"], row["ids"]) for row in rows}


def _gap_problems(cohort: Cohort) -> Iterator[str]:
    if cohort.plan.weighted and cohort.flow.skips and cohort.plan.gaps is None:
        yield (
            f"Follow-up has {counted(cohort.flow.skips, 'gap')} after which someone is at risk again "
            f"({ids_of(cohort.parts.total(ids_with_gaps))}), and weights across a gap need a choice. Set "
            "followup.gaps: censor to end follow-up there, or uninformative to carry the weight over it."
        )


def ids_with_gaps(part: Part) -> list[object]:
    with part.database() as db:
        return list(db.row("checks/skipped_intervals")["ids"] or ())
