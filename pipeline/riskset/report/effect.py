"""The outcome model's ratio between each level and the reference, where its formula has only one."""

import math
import re
from typing import NamedTuple

import numpy as np

from riskset.engine.database import Row
from riskset.plan.formula import Expression, parse
from riskset.report.stored import Stored


class Ratio(NamedTuple):
    event: str
    level: str
    reference: str
    value: float
    low: float
    high: float


def effect_terms(stored: Stored) -> list[tuple[Expression, ...]]:
    """The outcome formula's terms that depend on what is compared."""
    config, models = stored.config, stored.models("outcome")
    if not models or not config.compared:
        return []
    names = {config.compared.lower()}
    # A run that standardised has made sure that no other column is made of the treatment.
    if not stored.rows("standardized"):
        names |= {config.treatment.column.strip().lower()} if config.treatment else set()
        for name, sql in config.history.items():
            if any(re.search(rf"(?<!\w){re.escape(own)}(?!\w)", sql.lower()) for own in names):
                names.add(name.lower())
    terms = parse(stored.fits[models[0]]["formula"] or "", "outcome.formula").terms
    return [term for term in terms if any(name.lower() in names for factor in term for name in factor.columns)]


def ratios(stored: Stored) -> list[Ratio]:
    terms = effect_terms(stored)
    if [len(term) for term in terms] != [1] or terms[0][0].name.lower() != str(stored.config.compared).lower():
        return []
    contrasts = stored.rows("standardized_contrasts") or stored.rows("survival_contrasts")
    reference = contrasts[0]["reference"] if contrasts else next(iter(stored.levels))
    found = []
    for model in stored.models("outcome"):
        event = next(iter(stored.events), "") if model == "outcome" else model.removeprefix("outcome_")
        rows = {row["term"]: row for row in stored.rows("model_coefficients", model=model)}
        loadings = _loadings(terms[0][0].name, list(stored.levels), rows)
        for level in (own for own in loadings if own != reference and reference in loadings):
            contrast = dict(loadings[level])
            for term, loading in loadings[reference].items():
                contrast[term] = contrast.get(term, 0) - loading
            found.append(Ratio(event, level, reference, *_estimate(stored, model, contrast, rows)))
    return found


def _loadings(name: str, levels: list[str], rows: dict[str, Row]) -> dict[str, dict[str, float]]:
    """What each level multiplies the coefficients by. The model's reference need not be the comparison's."""
    if name in rows:
        return {level: {name: float({"false": 0, "true": 1}.get(level.lower(), level))} for level in levels}
    own = {level: {term: 1.0} for level in levels if (term := f"{name}[{level}]") in rows}
    return {level: own.get(level, {}) for level in levels} if len(own) == len(levels) - 1 else own


def _estimate(stored: Stored, model: str, contrast: dict[str, float], rows: dict[str, Row]) -> list[float]:
    loadings, own = np.array(list(contrast.values())), [rows[term] for term in contrast]
    estimates, errors, highs = (
        np.array([row[k] for row in own], float) for k in ("estimate", "std_error", "conf_high")
    )
    with np.errstate(all="ignore"):
        estimate, reach = loadings @ estimates, abs(loadings[0]) * (highs[0] - estimates[0])
        if len(own) > 1:
            variance = math.nan
            if np.isfinite(errors).all():
                terms, covariance, _ = stored.results.covariance_matrices(model)
                places = [list(terms).index(term) for term in contrast]
                variance = loadings @ covariance[np.ix_(places, places)] @ loadings
            reach *= np.sqrt(variance) / errors[0]
        return np.exp(estimate + np.array([0, -reach, reach])).tolist()
