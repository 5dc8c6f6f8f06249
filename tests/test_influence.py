"""The curve's standard errors, against numerical derivatives of the plain reference by each unit's weight."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from numpy.testing import assert_allclose

from reference.curve import curve, mean_hazards
from reference.examples import examples, results_of
from reference.fit import Refusal
from reference.risk_sets import people_of, person_periods
from reference.studies import config_of, drawn, plans
from reference.weights import fit_causes
from riskset.errors import RisksetError

STEP = 1e-6
# Under cloglog and Firth the influence uses the expected information, which is no derivative.
SMALL = {"people": 30, "formula": "age", "numerator": "1", "holes": False, "answered": True, "baseline": "t"}
KEYS = ["level", "event", "t"]


def reference_curves(config, people, rows, means=None):
    """Risks and the areas under them, by level ("" for everyone), event and interval."""
    causes, grid = fit_causes(config, people, rows), config.get("intervals", {"width": 1})
    means = means or mean_hazards(config, rows, causes)
    found = pd.concat(
        curve(config, people, rows, causes, level or None, means).assign(level=level) for level in ("", "0", "1")
    )
    lengths = pd.Series(np.diff(grid["breaks"], prepend=0)) if "breaks" in grid else None
    length = float(str(grid["width"]).split()[0]) if lengths is None else found.t.map(lengths)
    found = found.assign(area=found.mean_risk * length).set_index(KEYS).sort_index()
    return found.assign(area=found.area.groupby(KEYS[:2]).cumsum())[["risk", "area"]], means


def influences(config):
    """The reference's curves, each unit's derivative of them, and the number of units in the risk sets."""
    followup = config["followup"]
    config = config | {"followup": followup | {"sampling_weight": "size"}, "weights": {"by": "sex"}}
    people, unit = people_of(config), followup.get("cluster", "id")
    rows = person_periods(people)
    firsts = [person.spans[0].values for person in people if person.spans]

    def weighted(chosen=None, means=None):
        for values in firsts:
            values["size"] = values.get(followup.get("sampling_weight"), 1) * (1 + STEP * (values[unit] == chosen))
        sizes = rows.id.map({values["id"]: values["size"] for values in firsts})
        return reference_curves(config, people, rows.assign(size=sizes), means)

    found, means = weighted()
    return (
        found,
        [(weighted(own, means)[0] - found) / STEP for own in {values[unit] for values in firsts}],
        rows[unit].nunique(),
    )


def assert_errors_are_derivatives(config, results):
    found, derivatives, units = influences(config)

    def check(got, column, of):
        got = got.assign(level=got.get("level", pd.Series("", got.index)).fillna("")).set_index(KEYS)[column].dropna()
        expected = np.sqrt(sum(of(own) ** 2 for own in derivatives) * units / (units - 1))
        assert_allclose(got.astype(float), expected[got.index], rtol=2e-4, atol=1e-6, err_msg=column)
        return len(got)

    def contrast(values):
        return values - values.xs("0").reindex(values.index.droplevel("level")).to_numpy()

    contrasts = results.survival_contrasts.assign(log_ratio=lambda own: own.ratio_std_error / own.risk_ratio)
    check(results.survival_by_group, "std_error", lambda own: own.risk)
    check(results.restricted_mean, "std_error", lambda own: own.area)
    check(contrasts, "difference_std_error", lambda own: contrast(own.risk))
    check(contrasts, "log_ratio", lambda own: contrast(own.risk / found.risk))
    return check(results.survival, "std_error", lambda own: own.risk)


@examples(3)
@given(plans(link="logit", **SMALL))
def test_errors_are_derivatives_in_drawn_studies(plan):
    config = config_of(plan)
    try:
        results = results_of(config)
        assume(assert_errors_are_derivatives(config, results))
    except (RisksetError, Refusal):
        assume(False)


@pytest.mark.parametrize(
    "fixed",
    [
        {"layout": "spans", "gaps": "uninformative", "causes": "two", "design": "clusters", "link": "logit", "step": 1},
        {"layout": "late", "causes": "one", "design": "sampled", "link": "exponential", "step": 1, "deadline": False},
        {
            "layout": "people",
            "causes": "rule",
            "design": "clusters",
            "link": "logit",
            "censored_exit": "last_seen",
            "step": 4,
        },
    ],
    ids=["gaps and two causes", "late entry and sampling weights", "last seen and a rule"],
)
def test_errors_are_derivatives(fixed):
    config = config_of(drawn(7, **SMALL, **fixed))
    assert assert_errors_are_derivatives(config, results_of(config)) > 3
