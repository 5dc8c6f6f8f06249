"""Drawn studies of every layout, each given a treatment: the views, the pass and the curves must tell one story."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from reference.examples import THOROUGH, results_of
from reference.studies import config_of, drawn
from riskset.errors import DataError, ModelError

COIN = "md5_number(id::VARCHAR || {}) % 100"
KINDS = ["at_baseline", "every_interval", "strategies", "per_protocol", "intention_to_treat"]


def compared(seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    plan = drawn(
        seed, formula="age", baseline="t", numerator="sex", answered=True, **({"people": 120} if seed < 5 else {})
    )
    config, is_trial = config_of(plan), kind in KINDS[3:]
    history = {"drug": COIN.format("''" if kind == "at_baseline" else "(t + 1) // 3") + " < 45"}
    treatment = {"column": "drug", "formula": "age", "baseline": "1", "link": str(rng.choice(["logit", "cloglog"]))}
    treatment |= {} if is_trial or kind == "at_baseline" else {"assigned": "every_interval"}
    strategies = {"usual": None, "late": "CASE WHEN t > 1 THEN 0.5 END", "never": 0} if kind == "strategies" else {}
    weights = str(rng.choice(["stabilized", "weight", "stabilized_truncated", "weight_truncated"]))
    return config | {
        "history": config.get("history", {}) | history,
        "weights": {"numerator": "sex"},
        "treatment": treatment,
        "strategies": strategies,
        "trials": {"eligible": COIN.format("t") + " < 60", "analysis": kind, "horizon": 3} if is_trial else None,
        "outcome": {
            "formula": f"{'strategy' if strategies else 'drug'} + sex + age",
            "baseline": "1",
            "weights": weights,
        },
    }


@pytest.mark.parametrize("seed", range(10 * THOROUGH))
def test_the_view_holds_the_rows_that_were_fitted(seed):
    try:
        results = results_of(config := compared(seed))
    except (DataError, ModelError):
        assert seed >= 5, "One study of each kind is large enough to be fitted."
        return
    rows, fits = results.outcome_rows, results.query("FROM model_fit WHERE role = 'outcome'")
    assert results.arm_weights.n.sum() >= len(rows)
    for fit in fits.itertuples():
        event = fit.model.removeprefix("outcome_") if len(fits) > 1 else rows.event.dropna().max()
        estimates = results.model_coefficients.query(f"model == '{fit.model}'").set_index("term").estimate
        assert (len(rows), (rows.event == event).sum()) == (fit.n_rows, fit.n_censored)
        if np.isfinite(estimates).all() and fit.n_censored:
            columns = rows.assign(
                intercept=1, **{f"strategy[{own}]": rows.get("strategy") == own for own in config["strategies"]}
            )
            x = columns[estimates.index].to_numpy(float)
            assert_allclose(x.T @ (rows.weight * ((rows.event == event) - expit(x @ estimates))), 0, atol=1e-5)
        rows = rows[rows.event != event]
    if config["strategies"] and config["followup"].get("entry") is None:
        usual = (
            results.survival_by_group.query("level == 'usual'")
            .merge(results.survival, on=["t", "event"])
            .dropna(subset="risk_x")
        )
        assert_allclose(usual[["risk_x", "std_error_x"]], usual[["risk_y", "std_error_y"]], rtol=1e-7, atol=1e-12)
