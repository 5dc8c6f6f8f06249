"""Each cause's model and numerator, and the weights that their hazards give."""

from dataclasses import dataclass

import numpy as np

from reference.design import Design
from reference.fit import Fit, Refusal, fit
from reference.history import EXPRESSIONS
from reference.risk_sets import causes_of


@dataclass
class Cause:
    name: str
    settings: dict
    at_risk: np.ndarray
    censored: np.ndarray
    model: Fit
    numerator: Fit | None


def sampling_weights(config, rows):
    column = config["followup"].get("sampling_weight")
    return rows[column].to_numpy(float) if column else np.ones(len(rows))


def fit_cause(name, model, earlier, config, rows):
    censored = (rows.cause == name).to_numpy(int)
    at_risk = (rows.in_risk_set & (~rows.cause.isin(earlier) | (model.get("link") == "exponential"))).to_numpy()
    eligible = rows.continues.to_numpy() if "rule" in model else np.ones(len(rows), bool)
    at_risk = at_risk & eligible
    if "eligible" in model:
        eligible = eligible & [EXPRESSIONS[model["eligible"]]([row]) for row in rows.to_dict("records")]
    if censored[~eligible].any():
        raise Refusal(3, "censored where not eligible")
    missing = Design(model, rows).missing & eligible
    if missing[at_risk].any() and model.get("missing") != "drop":
        raise Refusal(3, "missing values")
    cluster = rows[config["followup"].get("cluster", "id")].to_numpy()

    def fitted(settings):
        found = fit(settings, rows, censored, at_risk & eligible & ~missing, sampling_weights(config, rows), cluster)
        found.hazard = np.where(missing, np.nan, np.where(eligible, found.hazard, 0))
        return found

    numerator = model.get("numerator", config.get("weights", {}).get("numerator", "1"))
    stabilising = fitted(model | {"formula": numerator}) if "weights" in config else None
    return Cause(name, model, at_risk, censored, fitted(model), stabilising)


def fit_causes(config, rows):
    if "weights" in config and "gaps" not in config["followup"] and (rows.groupby("id").t.diff() > 1).any():
        raise Refusal(3, "weights across a gap")
    causes = causes_of(config)
    return [fit_cause(name, model, list(causes)[:k], config, rows) for k, (name, model) in enumerate(causes.items())]


def path_product(rows, hazard, at_risk):
    factors = rows.assign(factor=np.where(at_risk, 1 - hazard, 1))
    return factors.groupby("id").factor.cumprod(skipna=False).to_numpy()


def weights_of(rows, causes):
    model = np.prod([path_product(rows, cause.model.hazard, cause.at_risk) for cause in causes], axis=0)
    numerator = np.prod([path_product(rows, cause.numerator.hazard, cause.at_risk) for cause in causes], axis=0)
    with np.errstate(all="ignore"):
        weight, stabilized = (np.where(rows.censored, 0, top / model) for top in (1, numerator))
    return rows[["id", "t", "censored", "event"]].assign(weight=weight, stabilized=stabilized)
