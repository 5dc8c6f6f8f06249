"""Why a model cannot be estimated, in the formula's own terms."""

from collections.abc import Sequence

import numpy as np

from riskset.errors import ModelError, some
from riskset.glm.design import Design
from riskset.glm.identifiability import NOTICEABLE
from riskset.glm.irls import Divergence
from riskset.glm.terms import INTERVAL, NUMERIC, Parameter, Term

IS_ONE = {"censoring": "is censored", "treatment": "is treated", "outcome": "has the event"}  # by what a model is about


def alias_messages(terms: Sequence[Term], aliased: dict[Parameter, list[Parameter]]) -> list[str]:
    messages, thin = [], {}
    for parameter, others in aliased.items():
        if (interval := _interval_of(terms, parameter)) and parameter.of_spell:
            thin[interval] = parameter.name
            continue
        covariates = [other.name for other in others if other.of_spell]
        remedy = "Remove it, or merge sparse levels."
        if others and any(level == NUMERIC for _, level in parameter.of_spell + parameter.of_time):
            remedy = "Remove it. If it is a power or product of a number far from 0, such as a year, centre that."
        if covariates:
            cause = f"it is a combination of {some(covariates)}"
        else:
            cause = "it does not vary in the fitted rows, other than with time as the baseline does"
        messages.append(f"{parameter.name} is not identifiable: {cause}. {remedy}")
    if thin:
        messages.append(
            f"Too thin for effects of its own: interval {some(list(thin), 20)}. There, {some(list(thin.values()))} "
            "cannot be told from the other terms. Use wider intervals (breaks), an earlier horizon, or x:t."
        )
    return messages[-20:]


def _interval_of(terms: Sequence[Term], parameter: Parameter) -> str | None:
    for factor in terms[parameter.term]:
        if factor.variables == (INTERVAL,) and factor.levels:
            return factor.levels[dict(parameter.of_time)[INTERVAL]]
    return None


def divergence_error(design: Design, divergence: Divergence, about: str) -> ModelError:
    sizes = np.abs(divergence.direction)
    moving = [design.parameters[k] for k in np.argsort(-sizes) if sizes[k] > NOTICEABLE * sizes.max()]
    moving = [parameter for parameter in moving if parameter.of_spell] or moving
    names = some([parameter.name for parameter in moving], 10)
    intervals = list(dict.fromkeys(filter(None, (_interval_of(design.terms, p) for p in moving if p.of_spell))))
    thin = f" Too thin for effects of its own: interval {some(intervals, 20)}; use wider intervals." * bool(intervals)
    firth = "Set penalty: firth (with link: logit), or remove" if about != "outcome" else "Remove"
    if divergence.separated:
        return ModelError(
            f"Separation: {names} predicts perfectly who {IS_ONE[about]} in some rows, so no finite estimate exists. "
            f"{firth} or coarsen the term.{thin}"
        )
    return ModelError(
        f"The fit did not converge: {names} kept moving. The terms are close to collinear, or to predicting perfectly "
        f"who {IS_ONE[about]}. {firth}, centre or coarsen them.{thin}"
    )
