"""Each cause's model and numerator, and the weights that their hazards give."""

from dataclasses import dataclass

import numpy as np

from reference.design import Design
from reference.fit import Fit, Refusal, fit
from reference.history import EXPRESSIONS
from reference.order import Timing, in_order
from reference.risk_sets import causes_of


@dataclass
class Cause:
    name: str
    settings: dict
    timing: Timing
    at_risk: np.ndarray
    censored: np.ndarray
    model: Fit
    numerator: Fit | None


def sampling_weights(config, rows):
    column = config["followup"].get("sampling_weight")
    return rows[column].to_numpy(float) if column else np.ones(len(rows))


def fit_cause(name, model, timing, earlier, config, rows):
    censored = (rows.cause == name).to_numpy(int)
    at_risk = (~rows.cause.isin(earlier) | (model.get("link") == "exponential")).to_numpy()
    at_risk = (
        at_risk & (rows.continues if "rule" in model else rows.event.isna() | (not timing.events_first)).to_numpy()
    )
    eligible = np.ones(len(rows), bool)
    if "eligible" in model:
        eligible = eligible & [EXPRESSIONS[model["eligible"]]([row]) for row in rows.to_dict("records")]
    if censored[~eligible].any():
        raise Refusal(3, "eligible")
    missing = Design(model, rows).missing & eligible
    if missing[at_risk].any() and model.get("missing") != "drop":
        raise Refusal(3, "missing")
    clusters = rows[column].to_numpy() if (column := config["followup"].get("cluster")) else None

    def fitted(settings, among):
        return fit(settings, rows, censored, at_risk & among & ~missing, sampling_weights(config, rows), clusters)

    own, stabilising = fitted(model, eligible), None
    own.hazard = np.where(missing, np.nan, np.where(eligible, own.hazard, 0))
    if "weights" in config:
        stabilising = fitted(model | {"formula": model.get("numerator", config["weights"].get("numerator", "1"))}, True)
        if model.get("baseline", "intervals") == "intervals":
            stabilising.hazard[~rows.t.isin(rows.t[stabilising.counted])] = 0  # nobody there could be censored
    return Cause(name, model, timing, at_risk, censored, own, stabilising)


def fit_causes(config, people, rows):
    causes, timings = causes_of(config), people[0].timings
    order = in_order(causes, timings)
    return [
        fit_cause(name, own, timings[name], order[: order.index(name)], config, rows) for name, own in causes.items()
    ]


def path_product(rows, hazard, at_risk=True):
    factors = rows.assign(factor=np.where(at_risk, 1 - hazard, 1))
    return factors.groupby("id").factor.cumprod(skipna=False).to_numpy()


def weights_of(rows, causes):
    model = np.prod([path_product(rows, cause.model.hazard, cause.at_risk) for cause in causes], axis=0)
    numerator = np.prod([path_product(rows, cause.numerator.hazard) for cause in causes], axis=0)
    with np.errstate(all="ignore"):
        weight, stabilized = (np.where(rows.censored, 0, top / model) for top in (1, numerator))
    return rows[["id", "t", "censored", "event"]].assign(weight=weight, stabilized=stabilized)
